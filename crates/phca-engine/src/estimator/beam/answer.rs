//! The filter's estimates.

use std::collections::BTreeSet;

use super::method::{Beam, MAX_DEPTH};
use super::population::{Hypothesis, Population};
use crate::Distinct;
use crate::compiler::UnitId;
use crate::estimator::cost::TIE;
use crate::estimator::method::{Answer, Candidate};
use crate::estimator::slice::UnitState;
use crate::estimator::ties::{Piece, Ties};

/// The most estimates in a report, however many are asked for.
const MAX_ESTIMATES: usize = 100_000;
/// The most tied sets of faults that are listed for one connected piece of the plant.
const MAX_TIES: usize = 256;

impl Beam {
    pub(super) fn histories(&mut self) -> Answer {
        let depth = self.depth();
        let Self { options, filter, .. } = self;
        let (from, exact) = (filter.window_start(), filter.is_exact());
        let whole = options.distinct == Distinct::Trajectories;
        let most = options.limit().min(if whole { MAX_DEPTH } else { MAX_ESTIMATES });
        let rank = |population: &mut Population| {
            let limit = options.within.map_or(f64::INFINITY, |ratio| libm::log(ratio) + TIE);
            let (best, finished) = population.best(options.distinct, from, most, limit);
            let candidates: Vec<_> =
                best.iter().map(|one| history(population, one, whole.then_some(from))).collect();
            (finished && (candidates.len() < most || most == options.limit()), candidates)
        };
        let (finished, candidates) = match options.keep {
            None if whole => filter.with_trajectories(depth, rank),
            _ => rank(&mut filter.population),
        };
        // Paths that differ only in generated locations take up places that others may have needed.
        let locations = &filter.population.plan().model().locations;
        let crowded = whole && candidates.len() > 1 && locations.iter().any(|at| at.generated);
        Answer {
            exact: exact && finished && !crowded,
            candidates,
            ties: Some(ties(&mut filter.population, exact)),
            ..Answer::default()
        }
    }
}

/// A trajectory, with its markings from step `from` on if that is given.
fn history(population: &mut Population, hypothesis: &Hypothesis, from: Option<u64>) -> Candidate {
    let states = population.states_of(hypothesis);
    let present = population.slice.candidate(&states);
    let logs = population.logs_of(hypothesis);
    let marking_at = |step| {
        population.slice.marking(&logs.iter().map(|log| log.state_at(step)).collect::<Vec<_>>())
    };
    Candidate {
        log_weight: Some(-(population.leader_cost() + hypothesis.cost)),
        past: Some(logs.iter().flat_map(|log| log.faults.stretches()).copied().collect()),
        trajectory: from.map(|from| (from..=population.frame.step).map(marking_at).collect()),
        ..present
    }
}

/// The sets of faults that tie with the leader, as a product of the pieces that can each vary.
fn ties(population: &mut Population, exact: bool) -> Ties {
    let groups = population.ties(MAX_TIES);
    let (leader, table) = (population.slice.states(), &population.slice.tables.states);
    let (mut pieces, mut varying) = (Vec::new(), BTreeSet::new());
    for group in &groups {
        let ways: Vec<_> = group.iter().map(|one| population.changes_of(one)).collect();
        let units: BTreeSet<UnitId> = ways.iter().flatten().map(|change| change.0).collect();
        let set = |changes: &Vec<(UnitId, UnitState)>| {
            let faults = |&unit: &UnitId| {
                let own = changes.iter().find(|change| change.0 == unit);
                table.faults(unit, own.map_or(leader[unit], |change| change.1))
            };
            units.iter().flat_map(faults).copied().collect()
        };
        let complete = exact && ways.len() < MAX_TIES;
        pieces.push(Piece { sets: ways.iter().map(set).collect(), complete });
        varying.extend(units);
    }
    let steady = UnitId::enumerate(leader).filter(|(unit, _)| !varying.contains(unit));
    let common = steady.flat_map(|(unit, &state)| table.faults(unit, state)).copied().collect();
    Ties::Listed { pieces, common }
}
