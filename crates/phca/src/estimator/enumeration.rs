//! Best-first belief state enumeration (Martin, Ingham and Williams, 2005), for `belief --keep`.
//!
//! A step is one optimal constraint problem: A* over the units' next states, under a bound that
//! sums over the markings kept before. What a row refutes or makes unlikely is learned as
//! conflicts, which tighten the bound and say which units to decide first.

use std::collections::BinaryHeap;
use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxBuildHasher;
use serde::{Deserialize, Serialize};

use super::combinations::Cheapest;
use super::conflict::{Attempt, smallest_conflict};
use super::cost::{Merge, weight_of};
use super::slice::{Choice, Slice, States};
use crate::model::{Expr, SignalId};
use crate::{Plan, Result, Row, Scoring};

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
        let priors = self.priors();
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
            let open = tree
                .open
                .peek()
                .filter(|_| found.expansions < self.max_work.max(1))
                .map_or(f64::INFINITY, |node| node.cost);
            if leaves.peek().is_some_and(|leaf: &Cheapest<Vec<u32>>| leaf.cost <= open) {
                found.markings.extend(leaves.pop().map(|leaf| (leaf.value, leaf.cost)));
                continue;
            } else if open == f64::INFINITY {
                break;
            }
            found.expansions += 1;
            let Some((states, cost)) = tree.descend() else { continue };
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
            .chain(tree.open.iter().map(|node| node.cost))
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

/// For a node and the states of the units that it depends on, what it costs.
type Conflicts = IndexMap<(u32, Vec<(u32, u32)>), f64, FxBuildHasher>;

/// The search tree. Each of its nodes adds one unit's state to those of its parent.
struct Tree<'a> {
    root: Partial<'a>,
    nodes: Vec<(Option<usize>, u32, u32)>,
    open: BinaryHeap<Cheapest<Option<usize>>>,
    conflicts: Conflicts,
    least_row_cost: f64,
}

impl<'a> Tree<'a> {
    fn new(priors: &'a [Prior], least_row_cost: f64) -> Self {
        let root = Partial::new(priors);
        let open =
            [Cheapest { cost: root.bound() + least_row_cost, serial: 0, value: None }].into();
        Self { root, nodes: Vec::new(), open, conflicts: Conflicts::default(), least_row_cost }
    }

    /// Follows the best open node down to a whole marking, opening the branches that it passes, and
    /// returns that marking with its cost before the row.
    fn descend(&mut self) -> Option<(Vec<u32>, f64)> {
        let mut at = self.open.pop()?.value;
        let mut partial = self.root.clone();
        let ancestry = std::iter::successors(at, |&node| self.nodes[node].0);
        ancestry.for_each(|node| partial.assign(self.nodes[node].1, self.nodes[node].2));
        let mut penalty = self.least_row_cost;
        let mut charged = Vec::new();
        for index in 0..self.conflicts.len() {
            let Some(((node, states), &cost)) = self.conflicts.get_index(index) else { break };
            let refuted = |partial: &Partial| {
                states.iter().any(|&(unit, state)| {
                    partial.states[unit as usize].is_some_and(|own| own != state)
                })
            };
            if charged.contains(node) || refuted(&partial) {
                continue;
            }
            // The search walks into the conflict, so that each way out of it is opened.
            for &(unit, state) in states {
                if partial.states[unit as usize].is_none() {
                    at = Some(Self::branch(
                        &mut self.nodes,
                        &mut self.open,
                        &mut partial,
                        at,
                        (unit, Some(state)),
                        penalty,
                    )?);
                }
            }
            charged.push(*node);
            penalty += cost;
            if penalty == f64::INFINITY {
                return None;
            }
        }
        for unit in 0..partial.states.len() as u32 {
            if partial.states[unit as usize].is_none() {
                at = Some(Self::branch(
                    &mut self.nodes,
                    &mut self.open,
                    &mut partial,
                    at,
                    (unit, None),
                    penalty,
                )?);
            }
        }
        Some((partial.states.iter().flatten().copied().collect(), partial.bound()))
    }

