//! Joins pieces into a binary tree whose edges carry few wires.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap};

use smallvec::SmallVec;

use super::limits::Limits;
use super::pieces::Piece;
use super::{WireId, chain};
use crate::compiler::Partition;

/// A wire that more clusters hold is not measured after each join, which would take square time.
const HUB: usize = 32;

/// A subtree. The first ones are the pieces themselves.
#[derive(Debug, Clone, Default)]
pub(super) struct Cluster {
    pub children: Option<[usize; 2]>,
    /// The wires that leave it, sorted.
    pub open: SmallVec<[Open; 4]>,
    pub pieces: usize,
    /// The last of its pieces, in causal order.
    pub last: usize,
    /// Whether only the likely valuations are carried.
    pub wide: bool,
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Open {
    pub wire: WireId,
    /// How many of the wire's pieces are inside.
    pub inside: usize,
    pub produced: bool,
}

pub(super) struct Shape {
    pub clusters: Vec<Cluster>,
    /// The top of each island, which is a set of pieces that no wire leaves.
    pub islands: Vec<usize>,
    /// By wire, the log to base 2 of its size.
    pub bits: Vec<f64>,
    /// By wire, how many pieces have it.
    pub ends: Vec<usize>,
    /// By wire, the clusters that have it open and have no parent yet.
    pub holders: Vec<BTreeSet<usize>>,
}

impl Shape {
    /// `order` gives each piece's place in causal order.
    pub fn new(pieces: &[Piece], order: &[usize], bits: Vec<f64>, limits: &Limits) -> Self {
        let mut ends = vec![0; bits.len()];
        pieces.iter().flat_map(|piece| &piece.wires).for_each(|wire| ends[wire.index()] += 1);
        let cluster = |(piece, &last): (&Piece, &usize)| {
            let open = |&wire| Open { wire, inside: 1, produced: piece.outputs.contains(&wire) };
            let shared = piece.wires.iter().filter(|wire| ends[wire.index()] > 1);
            Cluster { open: shared.map(open).collect(), pieces: 1, last, ..Cluster::default() }
        };
        let clusters = pieces.iter().zip(order).map(cluster).collect();
        let holders = vec![BTreeSet::new(); bits.len()];
        let mut shape = Self { clusters, islands: Vec::new(), bits, ends, holders };
        (0..pieces.len()).for_each(|piece| shape.hold(piece));
        let mut linked = Partition::new(pieces.len());
        shape.holders.iter().for_each(|holders| linked.join(holders.iter().copied()));
        for island in linked.groups(0..pieces.len()) {
            let top = shape.decompose(&island, limits);
            shape.islands.push(top);
        }
        shape
    }

    /// A narrow tree if there is one, or else a wide one. Otherwise small clusters, along one chain.
    fn decompose(&mut self, island: &[usize], limits: &Limits) -> usize {
        let open = island.iter().flat_map(|&piece| &self.clusters[piece].open);
        let wires: BTreeSet<WireId> = open.map(|open| open.wire).collect();
        let first = self.clusters.len();
        let wide = (limits.wide > limits.narrow).then_some(limits.wide);
        for most in [limits.narrow].into_iter().chain(wide) {
            self.eliminate(&wires, |left, own| left + own <= most);
            if self.tops(&wires).is_empty() {
                if most > limits.narrow {
                    (first..self.clusters.len()).for_each(|id| self.widen(id, limits.cluster));
                }
                return if island.len() == 1 { island[0] } else { self.clusters.len() - 1 };
            }
        }
        self.clusters.truncate(first);
        wires.iter().for_each(|wire| self.holders[wire.index()].clear());
        island.iter().for_each(|&piece| self.hold(piece));
        loop {
            self.eliminate(&wires, |left, _| left <= limits.cluster);
            if !self.absorb(&wires) {
                break;
            }
        }
        let order = chain::order(self, &self.tops(&wires));
        let extend = |chain, next| {
            let joined = self.join(chain, next);
            self.clusters[joined].wide = true;
            joined
        };
        order.into_iter().reduce(extend).unwrap_or(self.clusters.len() - 1)
    }

    /// The clusters that have one of these wires open, and no parent yet.
    fn tops(&self, wires: &BTreeSet<WireId>) -> Vec<usize> {
        let tops: BTreeSet<_> = wires.iter().flat_map(|w| &self.holders[w.index()]).collect();
        tops.into_iter().copied().collect()
    }

    /// Makes a join wide if one of its edges has more than so many bits, or a child is wide.
    fn widen(&mut self, id: usize, most: f64) {
        let is_wide =
            |id: usize| self.clusters[id].wide || self.width(&self.clusters[id].open) > most;
        let children = self.clusters[id].children;
        if let Some(mut children) =
            children.filter(|pair| is_wide(id) || pair.iter().any(|&child| is_wide(child)))
        {
            // Listing can stop early at a light value on the left, and the larger side has more.
            children.sort_by_key(|&child| Reverse(self.clusters[child].pieces));
            (self.clusters[id].wide, self.clusters[id].children) = (true, Some(children));
        }
    }

