//! One event-driven pass over the network: only nodes whose inputs changed are run.

use std::sync::Arc;

use smallvec::SmallVec;

use super::Choice;
use super::board::{Board, CloudId, Visit, VisitId};
use super::cloud::{Cloud, Column};
use super::tables::{Tables, TaskEntryId};
use crate::Plan;
use crate::compiler::{Network, Node, SiteId, SlotId, TaskId};
use crate::estimator::cost::Merge;

/// Once all of a row's evidence is in, a world this far behind the best is dropped, unless the board
/// is thorough. That lets a variable be certain again, so that it ties no more sites together.
const NEGLIGIBLE: f64 = 24.0;

pub struct Pass<'a> {
    plan: &'a Plan,
    pub network: &'a Network,
    pub tables: &'a mut Tables,
    pub board: &'a mut Board,
    /// Slots that must not be summed out.
    pub watched: &'a [SlotId],
    /// Worlds that cost this much more than the best of their cloud are dropped at once.
    pub gap: f64,
    /// How a cloud's cost is shared among its nodes. By its best world is quicker, and gives the same total.
    pub shares: Merge,
}

impl<'a> Pass<'a> {
    #[inline]
    pub fn new(plan: &'a Plan, tables: &'a mut Tables, board: &'a mut Board) -> Self {
        let (network, shares) = (plan.network(), Merge::of(plan.model().scoring));
        Self { plan, network, tables, board, watched: &[], gap: f64::INFINITY, shares }
    }

    /// Runs queued nodes in order, until none is left or `go_on` refuses. Returns whether it ended.
    #[inline]
    pub fn run(&mut self, mut go_on: impl FnMut(Visit) -> bool) -> bool {
        let network = self.network;
        while let Some(index) = self.board.dequeue() {
            let node = &network.nodes[index];
            if self.board.visit_of[index] != VisitId::NONE
                || (!self.board.clouds.is_empty() && self.is_spared(index, node))
            {
                continue;
            }
            if self.board.touch(node.site) {
                self.board.enqueue(index);
                continue;
            }
            let visit = self.run_node(index, node);
            self.board.visit_of[index] = VisitId::new(self.board.visits.len());
            self.board.visits.push(visit);
            if !go_on(visit) {
                return false;
            }
        }
        let merge = self.merge();
        let Board { clouds, visits, visit_of, .. } = &mut *self.board;
        for cloud in clouds.iter() {
            if let Some(&first) = cloud.nodes.iter().min() {
                visits[visit_of[first]].cost += merge.all(cloud.costs.iter().copied());
            }
        }
        true
    }

    /// Whether a node was queued for an uncertain input that has turned out not to change.
    fn is_spared(&mut self, index: TaskId, node: &Node) -> bool {
        let is_exact = self.board.thorough || self.network.sites[node.site].exhaustive;
        if index >= self.network.evidence && !is_exact {
            for slot in node.inputs() {
                let place = self.board.cloud_of[slot];
                if self
                    .board
                    .clouds
                    .get_mut(place.index())
                    .is_some_and(|c| c.drop_beyond(NEGLIGIBLE))
                {
                    self.simplify(place, index);
                }
            }
        }
        !self.board.is_rerunning(node.site)
            && !node.inputs.is_empty()
            && node.inputs().all(|slot| self.board.is_unchanged(slot))
    }

    #[inline]
    fn run_node(&mut self, index: TaskId, node: &Node) -> Visit {
        let board = &mut *self.board;
        if !board.clouds.is_empty() && node.inputs().any(|slot| board.is_open(slot)) {
            return self.run_in_cloud(index, node);
        }
        let found = self.tables.look_up(self.plan, index, node, &board.slots);
        let entry = &self.tables.entries[found];
        let &[cost] = &entry.costs[..] else { return self.run_in_cloud(index, node) };
        if entry.choice.is_some() {
            board.moves.push(found);
        }
        for (slot, &value) in node.outputs().zip(&entry.values) {
            board.write(self.network, slot, value);
        }
        Visit { node: index, cost, violated: entry.violated, decides: false }
    }

    /// Takes out and multiplies the clouds that hold any of these slots.
    pub fn gather(&mut self, slots: impl Iterator<Item = SlotId>) -> Cloud {
        let mut gathered: Option<Cloud> = None;
        for slot in slots {
            let holder = self.board.clouds.get_mut(self.board.cloud_of[slot].index());
            if let Some(cloud) = holder.filter(|cloud| !cloud.costs.is_empty()).map(std::mem::take)
            {
                gathered = Some(match gathered {
                    Some(others) => others.times(cloud, &mut self.tables.truncated),
                    None => cloud,
                });
            }
        }
        gathered.unwrap_or_else(Cloud::certain)
    }

