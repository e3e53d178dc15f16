//! Comparing the cases of a numeric reading, and putting them in words, with no log at hand.

use super::{Density, Model, Operator, Quantity, Shape, SignalId, Statistic, Value};
use crate::text::digits;

/// Rows tell two densities apart once they are expected to give one odds of 20 to 1.
const TELLING_LOG_ODDS: f64 = 3.0;
/// A range whose formulas are longer than this is given by its place in the model.
const LONGEST_TEXT: usize = 80;

/// The densities of one numeric reading.
#[doc(hidden)]
pub struct Cases<'a> {
    densities: &'a [Density],
    /// By case, whether its center follows the reading's own past, and so may be anywhere.
    follows: Vec<bool>,
}

impl<'a> Cases<'a> {
    pub fn of(model: &'a Model, signal: SignalId) -> Self {
        let densities = model.signals[signal].densities();
        let follows = |density: &Density| {
            let mut follows = false;
            density.center.walk(&mut |inner| follows |= *inner == Quantity::Signal(signal));
            follows && density.shape != Shape::Unknown
        };
        Self { densities, follows: densities.iter().map(follows).collect() }
    }

    /// Whether the model says where a case's number will be.
    pub fn has_range(&self, case: Value) -> bool {
        let case = usize::from(case);
        !self.follows[case] && self.densities[case].shape != Shape::Unknown
    }

    /// Whether one number tells two cases apart. An unknown number is taken to be out of range,
    /// and so is one whose center is a different formula.
    pub fn are_apart(&self, first: Value, second: Value) -> bool {
        let (first, second) = (usize::from(first), usize::from(second));
        if first == second || self.follows[first] || self.follows[second] {
            return false;
        }
        let (a, b) = (&self.densities[first], &self.densities[second]);
        let reach = |it: &Density| it.spread.fixed().unwrap_or(0.0) * it.shape.reach();
        [a.shape, b.shape].contains(&Shape::Unknown)
            || offset(&a.center, &b.center).is_none_or(|it| it.abs() > reach(a) + reach(b))
    }

    /// Whether two cases are so nearly the same that this many independent numbers would not tell.
    pub fn are_alike(&self, first: Value, second: Value, numbers: f64) -> bool {
        let [a, b] = [first, second].map(|case| &self.densities[usize::from(case)]);
        // The Kullback-Leibler divergence of near Gaussians. Heavier tails only make it less.
        let divergence = || {
            let offset = offset(&a.center, &b.center)?;
            if offset == 0.0 && a.spread == b.spread {
                return Some(0.0);
            }
            let (ours, theirs) = (a.spread.fixed()?, b.spread.fixed()?);
            Some(0.5 * (offset / ours).powi(2) + libm::log(ours / theirs).powi(2))
        };
        a.shape == b.shape && divergence().is_some_and(|it| it * numbers < TELLING_LOG_ODDS)
    }
}

/// One formula less another, if that is the same at every step.
fn offset(a: &Quantity, b: &Quantity) -> Option<f64> {
    /// A formula less the fixed numbers that it adds, and their sum.
    fn split(formula: &Quantity) -> (Option<&Quantity>, f64) {
        let (rest, added) = match (formula.fixed(), formula) {
            (Some(number), _) => return (None, number),
            (_, Quantity::Binary(operator, pair)) => {
                match (operator, pair[0].fixed(), pair[1].fixed()) {
                    (Operator::Add, Some(number), _) => (&pair[1], number),
                    (Operator::Add, _, Some(number)) => (&pair[0], number),
                    (Operator::Subtract, _, Some(number)) => (&pair[0], -number),
                    _ => return (Some(formula), 0.0),
                }
            }
            _ => return (Some(formula), 0.0),
        };
        let (rest, more) = split(rest);
        (rest, added + more)
    }
    match (split(a), split(b)) {
        ((ours, x), (theirs, y)) if ours == theirs => Some(x - y),
        ((Some(Quantity::Binary(own, ours)), x), (Some(Quantity::Binary(other, theirs)), y))
            if own == other && matches!(own, Operator::Add | Operator::Subtract) =>
        {
            Some(x - y + own.apply(offset(&ours[0], &theirs[0])?, offset(&ours[1], &theirs[1])?))
        }
        _ => None,
    }
}

