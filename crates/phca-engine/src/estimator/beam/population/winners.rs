//! Picks the rivals that, taken together, should lead.

use super::{Difference, Population, Rival, Weight};
use crate::estimator::combinations::{Picks, overlap};
use crate::estimator::cost::TIE;

/// The most hypotheses that are carried as alternatives to a winner that they met in its row:
/// as a rule, and under a focus.
const MAX_RUNNERS_UP: (usize, usize) = (48, 512);

/// What a rival would change, most important first: the leader's violations, its departures from
/// hindsight, and its cost. Less is better.
type Loss = (i64, i64, f64);

impl Population {
    /// Removes and returns the carried rivals that should lead.
    pub(super) fn take_winners(&mut self) -> Vec<Rival> {
        let mut better = Vec::new();
        let only_cost_counts = self.hindsight.is_none() && self.slice.violated.is_empty();
        let limit = if only_cost_counts { -TIE } else { f64::INFINITY };
        for (index, &Weight { cost, .. }) in self.weights.iter().enumerate() {
            if cost < limit {
                let departures = self.departures(&self.frame.rivals[index]);
                let loss = (-i64::from(self.trial_of(index).cures), departures, cost);
                better.extend((loss < (0, 0, -TIE)).then_some((loss, index)));
            }
        }
        if better.is_empty() {
            return Vec::new();
        }
        // Rounding must not decide among ties, or the same log could give another leader.
        better.sort_by_key(|&((cures, departures, cost), _)| {
            (cures, departures, (cost / TIE).round() as i64)
        });
        let mut chosen = Picks::new();
        for (_, index) in self.best_disjoint(&better) {
            match index.checked_sub(self.frame.carried) {
                Some(union) => chosen.extend_from_slice(&self.unions.members[union]),
                None => chosen.push(index as u32),
            }
        }
        self.carry_runners_up(&chosen);
        chosen.sort_unstable();
        let remove = |&index: &u32| {
            self.record(index as usize);
            self.frame.rivals.remove(index as usize)
        };
        chosen.iter().rev().map(remove).collect()
    }

    /// Takes each of these sorted rivals that overlaps none taken before it. A wide one gives way
    /// to narrow ones that do as well, since all that overlaps a winner takes on its territory.
    fn best_disjoint(&self, sorted: &[(Loss, usize)]) -> Vec<(Loss, usize)> {
        let mut claimed = rustc_hash::FxHashSet::default();
        let mut chosen = Vec::new();
        for &(loss, index) in sorted {
            let sites = &self.trial_of(index).sites;
            if sites.iter().any(|site| claimed.contains(site)) {
                continue;
            }
            claimed.extend(sites.iter().copied());
            let is_inside = |&(_, other): &(Loss, usize)| {
                let theirs = &self.trial_of(other).sites;
                theirs.len() < sites.len()
                    && theirs.iter().all(|site| sites.binary_search(site).is_ok())
            };
            let inside: Vec<_> = sorted.iter().copied().filter(is_inside).collect();
            let parts = self.best_disjoint(&inside);
            let add = |sum: Loss, (part, _): &(Loss, usize)| {
                (sum.0 + part.0, sum.1 + part.1, sum.2 + part.2)
            };
            if parts.iter().fold((0, 0, -TIE / 2.0), add) <= loss {
                chosen.extend(parts);
            } else {
                chosen.push((loss, index));
            }
        }
        chosen
    }

    /// Drops this row's unions, which were made for a leader that is about to go. The best of
    /// them, and of the rivals that met a winner in this row, are carried as alternatives to it.
    /// From the new leader they may be too many departures away to be found again.
    fn carry_runners_up(&mut self, winners: &[u32]) {
        let reach = |index: usize| &self.trial_of(index).sites;
        let held = |index: usize| &self.differences.get(self.frame.rivals[index].difference).sites;
        let mut runners_up = Vec::new();
        for index in 0..self.size() {
            let met = winners.iter().map(|&winner| winner as usize).filter(|&winner| {
                self.trial_of(index).fits() && overlap(reach(index), reach(winner))
            });
            let mut sites = held(index).clone();
            met.for_each(|winner| sites.extend_from_slice(held(winner)));
            sites.sort_unstable();
            sites.dedup();
            if sites.len() > held(index).len() && !self.slice.is_exhaustive(&sites) {
                runners_up.push((self.weights[index].cost, index, sites));
            }
        }
        let cures = |index: usize| self.trial_of(index).cures;
        runners_up.sort_by(|a, b| cures(b.1).cmp(&cures(a.1)).then(a.0.total_cmp(&b.0)));
        runners_up.truncate(if self.focus.is_empty() {
            MAX_RUNNERS_UP.0
        } else {
            MAX_RUNNERS_UP.1
        });
        self.adopt_unions();
        let carry = |(_, index, sites): (f64, usize, _)| {
            let rival: &Rival = &self.frame.rivals[index];
            let changes = self.differences.get(rival.difference).changes.clone();
            Rival {
                difference: self.differences.number(Difference { changes, sites }),
                ..rival.clone()
            }
        };
        let runners_up: Vec<Rival> = runners_up.into_iter().map(carry).collect();
        self.frame.rivals.truncate(self.frame.carried);
        self.frame.rivals.extend(runners_up);
    }
}
