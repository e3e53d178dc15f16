//! Reports as lines of JSON, or as text for an operator.

use anstyle::Style;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::page::{self, Page};
use super::times::{self, Moment, Times};
use super::{bars, findings, history};
use crate::analysis::NOTABLE;
use crate::analysis::wording::counted;
use crate::{Estimate, Report, Standing, Status};

/// How results are written.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Format {
    /// For people.
    #[default]
    Text,
    /// One JSON object a line.
    Json,
}

/// How many steps back text can give the time of an onset that no earlier report has named.
const REMEMBERED_TIMES: usize = 1 << 15;

/// Writes the reports of one log, in order.
#[derive(Debug, Clone)]
pub struct Printer {
    format: Format,
    colour: bool,
    markings: bool,
    provisional: bool,
    log: Option<String>,
    times: Times,
    /// The leader's faults in the report before, to show what is new.
    blamed: Option<Vec<String>>,
    /// That report's step.
    before: Option<u64>,
}

#[derive(Serialize)]
struct Line<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    log: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    time: Option<Value>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    provisional: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    withdrawn: bool,
    #[serde(flatten)]
    report: &'a Report,
}

impl Printer {
    /// A printer with no colour.
    pub fn new(format: Format) -> Self {
        let times = Times::new(if format == Format::Text { REMEMBERED_TIMES } else { 1 });
        Self {
            format,
            colour: false,
            markings: false,
            provisional: false,
            log: None,
            times,
            blamed: None,
            before: None,
        }
    }

    /// Whether text has ANSI colours.
    #[must_use]
    pub fn colour(self, colour: bool) -> Self {
        Self { colour, ..self }
    }

    /// Whether text shows the mode of every part in the best estimate, as JSON always does.
    #[must_use]
    pub fn markings(self, markings: bool) -> Self {
        Self { markings, ..self }
    }

    /// Names the log in each report, for when several logs share one output.
    #[must_use]
    pub fn log(self, name: impl Into<String>) -> Self {
        Self { log: Some(name.into()), ..self }
    }

    /// Marks each report as provisional: a final report on the same step will follow.
    #[must_use]
    pub fn provisional(self) -> Self {
        Self { provisional: true, ..self }
    }

    /// Takes a row's time as it was written. Call it for every row, before any report of that
    /// row, or for none.
    pub fn stamp(&mut self, time: &str) {
        self.times.push(time);
    }

    /// The next report as text or JSON, ending in a newline.
    pub fn render(&mut self, report: &Report) -> String {
        match self.format {
            Format::Text => self.text(report),
            Format::Json => {
                let time = self.times.get(report.step, report.step).map(times::to_json);
                self.json(report, time, false)
            }
        }
    }

    /// The final report on a step that had a provisional one, when the log ended before that step.
    /// It repeats the diagnosis of `last`, the report on the log's last row.
    pub fn withdraw(&self, step: u64, mut last: Report) -> String {
        let end = std::mem::replace(&mut last.step, step);
        if self.format == Format::Json {
            return self.json(&last, None, true);
        }
        let mut page = Page::new(self.colour);
        page.end_line();
        self.heading(&mut page, &format!("step {step}"));
        page.plain(&format!("withdrawn, since the input ended at step {end}"));
        page.end_line();
        page.into()
    }

    fn json(&self, report: &Report, time: Option<Value>, withdrawn: bool) -> String {
        let (log, provisional) = (self.log.as_deref(), self.provisional);
        let line = Line { log, time, provisional, withdrawn, report };
        serde_json::to_string(&line).expect("a report's keys are strings") + "\n"
    }

    fn heading(&self, page: &mut Page, moment: &str) {
        if let Some(log) = &self.log {
            page.put(page::STRONG, log).plain(", ");
        }
        page.put(page::STRONG, moment).plain(": ");
    }

    /// A step in words, with its time unless that only repeats its number.
    fn moment(&self, now: u64, step: u64) -> String {
        match self.times.get(now, step).map(|time| (time, time.parse::<f64>())) {
            Some((date, Err(_))) => format!("step {step} ({date})"),
            Some((time, Ok(number))) if number != step as f64 => format!("step {step} (t={time})"),
            _ => format!("step {step}"),
        }
    }

