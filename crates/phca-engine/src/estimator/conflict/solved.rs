//! Conflicts found by the solver.

use super::{stuck, unmet};
use crate::compiler::Window;
use crate::model::SignalId;
use crate::solver::{Lit, Optimizer, Problem, Sat, Variable, Work};
use crate::{Error, Model, Row};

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
    pub fn next(&mut self, most: Option<usize>) -> Option<Vec<SignalId>> {
        let ceiling = most.map_or(f64::INFINITY, |most| most as f64 + 0.75);
        let solution = self.optimizer.best(ceiling, &mut Work::unlimited())?;
        self.optimizer.exclude(&solution, &self.flags);
        let readings = self.signals.iter().zip(&self.flags);
        Some(readings.filter(|(_, flag)| solution.holds(flag.is(1))).map(|(&id, _)| id).collect())
    }
}

/// The error for a window whose last stage cannot take a row's commands.
pub(in crate::estimator) fn stuck_at(
    model: &Model,
    step: u64,
    mut window: Window,
    row: &Row,
) -> Error {
    let switches = window.add_switched_row(row);
    let mut sat = Sat::of(&window.problem);
    sat.allows(&switches.iter().map(|&(switch, _)| switch).collect::<Vec<_>>());
    let blamed = switches.iter().filter(|(switch, _)| sat.core().contains(switch));
    stuck(model, step, blamed.map(|(_, constraint)| unmet(model, constraint)).collect())
}
