//! Model-based diagnosis: what is wrong with a machine, and since when.
//!
//! A [`Model`] describes a machine, which is called the plant. Compile it into a [`Plan`] once.
//! Then give a [`Tracker`] one [`Row`] of commands and readings for each step, and it finds the
//! faults that the readings show. A [`Belief`] gives every fault's probability instead. Each is an
//! [`Estimator`], and does no I/O. A step costs less than a report, so ask for a [`Report`] only
//! when the step's [`Update`] says that the diagnosis has changed.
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
//! | Simulate a model, to make logs | [`simulation`] |
//! | Explain a diagnosis, or study a design | [`analysis`], [`picture`] |
//! | Look at a model's parts and signals | [`model`] |
//!
//! # Terms
//!
//! - A **location** is a mode or a fault of a part. A composite location has others inside it, and
//!   a primitive has none.
//! - A **marking** is the state at one step: the primitives that the parts are in, which are said
//!   to be marked.
//! - A **history**, or trajectory, is a marking for each step. Its **weight** says how well it fits
//!   the model and the log.
//! - A **finding** is one problem that the readings point to, with its alternative causes.
//! - A **latent** fault is probable because it has had time to happen unseen, but not suspected.
//! - An **estimate** is one candidate answer in a report. The best is the **leader**, and the
//!   others are its rivals.
//! - The **window** is the latest rows of a history, which may still be revised. The **horizon** is
//!   its length in transitions.
//! - A model is **stuck** if no history fits, even with a row's readings left out.
//! - **The papers** are Mikaelian's thesis (MIT, 2005), and Martin, Ingham and Williams (DX-05).
//!
//! # Features and compatibility
//!
//! The features `cli`, `formats`, `language`, `learning` and `pictures` are on by default. Without
//! `language`, only compiled plans can be loaded.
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
