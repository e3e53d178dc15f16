//! Trajectories through the window, best first. Where the state never changes, a row that
//! refutes a solution adds only that conflict to the problem, and joins it whole once it has
//! refuted several.

use super::WindowSearch;
use super::checker::{Checker, Conflict, least_cost};
use super::memory::{Found, OriginId};
use crate::compiler::Window;
use crate::model::{LocationId, Value};
use crate::solver::{Lit, Optimizer, Problem, Ranking, Solution, Work};
use crate::{Plan, Row};

/// How many conflicts are taken from a row before it is written. Each is cheap, but a row can have
/// exponentially many.
const CONFLICTS_A_ROW: u64 = 3;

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

/// The window's problem with its first `rows` rows, each at a stage of its own if there are stages.
pub(super) fn window(search: &WindowSearch, rows: usize) -> Window<'_> {
    let (plan, memory, stages) = (&search.plan, &search.memory, search.has_stages);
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
    search: &'a WindowSearch,
    checker: &'a mut Option<Checker>,
    /// For each row, how many solutions it has refuted. Empty until the checker has the rows.
    refutations: Vec<u64>,
    ranking: Ranking,
    shown: Vec<Lit>,
    /// For each fault, whether it is marked at each stage, up to the one that the key is about.
    histories: Vec<Vec<Lit>>,
    /// The rows written since the problem was built.
    additions: Vec<Problem>,
    /// Whether the rows that were written before this session are in the problem yet.
    loaded: bool,
    /// Whether, once the work has run out, any trajectory is better than none.
    pub hurries: bool,
    proven: bool,
}

impl<'a> Session<'a> {
    /// Without stages, it can go on from what an earlier session under the same key `learned`.
    pub fn new(
        search: &'a WindowSearch,
        checker: &'a mut Option<Checker>,
        key: Key,
        learned: Option<Optimizer>,
    ) -> Self {
        let (plan, memory, stages) = (&search.plan, &search.memory, search.has_stages);
        let model = plan.model();
        let mut window = window(search, if stages { usize::MAX } else { 0 });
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
            search,
            checker,
            refutations: Vec::new(),
            ranking,
            shown,
            histories,
            additions,
            proven,
            hurries: true,
            loaded: stages || resumed,
        }
    }

    /// What it has learned.
    pub fn into_learned(self) -> Option<Optimizer> {
        self.ranking.into_optimizer()
    }

    /// Leaves out faults that others dominate. Only the first trajectory is then the best.
    pub fn skip_dominated(&mut self) {
        let WindowSearch { plan, memory, .. } = self.search;
        if let Some(optimizer) = self.ranking.optimizer().filter(|_| memory.origins.is_empty()) {
            for (variable, value) in plan.encoding().dominance(plan).settled() {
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

    /// Rules out the trajectories that begin with all these values of state variables.
    pub fn exclude_values(&mut self, values: impl Iterator<Item = (usize, u16)>) {
        let statements = values.map(|(at, value)| self.window.states[0][at].is(value.into()));
        self.ranking.exclude(statements.collect());
    }

    pub fn checker(&mut self) -> &mut Checker {
        self.checker.get_or_insert_with(|| Checker::new(&self.search.plan))
    }

    /// As [`Session::best`], but nothing unless it is proven the cheapest.
    pub fn proven_best(&mut self, ceiling: f64, work: &mut Work) -> Option<Found> {
        self.hurries = false;
        self.best(ceiling, None, work).map(|(found, _)| found).filter(|_| self.proven)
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
            let entries = self.search.memory.entries.iter().enumerate();
            entries.filter(|(_, entry)| entry.written).for_each(|(index, _)| self.write(index));
        }
        let (mut solution, unwritten) = loop {
            let unwritten = self.unwritten_cost();
            let ceiling = ceiling - unwritten;
            let best = self.ranking.best(ceiling, work);
            self.proven &= best.is_some() || self.ranking.is_proven();
            let mut solution = best.or_else(|| self.hurries.then(|| self.ranking.hurried())?)?;
            if let Some(wanted) = favoured.and_then(|faults| self.having(faults, &solution)) {
                solution = self.ranking.tied(&wanted, work).unwrap_or(solution);
            }
            if !self.is_refuted(&solution, work) {
                break (solution, unwritten);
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
        let marked = faults(&self.search.plan).zip(last);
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
            self.search.memory.entries.iter().zip(&self.written).filter(|(_, written)| !**written);
        entries
            .map(|(entry, _)| least_cost(&self.search.plan, &entry.row) * entry.times as f64)
            .sum()
    }

    /// Whether an unwritten row costs more than the least under a solution. If so, the problem
    /// gains what rules that out.
    fn is_refuted(&mut self, solution: &Solution, work: &Work) -> bool {
        let (plan, entries) = (&self.search.plan, &self.search.memory.entries);
        if !self.written.contains(&false) {
            return false;
        }
        let checker = self.checker.get_or_insert_with(|| Checker::new(plan));
        if self.refutations.is_empty() {
            self.refutations.resize(entries.len(), 0);
            checker.load(plan, entries);
        }
        let state = self.window.state(0, solution);
        let conflict = checker.refute(plan, &state, entries, |row| !self.written[row]);
        let Some(Conflict { row, values }) = conflict else { return false };
        self.refutations[*row] += 1;
        let is_early = self.refutations[*row] <= CONFLICTS_A_ROW && !work.is_spent();
        match self.ranking.optimizer().filter(|_| self.search.is_hard && is_early) {
            Some(optimizer) => {
                let statement =
                    |&(at, value): &(usize, u16)| self.window.states[0][at].is(value.into());
                optimizer.forbid(values.iter().map(statement));
            }
            None => {
                let row = *row;
                self.write(row);
            }
        }
        true
    }

    fn write(&mut self, index: usize) {
        let entry = &self.search.memory.entries[index];
        let row: (&Row, f64) = (&entry.row, entry.times as f64);
        let (plan, state) = (&self.search.plan, &self.window.states[0]);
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
        let variables = self.window.values.iter();
        if variables.len() == 0 || self.search.plan.model().hazards.is_empty() {
            return last_values(self.search, self.checker, &self.window.state(0, solution));
        }
        variables.map(|&variable| solution.value(variable) as Value).collect()
    }
}

/// The variables under the last row, which a state fits at the least cost, if hazards may read them.
pub(super) fn last_values(
    search: &WindowSearch,
    checker: &mut Option<Checker>,
    state: &[u16],
) -> Vec<Value> {
    let plan = &search.plan;
    let Some(last) = search.memory.entries.last().filter(|_| !plan.model().hazards.is_empty())
    else {
        return Vec::new();
    };
    let checker = checker.get_or_insert_with(|| Checker::new(plan));
    checker.fits(plan, state, &last.row);
    checker.values(plan)
}
