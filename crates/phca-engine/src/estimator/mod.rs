//! The online phase: a row goes in and estimates come out, with no I/O and no clock.

mod ambiguity;
mod belief;
mod combinations;
mod conflict;
mod cost;
mod describe;
mod enumeration;
mod filter;
mod follower;
mod options;
mod past;
mod population;
mod ranked;
mod report;
mod saved;
mod search;
mod slice;
mod track;
mod weigher;

pub use ambiguity::*;
pub use belief::Belief;
pub use options::*;
pub use report::*;
pub use track::Tracker;
pub use weigher::Weigher;

use crate::{Result, Row};

/// What [`Tracker`] and [`Belief`] have in common.
pub trait Estimator: Send {
    /// Takes the next row. It fails only if the row is not this model's, or the model is stuck.
    fn step(&mut self, row: &Row) -> Result<Update>;

    /// The estimates after the last row taken. Before any row, there are none.
    fn report(&mut self) -> Report;

    /// All that is needed to go on later with the same results, for `resume`.
    fn save(&self) -> Vec<u8>;
}
