//! Best-first belief state enumeration (Martin, Ingham and Williams, 2005), for `belief --keep`.
//!
//! A step is one optimal constraint problem: A* over the units' next states, under a bound that
//! sums over the markings kept before. What a row refutes or makes unlikely is learned as
//! conflicts, which tighten the bound and say which units to decide first.

mod partial;
mod tree;

use std::collections::BinaryHeap;
use std::sync::Arc;

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;
use serde::{Deserialize, Serialize};

use super::combinations::Cheapest;
use super::conflict::{Attempt, smallest_conflict};
use super::cost::{Merge, weight_of};
use super::slice::{Choice, Guide, Slice, States};
use crate::model::{Expr, SignalId};
use crate::{Plan, Result, Row, Scoring};
use tree::{Conflicts, Tree};

/// The most partial markings expanded in a step, beyond twenty for each marking to be kept.
const MAX_EXPANSIONS: u64 = 20_000;
/// A node that costs less than this is not worth a conflict.
const MIN_CONFLICT: f64 = 0.1;

#[derive(Debug, Clone)]
pub(super) struct Enumeration {
    plan: Plan,
    pub slice: Slice,
    pub kept: Kept,
    keep: usize,
    max_work: u64,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Kept {
    /// Joint states, likeliest first, with costs whose weights sum to 1.
    pub markings: Vec<(Vec<u32>, f64)>,
    pub step: u64,
    pub row: Option<Row>,
    pub conflict: Vec<SignalId>,
    /// The cost of having kept only what was kept.
    pub pruned: f64,
    /// Whether anything that might fit was ever left out.
    pub lossy: bool,
    pub bounded: bool,
}

/// A marking of the step before: its cost, and by unit the choice that it leads to.
type Prior = (f64, Vec<Arc<Choice>>);

/// What one search found.
#[derive(Default)]
struct Found {
    markings: Vec<(Vec<u32>, f64)>,
    /// The bound on each branch that was left open.
    left: Vec<f64>,
    violated: Vec<u32>,
    expansions: u64,
}

impl Enumeration {
    pub fn new(
        plan: &Plan,
        keep: usize,
        max_work: Option<u64>,
        states: States,
        kept: Kept,
    ) -> Self {
        let mut slice = Slice::new(plan, states);
        kept.row.iter().for_each(|row| slice.set_row(row));
        let max_work =
            max_work.unwrap_or(MAX_EXPANSIONS.saturating_add((keep as u64).saturating_mul(20)));
        Self { plan: plan.clone(), slice, kept, keep, max_work }
    }

    pub fn take(&mut self, row: &Row) -> Result<()> {
        self.slice.guide(|| Guide::Row(row.clone()));
        let priors = self.priors();
        self.slice.guide(Guide::default);
        let step = self.kept.step + u64::from(self.kept.row.is_some());
        let mut row = row.clone();
        let mut found = self.search(&priors, &row);
        self.slice.check_width()?;
        self.kept.bounded = found.expansions >= self.max_work;
        self.kept.conflict.clear();
        if found.markings.is_empty() {
            let (plan, violated) = (self.plan.clone(), found.violated.clone());
            let mut attempt = |row: &Row| {
                found = self.search(&priors, row);
                Attempt {
                    violated: if found.markings.is_empty() { violated.clone() } else { Vec::new() },
                    tired: false,
                }
            };
            self.kept.conflict = smallest_conflict(&plan, step, &mut row, &violated, &mut attempt)?;
        }
        let total = Merge::Sum.all(found.markings.iter().map(|marking| marking.1));
        found.markings.iter_mut().for_each(|marking| marking.1 -= total);
        self.kept.pruned +=
            libm::log1p(found.left.iter().map(|cost| weight_of(cost - total)).sum());
        self.kept.lossy |= !found.left.is_empty() || self.slice.tables.truncated;
        (self.kept.markings, self.kept.step, self.kept.row) = (found.markings, step, Some(row));
        self.show_leader();
        Ok(())
    }

    /// Leaves the slice in the likeliest marking.
    pub fn show_leader(&mut self) {
        if let Some((states, _)) = self.kept.markings.first() {
            self.slice.set_states(states);
            self.slice.update();
        }
    }

    pub fn chance_of(&mut self, condition: &Expr) -> f64 {
        let share = |(states, cost): &(Vec<u32>, f64)| {
            let changes: Vec<(u32, u32)> = (0..).zip(states.iter().copied()).collect();
            weight_of(*cost) * self.slice.chance_of(condition, &changes)
        };
        self.kept.markings.iter().map(share).sum()
    }

    fn priors(&mut self) -> Vec<Prior> {
        if self.kept.row.is_none() {
            let units = 0..self.plan.units().len() as u32;
            return vec![(
                0.0,
                units.map(|unit| Arc::new(self.slice.tables.start(&self.plan, unit))).collect(),
            )];
        }
        let prior = |(states, cost): &(Vec<u32>, f64)| {
            self.slice.set_states(states);
            self.slice.update();
            (*cost, self.slice.choices.clone())
        };
        self.kept.markings.iter().map(prior).collect()
    }

    fn search(&mut self, priors: &[Prior], row: &Row) -> Found {
        self.slice.set_row(row);
        let mut tree = Tree::new(priors, self.least_row_cost(row));
        let mut found = Found::default();
        let mut leaves = BinaryHeap::new();
        while found.markings.len() < self.keep {
            // Out of work with nothing to show, it goes depth first, so that the row is still explained.
            let desperate = (self.max_work..self.max_work.saturating_add(MAX_EXPANSIONS))
                .contains(&found.expansions)
                && found.markings.is_empty()
                && leaves.is_empty();
            let open = tree
                .open
                .peek()
                .filter(|_| found.expansions < self.max_work.max(1) || desperate)
                .map_or(f64::INFINITY, |node| node.cost);
            if leaves.peek().is_some_and(|leaf: &Cheapest<Vec<u32>>| leaf.cost <= open) {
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
        let costly = (0..)
            .zip(&slice.costs)
            .filter(|(_, cost)| **cost >= MIN_CONFLICT)
            .map(|(node, &cost)| (node, cost));
        for (node, cost) in slice.violated.iter().map(|&node| (node, f64::INFINITY)).chain(costly) {
            let cone = network.cone(slice.entangled(node), false);
            let inputs = cone.iter().flat_map(|&node| &network.nodes[node as usize].inputs);
            let states: IndexSet<(u32, u32), FxBuildHasher> = inputs
                .filter_map(|&slot| Some((slot, *slice.states().get(slot as usize)?)))
                .collect();
            conflicts.entry((node, states.into_iter().collect())).or_insert(cost);
        }
    }
}
