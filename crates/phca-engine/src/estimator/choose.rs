//! Picks the method that a model's shape and the options call for.

use super::enumeration::Enumeration;
use super::filter::Beam;
use super::method::Method;
use super::search;
use crate::{BeliefOptions, Plan, Result, TrackOptions};

/// Past this many joint transitions, an exact step takes milliseconds. Only a caller who sets the
/// horizon, and so may be covering the whole log, is made to pay that.
const EXACT_HISTORIES: f64 = 5e5;
/// Past this many joint transitions, the factored form of sums is far quicker and about as right.
const EXACT_SUMS: f64 = 2e4;

/// Whether a model is for the search, because no filter can follow it.
fn is_for_search(plan: &Plan) -> bool {
    !plan.network().is_exhaustive() && (search::is_flat(plan) || search::is_wide(plan))
}

pub(super) fn for_track(plan: &Plan, options: &TrackOptions) -> Result<Box<dyn Method>> {
    // A small flat model is tracked as a large one is, since that is exact and quicker still.
    Ok(if is_for_search(plan) || search::walks_whole_log(plan, options) {
        search::of_histories(plan, options)
    } else if options.horizon.is_some() {
        Box::new(Beam::of_histories(plan, options))
    } else {
        Box::new(Beam::of_histories(&plan.thinned(EXACT_HISTORIES)?, options))
    })
}

pub(super) fn for_belief(plan: &Plan, options: &BeliefOptions) -> Result<Box<dyn Method>> {
    Ok(match options.keep {
        // The papers' enumeration needs an order to work values out in, which a flat model lacks.
        keep if is_for_search(plan) && (keep.is_none() || search::is_flat(plan)) => {
            search::of_belief(plan, options)
        }
        Some(keep) => Box::new(Enumeration::new(plan, keep, options.limit())),
        None => Box::new(Beam::of_sums(&plan.thinned(EXACT_SUMS)?, options.limit())),
    })
}
