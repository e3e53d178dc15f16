//! One record of a log, whatever its format and layout: a stamp and some samples.

use serde::{Deserialize, Serialize};

use crate::ReadOptions;
use crate::channels::{Channel, Channels, Sample};
use crate::columns::Catalogue;
use crate::fault::{Fallible, Fault};
use crate::notes::Notes;
use crate::time::TimeColumn;

/// When a row was, and where in the log.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Stamp {
    /// The time as the log writes it, not escaped. Empty if there is none.
    pub time: String,
    /// The time in seconds, if it is a number or a date.
    pub seconds: Option<f64>,
    /// The line that it starts on, from 1. In a binary format, the number of its row or message.
    pub line: u64,
    /// Which of the log's sources that line is in.
    pub source: usize,
}

/// How an entry's time came, before it is known what that means in seconds.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(crate) enum Written {
    /// Its table has no time column.
    #[default]
    Absent,
    /// As the stamp's text.
    Text,
    Number(f64),
    /// As seconds since 1970.
    Date(f64),
    Seconds(f64),
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Entry {
    pub stamp: Stamp,
    pub written: Written,
    pub samples: Vec<Sample>,
    /// Set if it is part of a row, as in the long form: a digest of its signal's name.
    pub series: Option<u64>,
    /// A digest of the device or the run that it is from, if a column names those.
    pub label: Option<u64>,
    /// Whether the header was written again just before it.
    pub follows_header: bool,
    /// Whether its line has no ending, so that whoever writes the log may yet add to it.
    pub is_unfinished: bool,
    /// What was wrong with the cells that are left out of `samples`.
    pub faults: Vec<Fault>,
}

impl Entry {
    /// The series of every message in a format that puts its own messages in order.
    pub const MESSAGES: u64 = 0;

    #[inline]
    pub fn start(&mut self, line: u64) {
        self.stamp.time.clear();
        self.samples.clear();
        self.faults.clear();
        (self.stamp.seconds, self.stamp.line) = (None, line);
        (self.written, self.is_unfinished) = (Written::Absent, false);
        (self.series, self.label, self.follows_header) = (None, None, false);
    }

    #[inline]
    pub fn add(&mut self, cell: Fallible<Option<Sample>>) {
        match cell {
            Ok(sample) => self.samples.extend(sample),
            Err(fault) => self.faults.push(fault),
        }
    }

    /// About how much memory it takes.
    pub fn size(&self) -> usize {
        size_of::<Self>()
            + self.stamp.time.capacity()
            + size_of::<Sample>() * self.samples.capacity()
    }
}

/// What came of asking for the next item.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Next {
    Item,
    /// A live input has nothing more yet.
    Quiet,
    End,
}

/// A source of entries, in the order of its file. Their times are still as written.
pub(crate) trait Entries: Send {
    fn read(&mut self, entry: &mut Entry, context: &mut Context) -> Fallible<Next>;

    fn time(&self) -> Option<&TimeColumn>;

    /// Whether a read is known not to wait.
    fn has_arrived(&self) -> bool {
        true
    }

    /// Whether a header lists all that it will ever name.
    fn lists_its_columns(&self) -> bool {
        false
    }

    /// The channels that its header names.
    fn channels(&self) -> Vec<Channel> {
        Vec::new()
    }
}

/// What every layer of reading needs.
pub(crate) struct Context<'a> {
    pub channels: &'a Channels,
    /// Set when there is no model, and every column is wanted.
    pub catalogue: Option<&'a mut Catalogue>,
    pub options: &'a ReadOptions,
    pub notes: &'a mut Notes,
    pub period: Option<f64>,
    /// Whether times decide the steps, as with a period or several sources.
    pub timed: bool,
    /// Whether it goes on from a checkpoint, so that the log may be a small part of a run.
    pub is_resumed: bool,
    /// Whether a signal takes a value when it goes stale.
    #[cfg_attr(not(any(feature = "mcap", feature = "ulog")), allow(dead_code))]
    pub watches_silence: bool,
}

impl<'a> Context<'a> {
    /// For a log whose times are only labels.
    pub fn new(channels: &'a Channels, options: &'a ReadOptions, notes: &'a mut Notes) -> Self {
        let (timed, is_resumed, watches_silence) = (options.sort, false, false);
        Self {
            channels,
            catalogue: None,
            options,
            notes,
            period: None,
            timed,
            is_resumed,
            watches_silence,
        }
    }

    /// The channel for a name in a record, where no header lists them.
    pub fn channel(&mut self, file: &str, name: &str) -> Option<Channel> {
        match &mut self.catalogue {
            Some(catalogue) => catalogue.add(name),
            None => self.notes.channel(self.channels, file, name),
        }
    }

    /// Fails on a fault, or notes it if asked to keep going.
    pub fn tolerate(&mut self, file: &str, fault: Fault) -> Fallible<()> {
        if !self.options.keep_going || fault.is_fatal() {
            return Err(fault);
        }
        self.notes.add(fault.note(file, "skipped"));
        self.notes.has_skipped = true;
        Ok(())
    }
}
