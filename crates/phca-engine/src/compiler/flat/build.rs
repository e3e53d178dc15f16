//! Compiles a model for the flat search, if it is of the kind that the search can take.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Cost, Exit, Fact, Facts, Jump, Jumps, Machine, Mode, NEVER, Plant, cost};
use crate::compiler::{Partition, Writer, any};
use crate::model::{Draw, Expr, LocationId, NEGLIGIBLE, Outcome, SignalId, SignalKind};
use crate::solver::{Lit, Problem, Variable};
use crate::{Model, Plan, Scoring};

impl Plant {
    /// Compiles a model, unless it is of another kind.
    pub fn of(plan: &Plan) -> Option<Self> {
        let model = plan.model();
        if model.scoring != Scoring::Rank || !plan.is_hard() || !is_flat(model) {
            return None;
        }
        let bodies = model.parts.iter().flat_map(|part| &model.locations[part.body].holds);
        let always: Vec<_> =
            model.holds.iter().chain(bodies).flat_map(|h| h.condition.conjuncts()).collect();
        let mut builder = Builder::new(model, &always);
        builder.constrain(&always);
        let (mut starts, mut failures) = (Vec::new(), Vec::new());
        for machine in 0..builder.machines.len() {
            failures.push(builder.connect(machine)?);
            let body = builder.body(machine);
            let [draw] = &model.locations[body].starts[..] else { return None };
            starts.push(builder.jumps(body, draw)?);
        }
        let absences = model.hazards.iter().map(|hazard| builder.absence(&hazard.condition));
        let absences = absences.collect();
        Some(Self { absences, ..builder.finish(starts, failures)? })
    }
}

fn is_flat(model: &Model) -> bool {
    model.parts.iter().all(|part| !part.generated && !model.locations[part.body].fault)
        && model.locations.iter().all(|location| {
            location.parent.is_none_or(|parent| {
                !location.generated && model.locations[parent].parent.is_none()
            })
        })
}

/// A variable of the problem for each of the model's. Those that are wired together share one.
fn merged_variables(model: &Model, always: &[&Expr], problem: &mut Problem) -> Vec<Variable> {
    let mut wires = Partition::new(model.variables.len());
    for condition in always {
        if let Expr::Same(left, right) = **condition {
            wires.join([left, right]);
        }
    }
    let mut variables = Vec::with_capacity(model.variables.len());
    for variable in 0..model.variables.len() {
        // A set is known by its least member, which has been met by now.
        let shared = variables.get(wires.find(variable)).copied();
        variables.push(shared.unwrap_or_else(|| problem.variable(model.values(variable).len())));
    }
    variables
}

struct Builder<'a> {
    model: &'a Model,
    writer: Writer<'a>,
    machines: Vec<Machine>,
    modes: Vec<Mode>,
    exits: Vec<Exit>,
    literals: Vec<Lit>,
    /// Each mode's fact, by location.
    facts: Vec<Option<Fact>>,
    /// The variables that guards read.
    guarding: Vec<Variable>,
}

impl<'a> Builder<'a> {
    fn new(model: &'a Model, always: &[&Expr]) -> Self {
        let (mut problem, mut marked) = (Problem::default(), FxHashMap::default());
        let values = merged_variables(model, always, &mut problem);
        let (mut machines, mut modes, mut literals) = (Vec::new(), Vec::new(), Vec::new());
        let mut facts = vec![None; model.locations.len()];
        for part in &model.parts {
            let (first, count) = (modes.len(), model.children(part.body).count());
            if count == 0 {
                continue;
            }
            marked.insert(part.body, Lit::TRUE);
            let variable = problem.variable(count);
            for (value, location) in model.children(part.body).enumerate() {
                facts[location] = Some(modes.len());
                marked.insert(location, variable.is(value));
                literals.push(variable.is(value));
                modes.push(Mode {
                    location,
                    machine: machines.len(),
                    exits: Vec::new(),
                    clauses: 0..0,
                });
            }
            machines.push(Machine { modes: first..modes.len(), exits: 0..0, is_read: false });
        }
        Self {
            model,
            writer: Writer::with_marks(problem, values, marked),
            machines,
            modes,
            exits: Vec::new(),
            literals,
            facts,
            guarding: Vec::new(),
        }
    }

    fn body(&self, machine: usize) -> LocationId {
        self.modes[self.machines[machine].modes.start].location - 1
    }

