//! The belief as a circuit in the model's own terms, and back.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use super::edge::Class;
use super::leaf::{self, Histogram, Onsets, State, StateId};
use super::table::{Key, Table};
use super::tuning::{ADOPTED_TERMS, MAX_CLASSES};
use super::{Node, Role, TreeFilter};
use crate::compiler::tree::{Kind, NodeId};
use crate::estimator::cost::Merge;
use crate::estimator::past::Stretch;
use crate::estimator::snapshot::{
    self as saved, AGE, BLAMED, Circuit, Cleared, NOTICED, Onset, Present, Snapshot, Weights,
};
use crate::model::{LocationId, Notice};

/// Circuit nodes over threads that do not overlap, sorted.
type Term = Vec<usize>;
type Weighted<T> = IndexMap<T, f64, FxBuildHasher>;

impl TreeFilter {
    pub fn into_snapshot(mut self) -> Snapshot {
        (0..self.state.nodes.len()).for_each(|id| self.catch_up(NodeId::new(id)));
        let state = &self.state;
        let row = state.row.clone().filter(|_| state.behind && state.passes > 1);
        let step = state.passes.saturating_sub(1 + u64::from(row.is_some()));
        let mut snapshot = Snapshot {
            step,
            rows: row.into_iter().map(|row| (row, 1)).collect(),
            ..Snapshot::default()
        };
        if step == 0 {
            return snapshot;
        }
        // By node and class, what is below it.
        let mut below: Vec<BTreeMap<Class, saved::NodeId>> = Vec::new();
        for (id, Node { table, role, .. }) in (0..).map(NodeId).zip(&state.nodes) {
            let mut ways = BTreeMap::<Class, Vec<(f64, saved::NodeId)>>::new();
            let entries =
                table.listed.iter().chain(table.promoted.iter().filter(|_| !state.behind));
            for (key, weight) in entries.map(|&entry| (table.keys[entry], table.weights[entry])) {
                let children = match role {
                    Role::Leaf(_) => Some(self.describe(id, key, step, &mut snapshot.belief)),
                    Role::Join(join) => {
                        let classes = join.children.iter().zip([key.left as Class, key.right]);
                        classes.map(|(&child, class)| below[child].get(&class).copied()).collect()
                    }
                };
                let given = libm::log(weight * state.edges[id].rarity[usize::from(key.own)]);
                if let Some(children) = children.filter(|_| given.is_finite()) {
                    ways.entry(key.own)
                        .or_default()
                        .push((given, snapshot.belief.push(saved::Node::All(children))));
                }
            }
            below.push(
                ways.into_iter()
                    .map(|(class, ways)| (class, snapshot.belief.push(saved::Node::Any(ways))))
                    .collect(),
            );
        }
        let log_weight = if state.behind && !state.unstepped {
            state.weight_before
        } else {
            state.stepped_weight
        };
        let roots = below.last().into_iter().flatten().map(|(_, &root)| (log_weight, root));
        snapshot.belief.push(saved::Node::Any(roots.collect()));
        let faults = self.leaves().flat_map(|(_, leaf)| &leaf.faults);
        let (book, ages) =
            (&self.casebook, faults.map(|fault| (fault.location, fault.age)).collect());
        let noticed = book.noticed.iter().map(|(&fault, &step)| (fault, step as f64)).collect();
        let blamed = book.leader.iter().map(|&fault| (fault, 1.0)).collect();
        snapshot.numbers =
            [(AGE.into(), ages), (NOTICED.into(), noticed), (BLAMED.into(), blamed)].into();
        Snapshot { exact: state.exact, pruned: self.error(), ..snapshot }
    }

