//! How much of each fault's probability its age alone explains.
//!
//! A fault that nothing tests grows likely with time. Its *age odds* are its odds against health
//! as they would be if no reading had raised them. Readings can raise a hidden fault's odds a
//! little even so, as when they rule out other faults, so a small allowance counts as age too.

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::super::tuning::{AGE_ALLOWANCE, AGE_BLOCK, EVIDENT, LATENT_ALLOWANCE, RECENT};
use super::{Leaf, Mixing, StateId, Weighed};
use crate::estimator::tree::table::Table;
use crate::model::LocationId;

/// One of a leaf's faults.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Watched {
    pub location: LocationId,
    /// Which of the leaf's regions has it.
    pub region: usize,
    /// How many times likelier it is taken to be in judging maps.
    pub boost: f64,
    /// The states that have it.
    pub states: SmallVec<[StateId; 4]>,
    /// Whether any move ends it.
    pub ends: bool,
    /// Its probability, and the share of that which age does not explain.
    pub probability: f64,
    pub shown: f64,
    /// Its age odds at this step, and before the next row.
    pub age: f64,
    pub next_age: f64,
    /// Its odds before the next row.
    next_odds: f64,
    /// The share of its probability before the next row in which it has just begun.
    renewal: f64,
    /// The factor by which rows may still raise its age odds.
    allowance: f64,
    /// Its highest odds in this block of rows, and in the one before.
    highest: [f64; 2],
}

impl Watched {
    pub fn new(location: LocationId, region: usize, boost: f64) -> Self {
        let (states, ends, highest) = (SmallVec::new(), false, [0.0; 2]);
        Self {
            location,
            region,
            boost,
            states,
            ends,
            probability: 0.0,
            shown: 0.0,
            age: 0.0,
            next_age: 0.0,
            next_odds: 0.0,
            renewal: 0.0,
            allowance: 1.0,
            highest,
        }
    }

    /// Goes on from saved age odds.
    pub fn resume(&mut self, age: f64) {
        (self.next_age, self.next_odds, self.highest) = (age, f64::INFINITY, [age; 2]);
    }
}

/// The probability of some states at this step, and at the next.
#[inline(always)]
fn mass(states: &[Weighed], which: &[StateId]) -> [f64; 2] {
    which.iter().fold([0.0; 2], |[now, next], &id| [now + states[id].now, next + states[id].mass])
}

