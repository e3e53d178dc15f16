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
    /// For each list, the mask of the sites at which it is filled in.
    filled: [u64; 2],
    /// By rival, the last search for partners that met it.
    met: Vec<u32>,
    seeds: Vec<u32>,

    seen: FxHashSet<Picks>,
    /// Sets of rivals to try, each with whether it is a masked pair.
    queue: BinaryHeap<Cheapest<(Picks, bool)>>,
    /// How many more sites this step's unions may visit.
    allowance: usize,
    /// For each union in the frame, the carried rivals that it is made of.
    pub members: Vec<Picks>,
}

impl Index {
    pub fn new(sites: usize) -> Self {
        Self { heads: vec![[NONE; 2]; sites], ..Self::default() }
    }

    /// Queues a set of rivals with one more, and says whether that set is new.
    fn offer(&mut self, members: &[u32], other: u32, turn: f64, late: bool) -> bool {
        let mut union = Picks::from_slice(members);
        union.insert(union.partition_point(|&member| member < other), other);
        let new = self.seen.insert(union.clone());
        self.queue.extend(new.then_some(Cheapest {
            cost: turn,
            serial: self.seen.len(),
            value: (union, late),
        }));
        new
    }

    fn clear(&mut self, rivals: usize) {
        self.used.drain(..).for_each(|site| self.heads[site as usize] = [NONE; 2]);
        self.links.clear();
        self.filled = [0; 2];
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
        let suspects = 0..if self.seeks_masks() { self.frame.carried } else { 0 };
        let refuted: Vec<(usize, u32)> =
            suspects.filter_map(|index| Some((index, self.witness_against(index)?))).collect();
        self.unions.clear(self.frame.carried);
        let sought = seeds.iter().map(|&seed| self.weights[seed as usize].reach.sought());
        let witnesses = refuted.iter().map(|&(_, witness)| [mask(&[witness]), 0]);
        self.fill_index(
            sought.chain(witnesses).fold([0; 2], |all, one| [all[0] | one[0], all[1] | one[1]]),
        );
        let focused = if self.focus.extra > 0.0 { FOCUS_SITES } else { 0 };
        self.unions.allowance = MIN_SITES + SITES_PER_RIVAL * self.frame.carried + focused;
        seeds.drain(..).for_each(|seed| _ = self.propose(seed as usize, &[seed]));
        self.unions.seeds = seeds;
        refuted
            .into_iter()
            .for_each(|(index, witness)| self.propose_mask(index, &[index as u32], witness));
        while let Some(Cheapest { value: (members, late), .. }) = self.unions.queue.pop() {
            if self.unions.allowance == 0 || !self.spend(1) {
                return self.unions.queue.clear();
            }
            let rivals = || members.iter().map(|&member| &self.frame.rivals[member as usize]);
            let union =
                Difference::union(rivals().map(|rival| self.differences.get(rival.difference)));
            let cost = rivals().map(|rival| rival.cost).sum();
            let late = late || rivals().any(|rival| rival.late);
            let difference = self.differences.number(union);
            self.frame
                .rivals
                .push(Rival { late, ..Rival::new(difference, cost, History::default()) });
            self.weigh_next();
            let visited = 2 + self.differences.trial(difference).sites.len();
            let index = self.frame.rivals.len() - 1;
            let looks = self.propose(index, &members);
            if let Some(witness) = self.witness_against(index) {
                self.propose_mask(index, &members, witness);
            }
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

    fn fill_index(&mut self, sought: [u64; 2]) {
        let Index { heads, links, used, filled, .. } = &mut self.unions;
        let missing = [0, 1].map(|list| sought[list] & !filled[list]);
        if missing == [0; 2] {
            return;
        }
        *filled = [0, 1].map(|list| sought[list] | filled[list]);
        let dearest = self.beams.masked.max(self.beams.joint + self.focus.extra);
        for (index, weight) in (0..).zip(&self.weights[..self.frame.carried]) {
            let [held, gained] = weight.reach.0;
            if (held & missing[0]) | (gained & missing[1]) == 0 {
                continue;
            }
            let Rival { difference, cost, .. } = self.frame.rivals[index as usize];
            if cost > dearest {
                continue;
            }
            for &site in self.differences.trial(difference).reach() {
                let bit = mask(&[site]);
                let list = usize::from(
                    gained & bit != 0
                        && (held & bit == 0
                            || self
                                .differences
                                .get(difference)
                                .sites
                                .binary_search(&site)
                                .is_err()),
                );
                if missing[list] & bit != 0 {
                    let heads = &mut heads[site as usize];
                    used.extend((*heads == [NONE; 2]).then_some(site));
                    links.push((index, std::mem::replace(&mut heads[list], links.len() as u32)));
                }
            }
        }
    }

    /// Queues the unions of a rival, made of `members`, with each carried rival that it now touches.
    /// Returns a measure of the work done.
    fn propose(&mut self, index: usize, members: &[u32]) -> usize {
        self.fill_index(self.weights[index].reach.sought());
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
        let setback = |index: usize| {
            Some(self.weights[index].cost - rivals[index].cost)
                .filter(|row| row.is_finite())
                .map_or(0.0, |row| row.max(0.0))
        };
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
                        && sum + setback(index) + setback(other as usize) <= beams.masked;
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
                    // Under a focus there may not be time for all. The usual ones go first, then those
                    // that are a refuted rival's only chance.
                    let usual = ordinary || sum <= beams.joint;
                    let turn = if usual {
                        0.0
                    } else if trial.fits() && theirs.fits() {
                        beams.keep + beams.joint
                    } else {
                        beams.keep
                    };
                    looks += 8 * usize::from(unions.offer(members, other, turn + sum, false));
                }
            }
        }
        looks
    }

    /// Queues the union of a rival with a fault that would silence the witness against it.
    fn propose_mask(&mut self, index: usize, members: &[u32], witness: u32) {
        self.fill_index([mask(&[witness]), 0]);
        let links = &self.unions.links;
        let first = links.get(self.unions.heads[witness as usize][0] as usize);
        let holders = std::iter::successors(first, |link| links.get(link.1 as usize))
            .map(|link| link.0 as usize);
        if let Some((other, cost)) = self.likeliest_mask(index, holders) {
            self.unions.offer(members, other as u32, cost, self.focus.extra == 0.0);
        }
    }
}
