//! The forward pass, which gives marginals, and the backward pass, which gives onsets.

use indexmap::IndexMap;
use phca_model::model::LocationId;
use phca_model::{Model, Row, Scoring};
use rustc_hash::FxBuildHasher;

use crate::Result;
use crate::plant::{Plant, State};

type Table = IndexMap<State, f64, FxBuildHasher>;
type Prior = Vec<(State, f64)>;

/// How each entry of one table feeds the next: from where, to where, and by what factor.
type Layer = Vec<(usize, usize, f64)>;

/// A model's faults, in the order of their names.
pub fn faults(model: &Model) -> Vec<LocationId> {
    let mut faults: Vec<_> =
        (0..model.locations.len()).filter(|&id| model.locations[id].fault).collect();
    faults.sort_by_key(|&id| &model.locations[id].name);
    faults
}

/// What a row makes of the markings before it.
#[derive(Default)]
struct Weighed {
    /// Each marking's weight under the row, over the total.
    likelihoods: Vec<f64>,
    /// For each marking and valuation: the marking's place, the moves, and their weight likewise.
    moves: Vec<(usize, State, f64)>,
    hazards: Vec<f64>,
    total: f64,
}

pub struct Filter<'a> {
    model: &'a Model,
    plant: Plant<'a>,
    faults: Vec<LocationId>,
    floor: f64,
    /// The markings of the coming step, before its row.
    prior: Table,
    /// Each step's prior and row, if onsets are wanted.
    past: Option<Vec<(Prior, Row)>>,
    steps: usize,
    /// The log of the total weight at the latest row.
    pub log_weight: f64,
}

impl<'a> Filter<'a> {
    pub fn new(model: &'a Model, floor: f64, onsets: bool) -> Result<Self> {
        if model.scoring == Scoring::Rank {
            return Err("ranks are not probabilities".into());
        }
        let (mut plant, faults) = (Plant::new(model)?, faults(model));
        let (start, past) = (Table::from_iter([(plant.start()?, 1.0)]), onsets.then(Vec::new));
        let prior = Table::default();
        let filter = Self { model, plant, faults, floor, prior, past, steps: 0, log_weight: 0.0 };
        Ok(Self { prior: filter.make_moves(start, None), ..filter })
    }

    /// Takes a row, and gives the probabilities of the faults and then of the hazards.
    pub fn step(&mut self, row: &Row) -> Result<Vec<f64>> {
        let prior: Vec<_> = self.prior.drain(..).collect();
        let weighed = self.weigh(&prior, row)?;
        let mut marginals = vec![0.0; self.faults.len()];
        for (&(state, weight), likelihood) in prior.iter().zip(&weighed.likelihoods) {
            for (marginal, &fault) in marginals.iter_mut().zip(&self.faults) {
                if *likelihood > 0.0 && self.plant.is_marked(state, fault) {
                    *marginal += weight * likelihood;
                }
            }
        }
        marginals.extend(&weighed.hazards);
        self.prior = self.predict(&prior, &weighed, None);
        self.log_weight += weighed.total.ln();
        self.steps += 1;
        if let Some(past) = &mut self.past {
            past.push((prior, row.clone()));
        }
        Ok(marginals)
    }

    fn weigh(&mut self, prior: &[(State, f64)], row: &Row) -> Result<Weighed> {
        let (hazards, scoring) = (&self.model.hazards, self.model.scoring);
        let mut weighed = Weighed { hazards: vec![0.0; hazards.len()], ..Weighed::default() };
        self.plant.read(row);
        for (from, &(state, before)) in prior.iter().enumerate() {
            // For each hazard, the weight of the valuations without it and of those with it.
            let (mut likelihood, mut sides) = (0.0, vec![[0.0; 2]; hazards.len()]);
            self.plant.valuations(state, &mut |plant, values, weight| {
                likelihood = scoring.combine(likelihood, weight);
                for (hazard, sides) in hazards.iter().zip(&mut sides) {
                    let side = usize::from(plant.holds(&hazard.condition, state, values));
                    sides[side] = scoring.combine(sides[side], weight);
                }
                weighed.moves.push((from, plant.moves(state, values)?, weight));
                Ok(())
            })?;
            weighed.likelihoods.push(likelihood);
            weighed.total += before * likelihood;
            for (sum, [without, with]) in weighed.hazards.iter_mut().zip(sides) {
                if with > 0.0 {
                    *sum += before * likelihood * with / (without + with);
                }
            }
        }
        if weighed.total == 0.0 {
            return Err(format!("no marking above the floor fits step {}", self.steps).into());
        }
        let shares = weighed.moves.iter_mut().map(|(.., weight)| weight);
        let shares = shares.chain(&mut weighed.likelihoods).chain(&mut weighed.hazards);
        shares.for_each(|weight| *weight /= weighed.total);
        Ok(weighed)
    }

