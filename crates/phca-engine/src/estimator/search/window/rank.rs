//! The best trajectories by their true weights.
//!
//! Mostly the problem's costs are the true ones. Where a weight is a sum, they only guide the
//! search: a pool of the cheapest is weighed in full, and the rest is ruled out by a bound or not at all.

use super::WindowSearch;
use super::checker::Checker;
use super::memory::Found;
use super::session::{Key, Session, window};
use crate::estimator::Weigher;
use crate::estimator::search::Purpose;
use crate::model::{LocationId, SignalKind};
use crate::solver::{HARD, Optimizer, Ranking, TIE, Work};
use crate::{Distinct, Plan, Scoring};

/// Where costs only guide, trajectories beyond those asked for are weighed until about this
/// many parts have been, counting each once a row.
const POOL_WORK: usize = 400_000;
/// How many combinations of hidden values a rough weight sums over at once.
const ROUGH_WORLDS: usize = 256;

/// The result of [`WindowSearch::rank`].
pub(super) struct Ranked {
    pub found: Vec<Found>,
    /// Whether nothing in the window that is left out would displace one of them.
    pub proven: bool,
    /// Which of the window's rows it took to get them.
    pub written: Vec<bool>,
    /// What was learned, which holds for later rows too if no trajectory was excluded.
    pub learned: Option<Optimizer>,
}

impl WindowSearch {
    /// Whether a trajectory's weight is a sum that the problem's cost does not give.
    pub(super) fn is_summed(&self) -> bool {
        match self.plan.model().scoring {
            Scoring::Likelihood => true,
            Scoring::Consistency => !self.plan.encoding().states.spread.is_empty(),
            Scoring::Rank => false,
        }
    }

    /// Whether the states already found stay in the running when the solver is asked again. Its costs
    /// charge nothing for predicting less, so on a long log it proposes faults that only absorb noise.
    pub(super) fn keeps_rivals(&self) -> bool {
        let mut hazards = self.plan.model().hazards.iter();
        self.is_summed()
            && !self.has_stages
            && hazards.all(|it| it.condition.variables().is_empty())
    }

    /// Adds the heaviest state that was not `known`, without each fault that makes it lighter.
    pub(super) fn add_trimmed(&mut self, found: &mut Vec<Found>, known: &[Found]) {
        let is_new = |it: &&Found| known.iter().all(|old| old.key != it.key);
        let Some(mut best) = found.iter().find(is_new).filter(|_| self.is_plain()).cloned() else {
            return;
        };
        let (mut checker, mut weigher) = (self.memory.checker.take(), self.weigher.take());
        for (at, own) in self.plan.encoding().states.variables.iter().enumerate() {
            let sound = own.faults.iter().position(|faults| faults.is_empty());
            if let Some(sound) =
                sound.filter(|_| !own.faults[usize::from(best.now()[at])].is_empty())
            {
                let mut state = best.now().to_vec();
                state[at] = sound as u16;
                let mut trimmed = self.found_in(&mut checker, state, HARD);
                trimmed.cost = self.weigh(&mut weigher, &trimmed, None);
                best = if trimmed.cost < best.cost { trimmed } else { best };
            }
        }
        (self.memory.checker, self.weigher) = (checker, weigher);
        if found.iter().all(|other| other.key != best.key) {
            found.insert(found.partition_point(|other| other.cost <= best.cost + TIE), best);
        }
    }

    /// Soft constraints can make every hidden value uncertain. Probabilities are estimates anyway,
    /// so for them the sum is cut short.
    pub(super) fn is_weighed_roughly(&self) -> bool {
        self.purpose != Purpose::Histories && !self.has_stages && self.plan.has_soft_constraints()
    }

    pub(super) fn new_weigher(&self) -> Weigher {
        Weigher::limited(
            &self.plan,
            if self.is_weighed_roughly() { ROUGH_WORLDS } else { usize::MAX },
        )
    }

    /// The highest cost that is listed beside a leader of this cost.
    pub(super) fn ceiling(&self, leader: f64) -> f64 {
        leader + self.options.within.map_or(HARD, libm::log)
    }

