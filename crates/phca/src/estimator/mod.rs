//! The online phase: a row goes in and estimates come out, with no I/O and no clock.

mod ambiguity;
mod options;
mod ranked;
mod report;

pub use ambiguity::*;
pub use options::*;
pub use report::*;

use crate::{Error, Plan, Result, Row};

/// What [`Tracker`] and [`Belief`] have in common.
pub trait Estimator: Send {
    /// Takes the next row. It fails only if the row is not this model's, or the model is stuck.
    fn step(&mut self, row: &Row) -> Result<Update>;

    /// The estimates after the last row taken. Before any row, there are none.
    fn report(&mut self) -> Report;

    /// All that is needed to go on later with the same results, for `resume`.
    fn save(&self) -> Vec<u8>;
}

/// Finds the likeliest trajectories: what happened, and when.
#[derive(Clone)]
pub struct Tracker {}

/// Finds how likely each marking and each fault is now.
#[derive(Clone)]
pub struct Belief {}

macro_rules! pending {
    ($name:ident, $options:ident) => {
        impl $name {
            /// Starts before the first row.
            pub fn new(_plan: &Plan, _options: $options) -> Result<Self> {
                Err(Error::new("not built yet"))
            }

            /// Goes on from what [`Estimator::save`] gave for the same plan and options.
            pub fn resume(_plan: &Plan, _options: $options, _saved: &[u8]) -> Result<Self> {
                Err(Error::new("not built yet"))
            }
        }

        impl Estimator for $name {
            fn step(&mut self, _row: &Row) -> Result<Update> {
                Err(Error::new("not built yet"))
            }

            fn report(&mut self) -> Report {
                Report::default()
            }

            fn save(&self) -> Vec<u8> {
                Vec::new()
            }
        }
    };
}
pending!(Tracker, TrackOptions);
pending!(Belief, BeliefOptions);
