//! The sets of faults that tie with the leader, as a method gives them, and their naming.

use num_bigint::BigUint;

use super::{Ambiguity, FaultSets};
use crate::Model;
use crate::model::LocationId;
use crate::solver::{Node, Optima};

/// The most names in a counted group's factored form that is shown.
const LONGEST: usize = 10_000;
/// A group of no more sets than this is factored afresh from its list, which reads better.
const FEW: usize = 32;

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
    counts: Vec<BigUint>,
    /// Where the optima leave sets out, each fault's estimated share of them all.
    estimated: Option<Vec<(LocationId, f64)>>,
}

/// What is known of a group that has not been counted.
#[derive(Default)]
pub(super) struct Sampled {
    /// Some of its sets.
    pub sets: Vec<Vec<LocationId>>,
    pub shares: Vec<(LocationId, f64)>,
}

impl Ties {
    /// Whole sets.
    pub fn of_sets(sets: Vec<Vec<LocationId>>, complete: bool) -> Self {
        Self::Listed { pieces: vec![Piece { sets, complete }], common: Vec::new() }
    }

    /// A counted group. `complete` says whether all ties were open to the solver.
    pub fn of_group(group: Group, complete: bool) -> Self {
        let complete = complete && group.optima.complete;
        if group.size() > FEW || group.estimated.is_some() {
            return Self::Counted(group, complete);
        }
        let faults = |labels: Vec<usize>| labels.into_iter().map(|at| group.faults[at]).collect();
        Self::of_sets(group.listed(FEW).into_iter().map(faults).collect(), complete)
    }

    /// Nothing if there is no tie after all.
    pub fn named(self, model: &Model) -> Option<Ambiguity> {
        match self {
            Self::Listed { pieces, common } => product(model, &pieces, &common),
            Self::Counted(group, complete) => Some(Ambiguity { complete, ..group.named(model) }),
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
    pub fn new(optima: Optima, faults: Vec<LocationId>) -> Self {
        let mut counts: Vec<BigUint> = Vec::new();
        for node in &optima.nodes {
            counts.push(match node {
                Node::Label(_) => 1u8.into(),
                Node::All(parts) => parts.iter().map(|&at| &counts[at]).product(),
                Node::Any(parts) => parts.iter().map(|&at| &counts[at]).sum(),
            });
        }
        Self { optima, faults, counts, estimated: None }
    }

    /// A group that could not be counted. It has the sets of the `part` that was, unless the sample has more.
    pub fn surveyed(part: Option<Self>, faults: Vec<LocationId>, sampled: Sampled) -> Self {
        let Sampled { mut sets, shares } = sampled;
        sets.sort_unstable();
        sets.dedup();
        let listed = || {
            let mut optima = Optima::default();
            let node = |set: &Vec<LocationId>| {
                let labels = set.iter().map(|f| optima.label(faults.partition_point(|at| at < f)));
                let labels = labels.collect();
                optima.all(labels)
            };
            let nodes = sets.iter().map(node).collect();
            optima.root = optima.any(nodes);
            Self::new(optima, faults)
        };
        let group = part.filter(|part| part.size() >= sets.len()).unwrap_or_else(listed);
        Self { estimated: Some(shares), ..group }
    }

    /// How many sets it has, or the largest number if it has more.
    pub fn size(&self) -> usize {
        usize::try_from(&self.counts[self.optima.root]).unwrap_or(usize::MAX)
    }

    /// The labels of up to so many of its sets.
    pub fn listed(&self, most: usize) -> Vec<Vec<usize>> {
        (0..self.size().min(most)).map(|rank| self.labels(rank.into())).collect()
    }

    /// The labels of the set that has this rank, sorted.
    fn labels(&self, rank: BigUint) -> Vec<usize> {
        let (mut labels, mut pending) = (Vec::new(), vec![(self.optima.root, rank)]);
        while let Some((node, mut rank)) = pending.pop() {
            match &self.optima.nodes[node] {
                Node::Label(label) => labels.push(*label),
                Node::All(parts) => {
                    for &part in parts {
                        pending.push((part, &rank % &self.counts[part]));
                        rank /= &self.counts[part];
                    }
                }
                Node::Any(parts) => {
                    for &part in parts {
                        if rank < self.counts[part] {
                            pending.push((part, rank));
                            break;
                        }
                        rank -= &self.counts[part];
                    }
                }
            }
        }
        labels.sort_unstable();
        labels
    }

    /// Its count, shares and factored form.
    fn named(&self, model: &Model) -> Ambiguity {
        let Self { optima, faults, counts, .. } = self;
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
        let shares = self.shares().into_iter();
        let shares = shares.map(|(at, share)| (model.locations[at].name.clone(), share)).collect();
        let sets = (lengths[optima.root] <= LONGEST).then(|| spell(optima, optima.root, name));
        Ambiguity { count: counts[optima.root].to_string(), complete: true, sets, shares }
    }

    /// For each fault, the share of the sets that have it.
    pub fn shares(&self) -> Vec<(LocationId, f64)> {
        let Self { optima, faults, counts, estimated } = self;
        if let Some(shares) = estimated {
            return shares.clone();
        }
        // How many of all the sets pass through each node, from the root down.
        let total = &counts[optima.root];
        let mut through = vec![BigUint::ZERO; counts.len()];
        through[optima.root] = total.clone();
        let mut shares = Vec::new();
        for (index, node) in optima.nodes.iter().enumerate().rev() {
            let flow = std::mem::take(&mut through[index]);
            match node {
                _ if flow == BigUint::ZERO => {}
                Node::Label(label) => shares.push((faults[*label], ratio(&flow, total))),
                Node::All(parts) => parts.iter().for_each(|&at| through[at] += &flow),
                Node::Any(parts) => {
                    parts
                        .iter()
                        .for_each(|&at| through[at] += &flow / &counts[index] * &counts[at]);
                }
            }
        }
        shares
    }
}

fn ratio(part: &BigUint, whole: &BigUint) -> f64 {
    u64::try_from((part << 62u8) / whole).unwrap_or_default() as f64 / (1u64 << 62) as f64
}

fn spell(optima: &Optima, node: usize, name: &impl Fn(usize) -> String) -> FaultSets {
    match &optima.nodes[node] {
        Node::Label(label) => FaultSets::Fault(name(*label)),
        Node::All(parts) => FaultSets::all_of(parts.iter().map(|&at| spell(optima, at, name))),
        Node::Any(parts) => FaultSets::one_of(parts.iter().map(|&at| spell(optima, at, name))),
    }
}
