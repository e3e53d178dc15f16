//! Provisional reports while a live input is quiet.
//!
//! A step is final only once a later sample comes. Until then a copy of the estimator takes the
//! open step, and then one empty step for each period of silence. The run itself never sees them.

use std::time::Instant;

use super::live::QUIET;
use crate::output::{Monitor, Printer, Reporting};
use crate::run::{Method, Run};
use crate::telemetry::Outlook;
use crate::{Plan, Result, Row};

/// An input is overdue after this many periods, since it may only be between two rows before then.
const OVERDUE_PERIODS: f64 = 1.5;
/// However long the period, a change in the open step is reported after this many seconds.
const MAX_WAIT: f64 = 2.0;

pub struct Watch<'a> {
    plan: &'a Plan,
    method: &'a Method,
    reporting: Reporting,
    /// When the input was first found idle, and how many records it had given by then.
    idle: Option<(Instant, u64)>,
    ahead: Ahead,
}

enum Ahead {
    NotYet,
    Running(Box<Fork>),
    /// Nothing more can be said of this silence.
    Stopped,
}

struct Fork {
    outlook: Outlook,
    monitor: Monitor,
    printer: Printer,
    /// Whether the open step is still to be reported, even if it changes nothing.
    owes_open_step: bool,
}

impl<'a> Watch<'a> {
    pub fn new(plan: &'a Plan, method: &'a Method, reporting: Reporting) -> Self {
        Self { plan, method, reporting, idle: None, ahead: Ahead::NotYet }
    }

    /// Gives `print` the reports that are due, each time that the input is found idle.
    pub fn idle(
        &mut self,
        run: &mut Run,
        mut print: impl FnMut(String) -> Result<()>,
    ) -> Result<()> {
        let records = run.log.records_read();
        if self.idle.take_if(|(_, seen)| *seen != records).is_some() {
            self.ahead = Ahead::NotYet;
        }
        let (since, _) = self.idle.get_or_insert_with(|| (Instant::now(), records));
        let quiet_for = (since.elapsed() + QUIET).as_secs_f64();
        let overdue = self.plan.model().period.map_or(1.0, |period| period * OVERDUE_PERIODS);
        if matches!(self.ahead, Ahead::NotYet) && quiet_for >= overdue.min(MAX_WAIT) {
            self.ahead = match run.log.outlook().filter(|_| self.reporting != Reporting::Last) {
                Some(outlook) => Ahead::Running(Box::new(Fork {
                    outlook,
                    monitor: Monitor::new(
                        self.method.start(self.plan, Some(&run.monitor.estimator().save()))?,
                        self.reporting,
                    ),
                    printer: run.printer.clone().provisional(),
                    owes_open_step: overdue <= MAX_WAIT,
                })),
                None => Ahead::Stopped,
            };
        }
        let Ahead::Running(fork) = &mut self.ahead else { return Ok(()) };
        let (mut row, began) = (Row::new(self.plan.model()), Instant::now());
        // An estimator that is slower than the period must not keep the input from being read.
        while began.elapsed() < QUIET && fork.outlook.read(quiet_for, &mut row) {
            fork.printer.stamp(fork.outlook.time());
            // If the model is stuck, the run will say so when it gets there.
            let Ok(mut report) = fork.monitor.feed(&row) else {
                self.ahead = Ahead::Stopped;
                break;
            };
            if fork.outlook.is_past_samples() && std::mem::take(&mut fork.owes_open_step) {
                report = report.or_else(|| fork.monitor.finish());
            }
            if let Some(report) = report {
                super::signals::hold()?;
                run.monitor.promise(report.step);
                print(fork.printer.render(&report))?;
            }
        }
        Ok(())
    }
}
