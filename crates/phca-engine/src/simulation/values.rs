//! Draws the variables of one step, each after those that it depends on.

use std::collections::BTreeSet;

use rand::RngExt;

use super::memo::Memo;
use super::world::{Dice, World, pick};
use crate::model::{Assignment, LocationId, Mechanism, Model, Span, Value};
use crate::solver::{Problem, Sat, Variable};
use crate::{Plan, Row};

/// How often a refused draw is begun again, which is unbiased, before any valuation will do.
const RESTARTS: usize = 64;

/// Draws valuations.
#[derive(Debug, Clone)]
pub struct Values {
    sources: Vec<Source>,
}

/// What one mechanism can give.
#[derive(Debug, Clone)]
struct Source {
    /// The locations that its constraints belong to or read.
    locations: Vec<LocationId>,
    assignments: Memo<Vec<Assignment>>,
}

impl Source {
    fn new(mechanism: &Mechanism) -> Self {
        let read = mechanism.constraints.iter().flat_map(|constraint| {
            constraint.condition.locations().into_iter().chain(constraint.location)
        });
        let locations = read.collect::<BTreeSet<_>>().into_iter().collect();
        Self { locations, assignments: Memo::default() }
    }

    fn assignments(
        &mut self,
        model: &Model,
        mechanism: &Mechanism,
        world: &World,
    ) -> &[Assignment] {
        self.assignments.get(world.view(&mechanism.inputs, &self.locations), || {
            let (value, marked) = (|v| world.values[v], |l| world.is_marked(l));
            mechanism.assignments(model, &value, &marked).unwrap_or_default()
        })
    }
}

impl Values {
    pub fn new(plan: &Plan) -> Self {
        Self { sources: plan.mechanisms().iter().map(Source::new).collect() }
    }

    /// Gives a value to each variable but those of `commands`, which has no readings. Or else
    /// gives a constraint that could not be met.
    pub fn draw(
        &mut self,
        plan: &Plan,
        commands: &Row,
        world: &mut World,
        dice: &mut Dice,
    ) -> Result<(), Span> {
        let mut refusing = 0;
        for _ in 0..RESTARTS {
            let Some(index) = self.draw_forward(plan, world, dice) else { return Ok(()) };
            refusing = refusing.max(index);
        }
        solve(plan, commands, world).ok_or_else(|| {
            let mut constraints = plan.mechanisms()[refusing].constraints.iter();
            let applying = constraints.find(|c| c.location.is_none_or(|l| world.is_marked(l)));
            applying.map(|constraint| constraint.span).unwrap_or_default()
        })
    }

    /// One pass. It stops at a mechanism that refuses what was drawn before it, and gives that.
    fn draw_forward(&mut self, plan: &Plan, world: &mut World, dice: &mut Dice) -> Option<usize> {
        plan.mechanisms().iter().zip(&mut self.sources).position(|(mechanism, source)| {
            let assignments = source.assignments(plan.model(), mechanism, world);
            let Some(picked) = pick(assignments, dice) else { return true };
            let (values, weight) = &assignments[picked];
            for (&output, &value) in mechanism.outputs.iter().zip(values) {
                world.values[output] = value;
            }
            match &mechanism.constraints[..] {
                [check] if values.is_empty() && *weight < 1.0 => {
                    dice.random::<f64>() * check.weight(true).max(check.weight(false)) >= *weight
                }
                _ => false,
            }
        })
    }
}

/// Finds any valuation that meets the hard constraints, near to the values that the world has.
fn solve(plan: &Plan, commands: &Row, world: &mut World) -> Option<()> {
    let (model, encoding) = (plan.model(), plan.encoding());
    let primitive = |&id: &LocationId| model.subtree(id).len() == 1 && world.is_marked(id);
    let marking: Vec<_> = (0..model.locations.len()).filter(primitive).collect();
    let state = encoding.states.encode(&marking).into_iter();
    let state: Vec<_> = state.map(|value| Variable::Fixed(value.into())).collect();
    let mut problem = Problem::default();
    let variables = encoding.write_row(model, &mut problem, &state, (commands, 1.0));
    let mut sat = Sat::of(&problem);
    for (variable, &value) in variables.iter().zip(&world.values) {
        variable
            .values()
            .for_each(|other| sat.suggest(variable.is(other).when(other == usize::from(value))));
    }
    sat.allows(&[]).then(|| {
        world.values = variables.iter().map(|&v| sat.solution().value(v) as Value).collect();
    })
}
