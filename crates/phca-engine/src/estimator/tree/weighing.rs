//! Brings the leaves up to date with a row.

use super::leaf::{Context, StateId};
use super::{Role, State, TreeFilter};
use crate::compiler::tree::{Decomposition, Factor, Kind, Leaf, NodeId};
use crate::{Error, ErrorKind, Model, Result, Row};

impl TreeFilter {
    /// Weighs the leaves whose cells have changed, or that have new states or inputs.
    pub(super) fn weigh(&mut self, row: Option<&Row>) -> Result<()> {
        let model = self.plan.model();
        let State { nodes, stale, row: last, .. } = &mut self.state;
        if let Some(row) = row {
            self.places.each_touched(row, last.as_ref(), |id| {
                if let Role::Leaf(leaf) = &mut nodes[id].role {
                    leaf.moves.set_row(model, row);
                    stale.push(id);
                }
            });
            last.get_or_insert_with(|| row.clone()).clone_from(row);
        }
        while !self.state.stale.is_empty() {
            let mut stale = std::mem::take(&mut self.state.stale);
            stale.sort_unstable();
            stale.dedup();
            stale.drain(..).try_for_each(|id| self.weigh_leaf(id))?;
            let State { nodes, wires, .. } = &mut self.state;
            if std::mem::take(&mut wires.freed) {
                stale.extend((0..nodes.len()).map(NodeId::new));
            }
            for &id in wires.grown.drain(..).flat_map(|wire| &self.places.wire_readers[wire]) {
                if let Role::Leaf(leaf) = &mut nodes[id].role {
                    leaf.moves.forget_terms();
                    stale.push(id);
                }
            }
            self.state.stale = stale;
        }
        Ok(())
    }

    fn weigh_leaf(&mut self, id: NodeId) -> Result<()> {
        let (model, tree) = (self.plan.model(), self.plan.tree());
        let State { nodes, edges, wires, row, .. } = &mut self.state;
        let (node, edge) = (&mut nodes[id], &mut edges[id]);
        let (Role::Leaf(leaf), Kind::Leaf(plan)) = (&mut node.role, &tree.nodes[id].kind) else {
            return Ok(());
        };
        if !leaf.moves.has_row() {
            leaf.moves.set_row(model, &row.clone().unwrap_or_else(|| Row::new(model)));
        }
        let (valuations, values) = (&mut edge.valuations, &mut self.space.values[..]);
        let mut context = Context {
            model,
            tree,
            leaf: plan,
            edge: &tree.nodes[id].wires,
            valuations,
            wires,
            values,
            both_phases: tree.uneven,
        };
        let table = &mut node.table;
        if !table
            .live()
            .all(|entry| leaf.moves.expand(StateId(table.keys[entry].left), &mut context))
        {
            return Err(too_wide(model, tree, plan));
        }
        leaf.moves.weigh(row.as_ref(), &mut context);
        leaf.list(model, table, edge, &mut self.space.listing.own);
        table.set_aside(|product| leaf.moves.is_possible(product.left));
        Ok(())
    }
}

pub fn too_wide(model: &Model, tree: &Decomposition, leaf: &Leaf) -> Error {
    let constraint = leaf.factors.iter().find_map(|&factor| match &tree.factors[factor] {
        Factor::Mechanism(mechanism) => {
            mechanism.constraints.first().map(|constraint| constraint.span)
        }
        Factor::Gate { .. } => None,
    });
    let region = leaf
        .regions
        .first()
        .map(|&region| model.locations[tree.regions.all[region].threads[0]].span);
    let place = constraint.or(region).unwrap_or_default().place(&model.sources);
    let message = format!(
        "{place}: too many combinations of values meet here; split the part into smaller ones"
    );
    ErrorKind::Model.error(message)
}
