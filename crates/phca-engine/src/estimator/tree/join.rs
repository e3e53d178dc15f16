//! A node with two children: listing its products, and passing weights up and down through them.

use serde::{Deserialize, Serialize};

use super::edge::{Class, Edge, Renumbering, UNMAPPED, Value, ValueId, ValueSum};
use super::table::{Key, Product, Slots, Table};
use super::tuning::{MAX_CLASSES, Tuning};
use super::valuations::{Matching, ValuationId};
use super::wide::Likely;
use crate::compiler::tree::NodeId;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Join {
    pub children: [NodeId; 2],
    pub valuations: Box<Matching>,
    /// Set if it is wide.
    pub likely: Option<Box<Likely>>,
    /// How many of each child's values the listed entries have products for.
    pub known: [usize; 2],
}

/// Working space for listing products.
#[derive(Debug, Clone, Default)]
pub struct Listing {
    pub own: Slots,
    right: Slots,
    /// The left child's values in order of class.
    left: Vec<ValueId>,
}

/// Finds an edge's values by class and valuation, and adds those that it lacks.
pub struct ValueIndex<'a> {
    slots: &'a mut [u32],
    values: &'a mut Vec<Value>,
}

#[inline(always)]
fn slot(class: Class, valuation: ValuationId) -> usize {
    valuation.index() * MAX_CLASSES + usize::from(class)
}

fn fill<'a>(slots: &'a mut Slots, edge: &Edge) -> &'a mut [u32] {
    let slots = slots.reserve(edge.valuations.len() * MAX_CLASSES);
    (1..).zip(&edge.values).for_each(|(id, value)| slots[slot(value.class, value.valuation)] = id);
    slots
}

fn wipe(slots: &mut [u32], values: &[Value]) {
    values.iter().for_each(|value| slots[slot(value.class, value.valuation)] = 0);
}

impl<'a> ValueIndex<'a> {
    pub fn new(slots: &'a mut Slots, edge: &'a mut Edge) -> Self {
        Self { slots: fill(slots, edge), values: &mut edge.values }
    }

    #[inline(always)]
    pub fn get(&mut self, class: Class, valuation: ValuationId) -> ValueId {
        let known = &mut self.slots[slot(class, valuation)];
        if *known == 0 {
            self.values.push(Value::new(class, valuation));
            *known = self.values.len() as u32;
        }
        ValueId(*known - 1)
    }
}

impl Drop for ValueIndex<'_> {
    fn drop(&mut self) {
        wipe(self.slots, self.values);
    }
}

impl Join {
    /// Whether the products are out of date with the table or with the children's values.
    #[inline(always)]
    pub fn is_stale(&self, table: &Table, [left, right]: [&Edge; 2]) -> bool {
        !table.promoted.is_empty() || self.known != [left.values.len(), right.values.len()]
    }

    /// Follows its children's removals of values, and says whether there were any.
    #[inline(always)]
    pub fn take_renumberings(&mut self, table: &mut Table, children: [&mut Edge; 2]) -> bool {
        let mut any = false;
        for (side, child) in children.into_iter().enumerate() {
            if child.renumbered.is_some()
                && let Some(renumbering) = child.renumbered.take()
            {
                self.renumber(table, side, &renumbering);
                any = true;
            }
        }
        any
    }

    #[inline(never)]
    fn renumber(
        &mut self,
        table: &mut Table,
        side: usize,
        Renumbering { ids, valuations }: &Renumbering,
    ) {
        table.products.retain_mut(|product| {
            let value = if side == 0 { &mut product.left } else { &mut product.right };
            ids[*value as usize].inspect(|id| *value = id.0).is_some()
        });
        self.known[side] = ids[..self.known[side]].iter().flatten().count();
        self.likely.iter_mut().for_each(|likely| likely.renumber(side, ids));
        if *valuations {
            self.valuations.forget();
        }
    }

