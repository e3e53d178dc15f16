//! A method's state in the model's own terms, which any other method can start from.
//!
//! It is the belief over the marking at some step, before that step's row is weighed, and the rows
//! from there on. A run resumes by replaying those rows, so what a method keeps for its own speed
//! is never part of it.

mod build;
mod circuit;
mod rates;
mod rivalry;
mod sums;
mod terms;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

pub(super) use build::UnitId;
pub(super) use circuit::{Circuit, Cleared, Leaf, Node, NodeId, Onset, Present, digest};
pub(super) use rivalry::{Departure, Rivalry};

use super::Weigher;
use super::past::Past;
use crate::model::LocationId;
use crate::{Model, Plan, Row};

/// Names in [`Snapshot::numbers`]: each fault's odds by its age alone, the step at which its finding
/// was first suspected, and 1 for each of the leader's faults.
pub(super) const AGE: &str = "age odds";
pub(super) const NOTICED: &str = "noticed";
pub(super) const BLAMED: &str = "blamed";

#[derive(Debug, Clone, Default, PartialEq)]
pub(super) struct Snapshot {
    /// At step 0 the belief is the model's own start, and the next five fields mean nothing.
    pub step: u64,
    /// Weights run from step 0 if the method knows them, and are otherwise only in proportion.
    pub belief: Circuit,
    pub weights: Weights,
    /// Whether nothing has been dropped, merged or capped.
    pub exact: bool,
    /// The share of probability that may be misplaced.
    pub pruned: f64,
    /// Under any names, a number for some of the faults. A method passes over those it does not know.
    pub numbers: BTreeMap<String, Vec<(LocationId, f64)>>,
    /// The rows from `step` on, each with how many steps in a row it stands for. Readings that were
    /// set aside are empty. Without at least one, a resumed run has no report until its next row.
    pub rows: Vec<(Row, u64)>,
}

/// What the weight of a marking is.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Weights {
    /// The sum over all its histories, so alternatives that lead to one marking add.
    #[default]
    Sums,
    /// That of its best history, so the heaviest such alternative counts.
    BestHistories,
}

/// A whole marking with its weight and the dates of its faults.
#[derive(Debug, Clone, Default, PartialEq)]
pub(super) struct Story {
    pub log_weight: f64,
    /// Sorted.
    pub marking: Vec<LocationId>,
    pub past: Past,
}

impl Snapshot {
    /// For undated markings whose summed log weights already count the row of their step, if any.
    pub fn after(
        plan: &Plan,
        step: u64,
        row: Option<&Row>,
        markings: impl Iterator<Item = (Vec<LocationId>, f64)>,
    ) -> Self {
        let mut weigher = Weigher::new(plan);
        let before = |(marking, log_weight): (Vec<LocationId>, f64)| Story {
            log_weight: log_weight - row.map_or(0.0, |row| weigher.weigh(&marking, row, None)),
            marking,
            past: Past::default(),
        };
        let stories = markings.filter(|_| step > 0).map(before);
        Self {
            step,
            belief: Circuit::listing(plan, stories.filter(|story| story.log_weight.is_finite())),
            rows: row.into_iter().map(|row| (row.clone(), 1)).collect(),
            ..Self::default()
        }
    }

    /// The step of the first row that it does not have.
    pub fn end(&self) -> u64 {
        self.rows.iter().fold(self.step, |end, (_, times)| end.saturating_add(*times))
    }

    /// Whether a method with such weights, if it loses nothing of it, can still be exact.
    pub fn is_exact_for(&self, weights: Weights) -> bool {
        self.exact && self.weights == weights
    }

    /// Up to `count` of the heaviest markings, heaviest first, and whether they are all there are.
    pub fn likeliest(&self, model: &Model, count: usize) -> (Vec<Story>, bool) {
        let (terms, is_whole) = terms::heaviest(&self.belief, self.weights, count, &|_| true);
        (terms.map(|term| self.story(model, term)).collect(), is_whole)
    }

    /// One story for each way to mark the primitives that pass a test, with the weight of all the
    /// markings that agree with it there.
    pub fn projected(&self, model: &Model, test: &dyn Fn(LocationId) -> bool) -> Vec<Story> {
        let (terms, _) = terms::heaviest(&self.belief, self.weights, usize::MAX, test);
        terms.map(|term| self.story(model, term)).collect()
    }

    /// The heaviest story, then the heaviest that takes each alternative, however light, with no
    /// marking twice. They cover the belief with few stories, where the likeliest are mostly
    /// combinations of the same few alternatives.
    pub fn variants<'a>(&'a self, model: &'a Model) -> impl Iterator<Item = Story> + 'a {
        terms::variants(&self.belief).map(|term| self.story(model, term))
    }

    /// The log weight of the heaviest term with this sorted marking.
    pub fn best_weight(&self, model: &Model, marking: &[LocationId]) -> f64 {
        let under = |&thread: &LocationId| {
            let before = |end| marking.partition_point(|&at| at < end);
            before(model.subtree(thread).end) - before(thread)
        };
        let mut weights: Vec<f64> = Vec::with_capacity(self.belief.nodes.len());
        for node in &self.belief.nodes {
            weights.push(match node {
                Node::Leaf(Leaf { threads, marked, .. }) => {
                    let agrees = marked.iter().all(|at| marking.binary_search(at).is_ok())
                        && threads.iter().map(under).sum::<usize>() == marked.len();
                    if agrees { 0.0 } else { f64::NEG_INFINITY }
                }
                Node::All(children) => children.iter().map(|child| weights[child.0]).sum(),
                Node::Any(ways) => {
                    let ways = ways.iter().map(|(weight, child)| weight + weights[child.0]);
                    ways.fold(f64::NEG_INFINITY, f64::max)
                }
            });
        }
        weights.pop().unwrap_or(f64::NEG_INFINITY)
    }

    fn story(&self, model: &Model, (log_weight, leaves): terms::Term<'_>) -> Story {
        let mut marking: Vec<_> = leaves.iter().flat_map(|leaf| &leaf.marked).copied().collect();
        marking.sort_unstable();
        let mut past: Past = leaves.iter().flat_map(|leaf| leaf.stretches(self.step)).collect();
        past.extend(self.step, &model.faults_in(&marking));
        Story { log_weight, marking, past }
    }
}
