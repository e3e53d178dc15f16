//! The fewest readings to set aside when nothing explains a row, and the error if none will do.
//!
//! A method only tries rows. The sets to try come from the solver if the method has the row's
//! constraints as clauses, and else from the readings nearest to the failure.

mod nearby;
mod solved;

pub(super) use nearby::{causes_at, readings_near};
pub(super) use solved::{Concessions, causes_in};

use super::budget::Budget;
use super::method::{Fit, Method};
use crate::model::{Constraint, PartId, SignalId};
use crate::{Diagnostic, Error, ErrorKind, Model, Plan, Result, Row};

/// The most causes that the error for a stuck model shows.
const MAX_CAUSES: usize = 8;
/// Numbers that put no hypothesis further behind than this, in log weight, underflow in no method.
const SAFE_EVIDENCE: f64 = 200.0;

/// Has a method take a row. Returns the readings that had to be set aside, and whether its numbers
/// had to be tempered.
pub(super) fn take(
    plan: &Plan,
    step: u64,
    method: &mut dyn Method,
    row: &Row,
    budget: &mut Budget,
) -> Result<(Vec<SignalId>, bool)> {
    let mut fit = method.try_row(row, budget)?;
    if !fit.fits() && row.evidence() > SAFE_EVIDENCE {
        if let Some(tempered) = temper(method, row, budget)? {
            budget.cut_short_if(true);
            method.take(&tempered, budget);
            return Ok((Vec::new(), true));
        }
        fit = method.try_row(row, budget)?;
    }
    let Fit::Fails(places) = fit else {
        method.take(row, budget);
        return Ok((Vec::new(), false));
    };
    let concessions = method.concessions(row);
    let mut tries = Tries { plan, step, method, whole: row, budget };
    let conflict = match concessions {
        Some(concessions) => tries.conceded(concessions)?,
        None => tries.nearby(places)?,
    };
    tries.must_fit_without(&conflict)?;
    method.take(&without(row, &conflict), budget);
    Ok((conflict, false))
}

/// No number rules anything out, but many far ones together weigh less than a float can hold. This
/// halves their evidence until the row fits, which keeps the order of the hypotheses that they weigh.
fn temper(method: &mut dyn Method, row: &Row, budget: &mut Budget) -> Result<Option<Row>> {
    let (evidence, mut power) = (row.evidence(), 1.0);
    while power * evidence > SAFE_EVIDENCE {
        power /= 2.0;
        let tempered = row.tempered(power);
        if method.try_row(&tempered, budget)?.fits() {
            return Ok(Some(tempered));
        }
    }
    Ok(None)
}

pub(super) fn without(row: &Row, signals: &[SignalId]) -> Row {
    let mut row = row.clone();
    signals.iter().for_each(|&signal| row.set(signal, None));
    row
}

/// The tries of a row that does not fit as a whole.
struct Tries<'a> {
    plan: &'a Plan,
    step: u64,
    method: &'a mut dyn Method,
    whole: &'a Row,
    budget: &'a mut Budget,
}

impl Tries<'_> {
    fn without(&mut self, signals: &[SignalId]) -> Result<Fit> {
        self.method.try_row(&without(self.whole, signals), self.budget)
    }

    /// The model is stuck unless the row fits without these readings.
    fn must_fit_without(&mut self, signals: &[SignalId]) -> Result<()> {
        if self.without(signals)?.fits() {
            return Ok(());
        }
        let causes = self.method.causes(&without(self.whole, signals));
        Err(stuck(self.plan.model(), self.step, causes))
    }

    /// Takes readings out of a conflict wherever the row still fits without the rest, while the
    /// budget lasts. It goes by halves, since most of a long list is innocent.
    fn shrink(&mut self, mut conflict: Vec<SignalId>) -> Result<Vec<SignalId>> {
        let mut runs = vec![conflict.clone()];
        while let Some(run) = runs.pop().filter(|_| conflict.len() > 1 && !self.budget.is_spent()) {
            let rest: Vec<SignalId> =
                conflict.iter().copied().filter(|signal| !run.contains(signal)).collect();
            if self.without(&rest)?.fits() {
                conflict = rest;
            } else if run.len() > 1 {
                runs.extend(run.chunks(run.len().div_ceil(2)).map(Vec::from));
            }
        }
        Ok(conflict)
    }
}

/// The error for a step that nothing fits, even with no readings.
fn stuck(model: &Model, step: u64, mut causes: Vec<Diagnostic>) -> Error {
    causes.dedup();
    causes.truncate(MAX_CAUSES);
    let message = format!("the model is stuck at step {step}: no marking fits, whatever is read");
    ErrorKind::Stuck.error(message).because(&causes, &model.sources)
}

pub(super) fn empty_start(model: &Model, part: PartId) -> Diagnostic {
    let part = &model.parts[part];
    let message = format!("`{}` enters a composite whose `start` marks nothing", part.name);
    Diagnostic::error(part.span, message)
}

pub(super) fn unmet(model: &Model, constraint: &Constraint) -> Diagnostic {
    let owner = constraint.location.or(constraint.part.map(|part| model.parts[part].body));
    let owner = owner.map_or(String::new(), |id| format!(" of `{}`", model.locations[id].name));
    let message = format!("this constraint{owner} is among those that cannot all hold");
    Diagnostic::error(constraint.span, message)
}
