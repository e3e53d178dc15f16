//! Runs the plant twice over, as diagnosed and without its faults, under the log's commands.
//!
//! Whatever differs between the two is a fault's doing, and the second says what each reading
//! should have been. A value that chance or an unconstrained variable leaves open is unknown.

use std::collections::BTreeSet;

use crate::model::{
    Expr, Follow, LocationId, Marking, Mechanism, PartId, SignalId, SignalKind, Stepper, Value,
    VariableId,
};
use crate::{Model, Plan, Row};

/// Past so many assignments to a mechanism's outputs, or to its unknown inputs, nothing is known.
const MOST_OUTPUTS: usize = 4096;
const MOST_GUESSES: usize = 16;
/// An assignment with this share of the likeliest one's weight could be the real one.
const PLAUSIBLE: f64 = 0.25;
/// A move with this probability could have been made without the faults too.
const ORDINARY: f64 = 0.05;
const MOST_MOVES: usize = 64;

/// The fault that made something differ, if anything did.
pub type Blame = Option<LocationId>;

#[derive(Clone)]
struct World {
    /// By unit.
    markings: Vec<Marking>,
    /// By location, how many marked primitives it holds.
    marked: Vec<u32>,
    values: Vec<Option<Value>>,
}

pub struct Counterfactual {
    plan: Plan,
    diagnosed: World,
    healthy: World,
    /// By unit, a fault in its diagnosed marking.
    faults: Vec<Blame>,
    unit_blames: Vec<Blame>,
    /// By unit, the last fault that bore on it, and the step at which it did.
    touched: Vec<Option<(LocationId, usize)>>,
    variable_blames: Vec<Blame>,
    /// By variable, whether it comes from the log: a command, or a reading that no part gives.
    given: Vec<bool>,
    /// By variable and by location, the mechanisms that read it.
    variable_readers: Vec<Vec<usize>>,
    location_readers: Vec<Vec<usize>>,
    /// By mechanism, the locations that it reads.
    locations: Vec<Vec<LocationId>>,
    /// The mechanisms to work out again.
    stale: BTreeSet<usize>,
    has_begun: bool,
}

impl Counterfactual {
    pub fn new(plan: &Plan) -> Self {
        let (model, units) = (plan.model(), plan.units().len());
        let world = World {
            markings: vec![Marking::new(); units],
            marked: vec![0; model.locations.len()],
            values: vec![None; model.variables.len()],
        };
        let mut given = vec![false; model.variables.len()];
        for signal in model.signals.iter().filter(|signal| !signal.is_numeric()) {
            given[signal.variable] = model.variables[signal.variable].owner.is_none();
        }
        let mut variable_readers = vec![Vec::new(); model.variables.len()];
        let mut location_readers = vec![Vec::new(); model.locations.len()];
        let mut locations = Vec::new();
        for (index, mechanism) in plan.mechanisms().iter().enumerate() {
            let read = mechanism.constraints.iter();
            let read = read.flat_map(|it| it.condition.locations().into_iter().chain(it.location));
            let read = Vec::from_iter(read.collect::<BTreeSet<_>>());
            read.iter().for_each(|&location| location_readers[location].push(index));
            mechanism.inputs.iter().for_each(|&input| variable_readers[input].push(index));
            locations.push(read);
        }
        Self {
            plan: plan.clone(),
            diagnosed: world.clone(),
            healthy: world,
            faults: vec![None; units],
            unit_blames: vec![None; units],
            touched: vec![None; units],
            variable_blames: vec![None; model.variables.len()],
            given,
            variable_readers,
            location_readers,
            stale: (0..locations.len()).collect(),
            locations,
            has_begun: false,
        }
    }

    /// Takes a step's row, and the diagnosis's marking of each unit there.
    pub fn step(&mut self, step: usize, row: &Row, markings: &[Marking]) {
        let plan = self.plan.clone();
        self.move_units(&plan, step, markings);
        for (id, signal) in plan.model().signals.iter().enumerate() {
            let value = match signal.kind {
                _ if !self.given[signal.variable] => continue,
                SignalKind::Command { default } => row.get(id).or(Some(default)),
                SignalKind::Reading { .. } => row.get(id),
            };
            self.assign(signal.variable, [value; 2], None, 0);
        }
        while let Some(index) = self.stale.pop_first() {
            self.work_out(&plan, index);
        }
        self.has_begun = true;
    }

    /// What a reading's variable would be without the faults.
    pub fn expected(&self, signal: SignalId) -> Option<Value> {
        self.healthy.values[self.plan.model().signals[signal].variable]
    }

