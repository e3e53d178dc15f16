//! Picks the method that a model's shape and the options call for.

use super::enumeration::Enumeration;
use super::filter::Beam;
use super::method::Method;
use super::ranked::RankTracker;
use super::search::Search;
use crate::{BeliefOptions, Plan, Result, TrackOptions};

/// Past this many joint transitions, an exact step takes milliseconds. Only a caller who sets the
/// horizon, and so may be covering the whole log, is made to pay that.
const EXACT_HISTORIES: f64 = 5e5;
/// Past this many joint transitions, the factored form of sums is far quicker and about as right.
const EXACT_SUMS: f64 = 2e4;

pub(super) fn for_track(plan: &Plan, options: &TrackOptions) -> Result<Box<dyn Method>> {
    Ok(match RankTracker::new(plan, options) {
        Some(ranked) => Box::new(ranked),
        None if !plan.network().is_exhaustive() && Search::suits(plan) => {
            Box::new(Search::new(plan, options.clone()))
        }
        None if options.horizon.is_some() => Box::new(Beam::of_histories(plan, options)),
        None => Box::new(Beam::of_histories(&plan.thinned(EXACT_HISTORIES)?, options)),
    })
}

pub(super) fn for_belief(plan: &Plan, options: &BeliefOptions) -> Result<Box<dyn Method>> {
    Ok(match (RankTracker::for_belief(plan, options), options.keep) {
        (Some(ranked), _) => Box::new(ranked),
        (None, Some(keep)) => Box::new(Enumeration::new(plan, keep, options.limit())),
        (None, None) => Box::new(Beam::of_sums(&plan.thinned(EXACT_SUMS)?, options.limit())),
    })
}
