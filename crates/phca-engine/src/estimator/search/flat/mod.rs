//! Tracking for flat models under rank scoring, by a search over the whole log that is never
//! started afresh.
//!
//! With hard constraints, and failures that cost the same whenever they come, only the states that
//! some conflict calls for need to be carried. A costlier one waits at the step where it arose,
//! and catches up if later rows rule out the cheaper ones.

mod answer;
mod astar;
mod belief;
mod checker;
mod method;
mod moves;
mod obstacle;
mod onsets;
mod restart;
#[cfg(test)]
mod tests;
mod timeline;
mod unexplained;

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Purpose;
use crate::compiler::flat::{self, Cost, Facts, NEVER, Plant};
use crate::estimator::budget::Budget;
use crate::model::SignalKind;
use crate::{Distinct, Plan, Row, TrackOptions};
use astar::{AStar, Answers, Goal};
use timeline::{Node, Timeline};

/// The fewest rows that can be reconsidered, memory allowing. At twice that, half are forgotten.
const WINDOW: u64 = 1024;
/// The most nodes that the timeline holds before its older half is forgotten.
const MOST_NODES: usize = 400_000;
/// How many states are brought out of the rows that are forgotten.
const CARRIED: usize = 64;
/// The work that a search may do before it settles for answers that are not proven.
const WORK: u64 = 200_000;

/// What each answer adds to that, so that a long list can be asked for.
const WORK_PER_ANSWER: u64 = 100;
/// The most answers that are found in order to describe a tie for the lead.
const MOST_TIES: usize = 256;
/// How many diagnoses a posterior is made from, and how many if they all tie.
const DIAGNOSES: (usize, usize) = (256, 4096);
/// The most by which the leader may outweigh one of them.
const REACH: f64 = 1e6;

/// How much is asked about a row.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Want {
    Leader,
    Report,
    /// The markings that have no needless fault, for a posterior.
    Diagnoses,
}

/// Follows a log.
#[derive(Clone)]
pub(super) struct FlatSearch {
    plan: Plan,
    plant: Arc<Plant>,
    options: TrackOptions,
    purpose: Purpose,
    window: u64,
    state: State,
    /// The rows tried at this step, each with what it gave. A second search could break a tie
    /// differently.
    tries: Vec<(Row, Answers)>,
    /// What a try is for. In a preview, its answers are the report's.
    want: Want,
    previewed: Option<(Taken, Answers)>,
}

/// All that changes with the rows.
#[derive(Clone, Serialize, Deserialize)]
struct State {
    line: Timeline,
    last: Option<Taken>,
}

/// A row, and what was made of it.
#[derive(Clone, Serialize, Deserialize)]
struct Taken {
    /// Without the readings that were set aside.
    row: Row,
    leader: (Facts, Node),
    hurried: bool,
}

impl FlatSearch {
    /// Starts before the first row, unless the model is of another kind.
    pub fn new(plan: &Plan, options: &TrackOptions, purpose: Purpose) -> Option<Self> {
        let plant = plan.flat()?.clone();
        let state = State { line: Timeline::new(&plant), last: None };
        Some(Self {
            plan: plan.clone(),
            plant,
            options: options.clone(),
            purpose,
            window: WINDOW,
            state,
            tries: Vec::new(),
            want: Want::Leader,
            previewed: None,
        })
    }

    /// The row with each command that is not sent at its default.
    fn completed(&self, row: &Row) -> Row {
        let model = self.plan.model();
        let mut row = row.clone();
        for &signal in &self.plant.steering {
            if let SignalKind::Command { default } = model.signals[signal].kind {
                row.set(signal, row.get(signal).or(Some(default)));
            }
        }
        row
    }

    /// The modes and the cost of the last leader.
    fn leader(&self) -> (Facts, Cost) {
        let last = self.state.last.as_ref().map(|last| (last.leader.0.clone(), last.leader.1.cost));
        let first = &self.state.line.layer(self.state.line.first).arrivals;
        last.unwrap_or_else(|| (first[0].modes.clone(), first[0].cost))
    }

    /// The best states that fit `row` as the next.
    fn fitting(&mut self, row: &Row, budget: &mut Budget) -> Answers {
        let step = self.state.line.next();
        let slot = self.state.line.checker.slot(&self.plant, row);
        // A search would take long to learn that nothing fits, so first ask the solver.
        let (last, _) = self.leader();
        let is_plain = last.is_within(&self.state.line.layer(step).reachable)
            && self.state.line.checker.check(&self.plant, slot, &last).is_none();
        if is_plain || self.might_fit(row) {
            let answers = self.rank(step, row, None, self.want, budget);
            // A history that has been given up might have fitted.
            let is_unsure = answers.found.is_empty() && self.state.line.floor < NEVER;
            Answers { hurried: answers.hurried || is_unsure, ..answers }
        } else {
            Answers::default()
        }
    }

    fn rank(
        &mut self,
        step: u64,
        row: &Row,
        leader: Option<&(Facts, Node)>,
        want: Want,
        budget: &mut Budget,
    ) -> Answers {
        let (plant, line) = (&*self.plant, &mut self.state.line);
        let (best, ties, within) = match want {
            Want::Leader => (1, 0, None),
            Want::Report => (self.options.limit(), MOST_TIES, self.options.within),
            Want::Diagnoses => (DIAGNOSES.0, DIAGNOSES.1, Some(REACH)),
        };
        let goal = Goal {
            best,
            ties,
            slack: within.map_or(NEVER, |ratio| flat::cost(1.0 / ratio).min(NEVER) + flat::TIE),
            needless: want != Want::Diagnoses,
            distinct: if self.options.distinct == Distinct::States {
                &plant.all_modes
            } else {
                &plant.faults
            },
            work: WORK,
            work_per_answer: WORK_PER_ANSWER,
        };
        let slot = line.checker.slot(plant, row);
        AStar::new(plant, line, step).rank(slot, leader, goal, budget)
    }

    /// Keeps memory bounded, by forgetting the older half of the rows when there are too many.
    fn make_room(&mut self) {
        let line = &mut self.state.line;
        let rows = line.next() - line.first;
        if rows >= 2 * self.window || (line.size > MOST_NODES && rows >= 2) {
            let cut = line.first + rows / 2;
            AStar::new(&self.plant, line, cut).carry(CARRIED, CARRIED as u64 * (rows + 16));
            line.summarise(&self.plant, cut);
            line.forget(cut);
        }
        if line.checker.size() as u64 > 4 * self.window {
            line.tidy();
        }
    }
}
