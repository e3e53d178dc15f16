//! What is carried from step to step: one table at each node.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::estimator::cost::Total;
use crate::estimator::past::Past;
use crate::estimator::tree::StateId;
use crate::model::LocationId;

crate::index! {
    /// One history of an edge's wires.
    Class,
    /// An entry of a table.
    EntryId
}

/// One entry of each table, with the same class at both ends of each edge, is a real history of the
/// whole plant. Its cost is the sum of theirs and the `total`.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Tables {
    /// By node.
    pub all: Vec<Table>,
    pub total: Total,
    /// The step that they stand before the row of, once the start has been drawn.
    pub step: Option<u64>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Table {
    /// In order of class.
    pub entries: Vec<Entry>,
    /// At a leaf, by entry.
    pub records: Vec<Record>,
    /// By class, the least cost of the rest of the plant at the last step.
    pub outlook: Vec<f64>,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Entry {
    pub class: Class,
    /// The children's classes. At a leaf, the first is its state.
    pub below: [u32; 2],
    pub cost: f64,
}

/// What is remembered of a leaf's own history.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Record {
    /// Its faults' past before they last changed, if there was one, and the step at which they did.
    pub before: Option<Arc<Past>>,
    pub changed: u64,
    /// What it pays in a tie for having changed lately.
    pub lateness: f64,
    /// Its place in the last layer of the filter's paths.
    pub path: u32,
    /// A digest of the states that it has shown since paths began to be told apart.
    pub digest: u64,
}

impl Entry {
    pub fn key(&self) -> (Class, [u32; 2]) {
        (self.class, self.below)
    }

    pub fn state(&self) -> StateId {
        StateId(self.below[0])
    }
}

impl Record {
    /// Its whole past, given the faults that it has now.
    pub fn past(&self, faults: &[LocationId]) -> Past {
        let mut past = self.before.as_deref().cloned().unwrap_or_default();
        past.extend(self.changed, faults);
        past
    }
}
