//! The diagnoses that a posterior is made from: the leader's ties, and those near them.

use std::sync::Arc;

use smallvec::smallvec;

use super::WindowSearch;
use super::checker::Checker;
use super::memory::Found;
use super::session::{Key, Session};
use super::survey::SLIGHT;
use super::walk::Aim;
use crate::estimator::Weigher;
use crate::estimator::cost::weight_of;
use crate::estimator::search::Purpose;
use crate::estimator::search::posterior::{Diagnosis, Odds, Posterior};
use crate::estimator::ties::Group;
use crate::solver::{TIE, Work};

/// How many diagnoses are weighed, times the clauses of a row: for `track`, and for `belief`.
const EFFORT: [usize; 2] = [80_000, 5_000_000];
/// The fewest diagnoses that this comes to, and the most: where faults cost the same, and where
/// they differ, which makes listing slow.
const DIAGNOSES: (usize, [usize; 2]) = (8, [4096, 256]);
/// The calls and conflicts allowed for each.
const WORK_A_DIAGNOSIS: u64 = 16;
/// How many `belief` asks for where the solver cannot skip the states with needless faults.
const POOL: usize = 64;
/// A diagnosis that costs this much more than the leader, ten million times lighter, is not sought.
const REACH: f64 = 16.1;

impl WindowSearch {
    /// The posterior, given the best trajectories and the leader's ties.
    pub(super) fn posterior(
        &mut self,
        best: &[Found],
        group: Option<&Group>,
        limit: Option<u64>,
    ) -> Posterior {
        let is_belief = self.purpose == Purpose::Belief;
        let size = self.plan.encoding().row.problem.size().max(1);
        let has_near_ties = self.has_near_ties();
        let most = DIAGNOSES.1[usize::from(has_near_ties)];
        let room = (EFFORT[usize::from(is_belief)] / size).clamp(DIAGNOSES.0, most);
        let work = &mut Work::new(limit.unwrap_or(WORK_A_DIAGNOSIS * room as u64));
        let mut checker = self.memory.checker.take();
        let diagnoses = match group.filter(|_| self.is_plain()) {
            Some(group) => {
                let is_listed = group.size() <= room && group.optima.complete;
                let listed = is_listed.then(|| {
                    let ties = self.members(&mut checker, group, group.listed(room));
                    self.with_near(&mut checker, &ties, room, work)
                });
                // Where faults differ in cost, most of the weight may lie just behind the ties.
                let is_cut = |all: &Vec<Diagnosis>| {
                    (all.len() == room || work.is_spent())
                        && all.last().is_some_and(|last| last.cost < best[0].cost + 2.0 * SLIGHT)
                };
                let is_near = listed.as_ref().is_none_or(is_cut) && has_near_ties;
                match listed.filter(|_| !is_near) {
                    Some(listed) => listed,
                    None => return self.sampled(&mut checker, group, is_near, room, work),
                }
            }
            None => {
                let mut pool = if self.is_summed() { &self.memory.found } else { best }.to_vec();
                if is_belief {
                    let work = &mut Work::new(limit.unwrap_or(super::DEFAULT_WORK));
                    pool = self.rank(pool, POOL, None, None, work).found;
                }
                let unknown = |found: &&Found| pool.iter().all(|known| known.key != found.key);
                let mut pool: Vec<&Found> =
                    pool.iter().chain(best.iter().filter(unknown)).collect();
                pool.sort_by(|a, b| a.cost.total_cmp(&b.cost));
                let odds = self.odds(&mut checker, pool[0], work);
                pool.into_iter().map(|found| self.diagnosis(found, odds.clone())).collect()
            }
        };
        Posterior::of(&self.plan, diagnoses)
    }

    /// Whether diagnoses of one size can differ in cost, and can be surveyed.
    fn has_near_ties(&self) -> bool {
        let variables = self.plan.encoding().states.variables.iter();
        let mut prices = variables.flat_map(|own| own.prices()).map(|(_, price)| price);
        let first = prices.next().unwrap_or_default();
        self.can_survey() && prices.any(|price| (price - first).abs() > TIE)
    }

