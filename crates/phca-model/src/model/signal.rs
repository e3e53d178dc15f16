//! Commands and readings, and how each is taken from telemetry.

use serde::{Deserialize, Serialize};

use super::{Density, Quantity, Value, VariableId};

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
    /// For a numeric reading, the density of its number under each value of its variable. It has
    /// none if the model says nothing of the number.
    #[serde(default)]
    pub numeric: Option<Vec<Density>>,
}

impl Signal {
    /// Whether it is read as a number.
    #[inline]
    pub fn is_numeric(&self) -> bool {
        self.numeric.is_some()
    }

    /// Whether [`Model::add_probe`](super::Model::add_probe) made it.
    #[doc(hidden)]
    pub fn is_probe(&self) -> bool {
        self.name.starts_with('\0')
    }

    /// Its densities, if it is numeric.
    pub fn densities(&self) -> &[Density] {
        self.numeric.as_deref().unwrap_or_default()
    }

    /// Every formula that it is worked out from, or compared with.
    #[doc(hidden)]
    pub fn formulas(&self) -> impl Iterator<Item = &Quantity> {
        let expected = self.densities().iter().flat_map(|one| [&one.center, &one.spread]);
        self.sampling.source.iter().chain(expected)
    }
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
        /// The probability that a reading is wrong. For a number, the least weight of any value.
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
    /// How many of its rows are worth one independent row, if the model says.
    #[serde(default)]
    pub memory: Option<f64>,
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
