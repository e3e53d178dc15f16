//! One step of a piece of the plant as clauses, which the searches string together.

use super::plant::{Cone, Plant, State};
use crate::Scoring;
use crate::compiler::{Writer, any, cost_of};
use crate::model::{Expr, SignalId, SignalKind, Value, VariableId};
use crate::solver::{HARD, Lit, Problem, Solution, Variable};

/// The commands of one step, sorted.
pub type Sent = Vec<(SignalId, Value)>;

/// Which outcomes of chance a run may have. Each level bars more than the one before.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Outcomes {
    All,
    /// Each soft constraint goes its likelier way.
    Quiet,
    /// Nor is any move made that is less likely than not.
    Usual,
}

pub struct Command {
    pub signal: SignalId,
    pub variable: Variable,
    /// The value that stands for sending nothing.
    pub idle: usize,
    pub costs: Vec<f64>,
}

impl Command {
    /// Each value that can be sent, with its cost.
    pub fn orders(&self) -> impl Iterator<Item = (usize, f64)> {
        self.costs.iter().copied().enumerate().filter(|&(value, _)| value != self.idle)
    }

    pub fn value_in(&self, sent: &[(SignalId, Value)]) -> usize {
        let found = sent.binary_search_by_key(&self.signal, |order| order.0);
        found.map_or(self.idle, |at| sent[at].1.into())
    }
}

/// A transition system. Its states have a value for each of its own slots.
pub struct System {
    /// The hard clauses.
    pub problem: Problem,
    pub slots: Vec<usize>,
    /// By slot. One that never changes has the same variable in both.
    pub now: Vec<Variable>,
    pub next: Vec<Variable>,
    /// By slot, the changes that it might make.
    pub edges: Vec<Vec<(usize, usize)>>,
    pub commands: Vec<Command>,
    /// By the model's variable. One outside the cone is fixed.
    pub values: Vec<Variable>,
    pub goal: Lit,
    pub danger: Lit,
    /// The level of [`Outcomes`].
    pub outcomes: Variable,
    /// Clauses that a run breaks only by chance, each with minus the log of that chance. Under
    /// `likelihood` the soft constraints are not among them, since mechanisms weigh those.
    pub chances: Vec<(Vec<Lit>, f64)>,
    /// Whether any outcome has a stated probability.
    pub is_chancy: bool,
    /// By variable of the problem, its layer. Whatever the layers before it hold, a layer's
    /// variables have values that meet its clauses. The inputs are layer 0.
    pub layers: Vec<usize>,
    /// Whether every state has a next one under all commands.
    pub never_stalls: bool,
}

/// One copy of a system's step in a larger problem.
pub struct Stage {
    images: Vec<Lit>,
    pub next: Vec<Variable>,
}

impl Stage {
    /// What stands here for a literal of the system.
    pub fn lit(&self, lit: Lit) -> Lit {
        lit.under(&self.images)
    }

    pub fn value(&self, variable: Variable, solution: &Solution) -> usize {
        variable.values().find(|&value| solution.holds(self.lit(variable.is(value)))).unwrap_or(0)
    }
}

/// A system being written.
struct Builder<'a> {
    plant: &'a Plant<'a>,
    writer: Writer<'a>,
    layers: Vec<usize>,
}

impl<'a> Builder<'a> {
    /// Makes a layer of the variables added since the last one.
    fn end_layer(&mut self) {
        let layer = self.layers.last().map_or(0, |last| last + 1);
        self.layers.resize(self.writer.problem.variables().len(), layer);
    }

    fn commands(&mut self, cone: &Cone) -> Vec<Command> {
        let Plant { model, held, .. } = self.plant;
        let mut commands = Vec::new();
        for (id, signal) in model.signals.iter().enumerate() {
            if let SignalKind::Command { default } = signal.kind
                && self.plant.has(cone, signal.variable)
            {
                let count = model.values(signal.variable).len();
                let idle = if held.contains(&id) { count } else { default.into() };
                let variable = self.writer.problem.variable(count.max(idle + 1));
                let costs =
                    (0..count).map(|value| model.cost(signal.variable, value as Value)).collect();
                self.writer.values[signal.variable] = variable;
                commands.push(Command { signal: id, variable, idle, costs });
            }
        }
        commands
    }

