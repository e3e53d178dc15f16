//! A model's constraints, rules and numbers in words.

pub(crate) use phca_model::digits;

use crate::Model;
use crate::model::{Expr, Holds, PartId, Rule, Span, VariableId};

/// The text of a span on one line, without comments or the closing semicolon.
pub(crate) fn source_text(model: &Model, span: Span) -> String {
    let lines = span.text(&model.sources).lines().map(|line| line.split("//").next().unwrap_or(""));
    let words: Vec<_> = lines.flat_map(str::split_whitespace).collect();
    words.join(" ").trim_end_matches(';').into()
}

/// A constraint as it was written, or spelled out if it was imported or generated.
pub(crate) fn condition_text(model: &Model, part: PartId, holds: &Holds) -> String {
    match source_text(model, holds.span).strip_prefix("holds ") {
        Some(written) => written.into(),
        None => model.spelled(Some(part), &holds.condition),
    }
}

/// What stands before a rule's `goto`.
pub(crate) fn guard_text(model: &Model, part: PartId, rule: &Rule) -> String {
    let text = source_text(model, rule.span);
    match text.rsplit_once("goto ") {
        Some((guard, _)) if !guard.contains('{') => guard.trim().into(),
        _ if rule.guard == Expr::Constant(true) => String::new(),
        // A program's own bookkeeping has no names that a reader would know.
        _ if rule.guard.locations().iter().any(|&read| model.locations[read].generated) => {
            format!("by `{}`", text.split(' ').next().unwrap_or_default())
        }
        _ => format!("when {}", model.spelled(Some(part), &rule.guard)),
    }
}

/// A probability, as short as a modeller would write it.
pub(crate) fn probability(p: f64) -> String {
    let rounded = |digits: usize| format!("{p:.digits$e}").parse().unwrap_or(p);
    if p < 1e-3 { format!("{:e}", rounded(2)) } else { rounded(7).to_string() }
}

/// A ratio of weights, given its natural log, to two digits.
pub(crate) fn ratio(log: f64) -> String {
    let decades = log / std::f64::consts::LN_10;
    if decades >= 6.0 { format!("1e{decades:.0}") } else { about(libm::exp(log)).to_string() }
}

/// A number to two digits.
pub(crate) fn about(number: f64) -> f64 {
    format!("{number:.1e}").parse().unwrap_or(number)
}

/// A count with its noun.
pub(crate) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// The first few names, and how many more there are.
pub(crate) fn listed(names: &[String], most: usize) -> String {
    match names.len().checked_sub(most) {
        Some(more @ 1..) => format!("{} and {more} more", names[..most].join(", ")),
        _ => names.join(", "),
    }
}

/// Whether a sensor might be added for a variable: it has none, and the model's text names it.
pub(crate) fn is_measurable(model: &Model, variable: VariableId) -> bool {
    let name = &model.variables[variable].name;
    let is_plain = |c: char| c.is_alphanumeric() || "_.[]".contains(c);
    let is_argument =
        model.variables[variable].owner.is_some_and(|owner| model.parts[owner].generated)
            && name.contains('.');
    name.chars().all(is_plain)
        && !is_argument
        && model.signals.iter().all(|signal| signal.variable != variable)
}
