//! Lowers `holds x ~ density` for a numeric reading, to hard constraints on which case applies.

use rustc_hash::FxHashSet;

use super::formula::{Context, binary};
use super::logic::{self, any};
use super::{Lowering, Place};
use crate::language::limits;
use crate::language::syntax::{Argument, Name, Term, TermKind};
use crate::model::{
    Density, Expr, Holds, LocationId, Operator, Quantity, Shape, Span, Type, UNKNOWN_WIDTH, Value,
    VariableId,
};

/// The case in which a number is unknown, until the others are counted.
const UNKNOWN: Value = Value::MAX;

/// All that the model says of one number.
#[derive(Default)]
pub struct Cases {
    densities: Vec<Density>,
    /// Each statement's location, and which case it picks.
    statements: Vec<(LocationId, Pick, Span)>,
}

enum Pick {
    Case(Value),
    /// The first where the condition is true, else the second.
    Choice(Expr, Box<[Pick; 2]>),
}

impl Pick {
    fn can_be_unknown(&self) -> bool {
        match self {
            Self::Case(case) => *case == UNKNOWN,
            Self::Choice(_, sides) => sides.iter().any(Self::can_be_unknown),
        }
    }

    fn condition(&self, variable: VariableId, unknown: Value) -> Expr {
        match self {
            Self::Case(case) => Expr::Is(variable, unknown.min(*case)),
            Self::Choice(test, sides) => {
                let [chosen, other] = sides.each_ref().map(|it| it.condition(variable, unknown));
                logic::choice(test, chosen, other)
            }
        }
    }
}

impl<'a> Lowering<'a> {
    /// Whether a type's name means a number. A model's own type of that name comes first.
    pub(super) fn is_number(&self, type_name: Option<Name>) -> bool {
        type_name.is_some_and(|name| name.text == "number") && !self.types.contains_key("number")
    }

    /// Adds the variable of a numeric reading, with a type of its own.
    pub(super) fn add_number(&mut self, name: String, span: Span) -> Option<VariableId> {
        self.model.types.push(Type { name: "number".into(), values: vec!["any".into()] });
        self.add_variable(name, self.model.types.len() - 1, None, span)
    }