    /// Gives a held command the value that is sent, or else its last.
    fn hold(&mut self, command: &Command, last: Variable) -> Variable {
        let problem = &mut self.writer.problem;
        let actual = problem.variable(command.idle);
        for value in actual.values() {
            problem.require([!command.variable.is(value), actual.is(value)]);
            problem.require([
                !command.variable.is(command.idle),
                !last.is(value),
                actual.is(value),
            ]);
        }
        self.writer.values[self.plant.model.signals[command.signal].variable] = actual;
        actual
    }

    /// Writes the constraints, and gives each soft one's likelier side with the odds on it.
    fn constraints(&mut self, cone: &Cone) -> Vec<(Vec<Lit>, f64)> {
        let (plant, mut soft) = (self.plant, Vec::new());
        for mechanism in plant.mechanisms(cone) {
            let writer = &mut self.writer;
            for &output in &mechanism.outputs {
                writer.values[output] = writer.problem.variable(plant.model.values(output).len());
            }
            for constraint in &mechanism.constraints {
                let unmarked = constraint.location.map_or(Lit::FALSE, |at| !writer.marked(at));
                if constraint.probability >= 1.0 {
                    writer.require(unmarked, &constraint.condition, true);
                } else {
                    let likelier = constraint.probability >= 0.5;
                    let odds = cost_of(constraint.weight(!likelier) / constraint.weight(likelier));
                    soft.push((
                        vec![unmarked, writer.name(&constraint.condition).when(likelier)],
                        odds,
                    ));
                }
            }
            if plant.is_directed() {
                self.end_layer();
            }
        }
        self.end_layer();
        soft
    }

    /// Writes the moves, and gives the next state by the compiler's state variable.
    fn moves(&mut self, slots: &[usize]) -> Vec<Variable> {
        let (calm, mut next) = (&self.plant.calm, self.writer.now.clone());
        let same_part = |a: &usize, b: &usize| {
            calm.spread_part(*a).is_some_and(|part| calm.spread_part(*b) == Some(part))
        };
        for group in slots.chunk_by(same_part).filter(|group| !calm.is_constant(group[0])) {
            group.iter().for_each(|&slot| {
                next[slot] = self.writer.problem.variable(next[slot].values().len())
            });
            match calm.spread_part(group[0]) {
                Some(part) => calm.write_spread(&mut self.writer, part, &next),
                None => calm.write(&mut self.writer, group[0], next[group[0]]),
            }
            self.end_layer();
        }
        next
    }
}

impl System {
    pub fn new<'a>(plant: &'a Plant<'a>, cone: &Cone, goal: &'a Expr, danger: &'a Expr) -> Self {
        let (states, mut slots) = (&plant.states.variables, plant.slots(cone));
        let mut writer = Writer::new(plant.states, &[]);
        writer.problem = Problem::default();
        writer.now.fill(Variable::Fixed(0));
        writer.values = vec![Variable::Fixed(0); plant.model.variables.len()];
        slots.iter().for_each(|&slot| {
            writer.now[slot] = writer.problem.variable(states[slot].markings.len())
        });
        let outcomes = writer.problem.variable(3);
        let mut builder = Builder { plant, writer, layers: Vec::new() };
        let commands = builder.commands(cone);
        let held = commands.iter().filter_map(|command| {
            let slot = states.len() + plant.held.iter().position(|&id| id == command.signal)?;
            Some((command, slot, builder.writer.problem.variable(command.idle)))
        });
        let held: Vec<_> = held.collect();
        builder.end_layer();
        let kept: Vec<_> =
            held.iter().map(|&(command, _, last)| builder.hold(command, last)).collect();
        let mut soft = builder.constraints(cone);
        let (goal, danger) = (builder.writer.name(goal), builder.writer.name(danger));
        builder.end_layer();
        let next = builder.moves(&slots);
        let Builder { writer: Writer { problem: written, now, values, .. }, layers, .. } = builder;

