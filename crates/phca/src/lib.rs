//! Model-based diagnosis: what is wrong with a machine, and since when.
//!
//! Compile a [`Model`] into a [`Plan`] once. Then feed a [`Row`] a step to a [`Tracker`], for a
//! diagnosis, or to a [`Belief`], for every fault's probability. Both are an [`Estimator`], and do
//! no I/O. A step is cheap, so ask for a [`Report`] only when its [`Update`] says there is news.
//!
//! ```no_run
//! use phca::telemetry::{Log, LogSource, ReadOptions};
//! use phca::{Estimator, Row, TrackOptions, Tracker};
//!
//! let plan = phca::store::load("camera.phca", None)?;
//! let source = LogSource::new("camera.csv", std::fs::File::open("camera.csv")?);
//! let mut log = Log::open(plan.model(), vec![source], &ReadOptions::default())?;
//! let mut tracker = Tracker::new(&plan, TrackOptions::default())?;
//! let mut row = Row::new(plan.model());
//! while log.read(&mut row)? {
//!     if tracker.step(&row)?.changed {
//!         let report = tracker.report();
//!         println!("step {}: {:?}", report.step, report.estimates[0].faults);
//!     }
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! | to | use |
//! |---|---|
//! | Read a model from text, or from files | [`language`], [`livingstone`], [`store`] |
//! | Turn logs or live samples into rows | [`telemetry`] |
//! | Print reports as the command does | [`output`] |
//! | Find the commands that restore the plant | [`recovery`] |
//! | Fit a model to logs, or score it against labels | [`learning`] |
//! | Make logs | [`simulation`] |
//! | Explain a diagnosis, or study a design | [`analysis`], [`picture`] |
//! | Look at a model's parts and signals | [`model`] |
//!
//! The features `cli`, `language`, `learning` and `pictures` are on by default. Without `language`, only plans
//! load.
//!
//! Later releases may add fields to the structs of options, so end each with `..Default::default()`.

#![warn(missing_docs)]

// Some of its workings serve only the pictures.
#[cfg_attr(not(feature = "pictures"), allow(dead_code, unused_imports))]
pub mod analysis;
#[doc(hidden)]
pub mod choice;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;
#[doc(hidden)]
pub mod internal;
#[cfg(feature = "learning")]
pub mod learning;
pub mod output;
#[cfg(feature = "pictures")]
pub mod picture;
pub mod recovery;
#[doc(hidden)]
pub mod run;
#[cfg(feature = "cli")]
mod scenario;
pub mod store;

#[doc(inline)]
pub use phca_engine::{
    Alert, Ambiguity, Approach, Belief, BeliefOptions, Cause, DEFAULT_BEST, Distinct, Estimate,
    Estimator, Fault, FaultSets, Finding, Latent, MethodKind, Order, Plan, Report, Standing,
    Status, TrackOptions, Tracker, Update, WindowSize, simulation,
};
use phca_engine::{compiler, estimator};
#[cfg(feature = "language")]
#[doc(inline)]
pub use phca_language::{language, livingstone};
use phca_model::error;
#[doc(inline)]
pub use phca_model::{
    Diagnostic, Error, ErrorKind, Model, Place, Result, Row, Scoring, Severity, model,
};
use phca_solver as solver;
#[doc(inline)]
pub use phca_telemetry as telemetry;
