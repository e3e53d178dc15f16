//! The probabilities of the states that some steps lead to, barring new faults.

use std::collections::BTreeSet;
use std::rc::Rc;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::origin::{Event, Origin};
use super::plant::{Cone, Plant, State};
use super::probe;
use super::system::{Outcomes, Sent, System, state_in};
use crate::Scoring;
use crate::model::{Expr, Mechanism, SignalKind, Value, VariableId};
use crate::solver::{Lit, Sat, Solution, Variable, Work};

/// The most outcomes of one state's step, and the most states, that are followed.
const MOST_OUTCOMES: usize = 512;
const MOST_STATES: usize = 1024;
/// The work that one forecaster may do. Past it, each state's first outcome alone is followed.
const EFFORT: u64 = 1_000_000;

/// A state with its probability.
#[derive(Debug, Clone)]
pub struct Particle {
    /// Which of the origin's worlds it came from.
    pub world: usize,
    pub state: State,
    pub weight: f64,
}

/// One way that a step can go.
pub struct Outcome {
    next: State,
    goal: bool,
    danger: bool,
    /// Its probability, and that of the readings.
    share: f64,
}

/// A piece of the plant, with what is needed to step it.
pub struct Forecast<'a> {
    plant: &'a Plant<'a>,
    pub system: System,
    pub sat: Sat,
    /// Under `likelihood`, those that weigh a valuation.
    mechanisms: Vec<&'a Mechanism>,
    /// The readings in it.
    readings: Vec<usize>,
    /// All that an outcome's probability or its result depends on.
    shown: Vec<Variable>,
    known: FxHashMap<(State, Event), Rc<[Outcome]>>,
    work: Work,
    /// False once an outcome has been left out. Probabilities are then too low.
    pub is_whole: bool,
    /// The slots and variables that have been seen to go more than one way.
    pub chancy_slots: BTreeSet<usize>,
    pub chancy_variables: BTreeSet<VariableId>,
}

impl<'a> Forecast<'a> {
    pub fn new(plant: &'a Plant<'a>, cone: &Cone, goal: &'a Expr, danger: &'a Expr) -> Self {
        let (system, readings) = (System::new(plant, cone, goal, danger), plant.readings(cone));
        let is_weighed = plant.model.scoring == Scoring::Likelihood;
        let mechanisms: Vec<_> = plant.mechanisms(cone).filter(|_| is_weighed).collect();
        let outputs = mechanisms.iter().flat_map(|mechanism| &mechanism.outputs);
        let mut shown: Vec<_> = outputs.map(|&output| system.values[output]).collect();
        shown.extend(
            system.chances.iter().flat_map(|(clause, _)| clause).map(|&lit| probe::flag(lit)),
        );
        shown.extend(
            system.next.iter().copied().chain([system.goal, system.danger].map(probe::flag)),
        );
        Self {
            plant,
            sat: Sat::of(&system.problem),
            system,
            mechanisms,
            readings,
            shown,
            known: FxHashMap::default(),
            work: Work::new(EFFORT),
            is_whole: true,
            chancy_slots: BTreeSet::new(),
            chancy_variables: BTreeSet::new(),
        }
    }

    /// The states after some events, each with the probability of it and of their readings.
    pub fn after(&mut self, origin: &Origin, events: &[Event]) -> Vec<Particle> {
        let first = origin.worlds.iter().enumerate();
        let first = first.map(|(world, (state, weight))| Particle {
            world,
            state: self.system.project(state),
            weight: *weight,
        });
        let first = first.collect();
        events.iter().fold(first, |particles, event| self.step(&particles, event, |_| true))
    }

    /// By world, the probability that some steps from these states are safe and reach the goal.
    pub fn success(&mut self, particles: &[Particle], steps: &[Sent]) -> Vec<Particle> {
        let mut particles = particles.to_vec();
        for sent in steps {
            let event = Event { sent: sent.clone(), ..Event::default() };
            particles = self.step(&particles, &event, |outcome| !outcome.danger);
        }
        self.step(&particles, &Event::default(), |outcome| outcome.goal && !outcome.danger)
    }

    /// Whether the rest of its work should be kept for weighing the advice.
    pub fn is_half_spent(&self) -> bool {
        self.work.left() < EFFORT / 2
    }

