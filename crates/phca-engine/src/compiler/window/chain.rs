//! One window's problem: where it can begin, then rows and steps in turn.

use super::Encoding;
use super::formula::Writer;
use super::moves::outlook;
use crate::model::{Constraint, LocationId, SignalKind};
use crate::solver::{Lit, Problem, Solution, TIE, Variable};
use crate::{Plan, Row};

/// A state that a window can begin in, and what it cost to get there.
pub type Origin<'a> = (&'a [u16], f64);

/// A problem under construction, with the meaning of its variables.
pub struct Window<'a> {
    pub problem: Problem,
    /// Which origin is taken.
    pub origin: Variable,
    /// The state variables at each stage. One that never changes is shared by all.
    pub states: Vec<Vec<Variable>>,
    /// The model's variables under the last row added.
    pub values: Vec<Variable>,
    /// On reaching each stage, how many clauses there were, and the constant.
    arrivals: Vec<(usize, f64)>,
    /// For each number of steps to come, each variable and each value, the least that they can cost.
    outlooks: Vec<Vec<Vec<f64>>>,
    plan: &'a Plan,
    encoding: &'a Encoding,
}

impl<'a> Window<'a> {
    /// Begins in one of the origins, or at step 0 if there are none.
    ///
    /// The least that each state can cost over the first `steps` steps is charged in advance, and a
    /// move only for what it adds. Totals are unchanged, but a healthy plant then breaks no clause,
    /// where it would have paid a little for each part at each step.
    pub fn new(plan: &'a Plan, origins: &[Origin], steps: usize) -> Self {
        let encoding = plan.encoding();
        let mut problem = Problem::default();
        let origin = problem.variable(origins.len().max(1));
        let mut state = Vec::new();
        if let Some((first, _)) = origins.first() {
            problem.charge(origin, |index| origins[index].1);
            for (at, own) in encoding.states.variables.iter().enumerate() {
                let agreed = origins.iter().all(|(values, _)| values[at] == first[at]);
                let fixed = agreed.then_some(Variable::Fixed(first[at].into()));
                state.push(fixed.unwrap_or_else(|| problem.variable(own.markings.len())));
                for (index, (values, _)) in origins.iter().enumerate() {
                    problem.require([!origin.is(index), state[at].is(values[at].into())]);
                }
            }
        } else {
            state = encoding.states.add_to(&mut problem);
            encoding.start.copy_into(&mut problem, [&state, &[], &[]], 1.0);
        }
        let mut outlooks: Vec<Vec<Vec<f64>>> = Vec::new();
        if steps > 0 {
            outlooks.push(
                encoding.states.variables.iter().map(|own| vec![0.0; own.markings.len()]).collect(),
            );
            for ahead in 0..steps {
                let known = encoding.moves.iter().zip(&outlooks[ahead]);
                outlooks.push(known.map(|(moves, beyond)| outlook(moves, beyond)).collect());
            }
            state
                .iter()
                .zip(&outlooks[steps])
                .for_each(|(&v, costs)| problem.charge(v, |value| costs[value]));
        }
        Self::at(plan, problem, origin, state, outlooks)
    }

    fn at(
        plan: &'a Plan,
        problem: Problem,
        origin: Variable,
        state: Vec<Variable>,
        outlooks: Vec<Vec<Vec<f64>>>,
    ) -> Self {
        let (arrivals, encoding) = (vec![(problem.size(), problem.constant)], plan.encoding());
        Self {
            problem,
            origin,
            states: vec![state],
            values: Vec::new(),
            arrivals,
            outlooks,
            plan,
            encoding,
        }
    }

    /// Begins at step 0 of a model that never changes state, in a state that can be the cheapest.
    ///
    /// Those have at most one fault in a cone, so each cone is one variable that says where, with
    /// one cost. The solver then need not rule out the faults of a cone one by one.
    pub fn of_cones(plan: &'a Plan) -> Self {
        let (encoding, mut problem) = (plan.encoding(), Problem::default());
        let switches = &encoding.dominance(plan).switches;
        let mut state = vec![None; encoding.states.variables.len()];
        for (at, top) in switches.iter().enumerate().filter_map(|(at, it)| Some((at, it.as_ref()?)))
        {
            let all = || {
                top.cone.iter().chain([&at]).filter_map(|&at| Some((at, switches[at].as_ref()?)))
            };
            if top.cone.is_empty() || all().any(|(_, switch)| switch.usual != 0) {
                continue;
            }
            let tied = || all().filter(|(_, switch)| switch.price <= top.price + TIE);
            let place = problem.variable((1 + tied().count()).max(3));
            all().for_each(|(at, _)| state[at] = Some(Variable::Fixed(0)));
            tied().zip(1..).for_each(|((at, _), value)| state[at] = Some(place.having(value)));
            problem.require([place.is(0), place.is(1), Lit::constant(tied().count() > 1)]);
            problem.prefer([place.is(0)], top.price);
        }
        let own = state.into_iter().zip(&encoding.states.variables).map(|(shared, own)| {
            problem.constant += shared.map_or(0.0, |_| own.start[0]);
            shared.unwrap_or_else(|| {
                let variable = problem.variable(own.markings.len());
                problem.charge(variable, |value| own.start[value]);
                variable
            })
        });
        let state = own.collect();
        Self::at(plan, problem, Variable::Fixed(0), state, Vec::new())
    }

