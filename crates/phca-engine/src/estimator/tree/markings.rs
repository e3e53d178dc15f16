//! The likeliest markings at the last row taken.
//!
//! A marking's probability is a sum over classes, so the best cannot be found by maxima alone. Each
//! node keeps a few markings of its subtree with their exact sums. They are chosen by how well the
//! rest of the plant can complete them, which maxima do tell. With no wires, the result is exact.

use std::ops::Range;

use super::TreeFilter;
use super::leaf::{Leaf, StateId};
use super::query::Event;
use super::support::{Support, Term};
use crate::compiler::tree::NodeId;

/// A marking, as one state of each leaf. Other states that results name alike count with it.
#[derive(Debug, Clone)]
pub struct Decoded {
    pub states: Vec<(NodeId, StateId)>,
    pub probability: f64,
}

/// A marking of a subtree.
struct Partial {
    /// Where its probabilities given each of its edge's values start, in one list for all partials.
    given: usize,
    score: f64,
    /// Which of each child's it is made of. At a leaf, the first is its state.
    parts: [usize; 2],
}

/// The best ways to complete a marking.
struct Maxima {
    /// By value, in proportion to the probability of the value with the best outside.
    outside: Vec<f64>,
    /// By leaf, its state on the one best path through states and classes.
    best: Vec<StateId>,
}

impl TreeFilter {
    /// Up to `count` markings within an event, likeliest first. Unless the filter is exact, they
    /// are made of the products above `floor`, if any is.
    pub fn likeliest(&self, event: &Event, count: usize, floor: f64) -> Vec<Decoded> {
        let nodes = (0..self.state.nodes.len()).map(NodeId::new);
        let floors = (!self.plan.tree().exact).then_some(floor).into_iter().chain([0.0]);
        let mut supports = floors.map(|floor| self.support(nodes.clone(), event, floor));
        let found = supports.find_map(|support| Some((self.maxima(&support)?, support)));
        found.map_or(Vec::new(), |(maxima, support)| self.decode(&support, &maxima, count))
    }

    /// None if the support has no whole marking.
    fn maxima(&self, Support { terms, nodes, probabilities }: &Support) -> Option<Maxima> {
        let values = probabilities.len();
        let mut inside = vec![0.0; values];
        let weight = |inside: &[f64], node: usize, term: &Term| match self.children(node) {
            None => term.given,
            Some(_) => term.given * inside[term.below[0]] * inside[term.below[1]],
        };
        for (node, [own, values]) in nodes.iter().cloned().enumerate() {
            for term in &terms[own] {
                let weight = weight(&inside, node, term);
                raise(&mut inside[term.value], weight);
            }
            scale(&mut inside[values])?;
        }
        let mut outside = vec![0.0; values];
        let (mut chosen, mut best) = (vec![0; nodes.len()], vec![StateId(0); nodes.len()]);
        let root = values - 1;
        (outside[root], chosen[nodes.len() - 1]) = (1.0, root);
        for (node, [own, _]) in nodes.iter().cloned().enumerate().rev() {
            let ways = terms[own.clone()].iter().filter(|term| term.value == chosen[node]);
            let ways = ways.map(|term| (weight(&inside, node, term), term));
            let (_, taken) = ways.max_by(|a, b| a.0.total_cmp(&b.0))?;
            let Some([left, right]) = self.children(node) else {
                best[node] = StateId::new(taken.below[0]);
                continue;
            };
            [chosen[left], chosen[right]] = taken.below;
            for &Term { given, value, below: [l, r] } in &terms[own] {
                let above = given * outside[value];
                raise(&mut outside[l], above * inside[r]);
                raise(&mut outside[r], above * inside[l]);
            }
            scale(&mut outside[nodes[left][1].clone()])?;
            scale(&mut outside[nodes[right][1].clone()])?;
        }
        Some(Maxima { outside, best })
    }

