//! What a conflict teaches: a new clause, or the assumptions to blame.

use super::{HEADER, Reason, Sat, propagate::Conflict};
use crate::Lit;

/// How far back to look for proof that a literal of a learned clause is redundant.
const REDUNDANCY_DEPTH: usize = 3;

/// The false literals that force the one that a reason is for.
#[inline]
fn premises<'a>(arena: &'a [Lit], reason: &'a Reason) -> &'a [Lit] {
    match reason {
        Reason::Decided => &[],
        Reason::Binary(other) => std::slice::from_ref(other),
        &Reason::Clause(at) => &arena[at as usize + HEADER..][1..arena[at as usize].index()],
    }
}

impl Sat {
    /// Learns the clause of the first unique implication point, and jumps back to where it acts.
    pub(super) fn learn(&mut self, (first, mut reason): Conflict) {
        let level = self.levels.len() as u32;
        let mut clause = std::mem::take(&mut self.scratch);
        clause.clear();
        clause.push(first);
        let mut met = Vec::new();
        let (mut open, mut at, mut first) = (0, self.trail.len(), Some(first));
        loop {
            for &lit in first.take().iter().chain(premises(&self.arena, &reason)) {
                let its_level = self.causes[lit.atom()].0;
                if its_level > 0 && !std::mem::replace(&mut self.seen[lit.atom()], true) {
                    met.push(lit.atom());
                    if its_level == level { open += 1 } else { clause.push(lit) }
                }
            }
            at -= 1;
            while !self.seen[self.trail[at].atom()] {
                at -= 1;
            }
            open -= 1;
            if open == 0 {
                break;
            }
            reason = self.causes[self.trail[at].atom()].1;
        }
        clause[0] = !self.trail[at];
        let asserted = clause[0];
        clause.retain(|&lit| lit == asserted || !self.is_redundant(lit, REDUNDANCY_DEPTH));

        met.iter().for_each(|&atom| self.seen[atom] = false);
        met.retain(|&atom| self.causes[atom].0 > 1);
        self.queue.bump(&met);

        // The latest literals go first: they are the ones to watch, and the first to be freed.
        let level_of = |lit: &Lit| self.causes[lit.atom()].0;
        clause[1..].sort_unstable_by_key(|lit| std::cmp::Reverse(level_of(lit)));
        let glue = clause.chunk_by(|a, b| level_of(a) == level_of(b)).count();
        self.backtrack(clause.get(1).map_or(0, level_of) as usize);
        let reason = match clause.len() {
            1 => Reason::Decided,
            _ => self.attach(&clause, glue as u32),
        };
        self.assign(asserted, reason);
        self.scratch = clause;
    }

    fn is_redundant(&self, lit: Lit, depth: usize) -> bool {
        let reason = &self.causes[lit.atom()].1;
        *reason != Reason::Decided
            && premises(&self.arena, reason).iter().all(|&premise| {
                self.seen[premise.atom()]
                    || self.causes[premise.atom()].0 == 0
                    || (depth > 0 && self.is_redundant(premise, depth - 1))
            })
    }

    /// Traces a conflict at level 1 back to its assumptions.
    pub(super) fn blame(&mut self, (first, reason): Conflict) {
        let mut met = std::mem::take(&mut self.scratch);
        met.clear();
        let (mut next, mut reason, mut first) = (0, reason, Some(first));
        loop {
            for &lit in first.take().iter().chain(premises(&self.arena, &reason)) {
                let assumed = self.causes[lit.atom()].0 > 0;
                if assumed && !std::mem::replace(&mut self.seen[lit.atom()], true) {
                    met.push(lit);
                }
            }
            let Some(&lit) = met.get(next) else { break };
            next += 1;
            reason = self.causes[lit.atom()].1;
            if reason == Reason::Decided {
                self.core.push(!lit);
            }
        }
        met.iter().for_each(|lit| self.seen[lit.atom()] = false);
        self.scratch = met;
    }

    /// At level 0, drops the worse half of the learned clauses by glue (Audemard and Simon).
    pub(super) fn forget(&mut self) {
        let arena = std::mem::take(&mut self.arena);
        let mut clauses = Vec::new();
        let mut rest = &arena[..];
        while let [length, glue, tail @ ..] = rest {
            let literals;
            (literals, rest) = tail.split_at(length.index());
            clauses.push((glue.0, literals));
        }
        clauses.reverse();
        clauses.sort_by_key(|&(glue, _)| glue);
        clauses.truncate(clauses.len() - self.learned / 2);
        self.watches.keep_binary();
        self.learned = 0;
        self.learned_limit += 300;
        let mut open = Vec::new();
        for &(glue, literals) in clauses.iter().rev() {
            if !literals.iter().any(|&lit| self.is_fixed(lit)) {
                open.clear();
                open.extend(literals.iter().filter(|&&lit| !self.is_fixed(!lit)));
                self.attach(&open, glue);
            }
        }
    }
}
