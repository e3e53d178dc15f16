//! What results say of a leaf's states.

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::{State, StateId};
use crate::model::{LocationId, Marking, Model};

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Labels {
    /// By state, its faults.
    faults: Vec<Marking>,
    /// By state, which of the distinct lists of names it has.
    look: Vec<usize>,
    looks: IndexSet<Marking, FxBuildHasher>,
    /// By region of the leaf, the states in which it has no fault.
    pub healthy: SmallVec<[SmallVec<[StateId; 4]>; 1]>,
}

/// A state's marked primitives, sorted.
pub fn marking(model: &Model, state: &[Marking]) -> Marking {
    let mut marking: Marking =
        state.iter().flatten().copied().filter(|&l| l < model.locations.len()).collect();
    marking.sort_unstable();
    marking
}

impl Labels {
    /// Labels the next state.
    pub fn push(&mut self, model: &Model, state: &State, regions: usize) {
        let (id, all) = (StateId::new(self.look.len()), marking(model, state));
        self.faults.push(model.faults_in(&all));
        self.look.push(self.looks.insert_full(model.shown(&all)).0);
        self.healthy.resize(regions, SmallVec::new());
        for (healthy, own) in self.healthy.iter_mut().zip(state.chunks(1)) {
            let faulty =
                !self.faults[id].is_empty() && !model.faults_in(&marking(model, own)).is_empty();
            healthy.extend((!faulty).then_some(id));
        }
    }

    pub fn faults(&self, state: StateId) -> &[LocationId] {
        &self.faults[state]
    }

    #[inline]
    pub fn has(&self, state: StateId, fault: LocationId) -> bool {
        self.faults[state].contains(&fault)
    }

    pub fn look(&self, state: StateId) -> usize {
        self.look[state]
    }

    pub fn looks(&self) -> usize {
        self.looks.len()
    }
}
