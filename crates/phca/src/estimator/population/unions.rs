//! Spells out sets of rivals that were independent until this row brought them into contact.
//!
//! Two breakers behind a tie are each silent but not together, and a stuck sensor can hide a fault
//! that would otherwise be refuted. From then on their costs no longer add.

use std::collections::BinaryHeap;

use rustc_hash::FxHashSet;

use super::contacts::Contacts;
use super::history::History;
use super::{Difference, ORDINARY, Population, Rival, mask};
use crate::compiler::NONE;
use crate::estimator::combinations::{Cheapest, Picks, overlap};
use crate::estimator::cost::Merge;

/// The sites that one step's unions may visit in all, for each rival carried.
const SITES_PER_RIVAL: usize = 8;
/// And at least this many, or this many more under a focus.
const MIN_SITES: usize = 4_000;
const FOCUS_SITES: usize = 16_000;
/// How many unions that are close to the leader are tried with each other.
const MAX_CLOSE: usize = 32;

/// The search for one step's unions.
#[derive(Debug, Clone, Default)]
pub struct Unions {
    pub contacts: Contacts,
    /// The carried rivals that are cheap enough to start a union.
    seeds: Vec<u32>,
    partners: Vec<u32>,
    seen: FxHashSet<Picks>,
    /// Sets of rivals to try, each with whether it is a masked pair.
    queue: BinaryHeap<Cheapest<(Picks, bool)>>,
    /// For each union in the frame, the carried rivals that it is made of.
    pub members: Vec<Picks>,
}

impl Unions {
    /// Queues a set of rivals with one more, unless that set has been queued before.
    fn offer(&mut self, members: &[u32], other: u32, turn: f64, late: bool) {
        let mut union = Picks::from_slice(members);
        union.insert(union.partition_point(|&member| member < other), other);
        if self.seen.insert(union.clone()) {
            self.queue.push(Cheapest { cost: turn, serial: self.seen.len(), value: (union, late) });
        }
    }
}

impl Population {
    /// Adds the unions worth trying to the frame's rivals, which must be weighed.
    pub(super) fn unite(&mut self) {
        self.unions.members.clear();
        if self.plan.network().is_exhaustive() {
            return;
        }
        self.start_unions();
        let focused = if self.focus.extra > 0.0 { FOCUS_SITES } else { 0 };
        // Under sums there are always more combinations of hidden faults, and only the first matter.
        let share = if self.merge == Merge::Sum { 4 } else { 1 };
        let mut allowance = (MIN_SITES + SITES_PER_RIVAL * self.frame.carried) / share + focused;
        let mut close = Vec::new();
        while let Some(Cheapest { value: (members, late), .. }) = self.unions.queue.pop() {
            if allowance == 0 || !self.spend(1) {
                return self.unions.queue.clear();
            }
            let rivals = || members.iter().map(|&member| &self.frame.rivals[member as usize]);
            let union =
                Difference::union(rivals().map(|rival| self.differences.get(rival.difference)));
            let cost = rivals().map(|rival| rival.cost).sum();
            let late = late || rivals().any(|rival| rival.late);
            let difference = self.differences.number(union);
            let index = self.size();
            self.frame
                .rivals
                .push(Rival { late, ..Rival::new(difference, cost, History::default()) });
            self.weigh_next();
            self.propose(index, &members);
            if let Some(witness) = self.witness_against(index) {
                self.propose_mask(index, &members, witness);
            }
            let work =
                2 + self.differences.trial(difference).sites.len() + self.unions.partners.len() / 2;
            allowance = allowance.saturating_sub(work);
            if self.weights[index].cost <= ORDINARY {
                close
                    .iter()
                    .take(MAX_CLOSE)
                    .for_each(|&other| self.propose_joining(index, &members, other));
                close.push(index);
            }
            self.unions.members.push(members);
        }
    }

    /// Queues the pairs.
    fn start_unions(&mut self) {
        let mut seeds = std::mem::take(&mut self.unions.seeds);
        let cheap = self.half_beam(self.focus.extra);
        let is_seed = |rival: &Rival| {
            let memo = &self.differences.memos[rival.difference as usize];
            !memo.exhaustive && rival.cost <= self.half_beam(self.focus.widening(&memo.trial.sites))
        };
        let found = (0..)
            .zip(&self.frame.rivals)
            .filter(|(_, rival)| rival.cost <= cheap && is_seed(rival));
        seeds.clear();
        seeds.extend(found.map(|(index, _)| index));
        let suspects = 0..if self.seeks_masks() { self.frame.carried } else { 0 };
        let refuted: Vec<(usize, u32)> =
            suspects.filter_map(|index| Some((index, self.witness_against(index)?))).collect();

        self.unions.seen.clear();
        self.unions.contacts.clear(self.plan.network().sites.len(), self.frame.carried);
        let sought = seeds.iter().map(|&seed| self.weights[seed as usize].reach.sought());
        let witnesses = refuted.iter().map(|&(_, witness)| [mask(&[witness]), 0]);
        self.index_contacts(
            sought.chain(witnesses).fold([0; 2], |all, one| [all[0] | one[0], all[1] | one[1]]),
        );
        seeds.iter().for_each(|&seed| self.propose(seed as usize, &[seed]));
        self.unions.seeds = seeds;
        for (index, witness) in refuted {
            self.propose_mask(index, &[index as u32], witness);
        }
    }

