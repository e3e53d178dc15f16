//! The recent steps, each with the states that have been reached there and those still to try.

use std::cmp::{Ordering, Reverse};
use std::collections::{BinaryHeap, VecDeque};
use std::sync::Arc;

use indexmap::IndexMap;
use indexmap::map::Entry;
use rustc_hash::{FxBuildHasher, FxHashMap};
use serde::{Deserialize, Serialize};

use super::checker::{Checker, Slot, Steering};
use super::obstacle::{Obstacle, Obstacles};
use crate::compiler::flat::{Cost, Facts, NEVER, Plant};
use crate::estimator::past::Past;

/// The rows that can still be reconsidered, and the search over them so far.
#[derive(Clone, Serialize, Deserialize)]
pub struct Timeline {
    /// The step of the first layer.
    pub first: u64,
    /// One for each row, and a last one for the row to come.
    layers: VecDeque<Layer>,
    /// The states that have been reached but not tried.
    pub open: BinaryHeap<Task>,
    pub checker: Checker,
    /// No history that has been given up could cost less than this.
    pub floor: Cost,
    /// How many nodes the layers hold.
    pub size: usize,
}

/// An index into a layer's arrivals.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ArrivalId(u32);

/// An index into some [`Nodes`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct NodeId(u32);

/// One step.
#[derive(Clone, Serialize, Deserialize)]
pub struct Layer {
    /// Its row. The last layer has none yet.
    pub slot: Slot,
    /// The modes that each machine might have here, taken one machine at a time.
    pub reachable: Facts,
    pub arrivals: Vec<Arrival>,
    pub nodes: Nodes,
    pub obstacles: Obstacles,
    /// How many of its nodes have been tried.
    pub tried: usize,
    /// The onsets already worked out, by arrival and modes.
    pub pasts: FxHashMap<(ArrivalId, Facts), Past>,
}

/// A state that the step before leads to with no failure on the way.
#[derive(Clone, Serialize, Deserialize)]
pub struct Arrival {
    pub modes: Facts,
    pub cost: Cost,
    /// The least that a history through it can cost.
    pub bound: Cost,
    pub leads: bool,
    pub before: Before,
}

#[derive(Clone, Serialize, Deserialize)]
pub enum Before {
    /// The modes and exits of the step before, and the arrival there that they came from.
    Step(Facts, ArrivalId),
    /// The steps before are gone, and this is what happened in them.
    Summary(Past),
}

/// The cheapest known way to some facts at one step.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Node {
    pub cost: Cost,
    /// The arrival that they differ from by jumps and exits.
    pub origin: ArrivalId,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Nodes(IndexMap<Facts, (Node, bool), FxBuildHasher>);

impl Nodes {
    /// Records a node and gives its index, unless one as cheap is known. The leader wins a tie.
    pub fn offer(&mut self, facts: Facts, node: Node, leads: bool) -> Option<NodeId> {
        let entry = self.0.entry(facts);
        let index = NodeId(entry.index() as u32);
        if let Entry::Occupied(known) = &entry
            && (known.get().0.cost, !known.get().1) <= (node.cost, !leads)
        {
            return None;
        }
        entry.insert_entry((node, leads));
        Some(index)
    }

    pub fn get(&self, index: NodeId) -> Option<(Facts, Node)> {
        self.0.get_index(index.0 as usize).map(|(facts, &(node, _))| (facts.clone(), node))
    }

    pub fn cost(&self, facts: &Facts) -> Cost {
        self.0.get(facts).map_or(NEVER, |(node, _)| node.cost)
    }
}

/// A node that waits its turn.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Task {
    /// Lowest first. Between searches it is the bound.
    pub priority: Cost,
    /// The least that a history through the node can cost, whatever rows are to come.
    pub bound: Cost,
    /// The node's cost when the task was made. If that has fallen since, the task is void.
    pub cost: Cost,
    pub step: u64,
    pub index: NodeId,
    pub kind: Kind,
}

/// What a task is for. Of those with one priority, the first kinds go first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Kind {
    /// To carry on the last leader, which keeps the lead in a tie.
    Leader,
    Rival,
    /// To add a jump that nothing calls for to an answer, by its index in [`Jumps::all`].
    ///
    /// [`Jumps::all`]: crate::compiler::flat::Jumps::all
    Extra(u32),
}

impl Task {
    fn order(&self) -> impl Ord {
        (Reverse((self.priority, self.kind)), self.step, self.cost, Reverse(self.index))
    }
}

impl Ord for Task {
    fn cmp(&self, other: &Self) -> Ordering {
        self.order().cmp(&other.order())
    }
}

impl PartialOrd for Task {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl ArrivalId {
    pub const FIRST: Self = Self(0);
}

impl std::ops::Index<ArrivalId> for Layer {
    type Output = Arrival;