    /// Adds a circuit leaf for each region of an entry's state.
    fn describe(
        &self,
        id: NodeId,
        key: Key,
        step: u64,
        circuit: &mut Circuit,
    ) -> Vec<saved::NodeId> {
        let (model, tree, leaf) = (self.plan.model(), self.plan.tree(), self.leaf(id));
        let Kind::Leaf(plan) = &tree.nodes[id].kind else { return Vec::new() };
        let present = |&fault: &LocationId| {
            let histogram = leaf
                .dates
                .onsets
                .get(self.place_of(fault).1)
                .map(|(_, onsets)| onsets.of_entry(key, step));
            let bins = histogram.filter(|bins| bins.iter().any(|bin| bin.2 > 0.0));
            let bins =
                bins.map(|bins| bins.iter().map(|&(first, _, weight)| (first, weight)).collect());
            Present { fault, onset: Onset::Spread(bins.unwrap_or(vec![(0, 1.0)])) }
        };
        let regions = plan.regions.iter().zip(leaf.moves.states[key.left as usize].chunks(1));
        let describe = |(&region, own): (&crate::compiler::tree::RegionId, _)| {
            let shared = &tree.regions.all[region].shared;
            let is_whole = |l: LocationId| {
                tree.regions.of[l] == Some(region.0)
                    && !shared.iter().any(|s| model.subtree(l).contains(s))
            };
            let outermost =
                |&l: &LocationId| is_whole(l) && !model.locations[l].parent.is_some_and(is_whole);
            let (marked, book) = (leaf::marking(model, own), &self.casebook);
            let ended = |stretch: &&Stretch| {
                tree.regions.of[stretch.fault] == Some(region.0)
                    && !model.is_marked(&marked, stretch.fault)
            };
            let cleared = |&Stretch { fault, since, until }| {
                Some(Cleared { fault, since, until: until.filter(|&until| until <= step)? })
            };
            circuit.push(saved::Node::Leaf(saved::Leaf {
                threads: tree.regions.locations(model, region).filter(outermost).collect(),
                present: model.faults_in(&marked).iter().map(present).collect(),
                cleared: book.cleared.values().filter(ended).filter_map(cleared).collect(),
                marked: marked.to_vec(),
            }))
        };
        regions.map(describe).collect()
    }

    /// Lays a circuit on the tree, from the root down. A class stands for a term of the circuit
    /// nodes that are wholly below its edge, so what is independent in the circuit stays so.
    pub fn adopt(&mut self, snapshot: &Snapshot) {
        let snapshot = &*snapshot.as_sums(&self.plan);
        let mut layout = Layout::new(self, &snapshot.belief);
        let root = snapshot.belief.nodes.len() - 1;
        let mut classes = vec![Weighted::<Term>::default(); self.state.nodes.len()];
        classes.last_mut().into_iter().for_each(|top| _ = top.insert(vec![root], 1.0));
        for id in (0..classes.len()).rev().map(NodeId::new) {
            let own = std::mem::take(&mut classes[id]);
            let rarity: Vec<f64> = own.values().map(|mass| 1.0 / mass).collect();
            let edge = &mut self.state.edges[id];
            (edge.rarity, edge.next_rarity) = (rarity.clone(), rarity);
            let Role::Join(join) = &self.state.nodes[id].role else {
                let terms = layout.expand(own, |_| true);
                self.adopt_leaf(id, terms, snapshot);
                continue;
            };
            let [left, right] = join.children;
            let scopes = layout.scopes.clone();
            let terms =
                layout.expand(own, |node| scopes[node][0] <= left.0 && left.0 < scopes[node][1]);
            let sides = |term: &Term| {
                let side = |has: &dyn Fn([u32; 2]) -> bool| {
                    term.iter().copied().filter(|&node| has(scopes[node])).collect::<Term>()
                };
                [side(&|[first, _]| first <= left.0), side(&|[_, last]| last > left.0)]
            };
            let mut entries = Weighted::<Key>::default();
            for ((class, term), weight) in terms {
                let [on_left, on_right] = sides(&term);
                let has_room = |child: NodeId, term: &Term| {
                    classes[child].len() < MAX_CLASSES || classes[child].contains_key(term)
                };
                if !has_room(left, &on_left) || !has_room(right, &on_right) {
                    layout.whole = false;
                    continue;
                }
                let [l, r] = [(left, on_left), (right, on_right)].map(|(child, term)| {
                    let entry = classes[child].entry(term);
                    let class = entry.index();
                    *entry.or_default() += weight;
                    class
                });
                *entries
                    .entry(Key { own: class, left: l as u32, right: r as Class })
                    .or_default() += weight;
            }
            self.state.nodes[id].table = Table::new(entries);
        }
        let state = &mut self.state;
        state.stale = (0..state.nodes.len()).map(NodeId::new).collect();
        state.exact &= layout.whole && snapshot.is_exact_for(Weights::Sums);
        (state.passes, state.stepped_weight, state.dropped) =
            (snapshot.step + 1, layout.totals[root], snapshot.pruned);
        let numbers = |name: &str| snapshot.numbers.get(name).into_iter().flatten().copied();
        let book = &mut self.casebook;
        book.noticed = numbers(NOTICED).map(|(fault, step)| (fault, step as u64)).collect();
        book.leader = numbers(BLAMED).map(|(fault, _)| fault).collect();
        for story in snapshot.likeliest(self.plan.model(), 1).0 {
            let ended = story.past.stretches().iter().filter(|stretch| stretch.until.is_some());
            book.cleared.extend(ended.map(|&stretch| (stretch.fault, stretch)));
        }
    }

