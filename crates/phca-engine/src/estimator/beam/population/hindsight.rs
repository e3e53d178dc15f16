//! Running rows again, led by the faults that are now believed in.
//!
//! The leader takes each of those faults at its onset, whatever it costs, and so does every rival
//! whose territory holds it. Without that, an older rival would be left only as an alternative to
//! the new fault, and never as true beside it.

use std::sync::Arc;

use smallvec::SmallVec;

use super::differences::Child;
use super::{DifferenceId, Logs, Population, Rival};
use crate::compiler::UnitId;
use crate::estimator::slice::UnitState;

/// A trajectory whose faults the leader must have.
#[derive(Debug, Clone)]
pub struct Hindsight {
    logs: Logs,
    /// The steps at which its faults change, each with the unit, sorted.
    onsets: Vec<(u64, UnitId)>,
}

/// Units, each with the class of faults that it must enter.
pub type Due = SmallVec<[(UnitId, u32); 2]>;

impl Population {
    /// From now until the next `restore`, the leader is made to have this trajectory's faults.
    pub fn lead_by(&mut self, logs: &Logs) {
        let changes = UnitId::enumerate(logs.iter())
            .flat_map(|(unit, log)| log.changes.iter().map(move |&(step, _)| (step, unit)));
        let mut onsets: Vec<_> = changes.collect();
        onsets.sort_unstable();
        self.hindsight = Some(Hindsight { logs: logs.clone(), onsets });
    }

    /// Lets the best hypothesis lead again.
    pub fn lead_freely(&mut self) {
        self.hindsight = None;
    }

    fn wanted(&self, hindsight: &Hindsight, unit: UnitId, step: u64) -> u32 {
        self.slice.tables.states.fault_class(unit, hindsight.logs[unit].state_at(step))
    }

    /// In how many more units than the leader a rival departs from the faults that are asked for.
    pub(super) fn departures(&self, rival: &Rival) -> i64 {
        let Some(hindsight) = &self.hindsight else { return 0 };
        let change = |&(unit, state): &(UnitId, UnitState)| {
            let wanted = self.wanted(hindsight, unit, self.frame.step);
            let departs =
                |state| i64::from(self.slice.tables.states.fault_class(unit, state) != wanted);
            departs(state) - departs(self.slice.states()[unit])
        };
        self.differences.get(rival.difference).changes.iter().map(change).sum()
    }

    /// The faults that must begin at the next step.
    pub(super) fn due(&self) -> Due {
        let Some(hindsight) = &self.hindsight else { return Due::new() };
        let next = self.frame.step + 1;
        let from = hindsight.onsets.partition_point(|onset| onset.0 < next);
        let onsets = hindsight.onsets[from..].iter().take_while(|onset| onset.0 == next);
        onsets.map(|&(_, unit)| (unit, self.wanted(hindsight, unit, next))).collect()
    }

    /// A weighed difference's children that enter the faults due in its territory.
    pub(super) fn followers(
        &mut self,
        number: DifferenceId,
        due: &Due,
        slack: f64,
    ) -> SmallVec<[Child; 1]> {
        let (trial, network) = (self.differences.trial(number), self.plan.network());
        let reaches = |unit| trial.sites.binary_search(&network.site_of_unit(unit)).is_ok();
        if due.iter().all(|&(unit, _)| !reaches(unit)) {
            return SmallVec::new();
        }
        let mut choices = trial.choices_within(f64::INFINITY);
        let mut follows = false;
        for &(unit, class) in due.iter().filter(|due| reaches(due.0)) {
            let own = choices.iter().position(|choice| choice.units.contains(&unit));
            let choice = own.map_or(&self.slice.choices[unit], |at| &choices[at]);
            let enters = |state| self.slice.tables.states.fault_class(unit, state) == class;
            if let Some(narrowed) = choice.narrowed(unit, enters) {
                own.map(|at| choices.remove(at));
                choices.push(Arc::new(narrowed));
                follows = true;
            }
        }
        if !follows {
            return SmallVec::new();
        }
        self.children_of(number, &choices, slack)
    }
}
