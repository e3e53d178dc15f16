//! The diagnoses that a posterior is made from. A marking weighs as much as its best history,
//! which is how ranks combine in Spohn's calculus: the likeliest way stands for them all.

use super::timeline::Node;
use super::{DIAGNOSES, FlatSearch, Want};
use crate::compiler::flat::{Facts, log_weight};
use crate::estimator::budget::Budget;
use crate::estimator::search::posterior::{Diagnosis, Odds, Posterior};

impl FlatSearch {
    /// The posterior after the last row taken.
    pub(super) fn posterior(&mut self, budget: &mut Budget) -> Option<Posterior> {
        let (step, _, answers) = self.last_answers(Want::Diagnoses, budget)?;
        let plan = self.plan.clone();
        let diagnoses = answers.found.iter().map(|(modes, node)| self.diagnosis(step, modes, node));
        let all = answers.found.len() < DIAGNOSES.0 && !answers.hurried;
        (!answers.found.is_empty()).then(|| Posterior::of_list(&plan, diagnoses.collect(), all))
    }

    /// A failure costs the same whenever it comes, so one that lies hidden may as well come last.
    fn diagnosis(&mut self, step: u64, modes: &Facts, node: &Node) -> Diagnosis {
        let (plant, states) = (&*self.plant, &self.plan.encoding().states);
        let slot = self.state.line.layer(step).slot;
        let mut odds: Odds = vec![Default::default(); states.variables.len()];
        // A machine jumps only once in a step.
        let arrival = self.state.line.layer(step)[node.origin].modes.clone();
        let has_stayed = |to: usize| arrival.has(plant.mode(modes, plant.modes[to].machine));
        for jump in plant.jumps(step).all.iter().filter(|it| !modes.has(it.to) && has_stayed(it.to))
        {
            let (failed, location) =
                (plant.with(modes, jump.to, None), plant.modes[jump.to].location);
            if self.state.line.checker.check(plant, slot, &failed).is_none() {
                for (at, value) in states.values_marking(location) {
                    // The cheapest way to a value comes first.
                    if odds[at].iter().all(|&(known, _)| usize::from(known) != value) {
                        odds[at].push((value as u16, libm::exp(log_weight(jump.cost))));
                    }
                }
            }
        }
        let state = states.encode(&plant.marking(modes));
        Diagnosis { state, cost: -log_weight(node.cost), hazards: self.hazards(slot, modes), odds }
    }
}
