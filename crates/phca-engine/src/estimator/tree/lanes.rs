//! A weight and a signature, side by side so that vector instructions handle both.

use std::ops::{Add, AddAssign, Mul, Sub};

use serde::{Deserialize, Serialize};

/// With three, unlike histories too often have like signatures, and errors are five times larger.
pub const SIGNATURE: usize = 7;
const LANES: usize = 1 + SIGNATURE;

/// The first lane is a weight, and the others are a signature.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[repr(C, align(32))]
pub struct Lanes(pub [f64; LANES]);

impl Lanes {
    pub const ZERO: Self = Self([0.0; LANES]);

    #[inline(always)]
    pub fn weight(self) -> f64 {
        self.0[0]
    }

    /// The same signature with another weight.
    #[inline(always)]
    pub fn weighing(mut self, weight: f64) -> Self {
        self.0[0] = weight;
        self
    }

    /// The mean size of the signature's lanes.
    #[inline(always)]
    pub fn size(self) -> f64 {
        let sizes = self.weighing(0.0).zip(self, |lane, _| lane.abs()).0;
        // Adding one half to the other first takes a single instruction.
        let half = |at: usize| sizes[at] + sizes[at + 4];
        ((half(0) + half(2)) + (half(1) + half(3))) * (1.0 / SIGNATURE as f64)
    }

    #[inline(always)]
    fn zip(mut self, other: Self, both: impl Fn(f64, f64) -> f64) -> Self {
        for at in 0..=SIGNATURE {
            self.0[at] = both(self.0[at], other.0[at]);
        }
        self
    }
}

impl Add for Lanes {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        self.zip(other, |a, b| a + b)
    }
}

impl AddAssign for Lanes {
    #[inline(always)]
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl Sub for Lanes {
    type Output = Self;

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        self.zip(other, |a, b| a - b)
    }
}

impl Mul for Lanes {
    type Output = Self;

    #[inline(always)]
    fn mul(self, other: Self) -> Self {
        self.zip(other, |a, b| a * b)
    }
}

impl Mul<f64> for Lanes {
    type Output = Self;

    #[inline(always)]
    fn mul(self, factor: f64) -> Self {
        self * Self([factor; LANES])
    }
}
