//! An account of odds in words.

use indexmap::IndexMap;

use super::odds::LONGEST_ODDS;
use super::text::{MOST_LINES, alike};
use super::{Odds, Reading, Role};
use crate::analysis::wording::{counted, ratio};
use crate::output::percent;

/// A factor this close to 1, as a log, gets no line.
const UNMOVED: f64 = 0.005;

/// The odds before, a factor on each line, and the odds that those multiply to.
pub fn account(odds: &Odds, readings: &[Reading]) -> String {
    let mut groups = IndexMap::<_, Vec<&Reading>>::new();
    for one in readings {
        groups
            .entry((&one.signal, one.number.is_none().then_some(&one.value), one.role))
            .or_default()
            .push(one);
    }
    let total = |all: &[&Reading]| all.iter().filter_map(|one| one.log_odds).sum::<f64>();
    let mut groups: Vec<_> = groups.into_values().collect();
    groups.sort_by(|a, b| total(b).abs().total_cmp(&total(a).abs()));
    let more = groups.split_off(groups.len().min(MOST_LINES)).concat();
    let mut lines =
        vec![(ratio_of(odds.before), format!("the odds before step {} was read", odds.first_step))];
    for mut group in groups {
        group.sort_by_key(|one| one.step);
        let role = match group[0].role {
            Some(Role::Symptom) => "symptom",
            Some(Role::Context) => "context",
            _ => "against",
        };
        lines.push((factor(total(&group)), format!("{role}, {}", alike(&group))));
    }
    if !more.is_empty() {
        lines.push((factor(total(&more)), counted(more.len(), "further reading")));
    }
    if odds.rest.abs() >= UNMOVED {
        lines.push((factor(odds.rest), "passing time, and slighter readings".into()));
    }
    let bound =
        if odds.after.abs() >= libm::log(LONGEST_ODDS) - UNMOVED { ", or longer" } else { "" };
    let end = format!("the odds at step {}{bound}: {}", odds.last_step, percent(odds.probability));
    lines.push((format!("= {}", ratio_of(odds.after)), end));
    lines.into_iter().map(|(number, words)| format!("  {number:>12}  {words}\n")).collect()
}

fn ratio_of(log: f64) -> String {
    if log >= 0.0 { format!("{}:1", digits(log)) } else { format!("1:{}", digits(-log)) }
}

fn factor(log: f64) -> String {
    format!("{} {}", if log >= 0.0 { "×" } else { "÷" }, digits(log.abs()))
}

/// A ratio from 1 up, with enough digits that a reader can multiply the lines.
fn digits(log: f64) -> String {
    match libm::exp(log) {
        number @ ..10.0 => format!("{number:.2}"),
        number @ 1e6.. => format!("{number:.1e}"),
        _ => ratio(log),
    }
}
