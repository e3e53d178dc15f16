//! Trajectories through the window, best first. Where the state never changes, a row joins the
//! problem only once it has refuted a solution.

use super::checker::{Checker, least_cost};
use super::memory::{Found, Memory, OriginId};
use crate::compiler::Window;
use crate::model::{LocationId, Value};
use crate::solver::{Lit, Optimizer, Problem, Ranking, Solution, Work};
use crate::{Plan, Row};

/// What the trajectories must differ in.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Key {
    /// The faults at the last stage.
    Faults,
    /// What results show of the markings at this many of the last stages.
    Markings(usize),
    /// The whole state at this stage.
    State(usize),
}

/// The window's problem with its first `rows` rows, each at a stage of its own if there are `stages`.
pub(super) fn window<'a>(plan: &'a Plan, memory: &Memory, stages: bool, rows: usize) -> Window<'a> {
    let origins: Vec<_> = memory.origins.iter().map(|o| (&o.state[..], o.cost)).collect();
    let steps = if stages { memory.entries.len() - 1 } else { 0 };
    let mut window = Window::new(plan, &origins, steps);
    for (index, entry) in memory.entries.iter().take(rows).enumerate() {
        if stages && index > 0 {
            window.add_step();
        }
        window.add_row(&entry.row, entry.times as f64);
    }
    window
}

/// The faults of a model.
pub(super) fn faults(plan: &Plan) -> impl Iterator<Item = LocationId> + '_ {
    plan.model().locations.iter().enumerate().filter(|(_, l)| l.fault).map(|(id, _)| id)
}

/// One enumeration.
pub(super) struct Session<'a> {
    pub window: Window<'a>,
    /// For each of the window's rows, whether it is in the problem by now.
    pub written: Vec<bool>,
    plan: &'a Plan,
    memory: &'a Memory,
    checker: &'a mut Option<Checker>,
    ranking: Ranking,
    shown: Vec<Lit>,
    /// For each fault, whether it is marked at each stage, up to the one that the key is about.
    histories: Vec<Vec<Lit>>,
    /// The rows written since the problem was built.
    additions: Vec<Problem>,
    /// Whether the rows that were written before this session are in the problem yet.
    loaded: bool,
    proven: bool,
}

impl<'a> Session<'a> {
    /// With `stages`, each row has a stage of its own. Without, it can go on from what an earlier
    /// session under the same key `learned`.
    pub fn new(
        plan: &'a Plan,
        memory: &'a Memory,
        checker: &'a mut Option<Checker>,
        (key, stages): (Key, bool),
        learned: Option<Optimizer>,
    ) -> Self {
        let model = plan.model();
        let mut window = window(plan, memory, stages, if stages { usize::MAX } else { 0 });
        let last = window.last();
        let shown: Vec<Lit> = match key {
            Key::Faults => faults(plan).map(|fault| window.marked(last, fault)).collect(),
            Key::Markings(count) => {
                let is_shown = |&id: &LocationId| {
                    let location = &model.locations[id];
                    let generated = location.generated || model.parts[location.part].generated;
                    !generated && location.parent.is_some()
                };
                let stages = (last + 1).saturating_sub(count)..=last;
                let all = || (0..model.locations.len()).filter(is_shown);
                let places = stages.flat_map(|stage| all().map(move |id| (stage, id)));
                places.map(|(stage, id)| window.marked(stage, id)).collect()
            }
            Key::State(stage) => window.states[stage]
                .iter()
                .flat_map(|&v| v.values().map(move |x| v.is(x)))
                .collect(),
        };
        let until = if let Key::State(stage) = key { stage } else { last };
        let history = |fault| (0..=until).map(|stage| window.marked(stage, fault)).collect();
        let histories = faults(plan).filter(|_| stages).map(history).collect();
        let resumed = learned.is_some();
        let ranking = match learned {
            Some(optimizer) => Ranking::by_conflicts(optimizer),
            None if stages => Ranking::new(&window.problem, shown.clone()),
            None => Ranking::by_conflicts(Optimizer::new(&window.problem)),
        };
        let written = memory.entries.iter().map(|entry| entry.written).collect();
        let (additions, proven) = (Vec::new(), true);
        Self {
            window,
            written,
            plan,
            memory,
            checker,
            ranking,
            shown,
            histories,
            additions,
            proven,
            loaded: stages || resumed,
        }
    }

    /// What it has learned.
    pub fn into_learned(self) -> Option<Optimizer> {
        self.ranking.into_optimizer()
    }

    /// Leaves out faults that others dominate. Only the first trajectory is then the best.
    pub fn skip_dominated(&mut self) {
        let settled = &self.plan.encoding().dominance(self.plan).settled;
        if !settled.is_empty()
            && self.memory.origins.is_empty()
            && let Some(optimizer) = self.ranking.optimizer()
        {
            for &(variable, value) in settled {
                optimizer.sat().require([self.window.states[0][variable].is(value)]);
            }
        }
    }

    /// Whether each trajectory given so far was the cheapest at the time.
    pub fn is_proven(&self) -> bool {
        self.proven
    }

