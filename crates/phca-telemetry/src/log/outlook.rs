//! The rows that a quiet input will have, if it stays quiet.

use std::collections::VecDeque;

use super::Log;
use crate::entry::Entry;
use crate::time::Scale;
use crate::{Row, Sampler};

/// A copy of a log's state that goes on without input: first the step that is open, and then empty
/// steps, in which held values expire. It reads no clock, and changes nothing in its log.
#[derive(Debug, Clone)]
pub struct Outlook {
    sampler: Sampler,
    scale: Scale,
    period: Option<f64>,
    /// Entries that the log holds until the next ones show that they are no strays.
    pending: VecDeque<Entry>,
    /// The time of the last sample, unless the log has no times and each row is one period.
    latest: Option<f64>,
    /// How many empty steps it has given.
    passed: u64,
    /// How many the log could have.
    max_gap: u64,
    time: String,
}

impl Log<'_> {
    /// How many records have come in, which tells whether an [`Outlook`] still stands.
    pub fn records_read(&self) -> u64 {
        let pending = self.merge.sources.iter().map(|source| source.strays.pending.len() as u64);
        self.position.progress.count + pending.sum::<u64>()
    }

    /// What follows the rows read so far if no more input comes. `None` if that changes nothing.
    pub fn outlook(&self) -> Option<Outlook> {
        let latest = self.position.latest.seconds;
        let expires = self.watches_silence && self.period.is_some() && self.has_samples;
        if self.replay.is_some() || self.is_drained || latest.is_none() && !expires {
            return None;
        }
        let pending = match &self.merge.sources[..] {
            [only] => {
                only.strays.pending.iter().filter(|it| it.stamp.seconds > latest).cloned().collect()
            }
            _ => VecDeque::new(),
        };
        Some(Outlook {
            sampler: self.sampler.clone(),
            scale: self.scale(),
            period: self.period,
            pending,
            latest,
            passed: 0,
            max_gap: self.options.max_gap.unwrap_or(crate::DEFAULT_MAX_GAP),
            time: String::new(),
        })
    }
}

impl Outlook {
    /// Fills `row` with the next step, if it would be over once the input has been quiet for so
    /// many seconds. The steps that have samples are always given.
    pub fn read(&mut self, quiet_for: f64, row: &mut Row) -> bool {
        if let Some(seconds) = self.next_sampled(row) {
            self.time = self.scale.write(seconds);
            return true;
        }
        let Some(period) = self.period.filter(|_| self.passed < self.max_gap) else { return false };
        let untimed = (self.passed + 1) as f64 * period;
        let due = self.latest.map_or(untimed, |latest| self.sampler.now() - latest);
        if due + period / 2.0 > quiet_for {
            return false;
        }
        self.passed += 1;
        match self.latest.and_then(|_| self.sampler.pass(row)) {
            Some(seconds) => self.time = self.scale.write(seconds),
            None => self.sampler.row(&[], row),
        }
        true
    }

    /// Whether the last row was the last that has samples, or one after it. A log with no times
    /// has no open step, so there it is false.
    pub fn is_past_samples(&self) -> bool {
        self.latest.is_some() && self.pending.is_empty() && !self.sampler.is_open()
    }

    /// The last row's time, as the log would write it.
    pub fn time(&self) -> &str {
        &self.time
    }

    fn next_sampled(&mut self, row: &mut Row) -> Option<f64> {
        loop {
            if let Some(seconds) = self.sampler.pop(row) {
                return Some(seconds);
            }
            let Some(entry) = self.pending.pop_front() else {
                self.sampler.finish();
                return self.sampler.pop(row);
            };
            let seconds = entry.stamp.seconds?;
            // A time that the log will refuse adds nothing.
            if self.sampler.push(seconds, &entry.samples).is_ok() {
                self.latest = self.latest.map(|latest| latest.max(seconds));
            }
        }
    }
}
