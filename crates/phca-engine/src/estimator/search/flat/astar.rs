//! Best-first search through the timeline for the cheapest states that fit one more row.
//!
//! A failure is tried only at the step where a conflict calls for it (Williams and Ragno's
//! conflict-directed A*), since one that lay hidden before costs the same. What is found about
//! the rows already taken lasts; what depends on the newest row is this search's own.

use std::collections::BinaryHeap;
use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::checker::Slot;
use super::obstacle::{Obstacle, Obstacles};
use super::timeline::{ArrivalId, Kind, Node, Nodes, Task, Timeline};
use crate::compiler::flat::{Cost, Facts, NEVER, Plant, TIE};
use crate::estimator::budget::Budget;

/// The most nodes that are ever tried at one step, besides the leader's.
const WIDTH: usize = 4096;
/// The work allowed for finding any answers at all, once the cheapest have been given up.
const HURRIED_WORK: u64 = 200_000;
/// The longest list of answers for which more work is allowed.
const LONGEST: usize = 100_000;
/// What a call of the solver counts as, in tasks.
const CALL: u64 = 10;
/// In a hurry, what each step that a node is behind adds to its priority.
const LATENESS: Cost = 1 << 46;
/// Marks the step of a task that is for this search's own nodes.
const OWN: u64 = u64::MAX;

/// What a search is for.
#[derive(Clone, Copy)]
pub struct Goal<'a> {
    pub best: usize,
    /// Answers that tie with the first are wanted too, until there are this many.
    pub ties: usize,
    /// How much more than the first an answer may cost.
    pub slack: Cost,
    /// Whether an answer with one more failure, which fits as it stands, is wanted too.
    pub needless: bool,
    /// The modes in which answers must differ.
    pub distinct: &'a Facts,
    /// The effort allowed if the budget sets no bound, and what each answer adds to it.
    pub work: u64,
    pub work_per_answer: u64,
}

/// What a search found.
#[derive(Clone, Default)]
pub struct Answers {
    /// Cheapest first.
    pub found: Vec<(Facts, Node)>,
    /// Whether the work ran out, so that cheaper answers may have been missed.
    pub hurried: bool,
    /// No answer that costs more than this was wanted.
    pub ceiling: Cost,
    pub has_all_ties: bool,
}

impl Answers {
    /// What the best costs.
    pub fn least(&self) -> Cost {
        self.found.first().map_or(NEVER, |(_, node)| node.cost)
    }
}

pub struct AStar<'a> {
    pub(super) plant: &'a Plant,
    pub(super) line: &'a mut Timeline,
    /// The step of the newest row.
    target: u64,
    /// Its nodes, which take no exits.
    own: Nodes,
    /// Their tasks, and those of the timeline's whose priority depends on the newest row.
    near: BinaryHeap<Task>,
    /// The timeline's tasks that are of no use to this search.
    parked: Vec<Task>,
    /// The newest row's obstacles as seen from each step, going back.
    ahead: Vec<Obstacles>,
    /// Each of those, as far back as it has been taken.
    receding: Vec<(u64, Arc<Obstacle>)>,
    needless: bool,
    hurried: bool,
    spent: u64,
    scratch: Vec<Cost>,
}

impl<'a> AStar<'a> {
    pub fn new(plant: &'a Plant, line: &'a mut Timeline, target: u64) -> Self {
        let (own, near, parked, receding, scratch) = Default::default();
        let ahead = vec![Obstacles::default()];
        Self {
            plant,
            line,
            target,
            own,
            near,
            parked,
            ahead,
            receding,
            needless: true,
            hurried: false,
            spent: 0,
            scratch,
        }
    }

