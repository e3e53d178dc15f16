//! Proves that two faults, or a fault and health, give the same readings for ever.
//!
//! Two copies of the plant share their commands and the states of all other parts. If at one step
//! they can differ in no reading and in nothing that another part's guard reads, then by induction
//! they never do.

use crate::Model;
use crate::analysis::logic::{Excerpt, Links, Origin, Premise, Prover, Theory};
use crate::compiler::{TaskId, UnitId};
use crate::model::{LocationId, SignalKind};
use crate::solver::Lit;

/// Whether it is proven that `first` gives just the readings that `second` does, or health.
pub fn are_alike(links: &Links, first: LocationId, second: Option<LocationId>) -> bool {
    let (plan, network, whole) = (links.plan, links.plan.network(), links.plan.model());
    let faults: Vec<_> = second.into_iter().chain([first]).collect();
    let seeds: Vec<TaskId> = faults.iter().flat_map(|&fault| links.readers(fault)).collect();
    let is_read = |node: &TaskId| !network.nodes[*node].readings.is_empty();
    if !links.effects(seeds.clone(), true).iter().any(is_read) {
        return true;
    } else if second.is_some() && !faults.iter().all(|&fault| is_permanent(whole, fault)) {
        return false;
    }
    let units: Vec<UnitId> = faults.iter().map(|&fault| network.unit_of(fault)).collect();
    let (mut affected, mut watched) = (Vec::new(), Vec::new());
    for node in links.effects(seeds.clone(), false) {
        match (network.nodes[node].moved(), links.mechanism(node)) {
            (Some(unit), _) if units.contains(&unit) => {}
            (Some(_), _) if seeds.contains(&node) => return false,
            (Some(unit), _) => watched.extend(&plan.units()[unit].variables),
            (_, Some(mechanism)) if !mechanism.outputs.is_empty() => {
                affected.extend(&mechanism.outputs)
            }
            // A check may rule a state out in one copy alone.
            _ => return false,
        }
    }
    let theory = Theory::new(Excerpt::new(links, &links.around(&faults)), false, &[]);
    let (excerpt, unrolled) = (&theory.excerpt, theory.unroll(&Origin::Anywhere, 1));
    let (stage, mut problem) = (&unrolled.stages[0], unrolled.problem.clone());
    let is_shared = |own: &usize| !affected.contains(&excerpt.variables[*own]);
    let shared = (0..excerpt.variables.len()).filter(is_shared).map(|own| stage.values[own]);
    let images = problem.embed(&unrolled.problem, shared.map(|variable| (variable, variable)), 1.0);
    let twin = |lit: Lit| lit.under(&images);
    for (own, &location) in excerpt.locations.iter().enumerate() {
        let lit = stage.marked[own];
        if !units.contains(&network.unit_of(location)) && whole.subtree(location).len() == 1 {
            problem.require([lit, !twin(lit)]);
            problem.require([!lit, twin(lit)]);
        }
        for (fault, lit) in [(Some(first), lit), (second, twin(lit))] {
            let related =
                |f| whole.subtree(f).contains(&location) || whole.subtree(location).contains(&f);
            if fault == Some(location) {
                problem.require([lit]);
            } else if whole.locations[location].fault && !fault.is_some_and(related) {
                problem.require([!lit]);
            }
        }
    }
    let readings = excerpt.signals.iter().map(|&signal| &whole.signals[signal]);
    watched.extend(
        readings
            .filter(|one| matches!(one.kind, SignalKind::Reading { .. }))
            .map(|one| one.variable),
    );
    let mut differences = Vec::new();
    for own in watched.iter().filter_map(|variable| excerpt.variables.get_index_of(variable)) {
        for lit in stage.values[own].values().map(|value| stage.values[own].is(value)) {
            let differs = problem.flag();
            problem.require([!differs, lit]);
            problem.require([!differs, !twin(lit)]);
            differences.push(differs);
        }
    }
    let any = problem.flag();
    problem.require(differences.into_iter().chain([!any]));
    let mut prover = Prover::new(&problem);
    prover.fits(&[]) && prover.refutes(&[&[Premise::given(any)]])
}

/// Whether no rule leads out of a fault, but into another.
fn is_permanent(model: &Model, fault: LocationId) -> bool {
    let inside = model.subtree(fault);
    let stays = |location: LocationId| {
        let mut outcomes = model.locations[location].rules.iter().flat_map(|rule| &rule.draw);
        outcomes.all(|outcome| {
            let is_kept =
                |&target: &LocationId| inside.contains(&target) || model.locations[target].fault;
            !outcome.targets.is_empty() && outcome.targets.iter().all(is_kept)
        })
    };
    model.ancestry(fault).chain(inside.clone()).all(stays)
}
