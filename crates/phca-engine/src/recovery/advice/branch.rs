//! Advice that begins with a test, and goes on according to what is read.

use std::collections::{BTreeMap, BTreeSet};

use super::{Advisor, Course, ROUNDING, Situation};
use crate::model::{LocationId, SignalId, Value};
use crate::recovery::forecast::{Forecast, Particle};
use crate::recovery::origin::Event;
use crate::recovery::plant::State;
use crate::recovery::separate::{parting, separating};
use crate::recovery::system::{Outcomes, Sent, System};
use crate::recovery::{Branch, Recovery, RecoveryStatus, probe};
use crate::solver::Sat;

/// The most readings and the most outcomes of one test.
const MOST_READINGS: usize = 4;
const MOST_BRANCHES: usize = 16;

/// The plant with its sensors. Each particle's `world` is the number of its group.
struct Bench<'a> {
    readings: Vec<SignalId>,
    watched: System,
    /// The same state variables, without the readings that nothing depends on.
    moving: Forecast<'a>,
    particles: Vec<Particle>,
}

impl<'a> Advisor<'a> {
    /// Courses that begin with a test between groups of a situation's states. If the cheapest test
    /// is not sure to lead to the goal, each of `tries`, which are safe, is tried as one too.
    pub fn tests(
        &self,
        situation: &Situation<'a>,
        groups: &[Vec<usize>],
        tries: &[Vec<Sent>],
    ) -> Vec<Course> {
        let mut bench = self.bench(situation, groups);
        let compared: Vec<_> =
            bench.readings.iter().map(|&id| self.plant.model.signals[id].variable).collect();
        let cheapest =
            separating(self.plant, &bench.watched, &compared, &bench.particles, |task| {
                self.solve_with(32, task)
            });
        let tries = tries.iter().map(|steps| [&steps[..], &[Sent::new()]].concat());
        let mut courses: Vec<Course> = Vec::new();
        for steps in
            cheapest.clone().into_iter().chain(tries.filter(|own| Some(own) != cheapest.as_ref()))
        {
            if courses.iter().all(|course| course.recovery.probability < 0.99) {
                courses.extend(self.test(situation, &mut bench, &steps));
            }
        }
        courses
    }

