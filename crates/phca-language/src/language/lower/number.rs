//! Constants, arithmetic and units.

use super::names::{Entity, FILE};
use super::{Lowering, Place, ScopeId};
use crate::language::limits;
use crate::language::syntax::{Delay, Item, Range, Term, TermKind, Token, Unit};
use crate::model::Span;

/// A number with its unit.
#[derive(Debug, Clone, Copy)]
pub struct Quantity {
    value: f64,
    /// The power of seconds: 1 for a duration, -1 for a rate. Steps are plain numbers.
    time: i32,
}

impl Quantity {
    pub fn is_zero(self) -> bool {
        self.value == 0.0
    }
}

impl From<i64> for Constant<'_> {
    fn from(integer: i64) -> Self {
        Self::Known(Some(Quantity { value: integer as f64, time: 0 }))
    }
}

/// A constant is worked out when it is first used, so that the order of declarations is free.
#[derive(Clone, Copy)]
pub enum Constant<'a> {
    Written(ScopeId, &'a Term<'a>),
    InProgress,
    Known(Option<Quantity>),
}

impl<'a> Lowering<'a> {
    pub(super) fn declare_constants(&mut self, scope: ScopeId, items: &'a [Item<'a>]) {
        for item in items {
            if let Item::Constant(name, term) = item {
                let constant = self.add_constant(Constant::Written(scope, term));
                self.bind(scope, *name, Some(constant));
            }
        }
    }

    pub(super) fn add_constant(&mut self, constant: Constant<'a>) -> Entity {
        self.constants.push(constant);
        Entity::Constant(self.constants.len() - 1)
    }

    fn constant(&mut self, index: usize, used_at: Span) -> Option<Quantity> {
        match self.constants[index] {
            Constant::Known(quantity) => quantity,
            Constant::InProgress => {
                self.fail(used_at, format!("`{}` is defined by itself", self.quote(used_at)))
            }
            Constant::Written(scope, term) => {
                self.constants[index] = Constant::InProgress;
                let quantity = self.quantity(scope, term);
                self.constants[index] = Constant::Known(quantity);
                quantity
            }
        }
    }

    pub(super) fn quantity(&mut self, scope: ScopeId, term: &'a Term<'a>) -> Option<Quantity> {
        let quantity = self.deeper(term.span, |this| this.evaluate(scope, term))?;
        if quantity.value.is_finite() && quantity.time.abs() <= 2 {
            return Some(quantity);
        }
        self.fail(term.span, "this is too large a number, or a division by zero")
    }

    fn evaluate(&mut self, scope: ScopeId, term: &'a Term<'a>) -> Option<Quantity> {
        match &term.kind {
            TermKind::Number(value) => Some(Quantity { value: *value, time: 0 }),
            TermKind::Path(path) => match self.entity(scope, path) {
                Some(Entity::Constant(index)) => self.constant(index, term.span),
                Some(Entity::Broken) => None,
                Some(_) => self.fail(term.span, "expected a number or a constant"),
                None => self.unknown_path("constant", Place { scope, location: None }, path),
            },
            TermKind::Measure(amount, unit, per) => {
                let amount = self.number(scope, amount)?;
                Some(match (*unit, per) {
                    (Unit::Step, _) => Quantity { value: amount, time: 0 },
                    (Unit::Seconds(size), false) => Quantity { value: amount * size, time: 1 },
                    (Unit::Seconds(size), true) => Quantity { value: amount / size, time: -1 },
                })
            }
            TermKind::Arithmetic(first, rest) => {
                let mut total = self.quantity(scope, first)?;
                for (operator, operand) in rest {
                    let Quantity { value, time } = self.quantity(scope, operand)?;
                    (total.value, total.time) = match operator {
                        Token::Times => (total.value * value, total.time + time),
                        Token::Over => (total.value / value, total.time - time),
                        _ if time != total.time => return self.fail(term.span, "mismatched units"),
                        Token::Plus => (total.value + value, time),
                        _ => (total.value - value, time),
                    };
                }
                Some(total)
            }
            _ => self.fail(term.span, "expected a number"),
        }
    }

    /// A number with no unit.
    pub fn number(&mut self, scope: ScopeId, term: &'a Term<'a>) -> Option<f64> {
        match self.quantity(scope, term)? {
            Quantity { value, time: 0 } => Some(value),
            _ => self.fail(term.span, "expected a number with no unit"),
        }
    }

    pub(super) fn integer(&mut self, scope: ScopeId, term: &'a Term<'a>) -> Option<i64> {
        let number = self.number(scope, term)?;
        if number.fract() == 0.0 && number.abs() < 1e15 {
            return Some(number as i64);
        }
        self.fail(term.span, format!("expected a whole number of up to 15 digits, not {number:?}"))
    }

    /// A range's first number, and how many it has.
    pub(super) fn range(&mut self, scope: ScopeId, range: &'a Range<'a>) -> Option<(i64, usize)> {
        let (first, last) = (self.integer(scope, &range[0])?, self.integer(scope, &range[1])?);
        let count = usize::try_from(last - first + 1).ok();
        Some((first, count.or_else(|| self.fail(range[1].span, "this range runs backward"))?))
    }

    /// The truth of a comparison of numbers. Anything else gives `None`, and no error.
    pub(super) fn fixed_truth(&mut self, scope: ScopeId, term: &'a Term<'a>) -> Option<bool> {
        let TermKind::Compare(operator, sides) = &term.kind else { return None };
        let mut first = &sides[0];
        while let TermKind::Arithmetic(inner, _) | TermKind::Measure(inner, ..) = &first.kind {
            first = inner;
        }
        let entity = first.as_name().and_then(|name| self.lookup(scope, name.text));
        if !matches!(
            (&first.kind, entity),
            (TermKind::Number(_), _) | (_, Some(Entity::Constant(_)))
        ) {
            return None;
        }
        let (left, right) = (self.quantity(scope, &sides[0])?, self.quantity(scope, &sides[1])?);
        if left.time != right.time {
            return self.fail(term.span, "mismatched units");
        }
        Some(operator.accepts(left.value.partial_cmp(&right.value)?))
    }

    /// The probability of an outcome, which a constant or a formula may switch off with 0.
    pub(super) fn chance(&mut self, scope: ScopeId, term: &'a Term<'a>) -> Option<f64> {
        let named = |term: &Term| matches!(term.kind, TermKind::Path(_));
        let computed = match &term.kind {
            TermKind::Arithmetic(first, rest) => {
                named(first) || rest.iter().any(|step| named(&step.1))
            }
            _ => named(term),
        };
        if computed && self.quantity(scope, term)?.value == 0.0 {
            return Some(0.0);
        }
        self.probability(scope, term)
    }

    /// A probability, or a rate as the probability of at least one event in a step.
    pub fn probability(&mut self, scope: ScopeId, term: &'a Term<'a>) -> Option<f64> {
        let probability = match self.quantity(scope, term)? {
            Quantity { value, time: 0 } => value,
            Quantity { value, time: -1 } => -libm::expm1(-value * self.step_seconds(term.span)?),
            _ => return self.fail(term.span, "expected a probability or a rate, not a duration"),
        };
        if probability > 0.0 && probability <= 1.0 {
            return Some(probability);
        }
        let message = format!("the probability {probability:?} is outside (0, 1]");
        self.fail_with(term.span, message, "it must be above 0 and at most 1")
    }

    /// A number of steps that need not be whole. Less than one counts as one.
    pub fn memory(&mut self, scope: ScopeId, term: &'a Term<'a>) -> Option<f64> {
        let steps = match self.quantity(scope, term)? {
            Quantity { value, time: 0 } => value,
            Quantity { value, time: 1 } => value / self.step_seconds(term.span)?,
            _ => return self.fail(term.span, "expected a number of steps or a duration"),
        };
        if steps > 0.0 && steps < 1e12 {
            return Some(steps.max(1.0));
        }
        self.fail(term.span, "a memory must be above 0, and below 1e12 steps")
    }

    /// A whole number of steps, at least 1. A duration is rounded up.
    pub fn steps(&mut self, scope: ScopeId, term: &'a Term<'a>) -> Option<usize> {
        let steps = match self.quantity(scope, term)? {
            Quantity { value, time: 0 } => value,
            // 2.1 s over 0.3 s is a hair above 7.
            Quantity { value, time: 1 } => {
                (value / self.step_seconds(term.span)? * (1.0 - 1e-12)).ceil()
            }
            _ => return self.fail(term.span, "expected a number of steps or a duration"),
        };
        if steps >= 1.0 && steps.fract() == 0.0 {
            return Some(steps as usize);
        }
        let hint = "give a duration its unit, as in `0.5 s`";
        self.fail_with(term.span, "a number of steps must be whole, and at least 1", hint)
    }

    /// A number of steps that will each need a location.
    pub(super) fn counted_steps(&mut self, scope: ScopeId, term: &'a Term<'a>) -> Option<usize> {
        let steps = self.steps(scope, term)?;
        if steps <= limits::STEPS {
            return Some(steps);
        }
        let message = format!("this is {steps} steps: the limit is {}", limits::STEPS);
        self.fail_with(term.span, message, "use a longer period, or a rule with a rate")
    }

    /// The fewest and the most steps of a delay.
    pub(super) fn delay(&mut self, scope: ScopeId, delay: &'a Delay<'a>) -> Option<(usize, usize)> {
        let least = self.counted_steps(scope, &delay.least)?;
        let Some(last) = &delay.most else { return Some((least, least)) };
        if self.quantity(scope, &delay.least)?.time != self.quantity(scope, last)?.time {
            return self.fail_with(
                last.span,
                "mismatched units",
                "give both ends a unit, as in `2 s..5 s`",
            );
        }
        match self.counted_steps(scope, last)? {
            most if most < least => self.fail(last.span, "this range runs backward"),
            most => Some((least, most)),
        }
    }

    /// A duration above zero, in seconds. It must have a unit.
    pub fn seconds(&mut self, scope: ScopeId, term: &'a Term<'a>) -> Option<f64> {
        match self.quantity(scope, term)? {
            Quantity { value, time: 1 } if value > 0.0 => Some(value),
            _ => self.fail_with(term.span, "expected a duration above 0", "write it as `0.5 s`"),
        }
    }

    pub(super) fn period(&mut self, term: &'a Term<'a>) -> Option<f64> {
        self.seconds(FILE, term)
    }

    fn step_seconds(&mut self, span: Span) -> Option<f64> {
        let hint = "declare it at the top of the file, as in `period 0.5 s;`";
        self.model.period.or_else(|| self.fail_with(span, "real time needs a step period", hint))
    }
}
