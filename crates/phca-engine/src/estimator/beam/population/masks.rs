//! Faults that another fault hides: a supply that fails while its voltmeter is stuck high.
//!
//! Such a pair is beyond the usual beam, and may show itself only through many small oddities,
//! none of them a surprise. So a fault that a reading refutes is also tried together with the
//! likeliest fault that would silence that reading.

use super::{NONE, Population, Weight};

/// A mask that costs more than this a step cannot lie in wait, so it is tried only under a focus.
const SILENT: f64 = 0.05;
/// Steps between tries of faults that need two or three masks, or that a reading only half refutes.
const SWEEP: u64 = 16;

/// By site, the likeliest rival that is confined to it and fits the row: of all, and of the silent.
#[derive(Debug, Clone, Default)]
pub struct Masks(Vec<[u32; 2]>);

impl Masks {
    pub fn clear(&mut self, sites: usize) {
        self.0.clear();
        self.0.resize(sites, [NONE; 2]);
    }

    #[inline]
    pub fn consider(&mut self, index: u32, weights: &[Weight]) {
        let weight = &weights[index as usize];
        let Some(best) = self.0.get_mut(weight.lone.index()).filter(|_| weight.cost.is_finite())
        else {
            return;
        };
        for best in &mut best[..1 + usize::from(weight.cost - weight.before <= SILENT)] {
            if weights.get(*best as usize).is_none_or(|best| weight.cost < best.cost) {
                *best = index;
            }
        }
    }
}

impl Population {
    /// The rival that would best silence the witness against this one, if the two are within the beam.
    pub(super) fn likeliest_mask(&self, index: usize) -> Option<u32> {
        let weight = &self.weights[index];
        let masks = self.unions.masks.0.get(weight.witness.index())?;
        let sites = &self.differences.get(self.frame.rivals[index].difference).sites;
        let mask = masks[usize::from(!self.focus.covers(sites))];
        let sweep = self
            .frame
            .step
            .is_multiple_of(SWEEP)
            .then_some(2.0 * (self.beams.masked - self.beams.single));
        let widening = self.focus.widening(sites) + sweep.unwrap_or(0.0);
        let cost = weight.before.max(0.0) + self.weights.get(mask as usize)?.cost.max(0.0);
        let affordable = (widening > 0.0 || !self.trial_of(index).is_mild)
            && weight.before.max(weight.faults - widening) <= self.beams.single + widening
            && cost <= self.beams.masked + widening;
        (affordable && sites.binary_search(&weight.witness).is_err()).then_some(mask)
    }
}
