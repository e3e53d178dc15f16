//! A set of facts about one step: which modes are marked, and which exits are taken.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

/// A mode or an exit, by its place in a set. All modes come before all exits.
pub type Fact = usize;

/// A set of facts. Sets that meet in one operation have the same capacity.
#[derive(Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Facts(SmallVec<[u64; 8]>);

impl Clone for Facts {
    /// A plain copy, which the derived one is not.
    #[inline]
    fn clone(&self) -> Self {
        Self(SmallVec::from_slice(&self.0))
    }
}

impl Facts {
    pub fn of(capacity: usize, members: impl IntoIterator<Item = Fact>) -> Self {
        let mut facts = Self(SmallVec::from_elem(0, capacity.div_ceil(64)));
        members.into_iter().for_each(|fact| facts.add(fact));
        facts
    }

    #[inline]
    pub fn has(&self, fact: Fact) -> bool {
        self.0[fact / 64] >> (fact % 64) & 1 == 1
    }

    #[inline]
    pub fn add(&mut self, fact: Fact) {
        self.0[fact / 64] |= 1 << (fact % 64);
    }

    #[inline]
    pub fn remove(&mut self, fact: Fact) {
        self.0[fact / 64] &= !(1 << (fact % 64));
    }

    /// Makes `fact` the only member in `range`, or leaves none there.
    #[inline]
    pub fn choose(&mut self, range: &Range<Fact>, fact: Option<Fact>) {
        range.clone().for_each(|other| self.remove(other));
        fact.into_iter().for_each(|fact| self.add(fact));
    }

    /// The first member in a range.
    #[inline]
    pub fn chosen(&self, range: &Range<Fact>) -> Option<Fact> {
        range.clone().find(|&fact| self.has(fact))
    }

    #[inline]
    pub fn is_within(&self, other: &Self) -> bool {
        self.0.iter().zip(&other.0).all(|(ours, theirs)| ours & !theirs == 0)
    }

    #[inline]
    pub fn meets(&self, other: &Self) -> bool {
        self.0.iter().zip(&other.0).any(|(ours, theirs)| ours & theirs != 0)
    }

    /// The members that are in `other` too.
    #[inline]
    pub fn among(&self, other: &Self) -> Self {
        let mut common = self.clone();
        common.0.iter_mut().zip(&other.0).for_each(|(ours, theirs)| *ours &= theirs);
        common
    }

    /// The members, in rising order.
    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = Fact> + '_ {
        self.0.iter().enumerate().flat_map(|(index, &word)| {
            let rests = std::iter::successors(Some(word), |rest| Some(rest & rest.wrapping_sub(1)));
            rests
                .take_while(|&rest| rest != 0)
                .map(move |rest| index * 64 + rest.trailing_zeros() as usize)
        })
    }
}
