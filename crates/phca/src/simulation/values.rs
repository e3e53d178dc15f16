//! Draws the variables of one step, each after those that it depends on.

use std::collections::BTreeSet;

use rand::RngExt;

use super::memo::Memo;
use super::world::{Dice, World, pick};
use crate::Plan;
use crate::model::{Assignment, LocationId, Mechanism, Model, Span};

/// How often a refused draw is begun again, which is unbiased, before any valuation will do.
const RESTARTS: usize = 64;
/// The most dead ends that the search for any valuation may meet.
const MAX_DEAD_ENDS: usize = 200_000;

/// Draws valuations.
#[derive(Debug, Clone)]
pub struct Values {
    sources: Vec<Source>,
    /// For each variable but a command, its mechanism.
    producers: Vec<Option<usize>>,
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
        let mut producers = vec![None; plan.model().variables.len()];
        for (index, mechanism) in plan.mechanisms().iter().enumerate() {
            mechanism.outputs.iter().for_each(|&output| producers[output] = Some(index));
        }
        Self { sources: plan.mechanisms().iter().map(Source::new).collect(), producers }
    }

    /// Gives a value to each variable but the commands, or else a constraint that cannot be met.
    pub fn draw(&mut self, plan: &Plan, world: &mut World, dice: &mut Dice) -> Result<(), Span> {
        if (0..RESTARTS).any(|_| self.draw_forward(plan, world, dice)) {
            return Ok(());
        }
        self.search(plan, world, dice).map_err(|index| {
            let mut constraints = plan.mechanisms()[index].constraints.iter();
            let applying = constraints.find(|c| c.location.is_none_or(|l| world.is_marked(l)));
            applying.map(|constraint| constraint.span).unwrap_or_default()
        })
    }

    /// One pass, which a constraint on other parts' variables may refuse.
    fn draw_forward(&mut self, plan: &Plan, world: &mut World, dice: &mut Dice) -> bool {
        plan.mechanisms().iter().zip(&mut self.sources).all(|(mechanism, source)| {
            let assignments = source.assignments(plan.model(), mechanism, world);
            let Some(picked) = pick(assignments, dice) else { return false };
            let (values, weight) = &assignments[picked];
            assign(mechanism, values, world);
            match &mechanism.constraints[..] {
                [check] if values.is_empty() && *weight < 1.0 => {
                    dice.random::<f64>() * check.weight(true).max(check.weight(false)) < *weight
                }
                _ => true,
            }
        })
    }

    /// Conflict-directed backjumping (Prosser, 1993), trying assignments in a random order.
    /// If it finds no valuation, it gives the last mechanism that had no assignment.
    fn search(&mut self, plan: &Plan, world: &mut World, dice: &mut Dice) -> Result<(), usize> {
        let mechanisms = plan.mechanisms();
        // For each mechanism reached: its untried assignments, and the earlier ones to blame.
        let mut stack: Vec<(Vec<Assignment>, BTreeSet<usize>)> = Vec::new();
        let (mut dead_ends, mut refusing) = (0, 0);
        while let Some(mechanism) = mechanisms.get(stack.len()) {
            let untried = self.sources[stack.len()].assignments(plan.model(), mechanism, world);
            if untried.is_empty() {
                (dead_ends, refusing) = (dead_ends + 1, stack.len());
            }
            let blamed = mechanism.inputs.iter().filter_map(|&input| self.producers[input]);
            stack.push((untried.to_vec(), blamed.collect()));
            loop {
                let top = stack.len() - 1;
                let (untried, blamed) = &mut stack[top];
                if let Some(picked) = pick(untried, dice) {
                    assign(&mechanisms[top], &untried.swap_remove(picked).0, world);
                    break;
                }
                let mut blamed = std::mem::take(blamed);
                let back =
                    blamed.pop_last().filter(|_| dead_ends < MAX_DEAD_ENDS).ok_or(refusing)?;
                stack.truncate(back + 1);
                stack[back].1.extend(blamed);
            }
        }
        Ok(())
    }
}

fn assign(mechanism: &Mechanism, values: &[crate::model::Value], world: &mut World) {
    mechanism.outputs.iter().zip(values).for_each(|(&output, &value)| world.values[output] = value);
}
