//! When a leaf came into a set of states, such as those that have one fault.
//!
//! Each entry of the leaf's table that is in the set has a histogram of first steps. The products
//! mix these as they move probability from entry to entry. All share their bins. Each step adds
//! one, and when there are too many, the neighbours that are most alike are joined.
//!
//! Histograms are seldom read, so the products of several steps wait in a *backlog*, and are then
//! followed in one go while all is in the cache.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::StateId;
use crate::estimator::tree::selection::Selection;
use crate::estimator::tree::table::{EntryId, Key, Product, Table};
use crate::estimator::tree::tuning::{BIN_WIDTH_COST, BINS};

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
}

/// An entry's histogram, which sums to 1.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
struct Row {
    bins: Bins,
    key: Key,
    /// Where the key is in the table.
    entry: EntryId,
    /// The share of its probability with which it has just come into the set.
    fresh: f64,
}

impl Row {
    fn new(key: Key, bins: Bins) -> Self {
        Self { bins, key, entry: EntryId::default(), fresh: 0.0 }
    }
}

/// The likely products of the steps that a leaf's histograms have yet to follow.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Backlog {
    flows: Vec<Flow>,
    /// Each step that they lead to, and where its flows end.
    steps: Vec<(u64, u32)>,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
struct Flow {
    entry: EntryId,
    target: EntryId,
    weight: f64,
    /// Its share of its target's weight.
    share: f64,
}

impl Backlog {
    /// Adds the products that lead to a step. Those below `floor` get no weight.
    #[inline(always)]
    pub fn push(&mut self, table: &Table, step: u64, floor: f64) {
        let next = &table.next[..];
        self.flows.extend(table.likely().map(|&Product { entry, target, weight, .. }| {
            let weight = if weight > floor { weight } else { 0.0 };
            Flow { entry, target, weight, share: weight / next[target] }
        }));
        self.steps.push((step, self.flows.len() as u32));
    }

    /// How many flows and steps it holds.
    #[inline(always)]
    pub fn size(&self) -> usize {
        self.flows.len() + self.steps.len()
    }

    pub fn clear(&mut self) {
        self.flows.clear();
        self.steps.clear();
    }
}

/// Working space.
#[derive(Debug, Clone, Default)]
pub struct Mixing {
    /// By entry, a bit for each set that it is in. By flow, one for each that it stays in.
    inside: Vec<u64>,
    sets: Vec<u64>,
    /// The flows that start and end in the set.
    staying: Selection,
    /// By entry, one more than the place of its row, now and next. They are 0 between uses.
    places: Vec<[u32; 2]>,
    /// The rows, now and next.
    rows: [Vec<Row>; 2],
    weights: Vec<f64>,
}

impl Mixing {
    /// Gets ready to follow a backlog for up to 64 sets. `sets` gives a bit for each that has a state.
    #[inline(always)]
    pub fn prepare(&mut self, backlog: &Backlog, keys: &[Key], sets: impl Fn(StateId) -> u64) {
        self.inside.clear();
        self.inside.extend(keys.iter().map(|key| sets(StateId(key.left))));
        let inside = &self.inside[..];
        self.sets.clear();
        self.sets.extend(backlog.flows.iter().map(|flow| {
            if flow.weight > 0.0 { inside[flow.entry] & inside[flow.target] } else { 0 }
        }));
    }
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

