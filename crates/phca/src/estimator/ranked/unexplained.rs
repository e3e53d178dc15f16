//! The fewest readings to set aside when nothing fits a row.

use super::checker::statements;
use super::search::Answers;
use super::{RankTracker, Want};
use crate::compiler::flat::NEVER;
use crate::model::{SignalId, SignalKind};
use crate::solver::{Lit, Optimizer, Work};
use crate::{Result, Row};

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

    /// The row without a smallest set of its readings such that something fits it, and what does.
    /// `unsure` says that it is not proven that nothing fits the whole row.
    pub(super) fn relax(
        &mut self,
        row: &Row,
        want: Want,
        mut unsure: bool,
    ) -> Result<(Row, Answers)> {
        let (mut problem, mut readings, mut flags) =
            (self.plant.problem.clone(), Vec::new(), Vec::new());
        self.unreachable().into_iter().for_each(|lit| problem.require([lit]));
        for (signal, lit) in statements(&self.plant, row, 0..row.cells().len()) {
            if let SignalKind::Command { .. } = self.plan.model().signals[signal].kind {
                problem.require([lit]);
                continue;
            }
            let set_aside = problem.variable(2);
            problem.require([lit, set_aside.is(1)]);
            problem.prefer([set_aside.is(0)], 1.0);
            readings.push(signal);
            flags.push(set_aside);
        }
        let without = |signals: &[SignalId]| {
            let mut rest = row.clone();
            signals.iter().for_each(|&signal| rest.set(signal, None));
            rest
        };
        // Of the smallest sets, those that let the leader stand come first, and the cheapest wins.
        let (leader, least) = self.leader();
        let slight = 0.5 / self.plant.machines.len() as f64;
        leader.iter().for_each(|mode| problem.prefer([self.plant.literals[mode]], slight));
        let mut optimizer = Optimizer::new(&problem);
        let (mut ceiling, mut cheapest) = (f64::INFINITY, None::<(Row, Answers)>);
        for _ in 0..ATTEMPTS {
            let Some(solution) = optimizer.best(ceiling, &mut Work::unlimited()) else { break };
            optimizer.exclude(&solution, &flags);
            let chosen = readings.iter().zip(&flags).filter(|(_, flag)| solution.holds(flag.is(1)));
            let chosen: Vec<_> = chosen.map(|(&signal, _)| signal).collect();
            // The whole row has been tried.
            if chosen.is_empty() {
                continue;
            }
            let rest = without(&chosen);
            let answers = self.answer(&rest, want);
            let cost = answers.least();
            unsure |= answers.hurried;
            if cost < cheapest.as_ref().map_or(NEVER, |(_, known)| known.least()) {
                (ceiling, cheapest) = (chosen.len() as f64 + 0.75, Some((rest, answers)));
            }
            if cost <= least || (unsure && cheapest.is_some()) {
                break;
            }
        }
        if let Some((rest, answers)) = cheapest {
            return Ok((rest, Answers { hurried: unsure, ..answers }));
        }
        let mut rest = without(&readings);
        let mut answers = self.answer(&rest, want);
        if answers.found.is_empty() {
            return Err(self.stuck(&rest));
        }
        for &signal in &readings {
            rest.set(signal, row.get(signal));
            match self.answer(&rest, want) {
                more if more.found.is_empty() => rest.set(signal, None),
                more => answers = more,
            }
        }
        Ok((rest, Answers { hurried: true, ..answers }))
    }
}
