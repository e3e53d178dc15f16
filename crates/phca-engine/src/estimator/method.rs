//! The one interface to every way of estimating. A method gives ids and weights, never names.
//!
//! A step is one or more calls of [`Method::try_row`], then one of [`Method::take`]. The first try
//! has the whole row. If that fails, later tries have it with its numbers tempered, or some readings
//! emptied. The last try is always of the row that is then taken, and it fitted. A method that gave an error, or that no
//! row fitted, is asked for nothing more but its [`Method::snapshot`].

use std::any::Any;
use std::sync::Arc;

use super::budget::Budget;
use super::conflict::Concessions;
use super::past::Past;
use super::search::Posterior;
use super::snapshot::Snapshot;
use super::ties::Ties;
use crate::model::{Expr, Hazard, LocationId, SignalId};
use crate::{Diagnostic, Model, Result, Row};

pub(super) trait Method: Any + Send + Sync + BoxedClone {
    /// One word, which also says whose a cache is.
    fn name(&self) -> &'static str;

    /// Weighs a row as the next, without moving on.
    fn try_row(&mut self, row: &Row, budget: &mut Budget) -> Result<Fit>;

    /// Moves on with the row that was tried last.
    fn take(&mut self, row: &Row, budget: &Budget);

    /// The readings in the row that has just failed, nearest to the failure first. Sets of them are
    /// tried, smallest first, so give about two dozen.
    fn nearest_readings(&mut self, _row: &Row) -> Vec<SignalId> {
        Vec::new()
    }

    /// In place of those, the solver's sets of readings to set aside, if the method has clauses.
    fn concessions(&mut self, _row: &Row) -> Option<Concessions> {
        None
    }

    /// What cannot hold, when the row that has just failed had no readings left.
    fn causes(&mut self, row: &Row) -> Vec<Diagnostic>;

    /// What the likeliest candidate says. It is asked after every row, so it must be quick.
    fn headline(&mut self) -> Headline;

    /// The estimates after the last row taken. It must change no later result.
    fn answer(&mut self, budget: &mut Budget) -> Answer;

    /// The probability of each condition after the last row taken, if it keeps probabilities.
    fn chances(&mut self, _conditions: &[&Expr]) -> Vec<f64> {
        Vec::new()
    }

    /// The leader's whole markings over the horizon, oldest first, if it keeps histories.
    fn leader_window(&mut self) -> Vec<Vec<LocationId>> {
        Vec::new()
    }

    /// Counts of its own kinds of work.
    fn counters(&self) -> Vec<(&'static str, u64)> {
        Vec::new()
    }

    /// Its belief at some step, with every row that it has taken from there on.
    fn snapshot(&self) -> Snapshot;

    /// Before any row, takes a snapshot's belief in place of the model's start. The step is above 0
    /// and the circuit is sound, but any method may have written it. The caller replays the rows.
    fn start_from(&mut self, snapshot: &Snapshot);

    /// Its working state, for identical digits in the same release. Empty if it keeps none.
    fn cache(&self) -> Vec<u8> {
        Vec::new()
    }

    /// Before any row, goes on from its own cache, made under the same model and options. If it
    /// cannot, it stays as it was and says false.
    fn load_cache(&mut self, _cache: &[u8]) -> bool {
        false
    }

    /// Has the next row count as this many in a row, or says false if it cannot do that at once.
    fn repeat_next(&mut self, _times: u64) -> bool {
        false
    }

    /// Starts or ends a preview, in which one row is taken and answered for, and then forgotten.
    /// If it says false, a copy takes the row.
    fn set_preview(&mut self, _on: bool) -> bool {
        false
    }
}

/// Any method that is `Clone` has this.
pub(super) trait BoxedClone {
    fn boxed_clone(&self) -> Box<dyn Method>;
}

impl<M: Method + Clone> BoxedClone for M {
    fn boxed_clone(&self) -> Box<dyn Method> {
        Box::new(self.clone())
    }
}

