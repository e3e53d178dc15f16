//! Counting true literals in unary, only as far as is asked (Martins and others, 2014).

use serde::{Deserialize, Serialize};
use smallvec::{SmallVec, smallvec};

use crate::{Lit, Sat};

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Node {
    halves: [usize; 2],
    size: usize,
    /// Entry `k` is true if more than `k` of the literals below are.
    more_than: SmallVec<[Lit; 4]>,
}

/// A forest of counters.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Totalizers(Vec<Node>);

impl Totalizers {
    /// Adds a counter of some literals, at least one.
    pub fn count(&mut self, literals: &[Lit]) -> usize {
        let node = if let &[only] = literals {
            Node { halves: [0; 2], size: 1, more_than: smallvec![only] }
        } else {
            let (left, right) = literals.split_at(literals.len() / 2);
            let halves = [self.count(left), self.count(right)];
            Node { halves, size: literals.len(), more_than: SmallVec::new() }
        };
        self.0.push(node);
        self.0.len() - 1
    }

    /// A literal that is true if more than `bound` of a counter's literals are.
    pub fn more_than(&mut self, counter: usize, bound: usize, sat: &mut Sat) -> Lit {
        let Node { halves: [left, right], size, .. } = self.0[counter];
        if bound >= size {
            return Lit::FALSE;
        }
        for level in self.0[counter].more_than.len()..=bound {
            let output = sat.flag();
            for on_left in 0..=level + 1 {
                let mut at_least = |half, count: usize| match count {
                    0 => Lit::TRUE,
                    _ => self.more_than(half, count - 1, sat),
                };
                let premises = [at_least(left, on_left), at_least(right, level + 1 - on_left)];
                sat.require([!premises[0], !premises[1], output]);
            }
            self.0[counter].more_than.push(output);
        }
        self.0[counter].more_than[bound]
    }
}
