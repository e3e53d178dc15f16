//! The timeline's first step as a snapshot's belief, and such a belief as a first step.

use rustc_hash::FxHashMap;

use super::FlatSearch;
use super::timeline::{ArrivalId, Before, Timeline};
use crate::compiler::flat::{self, Cost, DECADE, Facts};
use crate::estimator::past::Past;
use crate::estimator::snapshot::{Circuit, Snapshot, Story, Weights};

/// How many states it starts from, beyond one for each failure that the leader may hide.
const STARTS: usize = 4 * super::CARRIED;

impl FlatSearch {
    pub(super) fn describe(&self) -> Snapshot {
        let (plant, line) = (&*self.plant, &self.state.line);
        let (step, layer) = (line.first, line.layer(line.first));
        let story = |modes: &Facts, cost: Cost, past: &Past| Story {
            log_weight: flat::log_weight(cost),
            marking: plant.marking(modes),
            past: past.clone(),
        };
        let arrivals = layer.ids().zip(&layer.arrivals).filter(|_| step > 0);
        let arrivals = arrivals.filter_map(|(origin, arrival)| {
            let Before::Summary(past) = &arrival.before else { return None };
            let hidden = layer.pasts.iter().filter(|((from, _), _)| *from == origin);
            let hidden = hidden.map(|((_, modes), past)| story(modes, 0, past));
            Some((story(&arrival.modes, arrival.cost, past), hidden.collect()))
        });
        let row = |step| (line.checker.row(line.layer(step).slot).clone(), 1);
        Snapshot {
            step,
            belief: Circuit::with_failures(&self.plan, step, arrivals),
            weights: Weights::BestHistories,
            rows: (step..line.next()).map(row).collect(),
            ..Snapshot::default()
        }
    }

    pub(super) fn restart(&mut self, snapshot: &Snapshot) {
        let plant = &*self.plant;
        let state = |Story { log_weight, marking, past }| {
            let marked = |&mode: &usize| marking.binary_search(&plant.modes[mode].location).is_ok();
            let cost = (-log_weight / std::f64::consts::LN_10 * DECADE).round() as Cost;
            let cost = cost.min(flat::NEVER / 4);
            (plant.facts((0..plant.modes.len()).filter(marked)), cost, past)
        };
        let stories = snapshot.variants(self.plan.model()).take(STARTS + plant.failures.all.len());
        let states: Vec<_> = stories.map(state).collect();
        // The search finds the leader's hidden failures again, and needs only their dates.
        let (leader, least, _) = states[0].clone();
        let failed = |jump: &flat::Jump| (plant.with(&leader, jump.to, None), least + jump.cost);
        let failed: FxHashMap<Facts, Cost> = plant.failures.all.iter().map(failed).collect();
        let (hidden, arrivals): (Vec<_>, _) = states.into_iter().partition(|(modes, cost, _)| {
            *modes != leader
                && failed.get(modes).is_some_and(|own| own.abs_diff(*cost) <= flat::TIE)
        });
        let mut line = Timeline::starting(plant, snapshot.step, arrivals);
        let dates = hidden.into_iter().map(|(modes, _, past)| ((ArrivalId::FIRST, modes), past));
        line.layer_mut(snapshot.step).pasts.extend(dates);
        // Nothing is known of the histories that the saved run had given up.
        line.floor = 0;
        self.state.line = line;
    }
}
