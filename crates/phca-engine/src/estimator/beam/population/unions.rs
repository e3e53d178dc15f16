//! Spells out sets of rivals that were independent until this row brought them into contact.
//!
//! Two breakers behind a tie are each silent but not together, and a stuck sensor can hide a fault
//! that would otherwise be refuted. From then on their costs no longer add.

use std::collections::BinaryHeap;

use rustc_hash::FxHashSet;

use super::contacts::Contacts;
use super::history::History;
use super::masks::Masks;
use super::{ORDINARY, Population, Rival};
use crate::compiler::SiteId;
use crate::estimator::combinations::{Cheapest, Picks, overlap};

/// The sites that one step's unions may visit in all, for each rival carried.
const SITES_PER_RIVAL: usize = 8;
/// And at least this many, or this many more under a focus.
const MIN_SITES: usize = 4_000;
const FOCUS_SITES: usize = 16_000;

/// The search for one step's unions.
#[derive(Debug, Clone, Default)]
pub struct Unions {
    pub contacts: Contacts,
    pub masks: Masks,
    /// The carried rivals that are cheap enough to start a union.
    seeds: Vec<u32>,
    /// The carried rivals that a witness speaks against.
    refuted: Vec<u32>,
    partners: Vec<u32>,
    seen: FxHashSet<Picks>,
    /// Sets of rivals to try.
    queue: BinaryHeap<Cheapest<Picks>>,
    /// For each union in the frame, the carried rivals that it is made of.
    pub members: Vec<Picks>,
}

