//! Samples runs with one fault, and asks what else could give their readings.

use rand::RngExt;
use rand_pcg::Pcg64Mcg;

use super::statistics::STEPS;
use crate::Model;
use crate::analysis::logic::{Origin, Premise, Prover, Theory, Unrolled};
use crate::analysis::wording::is_measurable;
use crate::compiler::Partition;
use crate::model::{Cases, LEAST_WEIGHT, LocationId, SignalId, SignalKind, Value, VariableId};
use crate::solver::{HARD, Lit, Solution};

/// The chance of each command at each step, for each run in turn.
const COMMAND_RATES: [f64; 4] = [0.15, 0.0, 0.4, 0.25];
/// What each wish is worth beside a random command, which is given up first.
const COMMAND: f64 = 1.0;
const LATE_ONSET: f64 = 1.2;
const NO_OTHER_FAULT: f64 = 1e3;
/// The most variables tried as sensors for one run and one rival.
const MOST_SENSORS: usize = 48;

/// A theory unrolled from its start, in which at most one family of faults occurs.
pub struct Lab<'a> {
    theory: &'a Theory,
    /// By signal, the cases of a numeric reading, and how many independent numbers a long run has.
    cases: Vec<(Cases<'a>, f64)>,
    unrolled: Unrolled,
    prover: Prover,
    /// Each fault, with the statement that it occurs.
    faults: Vec<(LocationId, Lit)>,
    /// That no fault occurs.
    healthy: Lit,
    measurable: Vec<VariableId>,
}

/// A sampled run.
pub struct Run {
    solution: Solution,
    /// That its fault occurs.
    occurs: Lit,
    onset: usize,
    /// Its commands, and the premises that it keeps to.
    given: Vec<Premise>,
    readings: Vec<Premise>,
}

impl<'a> Lab<'a> {
    pub fn new(whole: &'a Model, theory: &'a Theory, stages: usize) -> Self {
        let (model, mut unrolled) = (theory.model(), theory.unroll(&Origin::Start, stages));
        let problem = &mut unrolled.problem;
        // Its value is the family of the faults that occur, or the one after the last.
        let (families, count) = families(model);
        let culprit = problem.variable(count + 1);
        let mut faults = Vec::new();
        for (fault, _) in theory.excerpt.faults() {
            let (occurs, marked) =
                (problem.flag(), unrolled.stages.iter().map(|s| s.marked[fault]));
            marked.clone().for_each(|lit| problem.require([!lit, occurs]));
            problem.require(marked.chain([!occurs]));
            problem.require([!occurs, culprit.is(families[fault])]);
            faults.push((fault, occurs));
        }
        let healthy = culprit.is(count);
        let measurable = (0..model.variables.len()).filter(|&v| is_measurable(model, v)).collect();
        let cases = theory.excerpt.signals.iter().zip(model.memories());
        let cases = cases.map(|(&id, memory)| (Cases::of(whole, id), STEPS as f64 / memory));
        Self {
            theory,
            cases: cases.collect(),
            prover: Prover::new(&unrolled.problem),
            unrolled,
            faults,
            healthy,
            measurable,
        }
    }

    fn occurs(&self, fault: LocationId) -> Lit {
        self.faults.iter().find(|one| one.0 == fault).map_or(Lit::FALSE, |one| one.1)
    }

    /// A run in which a fault begins by stage `latest` if it can, under random commands.
    pub fn sample(
        &mut self,
        fault: LocationId,
        latest: usize,
        turn: usize,
        dice: &mut Pcg64Mcg,
    ) -> Option<Run> {
        let (model, stages) = (self.theory.model(), &self.unrolled.stages);
        let onset = dice.random_range(latest / 2..=latest);
        let mut wishes = self.unrolled.premises.clone();
        wishes.push(Premise::given(self.occurs(fault)));
        wishes.push(Premise::wished(stages[onset].marked[fault], NO_OTHER_FAULT));
        wishes.extend(
            stages[..onset].last().map(|stage| Premise::wished(!stage.marked[fault], LATE_ONSET)),
        );
        let siblings = self.faults.iter().filter(|(other, _)| {
            *other != fault && model.locations[*other].part == model.locations[fault].part
        });
        wishes.extend(siblings.map(|&(_, occurs)| Premise::wished(!occurs, 2.0 * NO_OTHER_FAULT)));
        // With nothing to wait for, every command is a free choice.
        let rate = if stages.len() == 1 { 0.5 } else { COMMAND_RATES[turn % COMMAND_RATES.len()] };
        let mut leanings = Vec::new();
        for stage in stages {
            for signal in &model.signals {
                let SignalKind::Command { default } = signal.kind else { continue };
                let variable = stage.values[signal.variable];
                let other =
                    usize::from(default) + dice.random_range(1..variable.values().len().max(2));
                let sent = if dice.random_bool(rate) {
                    other % variable.values().len()
                } else {
                    default.into()
                };
                wishes.push(Premise::wished(variable.is(sent), COMMAND));
            }
            // Whatever the model leaves open is drawn too.
            for variable in stage.values.iter().chain(&stage.states) {
                let drawn = dice.random_range(variable.values());
                let open = variable.values().filter(|_| variable.values().len() > 1);
                leanings.extend(open.map(|value| variable.is(value).when(value == drawn)));
            }
        }
        let kept = self.prover.settle(&wishes)?;
        self.prover.lean(&kept, &leanings).then_some(())?;
        let solution = self.prover.solution().clone();
        let mut premises: Vec<_> =
            self.unrolled.premises.iter().copied().filter(|p| solution.holds(p.lit)).collect();
        for (index, stage) in stages.iter().enumerate() {
            for (id, signal) in model.signals.iter().enumerate() {
                premises.extend(self.cell(index, id, stage.value(signal.variable, &solution)));
            }
        }
        let (readings, given) = premises.into_iter().partition(Premise::is_reading);
        let onset = stages.iter().position(|stage| solution.holds(stage.marked[fault]))?;
        Some(Run { solution, occurs: self.occurs(fault), onset, given, readings })
    }