impl Clone for Box<dyn Method> {
    fn clone(&self) -> Self {
        (**self).boxed_clone()
    }
}

/// What came of trying a row.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Fit {
    /// Something explains it.
    Fits,
    /// So, but only at this much more cost than the last leader had. Of the concessions of one
    /// size, the cheapest is taken.
    FitsAt(f64),
    /// Nothing does. It fails in this many unrelated places, or 1 if the method cannot tell.
    Fails(usize),
}

impl Fit {
    /// In how many places the row fails.
    pub fn failures(self) -> usize {
        if let Self::Fails(places) = self { places } else { 0 }
    }

    pub fn fits(self) -> bool {
        !matches!(self, Self::Fails(_))
    }
}

/// An index into the model's hazards.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct HazardId(pub usize);

impl HazardId {
    /// The hazards whose conditions pass a test, sorted.
    pub fn those(model: &Model, mut test: impl FnMut(&Expr) -> bool) -> Vec<Self> {
        (0..model.hazards.len()).map(Self).filter(|id| test(&id.of(model).condition)).collect()
    }

    pub fn of(self, model: &Model) -> &Hazard {
        &model.hazards[self.0]
    }
}

/// What a report must follow a change in, besides the status and the alerts. Both are sorted.
#[derive(Debug, Clone, Default, PartialEq)]
pub(super) struct Headline {
    pub faults: Vec<LocationId>,
    pub hazards: Vec<HazardId>,
}

/// A report, before it has names.
#[derive(Default)]
pub(super) struct Answer {
    /// Best first.
    pub candidates: Vec<Candidate>,
    /// Whether they are proven to be the whole-log answer.
    pub exact: bool,
    /// The sets of faults that tie with the leader.
    pub ties: Option<Ties>,
    /// Each fault's probability. With these, a report also gives the hazards' [`Method::chances`].
    pub marginals: Option<Vec<(LocationId, f64)>>,
    /// The share of probability that may be misplaced.
    pub pruned: Option<f64>,
    /// From a search for several histories: the total weight, and the probabilities that it gives.
    pub posterior: Option<Arc<Posterior>>,
    pub diagnosis: Option<Diagnosis>,
}

/// The probabilities, beyond what age explains, at which a finding is suspected and shown.
pub(super) const SUSPECTED: f64 = 0.5;
pub(super) const SHOWN: f64 = 0.9;

/// What the readings show, apart from what is only probable by age.
pub(super) struct Diagnosis {
    /// Surest first.
    pub findings: Vec<Found>,
    /// Each with its probability, and the part of that which its age does not explain.
    pub latent: Vec<(LocationId, [f64; 2])>,
}

/// A finding, before it has names.
pub(super) struct Found {
    pub probability: f64,
    pub noticed: u64,
    /// Likeliest first, each with the probability that of `faults` exactly these are present.
    pub causes: Vec<(Vec<LocationId>, f64)>,
    pub faults: Vec<Dated>,
}

/// A fault with its probability, its likeliest first step and a 90% interval for that.
#[derive(Debug, Clone, Copy)]
pub(super) struct Dated {
    pub fault: LocationId,
    pub probability: f64,
    pub since: u64,
    pub onset: [u64; 2],
}

/// An estimate, before it has names.
#[derive(Debug, Default)]
pub(super) struct Candidate {
    /// The marked primitives, sorted, generated ones too.
    pub marking: Vec<LocationId>,
    /// From step 0.
    pub log_weight: Option<f64>,
    pub probability: Option<f64>,
    pub hazards: Vec<HazardId>,
    /// Its faults with their dates. Without it, they are the marking's, undated.
    pub past: Option<Past>,
    /// If given, its present faults, in place of the marking's or the past's.
    pub dated: Option<Vec<Dated>>,
    /// The window's markings, oldest first.
    pub trajectory: Option<Vec<Vec<LocationId>>>,
}