    fn bench(&self, situation: &Situation<'a>, groups: &[Vec<usize>]) -> Bench<'a> {
        let (plant, planned) = (self.plant, &situation.forecast.system.slots);
        let (worlds, states) = (&self.origin.worlds, &situation.states);
        let mut differing: Vec<_> = (0..plant.width())
            .filter(|&slot| worlds.iter().any(|one| one.0[slot] != worlds[0].0[slot]))
            .collect();
        differing.extend(
            (0..planned.len())
                .filter(|&at| states.iter().any(|one| one[at] != states[0][at]))
                .map(|at| planned[at]),
        );
        let readings = plant.readings(&plant.effects(&differing));
        let tested =
            situation.events.iter().filter(|event| !event.is_weighed).flat_map(|event| &event.read);
        let tested: Vec<_> = tested.map(|read| plant.mention(read.0)).collect();
        let asked = || [self.goal, self.danger].into_iter().chain(&tested);
        let mentions: Vec<_> = readings.iter().map(|&id| plant.mention(id)).collect();
        let watched = plant.cone(asked().chain(&mentions), &[]);
        // A held command is a slot too, so both have the same ones.
        let held =
            plant.held.iter().filter(|&&id| plant.has(&watched, plant.model.signals[id].variable));
        let held: Vec<_> = held.map(|&id| plant.mention(id)).collect();
        let moving = plant.cone(asked().chain(&held), &plant.slots(&watched));
        let mut moving = Forecast::new(plant, &moving, self.goal, self.danger);
        let places: Vec<_> = planned
            .iter()
            .filter_map(|slot| moving.system.slots.binary_search(slot).ok())
            .collect();
        let mut particles: Vec<Particle> = Vec::new();
        for particle in moving.after(self.origin, &situation.events) {
            let seen: State = places.iter().map(|&at| particle.state[at]).collect();
            let Some(at) = states.iter().position(|state| *state == seen) else { continue };
            let world =
                groups.iter().position(|members| members.contains(&at)).unwrap_or(groups.len());
            match particles.iter_mut().find(|other| other.state == particle.state) {
                Some(same) => same.weight += particle.weight,
                None => particles.push(Particle { world, ..particle }),
            }
        }
        Bench {
            readings,
            watched: System::new(plant, &watched, self.goal, self.danger),
            moving,
            particles,
        }
    }

    /// Takes some safe steps, reads what best parts the groups at the last, and advises on each outcome.
    fn test(&self, situation: &Situation<'a>, bench: &mut Bench, steps: &[Sent]) -> Option<Course> {
        let (model, (last, before)) = (self.plant.model, steps.split_last()?);
        let sent: Vec<_> =
            before.iter().map(|sent| Event { sent: sent.clone(), ..Event::default() }).collect();
        let particles = sent
            .iter()
            .fold(bench.particles.clone(), |own, event| bench.moving.step(&own, event, |_| true));
        let mut recovery = Recovery { status: RecoveryStatus::Found, ..Recovery::default() };
        let mut read: Vec<SignalId> = Vec::new();
        for readings in bench.outcomes(self, &particles, last)? {
            read = readings.iter().map(|read| read.0).collect();
            let reading = Event { sent: last.clone(), read: readings.clone(), is_weighed: false };
            let mut after = self.situation([&situation.events[..], &sent, &[reading]].concat());
            if !after.states.is_empty() {
                let (probability, faults) =
                    ((after.evidence / situation.evidence).min(1.0), self.faults(&after));
                let branch = Branch {
                    readings: self.plant.named(&readings),
                    probability,
                    faults,
                    recovery: self.advise(&mut after),
                };
                recovery.probability += probability * branch.recovery.probability;
                recovery.branches.push(branch);
            }
        }
        recovery.branches.sort_by(|a, b| b.probability.total_cmp(&a.probability));
        let is_covered =
            recovery.branches.iter().map(|branch| branch.probability).sum::<f64>() > 1.0 - ROUNDING;
        recovery.certain = is_covered
            && situation.is_listed
            && recovery.branches.iter().all(|branch| branch.recovery.certain);
        recovery.probability = if recovery.certain { 1.0 } else { recovery.probability.min(1.0) };
        let name = |&id: &SignalId| model.signals[id].name.as_str();
        if !is_covered {
            let names: Vec<_> = read.iter().map(name).collect();
            recovery.rests_on.push(format!("the test reads {} truly", names.join(" and ")));
        }
        let numbers = read.iter().filter(|&&id| model.signals[id].is_numeric()).map(name);
        recovery.rests_on.extend(
            numbers.map(|it| {
                format!("you follow the outcome whose range is nearest to what {it} reads")
            }),
        );
        Some(Course { steps: steps.to_vec(), recovery })
    }

    /// The faults that are more likely than not.
    fn faults(&self, situation: &Situation) -> Vec<String> {
        let mut chances = BTreeMap::<LocationId, f64>::new();
        for Particle { world, weight, .. } in &situation.particles {
            let faults = self.plant.states.faults(&self.origin.worlds[*world].0);
            faults.into_iter().for_each(|fault| *chances.entry(fault).or_default() += weight);
        }
        let likely = chances.into_iter().filter(|&(_, chance)| chance > 0.5 + ROUNDING);
        let mut names: Vec<_> =
            likely.map(|(fault, _)| self.plant.model.locations[fault].name.clone()).collect();
        names.sort_unstable();
        names
    }
}

impl Bench<'_> {
    /// What may be read of the few readings that best part these particles' groups, if any do.
    fn outcomes(
        &self,
        advisor: &Advisor,
        particles: &[Particle],
        sent: &Sent,
    ) -> Option<Vec<Vec<(SignalId, Value)>>> {
        let (system, mut work) = (&self.watched, advisor.work());
        let mut sat = Sat::of(&system.problem);
        let variables: Vec<_> = self
            .readings
            .iter()
            .map(|&id| system.values[advisor.plant.model.signals[id].variable])
            .collect();
        let inputs = |particle: &Particle| system.inputs(&particle.state, sent, Outcomes::Quiet);
        let allowed = particles
            .iter()
            .map(|one| probe::values(&mut sat, &inputs(one), &variables, &mut work));
        let allowed: Vec<_> = allowed.collect::<Option<_>>()?;
        let plant = advisor.plant;
        let read: Vec<_> =
            self.readings.iter().map(|&id| plant.model.signals[id].variable).collect();
        let alike = |at: usize, a: Value, b: Value| !plant.tells_apart(read[at], a, b);
        // Ranges that overlap in a chain do not sort the numbers into outcomes.
        let sorts = |&at: &usize| {
            let values: BTreeSet<Value> =
                allowed.iter().flat_map(|own| &own[at]).copied().collect();
            let class = |a: Value| values.iter().map(move |&b| alike(at, a, b));
            let is_closed = |&a: &Value| {
                values.iter().filter(|&&b| alike(at, a, b)).all(|&b| class(a).eq(class(b)))
            };
            values.iter().all(is_closed)
        };
        let chosen = parting(plant, &read, particles, &allowed).map(|(reading, _)| reading);
        let chosen: Vec<_> = chosen.filter(sorts).take(MOST_READINGS).collect();
        let shown: Vec<_> = chosen.iter().map(|&at| variables[at]).collect();
        let mut outcomes: Vec<Vec<(SignalId, Value)>> = Vec::new();
        for particle in particles {
            probe::each(&mut sat, &inputs(particle), &shown, MOST_BRANCHES, |solution| {
                let value = |at: usize| solution.value(variables[at]) as Value;
                let is_same = |known: &Vec<(SignalId, Value)>| {
                    chosen.iter().zip(known).all(|(&at, cell)| alike(at, cell.1, value(at)))
                };
                if outcomes.len() < MOST_BRANCHES && !outcomes.iter().any(is_same) {
                    outcomes
                        .push(chosen.iter().map(|&at| (self.readings[at], value(at))).collect());
                }
            });
        }
        (!chosen.is_empty()).then_some(outcomes)
    }
}
