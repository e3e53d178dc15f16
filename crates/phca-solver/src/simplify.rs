//! Removing what is known from a problem, and splitting what is left into independent pieces.

use super::{Lit, Problem, Sat, Solution, Variable};

/// A problem without the values and clauses that unit propagation rules out.
pub struct Simplified {
    /// What is left. Its solutions cost what the original's do.
    pub problem: Problem,
    /// The image of each of the original's atoms, for [`Lit::under`].
    pub images: Vec<Lit>,
}

impl Simplified {
    /// The original's solution for one of the simplified problem.
    pub fn restore(&self, solution: &Solution) -> Solution {
        Solution(self.images.iter().map(|&image| solution.holds(image)).collect())
    }
}

impl Problem {
    /// Propagates the hard clauses. Gives nothing if that shows that there is no solution.
    pub fn simplify(&self) -> Option<Simplified> {
        let sat = Sat::of(self);
        sat.is_consistent().then(|| self.given(|lit| sat.is_fixed(lit)))
    }

    /// What is left once the `known` literals are true. They must leave each variable a value.
    pub(super) fn given(&self, known: impl Fn(Lit) -> bool) -> Simplified {
        let mut problem = Self::default();
        let mut images = vec![Lit::TRUE; self.atoms()];
        for &variable in self.variables() {
            problem.carry(variable, &known, &mut images);
        }
        for (clause, cost) in self.clauses() {
            problem.prefer(clause.iter().map(|lit| lit.under(&images)), cost);
        }
        problem.constant += self.constant;
        Simplified { problem, images }
    }

    /// Splits it into problems that share no variable, dropping the constant. Also gives each
    /// variable's piece, and each atom's image in its piece.
    pub(super) fn split(&self) -> (Vec<Self>, Vec<usize>, Vec<Lit>) {
        let mut leaders: Vec<usize> = (0..self.variables().len()).collect();
        for (clause, _) in self.clauses() {
            for pair in clause.windows(2) {
                let [a, b] = [0, 1].map(|side| find(&mut leaders, self.owner(pair[side])));
                leaders[a.max(b)] = a.min(b);
            }
        }
        let mut pieces: Vec<Self> = Vec::new();
        let mut homes = Vec::with_capacity(leaders.len());
        let mut images = vec![Lit::TRUE; self.atoms()];
        for (index, &variable) in self.variables().iter().enumerate() {
            let leader = find(&mut leaders, index);
            if leader == index {
                pieces.push(Self::default());
            }
            homes.push(if leader == index { pieces.len() - 1 } else { homes[leader] });
            pieces[homes[index]].carry(variable, &|_| false, &mut images);
        }
        for (clause, cost) in self.clauses().filter(|(clause, _)| !clause.is_empty()) {
            let piece = &mut pieces[homes[self.owner(clause[0])]];
            piece.prefer(clause.iter().map(|lit| lit.under(&images)), cost);
        }
        (pieces, homes, images)
    }

    /// Adds a variable for the values that another problem's variable can still take.
    fn carry(&mut self, old: Variable, known: &impl Fn(Lit) -> bool, images: &mut [Lit]) {
        let settled = old.values().find(|&value| known(old.is(value)));
        let alive = |value: usize| settled.map_or(!known(!old.is(value)), |only| only == value);
        let new = self.variable(old.values().filter(|&value| alive(value)).count());
        let mut rank = 0;
        for value in old.values() {
            let lit = old.is(value);
            let image = if alive(value) { new.is(rank) } else { Lit::FALSE };
            images[lit.atom()] = image.when(lit.is_positive());
            rank += usize::from(alive(value));
        }
    }
}

fn find(leaders: &mut [usize], mut index: usize) -> usize {
    while leaders[index] != index {
        leaders[index] = leaders[leaders[index]];
        index = leaders[index];
    }
    index
}