    fn run_in_cloud(&mut self, index: TaskId, node: &Node) -> Visit {
        let mut holders = node.inputs().map(|slot| self.board.cloud_of[slot]);
        let place = holders
            .find(|&holder| holder != CloudId::NONE)
            .unwrap_or(CloudId::new(self.board.clouds.len()));
        let before = self.gather(node.inputs());
        let entries: SmallVec<[TaskEntryId; 8]> = (0..before.costs.len())
            .map(|world| {
                before.show(world, &mut self.board.slots);
                self.tables.look_up(self.plan, index, node, &self.board.slots)
            })
            .collect();
        let violated = entries.iter().all(|&entry| self.tables.entries[entry].violated);
        let mut cloud = Cloud::default();
        for (world, &found) in entries.iter().enumerate() {
            let entry = &self.tables.entries[found];
            for (outcome, cost) in
                entry.costs.iter().enumerate().filter(|_| entry.violated == violated)
            {
                let values = &entry.values[outcome * node.outputs.len()..][..node.outputs.len()];
                let added = if entry.choice.is_some() { &[found.0][..] } else { values };
                cloud.push(before.world(world), added, before.costs[world] + cost);
            }
        }
        (cloud.columns, cloud.nodes) = (before.columns, before.nodes);
        cloud.nodes.push(index);
        cloud.columns.extend(node.outputs().map(Column::Slot));
        cloud.columns.extend(node.moved().map(Column::Move));
        node.outputs().for_each(|slot| self.board.disturb(self.network, slot));
        let cost = cloud.normalise(self.shares);
        cloud.drop_beyond(self.gap);
        match self.board.clouds.get_mut(place.index()) {
            Some(emptied) => *emptied = cloud,
            None => self.board.clouds.push(cloud),
        }
        self.simplify(place, TaskId(index.0 + 1));
        Visit {
            node: index,
            cost,
            violated,
            decides: entries.len() > 1 && !node.readings.is_empty(),
        }
    }

    /// Closes the columns of a cloud that are certain, or that no node from `next` on reads.
    fn simplify(&mut self, place: CloudId, next: TaskId) {
        let merge = self.merge();
        let Self { network, watched, board, tables, .. } = self;
        let Board { clouds, cloud_of, slots, moves, .. } = &mut **board;
        let needed =
            |slot: SlotId| network.readers[slot].last() >= Some(&next) || watched.contains(&slot);
        let closed = |column, value| match column {
            Column::Slot(slot) => (slots[slot], cloud_of[slot]) = (value, CloudId::NONE),
            Column::Move(_) => moves.push(TaskEntryId(value)),
        };
        clouds[place].simplify(merge, needed, closed, &mut tables.truncated);
        clouds[place].keep_best(tables.most_worlds, &mut tables.truncated);
        for column in &clouds[place].columns {
            if let Column::Slot(slot) = column {
                cloud_of[*slot] = place;
            }
        }
    }

    /// Whether the changes reach another site after this node's, or were about to.
    pub fn spreads_past(&self, node: TaskId) -> bool {
        let (nodes, board) = (&self.network.nodes, &self.board);
        let readers = board.written.iter().flat_map(|&slot| &self.network.readers[slot]);
        let earlier = |site: SiteId| {
            board
                .visits
                .iter()
                .take_while(|visit| visit.node != node)
                .any(|visit| nodes[visit.node].site == site)
        };
        let elsewhere = |site: SiteId| site != nodes[node].site && !earlier(site);
        readers.filter(|&&reader| reader > node).any(|&reader| elsewhere(nodes[reader].site))
    }

    /// After a pass that ended, the next states of the units whose moves it ran. Joint ones are
    /// listed out to `slack` from the best.
    pub fn each_choice(&mut self, slack: f64, mut visit: impl FnMut(Arc<Choice>)) {
        let certain =
            self.board.moves.iter().filter_map(|&entry| self.tables.entries[entry].choice.clone());
        certain.for_each(&mut visit);
        for cloud in self.board.clouds.iter().filter(|cloud| !cloud.columns.is_empty()) {
            let site = &self.network.sites[self.network.nodes[cloud.nodes[0]].site];
            let Some((units, mixture)) = cloud.mixture(self.merge(), self.tables) else { continue };
            let choice = Choice::of_mixture(&units, mixture, (!site.exhaustive).then_some(slack));
            self.tables.truncated |= choice.unlisted.is_some();
            visit(Arc::new(choice));
        }
    }

    pub fn merge(&self) -> Merge {
        Merge::of(self.plan.model().scoring)
    }
}