    /// Moves on through the steps of a backlog, as one of the sets that were prepared.
    #[inline(always)]
    pub fn follow(
        &mut self,
        Backlog { flows, steps }: &Backlog,
        keys: &[Key],
        set: usize,
        Mixing { sets, staying, places, rows: [rows, next], weights, .. }: &mut Mixing,
    ) {
        self.place(keys);
        let sets = &sets[..];
        staying.select(sets.len(), |at| (at, sets[at] >> set & 1 == 1));
        places.resize(places.len().max(keys.len()), [0; 2]);
        rows.append(&mut self.rows);
        let (mut staying, mut now) = (staying.places(), 0);
        (1..).zip(&*rows).for_each(|(place, row)| places[row.entry][now] = place);
        for &(step, end) in steps {
            let own;
            (own, staying) = staying.split_at(staying.iter().take_while(|&&at| at < end).count());
            if own.is_empty() {
                // Each row refutes most faults outright, and then no old bin is worth keeping.
                self.firsts.truncate(self.apart);
            } else if self.firsts.len() == BINS {
                weights.clear();
                weights.resize(rows.len() + 1, 0.0);
                for flow in own.iter().map(|&at| &flows[at as usize]) {
                    weights[places[flow.entry][now] as usize] += flow.weight;
                }
                self.make_room(rows, weights, step - 1);
            }
            let newest = self.firsts.len();
            for &at in own {
                let Flow { entry, target, share, .. } = flows[at as usize];
                let from = match places[entry][now] as usize {
                    0 => &ONLY[newest.saturating_sub(1)],
                    place => &rows[place - 1].bins,
                };
                let place = &mut places[target][1 - now];
                if *place == 0 {
                    next.push(Row {
                        bins: [0.0; BINS],
                        key: keys[target],
                        entry: target,
                        fresh: 1.0,
                    });
                    *place = next.len() as u32;
                }
                let to = &mut next[*place as usize - 1];
                add(&mut to.bins, share as f32, from);
                to.fresh -= share;
            }
            for row in next.iter_mut() {
                add(&mut row.bins, row.fresh.max(0.0) as f32, &ONLY[newest]);
            }
            rows.drain(..).for_each(|row| places[row.entry][now] = 0);
            std::mem::swap(rows, next);
            now = 1 - now;
            self.firsts.push(step);
        }
        rows.iter().for_each(|row| places[row.entry][now] = 0);
        self.rows.append(rows);
    }

    /// Finds the rows' entries, if the table has numbered them afresh.
    #[inline(always)]
    fn place(&mut self, keys: &[Key]) {
        let is_placed =
            |row: &Row| row.entry.0 > 0 && keys.get(row.entry.index()) == Some(&row.key);
        if !self.rows.iter().all(is_placed) {
            let entries: FxHashMap<&Key, EntryId> =
                keys.iter().zip((0..).map(EntryId)).skip(1).collect();
            self.rows.retain_mut(|row| entries.get(&row.key).map(|&at| row.entry = at).is_some());
        }
    }

    /// Joins bins, given the probability of the entries that have no row, and then of each row.
    #[inline(always)]
    fn make_room(&mut self, rows: &mut [Row], weights: &[f64], step: u64) {
        let scale = 1.0 / (weights.iter().sum::<f64>() + f64::MIN_POSITIVE);
        let mut masses = [0.0; BINS];
        masses[BINS - 1] = (weights[0] * scale) as f32;
        for (row, weight) in rows.iter().zip(&weights[1..]) {
            add(&mut masses, (weight * scale) as f32, &row.bins);
        }
        let mut ages = [0.0; BINS];
        for (age, first) in ages.iter_mut().zip(&self.firsts) {
            *age = (step + 1 - first) as i64 as f32;
        }
        let joined = joins(&ages, &masses, self.apart);
        let (mut sources, mut kept) = ([BINS; BINS], 0);
        for (bin, &joined) in joined.iter().enumerate() {
            (sources[kept], self.firsts[kept]) = (bin, self.firsts[bin]);
            kept += usize::from(!joined);
        }
        self.firsts.truncate(kept);
        sources[kept..].fill(BINS);
        let mut absorbs = [0.0; BINS];
        (1..BINS).for_each(|bin| absorbs[bin - 1] = f32::from(joined[bin]));
        for Row { bins, .. } in rows {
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
    }

    /// The histogram of an entry of the set, at the present step.
    pub fn of_entry(&self, key: Key, step: u64) -> Histogram {
        let row = self.rows.iter().find(|row| row.key == key);
        let bins = row.map_or(&ONLY[self.firsts.len().saturating_sub(1)], |row| &row.bins);
        self.ranges(step, |bin| bins[bin].into())
    }

    /// The probability of each bin at the present step, given the rows so far.
    pub fn overall(
        &self,
        table: &Table,
        step: u64,
        is_inside: impl Fn(StateId) -> bool,
    ) -> Histogram {
        let rows: FxHashMap<_, _> = self.rows.iter().map(|row| (row.key, &row.bins)).collect();
        let fresh = &ONLY[self.firsts.len().saturating_sub(1)];
        let mut sums = [0.0; BINS];
        for product in table.likely().filter(|product| is_inside(StateId(product.from))) {
            let row = rows.get(&table.keys[product.entry]).copied().unwrap_or(fresh);
            for (sum, &bin) in sums.iter_mut().zip(row) {
                *sum += product.weight * f64::from(bin);
            }
        }
        self.ranges(step, |bin| sums[bin])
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
    let mut joined = [false; BINS];
    for bin in 1..BINS {
        joined[bin] = !joined[bin - 1] & (ranks[bin] as usize <= BINS * 2 / 5);
    }
    joined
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
