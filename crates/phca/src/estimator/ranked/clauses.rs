//! The conditions of one step as clauses, with variables that are wired together merged.

use smallvec::{SmallVec, smallvec};

use crate::Model;
use crate::compiler::Partition;
use crate::model::{Expr, VariableId};
use crate::solver::{Lit, Problem, Variable};

/// A disjunction.
pub type Clause = SmallVec<[Lit; 4]>;

/// Builds the problem of one step.
pub struct Encoder<'a> {
    model: &'a Model,
    pub problem: Problem,
    wires: Partition,
    variables: Vec<Option<Variable>>,
    /// For each location, the statement that it is marked.
    pub marked: Vec<Lit>,
}

impl<'a> Encoder<'a> {
    /// Starts with the conditions that hold in every mode, each a conjunct.
    pub fn new(model: &'a Model, always: &[&Expr]) -> Self {
        let mut wires = Partition::new(model.variables.len());
        for condition in always {
            if let Expr::Same(left, right) = **condition {
                wires.join([left, right]);
            }
        }
        let (variables, marked) =
            (vec![None; model.variables.len()], vec![Lit::TRUE; model.locations.len()]);
        Self { model, problem: Problem::default(), wires, variables, marked }
    }

    pub fn variable(&mut self, variable: VariableId) -> Variable {
        let size = self.model.values(variable).len();
        *self.variables[self.wires.find(variable)]
            .get_or_insert_with(|| self.problem.variable(size))
    }

    /// Adds to `clauses` some that together say what `condition` does.
    pub fn clauses(&mut self, condition: &Expr, clauses: &mut Vec<Clause>) {
        let disjuncts = match condition {
            Expr::And(all) => return all.iter().for_each(|each| self.clauses(each, clauses)),
            Expr::Or(any) => any,
            _ => std::slice::from_ref(condition),
        };
        // One equation is multiplied out, since that propagates faster than naming it.
        let is_equation = |expr: &Expr| matches!(expr, Expr::Same(..));
        let equation = disjuncts.iter().position(is_equation);
        let others = disjuncts.iter().enumerate().filter(|&(at, _)| Some(at) != equation);
        let others: Clause = others.map(|(_, disjunct)| self.literal(disjunct)).collect();
        let Some(&Expr::Same(left, right)) = equation.map(|at| &disjuncts[at]) else {
            return clauses.push(others);
        };
        let (left, right) = (self.variable(left), self.variable(right));
        for value in left.values().filter(|_| left != right) {
            let (left_is, right_is) = (left.is(value), right.is(value));
            let mut pairs: SmallVec<[_; 2]> = smallvec![[!left_is, right_is]];
            pairs.extend((left.values().len() > 2).then_some([left_is, !right_is]));
            clauses
                .extend(pairs.into_iter().map(|pair| others.iter().copied().chain(pair).collect()));
        }
    }

    /// A statement that is true just when `condition` is.
    pub fn literal(&mut self, condition: &Expr) -> Lit {
        let operands: Clause =
            condition.operands().iter().map(|inner| self.literal(inner)).collect();
        match condition {
            Expr::Constant(truth) => Lit::constant(*truth),
            Expr::Is(variable, value) => self.variable(*variable).is(usize::from(*value)),
            Expr::In(variable, values) => {
                let variable = self.variable(*variable);
                !self.all(values.iter().map(|&value| !variable.is(usize::from(value))))
            }
            Expr::Same(left, right) => {
                let (left, right) = (self.variable(*left), self.variable(*right));
                let shared =
                    left.values().map(|value| !self.all([left.is(value), right.is(value)]));
                let shared: Clause = shared.collect();
                !self.all(shared)
            }
            Expr::Marked(location) => self.marked[*location],
            Expr::Not(_) => !operands[0],
            Expr::And(_) => self.all(operands),
            Expr::Or(_) => !self.all(operands.iter().map(|&operand| !operand)),
            Expr::Implies(_) => !self.all([operands[0], !operands[1]]),
            Expr::Iff(_) => {
                let only_first = self.all([operands[0], !operands[1]]);
                let only_second = self.all([!operands[0], operands[1]]);
                self.all([!only_first, !only_second])
            }
        }
    }

    /// A statement that is true just when all of these are.
    pub fn all(&mut self, literals: impl IntoIterator<Item = Lit>) -> Lit {
        let literals: Clause = literals.into_iter().filter(|&lit| lit != Lit::TRUE).collect();
        match literals[..] {
            [] => Lit::TRUE,
            [only] => only,
            _ if literals.contains(&Lit::FALSE) => Lit::FALSE,
            _ => {
                let all = self.problem.flag();
                literals.iter().for_each(|&lit| self.problem.require([!all, lit]));
                self.problem.require(literals.iter().map(|&lit| !lit).chain([all]));
                all
            }
        }
    }
}
