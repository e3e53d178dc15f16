//! Takes every hypothesis on to the next step.

use std::sync::Arc;

use smallvec::SmallVec;

use super::differences::{Changes, Child};
use super::hindsight::Due;
use super::history::History;
use super::{Difference, DifferenceId, ORDINARY, Population, Rival, Weight};
use crate::Row;
use crate::compiler::{SiteId, UnitId};
use crate::estimator::cost::TIE;
use crate::estimator::slice::{Choice, Guide, Sites, UnitState, each_joint_outcome};

/// The most children of a rival, beyond four for each site that it reaches.
const MAX_CHILDREN: usize = 96;

/// The ways in which the leader can branch at one site.
#[derive(Debug, Clone, Default)]
pub struct Branches {
    /// The site's situation when they were listed, if they have been.
    situation: Option<u64>,
    /// Differences, with their costs.
    ways: SmallVec<[(DifferenceId, f64); 3]>,
}

impl Population {
    /// Moves on from a step whose row is settled, with the leader on its likeliest way.
    pub fn advance(&mut self, next_row: &Row) {
        if self.slice.guide(|| Guide::Row(next_row.clone())) {
            self.refresh();
        }
        let mut next = std::mem::take(&mut self.spare);
        let (injected, due) = (self.injected_branch(), self.due());
        self.branch_from_leader(&mut next);
        let fresh = next.len();
        // The newest rivals come first and mostly lose to older ones, so they are taken last.
        for index in (0..self.frame.rivals.len()).rev() {
            let cost = self.weights[index].cost;
            if cost == f64::INFINITY {
                continue;
            }
            let slack = self.slack(index);
            if slack >= 0.0 {
                self.branch(index, slack, &due, &mut next, fresh);
            }
        }
        self.spare = std::mem::replace(&mut self.frame.rivals, next);
        self.spare.clear();
        self.frame.total = self.frame.total.plus(self.slice.row_total).plus(self.slice.move_total);
        self.frame.step += 1;

        // It may be far behind until its row is weighed, so it must not be tidied away.
        let may_tidy = injected.is_none();
        self.frame.rivals.extend(injected);
        let mut moved = std::mem::take(&mut self.moved);
        self.slice.advance(&mut moved);
        self.record_leader(moved.iter().copied());
        self.moved = moved;
        self.slice.guide(Guide::default);
        if may_tidy {
            self.tidy(!due.is_empty());
        }
        self.frame.carried = self.frame.rivals.len();
    }

    /// Adds a rival for each way that the leader could go other than its likeliest.
    fn branch_from_leader(&mut self, next: &mut Vec<Rival>) {
        for site in SiteId::all(self.branches.len()) {
            if self.branches[site].situation != Some(self.slice.situation(&[site])) {
                self.list_branches(site);
            }
            for &(difference, cost) in &self.branches[site].ways {
                self.differences.positions[difference] = next.len() as u32;
                next.push(Rival::new(difference, cost, History::default()));
            }
        }
    }

    fn list_branches(&mut self, site: SiteId) {
        let sites = self.slice.region_of(site);
        let mut ways = SmallVec::new();
        // A region branches as a whole, from its first site.
        if sites[0] == site {
            let slack =
                if self.slice.is_exhaustive(&sites) { f64::INFINITY } else { self.beams.furthest };
            let children = self.children(sites, &[], &[], slack);
            ways.extend(children[1..].iter().map(|child| (child.difference, child.cost)));
        }
        self.branches[site] = Branches { situation: Some(self.slice.situation(&[site])), ways };
    }

    /// How far from its best child a weighed rival may branch. Negative if it is dropped.
    #[inline(always)]
    fn slack(&self, index: usize) -> f64 {
        let (Weight { cost, mut limit, .. }, mut joint) = (self.weights[index], self.beams.joint);
        if limit == f64::INFINITY {
            return limit;
        }
        if !self.focus.is_empty() {
            let sites = &self.trial_of(index).sites;
            let widening = self.focus.widening(sites);
            limit += widening / 2.0;
            // A wide rival's further faults are left for when it leads, where they are cheap to follow.
            joint += if sites.len() <= 2 { widening } else { 0.0 };
        }
        let slack = (joint - cost.max(0.0)).max((limit - cost).min(ORDINARY));
        // A single fault is kept however far behind, since one row may yet refute all the rest.
        let is_single =
            || self.differences.get(self.frame.rivals[index].difference).changes.len() == 1;
        if slack < 0.0 && is_single() { 0.0 } else { slack }
    }

    /// Passes a weighed rival's children on to the next step.
    #[inline(always)]
    fn branch(&mut self, index: usize, slack: f64, due: &Due, next: &mut Vec<Rival>, fresh: usize) {
        let number = self.frame.rivals[index].difference;
        let mut memo = self.differences.memo(number);
        if memo.slack < slack {
            // The margin spares a slowly drifting rival from being listed again at every step.
            self.list_children(number, slack + 0.25);
            memo = self.differences.memo(number);
        }
        let best = memo.children[0];
        let others = memo.children[1..].iter().take_while(|child| child.cost - best.cost <= slack);
        let others = others.count();
        self.pass_on(index, best, others == 0 && due.is_empty(), next, fresh);
        if others > 0 || !due.is_empty() {
            let listed = &self.differences.memo(number).children[1..=others];
            let mut children = SmallVec::<[Child; 4]>::from_slice(listed);
            let followers = self.followers(number, due, slack).into_iter();
            children.extend(followers.filter(|child| child.cost - best.cost > slack));
            for child in children {
                self.pass_on(index, child, false, next, fresh);
            }
        }
    }

