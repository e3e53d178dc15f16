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
    /// The column that holds the time, or two with a comma between them.
    pub time_column: Option<String>,
    /// The unit of times that are plain numbers.
    pub time_unit: Option<TimeUnit>,
    /// How dates are written, as for `strptime`: `%d/%m/%Y %H:%M`.
    pub time_format: Option<String>,
    /// The zone of dates that give no offset, such as `Europe/Berlin`.
    pub time_zone: Option<String>,
    /// No column is the time, so each row is a step.
    pub no_time: bool,
    /// The most steps that may pass with no sample: [`DEFAULT_MAX_GAP`] if left out.
    pub max_gap: Option<u64>,
    /// Read everything first, and put it in order of time.
    pub sort: bool,
    /// Drop every row that is stamped well before the one above it.
    pub drop_late: bool,
    /// Count steps afresh where the time leaps back or far ahead, and stays there.
    pub clock_resets: bool,
    /// Merge files, or rows of several devices, even if they give one signal over the same time.
    pub merge: bool,
    /// A comma in a number is the decimal mark, even in `1,234`.
    pub decimal_comma: bool,
    /// The units that the model expects, to which a cell such as `400 mV` is converted.
    pub cell_units: Vec<String>,
    /// More words or numbers that mean no reading, such as `65535`. With `none` among them, fill
    /// values such as -9999 stay numbers unless they are listed.
    pub missing: Vec<String>,
    /// The columns' names, for a file that has no header.
    pub header: Vec<String>,
    /// In the long form, the column of the signals' names.
    pub name_column: Option<String>,
    /// In the long form, the column of their values.
    pub value_column: Option<String>,
    /// The column that says whether a row's readings are good, or `none`.
    pub quality_column: Option<String>,
    /// The text's encoding, such as `windows-1252`, if it is not UTF-8.
    pub encoding: Option<String>,
    /// The sheet to read in a workbook.
    pub sheet: Option<String>,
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
    /// Minutes.
    Min,
    /// Hours.
    H,
    /// Days.
    D,
}
