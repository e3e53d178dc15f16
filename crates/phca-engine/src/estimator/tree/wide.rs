//! A wide join, which lists only the products that are likely.
//!
//! A product's weight is its probability given the wires that are still to be produced, and those
//! below a floor are left out. The floor falls with the join's *share*: how much of its weight the
//! joins above it leave. The list is kept for as long as nothing that a product is made of has
//! grown much beside the floor.
//!
//! Invariant, which the compiler keeps: the parent of a wide join with wires is wide too.

use serde::{Deserialize, Serialize};

use super::State;
use super::edge::Edge;
use super::join::{Join, Listing};
use super::table::Table;
use super::tuning::{GROWTH, LEAST_VALUE, MISJUDGED, Tuning};
use crate::compiler::tree::NodeId;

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
    raised: i32,
    /// Its share under the last two rows, or 0 before there were any.
    recent: [f64; 2],
    pass: Pass,
}

/// What the last pass found at a wide join.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
struct Pass {
    /// The share that its floor was set for, and the one that it turned out to have.
    guess: f64,
    share: f64,
    /// The left child's weight, and what the right child's were divided by.
    children: [f64; 2],
    /// The weight that was left out, as a share of the left child's.
    lost: f64,
    /// What its own weights were divided by.
    factor: f64,
    /// The row's weight, in units of its own weights.
    row: f64,
}

/// What the wide joins left out of a pass.
#[derive(Default)]
pub struct Outlook {
    /// The most that it may be, as a share of the row's weight.
    pub lost: f64,
    /// Whether some join that lost much would look much further at another try.
    pub can_deepen: bool,
    /// The part of `lost` at joins that had no room for more products.
    pub crowded_out: f64,
}

impl State {
    /// Works out the shares of the `wide` joins from the top down, and their guesses for another try.
    pub(super) fn outlook(&mut self, wide: &[NodeId], fits: bool) -> Outlook {
        let mut outlook = Outlook::default();
        for &id in wide.iter().rev() {
            let node = &mut self.nodes[id];
            let Some((children, likely)) = node.children().zip(node.likely()) else { continue };
            let pass = &mut likely.pass;
            let ([left, right], row) = (pass.children, pass.row * pass.factor);
            pass.share = if fits { (row / left).clamp(LEAST_VALUE, 1.0) } else { 0.0 };
            let lost = if pass.lost > 0.0 { pass.lost / pass.share } else { 0.0 };
            outlook.lost += lost;
            outlook.crowded_out += if likely.raised > 0 { lost } else { 0.0 };
            if pass.share < MISJUDGED * pass.guess && pass.guess > LEAST_VALUE && likely.raised == 0
            {
                outlook.can_deepen |= lost * wide.len() as f64 > self.tuning.wide_loss;
                pass.guess =
                    pass.share.max(pass.guess * self.tuning.wide_strides[usize::from(!fits)]);
            }
            for (child, row) in children.into_iter().zip([row, row / left * right]) {
                if let Some(likely) = self.nodes[child].likely()
                    && !self.edges[child].valuations.is_trivial()
                {
                    likely.pass.row = row;
                }
            }
        }
        outlook
    }
}

impl Join {
    /// Lists the likely products. Returns what the right child's weights were divided by, and
    /// whether all products were listed again.
    #[inline(always)]
    pub fn list_likely(
        &mut self,
        table: &mut Table,
        [own, left, right]: [&mut Edge; 3],
        is_retry: bool,
        tuning: &Tuning,
        space: &mut Listing,
    ) -> (f64, bool) {
        let mut likely = self.likely.take().unwrap_or_default();
        let usual = likely.recent[0].max(likely.recent[1]);
        let guess = match likely.pass.guess {
            guess if is_retry && guess > 0.0 => guess,
            _ if usual > 0.0 => usual,
            _ => 1.0,
        };
        let children @ [weight, factor] = [left.total(), right.rescale()];
        let depth = tuning.wide_floor * guess;
        let floors = [(depth * weight).max(f64::MIN_POSITIVE), depth];
        let (lost, afresh) =
            likely.update((self, table), [own, left, right], floors, tuning, space);
        likely.pass = Pass { guess, children, lost: lost / weight, ..Pass::default() };
        self.likely = Some(likely);
        (factor, afresh)
    }
}

impl Likely {
    /// Notes what the join's weights were divided by. If it is the top one, it divides them once
    /// more so that they come to 1, and returns that factor.
    #[inline(always)]
    pub fn finish(&mut self, factor: f64, own: &mut Edge) -> f64 {
        let last = if own.valuations.is_trivial() && factor > 0.0 { own.rescale() } else { 1.0 };
        (self.pass.factor, self.pass.row) = (factor * last, 1.0);
        last
    }

    /// Notes that the row of the last pass was taken.
    pub fn remember(&mut self) {
        self.recent = [self.recent[1], self.pass.share];
    }

    /// Brings the products up to date with a floor, and returns the weight that is left out.
    /// `depth` is the floor as a share of the left child's weight.
    #[inline(always)]
    fn update(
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
            if own.valuations.len() > tuning.wide_products.min(4096) + 16 * own.values.len()
                && own.renumbered.is_none()
            {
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
