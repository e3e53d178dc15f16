//! Solutions in order of cost: by the decomposition where it is narrow, else by learned conflicts.

use rustc_hash::FxHashSet;

use super::simplify::Simplified;
use super::tree::Tree;
use super::{Decomposition, Lit, Optimizer, Problem, Solution, TIE, Work};

/// The most table entries for each clause at which the decomposition is the quicker way.
const ENTRIES_A_CLAUSE: usize = 400;
/// The most table entries in all.
const MOST_ENTRIES: usize = 1 << 20;

enum Method {
    Tree {
        simplified: Box<Simplified>,
        tree: Tree,
        shown: Vec<Lit>,
        head: Option<Solution>,
        given: FxHashSet<Vec<Lit>>,
    },
    Conflicts(Box<Optimizer>),
}

/// The solutions of a problem that differ in the literals shown, cheapest first.
pub struct Ranking {
    method: Method,
    /// An optimiser that has the exclusions, but has found no cores.
    spare: Option<Optimizer>,
}

impl Ranking {
    /// Picks the method that suits the problem.
    pub fn new(problem: &Problem, shown: Vec<Lit>) -> Self {
        let entries = |clauses: usize| (ENTRIES_A_CLAUSE * clauses).min(MOST_ENTRIES) as f64;
        Self::by_tree(problem, &shown, entries).unwrap_or_else(|| {
            let optimizer = Optimizer::new(problem);
            Self { spare: Some(optimizer.clone()), ..Self::by_conflicts(optimizer) }
        })
    }

    /// Uses learned conflicts.
    pub fn by_conflicts(optimizer: Optimizer) -> Self {
        Self { method: Method::Conflicts(Box::new(optimizer)), spare: None }
    }

    /// Uses the decomposition, if its tables fit in what `entries` allows for so many clauses.
    pub(super) fn by_tree(
        problem: &Problem,
        shown: &[Lit],
        entries: impl Fn(usize) -> f64,
    ) -> Option<Self> {
        let simplified = Box::new(problem.simplify()?);
        let small = &simplified.problem;
        let decomposition = Decomposition::of(small, 20, entries(small.size()))?;
        let images = shown.iter().map(|lit| lit.under(&simplified.images));
        let tree = Tree::new(small, &decomposition, images.filter(|lit| lit.atom() > 0));
        let (shown, given) = (shown.to_vec(), FxHashSet::default());
        Some(Self {
            method: Method::Tree { simplified, tree, shown, head: None, given },
            spare: None,
        })
    }

    /// The cheapest solution that is not excluded, unless none costs `ceiling` or less.
    pub fn best(&mut self, ceiling: f64, work: &mut Work) -> Option<Solution> {
        match &mut self.method {
            Method::Conflicts(optimizer) => optimizer.best(ceiling, work),
            Method::Tree { simplified, tree, shown, head, given } => loop {
                if let Some(small) = head {
                    let solution = simplified.restore(small);
                    if !given.contains(&statements(&solution, shown)) {
                        return (simplified.problem.cost(small) <= ceiling + TIE)
                            .then_some(solution);
                    }
                }
                work.spend(1);
                *head = Some(tree.next(&simplified.problem)?);
            },
        }
    }

    /// Some solution, where [`Ranking::best`] gave none because the work ran out.
    pub fn hurried(&mut self) -> Option<Solution> {
        match &mut self.method {
            Method::Conflicts(optimizer) if !optimizer.is_proven() => optimizer.hurried(),
            _ => None,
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

    /// Rules out every solution that makes these statements: each literal shown, or its negation.
    pub fn exclude(&mut self, statements: Vec<Lit>) {
        match &mut self.method {
            Method::Conflicts(optimizer) => {
                optimizer.forbid(statements.iter().copied());
                // Where costs are all different, old cores soon slow a search more than they help it.
                if let Some(spare) = &mut self.spare {
                    spare.forbid(statements);
                    if optimizer.sat().atoms() > 2 * spare.sat().atoms() {
                        (**optimizer).clone_from(spare);
                    }
                }
            }
            Method::Tree { given, .. } => _ = given.insert(statements),
        }
    }

    /// Gives up the optimiser, with all that it has learned, if that is the method.
    pub fn into_optimizer(self) -> Option<Optimizer> {
        match self.method {
            Method::Conflicts(optimizer) => Some(*optimizer),
            Method::Tree { .. } => None,
        }
    }

    /// The optimiser, which can take more clauses, if that is the method.
    pub fn optimizer(&mut self) -> Option<&mut Optimizer> {
        match &mut self.method {
            Method::Conflicts(optimizer) => {
                self.spare = None;
                Some(optimizer)
            }
            Method::Tree { .. } => None,
        }
    }

    /// Whether the last solution given is proven to be the cheapest.
    pub fn is_proven(&self) -> bool {
        match &self.method {
            Method::Conflicts(optimizer) => optimizer.is_proven(),
            Method::Tree { .. } => true,
        }
    }
}

pub(super) fn statements(solution: &Solution, shown: &[Lit]) -> Vec<Lit> {
    shown.iter().map(|&lit| lit.when(solution.holds(lit))).collect()
}
