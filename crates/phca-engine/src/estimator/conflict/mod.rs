//! The fewest readings to set aside when nothing explains a row, and the error if none will do.
//!
//! The filter can only try rows, so it tries the readings near a violation. The searches have the
//! row's constraints as clauses, so they ask the solver.

mod nearby;
mod solved;

pub(super) use nearby::{Attempt, smallest_conflict};
pub(super) use solved::{Concessions, stuck_at};

use crate::model::{Constraint, SignalId};
use crate::{Diagnostic, Error, ErrorKind, Model, Row};

/// The most causes that the error for a stuck model shows.
const MAX_CAUSES: usize = 8;

pub(super) fn without(row: &Row, signals: &[SignalId]) -> Row {
    let mut row = row.clone();
    signals.iter().for_each(|&signal| row.set(signal, None));
    row
}

/// Takes readings out of a conflict wherever the row still fits without the rest. It goes by
/// halves, since most of a long list is innocent, and stops if `fits` gives no answer.
pub(super) fn shrink(
    conflict: &mut Vec<SignalId>,
    mut fits: impl FnMut(&[SignalId]) -> Option<bool>,
) {
    let mut runs = vec![conflict.clone()];
    while let Some(run) = runs.pop().filter(|_| conflict.len() > 1) {
        let rest: Vec<SignalId> =
            conflict.iter().copied().filter(|signal| !run.contains(signal)).collect();
        match fits(&rest) {
            Some(true) => *conflict = rest,
            Some(false) if run.len() == 1 => {}
            Some(false) => runs.extend(run.chunks(run.len().div_ceil(2)).map(Vec::from)),
            None => return,
        }
    }
}

/// The error for a step that nothing fits, even with no readings.
fn stuck(model: &Model, step: u64, mut causes: Vec<Diagnostic>) -> Error {
    causes.dedup();
    causes.truncate(MAX_CAUSES);
    let message = format!("the model is stuck at step {step}: no marking fits, whatever is read");
    ErrorKind::Stuck.error(message).because(&causes, &model.sources)
}

fn unmet(model: &Model, constraint: &Constraint) -> Diagnostic {
    let owner = constraint.location.or(constraint.part.map(|part| model.parts[part].body));
    let owner = owner.map_or(String::new(), |id| format!(" of `{}`", model.locations[id].name));
    let message = format!("this constraint{owner} is among those that cannot all hold");
    Diagnostic::error(constraint.span, message)
}
