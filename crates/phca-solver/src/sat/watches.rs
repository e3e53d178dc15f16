//! Every literal's watch list in one block of memory, so that a solver is cheap to build and copy.

use serde::{Deserialize, Serialize};

use crate::Lit;

/// Marks a watch whose clause is just the watched literal and the blocker.
pub(super) const BINARY: u32 = u32::MAX;

/// A clause to visit when a literal becomes false, unless its blocker is true.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(super) struct Watch {
    pub blocker: Lit,
    pub clause: u32,
}

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct List {
    pub start: u32,
    pub length: u32,
    capacity: u32,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Watches {
    pub lists: Vec<List>,
    pub pool: Vec<Watch>,
}

impl Watches {
    #[inline]
    pub fn push(&mut self, lit: Lit, watch: Watch) {
        let list = &mut self.lists[lit.index()];
        if list.length == list.capacity {
            // Doubling keeps the abandoned space below the space in use.
            let start = self.pool.len();
            list.capacity = (2 * list.capacity).max(4);
            self.pool.resize(start + list.capacity as usize, watch);
            self.pool.copy_within(list.start as usize..(list.start + list.length) as usize, start);
            list.start = start as u32;
        }
        self.pool[(list.start + list.length) as usize] = watch;
        list.length += 1;
    }

    /// Drops the watches of every clause of more than two literals.
    pub fn keep_binary(&mut self) {
        for list in &mut self.lists {
            let watches = &mut self.pool[list.start as usize..][..list.length as usize];
            list.length = 0;
            for index in 0..watches.len() {
                if watches[index].clause == BINARY {
                    watches[list.length as usize] = watches[index];
                    list.length += 1;
                }
            }
        }
    }
}