    fn text(&mut self, report: &Report) -> String {
        let moment = |step| self.moment(report.step, step);
        let mut page = Page::new(self.colour);
        if self.blamed.is_some() {
            page.end_line();
        }
        self.heading(&mut page, &moment(report.step));
        let faults = report.estimates.first().map_or(&[][..], |leader| &leader.faults);
        let (style, verdict) = verdict(report, &moment);
        page.put(style, &verdict);
        let state = report.estimates.first().filter(|_| report.marginals.is_some());
        if let Some(probability) = state.and_then(|leader| leader.probability) {
            let is_count = style != page::DOUBT;
            page.plain(if is_count {
                " in the likeliest state"
            } else {
                "; the likeliest state is healthy"
            });
            page.plain(&format!(" ({})", bars::percent(probability)));
        }
        if let Some(rank) = report.estimates.first().and_then(|leader| leader.rank) {
            page.plain(&format!(", rank {rank}"));
        }
        if self.provisional {
            page.put(page::DOUBT, " (provisional: the input is quiet)");
        }
        page.end_line();
        doubts(&mut page, report);
        if report.marginals.is_some() {
            bars::write(&mut page, report);
        } else if let (Some(found), Some(leader)) = (&report.findings, report.estimates.first()) {
            findings::write(&mut page, &moment, found, self.before);
            // A fault that is still one of a finding's causes has not been dropped.
            let is_gone = |name: &&String| {
                !found.iter().flat_map(|one| &one.faults).any(|fault| fault.location == **name)
            };
            let gone: Vec<_> = self.blamed.iter().flatten().filter(is_gone).cloned().collect();
            let width = page::widest(leader.cleared.iter().map(|fault| &fault.location));
            history::write_aftermath(&mut page, &moment, leader, Some(&gone), width);
            findings::write_remaining(&mut page, report);
            findings::write_latent(&mut page, report);
        } else {
            history::write(&mut page, &moment, report, self.blamed.as_deref());
        }
        if let Some(leader) = report.estimates.first().filter(|_| self.markings) {
            page.label(page::FAINT, "state").list(&leader.marking).end_line();
        }
        self.blamed = Some(faults.iter().map(|fault| fault.location.clone()).collect());
        self.before = Some(report.step);
        self.times.keep_for(report);
        page.into()
    }
}

/// The report in a few words. It says "no fault" only where readings were taken and bear that out.
pub(crate) fn verdict(report: &Report, moment: Moment) -> (Style, String) {
    let Some(leader) = report.estimates.first() else { return (page::DOUBT, "no estimate".into()) };
    let findings = report.findings.as_deref().unwrap_or_default();
    let shown = findings.iter().filter(|finding| finding.status == Standing::Shown).count();
    match (shown, findings.len() - shown) {
        (0, 0) if !leader.faults.is_empty() => (page::BAD, counted(leader.faults.len(), "fault")),
        (0, 0) if report.status == Status::Unexplained => (page::DOUBT, "unexplained".into()),
        (0, 0) if !leader.hazards.is_empty() => {
            (page::BAD, counted(leader.hazards.len(), "hazard"))
        }
        (0, 0) => match report.unread_since {
            Some(step) if step == 0 || step == report.step => (page::DOUBT, "no readings".into()),
            Some(step) => (page::DOUBT, format!("no readings since {}", moment(step))),
            None if !leader.cleared.is_empty() && may_be_faulty(report) => {
                (page::DOUBT, "a fault has cleared, but one may remain".into())
            }
            None if !leader.cleared.is_empty() => (page::GOOD, "recovered".into()),
            None if report.latent.iter().flatten().next().is_some() => {
                (page::DOUBT, "no reading shows a fault".into())
            }
            None => (page::GOOD, "no fault".into()),
        },
        (0, suspected) => (page::DOUBT, counted(suspected, "suspected finding")),
        (shown, 0) => (page::BAD, counted(shown, "finding")),
        (shown, more) => {
            (page::BAD, format!("{}, and {more} suspected", counted(shown, "finding")))
        }
    }
}

/// Whether a fault is notable beside a leader that has none.
fn may_be_faulty(report: &Report) -> bool {
    let Some((leader, rivals)) = report.estimates.split_first() else { return false };
    let is_notable = |rival: &Estimate| {
        !rival.faults.is_empty() && history::deficit(leader, rival) <= -NOTABLE.ln()
    };
    !report.remaining.is_empty() || rivals.iter().any(is_notable)
}

/// Says why a report should be trusted less than usual, or more.
fn doubts(page: &mut Page, report: &Report) {
    if report.status == Status::Unexplained {
        page.label(page::DOUBT, "conflict").plain("in ").list(&report.conflict);
        page.then("(set aside, since the row is unexplained)").end_line();
    }
    if report.bounded {
        page.label(page::DOUBT, "bounded");
        page.plain("the limit on work was reached; this is the best answer so far").end_line();
    }
    let leader = report.estimates.first().and_then(|leader| leader.log_weight);
    match (report.proven, report.upper_bound.zip(leader)) {
        (None, _) => {}
        (Some(true), _) => {
            page.label(page::GOOD, "proven")
                .plain("no history is likelier than the first")
                .end_line();
        }
        (Some(false), bound) => {
            let text = bound.map_or("no bound is known for this run".into(), |(bound, leader)| {
                format!(
                    "a history's log weight may be up to {:.6} above the first's",
                    bound - leader
                )
            });
            page.label(page::DOUBT, "unproven").plain(&text).end_line();
        }
    }
}
