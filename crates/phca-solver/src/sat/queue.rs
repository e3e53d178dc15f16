//! Which atom to decide next: the one most often in recent conflicts (Chaff's activity).

use serde::{Deserialize, Serialize};

/// How much more each conflict counts than the one before.
const GROWTH: f64 = 1.05;
const ABSENT: u32 = u32::MAX;

/// Atoms that have been in a conflict are in a heap. The rest are taken last to first.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Queue {
    activities: Vec<f64>,
    heap: Vec<u32>,
    /// Each atom's place in the heap.
    places: Vec<u32>,
    increment: f64,
    /// Every later atom has a value or is in the heap.
    cursor: usize,
}

impl Queue {
    pub fn new() -> Self {
        Self {
            activities: vec![0.0],
            heap: Vec::new(),
            places: vec![ABSENT],
            increment: 1.0,
            cursor: 0,
        }
    }

    pub fn grow(&mut self, atoms: usize) {
        self.activities.resize(atoms, 0.0);
        self.places.resize(atoms, ABSENT);
        self.cursor = atoms - 1;
    }

    /// Credits the atoms of a conflict, which all have values.
    pub fn bump(&mut self, atoms: &[usize]) {
        for &atom in atoms {
            self.activities[atom] += self.increment;
            if self.places[atom] != ABSENT {
                self.rise(atom, self.places[atom] as usize);
            }
        }
        self.increment *= GROWTH;
        if self.increment > 1e100 {
            self.increment *= 1e-100;
            self.activities.iter_mut().for_each(|activity| *activity *= 1e-100);
        }
    }

    /// Notes that an atom has lost its value.
    #[inline]
    pub fn release(&mut self, atom: usize) {
        if self.activities[atom] == 0.0 {
            self.cursor = self.cursor.max(atom);
        } else if self.places[atom] == ABSENT {
            self.heap.push(atom as u32);
            self.rise(atom, self.heap.len() - 1);
        }
    }

    #[inline]
    pub fn next(&mut self, is_free: impl Fn(usize) -> bool) -> Option<usize> {
        while let Some(atom) = self.pop() {
            if is_free(atom) {
                return Some(atom);
            }
        }
        while self.cursor != 0 && !is_free(self.cursor) {
            self.cursor -= 1;
        }
        (self.cursor != 0).then_some(self.cursor)
    }

    fn pop(&mut self) -> Option<usize> {
        let last = self.heap.pop()?;
        let top = self.heap.first().copied().unwrap_or(last);
        let activity = |heap: &[u32], at: usize| self.activities[heap[at] as usize];
        let mut at = 0;
        while 2 * at + 1 < self.heap.len() {
            let (left, right) = (2 * at + 1, (2 * at + 2).min(self.heap.len() - 1));
            let child =
                if activity(&self.heap, right) > activity(&self.heap, left) { right } else { left };
            if activity(&self.heap, child) <= self.activities[last as usize] {
                break;
            }
            self.heap[at] = self.heap[child];
            self.places[self.heap[at] as usize] = at as u32;
            at = child;
        }
        if top != last {
            self.put(last as usize, at);
        }
        self.places[top as usize] = ABSENT;
        Some(top as usize)
    }

    fn rise(&mut self, atom: usize, mut at: usize) {
        while at > 0 && self.activities[self.heap[(at - 1) / 2] as usize] < self.activities[atom] {
            self.put(self.heap[(at - 1) / 2] as usize, at);
            at = (at - 1) / 2;
        }
        self.put(atom, at);
    }

    fn put(&mut self, atom: usize, at: usize) {
        self.heap[at] = atom as u32;
        self.places[atom] = at as u32;
    }
}
