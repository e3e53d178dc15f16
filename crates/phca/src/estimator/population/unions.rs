//! Spells out sets of rivals that were independent until this row brought them into contact.
//!
//! Two breakers behind a tie are each silent but not together, and a stuck sensor can hide a fault
//! that would otherwise be refuted. From then on their costs no longer add.

use std::collections::BinaryHeap;

use rustc_hash::FxHashSet;

use super::history::History;
use super::{Difference, ORDINARY, Population, Rival, mask};
use crate::compiler::NONE;
use crate::estimator::combinations::{Cheapest, Picks, overlap};

/// The sites that one step's unions may visit in all, for each rival carried.
const SITES_PER_RIVAL: usize = 8;
/// And at least this many, or this many more under a focus.
const MIN_SITES: usize = 4_000;
const FOCUS_SITES: usize = 16_000;

/// Which carried rivals reach each site. It is filled in only where it is asked.
#[derive(Debug, Clone, Default)]
pub struct Index {
    /// By site, the first links of two lists: the rivals that already held it, and newcomers.
    heads: Vec<[u32; 2]>,
    /// A rival, and the next link.
    links: Vec<(u32, u32)>,
    used: Vec<u32>,
    /// The mask of the sites that are filled in.
    filled: u64,
    /// By rival, the last search for partners that met it.
    met: Vec<u32>,
    seeds: Vec<u32>,
    seen: FxHashSet<Picks>,
    queue: BinaryHeap<Cheapest<Picks>>,
    /// How many more sites this step's unions may visit.
    allowance: usize,
    /// For each union in the frame, the carried rivals that it is made of.
    pub members: Vec<Picks>,
}

impl Index {
    pub fn new(sites: usize) -> Self {
        Self { heads: vec![[NONE; 2]; sites], ..Self::default() }
    }

    fn clear(&mut self, rivals: usize) {
        self.used.drain(..).for_each(|site| self.heads[site as usize] = [NONE; 2]);
        self.links.clear();
        self.filled = 0;
        self.met.clear();
        self.met.resize(rivals, NONE);
        self.seen.clear();
        self.queue.clear();
    }
}

