//! Conflicts found by the solver.

use super::{Tries, unmet};
use crate::compiler::Window;
use crate::estimator::method::Fit;
use crate::model::SignalId;
use crate::solver::{Lit, Optimizer, Problem, Sat, Variable, Work};
use crate::{Diagnostic, Model, Result, Row};

/// How many sets of readings are tried in order of size, before settling for a minimal one.
const ATTEMPTS: usize = 64;

/// The sets of readings without which a problem has a solution, smallest first.
pub(in crate::estimator) struct Concessions {
    optimizer: Optimizer,
    signals: Vec<SignalId>,
    /// By reading, whether it is set aside.
    flags: Vec<Variable>,
}

impl Concessions {
    /// Each reading comes with the statement that it is right. Of sets of one size, those that
    /// allow most of the `favoured` statements come first.
    pub fn new(mut problem: Problem, readings: &[(SignalId, Lit)], favoured: &[Lit]) -> Self {
        let mut flags = Vec::new();
        for &(_, right) in readings {
            let set_aside = problem.variable(2);
            problem.require([right, set_aside.is(1)]);
            problem.prefer([set_aside.is(0)], 1.0);
            flags.push(set_aside);
        }
        favoured.iter().for_each(|&lit| problem.prefer([lit], 0.5 / favoured.len() as f64));
        let signals = readings.iter().map(|&(signal, _)| signal).collect();
        Self { optimizer: Optimizer::new(&problem), signals, flags }
    }

    /// The next set, unless it has more than `most` readings.
    fn next(&mut self, most: Option<usize>) -> Option<Vec<SignalId>> {
        let ceiling = most.map_or(f64::INFINITY, |most| most as f64 + 0.75);
        let solution = self.optimizer.best(ceiling, &mut Work::unlimited())?;
        self.optimizer.exclude(&solution, &self.flags);
        let readings = self.signals.iter().zip(&self.flags);
        Some(readings.filter(|(_, flag)| solution.holds(flag.is(1))).map(|(&id, _)| id).collect())
    }
}

impl Tries<'_> {
    /// The cheapest of the smallest sets of readings without which the row fits.
    pub(super) fn conceded(&mut self, mut concessions: Concessions) -> Result<Vec<SignalId>> {
        let mut cheapest = None::<(Vec<SignalId>, f64)>;
        for _ in 0..ATTEMPTS {
            let size = cheapest.as_ref().map(|(known, _)| known.len());
            let Some(chosen) = concessions.next(size) else { break };
            // The whole row has been tried.
            if chosen.is_empty() {
                continue;
            }
            let cost = match self.without(&chosen)? {
                Fit::Fits => 0.0,
                Fit::FitsAt(cost) => cost,
                Fit::Fails(_) => f64::INFINITY,
            };
            if cost < cheapest.as_ref().map_or(f64::INFINITY, |(_, known)| *known) {
                cheapest = Some((chosen, cost));
            }
            if cost <= 0.0 || (self.budget.is_cut_short() && cheapest.is_some()) {
                break;
            }
        }
        if let Some((chosen, _)) = cheapest {
            return Ok(chosen);
        }
        self.must_fit_without(&concessions.signals)?;
        self.budget.cut_short_if(true);
        self.shrink(concessions.signals)
    }
}

/// What cannot hold in a window whose last stage cannot take a row's commands.
pub(in crate::estimator) fn causes_in(
    model: &Model,
    mut window: Window,
    row: &Row,
) -> Vec<Diagnostic> {
    let switches = window.add_switched_row(row);
    let mut sat = Sat::of(&window.problem);
    sat.allows(&switches.iter().map(|&(switch, _)| switch).collect::<Vec<_>>());
    let blamed = switches.iter().filter(|(switch, _)| sat.core().contains(switch));
    blamed.map(|(_, constraint)| unmet(model, constraint)).collect()
}