/// A range of numbers, with enough digits to show its width.
#[doc(hidden)]
pub fn range_text([low, high]: [f64; 2]) -> String {
    let more = libm::log10(low.abs().max(high.abs()) / (high - low)).clamp(0.0, 12.0).ceil();
    format!("{} to {}", digits(low, 2 + more as usize), digits(high, 2 + more as usize))
}

impl Model {
    /// A signal's value by name. For a numeric reading, the range that holds 95% of that case.
    #[doc(hidden)]
    pub fn value_text(&self, signal: SignalId, value: Value) -> String {
        let signal = &self.signals[signal];
        let Some(Density { shape, center, spread, span }) =
            signal.densities().get(usize::from(value))
        else {
            return self.values(signal.variable)[usize::from(value)].clone();
        };
        let text = match (center.fixed(), spread.fixed().map(|it| it * shape.reach())) {
            _ if *shape == Shape::Unknown => return "any other number".into(),
            (Some(center), Some(reach)) => return range_text([center - reach, center + reach]),
            (_, Some(reach)) => format!("{} \u{b1} {}", self.formula(center), digits(reach, 2)),
            _ => {
                let (times, spread) = (digits(shape.reach(), 2), self.operand(spread, true));
                format!("{} \u{b1} {times} * {spread}", self.formula(center))
            }
        };
        let place = || format!("what {} expects", span.place(&self.sources));
        if text.len() <= LONGEST_TEXT { text } else { place() }
    }

    fn formula(&self, formula: &Quantity) -> String {
        let call = |name: String, last: Option<&usize>| {
            let operands = formula.operands().iter().map(|operand| self.formula(operand));
            let all: Vec<_> = operands.chain(last.map(usize::to_string)).collect();
            format!("{}({})", name.to_lowercase(), all.join(", "))
        };
        match formula {
            Quantity::Column(name) => format!("\"{name}\""),
            Quantity::Constant(number) => digits(*number, 6),
            Quantity::Signal(signal) => self.signals[*signal].name.clone(),
            Quantity::Magnitude(_) => call("abs".into(), None),
            Quantity::Middle(_) => call("middle".into(), None),
            Quantity::Unary(function, _) => call(format!("{function:?}"), None),
            Quantity::Window(Statistic::Deviation, _, steps) => call("stdev".into(), Some(steps)),
            Quantity::Window(statistic, _, steps) => call(format!("{statistic:?}"), Some(steps)),
            Quantity::Choice(three) => {
                let [test, chosen, other] = three.each_ref().map(|it| self.formula(it));
                format!("(if {test} then {chosen} else {other})")
            }
            Quantity::Binary(operator, pair) => {
                let (sign, [left, right]) = match operator {
                    Operator::Add => ("+", [false, false]),
                    Operator::Subtract => ("-", [false, true]),
                    Operator::Multiply => ("*", [true, true]),
                    Operator::Divide if matches!(pair[1], Quantity::Binary(..)) => {
                        let (left, right) = (self.operand(&pair[0], true), self.formula(&pair[1]));
                        return format!("{left} / ({right})");
                    }
                    Operator::Divide => ("/", [true, true]),
                    Operator::Less => ("<", [false, false]),
                    Operator::Equal => ("==", [false, false]),
                    Operator::Power => return call("pow".into(), None),
                    _ => return call(format!("{operator:?}"), None),
                };
                format!("{} {sign} {}", self.operand(&pair[0], left), self.operand(&pair[1], right))
            }
        }
    }

    /// A formula, in brackets if it is a comparison, or a sum where that would not bind.
    fn operand(&self, formula: &Quantity, is_tight: bool) -> String {
        let is_loose = match formula {
            Quantity::Binary(Operator::Add | Operator::Subtract, _) => is_tight,
            _ => matches!(formula, Quantity::Binary(Operator::Less | Operator::Equal, _)),
        };
        if is_loose { format!("({})", self.formula(formula)) } else { self.formula(formula) }
    }
}
