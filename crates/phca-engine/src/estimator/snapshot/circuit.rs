//! A belief as a sum-product circuit. A checkpoint holds these types as they are, so a new field
//! needs a default and no name may change.

use serde::{Deserialize, Serialize};

use crate::Model;
use crate::estimator::past::Stretch;
use crate::model::LocationId;

/// Children come before their parents, and the last node is the root.
///
/// A *term* takes one alternative of each `Any` node that it reaches from the root, and all the
/// children of each `All` node. Its leaves cover each primitive of the model once, so they make up
/// one marking with its history. Its log weight is the sum of those of the alternatives taken.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Circuit {
    pub nodes: Vec<Node>,
}

/// An index into [`Circuit::nodes`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct NodeId(pub usize);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Node {
    Leaf(Leaf),
    /// Independent children, over threads that do not overlap.
    All(Vec<NodeId>),
    /// At least one alternative, each with a finite log weight, all over the same threads.
    Any(Vec<(f64, NodeId)>),
}

/// A marking of some threads of one part, with the history of their faults.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Leaf {
    /// It says which primitives are marked in and under these locations.
    pub threads: Vec<LocationId>,
    pub marked: Vec<LocationId>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub present: Vec<Present>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub cleared: Vec<Cleared>,
}

/// A fault that is marked.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Present {
    pub fault: LocationId,
    pub onset: Onset,
}

/// The first step of a fault's unbroken stretch.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Onset {
    At(u64),
    /// A histogram: rising first steps, each with a weight that is spread evenly up to the next.
    /// The last bin runs to the snapshot's own step.
    Spread(Vec<(u64, f64)>),
}

/// The latest stretch of a fault that is no longer marked.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Cleared {
    pub fault: LocationId,
    pub since: u64,
    /// The first step without it.
    pub until: u64,
}

impl Onset {
    /// The first step of the densest bin, in a snapshot of step `now`.
    pub fn likeliest(&self, now: u64) -> u64 {
        match self {
            Self::At(step) => *step,
            Self::Spread(bins) => {
                let end = |at: usize| bins.get(at + 1).map_or(now.saturating_add(1), |bin| bin.0);
                let density = |at: usize| bins[at].1 / end(at).saturating_sub(bins[at].0) as f64;
                let densest = (0..bins.len()).min_by(|&a, &b| density(b).total_cmp(&density(a)));
                densest.map_or(0, |at| bins[at].0)
            }
        }
    }
}

impl Leaf {
    /// Its history with one date for each onset, in a snapshot of step `now`.
    pub fn stretches(&self, now: u64) -> impl Iterator<Item = Stretch> {
        let present = self.present.iter().map(move |Present { fault, onset }| Stretch {
            fault: *fault,
            since: onset.likeliest(now),
            until: None,
        });
        let cleared =
            |&Cleared { fault, since, until }| Stretch { fault, since, until: Some(until) };
        present.chain(self.cleared.iter().map(cleared))
    }

    /// Every location that it names.
    pub fn locations_mut(&mut self) -> impl Iterator<Item = &mut LocationId> {
        let present = self.present.iter_mut().map(|present| &mut present.fault);
        let faults = present.chain(self.cleared.iter_mut().map(|cleared| &mut cleared.fault));
        self.threads.iter_mut().chain(&mut self.marked).chain(faults)
    }

    fn is_sound(&self, model: &Model, now: u64) -> bool {
        let is_own = |at| self.threads.iter().any(|&thread| model.subtree(thread).contains(&at));
        let is_dated = |own: Stretch| {
            model.locations[own.fault].fault && own.since.max(own.until.unwrap_or(0)) <= now
        };
        self.marked.iter().all(|&at| is_primitive(model, at) && is_own(at))
            && self.stretches(now).all(is_dated)
    }
}

impl Circuit {
    pub fn push(&mut self, node: Node) -> NodeId {
        self.nodes.push(node);
        NodeId(self.nodes.len() - 1)
    }

    /// Whether it is all that the types above say, for a model that has the locations it names.
    pub fn is_sound(&self, model: &Model, now: u64) -> bool {
        // By location, the digest of all the primitives before it.
        let mut before = vec![0u64];
        for at in 0..model.locations.len() {
            let own = if is_primitive(model, at) { digest(at) } else { 0 };
            before.push(before[at].wrapping_add(own));
        }
        let under =
            |&thread: &LocationId| before[model.locations[thread].end].wrapping_sub(before[thread]);
        let mut covered: Vec<u64> = Vec::with_capacity(self.nodes.len());
        for node in &self.nodes {
            let of = |child: &NodeId| covered.get(child.0).copied();
            let own = match node {
                Node::Leaf(leaf) => leaf
                    .is_sound(model, now)
                    .then(|| leaf.threads.iter().map(under).fold(0, u64::wrapping_add)),
                Node::All(children) => {
                    children.iter().try_fold(0, |sum, child| Some(of(child)?.wrapping_add(sum)))
                }
                Node::Any(ways) => ways.first().and_then(|way| of(&way.1)).filter(|&first| {
                    ways.iter()
                        .all(|(weight, child)| weight.is_finite() && of(child) == Some(first))
                }),
            };
            let Some(own) = own else { return false };
            covered.push(own);
        }
        covered.last() == before.last()
    }
}

impl std::ops::Index<NodeId> for Circuit {
    type Output = Node;

    fn index(&self, id: NodeId) -> &Node {
        &self.nodes[id.0]
    }
}

fn is_primitive(model: &Model, location: LocationId) -> bool {
    model.locations[location].end == location + 1 && model.locations[location].parent.is_some()
}

/// Sums of these tell sets of locations apart. It is SplitMix64's output function.
pub fn digest(location: LocationId) -> u64 {
    let bits = (location as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let bits = (bits ^ (bits >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^ (bits >> 31)
}