    fn adopt_leaf(&mut self, id: NodeId, terms: Weighted<(Class, Term)>, snapshot: &Snapshot) {
        let (model, tree) = (self.plan.model(), self.plan.tree());
        let (Node { table, role: Role::Leaf(leaf), .. }, Kind::Leaf(plan)) =
            (&mut self.state.nodes[id], &tree.nodes[id].kind)
        else {
            return;
        };
        let mut entries = Weighted::<Key>::default();
        let mut onsets = vec![IndexMap::<Key, Histogram>::default(); leaf.faults.len()];
        for ((own, term), weight) in terms {
            let parts = term.iter().filter_map(|&node| match &snapshot.belief.nodes[node] {
                saved::Node::Leaf(part) => Some(part),
                _ => None,
            });
            let marking = |&region: &crate::compiler::tree::RegionId| {
                let marked = parts.clone().flat_map(|part| &part.marked).copied();
                let shared =
                    tree.regions.all[region].shared.iter().map(|&l| Notice::Stayed(l).code(model));
                let mut marking: crate::model::Marking = marked
                    .filter(|&l| tree.regions.of[l] == Some(region.0))
                    .chain(shared)
                    .collect();
                marking.sort_unstable();
                marking
            };
            let state: State = plan.regions.iter().map(marking).collect();
            let StateId(left) = leaf.moves.state(&state);
            let key = Key { own, left, right: 0 };
            *entries.entry(key).or_default() += weight;
            for Present { fault, onset } in parts.flat_map(|part| &part.present) {
                if let Some(nth) = leaf.faults.iter().position(|own| own.location == *fault) {
                    onsets[nth].entry(key).or_default().extend(ranges(
                        onset,
                        snapshot.step,
                        weight,
                    ));
                }
            }
        }
        *table = Table::new(entries);
        let ages = snapshot.numbers.get(AGE).map_or(&[][..], Vec::as_slice);
        for fault in &mut leaf.faults {
            fault.resume(ages.iter().find(|age| age.0 == fault.location).map_or(0.0, |age| age.1));
        }
        for ((_, own), rows) in leaf.dates.onsets.iter_mut().zip(onsets) {
            *own = Onsets::of(rows.into_iter().collect(), snapshot.step);
        }
    }
}

/// An onset as ranges of steps whose weights add up to `weight`.
fn ranges(onset: &Onset, now: u64, weight: f64) -> Histogram {
    match onset {
        Onset::At(step) => vec![(*step, step + 1, weight)],
        Onset::Spread(bins) => {
            let total: f64 = bins.iter().map(|bin| bin.1).sum();
            let ends = bins.iter().skip(1).map(|bin| bin.0.min(now + 1)).chain([now + 1]);
            let all = bins
                .iter()
                .zip(ends)
                .map(|(&(first, share), end)| (first, end, weight * share / total));
            all.filter(|range| range.0 < range.1 && range.2 > 0.0).collect()
        }
    }
}