    /// The cheapest states that fit the row in `slot`, starting from a `leader` if one is known.
    pub fn rank(
        mut self,
        slot: Slot,
        leader: Option<&(Facts, Node)>,
        goal: Goal,
        budget: &mut Budget,
    ) -> Answers {
        self.needless = goal.needless;
        if let Some((modes, node)) = leader {
            self.reach(OWN, modes.clone(), *node, node.cost, Kind::Leader);
        }
        self.line.layer(self.target).ids().for_each(|origin| self.admit(origin));
        let (mut found, mut seen) = (Vec::<(Facts, Node)>::new(), FxHashSet::default());
        let (mut allowed, mut ceiling) = (goal.work, NEVER);
        let has_all_ties = loop {
            let is_full = found.len() >= goal.best;
            let tied = found.first().map_or(NEVER, |(_, node)| node.cost + TIE);
            let is_bound = budget.left().is_some() && !self.hurried;
            let is_spent = if is_bound { budget.is_spent() } else { self.spent > allowed };
            if is_full && (found.len() >= goal.ties || is_spent || self.hurried) {
                break !self.hurried && found.last().is_some_and(|(_, node)| node.cost > tied);
            } else if is_spent && self.hurried {
                break false;
            } else if is_spent {
                allowed = self.spent + HURRIED_WORK / if found.is_empty() { 1 } else { 50 };
                self.hurry();
            }
            let Some(task) = self.pop(if is_full { tied } else { ceiling }) else {
                break !self.hurried;
            };
            budget.spend(1);
            let Some((modes, node)) = self.perform(task, Some(slot)) else { continue };
            self.queue_extra(task, 0);
            if seen.insert(modes.among(goal.distinct)) {
                ceiling = ceiling.min(node.cost + goal.slack);
                let earns = found.len() < LONGEST && budget.left().is_none();
                allowed = allowed.saturating_add(goal.work_per_answer * u64::from(earns));
                found.push((modes, node));
            }
        };
        found.sort_by_key(|(_, node)| node.cost);
        found.retain(|(_, node)| node.cost <= ceiling);
        let hurried = self.hurried;
        self.finish();
        Answers { found, hurried, ceiling, has_all_ties }
    }

    /// Brings the cheapest of the old nodes up to the target, until it has enough arrivals.
    pub fn carry(mut self, enough: usize, work: u64) {
        while self.line.layer(self.target).arrivals.len() < enough
            && self.spent < work
            && let Some(task) = self.pop(NEVER)
        {
            self.perform(task, None);
        }
        self.finish();
    }

    fn finish(self) {
        let lasting = self.near.into_iter().chain(self.parked).filter(|task| task.step != OWN);
        self.line.open.extend(lasting.map(|task| Task { priority: task.bound, ..task }));
    }

    /// From here on, takes the latest nodes first, and among them those nearest to an answer.
    fn hurry(&mut self) {
        self.hurried = true;
        let waiting = [std::mem::take(&mut self.near), std::mem::take(&mut self.line.open)];
        waiting.into_iter().flatten().for_each(|task| self.queue(task, task.priority));
    }

    fn pop(&mut self, ceiling: Cost) -> Option<Task> {
        loop {
            let is_near = self.near.peek() >= self.line.open.peek();
            let heap = if is_near { &mut self.near } else { &mut self.line.open };
            heap.peek().filter(|task| self.hurried || task.priority <= ceiling)?;
            match heap.pop()? {
                task if task.step != OWN && task.step >= self.target => self.parked.push(task),
                task => return Some(task),
            }
        }
    }

    /// The priority of a task through which no answer costs less than `least`.
    fn priority(&self, task: &Task, least: Cost) -> Cost {
        let behind = self.target.saturating_sub(task.step);
        if self.hurried {
            least + least.saturating_sub(task.cost) + behind * LATENESS
        } else {
            least
        }
    }

    fn queue(&mut self, mut task: Task, least: Cost) {
        task.priority = self.priority(&task, least);
        match () {
            _ if task.bound >= NEVER => {}
            _ if least >= NEVER => self.parked.push(task),
            _ if self.hurried || task.step == OWN || least > task.bound => self.near.push(task),
            _ => self.line.open.push(task),
        }
    }

    /// Records a node and queues it, unless one as cheap is known. Says whether it did.
    pub(super) fn reach(
        &mut self,
        step: u64,
        facts: Facts,
        node: Node,
        bound: Cost,
        kind: Kind,
    ) -> bool {
        let nodes = if step == OWN { &mut self.own } else { &mut self.line.layer_mut(step).nodes };
        let Some(index) = nodes.offer(facts, node, kind == Kind::Leader) else { return false };
        self.line.size += usize::from(step != OWN);
        self.spent += 1;
        let bound = bound.max(node.cost);
        self.queue(Task { priority: 0, bound, cost: node.cost, step, index, kind }, bound);
        true
    }

    /// Tries an arrival at the target against the newest row.
    fn admit(&mut self, origin: ArrivalId) {
        let arrival = &self.line.layer(self.target)[origin];
        let node = Node { cost: arrival.cost, origin };
        let kind = if arrival.leads { Kind::Leader } else { Kind::Rival };
        self.reach(OWN, arrival.modes.clone(), node, arrival.bound, kind);
    }

    /// The step that a task is at.
    pub(super) fn step(&self, task: &Task) -> u64 {
        task.step.min(self.target)
    }

