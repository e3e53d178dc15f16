//! `phca serve`.
//!
//! The thread that tracks publishes a snapshot a few times a second, and never waits for a client.
//! The server's threads make pages from the latest snapshot, and only when they are asked.

mod hosts;
mod http;
mod metrics;
mod site;
mod tail;

use std::cell::RefCell;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use super::follow::{Follower, Message};
use super::live::QUIET;
use super::model::ModelArgs;
use super::{checkpoint, console, input, number, order, signals, work};
use crate::analysis::{Recording, narrow, note_remaining};
use crate::output::{Format, Printer, Reporting};
use crate::picture::page::{Recorder, Step};
use crate::run::{Event, Method, Run};
use crate::{Report, Result, Row, Status, TrackOptions};
use hosts::Hosts;
use site::{Site, Snapshot};

/// The least time between snapshots. However large, they take at most a tenth of the run.
const INTERVAL: Duration = Duration::from_millis(250);
/// The latest notes on the log that the page lists.
const MOST_NOTES: usize = 50;

/// Follow a growing log, and serve a live page, the latest report and Prometheus metrics
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    model: ModelArgs,

    /// The log's file, which may grow, or - for standard input. Several are merged by time
    #[arg(value_name = "LOG", required = true, value_hint = clap::ValueHint::FilePath)]
    logs: Vec<PathBuf>,

    /// The port to listen on, or 0 for any free one
    #[arg(long, default_value_t = 8150)]
    port: u16,

    /// The address to listen on. With 0.0.0.0, whoever can reach this machine can read the page
    #[arg(long, value_name = "ADDRESS", default_value_t = Ipv4Addr::LOCALHOST.into())]
    listen: IpAddr,

    /// Also answer requests for this host name, as behind a proxy. May be repeated
    #[arg(long, value_name = "NAME")]
    allow_host: Vec<String>,

    /// How many of the latest rows the page shows. The diagnosis rests on all rows
    #[arg(long, value_name = "ROWS", default_value_t = 2000, value_parser = number::count)]
    history: usize,

    #[command(flatten)]
    order: order::Args,

    /// The most estimates in a report [default: 5]
    #[arg(long, value_name = "K", value_parser = number::count)]
    best: Option<usize>,

    #[command(flatten)]
    work: work::Args,

    #[command(flatten)]
    input: input::Args,

    #[command(flatten)]
    checkpoint: checkpoint::Args,
}

pub fn run(args: Args) -> Result<()> {
    let (plan, max_work) = (args.model.compile()?, args.work.max_work);
    let options =
        TrackOptions { order: args.order.order, best: args.best, max_work, ..Default::default() };
    tail::check(&args.logs)?;
    let site = Arc::new(Site::new(&plan, &options, &args.logs));
    let hosts = Hosts::new(args.listen, &args.allow_host);
    let address = http::listen(SocketAddr::new(args.listen, args.port), hosts, site.clone())?;
    console::print(&format!("Serving on http://{address}/\n"))?;

    // Probes would be in a checkpoint, and `track` could then not resume it.
    let (method, reader) = match args.checkpoint.is_used() {
        true => (Method::Track(options), plan.model().clone()),
        false => (Method::Probed(options), Recording::probed(plan.model())),
    };
    let news = RefCell::new(News::default());
    let mut sink = |message| {
        news.borrow_mut().take(message);
        Ok(())
    };
    let (log, total) = tail::open(&reader, &args.logs, &args.input.options())?;
    let log = (log, Printer::new(Format::Json));
    let mut follower =
        Follower::new(&plan, &method, log, Reporting::Changes, &args.checkpoint, &mut sink)?;
    let tracker = follower.run.monitor.estimator_mut();
    let mut publisher = Publisher {
        recorder: Recorder::new(&plan, tracker, max_work, None)?,
        row: Row::new(plan.model()),
        site: &site,
        args: &args,
        arrival: None,
        published: None,
        is_behind: true,
    };
    let outcome = follower
        .follow(total, &mut sink, |event, run| publisher.see(event, run, &mut news.borrow_mut()));
    follower.release_signals();
    outcome?;
    news.borrow_mut().provisional = None;
    publisher.publish(&mut follower.run, &news.borrow(), true);
    console::note("the input has ended; its last state is served until you stop phca");
    loop {
        std::thread::sleep(QUIET);
        signals::release();
    }
}

