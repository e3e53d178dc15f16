//! The cheapest sequence within a horizon, by learning from counterexamples.
//!
//! The optimiser sees a few *scenarios*, each one run, and proposes the cheapest commands that work
//! in them all. A second solver looks for any run in which those fail, which becomes a scenario too.

use super::{Luck, Start, Task};
use crate::compiler::any;
use crate::model::Value;
use crate::recovery::plant::State;
use crate::recovery::probe;
use crate::recovery::system::{Outcomes, Sent, Stage, fixed, state_in};
use crate::solver::{Answer, Lit, Optimizer, Problem, Sat, Solution, Variable, Work};

/// Writing this many clauses counts as one unit of work.
const CLAUSES_A_UNIT: usize = 40;

/// A conflict counts once more for each this many atoms in the problem.
const ATOMS_A_UNIT: usize = 400;

/// The work ran out.
pub struct Spent;

struct Scenario {
    start: Start,
    outcomes: Outcomes,
    /// By step, clauses on the system that settle its chances.
    choices: Vec<Vec<Vec<Lit>>>,
}

pub struct Bounded<'a> {
    task: Task<'a>,
    scenarios: Vec<Scenario>,
    /// One step of the system, made when first needed.
    step: Option<Sat>,
    /// Whether the last sequence found is the cheapest within its horizon.
    pub is_proven: bool,
}

/// The variables of a sequence.
struct Unknowns {
    /// By step and command. Nothing is sent at the last.
    sent: Vec<Vec<Variable>>,
    /// By step, that it is no later than the goal's. One more says false.
    live: Vec<Lit>,
}

impl<'a> Bounded<'a> {
    pub fn new(task: Task<'a>) -> Self {
        let first = task.starts.iter().find(|start| start.needs_goal).or(task.starts.first());
        let first = first.map(|start| Scenario {
            start: start.clone(),
            outcomes: task.outcomes(),
            choices: Vec::new(),
        });
        Self { task, scenarios: first.into_iter().collect(), step: None, is_proven: false }
    }

    /// The starts that have mattered so far.
    pub fn starts(&self) -> impl Iterator<Item = &State> {
        self.scenarios.iter().filter(|one| one.start.needs_goal).map(|one| &one.start.state)
    }

    /// The cheapest sequence of at most `horizon` steps, unless none costs `ceiling` or less. If the
    /// work runs out on the way, it may be a dearer one.
    pub fn cheapest(
        &mut self,
        horizon: usize,
        ceiling: f64,
        work: &mut Work,
    ) -> Result<Option<Vec<Sent>>, Spent> {
        let mut problem = Problem::default();
        let unknowns = self.unknowns(&mut problem, horizon);
        let (mut optimizer, mut written) = (Optimizer::new(&problem), 0);
        loop {
            for scenario in &self.scenarios[written..] {
                let mut more = optimizer.blank();
                self.write(&mut more, scenario, &unknowns);
                if !work.spend(1 + (more.size() / CLAUSES_A_UNIT) as u64) {
                    return Err(Spent);
                }
                optimizer.extend(&more);
            }
            written = self.scenarios.len();
            // Cores are a slow way to learn that there is no solution at all.
            let some = match charged(&mut optimizer, work, |own, work| own.sat().solve(&[], work)) {
                Answer::Yes => optimizer.sat().solution().clone(),
                Answer::No => return Ok(None),
                Answer::Unknown => return Err(Spent),
            };
            let best = work.lend(work.left() / 2, |loan| {
                charged(&mut optimizer, loan, |own, work| own.best(ceiling, work))
            });
            let solution = match best {
                Some(best) => best,
                None if optimizer.is_proven() => return Ok(None),
                None if ceiling.is_finite() => return Err(Spent),
                None => optimizer.hurried().unwrap_or(some),
            };
            self.is_proven = optimizer.is_proven();
            let steps = self.read(&unknowns, &solution);
            match self.counterexample(&steps, work)? {
                Some(scenario) => self.scenarios.push(scenario),
                None => return Ok(Some(steps)),
            }
        }
    }

    /// A working sequence less the commands that it can do without. If it is the cheapest, only
    /// free ones are tried.
    pub fn pruned(
        &mut self,
        mut steps: Vec<Sent>,
        is_cheapest: bool,
        work: &mut Work,
    ) -> Vec<Sent> {
        for step in 0..steps.len() {
            for at in (0..steps[step].len()).rev() {
                let order = steps[step].remove(at);
                let is_tried = !work.is_spent()
                    && (!is_cheapest || self.task.system.cost(&[vec![order]]) == 0.0);
                if !(is_tried && self.task.luck != Luck::One && self.works(&steps, work)) {
                    steps[step].insert(at, order);
                }
            }
        }
        steps
    }

    /// Whether it is shown that a sequence works. Under [`Luck::One`], only that it is safe.
    pub fn works(&mut self, steps: &[Sent], work: &mut Work) -> bool {
        matches!(self.counterexample(steps, work), Ok(None))
    }

    fn unknowns(&self, problem: &mut Problem, horizon: usize) -> Unknowns {
        let system = self.task.system;
        let mut live = vec![Lit::TRUE];
        live.extend((0..horizon).map(|_| problem.flag()));
        live.push(Lit::FALSE);
        live.windows(2).for_each(|pair| problem.require([pair[0], !pair[1]]));
        let mut step = || {
            system
                .commands
                .iter()
                .map(|own| problem.variable(own.variable.values().len()))
                .collect()
        };
        let mut sent: Vec<Vec<_>> = (0..horizon).map(|_| step()).collect();
        for (at, command) in system.commands.iter().enumerate() {
            sent.iter()
                .zip(&live[1..])
                .for_each(|(own, &later)| problem.require([later, own[at].is(command.idle)]));
            for (value, cost) in command.orders().filter(|_| self.task.cheapest) {
                // Sending it at all is charged once, so that one core covers every time to send it.
                let mut before = Lit::FALSE;
                for now in sent.iter().map(|own| own[at].is(value)) {
                    problem.prefer([!before, !now], cost);
                    before = any(problem, &[before, now]);
                }
                problem.prefer([!before], cost);
            }
        }
        sent.push(system.fixed(&[]));
        Unknowns { sent, live }
    }

