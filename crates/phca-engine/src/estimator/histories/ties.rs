//! The sets of faults that tie with the leader.

use indexmap::IndexSet;

use super::filter::Filter;
use super::tuning::MOST_TIES;
use crate::estimator::cost::TIE;
use crate::estimator::ties::{Piece, Ties};
use crate::estimator::tree::Phase;
use crate::model::LocationId;

impl Filter {
    /// Where all the ties have one value on an edge, what is below it varies independently of the rest.
    pub fn ties(&mut self, exact: bool) -> Ties {
        self.distribute(Phase::Present);
        let state = &self.state;
        let lists = || state.nodes.iter().map(|node| &node.lists[Phase::Present as usize]);
        let root = lists().next_back().into_iter().flat_map(|root| &root.values);
        let limit = root.fold(f64::INFINITY, |least, value| least.min(value.cost)) + 2.0 * TIE;
        let (mut pieces, mut common) = (Vec::new(), Vec::new());
        // By node and value, the tied sets of faults below it that are in no piece yet.
        let mut open: Vec<Vec<IndexSet<Vec<LocationId>>>> = Vec::new();
        let mut complete = exact;
        for (id, (node, list)) in state.nodes.iter().zip(lists()).enumerate() {
            let is_root = id + 1 == state.nodes.len();
            let mut own = vec![IndexSet::new(); list.values.len()];
            for product in list.products.iter().filter(|product| product.cost <= limit) {
                let sets = &mut own[if is_root { 0 } else { product.value.index() }];
                if let Some(leaf) = node.leaf() {
                    sets.insert(leaf.labels[product.below[0] as usize].faults.to_vec());
                } else if let Some(children) = node.children() {
                    let [left, right] =
                        [0, 1].map(|at| &open[children[at]][product.below[at] as usize]);
                    let pairs =
                        left.iter().flat_map(|a| right.iter().map(move |b| [&a[..], b].concat()));
                    sets.extend(pairs.take(MOST_TIES + 1));
                }
                complete &= sets.len() <= MOST_TIES;
                sets.truncate(MOST_TIES);
            }
            if let [only] =
                &mut own.iter_mut().filter(|sets| !sets.is_empty()).collect::<Vec<_>>()[..]
            {
                let mut sets: Vec<_> =
                    std::mem::replace(*only, [Vec::new()].into()).into_iter().collect();
                match sets.len() {
                    1 => common.append(&mut sets[0]),
                    _ => pieces.push(sets),
                }
            }
            open.push(own);
        }
        let pieces = pieces.into_iter().map(|sets| Piece { sets, complete }).collect();
        Ties::Listed { pieces, common }
    }
}
