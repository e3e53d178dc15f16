//! A node's products for one pass, and the values of its edge that they make.
//!
//! A list is made again only when the node's entries, its leaf's moves or its children's values
//! have changed. On a quiet plant most lists serve for many steps, and a pass is only arithmetic.

use std::ops::Range;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::sums::{self, Member};
use super::table::{Class, EntryId};
use crate::estimator::tree::ValuationId;

crate::index! {
    /// One of a list's products.
    ProductId,
    /// One of a list's values.
    ValueId
}

/// An entry of the node's table, with a move of its leaf or with a value of each child.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Product {
    /// The cost of the move, or of summing over wires at a join.
    pub factor: f64,
    /// After the upward pass, the least cost of all below the edge with it. After the downward
    /// pass, that of the whole plant.
    pub cost: f64,
    pub entry: EntryId,
    pub value: ValueId,
    /// The children's values. At a leaf, the first is the next state.
    pub below: [u32; 2],
    /// The entry that it became when the list last took a step, or `NONE`.
    pub target: EntryId,
    /// Whether it is part of a history that must be kept.
    pub needed: bool,
}

/// A class, with what the edge's wires carry at this step.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Value {
    /// The least cost of what is below the edge, and that of the whole plant.
    pub inside: f64,
    pub cost: f64,
    /// Digests of the next states that give those: below the edge, and in the whole plant.
    pub digests: [u64; 2],
    /// The products that give those: of this node, and of its parent.
    pub best: ProductId,
    pub above: ProductId,
    pub class: Class,
    /// Its class at the next step, or `NONE` if it is dropped.
    pub next: Class,
    pub valuation: ValuationId,
    /// Where its members are, if it is a sum.
    members: [u32; 2],
    /// Whether its best history is needed below the edge, and above it.
    pub needs_inside: bool,
    pub needs_outside: bool,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct List {
    pub products: Vec<Product>,
    /// In order of class.
    pub values: Vec<Value>,
    members: Vec<Member>,
    /// By class, where its values begin.
    starts: Vec<u32>,
    /// Whether it still serves.
    pub is_current: bool,
    /// Whether its products' targets still serve.
    pub is_linked: bool,
    /// If values were left out for their cost, the least cost that any had by the last step's outlook.
    pub pruned: Option<f64>,
}

/// Makes a list from products that come in order of class.
#[derive(Debug, Clone, Default)]
pub struct Builder {
    pub list: List,
    /// By valuation, its latest value that is no sum.
    plain: Vec<ValueId>,
    sums: FxHashMap<u64, ValueId>,
}

impl Value {
    pub fn is_sum(&self) -> bool {
        self.members[0] < self.members[1]
    }
}

impl List {
    #[inline]
    pub fn of_class(&self, class: u32) -> Range<usize> {
        let start =
            |class| self.starts.get(class as usize).map_or(self.values.len(), |&at| at as usize);
        start(class)..start(class + 1)
    }

    pub fn members(&self, value: &Value) -> &[Member] {
        &self.members[value.members[0] as usize..value.members[1] as usize]
    }

    /// Gives each product the cost that `cost_of` does, and each value the least of its products'.
    #[inline(always)]
    pub fn collect(&mut self, cost_of: impl Fn(&Product) -> f64) {
        let values = &mut self.values[..];
        values.iter_mut().for_each(|value| (value.inside, value.cost) = (f64::MAX, f64::INFINITY));
        for (id, product) in ProductId::enumerate(&mut self.products) {
            product.cost = cost_of(product);
            let value = &mut values[product.value];
            if product.cost < value.inside {
                (value.inside, value.best) = (product.cost, id);
            }
        }
    }

    /// Removes the values that fail a test, with their products.
    pub fn retain(&mut self, is_kept: impl Fn(&Value) -> bool) {
        let mut fresh = (0..).map(ValueId);
        let ids: Vec<_> = self.values.iter().map(|v| is_kept(v).then(|| fresh.next())?).collect();
        self.values.retain(is_kept);
        self.products.retain_mut(|p| ids[p.value].inspect(|&id| p.value = id).is_some());
        self.index();
    }

    fn index(&mut self) {
        self.starts.clear();
        for (at, value) in (0..).zip(&self.values) {
            self.starts.resize(value.class.index() + 1, at);
        }
    }

    /// Whether a parent's list that was made for one serves for the other.
    pub fn has_values_of(&self, other: &Self) -> bool {
        let same = |(a, b): (&Value, &Value)| {
            (a.class, a.valuation) == (b.class, b.valuation) && self.members(a) == other.members(b)
        };
        self.values.len() == other.values.len() && self.values.iter().zip(&other.values).all(same)
    }
}

impl Builder {
    pub fn clear(&mut self) {
        let List { products, values, members, .. } = &mut self.list;
        (_, _, _) = (products.clear(), values.clear(), members.clear());
        self.list.pruned = None;
        self.sums.clear();
    }

    /// The value with these members, which has none unless it is a sum.
    #[inline(always)]
    pub fn value(&mut self, class: Class, valuation: ValuationId, members: &[Member]) -> ValueId {
        let list = &mut self.list;
        let known = if members.is_empty() {
            if self.plain.len() <= valuation.index() {
                self.plain.resize(valuation.index() + 1, ValueId::NONE);
            }
            &mut self.plain[valuation]
        } else {
            self.sums.entry(sums::digest(class, valuation, members)).or_insert(ValueId::NONE)
        };
        let is_same = |value: &Value| (value.class, value.valuation) == (class, valuation);
        let fits = |value: &Value| is_same(value) && value.is_sum() != members.is_empty();
        if !list.values.get(known.index()).is_some_and(fits) {
            *known = ValueId::new(list.values.len());
            let first = list.members.len() as u32;
            list.members.extend_from_slice(members);
            list.values.push(Value {
                inside: 0.0,
                cost: 0.0,
                digests: [0; 2],
                best: ProductId::NONE,
                above: ProductId::NONE,
                class,
                next: Class::NONE,
                valuation,
                members: [first, list.members.len() as u32],
                needs_inside: false,
                needs_outside: false,
            });
        }
        *known
    }

    #[inline(always)]
    pub fn push(&mut self, entry: EntryId, value: ValueId, below: [u32; 2], factor: f64) {
        let (cost, target, needed) = (0.0, EntryId::NONE, false);
        self.list.products.push(Product { factor, cost, entry, value, below, target, needed });
    }

    /// Puts the new list in the place of an old one, which it keeps until it is cleared.
    pub fn replace(&mut self, old: &mut List) {
        self.list.index();
        (self.list.is_current, self.list.is_linked) = (true, false);
        std::mem::swap(&mut self.list, old);
    }
}
