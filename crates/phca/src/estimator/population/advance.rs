//! Takes every hypothesis on to the next step.

use std::sync::Arc;

use smallvec::SmallVec;

use super::differences::{Changes, Child};
use super::history::History;
use super::{Difference, ORDINARY, Population, Rival};
use crate::Row;
use crate::estimator::cost::{Merge, TIE, weight_of};
use crate::estimator::slice::{Choice, Guide, Sites, each_joint_outcome};

/// The most children of a rival, beyond four for each site that it reaches.
const MAX_CHILDREN: usize = 96;

/// The ways in which the leader can branch at one site.
#[derive(Debug, Clone, Default)]
pub struct Branches {
    /// The site's stamp when they were listed, or 0.
    stamp: u64,
    /// Differences, with their costs.
    ways: SmallVec<[(u32, f64); 3]>,
}

impl Population {
    /// Moves on from a step whose row is settled, with the leader on its likeliest way.
    pub fn advance(&mut self, next_row: &Row) {
        if self.slice.guide(|| Guide::Row(next_row.clone())) {
            self.refresh();
        }
        let mut next = std::mem::take(&mut self.spare);
        let injected = self.injected_branch();
        self.branch_from_leader(&mut next);
        let (mut lost, fresh) = (0.0, next.len());
        // The newest rivals come first and mostly lose to older ones, so they are taken last.
        for index in (0..self.frame.rivals.len()).rev() {
            let cost = self.weights[index].cost;
            if cost == f64::INFINITY {
                continue;
            }
            let number = self.frame.rivals[index].difference;
            let slack = self.slack(number, cost);
            let mut kept = 0.0;
            if slack >= 0.0 {
                self.find_children(number, slack);
                kept = self.pass_on(index, cost, slack, &mut next, fresh);
            }
            if self.merge == Merge::Sum && kept < 1.0 - 1e-12 && slack != f64::INFINITY {
                lost += weight_of(cost) * (1.0 - kept);
            }
        }
        self.spare = std::mem::replace(&mut self.frame.rivals, next);
        self.spare.clear();
        self.frame.total = self.frame.total.plus(self.slice.row_total).plus(self.slice.move_total);
        self.frame.pruned += libm::log1p(lost);
        self.frame.step += 1;
        self.name_suspects();
        // It may be far behind until its row is weighed, so it must not be tidied away.
        let may_tidy = injected.is_none();
        self.frame.rivals.extend(injected);
        let mut moved = std::mem::take(&mut self.moved);
        self.slice.advance(&mut moved);
        self.record_leader(moved.iter().copied());
        self.moved = moved;
        self.slice.guide(Guide::default);
        if may_tidy {
            self.tidy();
        }
        self.frame.carried = self.frame.rivals.len();
    }

    /// Adds a rival for each way that the leader could go other than its likeliest.
    fn branch_from_leader(&mut self, next: &mut Vec<Rival>) {
        for site in 0..self.branches.len() {
            if self.branches[site].stamp != self.slice.stamp(site) {
                self.list_branches(site as u32);
            }
            for &(difference, cost) in &self.branches[site].ways {
                self.differences.positions[difference as usize] = next.len() as u32;
                next.push(Rival::new(difference, cost, History::default()));
            }
        }
    }

    fn list_branches(&mut self, site: u32) {
        let sites = self.slice.region_of(site);
        let mut ways = SmallVec::new();
        // A region branches as a whole, from its first site.
        if sites[0] == site {
            let slack = if self.is_exhaustive(&sites) { f64::INFINITY } else { self.beams.keep };
            let children = self.children(sites, &[], slack);
            ways.extend(children[1..].iter().map(|child| (child.difference, child.cost)));
        }
        self.branches[site as usize] = Branches { stamp: self.slice.stamp(site as usize), ways };
    }

    /// How far from its best child a rival at this cost may branch. Negative if it is dropped.
    #[inline]
    fn slack(&self, number: u32, cost: f64) -> f64 {
        let memo = &self.differences.memos[number as usize];
        if memo.exhaustive {
            return f64::INFINITY;
        }
        let sites = &memo.trial.sites;
        let widening = self.focus.widening(sites);
        // A wide rival's further faults are left for when it leads, where they are cheap to follow.
        let joint = self.beams.joint + if sites.len() <= 2 { widening } else { 0.0 };
        let ordinary = (self.beams.masked + widening - cost).clamp(ORDINARY / 4.0, ORDINARY);
        let slack = (joint - cost.max(0.0)).max(ordinary).min(self.beams.keep + widening - cost);
        // A single fault is kept however far behind, since one row may yet refute all the rest.
        if slack < 0.0 && self.differences.get(number).changes.len() == 1 { 0.0 } else { slack }
    }

    /// Makes sure that a weighed difference's children are listed out to `slack`.
    #[inline]
    fn find_children(&mut self, number: u32, slack: f64) {
        if self.differences.memos[number as usize].slack < slack {
            // The margin spares a slowly drifting rival from being listed again at every step.
            self.list_children(number, slack + 0.25);
        }
    }

