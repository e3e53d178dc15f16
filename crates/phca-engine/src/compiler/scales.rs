//! What a model says about how far back, and how far down the odds, an estimator must look.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use super::Unit;
use super::network::{Network, SlotId, TaskId, UnitId};
use crate::model::{LocationId, Model};

/// The longest default horizon. Longer delays are still followed: see `docs/architecture.md`.
const MAX_HORIZON: usize = 100;

/// Costs are negative natural logs of weights.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Scales {
    /// The longest delay from a cause to its symptom, in steps.
    pub horizon: usize,
    /// The median cost of entering a fault.
    pub typical_fault: f64,
    /// The cost of the least likely outcome.
    pub rarest: f64,
    /// By location, the cost of the least likely outcome that enters it, if it is a fault.
    pub entries: Vec<f64>,
}

impl Scales {
    pub fn new(model: &Model, units: &[Unit], network: &Network) -> Self {
        let mut faults = Vec::new();
        let mut rarest: f64 = 0.0;
        let mut entries = vec![0.0; model.locations.len()];
        for (id, location) in model.locations.iter().enumerate() {
            let draws = location.rules.iter().map(|rule| &rule.draw).chain(&location.starts);
            for outcome in draws.flatten() {
                let cost = -libm::log(outcome.probability);
                rarest = rarest.max(cost);
                faults.extend(model.enters_fault(id, &outcome.targets).then_some(cost));
                let entered = outcome.targets.iter().flat_map(|&target| model.ancestry(target));
                for fault in
                    entered.filter(|&l| model.locations[l].fault && !model.subtree(l).contains(&id))
                {
                    entries[fault] = cost.max(entries[fault]);
                }
            }
        }
        faults.sort_by(f64::total_cmp);
        let typical_fault = faults.get(faults.len() / 2).copied().unwrap_or(rarest);
        Self {
            horizon: longest_delay(model, units, network).clamp(2, MAX_HORIZON),
            typical_fault,
            rarest,
            entries,
        }
    }
}

/// Adds up the depths of the units along the longest chain in which each one's guards read what
/// the one before it produces. A chain through more units than `ROUNDS` is taken to be a loop.
fn longest_delay(model: &Model, units: &[Unit], network: &Network) -> usize {
    const ROUNDS: usize = 4;
    let mut distance = vec![usize::MAX; model.locations.len()];
    let depths: Vec<usize> = units.iter().map(|unit| depth(model, unit, &mut distance)).collect();
    let mut delay = vec![0; network.readers.len()];
    for _ in 0..ROUNDS {
        for node in &network.nodes {
            let own = node.moved().map(UnitId::slot);
            let caused = |&slot: &SlotId| {
                Some(slot) != own
                    && (network.unit_in(slot).is_some() || network.producer[slot] != TaskId::NONE)
            };
            let incoming = node.inputs().filter(caused).map(|slot| delay[slot]).max();
            node.outputs().for_each(|slot| delay[slot] = incoming.unwrap_or(0));
            if let Some((unit, incoming)) = node.moved().zip(incoming) {
                delay[unit.slot()] = incoming + depths[unit];
            }
        }
    }
    delay.into_iter().chain(depths).max().unwrap_or(0) + 1
}

/// The most steps needed to reach any of a unit's locations from its start.
fn depth(model: &Model, unit: &Unit, distance: &mut [usize]) -> usize {
    let targets =
        |draw: &crate::model::Draw| draw.iter().flat_map(|o| o.targets.clone()).collect::<Vec<_>>();
    let covers =
        |l: &LocationId| unit.threads.iter().any(|&thread| model.subtree(thread).contains(l));
    let outer =
        model.ancestry(unit.threads[0]).flat_map(|location| &model.locations[location].starts);
    let mut queue: VecDeque<_> =
        outer.flat_map(targets).filter(covers).map(|location| (location, 0)).collect();
    let mut deepest = 0;
    while let Some((location, steps)) = queue.pop_front() {
        if distance[location] != usize::MAX {
            continue;
        }
        distance[location] = steps;
        deepest = deepest.max(steps);
        let here = &model.locations[location];
        for at_once in here.starts.iter().flat_map(targets).chain(here.parent).filter(covers) {
            queue.push_front((at_once, steps));
        }
        queue.extend(
            here.rules.iter().flat_map(|rule| targets(&rule.draw)).map(|next| (next, steps + 1)),
        );
    }
    deepest
}
