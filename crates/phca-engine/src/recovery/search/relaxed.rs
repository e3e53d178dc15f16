//! A bound on the cost of every sequence that has a step, however long it is.
//!
//! The first step is exact, and so is the goal's. Of the steps between, only two sets are kept: the
//! commands that are *used*, each paid for once, and the values that each slot *visits*. Any real
//! run gives such sets, so the cheapest sets are a bound. They must obey clauses that say what a
//! visit takes. A few are written at first. [`Relaxed::tighten`] checks the cheapest sets against the
//! system's step, and learns a clause from each visit that could not be made, or not be left for
//! the last state. These are the landmarks of optimal planning (Bonet and Helmert, 2010).

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Luck, TIE, Task};
use crate::compiler::any;
use crate::recovery::plant::State;
use crate::recovery::probe;
use crate::recovery::system::{Sent, fixed, state_in};
use crate::solver::{Answer, Lit, Optimizer, Problem, Sat, Solution, Variable, Work};

/// The most starts that the bound follows at once.
const MOST_TAILS: usize = 8;
/// Larger cores are not made smaller.
const MOST_SHRUNK: usize = 48;

/// A slot and one of its values.
type Visit = (usize, usize);

/// What is kept of the run from one start.
struct Tail {
    start: State,
    /// The state after the first step, and at the goal.
    second: Vec<Variable>,
    last: Vec<Variable>,
    /// By slot and value. Empty for a slot that never changes.
    visits: Vec<Vec<Lit>>,
}

pub struct Relaxed<'a> {
    task: Task<'a>,
    /// Infinite if there is no such sequence.
    pub bound: f64,
    /// The commands of the cheapest sets so far. One that is in the first step too is there twice.
    pub orders: Sent,
    optimizer: Optimizer,
    /// The costs, as the optimiser has them.
    costs: Vec<(Lit, f64)>,
    first: Vec<Variable>,
    /// Each statement that a command is sent, with the flag that says that it is used.
    used: Vec<(Lit, Lit)>,
    tails: Vec<Tail>,
    /// One step of the system.
    step: Sat,
    /// For some visits, the flags of the commands one of which must be sent to make it.
    landmarks: Vec<(Visit, Vec<Lit>)>,
    /// The cheapest sets, until it is found that nothing is wrong with them.
    unchecked: Option<Solution>,
}

/// Statements on one step that the sets deny, each with the flag that would allow it.
type Bars = FxHashMap<Lit, Lit>;

impl<'a> Relaxed<'a> {
    pub fn new(task: Task<'a>, work: &mut Work) -> Self {
        let (system, mut problem) = (task.system, Problem::default());
        let first: Vec<_> = system
            .commands
            .iter()
            .map(|own| problem.variable(own.variable.values().len()))
            .collect();
        let (mut used, mut costs) = (Vec::new(), Vec::new());
        for (command, at_first) in system.commands.iter().zip(&first) {
            for (value, cost) in command.orders() {
                let (early, late) = (at_first.is(value), problem.flag());
                used.push((command.variable.is(value), late));
                if task.cheapest {
                    let (either, both) =
                        (any(&mut problem, &[early, late]), !any(&mut problem, &[!early, !late]));
                    costs.extend([(either, cost), (both, cost)]);
                }
            }
        }
        costs.iter().for_each(|&(lit, cost)| problem.prefer([!lit], cost));
        let mut relaxed = Self {
            task,
            bound: 0.0,
            orders: Sent::new(),
            optimizer: Optimizer::new(&problem),
            costs,
            first,
            used,
            tails: Vec::new(),
            step: Sat::of(&system.problem),
            landmarks: Vec::new(),
            unchecked: None,
        };
        work.lend(work.left() / 3, |loan| {
            if let Some(start) = task.starts.iter().find(|start| start.needs_goal) {
                relaxed.find_landmarks(loan);
                relaxed.add_tail(&start.state);
                relaxed.solve(loan);
            }
        });
        relaxed
    }

