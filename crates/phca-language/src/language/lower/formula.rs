//! Lowers formulas: the one after a signal's `from`, a named number, and a density's arguments.

use super::names::{Entity, FILE};
use super::{Lowering, Place};
use crate::language::syntax::{Argument, Name, Path, Term, TermKind, Token};
use crate::model::{Expr, Function, Operator, Quantity, Span, Statistic, VariableId};

/// The most operands in a formula, those of the formulas that it names included. It also bounds
/// the depth.
const MAX_TERMS: usize = 250;

const STATISTICS: [(&str, Statistic); 10] = [
    ("mean", Statistic::Mean),
    ("median", Statistic::Median),
    ("lowest", Statistic::Lowest),
    ("highest", Statistic::Highest),
    ("spread", Statistic::Spread),
    ("stdev", Statistic::Deviation),
    ("jitter", Statistic::Jitter),
    ("slope", Statistic::Slope),
    ("change", Statistic::Change),
    ("previous", Statistic::Previous),
];

const FUNCTIONS: [(&str, Function); 12] = [
    ("sqrt", Function::Sqrt),
    ("exp", Function::Exp),
    ("log", Function::Log),
    ("sin", Function::Sin),
    ("cos", Function::Cos),
    ("tan", Function::Tan),
    ("asin", Function::Asin),
    ("acos", Function::Acos),
    ("atan", Function::Atan),
    ("tanh", Function::Tanh),
    ("floor", Function::Floor),
    ("round", Function::Round),
];

/// Each with whether it takes more than two operands.
const OPERATORS: [(&str, (Operator, bool)); 5] = [
    ("min", (Operator::Min, true)),
    ("max", (Operator::Max, true)),
    ("coalesce", (Operator::Coalesce, true)),
    ("pow", (Operator::Power, false)),
    ("atan2", (Operator::Atan2, false)),
];

/// What is known while one formula is lowered.
#[derive(Default)]
pub struct Context {
    /// In a `from`, its signal.
    reader: Option<VariableId>,
    /// The truth that is assumed of conditions on modes and variables.
    pub assumed: Vec<(Expr, bool)>,
    /// The first such condition that was met and is not among them. It was taken as true.
    pub open: Option<Expr>,
    /// The whole formula, and how many terms it has so far.
    span: Span,
    terms: usize,
    /// The named numbers that are being spelled out.
    inside: Vec<usize>,
}

impl<'a> Lowering<'a> {
    /// A number with a name, which is lowered afresh wherever it is used.
    pub(super) fn add_formula(&mut self, place: Place, term: &'a Term<'a>) -> Option<usize> {
        self.spend(64, term.span)?;
        self.formulas.push((place, term));
        Some(self.formulas.len() - 1)
    }

    /// Reports a named number's errors even if nothing uses it. The model keeps the file's.
    pub(super) fn check_formula(&mut self, index: usize, name: Option<String>) -> Option<()> {
        let ((place, term), mut context) = (self.formulas[index], Context::default());
        context.inside.push(index);
        let quantity = self.whole_formula(&mut context, place, term)?;
        let kept = name.filter(|_| context.open.is_none() && place.location.is_none());
        self.model.formulas.extend(kept.map(|name| (name, quantity)));
        Some(())
    }

    /// The formula after a signal's `from`.
    pub fn source(
        &mut self,
        place: Place,
        signal: VariableId,
        term: &'a Term<'a>,
    ) -> Option<Quantity> {
        let mut context = Context { reader: Some(signal), ..Context::default() };
        let quantity = self.whole_formula(&mut context, place, term)?;
        let mut reads = false;
        quantity
            .walk(&mut |inner| reads |= matches!(inner, Quantity::Column(_) | Quantity::Signal(_)));
        if reads { Some(quantity) } else { self.fail(term.span, "this formula reads no column") }
    }

