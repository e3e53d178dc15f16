//! Which way a log runs, and whether it has each signal in a block of its own.

use std::collections::VecDeque;

use rustc_hash::FxHashSet;

use crate::entry::Entry;

#[derive(Default)]
pub(crate) struct Trend {
    pub last: Option<f64>,
    pub rises: u64,
    pub falls: u64,
    series: Option<u64>,
    finished: FxHashSet<u64>,
    is_mixed: bool,
    /// Whether a block began at the wrong end of the one before it.
    restarts: [bool; 2],
}

impl Trend {
    #[inline]
    pub fn take(&mut self, entry: &Entry) {
        let Some(time) = entry.stamp.seconds else { return };
        let last = self.last.replace(time).unwrap_or(time);
        if !self.is_mixed && entry.series != self.series {
            self.finished.extend(std::mem::replace(&mut self.series, entry.series));
            let recurs = |series| series == Entry::MESSAGES || self.finished.contains(&series);
            self.is_mixed = entry.series.is_none_or(recurs);
            self.restarts[0] |= time < last;
            self.restarts[1] |= time > last;
        }
        self.rises += u64::from(time > last);
        self.falls += u64::from(time < last);
    }

    /// A stray stamp or two do not make a log that falls a rising one.
    pub fn is_falling(&self) -> bool {
        self.falls > 0 && self.rises * 4 <= self.falls
    }

    pub fn is_in_blocks(&self) -> bool {
        self.series.is_some() && !self.is_mixed
    }

    pub fn needs_merging(&self) -> bool {
        self.is_in_blocks() && self.restarts[usize::from(self.falls > self.rises)]
    }
}

/// Merges the signals' blocks by time. Each keeps its own order, so a stray stamp stays in sight.
pub(crate) fn merge_blocks(entries: &mut VecDeque<Entry>) {
    let (mut series, mut latest) = (None, f64::MIN);
    let key = |entry: Entry| {
        if std::mem::replace(&mut series, entry.series) != entry.series {
            latest = f64::MIN;
        }
        latest = entry.stamp.seconds.map_or(latest, |seconds| seconds.max(latest));
        (latest, entry)
    };
    let mut keyed: Vec<_> = std::mem::take(entries).into_iter().map(key).collect();
    keyed.sort_by(|a, b| a.0.total_cmp(&b.0));
    *entries = keyed.into_iter().map(|(_, entry)| entry).collect();
}
