//! The piece of a model that bears on a question.

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use crate::Plan;
use crate::compiler::{NONE, Task};
use crate::model::{LocationId, Mechanism, PartId};

pub type Nodes = IndexSet<u32, FxBuildHasher>;

/// Whole parts, with all that they depend on.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Scope {
    /// Sorted.
    pub nodes: Vec<u32>,
}

/// How a plan's nodes are linked.
pub struct Links<'a> {
    pub plan: &'a Plan,
    of_part: Vec<Vec<u32>>,
}

impl<'a> Links<'a> {
    pub fn new(plan: &'a Plan) -> Self {
        let mut links = Self { plan, of_part: vec![Vec::new(); plan.model().parts.len()] };
        for node in 0..plan.network().nodes.len() as u32 {
            links.part(node).into_iter().for_each(|part| links.of_part[part].push(node));
        }
        links
    }

    pub fn mechanism(&self, node: u32) -> Option<&'a Mechanism> {
        match self.plan.network().nodes[node as usize].task {
            Task::Weigh(index) => Some(&self.plan.mechanisms()[index]),
            Task::Move(_) => None,
        }
    }

    /// The part whose text a node comes from.
    pub fn part(&self, node: u32) -> Option<PartId> {
        match self.plan.network().nodes[node as usize].task {
            Task::Move(unit) => Some(self.plan.units()[unit as usize].part),
            Task::Weigh(index) => {
                let Mechanism { constraints, outputs, .. } = &self.plan.mechanisms()[index];
                let owner = || self.plan.model().variables[*outputs.first()?].owner;
                constraints.first().map_or_else(owner, |constraint| constraint.part)
            }
        }
    }

    pub fn of_part(&self, part: PartId) -> &[u32] {
        &self.of_part[part]
    }

    /// The nodes that read whether a location is marked.
    pub fn readers(&self, location: LocationId) -> Vec<u32> {
        let (plan, network) = (self.plan, self.plan.network());
        let units = network.units_deciding(plan.model(), plan.units(), &[location]);
        units.iter().flat_map(|&unit| &network.readers[unit as usize]).copied().collect()
    }

    /// The nodes that produce a node's inputs with no constraint of their own. Each reader of such
    /// a variable bears on all the others.
    fn free_sources(&self, node: u32) -> impl Iterator<Item = u32> {
        let network = self.plan.network();
        let sources = network.nodes[node as usize].inputs.iter();
        sources.map(|&slot| network.producer[slot as usize]).filter(|&source| {
            source != NONE && self.mechanism(source).is_some_and(|m| m.constraints.is_empty())
        })
    }

    /// The nodes that these can affect, themselves included: at any later step, or at this one.
    pub fn effects(&self, seeds: impl IntoIterator<Item = u32>, through_time: bool) -> Nodes {
        let network = self.plan.network();
        closure(seeds.into_iter().collect(), |index, found| {
            let node = &network.nodes[index as usize];
            let moved = match node.task {
                Task::Move(unit) => through_time.then_some(unit),
                Task::Weigh(_) => {
                    found.extend(self.free_sources(index));
                    None
                }
            };
            for slot in node.outputs.iter().copied().chain(moved) {
                found.extend(&network.readers[slot as usize]);
            }
        })
    }

    /// These nodes, and all that they depend on.
    pub fn behind(&self, seeds: impl IntoIterator<Item = u32>) -> Scope {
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
            let node = &network.nodes[index as usize];
            let part = self.part(index).filter(|&part| parts.insert(part));
            found.extend(part.map_or(&[][..], |part| self.of_part(part)));
            for &slot in &node.inputs {
                let source =
                    network.mover.get(slot as usize).unwrap_or(&network.producer[slot as usize]);
                found.extend(Some(*source).filter(|&source| source != NONE));
            }
            let free = self.mechanism(index).is_some_and(|m| m.constraints.is_empty());
            let moved = if let Task::Move(unit) = node.task { Some(unit) } else { None };
            for slot in node.outputs.iter().copied().chain(moved).filter(|_| forward || free) {
                found.extend(&network.readers[slot as usize]);
            }
        });
        let mut nodes: Vec<u32> = found.into_iter().collect();
        nodes.sort_unstable();
        Scope { nodes }
    }
}

fn closure(mut found: Nodes, mut extend: impl FnMut(u32, &mut Nodes)) -> Nodes {
    let mut done = 0;
    while let Some(&node) = found.get_index(done) {
        extend(node, &mut found);
        done += 1;
    }
    found
}