    pub(super) fn whole_formula(
        &mut self,
        context: &mut Context,
        place: Place,
        term: &'a Term<'a>,
    ) -> Option<Quantity> {
        (context.span, context.terms) = (term.span, 0);
        let quantity = self.formula(context, place, term)?;
        let mut bytes = 0;
        quantity.walk(&mut |inner| {
            bytes += size_of::<Quantity>();
            match inner {
                Quantity::Column(name) => bytes += name.len(),
                Quantity::Window(_, _, steps) => bytes += 16 * steps,
                _ => {}
            }
        });
        self.spend(bytes, term.span).map(|()| quantity)
    }

    fn count_term(&mut self, context: &mut Context) -> Option<()> {
        context.terms += 1;
        if context.terms <= MAX_TERMS {
            return Some(());
        }
        self.fail(context.span, format!("this formula is too long: the limit is {MAX_TERMS} terms"))
    }

    fn formula(
        &mut self,
        context: &mut Context,
        place: Place,
        term: &'a Term<'a>,
    ) -> Option<Quantity> {
        if !matches!(term.kind, TermKind::Arithmetic(..) | TermKind::Path(_)) {
            self.count_term(context)?;
        }
        self.deeper(term.span, |this| match &term.kind {
            TermKind::Column(name) if name.trim().is_empty() => {
                this.fail(term.span, "a column's name cannot be blank")
            }
            TermKind::Column(name) => Some(Quantity::Column(name.trim().to_owned())),
            TermKind::Number(_) | TermKind::Measure(..) => {
                this.number(place.scope, term).map(Quantity::Constant)
            }
            TermKind::Path(path) => this.formula_name(context, place, term, path),
            TermKind::Arithmetic(sign, rest) if this.quote(sign.span) == "-" => {
                this.count_term(context)?;
                let operand = this.formula(context, place, &rest[0].1)?;
                Some(binary(Operator::Subtract, Quantity::Constant(0.0), operand))
            }
            TermKind::Arithmetic(first, rest) => {
                let mut total = this.formula(context, place, first)?;
                for (operator, operand) in rest {
                    let operator = match operator {
                        Token::Plus => Operator::Add,
                        Token::Minus => Operator::Subtract,
                        Token::Times => Operator::Multiply,
                        _ => Operator::Divide,
                    };
                    total = binary(operator, total, this.formula(context, place, operand)?);
                }
                Some(total)
            }
            TermKind::Call(name, arguments) => this.formula_call(context, place, *name, arguments),
            TermKind::If(terms) => match this.test(context, place, &terms[0])? {
                Quantity::Constant(truth) => {
                    this.formula(context, place, &terms[if truth == 0.0 { 2 } else { 1 }])
                }
                test => {
                    let chosen = this.formula(context, place, &terms[1])?;
                    let other = this.formula(context, place, &terms[2])?;
                    Some(Quantity::Choice(Box::new([test, chosen, other])))
                }
            },
            _ => this.fail_with(term.span, "expected a number", "a condition goes after `if`"),
        })
    }

    /// A condition as 1 or 0. One on modes and variables is assumed, and so is a constant.
    fn test(
        &mut self,
        context: &mut Context,
        place: Place,
        term: &'a Term<'a>,
    ) -> Option<Quantity> {
        if !self.is_about_numbers(context, place, term) {
            return self.assume(context, place, term).map(|truth| Quantity::Constant(truth.into()));
        }
        self.count_term(context)?;
        let not = |test| binary(Operator::Subtract, Quantity::Constant(1.0), test);
        self.deeper(term.span, |this| match &term.kind {
            TermKind::Not(inner) => this.test(context, place, inner).map(not),
            TermKind::Chain(connective @ (Token::And | Token::Or), operands) => {
                let operator =
                    if *connective == Token::And { Operator::Min } else { Operator::Max };
                let tests = operands.iter().map(|operand| {
                    this.count_term(context)?;
                    this.test(context, place, operand)
                });
                tests.collect::<Option<Vec<_>>>()?.into_iter().reduce(|a, b| binary(operator, a, b))
            }
            TermKind::Compare(operator, sides) => {
                let left = this.formula(context, place, &sides[0])?;
                let right = this.formula(context, place, &sides[1])?;
                Some(match operator {
                    Token::Less => binary(Operator::Less, left, right),
                    Token::Greater => binary(Operator::Less, right, left),
                    Token::AtLeast => not(binary(Operator::Less, left, right)),
                    Token::AtMost => not(binary(Operator::Less, right, left)),
                    Token::Equal => binary(Operator::Equal, left, right),
                    _ => not(binary(Operator::Equal, left, right)),
                })
            }
            _ => this.fail_with(
                term.span,
                "expected comparisons of numbers, with `and`, `or` and `not`",
                "compare a number, as in `volts > 0`",
            ),
        })
    }

