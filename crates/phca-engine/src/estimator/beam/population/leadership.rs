//! Weighs a row, and hands the lead to whichever rivals are then better.

use std::sync::Arc;

use super::history::History;

use super::{Difference, Differences, Population, Rival};
use crate::compiler::{TaskId, UnitId};
use crate::estimator::combinations::{Picks, combinations, overlap};
use crate::estimator::slice::UnitState;

/// The most times that the lead changes hands on one row.
const MAX_ROUNDS: usize = 64;
/// The most sets of rivals that are spelled out when a new leader overlaps them all.
const MAX_SETS: usize = 128;

/// How a row changed the lead.
#[derive(Debug, Clone, Default)]
pub struct Upset {
    /// The nodes at which the old leader was refuted or strained.
    pub nodes: Vec<TaskId>,
    /// How far behind the new leader had been.
    pub cost: f64,
    /// What it cost to enter the faults that it adds.
    pub entries: f64,
    /// Whether it has other faults than the old one.
    pub new_faults: bool,
    /// Whether it had been a rival over more than one site.
    pub spread: bool,
    /// When the new faults began, and the earliest onset of a rival that they have shut out.
    pub displaced: Option<(u64, u64)>,
}

impl Population {
    /// Weighs the row that is set. The leader may still be violated, if no rival fits either.
    pub fn settle(&mut self) -> Upset {
        let mut upset = Upset::default();
        for round in 0.. {
            self.frame.rivals.truncate(self.frame.carried);
            self.refresh();
            self.unite();
            let winners = if round < MAX_ROUNDS { self.take_winners() } else { Vec::new() };
            if round == 0 && !(winners.is_empty() && self.slice.violated.is_empty()) {
                upset.nodes = [&self.slice.violated[..], &self.slice.strained].concat();
            }
            if winners.is_empty() {
                break;
            }
            for winner in winners {
                let difference = self.differences.get(winner.difference);
                if !self.slice.is_exhaustive(&difference.sites) {
                    upset.spread |= difference.sites.len() > 1;
                    upset.cost += winner.cost.max(0.0);
                    if difference.changes.iter().any(|&(unit, state)| self.is_news(unit, state)) {
                        upset.new_faults = true;
                        upset.entries += self.slice.cost_of_new_faults(&difference.changes);
                        upset.nodes.extend(self.nodes_of(&winner));
                        self.note_displaced(&winner, &mut upset);
                    }
                }
                self.promote(&winner);
            }
        }
        self.adopt_unions();
        upset
    }

    /// Notes any rival that blames other units than a winner does, but shares its territory.
    fn note_displaced(&mut self, winner: &Rival, upset: &mut Upset) {
        let Some(onset) = self.first_onset(winner).filter(|_| self.hindsight.is_none()) else {
            return;
        };
        for index in 0..self.size() {
            let rival = &self.frame.rivals[index];
            let (own, won) =
                (self.differences.get(rival.difference), self.differences.get(winner.difference));
            if rival.cost > self.beams.single || !overlap(&own.sites, &won.sites) {
                continue;
            }
            let elsewhere = |&(unit, state): &(UnitId, UnitState)| {
                self.is_news(unit, state)
                    && won.state_of(unit).is_none_or(|won| !self.is_news(unit, won))
            };
            if own.changes.iter().any(elsewhere) {
                self.record(index);
                let theirs = self.first_onset(&self.frame.rivals[index]).unwrap_or(u64::MAX);
                let (ours, others) = upset.displaced.unwrap_or((onset, theirs));
                upset.displaced = Some((ours.min(onset), others.min(theirs)));
            }
        }
    }

    /// The earliest step since which a recorded rival has had other faults than the leader in a unit.
    fn first_onset(&self, rival: &Rival) -> Option<u64> {
        let changes = self.differences.get(rival.difference).changes.iter();
        let onset = |&(unit, _): &(UnitId, UnitState)| {
            let logs = [rival.history.get(unit)?, &self.frame.logs[unit]];
            logs.iter().filter_map(|log| log.changes.last()).map(|change| change.0).max()
        };
        changes.filter(|&&(unit, state)| self.is_news(unit, state)).filter_map(onset).min()
    }

    /// Whether a unit has other faults in this state than the leader gives it.
    pub(super) fn is_news(&self, unit: UnitId, state: UnitState) -> bool {
        let states = &self.slice.tables.states;
        states.fault_class(unit, state) != states.fault_class(unit, self.slice.states()[unit])
    }

    /// Makes a rival, already removed, the leader. Rivals that overlap it are restated against it,
    /// and the old leader becomes one of them.
    pub(super) fn promote(&mut self, winner: &Rival) {
        let won = self.differences.get(winner.difference).clone();
        let overlaps = |differences: &Differences, rival: &Rival| {
            overlap(&differences.get(rival.difference).sites, &won.sites)
        };
        for index in 0..self.size() {
            if overlaps(&self.differences, &self.frame.rivals[index]) {
                self.record(index);
            }
        }
        let others = self.frame.rivals.extract_if(.., |rival| overlaps(&self.differences, rival));
        let mut others: Vec<Rival> = others.collect();
        let mut sets: Vec<Picks> = (0..others.len() as u32)
            .map(|index| [index][..].into())
            .chain([Picks::new()])
            .collect();
        if won.sites.len() > 1 {
            // Rivals that were independent will share the winner's territory, and no longer add.
            others.sort_by(|a, b| a.cost.total_cmp(&b.cost));
            let costs: Vec<f64> = others.iter().map(|rival| rival.cost.max(0.0)).collect();
            let sites = |index: u32| &self.differences.get(others[index as usize].difference).sites;
            let all = combinations(&costs, self.beams.joint, |a, b| !overlap(sites(a), sites(b)));
            sets.extend(all.map(|(_, set)| set).filter(|set| set.len() > 1).take(MAX_SETS));
        }
        for set in sets {
            let members = || set.iter().map(|&index| &others[index as usize]);
            let union =
                Difference::union(members().map(|rival| self.differences.get(rival.difference)));
            let restated = self.restate(union, &won);
            let mut history = History::union(members().map(|rival| &rival.history));
            winner
                .history
                .logs()
                .iter()
                .for_each(|(unit, _)| history.retain(*unit, &self.frame.logs[*unit]));
            let cost = members().map(|rival| rival.cost).sum::<f64>() - winner.cost;
            self.frame.rivals.push(Rival::new(self.differences.number(restated), cost, history));
        }
        self.frame.carried = self.frame.rivals.len();
        self.frame.total.add(winner.cost);
        won.changes.iter().for_each(|&(unit, state)| self.slice.set(unit, state));
        for (unit, log) in winner.history.logs() {
            Arc::make_mut(&mut self.frame.logs)[*unit] = log.clone();
        }
    }

    /// A difference from the leader, as a difference from the leader with `won` applied.
    fn restate(&self, difference: Difference, won: &Difference) -> Difference {
        let undone = won.changes.iter().filter(|change| difference.state_of(change.0).is_none());
        let undone = undone.map(|&(unit, _)| (unit, self.slice.states()[unit]));
        let own = difference
            .changes
            .iter()
            .copied()
            .filter(|&(unit, state)| won.state_of(unit) != Some(state));
        let mut restated =
            Difference { changes: own.chain(undone).collect(), sites: difference.sites };
        restated.changes.sort_unstable();
        restated.sites.extend_from_slice(&won.sites);
        restated.sites.sort_unstable();
        restated.sites.dedup();
        restated
    }
}
