//! A search's report.

use super::memory::{Found, Stretch};
use super::{DEFAULT_WORK, Search};
use crate::estimator::Ambiguity;
use crate::estimator::describe::heading;
use crate::model::LocationId;
use crate::solver::{TIE, Work};
use crate::{Distinct, Estimate, Fault, Report, Scoring};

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
    pub fn report(&mut self) -> Report {
        let Some(leader) = self.memory.found.first().map(|leader| leader.cost) else {
            return Report::default();
        };
        let asked = self.options.within.is_some();
        let group_work =
            GROUP_WORK[usize::from(asked)].min(self.options.max_work.unwrap_or(u64::MAX));
        let group = |search: &Self| search.group(&mut Work::new(group_work));
        let mut whole = asked.then(|| group(self)).flatten();

        let room = MOST_NAMES / self.plan.encoding().states.variables.len().max(10);
        let flooded =
            whole.as_ref().is_some_and(|all| all.count.parse().map_or(true, |n: usize| n > room));
        let limit = self.options.best.unwrap_or(self.options.limit().min(if flooded {
            SAMPLE
        } else {
            room
        }));
        let (mut found, mut proven) = (self.memory.found.clone(), self.memory.proven);
        let allowance =
            DEFAULT_WORK[1].saturating_add((limit as u64).saturating_mul(WORK_AN_ESTIMATE));
        let mut work = Work::new(self.options.max_work.unwrap_or(allowance));
        if found.len() < limit && !self.is_summed() || self.is_summed() && !self.has_stages() {
            let ranked = self.rank(found, limit, self.memory.learned.clone(), None, &mut work);
            (found, proven) = (ranked.found, ranked.proven && (proven || self.is_summed()));
        }
        let (leader, ceiling) = (found[0].cost.min(leader), self.ceiling(found[0].cost));
        found.truncate(limit.min(found.partition_point(|found| found.cost <= ceiling + TIE)));
        let capped = found.len() == limit && limit < self.options.limit();
        let worst = if found.len() == limit { found[limit - 1].cost } else { ceiling };
        let unbeaten = |cost: f64| self.memory.dropped.is_none_or(|dropped| cost <= dropped + TIE);
        let exact = proven && !capped && unbeaten(worst);

        let estimates: Vec<Estimate> = found.iter().map(|found| self.estimate(found)).collect();
        let tied = found.partition_point(|found| found.cost <= leader + TIE);
        if !asked && tied == limit && limit > 1 {
            whole = group(self);
        }
        let names =
            estimates[..tied].iter().map(|e| e.faults.iter().map(|f| &f.location[..]).collect());
        let listed = || Ambiguity::of_sets(&names.collect::<Vec<_>>(), proven && tied < limit);
        let mut ambiguity = whole.or_else(listed).filter(|group| group.count != "1");
        ambiguity.iter_mut().for_each(|group| group.complete &= unbeaten(leader + 3.0 * TIE));
        let bounded = self.memory.bounded || work.is_spent() || capped;
        let heading =
            heading(self.plan.model(), self.memory.steps - 1, &self.memory.conflict, bounded);
        Report { exact, estimates, ambiguity, ..heading }
    }

    /// The hazards present at a trajectory's last step, sorted.
    pub(super) fn hazards(&self, found: &Found, marking: &[LocationId]) -> Vec<String> {
        let model = self.plan.model();
        let present = model.hazards.iter().filter(|hazard| {
            hazard.condition.eval(&|v| found.values[v], &|l| model.is_marked(marking, l))
        });
        let mut names: Vec<String> = present.map(|hazard| hazard.name.clone()).collect();
        names.sort_unstable();
        names
    }

    /// A trajectory's markings over the horizon, oldest first.
    pub(super) fn markings(&self, found: &Found) -> Vec<Vec<LocationId>> {
        let ages = (0..self.horizon().saturating_add(1).min(self.memory.steps as usize)).rev();
        let state = |age| &found.states[(found.states.len() - 1).saturating_sub(age)];
        ages.map(|age| self.plan.encoding().states.decode(state(age))).collect()
    }

    fn estimate(&self, found: &Found) -> Estimate {
        let (model, states) = (self.plan.model(), &self.plan.encoding().states);
        let last = found.states.len() - 1;
        let marking = states.decode(&found.states[last]);
        let named = |Stretch { fault, since, until }| Fault {
            location: model.locations[fault].name.clone(),
            since: Some(since),
            until,
        };
        let mut faults: Vec<Fault> = self.stretches(found, last).into_iter().map(named).collect();
        faults.sort_unstable();
        let (faults, cleared) = faults.into_iter().partition(|fault| fault.until.is_none());
        let trajectory = (self.options.distinct == Distinct::Trajectories).then(|| {
            self.markings(found).iter().map(|marking| model.marking_names(marking)).collect()
        });
        let rank = libm::round(found.cost / std::f64::consts::LN_10) as u32;
        Estimate {
            log_weight: Some(0.0 - found.cost),
            rank: (model.scoring == Scoring::Rank).then_some(rank),
            hazards: self.hazards(found, &marking),
            marking: model.marking_names(&marking),
            faults,
            cleared,
            trajectory,
            ..Estimate::default()
        }
    }
}