    fn decode(&self, support: &Support, maxima: &Maxima, count: usize) -> Vec<Decoded> {
        let width = count.saturating_add(1);
        let (mut kept, mut places) = (Vec::<Partial>::new(), Vec::<Range<usize>>::new());
        let (mut given, mut found, mut sums) = (Vec::<f64>::new(), Vec::new(), Vec::new());
        let mut log_scale = 0.0;
        for (node, [own, values]) in support.nodes.iter().cloned().enumerate() {
            let terms = &support.terms[own];
            sums.clear();
            if let Some(children) = self.children(node) {
                let [left, right] = children.map(|child| places[child].clone());
                let firsts = children.map(|child| support.nodes[child][1].start);
                for (nth, i) in left.enumerate() {
                    for j in right.clone().take(width / nth.max(1) + 1) {
                        let sums = add_partial(&mut found, &mut sums, values.len(), [i, j]);
                        let [left, right] = [i, j].map(|at| &given[kept[at].given..]);
                        for &Term { given, value, below: [l, r] } in terms {
                            sums[value - values.start] +=
                                given * left[l - firsts[0]] * right[r - firsts[1]];
                        }
                    }
                }
            } else {
                let leaf = self.leaf(NodeId::new(node));
                by_look(leaf, terms, &values, maxima.best[node], &mut found, &mut sums);
            }
            let own = |partial: &Partial| &sums[partial.given..][..values.len()];
            for partial in &mut found {
                let pairs = own(partial).iter().zip(&maxima.outside[values.clone()]);
                partial.score = pairs.map(|(sum, best)| sum * best).sum();
            }
            // The first is on the best path, and stays so that the root is sure of one marking.
            found[1..].sort_by(|a, b| b.score.total_cmp(&a.score));
            let least = if count == 1 { 0.05 * found[0].score } else { 0.0 };
            let worthy = found[1..].iter().take(count).take_while(|other| other.score > least);
            found.truncate(1 + worthy.count());
            places.push(kept.len()..kept.len() + found.len());
            let first = given.len();
            for partial in found.drain(..) {
                kept.push(Partial { given: given.len(), ..partial });
                given.extend_from_slice(own(&partial));
            }
            if given[first..].iter().all(|&given| given < 1e-30) {
                log_scale += scale(&mut given[first..]).map_or(0.0, libm::log);
            }
        }
        let mut roots: Vec<_> = places.last().map_or(Vec::new(), |own| own.clone().collect());
        roots.sort_by(|&a, &b| given[kept[b].given].total_cmp(&given[kept[a].given]));
        let decode = |&root: &usize| Decoded {
            states: self.states_of(&kept, root),
            probability: given[kept[root].given] * libm::exp(log_scale),
        };
        roots.iter().take(count).map(decode).collect()
    }

    fn states_of(&self, kept: &[Partial], root: usize) -> Vec<(NodeId, StateId)> {
        let (mut states, mut pending) = (Vec::new(), vec![(self.state.nodes.len() - 1, root)]);
        while let Some((node, partial)) = pending.pop() {
            let parts = kept[partial].parts;
            match self.children(node) {
                None => states.push((NodeId::new(node), StateId::new(parts[0]))),
                Some(children) => pending.extend(children.into_iter().zip(parts)),
            }
        }
        states
    }
}

/// Starts a partial marking, and gives the room for its sums.
fn add_partial<'a>(
    found: &mut Vec<Partial>,
    sums: &'a mut Vec<f64>,
    values: usize,
    parts: [usize; 2],
) -> &'a mut [f64] {
    let given = sums.len();
    found.push(Partial { given, score: 0.0, parts });
    sums.resize(given + values, 0.0);
    &mut sums[given..]
}

/// Adds a partial marking for each set of a leaf's states that results name alike. The set with
/// `first` comes first.
fn by_look(
    leaf: &Leaf,
    terms: &[Term],
    values: &Range<usize>,
    first: StateId,
    found: &mut Vec<Partial>,
    sums: &mut Vec<f64>,
) {
    let mut places = vec![None; leaf.labels.looks()];
    let mut place = |state: StateId, sums: &mut Vec<f64>| {
        *places[leaf.labels.look(state)].get_or_insert_with(|| {
            add_partial(found, sums, values.len(), [state.index(), 0]);
            sums.len() - values.len()
        })
    };
    place(first, sums);
    for term in terms {
        let at = place(StateId::new(term.below[0]), sums);
        sums[at + term.value - values.start] += term.given;
    }
}

#[inline(always)]
fn raise(best: &mut f64, weight: f64) {
    *best = if weight > *best { weight } else { *best };
}

/// Divides numbers by the greatest, and returns that, unless all are 0.
fn scale(numbers: &mut [f64]) -> Option<f64> {
    let mut most = 0.0;
    numbers.iter().for_each(|&number| raise(&mut most, number));
    (most > 0.0).then(|| numbers.iter_mut().for_each(|number| *number /= most))?;
    Some(most)
}
