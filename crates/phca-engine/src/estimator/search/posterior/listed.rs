//! A posterior from a list of the heaviest diagnoses.
//!
//! Most of the weight lies in states that add needless faults to a diagnosis, and those are far too
//! many to list. So a diagnosis stands for a *cube*: each of its parts may take, independently,
//! any fault that would fit too (de Kleer, Mackworth and Reiter's kernel diagnoses).
//! No state may count twice, so a cube loses each value that leads into an earlier one. Overlaps
//! that take two such values are left in, and weigh about the square of a fault's prior.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{Changes, Family, Mixture, Posterior, Roots};
use crate::Plan;
use crate::estimator::cost::{cost_of, weight_of};
use crate::estimator::method::HazardId;

/// By state variable, the other values that would fit, each with its odds against the diagnosis's.
pub type Odds = Vec<SmallVec<[(u16, f64); 2]>>;

/// A state that fits the log.
pub struct Diagnosis {
    /// The value of each of the encoding's state variables.
    pub state: Vec<u16>,
    /// Minus its log weight, from step 0.
    pub cost: f64,
    pub hazards: Vec<HazardId>,
    pub odds: Odds,
}

struct Cube {
    diagnosis: Diagnosis,
    /// The variables in which it differs from the first.
    changes: Vec<usize>,
    /// The values that lead into an earlier cube.
    barred: Vec<(usize, u16)>,
    /// The diagnosis's weight over the first one's, less what earlier cubes give it.
    weight: f64,
}

impl Posterior {
    /// From some diagnoses, heaviest first. Unless they are `all`, those left out are taken to
    /// matter as much as the lighter half.
    pub(in crate::estimator::search) fn of_list(
        plan: &Plan,
        diagnoses: Vec<Diagnosis>,
        all: bool,
    ) -> Self {
        let variables = plan.encoding().states.variables.iter();
        let sound = variables.map(|own| own.faults.iter().position(|it| it.is_empty()));
        let changes = Changes::new(plan, sound.map(|at| at.unwrap_or(0) as u16).collect());
        let (cubes, mut mixture) = (cubes(diagnoses), Mixture::default());
        let mut known = FxHashMap::default();
        let family = |cube: &Cube| {
            let choice = |(at, &own): (usize, &u16)| {
                let values = cube.diagnosis.odds[at].iter().copied();
                let values = values.filter(|&(value, _)| !cube.barred.contains(&(at, value)));
                let values: SmallVec<[_; 4]> = values
                    .chain([(own, 1.0)])
                    .map(|(value, odds)| (value, odds.to_bits()))
                    .collect();
                *known.entry((at, values)).or_insert_with_key(|(_, values)| {
                    let value = |&(value, odds): &(u16, u64)| {
                        let cost = cost_of(f64::from_bits(odds));
                        match value == changes.usual[at] {
                            true => Family { cost, ..Family::NOTHING },
                            false => mixture.member(changes.number(at, value.into()), cost),
                        }
                    };
                    let values: Vec<_> = values.iter().map(value).collect();
                    mixture.any(&values)
                })
            };
            let cost = cubes[0].diagnosis.cost + cost_of(cube.weight);
            let choices: Vec<_> = cube.diagnosis.state.iter().enumerate().map(choice).collect();
            mixture.all(choices.into_iter().chain([Family { cost, ..Family::NOTHING }]))
        };
        let families: Vec<Family> = cubes.iter().map(family).collect();
        let heavier = mixture.any(&families[..families.len().div_ceil(2)]);
        let whole = mixture.any(&families);
        let [before, after] =
            [heavier, whole].map(|family| mixture.marginals(family.node, changes.count(), &[]));
        let shift = before.iter().zip(after).map(|(a, b)| (a - b).abs()).fold(0.0, f64::max);
        let mut hazards = vec![0.0; plan.model().hazards.len()];
        for (cube, family) in cubes.iter().zip(families) {
            let chance = weight_of(family.cost - whole.cost);
            cube.diagnosis.hazards.iter().for_each(|hazard| hazards[hazard.0] += chance);
        }
        let odds = cubes.iter().flat_map(|cube| cube.diagnosis.odds.iter().flatten());
        let likeliest = odds.map(|(_, odds)| odds / (1.0 + odds)).fold(0.0, f64::max);
        let overlap = if cubes.len() > 1 { 2.0 * likeliest.powi(2) } else { 0.0 };
        let roots = Roots { whole, needed: whole.node, smooth: whole.node };
        Self::new(plan, changes, (mixture, roots), hazards, overlap + if all { 0.0 } else { shift })
    }
}

fn cubes(diagnoses: Vec<Diagnosis>) -> Vec<Cube> {
    let mut cubes: Vec<Cube> = Vec::new();
    for diagnosis in diagnoses {
        let first = cubes.first().map_or(&diagnosis, |cube| &cube.diagnosis);
        let differs = |&at: &usize| diagnosis.state[at] != first.state[at];
        let changes = (0..first.state.len()).filter(differs).collect();
        let whole = weight_of(diagnosis.cost - first.cost);
        let mut cube = Cube { changes, weight: whole, diagnosis, barred: Vec::new() };
        cubes.iter().for_each(|earlier| cube.yield_to(earlier));
        cube.barred.sort_unstable();
        cube.barred.dedup();
        cubes.extend((cube.weight > 1e-6 * whole).then_some(cube));
    }
    cubes
}

impl Cube {
    /// Gives up what an earlier cube has counted: its own state, or one that is a value away.
    fn yield_to(&mut self, earlier: &Self) {
        let (ours, Diagnosis { state: theirs, odds, .. }) =
            (&self.diagnosis.state, &earlier.diagnosis);
        let only_theirs = earlier.changes.iter().filter(|at| !self.changes.contains(at));
        let (mut counted, mut gap) = (earlier.weight, None);
        let differences = only_theirs.chain(&self.changes).filter(|&&at| ours[at] != theirs[at]);
        for &at in differences.clone() {
            match odds[at].iter().find(|(value, _)| *value == ours[at]) {
                Some(_) if gap.is_some() => {}
                Some(_) if earlier.barred.binary_search(&(at, ours[at])).is_ok() => counted = 0.0,
                Some((_, odds)) => counted *= odds,
                None if gap.is_some() => return,
                None => gap = Some(at),
            }
        }
        // With any value that the earlier cube has there, it is in that cube.
        for &at in differences.filter(|&&at| gap.is_none_or(|gap| gap == at)) {
            let values = odds[at].iter().map(|&(value, _)| value).chain([theirs[at]]);
            self.barred.extend(values.map(|value| (at, value)));
        }
        self.weight -= if gap.is_none() { counted } else { 0.0 };
    }
}
