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
    /// The time of the last sample.
    latest: f64,
    /// How many more empty steps the log could have.
    steps_left: u64,
    time: String,
}

impl Log<'_> {
    /// How many records have come in, which tells whether an [`Outlook`] still stands.
    pub fn records_read(&self) -> u64 {
        let pending = self.merge.sources.iter().map(|source| source.strays.pending.len() as u64);
        self.position.progress.count + pending.sum::<u64>()
    }

    /// What follows the rows read so far if no more input comes. `None` if times make no steps.
    pub fn outlook(&self) -> Option<Outlook> {
        let latest =
            self.position.latest.seconds.filter(|_| self.replay.is_none() && !self.is_drained)?;
        let pending = match &self.merge.sources[..] {
            [only] => only
                .strays
                .pending
                .iter()
                .filter(|it| it.stamp.seconds > Some(latest))
                .cloned()
                .collect(),
            _ => VecDeque::new(),
        };
        Some(Outlook {
            sampler: self.sampler.clone(),
            scale: self.scale(),
            period: self.period,
            pending,
            latest,
            steps_left: self.options.max_gap.unwrap_or(crate::DEFAULT_MAX_GAP),
            time: String::new(),
        })
    }
}

impl Outlook {
    /// Fills `row` with the next step, if it would be over once the input has been quiet for so
    /// many seconds. The steps that have samples are always given.
    pub fn read(&mut self, quiet_for: f64, row: &mut Row) -> bool {
        let seconds = self.next_sampled(row).or_else(|| {
            let end = self.sampler.now() + self.period? / 2.0;
            self.steps_left =
                self.steps_left.checked_sub(1).filter(|_| end <= self.latest + quiet_for)?;
            self.sampler.pass(row)
        });
        seconds.map(|seconds| self.time = self.scale.write(seconds)).is_some()
    }

    /// Whether the last row was the last that has samples, or one after it.
    pub fn is_past_samples(&self) -> bool {
        self.pending.is_empty() && !self.sampler.is_open()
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
                self.latest = self.latest.max(seconds);
            }
        }
    }
}
