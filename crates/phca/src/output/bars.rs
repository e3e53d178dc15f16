//! A belief as text: the suspects, ranked, with bars.

use std::collections::BTreeMap;

use anstyle::Style;

use super::page::{self, Page};
use crate::Report;

/// The characters in a bar of probability 1.
const BAR: usize = 20;
/// Suspects at least this likely are always listed.
const NOTABLE: f64 = 0.01;

/// Writes the alerts, the likeliest state's faults, the suspects and the hazards.
pub fn write(page: &mut Page, report: &Report) {
    for alert in &report.alerts {
        let (style, verb) =
            if alert.raised { (page::BAD, "has reached") } else { (page::GOOD, "is back below") };
        page.label(style, "alert").put(page::STRONG, &alert.location);
        let (threshold, now) = (percent(alert.threshold), percent(alert.probability));
        page.plain(&format!(" {verb} {threshold}: now {now}")).end_line();
    }
    if let Some(leader) = report.estimates.first().filter(|leader| !leader.faults.is_empty()) {
        page.label(page::BAD, "leader").list(leader.faults.iter().map(|f| &f.location)).end_line();
    }
    let mut width = page::widest(report.hazards.keys());
    if let Some(marginals) = &report.marginals {
        width = ranked(page, "chance", marginals, report.estimates.len(), width);
    }
    ranked(page, "hazard", &report.hazards, usize::MAX, width);
    if let Some(pruned) = report.pruned.filter(|&pruned| pruned > 0.0) {
        page.label(page::FAINT, "pruned");
        let text = format!("the estimated error in each probability is {}", percent(pruned));
        page.put(page::FAINT, &text).end_line();
    }
}

/// Lists the `least` likeliest names, and any other that is notable, in a column that is at least
/// `width` wide. Returns its width.
fn ranked(
    page: &mut Page,
    label: &str,
    probabilities: &BTreeMap<String, f64>,
    least: usize,
    width: usize,
) -> usize {
    let mut ranking: Vec<_> = probabilities.iter().map(|(name, &p)| (name, p)).collect();
    ranking.sort_by(|a, b| b.1.total_cmp(&a.1));
    let notable = ranking.partition_point(|&(_, probability)| probability >= NOTABLE);
    let (shown, rest) = ranking.split_at(notable.max(least).min(ranking.len()));
    let width = page::widest(shown.iter().map(|&(name, _)| name)).max(width);
    for &(name, probability) in shown {
        let style = match probability {
            0.5.. => page::BAD,
            0.05.. => page::DOUBT,
            _ => Style::new(),
        };
        page.label(style, label).cell(style, name, width);
        page.plain(&format!(" {:>8}", percent(probability)));
        let bar = bar(probability);
        if !bar.is_empty() {
            page.plain(" ").put(style, &bar);
        }
        page.end_line();
    }
    if let Some(&(_, next)) = rest.first() {
        let text = format!("and {} more, each at most {}", rest.len(), percent(next));
        page.label(page::FAINT, "").put(page::FAINT, &text).end_line();
    }
    width
}

fn bar(probability: f64) -> String {
    let eighths = (probability * (8 * BAR) as f64).round() as usize;
    "█".repeat(eighths / 8) + ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"][eighths % 8]
}

/// A probability as a percentage that never rounds to an impossibility or a certainty.
pub fn percent(probability: f64) -> String {
    match 100.0 * probability {
        0.0 => "0%".into(),
        100.0.. => "100%".into(),
        99.95.. => ">99.9%".into(),
        share @ 0.9995.. => format!("{share:.1}%"),
        share @ 0.001.. => format!("{share:.3}%"),
        _ => "<0.001%".into(),
    }
}
