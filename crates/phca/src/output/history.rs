//! A tracker's report as text: the leader's faults, then each rival as a difference from it.

use anstyle::Style;

use super::page::{self, Page};
use super::times::Moment;
use crate::analysis::wording::digits;
use crate::{Estimate, Fault, Report};

/// Log weights this close are a tie.
const TIE: f64 = 1e-9;

/// Writes the estimates. `blamed` has the faults that the report before led with.
pub fn write(page: &mut Page, moment: Moment, report: &Report, blamed: Option<&[String]>) {
    let Some((leader, rivals)) = report.estimates.split_first() else { return };
    write_leader(page, moment, leader, blamed);
    let mut rivals: Vec<&Estimate> = rivals.iter().collect();
    if let Some(ambiguity) = &report.ambiguity {
        super::ties::write(page, ambiguity);
        let names = |estimate: &Estimate| {
            estimate.faults.iter().map(|f| f.location.clone()).collect::<Vec<_>>()
        };
        let grouped =
            |rival: &Estimate| deficit(leader, rival) < TIE && names(rival) != names(leader);
        // Where the group is too long to show, its first few members stand for it.
        rivals.retain(|rival| ambiguity.sets.is_none() || !grouped(rival));
    }
    let odds: Vec<String> = rivals.iter().map(|rival| odds(leader, rival)).collect();
    let width = page::widest(&odds);
    for (rival, odds) in rivals.iter().zip(&odds) {
        let close = deficit(leader, rival) < 10f64.ln();
        let style = if close { page::DOUBT } else { page::FAINT };
        page.label(style, "rival").cell(style, odds, width + 2).hang();
        write_rival(page, moment, report.step, leader, rival);
        page.end_line();
    }
}

fn write_leader(page: &mut Page, moment: Moment, leader: &Estimate, blamed: Option<&[String]>) {
    let width = page::widest(leader.faults.iter().chain(&leader.cleared).map(|f| &f.location));
    let mut faults: Vec<&Fault> = leader.faults.iter().collect();
    faults.sort_by_key(|fault| fault.since);
    for fault in faults {
        page.label(page::BAD, "fault").cell(page::STRONG, &fault.location, width);
        if let Some(since) = fault.since {
            page.plain("  since ").plain(&moment(since));
        }
        if blamed.is_some_and(|blamed| blamed.binary_search(&fault.location).is_err()) {
            page.plain("  ").put(page::DOUBT, "new");
        }
        page.end_line();
    }
    write_aftermath(page, moment, leader, blamed, width);
}

/// Writes the leader's hazards, its faults that have ended, and those that it no longer names.
pub fn write_aftermath(
    page: &mut Page,
    moment: Moment,
    leader: &Estimate,
    blamed: Option<&[String]>,
    width: usize,
) {
    for hazard in &leader.hazards {
        page.label(page::BAD, "hazard").put(page::STRONG, hazard).end_line();
    }
    for fault in &leader.cleared {
        page.label(page::GOOD, "cleared").cell(Style::new(), &fault.location, width);
        if let (Some(since), Some(until)) = (fault.since, fault.until) {
            let (since, until) = (moment(since), moment(until));
            page.plain(&format!("  from {since} until {until}"));
        }
        page.end_line();
    }
    let kept = |name: &String| has(&leader.faults, name) || has(&leader.cleared, name);
    let dropped: Vec<_> = blamed.unwrap_or_default().iter().filter(|name| !kept(name)).collect();
    if !dropped.is_empty() {
        page.label(page::GOOD, "dropped").list(dropped).end_line();
    }
}

/// Says how a rival differs from the leader: in faults, else in its marking, else in its past.
fn write_rival(page: &mut Page, moment: Moment, step: u64, leader: &Estimate, rival: &Estimate) {
    let dated = |fault: &Fault| match fault.since {
        Some(since) => format!("{} since {}", fault.location, moment(since)),
        None => fault.location.clone(),
    };
    let added = rival.faults.iter().filter(|fault| !has(&leader.faults, &fault.location));
    let added: Vec<String> = added.map(dated).collect();
    let removed = leader.faults.iter().map(|fault| &fault.location);
    let removed: Vec<String> = removed.filter(|name| !has(&rival.faults, name)).cloned().collect();
    if rival.faults.is_empty() && !leader.faults.is_empty() {
        page.plain("no fault");
    } else if leader.faults.is_empty() && !added.is_empty() {
        page.list(added);
    } else if !added.is_empty() || !removed.is_empty() {
        write_change(page, &added, &removed);
    } else if leader.marking != rival.marking {
        write_marking(page, &leader.marking, &rival.marking);
    } else {
        let pasts = leader.trajectory.iter().flatten().rev();
        let pasts = pasts.zip(rival.trajectory.iter().flatten().rev()).zip((0..=step).rev());
        let differing: Vec<_> = pasts.filter(|((ours, theirs), _)| ours != theirs).collect();
        for (index, ((ours, theirs), step)) in differing.into_iter().rev().enumerate() {
            if index > 0 {
                page.plain(";").wrap();
            }
            page.plain(&format!("at {}, ", moment(step)));
            write_marking(page, ours, theirs);
        }
    }
}

fn write_marking(page: &mut Page, leader: &[String], rival: &[String]) {
    let only = |ours: &[String], theirs: &[String]| -> Vec<String> {
        ours.iter().filter(|name| theirs.binary_search(name).is_err()).cloned().collect()
    };
    write_change(page, &only(rival, leader), &only(leader, rival));
}

fn write_change(page: &mut Page, added: &[String], removed: &[String]) {
    match (added, removed) {
        (_, []) => page.plain("also ").list(added),
        ([], _) => page.plain("without ").list(removed),
        (_, [first, others @ ..]) => {
            page.list(added).then(&format!("instead of {first}"));
            others.iter().fold(page, |page, name| page.plain(",").then(name))
        }
    };
}

fn has(faults: &[Fault], name: &String) -> bool {
    faults.binary_search_by(|fault| fault.location.cmp(name)).is_ok()
}

/// The log of the ratio by which the leader outweighs a rival.
pub fn deficit(leader: &Estimate, rival: &Estimate) -> f64 {
    leader.log_weight.zip(rival.log_weight).map_or(0.0, |(leader, rival)| leader - rival)
}

/// A rival's rank, or its odds against the leader. The ratio may be too large for a float.
fn odds(leader: &Estimate, rival: &Estimate) -> String {
    if let Some(rank) = rival.rank {
        return format!("rank {rank}");
    }
    let deficit = deficit(leader, rival);
    match deficit.exp() {
        _ if deficit < TIE => "tied".into(),
        ratio @ ..999_500.0 => format!("1:{}", digits(ratio, 3)),
        _ => {
            let decades = deficit / std::f64::consts::LN_10;
            let exponent = (decades - 0.995f64.log10()).floor();
            format!("1:{:.1}e{exponent}", 10f64.powf(decades - exponent).max(1.0))
        }
    }
}
