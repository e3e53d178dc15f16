//! What a checkpoint has taken or left out of a log that is read again.

use super::Log;
use crate::clock::{Place, microseconds};
use crate::entry::Entry;
use crate::source::OpenSource;
use crate::{DEFAULT_MAX_GAP, Model, Row, Sampler};

/// Makes rows again of the entries that a resumed log passes over.
#[derive(Default)]
pub(super) struct Passed {
    sampler: Option<(Sampler, Row)>,
    is_whole: bool,
}

impl Passed {
    /// With the last entry comes the sampler as the saved run left it.
    pub fn take(
        &mut self,
        entry: &Entry,
        is_timed: bool,
        saved: Option<&Sampler>,
        give: &mut dyn FnMut(&Row),
    ) {
        let Some((sampler, row)) = &mut self.sampler else { return };
        if let Some(seconds) = entry.stamp.seconds.filter(|_| is_timed || entry.series.is_some()) {
            // The saved run got past any bad time, so it kept going.
            let afresh = || Some((microseconds(seconds).ok()?, Place::Restart));
            if let Some((time, place)) = sampler.place(seconds).ok().or_else(afresh) {
                sampler.arrive(time, place, &entry.samples);
            }
            while sampler.pop(row).is_some() {
                give(row);
            }
        } else {
            sampler.row(&entry.samples, row);
            give(row);
        }
        // The saved run has more steps if it had itself gone on from an earlier log.
        self.is_whole = saved.is_some_and(|it| it.state.filling.step == sampler.state.filling.step);
    }
}

impl Log<'_> {
    /// Has [`Log::read_with`] give the saved run's rows, if this log starts as that one's did.
    #[doc(hidden)]
    pub fn show_passed_rows(&mut self, model: &Model) {
        let mut sampler = Sampler::new(model);
        sampler.set_max_gap(self.options.max_gap.unwrap_or(DEFAULT_MAX_GAP));
        self.passed.sampler = Some((sampler, Row::new(model)));
    }

    /// Whether it has given them all, from step 0.
    #[doc(hidden)]
    pub fn has_shown_passed_rows(&self) -> bool {
        self.passed.is_whole && self.replay.is_none()
    }

    /// Says that [`Log::save`] will be called. A file's unfinished last line is then not read while
    /// a stream is open, since no later save could leave it out.
    pub fn expect_saves(&mut self) {
        self.will_be_saved = true;
    }

    /// Whether the entry, which has no line ending, is to be tracked.
    #[cold]
    pub(super) fn admit_unfinished(&mut self) -> bool {
        let (stamp, place) = (&self.entry.stamp, self.place_of(&self.entry.stamp));
        if !self.merge.sources.iter().any(OpenSource::is_running) {
            (self.at_end, self.unfinished_line) = (Some(self.save()), Some(place));
        } else if self.will_be_saved {
            self.position.left_out.push((stamp.source, stamp.line));
            self.notes.add(format!("{place}: this line has no ending yet, so it is left out"));
            return false;
        }
        true
    }

    pub(super) fn was_left_out(&self) -> bool {
        self.position.left_out.contains(&(self.entry.stamp.source, self.entry.stamp.line))
    }
}
