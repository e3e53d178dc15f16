//! Orders the clusters of a wide plant, causes before effects, so that few wires are open at once.
//!
//! A chain carries only likely valuations. A wire that is read before it is produced has no likely
//! value yet, so all its values are carried.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::WireId;
use super::shape::Shape;

/// Besides the clusters on an open wire, this many of the earliest that are left may come next.
const STARTERS: usize = 16;

/// What adding a cluster would do to the chain.
struct Change {
    /// The bits opened less the bits closed.
    growth: f64,
    /// The same, of wires that are not yet produced.
    guesses: f64,
    /// When the oldest of its wires was opened.
    opened: f64,
    /// Its place in causal order.
    place: f64,
}

/// No one greedy rule suits all plants, so each is tried. The least key comes next.
const RULES: [fn(&Change) -> [f64; 3]; 6] = [
    |next| [next.guesses.max(0.0), f64::from(next.growth > 0.0), next.opened],
    |next| [next.guesses.max(0.0), f64::from(next.growth >= 0.0), next.place],
    |next| [next.guesses.max(0.0), next.growth, -next.opened],
    |next| [next.growth + 4.0 * next.guesses, next.opened, next.place],
    |next| [next.growth + next.guesses, -next.opened, next.place],
    |next| [next.guesses.max(0.0), next.place, next.growth],
];

pub(super) fn order(shape: &Shape, clusters: &[usize]) -> Vec<usize> {
    let tried = RULES.map(|rule| greedy(shape, clusters, rule));
    tried.into_iter().min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, order)| order).unwrap_or_default()
}

#[derive(Clone, Copy, Default)]
struct Progress {
    inside: usize,
    produced: bool,
    opened: usize,
}

/// An order, with an estimate of the work that it takes.
fn greedy(shape: &Shape, clusters: &[usize], rule: fn(&Change) -> [f64; 3]) -> (f64, Vec<usize>) {
    let place = |cluster: usize| (shape.clusters[cluster].last, cluster);
    let mut left: BTreeSet<_> = clusters.iter().copied().map(place).collect();
    let mut touched = BTreeSet::new();
    let mut wires = FxHashMap::<WireId, Progress>::default();
    let (mut order, mut work, mut open, mut guessed) = (Vec::new(), 0.0, 0.0, 0.0);
    loop {
        let change = |&(last, cluster): &(usize, usize)| {
            let mut change = Change {
                growth: 0.0,
                guesses: 0.0,
                opened: order.len() as f64,
                place: last as f64,
            };
            for own in &shape.clusters[cluster].open {
                let (bits, before) = (shape.bits[own.wire.index()], wires.get(&own.wire));
                if let Some(before) = before {
                    change.growth -= bits;
                    change.guesses -= if before.produced { 0.0 } else { bits };
                    change.opened = change.opened.min(before.opened as f64);
                }
                let before = before.copied().unwrap_or_default();
                if before.inside + own.inside < shape.ends[own.wire.index()] {
                    change.growth += bits;
                    change.guesses += if before.produced || own.produced { 0.0 } else { bits };
                }
            }
            (rule(&change), cluster, change)
        };
        let candidates = touched.iter().chain(left.iter().take(STARTERS)).map(change);
        let best = candidates.min_by(|a, b| a.0.partial_cmp(&b.0).unwrap_or(a.1.cmp(&b.1)));
        let Some((_, next, change)) = best else { return (work, order) };
        left.remove(&place(next));
        touched.remove(&place(next));
        for own in &shape.clusters[next].open {
            let progress = wires.entry(own.wire).or_insert_with(|| {
                let others = shape.holders[own.wire.index()].iter().copied().map(place);
                touched.extend(others.filter(|other| left.contains(other)));
                Progress { opened: order.len(), ..Progress::default() }
            });
            progress.inside += own.inside;
            progress.produced |= own.produced;
        }
        (open, guessed) = (open + change.growth, guessed + change.guesses);
        work += (1.0 + open) * (1.0 + open) * libm::exp2(guessed);
        order.push(next);
    }
}