    /// Gives a unit the state named, or else its best, and opens a node for each other state.
    fn branch(
        nodes: &mut Vec<(Option<usize>, u32, u32)>,
        open: &mut BinaryHeap<Cheapest<Option<usize>>>,
        partial: &mut Partial,
        parent: Option<usize>,
        (unit, state): (u32, Option<u32>),
        penalty: f64,
    ) -> Option<usize> {
        let options = partial.options(unit);
        let taken =
            state.or(options.iter().min_by(|a, b| a.1.total_cmp(&b.1)).map(|option| option.0));
        let mut child = None;
        for (state, bound) in options {
            nodes.push((parent, unit, state));
            if Some(state) == taken {
                child = Some(nodes.len() - 1);
            } else {
                open.push(Cheapest {
                    cost: bound + penalty,
                    serial: nodes.len(),
                    value: Some(nodes.len() - 1),
                });
            }
        }
        child.inspect(|&child| partial.assign(unit, nodes[child].2))
    }
}

/// Next states for some of the units.
#[derive(Clone)]
struct Partial<'a> {
    states: Vec<Option<u32>>,
    /// The priors that can still agree with `states`, each with the cost of its best way to.
    alive: Vec<(&'a Prior, f64)>,
}

impl<'a> Partial<'a> {
    fn new(priors: &'a [Prior]) -> Self {
        let best = |(cost, choices): &Prior| {
            let distinct = (0..).zip(choices).filter(|(unit, choice)| choice.units[0] == *unit);
            cost + distinct.map(|(_, choice)| choice.cost_given(&|_| None)).sum::<f64>()
        };
        Self {
            states: vec![None; priors[0].1.len()],
            alive: priors.iter().zip(priors.iter().map(best)).collect(),
        }
    }

    /// The admissible bound: each prior completes the marking in its own best way, and they add.
    fn bound(&self) -> f64 {
        Merge::Sum.all(self.alive.iter().map(|alive| alive.1))
    }

    /// By prior, its cost once the unit has this state.
    fn costs_with(&self, unit: u32, state: u32) -> impl Iterator<Item = f64> {
        let mut last: Option<(&Arc<Choice>, f64)> = None;
        self.alive.iter().map(move |&((_, choices), cost)| {
            let choice = &choices[unit as usize];

            let rise = last
                .filter(|last| Arc::ptr_eq(last.0, choice))
                .map(|last| last.1)
                .unwrap_or_else(|| {
                    let given = |other: u32| self.states[other as usize];
                    choice
                        .cost_given(&|other| if other == unit { Some(state) } else { given(other) })
                        - choice.cost_given(&given)
                });
            last = Some((choice, rise));
            cost + rise
        })
    }

    /// The states that the unit can still take, each with the bound that it leaves.
    fn options(&self, unit: u32) -> Vec<(u32, f64)> {
        let alive = self.alive.iter();
        let mut choices: Vec<&Arc<Choice>> =
            alive.map(|((_, choices), _)| &choices[unit as usize]).collect();
        choices.dedup_by(|a, b| Arc::ptr_eq(a, b));
        let states: IndexSet<u32, FxBuildHasher> =
            choices.iter().flat_map(|choice| choice.possible(unit)).collect();
        let bounds =
            states.into_iter().map(|state| (state, Merge::Sum.all(self.costs_with(unit, state))));
        bounds.filter(|(_, bound)| bound.is_finite()).collect()
    }

    fn assign(&mut self, unit: u32, state: u32) {
        let priors = self.alive.iter().map(|alive| alive.0);
        self.alive =
            priors.zip(self.costs_with(unit, state)).filter(|alive| alive.1.is_finite()).collect();
        self.states[unit as usize] = Some(state);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::estimator::cost::cost_of;

    #[test]
    fn three_switches_have_the_published_bounds() {
        const ON: u32 = 1;
        const BROKEN: u32 = 2;
        let switch = |(unit, state): (u32, u32)| {
            let next = if state == ON {
                vec![([ON], cost_of(0.7)), ([BROKEN], cost_of(0.3))]
            } else {
                vec![([BROKEN], 0.0)]
            };
            Arc::new(Choice::new(&[unit], next))
        };
        let prior =
            |weight, states: [u32; 3]| (cost_of(weight), (0..).zip(states).map(switch).collect());
        let priors = [prior(0.7, [ON, BROKEN, ON]), prior(0.3, [BROKEN, ON, BROKEN])];
        for (states, expected) in [
            (&[BROKEN][..], 0.357),
            (&[ON], 0.343),
            (&[BROKEN, BROKEN], 0.237),
            (&[BROKEN, ON], 0.21),
        ] {
            let mut partial = Partial::new(&priors);
            (0..).zip(states).for_each(|(unit, &state)| partial.assign(unit, state));
            assert!((weight_of(partial.bound()) - expected).abs() < 1e-12, "{states:?}");
        }
    }
}
