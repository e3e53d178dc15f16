//! A diagnosis as text: each finding with its alternative causes, then the latent faults.

use super::bars::percent;
use super::page::{self, Page};
use super::times::Moment;
use crate::{Cause, Fault, Finding, Latent, Report, Standing};

/// A cause less likely than this gets no line, unless it is its finding's likeliest.
const NOTABLE: f64 = 0.01;
/// The most lines for one finding's causes, and for the latent faults. JSON has them all.
const MOST_LINES: usize = 8;

/// Writes the findings, surest first. `before` is the step of the report before, if there was one.
pub fn write(page: &mut Page, moment: Moment, findings: &[Finding], before: Option<u64>) {
    for finding in findings {
        match finding.status {
            Standing::Shown => page.label(page::BAD, "shown"),
            Standing::Suspected => page.label(page::DOUBT, "suspect"),
        };
        let (sure, noticed) = (percent(finding.probability), moment(finding.noticed));
        page.plain(&format!("{sure} sure, noticed at {noticed}"));
        if before.is_some_and(|before| finding.noticed > before) {
            page.plain("  ").put(page::DOUBT, "new");
        }
        page.end_line();
        write_causes(page, moment, finding);
    }
}

fn write_causes(page: &mut Page, moment: Moment, finding: &Finding) {
    let all = alternatives(finding);
    let notable = all.partition_point(|(_, probability)| *probability >= NOTABLE);
    let (listed, rest) = all.split_at(notable.clamp(1, MOST_LINES).min(all.len()));
    let width = page::widest(listed.iter().flat_map(|(cause, _)| &cause.faults));
    for (nth, (cause, probability)) in listed.iter().enumerate() {
        for (index, name) in cause.faults.iter().enumerate() {
            let lead = if index == 0 { percent(*probability) } else { "and".into() };
            page.label(page::FAINT, if nth > 0 && index == 0 { "     or" } else { "" });
            page.plain(&format!("{lead:>6}  ")).cell(page::STRONG, name, width);
            if let Some(began) = member(finding, name).and_then(|fault| began(moment, fault)) {
                page.plain("  ").plain(&began);
            }
            page.end_line();
        }
    }
    if let Some((_, next)) = rest.first().filter(|_| notable > MOST_LINES || notable == 0) {
        let text = format!("one of {} more, each at most {}", rest.len(), percent(*next));
        page.label(page::FAINT, "     or").put(page::FAINT, &text).end_line();
    }
}

/// The causes that readings call for, likeliest first, each with the probability that its faults
/// are present. A cause that only adds faults to a likelier one is counted in that one.
pub(crate) fn alternatives(finding: &Finding) -> Vec<(&Cause, f64)> {
    let includes = |all: &Cause, some: &Cause| some.faults.iter().all(|f| all.faults.contains(f));
    let mut found = Vec::<(&Cause, f64)>::new();
    for cause in &finding.causes {
        if found.iter().any(|(likelier, _)| includes(cause, likelier) || includes(likelier, cause))
        {
            continue;
        }
        let marginal = match &cause.faults[..] {
            [only] => member(finding, only).and_then(|fault| fault.probability),
            _ => None,
        };
        let wider = finding.causes.iter().filter(|other| includes(other, cause));
        found.push((cause, marginal.unwrap_or_else(|| wider.map(|other| other.probability).sum())));
    }
    // Rounding must not reorder causes that tie.
    found.sort_by_key(|(_, probability)| std::cmp::Reverse((probability * 1e6).round() as u64));
    found
}

fn member<'a>(finding: &'a Finding, name: &str) -> Option<&'a Fault> {
    finding.faults.iter().find(|fault| fault.location == name)
}

/// When a fault began: at one step, or likeliest at one step of an interval.
fn began(moment: Moment, fault: &Fault) -> Option<String> {
    let since = moment(fault.since?);
    Some(match fault.onset {
        Some([first, last]) if first < last => {
            format!("probably since {since}; 90% within steps {first} to {last}")
        }
        _ => format!("since {since}"),
    })
}

/// Writes the faults that may still be present after one has cleared, unless they are latent.
pub fn write_remaining(page: &mut Page, report: &Report) {
    let is_latent = |name: &String| report.latent.iter().flatten().any(|it| it.location == *name);
    for (name, chance) in report.remaining.iter().filter(|it| !is_latent(&it.0)).take(MOST_LINES) {
        page.label(page::DOUBT, "possible").plain(&format!("{:>6}  {name}", percent(*chance)));
        page.end_line();
    }
}

/// Whether readings have next to no part in a latent fault's probability.
pub(crate) fn is_by_age(latent: &Latent) -> bool {
    latent.beyond_age < 0.1
}

pub(crate) fn why_latent(latent: &Latent) -> String {
    match is_by_age(latent) {
        true => "by age alone".into(),
        false => format!("{} beyond its age, too little to suspect it", percent(latent.beyond_age)),
    }
}

/// Writes the latent faults, likeliest first.
pub fn write_latent(page: &mut Page, report: &Report) {
    let mut all: Vec<&Latent> = report.latent.iter().flatten().collect();
    all.sort_by(|a, b| b.probability.total_cmp(&a.probability));
    let (listed, rest) = all.split_at(all.len().min(MOST_LINES));
    let width = page::widest(listed.iter().map(|latent| &latent.location));
    for latent in listed {
        page.label(page::DOUBT, "latent").plain(&format!("{:>6}  ", percent(latent.probability)));
        let why = format!("  {}", why_latent(latent));
        page.cell(anstyle::Style::new(), &latent.location, width).plain(&why);
        if let Some(test) = &latent.test {
            page.plain(";").then(test);
        }
        page.end_line();
    }
    if !rest.is_empty() {
        page.label(page::FAINT, "")
            .put(page::FAINT, &format!("and {} more", rest.len()))
            .end_line();
    }
}