    /// Extends the trajectories already known, best first, to `limit`.
    pub(super) fn rank(
        &mut self,
        mut found: Vec<Found>,
        limit: usize,
        learned: Option<Optimizer>,
        favoured: Option<&[LocationId]>,
        work: &mut Work,
    ) -> Ranked {
        let key = match self.options.distinct {
            _ if !self.has_stages && self.faults_tell => Key::Faults,
            Distinct::Faults => Key::Faults,
            Distinct::States => Key::Markings(1),
            Distinct::Trajectories => Key::Markings(self.horizon().saturating_add(1)),
        };
        let (mut checker, mut weigher) = (self.memory.checker.take(), self.weigher.take());
        let size = self.plan.units().len() * self.memory.entries.len();
        // A report's survey weighs many more.
        let most = if self.purpose != Purpose::Histories && self.can_survey() { 8 } else { 48 };
        let more = (POOL_WORK / size.max(1)).clamp(8, most);
        let pool = limit.saturating_add(if self.is_long_and_noisy() { 2 } else { more });
        let mut session = Session::new(self, &mut checker, key, learned);
        let summed = self.is_summed();
        let slack = if summed { self.slack(key) } else { 0.0 };
        if limit == 1 && !self.has_stages {
            session.skip_dominated();
        }
        found.iter().for_each(|known| session.exclude(&known.key));
        let can_mend = self.is_monotone();
        session.hurries = !can_mend;
        let mut proven = true;
        while summed || found.len() < limit {
            if (work.is_spent() && !found.is_empty()) || found.len() >= pool {
                proven = false;
                break;
            }
            let listed = found.first().map_or(HARD, |leader| self.ceiling(leader.cost));
            let ceiling =
                found.get(limit - 1).map_or(listed, |last| listed.min(last.cost - 2.0 * TIE));
            let favoured = favoured.filter(|_| found.is_empty());
            let Some((mut next, _)) = session.best(ceiling + slack, favoured, work) else { break };
            if next.cost > ceiling + slack + TIE {
                break;
            }
            if summed || limit > 1 {
                session.exclude(&next.key);
            }
            if summed || !(session.is_proven() || self.is_hard && !self.has_stages) {
                next.cost = self.weigh(&mut weigher, &next, None);
            }
            if next.cost < HARD {
                found.insert(found.partition_point(|known| known.cost <= next.cost + TIE), next);
            }
        }
        proven &= session.is_proven() && slack < HARD;
        let (written, learned) = (session.written.clone(), session.into_learned());
        if can_mend && found.is_empty() && !proven {
            found.extend(self.mended_leader(&mut checker));
        }
        (self.memory.checker, self.weigher) = (checker, weigher);
        Ranked { found, proven, written, learned }
    }

    /// Whether the model is plain, and a state that fits the rows still does with more faults.
    pub(super) fn is_monotone(&self) -> bool {
        self.is_plain() && self.is_hard && self.plan.encoding().dominance(&self.plan).is_monotone()
    }

    /// In a hurry, a diagnosis with no needless fault: the last leader, with the part furthest
    /// downstream in each conflict, less whatever it can then do without.
    fn mended_leader(&self, checker: &mut Option<Checker>) -> Option<Found> {
        let (plan, entries) = (&self.plan, &self.memory.entries);
        let switches: Vec<_> = plan.encoding().dominance(plan).switches.iter().flatten().collect();
        let usual: Vec<u16> = switches.iter().map(|switch| switch.usual as u16).collect();
        let mut state = self.memory.found.first().map_or(&usual[..], Found::now).to_vec();
        let own = checker.get_or_insert_with(|| Checker::new(plan));
        own.load(plan, entries);
        while let Some(conflict) = own.refute(plan, &state, entries, |_| true) {
            let sound = conflict.values.iter().filter(|&&(at, value)| value == usual[at]);
            state[sound.max_by_key(|&&(at, _)| switches[at].mechanism)?.0] ^= 1;
        }
        for at in 0..state.len() {
            let was = std::mem::replace(&mut state[at], usual[at]);
            if was != usual[at] && own.refute(plan, &state, entries, |_| true).is_some() {
                state[at] = was;
            }
        }
        let variables = plan.encoding().states.variables.iter().zip(&state);
        let cost = variables.map(|(variable, &value)| variable.start[usize::from(value)]).sum();
        Some(self.found_in(checker, state, cost))
    }

