//! Numbers each unit's markings as they are met, so that large products are never built.

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;
use serde::{Deserialize, Serialize};

use crate::compiler::UnitId;
use crate::model::{LocationId, Marking, Model};

crate::index! {
    /// One of a unit's markings.
    UnitState
}

/// The state of a unit all of whose draws had weight 0. No trajectory goes on from it.
pub const VOID: UnitState = UnitState(0);

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct States(Vec<UnitStates>);

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
struct UnitStates {
    /// State n is at n - 1.
    markings: IndexSet<Marking, FxBuildHasher>,
    /// By state, the numbers of its set of faults and of its set of shown names.
    classes: Vec<(u32, u32)>,
    /// Sets of locations. Set n is at n - 1, and set 0 is empty.
    sets: IndexSet<Marking, FxBuildHasher>,
}

impl States {
    pub fn new(units: usize) -> Self {
        Self(vec![UnitStates { classes: vec![(0, 0)], ..UnitStates::default() }; units])
    }

    pub fn number(&mut self, model: &Model, unit: UnitId, marking: Marking) -> UnitState {
        let states = &mut self.0[unit];
        let (index, new) = states.markings.insert_full(marking);
        if new {
            let marking = &states.markings[index];
            let [faults, shown] = [model.faults_in(marking), model.shown(marking)].map(|set| {
                if set.is_empty() { 0 } else { states.sets.insert_full(set).0 as u32 + 1 }
            });
            states.classes.push((faults, shown));
        }
        UnitState::new(index + 1)
    }

    pub fn marking(&self, unit: UnitId, state: UnitState) -> &[LocationId] {
        member(&self.0[unit].markings, state.0)
    }

    /// Equal for two states of a unit when they have the same faults, and 0 when they have none.
    #[inline]
    pub fn fault_class(&self, unit: UnitId, state: UnitState) -> u32 {
        self.0[unit].classes[state].0
    }

    /// Equal for two states of a unit when results name the same locations for them.
    pub fn shown_class(&self, unit: UnitId, state: UnitState) -> u32 {
        self.0[unit].classes[state].1
    }

    pub fn faults(&self, unit: UnitId, state: UnitState) -> &[LocationId] {
        member(&self.0[unit].sets, self.fault_class(unit, state))
    }

    /// The marking that these states make up.
    pub fn joint(&self, states: impl IntoIterator<Item = (UnitId, UnitState)>) -> Marking {
        let marked = states.into_iter().flat_map(|(unit, state)| self.marking(unit, state));
        let mut marking: Marking = marked.copied().collect();
        marking.sort_unstable();
        marking
    }
}

fn member(set: &IndexSet<Marking, FxBuildHasher>, number: u32) -> &[LocationId] {
    number.checked_sub(1).map_or(&[], |index| &set[index as usize])
}
