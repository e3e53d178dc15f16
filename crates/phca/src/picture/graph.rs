//! Which part feeds which, as a reader of the model's text would see it.

use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexSet;
use rustc_hash::FxHashMap;

use crate::Model;
use crate::model::{Expr, PartId, SignalId, VariableId};

/// A part, or a junction: a named expression, or variables that belong to no part.
#[derive(Debug, Clone)]
pub struct Node {
    pub name: String,
    pub part: Option<PartId>,
    /// The commands that it obeys, and the readings that it gives or judges.
    pub signals: BTreeSet<SignalId>,
}

/// What joins two nodes.
#[derive(Debug, Clone, Default)]
pub struct Wire {
    /// The variables that it carries.
    pub variables: BTreeSet<VariableId>,
    /// Whether it has a direction.
    pub directed: bool,
}

#[derive(Debug, Clone, Default)]
pub struct Graph {
    pub nodes: Vec<Node>,
    pub wires: BTreeMap<(usize, usize), Wire>,
}

impl Graph {
    pub fn of(model: &Model) -> Self {
        let node = |(id, part): (PartId, &crate::model::Part)| Node {
            name: part.name.clone(),
            part: (!part.generated).then_some(id),
            signals: BTreeSet::new(),
        };
        let nodes = model.parts.iter().enumerate().map(node).collect();
        let mut graph = Self { nodes, wires: BTreeMap::new() };
        let mut signals = vec![None; model.variables.len()];
        model.signals.iter().enumerate().for_each(|(id, one)| signals[one.variable] = Some(id));
        let homes = graph.homes(model, &signals);
        let mut read = |reader: usize, variables: &[VariableId], locations: &[usize]| {
            for &variable in variables {
                match homes[variable] {
                    Some(home) => {
                        let wire =
                            graph.join(home, reader, model.variables[variable].owner.is_some());
                        wire.into_iter().for_each(|wire| _ = wire.variables.insert(variable));
                    }
                    None => graph.nodes[reader].signals.extend(signals[variable]),
                }
            }
            locations.iter().for_each(|&l| _ = graph.join(model.locations[l].part, reader, true));
        };
        for location in &model.locations {
            let holds = location.holds.iter().map(|holds| &holds.condition);
            for condition in holds.chain(location.rules.iter().map(|rule| &rule.guard)) {
                read(location.part, &condition.variables(), &condition.locations());
            }
        }
        // A constraint outside every part joins its variables' homes. One that also reads
        // locations is a cross-check, which would only hide the wiring.
        let plain = |condition: &&Expr| condition.locations().is_empty();
        for condition in model.holds.iter().map(|holds| &holds.condition).filter(plain) {
            let variables = condition.variables();
            let hub = variables.iter().rev().find_map(|&variable| homes[variable]);
            hub.into_iter().for_each(|hub| read(hub, &variables, &[]));
        }
        for (home, signal) in homes.iter().zip(signals) {
            home.iter().for_each(|&home| graph.nodes[home].signals.extend(signal));
        }
        graph.simplified(model)
    }

    /// By variable, its node: its owner, or else what its name says that it is inside.
    fn homes(&mut self, model: &Model, signals: &[Option<SignalId>]) -> Vec<Option<usize>> {
        let mut named: FxHashMap<&str, usize> =
            model.parts.iter().map(|part| &*part.name).zip(0..).collect();
        let mut homes = Vec::new();
        for (variable, signal) in model.variables.iter().zip(signals) {
            let name = &*variable.name;
            let prefixes = name.rmatch_indices('.').map(|(end, _)| &name[..end]);
            let inside = prefixes.clone().find_map(|prefix| named.get(prefix).copied());
            let inside = inside.filter(|&node| node < model.parts.len());
            homes.push(variable.owner.or(inside).or_else(|| {
                let name = prefixes.rev().nth(1).unwrap_or(name);
                signal.is_none().then(|| {
                    *named.entry(name).or_insert_with(|| {
                        let signals = BTreeSet::new();
                        self.nodes.push(Node { name: name.into(), part: None, signals });
                        self.nodes.len() - 1
                    })
                })
            }));
        }
        homes
    }

    fn join(&mut self, from: usize, to: usize, directed: bool) -> Option<&mut Wire> {
        let ends = if directed || from < to { (from, to) } else { (to, from) };
        let wire = (from != to).then(|| self.wires.entry(ends).or_default())?;
        wire.directed |= directed;
        Some(wire)
    }

    /// Folds each generated part with one reader into it, and drops what is left unconnected.
    fn simplified(mut self, model: &Model) -> Self {
        let mut readers = vec![Vec::new(); self.nodes.len()];
        self.wires.keys().for_each(|&(from, to)| readers[from].push(to));
        let mut into: Vec<usize> = (0..self.nodes.len()).collect();
        let end = |into: &[usize], node: usize| {
            let next = |&node: &usize| Some(into[node]).filter(|&next| next != node);
            std::iter::successors(Some(node), next).last().unwrap_or(node)
        };
        for (id, part) in model.parts.iter().enumerate().filter(|(_, part)| part.generated) {
            let only = (readers[id].len() == 1).then(|| readers[id][0]);
            into[id] = end(&into, only.or(part.parent).unwrap_or(id));
        }
        let into: Vec<usize> = (0..into.len()).map(|node| end(&into, node)).collect();
        for ((from, to), old) in std::mem::take(&mut self.wires) {
            let wire = self.join(into[from], into[to], old.directed);
            wire.into_iter().for_each(|wire| wire.variables.extend(&old.variables));
        }
        let mut shown = vec![false; into.len()];
        for (node, &target) in into.iter().enumerate() {
            let signals = std::mem::take(&mut self.nodes[node].signals);
            self.nodes[target].signals.extend(signals);
            // A part that only holds other parts shows in their names.
            shown[node] = self.nodes[node].part.is_some();
            let parent =
                model.parts.get(node).filter(|part| !part.generated).and_then(|p| p.parent);
            for parent in parent.into_iter() {
                shown[parent] = model.subtree(model.parts[parent].body).len() > 1;
            }
        }
        for (&(from, to), wire) in &self.wires {
            shown[from] = true;
            shown[to] |= !wire.directed || to >= model.parts.len() || self.nodes[to].part.is_some();
        }
        let kept = (0..shown.len()).filter(|&node| {
            shown[node] || (self.nodes[node].part.is_some() && !self.nodes[node].signals.is_empty())
        });
        self.only(&kept.collect())
    }

    /// The graph of some of its nodes.
    pub fn only(&self, kept: &IndexSet<usize>) -> Self {
        let wires = self.wires.iter().filter_map(|((from, to), wire)| {
            Some(((kept.get_index_of(from)?, kept.get_index_of(to)?), wire.clone()))
        });
        let nodes = kept.iter().map(|&node| self.nodes[node].clone()).collect();
        Self { nodes, wires: wires.collect() }
    }

    /// By node, those that it feeds.
    pub fn readers(&self) -> Vec<Vec<usize>> {
        let mut readers = vec![Vec::new(); self.nodes.len()];
        for (&(from, to), wire) in &self.wires {
            readers[from].push(to);
            readers[to].extend((!wire.directed).then_some(from));
        }
        readers
    }
}