    /// A trajectory's true cost from step 0: in all, or until it reaches a stage.
    pub(super) fn weigh(
        &self,
        weigher: &mut Option<Weigher>,
        found: &Found,
        until: Option<usize>,
    ) -> f64 {
        if !self.is_summed() {
            return self.cheapest_valuation(found, until);
        }
        let states = &self.plan.encoding().states;
        let markings: Vec<_> = found.states.iter().map(|state| states.decode(state)).collect();
        let weigher = weigher.get_or_insert_with(|| self.new_weigher());
        let origin = self.memory.origin_of(found);
        let mut cost = origin.map_or_else(|| -weigher.start(&markings[0]), |origin| origin.cost);
        for (index, entry) in
            self.memory.entries.iter().enumerate().take(until.unwrap_or(usize::MAX))
        {
            let now = &markings[index.min(markings.len() - 1)];
            let next = markings.get(index + 1).map(|next| &next[..]);
            cost -= weigher.weigh(now, &entry.row, next) * entry.times as f64;
        }
        cost
    }

    /// [`WindowSearch::weigh`] where the best hidden values count, which the solver finds however they are linked.
    fn cheapest_valuation(&self, found: &Found, until: Option<usize>) -> f64 {
        let mut window = window(self, usize::MAX);
        for (variables, values) in window.states.iter().zip(&found.states) {
            variables
                .iter()
                .zip(values)
                .for_each(|(v, &value)| window.problem.require([v.is(value.into())]));
        }
        let solution = Ranking::new(&window.problem, Vec::new()).best(HARD, &mut Work::unlimited());
        solution.map_or(HARD, |solution| match until.filter(|_| self.has_stages) {
            Some(stage) => window.cost_until(stage, &solution),
            None => window.problem.cost(&solution),
        })
    }

    /// The most by which the true cost of the best trajectory with some key can be below the
    /// cheapest solution with that key. Infinite if no bound is known, or the cheapest solution
    /// need not be that trajectory.
    fn slack(&self, key: Key) -> f64 {
        let model = self.plan.model();
        let normalised = self.plan.mechanisms().iter().filter(|mechanism| mechanism.normalised);
        let soft = normalised.flat_map(|m| &m.constraints).any(|c| c.probability < 1.0);
        let discounted = self.plan.mechanisms().iter().any(|m| !m.discounts.is_empty());
        if self.has_stages || !tells_states_apart(&self.plan, key) || soft || discounted {
            return HARD;
        }
        // Owned values sum to 1. A reading that no part owns adds one term for each value.
        let mut slack = 0.0;
        for (id, signal) in model.signals.iter().enumerate() {
            let SignalKind::Reading { noise } = signal.kind else { continue };
            if model.variables[signal.variable].owner.is_none() {
                let open =
                    self.memory.entries.iter().filter(|e| noise > 0.0 || e.row.get(id).is_none());
                let times: u64 = open.map(|entry| entry.times).sum();
                slack += times as f64 * libm::log(model.values(signal.variable).len() as f64);
            }
        }
        slack
    }
}

/// Whether no two values of a state variable look alike under a key.
pub(super) fn tells_states_apart(plan: &Plan, key: Key) -> bool {
    fn all_differ<T: PartialEq>(all: &[T]) -> bool {
        all.iter().enumerate().all(|(at, one)| !all[..at].contains(one))
    }
    plan.encoding().states.variables.iter().all(|state| match key {
        Key::Faults => all_differ(&state.faults),
        _ => {
            all_differ(&state.markings.iter().map(|it| plan.model().shown(it)).collect::<Vec<_>>())
        }
    })
}