    /// The fault through which a reading may differ from that.
    pub fn signal_blame(&self, signal: SignalId) -> Blame {
        self.variable_blames[self.plan.model().signals[signal].variable]
    }

    /// Each part whose marking or outputs a fault has changed. A part may come several times.
    pub fn changed_parts(&self) -> impl Iterator<Item = (PartId, LocationId)> + '_ {
        let units = self.unit_blames.iter().zip(self.plan.units());
        let variables = self.variable_blames.iter().enumerate().filter_map(|(id, &blame)| {
            let fault = blame?;
            self.diagnosed.values[id].and(self.healthy.values[id])?;
            Some((self.plan.model().variables[id].owner?, fault))
        });
        units.filter_map(|(&blame, unit)| Some((unit.part, blame?))).chain(variables)
    }

    fn move_units(&mut self, plan: &Plan, step: usize, markings: &[Marking]) {
        let model = plan.model();
        let moved = |&unit: &usize| self.diagnosed.markings[unit] != markings[unit];
        let moved: Vec<usize> = (0..markings.len()).filter(moved).collect();
        for &unit in &moved {
            self.faults[unit] = model.faults_in(&markings[unit]).first().copied();
        }
        // Guards read the step before, so every move is chosen before any is made.
        let mut moves = Vec::new();
        for (unit, marking) in markings.iter().enumerate() {
            let blame = self.faults[unit].or_else(|| self.inherited(plan, unit, markings));
            // A marking is what was believed at its step, so it shows a fault's effect only once
            // the readings do, which may be after the cause has passed.
            let is_recent = |it: &mut (_, usize)| step <= it.1 + plan.default_horizon();
            self.touched[unit] =
                blame.map(|fault| (fault, step)).or(self.touched[unit].take_if(is_recent));
            let lately = self.touched[unit].map(|(fault, _)| fault);
            let blame = lately.filter(|&fault| is_diagnosed(plan, markings, fault));
            let own = blame.and_then(|_| self.healthy_move(plan, unit, step, marking));
            let next = own.as_ref().unwrap_or(marking);
            let blame = blame.filter(|_| next != marking);
            if *next != self.healthy.markings[unit] || blame != self.unit_blames[unit] {
                moves.push((unit, next.clone(), blame));
            }
        }
        for unit in moved {
            self.touch(model, [&self.diagnosed.markings[unit].clone(), &markings[unit]]);
            self.diagnosed.mark(model, unit, markings[unit].clone());
        }
        for (unit, next, blame) in moves {
            self.touch(model, [&self.healthy.markings[unit].clone(), &next]);
            self.touch(model, [&markings[unit]]);
            self.healthy.mark(model, unit, next);
            self.unit_blames[unit] = blame;
        }
    }

    /// A fault, still diagnosed, that has changed a unit's state or what its guards read.
    fn inherited(&self, plan: &Plan, index: usize, markings: &[Marking]) -> Blame {
        let unit = &plan.units()[index];
        let variables = unit.variables.iter().map(|&variable| self.variable_blames[variable]);
        let locations = unit.locations.iter().map(|&location| self.location_blame(location));
        let mut all = variables.chain(locations).chain([self.unit_blames[index]]).flatten();
        all.find(|&fault| is_diagnosed(plan, markings, fault))
    }

    fn location_blame(&self, location: LocationId) -> Blame {
        let differs = self.diagnosed.is_marked(location) != self.healthy.is_marked(location);
        let unit = self.plan.network().unit_of(location).index();
        self.unit_blames.get(unit).copied().flatten().filter(|_| differs)
    }

    /// Where a unit would go with no fault, unless that may well be where it was diagnosed to go.
    fn healthy_move(
        &self,
        plan: &Plan,
        index: usize,
        step: usize,
        diagnosed: &Marking,
    ) -> Option<Marking> {
        let (model, unit, world) = (plan.model(), &plan.units()[index], &self.healthy);
        let is_sound = |marking: &[LocationId]| model.faults_in(marking).is_empty();
        let mut stepper = Stepper::new(model, Follow::Likeliest(MOST_MOVES));
        let mut moves = if !self.has_begun {
            // A resumed run does not know where a faulty part had been.
            let modes = unit.covered(model).filter(|&id| model.subtree(id).len() == 1);
            (step == 0 || modes.filter(|&id| is_sound(&[id])).count() == 1).then_some(())?;
            stepper.start(&unit.threads)
        } else if unit.variables.iter().all(|&variable| world.values[variable].is_some()) {
            stepper.step(&world.markings[index], &|guard| world.is_true(guard))
        } else {
            return self.faults[index].map(|_| world.markings[index].clone());
        };
        moves.retain(|(next, _)| is_sound(next));
        let least = ORDINARY * moves.iter().map(|(_, weight)| weight).sum::<f64>();
        if moves.iter().any(|(next, weight)| next == diagnosed && *weight >= least) {
            return None;
        }
        moves.into_iter().max_by(|a, b| a.1.total_cmp(&b.1)).map(|(next, _)| next)
    }

    fn touch<const N: usize>(&mut self, model: &Model, markings: [&Marking; N]) {
        for location in markings.into_iter().flatten().flat_map(|&id| model.ancestry(id)) {
            self.stale.extend(&self.location_readers[location]);
        }
    }

    fn work_out(&mut self, plan: &Plan, index: usize) {
        let mechanism = &plan.mechanisms()[index];
        if mechanism.outputs.iter().all(|&output| self.given[output]) {
            return;
        }
        let inputs = mechanism.inputs.iter().map(|&input| self.variable_blames[input]);
        let locations = self.locations[index].iter().map(|&id| self.location_blame(id));
        let blame = locations.chain(inputs).flatten().next();
        let diagnosed = self.diagnosed.outputs(plan.model(), mechanism);
        let healthy = blame.map(|_| self.healthy.outputs(plan.model(), mechanism));
        for (at, &output) in mechanism.outputs.iter().enumerate() {
            if !self.given[output] {
                let values = [diagnosed[at], healthy.as_ref().unwrap_or(&diagnosed)[at]];
                self.assign(output, values, blame, index + 1);
            }
        }
    }

    /// Gives a variable its value in each world, and has its readers from `first` on run again.
    fn assign(&mut self, id: VariableId, values: [Option<Value>; 2], blame: Blame, first: usize) {
        let blame = blame.filter(|_| values[0] != values[1]);
        let old = ([self.diagnosed.values[id], self.healthy.values[id]], self.variable_blames[id]);
        if old != (values, blame) {
            [self.diagnosed.values[id], self.healthy.values[id]] = values;
            self.variable_blames[id] = blame;
            self.stale.extend(self.variable_readers[id].iter().filter(|&&reader| reader >= first));
        }
    }
}

