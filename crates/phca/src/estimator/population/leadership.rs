//! Weighs a row, and hands the lead to whichever rivals are then better.

use std::sync::Arc;

use super::history::History;

use super::{Difference, Population, Rival, Weight};
use crate::estimator::combinations::{Picks, combinations, overlap};
use crate::estimator::cost::TIE;

/// The most times that the lead changes hands on one row.
const MAX_ROUNDS: usize = 64;
/// The most sets of rivals that are spelled out when a new leader overlaps them all.
const MAX_SETS: usize = 128;

/// How a row changed the lead.
#[derive(Debug, Clone, Default)]
pub struct Upset {
    /// The nodes at which the old leader was refuted or strained.
    pub nodes: Vec<u32>,
    /// How far behind the new leader had been.
    pub cost: f64,
    /// Whether it has other faults than the old one.
    pub new_faults: bool,
    /// Whether it had been a rival over more than one site.
    pub spread: bool,
    /// A step that a look back should reach, whatever the horizon.
    pub from: Option<u64>,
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
                let (difference, states) =
                    (self.differences.get(winner.difference), &self.slice.tables.states);
                let is_news = |&(unit, state): &(u32, u32)| {
                    states.fault_class(unit, state)
                        != states.fault_class(unit, self.slice.states()[unit as usize])
                };
                if !self.is_exhaustive(&difference.sites) {
                    upset.new_faults |= difference.changes.iter().any(is_news);
                    upset.spread |= difference.sites.len() > 1;
                    upset.cost += winner.cost.max(0.0);
                    if difference.changes.iter().any(is_news) {
                        upset.nodes.extend(self.nodes_of(&winner));
                    }
                    if winner.late {
                        self.reopen(&winner, &mut upset);
                    }
                    self.note_payment(&winner);
                }
                self.promote(&winner);
            }
        }
        self.adopt_unions();
        upset
    }

    /// Removes and returns the carried rivals that, taken together, should lead.
    fn take_winners(&mut self) -> Vec<Rival> {
        let mut better = Vec::new();
        let only_cost_counts = self.hindsight.is_none() && self.slice.violated.is_empty();
        let limit = if only_cost_counts { -TIE } else { f64::INFINITY };
        for (index, &Weight { cost, .. }) in self.weights.iter().enumerate() {
            if cost < limit {
                let rival = &self.frame.rivals[index];
                let trial = self.differences.trial(rival.difference);
                let loss = (-i64::from(trial.cures), self.departures(rival), cost);
                if loss < (0, 0, -TIE) {
                    better.push((loss, index));
                }
            }
        }
        // Rounding must not decide among ties, or the same log could give another leader.
        better.sort_by_key(|&((cures, departures, cost), _)| {
            (cures, departures, (cost / TIE).round() as i64)
        });
        let mut claimed = rustc_hash::FxHashSet::default();
        let mut chosen = Picks::new();
        for (_, index) in better {
            let sites = &self.differences.trial(self.frame.rivals[index].difference).sites;
            if sites.iter().all(|site| !claimed.contains(site)) {
                claimed.extend(sites.iter().copied());
                match index.checked_sub(self.frame.carried) {
                    Some(union) => chosen.extend_from_slice(&self.unions.members[union]),
                    None => chosen.push(index as u32),
                }
            }
        }
        if !chosen.is_empty() {
            self.frame.rivals.truncate(self.frame.carried);
        }
        chosen.sort_unstable();
        let remove = |&index: &u32| {
            self.record(index as usize);
            self.frame.rivals.remove(index as usize)
        };
        chosen.iter().rev().map(remove).collect()
    }

    /// In how many more units than the leader a rival departs from the faults that hindsight asks for.
    fn departures(&self, rival: &Rival) -> i64 {
        let Some(logs) = &self.hindsight else { return 0 };
        let states = &self.slice.tables.states;
        let change = |&(unit, state): &(u32, u32)| {
            let wanted = states.fault_class(unit, logs[unit as usize].state_at(self.frame.step));
            let departs = |state| i64::from(states.fault_class(unit, state) != wanted);
            departs(state) - departs(self.slice.states()[unit as usize])
        };
        self.differences.get(rival.difference).changes.iter().map(change).sum()
    }

    /// Makes a rival, already removed, the leader. Rivals that overlap it are restated against it,
    /// and the old leader becomes one of them.
    pub(super) fn promote(&mut self, winner: &Rival) {
        let won = self.differences.get(winner.difference).clone();
        let overlaps =
            |rival: &mut Rival| overlap(&self.differences.get(rival.difference).sites, &won.sites);
        let mut others: Vec<Rival> = self.frame.rivals.extract_if(.., overlaps).collect();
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
                .for_each(|(unit, _)| history.retain(*unit, &self.frame.logs[*unit as usize]));
            let cost = members().map(|rival| rival.cost).sum::<f64>() - winner.cost;
            let late = members().any(|rival| rival.late);
            self.frame.rivals.push(Rival {
                late,
                ..Rival::new(self.differences.number(restated), cost, history)
            });
        }
        self.frame.carried = self.frame.rivals.len();
        self.frame.total.add(winner.cost);
        won.changes.iter().for_each(|&(unit, state)| self.slice.set_state(unit, state));
        for (unit, log) in winner.history.logs() {
            Arc::make_mut(&mut self.frame.logs)[*unit as usize] = log.clone();
        }
    }

    /// A difference from the leader, as a difference from the leader with `won` applied.
    fn restate(&self, difference: Difference, won: &Difference) -> Difference {
        let undone = won.changes.iter().filter(|change| difference.state_of(change.0).is_none());
        let undone = undone.map(|&(unit, _)| (unit, self.slice.states()[unit as usize]));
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
