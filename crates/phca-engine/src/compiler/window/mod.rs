//! The model as a valued constraint problem over a window of steps. A cost is minus a log weight.
//!
//! One start, one row and one step are encoded once, and a [`Window`] strings copies together.
//! Under `likelihood` a solution's cost only guides the search, since hidden values are not summed.

mod calm;
mod chain;
mod dominance;
mod export;
mod formula;
mod moves;
mod states;
mod threads;

use std::sync::OnceLock;

pub use calm::Calm;
pub use chain::Window;
use dominance::Dominance;
pub use dominance::Switch;
pub use formula::{Writer, any};
use moves::Move;
use serde::{Deserialize, Serialize};
pub use states::States;
use threads::Threads;

use crate::model::{Signal, SignalKind};
use crate::solver::{Decomposition, Lit, Problem, Variable};
use crate::{Model, Plan, Row, Scoring};

/// Decomposing stops at this width, far past any use.
const WIDEST: usize = 200;

/// A piece of the problem, with the variables through which it joins the rest.
#[derive(Debug, Serialize, Deserialize)]
pub struct Template {
    pub problem: Problem,
    pub now: Vec<Variable>,
    pub values: Vec<Variable>,
    next: Vec<Variable>,
}

/// All that is needed to write any window's problem.
#[derive(Debug, Serialize, Deserialize)]
pub struct Encoding {
    pub states: States,
    /// The `holds` at one step.
    pub row: Template,
    start: Template,
    step: Template,
    /// Each state variable's moves, in terms of `step`, which leaves their costs out.
    moves: Vec<Vec<Move>>,
    sizes: Vec<usize>,
    /// The model's variables, each after those that it is produced from.
    pub order: Vec<usize>,
    #[serde(with = "super::once")]
    dominance: OnceLock<Dominance>,
    /// By signal, the power to which its noise is raised.
    #[serde(skip)]
    powers: OnceLock<Vec<f64>>,
}

/// The size of a window's constraint problem, once simplified, before any row is known.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct WindowSize {
    /// How many transitions the window has.
    pub horizon: usize,
    /// How many variables are left open.
    pub variables: usize,
    /// How many clauses they are under, hard and weighted.
    pub constraints: usize,
    /// The width of its tree decomposition, unless that is above 200.
    pub width: Option<usize>,
    /// The base-2 logarithm of the number of entries in that decomposition's largest table.
    pub log2_largest_table: Option<f64>,
}

impl Plan {
    /// Encodes, simplifies and decomposes a window of `horizon` transitions.
    pub fn window_size(&self, horizon: usize) -> WindowSize {
        let mut window = Window::new(self, &[], 0);
        for stage in 0..=horizon {
            if stage > 0 {
                window.add_step();
            }
            window.add_open_row();
        }
        let problem = window.problem.simplify().map(|simple| simple.problem).unwrap_or_default();
        let decomposition = Decomposition::of(&problem, WIDEST, f64::INFINITY);
        WindowSize {
            horizon,
            variables: problem.variables().len(),
            constraints: problem.size(),
            width: decomposition.as_ref().map(|found| found.width),
            log2_largest_table: decomposition.map(|found| found.log_largest),
        }
    }
}

impl Encoding {
    pub(super) fn of(plan: &Plan) -> Self {
        let model = plan.model();
        let states = States::of(plan);
        let sizes: Vec<usize> = (0..model.variables.len()).map(|v| model.values(v).len()).collect();
        let start = start(model, &states);
        let (row, (step, moves)) = (row(plan, &states, &sizes), step(model, &states, &sizes));
        let mut ranks = vec![0; sizes.len()];
        let outputs = plan.mechanisms().iter().flat_map(|mechanism| &mechanism.outputs);
        outputs.zip(1..).for_each(|(&output, rank)| ranks[output] = rank);
        let mut order: Vec<usize> = (0..sizes.len()).collect();
        order.sort_by_key(|&variable| ranks[variable]);
        let (dominance, powers) = Default::default();
        Self { states, row, start, step, moves, sizes, order, dominance, powers }
    }

    /// Whether no part ever changes its marking.
    pub fn is_static(&self) -> bool {
        self.states.variables.iter().all(|state| state.constant)
    }

    /// Which faults the cheapest explanation can do without.
    pub fn dominance(&self, plan: &Plan) -> &Dominance {
        self.dominance.get_or_init(|| Dominance::of(plan, &self.states))
    }

    /// The power to which a noisy reading's weight is raised.
    pub fn power(&self, model: &Model, signal: usize) -> f64 {
        self.powers.get_or_init(|| powers(model))[signal]
    }

