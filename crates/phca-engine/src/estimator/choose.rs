//! Picks the method that a model's shape and the options call for.

use serde::Serialize;

use super::beam::Beam;
use super::enumeration::Enumeration;
use super::histories::{Bound, Histories};
use super::method::Method;
use super::search;
use super::tree::{Goal, TreeFilter};
use crate::model::Scoring;
use crate::{BeliefOptions, Order, Plan, Result, TrackOptions};

/// Past this many joint transitions, an exact step takes milliseconds. Only a caller who sets the
/// horizon, and so may be covering the whole log, is made to pay that.
const EXACT_HISTORIES: f64 = 5e5;

/// With more wires on an edge, a join leaves out so many values that the best history can be lost
/// for good. The beam is far slower there, but loses less.
const HISTORY_WIRES: usize = 6;

/// Whether a model is for the search, because no filter can follow it.
fn is_for_search(plan: &Plan) -> bool {
    !plan.network().is_exhaustive() && (search::is_flat(plan) || search::is_wide(plan))
}

/// The filter on the tree, unless the tree turns out too wide for it.
fn on_tree(plan: &Plan, goal: Goal, best: usize) -> Option<Box<dyn Method>> {
    (!plan.tree().too_wide).then(|| Box::new(TreeFilter::new(plan, goal, best)) as _)
}

/// Whether the best histories are better found on the tree than by the beam. The beam works only
/// where a rival differs from the leader, which is nearly everywhere once randomness is shared.
fn has_histories_on_tree(plan: &Plan, options: &TrackOptions) -> bool {
    options.keep.is_none()
        && plan.model().scoring != Scoring::Rank
        && !plan.network().is_exhaustive()
        && plan.shares_randomness()
        && !plan.tree().too_wide
        && plan.tree().width() <= HISTORY_WIRES
        && !plan.splits_a_reading()
}

pub(super) fn for_track(plan: &Plan, options: &TrackOptions) -> Result<Box<dyn Method>> {
    // A small flat model is tracked as a large one is, since that is exact and quicker still.
    Ok(if is_for_search(plan) || search::walks_whole_log(plan, options) {
        search::of_histories(plan, options)
    } else if options.order_under(plan.model().scoring) == Order::Probability {
        on_tree(plan, Goal::Diagnosis, options.limit())
            .unwrap_or_else(|| search::of_histories(plan, options))
    } else {
        let thinned =
            if options.horizon.is_some() { plan.clone() } else { plan.thinned(EXACT_HISTORIES)? };
        if has_histories_on_tree(&thinned, options) {
            Box::new(Histories::new(plan, options))
        } else {
            Box::new(Beam::of_histories(&thinned, options))
        }
    })
}

/// The upper bound on histories, for a model that has a tree.
pub(super) fn bound(plan: &Plan) -> Option<Bound> {
    (!is_for_search(plan)).then(|| Bound::new(plan))?
}

pub(super) fn for_belief(plan: &Plan, options: &BeliefOptions) -> Result<Box<dyn Method>> {
    Ok(match options.keep {
        // The papers' enumeration needs an order to work values out in, which a flat model lacks.
        keep if is_for_search(plan) && (keep.is_none() || search::is_flat(plan)) => {
            search::of_belief(plan, options)
        }
        Some(keep) => Box::new(Enumeration::new(plan, keep, options.limit())),
        None => on_tree(plan, Goal::Belief, options.limit())
            .unwrap_or_else(|| search::of_belief(plan, options)),
    })
}

/// How a model is diagnosed under the default options.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Approach {
    /// The method.
    pub method: MethodKind,
    /// How many leaves the filter's tree has. The search has no tree.
    pub leaves: Option<usize>,
    /// The most wires that cross one edge of that tree.
    pub width: Option<usize>,
}

/// The ways to diagnose a model.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum MethodKind {
    /// A filter that carries every joint state of each connected piece.
    Exact,
    /// A filter on a tree, which merges histories that are alike.
    Tree,
    /// The same, but so wide that it carries only the likely values of its wires.
    WideTree,
    /// A search for the heaviest diagnoses.
    Search,
}

impl Plan {
    /// How the model is diagnosed under the default options.
    pub fn approach(&self) -> Result<Approach> {
        let options = TrackOptions { order: Some(Order::Probability), ..TrackOptions::default() };
        if for_track(self, &options)?.name() != TreeFilter::DATED {
            return Ok(Approach { method: MethodKind::Search, leaves: None, width: None });
        }
        let tree = self.tree();
        let method = match (tree.exact, tree.is_wide()) {
            (true, _) => MethodKind::Exact,
            (_, false) => MethodKind::Tree,
            (_, true) => MethodKind::WideTree,
        };
        Ok(Approach {
            method,
            leaves: Some(tree.nodes.len().div_ceil(2)),
            width: Some(tree.width()),
        })
    }
}
