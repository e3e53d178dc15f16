//! Probability distributions over sets, as sums and products that share their parts.
//!
//! A set's members are numbers. The parts of a product have no member in common, so a question
//! about all the sets takes one pass over the nodes, however many sets there are.

use rand::RngExt;
use rand_pcg::Pcg64;
use smallvec::{SmallVec, smallvec};

use crate::estimator::cost::{Merge, weight_of};

/// Sorted.
pub type Set = SmallVec<[usize; 8]>;

/// Its parts are earlier nodes.
enum Node {
    /// The one set that has just this member.
    Member(usize),
    /// One set from each part, put together.
    All(SmallVec<[usize; 2]>),
    /// One of the parts, with these probabilities. A negative one corrects another part.
    Any(SmallVec<[(usize, f64); 2]>),
}

/// Weighted sets: a node says how their weight is shared, and the cost how much there is.
#[derive(Debug, Clone, Copy)]
pub struct Family {
    pub node: usize,
    pub cost: f64,
}

impl Family {
    /// Just the empty set, with the weight 1.
    pub const NOTHING: Self = Self { node: 0, cost: 0.0 };
}

/// A set that was drawn from a family.
pub struct Draw {
    pub set: Set,
    /// Its probability in the family.
    pub probability: f64,
    /// The chance that it would be drawn.
    pub inclusion: f64,
}

pub struct Mixture(Vec<Node>);

impl Default for Mixture {
    fn default() -> Self {
        Self(vec![Node::All(SmallVec::new())])
    }
}

impl Mixture {
    fn add(&mut self, node: Node) -> usize {
        self.0.push(node);
        self.0.len() - 1
    }

    pub fn member(&mut self, member: usize, cost: f64) -> Family {
        Family { node: self.add(Node::Member(member)), cost }
    }

    /// Just this set, with the weight 1.
    pub fn only(&mut self, set: &[usize]) -> Family {
        let members: Vec<_> = set.iter().map(|&member| self.member(member, 0.0)).collect();
        self.all(members)
    }

    pub fn all(&mut self, parts: impl IntoIterator<Item = Family>) -> Family {
        let (mut nodes, mut cost) = (SmallVec::new(), 0.0);
        for part in parts {
            nodes.extend((part.node != Family::NOTHING.node).then_some(part.node));
            cost += part.cost;
        }
        let node = match nodes[..] {
            [] => Family::NOTHING.node,
            [only] => only,
            _ => self.add(Node::All(nodes)),
        };
        Family { node, cost }
    }

    /// The sum of some families, at least one.
    pub fn any(&mut self, parts: &[Family]) -> Family {
        if let [only] = parts {
            return *only;
        }
        let cost = Merge::Sum.all(parts.iter().map(|part| part.cost));
        let shares = parts.iter().map(|part| (part.node, weight_of(part.cost - cost)));
        Family { node: self.blend(shares), cost }
    }

    /// A node from others, with shares of either sign that sum to 1.
    pub fn blend(&mut self, shares: impl IntoIterator<Item = (usize, f64)>) -> usize {
        self.add(Node::Any(shares.into_iter().collect()))
    }

    /// Works out a value for each node up to `root`, from its parts' values.
    fn fold<T>(&self, root: usize, mut value: impl FnMut(&Node, &[T]) -> T) -> Vec<T> {
        let mut values = Vec::with_capacity(root + 1);
        for node in &self.0[..=root] {
            values.push(value(node, &values));
        }
        values
    }

    /// For each member, the probability of the sets that have it and none that is `barred`.
    pub fn marginals(&self, root: usize, size: usize, barred: &[usize]) -> Vec<f64> {
        let kept = self.fold(root, |node, kept: &[f64]| match node {
            Node::Member(member) => f64::from(!barred.contains(member)),
            Node::All(parts) => parts.iter().map(|&at| kept[at]).product(),
            Node::Any(parts) => parts.iter().map(|&(at, share)| share * kept[at]).sum(),
        });
        let split = |node: usize, part: usize, share| share * kept[part] / kept[node];
        self.by_member(size, self.flows(root, kept[root], split))
    }

    /// For each member, the share of the heaviest sets that have it.
    pub fn shares_of_heaviest(&self, root: usize, size: usize) -> Vec<f64> {
        let is_tied = |one: f64, best: f64| one > best * (1.0 - 1e-9);
        // The probability of one of a node's heaviest sets, and that of them all.
        let tops = self.fold(root, |node, tops: &[(f64, f64)]| match node {
            Node::Member(_) => (1.0, 1.0),
            Node::All(parts) => {
                parts.iter().fold((1.0, 1.0), |(a, b), &at| (a * tops[at].0, b * tops[at].1))
            }
            Node::Any(parts) => {
                let each = || parts.iter().map(|&(at, p)| (p * tops[at].0, p * tops[at].1));
                let best = each().map(|top| top.0).fold(0.0, f64::max);
                (best, each().filter(|top| is_tied(top.0, best)).map(|top| top.1).sum())
            }
        });
        let flows = self.flows(root, 1.0, |node, part, share| {
            let has_tie = is_tied(share * tops[part].0, tops[node].0);
            if has_tie { share * tops[part].1 / tops[node].1 } else { 0.0 }
        });
        self.by_member(size, flows)
    }

