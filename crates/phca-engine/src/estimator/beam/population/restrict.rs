//! The papers' pruning: only some whole markings survive.

use super::history::History;
use super::{Difference, Population, Rival};
use crate::compiler::UnitId;
use crate::estimator::combinations::{Picks, overlap};
use crate::estimator::slice::{Sites, UnitState};

/// The most sets of rivals tried in search of the best way to make up one marking.
const MAX_TRIES: usize = 10_000;

impl Population {
    /// Before a row is weighed, drops every hypothesis but those in one of these joint states.
    pub fn restrict(&mut self, markings: &[Vec<UnitState>]) {
        let ways: Vec<Picks> =
            markings.iter().filter_map(|states| self.best_way_into(states)).collect();
        if ways.is_empty() {
            return;
        }
        ways.iter().flatten().for_each(|&index| self.record(index as usize));
        let rivals = &self.frame.rivals;
        let sites = ways
            .iter()
            .flatten()
            .flat_map(|&index| &self.differences.get(rivals[index as usize].difference).sites);
        // One territory for all makes them exclude each other.
        let mut sites: Sites = sites.copied().collect();
        sites.sort_unstable();
        sites.dedup();
        let mut kept = Vec::new();
        for way in &ways {
            let members = || way.iter().map(|&index| &rivals[index as usize]);
            let changes =
                Difference::union(members().map(|rival| self.differences.get(rival.difference)))
                    .changes;
            let history = History::union(members().map(|rival| &rival.history));
            let difference = self.differences.number(Difference { changes, sites: sites.clone() });
            kept.push(Rival::new(difference, members().map(|rival| rival.cost).sum(), history));
        }
        let leader_stays = ways.iter().any(|way| way.is_empty());
        self.frame.complete &=
            leader_stays && ways.len() == rivals.len() + 1 && self.branches.len() == 1;
        self.frame.rivals = kept.into_iter().filter(|_| !sites.is_empty()).collect();
        if !sites.is_empty() {
            // The first takes the lead, so that the old leader can go unless it was named.
            self.record(0);
            let first = self.frame.rivals.remove(0);
            self.promote(&first);
            self.frame.rivals.pop();
        }
        self.frame.carried = self.frame.rivals.len();
    }

    /// The cheapest set of rivals that turns the leader into these states.
    fn best_way_into(&self, states: &[UnitState]) -> Option<Picks> {
        let difference =
            |index: u32| self.differences.get(self.frame.rivals[index as usize].difference);
        let agrees = |&index: &u32| {
            difference(index).changes.iter().all(|&(unit, state)| states[unit] == state)
        };
        let usable: Vec<u32> = (0..self.size() as u32).filter(agrees).collect();
        let wanted: Vec<UnitId> = UnitId::enumerate(states)
            .filter(|&(unit, &state)| self.slice.states()[unit] != state)
            .map(|(unit, _)| unit)
            .collect();
        let cost = |set: &Picks| {
            set.iter().map(|&index| self.frame.rivals[index as usize].cost).sum::<f64>()
        };
        let fits = |set: &Picks, index: u32| {
            set.iter().all(|&other| !overlap(&difference(other).sites, &difference(index).sites))
        };
        let mut best: Option<Picks> = None;
        let mut open = vec![Picks::new()];
        for _ in 0..MAX_TRIES {
            let Some(set) = open.pop() else { break };
            let sets = |index: u32, unit: UnitId| difference(index).state_of(unit).is_some();
            match wanted.iter().find(|&&unit| !set.iter().any(|&index| sets(index, unit))) {
                Some(&unit) => {
                    let more =
                        usable.iter().filter(|&&index| sets(index, unit) && fits(&set, index));
                    open.extend(more.map(|&index| set.iter().copied().chain([index]).collect()));
                }
                None if best.as_ref().is_none_or(|best| cost(&set) < cost(best)) => {
                    best = Some(set)
                }
                None => {}
            }
        }
        // A rival that has come back to the leader's state by a better way is that better way.
        let mut best = best?;
        for index in usable {
            if difference(index).changes.is_empty()
                && self.frame.rivals[index as usize].cost < 0.0
                && fits(&best, index)
            {
                best.push(index);
            }
        }
        Some(best)
    }
}