    pub(super) fn define_density(
        &mut self,
        place: Place,
        variable: VariableId,
        [subject, density]: &'a [Term<'a>; 2],
        span: Span,
    ) -> Option<()> {
        let (name, part) = (self.quote(subject.span), self.scopes[place.scope].part);
        let owner = match self.model.variables[variable].owner {
            // The file owns nothing, so a part stands in for it.
            None if part.is_none() => {
                let body = self.add_generated_part(place.scope, name.into(), span)?;
                *self.model.variables[variable].owner.insert(self.model.locations[body].part)
            }
            Some(owner) if part.map_or(self.model.parts[owner].generated, |it| it == owner) => {
                owner
            }
            _ => {
                let message = format!("only the owner of `{name}` may say how it is distributed");
                return self.fail_with(
                    subject.span,
                    message,
                    "that is the part with it as an `out` port",
                );
            }
        };
        let location = place.location.unwrap_or(self.model.parts[owner].body);
        let mut cases = self.cases.remove(&variable).unwrap_or_default();
        let pick = if cases.statements.iter().any(|earlier| earlier.0 == location) {
            self.fail_with(span, format!("`{name}` has a density here already"), "choose with `if`")
        } else {
            self.pick(&mut Context::default(), place, density, &mut cases.densities, &mut 0)
        };
        cases.statements.extend(pick.map(|pick| (location, pick, span)));
        self.cases.insert(variable, cases);
        Some(())
    }

    /// Lowers a density once for each way in which the conditions in it can go.
    fn pick(
        &mut self,
        context: &mut Context,
        place: Place,
        term: &'a Term<'a>,
        densities: &mut Vec<Density>,
        leaves: &mut usize,
    ) -> Option<Pick> {
        let density = self.density(context, place, term)?;
        if (*leaves).max(densities.len()) >= limits::CASES
            || context.assumed.len() > limits::NESTING
        {
            let message = format!("this number has too many cases: the limit is {}", limits::CASES);
            return self.fail_with(term.span, message, "each condition in a sum doubles them");
        }
        if let Some(test) = context.open.take() {
            self.spend(2 * logic::bytes(&test), term.span)?;
            let mut side = |truth| {
                context.assumed.push((test.clone(), truth));
                let pick = self.pick(context, place, term, densities, leaves);
                context.assumed.pop();
                pick
            };
            let sides = Box::new([side(true)?, side(false)?]);
            return Some(Pick::Choice(test, sides));
        }
        *leaves += 1;
        let Some(density) = density else { return Some(Pick::Case(UNKNOWN)) };
        if density.spread.fixed().is_some_and(|spread| spread.is_nan() || spread <= 0.0) {
            return self.fail(density.span, "the spread of this density is not above 0");
        }
        // Equal densities stay apart, so that a change of numbers changes no structure.
        densities.push(density);
        Some(Pick::Case(densities.len() as Value - 1))
    }

    /// The inner `None` is `unknown`.
    fn density(
        &mut self,
        context: &mut Context,
        place: Place,
        mut term: &'a Term<'a>,
    ) -> Option<Option<Density>> {
        while let TermKind::If(terms) = &term.kind {
            if self.is_about_numbers(context, place, &terms[0]) {
                let message = "a comparison of numbers cannot choose between densities";
                return self.fail_with(terms[0].span, message, "move the `if` into the arguments");
            }
            term = &terms[if self.assume(context, place, &terms[0])? { 1 } else { 2 }];
        }
        let (name, arguments) = match &term.kind {
            TermKind::Call(name, arguments) => (name.text, &arguments[..]),
            _ if self.quote(term.span) == "unknown" => return Some(None),
            _ => ("", &[][..]),
        };
        let is_named = arguments.iter().any(|argument| argument.port.is_some());
        let shape = match (name, arguments) {
            ("normal", [_, _]) if !is_named => Shape::Normal,
            ("uniform", [_, _]) if !is_named => Shape::Uniform,
            ("student", [_, _, Argument { term, .. }]) if !is_named => {
                let freedom = self.number(place.scope, term)?;
                if !(0.1..=1e6).contains(&freedom) {
                    return self.fail(term.span, "degrees of freedom run from 0.1 to a million");
                }
                Shape::Student(freedom)
            }
            _ => {
                let hint = "write `normal(center, spread)`, `student(center, spread, freedom)`, \
                            `uniform(low, high)` or `unknown`";
                return self.fail_with(term.span, "expected a density", hint);
            }
        };
        let mut center = self.whole_formula(context, place, &arguments[0].term)?;
        let mut spread = self.whole_formula(context, place, &arguments[1].term)?;
        if shape == Shape::Uniform {
            let half = |operator| {
                let both = binary(operator, spread.clone(), center.clone());
                binary(Operator::Multiply, both, Quantity::Constant(0.5))
            };
            (center, spread) = (half(Operator::Add), half(Operator::Subtract));
        }
        Some(Some(Density { shape, center, spread, span: term.span }))
    }

    /// Once all statements are known, gives each number its cases and its owner the constraints.
    pub(super) fn finish_numbers(&mut self) {
        for (variable, cases) in std::mem::take(&mut self.cases) {
            self.finish_number(variable, cases);
        }
        if let Err(signal) = self.model.numbers_in_order() {
            let signal = &self.model.signals[signal];
            let message = format!("the density of `{}` depends on that number itself", signal.name);
            let hint =
                "of two readings that agree, let one follow the other; `previous` reads the past";
            self.fail_with::<()>(self.model.variables[signal.variable].span, message, hint);
        }
    }

    fn finish_number(&mut self, variable: VariableId, cases: Cases) -> Option<()> {
        let Cases { mut densities, mut statements } = cases;
        let (first, span) = (densities.first()?.clone(), statements.first()?.2);
        let body = self.model.parts[self.model.variables[variable].owner?].body;
        let unknown = densities.len() as Value;
        // The innermost statement applies. Among threads, the first in the text does.
        statements.sort_by_key(|it| (std::cmp::Reverse(self.model.ancestry(it.0).count()), it.0));
        let stated: Vec<LocationId> = statements.iter().map(|statement| statement.0).collect();
        if !self.is_covered(body, &stated.iter().copied().collect()) {
            statements.push((body, Pick::Case(UNKNOWN), span));
        }
        if statements.iter().any(|statement| statement.1.can_be_unknown()) {
            let spread =
                binary(Operator::Multiply, first.spread, Quantity::Constant(UNKNOWN_WIDTH));
            densities.push(Density { shape: Shape::Unknown, spread, ..first });
        }
        for (at, (location, pick, span)) in statements.into_iter().enumerate() {
            self.spend(64 * at, span)?;
            let overruled = stated[..at].iter().map(|&inner| Expr::Marked(inner));
            let condition = any(overruled.chain([pick.condition(variable, unknown)]));
            self.model.locations[location].holds.push(Holds { condition, probability: 1.0, span });
        }
        let values = (1..=densities.len()).map(|case| format!("case {case}")).collect();
        self.model.types[self.model.variables[variable].type_id].values = values;
        self.model.signals[self.signals[&variable].0].numeric = Some(densities);
        Some(())
    }

    /// Whether one of these locations is marked whenever this one is.
    fn is_covered(&self, location: LocationId, stated: &FxHashSet<LocationId>) -> bool {
        let this = &self.model.locations[location];
        let ends = |id: LocationId| {
            let mut outcomes = self.model.locations[id].rules.iter().flat_map(|rule| &rule.draw);
            outcomes.any(|outcome| outcome.targets.is_empty())
        };
        let mut children = self.model.children(location).peekable();
        stated.contains(&location)
            || children.peek().is_some()
                && children.all(|child| self.is_covered(child, stated))
                // A part whose threads have all ended marks nothing, and its body still applies.
                && (this.parent.is_some() || !self.model.subtree(location).any(ends))
    }
}
