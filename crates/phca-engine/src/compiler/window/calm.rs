//! The moves that remain when no fault begins by chance. A fault that the rules leave no way round
//! still begins, as it does in the simulator.

use super::formula::Writer;
use super::moves::{self, Case};
use super::states::{StateVariable, States};
use super::threads::Threads;
use crate::Model;
use crate::model::{Draw, Expr, LocationId, NEGLIGIBLE, PartId};
use crate::solver::{Lit, Variable};

/// A model's steps, barring new faults. A move costs minus the log of its probability given that.
pub struct Calm<'a> {
    states: &'a States,
    /// By state variable. Empty for one that now never changes, or is spread.
    cases: Vec<Vec<Case>>,
    /// The model without the draws of faults, if it has a spread part.
    drawn: Option<Model>,
}

impl<'a> Calm<'a> {
    pub fn new(model: &Model, states: &'a States) -> Self {
        let drawn = (!states.spread.is_empty()).then(|| {
            let mut calm = model.clone();
            for (id, location) in calm.locations.iter_mut().enumerate() {
                let rules = location.rules.iter_mut().map(|rule| &mut rule.draw);
                rules.chain(&mut location.starts).for_each(|draw| bar_faults(model, id, draw));
            }
            calm
        });
        Self { states, cases: states.variables.iter().map(calm_cases).collect(), drawn }
    }

    /// The part of a state variable that is spread.
    pub fn spread_part(&self, variable: usize) -> Option<PartId> {
        let own = &self.states.variables[variable];
        let model = self.drawn.as_ref().filter(|_| own.start.is_empty())?;
        Some(model.locations[*own.markings.get(1)?.first()?].part)
    }

    /// Whether a state variable keeps its value for good.
    pub fn is_constant(&self, variable: usize) -> bool {
        self.cases[variable].is_empty() && self.spread_part(variable).is_none()
    }

    /// Whether a state variable may have no next value.
    pub fn can_stall(&self, variable: usize) -> bool {
        self.spread_part(variable).is_some()
            || self.cases[variable].iter().any(|case| case.to.is_empty())
    }

    /// The guards that a tabulated state variable's moves depend on.
    pub fn guards(&self, variable: usize) -> impl Iterator<Item = &Expr> {
        self.cases[variable].iter().flat_map(|case| &case.guards).map(|(guard, _)| guard)
    }

    /// The changes of value that a state variable might make, sorted.
    pub fn edges(&self, variable: usize) -> Vec<(usize, usize)> {
        if self.spread_part(variable).is_some() {
            return vec![(0, 1), (1, 0)];
        }
        let each = self.cases[variable].iter();
        let mut edges: Vec<_> =
            each.flat_map(|case| case.to.iter().map(|to| (case.from, to.0))).collect();
        edges.retain(|(from, to)| from != to);
        edges.sort_unstable();
        edges.dedup();
        edges
    }

    /// Writes a tabulated state variable's step.
    pub fn write<'w>(&'w self, writer: &mut Writer<'w>, variable: usize, next: Variable) {
        for own in moves::write(writer, &self.cases[variable], writer.now[variable], next) {
            writer.problem.prefer(own.unmade, own.cost);
        }
    }

    /// Writes a spread part's step.
    pub fn write_spread<'w>(&'w self, writer: &mut Writer<'w>, part: PartId, next: &[Variable]) {
        let Some(model) = &self.drawn else { return };
        let inside = model.subtree(model.parts[part].body);
        let marked: Vec<Lit> =
            inside.map(|id| self.states.marked(&mut writer.problem, next, id)).collect();
        Threads::new(writer, model, part).step(&marked);
    }
}

fn calm_cases(own: &StateVariable) -> Vec<Case> {
    let calm = |case: &Case| {
        let is_calm =
            |to: &(usize, f64)| own.faults[to.0].iter().all(|f| own.faults[case.from].contains(f));
        let mut to = case.to.clone();
        if to.iter().any(is_calm) {
            to.retain(is_calm);
        }
        let total = libm::log(to.iter().map(|(_, cost)| libm::exp(-cost)).sum());
        let certain = to.len() == 1;
        to.iter_mut()
            .for_each(|(_, cost)| *cost = if certain { 0.0 } else { (*cost + total).max(0.0) });
        Case { from: case.from, guards: case.guards.clone(), to }
    };
    let mut cases = Vec::new();
    for group in own.cases.chunk_by(|a, b| a.from == b.from) {
        let mut group: Vec<Case> = group.iter().map(calm).collect();
        // Guards that only led to faults no longer matter.
        if group.iter().all(|case| case.to == group[0].to) {
            group.truncate(1);
            group[0].guards.clear();
        }
        cases.append(&mut group);
    }
    if cases.iter().all(|case| case.to == [(case.from, 0.0)]) { Vec::new() } else { cases }
}

fn bar_faults(model: &Model, from: LocationId, draw: &mut Draw) {
    let mut kept = draw.clone();
    kept.retain(|outcome| !model.enters_fault(from, &outcome.targets));
    let sum = |draw: &Draw| draw.iter().map(|outcome| outcome.probability).sum::<f64>();
    let share = sum(&kept) + (1.0 - sum(draw)).max(0.0);
    if share >= NEGLIGIBLE {
        kept.iter_mut().for_each(|outcome| outcome.probability /= share);
        *draw = kept;
    }
}