    /// Rules out the trajectories that have this key.
    pub fn exclude(&mut self, key: &[bool]) {
        self.ranking
            .exclude(self.shown.iter().zip(key).map(|(lit, &truth)| lit.when(truth)).collect());
    }

    /// The cheapest trajectory not excluded, unless none costs `ceiling` or less. Among ties, it
    /// has just the `favoured` faults if it can; that needs nothing to have been excluded.
    pub fn best(
        &mut self,
        ceiling: f64,
        favoured: Option<&[LocationId]>,
        work: &mut Work,
    ) -> Option<(Found, Solution)> {
        if !std::mem::replace(&mut self.loaded, true) {
            let entries = self.memory.entries.iter().enumerate();
            entries.filter(|(_, entry)| entry.written).for_each(|(index, _)| self.write(index));
        }
        let (mut solution, unwritten) = loop {
            let unwritten = self.unwritten_cost();
            let mut solution = self.ranking.best(ceiling - unwritten, work)?;
            if let Some(wanted) = favoured.and_then(|faults| self.having(faults, &solution)) {
                solution = self.ranking.tied(&wanted, work).unwrap_or(solution);
            }
            match self.refuting_row(&solution) {
                Some(index) => self.write(index),
                None => break (solution, unwritten),
            }
        };
        self.proven &= self.ranking.is_proven();
        let key: Vec<bool> = self.shown.iter().map(|&lit| solution.holds(lit)).collect();
        self.bring_onsets_forward(&mut solution, work);
        let problems = self.additions.iter().chain([&self.window.problem]);
        let found = Found {
            cost: unwritten + problems.map(|problem| problem.cost(&solution)).sum::<f64>(),
            origin: OriginId(solution.value(self.window.origin)),
            states: (0..=self.window.last()).map(|at| self.window.state(at, &solution)).collect(),
            key,
            values: self.last_values(&solution),
        };
        Some((found, solution))
    }

    /// The statement that just these faults are marked last, unless the solution makes it already.
    fn having(&self, wanted: &[LocationId], solution: &Solution) -> Option<Vec<Lit>> {
        let last = self.histories.iter().map(|history| history[history.len() - 1]);
        let marked = faults(self.plan).zip(last);
        let statement: Vec<Lit> = marked.map(|(id, lit)| lit.when(wanted.contains(&id))).collect();
        statement.iter().any(|&lit| !solution.holds(lit)).then_some(statement)
    }

    /// Moves each fault's onset as early as it can go at no cost.
    fn bring_onsets_forward(&mut self, solution: &mut Solution, work: &mut Work) {
        let mut kept: Vec<Lit> = Vec::new();
        for history in self.histories.iter().filter(|history| history.len() > 1) {
            for (age, &marked) in history.iter().rev().enumerate() {
                if !solution.holds(marked) {
                    let key = self.shown.iter().map(|&lit| lit.when(solution.holds(lit)));
                    let wanted =
                        || key.chain(kept.iter().copied()).chain([marked]).collect::<Vec<_>>();
                    match (age > 0).then(|| self.ranking.tied(&wanted(), work)).flatten() {
                        Some(earlier) => *solution = earlier,
                        None => break,
                    }
                }
                kept.push(marked);
            }
        }
    }

    fn unwritten_cost(&self) -> f64 {
        let entries =
            self.memory.entries.iter().zip(&self.written).filter(|(_, written)| !**written);
        entries.map(|(entry, _)| least_cost(self.plan, &entry.row) * entry.times as f64).sum()
    }

    /// An unwritten row that costs more than the least under this solution.
    fn refuting_row(&mut self, solution: &Solution) -> Option<usize> {
        let state = self.window.state(0, solution);
        let mut unwritten = (0..self.written.len()).filter(|&index| !self.written[index]);
        unwritten.find(|&index| {
            let checker = self.checker.get_or_insert_with(|| Checker::new(self.plan));
            !checker.fits(self.plan, &state, &self.memory.entries[index].row)
        })
    }

    fn write(&mut self, index: usize) {
        let entry = &self.memory.entries[index];
        let row: (&Row, f64) = (&entry.row, entry.times as f64);
        let (plan, state) = (self.plan, &self.window.states[0]);
        let Some(optimizer) = self.ranking.optimizer() else { return };
        let mut addition = optimizer.blank();
        let values = plan.encoding().write_row(plan.model(), &mut addition, state, row);
        optimizer.extend(&addition);
        if index + 1 == self.written.len() {
            self.window.values = values;
        }
        self.additions.push(addition);
        self.written[index] = true;
    }

    fn last_values(&mut self, solution: &Solution) -> Vec<Value> {
        if self.plan.model().hazards.is_empty() {
            return Vec::new();
        }
        if !self.window.values.is_empty() {
            return self
                .window
                .values
                .iter()
                .map(|&variable| solution.value(variable) as Value)
                .collect();
        }
        let checker = self.checker.get_or_insert_with(|| Checker::new(self.plan));
        let last = &self.memory.entries[self.written.len() - 1].row;
        checker.fits(self.plan, &self.window.state(0, solution), last);
        checker.values(self.plan)
    }
}
