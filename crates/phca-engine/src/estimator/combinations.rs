//! Sets of compatible options, cheapest first.

use std::cmp::Ordering;
use std::collections::BinaryHeap;

use smallvec::SmallVec;

/// The options in a set, as rising indices.
pub(crate) type Picks = SmallVec<[u32; 4]>;

/// A heap entry that pops in order of cost, and first in, first out among equals.
#[derive(Debug, Clone)]
pub(super) struct Cheapest<T> {
    pub cost: f64,
    pub serial: usize,
    pub value: T,
}

impl<T> Ord for Cheapest<T> {
    fn cmp(&self, other: &Self) -> Ordering {
        other.cost.total_cmp(&self.cost).then(other.serial.cmp(&self.serial))
    }
}

impl<T> PartialOrd for Cheapest<T> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl<T> PartialEq for Cheapest<T> {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other) == Ordering::Equal
    }
}

impl<T> Eq for Cheapest<T> {}

/// Every set of mutually compatible options whose costs sum to at most `limit`, starting with the
/// empty one. `costs` must be sorted and not negative. Each set gives rise to two more, by adding
/// the next option or by swapping its last for the next, so the work is in step with the output.
pub(crate) fn combinations<'a>(
    costs: &'a [f64],
    limit: f64,
    compatible: impl Fn(u32, u32) -> bool + 'a,
) -> impl Iterator<Item = (f64, Picks)> + 'a {
    let mut heap = BinaryHeap::<Cheapest<(f64, Picks)>>::new();
    let mut serial = 0;
    // The set given last, and the cost of all but its last option.
    let mut given: Option<(f64, f64, Picks)> = None;
    std::iter::from_fn(move || {
        let Some((cost, stem_cost, picks)) = given.take() else {
            given = (serial == 0).then(|| (0.0, 0.0, Picks::new()));
            serial = 1;
            return given.as_ref().map(|_| (0.0, Picks::new()));
        };
        let from = picks.last().map_or(0, |last| last + 1);
        let swapped = picks.split_last().map(|(_, stem)| (stem, stem_cost));
        for (stem, stem_cost) in swapped.into_iter().chain([(&picks[..], cost)]) {
            let affordable = (from..costs.len() as u32)
                .take_while(|&next| stem_cost + costs[next as usize] <= limit);
            if let Some(next) =
                affordable.into_iter().find(|&next| stem.iter().all(|&pick| compatible(pick, next)))
            {
                let mut picks = Picks::from_slice(stem);
                picks.push(next);
                serial += 1;
                heap.push(Cheapest {
                    cost: stem_cost + costs[next as usize],
                    serial,
                    value: (stem_cost, picks),
                });
            }
        }
        let Cheapest { cost, value: (stem_cost, picks), .. } = heap.pop()?;
        given = Some((cost, stem_cost, picks.clone()));
        Some((cost, picks))
    })
}

/// Whether two sorted lists share a member.
#[inline]
pub(super) fn overlap<T: Ord>(a: &[T], b: &[T]) -> bool {
    let (short, long) = if a.len() <= b.len() { (a, b) } else { (b, a) };
    if long.len() <= 8 {
        short.iter().any(|member| long.contains(member))
    } else {
        short.iter().any(|member| long.binary_search(member).is_ok())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lists_each_compatible_set_once_in_order() {
        let costs = [0.0, 1.0, 1.0, 2.5, 4.0, 7.0];
        let compatible = |a: u32, b: u32| a % 3 != b % 3;
        let found: Vec<_> = combinations(&costs, 8.0, compatible).collect();
        let mut expected: Vec<f64> = (0..64u32)
            .map(|mask| (0..6).filter(|bit| mask >> bit & 1 == 1).collect::<Vec<u32>>())
            .filter(|set| set.iter().all(|&a| set.iter().all(|&b| a == b || compatible(a, b))))
            .map(|set| set.iter().fold(0.0, |sum, &pick| sum + costs[pick as usize]))
            .filter(|&cost| cost <= 8.0)
            .collect();
        expected.sort_by(f64::total_cmp);
        assert_eq!(found.iter().map(|(cost, _)| *cost).collect::<Vec<_>>(), expected);
    }
}
