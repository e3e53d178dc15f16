//! Drives a method through a log, and does all that is the same for every method.

use std::sync::{Arc, OnceLock};

use super::alerts::Alerts;
use super::budget::Budget;
use super::histories::Bound;
use super::method::{Answer, Headline, Method};
use super::reporter::Reporter;
use super::saved::{self, Outline, Saved, Shape};
use super::snapshot::Snapshot;
use super::{Report, Status, Update, choose, conflict, glance, search};
use crate::model::{Expr, LocationId, Signal, SignalId, SignalKind};
use crate::{Error, Plan, Result, Row};

/// A leader that is this near the bound, in log weight, differs from it only by rounding.
const ROUNDING: f64 = 1e-7;

#[derive(Clone)]
pub(super) struct Run {
    pub plan: Plan,
    pub method: Box<dyn Method>,
    /// Under the `prove` option, for as long as it has had every row.
    bound: Option<Bound>,
    shape: Shape,
    max_work: Option<u64>,
    alerts: Alerts,
    reporter: Reporter,
    /// How many rows have been taken.
    steps: u64,
    /// None until the method has taken a row.
    last: Option<Outcome>,
    failure: Option<Error>,
    /// Worked out when the run is first saved or resumed.
    outline: Arc<OnceLock<Outline>>,
    pub notes: Vec<String>,
    counts: Counts,
    /// Kept from a resume that lost something, until the next step.
    pub rerun: Option<Box<Rerun>>,
}

/// A resumed run's rows, taken again from step 0. That gives what a saved belief can only come near.
#[derive(Debug, Clone)]
pub struct Rerun(Run);

impl Rerun {
    /// Takes the next row. After a failure it takes no more, and so will not be used.
    pub fn step(&mut self, row: &Row) {
        _ = self.0.step(row);
    }
}

/// Makes an `Estimator` of a type that wraps a [`Run`].
macro_rules! estimator_by_run {
    ($wrapper:ty) => {
        impl $crate::Estimator for $wrapper {
            fn step(&mut self, row: &$crate::Row) -> $crate::Result<$crate::Update> {
                self.0.step(row)
            }

            fn report(&mut self) -> $crate::Report {
                self.0.report()
            }

            fn save(&self) -> Vec<u8> {
                self.0.save()
            }

            fn take_notes(&mut self) -> Vec<String> {
                std::mem::take(&mut self.0.notes)
            }

            fn begin_rerun(&mut self) -> Option<$crate::estimator::Rerun> {
                self.0.rerun.take().map(|rerun| *rerun)
            }

            fn end_rerun(&mut self, rerun: $crate::estimator::Rerun) -> bool {
                self.0.end_rerun(rerun)
            }

            fn leader_marking(&mut self) -> Vec<$crate::model::LocationId> {
                self.0.leader_marking()
            }

            fn probabilities(&mut self) -> Option<$crate::Report> {
                self.0.probabilities()
            }

            fn chances(&mut self, locations: &[$crate::model::LocationId]) -> Vec<f64> {
                self.0.chances(locations)
            }

            fn counters(&self) -> Vec<(&'static str, u64)> {
                self.0.counters()
            }
        }
    };
}
pub(super) use estimator_by_run;

/// What came of a row.
#[derive(Debug, Clone, Default)]
pub(super) struct Outcome {
    /// The readings that were set aside.
    pub conflict: Vec<SignalId>,
    /// Whether a bound on work cut the step short.
    pub bounded: bool,
    /// Whether this row or any before it had its numbers tempered, after which nothing is exact.
    pub tempered: bool,
    pub headline: Headline,
    /// If the row had no reading, the first of the latest rows that had none.
    pub unread_since: Option<u64>,
    /// For each of the leader's faults, the step since which it or one that it replaced has led.
    pub noticed: Vec<(LocationId, u64)>,
}

#[derive(Debug, Clone, Copy, Default)]
struct Counts {
    rows: u64,
    unexplained: u64,
    bounded: u64,
}

impl Outcome {
    fn status(&self) -> Status {
        if self.conflict.is_empty() { Status::Explained } else { Status::Unexplained }
    }
}

impl std::fmt::Debug for Run {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let mut shown = formatter.debug_struct("Run");
        shown.field("method", &self.method.name()).field("steps", &self.steps);
        shown.finish_non_exhaustive()
    }
}

impl Run {
    /// Starts before the first row.
    pub fn new(plan: &Plan, method: Box<dyn Method>, shape: Shape, max_work: Option<u64>) -> Self {
        Self {
            plan: plan.clone(),
            method,
            bound: shape.prove.then(|| choose::bound(plan)).flatten(),
            alerts: Alerts::default(),
            shape,
            max_work,
            reporter: Reporter::default(),
            steps: 0,
            last: None,
            failure: None,
            outline: Arc::default(),
            notes: Vec::new(),
            counts: Counts::default(),
            rerun: None,
        }
    }

    pub fn with_alerts(self, alerts: Alerts) -> Self {
        Self { alerts, ..self }
    }

