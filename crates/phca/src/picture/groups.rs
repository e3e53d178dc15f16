//! Makes a large plant's wiring readable: sensors go into the boxes of what they measure, and
//! neighbouring boxes into groups.

use indexmap::{IndexMap, IndexSet};

use super::graph::Graph;
use crate::Model;
use crate::model::SignalKind;

/// The most boxes in a group that follows the wires, and in one that follows the names.
const GROUP: usize = 30;
const NAMED_GROUP: usize = 60;

impl Graph {
    /// A sensor is a part that gives readings, feeds nothing, and is wired to one node.
    pub fn with_sensors_inside(&self, model: &Model) -> Self {
        let (readers, feeders) = (self.readers(), self.feeders());
        let is_reading = |&id: &usize| matches!(model.signals[id].kind, SignalKind::Reading { .. });
        let host = |node: usize| {
            let own = &self.nodes[node];
            own.part.filter(|_| readers[node].is_empty() && !own.signals.is_empty())?;
            own.signals.iter().all(is_reading).then_some(())?;
            // What only sets a sensor's range counts for less than what its ports are bound to.
            let mut hosts = feeders[node].clone();
            let is_bound = |&from: &usize| self.wires[&(from, node)].is_bound;
            if hosts.iter().any(is_bound) {
                hosts.retain(is_bound);
            }
            (hosts.len() == 1).then(|| hosts[0])
        };
        let (mut graph, mut kept) = (self.clone(), IndexSet::new());
        for node in 0..self.nodes.len() {
            match host(node) {
                Some(host) => graph.nodes[host].sensors.push(self.nodes[node].clone()),
                None => _ = kept.insert(node),
            }
        }
        graph.only(&kept)
    }

    /// Every node once, in groups that each begin with the node that feeds the rest, if one does.
    pub fn groups(&self) -> Vec<Vec<usize>> {
        let mut named = IndexMap::<_, Vec<usize>>::new();
        for (id, node) in self.nodes.iter().enumerate() {
            named.entry(node.outermost()).or_default().push(id);
        }
        let is_apt =
            2 * named.len() <= self.nodes.len() && named.values().all(|it| it.len() <= NAMED_GROUP);
        if is_apt { named.into_values().collect() } else { self.branches() }
    }

    /// Cuts a spanning forest of the wiring into branches, from the leaves up.
    fn branches(&self) -> Vec<Vec<usize>> {
        let (readers, feeders) = (self.readers(), self.feeders());
        let mut parents = IndexMap::<usize, Option<usize>>::new();
        let sources = (0..self.nodes.len()).filter(|&node| feeders[node].is_empty());
        let mut done = 0;
        for root in sources.chain(0..self.nodes.len()) {
            parents.entry(root).or_insert(None);
            while let Some((&node, _)) = parents.get_index(done) {
                readers[node]
                    .iter()
                    .for_each(|&next| _ = parents.entry(next).or_insert(Some(node)));
                done += 1;
            }
        }
        // By node, the branches below it that are in no group yet.
        let mut below = vec![Vec::<Vec<usize>>::new(); self.nodes.len()];
        let (mut groups, mut tops) = (Vec::new(), Vec::new());
        for (&node, &parent) in parents.iter().rev() {
            let mut own = std::mem::take(&mut below[node]);
            own.reverse();
            if own.iter().map(Vec::len).sum::<usize>() >= GROUP {
                groups.extend(packed(std::mem::take(&mut own)));
            }
            let branch = [vec![node], own.concat()].concat();
            parent.map_or(&mut tops, |parent| &mut below[parent]).push(branch);
        }
        tops.reverse();
        groups.extend(packed(tops));
        groups.sort_by_key(|group| group[0]);
        groups
    }
}

/// Small branches share a group.
fn packed(branches: Vec<Vec<usize>>) -> Vec<Vec<usize>> {
    let (mut groups, small): (Vec<_>, Vec<_>) =
        branches.into_iter().partition(|it| 3 * it.len() >= GROUP);
    let large = groups.len();
    for branch in small {
        match groups[large..].last_mut().filter(|last| last.len() + branch.len() <= GROUP) {
            Some(last) => last.extend(branch),
            None => groups.push(branch),
        }
    }
    groups
}
