//! When a leaf came into a set of states, such as those that have one fault.
//!
//! Each entry of the leaf's table that is in the set has a histogram of first steps. The products
//! mix these as they move probability from entry to entry. All share their bins. Each step adds
//! one, and when there are too many, the neighbours that are most alike are joined.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::StateId;
use crate::estimator::tree::table::{EntryId, Key, Product, Table};
use crate::estimator::tree::tuning::{BIN_WIDTH_COST, BINS, LEAST_DATED};

type Bins = [f32; BINS];

/// By bin, the histogram that has all its weight there.
static ONLY: [Bins; BINS] = {
    let (mut all, mut bin) = ([[0.0; BINS]; BINS], 0);
    while bin < BINS {
        all[bin][bin] = 1.0;
        bin += 1;
    }
    all
};

/// Ranges of steps that do not overlap, in order: the first, one past the last, and a weight.
pub type Histogram = Vec<(u64, u64, f64)>;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Onsets {
    /// The first step of each bin. The last bin ends with the present step.
    firsts: Vec<u64>,
    /// How many bins at the start are never joined to others.
    apart: usize,
    /// The entries of the set that have no row count as having just come into it.
    rows: Vec<Row>,
    /// By state, whether it is in the set.
    inside: Vec<bool>,
    /// The products that start and end in the set.
    flows: Vec<u32>,
    /// The version and length of the list of products that they are from.
    seen: (u64, usize),
}

/// An entry's histogram, which sums to 1.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
struct Row {
    bins: Bins,
    key: Key,
    /// Where the key is in the table.
    entry: EntryId,
    /// The probability with which it has just come into the set.
    fresh: f64,
}

impl Row {
    fn new(key: Key, bins: Bins) -> Self {
        Self { bins, key, entry: EntryId::default(), fresh: 0.0 }
    }
}

/// Working space.
#[derive(Debug, Clone, Default)]
pub struct Mixing {
    /// The flows that are likely enough to follow.
    likely: Vec<u32>,
    /// By entry, one more than the place of its row, now and next. They are 0 between uses.
    places: Vec<[u32; 2]>,
    next: Vec<Row>,
    weights: Vec<f64>,
}

impl Onsets {
    /// For a set whose present entries all count as having been in it from step 0. Their bin is
    /// kept apart, so that it says how likely it is that the set has never been entered since.
    pub fn from_now(keys: Vec<Key>, step: u64) -> Self {
        let mut onsets = Self::alike(keys.into_iter(), vec![(0, step + 1, 1.0)], step);
        (onsets.firsts, onsets.apart) = (vec![0], 1);
        onsets
    }

