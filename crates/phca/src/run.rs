//! What the shells share: how an estimator is started, and the one loop over a log.

use std::io;

use crate::analysis::narrow;
use crate::model::LocationId;
use crate::output::{Monitor, Printer};
use crate::telemetry::{Log, Outlook};
use crate::{
    Belief, BeliefOptions, ErrorKind, Estimator, Model, Plan, Report, Result, Row, TrackOptions,
    Tracker, Update,
};

const RERUN: &str =
    "the checkpoint is from another release or method, so its rows were tracked again";

/// Which estimator to run, with its options.
pub enum Method {
    /// A [`Tracker`].
    Track(TrackOptions),
    /// A [`Belief`].
    Belief(BeliefOptions),
    /// A [`Tracker`] of a log that is read with [`Recording::probed`](crate::analysis::Recording::probed).
    Probed(TrackOptions),
}

/// Gives a tracker each row without its probes.
struct Probed(Box<dyn Estimator>, Row);

impl Estimator for Probed {
    fn step(&mut self, row: &Row) -> Result<Update> {
        narrow(row, &mut self.1);
        self.0.step(&self.1)
    }

    fn report(&mut self) -> Report {
        self.0.report()
    }

    fn save(&self) -> Vec<u8> {
        self.0.save()
    }

    fn leader_marking(&mut self) -> Vec<LocationId> {
        self.0.leader_marking()
    }

    fn probabilities(&mut self) -> Option<Report> {
        self.0.probabilities()
    }

    fn chances(&mut self, locations: &[LocationId]) -> Vec<f64> {
        self.0.chances(locations)
    }
}

impl Method {
    /// A new estimator, or one that goes on from a saved state.
    pub fn start(&self, plan: &Plan, saved: Option<&[u8]>) -> Result<Box<dyn Estimator>> {
        Ok(match (self, saved) {
            (Self::Track(options), None) => Box::new(Tracker::new(plan, options.clone())?),
            (Self::Track(options), Some(saved)) => {
                Box::new(Tracker::resume(plan, options.clone(), saved)?)
            }
            (Self::Belief(options), None) => Box::new(Belief::new(plan, options.clone())?),
            (Self::Belief(options), Some(saved)) => {
                Box::new(Belief::resume(plan, options.clone(), saved)?)
            }
            (Self::Probed(options), _) => {
                let tracker = Self::Track(options.clone()).start(plan, saved)?;
                Box::new(Probed(tracker, Row::new(plan.model())))
            }
        })
    }
}

/// A log, the estimator that follows it, and the printer of its reports.
pub struct Run<'a> {
    /// Where the rows come from.
    pub log: Log<'a>,
    /// The estimator, and which rows it reports.
    pub monitor: Monitor,
    /// How the reports read.
    pub printer: Printer,
}

/// What a run has to say.
pub enum Event<'a> {
    /// A note about the log.
    Note(String),
    /// A report, as it is printed.
    Report(String),
    /// This row was taken, and any report on it is out.
    Stepped(&'a Row),
    /// A live source has nothing for now. It comes again for as long as that lasts.
    Idle,
    /// The input has ended or failed, so this is the last state that a later run can go on from.
    /// Rows that the end cut short may still follow.
    Closing,
}

type Listener<'a, R> = &'a mut dyn FnMut(Event, &mut R) -> Result<()>;

impl Run<'_> {
    /// Follows the log to its end, or until `listen` fails.
    ///
    /// At `Stepped`, `Idle` and `Closing`, the estimator has taken just the rows that
    /// [`Log::save`] counts, unless `Closing` has come before.
    pub fn follow(
        &mut self,
        model: &Model,
        mut listen: impl FnMut(Event, &mut Self) -> Result<()>,
    ) -> Result<()> {
        let mut is_stuck = false;
        let outcome = self.take_rows(model, &mut is_stuck, &mut listen);
        if outcome.is_err() && !self.monitor.has_promises() {
            return outcome;
        }
        let rest = self.log.outlook().filter(|_| !is_stuck);
        let closed = self.close(model, rest, &mut listen);
        outcome.and(closed)
    }

    fn take_rows(
        &mut self,
        model: &Model,
        is_stuck: &mut bool,
        listen: Listener<Self>,
    ) -> Result<()> {
        let (mut row, mut is_closed) = (Row::new(model), false);
        let mut rerun = self.monitor.estimator_mut().begin_rerun();
        rerun.iter().for_each(|_| self.log.show_passed_rows(model));
        loop {
            let mut passed = |old: &Row| rerun.iter_mut().for_each(|rerun| rerun.step(old));
            let more = self.log.read_with(&mut row, &mut passed);
            for note in self.log.take_notes() {
                listen(Event::Note(note), self)?;
            }
            let rerun = rerun.take_if(|_| self.log.has_shown_passed_rows());
            if rerun.is_some_and(|rerun| self.monitor.estimator_mut().end_rerun(rerun)) {
                listen(Event::Note(RERUN.into()), self)?;
            }
            if matches!(&more, Err(error) if error.kind() == ErrorKind::Io(io::ErrorKind::WouldBlock))
            {
                listen(Event::Idle, self)?;
                continue;
            }
            if !is_closed && (more.is_err() || self.log.has_ended()) {
                is_closed = true;
                listen(Event::Closing, self)?;
            }
            if !more? {
                return Ok(());
            }
            self.printer.stamp(&self.log.stamp().time);
            let report = self.monitor.feed(&row).inspect_err(|_| *is_stuck = true);
            if let Some(report) = report.map_err(|error| self.log.locate(error))? {
                listen(Event::Report(self.printer.render(&report)), self)?;
            }
            listen(Event::Stepped(&row), self)?;
        }
    }

    /// Gives the last row its report, and each step that had a provisional one its final one.
    /// After an error or a signal, `rest` has the samples that had come and were in no row yet.
    fn close(
        &mut self,
        model: &Model,
        mut rest: Option<Outlook>,
        listen: Listener<Self>,
    ) -> Result<()> {
        let mut row = Row::new(model);
        while let Some(rest) = rest.as_mut().filter(|_| self.monitor.has_promises())
            && rest.read(f64::NEG_INFINITY, &mut row)
        {
            self.printer.stamp(rest.time());
            match self.monitor.feed(&row) {
                Ok(Some(report)) => listen(Event::Report(self.printer.render(&report)), self)?,
                Ok(None) => {}
                Err(_) => break,
            }
        }
        if let Some(report) = self.monitor.finish() {
            listen(Event::Report(self.printer.render(&report)), self)?;
        }
        while let Some((step, last)) = self.monitor.take_promise() {
            listen(Event::Report(self.printer.withdraw(step, last)), self)?;
        }
        Ok(())
    }
}
