//! Finds which premises can stand together, and the smallest sets that cannot.

use rustc_hash::FxHashSet;

use crate::model::{SignalId, Value};
use crate::solver::{Answer, HARD, Lit, Optimizer, Problem, Sat, Solution, Work};

/// The conflicts after which one call gives up, and proves nothing.
const CONFLICTS: u64 = 20_000;
/// The most calls made to shrink one set, and to prove that no smaller one exists.
const MOST_DELETIONS: usize = 300;
const MOST_ROUNDS: usize = 40;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Kind {
    /// A term of the question.
    Given,
    Reading(SignalId, Value),
    /// The constraint with this switch.
    Holds(usize),
    /// That an unlikely move is not made.
    Move,
}

/// A statement, with what it costs to deny.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Premise {
    pub lit: Lit,
    pub weight: f64,
    pub stage: usize,
    pub kind: Kind,
}

impl Premise {
    pub fn given(lit: Lit) -> Self {
        Self::wished(lit, HARD)
    }

    pub fn wished(lit: Lit, weight: f64) -> Self {
        Self { lit, weight, stage: 0, kind: Kind::Given }
    }

    pub fn is_reading(&self) -> bool {
        matches!(self.kind, Kind::Reading(..))
    }
}

pub struct Prover {
    pub sat: Sat,
    assumed: Vec<Lit>,
}

impl Prover {
    pub fn new(problem: &Problem) -> Self {
        Self { sat: Sat::of(problem), assumed: Vec::new() }
    }

    fn ask(&mut self, premises: &[&[Premise]]) -> Answer {
        self.assumed.clear();
        premises
            .iter()
            .for_each(|some| self.assumed.extend(some.iter().map(|premise| premise.lit)));
        self.sat.solve(&self.assumed, &mut Work::new(CONFLICTS))
    }

    /// Whether a run was found in which all these hold. It is then the [`Prover::solution`].
    pub fn fits(&mut self, premises: &[&[Premise]]) -> bool {
        self.ask(premises) == Answer::Yes
    }

    /// Whether it was proven that there is none.
    pub fn refutes(&mut self, premises: &[&[Premise]]) -> bool {
        self.ask(premises) == Answer::No
    }

    pub fn solution(&self) -> &Solution {
        self.sat.solution()
    }

    /// Those of these premises that the last refutation used.
    pub fn used(&self, premises: &[Premise]) -> Vec<Premise> {
        let core: FxHashSet<Lit> = self.sat.core().iter().copied().collect();
        premises.iter().copied().filter(|premise| core.contains(&premise.lit)).collect()
    }

    /// Finds a run, by giving up the cheapest premise of each refutation, and gives the premises
    /// that hold in it. It fails if the hard ones cannot stand.
    pub fn settle(&mut self, premises: &[Premise]) -> Option<Vec<Premise>> {
        let mut kept = premises.to_vec();
        loop {
            match self.ask(&[&kept]) {
                Answer::Yes => break,
                Answer::Unknown => return None,
                Answer::No => {}
            }
            let soft = self.used(&kept).into_iter().rev().filter(|premise| premise.weight < HARD);
            let cheapest = soft.min_by(|a, b| a.weight.total_cmp(&b.weight))?;
            kept.retain(|premise| *premise != cheapest);
        }
        Some(
            premises.iter().copied().filter(|premise| self.solution().holds(premise.lit)).collect(),
        )
    }

    /// Finds a run that keeps to these premises, and otherwise leans toward the `drawn` literals.
    pub fn lean(&mut self, premises: &[Premise], drawn: &[Lit]) -> bool {
        // The solver saves its last values as it lets go of them, so it must let go first.
        self.ask(&[&[Premise::given(Lit::FALSE)]]);
        drawn.iter().for_each(|&lit| self.sat.suggest(lit));
        self.fits(&[premises])
    }

    /// The premises up to the first stage by which they cannot stand with `base`, if there is one.
    pub fn earliest(&mut self, base: &[Premise], premises: &[Premise]) -> Option<Vec<Premise>> {
        let until =
            |end: usize| premises.iter().copied().filter(|p| p.stage < end).collect::<Vec<_>>();
        let latest = |used: Vec<Premise>| used.iter().map(|p| p.stage + 1).max().unwrap_or(0);
        if !self.refutes(&[base, premises]) {
            return None;
        }
        let (mut fitting, mut refuted) = (0, latest(self.used(premises)));
        // The solver's own refutation is often the earliest, so the stage before it goes first.
        let mut end = refuted.saturating_sub(1);
        while fitting < end {
            let some = until(end);
            if self.refutes(&[base, &some]) {
                refuted = latest(self.used(&some));
            } else {
                fitting = end;
            }
            end = (fitting + refuted) / 2;
        }
        Some(until(refuted))
    }

    /// Shrinks premises that cannot stand with `base` until each is needed. The first go first.
    pub fn minimal(&mut self, base: &[Premise], premises: &[Premise]) -> Vec<Premise> {
        let mut rest =
            if self.refutes(&[base, premises]) { self.used(premises) } else { premises.to_vec() };
        let mut needed = Vec::new();
        for _ in 0..MOST_DELETIONS {
            let Some((&first, others)) = rest.split_first() else { break };
            if self.refutes(&[base, &needed, others]) {
                rest = self.used(others);
            } else {
                needed.push(first);
                rest.remove(0);
            }
        }
        [needed, rest].concat()
    }

    /// The fewest of `all` that cannot stand with `base`, and whether that is proven. `known` is
    /// one such set. Any other must have a premise that each run found so far denies.
    pub fn fewest(
        &mut self,
        base: &[Premise],
        all: &[Premise],
        known: Vec<Premise>,
    ) -> (Vec<Premise>, bool) {
        let mut choice = Problem::default();
        let taken: Vec<Lit> = all.iter().map(|_| choice.flag()).collect();
        taken.iter().for_each(|&lit| choice.prefer([!lit], 1.0));
        let (mut chooser, mut work) = (Optimizer::new(&choice), Work::new(CONFLICTS));
        for _ in 0..MOST_ROUNDS {
            let Some(chosen) = chooser.best(known.len() as f64 - 0.5, &mut work) else {
                return (known, chooser.is_proven());
            };
            let picked = all.iter().zip(&taken).filter(|(_, lit)| chosen.holds(**lit));
            let picked: Vec<Premise> = picked.map(|(premise, _)| *premise).collect();
            if picked.len() >= known.len() {
                break;
            } else if self.refutes(&[base, &picked]) {
                return (picked, chooser.is_proven());
            }
            // The more that the run keeps, the more it says about the answer.
            let optional = all.iter().map(|&premise| Premise { weight: 1.0, ..premise });
            let wanted: Vec<_> = base.iter().chain(&picked).copied().chain(optional).collect();
            if self.settle(&wanted).is_none() {
                break;
            }
            let denied = all.iter().zip(&taken).filter(|(p, _)| !self.solution().holds(p.lit));
            chooser.sat().require(denied.map(|(_, &lit)| lit));
        }
        (known, false)
    }
}
