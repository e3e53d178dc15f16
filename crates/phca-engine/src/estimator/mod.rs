//! The online phase: a row goes in and estimates come out, with no I/O and no clock.
//!
//! Each way of estimating is a `Method`, which deals in ids and weights. `choose` picks one, and a
//! `Run` drives it and does all that the methods share.

mod alerts;
mod ambiguity;
mod beam;
mod belief;
mod budget;
mod choose;
pub(crate) mod combinations;
mod conflict;
mod cost;
mod enumeration;
mod glance;
mod histories;
mod method;
mod options;
mod past;
mod present;
mod report;
mod reporter;
mod run;
pub mod saved;
mod search;
mod slice;
mod snapshot;
mod ties;
mod track;
mod tree;
mod weigher;

pub use ambiguity::*;
pub use belief::Belief;
pub use choose::{Approach, MethodKind};
pub use options::*;
pub use present::tracking_for_recovery;
pub(crate) use present::{LIKELY_FAULT, Present};
pub use report::*;
#[doc(hidden)]
pub use run::Rerun;
pub use track::Tracker;
pub use weigher::Weigher;

use crate::{Result, Row};

/// What [`Tracker`] and [`Belief`] have in common.
pub trait Estimator: Send {
    /// Takes the next row. It fails only if the row is not this model's, or the model is stuck.
    fn step(&mut self, row: &Row) -> Result<Update>;

    /// The estimates after the last row taken. Before any row, there are none.
    fn report(&mut self) -> Report;

    /// All that is needed to go on later, for `resume`. The same release then gives the same results.
    fn save(&self) -> Vec<u8>;

    /// What the user should be told since the last call, such as that `resume` found the model's
    /// numbers changed.
    fn take_notes(&mut self) -> Vec<String> {
        Vec::new()
    }

    /// Before any step, if `resume` had to rebuild its belief, a fresh start for the old rows.
    #[doc(hidden)]
    fn begin_rerun(&mut self) -> Option<Rerun> {
        None
    }

    /// Goes on from a rerun that has taken just the rows that this has, and says whether it had.
    #[doc(hidden)]
    fn end_rerun(&mut self, _rerun: Rerun) -> bool {
        false
    }

    /// A tracker's first estimate as ids, generated locations included.
    #[doc(hidden)]
    fn leader_marking(&mut self) -> Vec<crate::model::LocationId> {
        Vec::new()
    }

    /// A report with only `marginals` and `hazards`, if a tracker's own method has them.
    #[doc(hidden)]
    fn probabilities(&mut self) -> Option<Report> {
        None
    }

    /// The probability that each of some locations is marked, unless it keeps only histories.
    #[doc(hidden)]
    fn chances(&mut self, _locations: &[crate::model::LocationId]) -> Vec<f64> {
        Vec::new()
    }

    /// Counts of the work done since it was made or resumed. Their names may change in any release.
    fn counters(&self) -> Vec<(&'static str, u64)> {
        Vec::new()
    }
}
