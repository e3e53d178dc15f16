//! What to set aside when no trajectory fits a row.

use super::{Search, session};
use crate::estimator::conflict::{Concessions, stuck_at, without};
use crate::model::{SignalId, SignalKind};
use crate::{Error, Result};

impl Search {
    /// Empties a smallest set of the last row's readings without which some trajectory fits.
    pub(super) fn set_aside(&mut self) -> Result<Vec<SignalId>> {
        let model = self.plan.model();
        let last = self.memory.entries.len() - 1;
        let whole = self.memory.entries[last].row.clone();
        let mut readings = Vec::new();
        for (id, signal) in model.signals.iter().enumerate() {
            if let (SignalKind::Reading { noise: 0.0 }, Some(read)) = (signal.kind, whole.get(id)) {
                readings.push((id, read));
                self.memory.entries[last].row.set(id, None);
            }
        }
        let window = session::window(&self.plan, &self.memory, self.has_stages(), usize::MAX);
        let right = |&(id, read): &(SignalId, u16)| {
            (id, window.values[model.signals[id].variable].is(read.into()))
        };
        let readings: Vec<_> = readings.iter().map(right).collect();
        let aside = Concessions::new(window.problem.hard_part(), &readings, &[]).next(None);
        let aside = aside.ok_or_else(|| self.stuck())?;
        self.memory.entries[last].row = without(&whole, &aside);
        Ok(aside)
    }

    /// The error for a last row that nothing fits, even with its readings set aside.
    pub(super) fn stuck(&self) -> Error {
        let last = self.memory.entries.len() - 1;
        let mut window = session::window(&self.plan, &self.memory, self.has_stages(), last);
        if self.has_stages() && last > 0 {
            window.add_step();
        }
        stuck_at(self.plan.model(), self.memory.steps, window, &self.memory.entries[last].row)
    }
}
