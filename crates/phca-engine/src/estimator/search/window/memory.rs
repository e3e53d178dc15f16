//! What a search carries from one row to the next.

use serde::{Deserialize, Serialize};

use super::Checker;
use crate::Row;
use crate::estimator::past::Past;
use crate::model::{LocationId, Value};
use crate::solver::Optimizer;

/// An index into [`Memory::origins`].
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) struct OriginId(pub usize);

/// A state that the window can begin in, with the best way there.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Origin {
    pub state: Vec<u16>,
    pub cost: f64,
    pub past: Past,
}

/// A trajectory through the window.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Found {
    /// Minus its log weight, from step 0.
    pub cost: f64,
    /// Its index among the origins, if there are any.
    pub origin: OriginId,
    /// The state at each stage. A model that never changes state has one stage.
    pub states: Vec<Vec<u16>>,
    /// The truth of each statement that estimates must differ in.
    pub key: Vec<bool>,
    /// The variables at the last row, if there are hazards that read them.
    pub values: Vec<Value>,
}

impl Found {
    /// The state at the last stage.
    pub fn now(&self) -> &[u16] {
        &self.states[self.states.len() - 1]
    }
}

/// A row of the window.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Entry {
    pub row: Row,
    /// How often it came. Only a model that never changes state merges equal rows.
    pub times: u64,
    /// Whether it is written into the problem, and not just checked afterwards.
    pub written: bool,
}

/// The rows that are still open to doubt, and what is kept of the ones before.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Memory {
    /// How many rows have been taken.
    pub steps: u64,
    /// The step at which the window begins.
    pub first: u64,
    /// Empty while it begins at step 0.
    pub origins: Vec<Origin>,
    /// The last one is the latest.
    pub entries: Vec<Entry>,
    /// No trajectory that has been dropped costs less than this.
    pub dropped: Option<f64>,
    /// What has been learned from the written rows, if they are hard and the state never changes.
    pub learned: Option<Optimizer>,
    /// The conflicts that it finds depend on what it has been asked, and decide among ties.
    pub checker: Option<Checker>,
    /// The best trajectories known, leader first.
    pub found: Vec<Found>,
    /// Whether they are proven to be the best in the window.
    pub proven: bool,
    /// The last leader's faults, which keep the lead in a tie. None before the first row.
    pub favoured: Option<Vec<LocationId>>,
}

impl Memory {
    /// Where a trajectory enters the window, unless that begins at step 0.
    pub fn origin_of(&self, found: &Found) -> Option<&Origin> {
        self.origins.get(found.origin.0)
    }
}
