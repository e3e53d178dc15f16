//! A window's estimates.

use super::memory::Found;
use super::{DEFAULT_WORK, WindowSearch};
use crate::Distinct;
use crate::estimator::budget::Budget;
use crate::estimator::method::{Answer, Candidate, HazardId};
use crate::estimator::search::Purpose;
use crate::estimator::search::posterior::{Diagnosis, Posterior};
use crate::estimator::ties::{Group, Ties};
use crate::model::LocationId;
use crate::solver::{TIE, Work};

/// The most names in all the markings that one report lists under `within`.
const MOST_NAMES: usize = 10_000_000;
/// How many estimates are listed instead, when the leader's ties alone would pass that.
const SAMPLE: usize = 100;
/// How many markings are weighed, where they cannot be surveyed.
const POOL: usize = 64;
/// `track` weighs only its estimates, unless the last costs less than this more than the first.
const CLOSE: f64 = 2.0;
/// The work that each estimate asked for adds to a report's allowance.
const WORK_AN_ESTIMATE: u64 = 20;

impl WindowSearch {
    /// The estimates after the last row.
    pub(super) fn estimates(&mut self, budget: &mut Budget) -> Answer {
        let asked = self.options.within.is_some();
        let is_alone = self.options.limit() == 1 && !asked && self.purpose == Purpose::Histories;
        // Conflicts depend on what the checker has been asked, and no later result may.
        let checker = (!is_alone).then(|| self.memory.checker.clone());
        // Otherwise rivals are listed first, and ties are counted only if they overflow the list.
        let is_belief = self.purpose == Purpose::Belief;
        let is_early = asked || (!is_alone && self.is_monotone());
        let (is_weighed, mut surveyed) = (self.purpose != Purpose::Histories, None);
        let mut group = is_early.then(|| self.group(&mut surveyed, budget)).flatten();
        if is_weighed && self.can_survey() && surveyed.is_none() {
            surveyed = Some(self.survey(group.as_ref()));
        }

        let room = MOST_NAMES / self.plan.encoding().states.variables.len().max(10);
        let flooded = group.as_ref().is_some_and(|group| group.size() > room);
        let unasked = self.options.limit().min(if flooded { SAMPLE } else { room });
        let limit = self.options.best.unwrap_or(unasked);
        let usual = WORK_AN_ESTIMATE.saturating_mul(limit as u64).saturating_add(DEFAULT_WORK);
        let mut work = Work::new(budget.left().unwrap_or(usual));
        let offered = surveyed.as_ref().filter(|_| is_weighed && self.is_plain());
        let offered = offered.map_or(&[][..], |surveyed| &surveyed.heaviest);
        let (found, proven) = self.list(group.as_ref(), offered, limit, &mut work);
        budget.cut_short_if(work.is_spent() && !proven);
        budget.leave(work.left());

        let leader = found[0].cost;
        let capped = found.len() == limit && limit < self.options.limit();
        budget.cut_short_if(capped);
        let tied = found.partition_point(|found| found.cost <= leader + TIE);
        if !is_early && !is_belief && tied > 1 && (tied == limit || !proven) {
            group = self.group(&mut surveyed, budget);
        }
        let posterior = is_weighed.then(|| match surveyed {
            Some(surveyed) => surveyed.posterior.into(),
            None => self.weigh_list(found.clone(), budget).into(),
        });
        let worst = found.get(limit - 1).map_or(self.ceiling(leader), |last| last.cost);
        let unbeaten = |cost: f64| self.memory.dropped.is_none_or(|dropped| cost <= dropped + TIE);
        let (complete, exact) =
            (unbeaten(leader + 3.0 * TIE), proven && !capped && unbeaten(worst));
        let faults = |found: &Found| self.plan.encoding().states.faults(found.now());
        let ties = match group {
            Some(group) => Ties::of_group(group, complete),
            None => {
                let sets = found[..tied].iter().map(faults).collect();
                Ties::of_sets(sets, complete && proven && tied < limit)
            }
        };
        checker.into_iter().for_each(|checker| self.memory.checker = checker);
        let candidates = found.iter().map(|found| self.candidate(found)).collect();
        Answer { candidates, exact, ties: Some(ties), posterior, ..Answer::default() }
    }

