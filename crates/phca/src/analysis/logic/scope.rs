//! The piece of a model that bears on a question.

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use crate::Plan;
use crate::compiler::{Task, TaskId, UnitId};
use crate::model::{LocationId, Mechanism, PartId};

pub type Nodes = IndexSet<TaskId, FxBuildHasher>;

/// Whole parts, with all that they depend on.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Scope {
    /// Sorted.
    pub nodes: Vec<TaskId>,
}

/// How a plan's nodes are linked.
pub struct Links<'a> {
    pub plan: &'a Plan,
    of_part: Vec<Vec<TaskId>>,
}

impl<'a> Links<'a> {
    pub fn new(plan: &'a Plan) -> Self {
        let mut links = Self { plan, of_part: vec![Vec::new(); plan.model().parts.len()] };
        for node in TaskId::all(plan.network().nodes.len()) {
            links.part(node).into_iter().for_each(|part| links.of_part[part].push(node));
        }
        links
    }

    pub fn mechanism(&self, node: TaskId) -> Option<&'a Mechanism> {
        match self.plan.network().nodes[node].task {
            Task::Weigh(index) => Some(&self.plan.mechanisms()[index]),
            Task::Move(_) => None,
        }
    }

    /// The part whose text a node comes from.
    pub fn part(&self, node: TaskId) -> Option<PartId> {
        match self.plan.network().nodes[node].task {
            Task::Move(unit) => Some(self.plan.units()[UnitId(unit)].part),
            Task::Weigh(index) => {
                let Mechanism { constraints, outputs, .. } = &self.plan.mechanisms()[index];
                let owner = || self.plan.model().variables[*outputs.first()?].owner;
                constraints.first().map_or_else(owner, |constraint| constraint.part)
            }
        }
    }

    pub fn of_part(&self, part: PartId) -> &[TaskId] {
        &self.of_part[part]
    }

    /// The nodes that read whether a location is marked.
    pub fn readers(&self, location: LocationId) -> Vec<TaskId> {
        let (plan, network) = (self.plan, self.plan.network());
        let units = network.units_deciding(plan.model(), plan.units(), &[location]);
        units.iter().flat_map(|&unit| &network.readers[unit.slot()]).copied().collect()
    }

    /// The nodes that produce a node's inputs with no constraint of their own. Each reader of such
    /// a variable bears on all the others.
    fn free_sources(&self, node: TaskId) -> impl Iterator<Item = TaskId> {
        let network = self.plan.network();
        let sources = network.nodes[node].inputs();
        sources.map(|slot| network.producer[slot]).filter(|&source| {
            source != TaskId::NONE
                && self.mechanism(source).is_some_and(|m| m.constraints.is_empty())
        })
    }

    /// The nodes that these can affect, themselves included: at any later step, or at this one.
    pub fn effects(&self, seeds: impl IntoIterator<Item = TaskId>, through_time: bool) -> Nodes {
        let network = self.plan.network();
        closure(seeds.into_iter().collect(), |index, found| {
            let node = &network.nodes[index];
            if node.moved().is_none() {
                found.extend(self.free_sources(index));
            }
            let moved = node.moved().filter(|_| through_time).map(UnitId::slot);
            for slot in node.outputs().chain(moved) {
                found.extend(&network.readers[slot]);
            }
        })
    }

    /// These nodes, and all that they depend on.
    pub fn behind(&self, seeds: impl IntoIterator<Item = TaskId>) -> Scope {
        self.grow(seeds.into_iter().collect(), false)
    }

    /// All that some locations can affect, and all that that depends on.
    pub fn around(&self, locations: &[LocationId]) -> Scope {
        self.behind(self.effects(locations.iter().flat_map(|&l| self.readers(l)), true))
    }

    /// All that is linked to a scope in any way.
    pub fn island(&self, scope: &Scope) -> Scope {
        self.grow(scope.nodes.iter().copied().collect(), true)
    }

    fn grow(&self, seeds: Nodes, forward: bool) -> Scope {
        let network = self.plan.network();
        let mut parts = rustc_hash::FxHashSet::default();
        let found = closure(seeds, |index, found| {
            let node = &network.nodes[index];
            let part = self.part(index).filter(|&part| parts.insert(part));
            found.extend(part.map_or(&[][..], |part| self.of_part(part)));
            for slot in node.inputs() {
                let source = network.mover.get(slot.index()).unwrap_or(&network.producer[slot]);
                found.extend(Some(*source).filter(|&source| source != TaskId::NONE));
            }
            let free = self.mechanism(index).is_some_and(|m| m.constraints.is_empty());
            let moved = node.moved().map(UnitId::slot);
            for slot in node.outputs().chain(moved).filter(|_| forward || free) {
                found.extend(&network.readers[slot]);
            }
        });
        let mut nodes: Vec<TaskId> = found.into_iter().collect();
        nodes.sort_unstable();
        Scope { nodes }
    }
}

fn closure(mut found: Nodes, mut extend: impl FnMut(TaskId, &mut Nodes)) -> Nodes {
    let mut done = 0;
    while let Some(&node) = found.get_index(done) {
        extend(node, &mut found);
        done += 1;
    }
    found
}
