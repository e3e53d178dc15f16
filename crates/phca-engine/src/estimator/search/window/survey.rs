//! Each fault's share of diagnoses that are too many to list or count, estimated by random walks.
//!
//! A walk stays among diagnoses that are a few faults apart. So the solver is then asked for one with
//! a fault that no walk has met, and another walk covers the stratum of those that have such a fault.

use std::collections::BTreeMap;

use super::WindowSearch;
use super::checker::Checker;
use super::session::{Key, Session};
use super::walk::{Aim, Walk};
use crate::compiler::StateVariable;
use crate::estimator::cost::Merge;
use crate::estimator::ties::Survey;
use crate::model::LocationId;
use crate::solver::Work;

/// The work of a survey, unless the caller sets a bound.
const WORK: u64 = 5_000;
/// How many samples a walk takes to judge its stratum's weight, and in all unless that is slight.
const SAMPLES: (usize, usize) = (16, 512);
/// A stratum that costs this much more than those before it is slight, and a diagnosis that costs
/// this much more than the leader begins none.
pub(super) const SLIGHT: f64 = 3.0;

impl WindowSearch {
    /// Whether the leader is proven, and a state that fits costs just what its faults do.
    pub(super) fn can_survey(&self) -> bool {
        let is_sound = |own: &StateVariable| own.faults[own.cheapest()].is_empty();
        (self.is_plain() && self.is_hard && self.memory.proven)
            && self.plan.encoding().states.variables.iter().all(is_sound)
    }

    pub(super) fn survey(&self, checker: &mut Option<Checker>, aim: Aim) -> Survey {
        let (plan, memory, leader) = (&self.plan, &self.memory, &self.memory.found[0]);
        checker.get_or_insert_with(|| Checker::new(plan)).load(plan, &memory.entries);
        let mut session = Session::new(self, checker, Key::Faults, memory.learned.clone());
        let mut walk = Walk::new(self, aim);
        // The ceiling keeps out diagnoses that only add a needless fault to another.
        let reach = if aim == Aim::Near { SLIGHT.min(walk.least_price() / 2.0) } else { 0.0 };
        let work = &mut Work::new(self.options.max_work.unwrap_or(WORK));
        let (mut shares, mut log_size) = (BTreeMap::<LocationId, f64>::new(), f64::NEG_INFINITY);
        let (mut next, mut loan) = (Some(leader.clone()), 2 * self.glance());
        while let Some(start) = next {
            walk.start(start.now());
            let mut stratum = walk.run(session.checker(), SAMPLES.0, work);
            if stratum.log_size > log_size - SLIGHT {
                stratum = walk.run(session.checker(), SAMPLES.1, work);
            }
            log_size = -Merge::Sum.all([-log_size, -stratum.log_size]);
            let part = libm::exp(stratum.log_size - log_size);
            shares.values_mut().for_each(|share| *share *= 1.0 - part);
            for (fault, share) in stratum.shares {
                *shares.entry(fault).or_default() += part * share;
            }
            walk.leave(|fault| shares.contains_key(&fault));
            session.exclude_but(&vec![false; start.key.len()], |fault| shares.contains_key(&fault));
            let before = work.left();
            next = work.lend(loan, |loan| session.proven_best(leader.cost + reach, loan));
            loan -= before - work.left();
        }
        Survey { sets: walk.checked, log_size, shares: shares.into_iter().collect() }
    }
}
