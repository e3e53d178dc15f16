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
    solved: FxHashMap<u64, Vec<(Piece, usize)>>,
}

/// What a caller knows of a problem that makes its optima quicker to find.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Outline {
    /// Literals at which the problem is likely to come apart. They are fixed and split on before
    /// any other, so the labels of a cheapest solution must decide them.
    pub cuts: Vec<Lit>,
    /// Literals that can all be made true in any cheapest solution, with no change to the cuts.
    pub shortcuts: Vec<Lit>,
    /// Whether each labelled literal costs the same, and nothing else costs anything.
    pub is_uniform: bool,
}

#[derive(Clone, Default, PartialEq)]
struct Piece {
    problem: Problem,
    labels: Vec<(Lit, usize)>,
    outline: Outline,
}

/// What all of a piece's cheapest solutions agree on.
struct Backbone {
    /// It has one of them, and has fixed what they agree on under the shortcuts.
    sat: Sat,
    /// If there are shortcuts, this has fixed only what follows from the cuts.
    sure: Option<Sat>,
    /// False if the work ran out.
    is_whole: bool,
}

impl Optima {
    /// Gives nothing if there is no solution, or the work runs out before the pieces are found.
    /// A literal's label is its index.
    pub fn of(
        problem: Problem,
        labelled: &[Lit],
        outline: Outline,
        work: &mut Work,
    ) -> Option<Self> {
        let mut optima = Self { complete: true, ..Self::default() };
        let labels = labelled.iter().copied().zip(0..).collect();
        optima.root = optima.product(&Piece { problem, labels, outline }, 0, work)?;
        Some(optima)
    }

    /// Solves a problem as a product of pieces.
    fn product(&mut self, whole: &Piece, depth: usize, work: &mut Work) -> Option<usize> {
        let rate = 1 + whole.problem.size() as u64 / CLAUSES_A_UNIT;
        let before = work.left();
        let fixed = work.lend(before / rate, |loan| whole.backbone(loan));
        work.spend((before - work.left()) * (rate - 1));
        // With part of the backbone, the pieces are larger than they might be, and only sampled.
        let backbone = fixed.filter(|backbone| backbone.is_whole || depth == 0)?;
        let (certain, pieces) = whole.split(&backbone);
        let mut factors: Vec<usize> = certain.into_iter().map(|label| self.label(label)).collect();
        for (piece, held) in pieces {
            let is_past_cuts = piece.outline.cuts.is_empty() && !whole.outline.cuts.is_empty();
            let node = self.once(&piece, |this| match () {
                _ if !backbone.is_whole || work.is_spent() || depth == DEEPEST => None,
                _ if piece.outline.is_uniform && held == 1 => this.singles(&piece, work),
                _ if is_past_cuts => this.product(&piece, depth + 1, work),
                _ => this.sum(&piece, depth, work),
            });
            factors.push(node.or_else(|| (depth == 0).then(|| self.sample(&piece))?)?);
        }
        Some(self.all(factors))
    }

    /// Solves a piece whose cheapest solutions have one label each.
    fn singles(&mut self, piece: &Piece, work: &mut Work) -> Option<usize> {
        let (mut sat, mut labels) = (cheapest(Optimizer::new(&piece.problem), work)?, Vec::new());
        loop {
            let &(lit, label) = piece.labels.iter().find(|(lit, _)| sat.solution().holds(*lit))?;
            labels.push(self.label(label));
            sat.require([!lit]);
            match sat.solve(&[], work) {
                Answer::Yes => {}
                Answer::No => return Some(self.any(labels)),
                Answer::Unknown => return None,
            }
        }
    }

    /// Solves a piece, unless an equal one has been.
    fn once(
        &mut self,
        piece: &Piece,
        solve: impl FnOnce(&mut Self) -> Option<usize>,
    ) -> Option<usize> {
        let key = FxBuildHasher.hash_one((&piece.labels, piece.problem.size()));
        let mut alike = self.solved.get(&key).into_iter().flatten();
        if let Some((_, node)) = alike.find(|(other, _)| other == piece) {
            return Some(*node);
        }
        let node = solve(self)?;
        self.solved.entry(key).or_default().push((piece.clone(), node));
        Some(node)
    }

