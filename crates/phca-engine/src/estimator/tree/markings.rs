//! The likeliest markings at the last row taken.
//!
//! A marking's probability is a sum over classes, so the best cannot be found by maxima alone. Each
//! node keeps a few markings of its subtree with their exact sums. They are chosen by how well the
//! rest of the plant can complete them, which maxima do tell. With no wires, the result is exact.

use super::leaf::{Leaf, StateId};
use super::query::Event;
use super::table::Product;
use super::{Node, Role, TreeFilter};
use crate::compiler::tree::NodeId;

/// A marking, as one state of each leaf. Other states that results name alike count with it.
#[derive(Debug, Clone)]
pub struct Decoded {
    pub states: Vec<(NodeId, StateId)>,
    pub probability: f64,
}

/// A marking of a subtree.
#[derive(Clone)]
struct Partial {
    /// By value, in proportion to its probability given that value.
    given: Vec<f64>,
    score: f64,
    /// Which of each child's it is made of. At a leaf, the first is its state.
    parts: [usize; 2],
}

/// By node and value, the best of the two sides given the value, each in proportion.
struct Maxima {
    outside: Vec<Vec<f64>>,
    /// By leaf, its state on the one best path through states and classes.
    best: Vec<StateId>,
}

impl TreeFilter {
    /// Up to `count` markings within an event, likeliest first.
    pub fn likeliest(&self, event: &Event, count: usize) -> Vec<Decoded> {
        let Some(maxima) = self.maxima(event) else { return Vec::new() };
        let width = count.saturating_add(1);
        let mut kept: Vec<Vec<Partial>> = Vec::with_capacity(self.state.nodes.len());
        let mut log_scale = 0.0;
        for (id, Node { table, role, .. }) in (0..).map(NodeId).zip(&self.state.nodes) {
            let values = self.state.edges[id].values.len();
            let partial = |sums: Vec<f64>, parts| {
                let score =
                    sums.iter().zip(&maxima.outside[id]).map(|(sum, best)| sum * best).sum();
                Partial { given: self.conditional(id, sums), score, parts }
            };
            let mut found: Vec<Partial> = match role {
                Role::Leaf(leaf) => {
                    let looks =
                        by_look(leaf, &table.products, event.0.get(&id), values, maxima.best[id]);
                    looks
                        .into_iter()
                        .map(|(state, sums)| partial(sums, [state.index(), 0]))
                        .collect()
                }
                Role::Join(join) => {
                    let [left, right] = join.children.map(|child| &kept[child]);
                    let pairs = (0..left.len()).flat_map(|i| {
                        (0..right.len().min(width / i.max(1) + 1)).map(move |j| [i, j])
                    });
                    let joined = |parts @ [i, j]: [usize; 2]| {
                        let (mut sums, left, right) =
                            (vec![0.0; values], &left[i].given, &right[j].given);
                        for product in &table.products {
                            sums[product.value] += product.weight
                                * left[product.left as usize]
                                * right[product.right as usize];
                        }
                        partial(sums, parts)
                    };
                    pairs.map(joined).collect()
                }
            };
            // The first is on the best path, and stays so that the root is sure of one marking.
            found[1..].sort_by(|a, b| b.score.total_cmp(&a.score));
            let least = if count == 1 { 0.05 * found[0].score } else { 0.0 };
            let worthy =
                found[1..].iter().take(count).take_while(|other| other.score > least).count();
            found.truncate(1 + worthy);
            let most =
                found.iter().flat_map(|partial| &partial.given).fold(0.0, |a: f64, &b| a.max(b));
            if most < 1e-30 && most > 0.0 {
                found
                    .iter_mut()
                    .flat_map(|partial| &mut partial.given)
                    .for_each(|given| *given /= most);
                log_scale += libm::log(most);
            }
            kept.push(found);
        }
        let mut roots: Vec<_> = kept.last().into_iter().flatten().collect();
        roots.sort_by(|a, b| b.given[0].total_cmp(&a.given[0]));
        let decode = |root: &&Partial| Decoded {
            states: self.states_of(&kept, root),
            probability: root.given[0] * libm::exp(log_scale),
        };
        roots.iter().take(count).map(decode).collect()
    }

