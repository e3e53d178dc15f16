//! What lies downstream of a fault, and which of that changed when it began.

use indexmap::{IndexMap, IndexSet};

use crate::analysis::{Episode, Replay};
use crate::model::{SignalId, SignalKind};
use crate::picture::graph::Graph;

/// A reading that changes within this many steps of a fault's notice may be its doing.
const SOON: usize = 40;
/// How many of the nodes that feed a faulty part are shown with it.
const MOST_FEEDING: usize = 3;

pub struct Reach {
    /// The faulty node and all that it feeds, nearest first, each with the node that it is fed by.
    feeders: IndexMap<usize, Option<usize>>,
    /// Those of them with a reading that changed.
    changed: IndexSet<usize>,
}

impl Reach {
    pub fn of(replay: &Replay, graph: &Graph, readers: &[Vec<usize>], episode: &Episode) -> Self {
        let model = replay.plan.model();
        let part = Some(model.locations[episode.fault].part);
        let own = graph.nodes.iter().position(|node| node.part == part);
        let mut feeders: IndexMap<_, _> = own.map(|node| (node, None)).into_iter().collect();
        let mut done = 0;
        while let Some((&node, _)) = feeders.get_index(done) {
            readers[node].iter().for_each(|&next| _ = feeders.entry(next).or_insert(Some(node)));
            done += 1;
        }
        let has_changed = |&id: &SignalId| {
            let (signal, changes) = (&model.signals[id], &replay.recording.signals[id].0);
            let next =
                changes.get(changes.partition_point(|change| change.0 < episode.since.max(1)));
            matches!(signal.kind, SignalKind::Reading { .. })
                && signal.sampling.source.is_none()
                && next.is_some_and(|change| change.0 <= episode.noticed + SOON)
        };
        let changed =
            feeders.keys().filter(|&&node| graph.nodes[node].signals.iter().any(has_changed));
        Self { changed: changed.copied().collect(), feeders }
    }

    /// The faulty node, then the ways to those that changed, then the rest.
    pub fn nodes(&self) -> impl Iterator<Item = usize> + use<> {
        let mut nodes = self.ways();
        nodes.extend(self.feeders.keys());
        nodes.into_iter()
    }

    fn ways(&self) -> IndexSet<usize> {
        let mut nodes: IndexSet<usize> = self.feeders.keys().take(1).copied().collect();
        for &node in &self.changed {
            let way = std::iter::successors(Some(node), |node| self.feeders[node]);
            let way: Vec<_> = way.take_while(|node| !nodes.contains(node)).collect();
            nodes.extend(way.into_iter().rev());
        }
        nodes
    }

    /// About so many nodes to show the fault by: what feeds it, and what it has changed.
    pub fn nearest(&self, graph: &Graph, most: usize) -> impl Iterator<Item = usize> {
        let own = self.feeders.keys().next().copied();
        let feeding = graph.wires.keys().filter(move |(_, to)| Some(*to) == own);
        let fed = self.nodes().take(self.ways().len().max(most / 4 + 1).min(most));
        fed.chain(feeding.map(|(from, _)| *from).take(MOST_FEEDING))
    }
}
