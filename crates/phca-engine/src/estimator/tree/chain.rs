//! A wide join, which lists only the products that are likely.
//!
//! A wide plant's clusters hang from a chain, causes first. Going up the chain, a product's weight
//! is its probability so far, and those below a floor are left out. The list is kept for as long
//! as nothing that a product is made of has grown much beside the floor.

use serde::{Deserialize, Serialize};

use super::edge::Edge;
use super::join::{Join, Listing};
use super::table::Table;
use super::tuning::{GROWTH, Tuning};

/// How a wide join's products were listed.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Likely {
    /// For each left value, right value and entry, the weight up to which the list still serves.
    /// The left ones are in units of the floor.
    bounds: [Vec<f64>; 3],
    /// The weight that was left out, in units of the floor.
    dropped: f64,
    /// How many products there were when all were last listed.
    size: usize,
    /// The floor then, as a share of the left child's weight.
    depth: f64,
    /// How many times the floor has been raised, since there were too many products.
    pub raised: i32,
}

impl Join {
    #[inline(always)]
    pub fn list_likely(
        &mut self,
        table: &mut Table,
        edges: [&mut Edge; 3],
        floors: [f64; 2],
        tuning: &Tuning,
        space: &mut Listing,
    ) -> (f64, bool) {
        let mut likely = self.likely.take().unwrap_or_default();
        let result = likely.update((self, table), edges, floors, tuning, space);
        self.likely = Some(likely);
        result
    }
}

impl Likely {
    /// Brings the products up to date with a floor, and returns the weight that is left out.
    /// `depth` is the floor as a share of the left child's weight.
    #[inline(always)]
    pub fn update(
        &mut self,
        (join, table): (&mut Join, &mut Table),
        [own, left, right]: [&mut Edge; 3],
        [floor, depth]: [f64; 2],
        tuning: &Tuning,
        space: &mut Listing,
    ) -> (f64, bool) {
        let exceeds = |edge: &Edge, bounds: &[f64], unit: f64| {
            let pairs = edge.values.iter().zip(bounds);
            pairs.fold(false, |any, (value, bound)| any | (value.weight > bound * unit))
        };
        let [on_left, on_right, on_entries] = &self.bounds;
        let afresh = self.size == 0
            || table.products.len() > 2 * self.size
            || depth > 100.0 * self.depth
            || exceeds(left, on_left, floor)
            || exceeds(right, on_right, 1.0)
            || table
                .weights
                .iter()
                .zip(on_entries)
                .fold(false, |any, (weight, bound)| any | (weight > bound));
        if afresh || join.is_stale(table, [left, right]) {
            self.raised =
                (self.raised - i32::from(afresh && 2 * self.size < tuning.wide_products)).max(0);
            self.list(afresh, (join, table), [own, left, right], floor, tuning, space);
            while table.products.len() >= tuning.wide_products {
                self.raised += 1;
                self.list(true, (join, table), [own, left, right], floor, tuning, space);
            }
            self.depth = if afresh { depth } else { self.depth };
        }
        (self.dropped * floor, afresh)
    }

    /// Has all products listed again at the next step.
    pub fn expire(&mut self) {
        self.size = 0;
    }

    /// Follows a child's removal of values.
    pub fn renumber<T>(&mut self, side: usize, ids: &[Option<T>]) {
        let mut kept = ids.iter();
        self.bounds[side].retain(|_| kept.next().is_some_and(Option::is_some));
    }

    #[inline(never)]
    fn list(
        &mut self,
        afresh: bool,
        (join, table): (&mut Join, &mut Table),
        [own, left, right]: [&mut Edge; 3],
        floor: f64,
        tuning: &Tuning,
        space: &mut Listing,
    ) {
        if afresh {
            table.unlist();
            table.retain(|_, weight| weight > 1e-2 * tuning.wide_entry);
            self.bounds.iter_mut().for_each(Vec::clear);
            self.dropped = 0.0;
            if own.valuations.len() > 4096 + 16 * own.values.len() && own.renumbered.is_none() {
                own.retain(&vec![false; own.values.len()]).valuations = true;
                own.valuations.clear();
                join.valuations.forget();
            }
        }
        let [on_left, on_right, on_entries] = &mut self.bounds;
        for (bounds, edge, unit) in [(on_left, &left, floor), (on_right, &right, 1.0)] {
            bounds.resize(edge.values.len(), f64::INFINITY);
            for (bound, value) in bounds.iter_mut().zip(&edge.values) {
                *bound = bound.min(GROWTH * value.weight / unit);
            }
        }
        on_entries.resize(table.keys.len(), f64::INFINITY);
        for entry in table.live() {
            on_entries[entry] =
                on_entries[entry].min(GROWTH * table.weights[entry].max(tuning.wide_entry));
        }
        self.dropped += join.list(
            table,
            own,
            [left, right],
            (floor * GROWTH.powi(self.raised), tuning.wide_products),
            space,
        ) / floor;
        if afresh && table.products.len() < tuning.wide_products {
            table.drop_unmade_values(own);
            self.size = table.products.len();
        }
    }
}
