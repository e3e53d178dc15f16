//! The enumeration as a method.

use std::collections::BTreeMap;

use indexmap::IndexMap;

use super::{Enumeration, Found, Kept, Pending};
use crate::compiler::{TaskId, UnitId};
use crate::estimator::budget::Budget;
use crate::estimator::conflict::{causes_at, readings_near};
use crate::estimator::cost::{Merge, cost_of_losing, share_lost, weight_of};
use crate::estimator::method::{Answer, Candidate, Fit, Headline, Method};
use crate::estimator::saved::{from_cache, to_cache};
use crate::estimator::slice::{Slice, UnitState};
use crate::estimator::snapshot::{Snapshot, Weights};
use crate::model::{Expr, SignalId};
use crate::{Diagnostic, Result, Row};

/// How many markings it starts from, if it keeps fewer. The first row has yet to choose among them.
const STARTS: usize = 256;

impl Enumeration {
    /// The nodes at which the whole of this step's row failed.
    fn violated(&self) -> &[TaskId] {
        self.pending.as_ref().map_or(&[], |pending| &pending.violated)
    }
}

impl Method for Enumeration {
    fn name(&self) -> &'static str {
        "enumeration"
    }

    fn try_row(&mut self, row: &Row, budget: &mut Budget) -> Result<Fit> {
        let (priors, violated) = match self.pending.take() {
            Some(Pending { priors, violated, .. }) => (priors, Some(violated)),
            None => (self.priors(row), None),
        };
        let allowed = budget.left().unwrap_or(self.default_work());
        let found = self.search(&priors, row, allowed);
        self.slice.check_width()?;
        budget.spend(found.expansions);
        budget.cut_short_if(found.expansions >= allowed);
        let fit = if found.markings.is_empty() { Fit::Fails(1) } else { Fit::Fits };
        let violated = violated.unwrap_or_else(|| found.violated.clone());
        self.pending = Some(Pending { priors, violated, found });
        Ok(fit)
    }

    fn take(&mut self, row: &Row, _: &Budget) {
        let Found { mut markings, left, .. } = self.pending.take().expect("it was tried").found;
        let (kept, total) = (&mut self.kept, Merge::Sum.all(markings.iter().map(|one| one.1)));
        markings.iter_mut().for_each(|marking| marking.1 -= total);
        kept.pruned += libm::log1p(left.iter().map(|cost| weight_of(cost - total)).sum());
        kept.lossy |= !left.is_empty() || self.slice.tables.truncated;
        kept.step += u64::from(kept.row.is_some());
        (kept.markings, kept.row) = (markings, Some(row.clone()));
        self.show_leader();
    }

    fn nearest_readings(&mut self, row: &Row) -> Vec<SignalId> {
        self.violated().first().map_or(Vec::new(), |&node| readings_near(&self.plan, node, row))
    }

    fn causes(&mut self, _: &Row) -> Vec<Diagnostic> {
        causes_at(&self.plan, self.violated())
    }

    fn headline(&mut self) -> Headline {
        Headline {
            faults: self.slice.faults(self.slice.states()),
            hazards: self.slice.hazards(&[]),
        }
    }

    /// Markings that read alike are added up.
    fn answer(&mut self, _: &mut Budget) -> Answer {
        let Self { slice, kept, .. } = self;
        let mut marginals = BTreeMap::new();
        let mut alike = IndexMap::<Vec<u32>, (&[UnitState], f64)>::new();
        for (states, cost) in &kept.markings {
            for fault in slice.faults(states) {
                *marginals.entry(fault).or_default() += weight_of(*cost);
            }
            let shown = UnitId::enumerate(states)
                .map(|(unit, &s)| slice.tables.states.shown_class(unit, s));
            alike.entry(shown.collect()).or_insert((states, 0.0)).1 += weight_of(*cost);
        }
        alike.sort_by(|_, a, _, b| b.1.total_cmp(&a.1));
        let candidate = |&(states, chance): &(&[UnitState], f64)| Candidate {
            probability: Some(chance),
            ..slice.candidate(states)
        };
        Answer {
            diagnosis: None,
            candidates: alike.values().take(self.best).map(candidate).collect(),
            exact: !kept.lossy,
            ties: None,
            marginals: Some(marginals.into_iter().collect()),
            pruned: Some(share_lost(kept.pruned)),
            ..Answer::default()
        }
    }

    fn chances(&mut self, conditions: &[&Expr]) -> Vec<f64> {
        let chance = |condition: &&Expr| {
            let share = |(states, cost): &(Vec<UnitState>, f64)| {
                let changes: Vec<(UnitId, UnitState)> =
                    UnitId::enumerate(states.iter().copied()).collect();
                weight_of(*cost) * self.slice.chance_of(condition, &changes)
            };
            self.kept.markings.iter().map(share).sum()
        };
        conditions.iter().map(chance).collect()
    }

    fn snapshot(&self) -> Snapshot {
        let Kept { markings, step, row, pruned, lossy } = &self.kept;
        let markings = markings.iter().map(|(states, cost)| (self.slice.marking(states), -cost));
        let snapshot = Snapshot::after(&self.plan, *step, row.as_ref(), markings);
        Snapshot { exact: !lossy, pruned: share_lost(*pruned), ..snapshot }
    }

    fn start_from(&mut self, snapshot: &Snapshot) {
        let snapshot = snapshot.as_sums(&self.plan);
        let (stories, is_whole) = snapshot.likeliest(self.plan.model(), self.keep.max(STARTS));
        let most = stories.first().map_or(0.0, |story| story.log_weight);
        let starts =
            stories.iter().map(|s| (self.slice.states_of(&s.marking), most - s.log_weight));
        self.kept = Kept {
            markings: starts.collect(),
            step: snapshot.step,
            row: None,
            pruned: cost_of_losing(snapshot.pruned),
            lossy: !(is_whole && snapshot.is_exact_for(Weights::Sums)),
        };
    }

    fn cache(&self) -> Vec<u8> {
        to_cache(&(&self.slice.tables.states, &self.kept))
    }

    fn load_cache(&mut self, cache: &[u8]) -> bool {
        let Some((states, kept)) = from_cache(cache) else { return false };
        (self.slice, self.kept) = (Slice::new(&self.plan, states), kept);
        self.kept.row.iter().for_each(|row| self.slice.set_row(row));
        self.show_leader();
        true
    }
}
