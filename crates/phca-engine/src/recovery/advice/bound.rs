//! A lower bound on cost, from small pieces of the plant that are solved alone.
//!
//! A piece is all that one conjunct of the goal depends on, with every conjunct that needs no more.
//! Commands that work for the whole plant work for each piece. A command is charged only in the
//! first piece that has it, so the pieces' least costs add. Unlike the search's own bound, this one
//! counts a command that must be sent twice, as in a power cycle.

use rustc_hash::FxHashSet;

use super::obstacle::{conjuncts, definition};
use super::{Advisor, Situation};
use crate::model::Expr;
use crate::recovery::search::{Start, Task, Verdict};
use crate::recovery::system::System;

/// The most slots in a piece.
const SMALL: usize = 10;

impl Advisor<'_> {
    /// No steps that are sure to serve these states of a situation cost less.
    pub fn least_cost(&self, situation: &Situation, members: &[usize]) -> f64 {
        let (plant, whole) = (self.plant, &situation.forecast.system.slots);
        let (mut wanted, mut kept) = (Vec::new(), Vec::new());
        conjuncts(definition(plant.model, self.goal).unwrap_or(self.goal), true, &mut wanted);
        conjuncts(self.danger, false, &mut kept);
        let cones = wanted.iter().map(|one| plant.cone([one], &[]));
        let mut cones: Vec<_> = cones.map(|cone| (plant.slots(&cone).len(), cone)).collect();
        cones.retain(|&(size, _)| size <= SMALL && size < whole.len());
        cones.sort_by_key(|&(size, _)| std::cmp::Reverse(size));
        let (mut bound, mut paid) = (0.0, FxHashSet::default());
        for (_, cone) in &cones {
            let inside = |all: &[Expr]| {
                Expr::And(all.iter().filter(|one| plant.covers(cone, one)).cloned().collect())
            };
            let (goal, danger) = (inside(&wanted), Expr::Not(Box::new(inside(&kept))));
            let mut system = System::new(plant, cone, &goal, &danger);
            if system.commands.iter().all(|command| paid.contains(&command.signal)) {
                continue;
            }
            let charged = system.commands.iter_mut().filter(|own| paid.contains(&own.signal));
            charged.for_each(|command| command.costs.fill(0.0));
            let places = system.slots.iter().filter_map(|slot| whole.binary_search(slot).ok());
            let start = |&at: &usize| Start {
                state: places.clone().map(|place| situation.states[at][place]).collect(),
                needs_goal: true,
            };
            let starts: Vec<_> = members.iter().map(start).collect();
            if let Verdict::Found(steps, true) = self.solve_with(64, Task::new(&system, &starts)) {
                bound += system.cost(&steps);
                paid.extend(system.commands.iter().map(|command| command.signal));
            }
        }
        bound
    }
}
