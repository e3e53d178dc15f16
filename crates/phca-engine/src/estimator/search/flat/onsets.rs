//! When each fault of an answer began: the search puts it as late as it can be, and this as early.

use super::timeline::{ArrivalId, Before, Timeline};
use crate::compiler::flat::{Fact, Facts, Plant};
use crate::estimator::past::Past;

/// Besides the step before an answer's, onsets are remembered at steps this far apart.
const REMEMBERED: u64 = 16;

impl Timeline {
    /// The faults in the history that ends at `last` in these modes, from this arrival.
    pub fn past(&mut self, plant: &Plant, last: u64, origin: ArrivalId, modes: &Facts) -> Past {
        let (mut step, mut state, mut path) = (last, (origin, modes.clone()), Vec::new());
        let mut past = loop {
            let layer = self.layer(step);
            if let Some(past) = layer.pasts.get(&state) {
                break past.clone();
            }
            let before = layer[state.0].before.clone();
            path.push((step, state.clone()));
            match before {
                Before::Summary(past) => break past,
                Before::Step(facts, origin) => {
                    step -= 1;
                    state = (origin, self.backdate(plant, step, origin, facts, &state.1));
                }
            }
        };
        for (step, state) in path.into_iter().rev() {
            past.extend(step, &plant.marking(&state.1.among(&plant.faults)));
            if step + 1 == last || step % REMEMBERED == 0 || step == self.first {
                self.size += 1;
                self.layer_mut(step).pasts.insert(state, past.clone());
            }
        }
        past
    }

    /// The modes at each step of that history, latest first, as far back as the steps are kept.
    pub fn retrace<'a>(
        &'a mut self,
        plant: &'a Plant,
        last: u64,
        origin: ArrivalId,
        modes: &Facts,
    ) -> impl Iterator<Item = Facts> + 'a {
        let earlier = move |(step, origin, modes): &(u64, ArrivalId, Facts)| match self.layer(*step)
            [*origin]
            .before
            .clone()
        {
            Before::Summary(_) => None,
            Before::Step(facts, origin) => {
                Some((step - 1, origin, self.backdate(plant, step - 1, origin, facts, modes)))
            }
        };
        std::iter::successors(Some((last, origin, modes.clone())), earlier).map(|(.., modes)| modes)
    }

    /// Replaces the links from the arrivals at `cut` by what happened before it.
    pub fn summarise(&mut self, plant: &Plant, cut: u64) {
        let mut hidden = Vec::new();
        let layer = self.layer(cut);
        for (origin, arrival) in layer.ids().zip(&layer.arrivals).filter(|(_, a)| a.leads) {
            let failed =
                plant.failures.all.iter().map(|jump| plant.with(&arrival.modes, jump.to, None));
            hidden.extend(failed.map(|modes| (origin, modes)));
        }
        // A fault that shows later may be hidden in the leader already.
        for state in hidden {
            let past = self.past(plant, cut, state.0, &state.1);
            self.layer_mut(cut).pasts.insert(state, past);
        }
        for index in self.layer(cut).ids() {
            let arrival = self.layer(cut)[index].clone();
            if let Before::Step(facts, origin) = arrival.before {
                let modes = self.backdate(plant, cut - 1, origin, facts, &arrival.modes);
                let past = self.past(plant, cut - 1, origin, &modes);
                self.layer_mut(cut)[index].before = Before::Summary(past);
            }
        }
    }

    /// The modes at `step`, with each failure of the `next` step that could have come by then at
    /// the same cost and with the same outcome.
    fn backdate(
        &mut self,
        plant: &Plant,
        step: u64,
        origin: ArrivalId,
        mut facts: Facts,
        next: &Facts,
    ) -> Facts {
        for fault in next.among(&plant.faults).iter() {
            let machine = plant.modes[fault].machine;
            let exit = facts.chosen(&plant.machines[machine].exits).map(|exit| plant.exit(exit));
            if facts.has(fault) || exit.is_some_and(|exit| exit.cost > 0 || exit.to == Some(fault))
            {
                continue;
            }
            let price = |step: u64, mode: Fact| {
                let jumps =
                    plant.jumps(step).by_machine[machine].iter().filter(|jump| jump.to == mode);
                jumps.map(|jump| jump.cost).min()
            };
            let (layer, mode) = (self.layer(step), plant.mode(&facts, machine));
            let is_free = layer[origin].modes.has(mode) || price(step, mode) == Some(1);
            if !is_free
                || price(step, fault).is_none()
                || price(step, fault) != price(step + 1, fault)
            {
                continue;
            }
            let (slot, open) = (layer.slot, &self.steering(step).exits);
            let stays = |&exit: &Fact| {
                open.has(exit) && plant.exit(exit).to.is_none() && plant.exit(exit).cost == 0
            };
            let Some(stay) = plant.modes[fault].exits.iter().rev().copied().find(stays) else {
                continue;
            };
            let earlier = plant.with(&facts, fault, Some(stay));
            if self.checker.check(plant, slot, &earlier).is_none() {
                facts = earlier;
            }
        }
        facts.among(&plant.all_modes)
    }
}
