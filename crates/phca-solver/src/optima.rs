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
/// A call or a conflict counts as one more unit of work for each so many clauses.
const CLAUSES_A_UNIT: u64 = 2000;
/// How many solutions stand for a piece that is too hard to split, and the work of finding them.
const SAMPLES: (usize, u64) = (64, 2000);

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
#[derive(Default)]
pub struct Optima {
    pub nodes: IndexSet<Node, FxBuildHasher>,
    pub root: usize,
    /// False if the work ran out, so that some sets are left out.
    pub complete: bool,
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
    /// Gives nothing if there is no solution, or the work runs out before the pieces are found. A literal's label is its
    /// index. If they are `determined` to fix every variable, any variable may be split on, and
    /// pieces come apart sooner. `cuts` may name the literals that are likely to part them, so that
    /// the others are looked at only within their pieces.
    pub fn of(
        problem: Problem,
        labelled: &[Lit],
        cuts: &[Lit],
        determined: bool,
        work: &mut Work,
    ) -> Option<Self> {
        let mut optima = Self { determined, complete: true, ..Self::default() };
        let labels = labelled.iter().copied().zip(0..).collect();
        let soft =
            problem.clauses().filter(|&(_, cost)| cost < HARD).flat_map(|(clause, _)| clause);
        let outer = cuts.iter().chain(soft.filter(|_| !cuts.is_empty()));
        let outer: Vec<usize> = outer.map(|lit| lit.atom()).collect();
        optima.root = optima.product(&Piece { problem, labels }, &outer, 0, work)?;
        Some(optima)
    }

    /// Solves a problem as a product of pieces. With `outer` atoms, only those are fixed at first.
    fn product(
        &mut self,
        whole: &Piece,
        outer: &[usize],
        depth: usize,
        work: &mut Work,
    ) -> Option<usize> {
        let rate = 1 + whole.problem.size() as u64 / CLAUSES_A_UNIT;
        let before = work.left();
        let fixed = work.lend(before / rate, |loan| {
            let mut optimizer = Optimizer::new(&whole.problem);
            optimizer.best(HARD, loan).filter(|_| depth < DEEPEST)?;
            let mut sat = optimizer.into_optima()?;
            let atoms = if outer.is_empty() {
                (1..whole.problem.atoms()).collect()
            } else {
                outer.to_vec()
            };
            // With part of the backbone, the pieces are larger than they might be, and only sampled.
            let is_whole = fix_backbone(&mut sat, &atoms, loan).is_some();
            (is_whole || depth == 0).then_some((sat, is_whole))
        });
        work.spend((before - work.left()) * (rate - 1));
        let (sat, is_whole) = fixed?;
        let rest = whole.problem.given(|lit| sat.is_fixed(lit));
        let (problems, homes, images) = rest.problem.split();
        let mut pieces: Vec<_> =
            problems.into_iter().map(|problem| Piece { problem, labels: Vec::new() }).collect();
        let mut factors = Vec::new();
        for &(lit, label) in &whole.labels {
            match lit.under(&rest.images) {
                Lit::TRUE => factors.push(self.label(label)),
                Lit::FALSE => {}
                open => pieces[homes[rest.problem.owner(open)]]
                    .labels
                    .push((open.under(&images), label)),
            }
        }
        pieces.retain(|piece| !piece.labels.is_empty());
        pieces.sort_by_key(|piece| piece.problem.size());
        for piece in pieces {
            let whole = match outer {
                _ if !is_whole || work.is_spent() => None,
                [] => self.sum(&piece, depth, work),
                _ => self.product(&piece, &[], depth, work),
            };
            factors.push(whole.or_else(|| (depth == 0).then(|| self.sample(&piece))?)?);
        }
        Some(self.all(factors))
    }

    /// Solves a piece in which each literal is true in some cheapest solution.
    fn sum(&mut self, piece: &Piece, depth: usize, work: &mut Work) -> Option<usize> {
        let key = FxBuildHasher.hash_one((&piece.labels, piece.problem.size()));
        let mut alike = self.solved.get(&key).into_iter().flatten();
        if let Some((_, node)) = alike.find(|(other, _)| other == piece) {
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
            *half = self.product(&part, &[], depth + 1, work)?;
        }
        let node = self.any(halves.into());
        self.solved.entry(key).or_default().push((piece.clone(), node));
        Some(node)
    }

    /// Some of a piece's sets, by a walk that mostly drives out one of the labels that it holds.
    /// Every third step forces one in instead, so that it does not just go to and fro.
    fn sample(&mut self, piece: &Piece) -> Option<usize> {
        self.complete = false;
        let (mut optimizer, work) = (Optimizer::new(&piece.problem), &mut Work::new(SAMPLES.1));
        optimizer.best(HARD, work)?;
        let mut sat = optimizer.into_optima()?;
        let mut sets = IndexSet::<usize, FxBuildHasher>::default();
        for step in 0..SAMPLES.0.min(4 * piece.labels.len()) {
            let held: Vec<_> =
                piece.labels.iter().filter(|it| sat.solution().holds(it.0)).collect();
            let labels = held.iter().map(|&&(_, label)| self.label(label)).collect();
            sets.insert(self.all(labels));
            let any = (FxBuildHasher.hash_one(step) >> 8) as usize % piece.labels.len();
            let out = held.get((step - step / 3) % held.len().max(1)).filter(|_| step % 3 != 2);
            let change = out.map_or(piece.labels[any].0, |it| !it.0);
            if !work.is_spent() {
                work.lend(10, |loan| sat.solve(&[change], loan));
            }
        }
        Some(self.any(sets.into_iter().collect()))
    }

    /// The one set that has just this label.
    pub fn label(&mut self, label: usize) -> usize {
        self.node(Node::Label(label))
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

    /// The family that takes one set from each part.
    pub fn all(&mut self, parts: Vec<usize>) -> usize {
        let mut factors: Vec<usize> =
            parts.into_iter().flat_map(|part| self.factors(part)).collect();
        factors.sort_unstable();
        if let [only] = factors[..] { only } else { self.node(Node::All(factors)) }
    }

    /// The union of families that have no set in common, with the factors that they all have taken
    /// outside it.
    pub fn any(&mut self, parts: Vec<usize>) -> usize {
        if let [only] = parts[..] {
            return only;
        }
        let parts: Vec<Vec<usize>> = parts.into_iter().map(|part| self.factors(part)).collect();
        let mut common = parts.first().cloned().unwrap_or_default();
        common.retain(|factor| parts.iter().all(|part| part.contains(factor)));
        let mut terms = Vec::new();
        for mut rest in parts {
            rest.retain(|factor| !common.contains(factor));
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

/// Fixes each of some atoms that has one value in every solution. They are taken in
/// order, since causes tend to come first, and once they are fixed their effects need no proof.
fn fix_backbone(sat: &mut Sat, atoms: &[usize], work: &mut Work) -> Option<()> {
    let held = |atom| Lit::of(atom).when(sat.solution().holds(Lit::of(atom)));
    let mut steady: Vec<Lit> = atoms.iter().copied().rev().map(held).collect();
    while let Some(lit) = steady.pop() {
        if !sat.is_fixed(lit) {
            match sat.solve(&[!lit], work) {
                _ if work.is_spent() => return None,
                Answer::Unknown => return None,
                Answer::No => sat.require([lit]),
                Answer::Yes => {
                    steady.retain(|&lit| !sat.is_fixed(lit) && sat.solution().holds(lit))
                }
            }
        }
    }
    Some(())
}
