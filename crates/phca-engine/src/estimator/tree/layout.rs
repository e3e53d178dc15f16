//! Between a tree's tables and a checkpoint's circuit, which may have come from any method.

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use super::Places;
use super::leaf::{self, State};
use super::tuning::ADOPTED_TERMS;
use crate::Plan;
use crate::compiler::tree::{Kind, NodeId, RegionId};
use crate::estimator::cost::Merge;
use crate::estimator::past::Stretch;
use crate::estimator::snapshot::{self as saved, Circuit, Cleared, Onset, Present};
use crate::model::{LocationId, Marking, Notice};

/// Circuit nodes over threads that do not overlap, sorted.
type Term = Vec<usize>;
type Costs<T> = IndexMap<T, f64, FxBuildHasher>;

/// A circuit laid on the tree. A class stands for a term of the circuit nodes that are wholly below
/// its edge, so what is independent in the circuit stays so.
pub struct Layout<'a> {
    /// By node of the tree.
    pub nodes: Vec<Laid<'a>>,
    /// The cost of the whole circuit. All others are above this.
    pub cost: f64,
    /// Whether nothing has been left out.
    pub is_whole: bool,
    circuit: &'a Circuit,
    merge: Merge,
    /// By circuit node, the first and the last of the tree's leaves that it says anything of.
    scopes: std::rc::Rc<[[u32; 2]]>,
    /// By circuit node, its cost.
    totals: Vec<f64>,
}

/// One node's table.
#[derive(Default)]
pub struct Laid<'a> {
    /// By class, its cost.
    pub classes: Vec<f64>,
    /// Each with its class and its cost.
    pub entries: Vec<(usize, Below<'a>, f64)>,
}

pub enum Below<'a> {
    Classes([usize; 2]),
    /// A leaf's state, with the circuit's leaves that make it up.
    Leaves(State, Vec<&'a saved::Leaf>),
}

impl<'a> Layout<'a> {
    /// Lays a circuit from the root down, with at most so many classes on an edge.
    pub fn new(
        plan: &Plan,
        places: &Places,
        circuit: &'a Circuit,
        merge: Merge,
        most: usize,
    ) -> Self {
        let (mut layout, nodes) = (Self::measure(plan, places, circuit, merge), &plan.tree().nodes);
        let mut classes = vec![Costs::<Term>::default(); nodes.len()];
        classes[nodes.len() - 1].insert(vec![circuit.nodes.len() - 1], 0.0);
        for (id, node) in nodes.iter().enumerate().rev() {
            let own = std::mem::take(&mut classes[id]);
            let mut laid = Laid { classes: own.values().copied().collect(), entries: Vec::new() };
            match &node.kind {
                Kind::Leaf(leaf) => {
                    for ((class, term), cost) in layout.expand(own, |_| true) {
                        laid.entries.push((class, layout.leaves(plan, &leaf.regions, &term), cost));
                    }
                }
                &Kind::Join { children: children @ [left, _], .. } => {
                    let scopes = layout.scopes.clone();
                    let spans = |node: usize| scopes[node][0] <= left.0 && left.0 < scopes[node][1];
                    let mut entries = Costs::default();
                    for ((class, term), cost) in layout.expand(own, spans) {
                        let (a, b) = term.iter().partition(|&&node| scopes[node][0] <= left.0);
                        let mut sides: [Term; 2] = [a, b];
                        sides[1].extend(sides[0].clone().into_iter().filter(|&node| spans(node)));
                        sides[1].sort_unstable();
                        let has_room = |(&child, term): (&NodeId, &Term)| {
                            classes[child].len() < most || classes[child].contains_key(term)
                        };
                        if !children.iter().zip(&sides).all(has_room) {
                            layout.is_whole = false;
                            continue;
                        }
                        let [on_left, on_right] = sides;
                        let below = [(children[0], on_left), (children[1], on_right)]
                            .map(|(child, term)| add(&mut classes[child], term, cost, merge));
                        add(&mut entries, (class, below), cost, merge);
                    }
                    let entry = |((class, below), cost)| (class, Below::Classes(below), cost);
                    laid.entries.extend(entries.into_iter().map(entry));
                }
            }
            layout.nodes.push(laid);
        }
        layout.nodes.reverse();
        layout
    }

    fn measure(plan: &Plan, places: &Places, circuit: &'a Circuit, merge: Merge) -> Self {
        let (model, regions) = (plan.model(), &plan.tree().regions);
        let (mut scopes, mut totals) = (Vec::<[u32; 2]>::new(), Vec::<f64>::new());
        let span = |scopes: &mut dyn Iterator<Item = [u32; 2]>| {
            scopes.fold([u32::MAX, 0], |a, b| [a[0].min(b[0]), a[1].max(b[1])])
        };
        for node in &circuit.nodes {
            let (scope, total) = match node {
                saved::Node::Leaf(leaf) => {
                    let covered = leaf.threads.iter().flat_map(|&thread| model.subtree(thread));
                    let home = |at: usize| Some([places.homes[regions.of[at]? as usize].0; 2]);
                    (span(&mut covered.filter_map(home)), 0.0)
                }
                saved::Node::All(children) => (
                    span(&mut children.iter().map(|child| scopes[child.0])),
                    children.iter().map(|child| totals[child.0]).sum(),
                ),
                saved::Node::Any(ways) => (
                    span(&mut ways.iter().map(|way| scopes[way.1.0])),
                    merge.all(ways.iter().map(|(weight, child)| totals[child.0] - weight)),
                ),
            };
            scopes.push(scope);
            totals.push(total);
        }
        let (cost, scopes) = (totals.last().copied().unwrap_or(0.0), scopes.into());
        Self { nodes: Vec::new(), cost, is_whole: true, circuit, merge, scopes, totals }
    }

