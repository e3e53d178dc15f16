//! The test that best tells rival diagnoses apart, when there is no goal.

use super::forecast::Particle;
use super::origin::Event;
use super::plant::{Plant, State};
use super::search::{Luck, Task, Verdict};
use super::separate::{parting, separating};
use super::system::{Outcomes, Sent, Stage, System, fixed, state_in};
use super::{Values, probe};
use crate::model::{Expr, LocationId, SignalKind, Value, VariableId};
use crate::solver::{Answer, Problem, Sat, Work};
use crate::{Plan, Row};

/// The work that one search may do. Such advice comes unasked, so it must be quick.
const EFFORT: u64 = 60_000;
/// The most steps that a test takes beyond the model's longest delay, and in all.
const SPARE_STEPS: usize = 4;
const MOST_STEPS: usize = 12;

/// A diagnosis to be told from others.
pub struct Rival {
    pub weight: f64,
    /// Where it may differ from the leader, as results name locations. The first set that fits the
    /// last row counts.
    pub differences: Vec<Vec<LocationId>>,
}

/// Something to read, perhaps after some commands.
pub struct Test {
    /// The commands of each step after the last row.
    pub steps: Vec<Values>,
    pub variable: VariableId,
    /// How many steps after the last row it is read.
    pub delay: usize,
    /// For each rival, the values that it allows, barring noise, unlikely moves and new faults.
    pub expected: Vec<Vec<Value>>,
    /// The weight of the pairs of rivals that it tells apart.
    score: f64,
}

/// A plant as its last row left it.
pub struct Tester<'a> {
    plant: Plant<'a>,
    leader: State,
    event: Event,
    /// Whether a test that no chance can spoil is sought first. That takes far longer.
    pub prefers_sure: bool,
}

impl<'a> Tester<'a> {
    /// The leader's marking has generated locations too. Rivals will differ from it only `about` some.
    pub fn new(plan: &'a Plan, row: &Row, leader: &[LocationId], about: &[LocationId]) -> Self {
        let plant =
            Plant::new(plan, &[&Expr::Or(about.iter().copied().map(Expr::Marked).collect())]);
        let (leader, event) = (plant.state(leader, Some(row)), Event::of(&plant, row));
        Self { plant, leader, event, prefers_sure: true }
    }

    /// The best test with the plant's own signals, which brings on no hazard. Then the best of the
    /// `hidden` variables to measure, if that would do better.
    pub fn tests(
        &self,
        rivals: &[Rival],
        hidden: impl Fn(VariableId) -> bool,
    ) -> [Option<Test>; 2] {
        let (plant, model) = (&self.plant, self.plant.model);
        let options =
            rivals.iter().map(|rival| rival.differences.iter().map(|own| self.state(own)));
        let options: Vec<Vec<State>> = options.map(Iterator::collect).collect();
        let differs =
            |&slot: &usize| options.iter().flatten().any(|own| own[slot] != self.leader[slot]);
        let differing: Vec<_> = (0..plant.width()).filter(differs).collect();
        let effects = plant.effects(&differing);
        let readings = plant.readings(&effects).into_iter().map(|id| model.signals[id].variable);
        let readings: Vec<_> = readings.collect();
        let hidden = (0..model.variables.len()).filter(|&id| plant.has(&effects, id) && hidden(id));
        let hidden: Vec<_> = hidden.collect();
        let mentions: Vec<_> = readings.iter().chain(&hidden).map(|&id| Expr::Is(id, 0)).collect();
        let (goal, danger) = (Expr::Constant(true), self.danger(&options));
        let cone = plant.cone(mentions.iter().chain([&danger]), &differing);
        let system = System::new(plant, &cone, &goal, &danger);

        let (mut starts, mut next) = (Vec::new(), Vec::new());
        for (world, (rival, options)) in rivals.iter().zip(&options).enumerate() {
            let fitting = options.iter().map(|state| system.project(state)).find_map(|state| {
                let (sat, stages) = self.run(&system, &state, &[])?;
                Some((state, state_in(sat.solution(), &stages[0].next)))
            });
            let Some((now, then)) = fitting else { return [None, None] };
            starts.push(Particle { world, state: now, weight: rival.weight });
            next.push(Particle { world, state: then, weight: rival.weight });
        }
        let is_static = system.commands.is_empty() && system.edges.iter().all(Vec::is_empty);
        let most = (plant.plan.default_horizon() + SPARE_STEPS).min(MOST_STEPS);
        let solve = |task: Task| match task.luck {
            Luck::Every if system.is_chancy && !self.prefers_sure => Verdict::Unknown,
            _ => Task { max_steps: Some(most), ..task }.glance_or_solve(&mut Work::new(EFFORT)),
        };
        let steps = match is_static || readings.is_empty() {
            true => Some(vec![Sent::new()]),
            false => separating(plant, &system, &readings, &next, solve),
        };
        let observed = steps.and_then(|steps| {
            let places: Vec<_> = readings.iter().map(|&id| (steps.len(), id)).collect();
            self.best(&system, &starts, &steps, &places)
        });
        let delays = 0..if is_static { 1 } else { 2 };
        let places: Vec<_> = delays.flat_map(|at| hidden.iter().map(move |&id| (at, id))).collect();
        let to_beat = observed.as_ref().map_or(0.0, |test| test.score);
        [observed, self.best(&system, &starts, &[], &places).filter(|test| test.score > to_beat)]
    }

