//! Which atom to decide next: the one most recently in a conflict (Ryan's move-to-front).

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
struct Link {
    older: u32,
    newer: u32,
    stamp: u64,
}

/// A ring of atoms through atom 0, which is never decided.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Queue {
    links: Vec<Link>,
    clock: u64,
    /// Every atom newer than this one has a value.
    cursor: usize,
}

impl Queue {
    pub fn new() -> Self {
        Self { links: vec![Link::default()], clock: 0, cursor: 0 }
    }

    pub fn add(&mut self) {
        self.links.push(Link::default());
        self.cursor = self.links.len() - 1;
        self.put_first(self.cursor);
    }

    pub fn stamp(&self, atom: usize) -> u64 {
        self.links[atom].stamp
    }

    /// Moves an atom that has a value to the front.
    pub fn bump(&mut self, atom: usize) {
        let Link { older, newer, .. } = self.links[atom];
        self.links[older as usize].newer = newer;
        self.links[newer as usize].older = older;
        self.put_first(atom);
    }

    /// Notes that an atom has lost its value.
    #[inline]
    pub fn release(&mut self, atom: usize) {
        if self.links[atom].stamp > self.links[self.cursor].stamp {
            self.cursor = atom;
        }
    }

    #[inline]
    pub fn next(&mut self, is_free: impl Fn(usize) -> bool) -> Option<usize> {
        while self.cursor != 0 && !is_free(self.cursor) {
            self.cursor = self.links[self.cursor].older as usize;
        }
        (self.cursor != 0).then_some(self.cursor)
    }

    fn put_first(&mut self, atom: usize) {
        let newest = std::mem::replace(&mut self.links[0].older, atom as u32);
        self.links[newest as usize].newer = atom as u32;
        self.clock += 1;
        self.links[atom] = Link { older: newest, newer: 0, stamp: self.clock };
    }
}
