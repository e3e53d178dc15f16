//! One self-contained HTML page on a run: a template, and one JSON document that its script draws.
//!
//! A `Recorder` fills a `Timeline` beside a tracker. With the tracker's last report that is a
//! `Scene`, from which the document is made. The script writes users' text only as text nodes.

mod counterfactual;
mod diagnosis;
mod lanes;
mod numbers;
mod reasons;
mod recorder;
mod symptoms;
mod timeline;

use std::collections::{BTreeMap, VecDeque};

use serde::Serialize;

pub(crate) use super::diagram::Diagram;
use super::diagram::Sheet;
use crate::analysis::{Recording, banded, note_remaining, test_latent};
use crate::output::{percent, why_latent};
use crate::recovery::{Question, for_goal};
use crate::{
    Estimator, Latent, MethodKind, Order, Plan, Report, Result, Status, TrackOptions, Tracker,
};
use diagnosis::{Headline, Problem};
use lanes::{Changes, PartLane, Probabilities, SignalLane};
use reasons::Reasons;
pub(crate) use recorder::{Recorder, Step};
pub(crate) use timeline::Timeline;

/// The most changes and the most plotted numbers in a saved page. A live one, which is sent again
/// and again, has a share of that.
const MOST_CHANGES: usize = 1_500_000;
const MOST_POINTS: usize = 500_000;
const LIVE_SHARE: usize = 5;
/// The most goals that get a recovery.
const MOST_GOALS: usize = 4;

/// All that a page is made from.
pub(crate) struct Scene<'a> {
    pub plan: &'a Plan,
    pub diagram: &'a Diagram,
    pub log: &'a str,
    pub notes: &'a [String],
    pub timeline: &'a Timeline,
    /// The tracker's last report, and the belief's.
    pub report: &'a Report,
    pub belief: &'a Report,
    /// For each goal, its name and how to reach it.
    pub recoveries: Vec<(&'a str, String)>,
    /// For a live page, a name for the process that serves it.
    pub live: Option<&'a str>,
}

#[derive(Serialize)]
pub(crate) struct Document<'a> {
    model: &'a str,
    log: &'a str,
    notes: &'a [String],
    first: usize,
    rows: usize,
    /// Empty if the log has none.
    times: &'a VecDeque<String>,
    old_times: &'a BTreeMap<usize, String>,
    exact: bool,
    headline: Headline,
    problems: Vec<Problem>,
    /// Each with its probability, why it is likely, and how to test for it.
    latent: Vec<(String, String, String, Option<String>)>,
    recoveries: Vec<(&'a str, String)>,
    reasons: Option<Reasons>,
    parts: Vec<PartLane<'a>>,
    signals: Vec<SignalLane<'a>>,
    probabilities: Probabilities,
    /// Stretches of unexplained rows: the first, one past the last, and the readings set aside.
    unexplained: Vec<(usize, usize, &'a [String])>,
    unread: Changes,
    /// Whether some lanes of a long run have lost detail.
    thinned: bool,
    /// The wiring around the faults, where that is much less than the whole.
    near: Option<Sheet>,
    live: Option<&'a str>,
}

/// Tracks a run, and gives an HTML page with its findings, measurements, modes and wiring.
///
/// To plot the numbers behind banded readings, read the log with [`Recording::probed`].
pub fn report(plan: &Plan, recording: &Recording, options: &TrackOptions) -> Result<String> {
    recording.check(plan)?;
    // A filter's findings need no rival estimates, which are dear.
    let is_filtered = options.order_under(plan.model().scoring) == Order::Probability
        && plan.approach()?.method != MethodKind::Search;
    let best = if is_filtered { Some(options.limit().min(1)) } else { options.best };
    let mut tracker = Tracker::new(plan, TrackOptions { best, ..options.clone() })?;
    let mut recorder = Recorder::new(plan, &mut tracker, options.max_work, Some(recording.len()))?;
    let probes = banded(plan.model()).count();
    recording.replay(0..recording.len(), |step, row| {
        let update = tracker.step(row)?;
        let probes = recording.probes(step, probes);
        let (time, is_explained) = (&recording.times[step], update.status == Status::Explained);
        recorder
            .take(&mut tracker, Step { row, probes, time, is_explained, is_news: update.changed })
    })?;
    let (diagram, mut report) = (Diagram::of(plan.model()), tracker.report());
    note_remaining(plan, &mut report, &mut tracker);
    recorder.look_back(recording, &report)?;
    let scene = Scene {
        plan,
        diagram: &diagram,
        log: &recording.name,
        notes: &recording.notes,
        report: &report,
        belief: &recorder.belief(&mut tracker),
        timeline: &recorder.timeline,
        recoveries: recoveries(plan, &mut tracker, None),
        live: None,
    };
    let document = scene.document_with(Reasons::of(plan, recording, options)?);
    Ok(html(&diagram, &document.headline.text, &to_json(&document)))
}

/// How to reach each of the model's goals from where a tracker stands.
pub(crate) fn recoveries<'a>(
    plan: &'a Plan,
    tracker: &mut Tracker,
    max_work: Option<u64>,
) -> Vec<(&'a str, String)> {
    let each = plan.model().goals.iter().take(MOST_GOALS).map(|goal| {
        let question = Question { max_work, ..for_goal(plan.model(), goal.condition.clone()) };
        // A diagnosis is worth showing even when no recovery can be worked out from it.
        let answer = question.answer(plan, Some(tracker));
        (&*goal.name, answer.map_or_else(|error| error.to_string(), |found| found.to_string()))
    });
    each.collect()
}

