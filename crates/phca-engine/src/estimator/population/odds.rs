//! Turns rivals' summed weights into probabilities.
//!
//! The hypotheses are the sets of rivals that do not overlap, so the total weight is a sum over the
//! independent sets of a graph. It is done exactly for the rivals that carry real weight, and to
//! first order for the rest.

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::Population;
use crate::estimator::combinations::{combinations, overlap};
use crate::estimator::cost::weight_of;
use crate::model::{Expr, LocationId};

/// A territory with less weight than this is counted to first order.
const LIGHT: f64 = 1e-4;
/// The most vertices that the exact sum may visit before it too settles for first order.
const MAX_VISITS: usize = 200_000;
/// The most combinations of rivals under which a condition is tried.
const MAX_COMBINATIONS: usize = 256;

pub struct Odds {
    /// The weight of all hypotheses, as a cost above the leader's.
    pub total: f64,
    /// By rival, the probability that it is part of the truth.
    shares: Vec<f64>,
}

/// Territories, with the weight of their rivals and the heavy territories that each overlaps.
struct Graph {
    weights: Vec<f64>,
    neighbours: Vec<Vec<usize>>,
    visits: usize,
}

impl Population {
    pub fn odds(&self) -> Odds {
        let mut territories = IndexMap::<&[u32], f64, FxBuildHasher>::default();
        let mut members = Vec::with_capacity(self.size());
        for rival in &self.frame.rivals {
            let weight = weight_of(self.weighed(rival));
            let entry = territories.entry(if weight > 0.0 {
                &self.differences.trial(rival.difference).sites
            } else {
                &[]
            });
            members.push((entry.index(), weight));
            *entry.or_default() += weight;
        }
        let weights: Vec<f64> = territories.values().copied().collect();
        let heavy: Vec<usize> =
            (0..weights.len()).filter(|&index| weights[index] >= LIGHT).collect();
        let mut heavy_at = vec![Vec::new(); self.plan.network().sites.len()];
        for &index in &heavy {
            territories
                .get_index(index)
                .iter()
                .flat_map(|(sites, _)| **sites)
                .for_each(|&site| heavy_at[site as usize].push(index));
        }
        let neighbours = territories.keys().enumerate().map(|(own, sites)| {
            let mut met: Vec<usize> = sites
                .iter()
                .flat_map(|&site| &heavy_at[site as usize])
                .copied()
                .filter(|&other| other != own)
                .collect();
            met.sort_unstable();
            met.dedup();
            met
        });
        let mut graph = Graph { weights, neighbours: neighbours.collect(), visits: 0 };
        let mut chances = vec![0.0; graph.weights.len()];
        let (mut log_total, heavy_chances) = graph.sum(&heavy);
        heavy.iter().zip(heavy_chances).for_each(|(&index, chance)| chances[index] = chance);
        for (index, &weight) in
            graph.weights.iter().enumerate().filter(|(_, weight)| **weight < LIGHT)
        {
            let weight = weight
                * graph.neighbours[index]
                    .iter()
                    .map(|&other| 1.0 - chances[other])
                    .product::<f64>();
            chances[index] = weight / (1.0 + weight);
            log_total += libm::log1p(weight);
        }
        let share = |(index, weight): (usize, f64)| {
            if weight > 0.0 { chances[index] * weight / graph.weights[index] } else { 0.0 }
        };
        Odds { total: -log_total, shares: members.into_iter().map(share).collect() }
    }

    /// The probability of each fault that the leader or any rival has.
    pub fn fault_chances(&self, odds: &Odds) -> FxHashMap<LocationId, f64> {
        let states = &self.slice.tables.states;
        let leaders =
            (0..).zip(self.slice.states()).flat_map(|(unit, &state)| states.faults(unit, state));
        let mut chances: FxHashMap<LocationId, f64> = leaders.map(|&fault| (fault, 1.0)).collect();
        // Rivals that change one unit exclude each other, so their shares add.
        for (rival, &share) in
            self.frame.rivals.iter().zip(&odds.shares).filter(|(_, share)| **share > 0.0)
        {
            for &(unit, state) in &self.differences.get(rival.difference).changes {
                let (own, leaders) = (
                    states.faults(unit, state),
                    states.faults(unit, self.slice.states()[unit as usize]),
                );
                for (faults, others, sign) in [(own, leaders, 1.0), (leaders, own, -1.0)] {
                    for &fault in faults.iter().filter(|fault| !others.contains(fault)) {
                        *chances.entry(fault).or_default() += sign * share;
                    }
                }
            }
        }
        chances
    }

