//! When a leaf came into a set of states, such as those that have one fault.
//!
//! Each entry of the leaf's table that is in the set has a histogram of first steps. The products
//! mix these as they move probability from entry to entry. All share their bins. Each step adds
//! one, and when there are too many, the neighbours that are most alike are joined.

use serde::{Deserialize, Serialize};

use super::StateId;
use crate::estimator::tree::table::{EntryId, Key, Table};
use crate::estimator::tree::tuning::{BIN_WIDTH_COST, BINS};

type Bins = [f32; BINS];
/// Stands for a product that starts outside the set.
const FRESH: u32 = u32::MAX;

/// Ranges of steps that do not overlap, in order: the first, one past the last, and a weight.
pub type Histogram = Vec<(u64, u64, f64)>;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Onsets {
    /// The first step of each bin. The last bin ends with the present step.
    firsts: Vec<u64>,
    /// How many bins at the start are never joined to others.
    apart: usize,
    /// By row, its entry's key, and its histogram. A row sums to 1 if its entry is possible.
    keys: Vec<Key>,
    rows: Vec<Bins>,
    spare: Vec<Bins>,
    /// The products that end in the set, and the version of the table that they are from.
    flows: Vec<Flow>,
    version: u64,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
struct Flow {
    product: u32,
    target: EntryId,
    from: u32,
    to: u32,
}

impl Onsets {
    /// For a set whose present entries all count as having been in it from step 0. Their bin is
    /// kept apart, so that it says how likely it is that the set has never been entered since.
    pub fn from_now(keys: Vec<Key>, step: u64) -> Self {
        let mut onsets =
            Self::of(keys.into_iter().map(|key| (key, vec![(0, step + 1, 1.0)])).collect(), step);
        (onsets.firsts, onsets.apart) = (vec![0], 1);
        onsets
    }

    /// From each entry's histogram at a step. An entry's ranges may overlap.
    pub fn of(histograms: Vec<(Key, Histogram)>, step: u64) -> Self {
        let ranges = || histograms.iter().flat_map(|(_, ranges)| ranges);
        let mut firsts: Vec<u64> =
            ranges().flat_map(|range| [range.0, range.1]).filter(|&at| at <= step).collect();
        firsts.sort_unstable();
        firsts.dedup();
        let spread = |firsts: &[u64], ranges: &Histogram, bins: &mut [f32]| {
            let total: f64 = ranges.iter().map(|range| range.2).sum();
            for &(first, end, weight) in ranges {
                for at in firsts.partition_point(|&start| start <= first) - 1
                    ..firsts.partition_point(|&start| start < end)
                {
                    let overlap = firsts.get(at + 1).map_or(end, |&next| next.min(end))
                        - firsts[at].max(first);
                    bins[at] += (weight / total * overlap as f64 / (end - first) as f64) as f32;
                }
            }
        };
        let mut masses = vec![0.0; firsts.len()];
        spread(&firsts, &ranges().copied().collect(), &mut masses);
        while firsts.len() > BINS {
            let (count, mut work) = (firsts.len(), vec![0.0; 2 * firsts.len()]);
            let kept = join_bins(&mut firsts, &mut masses[..count], &mut work, 0, step);
            firsts.truncate(kept);
        }
        let row = |(_, ranges): &(Key, Histogram)| {
            let mut bins = [0.0; BINS];
            spread(&firsts, ranges, &mut bins);
            bins
        };
        let (keys, rows) = (
            histograms.iter().map(|(key, _)| *key).collect(),
            histograms.iter().map(row).collect(),
        );
        Self { firsts, keys, rows, version: u64::MAX, ..Self::default() }
    }

    /// Moves on to `step`, through the products of the step before.
    #[inline(always)]
    pub fn advance(&mut self, table: &Table, step: u64, inside: impl Fn(StateId) -> bool) {
        if self.version != table.version {
            self.follow(table, &inside);
        }
        if self.firsts.len() == BINS {
            self.make_room(table, step - 1);
        }
        self.spare.fill([0.0; BINS]);
        let (mut carried, newest) = (false, self.firsts.len());
        let (rows, next) = (&self.rows[..], &mut self.spare[..]);
        for flow in &self.flows {
            let weight = table.products[flow.product as usize].weight;
            let share = (weight / (table.next[flow.target] + f64::MIN_POSITIVE)) as f32;
            if flow.from == FRESH {
                next[flow.to as usize][newest] += share;
            } else if share > 1e-12 {
                let (from, to) = (&rows[flow.from as usize], &mut next[flow.to as usize]);
                *to = std::array::from_fn(|bin| to[bin] + share * from[bin]);
                carried = true;
            }
        }
        std::mem::swap(&mut self.rows, &mut self.spare);
        self.firsts.push(step);
        // Each row refutes most faults outright, and then no old bin is worth keeping.
        if !carried && newest > self.apart {
            self.rows.iter_mut().for_each(|row| row.swap(self.apart, newest));
            self.firsts.drain(self.apart..newest);
        }
    }

    /// Lists the flows of a table that has changed, and keeps the rows that they start from.
    #[inline(never)]
    fn follow(&mut self, table: &Table, inside: &dyn Fn(StateId) -> bool) {
        let mut known: Vec<_> = self.keys.iter().copied().zip(self.rows.iter().copied()).collect();
        known.sort_unstable_by_key(|(key, _)| *key);
        let mut row_of = vec![FRESH; table.keys.len()];
        self.keys.clear();
        self.rows.clear();
        for (entry, key) in
            table.keys.iter().enumerate().skip(1).filter(|(_, key)| inside(StateId(key.left)))
        {
            row_of[entry] = self.keys.len() as u32;
            self.keys.push(*key);
            self.rows.push(
                known
                    .binary_search_by_key(key, |(key, _)| *key)
                    .map_or([0.0; BINS], |at| known[at].1),
            );
        }
        self.spare.resize(self.rows.len(), [0.0; BINS]);
        let flows = (0..).zip(&table.products).map(|(product, own)| Flow {
            product,
            target: own.target,
            from: row_of[own.entry],
            to: row_of[own.target],
        });
        self.flows.clear();
        self.flows.extend(flows.filter(|flow| flow.to != FRESH));
        self.version = table.version;
    }

    #[inline(never)]
    fn make_room(&mut self, table: &Table, step: u64) {
        let carried = || self.flows.iter().filter(|flow| flow.from != FRESH);
        let weight = |flow: &Flow| table.products[flow.product as usize].weight;
        let scale = 1.0 / (carried().map(weight).sum::<f64>() + f64::MIN_POSITIVE);
        let mut masses = [0.0; BINS];
        for flow in carried() {
            let (share, row) = ((weight(flow) * scale) as f32, &self.rows[flow.from as usize]);
            masses = std::array::from_fn(|bin| masses[bin] + share * row[bin]);
        }
        let mut work = [0.0; 2 * BINS];
        let kept = join_bins(&mut self.firsts, &mut masses, &mut work, self.apart, step);
        self.firsts.truncate(kept);
        let places: [usize; BINS] = std::array::from_fn(|bin| work[bin] as usize);
        for row in &mut self.rows {
            let mut joined = [0.0; BINS];
            // A bin that has all but died is emptied, since tiny floats are slow.
            (0..BINS).for_each(|bin| {
                joined[places[bin] % BINS] += if row[bin] > 1e-15 { row[bin] } else { 0.0 }
            });
            *row = joined;
        }
    }

    /// Follows a renumbering of the leaf's states, which may have left some out.
    pub fn renumber(&mut self, new: impl Fn(Key) -> Option<Key>) {
        let kept =
            self.keys.iter().zip(&self.rows).filter_map(|(&key, &row)| Some((new(key)?, row)));
        (self.keys, self.rows) = kept.unzip();
        self.version = u64::MAX;
    }

    /// An entry's histogram at the present step.
    pub fn of_entry(&self, key: Key, step: u64) -> Histogram {
        let row = self.keys.iter().position(|&own| own == key).map(|at| &self.rows[at]);
        self.ranges(step, |bin| row.map_or(0.0, |row| row[bin].into()))
    }

    /// The probability of each bin at the present step, given the rows so far.
    pub fn overall(&self, table: &Table, step: u64) -> Histogram {
        let mut weights = rustc_hash::FxHashMap::<Key, f64>::default();
        for product in &table.products {
            *weights.entry(table.keys[product.entry]).or_default() += product.weight;
        }
        let rows: Vec<_> = self
            .keys
            .iter()
            .zip(&self.rows)
            .filter_map(|(key, row)| Some((weights.get(key)?, row)))
            .collect();
        self.ranges(step, |bin| {
            rows.iter().map(|&(weight, row)| weight * f64::from(row[bin])).sum()
        })
    }

    /// The probability of having been in the set for more than so many steps.
    #[inline(never)]
    pub fn older_than(&self, table: &Table, step: u64, steps: u64) -> f64 {
        let bins = self.overall(table, step);
        bins.iter().filter(|(first, ..)| first + steps < step).map(|bin| bin.2).sum()
    }

    fn ranges(&self, step: u64, weight: impl Fn(usize) -> f64) -> Histogram {
        let end = |bin: usize| self.firsts.get(bin + 1).copied().unwrap_or(step + 1);
        (0..self.firsts.len()).map(|bin| (self.firsts[bin], end(bin), weight(bin))).collect()
    }
}

/// Joins about a third of the bins to the ones before them, in place, and returns how many are left.
/// The cost of joining two is the probability that flattening them moves, and a little for their
/// width beside their age, so that a bin which is empty now but matters later is not too wide.
/// `work` is twice as long as the rest, and gets each bin's new place in its first half.
#[inline(always)]
fn join_bins(
    firsts: &mut [u64],
    masses: &mut [f32],
    work: &mut [f32],
    apart: usize,
    step: u64,
) -> usize {
    let count = firsts.len();
    let (costs, sorted) = work.split_at_mut(count);
    let age = |at: usize| firsts.get(at).map_or(0.0, |first| (step + 1 - first) as i64 as f32);
    let width = |at: usize| (firsts.get(at + 1).unwrap_or(&(step + 1)) - firsts[at]) as i64 as f32;
    costs[..=apart].fill(f32::INFINITY);
    for at in apart + 1..count {
        let (first, second) = (width(at - 1), width(at));
        let moved = (masses[at - 1] * second - masses[at] * first).abs() / (first + second);
        costs[at] = moved + BIN_WIDTH_COST * (first + second) / (age(at - 1) + 1.0);
    }
    sorted.copy_from_slice(costs);
    let most = *sorted.select_nth_unstable_by_key(count * 2 / 5, |cost| cost.to_bits()).1;
    let (mut kept, mut joined) = (0, true);
    for at in 0..count {
        joined = !joined && costs[at] <= most;
        if joined {
            masses[kept - 1] += masses[at];
        } else {
            (firsts[kept], masses[kept], kept) = (firsts[at], masses[at], kept + 1);
        }
        costs[at] = (kept - 1) as f32;
    }
    kept
}

/// The likeliest step of a histogram, and the first and last of a 90% interval.
pub fn summarise(histogram: &[(u64, u64, f64)]) -> Option<(u64, [u64; 2])> {
    let total: f64 = histogram.iter().map(|range| range.2).sum();
    let density = |range: &(u64, u64, f64)| range.2 / (range.1 - range.0) as f64;
    let most = histogram.iter().map(density).fold(0.0, f64::max);
    // Of steps that tie, as those of a hidden fault do, the earliest is given.
    let densest = histogram
        .iter()
        .find(|range| density(range) >= most * (1.0 - 1e-4))
        .filter(|_| most > 0.0)?;
    let quantile = |share: f64| {
        let mut left = share * total;
        for range @ &(first, end, weight) in histogram {
            if left < weight {
                return (first + (left / density(range)) as u64).min(end - 1);
            }
            left -= weight;
        }
        densest.0
    };
    Some((densest.0, [quantile(0.05).min(densest.0), quantile(0.95).max(densest.0)]))
}
