//! Dense cost tables over a few variables.

use super::{Lit, Problem};

/// A cost for each assignment to a scope. The first variable's value changes fastest.
#[derive(Debug, Clone)]
pub struct Table {
    /// Each variable's index in the problem, and its size.
    pub scope: Vec<(usize, usize)>,
    /// The entries.
    pub costs: Vec<f64>,
}

impl Table {
    /// A table of zeros.
    pub fn new(problem: &Problem, variables: &[usize]) -> Self {
        let sized = |&index: &usize| (index, problem.variables()[index].values().len());
        let scope: Vec<_> = variables.iter().map(sized).collect();
        Self { costs: vec![0.0; scope.iter().map(|&(_, size)| size).product()], scope }
    }

    /// Adds `cost` to each entry that breaks a clause, whose variables must be in the scope.
    pub fn add_clause(&mut self, problem: &Problem, clause: &[Lit], cost: f64) {
        let mut breaking = vec![0];
        let mut stride = 1;
        for &(index, size) in &self.scope {
            let variable = problem.variables()[index];
            let own: Vec<Lit> =
                clause.iter().copied().filter(|&l| problem.owner(l) == index).collect();
            let breaks = |&value: &usize| {
                let taken = variable.is(value);
                own.iter().all(|&lit| lit == !taken || (lit.is_positive() && lit != taken))
            };
            let values = (0..size).filter(breaks);
            breaking =
                values.flat_map(|v| breaking.iter().map(move |at| at + v * stride)).collect();
            stride *= size;
        }
        breaking.into_iter().for_each(|at| self.costs[at] += cost);
    }

    /// Adds a table over part of the scope.
    pub fn add(&mut self, part: &Self) {
        let projection = self.projection(&part.scope);
        self.costs
            .iter_mut()
            .zip(projection)
            .for_each(|(cost, at)| *cost += part.costs[at as usize]);
    }

    /// For each entry, the index of the matching one in a table over part of the scope.
    pub(super) fn projection(&self, part: &[(usize, usize)]) -> Vec<u32> {
        let mut indices = vec![0];
        for entry in &self.scope {
            let place = part.iter().position(|other| other == entry);
            let stride: usize = place.map_or(0, |at| part[..at].iter().map(|e| e.1).product());
            let block = indices.len();
            for value in 1..entry.1 {
                indices.extend_from_within(..block);
                indices[value * block..].iter_mut().for_each(|at| *at += (value * stride) as u32);
            }
        }
        indices
    }
}
