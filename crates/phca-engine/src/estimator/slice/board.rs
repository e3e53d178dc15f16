//! The values in a network's slots, and the working memory of a pass over it.

use std::sync::Arc;

use super::VOID;
use super::cloud::Cloud;
use crate::compiler::{NONE, Network};

/// A node that was run.
#[derive(Debug, Clone, Copy)]
pub struct Visit {
    pub node: u32,
    /// In a cloud, it is given the nodes before it.
    pub cost: f64,
    pub violated: bool,
    /// Whether it held a reading against a value that was uncertain.
    pub decides: bool,
}

/// Sites tied together by uncertain variables. A change to one must be summed over all.
#[derive(Debug, Default)]
pub struct Region {
    pub sites: Vec<u32>,
    pub nodes: Vec<u32>,
}

#[derive(Debug, Clone)]
pub struct Board {
    pub slots: Vec<u32>,
    /// The slots as the last pass that was kept left them.
    settled: Vec<u32>,
    /// The slots that may differ from that.
    pub written: Vec<u32>,
    /// By site.
    pub regions: Vec<Option<Arc<Region>>>,
    /// Whether even the least likely worlds are kept.
    pub thorough: bool,
    /// A bit for each node that is yet to run, all within the words `low..high`.
    queue: Vec<u64>,
    low: usize,
    high: usize,
    /// By node, its index in `visits`.
    pub visit_of: Vec<u32>,
    pub visits: Vec<Visit>,
    is_touched: Vec<bool>,
    pub touched: Vec<u32>,
    /// By slot, the cloud that holds it.
    pub cloud_of: Vec<u32>,
    pub clouds: Vec<Cloud>,
    /// The table entries of the moves that are certain.
    pub moves: Vec<u32>,
}

impl Board {
    /// Every unit is void, every cell is empty, and every node is yet to run.
    pub fn new(network: &Network) -> Self {
        let mut slots = vec![VOID; network.readers.len()];
        network.cells.iter().for_each(|cell| slots[cell.slot as usize] = cell.empty);
        let mut board = Self {
            settled: vec![NONE; slots.len()],
            written: (0..slots.len() as u32).collect(),
            regions: vec![None; network.sites.len()],
            thorough: false,
            queue: vec![0; network.nodes.len().div_ceil(64)],
            low: usize::MAX,
            high: 0,
            visit_of: vec![NONE; network.nodes.len()],
            visits: Vec::new(),
            is_touched: vec![false; network.sites.len()],
            touched: Vec::new(),
            cloud_of: vec![NONE; slots.len()],
            clouds: Vec::new(),
            moves: Vec::new(),
            slots,
        };
        (0..network.nodes.len() as u32).for_each(|node| board.enqueue(node));
        board
    }

    #[inline]
    pub fn write(&mut self, network: &Network, slot: u32, value: u32) {
        if self.slots[slot as usize] != value {
            self.slots[slot as usize] = value;
            self.disturb(network, slot);
        }
    }

    /// Queues the nodes that read a slot, which may have changed.
    #[inline]
    pub fn disturb(&mut self, network: &Network, slot: u32) {
        self.written.push(slot);
        network.readers[slot as usize].iter().for_each(|&reader| self.enqueue(reader));
    }

    /// Has the next pass, which must be kept, run a slot's readers as if its value were new.
    pub fn renew(&mut self, network: &Network, slot: u32) {
        self.settled[slot as usize] = NONE;
        self.disturb(network, slot);
    }

    /// Whether a slot holds more than one possible value.
    #[inline]
    pub fn is_open(&self, slot: u32) -> bool {
        self.cloud_of[slot as usize] != NONE
    }

    /// Whether a slot holds, for certain, what it held before this pass.
    #[inline]
    pub fn is_unchanged(&self, slot: u32) -> bool {
        !self.is_open(slot) && self.slots[slot as usize] == self.settled[slot as usize]
    }

    #[inline]
    pub fn enqueue(&mut self, node: u32) {
        let word = node as usize / 64;
        self.queue[word] |= 1 << (node % 64);
        self.low = self.low.min(word);
        self.high = self.high.max(word + 1);
    }

    /// The first node that is yet to run.
    #[inline]
    pub fn dequeue(&mut self) -> Option<u32> {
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

    /// Whether a site is in a region that this pass is running again.
    pub fn is_rerunning(&self, site: u32) -> bool {
        self.is_touched[site as usize] && self.regions[site as usize].is_some()
    }

    /// Notes that a site takes part. If it is in a region, the whole region must run again, and
    /// true is returned.
    #[inline]
    pub fn touch(&mut self, site: u32) -> bool {
        if self.is_touched[site as usize] {
            return false;
        }
        let Some(region) = self.regions[site as usize].clone() else {
            self.is_touched[site as usize] = true;
            self.touched.push(site);
            return false;
        };
        region.sites.iter().for_each(|&site| self.is_touched[site as usize] = true);
        self.touched.extend_from_slice(&region.sites);
        region.nodes.iter().for_each(|&node| self.enqueue(node));
        true
    }

    /// Ends a pass, and keeps what it wrote.
    pub fn keep(&mut self) {
        for &slot in &self.written {
            self.settled[slot as usize] = self.slots[slot as usize];
        }
        self.clear();
    }

    /// Ends a pass, and undoes what it wrote.
    pub fn undo(&mut self) {
        for &slot in &self.written {
            self.slots[slot as usize] = self.settled[slot as usize];
        }
        self.clear();
    }

    fn clear(&mut self) {
        if self.low < self.high {
            self.queue[self.low..self.high].fill(0);
        }
        (self.low, self.high) = (usize::MAX, 0);
        self.visits.drain(..).for_each(|visit| self.visit_of[visit.node as usize] = NONE);
        self.touched.drain(..).for_each(|site| self.is_touched[site as usize] = false);
        if !self.clouds.is_empty() {
            self.written.iter().for_each(|&slot| self.cloud_of[slot as usize] = NONE);
            self.clouds.clear();
        }
        self.written.clear();
        self.moves.clear();
    }
}