    fn index(&self, id: ArrivalId) -> &Arrival {
        &self.arrivals[id.0 as usize]
    }
}

impl std::ops::IndexMut<ArrivalId> for Layer {
    fn index_mut(&mut self, id: ArrivalId) -> &mut Arrival {
        &mut self.arrivals[id.0 as usize]
    }
}

impl Layer {
    /// Those of the arrivals that it has now.
    pub fn ids(&self) -> impl DoubleEndedIterator<Item = ArrivalId> + use<> {
        (0..self.next_id().0).map(ArrivalId)
    }

    /// That of the arrival which is added next.
    pub fn next_id(&self) -> ArrivalId {
        ArrivalId(self.arrivals.len() as u32)
    }

    fn new(reachable: Facts) -> Self {
        let (arrivals, nodes, obstacles, pasts) = Default::default();
        Self { slot: Slot::default(), reachable, arrivals, nodes, obstacles, tried: 0, pasts }
    }
}

impl Timeline {
    pub fn new(plant: &Plant) -> Self {
        let (modes, cost) = plant.start.clone();
        Self::starting(plant, 0, vec![(modes, cost, Past::default())])
    }

    /// Starts at a step in any of these states, of which the first leads.
    pub fn starting(plant: &Plant, step: u64, states: Vec<(Facts, Cost, Past)>) -> Self {
        let others = plant.jumps(step).all.iter().map(|jump| jump.to);
        let reachable = plant.facts(states.iter().flat_map(|state| state.0.iter()).chain(others));
        let (mut layer, mut open) = (Layer::new(reachable), BinaryHeap::new());
        for (origin, (modes, cost, past)) in (0..).map(ArrivalId).zip(states) {
            let (leads, before) = (origin == ArrivalId::FIRST, Before::Summary(past));
            let kind = if leads { Kind::Leader } else { Kind::Rival };
            let task = |index| Task { priority: cost, bound: cost, cost, step, index, kind };
            open.extend(layer.nodes.offer(modes.clone(), Node { cost, origin }, leads).map(task));
            layer.arrivals.push(Arrival { modes, cost, bound: cost, leads, before });
        }
        let (size, checker) = (open.len(), Checker::new(plant));
        Self { first: step, layers: [layer].into(), open, checker, floor: NEVER, size }
    }

    /// The step of the row to come.
    pub fn next(&self) -> u64 {
        self.first + self.layers.len() as u64 - 1
    }

    pub fn layer(&self, step: u64) -> &Layer {
        &self.layers[(step - self.first) as usize]
    }

    pub fn layer_mut(&mut self, step: u64) -> &mut Layer {
        &mut self.layers[(step - self.first) as usize]
    }

    pub fn steering(&self, step: u64) -> &Arc<Steering> {
        self.checker.steering(self.layer(step).slot)
    }

    /// Takes the next row, with the node that leads there.
    pub fn push(&mut self, plant: &Plant, slot: Slot, modes: Facts, leader: Node) {
        let (step, cost) = (self.next(), leader.cost);
        let layer = self.layer_mut(step);
        layer.slot = slot;
        if let Some(index) = layer.nodes.offer(modes, leader, true) {
            self.open.push(Task {
                priority: cost,
                bound: cost,
                cost,
                step,
                index,
                kind: Kind::Leader,
            });
        }
        let open = &self.steering(step).exits;
        let reached = self.layer(step).reachable.iter().flat_map(|mode| {
            let exits = plant.modes[mode].exits.iter().filter(|&&exit| open.has(exit));
            exits.map(move |&exit| plant.exit(exit).to.unwrap_or(mode))
        });
        let reachable = plant.facts(reached.chain(plant.failures.all.iter().map(|jump| jump.to)));
        self.layers.push_back(Layer::new(reachable));
    }

    /// Tells a step, and those before it, of an obstacle. Says whether it was news.
    pub fn warn(&mut self, plant: &Plant, mut step: u64, obstacle: &Arc<Obstacle>) -> bool {
        if !self.layer_mut(step).obstacles.add(obstacle) {
            return false;
        }
        let mut obstacle = obstacle.clone();
        while step > self.first {
            step -= 1;
            match obstacle.earlier(plant, self.steering(step)) {
                Some(earlier) if self.layer_mut(step).obstacles.add(&earlier) => obstacle = earlier,
                _ => break,
            }
        }
        true
    }

    /// Gives up the steps before `cut`, whose arrivals must have been summarised.
    pub fn forget(&mut self, cut: u64) {
        let lost = self.open.iter().filter(|task| task.step < cut);
        self.floor = lost.map(|task| task.bound).fold(self.floor, Cost::min);
        self.open.retain(|task| task.step >= cut);
        self.layers.drain(..(cut - self.first) as usize);
        self.first = cut;
        self.size = self.layers.iter().map(|layer| layer.nodes.0.len()).sum();
    }

    /// Lets the checker forget the rows that no layer has.
    pub fn tidy(&mut self) {
        let rows = self.layers.len() - 1;
        self.checker.keep_only(self.layers.iter_mut().take(rows).map(|layer| &mut layer.slot));
    }
}
