//! An edge of the tree, and the classes of history that it remembers.
//!
//! Given the whole history of an edge's wires, what is below the edge (its *inside*) is independent
//! of the rest (its *outside*). The edge remembers only a *class* of that history. A *value* is a
//! class together with this step's valuation, and the edge's *map* gives each value its next class.

use serde::{Deserialize, Serialize};

use super::merging::Merging;
use super::tuning::{DRIFT, LEAST_VALUE, MAX_CLASSES};
use super::valuations::{ValuationId, Valuations};

crate::index! {
    /// One of an edge's values.
    ValueId
}

pub type Class = u8;
/// The next class of a value that has not been possible since the map was made.
pub const UNMAPPED: Class = MAX_CLASSES as Class;

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Value {
    /// The sum of its products' weights, and on the way down the factor that turns those weights into probabilities.
    pub share: f64,
    /// The weight of this valuation and of the readings inside, given the class.
    pub weight: f64,
    /// Its probability, given the rows so far.
    pub probability: f64,
    /// Its probability when the map was last checked. A new value has the map checked at once.
    pub checked: f32,
    /// How far its inside then was from its class's.
    pub spread: f32,
    pub valuation: ValuationId,
    pub class: Class,
    pub next: Class,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Edge {
    pub values: Vec<Value>,
    /// By class, one over its probability, or 0 if it has none. It never gets shorter.
    pub rarity: Vec<f64>,
    /// The same at the next step.
    pub next_rarity: Vec<f64>,
    /// Whether the map must be checked at this step.
    pub unsettled: bool,
    /// The new ids of its values, from when some are removed until its parent has taken note.
    pub renumbered: Option<Box<Renumbering>>,
    pub valuations: Box<Valuations>,
    pub merging: Box<Merging>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Renumbering {
    pub ids: Vec<Option<ValueId>>,
    /// Whether the valuations were numbered afresh too.
    pub valuations: bool,
}

/// Where a value's products are added up, in turns so that no addition waits for the one before.
/// It is 0 between uses.
pub type ValueSum = [f64; 4];

/// Sums by class. They are all 0 between uses.
pub type ClassSums = [f64; 256];

impl Value {
    pub fn new(class: Class, valuation: ValuationId) -> Self {
        Self {
            share: 0.0,
            weight: 0.0,
            probability: 0.0,
            checked: f32::INFINITY,
            spread: 0.0,
            valuation,
            class,
            next: UNMAPPED,
        }
    }
}

/// Whether a probability has changed enough to make a map worth checking.
#[inline(always)]
pub fn has_drifted(now: f64, before: f64, noticed: f64) -> bool {
    (now > DRIFT * before + noticed) | (before > DRIFT * now + noticed)
}

impl Edge {
    pub fn new(valuations: Valuations) -> Self {
        let valuations = valuations.into();
        Self { valuations, rarity: vec![1.0], next_rarity: vec![1.0], ..Self::default() }
    }

    /// Has `add` sum the products of each value, and turns the sums into weights given the class.
    /// Returns the factor by which the weights were divided to keep them in range, or 0 if all are 0.
    #[inline(always)]
    pub fn collect(&mut self, sums: &mut Vec<ValueSum>, add: impl FnOnce(&mut [ValueSum])) -> f64 {
        if sums.len() < self.values.len() {
            sums.resize(self.values.len(), ValueSum::default());
        }
        add(sums);
        let (mut total, mut tiny) = (0.0, false);
        let rarity = &self.rarity[..];
        for (value, sum) in self.values.iter_mut().zip(sums) {
            let [a, b, c, d] = std::mem::take(sum);
            value.share = (a + c) + (b + d);
            value.weight = value.share * rarity[usize::from(value.class)];
            value.probability = 0.0;
            total += value.weight;
            tiny |= (value.weight < LEAST_VALUE) & (value.weight > 0.0);
        }
        if (1e-10..1e10).contains(&total) && !tiny { 1.0 } else { self.rescale() }
    }

    /// Divides the weights by the greatest, and returns that.
    pub fn rescale(&mut self) -> f64 {
        let greater =
            |most: f64, value: &Value| if value.weight > most { value.weight } else { most };
        let most = self.values.iter().fold(0.0, greater);
        let share = 1.0 / most;
        for value in self.values.iter_mut().filter(|value| value.weight > 0.0) {
            // A possible value must not underflow, or a row that fits could seem not to.
            value.weight = (value.weight * share).max(LEAST_VALUE);
        }
        most
    }

    /// The weight of the readings inside, over all classes and valuations.
    pub fn total(&self) -> f64 {
        let possible = self.values.iter().filter(|value| value.weight > 0.0);
        possible.map(|value| value.weight / self.rarity[usize::from(value.class)]).sum()
    }

    /// Once each value has its probability, gets ready to pass that on to the products.
    #[inline(always)]
    pub fn finish_probabilities(&mut self, sums: &mut ClassSums, noticed: f64) {
        let mut drifted = false;
        for value in &mut self.values {
            value.share = value.probability / (value.share + f64::MIN_POSITIVE);
            drifted |= has_drifted(value.probability, value.checked.into(), noticed);
            sums[usize::from(value.next)] += value.probability;
        }
        self.unsettled |= drifted | (sums[usize::from(UNMAPPED)] > 0.0);
        self.take_class_sums(sums);
    }

    #[inline(always)]
    pub fn take_class_sums(&mut self, sums: &mut ClassSums) {
        for (rarity, sum) in self.next_rarity.iter_mut().zip(sums.iter_mut()) {
            let probability = std::mem::take(sum);
            *rarity = if probability > 1e-290 { 1.0 / probability } else { 0.0 };
        }
        sums[usize::from(UNMAPPED)] = 0.0;
    }

    /// Makes the next classes the present ones.
    #[inline(always)]
    pub fn advance(&mut self) {
        std::mem::swap(&mut self.rarity, &mut self.next_rarity);
    }

    /// Removes the values that are not marked, and returns the others' new ids.
    pub fn retain(&mut self, kept: &[bool]) -> &mut Renumbering {
        debug_assert!(self.renumbered.is_none(), "the parent has missed a renumbering");
        retain_marked(&mut self.values, kept);
        self.merging.retain(kept);
        let mut ids = (0..).map(ValueId);
        let ids = kept.iter().map(|&keep| keep.then(|| ids.next())?).collect();
        self.renumbered.insert(Renumbering { ids, valuations: false }.into())
    }
}

pub fn retain_marked<T>(items: &mut Vec<T>, kept: &[bool]) {
    let mut keep = kept.iter();
    items.retain(|_| keep.next() == Some(&true));
}
