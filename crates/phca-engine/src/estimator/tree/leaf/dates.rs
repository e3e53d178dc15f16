//! When each of a leaf's faults began, and when some of them ended.

use multiversion::multiversion;
use serde::{Deserialize, Serialize};

use super::super::table::{Key, Table};
use super::super::tuning::BACKLOG;
use super::onsets::{Backlog, Histogram, Mixing, Onsets};
use super::{Labels, Leaf, StateId};
use crate::model::LocationId;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Dates {
    /// By fault, when it began. Empty if no one asks.
    pub onsets: Vec<(LocationId, Onsets)>,
    /// For some faults, when they ended.
    pub endings: Vec<(LocationId, Onsets)>,
    backlog: Backlog,
}

impl Dates {
    pub fn new(faults: impl Iterator<Item = LocationId>) -> Self {
        Self { onsets: faults.map(|fault| (fault, Onsets::default())).collect(), ..Self::default() }
    }

    /// Notes the products that lead to a step, before the table moves on to it.
    #[inline(always)]
    pub fn advance(
        &mut self,
        table: &Table,
        (step, floor): (u64, f64),
        labels: &Labels,
        space: &mut Mixing,
    ) {
        if !self.onsets.is_empty() {
            self.backlog.push(table, step, floor);
            if self.backlog.size() > BACKLOG {
                self.catch_up(table, labels, space);
            }
        }
    }

    /// Must be called before any histogram is read or replaced, and before entries are removed.
    pub fn catch_up(&mut self, table: &Table, labels: &Labels, space: &mut Mixing) {
        if self.backlog.size() > 0 {
            catch_up(self, &table.keys, labels, space);
        }
    }

    /// When the nth fault began, given the rows so far.
    pub fn began(&self, nth: usize, table: &Table, step: u64, labels: &Labels) -> Histogram {
        debug_assert_eq!(self.backlog.size(), 0);
        let (fault, onsets) = &self.onsets[nth];
        onsets.overall(table, step, |state| labels.has(state, *fault))
    }

    /// Follows a renumbering of the leaf's states, which may have left some out.
    pub fn renumber(&mut self, new: impl Fn(Key) -> Option<Key>) {
        self.onsets.iter_mut().chain(&mut self.endings).for_each(|(_, own)| own.renumber(&new));
    }
}

#[multiversion(targets("x86_64+avx2"))]
fn catch_up(dates: &mut Dates, keys: &[Key], labels: &Labels, space: &mut Mixing) {
    let Dates { onsets, endings, backlog } = dates;
    for (all, present) in [(onsets, true), (endings, false)] {
        for some in all.chunks_mut(64) {
            space.prepare(backlog, keys, |state| {
                let bit = |(fault, _): &(LocationId, _)| labels.has(state, *fault) == present;
                some.iter().rev().fold(0, |bits, own| bits << 1 | u64::from(bit(own)))
            });
            for (set, (_, own)) in some.iter_mut().enumerate() {
                own.follow(backlog, keys, set, space);
            }
        }
    }
    backlog.clear();
}

impl Leaf {
    pub fn catch_up(&mut self, table: &Table, space: &mut Mixing) {
        self.dates.catch_up(table, &self.labels, space);
    }

    /// Starts to note when a fault ends, unless it does already.
    pub fn watch_ending(&mut self, fault: LocationId, table: &Table, step: u64) {
        if !self.dates.endings.iter().any(|(own, _)| *own == fault) {
            let keys = table.keys[1..].iter().copied();
            let without = keys.filter(|key| !self.labels.has(StateId(key.left), fault));
            self.dates.endings.push((fault, Onsets::from_now(without.collect(), step)));
        }
    }

    /// When a fault that is watched has ended, since the watch began.
    pub fn ended(&self, fault: LocationId, table: &Table, step: u64) -> Option<Histogram> {
        let (_, ends) = self.dates.endings.iter().find(|(own, _)| *own == fault)?;
        Some(ends.overall(table, step, |state| !self.labels.has(state, fault)).split_off(1))
    }
}
