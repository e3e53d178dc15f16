//! Spells out sets of rivals that were independent until this row brought them into contact.
//!
//! Two breakers behind a tie are each silent but not together, and a stuck sensor can hide a fault
//! that would otherwise be refuted. From then on their costs no longer add.

use std::collections::BinaryHeap;

use rustc_hash::FxHashSet;

use super::history::History;
use super::{Difference, ORDINARY, Population, Rival};
use crate::compiler::NONE;
use crate::estimator::combinations::{Cheapest, Picks, overlap};

/// The sites that one step's unions may visit in all, for each rival carried.
const SITES_PER_RIVAL: usize = 8;
/// And at least this many, or this many more under a focus.
const MIN_SITES: usize = 4_000;
const FOCUS_SITES: usize = 16_000;

/// Which rivals reach each site.
#[derive(Debug, Clone)]
pub struct Index {
    /// By site, the first links of two lists: the rivals that already held it, and newcomers.
    heads: Vec<[u32; 2]>,
    /// A rival, and the next link.
    links: Vec<(u32, u32)>,
    used: Vec<u32>,
    seen: FxHashSet<Picks>,
    queue: BinaryHeap<Cheapest<Picks>>,
    /// For each union in the frame, the carried rivals that it is made of.
    pub members: Vec<Picks>,
}

impl Index {
    pub fn new(sites: usize) -> Self {
        let (links, used, members) = Default::default();
        Self {
            heads: vec![[NONE; 2]; sites],
            links,
            used,
            members,
            seen: FxHashSet::default(),
            queue: BinaryHeap::new(),
        }
    }

    fn list(&self, site: u32, newcomers: bool) -> impl Iterator<Item = u32> + '_ {
        let link = |at: u32| self.links.get(at as usize);
        std::iter::successors(
            link(self.heads[site as usize][usize::from(newcomers)]),
            move |last| link(last.1),
        )
        .map(|link| link.0)
    }
}

impl Population {
    /// Adds the unions worth trying to the frame's rivals, which must be weighed.
    pub(super) fn unite(&mut self) {
        self.unions.members.clear();
        let mut indexed = false;
        // Of two rivals whose costs sum to within the beam, one is within half of it.
        let cheap = ORDINARY.max((self.beams.joint + self.focus.extra) / 2.0);
        for index in 0..self.frame.carried {
            let rival = &self.frame.rivals[index];
            if rival.cost > cheap {
                continue;
            }
            let sites = &self.differences.trial(rival.difference).sites;
            if !self.is_exhaustive(sites)
                && rival.cost <= ORDINARY.max((self.beams.joint + self.widening(sites)) / 2.0)
            {
                if !std::mem::replace(&mut indexed, true) {
                    self.index_rivals();
                }
                self.propose(index, &[index as u32]);
            }
        }
        let mut allowance = MIN_SITES
            + SITES_PER_RIVAL * self.frame.carried
            + if self.focus.extra > 0.0 { FOCUS_SITES } else { 0 };
        while let Some(Cheapest { value: members, .. }) =
            self.unions.queue.pop().filter(|_| allowance > 0 && self.spend(1))
        {
            let rivals = || members.iter().map(|&member| &self.frame.rivals[member as usize]);
            let union =
                Difference::union(rivals().map(|rival| self.differences.get(rival.difference)));
            let rival = Rival::new(
                self.differences.number(union),
                rivals().map(|rival| rival.cost).sum(),
                History::default(),
            );
            self.assess(rival.difference);
            allowance =
                allowance.saturating_sub(2 + self.differences.trial(rival.difference).sites.len());
            self.frame.rivals.push(rival);
            self.propose(self.frame.rivals.len() - 1, &members);
            self.unions.members.push(members);
        }
        self.unions.queue.clear();
        self.unions.seen.clear();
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

    fn index_rivals(&mut self) {
        let Index { heads, links, used, .. } = &mut self.unions;
        used.drain(..).for_each(|site| heads[site as usize] = [NONE; 2]);
        links.clear();
        for (index, rival) in self.frame.rivals.iter().enumerate() {
            let (trial, held) = (
                self.differences.trial(rival.difference),
                &self.differences.get(rival.difference).sites,
            );
            let grew = trial.sites.len() > held.len();
            for &site in trial.reach() {
                let heads = &mut heads[site as usize];
                if *heads == [NONE; 2] {
                    used.push(site);
                }
                let head = &mut heads[usize::from(grew && held.binary_search(&site).is_err())];
                links.push((index as u32, std::mem::replace(head, links.len() as u32)));
            }
        }
    }

    /// Queues the unions of a rival, made of `members`, with each carried rival that it now touches.
    fn propose(&mut self, index: usize, members: &[u32]) {
        let rivals = &self.frame.rivals;
        let (trial, held) = (
            self.differences.trial(rivals[index].difference),
            &self.differences.get(rivals[index].difference).sites,
        );
        // A rival that is ahead of the leader earns no wider search for it.
        let costs = members.iter().map(|&member| rivals[member as usize].cost.max(0.0));
        let (cost, dearest) =
            costs.fold((0.0, 0.0), |(sum, most), cost| (sum + cost, cost.max(most)));
        let widening = self.widening(&trial.sites);
        let mut found = Vec::new();
        for &site in trial.reach() {
            let holders = self
                .unions
                .list(site, false)
                .take(if held.binary_search(&site).is_ok() { 0 } else { usize::MAX });
            for other in self.unions.list(site, true).chain(holders) {
                let partner = &rivals[other as usize];
                let sum = cost + partner.cost.max(0.0);
                let ordinary =
                    sum - dearest.max(partner.cost) <= ORDINARY && sum <= self.beams.keep;
                if !ordinary && sum > self.beams.joint + widening {
                    continue;
                }
                let theirs = self.differences.trial(partner.difference);
                if (!ordinary && sum > self.beams.joint + self.widening(&theirs.sites))
                    || overlap(held, &self.differences.get(partner.difference).sites)
                {
                    continue;
                }
                // A rival that is refuted alone has no other chance, so its unions go first.
                let urgency = if trial.fits() && theirs.fits() { 0.0 } else { self.beams.joint };
                found.push((other, sum - urgency));
            }
        }
        for (other, cost) in found {
            let mut union = Picks::from_slice(members);
            union.insert(union.partition_point(|&member| member < other), other);
            if self.unions.seen.insert(union.clone()) {
                self.unions.queue.push(Cheapest {
                    cost,
                    serial: self.unions.seen.len(),
                    value: union,
                });
            }
        }
    }
}
