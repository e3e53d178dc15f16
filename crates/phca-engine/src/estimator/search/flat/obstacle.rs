//! Conflicts that lie ahead of a state, and the least that it must pay to get past them.
//!
//! The bound splits each machine's cost among the conflicts that share it, as core-guided MaxSAT
//! solvers do.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::checker::Steering;
use crate::compiler::flat::{Cost, Fact, Facts, NEVER, Plant};

/// Unless one of some machines pays for a change, a state ends in a conflict.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Obstacle {
    /// The modes of those machines with which a state is not bound for the conflict.
    escapes: Facts,
    pub machines: SmallVec<[u32; 8]>,
    /// True if exits are part of the conflict, so that modes alone say nothing.
    pub has_exits: bool,
}

impl Obstacle {
    /// The obstacle that some facts make at the step where they conflict.
    pub fn of(plant: &Plant, facts: &Facts) -> Self {
        let modes = facts.among(&plant.all_modes);
        let machines: SmallVec<_> =
            modes.iter().map(|mode| plant.modes[mode].machine as u32).collect();
        let theirs =
            machines.iter().flat_map(|&machine| plant.machines[machine as usize].modes.clone());
        let escapes = plant.facts(theirs.filter(|&mode| !modes.has(mode)));
        Self { escapes, machines, has_exits: modes != *facts }
    }

    /// The same obstacle as seen from the step before, unless every state there might miss it.
    pub fn earlier(self: &Arc<Self>, plant: &Plant, before: &Steering) -> Option<Arc<Self>> {
        let mut changed: Option<Self> = None;
        for &machine in before.moving.iter().filter(|&&m| self.machines.contains(&(m as u32))) {
            let escapes = |&mode: &Fact| {
                let open = plant.modes[mode].exits.iter().filter(|&&exit| before.exits.has(exit));
                let mut free = open.map(|&exit| plant.exit(exit)).filter(|exit| exit.cost == 0);
                free.any(|exit| self.escapes.has(exit.to.unwrap_or(mode)))
            };
            let modes = &plant.machines[machine].modes;
            modes.clone().find(|mode| !escapes(mode))?;
            let changed = changed.get_or_insert_with(|| Self::clone(self));
            changed.escapes.choose(modes, None);
            modes.clone().filter(escapes).for_each(|mode| changed.escapes.add(mode));
        }
        Some(changed.map_or_else(|| self.clone(), Arc::new))
    }
}

/// The obstacles known to lie ahead of one step, smallest first.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Obstacles(Vec<Arc<Obstacle>>);

impl Obstacles {
    /// More would cost more to read than they save.
    const MOST: usize = 512;

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn contains(&self, obstacle: &Arc<Obstacle>) -> bool {
        self.0[self.place(obstacle.machines.len())..]
            .iter()
            .take_while(|known| known.machines.len() == obstacle.machines.len())
            .any(|known| known.machines == obstacle.machines && known.escapes == obstacle.escapes)
    }

    /// Adds one, and says whether it was new and there was room.
    pub fn add(&mut self, obstacle: &Arc<Obstacle>) -> bool {
        let is_new = self.0.len() < Self::MOST && !self.contains(obstacle);
        if is_new {
            self.0.insert(self.place(obstacle.machines.len() + 1), obstacle.clone());
        }
        is_new
    }

    fn place(&self, size: usize) -> usize {
        self.0.partition_point(|known| known.machines.len() < size)
    }

    /// The least that a state must pay. `left` has what each machine can still be charged.
    pub fn toll(&self, facts: &Facts, left: &mut [Cost]) -> Cost {
        let mut toll = 0;
        for obstacle in self.0.iter().filter(|obstacle| !facts.meets(&obstacle.escapes)) {
            let machines = obstacle.machines.iter().map(|&machine| machine as usize);
            let least = machines.clone().map(|machine| left[machine]).min().unwrap_or(NEVER);
            if least > NEVER / 2 {
                return NEVER;
            }
            machines.for_each(|machine| left[machine] -= least);
            toll += least;
        }
        toll
    }
}
