//! Unit propagation with two watched literals, and undoing it.

use super::{BINARY, HEADER, Reason, Sat, Watch};
use crate::Lit;

/// A clause whose literals are all false: one of them, and the reason why it should be true.
pub(super) type Conflict = (Lit, Reason);

impl Sat {
    #[inline]
    pub(super) fn assign(&mut self, lit: Lit, reason: Reason) {
        self.values[lit.index()] = 1;
        self.values[(!lit).index()] = -1;
        self.causes[lit.atom()] = (self.levels.len() as u32, reason);
        self.trail.push(lit);
    }

    pub(super) fn backtrack(&mut self, level: usize) {
        let Some(&start) = self.levels.get(level) else { return };
        for lit in self.trail.drain(start..) {
            self.values[lit.index()] = 0;
            self.values[(!lit).index()] = 0;
            self.phases[lit.atom()] = lit.is_positive();
            self.queue.release(lit.atom());
        }
        self.levels.truncate(level);
        self.propagated = start;
    }

    pub(super) fn propagate(&mut self) -> Option<Conflict> {
        while let Some(&lit) = self.trail.get(self.propagated) {
            self.propagated += 1;
            if let Some(conflict) = self.visit(!lit) {
                return Some(conflict);
            }
        }
        None
    }

    /// Visits the clauses that watch a literal which has become false.
    #[inline]
    fn visit(&mut self, falsified: Lit) -> Option<Conflict> {
        let list = self.watches.lists[falsified.index()];
        let mut at = list.start as usize;
        let mut end = at + list.length as usize;
        let mut conflict = None;
        while at < end {
            let Watch { blocker, clause } = self.watches.pool[at];
            at += 1;
            if self.values[blocker.index()] > 0 {
                continue;
            }
            let (implied, reason) = if clause == BINARY {
                (blocker, Reason::Binary(falsified))
            } else {
                let length = self.arena[clause as usize].index();
                let literals = &mut self.arena[clause as usize + HEADER..][..length];
                let other = Lit(literals[0].0 ^ literals[1].0 ^ falsified.0);
                if self.values[other.index()] > 0 {
                    self.watches.pool[at - 1].blocker = other;
                    continue;
                }
                literals[0] = other;
                let open = literals[2..].iter().position(|lit| self.values[lit.index()] >= 0);
                if let Some(offset) = open {
                    literals[1] = std::mem::replace(&mut literals[2 + offset], falsified);
                    self.watches.push(literals[1], Watch { blocker: other, clause });
                    (at, end) = (at - 1, end - 1);
                    self.watches.pool[at] = self.watches.pool[end];
                    continue;
                }
                literals[1] = falsified;
                (other, Reason::Clause(clause))
            };
            if self.values[implied.index()] < 0 {
                conflict = Some((implied, reason));
                break;
            }
            self.assign(implied, reason);
        }
        self.watches.lists[falsified.index()].length = end as u32 - list.start;
        conflict
    }
}
