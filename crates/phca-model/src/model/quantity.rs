//! Formulas: numbers worked out from a log's columns. NaN stands for no number.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::{SignalId, Window};

/// A column of a log, or a number worked out from columns. Front ends bound its depth.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Quantity {
    /// The column with this name.
    Column(String),
    /// A fixed number.
    Constant(f64),
    /// The size of a quantity, without its sign.
    Magnitude(Box<Quantity>),
    /// Arithmetic on two quantities at one step.
    Binary(Operator, Box<[Quantity; 2]>),
    /// The middle one of three quantities, which outvotes one wrong sensor.
    Middle(Box<[Quantity; 3]>),
    /// A statistic of a quantity over this many steps.
    Window(Statistic, Box<Quantity>, usize),
    /// A numeric reading.
    Signal(SignalId),
    /// A function of a quantity.
    Unary(Function, Box<Quantity>),
    /// The second quantity where the first is not 0, else the third.
    Choice(Box<[Quantity; 3]>),
}

impl Quantity {
    /// The most steps that a window may span.
    #[doc(hidden)]
    pub const MAX_WINDOW: usize = 10_000;

    /// The quantities directly inside it.
    #[doc(hidden)]
    pub fn operands(&self) -> &[Self] {
        match self {
            Self::Column(_) | Self::Constant(_) | Self::Signal(_) => &[],
            Self::Magnitude(inner) | Self::Window(_, inner, _) | Self::Unary(_, inner) => {
                std::slice::from_ref(inner)
            }
            Self::Binary(_, pair) => &pair[..],
            Self::Middle(three) | Self::Choice(three) => &three[..],
        }
    }

    #[doc(hidden)]
    pub fn operands_mut(&mut self) -> &mut [Self] {
        match self {
            Self::Column(_) | Self::Constant(_) | Self::Signal(_) => &mut [],
            Self::Magnitude(inner) | Self::Window(_, inner, _) | Self::Unary(_, inner) => {
                std::slice::from_mut(inner)
            }
            Self::Binary(_, pair) => &mut pair[..],
            Self::Middle(three) | Self::Choice(three) => &mut three[..],
        }
    }

    /// Calls `visit` on it and on every quantity inside it.
    #[doc(hidden)]
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Self)) {
        visit(self);
        self.operands().iter().for_each(|operand| operand.walk(visit));
    }

    /// Calls `visit` on each numeric reading whose number at this very step it reads.
    #[doc(hidden)]
    pub fn each_present_signal(&self, visit: &mut impl FnMut(SignalId)) {
        match self {
            Self::Signal(signal) => visit(*signal),
            Self::Window(Statistic::Previous, ..) => {}
            _ => self.operands().iter().for_each(|operand| operand.each_present_signal(visit)),
        }
    }

    /// Its number, if it reads no log.
    #[doc(hidden)]
    pub fn fixed(&self) -> Option<f64> {
        match self {
            Self::Column(_) | Self::Signal(_) | Self::Window(..) => None,
            _ => {
                let operands: Option<Vec<f64>> = self.operands().iter().map(Self::fixed).collect();
                operands.map(|operands| self.apply(|at| operands[at]))
            }
        }
    }

    /// Its numbers at these steps. `known` gives those of columns and readings, and of whatever
    /// else it has, from step 0 on. They are missing past their end.
    #[doc(hidden)]
    pub fn series<'a>(
        &self,
        steps: Range<usize>,
        period: f64,
        known: &impl Fn(&Self) -> Option<&'a [f64]>,
    ) -> Vec<f64> {
        if let Some(numbers) = known(self) {
            return steps.map(|step| numbers.get(step).copied().unwrap_or(f64::NAN)).collect();
        }
        if let Self::Window(statistic, inner, length) = self {
            let (first, mut window) = (steps.start.saturating_sub(*length), Window::default());
            let inner = inner.series(first..steps.end, period, known).into_iter();
            let mut all: Vec<f64> =
                inner.map(|now| window.step(*statistic, now, *length, period)).collect();
            return all.split_off(steps.start - first);
        }
        let series = |operand: &Self| operand.series(steps.clone(), period, known);
        let operands: Vec<Vec<f64>> = self.operands().iter().map(series).collect();
        (0..steps.len()).map(|step| self.apply(|at| operands[at][step])).collect()
    }

    /// Its number at one step, from its operands'.
    #[inline]
    fn apply(&self, operand: impl Fn(usize) -> f64) -> f64 {
        match self {
            Self::Column(_) | Self::Signal(_) | Self::Window(..) => f64::NAN,
            Self::Constant(number) => *number,
            Self::Magnitude(_) => operand(0).abs(),
            Self::Unary(function, _) => function.apply(operand(0)),
            Self::Binary(operator, _) => operator.apply(operand(0), operand(1)),
            Self::Middle(_) => Self::middle([0, 1, 2].map(operand)),
            Self::Choice(_) => Self::choose([0, 1, 2].map(operand)),
        }
    }

    #[inline]
    #[doc(hidden)]
    pub fn middle([a, b, c]: [f64; 3]) -> f64 {
        if a.is_nan() || b.is_nan() { f64::NAN } else { c.clamp(a.min(b), a.max(b)) }
    }

    #[inline]
    #[doc(hidden)]
    pub fn choose([test, chosen, other]: [f64; 3]) -> f64 {
        match test {
            _ if test.is_nan() => test,
            0.0 => other,
            _ => chosen,
        }
    }
}

