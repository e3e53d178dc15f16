//! Dijkstra's search over the sets of states that the plant may be in.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::rc::Rc;

use indexmap::{IndexMap, IndexSet};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::{Luck, TIE, Task, Verdict};
use crate::estimator::combinations::combinations;
use crate::model::{SignalId, Value};
use crate::recovery::plant::State;
use crate::recovery::probe;
use crate::recovery::system::{Outcomes, Sent, System, state_in};
use crate::solver::{Sat, Variable, Work};

/// A state with more next states than this is left to the solver.
const MOST_SUCCESSORS: usize = 256;

/// Pairs of a start and a state that it may have led to, sorted.
type Node = Vec<(usize, usize)>;

/// The step that leaves a node with the commands at some place in their order. Those after it
/// cost no less, so each is queued only once the one before has been tried.
#[derive(PartialEq, Eq, PartialOrd, Ord, Clone, Copy)]
struct Edge {
    /// In ties, from the start.
    cost: u64,
    length: usize,
    node: usize,
    commands: usize,
}

/// All that can come of one step.
#[derive(Default)]
struct Successors {
    states: Vec<usize>,
    danger: bool,
    /// Whether the goal can be false, and true.
    goal: [bool; 2],
}

pub struct Exhaustive<'a> {
    task: Task<'a>,
    sat: Sat,
    shown: Vec<Variable>,
    /// The sets of commands, cheapest first, and those that have been listed.
    unlisted: Box<dyn Iterator<Item = (u64, Sent)> + 'a>,
    listed: Vec<(u64, Sent)>,
    states: IndexSet<State, FxBuildHasher>,
    /// By a state, some commands, and whether only usual outcomes count.
    successors: FxHashMap<(usize, usize, bool), Rc<Successors>>,
    /// Each node, with the edge that first led to it.
    nodes: IndexMap<Node, Option<Edge>, FxBuildHasher>,
    queue: BinaryHeap<Reverse<Edge>>,
    is_too_wide: bool,
}

/// Every command that can be sent, cheapest first.
pub struct Orders {
    costs: Vec<f64>,
    orders: Vec<(SignalId, Value)>,
}

impl Orders {
    pub fn of(system: &System) -> Self {
        let each = system.commands.iter().flat_map(|command| {
            command.orders().map(|(value, cost)| (cost, (command.signal, value as Value)))
        });
        let mut all: Vec<_> = each.collect();
        all.sort_by(|a, b| a.0.total_cmp(&b.0));
        let (costs, orders) = all.into_iter().unzip();
        Self { costs, orders }
    }

    pub fn len(&self) -> usize {
        self.orders.len()
    }

    fn sets(&self) -> impl Iterator<Item = (u64, Sent)> {
        let order = |pick: u32| self.orders[pick as usize];
        let sets = combinations(&self.costs, f64::INFINITY, move |a, b| order(a).0 != order(b).0);
        sets.map(move |(_, picks)| {
            let mut sent: Sent = picks.iter().copied().map(order).collect();
            sent.sort_unstable();
            let ties =
                picks.iter().map(|&pick| libm::round(self.costs[pick as usize] / TIE) as u64);
            (ties.sum(), sent)
        })
    }
}

impl<'a> Exhaustive<'a> {
    pub fn new(task: Task<'a>, orders: &'a Orders) -> Self {
        let system = task.system;
        let mut shown: Vec<_> =
            system.next.iter().zip(&system.now).filter(|(a, b)| a != b).map(|(a, _)| *a).collect();
        shown.extend([system.goal, system.danger].map(probe::flag));
        Self {
            task,
            sat: Sat::of(&system.problem),
            shown,
            unlisted: Box::new(orders.sets()),
            listed: Vec::new(),
            states: IndexSet::default(),
            successors: FxHashMap::default(),
            nodes: IndexMap::default(),
            queue: BinaryHeap::new(),
            is_too_wide: false,
        }
    }

    /// Searches on from where the last call stopped.
    pub fn run(&mut self, work: &mut Work) -> Verdict {
        if self.nodes.is_empty() {
            self.listed.extend(self.unlisted.next());
            let first = self.first();
            if self.reach(first, None, work) {
                return Verdict::Found(Vec::new(), true);
            }
        }
        while !self.is_too_wide && work.spend(1) {
            let Some(Reverse(edge)) = self.queue.pop() else { return Verdict::Impossible };
            if self.listed.len() == edge.commands + 1 {
                self.listed.extend(self.unlisted.next());
            }
            if let Some((dearer, _)) = self.listed.get(edge.commands + 1) {
                let cost = (edge.cost - self.listed[edge.commands].0).saturating_add(*dearer);
                self.queue.push(Reverse(Edge { cost, commands: edge.commands + 1, ..edge }));
            }
            if let Some((next, _)) = self.step(edge.node, edge.commands, work)
                && self.reach(next, Some(edge), work)
            {
                let back = std::iter::successors(Some(edge), |edge| self.nodes[edge.node]);
                let mut steps: Vec<_> =
                    back.map(|edge| self.listed[edge.commands].1.clone()).collect();
                steps.reverse();
                return Verdict::Found(steps, true);
            }
        }
        Verdict::Unknown
    }

