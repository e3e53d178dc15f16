//! Chooses what to advise: commands that are certain, else a test, else the best of the chances.

mod bound;
mod branch;
mod chance;
mod expected;
mod obstacle;

use std::cell::Cell;

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use crate::model::{Expr, SignalKind};
use crate::recovery::forecast::{Forecast, Particle, total};
use crate::recovery::origin::{Event, Origin};
use crate::recovery::plant::{Plant, State};
use crate::recovery::search::Bounded;
use crate::recovery::search::{Luck, Start, Task, Verdict};
use crate::recovery::system::{Outcomes, Sent, System};
use crate::recovery::text::percent;
use crate::recovery::{Question, Recovery, RecoveryStatus, probe};
use crate::solver::{Problem, Sat, Work};
use crate::{ErrorKind, Result, Scoring};

/// A probability within this of 1 is 1.
pub const ROUNDING: f64 = 1e-9;
/// How many of the likeliest states are searched from alone, and sorted into groups.
const MOST_TRIED: usize = 32;
const MOST_GROUPED: usize = 12;
/// The most tests, one after another.
const MOST_TESTS: usize = 3;
/// Advice that is less likely to work than this also says which faults are in the way.
const SLIM: f64 = 0.01;
/// After a test that can mislead, a state with less probability than this is passed over.
const MISREAD: f64 = 0.02;

/// A question, and all that is known for it.
#[derive(Clone, Copy)]
pub struct Advisor<'a> {
    pub plant: &'a Plant<'a>,
    pub origin: &'a Origin,
    pub question: &'a Question,
    /// The question's, or a part of it.
    pub goal: &'a Expr,
    pub danger: &'a Expr,
    /// The work that the searches may still do.
    pub left: &'a Cell<u64>,
}

/// Where the plant may be after some events.
pub struct Situation<'a> {
    pub events: Vec<Event>,
    pub forecast: Forecast<'a>,
    /// Their probabilities are given the events' readings.
    pub particles: Vec<Particle>,
    /// The probability of those readings.
    pub evidence: f64,
    /// The states that are planned for, likeliest first. Searches name them by their places here.
    pub states: Vec<State>,
    /// Whether those are all of the likely ones.
    pub is_listed: bool,
    /// Whether some were passed over because a test speaks against them.
    trusts_test: bool,
}

/// Advice, with its steps as ids.
pub struct Course {
    pub steps: Vec<Sent>,
    pub recovery: Recovery,
}

impl Situation<'_> {
    /// Starts that need the goal, and then, if `safe`, all the others.
    pub fn starts(&self, members: &[usize], safe: bool) -> Vec<Start> {
        let others = (0..self.states.len()).filter(|at| safe && !members.contains(at));
        let start =
            |at: usize| Start { state: self.states[at].clone(), needs_goal: members.contains(&at) };
        members.iter().copied().chain(others).map(start).collect()
    }
}

impl<'a> Advisor<'a> {
    pub fn recover(&self) -> Result<Recovery> {
        let mut situation = self.situation(self.origin.events.clone());
        if situation.states.is_empty() {
            return Err(ErrorKind::Stuck.error("the model allows no step from where it stands"));
        }
        let mut recovery = self.advise(&mut situation);
        if recovery.status == RecoveryStatus::Impossible {
            self.left.set(self.question.work());
            recovery.partial = self.partial(&situation).map(Box::new);
        }
        let system = &situation.forecast.system;
        for &(fault, chance) in
            self.origin.doubts.iter().filter(|_| recovery.status == RecoveryStatus::Found)
        {
            if self.plant.states.marking(fault).any(|slot| system.slots.contains(&slot)) {
                let name = &self.plant.model.locations[fault].name;
                recovery
                    .rests_on
                    .push(format!("the plant is not in {name} (a risk of {})", percent(chance)));
            }
        }
        Ok(recovery)
    }

