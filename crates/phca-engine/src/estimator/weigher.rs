//! The weight of one given trajectory, a step at a time.

use super::method::HazardId;
use super::slice::{Choice, Guide, Slice, States, UnitState};
use crate::compiler::UnitId;
use crate::model::LocationId;
use crate::{Plan, Row};

/// Weighs whole markings. It is quick when each differs little from the one before.
#[derive(Debug, Clone)]
pub struct Weigher {
    plan: Plan,
    slice: Slice,
}

impl Weigher {
    pub fn new(plan: &Plan) -> Self {
        Self { plan: plan.clone(), slice: Slice::new(plan, States::new(plan.units().len())) }
    }

    /// One that sums over only so many combinations of hidden values at once, and so may weigh low.
    pub(super) fn limited(plan: &Plan, worlds: usize) -> Self {
        let mut weigher = Self::new(plan);
        weigher.slice.tables.most_worlds = worlds;
        weigher
    }

    /// The log of the probability of starting in a marking.
    pub fn start(&mut self, marking: &[LocationId]) -> f64 {
        let states = self.slice.states_of(marking);
        let cost = |(unit, state): (UnitId, UnitState)| {
            self.slice.tables.start(&self.plan, unit).cost_given(&|_| Some(state))
        };
        -UnitId::enumerate(states).map(cost).sum::<f64>()
    }

    /// The hazards that are more likely than not in a marking, under a row.
    pub(super) fn hazards(&mut self, marking: &[LocationId], row: &Row) -> Vec<HazardId> {
        self.weigh(marking, row, None);
        self.slice.hazards(&[])
    }

    /// The log of the weight of a marking under a row and, if given, of its step to the next.
    pub fn weigh(&mut self, marking: &[LocationId], row: &Row, next: Option<&[LocationId]>) -> f64 {
        let states = self.slice.states_of(marking);
        self.slice.set_states(&states);
        self.slice.set_row(row);
        self.slice.guide(|| next.map_or(Guide::Unknown, |next| Guide::Marking(next.into())));
        self.slice.update();
        if !self.slice.violated.is_empty() {
            return f64::NEG_INFINITY;
        }
        let moving = next.map(|next| self.slice.states_of(next)).map_or(0.0, |next| {
            Choice::distinct(&self.slice.choices)
                .map(|choice| choice.cost_given(&|unit| Some(next[unit])))
                .sum()
        });
        -(self.slice.row_total.get() + moving)
    }
}
