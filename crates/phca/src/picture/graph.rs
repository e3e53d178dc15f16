//! Which part feeds which, as a reader of the model's text would see it.

use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexSet;
use rustc_hash::FxHashMap;

use super::contacts::Contacts;
use crate::Model;
use crate::model::{Expr, Location, Part, PartId, SignalId, VariableId};

/// A part, a group of nodes, or a junction: a named expression, or variables of no part.
#[derive(Debug, Clone, Default)]
pub struct Node {
    pub name: String,
    pub part: Option<PartId>,
    /// The commands that it obeys, and the readings that it gives or judges.
    pub signals: BTreeSet<SignalId>,
    /// The sensors that are drawn inside its box.
    pub sensors: Vec<Node>,
    /// For a group, its sheet and how many parts it has.
    pub opens: Option<usize>,
    pub grouped: usize,
    /// Whether it is on a sheet only to show where wires lead.
    pub is_outside: bool,
}

impl Node {
    /// The parts that its box shows.
    pub fn parts(&self) -> impl Iterator<Item = PartId> + '_ {
        self.part.into_iter().chain(self.sensors.iter().filter_map(|sensor| sensor.part))
    }

    /// How many parts it stands for.
    pub fn size(&self) -> usize {
        self.grouped + self.parts().count()
    }

    /// The name of the outermost part that it is in, or else its own.
    pub fn outermost(&self) -> &str {
        self.name.split('.').next().unwrap_or_default()
    }
}

/// What joins two nodes.
#[derive(Debug, Clone, Default)]
pub struct Wire {
    /// The variables that it carries.
    pub variables: BTreeSet<VariableId>,
    /// Whether it has a direction.
    pub directed: bool,
    /// Whether it comes in by a port, and is not only read by a formula or a guard.
    pub is_bound: bool,
    /// Whether a `let` names it.
    pub is_named: bool,
}

#[derive(Debug, Clone, Default)]
pub struct Graph {
    pub nodes: Vec<Node>,
    pub wires: BTreeMap<(usize, usize), Wire>,
}

impl Graph {
    pub fn of<'a>(model: &'a Model) -> Self {
        let node = |(id, part): (PartId, &Part)| Node {
            name: part.name.clone(),
            part: (!part.generated).then_some(id),
            ..Node::default()
        };
        let nodes = model.parts.iter().enumerate().map(node).collect();
        let mut graph = Self { nodes, wires: BTreeMap::new() };
        let mut signals = vec![None; model.variables.len()];
        model.signals.iter().enumerate().for_each(|(id, one)| signals[one.variable] = Some(id));
        let homes = graph.homes(model, &signals);
        let conditions = |location: &'a Location| {
            let holds = location.holds.iter().map(|holds| &holds.condition);
            holds.chain(location.rules.iter().map(|rule| &rule.guard))
        };
        let mut is_fed = vec![false; model.parts.len()];
        for location in &model.locations {
            let variables =
                conditions(location).flat_map(Expr::variables).filter_map(|it| homes[it]);
            let parts =
                conditions(location).flat_map(Expr::locations).map(|it| model.locations[it].part);
            is_fed[location.part] |= variables.chain(parts).any(|from| from != location.part);
        }
        let contacts = Contacts::of(model, |part| is_fed[part]);
        let mut read = |reader: usize, variables: &[VariableId], locations: &[usize]| {
            for &variable in variables {
                let Some(home) = homes[variable] else {
                    graph.nodes[reader].signals.extend(signals[variable]);
                    continue;
                };
                let is_port =
                    |it: &Part| it.generated || it.ports.iter().any(|port| port.1 == variable);
                let wire = Wire {
                    variables: [variable].into(),
                    directed: model.variables[variable].owner.is_some(),
                    is_bound: model.parts.get(reader).is_none_or(is_port),
                    is_named: false,
                };
                graph.add_wire(home, reader, &wire);
            }
            let wire = Wire { directed: true, ..Wire::default() };
            locations
                .iter()
                .for_each(|&it| graph.add_wire(model.locations[it].part, reader, &wire));
        };
        for location in &model.locations {
            for condition in conditions(location) {
                let variables = match model.parts[location.part].generated {
                    true => contacts.read_by(condition),
                    false => condition.variables(),
                };
                read(location.part, &variables, &condition.locations());
            }
        }
        for (&switch, feed) in &contacts.feeds {
            homes[switch].into_iter().for_each(|part| read(part, feed, &[]));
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
                        self.nodes.push(Node { name: name.into(), ..Node::default() });
                        self.nodes.len() - 1
                    })
                })
            }));
        }
        homes
    }

    /// Joins two nodes, or adds to the wire between them.
    pub fn add_wire(&mut self, from: usize, to: usize, added: &Wire) {
        let ends = if added.directed || from < to { (from, to) } else { (to, from) };
        if from != to {
            let wire = self.wires.entry(ends).or_default();
            wire.variables.extend(&added.variables);
            wire.directed |= added.directed;
            wire.is_bound |= added.is_bound;
            wire.is_named |= added.is_named;
        }
    }

    /// The graph of some of its nodes.
    pub fn only(&self, kept: &IndexSet<usize>) -> Self {
        let wires = self.wires.iter().filter_map(|((from, to), wire)| {
            Some(((kept.get_index_of(from)?, kept.get_index_of(to)?), wire.clone()))
        });
        let nodes = kept.iter().map(|&node| self.nodes[node].clone()).collect();
        Self { nodes, wires: wires.collect() }
    }

    /// By node, those that feed it through a wire with a direction.
    pub fn feeders(&self) -> Vec<Vec<usize>> {
        let mut feeders = vec![Vec::new(); self.nodes.len()];
        let directed = self.wires.iter().filter(|(_, wire)| wire.directed);
        directed.for_each(|(&(from, to), _)| feeders[to].push(from));
        feeders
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