    /// With one histogram for all these entries.
    pub fn alike(keys: impl Iterator<Item = Key>, histogram: Histogram, step: u64) -> Self {
        let mut onsets = Self::of(vec![(Key::default(), histogram)], step);
        let bins = onsets.rows[0].bins;
        onsets.rows = keys.map(|key| Row::new(key, bins)).collect();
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
            let ages = std::array::from_fn(|bin| (firsts[BINS] - firsts[bin]) as f32);
            let joined = joins(&ages, &std::array::from_fn(|bin| masses[bin]), 0);
            for bin in (1..BINS).rev().filter(|&bin| joined[bin]) {
                firsts.remove(bin);
                masses[bin - 1] += masses.remove(bin);
            }
        }
        let row = |(key, ranges): &(Key, Histogram)| {
            let mut bins = [0.0; BINS];
            spread(&firsts, ranges, &mut bins);
            Row::new(*key, bins)
        };
        let rows = histograms.iter().map(row).collect();
        Self { firsts, rows, ..Self::default() }
    }

    /// Moves on to `step`, through the products of the step before.
    #[inline(always)]
    pub fn advance(
        &mut self,
        table: &Table,
        step: u64,
        inside: impl Fn(StateId) -> bool,
        Mixing { likely, places, next, weights }: &mut Mixing,
    ) {
        if self.seen != (table.version, table.products.len()) {
            self.follow(table, &inside);
        }
        if places.len() < table.keys.len() || likely.len() < self.flows.len() {
            places.resize(places.len().max(table.keys.len()), [0; 2]);
            likely.resize(likely.len().max(self.flows.len()), 0);
        }
        let (products, mut count) = (&table.products[..], 0);
        for &flow in &self.flows {
            likely[count] = flow;
            count += usize::from(products[flow as usize].weight > LEAST_DATED);
        }
        // Each row refutes most faults outright, and then no old bin is worth keeping.
        if count == 0 {
            self.rows.clear();
            self.firsts.truncate(self.apart);
            return self.firsts.push(step);
        }
        let flows = || likely[..count].iter().map(|&at| &products[at as usize]);
        (1..).zip(&self.rows).for_each(|(place, row)| places[row.entry][0] = place);
        if self.firsts.len() == BINS {
            weights.clear();
            weights.resize(self.rows.len() + 1, 0.0);
            flows().for_each(|flow| weights[places[flow.entry][0] as usize] += flow.weight);
            self.make_room(weights, step - 1);
        }
        let newest = self.firsts.len();
        for flow in flows() {
            let (entry, total) = (flow.target, table.next[flow.target]);
            if places[entry][1] == 0 {
                next.push(Row { bins: [0.0; BINS], key: table.keys[entry], entry, fresh: total });
                places[entry][1] = next.len() as u32;
            }
            let (to, share) =
                (&mut next[places[entry][1] as usize - 1], (flow.weight / total) as f32);
            let from = match places[flow.entry][0] as usize {
                0 => &ONLY[newest.saturating_sub(1)],
                place => &self.rows[place - 1].bins,
            };
            add(&mut to.bins, share, from);
            to.fresh -= flow.weight;
        }
        self.rows.iter().for_each(|row| places[row.entry][0] = 0);
        self.rows.clear();
        self.rows.append(next);
        for row in &mut self.rows {
            row.bins[newest] = (row.fresh / table.next[row.entry]).max(0.0) as f32;
            places[row.entry][1] = 0;
        }
        self.firsts.push(step);
    }

    /// Lists the flows of a table that has changed, and finds the rows' entries in it.
    #[inline(never)]
    fn follow(&mut self, table: &Table, inside: &impl Fn(StateId) -> bool) {
        let is_placed =
            |row: &Row| row.entry.0 > 0 && table.keys.get(row.entry.index()) == Some(&row.key);
        if !self.rows.iter().all(is_placed) {
            let entries: FxHashMap<&Key, EntryId> =
                table.keys.iter().zip((0..).map(EntryId)).skip(1).collect();
            self.rows.retain_mut(|row| entries.get(&row.key).map(|&at| row.entry = at).is_some());
        }
        let states = table.products.iter().map(|product| product.from.max(product.right) + 1).max();
        self.inside
            .extend((self.inside.len() as u32..states.unwrap_or(0)).map(|id| inside(StateId(id))));
        let stays = |product: &Product| {
            self.inside[product.from as usize] & self.inside[product.right as usize]
        };
        self.flows.clear();
        self.flows.extend(
            (0..).zip(&table.products).filter(|(_, product)| stays(product)).map(|(at, _)| at),
        );
        self.seen = (table.version, table.products.len());
    }

    /// Joins bins, given the probability of the entries that have no row, and then of each row.
    #[inline(always)]
    fn make_room(&mut self, weights: &[f64], step: u64) {
        let scale = 1.0 / (weights.iter().sum::<f64>() + f64::MIN_POSITIVE);
        let mut masses = [0.0; BINS];
        masses[BINS - 1] = (weights[0] * scale) as f32;
        for (row, weight) in self.rows.iter().zip(&weights[1..]) {
            add(&mut masses, (weight * scale) as f32, &row.bins);
        }
        let age = |bin: usize| (step + 1 - self.firsts[bin]) as i64 as f32;
        let joined = joins(&std::array::from_fn(age), &masses, self.apart);
        let (mut sources, mut kept) = ([BINS; BINS], 0);
        for (bin, &joined) in joined.iter().enumerate() {
            (sources[kept], self.firsts[kept]) = (bin, self.firsts[bin]);
            kept += usize::from(!joined);
        }
        self.firsts.truncate(kept);
        sources[kept..].fill(BINS);
        let absorbs: Bins = std::array::from_fn(|bin| f32::from(joined[(bin + 1) % BINS]));
        for Row { bins, .. } in &mut self.rows {
            let mut sums = [0.0; BINS + 1];
            sums[..BINS - 1].copy_from_slice(&bins[1..]);
            for bin in 0..BINS {
                // A bin that has all but died is emptied, since tiny floats are slow.
                let sum = bins[bin] + absorbs[bin] * sums[bin];
                sums[bin] = if sum > 1e-15 { sum } else { 0.0 };
            }
            for (bin, source) in bins.iter_mut().zip(&sources) {
                *bin = sums[BINS.min(*source)];
            }
        }
    }

    /// Follows a renumbering of the leaf's states, which may have left some out.
    pub fn renumber(&mut self, new: impl Fn(Key) -> Option<Key>) {
        self.rows.retain_mut(|row| new(row.key).map(|key| row.key = key).is_some());
        (self.inside, self.seen) = Default::default();
    }

    /// The histogram of an entry of the set, at the present step.
    pub fn of_entry(&self, key: Key, step: u64) -> Histogram {
        let row = self.rows.iter().find(|row| row.key == key);
        let bins = row.map_or(&ONLY[self.firsts.len().saturating_sub(1)], |row| &row.bins);
        self.ranges(step, |bin| bins[bin].into())
    }

    /// The probability of each bin at the present step, given the rows so far.
    pub fn overall(&self, table: &Table, step: u64) -> Histogram {
        let rows: FxHashMap<_, _> = self.rows.iter().map(|row| (row.key, &row.bins)).collect();
        let fresh = &ONLY[self.firsts.len().saturating_sub(1)];
        let mut sums = [0.0; BINS];
        for product in table.products.iter().filter(|product| product.weight > 0.0) {
            let inside = self.inside.get(product.from as usize) == Some(&true);
            let row = rows.get(&table.keys[product.entry]).copied().or(inside.then_some(fresh));
            for (sum, &bin) in sums.iter_mut().zip(row.into_iter().flatten()) {
                *sum += product.weight * f64::from(bin);
            }
        }
        self.ranges(step, |bin| sums[bin])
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

#[inline(always)]
fn add(sums: &mut Bins, share: f32, &bins: &Bins) {
    for (sum, bin) in sums.iter_mut().zip(&bins) {
        *sum += share * bin;
    }
}

/// By bin, whether to join it to the one before, which about a third are. `ages` are those of
/// the bins' first steps. The cost of joining two is the probability that flattening them moves, and
/// a little for their width beside their age, so that a bin which is empty now but matters later is
/// not too wide.
#[inline(always)]
fn joins(ages: &Bins, masses: &Bins, apart: usize) -> [bool; BINS] {
    let mut widths = *ages;
    (1..BINS).for_each(|bin| widths[bin - 1] -= ages[bin]);
    let mut costs = [0.0; BINS];
    for bin in 1..BINS {
        let (first, second) = (widths[bin - 1], widths[bin]);
        let moved = (masses[bin - 1] * second - masses[bin] * first).abs() / (first + second);
        costs[bin] = moved + BIN_WIDTH_COST * (first + second) / (ages[bin - 1] + 1.0);
    }
    costs[..=apart].fill(f32::INFINITY);
    // The newest bin stands for the entries that have no row.
    costs[BINS - 1] = f32::INFINITY;
    let mut ranks = [0; BINS];
    for other in costs {
        for (rank, &cost) in ranks.iter_mut().zip(&costs) {
            *rank += u32::from(other < cost);
        }
    }
    let mut joined = true;
    ranks.map(|rank| {
        joined = !joined & (rank as usize <= BINS * 2 / 5);
        joined
    })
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