    /// Closes wires one at a time, each time the one that leaves the narrowest edge. `allowed` is
    /// given the bits of that edge and of the wire.
    fn eliminate(&mut self, wires: &BTreeSet<WireId>, allowed: impl Fn(f64, f64) -> bool) {
        // Widths are not negative, so their bits are in the same order as they are.
        let score =
            |shape: &Self, wire: WireId| {
                let holders = &shape.holders[wire.index()];
                let width = shape.width(&shape.union(holders.iter().copied()));
                let pieces: usize =
                    holders.iter().map(|&holder| shape.clusters[holder].pieces).sum();
                (!holders.is_empty() && allowed(width, shape.bits[wire.index()]))
                    .then_some(Reverse(((width as f32).to_bits(), pieces, wire)))
            };
        let mut heap: BinaryHeap<_> = wires.iter().filter_map(|&wire| score(self, wire)).collect();
        let (mut widest, mut hubs) = (0, BTreeSet::new());
        loop {
            if heap.peek().is_none_or(|Reverse((width, ..))| *width > widest) {
                heap.extend(
                    std::mem::take(&mut hubs).into_iter().filter_map(|hub| score(self, hub)),
                );
            }
            let Some(best @ Reverse((width, _, wire))) = heap.pop() else { return };
            if score(self, wire) != Some(best) {
                continue;
            }
            widest = widest.max(width);
            let top = self.join_all(self.holders[wire.index()].iter().copied().collect());
            for Open { wire, .. } in self.clusters[top].open.clone() {
                if self.holders[wire.index()].len() > HUB {
                    hubs.insert(wire);
                } else {
                    heap.extend(score(self, wire));
                }
            }
        }
    }

    /// Joins each cluster to a neighbour that has all its wires, and says whether it joined any.
    fn absorb(&mut self, wires: &BTreeSet<WireId>) -> bool {
        let before = self.clusters.len();
        self.join_alike(self.tops(wires));
        for small in self.tops(wires) {
            let open = &self.clusters[small].open;
            let holders = open.iter().map(|open| &self.holders[open.wire.index()]);
            let Some(neighbours) = holders.min_by_key(|holders| holders.len()) else { continue };
            let covers = |&&other: &&usize| {
                other != small && open.iter().all(|o| self.holders[o.wire.index()].contains(&other))
            };
            let host = neighbours.iter().filter(covers).min_by_key(|&&c| self.clusters[c].pieces);
            if let Some(&host) = host.filter(|_| neighbours.contains(&small)) {
                self.join(host, small);
            }
        }
        self.clusters.len() > before
    }

    /// Joins clusters into one, the pair with the narrowest edge first.
    pub fn join_all(&mut self, clusters: Vec<usize>) -> usize {
        let mut left = self.join_alike(clusters);
        while left.len() > 1 {
            let pairs = (0..left.len().min(HUB)).flat_map(|b| (0..b).map(move |a| (a, b)));
            let cost = |&(a, b): &(usize, usize)| {
                let width = self.width(&self.union([left[a], left[b]].into_iter())) as f32;
                (width.to_bits(), self.clusters[left[a]].pieces + self.clusters[left[b]].pieces)
            };
            let (a, b) = pairs.min_by_key(cost).unwrap_or((0, 1));
            let second = left.remove(b);
            left[a] = self.join(left[a], second);
        }
        left[0]
    }

    /// Joins the clusters that have the same wires into balanced trees.
    fn join_alike(&mut self, clusters: Vec<usize>) -> Vec<usize> {
        let mut alike = BTreeMap::<Vec<WireId>, BinaryHeap<_>>::new();
        for id in clusters {
            let Cluster { open, pieces, .. } = &self.clusters[id];
            let wires = open.iter().map(|open| open.wire).collect();
            alike.entry(wires).or_default().push(Reverse((*pieces, id)));
        }
        let balanced = |mut group: BinaryHeap<Reverse<(usize, usize)>>| loop {
            let Reverse((pieces, first)) = group.pop()?;
            let Some(Reverse((more, second))) = group.pop() else { return Some(first) };
            group.push(Reverse((pieces + more, self.join(first, second))));
        };
        alike.into_values().filter_map(balanced).collect()
    }

    fn join(&mut self, left: usize, right: usize) -> usize {
        let open = self.union([left, right].into_iter());
        for child in [left, right] {
            for Open { wire, .. } in &self.clusters[child].open {
                self.holders[wire.index()].remove(&child);
            }
        }
        let (a, b) = (&self.clusters[left], &self.clusters[right]);
        let (pieces, last) = (a.pieces + b.pieces, a.last.max(b.last));
        self.clusters.push(Cluster {
            children: Some([left, right]),
            open,
            pieces,
            last,
            wide: false,
        });
        self.hold(self.clusters.len() - 1);
        self.clusters.len() - 1
    }

    fn hold(&mut self, cluster: usize) {
        for Open { wire, .. } in &self.clusters[cluster].open {
            self.holders[wire.index()].insert(cluster);
        }
    }

    /// The wires that would leave these clusters if they were joined.
    fn union(&self, clusters: impl Iterator<Item = usize>) -> SmallVec<[Open; 4]> {
        let mut all: SmallVec<[Open; 16]> =
            clusters.flat_map(|cluster| self.clusters[cluster].open.iter().copied()).collect();
        all.sort_unstable_by_key(|open| open.wire);
        let added = all.chunk_by(|a, b| a.wire == b.wire).map(|same| Open {
            wire: same[0].wire,
            inside: same.iter().map(|open| open.inside).sum(),
            produced: same.iter().any(|open| open.produced),
        });
        added.filter(|open| open.inside < self.ends[open.wire.index()]).collect()
    }

    /// The most bits that one wide join reads and does not produce.
    pub fn most_guessed(&self) -> f64 {
        let guessed = |cluster: &Cluster| {
            let inputs = cluster.open.iter().filter(|open| !open.produced);
            inputs.map(|open| self.bits[open.wire.index()]).sum()
        };
        self.clusters.iter().filter(|cluster| cluster.wide).map(guessed).fold(0.0, f64::max)
    }

    pub fn width(&self, open: &[Open]) -> f64 {
        open.iter().fold(0.0, |sum, open| sum + self.bits[open.wire.index()])
    }
}