    /// The leader's state, changed to mark these locations. What results do not name stays if it can.
    fn state(&self, locations: &[LocationId]) -> State {
        let (model, states, mut state) = (self.plant.model, self.plant.states, self.leader.clone());
        let mut slots: Vec<_> = locations.iter().flat_map(|&id| states.marking(id)).collect();
        slots.dedup();
        for slot in slots {
            if let Some(part) = self.plant.calm.spread_part(slot) {
                // Each of its primitives has a slot.
                for own in states.marking(model.parts[part].body) {
                    let primitive = &states.variables[own].markings[1];
                    let is_named = model.shown(primitive).iter().all(|id| locations.contains(id));
                    let is_kept = self.leader[own] == 1 || locations.contains(&primitive[0]);
                    state[own] = (is_named && is_kept).into();
                }
                continue;
            }
            let markings = &states.variables[slot].markings;
            let fit = |&value: &usize| {
                let marks = |&&id: &&LocationId| model.is_marked(&markings[value], id);
                (locations.iter().filter(marks).count(), value == usize::from(self.leader[slot]))
            };
            state[slot] = (0..markings.len()).rev().max_by_key(fit).unwrap_or(0) as u16;
        }
        state
    }

    /// That a hazard holds which no rival may have already.
    fn danger(&self, rivals: &[Vec<State>]) -> Expr {
        let (plant, never) = (&self.plant, Expr::Constant(false));
        let hazards = plant.model.hazards.iter().map(|hazard| &hazard.condition);
        let new = hazards.filter(|&hazard| plant.bears_on(hazard)).filter(|&hazard| {
            let system = System::new(plant, &plant.cone([hazard], &[]), hazard, &never);
            rivals.iter().flatten().all(|state| {
                self.run(&system, &system.project(state), &[]).is_none_or(|(mut sat, stages)| {
                    let has = |stage: &Stage| [stage.lit(system.goal)];
                    let mut work = Work::new(EFFORT);
                    stages.iter().all(|stage| sat.solve(&has(stage), &mut work) == Answer::No)
                })
            })
        });
        Expr::Or(new.cloned().collect())
    }

    /// The runs from a state through the last row, some steps and one more, with a stage for each.
    /// They have as little of noise and chance as fits the row, and the solver has found one of them.
    fn run(&self, system: &System, state: &State, steps: &[Sent]) -> Option<(Sat, Vec<Stage>)> {
        let signals = &self.plant.model.signals;
        let idle = Sent::new();
        let (usual, all) = (Outcomes::Usual, Outcomes::All);
        let levels = [[usual, usual], [all, usual], [all, Outcomes::Quiet]];
        let levels = &levels[..if system.is_chancy { 3 } else { 1 }];
        let mut tries = [true, false]
            .into_iter()
            .flat_map(|trusts| levels.iter().map(move |own| (trusts, own)));
        tries.find_map(|(trusts, &[first, later])| {
            let (mut problem, mut stages) = (Problem::default(), Vec::<Stage>::new());
            for sent in [&self.event.sent].into_iter().chain(steps).chain([&idle]) {
                let (now, outcomes) = stages
                    .last()
                    .map_or_else(|| (fixed(state), first), |last| (last.next.clone(), later));
                stages.push(system.add(&mut problem, &now, &system.fixed(sent), outcomes));
            }
            for &(id, value) in &self.event.read {
                let variable = system.values[signals[id].variable];
                let is_sure = signals[id].kind == SignalKind::Reading { noise: 0.0 };
                if (trusts || is_sure) && system.problem.index_of(variable).is_some() {
                    problem.require([stages[0].lit(variable.is(value.into()))]);
                }
            }
            let mut sat = Sat::of(&problem);
            (sat.solve(&[], &mut Work::new(EFFORT)) == Answer::Yes).then_some((sat, stages))
        })
    }

    /// Of some variables, each so many steps after the last row, the one that best parts the rivals.
    fn best(
        &self,
        system: &System,
        rivals: &[Particle],
        steps: &[Sent],
        places: &[(usize, VariableId)],
    ) -> Option<Test> {
        let allowed = |rival: &Particle| {
            let (mut sat, stages) = self.run(system, &rival.state, steps)?;
            let statements = places.iter().map(|&(delay, id)| {
                let variable = system.values[id];
                variable.values().map(|value| stages[delay].lit(variable.is(value))).collect()
            });
            probe::possible(&mut sat, &[], statements.collect(), &mut Work::new(EFFORT))
        };
        let rivals_allow = rivals.iter().take_while(|_| !places.is_empty()).map(allowed);
        let allowed: Vec<_> = rivals_allow.collect::<Option<_>>()?;
        let variables: Vec<_> = places.iter().map(|place| place.1).collect();
        let (at, score) = parting(&self.plant, &variables, rivals, &allowed).next()?;
        Some(Test {
            steps: steps.iter().map(|sent| self.plant.named(sent)).collect(),
            variable: places[at].1,
            delay: places[at].0,
            expected: allowed.iter().map(|own| own[at].clone()).collect(),
            score,
        })
    }
}
