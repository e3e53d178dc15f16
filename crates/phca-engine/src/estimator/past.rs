//! When each fault of a trajectory was marked, and how an estimate tells it.

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use crate::{Estimate, Fault, Model, Scoring};

/// The latest stretch of each fault that has been marked, in the order of the faults.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Past(SmallVec<[Stretch; 1]>);

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
struct Stretch {
    /// In the estimator's own numbering.
    fault: usize,
    since: u64,
    /// The first step without it, if there has been one.
    until: Option<u64>,
}

impl Past {
    /// Adds a step at which just these faults, which are sorted, are marked.
    pub fn extend(&mut self, step: u64, faults: &[usize]) {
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

    /// Its faults, present and cleared, under their names.
    pub fn named<'a>(&self, name: impl Fn(usize) -> &'a str) -> impl Iterator<Item = Fault> {
        self.0.iter().map(move |&Stretch { fault, since, until }| Fault {
            location: name(fault).into(),
            since: Some(since),
            until,
        })
    }
}

impl Estimate {
    /// Gives it the weight of a trajectory with this cost, and that trajectory's dated faults.
    pub(super) fn with_past(
        self,
        model: &Model,
        cost: f64,
        faults: impl Iterator<Item = Fault>,
    ) -> Self {
        let mut faults: Vec<Fault> = faults.collect();
        faults.sort_unstable();
        faults.dedup();
        let (faults, cleared) = faults.into_iter().partition(|fault| fault.until.is_none());
        let rank = libm::round(cost / std::f64::consts::LN_10) as u32;
        Self {
            // A plain negation would write a healthy plant's weight as -0.
            log_weight: Some(0.0 - cost),
            rank: (model.scoring == Scoring::Rank).then_some(rank),
            faults,
            cleared,
            ..self
        }
    }
}
