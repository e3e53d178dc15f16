//! One record of a log, whatever its layout: a stamp and some samples.

use serde::{Deserialize, Serialize};

use super::channels::{Channels, Sample};
use super::notes::Notes;
use super::time::TimeColumn;
use super::{Fallible, ReadOptions};

/// When a row was, and where in the log.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Stamp {
    /// The time as the log writes it, not escaped. Empty if there is none.
    pub time: String,
    /// The time in seconds, if it is a number or a date.
    pub seconds: Option<f64>,
    /// The line that it starts on, from 1.
    pub line: u64,
    /// Which of the log's sources that line is in.
    pub source: usize,
}

#[derive(Debug, Default)]
pub(super) struct Entry {
    pub stamp: Stamp,
    pub samples: Vec<Sample>,
    /// Why the stamp has no seconds, if its file has times.
    pub time_fault: Option<String>,
    /// Whether it is one sample of the long form, rather than a whole row.
    pub partial: bool,
    pub calendar: bool,
    /// Whether its line has no ending, so that whoever writes the log may yet add to it.
    pub unfinished: bool,
    /// What was wrong with the cells that are left out of `samples`.
    pub faults: Vec<String>,
}

impl Entry {
    #[inline]
    pub fn clear(&mut self) {
        self.stamp.time.clear();
        self.samples.clear();
        self.faults.clear();
        (self.stamp.seconds, self.time_fault, self.partial) = (None, None, false);
    }

    #[inline]
    pub fn set_time(&mut self, column: &mut TimeColumn, text: &str) {
        self.stamp.time.push_str(text);
        match column.seconds(text) {
            Ok(seconds) => self.stamp.seconds = Some(seconds),
            Err(cause) => self.time_fault = Some(cause),
        }
        self.calendar = column.calendar;
    }

    pub fn add(&mut self, cell: Fallible<Option<Sample>>) {
        match cell {
            Ok(sample) => self.samples.extend(sample),
            Err(cause) => self.faults.push(cause),
        }
    }
}

/// What every layer of reading needs.
pub(super) struct Context<'a> {
    pub channels: &'a Channels,
    pub options: &'a ReadOptions,
    pub notes: &'a mut Notes,
    /// Whether times decide the steps, as with a period or several sources.
    pub timed: bool,
}
