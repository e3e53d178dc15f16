//! What the wires of an edge can hold, numbered so that the hot loops never look inside.
//!
//! A valuation gives each wire a value, or [`ANY`] if the subtree below does not care. Under
//! `consistency` a subtree may allow several that must count only once between them, so what is
//! numbered is a *set* of valuations, each with its weight beside the best. Under `likelihood` each
//! set has one member.

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use crate::compiler::tree::{Decomposition, Kind, Node};
use crate::model::Value;

/// Stands for every value of a wire.
pub const ANY: Value = Value::MAX;

crate::index! {
    /// A set of valuations of one edge's wires.
    ValuationId
}

/// A value for each of an edge's wires, with its weight.
pub type Member = (SmallVec<[Value; 12]>, f64);

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
struct Set {
    /// Valuations one after another, sorted.
    values: SmallVec<[Value; 12]>,
    /// The bits of each one's weight. The set is *even*, and has none, if all are 1.
    weights: Box<[u32]>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Valuations {
    width: usize,
    sets: IndexSet<Set, FxBuildHasher>,
    /// How many of them are not even, and how many may be.
    uneven: usize,
    most_uneven: usize,
}

impl Valuations {
    pub fn new(width: usize, most_uneven: usize) -> Self {
        Self { width, most_uneven, ..Self::default() }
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
        self.uneven = 0;
    }

    /// The even set of these valuations, which come one after another.
    pub fn even(&mut self, values: impl Iterator<Item = Value>) -> ValuationId {
        let set = Set { values: values.collect(), weights: Box::default() };
        ValuationId::new(self.sets.insert_full(set).0)
    }

    pub fn width(&self) -> usize {
        self.width
    }

    /// The values of a set that has one member.
    #[inline]
    pub fn only(&self, id: ValuationId) -> &[Value] {
        &self.sets[id.index()].values
    }

    pub fn members(&self, id: ValuationId) -> impl Iterator<Item = (&[Value], f64)> {
        let Set { values, weights } = &self.sets[id.index()];
        let weight = |nth| weights.get(nth).map_or(1.0, |&bits| f32::from_bits(bits).into());
        let count = values.len().checked_div(self.width).unwrap_or(1);
        (0..count).map(move |nth| (&values[nth * self.width..][..self.width], weight(nth)))
    }

    /// Visits sets, each with a factor, that add up to these members. That is one set, while the
    /// edge has room for it. After that it is nested even sets, which give each valuation its true
    /// weight, but count two of them where another subtree favours the lighter one.
    pub fn split(
        &mut self,
        members: &mut SmallVec<[Member; 1]>,
        mut visit: impl FnMut(ValuationId, f64),
    ) {
        members.sort_unstable_by(|a, b| a.0.cmp(&b.0).then(b.1.total_cmp(&a.1)));
        members.dedup_by(|a, b| a.0 == b.0);
        let above = |level: f64| members.iter().filter(move |member| member.1 > level);
        let values = |level| above(level).flat_map(|member| member.0.iter().copied());
        let best = members.iter().fold(0.0, |best, member| member.1.max(best));
        if members.iter().any(|member| member.1 < best) {
            // Rounding lets equal weights that were multiplied in another order be one set.
            let bits = |member: &Member| (((member.1 / best).max(1e-30) as f32).to_bits() + 4) & !7;
            let set =
                Set { values: values(0.0).collect(), weights: members.iter().map(bits).collect() };
            if self.uneven < self.most_uneven || self.sets.contains(&set) {
                let (id, new) = self.sets.insert_full(set);
                self.uneven += usize::from(new);
                return visit(ValuationId::new(id), best);
            }
        }
        let mut below = 0.0;
        while let Some(level) = above(below).map(|member| member.1).reduce(f64::min) {
            visit(self.even(values(below)), level - below);
            below = level;
        }
    }
}

/// Which valuations of a node's two children agree, and what the node's own edge then holds.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Matching {
    /// The places, on the left and on the right, of each wire that both children have.
    shared: SmallVec<[[usize; 2]; 4]>,
    /// The same for each of the node's own wires, which one child may lack.
    own: SmallVec<[[Option<usize>; 2]; 4]>,
    /// By left valuation.
    matches: Vec<Matches>,
    /// Whether the factor of any match is not 1.
    pub scaled: bool,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
struct Matches {
    /// How many of the right valuations have been tried.
    tried: usize,
    found: SmallVec<[Match; 2]>,
}

/// A right valuation that agrees with a left one.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Match {
    pub right: ValuationId,
    pub own: ValuationId,
    /// The best weight on which the two agree.
    pub factor: f32,
}

impl Matching {
    pub fn of(tree: &Decomposition, node: &Node) -> Self {
        let Kind::Join { children, .. } = node.kind else { return Self::default() };
        let (own, [left, right]) =
            (&node.wires, children.map(|child| &tree.nodes[child].wires[..]));
        let places = |wire| [left, right].map(|side| side.binary_search(wire).ok());
        let both = |wire| Some([places(wire)[0]?, places(wire)[1]?]);
        let shared = left.iter().filter_map(both).collect();
        Self { shared, own: own.iter().map(places).collect(), ..Self::default() }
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

    /// Those of a left valuation that has been prepared.
    #[inline]
    pub fn matches(&self, left: ValuationId) -> &[Match] {
        &self.matches[left].found
    }

    fn extend(&mut self, id: ValuationId, [left, right]: [&Valuations; 2], own: &mut Valuations) {
        self.matches.resize_with(left.len(), Matches::default);
        let mut members = SmallVec::new();
        for other in (self.matches[id].tried..right.len()).map(ValuationId::new) {
            members.clear();
            for (a, on_left) in left.members(id) {
                let agrees = |(b, _): &(&[Value], f64)| {
                    self.shared.iter().all(|&[i, j]| a[i] == b[j] || a[i].max(b[j]) == ANY)
                };
                for (b, on_right) in right.members(other).filter(agrees) {
                    let value = |&[i, j]: &[Option<usize>; 2]| {
                        i.map_or(ANY, |i| a[i]).min(j.map_or(ANY, |j| b[j]))
                    };
                    members.push((self.own.iter().map(value).collect(), on_left * on_right));
                }
            }
            if !members.is_empty() {
                own.split(&mut members, |own, factor| {
                    self.scaled |= factor != 1.0;
                    let factor = (factor as f32).max(f32::MIN_POSITIVE);
                    self.matches[id].found.push(Match { right: other, own, factor });
                });
            }
        }
        self.matches[id].tried = right.len();
    }
}
