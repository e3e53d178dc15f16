//! Satisfiability under assumptions, by conflict-driven clause learning.
//!
//! All assumptions share decision level 1, since a diagnosis has thousands of them. That level
//! is kept from one call to the next while they stay the same.

mod learn;
mod propagate;
mod queue;
mod watches;

use queue::Queue;
use serde::{Deserialize, Serialize};
use watches::{BINARY, Watch, Watches};

use super::{HARD, Lit, Problem, Solution, Variable, Work};

/// The words before a clause's literals in the arena: its length and its glue (0 if not learned).
const HEADER: usize = 2;
/// The largest domain whose values exclude each other pair by pair.
const PAIRWISE: usize = 8;

/// What a call found.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Answer {
    /// There is a solution: [`Sat::solution`].
    Yes,
    /// There is none: [`Sat::core`].
    No,
    /// The work ran out.
    Unknown,
}

/// Why a literal is true.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
enum Reason {
    Decided,
    /// This other literal of a two-literal clause is false.
    Binary(Lit),
    /// All literals but the first of the clause at this place in the arena are false.
    Clause(u32),
}

/// An incremental solver.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Sat {
    /// For each literal, 1 if true, -1 if false and 0 if open.
    values: Vec<i8>,
    /// For each atom with a value, its decision level and its reason.
    causes: Vec<(u32, Reason)>,
    phases: Vec<bool>,
    seen: Vec<bool>,
    queue: Queue,
    watches: Watches,
    arena: Vec<Lit>,
    trail: Vec<Lit>,
    /// Where each decision level starts in the trail.
    levels: Vec<usize>,
    propagated: usize,
    assumed: Vec<Lit>,
    consistent: bool,
    core: Vec<Lit>,
    solution: Solution,
    scratch: Vec<Lit>,
    learned: usize,
    learned_limit: usize,
}

impl Sat {
    /// A solver for a problem's hard clauses.
    pub fn of(problem: &Problem) -> Self {
        let mut sat = Self {
            values: vec![1, -1],
            causes: vec![(0, Reason::Decided)],
            phases: vec![true],
            seen: vec![false],
            queue: Queue::new(),
            watches: Watches::default(),
            arena: Vec::new(),
            trail: Vec::new(),
            levels: Vec::new(),
            propagated: 0,
            assumed: Vec::new(),
            consistent: true,
            core: Vec::new(),
            solution: Solution::default(),
            scratch: Vec::new(),
            learned: 0,
            learned_limit: 2000,
        };
        sat.watches.pool.reserve(6 * problem.atoms());
        sat.load(problem);
        sat
    }

    /// Adds a problem's variables, which must be new, and its hard clauses.
    pub(super) fn load(&mut self, problem: &Problem) {
        self.grow(problem.atoms());
        for (clause, cost) in problem.clauses() {
            if cost == HARD {
                self.require(clause.iter().copied());
            }
        }
        problem.variables().iter().for_each(|&variable| self.one_value(variable));
    }

    /// Adds an atom.
    pub fn flag(&mut self) -> Lit {
        self.grow(self.atoms() + 1);
        Lit::of(self.atoms() - 1)
    }

    /// How many atoms there are.
    pub fn atoms(&self) -> usize {
        self.causes.len()
    }

    /// Requires one of the literals to be true. The likeliest to be true should come first.
    pub fn require(&mut self, literals: impl IntoIterator<Item = Lit>) {
        let mut clause = std::mem::take(&mut self.scratch);
        clause.clear();
        let mut satisfied = false;
        for lit in literals {
            if self.is_fixed(lit) || (self.seen[lit.atom()] && clause.contains(&!lit)) {
                satisfied = true;
                break;
            } else if !self.is_fixed(!lit) && !std::mem::replace(&mut self.seen[lit.atom()], true) {
                clause.push(lit);
            }
        }
        clause.iter().for_each(|lit| self.seen[lit.atom()] = false);
        if !satisfied && self.consistent {
            self.insert(&mut clause);
        }
        self.scratch = clause;
    }

    /// Looks for a solution in which all the assumptions are true.
    pub fn solve(&mut self, assumptions: &[Lit], work: &mut Work) -> Answer {
        self.core.clear();
        if self.assumed != assumptions {
            self.backtrack(0);
            assumptions.clone_into(&mut self.assumed);
        }
        work.spend(1);
        let answer = self.search(work);
        self.backtrack(usize::from(answer == Answer::Yes));
        answer
    }

    /// Whether there is a solution in which all the assumptions are true, whatever work it takes.
    pub fn allows(&mut self, assumptions: &[Lit]) -> bool {
        self.solve(assumptions, &mut Work::unlimited()) == Answer::Yes
    }

    /// The last solution found.
    pub fn solution(&self) -> &Solution {
        &self.solution
    }

    /// After [`Answer::No`], some of the assumptions that cannot all be true.
    pub fn core(&self) -> &[Lit] {
        &self.core
    }

    /// False once it is known that there is no solution under any assumptions.
    pub fn is_consistent(&self) -> bool {
        self.consistent
    }