fn is_diagnosed(plan: &Plan, markings: &[Marking], fault: LocationId) -> bool {
    plan.model().is_marked(&markings[plan.network().unit_of(fault).index()], fault)
}

impl World {
    fn is_marked(&self, location: LocationId) -> bool {
        self.marked[location] > 0
    }

    fn is_true(&self, guard: &Expr) -> bool {
        guard.eval(&|variable| self.values[variable].unwrap_or(0), &|id| self.is_marked(id))
    }

    fn mark(&mut self, model: &Model, unit: usize, next: Marking) {
        let around = |&primitive: &LocationId| model.ancestry(primitive);
        self.markings[unit].iter().flat_map(around).for_each(|id| self.marked[id] -= 1);
        next.iter().flat_map(around).for_each(|id| self.marked[id] += 1);
        self.markings[unit] = next;
    }

    /// The value of each output on which all plausible assignments agree.
    fn outputs(&self, model: &Model, mechanism: &Mechanism) -> Vec<Option<Value>> {
        let size = |variable: &VariableId| model.values(*variable).len();
        let count = |all: &[VariableId]| all.iter().map(size).fold(1, usize::saturating_mul);
        let mut unknown = mechanism.inputs.clone();
        unknown.retain(|&input| self.values[input].is_none());
        let is_small = count(&unknown) <= MOST_GUESSES && count(&mechanism.outputs) <= MOST_OUTPUTS;
        let mut agreed: Option<Vec<Option<Value>>> = None;
        for guess in 0..if is_small { count(&unknown) } else { 0 } {
            let value = |variable: VariableId| {
                self.values[variable].unwrap_or_else(|| {
                    let before = &unknown[..unknown.partition_point(|&it| it < variable)];
                    (guess / count(before) % size(&variable)) as Value
                })
            };
            let all = mechanism.assignments(model, &value, &|id| self.is_marked(id));
            let all = all.unwrap_or_default();
            let least = PLAUSIBLE * all.iter().map(|(_, weight)| *weight).fold(0.0, f64::max);
            for (values, _) in all.iter().filter(|(_, weight)| *weight >= least) {
                let so_far =
                    agreed.get_or_insert_with(|| values.iter().copied().map(Some).collect());
                so_far
                    .iter_mut()
                    .zip(values)
                    .for_each(|(own, new)| _ = own.take_if(|it| it != new));
            }
        }
        agreed.unwrap_or_else(|| vec![None; mechanism.outputs.len()])
    }
}
