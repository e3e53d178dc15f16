//! The sets of faults that tie with the leader, as a method gives them, and their naming.

use std::collections::BTreeMap;

use num_bigint::BigUint;

use super::{Ambiguity, FaultSets};
use crate::Model;
use crate::model::LocationId;
use crate::solver::{Node, Optima};

/// The most names in a counted group's factored form that is shown.
const LONGEST: usize = 10_000;

pub(super) enum Ties {
    /// One set from each piece, with the faults that are common to all.
    Listed { pieces: Vec<Piece>, common: Vec<LocationId> },
    /// A group that is counted without being listed, and whether no tied set is left out.
    Counted(Group, bool),
}

/// The ways in which one piece of the plant can vary.
pub(super) struct Piece {
    pub sets: Vec<Vec<LocationId>>,
    /// Whether none is left out.
    pub complete: bool,
}

/// The solver's optima, as sets of faults.
pub(super) struct Group {
    pub optima: Optima,
    /// The fault that each label stands for.
    pub faults: Vec<LocationId>,
    /// How many sets each node has.
    pub counts: Vec<BigUint>,
}

impl Ties {
    /// Whole sets.
    pub fn of_sets(sets: Vec<Vec<LocationId>>, complete: bool) -> Self {
        Self::Listed { pieces: vec![Piece { sets, complete }], common: Vec::new() }
    }

    /// Nothing if there is no tie after all.
    pub fn named(self, model: &Model) -> Option<Ambiguity> {
        match self {
            Self::Listed { pieces, common } => product(model, &pieces, &common),
            Self::Counted(group, complete) => {
                (group.size() > 1).then(|| Ambiguity { complete, ..group.named(model) })
            }
        }
    }
}

fn product(model: &Model, pieces: &[Piece], common: &[LocationId]) -> Option<Ambiguity> {
    let name = |&fault: &LocationId| model.locations[fault].name.as_str();
    let factored = |piece: &Piece| {
        let sets: Vec<_> = piece.sets.iter().map(|set| set.iter().map(name).collect()).collect();
        Ambiguity::of_sets(&sets, piece.complete)
    };
    let pieces: Vec<Ambiguity> = pieces.iter().map(factored).collect::<Option<_>>()?;
    let count: BigUint = pieces.iter().filter_map(|p| p.count.parse::<BigUint>().ok()).product();
    let certain = common.iter().map(|fault| FaultSets::Fault(name(fault).into()));
    let sets = pieces.iter().filter_map(|piece| piece.sets.clone()).chain(certain);
    let shares = pieces.iter().flat_map(|piece| piece.shares.clone());
    (!pieces.is_empty()).then(|| Ambiguity {
        count: count.to_string(),
        complete: pieces.iter().all(|piece| piece.complete),
        sets: Some(FaultSets::all_of(sets)),
        shares: shares.chain(common.iter().map(|fault| (name(fault).into(), 1.0))).collect(),
    })
}

impl Group {
    /// How many sets it has, or the largest number if it has more.
    pub fn size(&self) -> usize {
        self.size_of(self.optima.root)
    }

    fn size_of(&self, node: usize) -> usize {
        usize::try_from(&self.counts[node]).unwrap_or(usize::MAX)
    }

    /// The labels of the set that has this rank, sorted.
    pub fn labels(&self, rank: usize) -> Vec<usize> {
        let (mut labels, mut pending) = (Vec::new(), vec![(self.optima.root, rank)]);
        while let Some((node, mut rank)) = pending.pop() {
            match &self.optima.nodes[node] {
                Node::Label(label) => labels.push(*label),
                Node::All(parts) => {
                    for &part in parts {
                        pending.push((part, rank % self.size_of(part)));
                        rank /= self.size_of(part);
                    }
                }
                Node::Any(parts) => {
                    for &part in parts {
                        let Some(later) = rank.checked_sub(self.size_of(part)) else {
                            pending.push((part, rank));
                            break;
                        };
                        rank = later;
                    }
                }
            }
        }
        labels.sort_unstable();
        labels
    }

    /// Its count, shares and factored form.
    fn named(&self, model: &Model) -> Ambiguity {
        let Self { optima, faults, counts } = self;
        let name = &|label: usize| model.locations[faults[label]].name.clone();
        let mut lengths: Vec<usize> = Vec::new();
        for node in &optima.nodes {
            lengths.push(match node {
                Node::Label(_) => 1,
                Node::All(parts) | Node::Any(parts) => {
                    parts.iter().fold(0, |sum, &at| lengths[at].saturating_add(sum))
                }
            });
        }
        // How many of all the sets pass through each node, from the root down.
        let total = &counts[optima.root];
        let mut through = vec![BigUint::ZERO; counts.len()];
        through[optima.root] = total.clone();
        let mut shares = BTreeMap::new();
        for (index, node) in optima.nodes.iter().enumerate().rev() {
            let flow = std::mem::take(&mut through[index]);
            match node {
                _ if flow == BigUint::ZERO => {}
                Node::Label(label) => {
                    let scaled = u64::try_from((flow << 62u8) / total).unwrap_or_default();
                    shares.insert(name(*label), scaled as f64 / (1u64 << 62) as f64);
                }
                Node::All(parts) => parts.iter().for_each(|&at| through[at] += &flow),
                Node::Any(parts) => {
                    parts
                        .iter()
                        .for_each(|&at| through[at] += &flow / &counts[index] * &counts[at]);
                }
            }
        }
        let sets = (lengths[optima.root] <= LONGEST).then(|| spell(optima, optima.root, name));
        Ambiguity { count: total.to_string(), complete: true, sets, shares }
    }
}

fn spell(optima: &Optima, node: usize, name: &impl Fn(usize) -> String) -> FaultSets {
    match &optima.nodes[node] {
        Node::Label(label) => FaultSets::Fault(name(*label)),
        Node::All(parts) => FaultSets::all_of(parts.iter().map(|&at| spell(optima, at, name))),
        Node::Any(parts) => FaultSets::one_of(parts.iter().map(|&at| spell(optima, at, name))),
    }
}
