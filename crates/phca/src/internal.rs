//! Hooks that let this crate's own tests try the methods for large plants on small ones.
//!
//! They are no part of the API, and may change in any release.

use crate::{Model, Plan, Result, TrackOptions, Tracker};

/// A plan that carries every joint state only if there are at most this many joint transitions.
pub fn compile_within(model: Model, transitions: f64) -> Result<Plan> {
    Plan::compile_within(model, transitions)
}

/// A tracker that uses the solver, whatever the model's shape.
pub fn by_search(plan: &Plan, options: TrackOptions) -> Result<Tracker> {
    Tracker::by_search(plan, options)
}

/// A saved state as a later release sees it, without the cache that only this one reads.
pub fn without_cache(saved: &[u8]) -> Result<Vec<u8>> {
    phca_engine::estimator::saved::without_cache(saved)
}