    /// What a signal shows. A number does not show its case apart from those that are nearly the same.
    fn cell(&self, stage: usize, id: SignalId, value: Value) -> Vec<Premise> {
        let (cases, numbers) = &self.cases[id];
        let all = 0..self.theory.model().signals[id].densities().len() as Value;
        let weight = |case| if cases.are_alike(value, case, *numbers) { 1.0 } else { LEAST_WEIGHT };
        let weights: Vec<f64> = all.map(weight).collect();
        if weights.iter().filter(|&&weight| weight == 1.0).count() > 1 {
            return self.theory.cases(&self.unrolled, stage, id, &weights);
        }
        self.theory.cell(&self.unrolled, stage, id, Some(value)).into_iter().collect()
    }

    /// How many steps after its onset a run's readings rule out a healthy one, and whether they
    /// would with no premise that is soft.
    pub fn detect(&mut self, run: &Run) -> Option<(usize, bool)> {
        let mut given = [&run.given[..], &[Premise::given(self.healthy)]].concat();
        let last = self.prover.earliest(&given, &run.readings)?.iter().map(|one| one.stage).max();
        given.retain(|premise| premise.weight == HARD);
        let is_certain =
            given.len() > run.given.len() || self.prover.refutes(&[&given, &run.readings]);
        Some((last.unwrap_or(0).saturating_sub(run.onset), is_certain))
    }

    /// Those of some faults that could give a run's readings.
    pub fn mimics(&mut self, run: &Run, mut candidates: Vec<LocationId>) -> Vec<LocationId> {
        let mut found = Vec::new();
        while !candidates.is_empty() {
            let asked = self.prover.sat.flag();
            let any: Vec<_> = self
                .faults
                .iter()
                .filter(|one| candidates.contains(&one.0))
                .map(|one| one.1)
                .collect();
            self.prover.sat.require(any.into_iter().chain([!asked]));
            let fits = self.prover.fits(&[
                &run.given,
                &run.readings,
                &[asked, !run.occurs].map(Premise::given),
            ]);
            self.prover.sat.require([!asked]);
            if !fits {
                break;
            }
            found.extend(
                candidates
                    .extract_if(.., |fault| self.prover.solution().holds(self.occurs(*fault))),
            );
        }
        found
    }

    /// The hidden variables whose values in a run rule out a fault that fits it, or else healthy.
    pub fn sensors(&mut self, run: &Run, rival: Option<LocationId>) -> Vec<VariableId> {
        let rival = Premise::given(rival.map_or(self.healthy, |fault| self.occurs(fault)));
        let base = [&run.given[..], &run.readings, &[rival, Premise::given(!run.occurs)]].concat();
        let stages = &self.unrolled.stages;
        let values = |variable: VariableId| {
            let value = move |stage: &crate::analysis::logic::Stage| -> Value {
                stage.value(variable, &run.solution)
            };
            stages
                .iter()
                .map(move |stage| Premise::given(stage.values[variable].is(value(stage).into())))
        };
        let (mut open, mut found) = (self.measurable.clone(), Vec::new());
        if !self.prover.fits(&[&base]) {
            return found;
        }
        for _ in 0..MOST_SENSORS {
            // A variable in which some run of the rival's agrees with this one is no help.
            open.retain(|&variable| {
                !values(variable).all(|one| self.prover.solution().holds(one.lit))
            });
            let Some(variable) = open.pop() else { break };
            found.extend(
                self.prover
                    .refutes(&[&base, &values(variable).collect::<Vec<_>>()])
                    .then_some(variable),
            );
        }
        found
    }
}

/// By location, a number that faults share if one is inside another or has a rule into it; and how
/// many such families there are.
fn families(model: &Model) -> (Vec<usize>, usize) {
    let mut related = Partition::new(model.locations.len());
    for (id, location) in model.locations.iter().enumerate() {
        let own = model.faults_in(&[id]);
        let rules = location.rules.iter().filter(|_| !own.is_empty());
        let next = rules.flat_map(|rule| &rule.draw).flat_map(|one| model.faults_in(&one.targets));
        related.join(own.iter().copied().chain(next));
    }
    let groups = related.groups((0..model.locations.len()).filter(|&id| model.locations[id].fault));
    let mut numbers = vec![0; model.locations.len()];
    for (number, group) in groups.iter().enumerate() {
        group.iter().for_each(|&fault| numbers[fault] = number);
    }
    (numbers, groups.len())
}