impl Population {
    /// Adds the unions worth trying to the frame's rivals, which must be weighed.
    pub(super) fn unite(&mut self) {
        self.unions.members.clear();
        if self.plan.network().is_exhaustive() {
            return;
        }
        // Of two rivals whose costs sum to within the beam, one is within half of it.
        let half = |widening: f64| ORDINARY.max((self.beams.joint + widening) / 2.0);
        let cheap = half(self.focus.extra);
        let is_seed = |rival: &Rival| {
            let memo = &self.differences.memos[rival.difference as usize];
            !memo.exhaustive && rival.cost <= half(self.focus.widening(&memo.trial.sites))
        };
        let mut seeds = std::mem::take(&mut self.unions.seeds);
        seeds.extend(
            (0..)
                .zip(&self.frame.rivals)
                .filter(|(_, rival)| rival.cost <= cheap && is_seed(rival))
                .map(|(index, _)| index),
        );
        if !seeds.is_empty() {
            self.unions.clear(self.frame.carried);
            self.fill_index(
                seeds.iter().fold(0, |reach, &seed| reach | self.weights[seed as usize].reach),
            );
        }
        let focused = if self.focus.extra > 0.0 { FOCUS_SITES } else { 0 };
        self.unions.allowance = MIN_SITES + SITES_PER_RIVAL * self.frame.carried + focused;
        seeds.drain(..).for_each(|seed| _ = self.propose(seed as usize, &[seed]));
        self.unions.seeds = seeds;
        while let Some(Cheapest { value: members, .. }) = self.unions.queue.pop() {
            if self.unions.allowance == 0 || !self.spend(1) {
                return self.unions.queue.clear();
            }
            let rivals = || members.iter().map(|&member| &self.frame.rivals[member as usize]);
            let union =
                Difference::union(rivals().map(|rival| self.differences.get(rival.difference)));
            let cost = rivals().map(|rival| rival.cost).sum();
            let difference = self.differences.number(union);
            self.frame.rivals.push(Rival::new(difference, cost, History::default()));
            self.weigh_next();
            let visited = 2 + self.differences.trial(difference).sites.len();
            let looks = self.propose(self.frame.rivals.len() - 1, &members);
            self.unions.allowance = self.unions.allowance.saturating_sub(visited + looks / 8);
            self.unions.members.push(members);
        }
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

    fn fill_index(&mut self, sites: u64) {
        let Index { heads, links, used, filled, .. } = &mut self.unions;
        let missing = sites & !*filled;
        if missing == 0 {
            return;
        }
        *filled |= missing;
        for (index, _) in (0..)
            .zip(&self.weights[..self.frame.carried])
            .filter(|(_, weight)| weight.reach & missing != 0)
        {
            let difference = self.frame.rivals[index as usize].difference;
            let (trial, held) =
                (self.differences.trial(difference), &self.differences.get(difference).sites);
            let grew = trial.sites.len() > held.len();
            for &site in trial.reach().iter().filter(|&&site| mask(&[site]) & missing != 0) {
                let heads = &mut heads[site as usize];
                if *heads == [NONE; 2] {
                    used.push(site);
                }
                let head = &mut heads[usize::from(grew && held.binary_search(&site).is_err())];
                links.push((index, std::mem::replace(head, links.len() as u32)));
            }
        }
    }

    /// Queues the unions of a rival, made of `members`, with each carried rival that it now touches.
    /// Returns a measure of the work done.
    fn propose(&mut self, index: usize, members: &[u32]) -> usize {
        self.fill_index(self.weights[index].reach);
        let (unions, focus) = (&mut self.unions, &self.focus);
        let (rivals, differences, beams) = (&self.frame.rivals, &self.differences, self.beams);
        let (trial, held) = (
            differences.trial(rivals[index].difference),
            &differences.get(rivals[index].difference).sites,
        );
        // A rival that is ahead of the leader earns no wider search for it.
        let costs = members.iter().map(|&member| rivals[member as usize].cost.max(0.0));
        let (cost, dearest) =
            costs.fold((0.0, 0.0), |(sum, most), cost| (sum + cost, cost.max(most)));
        let joint = beams.joint + focus.widening(&trial.sites);
        let mut looks = 0;
        for &site in trial.reach() {
            let [holders, newcomers] = unions.heads[site as usize];
            let is_newcomer = trial.sites.len() > held.len() && held.binary_search(&site).is_err();
            for mut link in [newcomers, if is_newcomer { holders } else { NONE }] {
                while let Some(&(other, next)) = unions.links.get(link as usize) {
                    (link, looks) = (next, looks + 1);
                    let partner = &rivals[other as usize];
                    let sum = cost + partner.cost.max(0.0);
                    let ordinary = sum - dearest.max(partner.cost) <= ORDINARY
                        && sum <= beams.single + ORDINARY;
                    if (!ordinary && sum > joint)
                        || std::mem::replace(&mut unions.met[other as usize], index as u32)
                            == index as u32
                    {
                        continue;
                    }
                    let theirs = differences.trial(partner.difference);
                    if (!ordinary && sum > beams.joint + focus.widening(&theirs.sites))
                        || overlap(held, &differences.get(partner.difference).sites)
                    {
                        continue;
                    }
                    let mut union = Picks::from_slice(members);
                    union.insert(union.partition_point(|&member| member < other), other);
                    if unions.seen.insert(union.clone()) {
                        // A rival that is refuted alone has no other chance, so its unions go first.
                        let urgency = if trial.fits() && theirs.fits() { 0.0 } else { beams.joint };
                        unions.queue.push(Cheapest {
                            cost: sum - urgency,
                            serial: unions.seen.len(),
                            value: union,
                        });
                        looks += 8;
                    }
                }
            }
        }
        looks
    }
}
