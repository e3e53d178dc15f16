//! A window's estimates.

use super::memory::Found;
use super::{DEFAULT_WORK, WindowSearch};
use crate::Distinct;
use crate::estimator::budget::Budget;
use crate::estimator::method::{Answer, Candidate, HazardId};
use crate::estimator::search::Purpose;
use crate::estimator::ties::{Group, Ties};
use crate::model::LocationId;
use crate::solver::{TIE, Work};

/// The most names in all the markings that one report lists under `within`.
const MOST_NAMES: usize = 10_000_000;
/// How many estimates are listed instead, when the leader's ties alone would pass that.
const SAMPLE: usize = 100;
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
        let is_early = asked || (is_belief && self.is_plain()) || (!is_alone && self.is_monotone());
        let mut group = is_early.then(|| self.group(budget)).flatten();

        let room = MOST_NAMES / self.plan.encoding().states.variables.len().max(10);
        let flooded = group.as_ref().is_some_and(|group| group.size() > room);
        let unasked = self.options.limit().min(if flooded { SAMPLE } else { room });
        let limit = self.options.best.unwrap_or(unasked);
        let usual = WORK_AN_ESTIMATE.saturating_mul(limit as u64).saturating_add(DEFAULT_WORK);
        let mut work = Work::new(budget.left().unwrap_or(usual));
        let (found, proven) = self.list(group.as_ref(), limit, &mut work);
        budget.cut_short_if(work.is_spent() && !proven);
        budget.leave(work.left());

        let leader = found[0].cost;
        let capped = found.len() == limit && limit < self.options.limit();
        budget.cut_short_if(capped);
        let tied = found.partition_point(|found| found.cost <= leader + TIE);
        if !is_early && tied == limit && limit > 1 {
            group = self.group(budget);
        }
        let is_weighed = self.purpose != Purpose::Histories;
        let posterior =
            is_weighed.then(|| self.posterior(&found, group.as_ref(), budget.left()).into());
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

    /// The trajectories to report, and whether they are proven the best in the window.
    fn list(&mut self, group: Option<&Group>, limit: usize, work: &mut Work) -> (Vec<Found>, bool) {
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
        self.memory.checker = checker;
        if if self.is_summed() { !self.has_stages } else { !is_whole } {
            let ranked = self.rank(found, limit, None, None, work);
            (found, proven) = (ranked.found, ranked.proven && (proven || self.is_summed()));
        }
        found.truncate(limit.min(found.partition_point(|found| found.cost <= ceiling)));
        (found, proven)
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
