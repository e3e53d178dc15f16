//! A search's estimates.

use super::memory::Found;
use super::{DEFAULT_WORK, Search};
use crate::Distinct;
use crate::estimator::budget::Budget;
use crate::estimator::method::{Answer, Candidate, HazardId};
use crate::estimator::ties::{Group, Ties};
use crate::model::{Expr, LocationId};
use crate::solver::{TIE, Work};

/// The most names in all the markings that one report lists under `within`.
const MOST_NAMES: usize = 10_000_000;
/// How many estimates are listed instead, when the leader's ties alone would pass that.
const SAMPLE: usize = 100;
/// The work that each estimate asked for adds to a report's allowance.
const WORK_AN_ESTIMATE: u64 = 20;
/// The work spent on counting the leader's ties: unasked, and when `within` asks for them.
const GROUP_WORK: [u64; 2] = [10_000, 200_000];

impl Search {
    /// The estimates after the last row.
    pub(super) fn estimates(&mut self, budget: &mut Budget) -> Answer {
        let asked = self.options.within.is_some();
        let whole = asked.then(|| self.group_within(budget)).flatten();

        let room = MOST_NAMES / self.plan.encoding().states.variables.len().max(10);
        let flooded = whole.as_ref().is_some_and(|whole| whole.size() > room);
        let unasked = self.options.limit().min(if flooded { SAMPLE } else { room });
        let limit = self.options.best.unwrap_or(unasked);
        let usual = WORK_AN_ESTIMATE.saturating_mul(limit as u64).saturating_add(DEFAULT_WORK[1]);
        let mut work = Work::new(budget.left().unwrap_or(usual));
        let (found, proven) = match whole.as_ref().and_then(|whole| self.members(whole, limit)) {
            Some(members) if self.options.within == Some(1.0) => (members, true),
            members => {
                let listed = self.list(members, limit, &mut work);
                budget.cut_short_if(work.is_spent());
                budget.leave(work.left());
                listed
            }
        };

        let leader = found[0].cost;
        let capped = found.len() == limit && limit < self.options.limit();
        budget.cut_short_if(capped);
        let worst = found.get(limit - 1).map_or(self.ceiling(leader), |last| last.cost);
        let unbeaten = |cost: f64| self.memory.dropped.is_none_or(|dropped| cost <= dropped + TIE);
        let tied = found.partition_point(|found| found.cost <= leader + TIE);
        let overflows = !asked && tied == limit && limit > 1;
        let complete = unbeaten(leader + 3.0 * TIE);
        let ties = match whole.or_else(|| overflows.then(|| self.group_within(budget)).flatten()) {
            Some(whole) => Ties::Counted(whole, complete),
            None => {
                let faults = |found: &Found| self.plan.encoding().states.faults(found.now());
                let sets = found[..tied].iter().map(faults).collect();
                Ties::of_sets(sets, complete && proven && tied < limit)
            }
        };
        Answer {
            candidates: found.iter().map(|found| self.candidate(found)).collect(),
            exact: proven && !capped && unbeaten(worst),
            ties: Some(ties),
            ..Answer::default()
        }
    }

    fn group_within(&self, budget: &mut Budget) -> Option<Group> {
        let usual = GROUP_WORK[usize::from(self.options.within.is_some())];
        let mut work = Work::new(budget.left().unwrap_or(usual));
        let group = self.group(&mut work);
        budget.leave(work.left());
        group
    }

    /// The trajectories to report, and whether they are proven the best in the window. Some of the
    /// best may be `known` already.
    fn list(
        &mut self,
        known: Option<Vec<Found>>,
        limit: usize,
        work: &mut Work,
    ) -> (Vec<Found>, bool) {
        let mut found = known.unwrap_or_else(|| self.memory.found.clone());
        let mut proven = self.memory.proven;
        if if self.is_summed() { !self.has_stages() } else { found.len() < limit } {
            let ranked = self.rank(found, limit, self.memory.learned.clone(), None, work);
            (found, proven) = (ranked.found, ranked.proven && (proven || self.is_summed()));
        }
        let ceiling = self.ceiling(found[0].cost) + TIE;
        found.truncate(limit.min(found.partition_point(|found| found.cost <= ceiling)));
        (found, proven)
    }

    /// Whether a condition is true at a trajectory's last step. Only a hazard may read variables.
    pub(super) fn is_true(&self, found: &Found, condition: &Expr) -> bool {
        let marking = std::cell::LazyCell::new(|| self.plan.encoding().states.decode(found.now()));
        condition.eval(&|v| found.values[v], &|l| self.plan.model().is_marked(&marking, l))
    }

    pub(super) fn hazards(&self, found: &Found) -> Vec<HazardId> {
        HazardId::those(self.plan.model(), |condition| self.is_true(found, condition))
    }

    /// A trajectory's markings over the horizon, oldest first.
    pub(super) fn markings(&self, found: &Found) -> Vec<Vec<LocationId>> {
        let remembered =
            if self.has_stages() { found.states.len() } else { self.memory.steps as usize };
        let ages = (0..self.horizon().saturating_add(1).min(remembered)).rev();
        let state = |age| &found.states[(found.states.len() - 1).saturating_sub(age)];
        ages.map(|age| self.plan.encoding().states.decode(state(age))).collect()
    }

    fn candidate(&self, found: &Found) -> Candidate {
        let whole = self.options.distinct == Distinct::Trajectories;
        Candidate {
            marking: self.plan.encoding().states.decode(found.now()),
            log_weight: Some(-found.cost),
            probability: None,
            hazards: self.hazards(found),
            past: Some(self.past(found, found.states.len() - 1)),
            trajectory: whole.then(|| self.markings(found)),
        }
    }
}