    /// Solves a piece in two halves. Each of its cuts, or with none each label, can go either way.
    fn sum(&mut self, piece: &Piece, depth: usize, work: &mut Work) -> Option<usize> {
        let (cuts, labels) = (&piece.outline.cuts, &piece.labels);
        let pivot = *cuts.get(cuts.len() / 2).unwrap_or(&labels[labels.len() / 2].0);
        let mut halves = [0; 2];
        for (half, lit) in halves.iter_mut().zip([pivot, !pivot]) {
            let mut part = piece.clone();
            part.problem.require([lit]);
            work.spend(part.problem.size() as u64 / 64);
            *half = self.product(&part, depth + 1, work)?;
        }
        Some(self.any(halves.into()))
    }

    /// Some of a piece's sets, by a walk that mostly drives out one of the labels that it holds.
    /// Every third step forces one in instead, so that it does not just go to and fro.
    fn sample(&mut self, piece: &Piece) -> Option<usize> {
        self.complete = false;
        let work = &mut Work::new(SAMPLES.1);
        let mut sat = cheapest(Optimizer::new(&piece.problem), work)?;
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

impl Piece {
    /// Fixes each cut, or with none each atom, that has one value in all the cheapest solutions. They
    /// are taken in order, since causes tend to come first, and their effects then need no proof.
    fn backbone(&self, work: &mut Work) -> Option<Backbone> {
        let Outline { cuts, shortcuts, .. } = &self.outline;
        let mut optimizer = Optimizer::new(&self.problem);
        let mut sure = (!cuts.is_empty() && !shortcuts.is_empty()).then(|| optimizer.sat().clone());
        sure.iter().flat_map(|_| shortcuts).for_each(|&lit| optimizer.sat().require([lit]));
        let mut sat = cheapest(optimizer, work)?;
        let atoms = (1..self.problem.atoms()).map(Lit::of).filter(|_| cuts.is_empty());
        let held = |lit: Lit| lit.when(sat.solution().holds(lit));
        let mut steady: Vec<Lit> = atoms.chain(cuts.iter().copied()).rev().map(held).collect();
        while let Some(lit) = steady.pop() {
            if !sat.is_fixed(lit) {
                match sat.solve(&[!lit], work) {
                    _ if work.is_spent() => break,
                    Answer::No => sat.require([lit]),
                    _ => steady.retain(|&lit| !sat.is_fixed(lit) && sat.solution().holds(lit)),
                }
            }
        }
        if let Some(sure) = &mut sure {
            let fixed = cuts.iter().flat_map(|&lit| [lit, !lit]).filter(|&lit| sat.is_fixed(lit));
            fixed.for_each(|lit| sure.require([lit]));
        }
        Some(Backbone { sat, sure, is_whole: !work.is_spent() })
    }

    /// Given the backbone, the labels that are certain and the independent pieces, smallest first.
    /// Each has how many of its labels one solution holds.
    fn split(&self, Backbone { sat, sure, .. }: &Backbone) -> (Vec<usize>, Vec<(Self, usize)>) {
        let Outline { cuts, shortcuts, is_uniform } = &self.outline;
        let rest = self.problem.given(|lit| sure.as_ref().unwrap_or(sat).is_fixed(lit));
        let (problems, homes, images) = rest.problem.split();
        let outline = Outline { is_uniform: *is_uniform, ..Outline::default() };
        let piece = |problem| (Self { problem, labels: Vec::new(), outline: outline.clone() }, 0);
        let mut pieces: Vec<(Self, usize)> = problems.into_iter().map(piece).collect();
        let place = |lit: &Lit| {
            let open = lit.under(&rest.images);
            (open.atom() > 0).then(|| (homes[rest.problem.owner(open)], open.under(&images)))
        };
        let mut certain = Vec::new();
        for &(lit, label) in &self.labels {
            certain.extend((lit.under(&rest.images) == Lit::TRUE).then_some(label));
            if let Some((home, image)) = place(&lit) {
                pieces[home].0.labels.push((image, label));
                pieces[home].1 += usize::from(sat.solution().holds(lit));
            }
        }
        cuts.iter().filter_map(place).for_each(|(at, lit)| pieces[at].0.outline.cuts.push(lit));
        for (at, lit) in shortcuts.iter().filter_map(place) {
            pieces[at].0.outline.shortcuts.push(lit);
        }
        pieces.retain(|(piece, _)| !piece.labels.is_empty());
        pieces.sort_by_key(|(piece, _)| piece.problem.size());
        (certain, pieces)
    }
}

/// A solver whose solutions are just the cheapest ones, and which has one.
fn cheapest(mut optimizer: Optimizer, work: &mut Work) -> Option<Sat> {
    optimizer.best(HARD, work)?;
    optimizer.into_optima()
}
