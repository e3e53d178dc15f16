//! Reports as lines of JSON, or as text for an operator.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::page::{self, Page};
use super::{bars, history};
use crate::{Report, Status};

/// How results are written.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    /// For people.
    #[default]
    Text,
    /// One JSON object a line.
    Json,
}

/// What a report's log adds to it.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    /// The log's name, when reports of several logs share one output.
    pub log: Option<&'a str>,
    /// A step's time, as a number or a string, if it is known.
    pub time: &'a dyn Fn(u64) -> Option<Value>,
}

impl Default for Context<'_> {
    fn default() -> Self {
        Self { log: None, time: &|_| None }
    }
}

impl Context<'_> {
    /// A step in words, with its time unless that only repeats its number.
    pub(super) fn moment(&self, step: u64) -> String {
        match (self.time)(step) {
            Some(Value::String(date)) => format!("step {step} ({date})"),
            Some(time) if time.as_f64() != Some(step as f64) => format!("step {step} (t={time})"),
            _ => format!("step {step}"),
        }
    }
}

/// Writes the reports of one log, in order.
#[derive(Debug, Clone, Default)]
pub struct Printer {
    format: Format,
    colour: bool,
    markings: bool,
    /// The leader's faults in the report before, to show what is new.
    blamed: Option<Vec<String>>,
}

#[derive(Serialize)]
struct Line<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    log: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    time: Option<Value>,
    #[serde(flatten)]
    report: &'a Report,
}

impl Printer {
    /// A printer with no colour.
    pub fn new(format: Format) -> Self {
        Self { format, ..Self::default() }
    }

    /// Whether text has ANSI colours.
    #[must_use]
    pub fn colour(self, colour: bool) -> Self {
        Self { colour, ..self }
    }

    /// Whether text shows the leader's whole marking, as JSON always does.
    #[must_use]
    pub fn markings(self, markings: bool) -> Self {
        Self { markings, ..self }
    }

    /// The next report, ending in a newline.
    pub fn render(&mut self, report: &Report) -> String {
        self.render_in(Context::default(), report)
    }

    /// The next report, with its log's name and times.
    pub fn render_in(&mut self, context: Context, report: &Report) -> String {
        match self.format {
            Format::Text => self.text(context, report),
            Format::Json => {
                let line = Line { log: context.log, time: (context.time)(report.step), report };
                serde_json::to_string(&line).expect("a report's keys are strings") + "\n"
            }
        }
    }

    fn text(&mut self, context: Context, report: &Report) -> String {
        let mut page = Page::new(self.colour);
        if self.blamed.is_some() {
            page.end_line();
        }
        if let Some(log) = context.log {
            page.put(page::STRONG, log).plain(", ");
        }
        page.put(page::STRONG, &context.moment(report.step)).plain(": ");
        let faults = report.estimates.first().map_or(&[][..], |leader| &leader.faults);
        match faults.len() {
            _ if report.estimates.is_empty() => page.put(page::DOUBT, "no estimate"),
            0 => page.put(page::GOOD, "no fault"),
            1 => page.put(page::BAD, "1 fault"),
            count => page.put(page::BAD, &format!("{count} faults")),
        };
        if let Some(probability) = report.estimates.first().and_then(|leader| leader.probability) {
            page.plain(&format!(" in the likeliest state ({})", bars::percent(probability)));
        }
        page.end_line();
        doubts(&mut page, report);
        if report.marginals.is_some() {
            bars::write(&mut page, report);
        } else {
            history::write(&mut page, context, report, self.blamed.as_deref());
        }
        if let Some(leader) = report.estimates.first().filter(|_| self.markings) {
            page.label(page::FAINT, "state").list(&leader.marking).end_line();
        }
        self.blamed = Some(faults.iter().map(|fault| fault.location.clone()).collect());
        page.into()
    }
}

/// Says why a report should be trusted less than usual.
fn doubts(page: &mut Page, report: &Report) {
    if report.status == Status::Unexplained {
        page.label(page::DOUBT, "conflict").put(page::DOUBT, "unexplained row");
        page.plain("; set aside: ").list(&report.conflict).end_line();
    }
    if report.bounded {
        page.label(page::DOUBT, "bounded");
        page.plain("the limit on work was reached; this is the best answer so far").end_line();
    }
}
