//! Results remembered by the few values that they depend on.

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

/// The most results remembered, so that a run of any length takes bounded memory.
const CAPACITY: usize = 256;

type Key = SmallVec<[usize; 4]>;

/// Remembers a function's results. The same key twice running costs no hashing.
#[derive(Debug, Clone)]
pub struct Memo<T> {
    results: IndexMap<Key, T, FxBuildHasher>,
    latest: usize,
}

impl<T> Default for Memo<T> {
    fn default() -> Self {
        Self { results: IndexMap::default(), latest: 0 }
    }
}

impl<T> Memo<T> {
    /// The result for `key`, from `compute` if it is not known.
    pub fn get(
        &mut self,
        key: impl Iterator<Item = usize> + Clone,
        compute: impl FnOnce() -> T,
    ) -> &T {
        let latest = self.results.get_index(self.latest);
        if !latest.is_some_and(|(latest, _)| latest.iter().copied().eq(key.clone())) {
            if self.results.len() == CAPACITY {
                self.results.clear();
            }
            let entry = self.results.entry(key.collect());
            self.latest = entry.index();
            entry.or_insert_with(compute);
        }
        &self.results[self.latest]
    }
}
