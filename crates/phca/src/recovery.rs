//! From a diagnosis to the commands that restore the plant. It only advises, and sends nothing.
//!
//! ```
//! use phca::recovery::{RecoverOptions, recover};
//! use phca::{Estimator, Plan, Row, TrackOptions, Tracker};
//!
//! let text = "import std.valve;
//!             command order: ValveOrder = none;
//!             observe flow: bool;
//!             part valve = Valve(true, order, flow, travel = 2);";
//! let plan = Plan::compile(phca::language::parse("pipe.phca", text)?)?;
//! let mut tracker = Tracker::new(&plan, TrackOptions::default())?;
//! tracker.step(&Row::new(plan.model()))?;
//! let options = RecoverOptions { goal: Some("flow".into()), ..Default::default() };
//! let recovery = recover(&plan, Some(&mut tracker), &options)?;
//! assert!(recovery.certain && recovery.optimal);
//! assert_eq!((recovery.steps.len(), &*recovery.steps[0]["order"]), (3, "open"));
//! # Ok::<(), phca::Error>(())
//! ```

#[doc(hidden)]
pub use phca_engine::recovery::Question;
use phca_engine::recovery::tracking_for_recovery;
#[doc(inline)]
pub use phca_engine::recovery::{Branch, Partial, Recovery, RecoveryStatus, Values};

use crate::model::Expr;
use crate::telemetry::Log;
use crate::{ErrorKind, Estimator, Model, Plan, Result, Row, Tracker};

/// What [`recover`] is asked for. A condition is written as in a model, with full names. Without the
/// feature `language`, it must be the name of a goal or a hazard.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct RecoverOptions {
    /// The condition to make true. Left out, it is the model's only goal.
    pub goal: Option<String>,
    /// Conditions that must be false at every step, from the first to the goal's.
    pub avoid: Vec<String>,
    /// The work that the search may do, in the solver's calls and conflicts: 2 million if left out.
    pub max_work: Option<u64>,
}

/// Finds the cheapest commands that reach a goal. They begin at the step after the estimator's
/// last row, or with no estimator, at the model's start. The estimator's later reports do not
/// change.
pub fn recover(
    plan: &Plan,
    estimator: Option<&mut dyn Estimator>,
    options: &RecoverOptions,
) -> Result<Recovery> {
    options.question(plan.model())?.answer(plan, estimator)
}

/// Tracks a log to its end, showing each row and each note on the way, and recovers from there.
#[doc(hidden)]
pub fn recover_after(
    plan: &Plan,
    mut log: Log,
    options: &RecoverOptions,
    mut show: impl FnMut(&Row),
    mut note: impl FnMut(String),
) -> Result<Recovery> {
    let question = options.question(plan.model())?;
    let mut tracker = Tracker::new(plan, tracking_for_recovery(plan)?)?;
    let mut row = Row::new(plan.model());
    loop {
        let more = log.read(&mut row);
        log.take_notes().into_iter().for_each(&mut note);
        if !more? {
            return question.answer(plan, Some(&mut tracker));
        }
        tracker.step(&row).map_err(|error| log.locate(error))?;
        show(&row);
    }
}

/// The command's JSON output, with no line ending.
#[doc(hidden)]
pub fn to_json(recovery: &Recovery) -> String {
    serde_json::to_string(recovery).expect("it is plain data")
}

impl RecoverOptions {
    fn question(&self, model: &Model) -> Result<Question> {
        let goal = match (&self.goal, &model.goals[..]) {
            (Some(text), _) => condition(model, "the goal", text)?,
            (None, [only]) => only.condition.clone(),
            (None, []) => {
                let error = ErrorKind::Usage.error("no goal is given, and the model names none");
                return Err(error.with_hint("give a condition as the goal"));
            }
            (None, several) => {
                let names: Vec<_> = several.iter().take(8).map(|goal| &*goal.name).collect();
                let error = ErrorKind::Usage.error("no goal is given, and the model names several");
                return Err(error.with_hint(format!("give one, such as {}", names.join(", "))));
            }
        };
        let mut question = Question { max_work: self.max_work, ..for_goal(model, goal) };
        for text in &self.avoid {
            question.avoid.push(condition(model, "what to avoid", text)?);
        }
        Ok(question)
    }
}

/// The question for a goal. The bare `progress` of a Livingstone 2 model is no real command.
pub(crate) fn for_goal(model: &Model, goal: Expr) -> Question {
    let progress = model.signal("progress").map(|id| model.signals[id].variable);
    let bare = progress.filter(|&variable| model.values(variable) == ["guarded", "bare"]);
    Question { avoid: Vec::from_iter(bare.map(|own| Expr::Is(own, 1))), ..Question::new(goal) }
}

#[cfg(feature = "language")]
use crate::language::condition;

#[cfg(not(feature = "language"))]
fn condition(model: &Model, role: &str, text: &str) -> Result<Expr> {
    model.named_condition(text).cloned().ok_or_else(|| {
        let message = format!("{role}, `{text}`, is no goal or hazard of the model");
        ErrorKind::Usage.error(message).with_hint("this build of phca cannot read conditions")
    })
}
