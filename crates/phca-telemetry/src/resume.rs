//! How far a log has been read, and which of its entries a resumed run has already taken.

use serde::{Deserialize, Serialize};

use super::entry::Entry;
use crate::{Error, ErrorKind, Result};

/// The entries taken from a log.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Progress {
    pub count: u64,
    /// Digests of the first entry, of the last, and of all in order.
    first: u64,
    last: u64,
    all: u64,
    /// The last entry's time.
    pub seconds: Option<f64>,
}

/// Tells entries apart. It is a sum, so the order of columns does not matter.
fn digest(entry: &Entry) -> u64 {
    let stamp = entry.stamp.seconds.map_or(0, f64::to_bits);
    entry.samples.iter().fold(mix(stamp), |sum, sample| {
        let name = u64::from(sample.channel) << 32 | u64::from(sample.word);
        sum.wrapping_add(mix(name ^ sample.number.to_bits().rotate_left(17)))
    })
}

fn mix(bits: u64) -> u64 {
    let product = u128::from(bits) * 0x9e37_79b9_7f4a_7c15;
    product as u64 ^ (product >> 64) as u64
}

impl Progress {
    /// Whether this is the first entry that was taken.
    pub fn starts_with(&self, entry: &Entry) -> bool {
        digest(entry) == self.first
    }

    /// Keeps only how far the time had come, so that no entry is taken for one that was read.
    pub fn forget_entries(&mut self) {
        *self = Self { seconds: self.seconds, ..Self::default() };
    }

    pub fn take(&mut self, entry: &Entry) {
        self.last = digest(entry);
        if self.count == 0 {
            self.first = self.last;
        }
        self.all = mix(self.all).wrapping_add(self.last);
        self.count += 1;
        self.seconds = entry.stamp.seconds;
    }
}

/// How a resumed run's log relates to what the saved run took.
#[derive(Debug)]
pub(super) enum Replay {
    /// It is the same log, from its start.
    Whole(Progress),
    /// It starts elsewhere, but before the saved run's end.
    Overlap(Progress),
}

const HINT: &str = "if all its rows are new, pass --new-rows";

impl Replay {
    /// Judged by the log's first entry. `None` if the log holds only new entries.
    pub fn of(first: &Entry, saved: &Progress) -> Option<Self> {
        match first.stamp.seconds.zip(saved.seconds) {
            _ if saved.count == 0 => None,
            _ if saved.starts_with(first) => Some(Self::Whole(saved.clone())),
            Some((start, end)) if start < end || digest(first) == saved.last => {
                Some(Self::Overlap(saved.clone()))
            }
            _ => None,
        }
    }

    /// What the saved run took.
    pub fn saved(&self) -> &Progress {
        let (Self::Whole(saved) | Self::Overlap(saved)) = self;
        saved
    }

    /// Whether the entries in `passed` reach the place where the saved run stopped.
    pub fn is_over(&self, passed: &Progress) -> Result<bool> {
        let (reached, same) = match self {
            Self::Whole(saved) => (passed.count == saved.count, passed.all == saved.all),
            Self::Overlap(saved) => {
                let same = passed.last == saved.last;
                (same || passed.seconds > saved.seconds, same)
            }
        };
        if reached && !same {
            return Err(ErrorKind::Log
                .error("the log differs from the one that the checkpoint read")
                .with_hint(HINT));
        }
        Ok(reached)
    }

    pub fn ended_early() -> Error {
        ErrorKind::Log
            .error("the log ends before the place that the checkpoint reached")
            .with_hint(HINT)
    }
}
