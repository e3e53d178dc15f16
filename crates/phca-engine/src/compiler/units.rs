//! State variables: one for a part, or one for each of its threads where they step independently.

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;
use serde::{Deserialize, Serialize};

use super::Partition;
use crate::model::{
    Draw, Expr, Follow, LocationId, Marking, Model, NEGLIGIBLE, PartId, Stepper, VariableId,
};

/// Locations whose marking is one many-valued variable. Units start and step independently,
/// given the variables and each other's markings at the step before.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Unit {
    pub part: PartId,
    /// The subtrees that it covers, as [`Stepper::start`] takes them.
    pub threads: Vec<LocationId>,
    /// The variables that its guards read, sorted.
    pub variables: Vec<VariableId>,
    /// The locations that its guards read, sorted.
    pub locations: Vec<LocationId>,
}

impl Unit {
    /// Every location that it covers.
    pub fn covered<'a>(&'a self, model: &'a Model) -> impl Iterator<Item = LocationId> + 'a {
        self.threads.iter().flat_map(|&thread| model.subtree(thread))
    }

    /// About how many primitives it can have marked at once, judged by its `start` lines.
    pub fn concurrency(&self, model: &Model) -> usize {
        let mut widths = rustc_hash::FxHashMap::<LocationId, usize>::default();
        for id in self.covered(model).collect::<Vec<_>>().into_iter().rev() {
            let width = |outcome: &crate::model::Outcome| {
                outcome.targets.iter().filter_map(|target| widths.get(target)).sum::<usize>()
            };
            let started = model.locations[id]
                .starts
                .iter()
                .filter_map(|draw| draw.iter().map(width).max())
                .sum::<usize>();
            widths.insert(id, started.clamp(1, 1 << 20));
        }
        let outer = self.threads.first().and_then(|&thread| model.locations[thread].parent);
        let starts = outer.into_iter().flat_map(|outer| &model.locations[outer].starts).flatten();
        let started = starts
            .map(|outcome| outcome.targets.iter().filter_map(|target| widths.get(target)).sum());
        started.chain(widths.values().copied()).max().unwrap_or(1)
    }

    /// Every marking that it might reach if each guard could be true or false at will, and how
    /// many steps lead between them. `None` if there are more than `limit` markings.
    pub fn reachable(&self, model: &Model, limit: usize) -> Option<(Vec<Marking>, usize)> {
        let mut stepper = Stepper::new(model, Follow::Likeliest(limit));
        let mut found: IndexSet<Marking, FxBuildHasher> =
            stepper.start(&self.threads).into_iter().map(|(marking, _)| marking).collect();
        let mut edges = 0;
        let mut done = 0;
        while let Some(marking) = found.get_index(done).cloned() {
            let next = stepper.step_freely(&marking);
            edges += next.len();
            found.extend(next.into_iter().map(|(marking, _)| marking));
            if stepper.truncated || found.len() > limit {
                return None;
            }
            done += 1;
        }
        Some((found.into_iter().collect(), edges))
    }
}

/// Splits each part that has locations into units.
pub fn find_units(model: &Model) -> Vec<Unit> {
    let permanent = permanent_composites(model);
    let is_thread = |id: LocationId| {
        let location = &model.locations[id];
        !permanent[id] && location.parent.map_or(location.end > id + 1, |parent| permanent[parent])
    };
    let thread_of = |location| model.ancestry(location).find(|&outer| is_thread(outer));
    let mut linked = Partition::new(model.locations.len());
    for (id, location) in model.locations.iter().enumerate() {
        for rule in &location.rules {
            linked.join(targets(&rule.draw).chain([id]).filter_map(thread_of));
        }
        for start in location.starts.iter().filter(|start| permanent[id] && !is_certain(start)) {
            linked.join(targets(start).filter_map(thread_of));
        }
    }
    let groups = linked.groups((0..model.locations.len()).filter(|&id| is_thread(id)));
    groups.into_iter().map(|threads| unit(model, threads)).collect()
}

fn unit(model: &Model, threads: Vec<LocationId>) -> Unit {
    let covered = threads.iter().flat_map(|&thread| &model.locations[model.subtree(thread)]);
    let guards = covered.flat_map(|location| &location.rules).map(|rule| rule.guard.clone());
    let guards = Expr::And(guards.collect());
    let part = model.locations[threads[0]].part;
    Unit { part, threads, variables: guards.variables(), locations: guards.locations() }
}

/// The composites that are never left, entered again or entered by chance, and so add no
/// dependence between their children. A fault is never one, so that one unit says if it is marked.
fn permanent_composites(model: &Model) -> Vec<bool> {
    let mut disturbed = vec![false; model.locations.len()];
    for location in &model.locations {
        let rules = location.rules.iter().map(|rule| &rule.draw);
        let chances = location.starts.iter().filter(|start| !is_certain(start));
        rules.chain(chances).flat_map(targets).for_each(|target| disturbed[target] = true);
    }
    let mut permanent = vec![false; model.locations.len()];
    for (id, location) in model.locations.iter().enumerate() {
        permanent[id] = location.end > id + 1
            && !disturbed[id]
            && !location.fault
            && location.rules.is_empty()
            && (location.starts.is_empty() || location.starts.iter().any(always_enters))
            && location.parent.is_none_or(|parent| permanent[parent]);
    }
    permanent
}

pub(super) fn targets(draw: &Draw) -> impl Iterator<Item = LocationId> + '_ {
    draw.iter().flat_map(|outcome| outcome.targets.iter().copied())
}

pub(super) fn always_enters(draw: &Draw) -> bool {
    draw.iter().all(|outcome| !outcome.targets.is_empty())
        && 1.0 - draw.iter().map(|outcome| outcome.probability).sum::<f64>() < NEGLIGIBLE
}

pub(super) fn is_certain(draw: &Draw) -> bool {
    draw.len() == 1 && draw[0].probability >= 1.0
}
