//! Splits units with many threads into regions that have few states each.

use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::RegionId;
use super::limits::MEASURED_STATES;
use crate::compiler::Unit;
use crate::compiler::units::{always_enters, is_certain, targets};
use crate::model::{Expr, Follow, LocationId, Marking, Model, Stepper};

/// Locations whose marking is one state variable: a unit, or some of its threads.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Region {
    /// The subtrees that it covers, less the threads that other regions took from them.
    pub threads: Vec<LocationId>,
    /// The region that has the composite around its threads.
    pub outer: Option<RegionId>,
    /// Its composites that have threads in other regions.
    pub shared: Vec<LocationId>,
    /// Whether its rules, or those that it speaks for, can enter a location outside its threads.
    pub leaves: bool,
    /// The regions whose outward notices it takes: the sibling before it, and its last inner one.
    /// Passing them along a chain keeps any region from hearing more than two.
    pub hears: SmallVec<[RegionId; 2]>,
    /// A bound on its transitions, if it is a whole unit and has few states.
    pub transitions: Option<usize>,
    /// If so, the markings that it might reach. Only the compiler uses them.
    #[serde(skip)]
    pub markings: Vec<Marking>,
    /// All that other regions ask of its marking.
    pub tests: Vec<Expr>,
    /// Its guards that were rewritten to read gates.
    pub guards: FxHashMap<Expr, Expr>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Regions {
    pub all: Vec<Region>,
    /// By location, the number of its region. A composite that is never left has none.
    pub of: Vec<Option<u32>>,
    /// For a composite that spans regions, those of which one must have it marked.
    deciders: FxHashMap<LocationId, Vec<RegionId>>,
}

impl Region {
    /// Whether a location is in its threads, whichever region has it.
    pub fn covers(&self, model: &Model, location: LocationId) -> bool {
        self.threads.iter().any(|&thread| model.subtree(thread).contains(&location))
    }
}

impl Regions {
    pub fn new(model: &Model, units: &[Unit], unsplit: usize) -> Self {
        let mut regions = Self { of: vec![None; model.locations.len()], ..Self::default() };
        let mut witnessed = FxHashSet::default();
        for unit in units {
            let reachable = unit.reachable(model, MEASURED_STATES);
            let transitions = reachable.as_ref().map(|&(_, edges)| edges);
            let id = regions.add(model, unit.threads.clone(), None);
            if transitions.is_none_or(|count| count > unsplit) {
                regions.split(model, id, &mut witnessed);
            }
            if regions.all[id].shared.is_empty() {
                regions.all[id].transitions = transitions;
                regions.all[id].markings = reachable.map(|(found, _)| found).unwrap_or_default();
            }
        }
        regions.find_deciders(model, &witnessed);
        regions
    }

    /// The regions whose markings say whether a location is marked.
    pub fn deciding(&self, location: LocationId) -> impl Iterator<Item = RegionId> + '_ {
        let several = self.deciders.get(&location);
        let own = self.of[location].filter(|_| several.is_none()).map(RegionId);
        several.into_iter().flatten().copied().chain(own)
    }

    /// The locations that are in a region.
    pub fn locations<'a>(
        &'a self,
        model: &'a Model,
        id: RegionId,
    ) -> impl Iterator<Item = LocationId> + 'a {
        let covered = self.all[id].threads.iter().flat_map(|&thread| model.subtree(thread));
        covered.filter(move |&location| self.of[location] == Some(id.0))
    }

    fn add(
        &mut self,
        model: &Model,
        threads: Vec<LocationId>,
        outer: Option<RegionId>,
    ) -> RegionId {
        let id = RegionId::new(self.all.len());
        threads.iter().flat_map(|&l| model.subtree(l)).for_each(|l| self.of[l] = Some(id.0));
        self.all.push(Region { threads, outer, ..Region::default() });
        id
    }

    /// Gives each thread of a region's composites a region of its own, from the outside in.
    fn split(&mut self, model: &Model, id: RegionId, witnessed: &mut FxHashSet<LocationId>) {
        let mut last_inner = None;
        let mut pending = self.all[id].threads.clone();
        while let Some(composite) = pending.pop() {
            let location = &model.locations[composite];
            // A fault's probability is read in one place, and no region could check alone that
            // an entered composite ends up marked.
            let fills = location.starts.is_empty() || location.starts.iter().any(always_enters);
            if location.fault || !fills {
                continue;
            }
            let mut threads = threads_of(model, composite);
            if threads.len() < 2 {
                pending.extend(model.children(composite));
                continue;
            }
            let witness = witness(model, composite, &threads).map(|at| threads.remove(at));
            self.all[id].shared.push(composite);
            witnessed.extend(witness.is_some().then_some(composite));
            for thread in threads {
                let inner = self.add(model, thread, Some(id));
                self.split(model, inner, witnessed);
                if self.all[inner].leaves {
                    let before = last_inner.replace(inner);
                    self.all[inner].hears.extend(before);
                }
            }
            let kept = |child: &LocationId| {
                self.of[*child] == Some(id.0) && !witness.iter().flatten().any(|l| l == child)
            };
            pending.extend(model.children(composite).filter(kept));
        }
        let region = &mut self.all[id];
        region.hears.extend(last_inner);
        region.leaves = region.outer.is_some() && escapes(model, &region.threads);
    }

    fn find_deciders(&mut self, model: &Model, witnessed: &FxHashSet<LocationId>) {
        for id in (0..model.locations.len()).rev() {
            if model.locations[id].end == id + 1 {
                continue;
            }
            let matters = |&l: &LocationId| !witnessed.contains(&id) || self.of[l] == self.of[id];
            let children = model.children(id).filter(matters);
            let mut inside: Vec<_> = children.flat_map(|l| self.deciding(l)).collect();
            inside.sort_unstable();
            inside.dedup();
            if self.of[id].is_none()
                && let Some(&lasting) = inside.iter().find(|&&r| self.never_empties(model, r))
            {
                inside = vec![lasting];
            }
            if inside[..] != self.of[id].map(RegionId).as_slice()[..] {
                self.deciders.insert(id, inside);
            }
        }
    }

    /// Whether a whole unit always has a location marked.
    fn never_empties(&self, model: &Model, id: RegionId) -> bool {
        let Region { threads, shared, outer, .. } = &self.all[id];
        let mut stepper = Stepper::new(model, Follow::Likeliest(MEASURED_STATES));
        shared.is_empty()
            && outer.is_none()
            && threads
                .iter()
                .all(|&l| model.locations[l].parent == model.locations[threads[0]].parent)
            && !ends(model, threads)
            && stepper.start(threads).iter().all(|(marking, _)| !marking.is_empty())
            && !stepper.truncated
    }
}

