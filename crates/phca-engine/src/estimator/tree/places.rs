//! Where things are on the tree.

use super::leaf::Moves;
use crate::compiler::tree::{Kind, NodeId};
use crate::model::SignalId;
use crate::{Plan, Row};

#[derive(Debug, Default)]
pub struct Places {
    /// By node. The root's is itself.
    pub parents: Vec<NodeId>,
    /// By region, its leaf.
    pub homes: Vec<NodeId>,
    /// By hazard, its leaf and its place among that leaf's hazards.
    pub hazards: Vec<(NodeId, usize)>,
    /// By node, the readings that it weighs.
    pub readings: Vec<Vec<SignalId>>,
    /// By signal, the leaves that read its cell.
    signal_readers: Vec<Vec<NodeId>>,
    /// By wire, the leaves that read it.
    pub wire_readers: Vec<Vec<NodeId>>,
}

impl Places {
    /// It comes with the moves of each node that is a leaf, of which none is known yet.
    pub fn new(plan: &Plan) -> (Self, Vec<Option<Moves>>) {
        let (model, tree) = (plan.model(), plan.tree());
        let mut signal_of = vec![None; model.variables.len()];
        for (id, signal) in model.signals.iter().enumerate() {
            signal_of[signal.variable] = Some(id);
        }
        let mut places = Self {
            parents: NodeId::all(tree.nodes.len()).collect(),
            homes: vec![NodeId(0); tree.regions.all.len()],
            hazards: vec![Default::default(); tree.hazards.len()],
            readings: vec![Vec::new(); tree.nodes.len()],
            signal_readers: vec![Vec::new(); model.signals.len()],
            wire_readers: vec![Vec::new(); tree.wire_count()],
        };
        let place = |(id, node): (NodeId, &crate::compiler::tree::Node)| match &node.kind {
            Kind::Leaf(leaf) => {
                let moves = Moves::new(model, tree, leaf, &signal_of);
                moves.signals().for_each(|signal| places.signal_readers[signal].push(id));
                leaf.inputs.iter().for_each(|&wire| places.wire_readers[wire].push(id));
                leaf.regions.iter().for_each(|&region| places.homes[region] = id);
                for (nth, &(hazard, _)) in moves.hazards.iter().enumerate() {
                    places.hazards[hazard] = (id, nth);
                }
                places.readings[id].clone_from(&moves.readings);
                Some(moves)
            }
            Kind::Join { children, .. } => {
                children.iter().for_each(|&child| places.parents[child] = id);
                None
            }
        };
        let moves = NodeId::enumerate(&tree.nodes).map(place).collect();
        (places, moves)
    }

    /// Visits each leaf for each of its cells that differs from the last row's. With no last row,
    /// it visits every node.
    #[inline]
    pub fn each_touched(&self, row: &Row, last: Option<&Row>, mut visit: impl FnMut(NodeId)) {
        let Some(last) = last else { return NodeId::all(self.parents.len()).for_each(visit) };
        let has_numbers = !row.all_numbers().is_empty();
        for (signal, (&now, &before)) in row.cells().iter().zip(last.cells()).enumerate() {
            if now != before || has_numbers && row.weights(signal) != last.weights(signal) {
                self.signal_readers[signal].iter().for_each(|&id| visit(id));
            }
        }
    }
}