    /// Does one task, and gives its node if that fits the newest row.
    fn perform(&mut self, mut task: Task, newest: Option<Slot>) -> Option<(Facts, Node)> {
        let (plant, step, is_own) = (self.plant, self.step(&task), task.step == OWN);
        let nodes = if is_own { &self.own } else { &self.line.layer(step).nodes };
        let (facts, node) = nodes.get(task.index)?;
        self.spent += 1;
        if node.cost < task.cost {
            return None;
        } else if let Kind::Extra(index) = task.kind {
            let jump = plant.jumps(step).all[index as usize];
            // One that does not fit alone may lead to another that makes up for it.
            let mut fits = |slot| {
                self.line.checker.check(plant, slot, &plant.with(&facts, jump.to, None)).is_none()
            };
            if self.needless || !newest.is_some_and(&mut fits) {
                self.jump(&task, &facts, node, jump, None);
            }
            self.queue_extra(task, index + 1);
            return None;
        } else if !is_own && task.kind != Kind::Leader && self.line.layer(step).tried >= WIDTH {
            self.line.floor = self.line.floor.min(task.bound);
            return None;
        } else if self.postpone(&mut task, &facts) {
            return None;
        }
        let slot = newest.filter(|_| is_own).unwrap_or(self.line.layer(step).slot);
        let calls = self.line.checker.calls;
        let obstacle = self.line.checker.check(plant, slot, &facts).cloned();
        self.spent += (self.line.checker.calls - calls) * CALL;
        match obstacle {
            Some(obstacle) if self.learn(&task, &obstacle) && self.postpone(&mut task, &facts) => {
                return None;
            }
            Some(obstacle) => self.resolve(&task, &facts, node, &obstacle),
            None if is_own => return Some((facts, node)),
            None => {
                if self.leave(&task, facts, node) && step + 1 == self.target && newest.is_some() {
                    let newest = self.line.layer(self.target).ids().next_back();
                    newest.into_iter().for_each(|origin| self.admit(origin));
                }
            }
        }
        self.line.layer_mut(step).tried += usize::from(!is_own);
        None
    }

    fn queue_extra(&mut self, task: Task, index: u32) {
        if let Some(jump) = self.plant.jumps(self.target).all.get(index as usize) {
            let bound = task.cost + jump.cost;
            self.queue(Task { bound, kind: Kind::Extra(index), ..task }, bound);
        }
    }

    /// Remembers a conflict that a task met, and says whether it was news.
    fn learn(&mut self, task: &Task, obstacle: &Arc<Obstacle>) -> bool {
        if task.step != OWN {
            return !obstacle.has_exits && self.line.warn(self.plant, task.step, obstacle);
        }
        let is_new = self.ahead[0].add(obstacle);
        self.receding.extend(is_new.then(|| (self.target, obstacle.clone())));
        is_new
    }

    /// Queues a task again if the obstacles ahead show that its turn has not come.
    fn postpone(&mut self, task: &mut Task, facts: &Facts) -> bool {
        // An exit that is paid for may be the very way round an obstacle.
        if facts.meets(&self.plant.dear_exits) {
            return false;
        }
        let step = self.step(task);
        self.recede(step);
        let (lasting, newest) =
            (&self.line.layer(step).obstacles, &self.ahead[(self.target - step) as usize]);
        let mut least = |all: &[&Obstacles]| {
            self.scratch.clone_from(&self.plant.jumps(step).cheapest);
            task.cost + all.iter().map(|some| some.toll(facts, &mut self.scratch)).sum::<Cost>()
        };
        let with_newest = if newest.is_empty() { 0 } else { least(&[newest, lasting]) };
        task.bound = task.bound.max(if lasting.is_empty() { 0 } else { least(&[lasting]) });
        let least = task.bound.max(with_newest).min(NEVER);
        let is_early = least == NEVER || self.priority(task, least) > task.priority;
        if is_early {
            self.queue(*task, least);
        }
        is_early
    }

    /// Takes the newest row's obstacles back as far as `step`.
    fn recede(&mut self, step: u64) {
        let depth = (self.target - step) as usize;
        self.ahead.resize(self.ahead.len().max(depth + 1), Obstacles::default());
        self.receding.retain_mut(|(at, obstacle)| {
            while *at > step {
                *at -= 1;
                let known = &mut self.ahead[(self.target - *at) as usize];
                let Some(earlier) = obstacle.earlier(self.plant, self.line.steering(*at)) else {
                    return false;
                };
                if self.line.layer(*at).obstacles.contains(&earlier) || !known.add(&earlier) {
                    return false;
                }
                *obstacle = earlier;
            }
            true
        });
    }
}