    /// Adds the missing products that weigh at least `floor`, up to about `most` in all, and returns
    /// the weight of the rest. With no floor, the list serves for any row.
    pub fn list(
        &mut self,
        table: &mut Table,
        own: &mut Edge,
        [left, right]: [&Edge; 2],
        (floor, most): (f64, usize),
        space: &mut Listing,
    ) -> f64 {
        let mut starts = [0; MAX_CLASSES + 2];
        let wanted = |value: &Value| floor == 0.0 || value.weight > 0.0;
        for value in left.values.iter().filter(|value| wanted(value)) {
            starts[usize::from(value.class) + 2] += 1;
            self.valuations.prepare(
                value.valuation,
                [&left.valuations, &right.valuations],
                &mut own.valuations,
            );
        }
        (2..starts.len()).for_each(|class| starts[class] += starts[class - 1]);
        space.left.resize(left.values.len(), ValueId(0));
        for (id, value) in (0..).zip(&left.values).filter(|(_, value)| wanted(value)) {
            let at = &mut starts[usize::from(value.class) + 1];
            (space.left[*at], *at) = (ValueId(id), *at + 1);
        }
        let rights = fill(&mut space.right, right);
        let mut index = ValueIndex::new(&mut space.own, own);
        let counts = [left.values.len(), right.values.len()];
        let old = table.listed.len();
        table.listed.append(&mut table.promoted);
        let mut dropped = 0.0;
        let from = if self.known == counts { old } else { 0 };
        for (at, &entry) in table.listed.iter().enumerate().skip(from) {
            let (key, weight) = (table.keys[entry], table.weights[entry]);
            let known = if at < old { self.known } else { [0, 0] };
            for &l in &space.left[starts[key.left as usize]..starts[key.left as usize + 1]] {
                let half = weight * left.values[l].weight;
                // Under a floor, the right child's weights are at most 1.
                if half < floor || table.products.len() >= most {
                    dropped += if l.index() >= known[0] { half } else { 0.0 };
                    continue;
                }
                for found in self.valuations.matches(left.values[l].valuation) {
                    let Some(r) = rights[slot(key.right, found.right)].checked_sub(1) else {
                        continue;
                    };
                    let whole = half * right.values[r as usize].weight * f64::from(found.factor);
                    if l.index() < known[0] && (r as usize) < known[1] {
                        continue;
                    }
                    if whole < floor {
                        dropped += whole;
                    } else {
                        let product = Product::new(entry, index.get(key.own, found.own), l.0, r);
                        table.products.push(Product { from: found.factor.to_bits(), ..product });
                    }
                }
            }
        }
        wipe(rights, &right.values);
        self.known = counts;
        dropped
    }
}

/// Weighs each product, and adds it to its value.
#[inline(always)]
pub fn collect(
    table: &mut Table,
    scaled: bool,
    own: &mut [ValueSum],
    [left, right]: [&[Value]; 2],
) {
    let below = |product: &Product| {
        left[product.left as usize].weight * right[product.right as usize].weight
    };
    if scaled {
        table.collect(own, |product| below(product) * f64::from(f32::from_bits(product.from)));
    } else {
        table.collect(own, below);
    }
}

/// Turns each product's weight into its probability, and adds that to the children's values and to
/// the next table.
#[inline(always)]
pub fn distribute(table: &mut Table, own: &[Value], floor: f64, [left, right]: [&mut [Value]; 2]) {
    table.distribute(own, floor, |product, probability| {
        left[product.left as usize].probability += probability;
        right[product.right as usize].probability += probability;
    });
}

#[inline(always)]
pub fn sum_insides(table: &Table, own: &mut Edge, [left, right]: [&Edge; 2], tuning: &Tuning) {
    let (left, right) = (&left.merging.sides[..], &right.merging.sides[..]);
    own.sum_side(
        |sides| &mut sides.inside,
        (table, tuning),
        #[inline(always)]
        |product| {
            let both = left[product.left as usize].inside + right[product.right as usize].inside;
            (product.value.0, both)
        },
    );
}

#[inline(always)]
pub fn sum_right_outsides(
    table: &Table,
    [own, left]: [&Edge; 2],
    right: &mut Edge,
    tuning: &Tuning,
) {
    let left = &left.merging.sides[..];
    right.sum_side(
        |sides| &mut sides.outside,
        (table, tuning),
        #[inline(always)]
        |product| {
            let above = own.merging.mean(&own.values[product.value]).outside;
            (product.right, above + left[product.left as usize].inside)
        },
    );
}

/// The right edge has been settled by now, so its classes stand for its values.
#[inline(always)]
pub fn sum_left_outsides(
    table: &Table,
    [own, right]: [&Edge; 2],
    left: &mut Edge,
    tuning: &Tuning,
) {
    left.sum_side(
        |sides| &mut sides.outside,
        (table, tuning),
        #[inline(always)]
        |product| {
            let above = own.merging.mean(&own.values[product.value]).outside;
            (product.left, above + right.merging.mean(&right.values[product.right as usize]).inside)
        },
    );
}

pub fn link(table: &mut Table, own: &Edge, [left, right]: [&Edge; 2], slots: &mut Slots) {
    table.link([left.rarity.len(), right.rarity.len()], slots, |product| {
        let own = own.values[product.value].next;
        let (left, right) =
            (left.values[product.left as usize].next, right.values[product.right as usize].next);
        ((own | left | right) < UNMAPPED).then_some(Key { own, left: left.into(), right })
    });
}

/// The probability of the rarest class of an entry.
#[inline(always)]
pub fn rarest(key: Key, [own, left, right]: [&[f64]; 3]) -> f64 {
    let of = |rarities: &[f64], class: usize| rarities.get(class).copied().unwrap_or(0.0);
    1.0 / of(own, key.own.into()).max(of(left, key.left as usize)).max(of(right, key.right.into()))
}
