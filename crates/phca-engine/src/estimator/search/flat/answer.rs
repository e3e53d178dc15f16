//! The best histories after the last row.

use super::astar::Answers;
use super::checker::Slot;
use super::timeline::Node;
use super::{FlatSearch, Taken, Want};
use crate::compiler::flat::{Facts, TIE, log_weight};
use crate::estimator::budget::Budget;
use crate::estimator::method::{Answer, Candidate, HazardId};
use crate::estimator::ties::Ties;
use crate::model::LocationId;

impl FlatSearch {
    /// The last row's step, what was made of that row, and the answers that are wanted.
    pub(super) fn last_answers(
        &mut self,
        want: Want,
        budget: &mut Budget,
    ) -> Option<(u64, Taken, Answers)> {
        let next = self.state.line.next();
        if let Some((taken, answers)) = self.previewed.take() {
            return Some((next, taken, answers));
        }
        let taken = self.state.last.clone()?;
        let answers = self.rank(next - 1, &taken.row, Some(&taken.leader), want, budget);
        budget.cut_short_if(answers.hurried);
        Some((next - 1, taken, answers))
    }

    pub(super) fn histories(&mut self, budget: &mut Budget) -> Answer {
        let Some((step, taken, answers)) = self.last_answers(Want::Report, budget) else {
            return Answer::default();
        };
        let listed = &answers.found[..answers.found.len().min(self.options.limit())];
        let (floor, least) = (self.state.line.floor, answers.least() + TIE);
        let last = listed.get(self.options.limit().saturating_sub(1));
        let last = last.map_or(answers.ceiling, |(_, node)| node.cost);
        let tied = answers.found.iter().take_while(|(_, node)| node.cost <= least);
        let tied = tied.map(|(modes, _)| self.faults(modes)).collect();
        let slot = self.state.line.checker.slot(&self.plant, &taken.row);
        Answer {
            candidates: listed
                .iter()
                .map(|(modes, at)| self.candidate(step, slot, modes, *at))
                .collect(),
            exact: !taken.hurried && !answers.hurried && last <= floor,
            ties: Some(Ties::of_sets(tied, answers.has_all_ties && least < floor)),
            ..Answer::default()
        }
    }

    fn candidate(&mut self, step: u64, slot: Slot, modes: &Facts, node: Node) -> Candidate {
        Candidate {
            marking: self.plant.marking(modes),
            log_weight: Some(log_weight(node.cost)),
            hazards: self.hazards(slot, modes),
            past: Some(self.state.line.past(&self.plant, step, node.origin, modes)),
            ..Candidate::default()
        }
    }

    /// The hazards that some modes and a row leave no way round.
    pub(super) fn hazards(&mut self, slot: Slot, modes: &Facts) -> Vec<HazardId> {
        let is_present = |&HazardId(id): &HazardId| {
            let mut facts = modes.clone();
            facts.add(self.plant.absences[id]);
            self.state.line.checker.check(&self.plant, slot, &facts).is_some()
        };
        (0..self.plant.absences.len()).map(HazardId).filter(is_present).collect()
    }

    /// The faults among some modes, sorted.
    pub(super) fn faults(&self, modes: &Facts) -> Vec<LocationId> {
        self.plant.marking(&modes.among(&self.plant.faults))
    }

    /// The leader's markings over the horizon, oldest first.
    pub(super) fn leader_markings(&mut self) -> Vec<Vec<LocationId>> {
        let Some(Taken { leader: (modes, node), .. }) = &self.state.last else { return Vec::new() };
        let (plant, last) = (&*self.plant, self.state.line.next() - 1);
        let horizon = self.options.horizon.unwrap_or_else(|| self.plan.default_horizon());
        let steps = self
            .state
            .line
            .retrace(plant, last, node.origin, modes)
            .take(horizon.saturating_add(1));
        let mut window: Vec<_> = steps.map(|modes| plant.marking(&modes)).collect();
        window.reverse();
        window
    }
}