    /// Passes an amount down to each node. `split` gives the fraction that a part of a sum takes.
    fn flows(
        &self,
        root: usize,
        amount: f64,
        split: impl Fn(usize, usize, f64) -> f64,
    ) -> Vec<f64> {
        let mut flows = vec![0.0; root + 1];
        flows[root] = amount;
        for (index, node) in self.0[..=root].iter().enumerate().rev() {
            let flow = flows[index];
            match node {
                Node::All(parts) => parts.iter().for_each(|&at| flows[at] += flow),
                Node::Any(parts) if flow != 0.0 => {
                    parts.iter().for_each(|&(at, p)| flows[at] += flow * split(index, at, p));
                }
                _ => {}
            }
        }
        flows
    }

    /// What reaches each of the first `size` members.
    fn by_member(&self, size: usize, flows: Vec<f64>) -> Vec<f64> {
        let mut members = vec![0.0; size];
        for (node, flow) in self.0.iter().zip(flows) {
            if let Node::Member(member) = *node
                && member < size
            {
                members[member] += flow;
            }
        }
        members
    }

    /// The probability of the sets that score `wanted`, which no set can pass. A set scores the sum
    /// of its members' scores, or nothing if one has none.
    pub fn chance(&self, root: usize, wanted: u32, score: impl Fn(usize) -> Option<u32>) -> f64 {
        // The highest score among a node's sets, and their probability.
        let tops = self.fold(root, |node, tops: &[Option<(u32, f64)>]| match node {
            Node::Member(member) => Some((score(*member)?, 1.0)),
            Node::All(parts) => parts.iter().try_fold((0, 1.0), |(sum, product), &at| {
                tops[at].map(|(score, chance)| (sum + score, product * chance))
            }),
            Node::Any(parts) => {
                let each = || parts.iter().filter_map(|&(at, share)| Some((tops[at]?, share)));
                let best = each().map(|(top, _)| top.0).max()?;
                let tied = each().filter(|(top, _)| top.0 == best);
                Some((best, tied.map(|(top, share)| top.1 * share).sum()))
            }
        });
        tops[root].filter(|top| top.0 == wanted).map_or(0.0, |top| top.1.max(0.0))
    }

    /// The sets cut down to the members that are `kept`, likeliest first. Each node gives its `most` likeliest.
    pub fn project(&self, root: usize, most: usize, kept: &[bool]) -> Vec<(Set, f64)> {
        let trim = |mut sets: Vec<(Set, f64)>| {
            sets.sort_unstable_by(|a, b| a.0.cmp(&b.0));
            sets.dedup_by(|later, first| {
                (later.0 == first.0).then(|| first.1 += later.1).is_some()
            });
            sets.sort_by(|a, b| b.1.abs().total_cmp(&a.1.abs()));
            sets.truncate(most);
            sets
        };
        let nothing = [(Set::new(), 1.0)];
        // A node that has no kept member has no list.
        let reached = self.flows(root, 1.0, |_, _, _| 1.0);
        let mut lists = self.fold(root, |node, lists: &[Option<Vec<(Set, f64)>>]| match node {
            _ if reached[lists.len()] == 0.0 => None,
            Node::Member(member) => {
                (kept.get(*member) == Some(&true)).then(|| vec![(smallvec![*member], 1.0)])
            }
            Node::All(parts) => parts.iter().filter_map(|&at| lists[at].clone()).reduce(|a, b| {
                // The pair of the i-th and the j-th likeliest has i·j pairs that are no less likely.
                let pairs = a.iter().zip(1..).flat_map(|((ours, p), rank)| {
                    b.iter().take(most / rank).map(move |(theirs, q)| (union(ours, theirs), p * q))
                });
                trim(pairs.collect())
            }),
            Node::Any(parts) => parts.iter().any(|&(at, _)| lists[at].is_some()).then(|| {
                let sets = parts.iter().flat_map(|&(at, share)| {
                    let own = lists[at].as_deref().unwrap_or(&nothing);
                    own.iter().map(move |(set, chance)| (set.clone(), chance * share))
                });
                trim(sets.collect())
            }),
        });
        lists.swap_remove(root).unwrap_or_else(|| nothing.to_vec())
    }

    /// Each set whose probability is at least `least`, and each other with a chance in proportion to
    /// its probability. No set may be in two parts of a sum, and no share may be negative.
    pub fn draw(&self, root: usize, least: f64, random: &mut Pcg64) -> Vec<Draw> {
        let mut drawn = Vec::new();
        // Each has the members so far, the nodes still to choose from, and their probability.
        let mut paths = vec![(Set::new(), vec![root], 1.0f64)];
        'paths: while let Some((mut set, mut open, mut probability)) = paths.pop() {
            while let Some(node) = open.pop() {
                match &self.0[node] {
                    Node::Member(member) => set.push(*member),
                    Node::All(parts) => open.extend(parts),
                    Node::Any(parts) => {
                        // Systematic sampling: a path that was lucky to get here takes just one part.
                        let (scale, mut left) =
                            (probability.max(least) / least, random.random::<f64>());
                        let mut taken = parts.iter().filter(|&&(_, share)| {
                            left -= if share * scale < 1.0 { share * scale } else { 1.0 };
                            (left < 0.0).then(|| left += 1.0).is_some()
                        });
                        let Some(&(first, share)) = taken.next() else { continue 'paths };
                        for &(other, share) in taken {
                            let open = [&open[..], &[other]].concat();
                            paths.push((set.clone(), open, probability * share));
                        }
                        open.push(first);
                        probability *= share;
                    }
                }
            }
            set.sort_unstable();
            drawn.push(Draw { set, probability, inclusion: (probability / least).min(1.0) });
        }
        drawn
    }
}

pub fn union(a: &[usize], b: &[usize]) -> Set {
    let mut both: Set = a.iter().chain(b).copied().collect();
    both.sort_unstable();
    both.dedup();
    both
}