    /// The truth that the context assumes of a condition on modes and variables.
    pub(super) fn assume(
        &mut self,
        context: &mut Context,
        place: Place,
        term: &'a Term<'a>,
    ) -> Option<bool> {
        let (mut condition, mut wanted) = (self.condition(place, term)?, true);
        while let Expr::Not(inner) = condition {
            (condition, wanted) = (*inner, !wanted);
        }
        let assumed = context.assumed.iter().find(|(known, _)| *known == condition);
        let truth = match (assumed, condition) {
            (_, Expr::Constant(truth)) | (Some(&(_, truth)), _) => truth,
            _ if context.reader.is_some() => {
                let message = "a `from` is worked out from the log alone, and cannot read this";
                return self.fail_with(term.span, message, "put the condition in a density");
            }
            (None, condition) => {
                context.open.get_or_insert(condition);
                true
            }
        };
        Some(truth == wanted)
    }

    /// Whether a term reads any number from the log.
    pub(super) fn is_about_numbers(
        &mut self,
        context: &Context,
        place: Place,
        term: &'a Term<'a>,
    ) -> bool {
        let mut is = |term| self.is_about_numbers(context, place, term);
        match &term.kind {
            TermKind::Column(_) | TermKind::Call(..) => true,
            TermKind::Not(inner) => is(inner),
            TermKind::Chain(_, operands) => operands.iter().any(is),
            TermKind::Compare(_, sides) => sides.iter().any(is),
            TermKind::Arithmetic(first, rest) => is(first) || rest.iter().any(|step| is(&step.1)),
            _ => match self.named(place, term) {
                Some(Entity::Number(_) | Entity::Formula(_)) => true,
                Some(Entity::Variable(_)) => context.reader.is_some(),
                _ => false,
            },
        }
    }

