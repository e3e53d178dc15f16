//! The weight of what really happened, on the scale of a tracker's estimates.

use crate::estimator::Weigher;
use crate::model::LocationId;
use crate::{Plan, Row};

/// Weighs one trajectory, a step at a time.
pub struct Truth {
    weigher: Weigher,
    /// The latest marking and row, with the log weight of reaching that marking.
    latest: Option<(Vec<LocationId>, Row, f64)>,
}

impl Truth {
    /// Starts before the first step.
    pub fn new(plan: &Plan) -> Self {
        Self { weigher: Weigher::new(plan), latest: None }
    }

    /// Takes the next step's sorted marking and its row, and gives the log weight so far.
    pub fn step(&mut self, marking: Vec<LocationId>, row: &Row) -> f64 {
        let reached = match &self.latest {
            Some((before, row, reached)) => {
                reached + self.weigher.weigh(before, row, Some(&marking))
            }
            None => self.weigher.start(&marking),
        };
        let weight = reached + self.weigher.weigh(&marking, row, None);
        self.latest = Some((marking, row.clone(), reached));
        weight
    }
}
