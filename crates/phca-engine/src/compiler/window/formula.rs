//! Conditions as clauses.

use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::States;
use crate::model::{Expr, LocationId};
use crate::solver::{Lit, Problem, Variable};

/// A disjunction is multiplied out only while it makes no more clauses than this.
const MOST_CLAUSES: usize = 32;
/// Each `iff` doubles its operands, so those nested deeper than this are named instead.
const DEEPEST_IFF: usize = 2;

type Clause = SmallVec<[Lit; 6]>;

/// Writes conditions on one step into a problem.
pub struct Writer<'a> {
    pub problem: Problem,
    /// The state variables at this step.
    pub now: Vec<Variable>,
    /// The model's variables at this step.
    pub values: Vec<Variable>,
    states: Option<&'a States>,
    named: FxHashMap<&'a Expr, Lit>,
    marked: FxHashMap<LocationId, Lit>,
}

impl<'a> Writer<'a> {
    /// Starts a problem that has the state variables, and others of these sizes.
    pub fn new(states: &'a States, sizes: &[usize]) -> Self {
        let mut problem = Problem::default();
        let now = states.add_to(&mut problem);
        let values = sizes.iter().map(|&size| problem.variable(size)).collect();
        Self { now, states: Some(states), ..Self::with_marks(problem, values, Default::default()) }
    }

    /// Goes on with a problem that has the variables, and a literal for each location that can be
    /// marked.
    pub fn with_marks(
        problem: Problem,
        values: Vec<Variable>,
        marked: FxHashMap<LocationId, Lit>,
    ) -> Self {
        Self { problem, now: Vec::new(), values, states: None, named: Default::default(), marked }
    }

    /// A literal that is true just while a location is marked.
    pub fn marked(&mut self, location: LocationId) -> Lit {
        let define = |states: &States| states.marked(&mut self.problem, &self.now, location);
        *self.marked.entry(location).or_insert_with(|| self.states.map_or(Lit::FALSE, define))
    }

    /// Requires a condition to have this truth, unless `excuse` is true.
    pub fn require(&mut self, excuse: Lit, condition: &'a Expr, truth: bool) {
        for clause in self.clauses(condition, truth, 0) {
            self.problem.require(clause.into_iter().chain([excuse]));
        }
    }

    /// A literal that is true just when a condition is.
    pub fn name(&mut self, condition: &'a Expr) -> Lit {
        match condition {
            Expr::Constant(truth) => Lit::constant(*truth),
            Expr::Is(variable, value) => self.values[*variable].is(*value as usize),
            Expr::Marked(location) => self.marked(*location),
            Expr::Not(inner) => !self.name(inner),
            _ if self.named.contains_key(condition) => self.named[condition],
            _ => {
                let name = self.problem.flag();
                self.require(!name, condition, true);
                self.require(name, condition, false);
                self.named.insert(condition, name);
                name
            }
        }
    }

    fn clauses(&mut self, condition: &'a Expr, truth: bool, iffs: usize) -> Vec<Clause> {
        match condition {
            Expr::Not(inner) => self.clauses(inner, !truth, iffs),
            Expr::In(variable, wanted) => {
                let variable = self.values[*variable];
                let mut allowed = vec![!truth; variable.values().end];
                wanted.iter().for_each(|&value| allowed[value as usize] = truth);
                vec![among(variable, &allowed)]
            }
            Expr::Same(left, right) => {
                let (left, right) = (self.values[*left], self.values[*right]);
                let implies = |value, from: Variable, to: Variable| -> Clause {
                    smallvec![!from.is(value), to.is(value).when(truth)]
                };
                left.values().map(|value| implies(value, left, right)).collect()
            }
            Expr::And(operands) | Expr::Or(operands) => {
                let parts = operands.iter().map(|inner| self.clauses(inner, truth, iffs)).collect();
                self.join(parts, matches!(condition, Expr::And(_)) == truth)
            }
            Expr::Implies(pair) => {
                let parts =
                    [(0, !truth), (1, truth)].map(|(at, t)| self.clauses(&pair[at], t, iffs));
                self.join(parts.into(), !truth)
            }
            Expr::Iff(pair) if iffs < DEEPEST_IFF => {
                let cases = [true, false].map(|side| {
                    let parts = [(0, !side), (1, side == truth)];
                    let parts = parts.map(|(at, truth)| self.clauses(&pair[at], truth, iffs + 1));
                    self.join(parts.into(), false)
                });
                cases.concat()
            }
            _ => vec![smallvec![self.name(condition).when(truth)]],
        }
    }

    /// The clauses that say that all of the parts hold, or else that one does.
    fn join(&mut self, parts: Vec<Vec<Clause>>, all: bool) -> Vec<Clause> {
        if all {
            return parts.into_iter().flatten().collect();
        }
        let mut joined = vec![Clause::new()];
        for mut part in parts {
            if joined.len() > 1 && part.len() > 1 && joined.len() * part.len() > MOST_CLAUSES {
                let name = self.problem.flag();
                part.drain(..).for_each(|own| self.problem.require(own.into_iter().chain([!name])));
                part.push(smallvec![name]);
            }
            if let [only] = &part[..] {
                joined.iter_mut().for_each(|clause| clause.extend_from_slice(only));
            } else {
                let both = |a: &Clause, b: &Clause| a.iter().chain(b).copied().collect();
                joined = joined.iter().flat_map(|a| part.iter().map(|b| both(a, b))).collect();
            }
        }
        joined
    }
}

/// The shortest clause that says that a variable has one of the allowed values.
pub(super) fn among(variable: Variable, allowed: &[bool]) -> Clause {
    let mut barred = variable.values().filter(|&value| !allowed[value]);
    match (barred.next(), barred.next()) {
        (None, _) => smallvec![Lit::TRUE],
        (Some(only), None) => smallvec![!variable.is(only)],
        _ => variable.values().filter(|&v| allowed[v]).map(|value| variable.is(value)).collect(),
    }
}

/// A literal that is true just when one of these is.
pub fn any(problem: &mut Problem, literals: &[Lit]) -> Lit {
    let mut open = literals.iter().filter(|&&lit| lit != Lit::FALSE);
    match (open.next(), open.next()) {
        _ if literals.contains(&Lit::TRUE) => Lit::TRUE,
        (only, None) => only.copied().unwrap_or(Lit::FALSE),
        _ => {
            let name = problem.flag();
            problem.require(literals.iter().copied().chain([!name]));
            literals.iter().for_each(|&lit| problem.require([!lit, name]));
            name
        }
    }
}