    /// In place of a search, one walk that sends each of some commands as soon as that is safe and
    /// changes anything. It takes no longer over a long delay than the plant does.
    pub fn eager(mut self, mut pending: Sent, work: &mut Work) -> Option<Vec<Sent>> {
        let (mut node, mut steps) = (self.first(), Vec::new());
        self.listed.push((0, Sent::new()));
        while work.spend(1) {
            let (at, seen) = self.nodes.insert_full(node, None);
            let (mut next, mut sent) = match self.step(at, 0, work) {
                Some((_, true)) => return Some(steps),
                idle => (idle.map(|(next, _)| next), Sent::new()),
            };
            pending.retain(|&order| {
                let Err(place) = sent.binary_search_by_key(&order.0, |own| own.0) else {
                    return true;
                };
                let more = [&sent[..place], &[order], &sent[place..]].concat();
                self.listed.push((0, more.clone()));
                let tried = self.step(at, self.listed.len() - 1, work).map(|(next, _)| next);
                let acts = tried.is_some() && tried != next;
                if acts {
                    (next, sent) = (tried, more);
                }
                !acts
            });
            node = next.filter(|_| seen.is_none() || !sent.is_empty())?;
            steps.push(sent);
        }
        None
    }

    fn first(&mut self) -> Node {
        let starts = self.task.starts.iter().enumerate();
        let first =
            starts.map(|(at, own)| (self.label(at), self.states.insert_full(own.state.clone()).0));
        let mut first: Node = first.collect();
        first.sort_unstable();
        first.dedup();
        first
    }

    /// Starts need be told apart only if the runs of one might all end.
    fn label(&self, start: usize) -> usize {
        let Task { starts, system, luck, .. } = self.task;
        let alike = starts.iter().position(|other| other.needs_goal == starts[start].needs_goal);
        alike.filter(|_| system.never_stalls && luck == Luck::Every).unwrap_or(start)
    }

    /// Notes a node, and says whether it is new and can be the last.
    fn reach(&mut self, node: Node, by: Option<Edge>, work: &mut Work) -> bool {
        if self.nodes.contains_key(&node) {
            return false;
        }
        let node = self.nodes.insert_full(node, by).0;
        let (cost, length) = by.map_or((0, 0), |edge| (edge.cost, edge.length));
        self.queue.push(Reverse(Edge { cost, length: length + 1, node, commands: 0 }));
        self.step(node, 0, work).is_some_and(|(_, reached)| reached)
    }

    /// The next node, and whether this one has the goal, unless the step is unsafe or cannot be taken.
    fn step(&mut self, node: usize, commands: usize, work: &mut Work) -> Option<(Node, bool)> {
        let pairs = self.nodes.get_index(node)?.0.clone();
        let Task { starts, luck, .. } = self.task;
        let lucky = starts.iter().position(|start| start.needs_goal);
        let (mut next, mut always, mut once) = (Node::new(), true, false);
        work.spend(pairs.len() as u64 / 8);
        for own in pairs.chunk_by(|a, b| a.0 == b.0) {
            let (start, before) = (own[0].0, next.len());
            for &(_, state) in own {
                let is_usual = luck == Luck::Usual && starts[start].needs_goal;
                let successors = self.successors((state, commands, is_usual), work);
                if successors.danger || self.is_too_wide {
                    return None;
                }
                always &= !(successors.goal[0] && starts[start].needs_goal);
                once |= successors.goal[1] && Some(start) == lucky;
                next.extend(successors.states.iter().map(|&state| (start, state)));
            }
            if next.len() == before {
                return None;
            }
        }
        next.sort_unstable();
        next.dedup();
        Some((next, if luck == Luck::One { once } else { always }))
    }

    fn successors(&mut self, key: (usize, usize, bool), work: &mut Work) -> Rc<Successors> {
        let (state, commands, is_usual) = key;
        if let Some(known) = self.successors.get(&key) {
            return known.clone();
        }
        let (system, mut found) = (self.task.system, Successors::default());
        let outcomes = if is_usual { Outcomes::Usual } else { Outcomes::All };
        let given = system.inputs(&self.states[state], &self.listed[commands].1, outcomes);
        self.is_too_wide |=
            !probe::each(&mut self.sat, &given, &self.shown, MOST_SUCCESSORS, |solution| {
                work.spend(system.effort() * (1 + found.states.len().min(4) as u64));
                found.states.push(self.states.insert_full(state_in(solution, &system.next)).0);
                found.danger |= solution.holds(system.danger);
                found.goal[usize::from(solution.holds(system.goal))] = true;
            });
        self.successors.entry(key).or_insert(found.into()).clone()
    }
}
