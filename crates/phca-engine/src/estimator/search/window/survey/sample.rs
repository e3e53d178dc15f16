//! Drawing from a sum, weighing what is drawn, and correcting the sum by it.

use super::{Sum, Survey};
use crate::estimator::cost::{cost_of, weight_of};
use crate::estimator::method::HazardId;
use crate::estimator::search::posterior::{Draw, Family, Set};
use crate::solver::{HARD, TIE};

/// The most rows that have a weigher of their own.
const WEIGHERS: usize = 32;
/// How many of the heaviest known states are in every sample, where a sum may underrate them.
const KEPT: usize = 8;
/// The size of the sample in which hazards that read variables are judged.
const JUDGED: usize = 256;
/// How firmly a surcharge is held to 0, beside one state of the leader's weight.
const RIDGE: f64 = 0.02;

/// A state that was drawn, with its true cost.
pub struct Weighed {
    pub draw: Draw,
    pub cost: f64,
}

impl Survey<'_> {
    /// A state's true cost from step 0.
    pub(super) fn weigh(&mut self, set: &Set) -> f64 {
        if let Some([_, cost]) = self.weighed.get(set) {
            return *cost;
        } else if self.least_cost() == HARD {
            return HARD;
        }
        let own = self.evidence.cost(set, HARD);
        let cost = match self.search.is_summed() && own < HARD {
            true => self.likelihood_cost(set),
            false => own - self.weighed[0][0] + self.weighed[0][1],
        };
        if cost < HARD {
            if cost < self.weighed[self.leader][1] - TIE {
                self.leader = self.weighed.len();
            }
            self.weighed.insert(set.clone(), [own, cost]);
        }
        cost
    }

    /// Weighs the leader without each of its changes, where lapses may add up to more than their prices say.
    pub(super) fn weigh_without_each(&mut self) {
        let (leader, search) = (self.leader().0, self.search);
        for &out in leader.iter().filter(|_| search.is_summed() && !search.is_hard) {
            let rest = leader.iter().copied().filter(|&change| change != out).collect();
            let ceiling = self.least_cost() + 2.0 * super::SLACK[1];
            if self.evidence.cost(&rest, ceiling) <= ceiling {
                self.weigh(&rest);
            }
        }
    }

    fn likelihood_cost(&mut self, set: &Set) -> f64 {
        let (plan, entries) = (&self.search.plan, &self.search.memory.entries);
        let marking = plan.encoding().states.decode(&self.changes.state(set));
        let mut cost = 0.0;
        for (index, entry) in entries.iter().enumerate() {
            if self.weighers.len() == index && index < WEIGHERS {
                self.weighers.push(
                    self.weighers.last().cloned().unwrap_or_else(|| self.search.new_weigher()),
                );
            }
            cost -= self.weighers[index % WEIGHERS].weigh(&marking, &entry.row, None)
                * entry.times as f64;
        }
        let size = plan.encoding().row.problem.size() + 200;
        let rate = if self.search.is_weighed_roughly() { 30 } else { 2 };
        self.evidence.work.spend((rate * entries.len() * size) as u64);
        cost - self.weighers[0].start(&marking)
    }

    /// About so many states, or all. The heavy ones are sure to be among them, unless the work runs out.
    pub(super) fn sample(&mut self, sum: &Sum, size: usize) -> Vec<Weighed> {
        let (mixture, count) = (&sum.mixture, self.changes.count());
        let mut least = 1.0 / size as f64;
        let mut draws = mixture.draw(sum.allowed.node, least, &mut self.random);
        while 2 * draws.len() < size && least > 1e-9 {
            least *= (draws.len() as f64 / size as f64).clamp(0.05, 0.25);
            draws = mixture.draw(sum.allowed.node, least, &mut self.random);
        }
        draws.iter_mut().for_each(|draw| draw.set.retain(|id| *id < count));
        self.evidence.work.spend(300 * draws.len() as u64);
        if self.search.is_summed() {
            let mut known: Vec<_> = self.weighed.iter().collect();
            known.retain(|(set, _)| set.iter().all(|&it| sum.suspects[self.changes.variable(it)]));
            known.sort_by(|a, b| a.1[1].total_cmp(&b.1[1]));
            for (set, _) in known.into_iter().take(KEPT) {
                let score =
                    |id| if set.contains(&id) { Some(1) } else { (id >= count).then_some(0) };
                let probability = mixture.chance(sum.allowed.node, set.len() as u32, score);
                draws.retain(|draw| draw.set != *set);
                draws.push(Draw { set: set.clone(), probability, inclusion: 1.0 });
            }
        }
        let weighed = |draw: Draw| {
            (!self.evidence.work.is_spent()).then(|| Weighed { cost: self.weigh(&draw.set), draw })
        };
        draws.into_iter().map_while(weighed).collect()
    }

    /// Under `likelihood`, a fault that could have shown and did not costs more than its price. This
    /// fits a surcharge to each change by least squares, so that the next sum is nearer the truth.
    /// A state counts for more the heavier it is, or is taken to be.
    pub(super) fn fit_surcharges(&mut self) {
        if !self.search.is_summed() {
            return;
        }
        let (leader, [own, least]) = self.leader();
        let surcharge = |set: &Set| set.iter().map(|&at| self.surcharges[at]).sum::<f64>();
        let base = least - own - surcharge(&leader);
        // The last list is of all the states, and stands for a cost that they all have.
        let mut having = vec![Vec::new(); self.surcharges.len() + 1];
        let (mut misses, mut weights) = (Vec::new(), Vec::new());
        for (index, (set, [own, cost])) in self.weighed.iter().enumerate() {
            let expected = base + own + surcharge(set);
            misses.push(cost - expected);
            weights.push((1.0 + (cost.min(expected) - least).max(0.0) / 2.0).powi(-2));
            set.iter().chain([&self.surcharges.len()]).for_each(|&at| having[at].push(index));
        }
        for _ in 0..30 {
            for (change, states) in having.iter().enumerate().rev().filter(|it| !it.1.is_empty()) {
                let pull = self.surcharges.get(change).map_or(0.0, |it| RIDGE * it);
                let miss: f64 = states.iter().map(|&at| weights[at] * misses[at]).sum();
                let step = (miss - pull) / states.iter().fold(RIDGE, |sum, &at| sum + weights[at]);
                states.iter().for_each(|&at| misses[at] -= step);
                self.surcharges.get_mut(change).into_iter().for_each(|it| *it += step);
            }
        }
    }

    /// By hazard, its probability, if any reads variables. Each state is judged by one valuation.
    pub(super) fn hazards(&mut self, sum: &Sum) -> Vec<f64> {
        let (model, states) = (self.search.plan.model(), &self.search.plan.encoding().states);
        if model.hazards.iter().all(|hazard| hazard.condition.variables().is_empty()) {
            return Vec::new();
        }
        self.evidence.work = crate::solver::Work::new(self.effort.work as u64);
        let (mut hazards, mut total) = (vec![0.0; model.hazards.len()], f64::MIN_POSITIVE);
        for Weighed { draw, cost } in self.sample(sum, JUDGED).iter().filter(|it| it.cost < HARD) {
            let (state, values) = (self.changes.state(&draw.set), self.evidence.values(&draw.set));
            let weight = weight_of(cost - self.leader().1[1]) / draw.inclusion;
            let is_marked = |location| states.is_marked(&state, location);
            let present = HazardId::those(model, |it| it.eval(&|v| values[v], &is_marked));
            present.into_iter().for_each(|hazard| hazards[hazard.0] += weight);
            total += weight;
        }
        hazards.into_iter().map(|weight| weight / total).collect()
    }
}

