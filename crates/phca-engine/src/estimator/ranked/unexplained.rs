//! The fewest readings to set aside when nothing fits a row.

use super::checker::statements;
use super::search::{Answers, Search};
use super::{RankTracker, WORK, Want};
use crate::compiler::Window;
use crate::compiler::flat::NEVER;
use crate::estimator::conflict::{Concessions, shrink, stuck_at, without};
use crate::model::{SignalId, SignalKind};
use crate::solver::Lit;
use crate::{Error, Result, Row};

/// How many sets of readings are tried in order of size, before settling for a minimal one.
const ATTEMPTS: usize = 64;

impl RankTracker {
    /// Whether a row fits some modes that each machine, taken alone, could be in.
    pub(super) fn might_fit(&mut self, row: &Row) -> bool {
        let unreachable = self.unreachable();
        self.state.line.checker.allows(&self.plant, row, unreachable.into_iter())
    }

    /// Statements that rule out the modes that the next step cannot have.
    fn unreachable(&self) -> Vec<Lit> {
        let reachable = &self.state.line.layer(self.state.line.next()).reachable;
        let others = (0..self.plant.modes.len()).filter(|&mode| !reachable.has(mode));
        others.map(|mode| !self.plant.literals[mode]).collect()
    }

    /// A smallest set of the row's readings without which something fits it, and what does.
    /// `unsure` says that it is not proven that nothing fits the whole row.
    pub(super) fn relax(
        &mut self,
        row: &Row,
        want: Want,
        mut unsure: bool,
    ) -> Result<(Vec<SignalId>, Answers)> {
        let mut problem = self.plant.problem.clone();
        self.unreachable().into_iter().for_each(|lit| problem.require([lit]));
        let signals = &self.plan.model().signals;
        let (commands, readings): (Vec<_>, Vec<_>) = statements(&self.plant, row, 0..signals.len())
            .partition(|&(id, _)| matches!(signals[id].kind, SignalKind::Command { .. }));
        commands.into_iter().for_each(|(_, sent)| problem.require([sent]));
        // Of the smallest sets, those that let the leader stand come first, and the cheapest wins.
        let (leader, least) = self.leader();
        let favoured: Vec<Lit> = leader.iter().map(|mode| self.plant.literals[mode]).collect();
        let mut concessions = Concessions::new(problem, &readings, &favoured);
        let mut cheapest = None::<(Vec<SignalId>, Answers)>;
        for _ in 0..ATTEMPTS {
            let size = cheapest.as_ref().map(|(known, _)| known.len());
            let Some(chosen) = concessions.next(size) else { break };
            // The whole row has been tried.
            if chosen.is_empty() {
                continue;
            }
            let answers = self.answer(&without(row, &chosen), want);
            let cost = answers.least();
            unsure |= answers.hurried;
            if cost < cheapest.as_ref().map_or(NEVER, |(_, known)| known.least()) {
                cheapest = Some((chosen, answers));
            }
            if cost <= least || (unsure && cheapest.is_some()) {
                break;
            }
        }
        if let Some((chosen, answers)) = cheapest {
            return Ok((chosen, Answers { hurried: unsure, ..answers }));
        }
        let mut chosen: Vec<SignalId> = readings.iter().map(|&(id, _)| id).collect();
        let mut answers = self.answer(&without(row, &chosen), want);
        if answers.found.is_empty() {
            return Err(self.stuck(row));
        }
        shrink(&mut chosen, |rest| {
            let more = self.answer(&without(row, rest), want);
            let fits = !more.found.is_empty();
            if fits {
                answers = more;
            }
            Some(fits)
        });
        Ok((chosen, Answers { hurried: true, ..answers }))
    }

    /// The error when nothing fits a row's commands. It says what the cheapest marking breaks.
    fn stuck(&mut self, row: &Row) -> Error {
        let (step, line) = (self.state.line.next(), &mut self.state.line);
        Search::new(&self.plant, line, step).carry(1, WORK);
        let arrival = line.layer(step).arrivals.iter().min_by_key(|arrival| arrival.cost);
        let marking = self.plant.marking(arrival.map_or(&self.plant.start.0, |first| &first.modes));
        let state = self.plan.encoding().states.encode(&marking);
        stuck_at(self.plan.model(), step, Window::new(&self.plan, &[(&state, 0.0)], 0), row)
    }
}