    fn write(
        &self,
        problem: &mut Problem,
        scenario: &Scenario,
        Unknowns { sent, live }: &Unknowns,
    ) {
        let (system, mut state) = (self.task.system, fixed(&scenario.start.state));
        for (step, sent) in sent.iter().enumerate() {
            let stage = system.add(problem, &state, sent, scenario.outcomes);
            problem.require([!live[step], !stage.lit(system.danger)]);
            if scenario.start.needs_goal {
                problem.require([!live[step], live[step + 1], stage.lit(system.goal)]);
            }
            for clause in scenario.choices.get(step).into_iter().flatten() {
                problem.require(clause.iter().map(|&lit| stage.lit(lit)));
            }
            state = stage.next;
        }
    }

    fn read(&self, Unknowns { sent, live }: &Unknowns, solution: &Solution) -> Vec<Sent> {
        let step = |variables: &Vec<Variable>| {
            let values = self
                .task
                .system
                .commands
                .iter()
                .zip(variables)
                .map(|(own, &v)| (own, solution.value(v)));
            values
                .filter(|(own, value)| *value != own.idle)
                .map(|(own, value)| (own.signal, value as Value))
                .collect()
        };
        sent.iter()
            .zip(&live[1..])
            .take_while(|(_, later)| solution.holds(**later))
            .map(|(own, _)| step(own))
            .collect()
    }

    /// A run in which a sequence fails.
    fn counterexample(
        &mut self,
        steps: &[Sent],
        work: &mut Work,
    ) -> Result<Option<Scenario>, Spent> {
        let Task { system, starts, hull, luck, .. } = self.task;
        let mut problem = Problem::default();
        let states: Vec<_> = starts.iter().map(|start| &start.state[..]).collect();
        let (which, first) = system.add_starts(&mut problem, &states, hull);
        let outcomes = problem.variable(3);
        let mut solver = Optimizer::new(&problem);
        let mut fits = |solver: &mut Optimizer, given: &[Lit], clauses: usize| {
            let has_work = work.spend(1 + (clauses / CLAUSES_A_UNIT) as u64);
            match charged(solver, work, |own, work| own.sat().solve(given, work)) {
                answer if has_work && answer != Answer::Unknown => Ok(answer == Answer::Yes),
                _ => Err(Spent),
            }
        };
        let mut stages: Vec<Stage> = Vec::new();
        let mut failure = None;
        // A run that meets the danger counts though it ends later, so each step is asked in turn.
        for sent in steps.iter().chain([&Sent::new()]) {
            let (mut more, now) = (solver.blank(), stages.last().map_or(&first, |last| &last.next));
            let stage = system.add_under(&mut more, now, &system.fixed(sent), outcomes);
            solver.extend(&more);
            let danger = stage.lit(system.danger);
            stages.push(stage);
            if danger != Lit::FALSE && fits(&mut solver, &[danger, outcomes.is(0)], more.size())? {
                failure = Some((Outcomes::All, luck == Luck::Every));
                break;
            }
        }
        let usual = outcomes.is(self.task.outcomes() as usize);
        if failure.is_none() && luck != Luck::One {
            let spared = starts.iter().enumerate().filter(|(_, start)| !start.needs_goal);
            let mut given: Vec<_> = spared.map(|(at, _)| !which.is(at)).collect();
            given.extend([usual, !stages[steps.len()].lit(system.goal)]);
            let clauses = system.problem.size() * stages.len();
            failure = fits(&mut solver, &given, clauses)?.then_some((self.task.outcomes(), true));
        }
        if let Some((outcomes, needs_goal)) = failure {
            let solution = solver.sat().solution();
            let needs_goal = needs_goal
                && starts.get(solution.value(which)).is_none_or(|start| start.needs_goal);
            let sat = self.step.get_or_insert_with(|| Sat::of(&system.problem));
            let choices =
                stages.iter().map(|stage| probe::choices(system, sat, stage, solution, outcomes));
            let start = Start { state: state_in(solution, &first), needs_goal };
            return Ok(Some(Scenario { start, outcomes, choices: choices.collect() }));
        }
        for (at, start) in
            starts.iter().enumerate().filter(|_| !system.never_stalls || luck == Luck::Usual)
        {
            let level = if start.needs_goal { self.task.outcomes() } else { Outcomes::All };
            if !fits(&mut solver, &[which.is(at), outcomes.is(level as usize)], 0)? {
                let start =
                    Start { needs_goal: start.needs_goal && luck != Luck::One, ..start.clone() };
                return Ok(Some(Scenario { start, outcomes: level, choices: Vec::new() }));
            }
        }
        Ok(None)
    }
}

/// Calls a solver, whose calls and conflicts cost more work the larger it is.
fn charged<T>(
    solver: &mut Optimizer,
    work: &mut Work,
    call: impl FnOnce(&mut Optimizer, &mut Work) -> T,
) -> T {
    let rate = 1 + (solver.sat().atoms() / ATOMS_A_UNIT) as u64;
    let mut scaled = Work::new(work.left().div_ceil(rate));
    let result = call(solver, &mut scaled);
    work.spend(work.left().saturating_sub(scaled.left().saturating_mul(rate)));
    result
}
