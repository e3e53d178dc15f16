//! A valued constraint problem: many-valued variables, and clauses that each cost something to break.

use serde::{Deserialize, Serialize};

use super::{Lit, Solution, Variable};

/// The cost of breaking a clause that must hold.
pub const HARD: f64 = f64::INFINITY;

/// Variables and clauses. A solution costs the constant, plus the cost of each clause it breaks.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Problem {
    variables: Vec<Variable>,
    /// Each atom's index in `variables`.
    owners: Vec<u32>,
    literals: Vec<Lit>,
    /// Where each clause starts in `literals`, and where the last one ends.
    starts: Vec<u32>,
    costs: Vec<f64>,
    /// What every solution costs. It may be negative.
    pub constant: f64,
}

impl Default for Problem {
    fn default() -> Self {
        Self {
            variables: Vec::new(),
            owners: vec![u32::MAX],
            literals: Vec::new(),
            starts: vec![0],
            costs: Vec::new(),
            constant: 0.0,
        }
    }
}

impl Problem {
    /// Adds a variable with the values `0..size`.
    pub fn variable(&mut self, size: usize) -> Variable {
        if size < 2 {
            self.require((size == 1).then_some(Lit::TRUE));
            return Variable::Fixed(0);
        }
        let variable = Variable::Free { first: self.atoms() as u32, size: size as u32 };
        let index = self.variables.len() as u32;
        self.owners.extend(variable.atom_values().map(|_| index));
        self.variables.push(variable);
        variable
    }

    /// Adds a two-valued variable, and gives the statement that it is true.
    pub fn flag(&mut self) -> Lit {
        self.variable(2).is(1)
    }

    /// Requires one of the literals to be true.
    pub fn require(&mut self, clause: impl IntoIterator<Item = Lit>) {
        self.prefer(clause, HARD);
    }

    /// Charges `cost`, which is not negative, unless one of the literals is true.
    #[inline]
    pub fn prefer(&mut self, clause: impl IntoIterator<Item = Lit>, cost: f64) {
        debug_assert!(cost >= 0.0);
        if cost == 0.0 {
            return;
        }
        let start = self.literals.len();
        for lit in clause {
            if lit == Lit::TRUE {
                return self.literals.truncate(start);
            } else if lit != Lit::FALSE {
                self.literals.push(lit);
            }
        }
        if self.literals.len() == start && cost < HARD {
            self.constant += cost;
        } else {
            self.starts.push(self.literals.len() as u32);
            self.costs.push(cost);
        }
    }

    /// Charges each value of a variable its own cost, of any sign.
    pub fn charge(&mut self, variable: Variable, cost: impl Fn(usize) -> f64) {
        let least = variable.values().map(&cost).fold(HARD, f64::min);
        if least == HARD {
            return self.require([]);
        }
        self.constant += least;
        variable.values().for_each(|value| self.prefer([!variable.is(value)], cost(value) - least));
    }

    /// Copies in another problem with its costs `times` as high, and gives each of its atoms'
    /// image, for [`Lit::under`].
    /// Each pair in `bound` is one of its variables and what stands for it; the rest are made anew.
    pub fn embed(
        &mut self,
        other: &Self,
        bound: impl IntoIterator<Item = (Variable, Variable)>,
        times: f64,
    ) -> Vec<Lit> {
        let mut stand_ins = vec![None; other.variables.len()];
        for (theirs, ours) in bound {
            if let Some(index) = other.index_of(theirs) {
                stand_ins[index] = Some(ours);
            }
        }
        let mut images = Vec::with_capacity(other.atoms());
        images.push(Lit::TRUE);
        for (theirs, ours) in other.variables.iter().zip(stand_ins) {
            let ours = ours.unwrap_or_else(|| self.variable(theirs.values().len()));
            images.extend(theirs.atom_values().map(|value| ours.is(value)));
        }
        self.literals.reserve(other.literals.len());
        for (clause, cost) in other.clauses() {
            self.prefer(clause.iter().map(|lit| lit.under(&images)), cost * times);
        }
        self.constant += other.constant * times;
        images
    }

    /// The same variables under the hard clauses alone.
    pub fn hard_part(&self) -> Self {
        let (variables, owners) = (self.variables.clone(), self.owners.clone());
        let mut hard = Self { variables, owners, ..Self::default() };
        let clauses = self.clauses().filter(|&(_, cost)| cost == HARD);
        clauses.for_each(|(clause, _)| hard.require(clause.iter().copied()));
        hard
    }

    /// An empty problem whose atoms will be numbered from `atoms` on.
    pub(super) fn after(atoms: usize) -> Self {
        Self { owners: vec![u32::MAX; atoms], ..Self::default() }
    }

    /// The variables that are not fixed, in the order in which they were added.
    pub fn variables(&self) -> &[Variable] {
        &self.variables
    }

    /// A variable's index in [`Problem::variables`], unless it is fixed.
    pub fn index_of(&self, variable: Variable) -> Option<usize> {
        match variable {
            Variable::Fixed(_) => None,
            Variable::Free { first, .. } => Some(self.owners[first as usize] as usize),
        }
    }

    /// The index of the variable that a literal, which is no constant, speaks of.
    #[inline]
    pub fn owner(&self, lit: Lit) -> usize {
        self.owners[lit.atom()] as usize
    }

    /// The indices of a clause's variables, sorted, each once.
    pub fn scope(&self, clause: &[Lit]) -> Vec<usize> {
        let mut scope: Vec<usize> = clause.iter().map(|&lit| self.owner(lit)).collect();
        scope.sort_unstable();
        scope.dedup();
        scope
    }

    /// How many Booleans stand for the variables.
    pub fn atoms(&self) -> usize {
        self.owners.len()
    }

    /// How many clauses there are.
    pub fn size(&self) -> usize {
        self.costs.len()
    }

    /// One clause, and the cost of breaking it.
    #[inline]
    pub fn clause(&self, index: usize) -> (&[Lit], f64) {
        let span = self.starts[index] as usize..self.starts[index + 1] as usize;
        (&self.literals[span], self.costs[index])
    }

    /// Every clause, with the cost of breaking it.
    pub fn clauses(&self) -> impl Iterator<Item = (&[Lit], f64)> {
        (0..self.size()).map(|index| self.clause(index))
    }

    /// What a solution costs, given that it keeps the hard clauses.
    pub fn cost(&self, solution: &Solution) -> f64 {
        self.constant + self.cost_in(0..self.size(), solution)
    }

    /// What a solution pays for the soft clauses in a range.
    pub fn cost_in(&self, clauses: std::ops::Range<usize>, solution: &Solution) -> f64 {
        let soft =
            clauses.filter(|&index| self.costs[index] < HARD).map(|index| self.clause(index));
        let broken = soft.filter(|(clause, _)| !clause.iter().any(|&lit| solution.holds(lit)));
        broken.map(|(_, cost)| cost).sum()
    }

    /// The solution that gives each variable, by its index, this value.
    pub(super) fn solution(&self, values: &[usize]) -> Solution {
        let atoms = self.variables.iter().zip(values).flat_map(|(variable, &value)| {
            variable.atom_values().map(move |candidate| candidate == value)
        });
        Solution(std::iter::once(true).chain(atoms).collect())
    }
}