impl Sum {
    /// Corrects the sum by a sample, as a survey's difference estimator does: each state that was
    /// drawn adds what the sum has wrong about it, over its chance of being drawn. Says whether the
    /// sum was near enough for a larger sample to be worth drawing.
    pub(super) fn correct(&mut self, sample: &[Weighed]) -> bool {
        let least = sample.iter().map(|it| it.cost).fold(HARD, f64::min);
        if least == HARD || sample.iter().all(|it| it.draw.probability == 0.0) {
            return false;
        }
        let weight = |it: &Weighed| weight_of(it.cost - least);
        let chancy: Vec<&Weighed> = sample.iter().filter(|it| it.draw.inclusion < 1.0).collect();
        let totals = |some: &[&Weighed]| {
            let each = some.iter().map(|it| (weight(it), it.draw.probability, it.draw.inclusion));
            each.fold((0.0, 0.0), |(a, b), (own, summed, p)| (a + own / p, b + summed / p))
        };
        // What the sum weighs is judged by the states that stand for others.
        let (all, unseen) = (totals(&sample.iter().collect::<Vec<_>>()), totals(&chancy));
        let scale = if chancy.len() > 3 { unseen.0 / unseen.1 } else { all.0 / all.1.max(1e-9) };
        let miss = |it: &Weighed| (weight(it) - scale * it.draw.probability) / it.draw.inclusion;
        let total = scale + sample.iter().map(miss).sum::<f64>();
        if total < all.0 / 4.0 {
            return false;
        }
        let mut shares = vec![(self.allowed.node, scale / total)];
        for it in sample.iter().filter(|it| miss(it).abs() > 1e-12 * total) {
            shares.push((self.mixture.only(&it.draw.set).node, miss(it) / total));
        }
        self.corrected = Family { node: self.mixture.blend(shares), cost: least + cost_of(total) };
        let variance: f64 =
            chancy.iter().map(|it| (1.0 - it.draw.inclusion) * miss(it).powi(2)).sum();
        // A sample with no miss still leaves room for about one.
        let fitting: Vec<_> = sample.iter().filter(|it| it.cost < HARD).collect();
        let (right, summed) = totals(&fitting);
        let unsure = scale.max(right / summed.max(1e-9)) * unseen.1 / (chancy.len() + 1) as f64;
        // A sum that is far off may have left out true diagnoses, as too dear beside false ones.
        let gap = |it: &Weighed| {
            (weight(it) / all.0 - it.draw.probability / all.1).abs() / it.draw.inclusion
        };
        let distance = sample.iter().map(gap).sum::<f64>() / 2.0;
        self.error = ((libm::sqrt(variance) + unsure) / total + 4.0 * distance.powi(4)).min(1.0);
        4 * fitting.len() > 3 * sample.len() && self.error < 0.3
            || chancy.len() < 4 && distance < 0.1
    }
}