/// A circuit, with what is needed to lay it on a tree.
struct Layout<'a> {
    circuit: &'a Circuit,
    /// By circuit node, the first and the last of the tree's leaves that it says anything of.
    scopes: std::rc::Rc<[[u32; 2]]>,
    /// By circuit node, the log of its total weight.
    totals: Vec<f64>,
    /// Whether nothing has been left out.
    whole: bool,
}

impl<'a> Layout<'a> {
    fn new(filter: &TreeFilter, circuit: &'a Circuit) -> Self {
        let (model, regions) = (filter.plan.model(), &filter.plan.tree().regions);
        let (mut scopes, mut totals) = (Vec::<[u32; 2]>::new(), Vec::<f64>::new());
        let span = |scopes: &mut dyn Iterator<Item = [u32; 2]>| {
            scopes.fold([u32::MAX, 0], |a, b| [a[0].min(b[0]), a[1].max(b[1])])
        };
        for node in &circuit.nodes {
            let (scope, total) = match node {
                saved::Node::Leaf(leaf) => {
                    let covered = leaf.threads.iter().flat_map(|&thread| model.subtree(thread));
                    (
                        span(&mut covered.filter_map(|l| {
                            Some([filter.places.homes[regions.of[l]? as usize].0; 2])
                        })),
                        0.0,
                    )
                }
                saved::Node::All(children) => (
                    span(&mut children.iter().map(|child| scopes[child.0])),
                    children.iter().map(|child| totals[child.0]).sum(),
                ),
                saved::Node::Any(ways) => {
                    let costs = ways.iter().map(|(weight, child)| -(weight + totals[child.0]));
                    (span(&mut ways.iter().map(|way| scopes[way.1.0])), -Merge::Sum.all(costs))
                }
            };
            scopes.push(scope);
            totals.push(total);
        }
        Self { circuit, scopes: scopes.into(), totals, whole: true }
    }

    /// Multiplies out the sums and products that pass a test in each class's term, heaviest first.
    fn expand(
        &mut self,
        classes: Weighted<Term>,
        opens: impl Fn(usize) -> bool,
    ) -> Weighted<(Class, Term)> {
        let mut terms: Weighted<_> =
            (0..).zip(classes).map(|(class, (term, mass))| ((class, term), mass)).collect();
        let is_open = |&node: &usize| {
            opens(node) && !matches!(self.circuit.nodes[node], saved::Node::Leaf(_))
        };
        while terms.keys().any(|(_, term)| term.iter().any(is_open)) {
            let mut next = Weighted::default();
            for ((class, mut term), weight) in terms {
                let opened = term.iter().rposition(is_open).map(|at| term.remove(at));
                let ways = match opened.map(|node| (node, &self.circuit.nodes[node])) {
                    Some((_, saved::Node::All(children))) => vec![(1.0, &children[..])],
                    Some((node, saved::Node::Any(ways))) => {
                        let share = |(own, child): &(f64, saved::NodeId)| {
                            libm::exp(own + self.totals[child.0] - self.totals[node])
                        };
                        ways.iter().map(|way| (share(way), std::slice::from_ref(&way.1))).collect()
                    }
                    _ => vec![(1.0, &[][..])],
                };
                for (share, children) in ways.into_iter().filter(|way| weight * way.0 > 1e-100) {
                    let added = children
                        .iter()
                        .map(|child| child.0)
                        .filter(|&child| self.scopes[child][0] != u32::MAX);
                    let mut term: Term = term.iter().copied().chain(added).collect();
                    term.sort_unstable();
                    *next.entry((class, term)).or_default() += weight * share;
                }
            }
            next.sort_by(|_, a: &f64, _, b| b.total_cmp(a));
            self.whole &= next.len() <= ADOPTED_TERMS;
            next.truncate(ADOPTED_TERMS);
            terms = next;
        }
        terms
    }
}
