//! The best whole hypotheses, found by combining rivals whose territories are disjoint.

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

use super::history::Log;
use super::{Difference, Population};
use crate::Distinct;
use crate::compiler::{Partition, SiteId, UnitId};
use crate::estimator::combinations::{Picks, combinations, overlap};
use crate::estimator::cost::TIE;
use crate::estimator::slice::UnitState;

/// The most combinations tried beyond those asked for, in search of ones that differ.
const MAX_REPEATS: usize = 20_000;

/// The leader with some rivals applied.
#[derive(Debug, Clone)]
pub struct Hypothesis {
    /// Above the leader's.
    pub cost: f64,
    rivals: Picks,
}

/// In what a hypothesis differs from the leader, as far as a report is concerned: units, each with
/// a step and a class of states.
type Signature = SmallVec<[(UnitId, u64, u32); 2]>;

impl Population {
    /// The best hypotheses that differ as `distinct` says, at most `most` of them and within `limit`
    /// of the leader, and whether the search for them ran to its end. Trajectories are compared
    /// from step `from` on.
    pub fn best(
        &mut self,
        distinct: Distinct,
        from: u64,
        most: usize,
        limit: f64,
    ) -> (Vec<Hypothesis>, bool) {
        let mut options = self.options(distinct, from, limit);
        options.sort_by(|a, b| a.1.cost.total_cmp(&b.1.cost));
        let costs: Vec<f64> = options.iter().map(|(_, option)| option.cost.max(0.0)).collect();
        let sites = |pick: u32| self.sites_of(&options[pick as usize].1);
        let mut found = IndexMap::<Signature, Hypothesis, FxBuildHasher>::default();
        let mut all = combinations(&costs, limit, |a, b| !overlap(sites(a), sites(b)));
        let mut repeats = 0;
        while found.len() < most && repeats < MAX_REPEATS {
            let Some((_, picks)) = all.next() else { break };
            let picked = || picks.iter().map(|&pick| &options[pick as usize]);
            let mut signature: Signature =
                picked().flat_map(|(signature, _)| signature).copied().collect();
            signature.sort_unstable();
            let cost = picked().fold(0.0, |sum, (_, option)| sum + option.cost);
            let rivals = picked().map(|(_, option)| option.rivals[0]).collect();
            found
                .entry(signature)
                .and_modify(|_| repeats += 1)
                .or_insert(Hypothesis { cost, rivals });
        }
        let finished = all.next().is_none() || repeats < MAX_REPEATS;
        let found: Vec<Hypothesis> = found.into_values().collect();
        drop(all);
        found
            .iter()
            .flat_map(|hypothesis| &hypothesis.rivals)
            .for_each(|&index| self.record(index as usize));
        (found, finished)
    }

    /// The ways to tie with the leader by other faults, in groups that are independent of each
    /// other. Each starts with the leader, and has at most `most` ways.
    pub fn ties(&mut self, most: usize) -> Vec<Vec<Hypothesis>> {
        let options = self.options(Distinct::Faults, 0, TIE);
        let sites = |option: usize| self.sites_of(&options[option].1);
        let mut linked = Partition::new(options.len() + self.plan.network().sites.len());
        (0..options.len()).for_each(|at| {
            linked.join(sites(at).iter().map(|&site| options.len() + site.index()).chain([at]))
        });
        let ways = |group: Vec<usize>| {
            let costs = vec![0.0; group.len()];
            let sets = combinations(&costs, 0.0, |a, b| {
                !overlap(sites(group[a as usize]), sites(group[b as usize]))
            });
            let rivals = |picks: Picks| {
                picks.iter().map(|&pick| options[group[pick as usize]].1.rivals[0]).collect()
            };
            sets.take(most)
                .map(|(cost, picks)| Hypothesis { cost, rivals: rivals(picks) })
                .collect()
        };
        linked.groups(0..options.len()).into_iter().map(ways).collect()
    }

    /// The territory of a hypothesis that has one rival.
    fn sites_of(&self, option: &Hypothesis) -> &[SiteId] {
        &self.differences.trial(self.frame.rivals[option.rivals[0] as usize].difference).sites
    }

    /// The rivals that fit the row, with only the best of those that look alike over one territory.
    fn options(
        &mut self,
        distinct: Distinct,
        from: u64,
        limit: f64,
    ) -> Vec<(Signature, Hypothesis)> {
        if distinct == Distinct::Trajectories {
            (0..self.size()).for_each(|index| self.record(index));
        }
        let mut options = IndexMap::<(Signature, &[SiteId]), Hypothesis, FxBuildHasher>::default();
        for (index, rival) in self.frame.rivals.iter().enumerate() {
            let cost = self.weighed(rival);
            if cost == f64::INFINITY || cost > limit {
                continue;
            }
            let signature = self.signature(index, distinct, from);
            if signature.is_empty() {
                continue;
            }
            let option = Hypothesis { cost, rivals: [index as u32][..].into() };
            let sites = &self.differences.trial(rival.difference).sites;
            let merge = |known: &mut Hypothesis| {
                known.rivals[0] = if cost < known.cost { index as u32 } else { known.rivals[0] };
                known.cost = known.cost.min(cost);
            };
            options.entry((signature, sites)).and_modify(merge).or_insert(option);
        }
        options.into_iter().map(|((signature, _), option)| (signature, option)).collect()
    }

    fn signature(&self, index: usize, distinct: Distinct, from: u64) -> Signature {
        let (rival, states) = (&self.frame.rivals[index], &self.slice.tables.states);
        let class = |unit, state| match distinct {
            Distinct::Faults => states.fault_class(unit, state),
            Distinct::States | Distinct::Trajectories => states.shown_class(unit, state),
        };
        let departure = |unit: UnitId, step: u64, own: UnitState, leaders: UnitState| {
            (class(unit, own) != class(unit, leaders)).then(|| (unit, step, class(unit, own)))
        };
        if distinct != Distinct::Trajectories {
            let changes = self.differences.get(rival.difference).changes.iter();
            return changes
                .filter_map(|&(unit, state)| departure(unit, 0, state, self.slice.states()[unit]))
                .collect();
        }
        let mut signature = Signature::new();
        for (unit, log) in rival.history.logs() {
            let leaders = &self.frame.logs[*unit];
            let steps = from..=self.frame.step;
            signature.extend(steps.filter_map(|step| {
                departure(*unit, step, log.state_at(step), leaders.state_at(step))
            }));
        }
        signature.sort_unstable();
        signature
    }

    /// The units in which a hypothesis differs from the leader now, with their states.
    pub fn changes_of(&self, hypothesis: &Hypothesis) -> Vec<(UnitId, UnitState)> {
        let rivals = hypothesis.rivals.iter().map(|&index| &self.frame.rivals[index as usize]);
        Difference::union(rivals.map(|rival| self.differences.get(rival.difference)))
            .changes
            .into_vec()
    }

    /// Each unit's state now in a hypothesis.
    pub fn states_of(&self, hypothesis: &Hypothesis) -> Vec<UnitState> {
        let mut states = self.slice.states().to_vec();
        self.changes_of(hypothesis).into_iter().for_each(|(unit, state)| states[unit] = state);
        states
    }

    /// Each unit's log in a hypothesis.
    pub fn logs_of(&self, hypothesis: &Hypothesis) -> Vec<&Log> {
        let mut logs: Vec<&Log> = self.frame.logs.iter().map(|log| &**log).collect();
        let own = hypothesis
            .rivals
            .iter()
            .flat_map(|&index| self.frame.rivals[index as usize].history.logs());
        own.for_each(|(unit, log)| logs[*unit] = log);
        logs
    }
}
