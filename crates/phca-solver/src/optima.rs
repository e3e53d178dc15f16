//! All the cheapest solutions at once, as sums and products, without listing them.
//!
//! What they all agree on is fixed, and the rest falls into independent pieces. Each piece is
//! split on one literal, and its halves are treated likewise. Equal pieces are solved once.

use std::hash::BuildHasher;

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::{Answer, HARD, Lit, Optimizer, Problem, Sat, Work};

/// How many splits may nest, which bounds the stack.
const DEEPEST: usize = 500;

/// A family of sets of labels. Its parts are indices of earlier nodes.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Node {
    /// The one set that has just this label.
    Label(usize),
    /// One set from each part, put together.
    All(Vec<usize>),
    /// The sets of all the parts, which have none in common.
    Any(Vec<usize>),
}

/// The sets of labelled literals that are true in the cheapest solutions.
pub struct Optima {
    pub nodes: IndexSet<Node, FxBuildHasher>,
    pub root: usize,
    /// Whether the labelled literals' truths fix every variable in a cheapest solution.
    determined: bool,
    solved: FxHashMap<u64, Vec<(Piece, usize)>>,
}

#[derive(Clone, PartialEq)]
struct Piece {
    problem: Problem,
    labels: Vec<(Lit, usize)>,
}

impl Optima {
    /// Gives nothing if there is no solution or the work runs out. A literal's label is its
    /// index. If they are `determined` to fix every variable, any variable may be split on, and
    /// pieces come apart sooner.
    pub fn of(
        problem: Problem,
        labelled: &[Lit],
        determined: bool,
        work: &mut Work,
    ) -> Option<Self> {
        let mut optima =
            Self { nodes: IndexSet::default(), root: 0, determined, solved: FxHashMap::default() };
        let labels = labelled.iter().copied().zip(0..).collect();
        optima.root = optima.product(&Piece { problem, labels }, 0, work)?;
        Some(optima)
    }

    fn product(&mut self, whole: &Piece, depth: usize, work: &mut Work) -> Option<usize> {
        let mut optimizer = Optimizer::new(&whole.problem);
        optimizer.best(HARD, work).filter(|_| depth < DEEPEST)?;
        let mut sat = optimizer.into_optima()?;
        fix_backbone(&mut sat, whole.problem.atoms(), work)?;
        let rest = whole.problem.given(|lit| sat.is_fixed(lit));
        let (problems, homes, images) = rest.problem.split();
        let mut pieces: Vec<_> =
            problems.into_iter().map(|problem| Piece { problem, labels: Vec::new() }).collect();
        let mut factors = Vec::new();
        for &(lit, label) in &whole.labels {
            match lit.under(&rest.images) {
                Lit::TRUE => factors.push(self.node(Node::Label(label))),
                Lit::FALSE => {}
                open => pieces[homes[rest.problem.owner(open)]]
                    .labels
                    .push((open.under(&images), label)),
            }
        }
        for piece in pieces.into_iter().filter(|piece| !piece.labels.is_empty()) {
            factors.push(self.sum(piece, depth, work)?);
        }
        Some(self.all(factors))
    }

    /// Solves a piece in which each literal is true in some cheapest solution.
    fn sum(&mut self, piece: Piece, depth: usize, work: &mut Work) -> Option<usize> {
        let key = FxBuildHasher.hash_one((&piece.labels, piece.problem.size()));
        let mut alike = self.solved.get(&key).into_iter().flatten();
        if let Some((_, node)) = alike.find(|(other, _)| *other == piece) {
            return Some(*node);
        }
        let mut uses = vec![0; piece.problem.atoms()];
        piece
            .problem
            .clauses()
            .flat_map(|(clause, _)| clause)
            .for_each(|lit| uses[lit.atom()] += 1);
        let pivot = match self.determined {
            true => (1..uses.len()).max_by_key(|&atom| uses[atom]).map(Lit::of),
            false => piece.labels.iter().map(|&(lit, _)| lit).max_by_key(|lit| uses[lit.atom()]),
        }?;
        let mut halves = [0; 2];
        for (half, lit) in halves.iter_mut().zip([pivot, !pivot]) {
            let mut part = piece.clone();
            part.problem.require([lit]);
            work.spend(part.problem.size() as u64 / 64);
            *half = self.product(&part, depth + 1, work)?;
        }
        let node = self.any(halves);
        self.solved.entry(key).or_default().push((piece, node));
        Some(node)
    }

    fn node(&mut self, node: Node) -> usize {
        self.nodes.insert_full(node).0
    }

    fn factors(&self, node: usize) -> Vec<usize> {
        match &self.nodes[node] {
            Node::All(factors) => factors.clone(),
            _ => vec![node],
        }
    }

    fn all(&mut self, parts: Vec<usize>) -> usize {
        let mut factors: Vec<usize> =
            parts.into_iter().flat_map(|part| self.factors(part)).collect();
        factors.sort_unstable();
        if let [only] = factors[..] { only } else { self.node(Node::All(factors)) }
    }

    /// A union, with the factors that both halves have taken outside it.
    fn any(&mut self, halves: [usize; 2]) -> usize {
        let [mut left, mut right] = halves.map(|half| self.factors(half));
        let mut common: Vec<usize> = left.extract_if(.., |factor| right.contains(factor)).collect();
        right.retain(|factor| !common.contains(factor));
        let mut terms = Vec::new();
        for rest in [left, right] {
            let term = self.all(rest);
            match &self.nodes[term] {
                Node::Any(inner) => terms.extend(inner),
                _ => terms.push(term),
            }
        }
        terms.sort_unstable();
        common.push(self.node(Node::Any(terms)));
        self.all(common)
    }
}

/// Fixes each of the first `atoms` atoms that has one value in every solution.
fn fix_backbone(sat: &mut Sat, atoms: usize, work: &mut Work) -> Option<()> {
    let solution = sat.solution();
    let mut steady: Vec<Lit> = (1..atoms).map(Lit::of).map(|l| l.when(solution.holds(l))).collect();
    loop {
        steady.retain(|&lit| !sat.is_fixed(lit));
        // Asking each to flip gives solutions that rule out many at once.
        let asking = sat.flag();
        sat.require(steady.iter().map(|&lit| !lit).chain([!asking]));
        steady.iter().for_each(|&lit| sat.suggest(!lit));
        match sat.solve(&[asking], work) {
            Answer::Unknown => return None,
            Answer::No => break,
            Answer::Yes => steady.retain(|&lit| sat.solution().holds(lit)),
        }
        sat.require([!asking]);
    }
    steady.into_iter().for_each(|lit| sat.require([lit]));
    Some(())
}
