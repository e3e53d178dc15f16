//! Some places in a list, picked out without a branch for each.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Selection {
    /// It never gets shorter, so that it need not be filled again.
    places: Vec<u32>,
    len: usize,
}

impl Selection {
    /// Tests `count` places, the nth of which `test` gives with whether to keep it.
    #[inline(always)]
    pub fn select(&mut self, count: usize, mut test: impl FnMut(usize) -> (usize, bool)) {
        if self.places.len() < count {
            self.places.resize(count, 0);
        }
        let (places, mut len) = (&mut self.places[..], 0);
        for nth in 0..count {
            let (at, kept) = test(nth);
            places[len] = at as u32;
            len += usize::from(kept);
        }
        self.len = len;
    }

    #[inline(always)]
    pub fn places(&self) -> &[u32] {
        &self.places[..self.len]
    }

    #[inline(always)]
    pub fn iter(&self) -> impl ExactSizeIterator<Item = usize> + '_ {
        self.places().iter().map(|&at| at as usize)
    }
}