    /// Takes a step, and keeps the outcomes that pass a test. The heaviest states come first.
    pub fn step(
        &mut self,
        particles: &[Particle],
        event: &Event,
        keep: impl Fn(&Outcome) -> bool,
    ) -> Vec<Particle> {
        let mut next = IndexMap::<(usize, State), f64, FxBuildHasher>::default();
        for Particle { world, state, weight } in particles {
            let key = (state.clone(), event.clone());
            let outcomes = self.known.get(&key).cloned().unwrap_or_else(|| {
                let outcomes = self.outcomes(state, event);
                self.known.entry(key).or_insert(outcomes).clone()
            });
            self.work.spend(outcomes.len() as u64 / 8 + 1);
            for outcome in outcomes.iter().filter(|&one| one.share > 0.0 && keep(one)) {
                *next.entry((*world, outcome.next.clone())).or_default() += weight * outcome.share;
            }
        }
        let mut next: Vec<_> = next
            .into_iter()
            .map(|((world, state), weight)| Particle { world, state, weight })
            .collect();
        next.sort_by(|a, b| b.weight.total_cmp(&a.weight));
        self.is_whole &= next.len() <= MOST_STATES;
        next.truncate(MOST_STATES);
        next
    }

    fn outcomes(&mut self, state: &State, event: &Event) -> Rc<[Outcome]> {
        let model = self.plant.model;
        let read: Vec<_> =
            event.read.iter().copied().filter(|(id, _)| self.readings.contains(id)).collect();
        let variable = |id: usize| self.system.values[model.signals[id].variable];
        let shown: Vec<_> =
            self.shown.iter().copied().chain(read.iter().map(|&(id, _)| variable(id))).collect();
        let mut given = self.system.inputs(state, &event.sent, Outcomes::All);
        let is_sure = |id: usize| {
            event.is_weighed && model.signals[id].kind == SignalKind::Reading { noise: 0.0 }
        };
        given.extend(
            read.iter()
                .filter(|(id, _)| is_sure(*id))
                .map(|&(id, value)| variable(id).is(value.into())),
        );
        let (mut found, most) = (Vec::new(), if self.work.is_spent() { 1 } else { MOST_OUTCOMES });
        let is_whole =
            probe::each(&mut self.sat, &given, &shown, most, |outcome| found.push(outcome.clone()));
        self.work.spend(found.len() as u64 * 4 * self.system.effort());
        self.is_whole &= is_whole;
        let is_sole = is_whole && found.len() == 1;
        let priors: Vec<_> = found
            .iter()
            .map(|one| if is_sole { 1.0 } else { self.weight(state, one, &found[0]) })
            .collect();
        let fit = |outcome: &Solution| -> f64 {
            let actual =
                |id: usize| outcome.value(self.system.values[model.signals[id].variable]) as Value;
            let weight = |&(id, value): &(usize, Value)| {
                let is_other =
                    self.plant.tells_apart(model.signals[id].variable, value, actual(id));
                model.reading_weight(id, value, if is_other { actual(id) } else { value })
            };
            read.iter().map(weight).product()
        };
        let weights: Vec<_> =
            found.iter().zip(&priors).map(|(outcome, prior)| prior * fit(outcome)).collect();
        let total: f64 = if event.is_weighed { weights.iter().sum() } else { priors.iter().sum() };
        // Outcomes that were left out keep their share, if the weights say what it is.
        let total = if is_whole || event.is_weighed { total } else { total.max(1.0) };
        let outcome = |(found, weight): (&Solution, f64)| Outcome {
            next: state_in(found, &self.system.next),
            goal: found.holds(self.system.goal),
            danger: found.holds(self.system.danger),
            share: weight / total,
        };
        found.iter().zip(weights).map(outcome).collect()
    }

    /// An outcome's probability. Notes where it differs from another by chance.
    fn weight(&mut self, state: &State, outcome: &Solution, other: &Solution) -> f64 {
        let (system, states) = (&self.system, self.plant.states);
        let is_broken = |clause: &[Lit]| !clause.iter().any(|&lit| outcome.holds(lit));
        let cost: f64 = system
            .chances
            .iter()
            .filter(|(clause, _)| is_broken(clause))
            .map(|(_, cost)| cost)
            .sum();
        let mut whole = vec![0; self.plant.width()];
        system.slots.iter().zip(state).for_each(|(&slot, &value)| whole[slot] = value);
        let value = |variable: VariableId| outcome.value(system.values[variable]) as Value;
        let mut weight = libm::exp(-cost);
        for mechanism in &self.mechanisms {
            let marked = |location| states.is_marked(&whole, location);
            let all = mechanism.assignments(self.plant.model, &value, &marked).unwrap_or_default();
            let own = all.iter().find(|(values, _)| {
                values.iter().copied().eq(mechanism.outputs.iter().map(|&v| value(v)))
            });
            weight *= own.map_or(0.0, |(_, weight)| *weight);
            self.chancy_variables.extend(mechanism.outputs.iter().filter(|_| all.len() > 1));
        }
        let differing = system
            .slots
            .iter()
            .zip(&system.next)
            .filter(|(_, next)| outcome.value(**next) != other.value(**next));
        self.chancy_slots.extend(differing.map(|(&slot, _)| slot));
        weight
    }
}

pub fn total(particles: &[Particle]) -> f64 {
    particles.iter().fold(0.0, |sum, particle| sum + particle.weight)
}
