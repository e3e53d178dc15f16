//! Solutions in order of cost: by the decomposition where it is narrow, else by learned conflicts.

use rustc_hash::FxHashSet;

use super::simplify::Simplified;
use super::tree::Tree;
use super::{Decomposition, Lit, Optimizer, Problem, Solution, TIE, Variable, Work};

/// The most table entries for each clause at which the decomposition is the quicker way.
const ENTRIES_A_CLAUSE: usize = 24;

enum Method {
    Tree {
        simplified: Box<Simplified>,
        tree: Tree,
        head: Option<Solution>,
        given: FxHashSet<Vec<Lit>>,
    },
    Conflicts(Box<Optimizer>),
}

/// The solutions of a problem that differ in the variables shown, cheapest first.
pub(crate) struct Ranking {
    method: Method,
    shown: Vec<Variable>,
}

impl Ranking {
    /// Picks the method that suits the problem.
    pub fn new(problem: &Problem, shown: Vec<Variable>) -> Self {
        let entries = |clauses: usize| (ENTRIES_A_CLAUSE * clauses + 1000) as f64;
        Self::by_tree(problem, &shown, entries)
            .unwrap_or_else(|| Self::by_conflicts(problem, shown))
    }

    /// Uses learned conflicts.
    pub fn by_conflicts(problem: &Problem, shown: Vec<Variable>) -> Self {
        Self { method: Method::Conflicts(Box::new(Optimizer::new(problem))), shown }
    }

    /// Uses the decomposition, if its tables fit in what `entries` allows for so many clauses.
    pub(super) fn by_tree(
        problem: &Problem,
        shown: &[Variable],
        entries: impl Fn(usize) -> f64,
    ) -> Option<Self> {
        let simplified = Box::new(problem.simplify()?);
        let small = &simplified.problem;
        let decomposition = Decomposition::of(small, 20, entries(small.size()))?;
        let statements = shown.iter().flat_map(|shown| shown.values().map(|value| shown.is(value)));
        let images = statements.map(|lit| lit.under(&simplified.images));
        let open: Vec<Lit> = images.filter(|lit| lit.atom() > 0).collect();
        let tree = Tree::new(small, &decomposition, small.scope(&open));
        let method = Method::Tree { simplified, tree, head: None, given: FxHashSet::default() };
        Some(Self { method, shown: shown.to_vec() })
    }

    /// The cheapest solution that is not excluded, unless none costs `ceiling` or less.
    pub fn best(&mut self, ceiling: f64, work: &mut Work) -> Option<Solution> {
        match &mut self.method {
            Method::Conflicts(optimizer) => optimizer.best(ceiling, work),
            Method::Tree { simplified, tree, head, given } => loop {
                if let Some(small) = head {
                    let solution = simplified.restore(small);
                    if !given.contains(&statements(&solution, &self.shown)) {
                        return (simplified.problem.cost(small) <= ceiling + TIE)
                            .then_some(solution);
                    }
                }
                work.spend(1);
                *head = Some(tree.next(&simplified.problem)?);
            },
        }
    }

    /// After [`Ranking::best`], a solution that is as cheap and makes these literals true.
    /// They must rule out whatever has been excluded.
    pub fn tied(&mut self, literals: &[Lit], work: &mut Work) -> Option<Solution> {
        match &mut self.method {
            Method::Conflicts(optimizer) => optimizer.tied(literals, work),
            Method::Tree { simplified, tree, head, .. } => {
                let images: Vec<Lit> =
                    literals.iter().map(|l| l.under(&simplified.images)).collect();
                let ceiling = simplified.problem.cost(head.as_ref()?);
                Some(simplified.restore(&tree.with(&simplified.problem, &images, ceiling)?))
            }
        }
    }

    /// Rules out every solution that agrees with this one on the variables shown.
    pub fn exclude(&mut self, solution: &Solution) {
        match &mut self.method {
            Method::Conflicts(optimizer) => optimizer.exclude(solution, &self.shown),
            Method::Tree { given, .. } => _ = given.insert(statements(solution, &self.shown)),
        }
    }

    /// Whether every solution given so far was the cheapest at the time.
    pub fn is_proven(&self) -> bool {
        match &self.method {
            Method::Conflicts(optimizer) => optimizer.is_proven(),
            Method::Tree { .. } => true,
        }
    }
}

fn statements(solution: &Solution, shown: &[Variable]) -> Vec<Lit> {
    shown.iter().map(|&variable| solution.statement(variable)).collect()
}