impl<'a> Scene<'a> {
    /// The document of a run that cannot be read again, as JSON.
    pub fn json(self) -> String {
        to_json(&self.document_with(None))
    }

    fn document_with(self, reasons: Option<Reasons>) -> Document<'a> {
        static NO_TIMES: VecDeque<String> = VecDeque::new();
        let Self { plan, log, notes, timeline, live, .. } = self;
        let (model, rows, share) =
            (plan.model(), timeline.times.len(), if live.is_some() { LIVE_SHARE } else { 1 });
        let mut problems = diagnosis::problems(&self);
        for problem in &mut problems {
            let evidence = reasons.iter().flat_map(|reasons| &reasons.evidence);
            let is_own = |name: &String| problem.faults().any(|fault| fault.name == *name);
            let evidence: Vec<_> = evidence.filter(|it| is_own(&it.fault.location)).collect();
            problem.symptoms = symptoms::find(&self, problem, &evidence);
            problem.accounts = evidence.iter().map(ToString::to_string).collect();
        }
        let mut parts = lanes::parts(&self, &problems);
        let mut signals = lanes::signals(&self, &problems, MOST_POINTS / share);
        let set_aside =
            timeline.stretches(&timeline.set_aside).filter(|(_, cells)| !cells.is_empty());
        let faulty = problems.iter().flat_map(Problem::likeliest).map(|fault| fault.part);
        let changed = problems.iter().flat_map(|problem| problem.changed.iter().copied());
        Document {
            model: model.sources.first().map_or("model", |source| &source.name),
            log,
            notes,
            first: timeline.first,
            rows,
            times: if timeline.times.iter().all(String::is_empty) {
                &NO_TIMES
            } else {
                &timeline.times
            },
            old_times: &timeline.old_times,
            exact: self.report.exact,
            headline: diagnosis::headline(&self, &problems),
            latent: self.latent(),
            thinned: lanes::thin(&mut parts, &mut signals, rows, MOST_CHANGES / share),
            probabilities: lanes::probabilities(&self),
            unexplained: set_aside
                .map(|(steps, cells)| (steps.start, steps.end, &cells[..]))
                .collect(),
            unread: Changes::of(&timeline.unread, |&is_unread| is_unread.then_some(0)),
            near: self.diagram.near(model, &faulty.collect(), &changed.collect()),
            recoveries: self.recoveries,
            reasons,
            problems,
            parts,
            signals,
            live,
        }
    }

    fn latent(&self) -> Vec<(String, String, String, Option<String>)> {
        let mut report = self.report.clone();
        if report.latent.iter().flatten().next().is_some() {
            let now = (&self.timeline.last_row, &self.timeline.last_marking[..]);
            test_latent(self.plan, &mut report, now, |_| true);
        }
        let mut all = report.latent.unwrap_or_default();
        all.sort_by(|a, b| b.probability.total_cmp(&a.probability));
        let line = |it: Latent| {
            let why = why_latent(&it);
            (it.location, percent(it.probability), why, it.test)
        };
        all.into_iter().map(line).collect()
    }
}

/// The page around a document. `headline` is what shows until the script has run.
pub(crate) fn html(diagram: &Diagram, headline: &str, document: &str) -> String {
    format!(
        include_str!("page.html"),
        headline = html_escape::encode_text(headline),
        style = concat!(include_str!("../drawing.css"), include_str!("page.css")),
        sheets = to_json(&diagram.sheets),
        data = document,
        script = concat!(
            include_str!("script/run.js"),
            include_str!("script/lanes.js"),
            include_str!("script/timeline.js"),
            include_str!("script/diagram.js"),
            include_str!("script/findings.js"),
            include_str!("script/page.js"),
        ),
    )
}

/// With no `<` in it, the text cannot end the element that holds it.
fn to_json(data: &impl Serialize) -> String {
    serde_json::to_string(data).expect("it is plain data").replace('<', "\\u003c")
}
