//! Commands and readings, and how each is taken from telemetry.

use serde::{Deserialize, Serialize};

use super::{Value, VariableId};

/// A variable that a log gives.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Signal {
    /// Its name, which is also its variable's.
    pub name: String,
    /// The variable that it fixes or weighs.
    pub variable: VariableId,
    /// Whether it is sent or read.
    pub kind: SignalKind,
    /// How samples become its values.
    pub sampling: Sampling,
}

/// Whether a signal is sent or read.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum SignalKind {
    /// Sent to the machine.
    Command {
        /// Its value when none is sent.
        default: Value,
    },
    /// Read from the machine.
    Reading {
        /// The probability that a reading is wrong.
        noise: f64,
    },
}

/// How samples in telemetry become a signal's values.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Sampling {
    /// Rising thresholds that turn a number into a value. Empty if it takes no numbers.
    pub bands: Vec<f64>,
    /// Each band's value, which may repeat. Empty if they are the type's values in order.
    pub band_values: Vec<Value>,
    /// How far past a threshold a number must go to leave the band that the last one was in.
    pub hysteresis: f64,
    /// Where its samples come from, if not from the column with its own name.
    pub source: Option<Quantity>,
    /// How long a sample lasts, if longer than its own step.
    pub hold: Option<Hold>,
}

impl Sampling {
    /// The band that a number is in. A number on a threshold is in the upper one.
    #[inline]
    #[doc(hidden)]
    pub fn band(&self, number: f64) -> usize {
        self.bands.partition_point(|&threshold| threshold <= number)
    }

    /// The value of a band.
    #[inline]
    #[doc(hidden)]
    pub fn band_value(&self, band: usize) -> Value {
        self.band_values.get(band).copied().unwrap_or(band as Value)
    }
}

/// How a signal keeps its last value between samples.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Hold {
    /// For how many steps after the sample's own. `None` is for ever.
    pub steps: Option<u64>,
    /// Its value once that time is up. With `None`, its cell is then empty.
    pub stale: Option<Value>,
}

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
}

impl Quantity {
    /// The most steps that a window may span.
    #[doc(hidden)]
    pub const MAX_WINDOW: usize = 10_000;

    /// Calls `visit` on it and on every quantity inside it.
    #[doc(hidden)]
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Self)) {
        visit(self);
        let operands = match self {
            Self::Column(_) | Self::Constant(_) => &[],
            Self::Magnitude(inner) | Self::Window(_, inner, _) => std::slice::from_ref(&**inner),
            Self::Binary(_, pair) => &pair[..],
            Self::Middle(three) => &three[..],
        };
        operands.iter().for_each(|operand| operand.walk(visit));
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
}
