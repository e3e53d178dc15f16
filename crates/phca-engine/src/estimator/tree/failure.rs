//! What can be said of a row that does not fit at some node.

use std::collections::VecDeque;

use super::Places;
use super::tuning::MAX_NEAREST;
use crate::compiler::tree::{Factor, Kind, Leaf, NodeId};
use crate::estimator::conflict::{empty_start, unmet};
use crate::model::SignalId;
use crate::{Diagnostic, Plan, Row};

pub struct Failure<'a> {
    pub plan: &'a Plan,
    pub places: &'a Places,
    /// The first node at which the row failed.
    pub node: Option<NodeId>,
}

impl Failure<'_> {
    /// The failure is inside a subtree. Of its readings, those that have just changed come first.
    pub fn nearest_readings(&self, row: &Row, last: Option<&Row>) -> Vec<SignalId> {
        let readings = self.leaves().flat_map(|(id, _)| &self.places.readings[id]);
        let mut found: Vec<SignalId> =
            readings.copied().filter(|&signal| row.get(signal).is_some()).collect();
        let mut seen = rustc_hash::FxHashSet::default();
        found.retain(|&signal| seen.insert(signal));
        if found.len() > MAX_NEAREST {
            found.sort_by_key(|&signal| {
                last.is_some_and(|last| last.get(signal) == row.get(signal))
            });
            found.truncate(MAX_NEAREST);
        }
        found
    }

    /// What cannot hold there. Until the start has been drawn, no constraint applies.
    pub fn causes(&self, has_started: bool) -> Vec<Diagnostic> {
        let (model, tree) = (self.plan.model(), self.plan.tree());
        let (mut causes, mut parts) = (Vec::new(), Vec::new());
        for (_, leaf) in self.leaves() {
            let threads = leaf.regions.iter().map(|&region| tree.regions.all[region].threads[0]);
            parts.extend(threads.map(|thread| model.locations[thread].part));
            for &factor in leaf.factors.iter().filter(|_| has_started) {
                let Factor::Mechanism(mechanism) = &tree.factors[factor] else { continue };
                let hard = mechanism.constraints.iter().filter(|own| own.probability >= 1.0);
                causes.extend(hard.map(|own| (!mechanism.outputs.is_empty(), unmet(model, own))));
            }
        }
        // A constraint that produces nothing can only forbid, so it is the likelier cause.
        causes.sort_by_key(|(produces, _)| *produces);
        if causes.is_empty() {
            parts.into_iter().map(|part| empty_start(model, part)).collect()
        } else {
            causes.into_iter().map(|(_, cause)| cause).collect()
        }
    }

    /// The leaves under the node, nearest first.
    fn leaves(&self) -> impl Iterator<Item = (NodeId, &Leaf)> {
        let mut pending: VecDeque<NodeId> = self.node.into_iter().collect();
        std::iter::from_fn(move || {
            loop {
                let id = pending.pop_front()?;
                match &self.plan.tree().nodes[id].kind {
                    Kind::Leaf(leaf) => return Some((id, leaf)),
                    Kind::Join { children, .. } => pending.extend(children.iter().rev()),
                }
            }
        })
    }
}