    /// The probability of a condition, from the likeliest combinations of the rivals that bear on it.
    pub fn chance_of(&mut self, condition: &Expr, odds: &Odds) -> f64 {
        let (model, network) = (self.plan.model(), self.plan.network());
        let units = network.units_deciding(model, self.plan.units(), &condition.locations());
        let producers = condition
            .variables()
            .into_iter()
            .filter_map(|v| network.nodes.get(network.producer[network.slot(v) as usize] as usize));
        let mut sites: Vec<u32> = producers.map(|node| node.site).collect();
        sites.sort_unstable();
        let trial = |index: usize| self.differences.trial(self.frame.rivals[index].difference);
        let changes =
            |index: usize| &self.differences.get(self.frame.rivals[index].difference).changes;
        let bears = |&index: &usize| {
            odds.shares[index] > 0.0
                && (overlap(&trial(index).sites, &sites)
                    || changes(index).iter().any(|change| units.contains(&change.0)))
        };
        let mut rivals: Vec<usize> = (0..self.size()).filter(bears).collect();
        // Each is weighed against the chance that neither it nor any that it excludes is true.
        let mut by_territory = IndexMap::<&[u32], f64, FxBuildHasher>::default();
        rivals.iter().for_each(|&index| {
            *by_territory.entry(&trial(index).sites).or_default() += odds.shares[index]
        });
        let excluded = |own: &[u32]| {
            by_territory
                .iter()
                .filter(|(other, _)| overlap(own, other))
                .map(|(_, share)| share)
                .sum::<f64>()
        };
        let room: FxHashMap<&[u32], f64> =
            by_territory.keys().map(|&own| (own, (1.0 - excluded(own)).max(1e-12))).collect();
        let cost = |index: usize| -libm::log(odds.shares[index] / room[&trial(index).sites[..]]);
        rivals.sort_by(|&a, &b| cost(a).total_cmp(&cost(b)));
        let costs: Vec<f64> = rivals.iter().map(|&index| cost(index).max(0.0)).collect();
        let apart = |a: u32, b: u32| {
            !overlap(&trial(rivals[a as usize]).sites, &trial(rivals[b as usize]).sites)
        };
        let (mut true_weight, mut all_weight) = (0.0, 0.0);
        for (_, picks) in combinations(&costs, 25.0, apart).take(MAX_COMBINATIONS + rivals.len()) {
            let picked = || picks.iter().map(|&pick| rivals[pick as usize]);
            let together: Vec<(u32, u32)> = picked().flat_map(changes).copied().collect();
            let weight = weight_of(picked().map(cost).sum());
            true_weight += weight * self.slice.chance_of(condition, &together);
            all_weight += weight;
        }
        true_weight / all_weight
    }
}

impl Graph {
    /// The log of the total weight of the independent sets among these sorted vertices, and the
    /// share of it in which each takes part.
    fn sum(&mut self, vertices: &[usize]) -> (f64, Vec<f64>) {
        self.visits += vertices.len();
        let position = |vertex: &usize| vertices.binary_search(vertex).ok();
        let near: Vec<Vec<usize>> = vertices
            .iter()
            .map(|&vertex| self.neighbours[vertex].iter().filter_map(position).collect())
            .collect();
        let mut linked = crate::compiler::Partition::new(vertices.len());
        near.iter()
            .enumerate()
            .for_each(|(at, near)| linked.join(near.iter().copied().chain([at])));
        let (mut log_total, mut chances) = (0.0, vec![0.0; vertices.len()]);
        for group in linked.groups(0..vertices.len()) {
            let hub = group.iter().copied().max_by_key(|&at| near[at].len()).unwrap_or_default();
            if self.visits > MAX_VISITS || group.iter().all(|&at| near[at].len() + 1 == group.len())
            {
                // Exact when all exclude each other.
                for &at in &group {
                    let (own, around) = (
                        self.weights[vertices[at]],
                        near[at].iter().map(|&other| self.weights[vertices[other]]).sum::<f64>(),
                    );
                    chances[at] = own / (1.0 + own + around);
                    log_total += libm::log1p(own + around) * own / (own + around);
                }
                continue;
            }
            let without: Vec<usize> = group.iter().copied().filter(|&at| at != hub).collect();
            let with: Vec<usize> =
                without.iter().copied().filter(|at| near[hub].binary_search(at).is_err()).collect();
            let [(log_without, chances_without), (log_with, chances_with)] = [&without, &with]
                .map(|rest| self.sum(&rest.iter().map(|&at| vertices[at]).collect::<Vec<_>>()));
            let odds = self.weights[vertices[hub]] * libm::exp(log_with - log_without);
            chances[hub] = odds / (1.0 + odds);
            without
                .iter()
                .zip(chances_without)
                .for_each(|(&at, chance)| chances[at] += chance / (1.0 + odds));
            with.iter()
                .zip(chances_with)
                .for_each(|(&at, chance)| chances[at] += chance * odds / (1.0 + odds));
            log_total += log_without + libm::log1p(odds);
        }
        (log_total, chances)
    }
}
