//! Where a plant behaves at random, apart from its faults. It decides which methods suit the plant.

use super::{Plan, SiteId, SlotId, Task, UnitId};
use crate::model::{Expr, Location, LocationId, Model, Rule, SignalKind};

/// A choice with both sides this likely is ordinary behaviour, and keeps wires in doubt.
const ORDINARY: f64 = 0.005;

fn is_ordinary(chance: f64) -> bool {
    chance.min(1.0 - chance) >= ORDINARY
}

fn moves_at_random(location: &Location) -> bool {
    location.rules.iter().flat_map(|rule| &rule.draw).any(|way| is_ordinary(way.probability))
}

/// Whether some rule or constraint has an ordinary choice.
pub fn behaves_at_random(model: &Model) -> bool {
    let holds_at_random = |own: &Location| own.holds.iter().any(|it| is_ordinary(it.probability));
    model.locations.iter().any(|location| moves_at_random(location) || holds_at_random(location))
}

fn is_healthy(model: &Model, location: LocationId) -> bool {
    model.ancestry(location).all(|at| !model.locations[at].fault)
}

/// By location, whether it can be entered again and again, with no command and no fault.
fn recurring(model: &Model) -> Vec<bool> {
    let mut is_command = vec![false; model.variables.len()];
    for signal in &model.signals {
        is_command[signal.variable] = matches!(signal.kind, SignalKind::Command { .. });
    }
    let is_prompt = |test: &Expr| {
        let variables = test.variables();
        !variables.is_empty() && variables.iter().all(|&at| is_command[at])
    };
    let is_unprompted = |rule: &&Rule| !rule.guard.conjuncts().into_iter().any(is_prompt);
    let successors = |at: LocationId| {
        let Location { rules, starts, .. } = &model.locations[at];
        let draws = rules.iter().filter(is_unprompted).map(|rule| &rule.draw).chain(starts);
        let targets = draws.flatten().flat_map(|way| way.targets.iter().copied());
        targets.filter(|&target| is_healthy(model, target))
    };
    // What is left when all that no cycle leads to has been peeled away.
    let all = 0..model.locations.len();
    let mut entries = vec![0usize; all.len()];
    all.clone().flat_map(successors).for_each(|target| entries[target] += 1);
    let mut peeled: Vec<_> = all.filter(|&at| entries[at] == 0).collect();
    while let Some(at) = peeled.pop() {
        for target in successors(at) {
            entries[target] -= 1;
            peeled.extend((entries[target] == 0).then_some(target));
        }
    }
    entries.into_iter().map(|left| left > 0).collect()
}

impl Plan {
    /// Whether a healthy part keeps behaving at random, as the weather does, and others depend on it.
    pub(crate) fn shares_randomness(&self) -> bool {
        let (model, network) = (self.model(), self.network());
        let mut is_hidden = vec![true; network.readers.len()];
        model.signals.iter().for_each(|own| is_hidden[network.slot_of(own.variable)] = false);
        let is_shared = |slot: SlotId, site: SiteId| {
            is_hidden[slot]
                && network.readers[slot].iter().any(|&at| network.nodes[at].site != site)
        };
        let recurring = recurring(model);
        let keeps_moving = |unit: UnitId| {
            let mut own = self.units()[unit].covered(model);
            own.any(|at| recurring[at] && moves_at_random(&model.locations[at]))
        };
        let gives_at_random = |task: Task| {
            let Task::Weigh(mechanism) = task else { return false };
            self.mechanisms()[mechanism].constraints.iter().any(|own| {
                is_ordinary(own.probability) && own.location.is_none_or(|at| is_healthy(model, at))
            })
        };
        SiteId::enumerate(&network.sites).any(|(id, site)| {
            let moves = site.units.iter().any(|&unit| keeps_moving(unit));
            let nodes = site.nodes.iter().map(|&node| &network.nodes[node]);
            let random = nodes.filter(|node| moves || gives_at_random(node.task));
            let states = site.units.iter().filter(|_| moves).map(|unit| unit.slot());
            random.flat_map(|node| node.outputs()).chain(states).any(|slot| is_shared(slot, id))
        })
    }
}