/// What the run has said.
#[derive(Default)]
struct News {
    notes: Vec<String>,
    /// The latest report that was provisional, until another row is taken.
    provisional: Option<(Report, String)>,
    /// Whether the latest row is unexplained, and how many have been.
    is_unexplained: bool,
    unexplained: u64,
    /// Whether a report has come since the last row was recorded, or the last snapshot made.
    has_report: bool,
    is_unpublished: bool,
}

impl News {
    fn take(&mut self, message: Message) {
        match message {
            Message::Note(note) => {
                console::note(&note);
                self.notes.push(note);
                self.notes.drain(..self.notes.len().saturating_sub(MOST_NOTES));
            }
            Message::Report(line) => {
                let Ok(Line { provisional, report }) = serde_json::from_str(&line) else { return };
                if provisional {
                    self.provisional = Some((report, line));
                } else {
                    (self.is_unexplained, self.has_report) =
                        (report.status == Status::Unexplained, true);
                }
            }
            Message::Read(_) | Message::Refused(_) => return,
        }
        self.is_unpublished = true;
    }
}

#[derive(serde::Deserialize)]
struct Line {
    #[serde(default)]
    provisional: bool,
    #[serde(flatten)]
    report: Report,
}

struct Publisher<'a> {
    recorder: Recorder,
    row: Row,
    site: &'a Site,
    args: &'a Args,
    /// How many records the log had given, and when the last of them came.
    arrival: Option<(u64, SystemTime)>,
    /// When the last snapshot was begun, and how long it took.
    published: Option<(Instant, Duration)>,
    is_behind: bool,
}

impl Publisher<'_> {
    fn see(&mut self, event: &Event, run: &mut Run, news: &mut News) -> Result<()> {
        let records = run.log.records_read();
        if records != self.arrival.map_or(0, |(seen, _)| seen) {
            (self.arrival, self.is_behind) = (Some((records, SystemTime::now())), true);
        }
        let least = match event {
            Event::Stepped(probed) => {
                let (probes, time) = (narrow(probed, &mut self.row), &run.log.stamp().time);
                let (is_explained, is_news) =
                    (!news.is_unexplained, std::mem::take(&mut news.has_report));
                let step = Step { row: &self.row, probes, time, is_explained, is_news };
                self.recorder.take(run.monitor.estimator_mut(), step)?;
                news.unexplained += u64::from(news.is_unexplained);
                (news.provisional, self.is_behind) = (None, true);
                INTERVAL
            }
            Event::Idle => Duration::ZERO,
            _ => return Ok(()),
        };
        let has_rested =
            self.published.is_none_or(|(start, took)| start.elapsed() >= least.max(took * 10));
        // A quick run must forget rows too, however seldom it publishes.
        let is_full = self.recorder.timeline.times.len() / 2 >= self.args.history.max(1000);
        if is_full || (has_rested && (self.is_behind || news.is_unpublished)) {
            self.publish(run, news, false);
            news.is_unpublished = false;
        }
        Ok(())
    }

    fn publish(&mut self, run: &mut Run, news: &News, has_ended: bool) {
        let start = Instant::now();
        let mut last = run.monitor.estimator_mut().report();
        note_remaining(&self.site.plan, &mut last, run.monitor.estimator_mut());
        self.recorder.timeline.keep(self.args.history, &last);
        let line = (!last.estimates.is_empty()).then(|| run.printer.render(&last));
        let (report, line) = news.provisional.clone().map_or((last, line), |it| (it.0, Some(it.1)));
        // Rows that were already in a file are as old as the file.
        let written = tail::last_written(&self.args.logs);
        let size = input::total_bytes(&self.args.logs).filter(|_| !has_ended);
        self.site.publish(Snapshot {
            unread_bytes: size.unwrap_or(0).saturating_sub(run.log.bytes_read()),
            saved: self.site.has_goals().then(|| run.monitor.estimator().save()),
            belief: self.recorder.belief(run.monitor.estimator_mut()),
            timeline: self.recorder.timeline.clone(),
            arrival: self
                .arrival
                .map(|(_, time)| written.map_or(time, |written| written.min(time))),
            notes: news.notes.clone(),
            is_provisional: news.provisional.is_some(),
            unexplained: news.unexplained,
            report,
            line,
            has_ended,
        });
        (self.published, self.is_behind) = (Some((start, start.elapsed())), false);
    }
}
