//! Takes every hypothesis on to the next step.

use smallvec::SmallVec;

use super::differences::{Changes, Child};
use super::history::History;
use super::{Difference, ORDINARY, Population, Rival};
use crate::compiler::NONE;
use crate::estimator::cost::{Merge, TIE, weight_of};
use crate::estimator::slice::{Choice, each_joint_outcome};

/// The most children of a rival, beyond four for each site that it reaches.
const MAX_CHILDREN: usize = 96;

impl Population {
    /// Moves on from a step whose row is settled, with the leader on its likeliest way.
    pub fn advance(&mut self) {
        let mut next = std::mem::take(&mut self.spare);
        let mut lost = 0.0;
        // Older rivals go first, and so win ties: a hidden fault is dated as early as it can be.
        for index in 0..self.frame.rivals.len() {
            let number = self.frame.rivals[index].difference;
            let trial = self.differences.trial(number);
            if !trial.fits() {
                continue;
            }
            let cost = self.frame.rivals[index].cost + trial.cost;
            let slack = self.slack(&trial.sites, cost);
            let mut kept = 0.0;
            if slack >= 0.0 {
                self.find_children(number, slack);
                self.record(index);
                let history = std::mem::take(&mut self.frame.rivals[index].history);
                kept = self.pass_on(number, cost, slack, Some(history), &mut next);
            }
            if self.merge == Merge::Sum && kept < 1.0 - 1e-12 && slack != f64::INFINITY {
                lost += weight_of(cost) * (1.0 - kept);
            }
        }
        for site in 0..self.sources.len() {
            if self.sources[site] == NONE {
                self.sources[site] = self.differences.number(Difference {
                    changes: Changes::new(),
                    sites: [site as u32][..].into(),
                });
            }
            let number = self.sources[site];
            self.assess(number);
            // A region branches as a whole, from its first site.
            let sites = &self.differences.trial(number).sites;
            if sites[0] == site as u32 {
                let slack = if self.is_exhaustive(sites) { f64::INFINITY } else { self.beams.keep };
                self.find_children(number, slack);
                self.pass_on(number, 0.0, slack, None, &mut next);
            }
        }
        next.iter()
            .for_each(|rival| self.differences.memos[rival.difference as usize].position = NONE);
        self.spare = std::mem::replace(&mut self.frame.rivals, next);
        self.spare.clear();
        self.frame.total = self.frame.total.plus(self.slice.row_total).plus(self.slice.move_total);
        self.frame.pruned += libm::log1p(lost);
        self.frame.step += 1;
        let mut moved = std::mem::take(&mut self.moved);
        self.slice.advance(&mut moved);
        self.record_leader(moved.iter().copied());
        self.moved = moved;
        self.tidy();
        self.frame.carried = self.frame.rivals.len();
    }

    /// How far from its best child a rival at this cost may branch. Negative if it is dropped.
    #[inline]
    fn slack(&self, sites: &[u32], cost: f64) -> f64 {
        if self.is_exhaustive(sites) {
            return f64::INFINITY;
        }
        let widening = self.widening(sites);
        // A wide rival's further faults are left for when it leads, where they are cheap to follow.
        let joint = self.beams.joint + if sites.len() <= 2 { widening } else { 0.0 };
        (joint - cost.max(0.0)).max(ORDINARY).min(self.beams.keep + widening - cost)
    }

    /// Makes sure that a weighed difference's children are listed out to `slack`.
    #[inline]
    fn find_children(&mut self, number: u32, slack: f64) {
        if self.differences.memos[number as usize].slack < slack {
            // The margin spares a slowly drifting rival from being listed again at every step.
            self.list_children(number, slack + 0.25);
        }
    }

    fn list_children(&mut self, number: u32, slack: f64) {
        let (trial, slice, network) =
            (self.differences.trial(number), &self.slice, self.plan.network());
        let mut choices: SmallVec<[&Choice; 8]> =
            trial.choices.iter().map(|choice| &**choice).collect();
        let mut own: SmallVec<[u32; 8]> =
            choices.iter().flat_map(|choice| &choice.units).copied().collect();
        own.sort_unstable();
        let best: f64 = choices.iter().map(|choice| choice.costs[0]).sum();
        let relative = best - own.iter().map(|&unit| slice.move_costs[unit as usize]).sum::<f64>();
        // No other rival can share its territory, so it must branch wherever the leader can there.
        let mut absolute = best;
        for &unit in trial.sites.iter().flat_map(|&site| &network.sites[site as usize].units) {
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
        let most =
            if slack == f64::INFINITY { usize::MAX } else { MAX_CHILDREN + 4 * trial.sites.len() };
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
        let sites = trial.sites.clone();
        let child = |(changes, extra): (Changes, f64)| Child {
            difference: self.differences.number(Difference { changes, sites: sites.clone() }),
            cost: relative + extra,
            share: if self.merge == Merge::Sum { weight_of(absolute + extra) } else { 0.0 },
        };
        let children = found.into_iter().map(child).collect();
        let memo = &mut self.differences.memos[number as usize];
        (memo.children, memo.slack) = (children, slack);
    }

    /// Adds a difference's children to the next step's rivals, and returns their share of it. With
    /// no history it is the leader, whose own next state is no rival.
    #[inline]
    fn pass_on(
        &mut self,
        parent: u32,
        cost: f64,
        slack: f64,
        history: Option<History>,
        next: &mut Vec<Rival>,
    ) -> f64 {
        let memos = &mut self.differences.memos;
        let children = &memos[parent as usize].children;
        let count =
            children.iter().take_while(|child| child.cost - children[0].cost <= slack).count();
        let first = usize::from(history.is_none());
        let mut history = history.unwrap_or_default();
        let mut kept = 0.0;
        for at in first..count {
            let child = memos[parent as usize].children[at];
            let (cost, position) =
                (cost + child.cost, &mut memos[child.difference as usize].position);
            kept += child.share;
            let mut rival = || {
                let history =
                    if at + 1 == count { std::mem::take(&mut history) } else { history.clone() };
                Rival {
                    difference: child.difference,
                    recorded: child.difference == parent,
                    cost,
                    history,
                }
            };
            match next.get_mut(*position as usize).filter(|_| self.depth == 1) {
                Some(known) => {
                    let merged = self.merge.costs(known.cost, cost);
                    if cost < known.cost - TIE / 1e3 {
                        *known = rival();
                    }
                    known.cost = if self.merge == Merge::Sum { merged } else { known.cost };
                }
                None => {
                    *position = next.len() as u32;
                    next.push(rival());
                }
            }
        }
        kept
    }
}
