//! Adds a whole marking that was found by other means, as one rival.

use super::history::History;
use super::{Difference, Population, Rival};
use crate::compiler::UnitId;
use crate::estimator::slice::Choice;
use crate::model::LocationId;

impl Population {
    /// Before the first row, adds a marking that the model can start in.
    pub fn start_in(&mut self, marking: &[LocationId]) {
        let units = UnitId::all(self.frame.logs.len());
        let starts: Vec<Choice> =
            units.map(|unit| self.slice.tables.start(&self.plan, unit)).collect();
        if let Some(mut rival) = self.branch_to(marking, starts.iter()) {
            for &(unit, _) in &self.differences.get(rival.difference).changes {
                rival.history.retain(unit, &Default::default());
            }
            self.frame.rivals.push(rival);
            self.frame.carried = self.size();
        }
    }

    /// The way from the leader to the marking that was found for the next step, if one was.
    pub(super) fn injected_branch(&mut self) -> Option<Rival> {
        let marking =
            self.injected.iter().find(|(step, _)| *step == self.frame.step + 1)?.1.clone();
        let choices = self.slice.choices.clone();
        self.branch_to(&marking, Choice::distinct(&choices))
    }

    /// The rival that takes a marking where the leader takes the best outcome of each choice.
    fn branch_to<'a>(
        &mut self,
        marking: &[LocationId],
        choices: impl Iterator<Item = &'a Choice>,
    ) -> Option<Rival> {
        let states = self.slice.states_of(marking);
        let (mut difference, mut cost) = (Difference::default(), 0.0);
        for choice in
            choices.filter(|choice| choice.outcome(0).any(|(unit, state)| states[unit] != state))
        {
            cost += choice.cost_given(&|unit| Some(states[unit])) - choice.costs[0];
            let wanted = choice.outcome(0).filter(|&(unit, state)| states[unit] != state);
            difference.changes.extend(wanted.map(|(unit, _)| (unit, states[unit])));
            difference
                .sites
                .extend(self.slice.region_of(self.plan.network().site_of_unit(choice.units[0])));
        }
        difference.changes.sort_unstable();
        difference.sites.sort_unstable();
        difference.sites.dedup();
        let possible = cost.is_finite() && !difference.changes.is_empty();
        possible.then(|| Rival::new(self.differences.number(difference), cost, History::default()))
    }
}
