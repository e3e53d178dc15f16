//! One event-driven pass over the network: only nodes whose inputs changed are run.

use std::sync::Arc;

use smallvec::SmallVec;

use super::cloud::{Cloud, Column};
use super::tables::Tables;
use super::{Choice, Region};
use crate::Plan;
use crate::compiler::{NONE, Network, Node, Task};
use crate::estimator::cost::Merge;

/// A node that was run.
#[derive(Debug, Clone, Copy)]
pub struct Visit {
    pub node: u32,
    /// A cloud's whole cost stands at the first of its nodes.
    pub cost: f64,
    pub violated: bool,
}

/// The working memory of a pass, and its results.
#[derive(Debug, Clone)]
pub struct Scratch {
    /// A bit for each node that is yet to run, all within the words `low..high`.
    queue: Vec<u64>,
    low: usize,
    high: usize,
    /// By node, its index in `visits`.
    pub visit_of: Vec<u32>,
    pub visits: Vec<Visit>,
    is_touched: Vec<bool>,
    pub touched: Vec<u32>,
    /// Slots that were written, each with the value that it had.
    pub undo: Vec<(u32, u32)>,
    /// By slot, the cloud that holds it.
    pub cloud_of: Vec<u32>,
    pub clouds: Vec<Cloud>,
    /// The table entries of the moves that are certain.
    moves: Vec<u32>,
}

impl Scratch {
    pub fn new(network: &Network) -> Self {
        Self {
            queue: vec![0; network.nodes.len().div_ceil(64)],
            low: usize::MAX,
            high: 0,
            visit_of: vec![NONE; network.nodes.len()],
            visits: Vec::new(),
            is_touched: vec![false; network.sites.len()],
            touched: Vec::new(),
            undo: Vec::new(),
            cloud_of: vec![NONE; network.readers.len()],
            clouds: Vec::new(),
            moves: Vec::new(),
        }
    }

    #[inline]
    pub fn enqueue(&mut self, node: u32) {
        let word = node as usize / 64;
        self.queue[word] |= 1 << (node % 64);
        self.low = self.low.min(word);
        self.high = self.high.max(word + 1);
    }

    #[inline]
    fn dequeue(&mut self) -> Option<u32> {
        while self.low < self.high {
            let word = &mut self.queue[self.low];
            if *word != 0 {
                let bit = word.trailing_zeros();
                *word &= *word - 1;
                return Some(self.low as u32 * 64 + bit);
            }
            self.low += 1;
        }
        None
    }

    /// Forgets the last pass. Its writes stay unless they were rolled back.
    pub fn clear(&mut self) {
        if self.low < self.high {
            self.queue[self.low..self.high].fill(0);
        }
        (self.low, self.high) = (usize::MAX, 0);
        self.visits.drain(..).for_each(|visit| self.visit_of[visit.node as usize] = NONE);
        self.touched.drain(..).for_each(|site| self.is_touched[site as usize] = false);
        if !self.clouds.is_empty() {
            self.undo.iter().for_each(|&(slot, _)| self.cloud_of[slot as usize] = NONE);
            self.clouds.clear();
        }
        self.undo.clear();
        self.moves.clear();
    }

    pub fn roll_back(&self, slots: &mut [u32]) {
        self.undo.iter().rev().for_each(|&(slot, value)| slots[slot as usize] = value);
    }
}

pub struct Pass<'a> {
    pub plan: &'a Plan,
    pub network: &'a Network,
    pub tables: &'a mut Tables,
    pub slots: &'a mut [u32],
    pub regions: &'a [Option<Arc<Region>>],
    pub scratch: &'a mut Scratch,
    /// Slots that must not be summed out.
    pub watched: &'a [u32],
    /// Worlds that cost this much more than the best of their cloud are dropped.
    pub gap: f64,
}

