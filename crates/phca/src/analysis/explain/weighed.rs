//! An account of odds in words.

use indexmap::IndexMap;

use super::odds::is_capped;
use super::text::{MOST_LINES, alike};
use super::{Odds, Reading, Role};
use crate::analysis::wording::{self, counted, ratio};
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
    let factor_of = |all: &[&Reading]| factor(total(all), all.iter().any(|one| one.capped));
    let mut groups: Vec<_> = groups.into_values().collect();
    groups.sort_by(|a, b| total(b).abs().total_cmp(&total(a).abs()));
    let unmoved = groups.split_off(groups.partition_point(|all| total(all).abs() >= UNMOVED));
    let rest = odds.rest + total(&unmoved.concat());
    let more = groups.split_off(groups.len().min(MOST_LINES)).concat();
    let mut lines = vec![(
        ratio_of(odds.before, ""),
        format!("the odds before step {} was read", odds.first_step),
    )];
    for mut group in groups {
        group.sort_by_key(|one| one.step);
        let role = match group[0].role {
            Some(Role::Symptom) => "symptom",
            Some(Role::Context) => "context",
            _ => "against",
        };
        lines.push((factor_of(&group), format!("{role}, {}", alike(&group))));
    }
    if !more.is_empty() {
        lines.push((factor_of(&more), counted(more.len(), "further reading")));
    }
    if rest.abs() >= UNMOVED {
        let reaches_cap = is_capped(odds.after) && !readings.iter().any(|one| one.capped);
        lines.push((factor(rest, reaches_cap), "all other readings, and passing time".into()));
    }

    let end = format!("the odds at step {}: {}", odds.last_step, percent(odds.probability));
    lines.push((ratio_of(odds.after, "= "), end));
    lines.into_iter().map(|(number, words)| format!("  {number:>12}  {words}\n")).collect()
}

/// Odds after a sign, which is `equal` unless they are only a bound.
fn ratio_of(log: f64, equal: &str) -> String {
    match (log >= 0.0, is_capped(log)) {
        (true, false) => format!("{equal}{}:1", digits(log)),
        (false, false) => format!("{equal}1:{}", digits(-log)),
        (true, true) => format!("> {}:1", at_least(log)),
        (false, true) => format!("< 1:{}", at_least(-log)),
    }
}

fn factor(log: f64, is_bound: bool) -> String {
    let size = if is_bound { format!(">{}", at_least(log.abs())) } else { digits(log.abs()) };
    format!("{} {size}", if log >= 0.0 { "×" } else { "÷" })
}

/// A lower bound on a ratio from 1 up, to one digit. More would come only from the cap.
fn at_least(log: f64) -> String {
    let decades = log / std::f64::consts::LN_10 + 1e-9;
    let (exponent, lead) = (decades.floor(), libm::exp10(decades.fract()).floor());
    if exponent < 6.0 {
        format!("{:.0}", lead * libm::exp10(exponent))
    } else {
        format!("{lead}e{exponent}")
    }
}

/// A ratio from 1 up, with enough digits that a reader can multiply the lines.
fn digits(log: f64) -> String {
    match libm::exp(log) {
        number @ ..10.0 => wording::digits(number, 3),
        number @ 1e6.. => format!("{number:.1e}"),
        _ => ratio(log),
    }
}
