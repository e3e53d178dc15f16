//! The best trajectories by their true weights.
//!
//! Mostly the problem's costs are the true ones. Where a weight is a sum, they only guide the
//! search: a pool of the cheapest is weighed in full, and the rest is ruled out by a bound or not at all.

use super::memory::Found;
use super::session::{Key, Session, window};
use super::{Search, is_hard};
use crate::estimator::Weigher;
use crate::model::{LocationId, SignalKind};
use crate::solver::{HARD, Optimizer, Ranking, TIE, Work};
use crate::{Distinct, Scoring};

/// Where costs only guide, trajectories beyond those asked for are weighed until about this
/// many parts have been, counting each once a row.
const POOL_WORK: usize = 400_000;

/// The result of [`Search::rank`].
pub(super) struct Ranked {
    pub found: Vec<Found>,
    /// Whether nothing in the window that is left out would displace one of them.
    pub proven: bool,
    /// Which of the window's rows it took to get them.
    pub written: Vec<bool>,
    /// What was learned, which holds for later rows too if no trajectory was excluded.
    pub learned: Option<Optimizer>,
}

impl Search {
    /// Whether a trajectory's weight is a sum that the problem's cost does not give.
    pub(super) fn is_summed(&self) -> bool {
        match self.plan.model().scoring {
            Scoring::Likelihood => true,
            Scoring::Consistency => !self.plan.encoding().states.spread.is_empty(),
            Scoring::Rank => false,
        }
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
            Distinct::Faults => Key::Faults,
            Distinct::States => Key::Markings(1),
            Distinct::Trajectories => Key::Markings(self.horizon().saturating_add(1)),
        };
        let (mut checker, mut weigher) = (self.checker.take(), self.weigher.take());
        let size = self.plan.units().len() * self.memory.entries.len();
        let pool = limit.saturating_add((POOL_WORK / size.max(1)).clamp(8, 48));
        let mut session =
            Session::new(&self.plan, &self.memory, &mut checker, (key, self.has_stages()), learned);
        let summed = self.is_summed();
        let slack = if summed { self.slack(key) } else { 0.0 };
        if self.options.limit() == 1 && !self.has_stages() {
            session.skip_dominated();
        }
        found.iter().for_each(|known| session.exclude(&known.key));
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
            if summed || !(session.is_proven() || is_hard(&self.plan) && !self.has_stages()) {
                next.cost = self.weigh(&mut weigher, &next, None);
            }
            if next.cost < HARD {
                found.insert(found.partition_point(|known| known.cost <= next.cost + TIE), next);
            }
        }
        proven &= session.is_proven() && slack < HARD;
        let (written, learned) = (session.written.clone(), session.into_learned());
        (self.checker, self.weigher) = (checker, weigher);
        Ranked { found, proven, written, learned }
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
        let weigher = weigher.get_or_insert_with(|| Weigher::new(&self.plan));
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

    /// [`Search::weigh`] where the best hidden values count, which the solver finds however they are linked.
    fn cheapest_valuation(&self, found: &Found, until: Option<usize>) -> f64 {
        let mut window = window(&self.plan, &self.memory, self.has_stages(), usize::MAX);
        for (variables, values) in window.states.iter().zip(&found.states) {
            variables
                .iter()
                .zip(values)
                .for_each(|(v, &value)| window.problem.require([v.is(value.into())]));
        }
        let solution = Ranking::new(&window.problem, Vec::new()).best(HARD, &mut Work::unlimited());
        solution.map_or(HARD, |solution| match until.filter(|_| self.has_stages()) {
            Some(stage) => window.cost_until(stage, &solution),
            None => window.problem.cost(&solution),
        })
    }

    /// Whether no two values of a state variable look alike under a key.
    pub(super) fn tells_states_apart(&self, key: Key) -> bool {
        let model = self.plan.model();
        self.plan.encoding().states.variables.iter().all(|state| {
            let shown = |marking: &[LocationId]| match key {
                Key::Faults => model.faults_in(marking),
                _ => model.shown(marking),
            };
            let mut keys: Vec<_> = state.markings.iter().map(|marking| shown(marking)).collect();
            keys.sort_unstable();
            keys.windows(2).all(|pair| pair[0] != pair[1])
        })
    }

    /// The most by which the true cost of the best trajectory with some key can be below the
    /// cheapest solution with that key. Infinite if no bound is known, or the cheapest solution
    /// need not be that trajectory.
    fn slack(&self, key: Key) -> f64 {
        let model = self.plan.model();
        let normalised = self.plan.mechanisms().iter().filter(|mechanism| mechanism.normalised);
        let soft = normalised.flat_map(|m| &m.constraints).any(|c| c.probability < 1.0);
        if self.has_stages() || !self.tells_states_apart(key) || soft {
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
