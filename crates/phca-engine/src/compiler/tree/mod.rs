//! A tree decomposition of one step, on which the filter keeps its belief.
//!
//! The leaves hold the model's regions and constraints. A *wire* is anything that one leaf produces
//! and another reads. Each edge carries the wires that cross it, and given their history the two
//! sides of the edge are independent.

mod chain;
mod gates;
mod limits;
mod pieces;
mod regions;
mod shape;

use std::borrow::Cow;

pub(crate) use limits::Limits;
use pieces::Piece;
use regions::Regions;
use serde::{Deserialize, Serialize};
use shape::Shape;
use smallvec::SmallVec;

use super::Unit;
use super::randomness::behaves_at_random;
use super::units::always_enters;
use crate::model::{Expr, Mechanism, Model, Scoring, SignalId, SignalKind, VariableId};

crate::index! {
    /// A region.
    RegionId,
    /// A factor.
    FactorId,
    /// A wire. Those of variables have the variables' numbers.
    WireId,
    /// A node of the tree, and the edge above it.
    NodeId
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Decomposition {
    pub regions: Regions,
    /// In causal order.
    pub factors: Vec<Factor>,
    /// By variable, gates included, where its value comes from.
    pub sources: Vec<Source>,
    /// By hazard, the gate that equals it.
    pub hazards: Vec<VariableId>,
    /// Children before parents, so the last is the root.
    pub nodes: Vec<Node>,
    /// Whether the leaves share nothing, so that the filter has nothing to merge.
    pub exact: bool,
    /// Whether the ways on from a marking may not add up to 1.
    pub uneven: bool,
    /// Whether a chain reads so many wires before they are produced that no filter can follow it.
    pub too_wide: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Source {
    /// A factor produces it.
    Factor,
    /// It is a command, or a reading that no part produces. Each leaf takes it from the row.
    Row(SignalId),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Wire {
    Variable(VariableId),
    /// A region's marking, as far as others can tell it apart.
    View(RegionId),
    /// A region's notices to the regions inside it.
    Inward(RegionId),
    /// A region's notices about locations outside its threads.
    Outward(RegionId),
}

/// What gives variables their values and their weight.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) enum Factor {
    Mechanism(Mechanism),
    Gate { output: VariableId, condition: Expr },
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Node {
    /// The wires on the edge above it, sorted.
    pub wires: SmallVec<[WireId; 4]>,
    pub kind: Kind,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) enum Kind {
    Leaf(Leaf),
    /// A `wide` one has too many valuations to carry them all.
    Join {
        children: [NodeId; 2],
        wide: bool,
    },
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Leaf {
    pub regions: SmallVec<[RegionId; 2]>,
    /// In causal order.
    pub factors: SmallVec<[FactorId; 2]>,
    /// The wires on its edge that come from elsewhere.
    pub inputs: SmallVec<[WireId; 4]>,
}

impl Node {
    pub fn is_wide(&self) -> bool {
        matches!(self.kind, Kind::Join { wide: true, .. })
    }
}

impl Factor {
    pub fn outputs(&self) -> &[VariableId] {
        match self {
            Self::Mechanism(mechanism) => &mechanism.outputs,
            Self::Gate { output, .. } => std::slice::from_ref(output),
        }
    }

    /// The variables that its conditions mention, sorted.
    pub fn variables(&self) -> Vec<VariableId> {
        let mut all: Vec<_> =
            self.conditions().flat_map(|condition| condition.variables()).collect();
        all.sort_unstable();
        all.dedup();
        all
    }

    /// All that it tests, which includes whether each constraint applies.
    fn conditions(&self) -> impl Iterator<Item = Cow<'_, Expr>> {
        let (constraints, gate) = match self {
            Self::Mechanism(mechanism) => (&mechanism.constraints[..], None),
            Self::Gate { condition, .. } => (&[][..], Some(condition)),
        };
        let applies = constraints.iter().filter_map(|c| c.location.map(Expr::Marked));
        let stated = constraints.iter().map(|constraint| &constraint.condition).chain(gate);
        stated.map(Cow::Borrowed).chain(applies.map(Cow::Owned))
    }
}

impl Decomposition {
    pub fn new(model: &Model, units: &[Unit], mechanisms: &[Mechanism], limits: &Limits) -> Self {
        let regions = Regions::new(model, units, limits.unsplit);
        let build = |sources: Vec<Source>| {
            let mut tree = Self { regions: regions.clone(), sources, ..Self::default() };
            tree.add_factors(model, mechanisms, limits.ungated);
            let pieces = tree.pieces(model);
            tree.add_nodes(model, &pieces, limits);
            tree.uneven = model.scoring != Scoring::Likelihood || can_enter_nothing(model);
            tree.exact = tree.width() == 0 && tree.shared_readings(model).is_empty();
            tree
        };
        // A reading that several leaves take from the row ties them together when it is missing or
        // noisy. So it is a wire too, unless that makes the tree wide.
        let loose = build(sources(model, mechanisms));
        let shared = loose.shared_readings(model);
        if shared.is_empty() {
            return loose;
        }
        let mut sources = loose.sources[..model.variables.len()].to_vec();
        let is_noisy =
            |&signal: &SignalId| model.signals[signal].kind != SignalKind::Reading { noise: 0.0 };
        let wire = |sources: &mut [Source], signal: SignalId| {
            sources[model.signals[signal].variable] = Source::Factor;
        };
        let (noisy, sure): (Vec<_>, Vec<_>) = shared.into_iter().partition(is_noisy);
        noisy.iter().for_each(|&signal| wire(&mut sources, signal));
        let loose = if noisy.is_empty() { loose } else { build(sources.clone()) };
        if loose.is_wide() || sure.is_empty() {
            return loose;
        }
        sure.iter().for_each(|&signal| wire(&mut sources, signal));
        Some(build(sources)).filter(|tied| !tied.is_wide()).unwrap_or(loose)
    }

    pub fn wire(&self, wire: Wire) -> WireId {
        let of_region = |region: RegionId, nth| self.sources.len() + 3 * region.index() + nth;
        WireId::new(match wire {
            Wire::Variable(variable) => variable,
            Wire::View(region) => of_region(region, 0),
            Wire::Inward(region) => of_region(region, 1),
            Wire::Outward(region) => of_region(region, 2),
        })
    }

    pub fn meaning(&self, wire: WireId) -> Wire {
        match wire.index().checked_sub(self.sources.len()) {
            None => Wire::Variable(wire.index()),
            Some(at) => [Wire::View, Wire::Inward, Wire::Outward][at % 3](RegionId::new(at / 3)),
        }
    }

    pub fn wire_count(&self) -> usize {
        self.sources.len() + 3 * self.regions.all.len()
    }

    /// How many values a wire has. For a region's wires it is a guess, since they are met as it runs.
    pub fn size(&self, model: &Model, wire: WireId) -> f64 {
        match self.meaning(wire) {
            Wire::Variable(v) if v < model.variables.len() => model.values(v).len() as f64,
            Wire::View(region) => (self.regions.all[region].tests.len().clamp(1, 3) + 1) as f64,
            Wire::Inward(_) => 3.0,
            Wire::Variable(_) | Wire::Outward(_) => 2.0,
        }
    }

    pub fn is_wide(&self) -> bool {
        self.nodes.iter().any(Node::is_wide)
    }

    /// The most wires on one edge.
    pub fn width(&self) -> usize {
        self.nodes.iter().map(|node| node.wires.len()).max().unwrap_or(0)
    }

    /// The signals that a leaf takes from the row, sorted.
    pub fn row_inputs(&self, model: &Model, leaf: &Leaf) -> Vec<SignalId> {
        let mut read: Vec<_> =
            leaf.factors.iter().flat_map(|&f| self.factors[f].variables()).collect();
        for location in leaf.regions.iter().flat_map(|&id| self.regions.locations(model, id)) {
            let guards = &self.regions.all[RegionId(self.regions.of[location].unwrap_or(0))].guards;
            let rules = model.locations[location].rules.iter();
            read.extend(rules.flat_map(|r| guards.get(&r.guard).unwrap_or(&r.guard).variables()));
        }
        let signal = |variable: VariableId| match self.sources[variable] {
            Source::Row(signal) => Some(signal),
            Source::Factor => None,
        };
        let mut signals: Vec<_> = read.into_iter().filter_map(signal).collect();
        signals.sort_unstable();
        signals.dedup();
        signals
    }

    /// The readings that several leaves take from the row, each as if it were alone.
    pub fn shared_readings(&self, model: &Model) -> Vec<SignalId> {
        let mut readers = vec![0; model.signals.len()];
        for node in &self.nodes {
            if let Kind::Leaf(leaf) = &node.kind {
                self.row_inputs(model, leaf).into_iter().for_each(|signal| readers[signal] += 1);
            }
        }
        let is_reading =
            |signal: SignalId| matches!(model.signals[signal].kind, SignalKind::Reading { .. });
        (0..readers.len()).filter(|&signal| readers[signal] > 1 && is_reading(signal)).collect()
    }

    /// Shapes the tree, and makes one leaf of each subtree that is cheaper whole.
    fn add_nodes(&mut self, model: &Model, pieces: &[Piece], limits: &Limits) {
        let bits =
            (0..self.wire_count()).map(|wire| libm::log2(self.size(model, WireId::new(wire))));
        let order = causal_places(pieces, self.wire_count());
        let branches = pieces.len() > limits.few_pieces && behaves_at_random(model);
        let wide = if branches { limits.wide } else { limits.narrow };
        let mut shape = Shape::new(pieces, &order, bits.collect(), &Limits { wide, ..*limits });
        self.too_wide = shape.most_guessed() > limits::MOST_GUESSED;
        let mut transitions: Vec<f64> = pieces.iter().map(|piece| piece.transitions).collect();
        for [left, right] in shape.clusters.iter().filter_map(|cluster| cluster.children) {
            transitions.push(transitions[left] * transitions[right]);
        }
        let in_all: f64 = shape.islands.iter().map(|&island| transitions[island]).sum();
        let few = self.regions.all.len() <= limits::FEW_REGIONS;
        let most = limits.exact_model * if few { 4.0 } else { 1.0 };
        let whole = if in_all <= most { in_all } else { limits.exact_piece };
        let fused = |(cluster, &count): (&shape::Cluster, &f64)| match &cluster.open[..] {
            [] => count <= whole,
            open => count <= limits.fused && shape.width(open) <= limits.narrow,
        };
        let fused: Vec<bool> = shape.clusters.iter().zip(&transitions).map(fused).collect();
        if shape.islands.is_empty() {
            self.nodes.push(Node { wires: SmallVec::new(), kind: Kind::Leaf(Leaf::default()) });
            return;
        }
        // A chain is as deep as it is long, so this walk keeps its own stack.
        let mut pending = vec![(shape.join_all(shape.islands.clone()), false)];
        let mut finished = Vec::new();
        while let Some((id, entered)) = pending.pop() {
            let cluster = &shape.clusters[id];
            let kind = match cluster.children.filter(|_| fused.get(id) != Some(&true)) {
                None => Kind::Leaf(leaf(&shape, pieces, id)),
                Some([left, right]) if !entered => {
                    pending.extend([(id, true), (right, false), (left, false)]);
                    continue;
                }
                Some(_) => {
                    let children = finished.split_off(finished.len() - 2);
                    Kind::Join { children: [children[0], children[1]], wide: cluster.wide }
                }
            };
            finished.push(NodeId::new(self.nodes.len()));
            self.nodes
                .push(Node { wires: cluster.open.iter().map(|open| open.wire).collect(), kind });
        }
    }
}

/// Each piece's place in causal order. A region with no factor goes with the first that reads it.
fn causal_places(pieces: &[Piece], wires: usize) -> Vec<usize> {
    let own = |piece: &Piece| piece.factors.first().map(|factor| factor.index());
    let mut first_read = vec![usize::MAX; wires];
    for (piece, place) in pieces.iter().filter_map(|piece| Some((piece, own(piece)?))) {
        piece.wires.iter().for_each(|&wire| first_read[wire] = first_read[wire].min(place));
    }
    let read = |piece: &Piece| piece.outputs.iter().map(|&wire| first_read[wire]).min();
    pieces.iter().map(|piece| own(piece).or_else(|| read(piece)).unwrap_or(usize::MAX)).collect()
}

/// Whether entering some composite may mark nothing.
fn can_enter_nothing(model: &Model) -> bool {
    let starts = model.locations.iter().map(|location| &location.starts);
    starts.filter(|starts| !starts.is_empty()).any(|starts| !starts.iter().any(always_enters))
}

/// All the pieces of a cluster as one leaf.
fn leaf(shape: &Shape, pieces: &[Piece], cluster: usize) -> Leaf {
    let inputs = shape.clusters[cluster].open.iter().filter(|open| !open.produced);
    let mut leaf = Leaf { inputs: inputs.map(|open| open.wire).collect(), ..Leaf::default() };
    let mut pending = vec![cluster];
    while let Some(id) = pending.pop() {
        pending.extend(shape.clusters[id].children.into_iter().flatten());
        if let Some(piece) = pieces.get(id) {
            leaf.regions.extend(piece.region);
            leaf.factors.extend_from_slice(&piece.factors);
        }
    }
    leaf.regions.sort_unstable();
    leaf.factors.sort_unstable();
    leaf
}

/// By variable, whether the row gives it. A reading that nothing reads keeps its factor, so that
/// it is still weighed.
fn sources(model: &Model, mechanisms: &[Mechanism]) -> Vec<Source> {
    let mut free = vec![false; model.variables.len()];
    let guards = model.locations.iter().flat_map(|l| &l.rules).map(|rule| &rule.guard);
    let conditions = guards.chain(model.hazards.iter().map(|hazard| &hazard.condition));
    let inputs = mechanisms.iter().flat_map(|mechanism| mechanism.inputs.iter().copied());
    conditions.flat_map(Expr::variables).chain(inputs).for_each(|variable| free[variable] = true);
    for produced in mechanisms.iter().filter(|m| m.normalised || !m.constraints.is_empty()) {
        produced.outputs.iter().for_each(|&output| free[output] = false);
    }
    let mut sources = vec![Source::Factor; model.variables.len()];
    for (id, signal) in model.signals.iter().enumerate() {
        if free[signal.variable] || matches!(signal.kind, SignalKind::Command { .. }) {
            sources[signal.variable] = Source::Row(id);
        }
    }
    sources
}
