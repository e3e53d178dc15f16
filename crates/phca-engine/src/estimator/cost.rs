//! Costs, which are negative natural logs of weights, and their arithmetic.

use serde::{Deserialize, Serialize};

/// Costs this close count as tied.
pub(super) const TIE: f64 = 1e-9;

pub(super) fn cost_of(weight: f64) -> f64 {
    -libm::log(weight)
}

pub(super) fn weight_of(cost: f64) -> f64 {
    libm::exp(-cost)
}

/// How the weights of alternatives combine.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Merge {
    Best,
    Sum,
}

impl Merge {
    /// How hidden values combine under a scoring.
    pub fn of(scoring: crate::Scoring) -> Self {
        if scoring == crate::Scoring::Likelihood { Self::Sum } else { Self::Best }
    }

    #[inline]
    pub fn costs(self, a: f64, b: f64) -> f64 {
        let (low, high) = if a < b { (a, b) } else { (b, a) };
        if self == Self::Best || high - low > 40.0 || high == f64::INFINITY {
            low
        } else {
            low - libm::log1p(libm::exp(low - high))
        }
    }

    pub fn all(self, costs: impl IntoIterator<Item = f64>) -> f64 {
        // The least cost so far, and the sum of the weights relative to it.
        let (mut least, mut sum) = (f64::INFINITY, 1.0);
        for cost in costs.into_iter().filter(|cost| cost.is_finite()) {
            if self == Self::Sum && least != f64::INFINITY {
                let ratio = libm::exp(-(cost - least).abs());
                sum = if cost < least { sum * ratio + 1.0 } else { sum + ratio };
            }
            least = least.min(cost);
        }
        if sum == 1.0 { least } else { least - libm::log(sum) }
    }
}

/// A running sum in fixed point. It does not drift over millions of rows, and a term that is added
/// and later taken away leaves no trace.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Total(i128);

impl Total {
    const UNIT: f64 = (1u128 << 64) as f64;

    pub fn add(&mut self, cost: f64) {
        self.0 += (cost * Self::UNIT) as i128;
    }

    /// Sets a term that is part of the sum.
    pub fn replace(&mut self, term: &mut f64, cost: f64) {
        if *term != cost {
            self.add(-*term);
            self.add(cost);
            *term = cost;
        }
    }

    pub fn plus(self, other: Self) -> Self {
        Self(self.0 + other.0)
    }

    pub fn get(self) -> f64 {
        self.0 as f64 / Self::UNIT
    }
}

/// The share of probability that is lost, given the cost of having kept only the rest.
pub(super) fn share_lost(cost: f64) -> f64 {
    0.0 - libm::expm1(-cost)
}

/// The reverse of [`share_lost`].
pub(super) fn cost_of_losing(share: f64) -> f64 {
    -libm::log1p(-share)
}

/// Folds a value into a digest, so that digests and their sums collide only by chance.
#[inline]
pub(super) fn mix(digest: u64, value: u64) -> u64 {
    const ODD: u64 = 0x9e37_79b9_7f4a_7c15;
    let product = u128::from(digest.wrapping_add(ODD).rotate_left(23) ^ value) * u128::from(ODD);
    (product >> 64) as u64 ^ product as u64
}