/// The children of a composite, grouped by the one start target from which they can be reached.
/// A child that several reach, or none, is in no group.
fn threads_of(model: &Model, composite: LocationId) -> Vec<Vec<LocationId>> {
    const SEVERAL: usize = usize::MAX;
    let is_child = |&l: &LocationId| model.locations[l].parent == Some(composite);
    let child_of = |target| model.ancestry(target).find(is_child);
    let mut pending = Vec::new();
    for start in &model.locations[composite].starts {
        let first = pending.len();
        for child in targets(start).filter_map(child_of) {
            pending.push((child, if is_certain(start) { pending.len() } else { first }));
        }
    }
    let mut threads = vec![Vec::new(); pending.len()];
    let mut thread_of = std::collections::BTreeMap::new();
    while let Some((child, thread)) = pending.pop() {
        let thread = match thread_of.get(&child) {
            None => thread,
            Some(&known) if known == thread || known == SEVERAL => continue,
            Some(_) => SEVERAL,
        };
        thread_of.insert(child, thread);
        pending.extend(exits(model, child).filter_map(child_of).map(|next| (next, thread)));
    }
    for (child, thread) in thread_of.into_iter().filter(|&(_, thread)| thread != SEVERAL) {
        threads[thread].push(child);
    }
    threads.retain(|thread| !thread.is_empty());
    threads
}

/// The smallest thread that is marked whenever any other is. Left in the composite's own region,
/// it spares that region from asking all the others whether the composite is marked.
fn witness(model: &Model, composite: LocationId, threads: &[Vec<LocationId>]) -> Option<usize> {
    let inside = |thread: &[LocationId], l| thread.iter().any(|&t| model.subtree(t).contains(&l));
    let body = model.parts[model.locations[composite].part].body;
    let entered_from_outside = model.subtree(body).any(|from| {
        let location = &model.locations[from];
        let starts = location.starts.iter().filter(|_| from != composite);
        let mut entered =
            location.rules.iter().map(|rule| &rule.draw).chain(starts).flat_map(targets);
        let in_threads = |l| threads.iter().any(|thread| inside(thread, l));
        entered.any(in_threads) && !in_threads(from)
    });
    let lasts = |thread: &[LocationId]| {
        let started = model.locations[composite].starts.iter().any(|start| {
            always_enters(start)
                && start.iter().all(|outcome| outcome.targets.iter().any(|&l| inside(thread, l)))
        });
        let mut covered = thread.iter().flat_map(|&l| &model.locations[model.subtree(l)]);
        let single = covered.all(|l| l.starts.len() <= 1 && targets_one(&l.starts));
        started && single && !ends(model, thread) && !escapes(model, thread)
    };
    let size = |at: &usize| threads[*at].iter().map(|&l| model.subtree(l).len()).sum::<usize>();
    (0..threads.len()).filter(|&at| !entered_from_outside && lasts(&threads[at])).min_by_key(size)
}

fn targets_one(draws: &[crate::model::Draw]) -> bool {
    draws.iter().flatten().all(|outcome| outcome.targets.len() == 1)
}

/// The targets of all the rules in a location and inside it.
fn exits(model: &Model, location: LocationId) -> impl Iterator<Item = LocationId> + '_ {
    let rules = model.locations[model.subtree(location)].iter().flat_map(|inner| &inner.rules);
    rules.flat_map(|rule| targets(&rule.draw))
}

fn escapes(model: &Model, threads: &[LocationId]) -> bool {
    let outside = |target| !threads.iter().any(|&thread| model.subtree(thread).contains(&target));
    threads.iter().flat_map(|&thread| exits(model, thread)).any(outside)
}

fn ends(model: &Model, threads: &[LocationId]) -> bool {
    let covered = threads.iter().flat_map(|&thread| &model.locations[model.subtree(thread)]);
    let mut outcomes = covered.flat_map(|location| &location.rules).flat_map(|rule| &rule.draw);
    outcomes.any(|outcome| outcome.targets.is_empty())
}
