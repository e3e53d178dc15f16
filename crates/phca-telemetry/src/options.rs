//! What a caller may say about how a log is read.

use serde::{Deserialize, Serialize};

/// The most steps that may pass with no sample, unless asked otherwise.
pub const DEFAULT_MAX_GAP: u64 = 100_000;

/// The options of a [`Log`](super::Log). The defaults suit nearly every file.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ReadOptions {
    /// Note a bad cell, line or time and go on, instead of failing.
    pub keep_going: bool,
    /// The column that holds the time, if its name is not a usual one.
    pub time_column: Option<String>,
    /// The unit of times that are plain numbers.
    pub time_unit: Option<TimeUnit>,
    /// The most steps that may pass with no sample: [`DEFAULT_MAX_GAP`] if left out.
    pub max_gap: Option<u64>,
    /// Read everything first, and put it in order of time.
    pub sort: bool,
    /// A comma in a number is the decimal mark, even in `1,234`.
    pub decimal_comma: bool,
}

/// The unit of a time that is a plain number.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum TimeUnit {
    /// Seconds.
    S,
    /// Milliseconds.
    Ms,
    /// Microseconds.
    Us,
    /// Nanoseconds.
    Ns,
}

impl TimeUnit {
    pub(super) fn per_second(self) -> f64 {
        match self {
            Self::S => 1.0,
            Self::Ms => 1e3,
            Self::Us => 1e6,
            Self::Ns => 1e9,
        }
    }
}
