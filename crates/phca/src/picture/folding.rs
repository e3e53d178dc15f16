//! Takes out of the wiring the parts that lowering made, and that a model's text does not have.

use rustc_hash::FxHashMap;

use super::graph::Graph;
use crate::Model;

impl Graph {
    /// Folds each generated part into its only reader or its only feeder, and drops what is
    /// left unconnected.
    pub fn simplified(mut self, model: &Model) -> Self {
        self.join_recursions(model);
        let (mut readers, feeders) = (vec![Vec::new(); self.nodes.len()], self.feeders());
        self.wires.keys().for_each(|&(from, to)| readers[from].push(to));
        let mut into: Vec<usize> = (0..self.nodes.len()).collect();
        let end = |into: &[usize], node: usize| {
            let next = |&node: &usize| Some(into[node]).filter(|&next| next != node);
            std::iter::successors(Some(node), next).last().unwrap_or(node)
        };
        for (id, part) in model.parts.iter().enumerate().filter(|(_, part)| part.generated) {
            let only = (readers[id].len() == 1).then(|| readers[id][0]);
            // It is then just a name for that feeder's output.
            let is_name =
                only.is_none() && feeders[id].len() == 1 && self.nodes[id].signals.is_empty();
            let source = is_name.then(|| feeders[id][0]);
            for &to in readers[id].iter().filter(|_| is_name) {
                self.wires.entry((id, to)).or_default().is_named = true;
            }
            into[id] = end(&into, only.or(source).or(part.parent).unwrap_or(id));
        }
        let into: Vec<usize> = (0..into.len()).map(|node| end(&into, node)).collect();
        self.rewire(&into);
        let mut shown = vec![false; into.len()];
        for node in 0..into.len() {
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

    /// A `let` that depends on itself is solved in many small steps, named `fed[1]#2`. They and
    /// all of `fed` become one junction.
    fn join_recursions(&mut self, model: &Model) {
        let family = |id: usize| model.parts[id].name.split(['[', '#']).next().unwrap_or_default();
        let generated = || (0..model.parts.len()).filter(|&id| model.parts[id].generated);
        let mut hubs = FxHashMap::default();
        for id in generated().filter(|&id| model.parts[id].name.contains('#')) {
            self.nodes[id].name = family(id).into();
            // Timers are numbered too, and have nothing to do with each other.
            if model.subtree(model.parts[id].body).len() == 1 {
                hubs.entry(family(id)).or_insert(id);
            }
        }
        let mut into: Vec<usize> = (0..self.nodes.len()).collect();
        generated().for_each(|id| into[id] = hubs.get(family(id)).map_or(id, |hub| *hub));
        self.rewire(&into);
    }

    /// Moves each node's wires and signals to the node that it is folded into.
    fn rewire(&mut self, into: &[usize]) {
        for (node, &target) in into.iter().enumerate() {
            let signals = std::mem::take(&mut self.nodes[node].signals);
            self.nodes[target].signals.extend(signals);
        }
        for ((from, to), old) in std::mem::take(&mut self.wires) {
            self.add_wire(into[from], into[to], &old);
        }
    }
}
