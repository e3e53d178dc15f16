//! Probabilities of events at the last row taken.
//!
//! After a step, each product holds its probability. An event is given as *clamps*, which weigh
//! the moves of some leaves. Only the nodes between those leaves and the root are visited.

use rustc_hash::FxHashMap;

use super::leaf::{Leaf, MoveId, StateId};
use super::{Node, Role, TreeFilter};
use crate::compiler::tree::NodeId;

/// For some leaves, by move, the share of it in which the event holds.
#[derive(Debug, Clone, Default)]
pub struct Event(pub FxHashMap<NodeId, Vec<f64>>);

impl Event {
    /// Narrows it to a share of each of a leaf's moves.
    pub fn weigh(&mut self, id: NodeId, leaf: &Leaf, share: impl Fn(MoveId) -> f64) {
        let shares = self.0.entry(id).or_insert_with(|| vec![1.0; leaf.moves.all.len()]);
        (0..).zip(shares).for_each(|(step, own)| *own *= share(MoveId(step)));
    }

    /// Narrows it to some of a leaf's states.
    pub fn require(&mut self, id: NodeId, leaf: &Leaf, test: impl Fn(StateId) -> bool) {
        self.weigh(id, leaf, |step| f64::from(test(leaf.moves.all[step.index()].from)));
    }
}

impl TreeFilter {
    pub fn leaf(&self, id: NodeId) -> &Leaf {
        match &self.state.nodes[id].role {
            Role::Leaf(leaf) => leaf,
            Role::Join(_) => unreachable!("only leaves are asked for"),
        }
    }

    pub fn leaves(&self) -> impl Iterator<Item = (NodeId, &Leaf)> {
        (0..).zip(&self.state.nodes).filter_map(|(id, node)| match &node.role {
            Role::Leaf(leaf) => Some((NodeId(id), &**leaf)),
            Role::Join(_) => None,
        })
    }

    pub fn chance(&self, event: &Event) -> f64 {
        // By value, the probability of the event's part inside it, given that value.
        let (mut messages, mut chance) = (FxHashMap::<NodeId, Vec<f64>>::default(), 1.0);
        for id in self.paths(event.0.keys().copied()) {
            let Node { table, role, .. } = &self.state.nodes[id];
            let [left, right] = match role {
                Role::Leaf(_) => [event.0.get(&id), None],
                Role::Join(join) => join.children.map(|child| messages.get(&child)),
            };
            let values = &self.state.edges[id].values;
            let mut sums = vec![0.0; values.len()];
            for product in table.likely() {
                sums[product.value] +=
                    product.weight * at(left, product.left) * at(right, product.right);
            }
            chance = sums.iter().sum();
            for (sum, value) in sums.iter_mut().zip(values) {
                *sum /= value.probability + f64::MIN_POSITIVE;
            }
            messages.insert(id, sums);
        }
        chance.min(1.0)
    }

    /// The nodes from these leaves up to the lowest one that is above them all, sorted.
    pub fn paths(&self, leaves: impl Iterator<Item = NodeId>) -> Vec<NodeId> {
        let mut open: std::collections::BTreeSet<_> = leaves.collect();
        let mut nodes = Vec::new();
        while let Some(id) = open.pop_first() {
            nodes.push(id);
            open.extend((!open.is_empty()).then(|| self.places.parents[id]));
        }
        nodes
    }
}

#[inline(always)]
fn at(numbers: Option<&Vec<f64>>, index: u32) -> f64 {
    numbers.map_or(1.0, |numbers| numbers[index as usize])
}
