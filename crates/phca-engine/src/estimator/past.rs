//! When each fault of a trajectory was marked.

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use crate::model::LocationId;

/// The latest stretch of each fault that has been marked, in the order of the faults.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Past(SmallVec<[Stretch; 1]>);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Stretch {
    pub fault: LocationId,
    pub since: u64,
    /// The first step without it, if there has been one.
    pub until: Option<u64>,
}

impl Past {
    /// Adds a step at which just these faults, which are sorted, are marked.
    pub fn extend(&mut self, step: u64, faults: &[LocationId]) {
        for stretch in self.0.iter_mut().filter(|s| faults.binary_search(&s.fault).is_err()) {
            stretch.until.get_or_insert(step);
        }
        for &fault in faults {
            let fresh = Stretch { fault, since: step, until: None };
            match self.0.binary_search_by_key(&fault, |stretch| stretch.fault) {
                Ok(at) if self.0[at].until.is_some() => self.0[at] = fresh,
                Ok(_) => {}
                Err(at) => self.0.insert(at, fresh),
            }
        }
    }

    /// The steps since which its present faults have been marked.
    pub fn onsets(&self) -> impl Iterator<Item = u64> {
        self.0.iter().filter(|stretch| stretch.until.is_none()).map(|stretch| stretch.since)
    }

    pub fn stretches(&self) -> &[Stretch] {
        &self.0
    }

    /// The past of the faults that pass a test.
    pub fn of_those(&self, test: impl Fn(LocationId) -> bool) -> Self {
        Self(self.0.iter().copied().filter(|stretch| test(stretch.fault)).collect())
    }
}

impl FromIterator<Stretch> for Past {
    /// Of several stretches of one fault, the one that ends last stays.
    fn from_iter<I: IntoIterator<Item = Stretch>>(stretches: I) -> Self {
        let mut all: SmallVec<[Stretch; 1]> = stretches.into_iter().collect();
        all.sort_unstable_by_key(|s| (s.fault, !s.until.unwrap_or(u64::MAX), s.since));
        all.dedup_by_key(|stretch| stretch.fault);
        Self(all)
    }
}