    /// The next step's prior. The `layers` that are added lead from this step's to it.
    fn predict(
        &self,
        prior: &[(State, f64)],
        weighed: &Weighed,
        mut layers: Option<&mut Vec<Layer>>,
    ) -> Table {
        let (mut table, mut layer) = (Table::default(), Layer::new());
        let mut add = |from: usize, to: State, factor: f64| {
            if prior[from].1 * factor > self.floor {
                let entry = table.entry(to);
                layer.push((from, entry.index(), factor));
                *entry.or_default() += prior[from].1 * factor;
            }
        };
        let summed = self.model.scoring == Scoring::Likelihood;
        if summed {
            weighed.moves.iter().for_each(|&(from, moves, factor)| add(from, moves, factor));
        } else {
            // The best valuation is chosen for each pair of markings, so each source goes alone.
            for source in weighed.moves.chunk_by(|a, b| a.0 == b.0) {
                let (from, mut best) = (source[0].0, Table::default());
                for &(_, moves, factor) in source {
                    let weight = best.entry(moves).or_default();
                    *weight = weight.max(prior[from].1 * factor);
                }
                for (to, weight) in self.make_moves(best, None) {
                    add(from, to, weight / prior[from].1);
                }
            }
        }
        layers.iter_mut().for_each(|layers| layers.push(layer.clone()));
        if summed { self.make_moves(table, layers) } else { table }
    }

    /// Turns moves into markings, a part at a time, so that equal entries meet early.
    fn make_moves(&self, mut table: Table, mut layers: Option<&mut Vec<Layer>>) -> Table {
        for place in 0..self.plant.fields() {
            let mut next = Table::with_capacity_and_hasher(table.len(), FxBuildHasher);
            let mut layer = Layer::new();
            for (from, (&state, &weight)) in table.iter().enumerate() {
                for (to, probability) in self.plant.outcomes(state, place) {
                    if weight * probability > self.floor {
                        let entry = next.entry(to);
                        layer.extend(layers.is_some().then(|| (from, entry.index(), probability)));
                        let sum = entry.or_default();
                        *sum = self.model.scoring.combine(*sum, weight * probability);
                    }
                }
            }
            if let Some(layers) = &mut layers {
                layers.push(layer);
            }
            table = next;
        }
        table
    }

    /// For each step and fault, the probability that the fault has been marked ever since that
    /// step, and was not at the one before, given all the rows.
    pub fn onsets(mut self) -> Result<Vec<Vec<f64>>> {
        let count = self.faults.len();
        // For each marking and fault, the weight of the rows from here on with the fault unbroken.
        let (mut ahead, mut since) = (Vec::new(), Vec::<Vec<f64>>::new());
        for (prior, row) in self.past.take().unwrap_or_default().into_iter().rev() {
            let weighed = self.weigh(&prior, &row)?;
            if since.is_empty() {
                ahead = weighed.likelihoods.iter().flat_map(|&l| vec![l; count]).collect();
            } else {
                let mut layers = Vec::new();
                self.predict(&prior, &weighed, Some(&mut layers));
                ahead = layers.iter().rev().fold(ahead, |ahead, l| pull_back(l, &ahead, count));
            }
            ahead.resize(prior.len() * count, 0.0);
            let mut lasting = vec![0.0; count];
            for (at, &(state, weight)) in prior.iter().enumerate() {
                for (index, &fault) in self.faults.iter().enumerate() {
                    if !self.plant.is_marked(state, fault) {
                        ahead[at * count + index] = 0.0;
                    }
                    lasting[index] += weight * ahead[at * count + index];
                }
            }
            if let Some(later) = since.last_mut() {
                later
                    .iter_mut()
                    .zip(&lasting)
                    .for_each(|(p, earlier)| *p = (*p - earlier).max(0.0));
            }
            since.push(lasting);
        }
        since.reverse();
        Ok(since)
    }
}

/// Carries `count` weights an entry back through a layer. Entries past the end have weight 0.
fn pull_back(layer: &Layer, after: &[f64], count: usize) -> Vec<f64> {
    let sources = layer.iter().map(|&(from, ..)| from + 1).max().unwrap_or(0);
    let mut before = vec![0.0; sources * count];
    for &(from, to, factor) in layer {
        let weights = after.get(to * count..(to + 1) * count).unwrap_or_default();
        before[from * count..].iter_mut().zip(weights).for_each(|(sum, w)| *sum += factor * w);
    }
    before
}
