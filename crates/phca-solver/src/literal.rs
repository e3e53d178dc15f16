//! Literals, many-valued variables and assignments.

use serde::{Deserialize, Serialize};

/// A statement that a variable has, or has not, some value.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Lit(pub(super) u32);

impl Lit {
    /// Always true. Atom 0 is kept for it.
    pub const TRUE: Self = Self(0);
    /// Always false.
    pub const FALSE: Self = Self(1);

    /// `TRUE` or `FALSE`.
    pub fn constant(truth: bool) -> Self {
        Self::TRUE.when(truth)
    }

    /// Itself if `truth`, else its negation.
    #[inline]
    pub fn when(self, truth: bool) -> Self {
        Self(self.0 ^ u32::from(!truth))
    }

    #[inline]
    pub(super) fn of(atom: usize) -> Self {
        Self((atom as u32) << 1)
    }

    /// The Boolean that it asserts or denies.
    #[inline]
    pub fn atom(self) -> usize {
        (self.0 >> 1) as usize
    }

    /// A small number that no other literal has.
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }

    /// Whether it asserts its atom.
    #[inline]
    pub fn is_positive(self) -> bool {
        self.0 & 1 == 0
    }

    /// What it becomes when each atom is replaced by its entry in `images`.
    #[inline]
    pub fn under(self, images: &[Self]) -> Self {
        images[self.atom()].when(self.is_positive())
    }
}

impl std::ops::Not for Lit {
    type Output = Self;

    #[inline]
    fn not(self) -> Self {
        Self(self.0 ^ 1)
    }
}

/// Something that takes one of the values `0..size`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Variable {
    /// Its value is known.
    Fixed(u32),
    /// Two values share one atom. More have an atom each, from `first` on.
    Free { first: u32, size: u32 },
}

impl Variable {
    /// The statement that it has this value.
    #[inline]
    pub fn is(self, value: usize) -> Lit {
        match self {
            Self::Fixed(fixed) => Lit::constant(fixed as usize == value),
            Self::Free { first, size: 2 } => Lit::of(first as usize).when(value == 1),
            Self::Free { first, .. } => Lit::of(first as usize + value),
        }
    }

    /// Of a variable with three values or more, the two-valued one that is 1 just when it has this value.
    pub fn having(self, value: usize) -> Self {
        debug_assert!(self.values().len() > 2);
        Self::Free { first: self.is(value).atom() as u32, size: 2 }
    }

    /// The values that it can take.
    pub fn values(self) -> std::ops::Range<usize> {
        match self {
            Self::Fixed(fixed) => fixed as usize..fixed as usize + 1,
            Self::Free { size, .. } => 0..size as usize,
        }
    }

    /// The values whose statements are its atoms.
    pub(super) fn atom_values(self) -> std::ops::Range<usize> {
        match self {
            Self::Fixed(_) => 0..0,
            Self::Free { size: 2, .. } => 1..2,
            Self::Free { .. } => self.values(),
        }
    }
}

/// A value for every variable.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Solution(pub(super) Vec<bool>);

impl Solution {
    /// Whether a statement is true.
    #[inline]
    pub fn holds(&self, lit: Lit) -> bool {
        self.0[lit.atom()] == lit.is_positive()
    }

    /// A variable's value.
    #[inline]
    pub fn value(&self, variable: Variable) -> usize {
        variable.values().find(|&value| self.holds(variable.is(value))).unwrap_or(0)
    }

    /// The statement that a variable has the value that it has here.
    #[inline]
    pub fn statement(&self, variable: Variable) -> Lit {
        variable.is(self.value(variable))
    }
}
