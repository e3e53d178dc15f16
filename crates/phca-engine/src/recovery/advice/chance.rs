//! Advice that can fail: how likely it is to work, and what that rests on.

use indexmap::IndexMap;

use super::{Advisor, Course, ROUNDING, Situation};
use crate::recovery::forecast::{Forecast, total};
use crate::recovery::search::{Bounded, Luck, Task, Verdict};
use crate::recovery::system::Sent;
use crate::recovery::text::percent;
use crate::recovery::{Recovery, RecoveryStatus};

/// A step of waiting must add this much to the probability of success.
const WORTH_A_WAIT: f64 = 1e-3;
const MOST_WAITS: usize = 200;
/// The most states that are named as what would make advice fail.
const MOST_NAMED: usize = 5;

impl<'a> Advisor<'a> {
    /// Sequences for states from which the goal can be reached, but not for certain.
    pub fn with_luck(
        &self,
        situation: &mut Situation<'a>,
        sure: &[usize],
        lucky: &[usize],
    ) -> Vec<Course> {
        let mut tries = vec![([sure, lucky].concat(), Luck::Usual), (lucky.to_vec(), Luck::Usual)];
        tries.retain(|_| situation.forecast.system.is_chancy && !lucky.is_empty());
        tries.dedup();
        tries.extend(lucky.iter().take(3).map(|&at| (vec![at], Luck::One)));
        let found = tries.iter().map(|(members, luck)| self.cheapest(situation, members, *luck));
        let mut found: Vec<_> = found.filter_map(Verdict::steps).collect();
        // The plant may get there by itself, though the searches were too long to show it.
        let starts = situation.starts(&[], true);
        let mut checker = Bounded::new(Task::new(&situation.forecast.system, &starts));
        if found.is_empty() && checker.works(&[], &mut self.work()) {
            found.push(Vec::new());
        }
        found.sort();
        found.dedup();
        let course = |steps| {
            let steps = self.with_waits(situation, steps);
            self.weighed(situation, steps)
        };
        found.into_iter().map(course).collect()
    }

    /// Waits longer wherever that is safe and makes success likelier.
    fn with_waits(&self, situation: &mut Situation, mut steps: Vec<Sent>) -> Vec<Sent> {
        let starts = situation.starts(&[], true);
        let Situation { forecast, particles, .. } = situation;
        let mut chance = total(&forecast.success(particles, &steps));
        let most = self.question.max_steps.map_or(MOST_WAITS, |most| most - steps.len().min(most));
        for _ in 0..most.min(MOST_WAITS) {
            if forecast.is_half_spent() {
                break;
            }
            let places =
                (0..=steps.len()).filter(|&at| steps.get(at).is_none_or(|sent| !sent.is_empty()));
            let longer = places.map(|at| [&steps[..at], &[Sent::new()], &steps[at..]].concat());
            let longer =
                longer.map(|longer| (total(&forecast.success(particles, &longer)), longer));
            let best = longer
                .max_by(|a, b| a.0.total_cmp(&b.0))
                .filter(|best| best.0 >= chance + WORTH_A_WAIT);
            let mut checker = Bounded::new(Task::new(&forecast.system, &starts));
            let Some(best) = best.filter(|best| checker.works(&best.1, &mut self.work())) else {
                break;
            };
            (chance, steps) = best;
        }
        steps
    }

    /// A safe sequence, with its probability and what that rests on.
    pub fn weighed(&self, situation: &mut Situation, steps: Vec<Sent>) -> Course {
        let (model, states) = (self.plant.model, self.plant.states);
        let Situation { forecast, particles, .. } = situation;
        // Each state is followed apart, to see from which the sequence fails.
        let mut apart = particles.clone();
        apart.iter_mut().enumerate().for_each(|(at, particle)| particle.world = at);
        let mut shares = vec![0.0; apart.len()];
        let reached = forecast.success(&apart, &steps);
        reached
            .iter()
            .for_each(|one| shares[one.world] += one.weight / particles[one.world].weight);
        let good =
            shares.iter().position(|&share| share > 0.0).map_or(&particles[0], |at| &particles[at]);
        let mut barred = IndexMap::<String, f64>::new();
        for (particle, _) in particles.iter().zip(&shares).filter(|(_, share)| **share == 0.0) {
            let slots = forecast.system.slots.iter().zip(particle.state.iter().zip(&good.state));
            let differing = slots.filter(|(_, (own, other))| own != other);
            let marked = differing.filter_map(|(&slot, (&own, _))| {
                states.variables.get(slot)?.markings.get(usize::from(own))
            });
            let marking: Vec<_> = marked.flatten().copied().collect();
            let faults = model.faults_in(&marking);
            let names = model.marking_names(if faults.is_empty() { &marking } else { &faults });
            *barred.entry(names.join(" with ")).or_default() += particle.weight;
        }
        barred.shift_remove("");
        barred.sort_by(|_, a, _, b| b.total_cmp(a));
        let mut rests_on: Vec<_> = barred
            .iter()
            .take(MOST_NAMED)
            .map(|(names, &chance)| {
                format!("the plant is not in {names} (a risk of {})", percent(chance))
            })
            .collect();
        if barred.len() > MOST_NAMED {
            let rest = percent(barred.values().skip(MOST_NAMED).sum());
            rests_on
                .push(format!("it is in none of the rarer states that fail (a risk of {rest})"));
        }
        if shares.iter().any(|&share| share > 0.0 && share < 1.0 - ROUNDING) {
            rests_on.extend(self.chances(forecast));
        }
        if !(situation.is_listed && forecast.is_whole) {
            rests_on.push(
                "the states that were too many to follow are like those that were followed".into(),
            );
        }
        let probability = total(&reached).min(1.0);
        Course {
            steps,
            recovery: Recovery {
                status: RecoveryStatus::Found,
                probability,
                rests_on,
                ..Recovery::default()
            },
        }
    }

    /// The chances that a forecast has met, in words.
    fn chances(&self, forecast: &Forecast) -> Vec<String> {
        let model = self.plant.model;
        let markings =
            forecast.chancy_slots.iter().filter_map(|&slot| self.plant.states.variables.get(slot));
        let parts = markings.filter_map(|own| {
            Some(&model.parts[model.locations[*own.markings.iter().flatten().next()?].part])
        });
        let moves = parts
            .filter(|part| !part.generated)
            .map(|part| format!("{} moves as hoped", part.name));
        let values = forecast
            .chancy_variables
            .iter()
            .map(|&id| format!("{} has the value hoped for", model.variables[id].name));
        let mut all: Vec<_> = values.chain(moves).collect();
        all.dedup();
        all.extend(all.is_empty().then(|| "the soft constraints hold".into()));
        all
    }
}
