//! Model-based diagnosis: what is wrong with a machine, and since when.

pub mod analysis;
#[doc(hidden)]
pub mod cli;
pub mod compiler;
mod error;
pub mod estimator;
pub mod language;
pub mod livingstone;
pub mod model;
pub mod output;
pub mod picture;
pub mod simulation;
pub mod solver;
pub mod store;
pub mod telemetry;

pub use compiler::Plan;
pub use error::{Diagnostic, Error, Result, Severity};
pub use estimator::{
    Belief, BeliefOptions, Distinct, Estimate, Estimator, Fault, Report, Status, TrackOptions,
    Tracker, Update,
};
pub use model::{Model, Row, Scoring};
