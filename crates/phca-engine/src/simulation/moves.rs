//! Draws each unit's next marking, steering it into faults or away from them.

use rand::RngExt;

use super::memo::Memo;
use super::world::{Dice, World, pick};
use crate::compiler::Unit;
use crate::model::{Follow, LocationId, Marking, Markings, Model, Stepper};

/// A unit with more next markings than this has them drawn afresh, not listed.
const MAX_LISTED: usize = 256;
/// How many draws are made in search of one that is possible and is steered as asked.
const MAX_DRAWS: usize = 10_000;

/// How a draw is steered.
#[derive(Clone, Copy)]
pub struct Steering<'a> {
    /// Locations to mark if the rules allow it.
    pub toward: &'a [LocationId],
    /// Whether other faults may begin when they need not.
    pub random_faults: bool,
}

/// One unit's part of a run.
#[derive(Debug, Clone, Default)]
pub struct Mover {
    /// Its marking, once it has started.
    pub marking: Option<Marking>,
    listed: Memo<Option<Markings>>,
}

impl Mover {
    /// The marking that it starts in or steps to, unless every draw has weight 0.
    pub fn draw(
        &mut self,
        model: &Model,
        unit: &Unit,
        world: &World,
        steering: Steering,
        dice: &mut Dice,
    ) -> Option<Marking> {
        let now = self.marking.as_deref();
        // Lower is better: first the targets that are missed, then the faults that are unwanted.
        let demerits = |next: &Marking, toward: &[LocationId]| {
            let missed = toward.iter().filter(|&&target| !model.is_marked(next, target)).count();
            let mut marked = next.iter().flat_map(|&primitive| model.ancestry(primitive));
            let asked =
                |fault| toward.iter().any(|&target| model.ancestry(target).any(|l| l == fault));
            let unwanted =
                |l: LocationId| model.locations[l].fault && !world.is_marked(l) && !asked(l);
            (missed, !steering.random_faults && marked.any(unwanted))
        };
        let best_of = |mut results: Markings, toward: &[LocationId]| {
            let least = results.iter().map(|(next, _)| demerits(next, toward)).min();
            results.retain(|(next, _)| Some(demerits(next, toward)) == least);
            results
        };
        let list = |toward| match follow(model, unit, world, now, Follow::Likeliest(MAX_LISTED)) {
            (results, false) => Some(best_of(results, toward)),
            (_, true) => None,
        };
        let unusual;
        let listed = match now {
            Some(marking) if steering.toward.is_empty() => {
                let own = marking.iter().copied().chain([usize::MAX]);
                self.listed
                    .get(own.chain(world.view(&unit.variables, &unit.locations)), || list(&[]))
            }
            _ => {
                unusual = list(steering.toward);
                &unusual
            }
        };
        if let Some(results) = listed {
            return pick(results, dice).map(|picked| results[picked].0.clone());
        }
        let mut drawn = Markings::new();
        for _ in 0..MAX_DRAWS {
            drawn.extend(follow(model, unit, world, now, Follow::Sample(&mut || dice.random())).0);
            if drawn.last().is_some_and(|(next, _)| demerits(next, steering.toward) == (0, false)) {
                return drawn.pop().map(|(next, _)| next);
            }
        }
        // A rare target may not come up by chance, but be among the likeliest all the same.
        drawn.extend(follow(model, unit, world, now, Follow::Likeliest(MAX_DRAWS)).0);
        best_of(drawn, steering.toward).into_iter().next().map(|(next, _)| next)
    }
}

/// The next markings that `results` asks for, and whether some were left out.
fn follow<'a>(
    model: &'a Model,
    unit: &'a Unit,
    world: &World,
    now: Option<&[LocationId]>,
    results: Follow<'a>,
) -> (Markings, bool) {
    let mut stepper = Stepper::new(model, results);
    let markings = match now {
        Some(marking) => stepper.step(marking, &|guard| world.is_true(guard)),
        None => stepper.start(&unit.threads),
    };
    (markings, stepper.truncated)
}
