//! A search's report.

use super::memory::Found;
use super::{DEFAULT_WORK, Search};
use crate::estimator::Ambiguity;
use crate::estimator::describe::heading;
use crate::model::LocationId;
use crate::solver::{TIE, Work};
use crate::{Distinct, Estimate, Report};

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
        if self.memory.found.is_empty() {
            return Report::default();
        }
        let asked = self.options.within.is_some();
        let allowed = |usual: u64| Work::new(self.options.max_work.unwrap_or(usual));
        let mut group_work = allowed(GROUP_WORK[usize::from(asked)]);
        let whole = asked.then(|| self.group(&mut group_work)).flatten();

        let room = MOST_NAMES / self.plan.encoding().states.variables.len().max(10);
        let flooded = whole.as_ref().is_some_and(|whole| whole.size() > room);
        let unasked = self.options.limit().min(if flooded { SAMPLE } else { room });
        let limit = self.options.best.unwrap_or(unasked);
        let mut work =
            allowed(WORK_AN_ESTIMATE.saturating_mul(limit as u64).saturating_add(DEFAULT_WORK[1]));
        let members = whole.as_ref().and_then(|whole| self.members(whole, limit));
        let (found, proven) = match members {
            Some(members) if self.options.within == Some(1.0) => (members, true),
            members => self.list(members, limit, &mut work),
        };

        let leader = found[0].cost;
        let capped = found.len() == limit && limit < self.options.limit();
        let worst = found.get(limit - 1).map_or(self.ceiling(leader), |last| last.cost);
        let unbeaten = |cost: f64| self.memory.dropped.is_none_or(|dropped| cost <= dropped + TIE);
        let estimates = self.estimates(&found);
        let tied = found.partition_point(|found| found.cost <= leader + TIE);
        let overflows = !asked && tied == limit && limit > 1;
        let whole = whole.or_else(|| overflows.then(|| self.group(&mut group_work)).flatten());
        let mut ambiguity = match whole {
            Some(whole) => (whole.size() > 1).then(|| whole.describe(self.plan.model())),
            None => Ambiguity::of_sets(&names(&estimates[..tied]), proven && tied < limit),
        };
        ambiguity.iter_mut().for_each(|group| group.complete &= unbeaten(leader + 3.0 * TIE));
        let bounded = self.memory.bounded || work.is_spent() || capped;
        Report {
            exact: proven && !capped && unbeaten(worst),
            estimates,
            ambiguity,
            ..heading(self.plan.model(), self.memory.steps - 1, &self.memory.conflict, bounded)
        }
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

    /// The hazards present at a trajectory's last step, sorted.
    pub(super) fn hazards(&self, found: &Found) -> Vec<String> {
        let (model, states) = (self.plan.model(), &self.plan.encoding().states);
        let marking = std::cell::LazyCell::new(|| states.decode(found.now()));
        let present = model.hazards.iter().filter(|hazard| {
            hazard.condition.eval(&|v| found.values[v], &|l| model.is_marked(&marking, l))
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

    /// Rivals differ from the leader in a few of thousands of names, so its sorted list is edited.
    fn estimates(&self, found: &[Found]) -> Vec<Estimate> {
        let (model, states) = (self.plan.model(), &self.plan.encoding().states);
        let leading = model.marking_names(&states.decode(found[0].now()));
        let as_written =
            model.locations.iter().all(|l| !l.generated && !model.parts[l.part].generated);
        let marking = |rival: &Found| {
            if !as_written {
                return model.marking_names(&states.decode(rival.now()));
            }
            let mut names = leading.clone();
            let pairs = states.variables.iter().zip(found[0].now().iter().zip(rival.now()));
            for (variable, (&old, &new)) in pairs.filter(|(_, (old, new))| old != new) {
                for &id in [old, new].iter().flat_map(|&value| &variable.markings[value as usize]) {
                    match names.binary_search(&model.locations[id].name) {
                        Ok(at) => _ = names.remove(at),
                        Err(at) => names.insert(at, model.locations[id].name.clone()),
                    }
                }
            }
            names
        };
        found
            .iter()
            .map(|found| Estimate { marking: marking(found), ..self.history(found) })
            .collect()
    }

    /// An estimate, but for its marking.
    fn history(&self, found: &Found) -> Estimate {
        let model = self.plan.model();
        let trajectory = (self.options.distinct == Distinct::Trajectories).then(|| {
            self.markings(found).iter().map(|marking| model.marking_names(marking)).collect()
        });
        let past = self.past(found, found.states.len() - 1);
        let faults = past.named(|fault| &model.locations[fault].name);
        Estimate { hazards: self.hazards(found), trajectory, ..Estimate::default() }
            .with_past(model, found.cost, faults)
    }
}

fn names(estimates: &[Estimate]) -> Vec<Vec<&str>> {
    estimates
        .iter()
        .map(|own| own.faults.iter().map(|fault| &fault.location[..]).collect())
        .collect()
}
