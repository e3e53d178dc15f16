//! Puts hypotheses into the words of a report.

use std::collections::BTreeSet;

use num_bigint::BigUint;

use super::population::{Hypothesis, Population};
use super::slice::Slice;
use super::{Ambiguity, Estimate, Fault, FaultSets, Report, Status};
use crate::Model;
use crate::model::{LocationId, SignalId};

/// The most tied sets of faults that are listed for one connected piece of the plant.
const MAX_TIES: usize = 256;

/// A report with no estimates yet.
pub(super) fn heading(model: &Model, step: u64, conflict: &[SignalId], bounded: bool) -> Report {
    let mut names: Vec<String> =
        conflict.iter().map(|&signal| model.signals[signal].name.clone()).collect();
    names.sort_unstable();
    Report { step, status: status(conflict), bounded, conflict: names, ..Report::default() }
}

pub(super) fn status(conflict: &[SignalId]) -> Status {
    if conflict.is_empty() { Status::Explained } else { Status::Unexplained }
}

/// The faults of a joint state, in the order of its units.
pub(super) fn faults<'a>(
    slice: &'a Slice,
    states: &'a [u32],
) -> impl Iterator<Item = LocationId> + 'a {
    (0..).zip(states).flat_map(|(unit, &state)| slice.tables.states.faults(unit, state)).copied()
}

/// The hazards that are more likely than not, with `changes` made to the slice's marking.
pub(super) fn hazards(model: &Model, slice: &mut Slice, changes: &[(u32, u32)]) -> Vec<usize> {
    (0..model.hazards.len())
        .filter(|&index| slice.chance_of(&model.hazards[index].condition, changes) > 0.5)
        .collect()
}

/// What can be said of a joint state without its past or its weight.
pub(super) fn present(model: &Model, slice: &mut Slice, states: &[u32]) -> Estimate {
    let changes: Vec<(u32, u32)> = (0..)
        .zip(states.iter().copied())
        .filter(|&(unit, state)| slice.states()[unit as usize] != state)
        .collect();
    let mut hazards: Vec<String> = hazards(model, slice, &changes)
        .into_iter()
        .map(|index| model.hazards[index].name.clone())
        .collect();
    let fault = |location: LocationId| Fault {
        location: model.locations[location].name.clone(),
        since: None,
        until: None,
    };
    let mut faults: Vec<Fault> = faults(slice, states).map(fault).collect();
    hazards.sort_unstable();
    faults.sort_unstable();
    faults.dedup();
    Estimate {
        marking: names(model, slice, states.iter().copied()),
        faults,
        hazards,
        ..Estimate::default()
    }
}

fn names(model: &Model, slice: &Slice, states: impl Iterator<Item = u32>) -> Vec<String> {
    model.marking_names(&slice.tables.states.joint((0..).zip(states)))
}

/// A trajectory, with its markings from step `from` on if that is given.
pub(super) fn trajectory(
    model: &Model,
    population: &mut Population,
    hypothesis: &Hypothesis,
    from: Option<u64>,
) -> Estimate {
    let states = population.states_of(hypothesis);
    let estimate = present(model, &mut population.slice, &states);
    let logs = population.logs_of(hypothesis);
    let faults = logs.iter().flat_map(|log| log.faults.named(|fault| &model.locations[fault].name));
    let mut estimate =
        estimate.with_past(model, population.leader_cost() + hypothesis.cost, faults);
    let marking_at =
        |step| names(model, &population.slice, logs.iter().map(|log| log.state_at(step)));
    estimate.trajectory = from.map(|from| (from..=population.frame.step).map(marking_at).collect());
    estimate
}

/// The sets of faults that tie with the leader, as a product of the pieces that can each vary.
pub(super) fn ambiguity(
    model: &Model,
    population: &mut Population,
    exact: bool,
) -> Option<Ambiguity> {
    let groups = population.ties(MAX_TIES);
    let (leader, table) = (population.slice.states(), &population.slice.tables.states);
    let names = |unit: u32, state: u32| {
        table.faults(unit, state).iter().map(|&fault| model.locations[fault].name.as_str())
    };
    let mut varying = BTreeSet::new();
    let mut pieces = Vec::new();
    for group in &groups {
        let ways: Vec<_> =
            group.iter().map(|hypothesis| population.changes_of(hypothesis)).collect();
        let units: BTreeSet<u32> = ways.iter().flatten().map(|change| change.0).collect();
        let set = |changes: &Vec<(u32, u32)>| {
            let state = |unit: u32| {
                changes
                    .iter()
                    .find(|change| change.0 == unit)
                    .map_or(leader[unit as usize], |change| change.1)
            };
            units.iter().flat_map(|&unit| names(unit, state(unit))).collect()
        };
        pieces.push(Ambiguity::of_sets(
            &ways.iter().map(set).collect::<Vec<_>>(),
            exact && ways.len() < MAX_TIES,
        )?);
        varying.extend(units);
    }
    let common: Vec<&str> = (0..)
        .zip(leader)
        .filter(|(unit, _)| !varying.contains(unit))
        .flat_map(|(unit, &state)| names(unit, state))
        .collect();
    let sets = pieces
        .iter()
        .filter_map(|piece| piece.sets.clone())
        .chain(common.iter().map(|&name| FaultSets::Fault(name.into())));
    (!pieces.is_empty()).then(|| Ambiguity {
        count: pieces
            .iter()
            .filter_map(|piece| piece.count.parse::<BigUint>().ok())
            .product::<BigUint>()
            .to_string(),
        complete: pieces.iter().all(|piece| piece.complete),
        sets: Some(FaultSets::all_of(sets)),
        shares: pieces
            .iter()
            .flat_map(|piece| piece.shares.clone())
            .chain(common.iter().map(|&name| (name.into(), 1.0)))
            .collect(),
    })
}
