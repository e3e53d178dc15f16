//! Which rows of a log get a report.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::analysis::{note_remaining, test_latent};
use crate::{Estimator, Plan, Report, Result, Row};

/// Which rows get a report.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Reporting {
    /// The first row, the last, and each where the diagnosis changes.
    #[default]
    Changes,
    /// Every row.
    Every,
    /// The last row.
    Last,
}

/// Feeds a log to an estimator, and builds only the reports that are due.
///
/// ```
/// use phca::output::{Format, Monitor, Printer, Reporting};
/// use phca::{Plan, Row, Tracker};
///
/// let plan = Plan::compile(phca::language::parse("door.phca", "observe open: bool;")?)?;
/// let tracker = Tracker::new(&plan, Default::default())?;
/// let mut monitor = Monitor::new(Box::new(tracker), Reporting::Changes);
/// let mut reports = Vec::new();
/// for _ in 0..10 {
///     reports.extend(monitor.feed(&Row::new(plan.model()))?);
/// }
/// reports.extend(monitor.finish());
/// assert_eq!(reports.len(), 2); // the first row and the last
/// print!("{}", Printer::new(Format::Text).render(&reports[1]));
/// # Ok::<(), phca::Error>(())
/// ```
pub struct Monitor {
    estimator: Box<dyn Estimator>,
    reporting: Reporting,
    /// Whether the latest row has had no report.
    unreported: bool,
    /// The steps that have had a provisional report, and so need a final one.
    promised: BTreeSet<u64>,
    adviser: Option<Adviser>,
}

/// What it takes to say how latent faults can be tested.
struct Adviser {
    plan: Plan,
    /// The latest row.
    row: Row,
    /// The faults that it has been said of.
    told: BTreeSet<String>,
}

impl Monitor {
    /// Follows a log with `estimator`.
    pub fn new(estimator: Box<dyn Estimator>, reporting: Reporting) -> Self {
        Self { estimator, reporting, unreported: false, promised: BTreeSet::new(), adviser: None }
    }

    /// Makes reports say how the likeliest latent faults could be tested, in their `test`. That
    /// takes a search, so it is done only in the first report that lists each fault, and in the one
    /// that [`Monitor::finish`] gives.
    #[must_use]
    pub fn with_tests(self, plan: &Plan) -> Self {
        let (plan, row) = (plan.clone(), Row::new(plan.model()));
        Self { adviser: Some(Adviser { plan, row, told: BTreeSet::new() }), ..self }
    }

    fn report(&mut self, is_last: bool) -> Report {
        let mut report = self.estimator.report();
        let Some(Adviser { plan, row, told }) = &mut self.adviser else { return report };
        note_remaining(plan, &mut report, &mut *self.estimator);
        if report.latent.iter().flatten().any(|one| is_last || !told.contains(&one.location)) {
            let now = (&*row, &self.estimator.leader_marking()[..]);
            test_latent(plan, &mut report, now, |fault| is_last || !told.contains(fault));
            told.extend(report.latent.iter().flatten().map(|one| one.location.clone()));
        }
        report
    }

    /// Takes the next row, and gives its report if one is due.
    pub fn feed(&mut self, row: &Row) -> Result<Option<Report>> {
        let update = self.estimator.step(row)?;
        if let Some(adviser) = &mut self.adviser {
            adviser.row.clone_from(row);
        }
        let due = self.promised.remove(&update.step)
            || match self.reporting {
                Reporting::Changes => update.changed,
                Reporting::Every => true,
                Reporting::Last => false,
            };
        self.unreported = !due;
        Ok(due.then(|| self.report(false)))
    }

    /// Promises a report on a later step, even if nothing changes there. Call it for each step that
    /// has had a provisional report, so that a final one follows.
    pub fn promise(&mut self, step: u64) {
        self.promised.insert(step);
    }

    /// Whether a step that had a provisional report still lacks its final one.
    pub fn has_promises(&self) -> bool {
        !self.promised.is_empty()
    }

    /// Takes back the first promised step that no row has reached, for when the log ends early. It
    /// returns that step, and the last row's report.
    pub fn take_promise(&mut self) -> Option<(u64, Report)> {
        self.promised.pop_first().map(|step| (step, self.estimator.report()))
    }

    /// Ends the log, and gives the last row's report unless it has had one.
    pub fn finish(&mut self) -> Option<Report> {
        std::mem::take(&mut self.unreported).then(|| self.report(true))
    }

    /// The estimator, as the last row left it.
    pub fn estimator(&self) -> &dyn Estimator {
        &*self.estimator
    }

    pub(crate) fn estimator_mut(&mut self) -> &mut dyn Estimator {
        &mut *self.estimator
    }
}
