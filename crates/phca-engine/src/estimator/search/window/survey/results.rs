//! What a survey gives, once its sum is final.

use rand::seq::SliceRandom;
use smallvec::SmallVec;

use super::{Sum, Survey};
use crate::estimator::cost::weight_of;
use crate::estimator::search::posterior::{Family, Posterior, Roots, union};
use crate::estimator::ties::Sampled;
use crate::solver::{HARD, TIE, Work};

/// The most estimates that a survey offers.
const LISTED: usize = 256;

pub(in crate::estimator::search::window) struct Surveyed {
    pub posterior: Posterior,
    /// The leader's ties.
    pub ties: Sampled,
    /// The heaviest states, with their costs. There are fewer than asked for if that many are not near.
    pub heaviest: Vec<(Vec<u16>, f64)>,
}

impl Survey<'_> {
    /// Whether a variable's change costs just its price, whatever else has changed.
    fn always_fits(&self, variable: usize) -> bool {
        let switches = &self.search.plan.encoding().dominance(&self.search.plan).switches;
        self.search.is_hard && switches.get(variable).is_some_and(Option::is_some)
    }

    /// The cost of each change that some variables could have beside the leader's. Where the work does
    /// not run to trying one, it is taken to fit as well as the others did on average.
    fn needless(&mut self, variables: &[usize]) -> Vec<(usize, f64)> {
        let (leader, [_, least]) = self.leader();
        self.evidence.work = Work::new(self.effort.work as u64 / 8);
        let mut changes: Vec<usize> =
            variables.iter().flat_map(|&at| self.changes.of(at)).collect();
        let free =
            changes.extract_if(.., |&mut change| self.always_fits(self.changes.variable(change)));
        let mut costs: Vec<_> = free.map(|change| (change, self.evidence.prices[change])).collect();
        changes.shuffle(&mut self.random);
        let (mut fitting, mut tried) = (0.0, 0.0f64);
        for change in changes {
            let price = self.evidence.prices[change];
            if self.evidence.work.is_spent() {
                costs.push((change, price - libm::log(fitting / tried.max(1.0))));
            } else {
                let cost = self.weigh(&union(&leader, &[change])) - least;
                (fitting, tried) = (fitting + weight_of(cost - price).min(1.0), tried + 1.0);
                costs.push((change, cost));
            }
        }
        costs.retain(|&(_, cost)| cost < HARD);
        costs.sort_by_key(|&(change, _)| change);
        costs
    }

    /// The heaviest states that a sum has, or that add a needless change to the leader.
    fn heaviest(&mut self, sum: &Sum, needless: &[(usize, f64)]) -> Vec<(Vec<u16>, f64)> {
        let (limit, leader) = (self.search.options.limit(), self.leader().0);
        if limit > LISTED || sum.slack == 0.0 && !self.search.is_summed() {
            return Vec::new();
        }
        self.evidence.work = Work::new(self.effort.work as u64);
        let mut needless = needless.to_vec();
        needless.sort_by(|a, b| a.1.total_cmp(&b.1));
        let padded = needless.iter().take(limit).filter(|it| it.1 <= sum.slack);
        let padded = padded.map(|&(change, _)| union(&leader, &[change]));
        let least = self.leader().1[1];
        let has_ties =
            self.weighed.values().filter(|costs| costs[1] <= least + TIE).count() >= limit;
        let wanted = vec![self.search.is_summed() || !has_ties; self.changes.count()];
        let sets = sum.mixture.project(sum.allowed.node, 2 * limit, &wanted);
        sets.into_iter().map(|(set, _)| set).chain(padded).for_each(|set| _ = self.weigh(&set));
        let ceiling = if self.search.is_summed() { HARD } else { self.leader().1[1] + sum.slack };
        let mut all: Vec<_> =
            self.weighed.iter().filter(|(_, costs)| costs[1] <= ceiling).collect();
        all.sort_by(|a, b| a.1[1].total_cmp(&b.1[1]));
        all.into_iter()
            .take(limit)
            .map(|(set, costs)| (self.changes.state(set), costs[1]))
            .collect()
    }

    pub(super) fn finish(mut self, mut sum: Sum) -> Surveyed {
        let (plan, states) = (&self.search.plan, &self.search.plan.encoding().states);
        let hazards = self.hazards(&sum);
        let [_, least] = self.weighed[0];
        let tied = self.weighed.iter().filter(|(_, [_, cost])| *cost <= least + TIE);
        let sets = tied.map(|(set, _)| states.faults(&self.changes.state(set))).collect();
        let mut shares = vec![0.0; plan.model().locations.len()];
        let by_change = sum.mixture.shares_of_heaviest(sum.allowed.node, self.changes.count());
        for (change, share) in by_change.into_iter().enumerate() {
            let faults = &states.variables[self.changes.variable(change)].faults;
            faults[self.changes.value(change)].iter().for_each(|&fault| shares[fault] += share);
        }
        let shares = shares.into_iter().enumerate().filter(|(_, share)| *share > 0.0).collect();

        let needless = self.needless(&sum.suspects.zeroes().collect::<Vec<_>>());
        // Whether a needless change fits was asked only beside the leader.
        let is_doubtful =
            |&&(change, _): &&(usize, f64)| !self.always_fits(self.changes.variable(change));
        let doubt =
            needless.iter().filter(is_doubtful).map(|it| weight_of(it.1)).fold(0.0, f64::max);
        sum.error += doubt / (2.0 + 2.0 * doubt);
        let heaviest = self.heaviest(&sum, &needless);
        let mut factors = vec![sum.corrected];
        for own in
            needless.chunk_by(|a, b| self.changes.variable(a.0) == self.changes.variable(b.0))
        {
            let values = own.iter().map(|&(change, cost)| sum.mixture.member(change, cost));
            let values: SmallVec<[_; 4]> = values.chain([Family::NOTHING]).collect();
            factors.push(sum.mixture.any(&values));
        }
        let whole = sum.mixture.all(factors);
        let roots = Roots { whole, needed: sum.corrected.node, smooth: sum.allowed.node };
        let posterior =
            Posterior::new(plan, self.changes, (sum.mixture, roots), hazards, sum.error);
        Surveyed { posterior, ties: Sampled { sets, shares }, heaviest }
    }
}