    pub fn step(&mut self, row: &Row) -> Result<Update> {
        self.accept(row)?;
        self.rerun = None;
        let outcome = self.take(row).inspect_err(|error| self.failure = Some(error.clone()))?;
        let status = outcome.status();
        let same = |last: &Outcome| last.status() == status && last.headline == outcome.headline;
        let changed = self.alerts.update(&mut *self.method) | !self.last.as_ref().is_some_and(same);
        self.counts.rows += 1;
        self.counts.unexplained += u64::from(status == Status::Unexplained);
        self.counts.bounded += u64::from(outcome.bounded);
        self.last = Some(outcome);
        self.steps += 1;
        Ok(Update { step: self.steps - 1, status, changed })
    }

    fn accept(&self, row: &Row) -> Result<()> {
        self.failure.clone().map_or_else(|| self.plan.check_row(row), Err)
    }

    /// Gives the method a row, less any readings that nothing explains.
    fn take(&mut self, row: &Row) -> Result<Outcome> {
        let (method, mut budget) = (&mut *self.method, Budget::new(self.max_work));
        let (conflict, tempered) =
            conflict::take(&self.plan, self.steps, method, row, &mut budget)?;
        let bound = self.bound.take().filter(|_| !tempered);
        self.bound = bound.and_then(|bound| bound.after(&conflict::without(row, &conflict)));
        let is_read = |(signal, id): (&Signal, SignalId)| {
            !matches!(signal.kind, SignalKind::Command { .. }) && row.get(id).is_some()
        };
        let earlier = self.last.as_ref().and_then(|last| last.unread_since);
        let unread = !self.plan.model().signals.iter().zip(0..).any(is_read);
        let headline = method.headline();
        let before = self.last.as_ref().map_or(&[][..], |last| &last.noticed);
        let replaced = before.iter().filter(|(fault, _)| !headline.faults.contains(fault));
        let new = replaced.map(|(_, step)| *step).min().unwrap_or(self.steps);
        let noticed = |&fault: &LocationId| {
            before.iter().copied().find(|(own, _)| *own == fault).unwrap_or((fault, new))
        };
        Ok(Outcome {
            noticed: headline.faults.iter().map(noticed).collect(),
            conflict,
            bounded: budget.is_cut_short(),
            tempered: tempered || self.last.as_ref().is_some_and(|last| last.tempered),
            headline,
            unread_since: unread.then(|| earlier.unwrap_or(self.steps)),
        })
    }

    pub fn report(&mut self) -> Report {
        match self.last.clone().filter(|_| self.failure.is_none()) {
            Some(last) => self.report_on(self.steps - 1, &last),
            None => Report::default(),
        }
    }

    fn report_on(&mut self, step: u64, outcome: &Outcome) -> Report {
        let mut budget = Budget::new(self.max_work);
        let mut answer = self.method.answer(&mut budget);
        answer.exact &= !outcome.tempered;
        search::diagnose(&mut answer, step, &outcome.noticed);
        let leader = answer.candidates.first().and_then(|leader| leader.log_weight);
        let upper_bound = match answer.exact {
            true => leader.filter(|_| self.shape.prove),
            false => self.bound.as_ref().map(Bound::log_weight),
        };
        let meets = |(bound, leader): (f64, f64)| bound - leader < ROUNDING;
        Report {
            proven: self
                .shape
                .prove
                .then(|| answer.exact || upper_bound.zip(leader).is_some_and(meets)),
            upper_bound,
            step,
            status: outcome.status(),
            bounded: outcome.bounded || budget.is_cut_short(),
            unread_since: outcome.unread_since,
            alerts: self.alerts.crossed(),
            ..self.name(answer, &outcome.conflict)
        }
    }

    fn name(&mut self, answer: Answer, conflict: &[SignalId]) -> Report {
        let (model, mut hazards) = (self.plan.model(), Vec::new());
        if answer.marginals.is_some() && !model.hazards.is_empty() {
            let conditions: Vec<_> = model.hazards.iter().map(|hazard| &hazard.condition).collect();
            hazards = self.method.chances(&conditions);
        }
        self.reporter.name(model, answer, conflict, &hazards)
    }

    pub fn probabilities(&mut self) -> Option<Report> {
        let marginals = Some(glance::marginals(&*self.method)?);
        if self.last.is_none() || self.failure.is_some() {
            return Some(Report::default());
        }
        let answer = Answer { marginals, ..Answer::default() };
        Some(Report { step: self.steps - 1, ..self.name(answer, &[]) })
    }

    pub fn leader_faults(&self) -> &[LocationId] {
        self.last.as_ref().map_or(&[], |last| &last.headline.faults)
    }

    pub fn chances(&mut self, locations: &[LocationId]) -> Vec<f64> {
        let marked: Vec<_> = locations.iter().copied().map(Expr::Marked).collect();
        self.method.chances(&marked.iter().collect::<Vec<_>>())
    }

    pub fn leader_marking(&mut self) -> Vec<LocationId> {
        if self.last.is_none() || self.failure.is_some() {
            return Vec::new();
        }
        if let Some(marking) = glance::marking(&*self.method, self.leader_faults()) {
            return marking;
        }
        let candidates = self.method.answer(&mut Budget::new(self.max_work)).candidates;
        candidates.into_iter().next().map(|leader| leader.marking).unwrap_or_default()
    }

