//! A weight and a signature, side by side so that one vector instruction handles both.

use std::ops::{Add, AddAssign, Mul, Sub};

use serde::{Deserialize, Serialize};

/// The first lane is a weight, and the other three are a signature.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[repr(C, align(32))]
pub struct Lanes(pub [f64; 4]);

impl Lanes {
    pub const ZERO: Self = Self([0.0; 4]);

    #[inline(always)]
    pub fn weight(self) -> f64 {
        self.0[0]
    }

    /// The same signature with another weight.
    #[inline(always)]
    pub fn weighing(self, weight: f64) -> Self {
        Self([weight, self.0[1], self.0[2], self.0[3]])
    }

    /// The mean size of the signature's lanes.
    #[inline(always)]
    pub fn size(self) -> f64 {
        (self.0[1].abs() + self.0[2].abs() + self.0[3].abs()) * (1.0 / 3.0)
    }

    #[inline(always)]
    fn zip(self, other: Self, both: impl Fn(f64, f64) -> f64) -> Self {
        let (a, b) = (self.0, other.0);
        Self([both(a[0], b[0]), both(a[1], b[1]), both(a[2], b[2]), both(a[3], b[3])])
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
        self * Self([factor; 4])
    }
}
