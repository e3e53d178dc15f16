//! Best-first belief state enumeration (Martin, Ingham and Williams, 2005), for `belief --keep`.
//!
//! A step is one optimal constraint problem: A* over the units' next states, under a bound that
//! sums over the markings kept before. What a row refutes or makes unlikely is learned as
//! conflicts, which tighten the bound and say which units to decide first.

mod method;
mod partial;
mod tree;

use std::collections::BinaryHeap;
use std::sync::Arc;

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;
use serde::{Deserialize, Serialize};

use super::combinations::Cheapest;
use super::slice::{Choice, Guide, Slice, States, UnitState};
use crate::compiler::{TaskId, UnitId};
use crate::{Plan, Row, Scoring};
use tree::{Conflicts, Tree};

/// The most partial markings expanded in a step, beyond twenty for each marking to be kept.
const MAX_EXPANSIONS: u64 = 20_000;
/// A node that costs less than this is not worth a conflict.
const MIN_CONFLICT: f64 = 0.1;

#[derive(Debug, Clone)]
pub(super) struct Enumeration {
    plan: Plan,
    slice: Slice,
    kept: Kept,
    keep: usize,
    /// The most estimates in a report.
    best: usize,
    /// From a step's first try until its row is taken.
    pending: Option<Pending>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
struct Kept {
    /// Joint states, likeliest first, with costs whose weights sum to 1. If there is no row yet,
    /// they are where the run starts, and none stands for the model's start.
    markings: Vec<(Vec<UnitState>, f64)>,
    step: u64,
    row: Option<Row>,
    /// The cost of having kept only what was kept.
    pruned: f64,
    /// Whether anything that might fit was ever left out.
    lossy: bool,
}

#[derive(Debug, Clone)]
struct Pending {
    priors: Vec<Prior>,
    /// The nodes at which the whole row failed.
    violated: Vec<TaskId>,
    /// What the latest try found.
    found: Found,
}

/// A marking of the step before: its cost, and by unit the choice that it leads to.
type Prior = (f64, Vec<Arc<Choice>>);

/// What one search found.
#[derive(Debug, Clone, Default)]
struct Found {
    markings: Vec<(Vec<UnitState>, f64)>,
    /// The bound on each branch that was left open.
    left: Vec<f64>,
    violated: Vec<TaskId>,
    expansions: u64,
}

impl Enumeration {
    pub fn new(plan: &Plan, keep: usize, best: usize) -> Self {
        let slice = Slice::new(plan, States::new(plan.units().len()));
        Self { plan: plan.clone(), slice, kept: Kept::default(), keep, best, pending: None }
    }

    /// Leaves the slice in the likeliest marking.
    fn show_leader(&mut self) {
        if let Some((states, _)) = self.kept.markings.first() {
            self.slice.set_states(states);
            self.slice.update();
        }
    }

    /// What the step of this row can come from.
    fn priors(&mut self, row: &Row) -> Vec<Prior> {
        self.slice.guide(|| Guide::Row(row.clone()));
        let Self { plan, slice, kept, .. } = self;
        let certain = |(unit, state)| Arc::new(Choice::new(&[unit], vec![([state], 0.0)]));
        let prior = |(states, cost): &(Vec<UnitState>, f64)| {
            if kept.row.is_none() {
                return (*cost, UnitId::enumerate(states.iter().copied()).map(certain).collect());
            }
            slice.set_states(states);
            slice.update();
            (*cost, slice.choices.clone())
        };
        let mut priors: Vec<Prior> = kept.markings.iter().map(prior).collect();
        if priors.is_empty() {
            let units = UnitId::all(plan.units().len());
            priors.push((0.0, units.map(|u| Arc::new(slice.tables.start(plan, u))).collect()));
        }
        slice.guide(Guide::default);
        priors
    }

    /// The most partial markings that a search expands, unless the caller sets a bound.
    fn default_work(&self) -> u64 {
        MAX_EXPANSIONS.saturating_add((self.keep as u64).saturating_mul(20))
    }

    fn search(&mut self, priors: &[Prior], row: &Row, max_work: u64) -> Found {
        self.slice.set_row(row);
        let mut tree = Tree::new(priors, self.least_row_cost(row));
        let mut found = Found::default();
        let mut leaves = BinaryHeap::new();
        while found.markings.len() < self.keep {
            // Out of work with nothing to show, it goes depth first, so that the row is still explained.
            let desperate = (max_work..max_work.saturating_add(MAX_EXPANSIONS))
                .contains(&found.expansions)
                && found.markings.is_empty()
                && leaves.is_empty();
            let open = tree
                .open
                .peek()
                .filter(|_| found.expansions < max_work.max(1) || desperate)
                .map_or(f64::INFINITY, |node| node.cost);
            if leaves.peek().is_some_and(|leaf: &Cheapest<Vec<UnitState>>| leaf.cost <= open) {
                found.markings.extend(leaves.pop().map(|leaf| (leaf.value, leaf.cost)));
                continue;
            } else if open == f64::INFINITY {
                break;
            }
            found.expansions += 1;
            let Some((states, cost)) = (if desperate { tree.plunge() } else { tree.descend() })
            else {
                continue;
            };
            self.slice.set_states(&states);
            self.slice.update();
            self.learn(&mut tree.conflicts);
            if self.slice.violated.is_empty() {
                leaves.push(Cheapest {
                    cost: cost + self.slice.row_total.get(),
                    serial: found.expansions as usize,
                    value: states,
                });
            } else if found.violated.is_empty() {
                found.violated.clone_from(&self.slice.violated);
            }
        }
        found.left = leaves
            .iter()
            .map(|leaf| leaf.cost)
            .chain(tree.open.iter().chain(&tree.shelved).map(|node| node.cost))
            .collect();
        found
    }

    /// An unread variable that no part owns is summed over, and so can weigh more than 1.
    fn least_row_cost(&self, row: &Row) -> f64 {
        let model = self.plan.model();
        let free = self
            .plan
            .mechanisms()
            .iter()
            .filter(|mechanism| !mechanism.normalised && model.scoring == Scoring::Likelihood);
        let unread = |&&variable: &&usize| {
            (0..)
                .zip(&model.signals)
                .all(|(id, signal)| signal.variable != variable || row.get(id).is_none())
        };
        free.flat_map(|mechanism| &mechanism.outputs)
            .filter(unread)
            .map(|&variable| -libm::log(model.values(variable).len() as f64))
            .sum()
    }

    /// Notes, for each node that the slice's marking pays for, the states that it depends on.
    fn learn(&self, conflicts: &mut Conflicts) {
        let (network, slice) = (self.plan.network(), &self.slice);
        let costly = TaskId::enumerate(&slice.costs)
            .filter(|(_, cost)| **cost >= MIN_CONFLICT)
            .map(|(node, &cost)| (node, cost));
        for (node, cost) in slice.violated.iter().map(|&node| (node, f64::INFINITY)).chain(costly) {
            let cone = network.cone(slice.entangled(node), false);
            let inputs = cone.iter().flat_map(|&node| network.nodes[node].inputs());
            let states: IndexSet<(UnitId, UnitState), FxBuildHasher> = inputs
                .filter_map(|slot| network.unit_in(slot))
                .map(|unit| (unit, slice.states()[unit]))
                .collect();
            conflicts.entry((node, states.into_iter().collect())).or_insert(cost);
        }
    }
}
