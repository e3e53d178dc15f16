//! Differences from the leader, numbered so that what was worked out for one is used again.

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::{Beams, Frame, NONE, ORDINARY};
use crate::compiler::{SiteId, UnitId};
use crate::estimator::cost::mix;
use crate::estimator::slice::{Sites, Slice, Trial, UnitState};

crate::index! {
    /// A difference.
    DifferenceId,
    /// A memo.
    MemoId
}

/// A trial that reaches more sites than this will seldom meet the same situation twice.
const MAX_RECURRING_SITES: usize = 6;

/// Pairs of a unit and a state, sorted by unit.
pub type Changes = SmallVec<[(UnitId, UnitState); 2]>;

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
    pub difference: DifferenceId,
    /// Whether it is in the leader's state again.
    pub rejoins: bool,
    /// Whether it has the faults that its parent has.
    pub same_faults: bool,
    /// The cost of the move, less that of the leader's.
    pub cost: f64,
}

/// What is known of a difference in one situation.
#[derive(Debug, Clone)]
pub struct Memo {
    pub trial: Trial,
    /// Best first.
    pub children: SmallVec<[Child; 1]>,
    /// How far from the best child the list goes. Negative if it is yet to be made.
    pub slack: f64,
    pub reach: Reach,
    /// What it costs to enter the faults that it adds.
    pub faults: f64,
    /// How far behind the leader it is followed. Infinite at an exhaustive site.
    pub limit: f64,
    /// Its territory if that is one site, or `NONE`.
    pub lone: SiteId,
    /// Whether it is kept for when its situation comes back.
    filed: bool,
}

impl Default for Memo {
    fn default() -> Self {
        let (trial, children, reach) = Default::default();
        Self {
            trial,
            children,
            slack: -1.0,
            reach,
            faults: 0.0,
            limit: 0.0,
            lone: SiteId::NONE,
            filed: true,
        }
    }
}

#[derive(Debug, Clone)]
pub struct Differences {
    pub all: IndexSet<Difference, FxBuildHasher>,
    /// The first is blank, and stands for every difference that is yet to be tried.
    memos: Vec<Memo>,
    /// By difference, its latest memo.
    latest: Vec<MemoId>,
    /// By a digest of a difference and a situation, the memo that was made for them.
    filed: FxHashMap<u64, MemoId>,
    /// By two differences, their union.
    unions: FxHashMap<(DifferenceId, DifferenceId), DifferenceId>,
    /// While the next step's rivals are gathered, where each difference is if it is among them.
    pub positions: Vec<u32>,
    /// About how many bytes it holds.
    pub bytes: usize,
}

impl Default for Differences {
    fn default() -> Self {
        let (all, latest, filed, unions, positions) = Default::default();
        Self { all, memos: vec![Memo::default()], latest, filed, unions, positions, bytes: 0 }
    }
}

/// The masks of the sites that a trial reaches: those already in its territory, and those new to it.
#[derive(Debug, Clone, Copy, Default)]
pub struct Reach(pub [u64; 2]);

impl Reach {
    pub fn of(held: &[SiteId], reached: &[SiteId]) -> Self {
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
pub fn mask(sites: &[SiteId]) -> u64 {
    sites.iter().fold(0, |mask, site| mask | 1 << (site.0 % 64))
}

impl Differences {
    pub fn number(&mut self, difference: Difference) -> DifferenceId {
        let bytes = 2 * size_of::<Difference>()
            + size_of_val(&*difference.changes)
            + size_of_val(&*difference.sites);
        let (index, new) = self.all.insert_full(difference);
        if new {
            self.bytes += bytes;
            self.latest.push(MemoId(0));
            self.positions.push(NONE);
        }
        DifferenceId::new(index)
    }

    #[inline]
    pub fn get(&self, number: DifferenceId) -> &Difference {
        &self.all[number.index()]
    }

    /// The number of two differences taken together.
    pub fn unite(&mut self, first: DifferenceId, second: DifferenceId) -> DifferenceId {
        if let Some(&known) = self.unions.get(&(first, second)) {
            return known;
        }
        let union = self.number(Difference::union([self.get(first), self.get(second)]));
        self.unions.insert((first, second), union);
        self.bytes += 24;
        union
    }

    #[inline]
    pub fn memo(&self, number: DifferenceId) -> &Memo {
        &self.memos[self.latest[number]]
    }

    /// Gives the latest memo its children, listed out to `slack`.
    pub fn set_children(
        &mut self,
        number: DifferenceId,
        children: SmallVec<[Child; 1]>,
        slack: f64,
    ) {
        let memo = &mut self.memos[self.latest[number]];
        self.bytes = self.bytes + size_of_val(&*children) - size_of_val(&*memo.children);
        (memo.children, memo.slack) = (children, slack);
    }

    #[inline]
    pub fn trial(&self, number: DifferenceId) -> &Trial {
        &self.memo(number).trial
    }

    /// Brings a difference's memo up to date, by a new trial unless the situation was met before.
    #[inline(never)]
    pub fn try_again(&mut self, number: DifferenceId, slice: &mut Slice, beams: &Beams) {
        let (Difference { changes, sites }, latest) =
            (&self.all[number.index()], &mut self.latest[number]);
        let last = &self.memos[*latest];
        let exhaustive = slice.is_exhaustive(sites);
        // It most likely reaches the same sites as it last did.
        let likely = if last.trial.sites.is_empty() { sites } else { &last.trial.sites };
        let key = (!exhaustive && likely.len() <= MAX_RECURRING_SITES)
            .then(|| mix(slice.situation(likely), number.0.into()));
        let known = key.and_then(|key| self.filed.get(&key));
        if let Some(&known) = known.filter(|&&at| slice.is_current(&self.memos[at].trial)) {
            return *latest = known;
        }
        if last.filed {
            *latest = MemoId::new(self.memos.len());
            self.memos.push(Memo::default());
            self.bytes += size_of::<Memo>() + 32;
        }
        self.filed.extend(key.map(|key| (key, *latest)));
        let memo = &mut self.memos[*latest];
        let patience = if exhaustive { f64::INFINITY } else { beams.joint + ORDINARY };
        self.bytes -= memo.trial.bytes();
        slice.try_changes(changes, sites, patience, &mut memo.trial);
        self.bytes += memo.trial.bytes();
        (memo.slack, memo.filed) = (-1.0, key.is_some());
        memo.lone = if let [site] = sites[..] { site } else { SiteId::NONE };
        memo.reach = Reach::of(sites, memo.trial.reach());
        memo.faults = slice.cost_of_new_faults(changes);
        memo.limit = if exhaustive {
            f64::INFINITY
        } else {
            beams.limit(memo.faults, slice.width(&memo.trial.sites))
        };
    }

    /// A table of only the differences that these frames use, which are renumbered to match.
    pub fn used_by<'a>(&self, frames: impl IntoIterator<Item = &'a mut Frame>) -> Self {
        let mut used = Self::default();
        let mut renumbered = vec![DifferenceId::NONE; self.all.len()];
        for rival in frames.into_iter().flat_map(|frame| &mut frame.rivals) {
            let number = &mut renumbered[rival.difference];
            if *number == DifferenceId::NONE {
                *number = used.number(self.get(rival.difference).clone());
            }
            rival.difference = *number;
        }
        used
    }
}

impl Difference {
    pub fn state_of(&self, unit: UnitId) -> Option<UnitState> {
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