impl Leaf {
    /// Follows a row, which changed little here unless the leaf is `active`. `rate` is how many faults began in the whole plant at the last step, on
    /// average. Returns this leaf's share of that, and the highest age odds.
    #[inline(always)]
    pub fn age(
        &mut self,
        table: &Table,
        (step, active): (u64, bool),
        rate: f64,
        space: &mut Mixing,
    ) -> (f64, f64) {
        let (mut own_rate, mut oldest) = (0.0, 0.0);
        let (mut region, mut health, mut shares) = (usize::MAX, 0.0, [0.0; 2]);
        for (nth, fault) in self.faults.iter_mut().enumerate() {
            if fault.region != region {
                let masses = mass(&self.states, &self.labels.healthy[fault.region]);
                (region, health, shares) =
                    (fault.region, masses[0], masses.map(|mass| 1.0 / (mass + 1e-100)));
            }
            let [now, next] = mass(&self.states, &fault.states);
            let odds = now * shares[0];
            let refill = (1.0 + rate) * if fault.next_age > 1.0 { LATENT_ALLOWANCE } else { 1.0 };
            fault.allowance = least(fault.allowance * refill, most(AGE_ALLOWANCE, refill));
            let mut age = fault.next_age;
            // Once rows have shown a fault, more of the same is evidence, however weak each row.
            if odds > most(fault.next_odds, age) && fault.next_odds < EVIDENT * age {
                let rise = least(odds / most(fault.next_odds, age), fault.allowance);
                (age, fault.allowance) = (age * rise, fault.allowance / rise);
            }
            // Odds that a glitch has lowered may come back without that counting as evidence.
            if step.is_multiple_of(AGE_BLOCK) {
                fault.highest = [0.0, fault.highest[0]];
            }
            fault.highest[0] = most(fault.highest[0], odds);
            fault.age = least(age, most(fault.highest[0], fault.highest[1]));
            // A row can rule out the old fault that age explained, and show a new one in its place.
            if active
                && fault.age > 0.5
                && fault.renewal * (RECENT as f64) < 0.05
                && !self.dates.onsets.is_empty()
            {
                self.dates.catch_up(table, &self.labels, space);
                let step = step.saturating_sub(2);
                let bins = self.dates.began(nth, table, step, &self.labels);
                let old: f64 =
                    bins.iter().filter(|bin| bin.0 + RECENT < step).map(|bin| bin.2).sum();
                fault.age =
                    if old < 0.5 * now { least(fault.age, old * shares[0]) } else { fault.age };
            }
            (fault.probability, fault.shown) = (now, most(now - fault.age * health, 0.0));

            let mut stays = now;
            if fault.ends && now > 0.0 {
                let has = |state: u32| self.labels.has(StateId(state), fault.location);
                let ending = table.products.iter().filter(|p| !has(p.right) && has(p.from));
                stays = most(now - ending.map(|product| product.weight).sum::<f64>(), 0.0);
            }
            // Beside a fault that is all but certain, rounding would pass for ageing.
            let begins = if next - stays > 1e-12 * next { next - stays } else { 0.0 };
            fault.renewal = begins / (next + 1e-100);
            let kept = if stays < now { stays / now } else { 1.0 };
            // With no health left there is no ageing, and the odds stay as they were.
            let aged = if shares[1] < 1e99 {
                (fault.age * health * kept + begins) * shares[1]
            } else {
                fault.age
            };
            (fault.next_age, fault.next_odds) = (least(aged, 1e40), next * shares[1]);
            own_rate += least(begins * shares[0], 1.0);
            oldest = most(oldest, least(fault.next_age, fault.next_odds));
        }
        (own_rate, oldest)
    }

    /// Gives each fault its probability in a pass that does not step. Its age stays as predicted.
    pub fn reckon(&mut self) {
        for fault in &mut self.faults {
            let health = mass(&self.states, &self.labels.healthy[fault.region])[0];
            fault.probability = mass(&self.states, &fault.states)[0];
            fault.age = fault.next_age;
            fault.shown = most(fault.probability - fault.age * fault.allowance * health, 0.0);
        }
    }

    /// Gives weight back to the healthy states of a region that age has all but ruled out. That
    /// departs from the model, but a plant that has lost its health cannot explain a new symptom.
    /// Says whether there was any such region.
    #[cold]
    pub fn cap_ageing(&mut self, table: &mut Table, most_odds: f64) -> bool {
        let mut capped = false;
        for faults in self.faults.chunk_by_mut(|a, b| a.region == b.region) {
            let healthy = &self.labels.healthy[faults[0].region];
            let boost =
                faults.iter().map(|fault| least(fault.next_age, fault.next_odds)).sum::<f64>()
                    / most_odds;
            if boost > 1.0 && mass(&self.states, healthy)[1] > 0.0 {
                let entries = table.keys.iter().zip(&mut table.next);
                entries
                    .filter(|(key, _)| healthy.binary_search(&StateId(key.left)).is_ok())
                    .for_each(|(_, weight)| *weight *= boost);
                for fault in faults {
                    (fault.next_age, fault.next_odds) =
                        (fault.next_age / boost, fault.next_odds / boost);
                }
                capped = true;
            }
        }
        capped
    }
}

// The standard ones are slower, since they look out for NaN.
#[inline(always)]
pub fn least(a: f64, b: f64) -> f64 {
    if a < b { a } else { b }
}

#[inline(always)]
pub fn most(a: f64, b: f64) -> f64 {
    if a > b { a } else { b }
}