    /// The report that a row would give, without taking it.
    pub fn preview(&mut self, row: &Row) -> Result<Report> {
        self.accept(row)?;
        let original = (!self.method.set_preview(true)).then(|| self.method.clone());
        let bound = self.bound.clone();
        let report = self.take(row).map(|outcome| self.report_on(self.steps, &outcome));
        self.bound = bound;
        match original {
            Some(original) => self.method = original,
            None => _ = self.method.set_preview(false),
        }
        report
    }

    pub fn counters(&self) -> Vec<(&'static str, u64)> {
        let Counts { rows, unexplained, bounded } = self.counts;
        let own = [("rows", rows), ("unexplained rows", unexplained), ("bounded rows", bounded)];
        own.into_iter().chain(self.method.counters()).collect()
    }

    pub fn save(&self) -> Vec<u8> {
        let mut snapshot = self.method.snapshot();
        // After a failure, the method may hold the row that it could not take.
        while snapshot.end() > self.steps && snapshot.rows.pop().is_some() {}
        let saved = Saved {
            snapshot,
            last: self.last.clone(),
            alerts: self.alerts.watches.clone(),
            cache: if self.failure.is_none() { self.cache() } else { Vec::new() },
            ..Saved::default()
        };
        saved::write(&self.context(), saved)
    }

    /// The method's working state, and the bound's.
    fn cache(&self) -> Vec<u8> {
        let own = self.method.cache();
        if self.shape.prove {
            saved::to_cache(&(own, self.bound.as_ref().map(Bound::state)))
        } else {
            own
        }
    }

    fn load_cache(&mut self, cache: &[u8]) -> bool {
        if !self.shape.prove {
            return self.method.load_cache(cache);
        }
        let both = saved::from_cache::<(Vec<u8>, Option<_>)>(cache);
        let Some((_, state)) = both.filter(|(own, _)| self.method.load_cache(own)) else {
            return false;
        };
        self.bound =
            self.bound.take().zip(state).and_then(|(bound, state)| bound.with_state(state));
        true
    }

    /// Before any row, goes on from what `save` gave, in this release or an earlier one.
    pub fn resume(mut self, bytes: &[u8]) -> Result<Self> {
        let (saved, mut notes) = saved::read(&self.context(), bytes)?;
        let Saved { snapshot, last, alerts, cache, has_other_numbers } = saved;
        let is_cached = !cache.is_empty() && self.load_cache(&cache);
        // Numbers may have been changed because the plant was, and then they do not fit old rows.
        if !is_cached && snapshot.step > 0 && !has_other_numbers {
            self.rerun = Some(Rerun(Self { alerts: Alerts::default(), ..self.clone() }).into());
        }
        if is_cached {
            self.last = last;
        } else if let Some(replayed) = self.replay(&snapshot)? {
            // What changes is judged against what the saved run last said.
            let mut last = last.unwrap_or_else(|| replayed.clone());
            last.conflict.extend(replayed.conflict);
            last.conflict.sort_unstable();
            last.conflict.dedup();
            if last.noticed.is_empty() {
                last.noticed = replayed.noticed;
            }
            self.last = Some(last);
        }
        let is_converted = || self.method.snapshot().weights != snapshot.weights;
        if !is_cached && snapshot.step > 0 && is_converted() {
            notes.push(format!("this state weighs histories in another way, so what came before step {} is estimated unless the log is given from its start", snapshot.step));
        }
        self.alerts.resume(&alerts);
        Ok(Self { steps: snapshot.end(), notes, ..self })
    }

    /// The alerts and the last headline stay, since they are what the user has been told.
    pub fn end_rerun(&mut self, Rerun(rerun): Rerun) -> bool {
        let is_level = rerun.steps == self.steps && rerun.failure.is_none();
        let Some(last) = rerun.last.filter(|_| is_level) else { return false };
        let told = self.last.take().map_or_else(|| last.headline.clone(), |own| own.headline);
        self.bound = rerun.bound;
        (self.method, self.last) = (rerun.method, Some(Outcome { headline: told, ..last }));
        true
    }

    /// Brings the method to a snapshot's end, and gives what came of its last row.
    fn replay(&mut self, snapshot: &Snapshot) -> Result<Option<Outcome>> {
        if snapshot.step > 0 {
            self.method.start_from(snapshot);
            self.bound = None;
        }
        self.steps = snapshot.step;
        for &(ref row, times) in &snapshot.rows {
            let each = if times > 1 && self.method.repeat_next(times) { times } else { 1 };
            self.bound.take_if(|_| each > 1);
            for _ in 0..times / each {
                self.last = Some(self.take(row)?);
                self.steps += each;
            }
        }
        Ok(self.last.take())
    }

    fn context(&self) -> saved::Context<'_> {
        let outline = self.outline.get_or_init(|| Outline::of(self.plan.model()));
        saved::Context { plan: &self.plan, outline, method: self.method.name(), shape: &self.shape }
    }
}