    fn constrain(&mut self, always: &[&'a Expr]) {
        always.iter().for_each(|condition| self.require(Lit::FALSE, condition));
        for mode in 0..self.modes.len() {
            let first = self.writer.problem.size();
            for holds in &self.model.locations[self.modes[mode].location].holds {
                self.require(!self.literals[mode], &holds.condition);
            }
            self.modes[mode].clauses = first..self.writer.problem.size();
        }
    }

    fn require(&mut self, excuse: Lit, condition: &'a Expr) {
        let values = &self.writer.values;
        if !matches!(*condition, Expr::Same(left, right) if values[left] == values[right]) {
            self.note_modes(condition);
            self.writer.require(excuse, condition, true);
        }
    }

    fn both(&mut self, first: Lit, second: Lit) -> Lit {
        !any(&mut self.writer.problem, &[!first, !second])
    }

    fn note_modes(&mut self, condition: &Expr) {
        for mode in condition.locations().into_iter().filter_map(|location| self.facts[location]) {
            self.machines[self.modes[mode].machine].is_read = true;
        }
    }

    /// Gives each of a machine's modes its exits, and returns the failures that they all share.
    fn connect(&mut self, machine: usize) -> Option<Vec<Jump>> {
        let (model, body) = (self.model, self.body(machine));
        let is_certain =
            |draw: &Draw| 1.0 - draw.iter().map(|o| o.probability).sum::<f64>() < NEGLIGIBLE;
        let plain_stay = self.add_exit(Exit { to: None, cost: 0 }, Lit::TRUE);
        let mut failures = Vec::new();
        for mode in self.machines[machine].modes.clone() {
            failures.clear();
            // True while no rule so far is sure to be taken.
            let mut reached = Lit::TRUE;
            let places = [body, self.modes[mode].location].into_iter();
            for (from, rule) in
                places.flat_map(|l| model.locations[l].rules.iter().map(move |r| (l, r)))
            {
                self.note_modes(&rule.guard);
                let read = rule.guard.variables().into_iter();
                self.guarding.extend(read.map(|variable| self.writer.values[variable]));
                let guard = self.writer.name(&rule.guard);
                let open = self.both(reached, guard);
                let jumps = self.jumps(from, &rule.draw)?;
                if is_certain(&rule.draw) {
                    jumps.iter().find(|jump| jump.cost == 0)?;
                    reached = self.both(reached, !guard);
                }
                for jump in jumps {
                    if open == Lit::TRUE && jump.cost > 0 {
                        // A failure from some modes only would have to be tried at every step.
                        failures.push((from == body).then_some(jump)?);
                    } else if open != Lit::FALSE {
                        let to = Some(jump.to).filter(|&to| to != mode);
                        let exit = self.add_exit(Exit { to, cost: jump.cost }, open);
                        self.modes[mode].exits.push(exit);
                    }
                }
            }
            let stay = match reached {
                Lit::TRUE => plain_stay,
                _ => self.add_exit(Exit { to: None, cost: 0 }, reached),
            };
            self.modes[mode].exits.push(stay);
        }
        self.machines[machine].exits = plain_stay..self.literals.len();
        Some(failures)
    }

    /// The fact that a condition is false. It is kept as an exit that belongs to no machine.
    fn absence(&mut self, condition: &'a Expr) -> Fact {
        self.note_modes(condition);
        let holds = self.writer.name(condition);
        self.add_exit(Exit { to: None, cost: 0 }, !holds)
    }

    fn add_exit(&mut self, exit: Exit, open: Lit) -> Fact {
        self.exits.push(exit);
        self.literals.push(open);
        self.literals.len() - 1
    }

    /// A draw's outcomes, if each enters one mode.
    fn jumps(&self, from: LocationId, draw: &Draw) -> Option<Vec<Jump>> {
        let jump = |Outcome { targets, probability }: &Outcome| {
            let [target] = targets[..] else { return None };
            let is_dear = *probability < 1.0 && self.model.enters_fault(from, targets);
            let cost = if is_dear { cost(*probability).max(1) } else { 0 };
            Some(Jump { to: self.facts[target]?, cost, can_wait: true })
        };
        draw.iter().map(jump).collect()
    }

    fn finish(self, mut starts: Vec<Vec<Jump>>, failures: Vec<Vec<Jump>>) -> Option<Plant> {
        let signals = self.model.signals.iter();
        let variables: Vec<_> = signals.map(|signal| self.writer.values[signal.variable]).collect();
        let guarding: FxHashSet<_> = self.guarding.iter().collect();
        let steers = |&signal: &SignalId| {
            let is_command = matches!(self.model.signals[signal].kind, SignalKind::Command { .. });
            is_command || guarding.contains(&variables[signal])
        };
        let (capacity, first_exit) = (self.literals.len(), self.modes.len());
        let mut start = (Facts::of(capacity, []), 0);
        for (starts, failures) in starts.iter_mut().zip(&failures) {
            let best = starts.remove((0..starts.len()).min_by_key(|&at| starts[at].cost)?);
            start.0.add(best.to);
            start.1 += best.cost;
            for jump in starts {
                // The search relies on every jump costing something, however little.
                jump.cost = (jump.cost - best.cost).max(1);
                jump.can_wait = failures.iter().any(|f| f.to == jump.to && f.cost <= jump.cost);
            }
        }
        let exit_cost = |exit: Fact| self.exits[exit - first_exit].cost;
        let dear =
            |machine: &Machine| machine.exits.clone().map(exit_cost).filter(|&cost| cost > 0).min();
        let failures = Jumps::new(failures, self.machines.iter().map(|m| dear(m).unwrap_or(NEVER)));
        let is_fault = |&mode: &Fact| self.model.locations[self.modes[mode].location].fault;
        Some(Plant {
            steering: (0..variables.len()).filter(steers).collect(),
            signals: variables,
            absences: Vec::new(),
            start,
            other_starts: Jumps::new(starts, failures.cheapest.iter().copied()),
            failures,
            all_modes: Facts::of(capacity, 0..first_exit),
            faults: Facts::of(capacity, (0..first_exit).filter(is_fault)),
            dear_exits: Facts::of(capacity, (first_exit..capacity).filter(|&e| exit_cost(e) > 0)),
            machines: self.machines,
            modes: self.modes,
            exits: self.exits,
            problem: self.writer.problem,
            literals: self.literals,
        })
    }
}

impl Jumps {
    /// `otherwise` is the least that each machine can pay in other ways.
    fn new(by_machine: Vec<Vec<Jump>>, otherwise: impl Iterator<Item = Cost>) -> Self {
        let mut all = by_machine.concat();
        all.sort_by_key(|jump| jump.cost);
        let least = |(jumps, other): (&Vec<Jump>, Cost)| {
            jumps.iter().map(|j| j.cost).fold(other, Cost::min)
        };
        Self { all, cheapest: by_machine.iter().zip(otherwise).map(least).collect(), by_machine }
    }
}
