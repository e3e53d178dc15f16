//! The compiler, the estimators and the simulator. None of them does I/O or reads a clock.
//!
//! This is an inner crate of `phca`, which re-exports all of it that is meant for users.

pub mod compiler;
pub mod estimator;
mod index;
pub mod recovery;
pub mod simulation;

pub use compiler::{Plan, WindowSize};
pub use estimator::{
    Alert, Ambiguity, Approach, Belief, BeliefOptions, Cause, DEFAULT_BEST, Distinct, Estimate,
    Estimator, Fault, FaultSets, Finding, Latent, MethodKind, Order, Report, Standing, Status,
    TrackOptions, Tracker, Update,
};
use index::index;
#[cfg(test)]
use phca_language::language;
use phca_model::{Diagnostic, Error, ErrorKind, Model, Result, Row, Scoring, error, model};
use phca_solver as solver;
