//! Belief for models too large to sum over: a marking weighs as much as its best history.
//!
//! That is how ranks combine in Spohn's calculus, where the likeliest way stands for them all.

use std::collections::BTreeMap;

use super::RankTracker;
use crate::compiler::flat::{Cost, DECADE, Facts};
use crate::estimator::budget::Budget;
use crate::estimator::method::{Answer, Candidate};
use crate::model::{Expr, LocationId};
use crate::{BeliefOptions, Distinct, Plan, TrackOptions};

/// A model with no more markings than this is summed exactly by the general filter.
const SMALL: usize = 4096;
/// How many markings probability is shared among, unless the caller says.
const MARKINGS: usize = 256;

impl RankTracker {
    /// Starts to follow belief, unless the model is small or of another kind.
    pub fn for_belief(plan: &Plan, options: &BeliefOptions) -> Option<Self> {
        let best = options.keep.unwrap_or(MARKINGS.max(options.best.unwrap_or(0)));
        let shared = Some(options.limit());
        let (best, distinct, max_work) = (Some(best), Distinct::States, options.max_work);
        let tracker =
            Self::new(plan, &TrackOptions { best, distinct, max_work, ..TrackOptions::default() })?;
        let sizes = tracker.plant.machines.iter().map(|machine| machine.modes.len());
        (sizes.fold(1, usize::saturating_mul) > SMALL).then_some(Self { shared, ..tracker })
    }

    /// The belief after the last row taken, with this many estimates.
    pub(super) fn belief(&mut self, best: usize, budget: &mut Budget) -> Answer {
        let shares = self.shares(budget);
        let mut marginals = BTreeMap::<LocationId, f64>::new();
        for (modes, share) in &shares {
            for fault in modes.among(&self.plant.faults).iter() {
                *marginals.entry(self.plant.modes[fault].location).or_default() += share;
            }
        }
        let candidate = |(modes, share): &(Facts, f64)| Candidate {
            marking: self.plant.marking(modes),
            probability: Some(*share),
            ..Candidate::default()
        };
        Answer {
            candidates: shares.iter().take(best).map(candidate).collect(),
            marginals: Some(marginals.into_iter().collect()),
            ..Answer::default()
        }
    }

    /// The probability of each condition on the marking.
    pub(super) fn shares_of(&mut self, conditions: &[&Expr]) -> Vec<f64> {
        let shares = self.shares(&mut Budget::new(self.options.max_work));
        let is_marked = |modes: &Facts, location: LocationId| {
            let inside = self.plan.model().subtree(location);
            modes.iter().any(|mode| inside.contains(&self.plant.modes[mode].location))
        };
        let chance = |condition: &Expr| {
            let holding = shares
                .iter()
                .filter(|(modes, _)| condition.eval(&|_| 0, &|at| is_marked(modes, at)));
            holding.map(|(_, share)| share).sum::<f64>().min(1.0)
        };
        conditions.iter().copied().map(chance).collect()
    }

    /// The likeliest markings, each with its probability.
    fn shares(&mut self, budget: &mut Budget) -> Vec<(Facts, f64)> {
        let Some((step, _, answers)) = self.last_answers(budget) else { return Vec::new() };
        let mut found: Vec<(Facts, Cost)> =
            answers.found.iter().map(|(m, node)| (m.clone(), node.cost)).collect();
        // However rare, each failure that the leader could hide gets a share.
        let ((leader, least), line) = (found[0].clone(), &mut self.state.line);
        for jump in &self.plant.jumps(step).all {
            let modes = self.plant.with(&leader, jump.to, None);
            if found.iter().all(|(known, _)| *known != modes)
                && line.checker.check(&self.plant, line.layer(step).slot, &modes).is_none()
            {
                found.push((modes, least + jump.cost));
            }
        }
        let weight = |cost: Cost| libm::exp10(-((cost - least) as f64) / DECADE);
        let total: f64 = found.iter().map(|&(_, cost)| weight(cost)).sum();
        found.into_iter().map(|(modes, cost)| (modes, weight(cost) / total)).collect()
    }
}