        let mut problem = written.hard_part();
        let drawn = written.clauses().filter(|&(_, cost)| cost < HARD);
        let mut chances: Vec<_> = drawn.map(|(clause, cost)| (clause.to_vec(), cost)).collect();
        for (clause, _) in soft.iter().filter(|(_, odds)| *odds > 0.0) {
            problem.require(clause.iter().copied().chain([outcomes.is(Outcomes::All as usize)]));
        }
        for (clause, _) in chances.iter().filter(|(_, cost)| *cost > std::f64::consts::LN_2 + 1e-9)
        {
            problem.require(clause.iter().copied().chain([!outcomes.is(Outcomes::Usual as usize)]));
        }
        let is_chancy = !soft.is_empty() || !chances.is_empty();
        if plant.model.scoring != Scoring::Likelihood {
            chances.append(&mut soft);
        }
        let any_change = |last: Variable| {
            let pairs = last.values().flat_map(move |from| last.values().map(move |to| (from, to)));
            pairs.filter(|(from, to)| from != to).collect()
        };
        let edges = slots.iter().map(|&slot| plant.calm.edges(slot));
        let edges = edges.chain(held.iter().map(|own| any_change(own.2))).collect();
        let now = slots.iter().map(|&slot| now[slot]).chain(held.iter().map(|own| own.2)).collect();
        let next = slots.iter().map(|&slot| next[slot]).chain(kept).collect();
        slots.extend(held.iter().map(|own| own.1));
        let never_stalls = plant.never_refuses();
        Self {
            problem,
            slots,
            now,
            next,
            edges,
            commands,
            values,
            goal,
            danger,
            outcomes,
            chances,
            is_chancy,
            layers,
            never_stalls,
        }
    }

    /// Two copies under the same commands, with one more slot, which is last. It is the goal, and
    /// says that one of these variables differed at the step before.
    pub fn twin(&self, plant: &Plant, compared: &[VariableId]) -> Self {
        let mut problem = Problem::default();
        let mut like = |variable: Variable| problem.variable(variable.values().len());
        let now: Vec<_> = self.now.iter().chain(&self.now).map(|&own| like(own)).collect();
        let outcomes = like(self.outcomes);
        let sent: Vec<_> = self.commands.iter().map(|command| like(command.variable)).collect();
        let differed = problem.variable(2);
        let mut layers = vec![0; problem.variables().len()];
        let [left, right] = [&now[..self.now.len()], &now[self.now.len()..]].map(|now| {
            let stage = self.add_under(&mut problem, now, &sent, outcomes);
            layers.resize(problem.variables().len(), 0);
            for (variable, &layer) in self.problem.variables().iter().zip(&self.layers) {
                layers[problem.owner(stage.lit(variable.is(1)))] = layer;
            }
            stage
        });
        let mut differences = Vec::new();
        for &id in compared {
            let own = self.values[id];
            for value in own.values() {
                let is_alike = |other: &usize| !plant.tells_apart(id, value as u16, *other as u16);
                let alike = own.values().filter(is_alike).map(|other| right.lit(own.is(other)));
                let agrees: Vec<_> = [!left.lit(own.is(value))].into_iter().chain(alike).collect();
                differences.push(!any(&mut problem, &agrees));
            }
        }
        let (differs, next) = (any(&mut problem, &differences), problem.variable(2));
        problem.require([!differs, next.is(1)]);
        problem.require([differs, next.is(0)]);
        let danger = any(&mut problem, &[left.lit(self.danger), right.lit(self.danger)]);
        layers.resize(problem.variables().len(), usize::MAX);
        let commands = self.commands.iter().zip(sent);
        Self {
            problem,
            slots: Vec::new(),
            now: [now, vec![differed]].concat(),
            next: [left.next, right.next, vec![next]].concat(),
            edges: [self.edges.clone(), self.edges.clone(), vec![vec![(0, 1), (1, 0)]]].concat(),
            commands: commands
                .map(|(own, variable)| Command { variable, costs: own.costs.clone(), ..*own })
                .collect(),
            values: Vec::new(),
            goal: differed.is(1),
            danger,
            outcomes,
            chances: Vec::new(),
            layers,
            ..*self
        }
    }

    /// Adds a step from a state under some commands.
    pub fn add(
        &self,
        problem: &mut Problem,
        now: &[Variable],
        sent: &[Variable],
        outcomes: Outcomes,
    ) -> Stage {
        self.add_under(problem, now, sent, Variable::Fixed(outcomes as u32))
    }

    pub fn add_under(
        &self,
        problem: &mut Problem,
        now: &[Variable],
        sent: &[Variable],
        outcomes: Variable,
    ) -> Stage {
        let fresh = |slot: usize| match self.next[slot] {
            same if same == self.now[slot] => now[slot],
            own => problem.variable(own.values().len()),
        };
        let next: Vec<_> = (0..now.len()).map(fresh).collect();
        let own =
            self.now.iter().chain(&self.next).chain(self.commands.iter().map(|own| &own.variable));
        let bound = own.copied().zip(now.iter().chain(&next).chain(sent).copied());
        let images = problem.embed(&self.problem, bound.chain([(self.outcomes, outcomes)]), 1.0);
        Stage { images, next }
    }

    /// Adds a state that is one of these, or else is made of a hull's values. Gives a variable
    /// that says which, with the hull last, and the state.
    pub fn add_starts(
        &self,
        problem: &mut Problem,
        states: &[&[u16]],
        hull: Option<&[Vec<u16>]>,
    ) -> (Variable, Vec<Variable>) {
        let which = problem.variable(states.len() + usize::from(hull.is_some()));
        let slot = |slot: usize| {
            let spare = hull.map_or(&[][..], |hull| &hull[slot]);
            let mut values = states.iter().map(|state| state[slot]).chain(spare.iter().copied());
            let first = values.next().unwrap_or(0);
            if values.all(|value| value == first) {
                return Variable::Fixed(first.into());
            }
            let own = problem.variable(self.now[slot].values().len());
            for (at, state) in states.iter().enumerate() {
                problem.require([!which.is(at), own.is(state[slot].into())]);
            }
            if hull.is_some() {
                problem.require(
                    spare
                        .iter()
                        .map(|&value| own.is(value.into()))
                        .chain([!which.is(states.len())]),
                );
            }
            own
        };
        (which, (0..self.now.len()).map(slot).collect())
    }

    /// Its own clauses, seen as a stage.
    pub fn itself(&self) -> Stage {
        let atoms =
            (1..self.problem.atoms() as u32).map(|first| Variable::Free { first, size: 2 }.is(1));
        Stage { images: [Lit::TRUE].into_iter().chain(atoms).collect(), next: self.next.clone() }
    }

    /// Its commands' variables, fixed to what is sent.
    pub fn fixed(&self, sent: &[(SignalId, Value)]) -> Vec<Variable> {
        self.commands.iter().map(|command| Variable::Fixed(command.value_in(sent) as u32)).collect()
    }

    /// The statements that it is in a state and is sent some commands.
    pub fn inputs(
        &self,
        state: &[u16],
        sent: &[(SignalId, Value)],
        outcomes: Outcomes,
    ) -> Vec<Lit> {
        let state = self.now.iter().zip(state).map(|(variable, &value)| variable.is(value.into()));
        let sent = self.commands.iter().map(|command| command.variable.is(command.value_in(sent)));
        state.chain(sent).chain([self.outcomes.is(outcomes as usize)]).collect()
    }

    /// Its own part of what is given for each of the plant's slots.
    pub fn project<T: Clone>(&self, whole: &[T]) -> Vec<T> {
        self.slots.iter().map(|&slot| whole[slot].clone()).collect()
    }

    pub fn cost(&self, steps: &[Sent]) -> f64 {
        let cost = |&(signal, value): &(SignalId, Value)| {
            let found = self.commands.binary_search_by_key(&signal, |command| command.signal);
            found.map_or(0.0, |at| self.commands[at].costs[usize::from(value)])
        };
        steps.iter().flatten().map(cost).fold(0.0, |sum, cost| sum + cost)
    }

    /// What one call of the solver on one step counts for, in work.
    pub fn effort(&self) -> u64 {
        1 + self.problem.atoms() as u64 / 200
    }
}

/// A state as variables.
pub fn fixed(state: &[u16]) -> Vec<Variable> {
    state.iter().map(|&value| Variable::Fixed(value.into())).collect()
}

/// The values that some variables have.
pub fn state_in(solution: &Solution, variables: &[Variable]) -> State {
    variables.iter().map(|&variable| solution.value(variable) as u16).collect()
}
