//! The A* tree over the units' next states, steered by conflicts.

use std::collections::BinaryHeap;

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use super::Prior;
use super::partial::Partial;
use crate::compiler::{TaskId, UnitId};
use crate::estimator::combinations::Cheapest;
use crate::estimator::slice::UnitState;

/// For a node and the states of the units that it depends on, what it costs.
pub type Conflicts = IndexMap<(TaskId, Vec<(UnitId, UnitState)>), f64, FxBuildHasher>;

/// An index into a tree's nodes. The root has none.
#[derive(Debug, Clone, Copy)]
pub struct BranchId(usize);

/// The search tree. Each of its nodes adds one unit's state to those of its parent.
pub struct Tree<'a> {
    root: Partial<'a>,
    nodes: Vec<(Option<BranchId>, UnitId, UnitState)>,
    pub open: BinaryHeap<Cheapest<Option<BranchId>>>,
    /// Open nodes that were set aside to go depth first.
    pub shelved: Vec<Cheapest<Option<BranchId>>>,
    pub conflicts: Conflicts,
    least_row_cost: f64,
}

impl<'a> Tree<'a> {
    pub fn new(priors: &'a [Prior], least_row_cost: f64) -> Self {
        let root = Partial::new(priors);
        let open =
            [Cheapest { cost: root.bound() + least_row_cost, serial: 0, value: None }].into();
        Self {
            root,
            nodes: Vec::new(),
            open,
            shelved: Vec::new(),
            conflicts: Conflicts::default(),
            least_row_cost,
        }
    }

    /// As `descend`, but the next node will be one of those that this opens.
    pub fn plunge(&mut self) -> Option<(Vec<UnitState>, f64)> {
        let best = self.open.pop();
        self.shelved.extend(
            std::mem::replace(&mut self.open, best.into_iter().collect()).into_sorted_vec(),
        );
        let found = self.descend();
        if self.open.is_empty() {
            self.open.extend(self.shelved.pop());
        }
        found
    }

    /// Follows the best open node down to a whole marking, opening the branches that it passes, and
    /// returns that marking with its cost before the row.
    pub fn descend(&mut self) -> Option<(Vec<UnitState>, f64)> {
        let mut at = self.open.pop()?.value;
        let mut partial = self.root.clone();
        let ancestry = std::iter::successors(at, |node| self.nodes[node.0].0);
        ancestry.for_each(|node| partial.assign(self.nodes[node.0].1, self.nodes[node.0].2));
        let mut penalty = self.least_row_cost;
        let mut charged = Vec::new();
        for index in 0..self.conflicts.len() {
            let Some(((node, states), &cost)) = self.conflicts.get_index(index) else { break };
            let refuted = |partial: &Partial| {
                states
                    .iter()
                    .any(|&(unit, state)| partial.states[unit].is_some_and(|own| own != state))
            };
            if charged.contains(node) || refuted(&partial) {
                continue;
            }
            charged.push(*node);
            // The search walks into the conflict, so that each way out of it is opened.
            for (unit, state) in states.clone() {
                if partial.states[unit].is_none() {
                    at = Some(self.branch(&mut partial, at, (unit, Some(state)), penalty)?);
                }
            }
            penalty += cost;
            if penalty == f64::INFINITY {
                return None;
            }
        }
        for unit in UnitId::all(partial.states.len()) {
            if partial.states[unit].is_none() {
                at = Some(self.branch(&mut partial, at, (unit, None), penalty)?);
            }
        }
        Some((partial.states.iter().flatten().copied().collect(), partial.bound()))
    }

    /// Gives a unit the state named, or else its best, and opens a node for each other state.
    fn branch(
        &mut self,
        partial: &mut Partial,
        parent: Option<BranchId>,
        (unit, state): (UnitId, Option<UnitState>),
        penalty: f64,
    ) -> Option<BranchId> {
        let Self { nodes, open, .. } = self;
        let options = partial.options(unit);
        let taken =
            state.or(options.iter().min_by(|a, b| a.1.total_cmp(&b.1)).map(|option| option.0));
        let mut child = None;
        for (state, bound) in options {
            nodes.push((parent, unit, state));
            if Some(state) == taken {
                child = Some(BranchId(nodes.len() - 1));
            } else {
                open.push(Cheapest {
                    cost: bound + penalty,
                    serial: nodes.len(),
                    value: Some(BranchId(nodes.len() - 1)),
                });
            }
        }
        child.inspect(|&child| partial.assign(unit, nodes[child.0].2))
    }
}
