//! Variables whose values are uncertain under one marking, kept as a table of possible worlds.
//!
//! Summing a column out once its last reader has run is variable elimination, done sparsely.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::choice::Mixture;
use super::tables::{Tables, TaskEntryId};
use crate::compiler::{SlotId, TaskId, UnitId};

use crate::estimator::cost::Merge;

/// The most worlds in a cloud. Past it, the least likely are dropped.
const MAX_WORLDS: usize = 1 << 14;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Column {
    /// Holds a variable's value.
    Slot(SlotId),
    /// Holds the table entry that gives this unit's next states.
    Move(UnitId),
}

#[derive(Debug, Clone, Default)]
pub struct Cloud {
    pub columns: SmallVec<[Column; 8]>,
    /// For each world in turn, a cell for each column.
    cells: SmallVec<[u32; 16]>,
    /// By world.
    pub costs: SmallVec<[f64; 4]>,
    /// The nodes that it has taken in.
    pub nodes: SmallVec<[TaskId; 4]>,
}

impl Cloud {
    /// One world, in which nothing is uncertain.
    pub fn certain() -> Self {
        Self { costs: smallvec::smallvec![0.0], ..Self::default() }
    }

    pub fn world(&self, index: usize) -> &[u32] {
        &self.cells[index * self.columns.len()..][..self.columns.len()]
    }

    pub fn push(&mut self, first: &[u32], second: &[u32], cost: f64) {
        first.iter().chain(second).for_each(|&cell| self.cells.push(cell));
        self.costs.push(cost);
    }

    /// Writes a world's variables into their slots.
    pub fn show(&self, index: usize, slots: &mut [u32]) {
        for (column, &cell) in self.columns.iter().zip(self.world(index)) {
            if let Column::Slot(slot) = column {
                slots[*slot] = cell;
            }
        }
    }

    pub fn times(mut self, mut other: Self, truncated: &mut bool) -> Self {
        if self.costs.len() * other.costs.len() > 4 * MAX_WORLDS {
            other.keep_best(MAX_WORLDS.isqrt(), truncated);
            self.keep_best(4 * MAX_WORLDS / other.costs.len(), truncated);
        }
        let mut product = Self::default();
        for (first, first_cost) in self.costs.iter().enumerate() {
            for (second, second_cost) in other.costs.iter().enumerate() {
                product.push(self.world(first), other.world(second), first_cost + second_cost);
            }
        }
        product.columns = self.columns.into_iter().chain(other.columns).collect();
        product.nodes = self.nodes.into_iter().chain(other.nodes).collect();
        product
    }

    /// Takes out the columns that are no longer `needed` or that all worlds agree on, and merges
    /// the worlds that then look alike. `closed` gets each such column with a value that it had.
    pub fn simplify(
        &mut self,
        merge: Merge,
        needed: impl Fn(SlotId) -> bool,
        mut closed: impl FnMut(Column, u32),
        truncated: &mut bool,
    ) {
        let mut kept = SmallVec::<[usize; 8]>::new();
        for (at, &column) in self.columns.iter().enumerate() {
            let varies = (1..self.costs.len()).any(|world| self.world(world)[at] != self.cells[at]);
            match column {
                Column::Slot(slot) if varies && needed(slot) => kept.push(at),
                Column::Move(_) if varies => kept.push(at),
                _ => closed(column, self.cells[at]),
            }
        }
        if kept.len() < self.columns.len() {
            self.project(&kept, merge);
        }
        self.keep_best(MAX_WORLDS, truncated);
    }

    /// Keeps only these columns, in place.
    fn project(&mut self, kept: &[usize], merge: Merge) {
        let (width, worlds) = (self.columns.len(), self.costs.len());
        let (cells, costs) = (&mut self.cells[..], &mut self.costs[..]);
        let mut numbers = FxHashMap::<SmallVec<[u32; 8]>, usize>::default();
        let mut count = 0;
        for world in 0..worlds {
            let start = count * kept.len();
            kept.iter()
                .enumerate()
                .for_each(|(to, from)| cells[start + to] = cells[world * width + from]);
            let row = |index: usize| &cells[index * kept.len()..][..kept.len()];
            let same = if worlds <= 8 {
                (0..count).find(|&other| row(other).iter().eq(row(count))).unwrap_or(count)
            } else {
                *numbers.entry(row(count).into()).or_insert(count)
            };
            costs[same] =
                if same == count { costs[world] } else { merge.costs(costs[same], costs[world]) };
            count += usize::from(same == count);
        }
        kept.iter().enumerate().for_each(|(to, &from)| self.columns[to] = self.columns[from]);
        self.columns.truncate(kept.len());
        self.cells.truncate(count * kept.len());
        self.costs.truncate(count);
    }

    /// Takes the cost of all its worlds together out of each, and returns it.
    pub fn normalise(&mut self, merge: Merge) -> f64 {
        let total = merge.all(self.costs.iter().copied());
        self.costs.iter_mut().for_each(|cost| *cost -= total);
        total
    }

    /// Drops the worlds that cost this much more than the best, and says whether there were any.
    pub fn drop_beyond(&mut self, gap: f64) -> bool {
        let limit = Merge::Best.all(self.costs.iter().copied()) + gap;
        let mut dropped = false;
        self.keep_best(self.costs.iter().filter(|&&cost| cost <= limit).count(), &mut dropped);
        dropped
    }

    pub fn keep_best(&mut self, most: usize, truncated: &mut bool) {
        if self.costs.len() > most {
            let mut order: Vec<usize> = (0..self.costs.len()).collect();
            order.sort_by(|&a, &b| self.costs[a].total_cmp(&self.costs[b]));
            self.cells =
                order[..most].iter().flat_map(|&world| self.world(world)).copied().collect();
            self.costs = order[..most].iter().map(|&world| self.costs[world]).collect();
            *truncated = true;
        }
    }

    /// The units that read this cloud, and their moves in each world, given that its cost is paid.
    pub fn mixture(&self, merge: Merge, tables: &Tables) -> Option<(Vec<UnitId>, Mixture)> {
        let moves = self.columns.iter().enumerate().filter_map(|(at, column)| match column {
            Column::Move(unit) => Some((at, *unit)),
            Column::Slot(_) => None,
        });
        let (positions, units): (Vec<usize>, Vec<UnitId>) = moves.unzip();
        if units.is_empty() {
            return None;
        }
        let total = merge.all(self.costs.iter().copied());
        let world = |world: usize| {
            let entries =
                positions.iter().map(|&at| &tables.entries[TaskEntryId(self.world(world)[at])]);
            (self.costs[world] - total, entries.filter_map(|entry| entry.choice.clone()).collect())
        };
        Some((units, Mixture { merge, worlds: (0..self.costs.len()).map(world).collect() }))
    }
}