    #[inline(never)]
    fn list_children(&mut self, number: DifferenceId, slack: f64) {
        let choices = self.differences.trial(number).choices_within(slack);
        let children = self.children_of(number, &choices, slack);
        self.differences.set_children(number, children, slack);
    }

    /// Where a weighed difference can go by these choices, best first.
    pub(super) fn children_of(
        &mut self,
        number: DifferenceId,
        choices: &[Arc<Choice>],
        slack: f64,
    ) -> SmallVec<[Child; 1]> {
        let sites = Sites::from_slice(&self.differences.trial(number).sites);
        let changes = Changes::from_slice(&self.differences.get(number).changes);
        self.children(sites, &changes, choices, slack)
    }

    /// Where a territory with these changes can go, best first, if their choices stand in for the leader's.
    fn children(
        &mut self,
        sites: Sites,
        parent: &[(UnitId, UnitState)],
        own: &[Arc<Choice>],
        slack: f64,
    ) -> SmallVec<[Child; 1]> {
        let (slice, network) = (&self.slice, self.plan.network());
        let mut choices: SmallVec<[&Choice; 8]> = own.iter().map(|choice| &**choice).collect();
        let mut own: SmallVec<[UnitId; 8]> =
            choices.iter().flat_map(|choice| &choice.units).copied().collect();
        own.sort_unstable();
        let best: f64 = choices.iter().map(|choice| choice.costs[0]).sum();
        let relative = best - own.iter().map(|&unit| slice.move_costs[unit]).sum::<f64>();
        // No other rival can share its territory, so it must branch wherever the leader can there.
        for &unit in sites.iter().flat_map(|&site| &network.sites[site].units) {
            let choice = &slice.choices[unit];
            if choice.units[0] == unit && own.binary_search(&unit).is_err() {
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
                states.filter(|&(unit, state)| slice.next[unit] != state).collect();
            changes.sort_unstable();
            found.push((changes, extra));
        });
        drop(choices);

        let class = |unit: UnitId, changes: &[(UnitId, UnitState)], leaders: &[UnitState]| {
            let own = changes.iter().find(|change| change.0 == unit).map(|change| change.1);
            slice.tables.states.fault_class(unit, own.unwrap_or(leaders[unit]))
        };
        let stays = |unit: UnitId, changes: &[(UnitId, UnitState)]| {
            class(unit, parent, slice.states()) == class(unit, changes, &slice.next)
        };
        let units = sites.iter().flat_map(|&site| &network.sites[site].units);
        let leader_stays = units
            .copied()
            .all(|unit| class(unit, &[], slice.states()) == class(unit, &[], &slice.next));
        let child = |(changes, extra): (Changes, f64)| Child {
            same_faults: leader_stays
                && parent.iter().chain(&changes).all(|change| stays(change.0, &changes)),
            rejoins: changes.is_empty(),
            difference: self
                .differences
                .number(Difference { changes, sites: Sites::from_slice(&sites) }),
            cost: relative + extra,
        };
        found.into_iter().map(child).collect()
    }

    /// Adds a rival's child to the next step's rivals, of which the first `fresh` are the leader's.
    #[inline(always)]
    fn pass_on(
        &mut self,
        index: usize,
        child: Child,
        only: bool,
        next: &mut Vec<Rival>,
        fresh: usize,
    ) {
        let cost = self.weights[index].cost + child.cost;
        if child.rejoins && self.depth == 1 && cost >= -TIE {
            return;
        }
        let position = &mut self.differences.positions[child.difference];
        // The older wins a tie, so that a hidden fault is dated as early as it can be.
        let margin = if (*position as usize) < fresh { TIE } else { -TIE } / 1e3;
        let known = next
            .get_mut(*position as usize)
            .filter(|known| known.difference == child.difference && self.depth == 1);
        match known {
            Some(known) if cost > known.cost + margin => {}
            Some(known) => *known = self.heir(index, child, cost, only),
            None => {
                *position = next.len() as u32;
                next.push(self.heir(index, child, cost, only));
            }
        }
    }

    /// A child of a rival. An only child takes its history, and any other a copy.
    #[inline]
    fn heir(&mut self, index: usize, child: Child, cost: f64, only: bool) -> Rival {
        let is_news = !child.same_faults || self.paths;
        let unrecorded = self.frame.rivals[index].unrecorded;
        if unrecorded > 0 && (is_news || unrecorded == u32::MAX) {
            self.record(index);
        }
        let parent = &mut self.frame.rivals[index];
        let history =
            if only { std::mem::take(&mut parent.history) } else { parent.history.clone() };
        let unrecorded = parent.unrecorded + u32::from(is_news || parent.unrecorded > 0);
        Rival { difference: child.difference, unrecorded, cost, history }
    }
}
