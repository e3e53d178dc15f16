//! A leaf: listing its products, and passing weights up and down through them.

mod ageing;
mod dates;
mod expand;
mod labels;
mod moves;
mod onsets;

use std::hash::BuildHasher;

pub use ageing::Watched;
use ageing::{least, most};
use dates::Dates;
pub use expand::State;
use labels::Labels;
pub use labels::marking;
pub use moves::{Context, MoveId, Moves, Phase, StateId, UNSTARTED};
pub use onsets::{Histogram, Mixing, Onsets, summarise};
use serde::{Deserialize, Serialize};

use super::edge::{Edge, UNMAPPED, Value, ValueSum, has_drifted};
use super::join::ValueIndex;
use super::lanes::{Lanes, SIGNATURE};
use super::table::{Key, Product, Slots, Table};
use super::tuning::{FEW_STATES, LEAST_ENTRY, Tuning};
use crate::compiler::tree;
use crate::{Model, Plan};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Leaf {
    pub moves: Moves,
    pub labels: Labels,
    pub states: Vec<Weighed>,
    /// In the order of their regions.
    pub faults: Vec<Watched>,
    pub dates: Dates,
    regions: usize,
    /// By state.
    signatures: Vec<Signature>,
    /// How many of the moves the listed entries have products for.
    known: usize,
    /// Entries at most this heavy are not listed. It rises if there are too many.
    pub floor: f64,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Weighed {
    /// Its probability at this step, and before the next row.
    now: f64,
    pub mass: f64,
    /// The latter, when the signatures were last worked out.
    checked: f64,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
struct Signature {
    /// Random numbers, and what they are now multiplied by.
    seed: [f32; 1 + SIGNATURE],
    emphasis: f64,
    /// The product of the state's faults' boosts.
    boost: f64,
}

impl Leaf {
    pub fn new(
        whole: &Plan,
        plan: &tree::Leaf,
        moves: Moves,
        tuning: &Tuning,
        dated: bool,
    ) -> Self {
        let (model, tree, costs) = (whole.model(), whole.tree(), &whole.scales().entries);
        let mut faults = Vec::new();
        for (nth, &region) in plan.regions.iter().enumerate() {
            let own = tree.regions.locations(model, region).filter(|&l| model.locations[l].fault);
            faults.extend(own.map(|fault| Watched::new(fault, nth, tuning.boost(costs[fault]))));
        }
        let dates = Dates::new(faults.iter().filter(|_| dated).map(|fault| fault.location));
        let (labels, states, signatures) = Default::default();
        Self {
            moves,
            labels,
            states,
            faults,
            dates,
            regions: plan.regions.len(),
            signatures,
            known: 0,
            floor: 0.0,
        }
    }

    /// Takes note of the states and moves that have been met since it last did.
    fn label(&mut self, model: &Model) {
        for (id, state) in (0..).map(StateId).zip(&self.moves.states).skip(self.states.len()) {
            self.states.push(Weighed { now: 0.0, mass: 0.0, checked: 0.0 });
            self.labels.push(model, state, self.regions);
            let faults = self.faults.iter_mut().filter(|fault| self.labels.has(id, fault.location));
            let mut boost = 1.0;
            for fault in faults {
                fault.states.push(id);
                boost *= fault.boost;
            }
            self.signatures.push(Signature { seed: seed(state), emphasis: 0.0, boost });
        }
        for step in &self.moves.all[self.known..] {
            let [before, after] = [step.from, step.to].map(|state| self.labels.faults(state));
            for fault in self.faults.iter_mut().filter(|_| !before.is_empty()) {
                fault.ends |= before.contains(&fault.location) && !after.contains(&fault.location);
            }
        }
    }

    /// The probability of an entry's class or of its state, whichever is less.
    pub fn rarest(&self, key: Key, rarity: &[f64]) -> f64 {
        self.states[key.left as usize].mass.min(1.0 / rarity[usize::from(key.own)])
    }

    /// Adds the products of new entries and of new moves.
    pub fn list(&mut self, model: &Model, table: &mut Table, edge: &mut Edge, slots: &mut Slots) {
        self.label(model);
        if table.promoted.is_empty() && self.known == self.moves.all.len() {
            return;
        }
        let mut index = ValueIndex::new(slots, edge);
        let old = table.listed.len();
        table.listed.append(&mut table.promoted);
        for (at, &entry) in table.listed.iter().enumerate() {
            let key = table.keys[entry];
            let is_new = |id: &&MoveId| at >= old || id.index() >= self.known;
            for &id in self.moves.from[key.left as usize].iter().rev().take_while(is_new) {
                let step = self.moves.all[id.index()];
                let value = index.get(key.own, step.valuation);
                table.products.push(Product {
                    from: key.left,
                    ..Product::new(entry, value, id.0, step.to.0)
                });
            }
        }
        self.known = self.moves.all.len();
    }

    /// Weighs each product, and adds it to its value.
    #[inline(always)]
    pub fn collect(&self, table: &mut Table, own: &mut [ValueSum]) {
        let moves = &self.moves.weights[..];
        table.collect(own, |product| moves[product.left as usize]);
    }

    /// Turns each product's weight into its probability, and adds that to the next table. Says
    /// whether any state's probability has drifted.
    #[inline(always)]
    pub fn distribute(&mut self, table: &mut Table, own: &[Value], tuning: &Tuning) -> bool {
        let states = &mut self.states[..];
        states.iter_mut().for_each(|state| (state.now, state.mass) = (0.0, 0.0));
        table.distribute(own, tuning.likely, |product, probability| {
            states[product.right as usize].mass += probability;
            states[product.from as usize].now += probability;
        });
        states
            .iter()
            .fold(false, |any, state| any | has_drifted(state.mass, state.checked, tuning.noticed))
    }

    #[inline(always)]
    pub fn sum_insides(&mut self, table: &Table, edge: &mut Edge, tuning: &Tuning) {
        for (state, signature) in self.states.iter_mut().zip(&mut self.signatures) {
            state.checked = state.mass;
            signature.emphasis = emphasis(state.mass, signature.boost, tuning);
        }
        let signatures = &self.signatures[..];
        edge.sum_side(
            |sides| &mut sides.inside,
            (table, tuning),
            #[inline(always)]
            |product| {
                let Signature { seed, emphasis, .. } = signatures[product.right as usize];
                (product.value.0, (Lanes(seed.map(f64::from)) * emphasis).weighing(1.0))
            },
        );
    }

    /// Brings the next table into line with the edge's map, and returns the probability lost.
    pub fn finish(
        &mut self,
        table: &mut Table,
        edge: &Edge,
        tuning: &Tuning,
        slots: &mut Slots,
    ) -> f64 {
        if table.is_unlinked() {
            table.link([self.states.len(), 1], slots, |product| {
                let own = edge.values[product.value].next;
                (own != UNMAPPED).then_some(Key { own, left: product.right, right: 0 })
            });
        }
        // A later row may need any state that is possible, so none is left to underflow.
        let is_faint = |state: &Weighed| state.mass > 0.0 && state.mass < FADED;
        if self.states.len() <= FEW_STATES && self.states.iter().any(is_faint) {
            for (key, weight) in table.keys.iter().zip(&mut table.next) {
                let state = &self.states[key.left as usize];
                if is_faint(state) {
                    let class = 1.0 / edge.next_rarity[usize::from(key.own)];
                    *weight = (*weight / state.mass * FADED).min(class);
                }
            }
        }
        table.promote(|key| self.floor.max(tuning.entry * self.rarest(key, &edge.next_rarity)))
    }

    /// Numbers the states afresh, leaving out those that no entry has.
    pub fn forget_states(&mut self, table: &mut Table) {
        table.retain(|_, weight| weight > 0.0);
        table.unlist();
        let states = std::mem::take(&mut self.moves.states);
        self.moves.clear();
        let mut renumber =
            |key: &mut Key| key.left = self.moves.state(&states[key.left as usize]).0;
        table.keys[1..].iter_mut().for_each(&mut renumber);
        self.dates.renumber(|key| {
            let left = self.moves.states.get_index_of(&states[key.left as usize])? as u32;
            Some(Key { left, ..key })
        });
        self.faults.iter_mut().for_each(|fault| fault.states.clear());
        (self.labels, self.states, self.signatures, self.known) = Default::default();
    }
}

/// The least probability that a state of a small leaf is given.
const FADED: f64 = LEAST_ENTRY * 1e10;

/// What a state's random numbers are multiplied by: about its probability to a negative power. A
/// later row can multiply a rare state's odds many times, and with them any error that involves it.
/// A state with a boosted fault counts for as much as it would if it were that much likelier.
#[inline(always)]
fn emphasis(probability: f64, boost: f64, tuning: &Tuning) -> f64 {
    let probability = probability + tuning.rarest;
    let boosted = most(least(probability * boost, tuning.boosted), probability);
    // A float's bits are close to a multiple of its logarithm.
    const ONE: i64 = 1f64.to_bits() as i64;
    let power = ONE + ((ONE - boosted.to_bits() as i64) as f64 * tuning.rarity) as i64;
    f64::from_bits(power as u64) * (boosted / probability)
}

/// Numbers in (-1, 1) that depend on nothing but the state.
fn seed(state: &State) -> [f32; 1 + SIGNATURE] {
    use rand::{RngExt, SeedableRng};
    let mut random = rand_pcg::Pcg32::seed_from_u64(rustc_hash::FxBuildHasher.hash_one(state));
    std::array::from_fn(|_| random.random_range(-1.0..1.0))
}