    fn formula_call(
        &mut self,
        context: &mut Context,
        place: Place,
        name: Name,
        arguments: &'a [Argument<'a>],
    ) -> Option<Quantity> {
        fn find<T: Copy>(known: &[(&str, T)], name: Name) -> Option<T> {
            known.iter().find(|known| known.0 == name.text).map(|known| known.1)
        }
        let wrong = |this: &mut Self, takes: &str| {
            let message = format!("wrong number of arguments for `{}`", name.text);
            this.fail_with(name.span, message, format!("it takes {takes}"))
        };
        if let Some(port) = arguments.iter().find_map(|argument| argument.port) {
            return self.fail(port.span, "a function's arguments have no names");
        }
        if let Some(statistic) = find(&STATISTICS, name) {
            let [operand, length] = arguments else {
                return wrong(self, "a formula, and a number of steps or a duration");
            };
            let steps = self.window_steps(place, name, statistic, &length.term)?;
            let operand = self.formula(context, place, &operand.term)?;
            return Some(Quantity::Window(statistic, Box::new(operand), steps));
        }
        let operands = arguments.iter().map(|one| self.formula(context, place, &one.term));
        let mut operands: Vec<Quantity> = operands.collect::<Option<_>>()?;
        match (name.text, find(&FUNCTIONS, name), find(&OPERATORS, name), operands.len()) {
            ("abs", .., 1) => operands.pop().map(Box::new).map(Quantity::Magnitude),
            (_, Some(function), _, 1) => {
                operands.pop().map(|it| Quantity::Unary(function, it.into()))
            }
            ("abs", ..) | (_, Some(_), ..) => wrong(self, "one"),
            ("middle", ..) => {
                operands.try_into().ok().map(Quantity::Middle).or_else(|| wrong(self, "three"))
            }
            (_, _, Some((operator, many)), count) if count == 2 || many && count > 2 => {
                operands.into_iter().reduce(|a, b| binary(operator, a, b))
            }
            (_, _, Some((_, many)), _) => wrong(self, if many { "two or more" } else { "two" }),
            _ => {
                let known = STATISTICS.iter().map(|it| it.0).chain(FUNCTIONS.iter().map(|it| it.0));
                let known = known.chain(OPERATORS.iter().map(|it| it.0)).chain(["abs", "middle"]);
                self.unknown("function", name, |_| known.collect())
            }
        }
    }

    fn window_steps(
        &mut self,
        place: Place,
        name: Name,
        statistic: Statistic,
        length: &'a Term<'a>,
    ) -> Option<usize> {
        use Statistic::{Deviation, Jitter, Slope, Spread};
        let steps = self.steps(place.scope, length)?;
        let least = 1 + usize::from(matches!(statistic, Spread | Jitter | Slope | Deviation));
        if (least..=Quantity::MAX_WINDOW).contains(&steps) {
            return Some(steps);
        }
        let (name, most) = (name.text, Quantity::MAX_WINDOW);
        self.fail(length.span, format!("`{name}` takes from {least} to {most} steps"))
    }

    /// A constant, a named number, or the numbers of a signal before any bands.
    fn formula_name(
        &mut self,
        context: &mut Context,
        place: Place,
        term: &'a Term<'a>,
        path: &'a Path<'a>,
    ) -> Option<Quantity> {
        let (shown, entity) = (self.quote(term.span), self.entity(place.scope, path));
        let as_column = format!("to read a log's column, write \"{shown}\"");
        let variable = match entity {
            Some(Entity::Variable(variable) | Entity::Number(variable)) => variable,
            Some(Entity::Formula(index)) if context.inside.contains(&index) => {
                return self.fail(term.span, format!("`{shown}` is defined by itself"));
            }
            Some(Entity::Formula(index)) => {
                let (place, term) = self.formulas[index];
                context.inside.push(index);
                let quantity = self.formula(context, place, term);
                context.inside.pop();
                return quantity;
            }
            Some(_) => {
                self.count_term(context)?;
                return self.number(place.scope, term).map(Quantity::Constant);
            }
            None if shown == "missing" => {
                self.count_term(context)?;
                return Some(binary(
                    Operator::Divide,
                    Quantity::Constant(0.0),
                    Quantity::Constant(0.0),
                ));
            }
            None if self.lookup(FILE, shown).is_some() => {
                return self.unknown_path("name", place, path);
            }
            None => {
                return self.fail_with(term.span, format!("unknown signal `{shown}`"), as_column);
            }
        };
        let column = Quantity::Column(self.model.variables[variable].name.clone());
        let declared = self.signals.get(&variable).copied();
        let is_above = context.reader.is_none_or(|reader| variable < reader);
        let quantity = match (entity, declared) {
            _ if context.reader == Some(variable) => column,
            // The port of a component that no part uses has no signal.
            (Some(Entity::Number(_)), _) if is_above => {
                Quantity::Signal(declared.map_or(0, |it| it.0))
            }
            (_, Some((_, scope, clauses))) if is_above => match &clauses.source {
                Some(source) => {
                    let outer = context.reader.replace(variable);
                    let inside = std::mem::take(&mut context.inside);
                    let quantity = self.formula(context, Place { scope, location: None }, source);
                    (context.reader, context.inside) = (outer, inside);
                    return quantity;
                }
                None => column,
            },
            _ if context.reader.is_none() => {
                let hint = format!("choose by it, as in `if {shown} then 1 else 0`");
                return self.fail_with(term.span, format!("`{shown}` is not a number"), hint);
            }
            _ => {
                let message = format!("`{shown}` is not a signal declared above");
                return self.fail_with(term.span, message, as_column);
            }
        };
        self.count_term(context).map(|()| quantity)
    }
}

pub fn binary(operator: Operator, left: Quantity, right: Quantity) -> Quantity {
    Quantity::Binary(operator, Box::new([left, right]))
}