    /// Writes a row that occurs `times` times in this state, and gives the model's variables.
    /// What is known for certain is substituted.
    pub fn write_row(
        &self,
        model: &Model,
        problem: &mut Problem,
        state: &[Variable],
        (row, times): (&Row, f64),
    ) -> Vec<Variable> {
        let mut known = vec![None; self.sizes.len()];
        let mut noisy = Vec::new();
        for (id, signal) in model.signals.iter().enumerate() {
            match (signal.kind, row.get(id)) {
                (SignalKind::Command { default }, sent) => {
                    known[signal.variable] = sent.or(Some(default))
                }
                (SignalKind::Reading { noise }, Some(_)) if noise > 0.0 => noisy.push(id),
                (SignalKind::Reading { .. }, read) => known[signal.variable] = read,
            }
        }
        let values = self.write_holds(problem, state, &known, times);
        for id in noisy {
            let times = times * self.power(model, id);
            let cost = |value| cost_of(model.cell_weight(row, id, value as u16)) * times;
            problem.charge(values[model.signals[id].variable], cost);
        }
        values
    }

    fn write_holds(
        &self,
        problem: &mut Problem,
        state: &[Variable],
        known: &[Option<u16>],
        times: f64,
    ) -> Vec<Variable> {
        let mut values = vec![Variable::Fixed(0); self.sizes.len()];
        for &at in &self.order {
            let fixed = known[at].map(|value| Variable::Fixed(value.into()));
            values[at] = fixed.unwrap_or_else(|| problem.variable(self.sizes[at]));
        }
        self.row.copy_into(problem, [state, &values, &[]], times);
        values
    }
}

impl Template {
    fn of(writer: Writer, next: Vec<Variable>) -> Self {
        Self { problem: writer.problem, now: writer.now, values: writer.values, next }
    }

    /// Whether it has no variables but the state's and the model's.
    pub fn is_plain(&self) -> bool {
        let free = self.now.iter().chain(&self.values).filter(|v| v.values().len() > 1);
        free.count() == self.problem.variables().len()
    }

    fn copy_into(
        &self,
        problem: &mut Problem,
        [now, values, next]: [&[Variable]; 3],
        times: f64,
    ) -> Vec<Lit> {
        let pairs = [(&self.now, now), (&self.values, values), (&self.next, next)];
        let bound = pairs
            .into_iter()
            .flat_map(|(own, given)| own.iter().copied().zip(given.iter().copied()));
        problem.embed(&self.problem, bound, times)
    }
}

/// What a weight of at most 1 costs.
pub fn cost_of(weight: f64) -> f64 {
    (-libm::log(weight)).max(0.0)
}

/// A number's weights are discounted already, and only an owner's mechanism discounts noise.
fn powers(model: &Model) -> Vec<f64> {
    let power = |(signal, memory): (&Signal, f64)| {
        let is_owned = model.variables[signal.variable].owner.is_some();
        let is_discounted =
            model.scoring == Scoring::Likelihood && is_owned && !signal.is_numeric();
        if is_discounted { 1.0 / memory } else { 1.0 }
    };
    model.signals.iter().zip(model.memories()).map(power).collect()
}

fn start(model: &Model, states: &States) -> Template {
    let mut writer = Writer::new(states, &[]);
    for (state, &variable) in states.variables.iter().zip(&writer.now) {
        if !state.start.is_empty() {
            writer.problem.charge(variable, |value| state.start[value]);
        }
    }
    for &part in &states.spread {
        let inside = model.subtree(model.parts[part].body);
        let marked: Vec<Lit> = inside.map(|location| writer.marked(location)).collect();
        Threads::new(&mut writer, model, part).start(&marked);
    }
    Template::of(writer, Vec::new())
}

fn row(plan: &Plan, states: &States, sizes: &[usize]) -> Template {
    let mut writer = Writer::new(states, sizes);
    let constraints =
        plan.mechanisms().iter().flat_map(|it| it.constraints.iter().map(|one| (one, it.power())));
    for (constraint, power) in constraints {
        let unmarked = constraint.location.map_or(Lit::FALSE, |location| !writer.marked(location));
        if constraint.probability >= 1.0 {
            writer.require(unmarked, &constraint.condition, true);
        } else {
            let holds = writer.name(&constraint.condition);
            let likelier = constraint.probability >= 0.5;
            let [least, most] =
                [likelier, !likelier].map(|truth| power * cost_of(constraint.weight(truth)));
            writer.problem.prefer([unmarked], least);
            writer.problem.prefer([unmarked, holds.when(likelier)], most - least);
        }
    }
    Template::of(writer, Vec::new())
}

fn step(model: &Model, states: &States, sizes: &[usize]) -> (Template, Vec<Vec<Move>>) {
    let mut moves = Vec::new();
    let mut writer = Writer::new(states, sizes);
    let next = states.add_to(&mut writer.problem);
    for (index, state) in states.variables.iter().enumerate() {
        let now = writer.now[index];
        moves.push(moves::write(&mut writer, &state.cases, now, next[index]));
    }
    for &part in &states.spread {
        let inside = model.subtree(model.parts[part].body);
        let marked: Vec<Lit> =
            inside.map(|id| states.marked(&mut writer.problem, &next, id)).collect();
        Threads::new(&mut writer, model, part).step(&marked);
    }
    (Template::of(writer, next), moves)
}
