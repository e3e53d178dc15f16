//! A node with two children: listing its products, and leaving out the dearest where it has too many.
//!
//! Sums, and all the values of a wide join, are too many to carry. So a product is left out if its
//! *prospect*, which is its cost with the last step's cost of the rest of the plant, is more than a
//! *gap* above the best. The gap is widened when the best history turns out to have had a poor prospect.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::list::{Builder, List, Value, ValueId};
use super::sums::{self, Members, SUMMED};
use super::table::{EntryId, Table};
use super::tuning::{CLOSE_SUMS, MOST_SUMS, MOST_WIDE};
use crate::compiler::tree::NodeId;
use crate::estimator::tree::{Matching, ValuationId, Valuations};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Join {
    pub children: [NodeId; 2],
    pub matching: Matching,
    /// Whether its edge has too many valuations to carry them all.
    pub is_wide: bool,
}

/// Finds the right child's values by class and valuation. It is empty between uses.
#[derive(Debug, Clone, Default)]
pub struct Index {
    firsts: Vec<ValueId>,
    /// By value, the next with the same class and valuation.
    nexts: Vec<ValueId>,
}

impl Value {
    pub fn prospect(&self, table: &Table) -> f64 {
        self.inside + table.outlook[self.class]
    }
}

impl Join {
    pub fn list(
        &mut self,
        (table, own): (&Table, &mut Valuations),
        ([left, right], sides): ([&List; 2], [&Valuations; 2]),
        (gap, negligible): (f64, f64),
        (builder, Index { firsts, nexts }): (&mut Builder, &mut Index),
    ) {
        for value in &left.values {
            self.matching.prepare(value.valuation, sides, own);
            left.members(value).iter().for_each(|one| self.matching.prepare(one.0, sides, own));
        }
        let slot = |class: u32, id: ValuationId| class as usize * sides[1].len() + id.index();
        let classes = table.entries.iter().map(|entry| entry.below[1]);
        let classes = classes.chain(right.values.last().map(|last| last.class.0)).max();
        let size = slot(classes.unwrap_or(0) + 1, ValuationId(0));
        firsts.resize(firsts.len().max(size), ValueId::NONE);
        nexts.resize(right.values.len(), ValueId::NONE);
        for (id, value) in right.values.iter().enumerate().rev() {
            let first = &mut firsts[slot(value.class.0, value.valuation)];
            nexts[id] = std::mem::replace(first, ValueId::new(id));
        }
        let (mut least, mut is_cut, mut members) = (f64::INFINITY, false, Members::new());
        for (id, entry) in EntryId::enumerate(&table.entries) {
            let (lefts, outlook) = (left.of_class(entry.below[0]), table.outlook[entry.class]);
            for (l, on_left) in (lefts.start as u32..).zip(&left.values[lefts]) {
                for found in self.matching.matches(on_left.valuation) {
                    let half = outlook + entry.cost + on_left.inside;
                    let mut next = firsts[slot(entry.below[1], found.right)];
                    while let Some(on_right) = right.values.get(next.index()) {
                        let r = next;
                        next = nexts[r];
                        let (has_sum, prospect) =
                            (on_left.is_sum() || on_right.is_sum(), half + on_right.inside);
                        if (has_sum || self.is_wide) && prospect > least + gap {
                            is_cut = true;
                            continue;
                        }
                        members.clear();
                        let mut factor = 0.0;
                        if has_sum {
                            self.multiply([(left, on_left), (right, on_right)], &mut members);
                            if members.is_empty() {
                                continue;
                            }
                            let is_summed = own.only(found.own).contains(&SUMMED);
                            factor = sums::finish(&mut members, is_summed, negligible);
                        }
                        least = if prospect + factor < least { prospect + factor } else { least };
                        let value = builder.value(entry.class, found.own, &members);
                        builder.push(id, value, [l, r.0], factor);
                    }
                }
            }
        }
        right
            .values
            .iter()
            .for_each(|own| firsts[slot(own.class.0, own.valuation)] = ValueId::NONE);
        builder.list.pruned = is_cut.then_some(least);
    }

    /// Works out the members of a product with a sum.
    #[inline]
    fn multiply(&self, pair: [(&List, &Value); 2], members: &mut Members) {
        let alone = pair.map(|(_, value)| [(value.valuation, 1.0)]);
        let [left, right] = [0, 1].map(|side| match pair[side] {
            (list, value) if value.is_sum() => list.members(value),
            _ => &alone[side],
        });
        for &(valuation, weight) in left {
            for found in self.matching.matches(valuation) {
                if let Some(other) = right.iter().find(|other| other.0 == found.right) {
                    sums::add(members, (found.own, weight * other.1));
                }
            }
        }
    }

    /// If a list that has its costs has values that are past the gap or are too many, says which.
    pub fn cut(&self, table: &Table, (gap, few_sums): (f64, usize), list: &List) -> Option<Cut> {
        let prospect = |value: &Value| value.prospect(table);
        let least = list.values.iter().map(prospect).fold(f64::INFINITY, f64::min);
        let limit = |count: usize, counts: fn(&Value) -> bool| {
            let all = list.values.iter().filter(|own| list.values.len() > count && counts(own));
            let mut all: Vec<f64> = all.map(prospect).collect();
            let nth =
                (all.len() > count).then(|| *all.select_nth_unstable_by(count, f64::total_cmp).1);
            nth.map_or(least + gap, |nth| nth.min(least + gap))
        };
        let of_all = if self.is_wide { limit(MOST_WIDE, |_| true) } else { f64::INFINITY };
        let close = limit(MOST_SUMS, Value::is_sum).min(least + CLOSE_SUMS);
        let of_sums = limit(few_sums, Value::is_sum).max(close).min(of_all);
        let cut = Cut { least, of_all, of_sums };
        (!list.values.iter().all(|value| cut.keeps(value, table))).then_some(cut)
    }
}

/// The prospects at a join: the least, and the greatest that any value and that a sum may have.
#[derive(Debug, Clone, Copy)]
pub struct Cut {
    pub least: f64,
    of_all: f64,
    of_sums: f64,
}

impl Cut {
    pub fn keeps(&self, value: &Value, table: &Table) -> bool {
        value.prospect(table) <= if value.is_sum() { self.of_sums } else { self.of_all }
    }

    /// In place of dropping values, makes those of a class into a few that allow all that they did.
    /// A sum takes the heaviest of each member, and what a wide join leaves out may carry `anything`.
    pub fn relax(&self, list: &mut List, table: &Table, anything: ValuationId) {
        let is_far = |value: &Value| value.prospect(table) > self.of_all;
        let mut heaviest = FxHashMap::<_, Members>::default();
        for value in list.values.iter().filter(|own| !self.keeps(own, table) && !is_far(own)) {
            let all = heaviest.entry((value.class, value.valuation)).or_default();
            list.members(value).iter().for_each(|&member| sums::merge(all, member, f64::max));
        }
        let mut builder = Builder::default();
        let merged = |own: &Value| match (self.keeps(own, table), is_far(own)) {
            (true, _) => builder.value(own.class, own.valuation, list.members(own)),
            (_, true) => builder.value(own.class, anything, &[]),
            _ => builder.value(own.class, own.valuation, &heaviest[&(own.class, own.valuation)]),
        };
        let values: Vec<ValueId> = list.values.iter().map(merged).collect();
        for product in &list.products {
            builder.push(product.entry, values[product.value], product.below, product.factor);
        }
        builder.replace(list);
    }
}