    /// The posterior from each fault's share of the ties, or of those and the `near` diagnoses.
    fn sampled(
        &self,
        checker: &mut Option<Checker>,
        group: &Group,
        near: bool,
        room: usize,
        work: &mut Work,
    ) -> Posterior {
        let sample = self.members(checker, group, group.sample(room.min(4 * POOL)));
        let (log_count, shares) = match near.then(|| self.survey(checker, Aim::Near)) {
            Some(survey) => (survey.log_size.max(group.log_size()), survey.shares),
            None => (group.log_size(), group.shares()),
        };
        // A state with two faults that stand in for each other is in two cubes.
        let mut odds = self.odds(checker, &self.memory.found[0], work);
        for at in shares.iter().flat_map(|&(at, _)| self.plan.encoding().states.marking(at)) {
            Arc::make_mut(&mut odds)[at].iter_mut().for_each(|odds| *odds /= 2.0);
        }
        let sample = sample.iter().map(|found| self.diagnosis(found, odds.clone()));
        Posterior::of_ties(&self.plan, sample.collect(), log_count, &shares)
    }

    /// All the ties, then the next cheapest diagnoses that are in no cube so far.
    fn with_near(
        &self,
        checker: &mut Option<Checker>,
        ties: &[Found],
        room: usize,
        work: &mut Work,
    ) -> Vec<Diagnosis> {
        let (plan, states) = (&self.plan, &self.plan.encoding().states);
        let mut own = checker.clone();
        let mut session = Session::new(self, checker, Key::Faults, None);
        let is_monotone = plan.encoding().dominance(plan).is_monotone();
        let mut diagnoses: Vec<Diagnosis> = Vec::new();
        let mut ties = ties.iter().cloned();
        while diagnoses.len() < room {
            let ceiling = self.memory.found[0].cost + REACH;
            let Some(found) = ties.next().or_else(|| session.proven_best(ceiling, work)) else {
                break;
            };
            let odds = match diagnoses.last() {
                Some(last) if is_monotone || work.is_spent() => last.odds.clone(),
                _ => self.odds(&mut own, &found, work),
            };
            // Where a needless fault can make a row cheaper, its cube does not have its whole weight.
            let is_needless = |fault| {
                let mut places = states.marking(fault);
                self.is_hard
                    && places.all(|at| {
                        let faults = &states.variables[at].faults;
                        let mut values = faults.iter().zip(&odds[at]);
                        faults[usize::from(found.now()[at])].is_empty()
                            && values.all(|(faults, &odds)| odds > 0.0 || !faults.contains(&fault))
                    })
            };
            session.exclude_but(&found.key, is_needless);
            diagnoses.push(self.diagnosis(&found, odds));
        }
        diagnoses
    }

    fn diagnosis(&self, found: &Found, odds: Odds) -> Diagnosis {
        Diagnosis {
            state: found.now().to_vec(),
            cost: found.cost,
            hazards: self.hazards(found),
            odds,
        }
    }

    /// The odds of each fault that a trajectory could have as well. They are known only where the
    /// state never changes, and has been open to doubt since step 0.
    fn odds(&self, checker: &mut Option<Checker>, found: &Found, work: &mut Work) -> Odds {
        let (plan, entries) = (&self.plan, &self.memory.entries);
        let variables = &plan.encoding().states.variables;
        let mut odds: Vec<_> =
            variables.iter().map(|own| smallvec![0.0; own.faults.len()]).collect();
        if self.has_stages || !self.memory.origins.is_empty() {
            return Odds::new(odds);
        }
        let switches = &plan.encoding().dominance(plan).switches;
        let (mut other, mut weigher, mut loaded) = (found.clone(), None::<Weigher>, false);
        for (at, variable) in variables.iter().enumerate() {
            let own = usize::from(found.now()[at]);
            if let Some(Some(switch)) = switches.get(at) {
                odds[at][1 - switch.usual] = weight_of(switch.price);
                continue;
            }
            let faulty = (0..variable.faults.len()).filter(|&v| !variable.faults[v].is_empty());
            for value in faulty.filter(|_| variable.faults[own].is_empty()) {
                other.states[0][at] = value as u16;
                let price = if !work.spend(1) {
                    continue;
                } else if self.is_summed() {
                    self.weigh(&mut weigher, &other, None) - found.cost
                } else {
                    let checker = checker.get_or_insert_with(|| Checker::new(plan));
                    if !std::mem::replace(&mut loaded, true) {
                        checker.load(plan, entries);
                    }
                    match checker.refute(plan, other.now(), entries, |_| true) {
                        Some(_) => continue,
                        None => variable.start[value] - variable.start[own],
                    }
                };
                odds[at][value] = weight_of(price.max(TIE));
            }
            other.states[0][at] = own as u16;
        }
        Odds::new(odds)
    }
}
