//! From a diagnosis to the commands that restore the plant. docs/recover.md gives the method.
//!
//! | job | files |
//! |---|---|
//! | Write one step of the piece of the plant that matters as clauses | `plant`, `system` |
//! | List the states that it may be in, and follow their probabilities | `origin`, `forecast` |
//! | Find the cheapest commands that work from some states | `search/` |
//! | Find tests that tell states apart | `separate`, `rivals` |
//! | Choose what to advise | `advice/` |
//! | Say it | `answer`, `text` |

mod advice;
mod answer;
mod forecast;
mod origin;
mod plant;
mod probe;
mod rivals;
mod search;
mod separate;
mod system;
mod text;

use std::cell::Cell;

use advice::Advisor;
pub use answer::*;
use origin::{MOST_WORLDS, Origin};
use plant::Plant;
pub use rivals::{Rival, Test, Tester};

use crate::estimator::Present;
pub use crate::estimator::tracking_for_recovery;
use crate::model::Expr;
use crate::{ErrorKind, Estimator, Plan, Result};

/// The work that the searches may do in all, unless asked otherwise.
const DEFAULT_WORK: u64 = 2_000_000;

/// What a recovery is asked for.
#[derive(Debug, Clone)]
pub struct Question {
    pub goal: Expr,
    /// Conditions that must be false at every step, from the first to the goal's.
    pub avoid: Vec<Expr>,
    pub max_work: Option<u64>,
    /// The most steps in a sequence.
    pub max_steps: Option<usize>,
    /// Whether the first commands go in the estimator's last row, in place of that row's own.
    pub replaces_commands: bool,
    /// Leaves every search to the solver, for the tests of that.
    pub solver_only: bool,
}

impl Question {
    pub fn new(goal: Expr) -> Self {
        Self {
            goal,
            avoid: Vec::new(),
            max_work: None,
            max_steps: None,
            replaces_commands: false,
            solver_only: false,
        }
    }

    /// The advice from where an estimator stands, or else from the model's start.
    pub fn answer(&self, plan: &Plan, estimator: Option<&mut dyn Estimator>) -> Result<Recovery> {
        let danger = if self.avoid.is_empty() {
            Expr::Constant(false)
        } else {
            Expr::Or(self.avoid.clone())
        };
        if !plan.model().is_sound(&self.goal) || !plan.model().is_sound(&danger) {
            return Err(ErrorKind::Usage.error("the condition does not belong to this model"));
        }
        let plant = Plant::new(plan, &[&self.goal, &danger]);
        let present = estimator.map(|estimator| Present::of(plan, estimator, MOST_WORLDS));
        let mut origin = match present.transpose()?.flatten() {
            Some(present) => Origin::at_present(&plant, &present),
            None => Origin::at_start(&plant),
        };
        if self.replaces_commands && origin.events.pop().is_some() {
            origin.step -= 1;
        }
        let (goal, danger, left) = (&self.goal, &danger, &Cell::new(self.work()));
        Advisor { plant: &plant, origin: &origin, question: self, goal, danger, left }.recover()
    }

    fn work(&self) -> u64 {
        self.max_work.unwrap_or(DEFAULT_WORK)
    }
}
