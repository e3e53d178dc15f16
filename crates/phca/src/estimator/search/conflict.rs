//! What to set aside when no trajectory fits a row.

use super::{Search, session};
use crate::model::{SignalId, SignalKind};
use crate::solver::{HARD, Lit, Optimizer, Problem, Sat, Work};
use crate::{Error, Result};

impl Search {
    /// Empties a smallest set of the last row's readings without which some trajectory fits.
    pub(super) fn set_aside(&mut self) -> Result<Vec<SignalId>> {
        let model = self.plan.model();
        let last = self.memory.entries.len() - 1;
        let row = &mut self.memory.entries[last].row;
        let mut readings = Vec::new();
        for (id, signal) in model.signals.iter().enumerate() {
            if let (SignalKind::Reading { noise: 0.0 }, Some(read)) = (signal.kind, row.get(id)) {
                readings.push((id, read));
                row.set(id, None);
            }
        }
        let window = session::window(&self.plan, &self.memory, self.has_stages(), usize::MAX);
        let agrees = |&(id, read): &(SignalId, u16)| -> Lit {
            window.values[model.signals[id].variable].is(read.into())
        };
        let mut problem: Problem = window.problem.hard_part();
        readings.iter().for_each(|reading| problem.prefer([agrees(reading)], 1.0));
        let solution = Optimizer::new(&problem).best(HARD, &mut Work::unlimited());
        let solution = solution.ok_or_else(|| self.stuck())?;
        let (kept, aside): (Vec<_>, Vec<_>) =
            readings.iter().partition(|r| solution.holds(agrees(r)));
        kept.iter().for_each(|&&(id, read)| self.memory.entries[last].row.set(id, Some(read)));
        Ok(aside.into_iter().map(|&(id, _)| id).collect())
    }

    /// The error for a last row that nothing fits, even with its readings set aside.
    pub(super) fn stuck(&self) -> Error {
        let last = self.memory.entries.len() - 1;
        let mut window = session::window(&self.plan, &self.memory, self.has_stages(), last);
        if self.has_stages() && last > 0 {
            window.add_step();
        }
        let switches = window.add_switched_row(&self.memory.entries[last].row);
        let mut sat = Sat::of(&window.problem);
        let assumed: Vec<Lit> = switches.iter().map(|&(switch, _)| switch).collect();
        sat.allows(&assumed);
        let blamed = switches.iter().filter(|(switch, _)| sat.core().contains(switch));
        let step = self.memory.steps;
        let message =
            format!("the model is stuck at step {step}: no marking fits, whatever is read");
        let note = |&(_, span)| {
            crate::Diagnostic::error(span, "this constraint is one that cannot be met")
        };
        let notes: Vec<_> = blamed.take(8).map(note).collect();
        let notes = crate::Diagnostic::render(&notes, &self.plan.model().sources);
        Error::new(format!("{message}\n{notes}").trim_end())
    }
}
