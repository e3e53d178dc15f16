//! A flat model under rank scoring, as machines with modes, exits and failures.

mod build;
mod facts;

use std::ops::Range;

pub use facts::{Fact, Facts};
use serde::{Deserialize, Serialize};

use crate::model::{LocationId, SignalId};
use crate::solver::{Lit, Problem, Variable};

/// A weight as factors of ten, in billionths, so that equal ranks tie exactly.
pub type Cost = u64;
/// The cost of a factor of ten.
pub const DECADE: f64 = 1e9;
/// Costs that differ by no more than this tie, whatever rounding went into them.
pub const TIE: Cost = 256;
/// The cost of what cannot happen. A few can be added without overflow.
pub const NEVER: Cost = 1 << 60;

/// All that the flat search needs of a model.
#[derive(Serialize, Deserialize)]
pub struct Plant {
    pub machines: Vec<Machine>,
    /// Indexed by fact.
    pub modes: Vec<Mode>,
    /// Indexed by fact, less the number of modes.
    pub exits: Vec<Exit>,
    /// The constraints of one step.
    pub problem: Problem,
    /// Each fact as a statement in that problem.
    pub literals: Vec<Lit>,
    /// Each signal's variable in that problem.
    pub signals: Vec<Variable>,
    /// The commands, and the readings that guards read.
    pub steering: Vec<SignalId>,
    /// For each hazard, the fact that its condition is false.
    pub absences: Vec<Fact>,
    /// Each machine's cheapest start, and what they cost together.
    pub start: (Facts, Cost),
    /// How step 0 may differ from that.
    pub other_starts: Jumps,
    /// What can happen on the way to any later step, in any mode and under any row.
    pub failures: Jumps,
    pub all_modes: Facts,
    pub faults: Facts,
    /// The exits that cost something.
    pub dear_exits: Facts,
}

/// A part that is in one mode at a time.
#[derive(Serialize, Deserialize)]
pub struct Machine {
    pub modes: Range<Fact>,
    /// The first is for a mode with no rules, which stays whatever happens.
    pub exits: Range<Fact>,
    /// Whether some condition reads its modes.
    pub is_read: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Mode {
    pub location: LocationId,
    pub machine: usize,
    /// Its ways on, staying included. Under any valuation, one that is free is open.
    pub exits: Vec<Fact>,
    /// What holds while it is marked, as indices of the problem's clauses.
    pub clauses: Range<usize>,
}

/// A way from one step to the next that depends on the mode or on a guard.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Exit {
    /// None if it stays.
    pub to: Option<Fact>,
    pub cost: Cost,
}

/// Changes of mode that no guard limits.
#[derive(Default, Serialize, Deserialize)]
pub struct Jumps {
    /// Cheapest first.
    pub all: Vec<Jump>,
    pub by_machine: Vec<Vec<Jump>>,
    /// For each machine, the least that it can pay for anything from here on.
    pub cheapest: Vec<Cost>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Jump {
    pub to: Fact,
    pub cost: Cost,
    /// Whether it could come a step later at no more cost.
    pub can_wait: bool,
}

impl Plant {
    /// A set of facts.
    pub fn facts(&self, members: impl IntoIterator<Item = Fact>) -> Facts {
        Facts::of(self.literals.len(), members)
    }

    pub fn exit(&self, fact: Fact) -> Exit {
        self.exits[fact - self.modes.len()]
    }

    /// The ways in which a step may differ from what arrives at it.
    pub fn jumps(&self, step: u64) -> &Jumps {
        if step == 0 { &self.other_starts } else { &self.failures }
    }

    /// A machine's mode among some facts.
    pub fn mode(&self, facts: &Facts, machine: usize) -> Fact {
        let modes = &self.machines[machine].modes;
        facts.chosen(modes).unwrap_or(modes.start)
    }

    /// The sorted marking that has these modes.
    pub fn marking(&self, modes: &Facts) -> Vec<LocationId> {
        let mut marking: Vec<_> = modes.iter().map(|mode| self.modes[mode].location).collect();
        marking.sort_unstable();
        marking
    }

    /// The facts with one machine in another mode, and with this exit or none.
    pub fn with(&self, facts: &Facts, mode: Fact, exit: Option<Fact>) -> Facts {
        let (mut changed, machine) = (facts.clone(), &self.machines[self.modes[mode].machine]);
        changed.choose(&machine.modes, Some(mode));
        changed.choose(&machine.exits, exit);
        changed
    }
}

/// The cost of a weight.
pub fn cost(weight: f64) -> Cost {
    (-libm::log10(weight) * DECADE).round() as Cost
}

/// The natural log of the weight that has this cost.
pub fn log_weight(cost: Cost) -> f64 {
    -(cost as f64 / DECADE * std::f64::consts::LN_10)
}