    /// Multiplies out the sums and products that pass a test in each class's term, cheapest first.
    fn expand(
        &mut self,
        classes: Costs<Term>,
        opens: impl Fn(usize) -> bool,
    ) -> Costs<(usize, Term)> {
        let mut terms: Costs<_> =
            (0..).zip(classes).map(|(class, (term, cost))| ((class, term), cost)).collect();
        let is_open = |&node: &usize| {
            opens(node) && !matches!(self.circuit.nodes[node], saved::Node::Leaf(_))
        };
        while terms.keys().any(|(_, term)| term.iter().any(is_open)) {
            let mut next = Costs::default();
            for ((class, mut term), cost) in terms {
                let opened = term.iter().rposition(is_open).map(|at| term.remove(at));
                let ways = match opened.map(|node| (node, &self.circuit.nodes[node])) {
                    Some((_, saved::Node::All(children))) => vec![(0.0, &children[..])],
                    Some((node, saved::Node::Any(ways))) => {
                        let extra = |(weight, child): &(f64, saved::NodeId)| {
                            (self.totals[child.0] - weight) - self.totals[node]
                        };
                        ways.iter().map(|way| (extra(way), std::slice::from_ref(&way.1))).collect()
                    }
                    _ => vec![(0.0, &[][..])],
                };
                for (extra, children) in ways {
                    let added = children.iter().map(|child| child.0);
                    let added = added.filter(|&child| self.scopes[child][0] != u32::MAX);
                    let mut term: Term = term.iter().copied().chain(added).collect();
                    term.sort_unstable();
                    add(&mut next, (class, term), cost + extra, self.merge);
                }
            }
            next.sort_by(|_, a, _, b| a.total_cmp(b));
            self.is_whole &= next.len() <= ADOPTED_TERMS;
            next.truncate(ADOPTED_TERMS);
            terms = next;
        }
        terms
    }

    /// The state that a term of the circuit's leaves gives some regions.
    fn leaves(&self, plan: &Plan, regions: &[RegionId], term: &Term) -> Below<'a> {
        let (model, all, circuit) = (plan.model(), &plan.tree().regions, self.circuit);
        let leaf = |&node: &usize| match &circuit.nodes[node] {
            saved::Node::Leaf(part) => Some(part),
            _ => None,
        };
        let parts: Vec<_> = term.iter().filter_map(leaf).collect();
        let marking = |&region: &RegionId| {
            let marked = parts.iter().flat_map(|part| &part.marked).copied();
            let shared = all.all[region].shared.iter().map(|&at| Notice::Stayed(at).code(model));
            let mut marking: Marking =
                marked.filter(|&at| all.of[at] == Some(region.0)).chain(shared).collect();
            marking.sort_unstable();
            marking
        };
        Below::Leaves(regions.iter().map(marking).collect(), parts)
    }
}

/// Merges a cost into a key's, and returns the key's index.
fn add<T: std::hash::Hash + Eq>(costs: &mut Costs<T>, key: T, cost: f64, merge: Merge) -> usize {
    let entry = costs.entry(key);
    let index = entry.index();
    entry.and_modify(|known| *known = merge.costs(*known, cost)).or_insert(cost);
    index
}

/// Adds a circuit leaf for each region of a leaf's state, with the `stretches` that have ended.
pub fn describe(
    plan: &Plan,
    (id, state): (NodeId, &State),
    onset: impl Fn(LocationId) -> Onset,
    stretches: &[Stretch],
    circuit: &mut Circuit,
) -> Vec<saved::NodeId> {
    let (model, regions) = (plan.model(), &plan.tree().regions);
    let Kind::Leaf(leaf) = &plan.tree().nodes[id].kind else { return Vec::new() };
    let describe = |(&region, own): (&RegionId, _)| {
        let shared = &regions.all[region].shared;
        let is_whole = |at: LocationId| {
            regions.of[at] == Some(region.0)
                && !shared.iter().any(|s| model.subtree(at).contains(s))
        };
        let outermost =
            |&at: &LocationId| is_whole(at) && !model.locations[at].parent.is_some_and(is_whole);
        let marked = leaf::marking(model, own);
        let cleared = |&Stretch { fault, since, until }| {
            let is_own = regions.of[fault] == Some(region.0) && !model.is_marked(&marked, fault);
            Some(Cleared { fault, since, until: until.filter(|_| is_own)? })
        };
        let present = |&fault: &LocationId| Present { fault, onset: onset(fault) };
        circuit.push(saved::Node::Leaf(saved::Leaf {
            threads: regions.locations(model, region).filter(outermost).collect(),
            present: model.faults_in(&marked).iter().map(present).collect(),
            cleared: stretches.iter().filter_map(cleared).collect(),
            marked: marked.to_vec(),
        }))
    };
    leaf.regions.iter().zip(state.chunks(1)).map(describe).collect()
}