    #[inline(never)]
    fn list_children(&mut self, number: u32, slack: f64) {
        let trial = &mut self.differences.memos[number as usize].trial;
        let (sites, choices) =
            (Sites::from_slice(&trial.sites), std::mem::take(&mut trial.choices));
        let children = self.children(sites, &choices, slack);
        let memo = &mut self.differences.memos[number as usize];
        (memo.children, memo.slack, memo.trial.choices) = (children, slack, choices);
    }

    /// Where a territory can go, best first, if these choices stand in for the leader's.
    fn children(&mut self, sites: Sites, own: &[Arc<Choice>], slack: f64) -> SmallVec<[Child; 1]> {
        let (slice, network) = (&self.slice, self.plan.network());
        let mut choices: SmallVec<[&Choice; 8]> = own.iter().map(|choice| &**choice).collect();
        let mut own: SmallVec<[u32; 8]> =
            choices.iter().flat_map(|choice| &choice.units).copied().collect();
        own.sort_unstable();
        let best: f64 = choices.iter().map(|choice| choice.costs[0]).sum();
        let relative = best - own.iter().map(|&unit| slice.move_costs[unit as usize]).sum::<f64>();
        // No other rival can share its territory, so it must branch wherever the leader can there.
        let mut absolute = best;
        for &unit in sites.iter().flat_map(|&site| &network.sites[site as usize].units) {
            let choice = &slice.choices[unit as usize];
            if choice.units[0] == unit && own.binary_search(&unit).is_err() {
                absolute += choice.costs[0];
                choices.extend(
                    choice
                        .costs
                        .get(1)
                        .filter(|&second| second - choice.costs[0] <= slack)
                        .map(|_| &**choice),
                );
            }
        }
        let most = if slack == f64::INFINITY { usize::MAX } else { MAX_CHILDREN + 4 * sites.len() };
        let mut found: SmallVec<[(Changes, f64); 4]> = SmallVec::new();
        each_joint_outcome(&choices, slack, most, |extra, outcomes| {
            let states =
                choices.iter().zip(outcomes).flat_map(|(choice, &outcome)| choice.outcome(outcome));
            let mut changes: Changes =
                states.filter(|&(unit, state)| slice.next[unit as usize] != state).collect();
            changes.sort_unstable();
            found.push((changes, extra));
        });
        drop(choices);

        let child = |(changes, extra): (Changes, f64)| Child {
            rejoins: changes.is_empty(),
            difference: self
                .differences
                .number(Difference { changes, sites: Sites::from_slice(&sites) }),
            cost: relative + extra,
            share: if self.merge == Merge::Sum { weight_of(absolute + extra) } else { 0.0 },
        };
        found.into_iter().map(child).collect()
    }

    /// Adds a rival's children to the next step's rivals, of which the first `fresh` are the leader's,
    /// and returns their share of it.
    #[inline]
    fn pass_on(
        &mut self,
        index: usize,
        cost: f64,
        slack: f64,
        next: &mut Vec<Rival>,
        fresh: usize,
    ) -> f64 {
        let parent = self.frame.rivals[index].difference;
        let children = &self.differences.memos[parent as usize].children;
        let count = 1 + children[1..]
            .iter()
            .take_while(|child| child.cost - children[0].cost <= slack)
            .count();
        let mut kept = 0.0;
        for at in 0..count {
            let Child { difference, rejoins, cost: step, share } =
                self.differences.memos[parent as usize].children[at];
            let cost = cost + step;
            kept += share;
            if rejoins && self.merge == Merge::Best && self.depth == 1 && cost >= -TIE {
                continue;
            }
            let position = &mut self.differences.positions[difference as usize];
            // The older wins a tie, so that a hidden fault is dated as early as it can be.
            let margin = if (*position as usize) < fresh { TIE } else { -TIE } / 1e3;
            let known = next
                .get_mut(*position as usize)
                .filter(|known| known.difference == difference && self.depth == 1);
            let merged = known
                .as_ref()
                .filter(|_| self.merge == Merge::Sum)
                .map(|known| Merge::Sum.costs(known.cost, cost));
            match known {
                Some(known) if cost > known.cost + margin => {
                    known.cost = merged.unwrap_or(known.cost)
                }
                Some(known) => {
                    *known = self.heir(index, difference, merged.unwrap_or(cost), at + 1 == count)
                }
                None => {
                    *position = next.len() as u32;
                    self.rejoined |= rejoins;
                    next.push(self.heir(index, difference, cost, at + 1 == count));
                }
            }
        }
        kept
    }

    /// A child of a rival. Its last takes its history, and the others a copy.
    #[inline]
    fn heir(&mut self, index: usize, difference: u32, cost: f64, last: bool) -> Rival {
        if !self.frame.rivals[index].recorded {
            self.record(index);
        }
        let parent = &mut self.frame.rivals[index];
        let history =
            if last { std::mem::take(&mut parent.history) } else { parent.history.clone() };
        Rival {
            difference,
            recorded: difference == parent.difference,
            late: parent.late,
            cost,
            history,
        }
    }
}
