//! What a log has not said, since silence must not pass for health.

use super::Log;
use crate::fault::Fault;
use crate::model::{Signal, SignalId, SignalKind};
use crate::names::{listed, quoted};
use crate::{Freshness, Result};

/// Each reading, with the step by which it should have had a value. The earliest is last.
pub(super) fn deadlines(signals: &[Signal]) -> Vec<(u64, SignalId)> {
    let deadline =
        |signal: &Signal| signal.sampling.hold.filter(|hold| hold.stale.is_some())?.steps;
    let readings =
        signals.iter().enumerate().filter(|(_, it)| !matches!(it.kind, SignalKind::Command { .. }));
    let mut deadlines: Vec<_> =
        readings.map(|(id, it)| (deadline(it).unwrap_or(u64::MAX), id)).collect();
    deadlines.sort_unstable_by(|a, b| b.cmp(a));
    deadlines
}

impl Log<'_> {
    /// Notes the signals that have just gone stale, or are overdue with their first value.
    #[inline]
    pub(super) fn note_silence(&mut self) {
        while let Some(signal) = self.sampler.state.filling.expired.pop() {
            let name = quoted(&self.sampler.signals.list[signal].name);
            self.notes.add(format!("{}: {name} has gone stale", self.place()));
        }
        let step = self.sampler.state.filling.step.saturating_sub(1);
        if self.deadlines.last().is_some_and(|&(deadline, _)| deadline < step) {
            self.note_unseen(
                step - 1,
                &self.place(),
                "no value so far, so no sign of health or fault",
            );
        }
    }

    /// Names the readings that were due by a step and have had no value.
    pub(super) fn note_unseen(&mut self, step: u64, place: &str, what: &str) {
        let due = self.deadlines.split_off(self.deadlines.partition_point(|it| it.0 > step));
        // One with no column is named for that.
        let fed = (!due.is_empty())
            .then(|| self.notes.fed(self.sampler.channels(), &self.sampler.signals.list));
        let is_named = |id: SignalId| {
            self.sampler.signals.list[id].is_probe()
                || (self.is_drained || self.lists_its_columns())
                    && fed.as_ref().is_some_and(|fed| !fed[id])
        };
        let is_unseen = |&id: &SignalId| {
            self.sampler.freshness(id) == Some(Freshness::NeverSeen) && !is_named(id)
        };
        let unseen = due.iter().rev().map(|&(_, id)| id).filter(is_unseen);
        let names: Vec<_> = unseen.map(|id| &self.sampler.signals.list[id].name).collect();
        if !names.is_empty() {
            self.notes.add(format!("{place}: {what}: {}", listed(&names, usize::MAX)));
        }
    }

    pub(super) fn note_absent_signals(&mut self) {
        let name = self.name();
        self.notes.absent(self.sampler.channels(), &self.sampler.signals.list, &name);
    }

    /// Refuses a log that has ended with nothing read. A resumed run may well have no new rows.
    pub(super) fn check_read(&self) -> Result<()> {
        let is_unmatched = !self.lists_its_columns() && !self.notes.found.contains(&true);
        let fault = match self.position.progress.count {
            _ if self.is_resumed
                && self.position.progress.count == 0
                && !self.notes.has_skipped =>
            {
                return Ok(());
            }
            _ if self.notes.has_skipped && !self.has_samples => Fault::new("no row could be read"),
            _ if is_unmatched && !self.is_resumed => {
                let known = self.sampler.channels().listed();
                Fault::new("no name matches a signal")
                    .hint(format!("the model reads {known}, and `phca columns` lists the log's"))
            }
            0 => Fault::new("the log has no rows"),
            _ => return Ok(()),
        };
        Err(fault.in_file(&self.name()))
    }
}