impl Unions {
    /// Queues a set of rivals with one more, unless that set has been queued before.
    fn offer(&mut self, members: &[u32], other: u32, turn: f64) {
        let mut union = Picks::from_slice(members);
        union.insert(union.partition_point(|&member| member < other), other);
        if self.seen.insert(union.clone()) {
            self.queue.push(Cheapest { cost: turn, serial: self.seen.len(), value: union });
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
        let mut allowance = MIN_SITES + SITES_PER_RIVAL * self.frame.carried + focused;
        while let Some(Cheapest { value: members, .. }) = self.unions.queue.pop() {
            if allowance == 0 || !self.spend(1) {
                self.unions.queue.clear();
                break;
            }
            let first = &self.frame.rivals[members[0] as usize];
            let (mut difference, mut cost) = (first.difference, first.cost);
            for rival in members[1..].iter().map(|&member| &self.frame.rivals[member as usize]) {
                difference = self.differences.unite(difference, rival.difference);
                cost += rival.cost;
            }
            let index = self.size();
            self.frame.rivals.push(Rival::new(difference, cost, History::default()));
            self.weigh_next();
            self.propose_mask(index, &members);
            self.propose(index, &members);
            let work =
                2 + self.differences.trial(difference).sites.len() + self.unions.partners.len() / 2;
            allowance = allowance.saturating_sub(work);
            self.unions.members.push(members);
        }
    }

    /// Queues the pairs.
    fn start_unions(&mut self) {
        let (mut seeds, mut refuted) =
            (std::mem::take(&mut self.unions.seeds), std::mem::take(&mut self.unions.refuted));
        seeds.clear();
        self.unions.masks.clear(self.plan.network().sites.len());
        let (cheap, mut sought) = (self.half_beam(self.focus.extra), [0; 2]);
        for (index, weight) in (0..).zip(&self.weights) {
            let widening = || self.focus.widening(&self.trial_of(index as usize).sites);
            if weight.before <= cheap
                && weight.limit.is_finite()
                && weight.before <= self.half_beam(widening())
            {
                seeds.push(index);
                sought = [0, 1].map(|list| sought[list] | weight.reach.sought()[list]);
            }
            refuted.extend((weight.witness != SiteId::NONE).then_some(index));
            self.unions.masks.consider(index, &self.weights);
        }
        self.unions.seen.clear();
        self.unions.contacts.clear(self.plan.network().sites.len(), self.frame.carried);
        self.index_contacts(sought);
        refuted.drain(..).for_each(|index| self.propose_mask(index as usize, &[index]));
        seeds.iter().for_each(|&seed| self.propose(seed as usize, &[seed]));
        (self.unions.seeds, self.unions.refuted) = (seeds, refuted);
    }

    /// Of two rivals whose costs sum to within the beam, one is within this.
    fn half_beam(&self, widening: f64) -> f64 {
        ORDINARY.max((self.beams.joint + widening) / 2.0)
    }

    /// Gives each union that fits the row the histories of its members.
    pub(super) fn adopt_unions(&mut self) {
        let members = std::mem::take(&mut self.unions.members);
        for (index, members) in (self.frame.carried..).zip(&members) {
            if self.trial_of(index).fits() {
                // What is new at this step is left for the union to record.
                for &member in members {
                    if self.frame.rivals[member as usize].unrecorded > 1 {
                        self.record(member as usize);
                    }
                }
                let histories = members.iter().map(|&at| &self.frame.rivals[at as usize].history);
                self.frame.rivals[index].history = History::union(histories);
            }
        }
        self.unions.members = members;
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
        let refuted = widening > 0.0 && self.weights[index].witness != SiteId::NONE;
        let is_union = members.len() > 1;
        if !is_union || refuted {
            self.find_contacts(index, &[], &mut partners);
        } else if cost <= self.half_beam(widening) || net < 0.0 {
            // A dear rival that touches a member has been tried with it, and then meets the rest as seeds.
            self.find_contacts(index, members, &mut partners);
        }
        let contacts = partners.len();
        if is_union && !refuted {
            let reach = self.weights[index].reach;
            let near = |&&seed: &&u32| self.weights[seed as usize].reach.may_meet(reach);
            partners.extend(self.unions.seeds.iter().filter(near));
        }
        let (beams, own) = (self.beams, self.weights[index]);
        let exact_masks = self.plan.network().sites.len() <= u64::BITS as usize;
        for (at, &other) in partners.iter().enumerate() {
            let partner = &self.weights[other as usize];
            let sum = cost + partner.before.max(0.0);
            let limit = own.limit.max(partner.limit).min(beams.masked);
            let ordinary = net + partner.before <= ORDINARY / 2.0
                || (sum - dearest.max(partner.before) <= ORDINARY
                    && sum + own.setback() + partner.setback() <= limit
                    && (sum <= beams.joint + widening || own.faults.min(partner.faults) == 0.0));
            if (!ordinary && sum > beams.joint + widening)
                || (exact_masks && own.reach.0[0] & partner.reach.0[0] != 0)
            {
                continue;
            }
            let outlook = own.outlook() + partner.outlook();
            let (own, partner) = (&self.frame.rivals[index], &self.frame.rivals[other as usize]);
            let (trial, theirs) = (self.trial_of(index), self.trial_of(other as usize));
            let held = |rival: &Rival| &self.differences.get(rival.difference).sites;
            // A fault that would silence its witness matters even outside the focus.
            let lone = self.weights[other as usize].lone;
            let silences = lone != SiteId::NONE && (trial.uncertain || trial.witness == Some(lone));
            if (!ordinary && !silences && sum > beams.joint + self.focus.widening(&theirs.sites))
                || overlap(held(own), held(partner))
                || (at >= contacts && !overlap(trial.reach(), theirs.reach()))
            {
                continue;
            }
            // Under a focus there may not be time for all. The usual ones go first, then those that
            // are a refuted rival's only chance.
            let turn = match (ordinary || sum <= beams.joint, trial.fits() && theirs.fits()) {
                (true, _) => 0.0,
                (false, false) => beams.furthest,
                (false, true) => beams.furthest + beams.joint,
            };
            self.unions.offer(members, other, turn + outlook);
        }
        self.unions.partners = partners;
    }

    /// Queues the union of a rival with a fault that would silence the witness against it.
    fn propose_mask(&mut self, index: usize, members: &[u32]) {
        if let Some(other) = self.likeliest_mask(index) {
            // It is a refuted rival's only chance, so it goes before the unions that merely vary one.
            self.unions.offer(members, other, self.weights[index].before);
        }
    }
}
