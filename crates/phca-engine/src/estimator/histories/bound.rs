//! An upper bound on the weight of every history, for the `prove` option.
//!
//! It is a filter of histories that drops nothing. Where the other would drop a value, this one
//! merges it into a class (`merging`), or lets its wires carry anything (`join`). Every real history
//! is then still there at its own cost or less, beside some that are not real. So a leader that
//! is as heavy as the best of them is the best there is.

use super::filter::{Filter, State};
use crate::model::Scoring;
use crate::{Plan, Row};

#[derive(Debug, Clone)]
pub(in crate::estimator) struct Bound(Filter);

impl Bound {
    /// There is none where the tree's costs are not those of the model's histories.
    pub fn new(plan: &Plan) -> Option<Self> {
        // A leaf sums over only its first 64 wires.
        let suits =
            || !plan.tree().too_wide && plan.tree().width() <= 64 && !plan.splits_a_reading();
        (plan.model().scoring != Scoring::Rank && suits()).then(|| {
            let mut filter = Filter::new(plan, 0);
            filter.breadth.is_relaxed = true;
            filter.state.summed.negligible = 0.0;
            Self(filter)
        })
    }

    /// Takes a row that some history fits. It is lost for good if a leaf has too many moves to list.
    pub fn after(mut self, row: &Row) -> Option<Self> {
        let fits = self.0.retake(row);
        (fits && self.0.has_every_move() && !self.0.state.summed.is_partial).then_some(self)
    }

    /// No history of the rows so far has a greater log weight.
    pub fn log_weight(&self) -> f64 {
        -self.0.least_cost()
    }

    pub fn state(&self) -> &State {
        &self.0.state
    }

    /// Goes on from the state of a bound on the same plan.
    pub fn with_state(mut self, state: State) -> Option<Self> {
        let fits = state.nodes.len() == self.0.state.nodes.len();
        self.0.state = state;
        fits.then_some(self)
    }
}
