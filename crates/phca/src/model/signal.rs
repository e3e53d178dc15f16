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
}