    /// The trajectories to report, and whether they are proven the best in the window. A survey
    /// may have `offered` some states, which spares the solver.
    fn list(
        &mut self,
        group: Option<&Group>,
        offered: &[(Vec<u16>, f64)],
        limit: usize,
        work: &mut Work,
    ) -> (Vec<Found>, bool) {
        let (mut found, mut proven) = (self.memory.found.clone(), self.memory.proven);
        let ceiling = self.ceiling(found[0].cost) + TIE;
        let group = group.filter(|_| self.is_plain());
        let mut checker = self.memory.checker.take();
        if let Some(group) = group {
            let mut rivals = self.members(&mut checker, group, group.listed(limit));
            rivals.retain(|rival| rival.key != found[0].key);
            found.extend(rivals);
        }
        let has_all_ties = group.is_some_and(|group| group.optima.complete);
        let mut is_whole =
            found.len() >= limit || (has_all_ties && self.options.within == Some(1.0));
        if !is_whole && (has_all_ties || !proven && self.options.within.is_none()) {
            let padding = self.with_needless_faults(&mut checker, limit - found.len());
            if let Some(padding) = padding {
                (is_whole, proven) = (true, has_all_ties);
                found.extend(padding);
            }
        }
        for (state, cost) in offered {
            if found.iter().all(|known| known.now() != state) {
                let at = found.partition_point(|known| known.cost <= cost + TIE);
                found.insert(at, self.found_in(&mut checker, state.clone(), *cost));
            }
        }
        self.memory.checker = checker;
        if offered.len() >= limit {
            proven &= is_whole && !self.is_summed();
        } else if if self.is_summed() { !self.has_stages } else { !is_whole } {
            let ranked = self.rank(found, limit, None, None, work);
            (found, proven) = (ranked.found, ranked.proven && (proven || self.is_summed()));
        }
        found.truncate(limit.min(found.partition_point(|found| found.cost <= ceiling)));
        (found, proven)
    }

    /// The posterior of the best trajectories alone.
    fn weigh_list(&mut self, mut pool: Vec<Found>, budget: &Budget) -> Posterior {
        let mut all = false;
        let is_close =
            pool.len() == self.options.limit() && pool[pool.len() - 1].cost < pool[0].cost + CLOSE;
        if self.purpose == Purpose::Belief || is_close {
            let ranked = self.rank(
                pool,
                POOL,
                None,
                None,
                &mut Work::new(budget.left().unwrap_or(DEFAULT_WORK)),
            );
            (all, pool) = (ranked.proven && ranked.found.len() < POOL, ranked.found);
        }
        let diagnosis = |found: &Found| Diagnosis {
            state: found.now().to_vec(),
            cost: found.cost,
            hazards: self.hazards(found),
            odds: vec![Default::default(); found.now().len()],
        };
        let mut posterior =
            Posterior::of_list(&self.plan, pool.iter().map(diagnosis).collect(), all);
        if self.has_stages {
            // A fault that may have begun at any step has that many histories, and only one counts.
            let histories = self.memory.steps as f64;
            let rise = |p: f64| p * histories / (p * histories + 1.0 - p) - p;
            let shifts = posterior.marginals.iter().map(|&(_, p)| rise(p).max(rise(1.0 - p)));
            posterior.error = (posterior.error + shifts.fold(0.0, f64::max)).min(1.0);
        } else if self.is_summed() {
            // Nothing bounds the weight of the states that were dropped with the old rows.
            posterior.error = posterior.error.max(0.5);
        }
        posterior
    }

    /// So many trajectories that add one fault to the leader. It gives them only if all faults are
    /// free to add and equally dear, so that nothing lies between these and the leader's ties.
    fn with_needless_faults(
        &self,
        checker: &mut Option<super::Checker>,
        count: usize,
    ) -> Option<Vec<Found>> {
        let (leader, dominance) =
            (&self.memory.found[0], self.plan.encoding().dominance(&self.plan));
        let price = dominance.price().filter(|_| self.is_monotone())?;
        let switches = dominance.switches.iter().zip(leader.now()).enumerate();
        let sound = switches
            .filter(|(_, (it, now))| it.as_ref().is_some_and(|it| it.usual == usize::from(**now)));
        let sound: Vec<usize> = sound.map(|(at, _)| at).collect();
        let failed = |&at: &usize| {
            let mut state = leader.now().to_vec();
            state[at] ^= 1;
            self.found_in(checker, state, leader.cost + price)
        };
        Some(sound.get(..count)?.iter().map(failed).collect())
    }

    pub(super) fn hazards(&self, found: &Found) -> Vec<HazardId> {
        let is_marked = |location| self.plan.encoding().states.is_marked(found.now(), location);
        HazardId::those(self.plan.model(), |it| it.eval(&|v| found.values[v], &is_marked))
    }

    /// A trajectory's markings over the horizon, oldest first.
    pub(super) fn markings(&self, found: &Found) -> Vec<Vec<LocationId>> {
        let remembered =
            if self.has_stages { found.states.len() } else { self.memory.steps as usize };
        let ages = (0..self.horizon().saturating_add(1).min(remembered)).rev();
        let state = |age| &found.states[(found.states.len() - 1).saturating_sub(age)];
        ages.map(|age| self.plan.encoding().states.decode(state(age))).collect()
    }

    fn candidate(&self, found: &Found) -> Candidate {
        let whole = self.options.distinct == Distinct::Trajectories;
        Candidate {
            dated: None,
            marking: self.plan.encoding().states.decode(found.now()),
            log_weight: Some(-found.cost),
            probability: None,
            hazards: self.hazards(found),
            past: Some(self.past(found, found.states.len() - 1)),
            trajectory: whole.then(|| self.markings(found)),
        }
    }
}