    fn states_of(&self, kept: &[Vec<Partial>], root: &Partial) -> Vec<(NodeId, StateId)> {
        let (mut states, mut pending) = (Vec::new(), vec![(NodeId::new(kept.len() - 1), root)]);
        while let Some((id, partial)) = pending.pop() {
            match &self.state.nodes[id].role {
                Role::Leaf(_) => states.push((id, StateId::new(partial.parts[0]))),
                Role::Join(join) => {
                    pending.extend(
                        join.children
                            .iter()
                            .zip(partial.parts)
                            .map(|(&child, at)| (child, &kept[child][at])),
                    );
                }
            }
        }
        states
    }

    /// None if the event is impossible.
    fn maxima(&self, event: &Event) -> Option<Maxima> {
        let (nodes, edges) = (&self.state.nodes, &self.state.edges);
        let mut inside: Vec<Vec<f64>> = Vec::with_capacity(nodes.len());
        let below = |inside: &[Vec<f64>], id: NodeId, product: &Product| match &nodes[id].role {
            Role::Leaf(_) => {
                [event.0.get(&id).map_or(1.0, |shares| shares[product.left as usize]), 1.0]
            }
            Role::Join(join) => [
                inside[join.children[0]][product.left as usize],
                inside[join.children[1]][product.right as usize],
            ],
        };
        for (id, node) in (0..).map(NodeId).zip(nodes) {
            let mut best = vec![0.0; edges[id].values.len()];
            for product in &node.table.products {
                let [left, right] = below(&inside, id, product);
                raise(&mut best[product.value], product.weight * left * right);
            }
            inside.push(self.conditional(id, scaled(best)?));
        }
        let mut outside: Vec<Vec<f64>> =
            edges.iter().map(|edge| vec![0.0; edge.values.len()]).collect();
        outside.last_mut()?.fill(1.0);
        let (mut chosen, mut best) = (vec![0; nodes.len()], vec![StateId(0); nodes.len()]);
        for (index, Node { table, role, .. }) in nodes.iter().enumerate().rev() {
            let id = NodeId::new(index);
            let weight = |product: &&Product| {
                product.weight * below(&inside, id, product).iter().product::<f64>()
            };
            let own = table.products.iter().filter(|product| product.value.0 == chosen[id]);
            let taken = own.max_by(|a, b| weight(a).total_cmp(&weight(b)))?;
            let Role::Join(join) = role else {
                best[id] = StateId(taken.from);
                continue;
            };
            let [left, right] = join.children;
            (chosen[left], chosen[right]) = (taken.left, taken.right);
            let [mut on_left, mut on_right] =
                join.children.map(|child| std::mem::take(&mut outside[child]));
            for product in &table.products {
                let ([l, r], above) =
                    (below(&inside, id, product), product.weight * outside[id][product.value]);
                raise(&mut on_left[product.left as usize], above * r);
                raise(&mut on_right[product.right as usize], above * l);
            }
            outside[left] = self.conditional(left, scaled(on_left)?);
            outside[right] = self.conditional(right, scaled(on_right)?);
        }
        Some(Maxima { outside, best })
    }
}

/// A leaf's probabilities by value, for each set of states that results name alike. The set with
/// `first` comes first.
fn by_look(
    leaf: &Leaf,
    products: &[Product],
    shares: Option<&Vec<f64>>,
    values: usize,
    first: StateId,
) -> Vec<(StateId, Vec<f64>)> {
    let mut found = vec![(first, vec![0.0; values])];
    let mut places = vec![usize::MAX; leaf.labels.looks()];
    places[leaf.labels.look(first)] = 0;
    for product in products {
        let weight = product.weight * shares.map_or(1.0, |shares| shares[product.left as usize]);
        if weight > 0.0 {
            let state = StateId(product.from);
            let place = &mut places[leaf.labels.look(state)];
            if *place == usize::MAX {
                *place = found.len();
                found.push((state, vec![0.0; values]));
            }
            found[*place].1[product.value] += weight;
        }
    }
    found
}

#[inline(always)]
fn raise(best: &mut f64, weight: f64) {
    *best = if weight > *best { weight } else { *best };
}

/// The same numbers with the greatest at 1, unless all are 0.
fn scaled(mut numbers: Vec<f64>) -> Option<Vec<f64>> {
    let most = numbers.iter().fold(0.0, |most, &number| if number > most { number } else { most });
    numbers.iter_mut().for_each(|number| *number /= most);
    (most > 0.0).then_some(numbers)
}
