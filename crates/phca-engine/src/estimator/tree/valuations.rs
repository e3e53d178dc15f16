//! What the wires of an edge can hold, numbered so that the hot loops never look inside.
//!
//! A valuation gives each wire a value, or [`ANY`] if the subtree below does not care. Under
//! `consistency` a subtree may allow several that must count only once between them, so what is
//! numbered is a *set* of valuations. Under `likelihood` each set has one member.

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use crate::compiler::tree::WireId;
use crate::model::Value;

/// Stands for every value of a wire.
pub const ANY: Value = Value::MAX;

crate::index! {
    /// A set of valuations of one edge's wires.
    ValuationId
}

/// Valuations one after another, sorted.
type Set = SmallVec<[Value; 12]>;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Valuations {
    width: usize,
    sets: IndexSet<Set, FxBuildHasher>,
}

impl Valuations {
    pub fn new(width: usize) -> Self {
        Self { width, sets: IndexSet::default() }
    }

    pub fn len(&self) -> usize {
        self.sets.len()
    }

    /// Whether its edge has no wires.
    pub fn is_trivial(&self) -> bool {
        self.width == 0
    }

    pub fn clear(&mut self) {
        self.sets.clear();
    }

    pub fn one(&mut self, valuation: impl Iterator<Item = Value>) -> ValuationId {
        ValuationId::new(self.sets.insert_full(valuation.collect()).0)
    }

    pub fn members(&self, id: ValuationId) -> impl Iterator<Item = &[Value]> {
        let set = &self.sets[id.index()];
        set.chunks(self.width.max(1)).chain(set.is_empty().then_some(&[][..]))
    }

    /// The set of these valuations, unless there are none.
    pub fn set(&mut self, members: &mut [Set]) -> Option<ValuationId> {
        members.sort_unstable();
        let distinct = members.chunk_by(|a, b| a == b).flat_map(|same| same[0].iter().copied());
        (!members.is_empty()).then(|| self.one(distinct))
    }

    pub fn union(&mut self, sets: impl Iterator<Item = ValuationId>) -> Option<ValuationId> {
        let mut members: Vec<_> =
            sets.flat_map(|id| self.members(id)).map(Set::from_slice).collect();
        self.set(&mut members)
    }
}

/// Which valuations of a node's two children agree, and what the node's own edge then holds.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Join {
    /// The places, on the left and on the right, of each wire that both children have.
    shared: SmallVec<[[usize; 2]; 4]>,
    /// The same for each of the node's own wires, which one child may lack.
    own: SmallVec<[[Option<usize>; 2]; 4]>,
    /// By left valuation.
    matches: Vec<Matches>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
struct Matches {
    /// How many of the right valuations have been tried.
    tried: usize,
    /// Each that agrees, with the node's own.
    found: SmallVec<[[ValuationId; 2]; 2]>,
}

impl Join {
    pub fn new(own: &[WireId], left: &[WireId], right: &[WireId]) -> Self {
        let places = |wire| [left, right].map(|side| side.binary_search(wire).ok());
        let both = |wire| Some([places(wire)[0]?, places(wire)[1]?]);
        let shared = left.iter().filter_map(both).collect();
        Self { shared, own: own.iter().map(places).collect(), matches: Vec::new() }
    }

    /// Must be called when any of the three edges numbers its valuations afresh.
    pub fn forget(&mut self) {
        self.matches.clear();
    }

    /// Works out a left valuation's matches, if it has not been tried with all on the right.
    #[inline]
    pub fn prepare(&mut self, id: ValuationId, sides: [&Valuations; 2], own: &mut Valuations) {
        if self.matches.get(id.index()).is_none_or(|known| known.tried < sides[1].len()) {
            self.extend(id, sides, own);
        }
    }

    /// The right valuations that agree with a prepared left one, each with the node's own.
    #[inline]
    pub fn matches(&self, left: ValuationId) -> &[[ValuationId; 2]] {
        &self.matches[left].found
    }

    fn extend(&mut self, id: ValuationId, [left, right]: [&Valuations; 2], own: &mut Valuations) {
        self.matches.resize_with(left.len(), Matches::default);
        let mut members = SmallVec::<[Set; 1]>::new();
        for other in (self.matches[id].tried..right.len()).map(ValuationId::new) {
            members.clear();
            for a in left.members(id) {
                let agrees = |b: &&[Value]| {
                    self.shared.iter().all(|&[i, j]| a[i] == b[j] || a[i].max(b[j]) == ANY)
                };
                for b in right.members(other).filter(agrees) {
                    let value = |&[i, j]: &[Option<usize>; 2]| {
                        i.map_or(ANY, |i| a[i]).min(j.map_or(ANY, |j| b[j]))
                    };
                    members.push(self.own.iter().map(value).collect());
                }
            }
            self.matches[id].found.extend(own.set(&mut members).map(|joined| [other, joined]));
        }
        self.matches[id].tried = right.len();
    }
}