    /// Of two rivals whose costs sum to within the beam, one is within this.
    fn half_beam(&self, widening: f64) -> f64 {
        ORDINARY.max((self.beams.joint + widening) / 2.0)
    }

    /// Gives each union that fits the row the histories of its members.
    pub(super) fn adopt_unions(&mut self) {
        let (carried, unions) = self.frame.rivals.split_at_mut(self.frame.carried);
        for (union, members) in unions.iter_mut().zip(&self.unions.members) {
            if self.differences.trial(union.difference).fits() {
                union.history =
                    History::union(members.iter().map(|&member| &carried[member as usize].history));
            }
        }
    }

    /// Queues the unions of a rival, made of `members`, with each carried rival that it now touches.
    fn propose(&mut self, index: usize, members: &[u32]) {
        // A rival that is ahead of the leader earns no wider search for it, unless the union would
        // itself be close to the leader.
        let costs = members.iter().map(|&member| self.frame.rivals[member as usize].cost.max(0.0));
        let (cost, dearest) =
            costs.fold((0.0, 0.0), |(sum, most), cost| (sum + cost, cost.max(most)));
        let widening = self.focus.widening(&self.trial_of(index).sites);
        let mut partners = std::mem::take(&mut self.unions.partners);
        partners.clear();
        let net: f64 = self.frame.rivals[index].cost;
        let refuted = widening > 0.0 && self.weights[index].witness != NONE;
        let only_seeds =
            members.len() > 1 && cost > self.half_beam(widening) && !refuted && net >= 0.0;
        if only_seeds {
            let reach = self.weights[index].reach;
            partners.extend(
                self.unions
                    .seeds
                    .iter()
                    .filter(|&&seed| self.weights[seed as usize].reach.may_meet(reach)),
            );
        } else {
            self.find_contacts(index, &mut partners);
        }
        let beams = self.beams;
        for &other in &partners {
            let (own, partner) = (&self.frame.rivals[index], &self.frame.rivals[other as usize]);
            let sum = cost + partner.cost.max(0.0);
            let ordinary = net + partner.cost <= ORDINARY / 2.0
                || (sum - dearest.max(partner.cost) <= ORDINARY
                    && sum + self.setback(index) + self.setback(other as usize) <= beams.masked);
            if !ordinary && sum > beams.joint + widening {
                continue;
            }
            let (trial, theirs) = (self.trial_of(index), self.trial_of(other as usize));
            let held = |rival: &Rival| &self.differences.get(rival.difference).sites;
            // A fault that would silence its witness matters even outside the focus.
            let silences = trial.witness.is_some_and(|witness| held(partner)[..] == [witness]);
            if (!ordinary && !silences && sum > beams.joint + self.focus.widening(&theirs.sites))
                || overlap(held(own), held(partner))
                || (only_seeds && !overlap(trial.reach(), theirs.reach()))
            {
                continue;
            }
            // Under a focus there may not be time for all. The usual ones go first, then those that
            // are a refuted rival's only chance.
            let turn = match (ordinary || sum <= beams.joint, trial.fits() && theirs.fits()) {
                (true, _) => 0.0,
                (false, false) => beams.keep,
                (false, true) => beams.keep + beams.joint,
            };
            self.unions.offer(members, other, turn + sum, false);
        }
        self.unions.partners = partners;
    }

    /// Queues two unions together if they touch. Their members may each be refuted before they meet.
    fn propose_joining(&mut self, index: usize, members: &[u32], other: usize) {
        let held = |index: usize| &self.differences.get(self.frame.rivals[index].difference).sites;
        if overlap(&self.trial_of(index).sites, &self.trial_of(other).sites)
            && !overlap(held(index), held(other))
        {
            let theirs = &self.unions.members[other - self.frame.carried];
            let (mut all, last) =
                (Picks::from_iter(members.iter().chain(&theirs[1..]).copied()), theirs[0]);
            all.sort_unstable();
            self.unions.offer(
                &all,
                last,
                self.weights[index].cost + self.weights[other].cost,
                false,
            );
        }
    }

    /// What the row costs a rival that fits it, beyond what it costs the leader.
    fn setback(&self, index: usize) -> f64 {
        let row = self.weights[index].cost - self.frame.rivals[index].cost;
        if row.is_finite() { row.max(0.0) } else { 0.0 }
    }

    /// Queues the union of a rival with a fault that would silence the witness against it.
    fn propose_mask(&mut self, index: usize, members: &[u32], witness: u32) {
        self.index_contacts([mask(&[witness]), 0]);
        if let Some((other, cost)) =
            self.likeliest_mask(index, self.unions.contacts.holders(witness))
        {
            self.unions.offer(members, other as u32, cost, self.focus.extra == 0.0);
        }
    }
}
