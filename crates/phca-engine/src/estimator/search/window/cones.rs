//! A circuit's ties, from the few that have no dominated fault (Siddiqi and Huang, 2007).
//!
//! Every tie comes from one of those by moving faults into the cones that they dominate. A fault
//! that can move without changing its cone's output is independent of the others, and mostly all are.

use super::WindowSearch;
use super::checker::Checker;
use super::session::{self, Key, Session};
use crate::compiler::Switch;
use crate::model::LocationId;
use crate::solver::{Optima, TIE, Work};

struct Expansion<'a> {
    search: &'a WindowSearch,
    checker: &'a mut Checker,
    switches: &'a [Option<Switch>],
    faults: Vec<LocationId>,
    optima: Optima,
    work: &'a mut Work,
}

impl WindowSearch {
    /// The leader's ties as far as the work goes. Nothing if the model is no circuit.
    pub(super) fn ties_by_cones(
        &self,
        checker: &mut Option<Checker>,
        work: &mut Work,
    ) -> Option<Optima> {
        let (plan, memory) = (&self.plan, &self.memory);
        let mut settled = plan.encoding().dominance(plan).settled();
        let is_top = settled.all(|(at, usual)| usize::from(memory.found[0].now()[at]) == usual);
        let learned = memory.learned.clone().filter(|_| self.is_plain() && is_top)?;
        checker
            .get_or_insert_with(|| Checker::new(plan))
            .load(plan, &memory.entries)
            .then_some(())?;
        let mut session = Session::new(self, checker, Key::Faults, Some(learned));
        let mut last = Some(memory.found[0].clone());
        let mut optima = Optima::default();
        let mut families = Vec::new();
        while let Some(mut top) = last.take() {
            let mut expansion = Expansion {
                search: self,
                checker: session.checker(),
                switches: &plan.encoding().dominance(plan).switches,
                faults: session::faults(plan).collect(),
                optima,
                work,
            };
            let state = &mut top.states[0];
            let faulty = |&at: &usize| !expansion.faults_of(state, at).is_empty();
            let open: Vec<usize> = (0..state.len()).filter(faulty).collect();
            families.push(expansion.expand(state, &open));
            optima = expansion.optima;
            session.exclude(&top.key);
            work.spend(open.len() as u64);
            last = session.proven_best(memory.found[0].cost, work);
        }
        optima.root = optima.any(families);
        optima.complete = last.is_none() && !work.is_spent() && session.is_proven();
        Some(optima)
    }
}

impl<'a> Expansion<'a> {
    /// The ties that come of moving the `open` faults of a state that fits.
    fn expand(&mut self, state: &mut [u16], open: &[usize]) -> usize {
        let mut moves: Vec<Vec<usize>> = open.iter().map(|&top| self.moves(state, top)).collect();
        self.fits(state);
        for (index, &top) in open.iter().enumerate().filter(|_| open.len() > 1) {
            let all = moves[index].clone();
            moves[index].retain(|&to| to == top || self.stands_in(state, [top, to]));
            if moves[index].len() < all.len() && self.work.spend(all.len() as u64) {
                let rest = [&open[..index], &open[index + 1..]].concat();
                let mut branch = |to: usize| {
                    self.moved(state, [top, to], |this, state| {
                        let parts = vec![this.labels(state, to), this.expand(state, &rest)];
                        this.optima.all(parts)
                    })
                };
                let branches = all.into_iter().map(&mut branch).collect();
                return self.optima.any(branches);
            }
        }
        let mut factors = Vec::new();
        for (&top, moves) in open.iter().zip(moves) {
            let labels = |to| self.moved(state, [top, to], |this, state| this.labels(state, to));
            let labels = moves.into_iter().map(labels).collect();
            factors.push(self.optima.any(labels));
        }
        self.optima.all(factors)
    }

    /// Where one fault can be while the others stay, its own place first.
    fn moves(&mut self, state: &mut [u16], top: usize) -> Vec<usize> {
        let (switches, mut moves) = (self.switches, vec![top]);
        let Some(own) = &switches[top] else { return moves };
        for &to in &own.cone {
            let is_tied = switches[to].as_ref().is_some_and(|it| it.price <= own.price + TIE);
            if is_tied && self.moved(state, [top, to], |this, state| this.fits(state)) {
                moves.push(to);
            }
        }
        moves
    }

    /// Asks something of the state in which a fault has moved from one switch to another.
    fn moved<T>(
        &mut self,
        state: &mut [u16],
        pair: [usize; 2],
        ask: impl FnOnce(&mut Self, &mut [u16]) -> T,
    ) -> T {
        pair.iter().for_each(|&at| state[at] ^= 1);
        let answer = ask(self, state);
        pair.iter().for_each(|&at| state[at] ^= 1);
        answer
    }

    fn fits(&mut self, state: &[u16]) -> bool {
        let (WindowSearch { plan, memory, .. }, calls) = (self.search, self.checker.calls);
        let fits = self.checker.refute(plan, state, &memory.entries, |_| true).is_none();
        self.work.spend(self.checker.calls - calls);
        fits
    }

    fn stands_in(&mut self, state: &mut [u16], pair: [usize; 2]) -> bool {
        let WindowSearch { plan, memory, .. } = self.search;
        let rows = memory.entries.len();
        self.moved(state, pair, |this, state| this.checker.stands_in(plan, state, pair, rows))
    }

    fn faults_of(&self, state: &[u16], at: usize) -> &'a [LocationId] {
        &self.search.plan.encoding().states.variables[at].faults[usize::from(state[at])]
    }

    /// The one set that has the faults of a state variable.
    fn labels(&mut self, state: &[u16], at: usize) -> usize {
        let faults = self.faults_of(state, at).iter();
        let labels = faults.map(|f| self.optima.label(self.faults.partition_point(|at| at < f)));
        let labels = labels.collect();
        self.optima.all(labels)
    }
}