/// Arithmetic on two numbers.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Operator {
    /// `a + b`.
    Add,
    /// `a - b`.
    Subtract,
    /// `a * b`.
    Multiply,
    /// `a / b`.
    Divide,
    /// The smaller.
    Min,
    /// The larger.
    Max,
    /// `a` to the power `b`.
    Power,
    /// The angle of the point (b, a), in radians.
    Atan2,
    /// 1 if `a < b`, else 0.
    Less,
    /// 1 if `a == b`, else 0.
    Equal,
    /// `a`, or `b` where `a` is missing.
    Coalesce,
}

impl Operator {
    #[inline]
    #[doc(hidden)]
    pub fn apply(self, left: f64, right: f64) -> f64 {
        match self {
            Self::Add => left + right,
            Self::Subtract => left - right,
            Self::Multiply => left * right,
            Self::Divide if right == 0.0 => f64::NAN,
            Self::Divide => left / right,
            Self::Coalesce if left.is_nan() => right,
            Self::Coalesce => left,
            _ if left.is_nan() || right.is_nan() => f64::NAN,
            Self::Min => left.min(right),
            Self::Max => left.max(right),
            Self::Power => finite(libm::pow(left, right)),
            Self::Atan2 => libm::atan2(left, right),
            Self::Less => f64::from(left < right),
            Self::Equal => f64::from(left == right),
        }
    }
}

/// A function of one number. Angles are in radians.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Function {
    /// The square root.
    Sqrt,
    /// e to its power.
    Exp,
    /// The natural logarithm.
    Log,
    /// The sine.
    Sin,
    /// The cosine.
    Cos,
    /// The tangent.
    Tan,
    /// The inverse sine.
    Asin,
    /// The inverse cosine.
    Acos,
    /// The inverse tangent.
    Atan,
    /// The hyperbolic tangent.
    Tanh,
    /// The nearest whole number below, or itself.
    Floor,
    /// The nearest whole number.
    Round,
}

impl Function {
    #[doc(hidden)]
    pub fn apply(self, number: f64) -> f64 {
        finite(match self {
            Self::Sqrt => number.sqrt(),
            Self::Exp => libm::exp(number),
            Self::Log => libm::log(number),
            Self::Sin => libm::sin(number),
            Self::Cos => libm::cos(number),
            Self::Tan => libm::tan(number),
            Self::Asin => libm::asin(number),
            Self::Acos => libm::acos(number),
            Self::Atan => libm::atan(number),
            Self::Tanh => libm::tanh(number),
            Self::Floor => number.floor(),
            Self::Round => number.round(),
        })
    }
}

fn finite(number: f64) -> f64 {
    if number.is_finite() { number } else { f64::NAN }
}

/// What is worked out from a quantity's latest steps.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Statistic {
    /// The arithmetic mean.
    Mean,
    /// The middle value.
    Median,
    /// The lowest value.
    Lowest,
    /// The highest value.
    Highest,
    /// The highest value less the lowest.
    Spread,
    /// The median size of the changes from one number to the next, which one jump does not move.
    Jitter,
    /// The least-squares slope: per second if the model has a period, else per step.
    Slope,
    /// The value now, less the value that many steps ago.
    Change,
    /// The value that many steps ago.
    Previous,
    /// The sample standard deviation.
    Deviation,
}
