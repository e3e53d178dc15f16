//! A scope as a model of its own.

use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::{Links, Scope};
use crate::Model;

use crate::model::{Density, Draw, Expr, Holds, LocationId, Quantity, SignalId, Value, VariableId};

type Ids = IndexSet<usize, FxBuildHasher>;

/// A small model, and the whole model's id for each of its own. Its spans point into the whole
/// model's sources.
#[derive(Debug, Clone)]
pub struct Excerpt {
    pub model: Model,
    pub locations: Ids,
    pub variables: Ids,
    pub signals: Vec<SignalId>,
    /// For a numeric reading's variable and case, an earlier case that has the same density.
    twins: BTreeMap<(VariableId, Value), Value>,
}

impl Excerpt {
    pub fn new(links: &Links, scope: &Scope) -> Self {
        let (plan, whole) = (links.plan, links.plan.model());
        let (mut parts, mut variables) = (BTreeSet::new(), BTreeSet::<VariableId>::new());
        let mut outside = Vec::new();
        for &node in &scope.nodes {
            parts.extend(links.part(node));
            if let Some(mechanism) = links.mechanism(node) {
                variables.extend(mechanism.inputs.iter().chain(&mechanism.outputs));
                outside.extend(mechanism.constraints.iter().filter(|one| one.part.is_none()));
            } else if let Some(unit) = plan.network().nodes[node].moved() {
                variables.extend(&plan.units()[unit].variables);
            }
        }
        let parts: Ids = parts.into_iter().collect();
        let locations = parts.iter().flat_map(|&part| whole.subtree(whole.parts[part].body));
        let is_inside = |&signal: &SignalId| variables.contains(&whole.signals[signal].variable);
        let mut excerpt = Self {
            model: Model::default(),
            locations: locations.collect(),
            signals: (0..whole.signals.len()).filter(is_inside).collect(),
            variables: variables.into_iter().collect(),
            twins: BTreeMap::new(),
        };
        for signal in excerpt.signals.iter().map(|&id| &whole.signals[id]) {
            for (case, one) in (0..).zip(signal.densities()) {
                let is_same = |it: &Density| {
                    (it.shape, &it.center, &it.spread) == (one.shape, &one.center, &one.spread)
                };
                let first = signal.densities().iter().position(is_same);
                excerpt.twins.extend(first.map(|first| ((signal.variable, case), first as Value)));
            }
        }
        let holds = outside.iter().map(|one| Holds {
            condition: excerpt.translate(&one.condition),
            probability: one.probability,
            span: one.span,
        });
        excerpt.model = Model { holds: holds.collect(), ..excerpt.renumbered(whole, &parts) };
        excerpt
    }

    /// A measure of the work that one step of it takes.
    pub fn size(&self) -> usize {
        self.locations.len() + self.variables.len() + self.model.holds.len()
    }

    /// Its own id for one of the whole model's locations.
    pub fn location(&self, whole: LocationId) -> Option<LocationId> {
        self.locations.get_index_of(&whole)
    }

    /// Its faults, by its own id and by the whole model's.
    pub fn faults(&self) -> impl Iterator<Item = (LocationId, LocationId)> + '_ {
        self.locations
            .iter()
            .copied()
            .enumerate()
            .filter(|&(own, _)| self.model.locations[own].fault)
    }

    /// A condition of the whole model, in its own ids. What lies outside it is false.
    pub fn translate(&self, condition: &Expr) -> Expr {
        let variable = |whole: &VariableId| self.variables.get_index_of(whole);
        let all = || condition.operands().iter().map(|inner| self.translate(inner)).collect();
        let pair = |pair: &[Expr; 2]| Box::new(pair.each_ref().map(|inner| self.translate(inner)));
        match condition {
            Expr::Constant(_) => Some(condition.clone()),
            Expr::Is(v, value) => {
                let value = self.twins.get(&(*v, *value)).unwrap_or(value);
                variable(v).map(|v| Expr::Is(v, *value))
            }
            Expr::In(v, values) => variable(v).map(|v| Expr::In(v, values.clone())),
            Expr::Same(a, b) => variable(a).zip(variable(b)).map(|(a, b)| Expr::Same(a, b)),
            Expr::Marked(location) => self.location(*location).map(Expr::Marked),
            Expr::Not(inner) => Some(Expr::Not(self.translate(inner).into())),
            Expr::And(_) => Some(Expr::And(all())),
            Expr::Or(_) => Some(Expr::Or(all())),
            Expr::Implies(both) => Some(Expr::Implies(pair(both))),
            Expr::Iff(both) => Some(Expr::Iff(pair(both))),
        }
        .unwrap_or(Expr::Constant(false))
    }

    /// Gives a formula its own ids. A number from outside counts as 1.
    fn localize(&self, formula: &mut Quantity) {
        match formula {
            Quantity::Signal(id) => match self.signals.binary_search(id) {
                Ok(own) => *id = own,
                Err(_) => *formula = Quantity::Constant(1.0),
            },
            Quantity::Column(_) => *formula = Quantity::Constant(1.0),
            _ => formula.operands_mut().iter_mut().for_each(|operand| self.localize(operand)),
        }
    }

    fn renumbered(&self, whole: &Model, parts: &Ids) -> Model {
        let own = |ids: &Ids, id: usize| ids.get_index_of(&id).expect("a scope has whole parts");
        let mut model = Model { scoring: whole.scoring, ..Model::default() };
        let mut types = Ids::default();
        for &id in &self.variables {
            let mut variable = whole.variables[id].clone();
            variable.type_id = types.insert_full(variable.type_id).0;
            variable.owner = variable.owner.and_then(|owner| parts.get_index_of(&owner));
            model.variables.push(variable);
        }
        model.types = types.iter().map(|&id| whole.types[id].clone()).collect();
        let memories = whole.memories();
        for &id in &self.signals {
            let mut signal = whole.signals[id].clone();
            (signal.sampling.source, signal.sampling.memory) = (None, Some(memories[id]));
            for density in signal.numeric.iter_mut().flatten() {
                self.localize(&mut density.center);
                self.localize(&mut density.spread);
            }
            signal.variable = own(&self.variables, signal.variable);
            model.signals.push(signal);
        }
        for &id in parts {
            let mut part = whole.parts[id].clone();
            (part.parent, part.body) = (None, own(&self.locations, part.body));
            part.ports.clear();
            model.parts.push(part);
        }
        let retarget = |draw: &mut Draw| {
            let targets = draw.iter_mut().flat_map(|outcome| &mut outcome.targets);
            targets.for_each(|target| *target = own(&self.locations, *target));
        };
        for (index, &id) in self.locations.iter().enumerate() {
            let mut location = whole.locations[id].clone();
            (location.part, location.end) = (own(parts, location.part), location.end - id + index);
            location.parent = location.parent.map(|parent| own(&self.locations, parent));
            location.starts.iter_mut().for_each(retarget);
            for rule in &mut location.rules {
                rule.guard = self.translate(&rule.guard);
                retarget(&mut rule.draw);
            }
            for holds in &mut location.holds {
                holds.condition = self.translate(&holds.condition);
            }
            model.locations.push(location);
        }
        model
    }
}