    /// The last stage's index.
    pub fn last(&self) -> usize {
        self.states.len() - 1
    }

    /// Weighs the last stage under a row that occurs `times` times.
    pub fn add_row(&mut self, row: &Row, times: f64) {
        let (model, state) = (self.plan.model(), &self.states[self.last()]);
        self.values = self.encoding.write_row(model, &mut self.problem, state, (row, times));
    }

    /// Weighs the last stage under a row that is not yet known.
    pub(super) fn add_open_row(&mut self) {
        let unknown = vec![None; self.encoding.sizes.len()];
        let state = &self.states[self.last()];
        self.values = self.encoding.write_holds(&mut self.problem, state, &unknown, 1.0);
    }

    /// Adds a row's commands and the hard constraints alone, each of which applies only while
    /// its literal is true.
    pub fn add_switched_row(&mut self, row: &Row) -> Vec<(Lit, &'a Constraint)> {
        let model = self.plan.model();
        let mut writer = Writer::new(&self.encoding.states, &self.encoding.sizes);
        for (id, signal) in model.signals.iter().enumerate() {
            if let SignalKind::Command { default } = signal.kind {
                let sent = row.get(id).unwrap_or(default);
                writer.problem.require([writer.values[signal.variable].is(sent.into())]);
            }
        }
        let constraints = self.plan.mechanisms().iter().flat_map(|m| &m.constraints);
        let mut switches = Vec::new();
        for constraint in constraints.filter(|constraint| constraint.probability >= 1.0) {
            let marked = constraint.location.map_or(Lit::TRUE, |location| writer.marked(location));
            let (switch, holds) = (writer.problem.flag(), writer.name(&constraint.condition));
            writer.problem.require([!switch, !marked, holds]);
            switches.push((switch, constraint));
        }
        let bound = writer.now.iter().copied().zip(self.states[self.last()].clone());
        let images = self.problem.embed(&writer.problem, bound, 1.0);
        switches.into_iter().map(|(switch, own)| (switch.under(&images), own)).collect()
    }

    /// Adds a stage that the last one steps to, under the last row added.
    pub fn add_step(&mut self) {
        let now = &self.states[self.states.len() - 1];
        let states = self.encoding.states.variables.iter().zip(now);
        let next: Vec<Variable> = states
            .map(
                |(own, &now)| {
                    if own.constant { now } else { self.problem.variable(own.markings.len()) }
                },
            )
            .collect();
        let images =
            self.encoding.step.copy_into(&mut self.problem, [now, &self.values, &next], 1.0);
        let stage = self.last();
        for (at, moves) in self.encoding.moves.iter().enumerate() {
            for own in moves {
                let added = own.cost + self.prepaid(stage + 1, at, own.to)
                    - self.prepaid(stage, at, own.from);
                self.problem
                    .prefer(own.unmade.iter().map(|lit| lit.under(&images)), added.max(0.0));
            }
        }
        self.states.push(next);
        self.arrivals.push((self.problem.size(), self.problem.constant));
    }

    /// A literal that is true just while a location is marked at a stage.
    pub fn marked(&mut self, stage: usize, location: LocationId) -> Lit {
        self.encoding.states.marked(&mut self.problem, &self.states[stage], location)
    }

    /// The values of the state variables at a stage.
    pub fn state(&self, stage: usize, solution: &Solution) -> Vec<u16> {
        self.states[stage].iter().map(|&variable| solution.value(variable) as u16).collect()
    }

    /// What a solution costs from step 0 until it reaches a stage, before that stage's row.
    pub fn cost_until(&self, stage: usize, solution: &Solution) -> f64 {
        let (clauses, constant) = self.arrivals[stage];
        let state = self.states[stage].iter().enumerate();
        let prepaid: f64 = state.map(|(at, &v)| self.prepaid(stage, at, solution.value(v))).sum();
        constant + self.problem.cost_in(0..clauses, solution) - prepaid
    }

    /// What has been charged in advance to a state variable's value at a stage.
    fn prepaid(&self, stage: usize, variable: usize, value: usize) -> f64 {
        self.outlooks.iter().rev().nth(stage).map_or(0.0, |outlook| outlook[variable][value])
    }
}
