//! What `track`, `belief` and `serve` share: logs go in, and reports come out.

use std::path::PathBuf;

use super::choice::choice;
use super::each::{self, Sink};
use super::progress::Progress;
use super::quiet::Watch;
use super::{checkpoint, console, input, number, signals};
use crate::output::{Format, Monitor, Printer, Reporting};
use crate::run::{Event, Method, Run};
use crate::telemetry::Log;
use crate::{Error, ErrorKind, Plan, Result};

#[derive(clap::Args)]
#[group(id = "follow")]
pub struct Args {
    /// The log's file, or - for standard input. Several are merged by time
    #[arg(value_name = "LOG", required = true, value_hint = clap::ValueHint::FilePath)]
    logs: Vec<PathBuf>,

    /// How reports are written
    #[arg(long, default_value = "text", value_parser = choice::<Format>())]
    format: Format,

    /// Which rows get a report
    #[arg(long, value_name = "ROWS", default_value = "changes", value_parser = choice::<Reporting>())]
    report: Reporting,

    /// In text, also show the mode of every part in the best estimate
    #[arg(long)]
    states: bool,

    /// At the end, write counts of the work done to standard error. Their names may change
    #[arg(long)]
    counters: bool,

    /// Treat each log as a run of its own, and name it in its reports
    #[arg(long, conflicts_with_all = ["checkpoint", "resume"])]
    each: bool,

    /// With --each, how many logs to run at once [default: one for each core]
    #[arg(long, value_name = "N", value_parser = number::count)]
    jobs: Option<usize>,

    #[command(flatten)]
    input: input::Args,

    #[command(flatten)]
    checkpoint: checkpoint::Args,
}

/// What a run sends to the thread that prints.
pub enum Message {
    Report(String),
    Note(String),
    /// This many more bytes of its logs have been read.
    Read(u64),
    /// With `--each`, its log was refused. The other logs still run.
    Refused(Error),
}

impl Args {
    /// Follows the logs. With `states`, text shows the leader's state whatever the options say.
    pub fn run(&self, plan: &Plan, method: &Method, states: bool) -> Result<()> {
        let printer =
            Printer::new(self.format).colour(console::colour()).markings(states || self.states);
        let progress = Progress::new(input::total_bytes(&self.logs));
        let mut refused = 0;
        let mut sink = |message| {
            match message {
                Message::Report(text) => return progress.aside(|| console::print(&text)),
                Message::Note(note) => progress.aside(|| console::note(&note)),
                Message::Read(bytes) => progress.advance(bytes),
                Message::Refused(error) => {
                    refused += 1;
                    progress.aside(|| console::complain(&error.to_string()));
                }
            }
            Ok(())
        };
        if !self.each {
            return self.follow(plan, &self.logs, method, printer, &mut sink);
        }
        if self.logs.iter().filter(|log| log.as_os_str() == "-").count() > 1 {
            return Err(ErrorKind::Usage.error("standard input can be read only once"));
        }
        let work = |log: &PathBuf, sink: Sink<Message>| {
            let printer = printer.clone().log(log.display().to_string());
            match self.follow(plan, std::slice::from_ref(log), method, printer, sink) {
                Err(error) if !console::is_closed(&error) && signals::check().is_ok() => {
                    sink(Message::Refused(error))
                }
                result => result,
            }
        };
        let cores = || std::thread::available_parallelism().map_or(1, usize::from);
        let outcome = each::in_order(&self.logs, self.jobs.unwrap_or_else(cores), work, &mut sink);
        // Only now have the runs' last reports been printed.
        signals::release();
        outcome?;
        match refused {
            0 => Ok(()),
            _ => {
                Err(ErrorKind::Log
                    .error(format!("{refused} of {} logs were refused", self.logs.len())))
            }
        }
    }

    /// One run, over these logs merged.
    fn follow(
        &self,
        plan: &Plan,
        logs: &[PathBuf],
        method: &Method,
        printer: Printer,
        sink: Sink<Message>,
    ) -> Result<()> {
        let log = self.input.open_live(plan.model(), logs)?;
        let mut follower =
            Follower::new(plan, method, (log, printer), self.report, &self.checkpoint, sink)?;
        follower.run.monitor = follower.run.monitor.with_tests(plan);
        let outcome = follower.follow(input::total_bytes(logs), sink, |_, _| Ok(()));
        if !self.each {
            follower.release_signals();
        }
        outcome?;
        let counters =
            follower.run.monitor.estimator().counters().into_iter().filter(|_| self.counters);
        counters.map(|(name, count)| Message::Note(format!("{name}: {count}"))).try_for_each(sink)
    }
}

/// One run, with its checkpoints and its provisional reports.
pub struct Follower<'a> {
    pub run: Run<'static>,
    plan: &'a Plan,
    keeper: checkpoint::Keeper,
    watch: Watch<'a>,
}

impl<'a> Follower<'a> {
    /// Starts the run, or resumes it.
    pub fn new(
        plan: &'a Plan,
        method: &'a Method,
        (mut log, printer): (Log<'static>, Printer),
        reporting: Reporting,
        checkpoint: &checkpoint::Args,
        sink: Sink<Message>,
    ) -> Result<Self> {
        let saved = checkpoint.resume(plan.model(), &mut log)?;
        let mut estimator = method.start(plan, saved.as_deref())?;
        estimator.take_notes().into_iter().try_for_each(|note| sink(Message::Note(note)))?;
        let keeper = checkpoint.keeper(plan.model(), &mut log)?;
        let run = Run { log, monitor: Monitor::new(estimator, reporting), printer };
        Ok(Self { run, plan, keeper, watch: Watch::new(plan, method, reporting) })
    }

    /// Follows the log, which has `total` bytes unless it is a stream. `see` gets each event first.
    pub fn follow(
        &mut self,
        total: Option<u64>,
        sink: Sink<Message>,
        mut see: impl FnMut(&Event, &mut Run) -> Result<()>,
    ) -> Result<()> {
        let Self { run, plan, keeper, watch } = self;
        // Few enough messages that a job which is ahead of the output is not held up.
        let (mut read, stride) = (0, total.map_or(u64::MAX / 2, |total| total / 100 + 1));
        run.follow(plan.model(), |event, run| {
            see(&event, run)?;
            let unsent = run.log.bytes_read() - read;
            if unsent >= stride || matches!(event, Event::Closing) {
                sink(Message::Read(unsent))?;
                read += unsent;
            }
            match event {
                Event::Note(note) => sink(Message::Note(note)),
                Event::Report(text) => sink(Message::Report(text)),
                // Files can be read again. A stream stops only once what was taken from it is used.
                Event::Stepped(_) if total.is_some() && signals::check().is_err() => {
                    keeper.close(run)?;
                    signals::check().map_err(|cause| Error::new(cause.to_string()))
                }
                Event::Stepped(_) => keeper.stepped(run),
                Event::Idle => {
                    keeper.idle(run)?;
                    watch.idle(run, |text| sink(Message::Report(text)))
                }
                Event::Closing => {
                    if let Some(place) = run.log.unfinished_line().filter(|_| keeper.is_open()) {
                        let note = "this line has no ending yet, so the checkpoint leaves it out";
                        sink(Message::Note(format!("{place}: {note}")))?;
                    }
                    keeper.close(run)
                }
            }
        })
    }

    /// Lets a signal end the process. A checkpoint that failed must not pass for a clean stop.
    pub fn release_signals(&self) {
        if !self.keeper.has_failed() {
            signals::release();
        }
    }
}