impl Pass<'_> {
    #[inline]
    pub fn write(&mut self, slot: u32, value: u32) {
        if self.slots[slot as usize] != value {
            self.disturb(slot);
            self.slots[slot as usize] = value;
        }
    }

    #[inline]
    fn disturb(&mut self, slot: u32) {
        self.scratch.undo.push((slot, self.slots[slot as usize]));
        self.network.readers[slot as usize].iter().for_each(|&reader| self.scratch.enqueue(reader));
    }

    /// Notes that a site takes part. If it is in a region, the whole region must run again, and
    /// true is returned.
    #[inline]
    pub fn touch(&mut self, site: u32) -> bool {
        if self.scratch.is_touched[site as usize] {
            return false;
        }
        let region = self.regions[site as usize].as_deref();
        for &site in region.map_or(&[site][..], |region| &region.sites) {
            self.scratch.is_touched[site as usize] = true;
            self.scratch.touched.push(site);
        }
        region
            .inspect(|region| region.nodes.iter().for_each(|&node| self.scratch.enqueue(node)))
            .is_some()
    }

    /// Runs queued nodes in order, until none is left or `go_on` refuses. Returns whether it ended.
    #[inline]
    pub fn run(&mut self, mut go_on: impl FnMut(Visit) -> bool) -> bool {
        let network = self.network;
        while let Some(index) = self.scratch.dequeue() {
            let node = &network.nodes[index as usize];
            if self.scratch.visit_of[index as usize] != NONE {
                continue;
            }
            if self.touch(node.site) {
                self.scratch.enqueue(index);
                continue;
            }
            let visit = self.run_node(index, node);
            self.scratch.visit_of[index as usize] = self.scratch.visits.len() as u32;
            self.scratch.visits.push(visit);
            if !go_on(visit) {
                return false;
            }
        }
        let merge = self.merge();
        let Scratch { clouds, visits, visit_of, .. } = &mut *self.scratch;
        for cloud in clouds.iter() {
            if let Some(&first) = cloud.nodes.iter().min() {
                visits[visit_of[first as usize] as usize].cost =
                    merge.all(cloud.costs.iter().copied());
            }
        }
        true
    }

    #[inline]
    fn run_node(&mut self, index: u32, node: &Node) -> Visit {
        let is_open = |&slot: &u32| self.scratch.cloud_of[slot as usize] != NONE;
        if !self.scratch.clouds.is_empty() && node.inputs.iter().any(is_open) {
            return self.run_in_cloud(index, node);
        }
        let found = self.tables.look_up(self.plan, index, node, self.slots);
        let entry = &self.tables.entries[found as usize];
        let &[cost] = &entry.costs[..] else { return self.run_in_cloud(index, node) };
        let visit = Visit { node: index, cost, violated: entry.violated };
        if entry.choice.is_some() {
            self.scratch.moves.push(found);
        }
        for (at, &slot) in node.outputs.iter().enumerate() {
            self.write(slot, self.tables.entries[found as usize].values[at]);
        }
        visit
    }

    /// Takes out and multiplies the clouds that hold any of these slots.
    pub fn gather(&mut self, slots: &[u32]) -> Cloud {
        let mut gathered: Option<Cloud> = None;
        for &slot in slots {
            let holder = self.scratch.clouds.get_mut(self.scratch.cloud_of[slot as usize] as usize);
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

    fn run_in_cloud(&mut self, index: u32, node: &Node) -> Visit {
        let mut holders = node.inputs.iter().map(|&slot| self.scratch.cloud_of[slot as usize]);
        let place = holders
            .find(|&holder| holder != NONE)
            .map_or(self.scratch.clouds.len(), |holder| holder as usize);
        let before = self.gather(&node.inputs);
        let entries: SmallVec<[u32; 8]> = (0..before.costs.len())
            .map(|world| {
                before.show(world, self.slots);
                self.tables.look_up(self.plan, index, node, self.slots)
            })
            .collect();
        let violated = entries.iter().all(|&entry| self.tables.entries[entry as usize].violated);
        let mut cloud = Cloud::default();
        for (world, &found) in entries.iter().enumerate() {
            let entry = &self.tables.entries[found as usize];
            for (outcome, cost) in
                entry.costs.iter().enumerate().filter(|_| entry.violated == violated)
            {
                let values = &entry.values[outcome * node.outputs.len()..][..node.outputs.len()];
                let added = if entry.choice.is_some() { &[found][..] } else { values };
                cloud.push(before.world(world), added, before.costs[world] + cost);
            }
        }
        (cloud.columns, cloud.nodes) = (before.columns, before.nodes);
        cloud.nodes.push(index);
        cloud.columns.extend(node.outputs.iter().map(|&slot| Column::Slot(slot)));
        if let Task::Move(unit) = node.task {
            cloud.columns.push(Column::Move(unit));
        }
        node.outputs.iter().for_each(|&slot| self.disturb(slot));
        cloud.drop_beyond(self.gap);

        let merge = self.merge();
        let Self { network, watched, scratch, slots, .. } = self;
        let needed = |slot: u32| {
            network.readers[slot as usize].last() > Some(&index) || watched.contains(&slot)
        };
        let closed = |column, value| match column {
            Column::Slot(slot) => {
                (slots[slot as usize], scratch.cloud_of[slot as usize]) = (value, NONE)
            }
            Column::Move(_) => scratch.moves.push(value),
        };
        cloud.simplify(merge, needed, closed, &mut self.tables.truncated);
        for column in &cloud.columns {
            if let Column::Slot(slot) = column {
                scratch.cloud_of[*slot as usize] = place as u32;
            }
        }
        match scratch.clouds.get_mut(place) {
            Some(emptied) => *emptied = cloud,
            None => scratch.clouds.push(cloud),
        }
        Visit { node: index, cost: 0.0, violated }
    }

    /// Whether the changes reach another site after this node's, or were about to.
    pub fn spreads_past(&self, node: u32) -> bool {
        let (nodes, scratch) = (&self.network.nodes, &self.scratch);
        let readers =
            scratch.undo.iter().flat_map(|&(slot, _)| &self.network.readers[slot as usize]);
        let earlier = |site: u32| {
            scratch
                .visits
                .iter()
                .take_while(|visit| visit.node != node)
                .any(|visit| nodes[visit.node as usize].site == site)
        };
        let elsewhere = |site: u32| site != nodes[node as usize].site && !earlier(site);
        readers
            .filter(|&&reader| reader > node)
            .any(|&reader| elsewhere(nodes[reader as usize].site))
    }

    /// After a pass that ended, the next states of the units whose moves it ran.
    pub fn each_choice(&mut self, mut visit: impl FnMut(Arc<Choice>)) {
        let certain = self
            .scratch
            .moves
            .iter()
            .filter_map(|&entry| self.tables.entries[entry as usize].choice.clone());
        certain.for_each(&mut visit);
        for cloud in self.scratch.clouds.iter().filter(|cloud| !cloud.columns.is_empty()) {
            let site =
                &self.network.sites[self.network.nodes[cloud.nodes[0] as usize].site as usize];
            if let Some(choice) = cloud.mixture(self.merge(), self.tables, site.exhaustive) {
                visit(Arc::new(choice));
            }
        }
    }

    pub fn merge(&self) -> Merge {
        Merge::of(self.plan.model().scoring)
    }
}
