//! What is remembered of a trajectory's past: when each fault began and ended.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::Population;
use crate::compiler::UnitId;
use crate::estimator::past::Past;
use crate::estimator::slice::{States, UnitState, VOID};

/// How many of a unit's changes of fault are remembered, beyond each fault's latest stretch.
const REMEMBERED_CHANGES: usize = 8;

/// One unit's past in one trajectory.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Log {
    /// The steps at which its faults changed, each with its new state. While paths are recorded,
    /// every change of state is here.
    pub changes: SmallVec<[(u64, UnitState); 1]>,
    pub faults: Past,
}

/// By unit, the leader's logs.
pub type Logs = Arc<Vec<Arc<Log>>>;

/// The logs in which a rival differs from the leader, each with its unit.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct History(Option<Arc<SmallVec<[UnitLog; 1]>>>);

type UnitLog = (UnitId, Arc<Log>);

impl Log {
    /// The state last recorded at or before a step.
    pub fn state_at(&self, step: u64) -> UnitState {
        self.changes.iter().rfind(|change| change.0 <= step).map_or(VOID, |change| change.1)
    }

    /// The log with the unit's state at this step added, unless that says nothing new.
    fn extended(
        &self,
        states: &States,
        unit: UnitId,
        state: UnitState,
        step: u64,
        paths: bool,
    ) -> Option<Arc<Self>> {
        let last = self.changes.last().map_or(VOID, |change| change.1);
        if last == state
            || (!paths && states.fault_class(unit, last) == states.fault_class(unit, state))
        {
            return None;
        }
        let mut log =
            Self { changes: SmallVec::from_slice(&self.changes), faults: self.faults.clone() };
        if !paths && log.changes.len() >= REMEMBERED_CHANGES {
            log.changes.remove(0);
        }
        log.changes.push((step, state));
        log.faults.extend(step, states.faults(unit, state));
        Some(Arc::new(log))
    }
}

impl History {
    pub fn logs(&self) -> &[UnitLog] {
        self.0.as_deref().map_or(&[], SmallVec::as_slice)
    }

    pub fn get(&self, unit: UnitId) -> Option<&Arc<Log>> {
        self.logs().iter().find(|(own, _)| *own == unit).map(|(_, log)| log)
    }

    fn set(&mut self, unit: UnitId, log: Arc<Log>) {
        let logs = Arc::make_mut(self.0.get_or_insert_default());
        match logs.iter_mut().find(|(own, _)| *own == unit) {
            Some((_, slot)) => *slot = log,
            None => logs.push((unit, log)),
        }
    }

    /// Holds on to the leader's log of a unit, which is about to change.
    pub fn retain(&mut self, unit: UnitId, leaders: &Arc<Log>) {
        if self.get(unit).is_none() {
            self.set(unit, leaders.clone());
        }
    }

    /// The histories of rivals with disjoint territories, taken together.
    pub fn union<'a>(members: impl IntoIterator<Item = &'a Self>) -> Self {
        members.into_iter().fold(Self::default(), |mut union, member| {
            if union.0.is_none() {
                return member.clone();
            }
            member.logs().iter().for_each(|(unit, log)| union.set(*unit, log.clone()));
            union
        })
    }
}

impl Population {
    /// Brings a rival's history up to this step. It is put off until the rival is known to matter.
    pub(super) fn record(&mut self, index: usize) {
        let rival = &mut self.frame.rivals[index];
        let Some(age) = std::mem::take(&mut rival.unrecorded).checked_sub(1) else { return };
        let step = self.frame.step - u64::from(age);
        let difference = self.differences.get(rival.difference);
        let unchanged = rival
            .history
            .logs()
            .iter()
            .map(|(unit, _)| *unit)
            .filter(|&unit| difference.state_of(unit).is_none());
        let unchanged: SmallVec<[_; 4]> =
            unchanged.map(|unit| (unit, self.slice.states()[unit])).collect();
        for &(unit, state) in difference.changes.iter().chain(&unchanged) {
            let log = rival.history.get(unit).unwrap_or(&self.frame.logs[unit]);
            if let Some(log) =
                log.extended(&self.slice.tables.states, unit, state, step, self.paths)
            {
                rival.history.set(unit, log);
            }
        }
    }

    /// Notes the leader's present states of these units.
    pub(super) fn record_leader(&mut self, units: impl IntoIterator<Item = UnitId>) {
        let mut replaced = rustc_hash::FxHashMap::default();
        for unit in units {
            let state = self.slice.states()[unit];
            let log = &self.frame.logs[unit];
            if let Some(log) =
                log.extended(&self.slice.tables.states, unit, state, self.frame.step, self.paths)
            {
                replaced.insert(
                    unit,
                    std::mem::replace(&mut Arc::make_mut(&mut self.frame.logs)[unit], log),
                );
            }
        }
        for rival in self.frame.rivals.iter_mut().filter(|_| !replaced.is_empty()) {
            for (unit, _) in &self.differences.get(rival.difference).changes {
                if let Some(log) = replaced.get(unit) {
                    rival.history.retain(*unit, log);
                }
            }
        }
    }

    /// From this step on, records every change of state, and keeps `depth` ways into each state.
    pub fn record_paths(&mut self, depth: usize) {
        (0..self.size()).for_each(|index| self.record(index));
        (self.paths, self.depth) = (true, depth);
        self.frame.rivals.iter_mut().for_each(|rival| rival.unrecorded = 1);
        self.record_leader(UnitId::all(self.frame.logs.len()));
    }
}