    pub fn situation(&self, events: Vec<Event>) -> Situation<'a> {
        let tested: Vec<_> =
            events.iter().filter(|event| !event.is_weighed).flat_map(|event| &event.read).collect();
        let mentions: Vec<_> = tested.iter().map(|read| self.plant.mention(read.0)).collect();
        let cone = self.plant.cone([self.goal, self.danger].into_iter().chain(&mentions), &[]);
        let mut forecast = Forecast::new(self.plant, &cone, self.goal, self.danger);
        let mut particles = forecast.after(self.origin, &events);
        // A start that breaks a constraint has no weight.
        particles.retain(|particle| {
            let state = forecast
                .system
                .now
                .iter()
                .zip(&particle.state)
                .map(|(own, &value)| own.is(value.into()));
            forecast.system.never_stalls || forecast.sat.allows(&state.collect::<Vec<_>>())
        });
        let evidence = total(&particles);
        let mut states = IndexMap::<State, f64, FxBuildHasher>::default();
        for particle in &mut particles {
            particle.weight /= evidence;
            *states.entry(particle.state.clone()).or_default() += particle.weight;
        }
        states.sort_by(|_, a, _, b| b.total_cmp(a));
        let is_noisy = |read: &&(usize, u16)| {
            self.plant.model.signals[read.0].kind != SignalKind::Reading { noise: 0.0 }
        };
        let can_mislead =
            !tested.is_empty() && (forecast.system.is_chancy || tested.iter().any(is_noisy));
        let count = states.len();
        let least =
            states.first().filter(|_| can_mislead).map_or(0.0, |(_, &most)| MISREAD.min(most));
        states.retain(|_, weight| *weight >= least);
        let (is_listed, trusts_test) =
            (forecast.is_whole && !self.origin.truncated, states.len() < count);
        Situation {
            events,
            forecast,
            particles,
            evidence,
            states: states.into_keys().collect(),
            is_listed,
            trusts_test,
        }
    }

    pub fn advise(&self, situation: &mut Situation<'a>) -> Recovery {
        let Course { steps, mut recovery } = self.choose(situation);
        recovery.first_step =
            self.origin.step + (situation.events.len() - self.origin.events.len()) as u64;
        if recovery.status == RecoveryStatus::Found {
            recovery.expected =
                self.expected(&situation.events, &steps, recovery.branches.is_empty());
            let sent = self.renewed(&situation.events, &steps);
            recovery.steps = sent.iter().map(|sent| self.plant.named(sent)).collect();
            recovery.cost = self.cost(&sent);
            // The searches neither pay for renewing a command nor let one lapse.
            let mut commands = situation.forecast.system.commands.iter();
            recovery.optimal &= !commands.any(|own| {
                let hold = self.plant.model.signals[own.signal].sampling.hold;
                hold.is_some_and(|hold| hold.steps.is_some_and(|steps| steps > 0))
            });
            if recovery.probability < SLIM {
                recovery.prevented_by = self.prevented_by(situation, Luck::Usual);
            }
        }
        recovery
    }

    pub fn solve(&self, task: Task) -> Verdict {
        // Many searches ask only whether there is a way, so those get a smaller share.
        self.solve_with(if task.cheapest { 2 } else { 32 }, task)
    }

    /// Searches with the work that is left, divided by `shares`.
    fn solve_with(&self, shares: u64, task: Task) -> Verdict {
        let task = Task { max_steps: self.question.max_steps, ..task };
        let loan = self.left.get() / shares;
        let mut work = Work::new(loan);
        let verdict =
            if self.question.solver_only { task.deepen(&mut work) } else { task.solve(&mut work) };
        self.left.set(self.left.get().saturating_sub(loan - work.left()));
        verdict
    }

    /// The work for one check of given steps.
    fn work(&self) -> Work {
        Work::new(self.question.work() / 32)
    }

    /// Any sequence that serves some of a situation's states, whatever it does to the others.
    fn any(&self, situation: &Situation, members: &[usize], luck: Luck) -> Verdict {
        let starts = situation.starts(members, false);
        self.solve(Task { luck, cheapest: false, ..Task::new(&situation.forecast.system, &starts) })
    }

    /// The cheapest sequence that serves some states, and is safe in all.
    fn cheapest(&self, situation: &Situation, members: &[usize], luck: Luck) -> Verdict {
        let starts = situation.starts(members, true);
        let bound = || if luck == Luck::Every { self.least_cost(situation, members) } else { 0.0 };
        self.solve(Task { luck, bound: &bound, ..Task::new(&situation.forecast.system, &starts) })
    }

    /// Whether a goal that is not certain can still have a probability.
    pub fn has_luck(&self, system: &System) -> bool {
        system.is_chancy || self.plant.model.scoring == Scoring::Likelihood
    }

    fn choose(&self, situation: &mut Situation<'a>) -> Course {
        if let Some(course) = self.for_hull(situation) {
            return course;
        }
        let all: Vec<_> = (0..situation.states.len()).collect();
        let for_all = self.cheapest(situation, &all, Luck::Every);
        let alone = |&at: &usize| match for_all {
            Verdict::Found(..) => for_all.clone(),
            _ if all.len() == 1 => for_all.clone(),
            _ => self.any(situation, &[at], Luck::Every),
        };
        let mut verdicts: Vec<_> = all.iter().take(MOST_TRIED).map(alone).collect();
        // The states that were not tried are taken to be like the likeliest.
        let is_sure =
            |&at: &usize| matches!(verdicts.get(at).unwrap_or(&verdicts[0]), Verdict::Found(..));
        let (sure, unsure): (Vec<_>, Vec<_>) = all.iter().copied().partition(is_sure);
        let together = match &sure[..] {
            [] => Verdict::Impossible,
            _ if unsure.is_empty() => for_all,
            _ => self.cheapest(situation, &sure, Luck::Every),
        };
        let mut courses = Vec::new();
        if let Verdict::Found(steps, optimal) = together {
            if unsure.is_empty() && !situation.trusts_test && situation.is_listed {
                return certain(steps, optimal && self.origin.is_tight[0]);
            }
            courses.push(self.weighed(situation, steps));
        } else if !sure.is_empty() {
            courses = self.for_groups(situation, &sure, &unsure);
        }
        if self.has_luck(&situation.forecast.system) {
            let tried = unsure.iter().copied().filter(|&at| at < MOST_TRIED);
            tried.clone().for_each(|at| verdicts[at] = self.any(situation, &[at], Luck::One));
            let lucky: Vec<_> =
                tried.filter(|&at| matches!(verdicts[at], Verdict::Found(..))).collect();
            courses.extend(self.with_luck(situation, &sure, &lucky));
        }
        courses.retain(|course| course.recovery.probability > 0.0);
        let is_better = |new: &Course, old: &Course| {
            new.recovery.probability > old.recovery.probability + ROUNDING
        };
        let best =
            courses.into_iter().reduce(|old, new| if is_better(&new, &old) { new } else { old });
        best.unwrap_or_else(|| Course {
            steps: Vec::new(),
            recovery: self.obstacle(situation, &verdicts),
        })
    }

    /// If the likely states are too many to list, a sequence for every mixture of their values.
    fn for_hull(&self, situation: &Situation) -> Option<Course> {
        if situation.is_listed || situation.events.len() > self.origin.events.len() {
            return None;
        }
        let system = &situation.forecast.system;
        let mut hull = system.project(&self.origin.hull);
        for event in &situation.events {
            let mut problem = Problem::default();
            let (_, now) = system.add_starts(&mut problem, &[], Some(&hull));
            let next =
                system.add(&mut problem, &now, &system.fixed(&event.sent), Outcomes::All).next;
            hull = probe::values(&mut Sat::of(&problem), &[], &next, &mut self.work())?;
        }
        let starts = situation.starts(&[0], false);
        match self.solve(Task { hull: Some(&hull), ..Task::new(system, &starts) }) {
            Verdict::Found(steps, optimal) => {
                Some(certain(steps, optimal && self.origin.is_tight[1]))
            }
            _ => None,
        }
    }

    /// No one sequence serves all these states: tests that tell them apart, and sequences for some.
    fn for_groups(
        &self,
        situation: &mut Situation<'a>,
        sure: &[usize],
        unsure: &[usize],
    ) -> Vec<Course> {
        let mut groups: Vec<(Vec<usize>, Vec<Sent>)> = Vec::new();
        for (rank, &at) in sure.iter().enumerate() {
            let starts = situation.starts(&[at], false);
            let mut checker = Bounded::new(Task::new(&situation.forecast.system, &starts));
            let served =
                groups.iter().position(|(_, steps)| checker.works(steps, &mut self.work()));
            if let Some(group) = served {
                groups[group].0.push(at);
            } else if rank < MOST_GROUPED {
                let mut joined = (0..=groups.len()).map(|group| {
                    let members = [groups.get(group).map_or(&[][..], |own| &own.0), &[at]].concat();
                    (group, self.any(situation, &members, Luck::Every), members)
                });
                let found = joined.find(|(_, verdict, _)| matches!(verdict, Verdict::Found(..)));
                if let Some((group, Verdict::Found(steps, _), members)) = found {
                    groups.splice(group..groups.len().min(group + 1), [(members, steps)]);
                }
            }
        }
        let mut groups: Vec<_> = groups.into_iter().map(|(members, _)| members).collect();
        let mut courses = Vec::new();
        for members in groups.iter().take(3) {
            if let Verdict::Found(steps, _) = self.cheapest(situation, members, Luck::Every) {
                courses.push(self.weighed(situation, steps));
            }
        }
        groups.extend((!unsure.is_empty()).then(|| unsure.to_vec()));
        let tests =
            situation.events.iter().filter(|event| !event.is_weighed && !event.read.is_empty());
        if groups.len() > 1 && tests.count() < MOST_TESTS {
            let tries: Vec<_> = courses.iter().map(|course| course.steps.clone()).collect();
            courses.extend(self.tests(situation, &groups, &tries));
        }
        courses
    }

    fn cost(&self, steps: &[Sent]) -> f64 {
        let model = self.plant.model;
        let cost =
            |&(signal, value): &(usize, u16)| model.cost(model.signals[signal].variable, value);
        steps.iter().flatten().map(cost).fold(0.0, |sum, cost| sum + cost)
    }
}

fn certain(steps: Vec<Sent>, optimal: bool) -> Course {
    let recovery = Recovery {
        status: RecoveryStatus::Found,
        optimal,
        certain: true,
        probability: 1.0,
        ..Recovery::default()
    };
    Course { steps, recovery }
}