    /// After [`Answer::Yes`], whether propagating the assumptions makes a literal true.
    pub fn is_implied(&self, lit: Lit) -> bool {
        self.values[lit.index()] > 0
    }

    /// Whether a literal is known to be true in every solution.
    #[inline]
    pub fn is_fixed(&self, lit: Lit) -> bool {
        self.values[lit.index()] > 0 && self.causes[lit.atom()].0 == 0
    }

    /// Tries a literal before its negation, the next time that there is a choice.
    pub fn suggest(&mut self, lit: Lit) {
        self.phases[lit.atom()] = lit.is_positive();
    }

    fn grow(&mut self, atoms: usize) {
        let atoms = atoms.max(self.atoms());
        self.queue.grow(atoms);
        self.values.resize(2 * atoms, 0);
        self.watches.lists.resize(2 * atoms, Default::default());
        self.causes.resize(atoms, (0, Reason::Decided));
        self.phases.resize(atoms, false);
        self.seen.resize(atoms, false);
    }

    fn one_value(&mut self, variable: Variable) {
        let size = variable.values().len();
        if size <= 2 {
            return;
        }
        self.require(variable.values().map(|value| variable.is(value)));
        // Sinz's ladder: `earlier` is true if any value before this group is taken.
        let mut earlier = Lit::FALSE;
        for start in (0..size).step_by(PAIRWISE) {
            let end = size.min(start + PAIRWISE);
            let so_far = if end < size { self.flag() } else { Lit::TRUE };
            self.require([!earlier, so_far]);
            for value in start..end {
                let not = !variable.is(value);
                self.require([not, !earlier]);
                self.require([not, so_far]);
                (start..value).for_each(|other| self.require([not, !variable.is(other)]));
            }
            earlier = so_far;
        }
    }

    /// Adds a clause with no fixed or repeated atom.
    #[inline]
    fn insert(&mut self, clause: &mut [Lit]) {
        if !self.levels.is_empty() {
            let mut open = 0;
            for index in 0..clause.len() {
                if self.values[clause[index].index()] >= 0 {
                    clause.swap(open, index);
                    open += 1;
                }
            }
            if open < 2 {
                self.backtrack(0);
            }
        }
        match *clause {
            [] => self.consistent = false,
            [only] => {
                self.assign(only, Reason::Decided);
                self.consistent = self.propagate().is_none();
            }
            _ => drop(self.attach(clause, 0)),
        }
    }

    /// Stores a clause, watches its first two literals, and gives it as a reason for the first.
    #[inline]
    fn attach(&mut self, literals: &[Lit], glue: u32) -> Reason {
        let clause = if literals.len() == 2 { BINARY } else { self.arena.len() as u32 };
        self.watches.push(literals[0], Watch { blocker: literals[1], clause });
        self.watches.push(literals[1], Watch { blocker: literals[0], clause });
        if clause == BINARY {
            return Reason::Binary(literals[1]);
        }
        self.arena.extend([Lit(literals.len() as u32), Lit(glue)]);
        self.arena.extend_from_slice(literals);
        self.learned += usize::from(glue > 0);
        Reason::Clause(clause)
    }

    fn search(&mut self, work: &mut Work) -> Answer {
        let (mut conflicts, mut restarts) = (0, 1u64);
        while self.consistent {
            if let Some(conflict) = self.propagate() {
                match self.levels.len() {
                    0 => self.consistent = false,
                    1 => {
                        self.blame(conflict);
                        return Answer::No;
                    }
                    _ => self.learn(conflict),
                }
                conflicts += 1;
                if !work.spend(1) && self.consistent {
                    return Answer::Unknown;
                }
            } else if self.levels.is_empty() {
                if !self.assume() {
                    return Answer::No;
                }
            } else if conflicts >= 64 << restarts.trailing_zeros().min(restarts.ilog2() / 2) {
                (conflicts, restarts) = (0, restarts + 1);
                self.backtrack(1);
            } else if self.learned > self.learned_limit {
                self.backtrack(0);
                self.forget();
            } else if self.trail.len() + 1 < self.atoms()
                && let Some(atom) = self.queue.next(|atom| self.values[2 * atom] == 0)
            {
                self.levels.push(self.trail.len());
                self.assign(Lit::of(atom).when(self.phases[atom]), Reason::Decided);
            } else {
                self.solution.0.clear();
                self.solution.0.extend(self.values.chunks_exact(2).map(|pair| pair[0] > 0));
                return Answer::Yes;
            }
        }
        Answer::No
    }

    /// Opens level 1. Fails, leaving a core, if an assumption is false already.
    fn assume(&mut self) -> bool {
        self.levels.push(self.trail.len());
        for index in 0..self.assumed.len() {
            let lit = self.assumed[index];
            if self.values[lit.index()] == 0 {
                self.assign(lit, Reason::Decided);
            } else if self.values[lit.index()] < 0 {
                self.core.push(lit);
                self.core.extend((!self.is_fixed(!lit)).then_some(!lit));
                return false;
            }
        }
        true
    }
}
