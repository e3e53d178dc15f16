//! The values in a network's slots, and the working memory of a pass over it.

use std::sync::Arc;

use super::VOID;
use super::cloud::Cloud;
use super::tables::TaskEntryId;
use crate::compiler::{Network, SiteId, SlotId, TaskId};

crate::index! {
    /// One of a pass's visits.
    VisitId,
    /// One of a pass's clouds.
    CloudId
}

/// No slot ever holds this.
const UNSETTLED: u32 = u32::MAX;

/// A node that was run.
#[derive(Debug, Clone, Copy)]
pub struct Visit {
    pub node: TaskId,
    /// In a cloud, it is given the nodes before it.
    pub cost: f64,
    pub violated: bool,
    /// Whether it held a reading against a value that was uncertain.
    pub decides: bool,
}

/// Sites tied together by uncertain variables. A change to one must be summed over all.
#[derive(Debug, Default)]
pub struct Region {
    pub sites: Vec<SiteId>,
    pub nodes: Vec<TaskId>,
}

#[derive(Debug, Clone)]
pub struct Board {
    /// By slot, a state's number, a value, or a digest of weights.
    pub slots: Vec<u32>,
    /// The slots as the last pass that was kept left them.
    settled: Vec<u32>,
    /// The slots that may differ from that.
    pub written: Vec<SlotId>,
    /// By site.
    pub regions: Vec<Option<Arc<Region>>>,
    /// Whether even the least likely worlds are kept.
    pub thorough: bool,
    /// A bit for each node that is yet to run, all within the words `low..high`.
    queue: Vec<u64>,
    low: usize,
    high: usize,
    /// By node, its index in `visits`.
    pub visit_of: Vec<VisitId>,
    pub visits: Vec<Visit>,
    is_touched: Vec<bool>,
    pub touched: Vec<SiteId>,
    /// By slot, the cloud that holds it.
    pub cloud_of: Vec<CloudId>,
    pub clouds: Vec<Cloud>,
    /// The table entries of the moves that are certain.
    pub moves: Vec<TaskEntryId>,
}

impl Board {
    /// Every unit is void, every cell is empty, and every node is yet to run.
    pub fn new(network: &Network) -> Self {
        let mut slots = vec![VOID.0; network.readers.len()];
        network.cells.iter().for_each(|cell| slots[cell.slot] = cell.empty);
        let mut board = Self {
            settled: vec![UNSETTLED; slots.len()],
            written: SlotId::all(slots.len()).collect(),
            regions: vec![None; network.sites.len()],
            thorough: false,
            queue: vec![0; network.nodes.len().div_ceil(64)],
            low: usize::MAX,
            high: 0,
            visit_of: vec![VisitId::NONE; network.nodes.len()],
            visits: Vec::new(),
            is_touched: vec![false; network.sites.len()],
            touched: Vec::new(),
            cloud_of: vec![CloudId::NONE; slots.len()],
            clouds: Vec::new(),
            moves: Vec::new(),
            slots,
        };
        TaskId::all(network.nodes.len()).for_each(|node| board.enqueue(node));
        board
    }

    #[inline]
    pub fn write(&mut self, network: &Network, slot: SlotId, value: u32) {
        if self.slots[slot] != value {
            self.slots[slot] = value;
            self.disturb(network, slot);
        }
    }

    /// Queues the nodes that read a slot, which may have changed.
    #[inline]
    pub fn disturb(&mut self, network: &Network, slot: SlotId) {
        self.written.push(slot);
        network.readers[slot].iter().for_each(|&reader| self.enqueue(reader));
    }

    /// Has the next pass, which must be kept, run a slot's readers as if its value were new.
    pub fn renew(&mut self, network: &Network, slot: SlotId) {
        self.settled[slot] = UNSETTLED;
        self.disturb(network, slot);
    }

    /// Whether a slot holds more than one possible value.
    #[inline]
    pub fn is_open(&self, slot: SlotId) -> bool {
        self.cloud_of[slot] != CloudId::NONE
    }

    /// Whether a slot holds, for certain, what it held before this pass.
    #[inline]
    pub fn is_unchanged(&self, slot: SlotId) -> bool {
        !self.is_open(slot) && self.slots[slot] == self.settled[slot]
    }

    #[inline]
    pub fn enqueue(&mut self, node: TaskId) {
        let word = node.index() / 64;
        self.queue[word] |= 1 << (node.0 % 64);
        self.low = self.low.min(word);
        self.high = self.high.max(word + 1);
    }

    /// The first node that is yet to run.
    #[inline]
    pub fn dequeue(&mut self) -> Option<TaskId> {
        while self.low < self.high {
            let word = &mut self.queue[self.low];
            if *word != 0 {
                let bit = word.trailing_zeros();
                *word &= *word - 1;
                return Some(TaskId(self.low as u32 * 64 + bit));
            }
            self.low += 1;
        }
        None
    }

    /// Whether a site is in a region that this pass is running again.
    pub fn is_rerunning(&self, site: SiteId) -> bool {
        self.is_touched[site] && self.regions[site].is_some()
    }

    /// Notes that a site takes part. If it is in a region, the whole region must run again, and
    /// true is returned.
    #[inline]
    pub fn touch(&mut self, site: SiteId) -> bool {
        if self.is_touched[site] {
            return false;
        }
        let Some(region) = self.regions[site].clone() else {
            self.is_touched[site] = true;
            self.touched.push(site);
            return false;
        };
        region.sites.iter().for_each(|&site| self.is_touched[site] = true);
        self.touched.extend_from_slice(&region.sites);
        region.nodes.iter().for_each(|&node| self.enqueue(node));
        true
    }

    /// Ends a pass, and keeps what it wrote.
    pub fn keep(&mut self) {
        for &slot in &self.written {
            self.settled[slot] = self.slots[slot];
        }
        self.clear();
    }

    /// Ends a pass, and undoes what it wrote.
    pub fn undo(&mut self) {
        for &slot in &self.written {
            self.slots[slot] = self.settled[slot];
        }
        self.clear();
    }

    fn clear(&mut self) {
        if self.low < self.high {
            self.queue[self.low..self.high].fill(0);
        }
        (self.low, self.high) = (usize::MAX, 0);
        self.visits.drain(..).for_each(|visit| self.visit_of[visit.node] = VisitId::NONE);
        self.touched.drain(..).for_each(|site| self.is_touched[site] = false);
        if !self.clouds.is_empty() {
            self.written.iter().for_each(|&slot| self.cloud_of[slot] = CloudId::NONE);
            self.clouds.clear();
        }
        self.written.clear();
        self.moves.clear();
    }
}