    /// Raises the bound until it reaches `enough`, or can rise no more. It follows these starts too.
    pub fn tighten<'s>(
        &mut self,
        starts: impl Iterator<Item = &'s State>,
        enough: f64,
        work: &mut Work,
    ) {
        let count = self.tails.len();
        for start in starts {
            if self.tails.len() < MOST_TAILS && self.tails.iter().all(|tail| tail.start != *start) {
                self.add_tail(start);
            }
        }
        if self.tails.len() > count {
            self.solve(work);
        }
        while self.bound < enough - TIE
            && !work.is_spent()
            && let Some(solution) = self.unchecked.take()
        {
            let mut lessons = self.optimizer.blank();
            for tail in 0..self.tails.len() {
                self.check_arrivals(tail, &solution, &mut lessons, work);
                self.check_departures(tail, &solution, &mut lessons, work);
                self.check_goal(tail, &solution, &mut lessons, work);
            }
            if lessons.size() > 0 {
                self.optimizer.extend(&lessons);
                self.solve(work);
            }
        }
    }

    fn solve(&mut self, work: &mut Work) {
        work.spend(self.task.system.effort() * 4 * self.tails.len() as u64);
        if self.optimizer.sat().solve(&[], work) == Answer::No {
            return self.bound = f64::INFINITY;
        }
        self.unchecked = self.optimizer.best(f64::INFINITY, work);
        if let Some(best) = self.unchecked.as_ref().filter(|_| self.optimizer.is_proven()) {
            let paid = self.costs.iter().filter(|(lit, _)| best.holds(*lit));
            self.bound = self.bound.max(paid.map(|(_, cost)| cost).sum());
            let commands = self.task.system.commands.iter().zip(&self.first);
            let all = commands.flat_map(|(command, first)| {
                command.orders().map(|(value, _)| ((command.signal, value as u16), first.is(value)))
            });
            let times = all
                .zip(&self.used)
                .flat_map(|((order, early), &(_, late))| [(order, early), (order, late)]);
            self.orders =
                times.filter(|(_, lit)| best.holds(*lit)).map(|(order, _)| order).collect();
        }
    }

    /// Finds the visits that no step can make unless something is sent.
    fn find_landmarks(&mut self, work: &mut Work) {
        let system = self.task.system;
        let bars: Bars = self.used.iter().map(|&(sent, flag)| (!sent, flag)).collect();
        for (slot, edges) in system.edges.iter().enumerate() {
            let mut entered: Vec<_> = edges.iter().map(|edge| edge.1).collect();
            entered.sort_unstable();
            entered.dedup();
            // A timer has many values that nothing commands, and each answer shows only one of them.
            for value in
                entered.into_iter().filter(|_| system.now[slot].values().len() <= MOST_SHRUNK)
            {
                let asked = [!system.now[slot].is(value), system.next[slot].is(value)];
                if let Ok(core) = self.refute(&asked, &bars, false, work) {
                    self.landmarks
                        .push(((slot, value), core.iter().map(|bar| bars[bar]).collect()));
                }
            }
        }
    }

    fn add_tail(&mut self, start: &State) {
        let (system, outcomes, mut more) =
            (self.task.system, self.task.outcomes(), self.optimizer.blank());
        let stage = system.add(&mut more, &fixed(start), &self.first, outcomes);
        more.require([!stage.lit(system.danger)]);
        let (second, mut last, mut visits) = (stage.next, Vec::new(), Vec::new());
        for (slot, edges) in system.edges.iter().enumerate() {
            let size = if edges.is_empty() { 0 } else { system.now[slot].values().len() };
            let own: Vec<_> = (0..size).map(|_| more.flag()).collect();
            last.push(if edges.is_empty() { second[slot] } else { more.variable(size) });
            let mut ways_in: Vec<_> =
                (0..size).map(|value| vec![!own[value], second[slot].is(value)]).collect();
            let mut ways_out: Vec<_> =
                (0..size).map(|value| vec![!own[value], last[slot].is(value)]).collect();
            for &(from, to) in edges {
                ways_in[to].push(own[from]);
                ways_out[from].push(own[to]);
            }
            ways_in.into_iter().chain(ways_out).for_each(|clause| more.require(clause));
            for (value, &visit) in own.iter().enumerate() {
                more.require([!second[slot].is(value), visit]);
                more.require([!last[slot].is(value), visit]);
            }
            visits.push(own);
        }
        for &((slot, value), ref flags) in &self.landmarks {
            more.require(
                flags.iter().copied().chain([!visits[slot][value], second[slot].is(value)]),
            );
        }
        self.add_goal(&mut more, &last, &[]);
        self.optimizer.extend(&more);
        self.tails.push(Tail { start: start.clone(), second, last, visits });
    }

    fn add_goal(&self, problem: &mut Problem, last: &[Variable], choices: &[Vec<Lit>]) {
        let system = self.task.system;
        let stage = system.add(problem, last, &system.fixed(&[]), self.task.outcomes());
        problem.require([stage.lit(system.goal)]);
        problem.require([!stage.lit(system.danger)]);
        choices.iter().for_each(|clause| problem.require(clause.iter().map(|&lit| stage.lit(lit))));
    }

    /// What a solution denies of a step between the first and the last.
    fn bars(&self, tail: usize, solution: &Solution, is_allowed: impl Fn(Visit) -> bool) -> Bars {
        let Tail { visits, second, .. } = &self.tails[tail];
        let unused = self.used.iter().filter(|(_, flag)| !solution.holds(*flag));
        let mut bars: Bars = unused.map(|&(sent, flag)| (!sent, flag)).collect();
        for (slot, (own, now)) in visits.iter().zip(&self.task.system.now).enumerate() {
            if own.is_empty() {
                let value = solution.value(second[slot]);
                bars.insert(now.is(value), !second[slot].is(value));
            }
            let barred = own.iter().enumerate().filter(|&(value, _)| !is_allowed((slot, value)));
            bars.extend(barred.map(|(value, &visit)| (!now.is(value), visit)));
        }
        bars
    }

    /// The bars that rule out a safe step with these statements. Or else whether such a step was
    /// found, which the solver then has.
    fn refute(
        &mut self,
        asked: &[Lit],
        bars: &Bars,
        shrink: bool,
        work: &mut Work,
    ) -> Result<Vec<Lit>, bool> {
        let system = self.task.system;
        let given =
            [asked, &[!system.danger, system.outcomes.is(self.task.outcomes() as usize)]].concat();
        let mut ask = |bars: &mut dyn Iterator<Item = Lit>| {
            let assumed: Vec<_> = given.iter().copied().chain(bars).collect();
            let answer =
                if work.is_spent() { Answer::Unknown } else { self.step.solve(&assumed, work) };
            work.spend(if answer == Answer::Yes { system.effort() } else { system.effort() / 8 });
            let core = self.step.core().iter().copied().filter(|lit| !given.contains(lit));
            if answer == Answer::No {
                Ok(core.collect::<Vec<_>>())
            } else {
                Err(answer == Answer::Yes)
            }
        };
        let (mut core, mut needed) = (ask(&mut bars.keys().copied())?, Vec::new());
        while shrink
            && core.len() <= MOST_SHRUNK
            && let Some(bar) = core.pop()
        {
            match ask(&mut needed.iter().chain(&core).copied()) {
                Ok(smaller) => core.retain(|bar| smaller.contains(bar)),
                Err(_) => needed.push(bar),
            }
        }
        Ok([needed, core].concat())
    }

    /// Each visit must follow from the second state, by steps that need only earlier visits.
    fn check_arrivals(
        &mut self,
        tail: usize,
        solution: &Solution,
        lessons: &mut Problem,
        work: &mut Work,
    ) {
        let system = self.task.system;
        let Tail { visits, second, .. } = &self.tails[tail];
        let all = visits
            .iter()
            .enumerate()
            .flat_map(|(slot, own)| (0..own.len()).map(move |value| (slot, value)));
        let (mut reached, mut waiting) = (FxHashSet::default(), Vec::new());
        for (slot, value) in all.filter(|&(slot, value)| solution.holds(visits[slot][value])) {
            match solution.holds(second[slot].is(value)) {
                true => _ = reached.insert((slot, value)),
                false => waiting.push((slot, value)),
            }
        }
        let entering =
            |(slot, value): Visit| [!system.now[slot].is(value), system.next[slot].is(value)];
        let mut bars;
        loop {
            bars = self.bars(tail, solution, |visit| reached.contains(&visit));
            let count = waiting.len();
            let has_way = |&(slot, value): &Visit| {
                system.edges[slot]
                    .iter()
                    .any(|&(from, to)| to == value && reached.contains(&(slot, from)))
            };
            for visit in waiting.iter().copied().filter(has_way).collect::<Vec<_>>() {
                if !reached.contains(&visit)
                    && self.refute(&entering(visit), &bars, false, work) == Err(true)
                {
                    let is_entered = |&mut (slot, value): &mut Visit| {
                        self.step.solution().holds(system.next[slot].is(value))
                    };
                    reached.extend(waiting.extract_if(.., is_entered));
                }
            }
            if waiting.len() == count {
                break;
            }
        }
        let mut cores = Vec::new();
        for &visit in &waiting {
            let Ok(core) = self.refute(&entering(visit), &bars, true, work) else { return };
            cores.push(core);
        }
        // Whichever of a set of visits is made first has none of the others to lean on.
        let places: FxHashMap<Lit, usize> =
            waiting.iter().map(|&visit| entering(visit)[0]).zip(0..).collect();
        let Tail { visits, second, .. } = &self.tails[tail];
        for (first, &(slot, value)) in waiting.iter().enumerate() {
            let (mut clause, mut open, mut seen) =
                (vec![!visits[slot][value]], vec![first], FxHashSet::from_iter([first]));
            while let Some(at) = open.pop() {
                clause.push(second[waiting[at].0].is(waiting[at].1));
                for bar in &cores[at] {
                    match places.get(bar) {
                        Some(&other) => open.extend(seen.insert(other).then_some(other)),
                        None => clause.push(bars[bar]),
                    }
                }
            }
            work.spend(seen.len() as u64 / 8);
            lessons.require(clause);
        }
    }

    /// From each visit there must be a way on to the slot's last value.
    fn check_departures(
        &mut self,
        tail: usize,
        solution: &Solution,
        lessons: &mut Problem,
        work: &mut Work,
    ) {
        let system = self.task.system;
        let (visits, last) = (self.tails[tail].visits.clone(), self.tails[tail].last.clone());
        let shared = self.bars(tail, solution, |(slot, value)| solution.holds(visits[slot][value]));
        for (slot, own) in visits.iter().enumerate() {
            let (now, next) = (system.now[slot], system.next[slot]);
            let (mut stuck, unvisited): (Vec<_>, Vec<_>) =
                (0..own.len()).partition(|&value| solution.holds(own[value]));
            stuck.retain(|&value| value != solution.value(last[slot]));
            if stuck.is_empty() || work.is_spent() {
                continue;
            }
            let mut bars = shared.clone();
            bars.extend(unvisited.iter().map(|&value| (!next.is(value), own[value])));
            while !stuck.is_empty() {
                let side =
                    |value| if stuck.contains(&value) { !next.is(value) } else { !now.is(value) };
                match self.refute(&now.values().map(side).collect::<Vec<_>>(), &bars, true, work) {
                    Err(true) => stuck.retain(|&value| !self.step.solution().holds(now.is(value))),
                    Err(false) => return,
                    Ok(core) => {
                        let ends = stuck.iter().map(|&value| last[slot].is(value));
                        let ways: Vec<_> = ends.chain(core.iter().map(|bar| bars[bar])).collect();
                        let way = any(lessons, &ways);
                        stuck.drain(..).for_each(|value| lessons.require([!own[value], way]));
                    }
                }
            }
        }
    }

    /// The last state must leave no way to miss the goal.
    fn check_goal(
        &mut self,
        tail: usize,
        solution: &Solution,
        lessons: &mut Problem,
        work: &mut Work,
    ) {
        let (system, outcomes) = (self.task.system, self.task.outcomes());
        let last = self.tails[tail].last.clone();
        let inputs = system.inputs(&state_in(solution, &last), &[], outcomes);
        if self.task.luck != Luck::One
            && self.step.solve(&[&inputs[..], &[!system.goal]].concat(), work) == Answer::Yes
        {
            let missed = self.step.solution().clone();
            let choices =
                probe::choices(system, &mut self.step, &system.itself(), &missed, outcomes);
            self.add_goal(lessons, &last, &choices);
            work.spend(16 * system.effort());
        }
    }
}
