//! Lowers the formula after a signal's `from`.

use super::names::Entity;
use super::{Lowering, ScopeId};
use crate::language::syntax::formula::{FUNCTIONS, Formula, MAX_TERMS, too_long};
use crate::language::syntax::{Name, Term, TermKind};
use crate::model::{Operator, Quantity, Span, Statistic, VariableId};

const STATISTICS: [(&str, Statistic); 9] = [
    ("mean", Statistic::Mean),
    ("median", Statistic::Median),
    ("lowest", Statistic::Lowest),
    ("highest", Statistic::Highest),
    ("spread", Statistic::Spread),
    ("jitter", Statistic::Jitter),
    ("slope", Statistic::Slope),
    ("change", Statistic::Change),
    ("previous", Statistic::Previous),
];

/// The signal whose formula is being lowered.
#[derive(Clone, Copy)]
struct Owner {
    scope: ScopeId,
    variable: VariableId,
    span: Span,
}

impl<'a> Lowering<'a> {
    pub fn source(
        &mut self,
        scope: ScopeId,
        variable: VariableId,
        formula: &'a Formula<'a>,
        span: Span,
    ) -> Option<Quantity> {
        let quantity = self.formula(Owner { scope, variable, span }, formula)?;
        let (mut columns, mut terms, mut bytes) = (0, 0, 0);
        quantity.walk(&mut |inner| {
            bytes += size_of::<Quantity>();
            match inner {
                Quantity::Column(name) => (columns, bytes) = (columns + 1, bytes + name.len()),
                Quantity::Window(_, _, steps) => bytes += 16 * steps,
                _ => {}
            }
            terms += usize::from(!matches!(inner, Quantity::Binary(..)));
        });
        self.spend(bytes, span)?;
        match (columns, terms) {
            (0, _) => self.fail(span, "this formula reads no column"),
            (_, ..=MAX_TERMS) => Some(quantity),
            _ => self.fail(span, too_long()),
        }
    }

    fn formula(&mut self, owner: Owner, formula: &'a Formula<'a>) -> Option<Quantity> {
        match formula {
            Formula::Column(name) if name.trim().is_empty() => {
                self.fail(owner.span, "a column's name cannot be blank")
            }
            Formula::Column(name) => Some(Quantity::Column(name.trim().to_owned())),
            Formula::Number(number) => Some(Quantity::Constant(*number)),
            Formula::Name(term) => self.formula_name(owner, term),
            Formula::Binary(operator, pair) => {
                let [left, right] = [&pair[0], &pair[1]].map(|side| self.formula(owner, side));
                Some(Quantity::Binary(*operator, Box::new([left?, right?])))
            }
            Formula::Call(name, operands) => {
                let operands = operands.iter().map(|operand| self.formula(owner, operand));
                let operands = operands.collect::<Option<_>>()?;
                self.formula_call(*name, operands)
            }
            Formula::Window(name, operand, length) => {
                let Some(&(_, statistic)) = STATISTICS.iter().find(|known| known.0 == name.text)
                else {
                    let known = STATISTICS.iter().map(|known| known.0).chain(FUNCTIONS);
                    return self.unknown("function", *name, |_| known.collect());
                };
                let steps = self.steps(owner.scope, length)?;
                let compares = [Statistic::Spread, Statistic::Jitter, Statistic::Slope];
                let (least, most) =
                    (1 + usize::from(compares.contains(&statistic)), Quantity::MAX_WINDOW);
                if !(least..=most).contains(&steps) {
                    let message = format!("`{}` takes from {least} to {most} steps", name.text);
                    return self.fail(length.span, message);
                }
                Some(Quantity::Window(statistic, Box::new(self.formula(owner, operand)?), steps))
            }
        }
    }

    fn formula_call(&mut self, name: Name, mut operands: Vec<Quantity>) -> Option<Quantity> {
        let fold = |operator, operands: Vec<_>| {
            operands.into_iter().reduce(|a, b| Quantity::Binary(operator, Box::new([a, b])))
        };
        match (name.text, operands.len()) {
            ("abs", 1) => operands.pop().map(Box::new).map(Quantity::Magnitude),
            ("min", 2..) => fold(Operator::Min, operands),
            ("max", 2..) => fold(Operator::Max, operands),
            ("middle", 3) => operands.try_into().ok().map(Quantity::Middle),
            _ => self.fail_with(
                name.span,
                format!("wrong number of arguments for `{}`", name.text),
                "`abs` takes one, `middle` three, and `min` and `max` two or more",
            ),
        }
    }

    /// A constant, or the numbers of a signal before its bands.
    fn formula_name(&mut self, owner: Owner, term: &'a Term<'a>) -> Option<Quantity> {
        let TermKind::Path(path) = &term.kind else { return None };
        let shown = self.quote(term.span);
        let as_column = format!("to read a log's column, write \"{shown}\"");
        let variable = match self.entity(owner.scope, path) {
            Some(Entity::Variable(variable)) => variable,
            Some(_) => return self.number(owner.scope, term).map(Quantity::Constant),
            None => {
                return self.fail_with(term.span, format!("unknown signal `{shown}`"), as_column);
            }
        };
        let above = self.model.signals.binary_search_by_key(&variable, |signal| signal.variable);
        match above.map(|signal| &self.model.signals[signal].sampling.source) {
            Ok(Some(source)) => Some(source.clone()),
            Err(_) if variable < owner.variable && !self.errors.is_empty() => None,
            Err(_) if variable != owner.variable => self.fail_with(
                term.span,
                format!("`{shown}` is not a signal declared above"),
                as_column,
            ),
            _ => Some(Quantity::Column(self.model.variables[variable].name.clone())),
        }
    }
}
