//! Differences from the leader, numbered so that what was worked out for one is used again.

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::Frame;
use crate::compiler::NONE;
use crate::estimator::slice::{Sites, Trial};

/// Pairs of a unit and a state, sorted by unit.
pub type Changes = SmallVec<[(u32, u32); 2]>;

/// Another way that a connected piece of the plant might be.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Difference {
    /// The units that are not in the leader's state now.
    pub changes: Changes,
    /// Its territory: every site at which its history has ever differed from the leader's. The
    /// costs of differences with disjoint territories add exactly.
    pub sites: Sites,
}

/// What a difference can become at the next step.
#[derive(Debug, Clone, Copy)]
pub struct Child {
    pub difference: u32,
    /// Whether it is in the leader's state again.
    pub rejoins: bool,
    /// The cost of the move, less that of the leader's.
    pub cost: f64,
    /// Its probability, given its parent.
    pub share: f64,
}

/// What is known of a difference while nothing changes in the sites that it reaches.
#[derive(Debug, Clone)]
pub struct Memo {
    pub trial: Trial,
    /// Best first.
    pub children: SmallVec<[Child; 1]>,
    /// How far from the best child the list goes. Negative if it is yet to be made.
    pub slack: f64,
    pub exhaustive: bool,
    pub reach: Reach,
}

#[derive(Debug, Clone, Default)]
pub struct Differences {
    pub all: IndexSet<Difference, FxBuildHasher>,
    pub memos: Vec<Memo>,
    /// While the next step's rivals are gathered, where each difference is if it is among them.
    pub positions: Vec<u32>,
}

/// The masks of the sites that a trial reaches: those already in its territory, and those new to it.
#[derive(Debug, Clone, Copy, Default)]
pub struct Reach(pub [u64; 2]);

impl Reach {
    pub fn of(held: &[u32], reached: &[u32]) -> Self {
        let mut masks = [0; 2];
        reached.iter().for_each(|site| {
            masks[usize::from(held.binary_search(site).is_err())] |= mask(&[*site])
        });
        Self(masks)
    }

    /// False if the two cannot meet at a site that is new to either.
    pub fn may_meet(self, other: Self) -> bool {
        let sought = self.sought();
        (sought[0] & other.0[0]) | (sought[1] & other.0[1]) != 0
    }

    /// Where holders and newcomers could be its partners. Two holders of a site exclude each other.
    pub fn sought(self) -> [u64; 2] {
        [self.0[1], self.0[0] | self.0[1]]
    }
}

/// Sites folded into one word. Sets whose masks are disjoint are disjoint.
#[inline]
pub fn mask(sites: &[u32]) -> u64 {
    sites.iter().fold(0, |mask, site| mask | 1 << (site % 64))
}

impl Differences {
    pub fn number(&mut self, difference: Difference) -> u32 {
        let (index, new) = self.all.insert_full(difference);
        if new {
            self.memos.push(Memo {
                trial: Trial::default(),
                children: SmallVec::new(),
                slack: -1.0,
                exhaustive: false,
                reach: Reach::default(),
            });
            self.positions.push(NONE);
        }
        index as u32
    }

    #[inline]
    pub fn get(&self, number: u32) -> &Difference {
        &self.all[number as usize]
    }

    #[inline]
    pub fn trial(&self, number: u32) -> &Trial {
        &self.memos[number as usize].trial
    }

    /// A table of only the differences that these frames use, which are renumbered to match.
    pub fn used_by<'a>(&self, frames: impl IntoIterator<Item = &'a mut Frame>) -> Self {
        let mut used = Self::default();
        let mut renumbered = vec![NONE; self.all.len()];
        for rival in frames.into_iter().flat_map(|frame| &mut frame.rivals) {
            let number = &mut renumbered[rival.difference as usize];
            if *number == NONE {
                *number = used.number(self.get(rival.difference).clone());
            }
            rival.difference = *number;
        }
        used
    }
}

impl Difference {
    pub fn state_of(&self, unit: u32) -> Option<u32> {
        self.changes
            .binary_search_by_key(&unit, |change| change.0)
            .ok()
            .map(|at| self.changes[at].1)
    }

    /// Differences with disjoint territories, taken together.
    pub fn union<'a>(members: impl IntoIterator<Item = &'a Self>) -> Self {
        let mut union = Self::default();
        for member in members {
            union.changes.extend_from_slice(&member.changes);
            union.sites.extend_from_slice(&member.sites);
        }
        union.changes.sort_unstable();
        union.sites.sort_unstable();
        union
    }
}
