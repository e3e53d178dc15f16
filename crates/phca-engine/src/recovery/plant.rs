//! What depends on what in a model, so that a question is put to only the piece that bears on it.

use rustc_hash::FxHashMap;

use super::Values;
use crate::compiler::{Calm, Partition, States};
use crate::model::{Cases, Expr, LocationId, Mechanism, SignalId, SignalKind, Value, VariableId};
use crate::{Model, Plan, Row};

/// The most inputs that are tried to show that a mechanism always has an output.
const MOST_INPUTS: usize = 1024;

/// A value for each *slot*: the compiler's state variables, then each held command's last value.
pub type State = Vec<u16>;

/// A model as a graph. Its nodes are the mechanisms, the state variables and the signals, in turn.
pub struct Plant<'a> {
    pub plan: &'a Plan,
    pub model: &'a Model,
    pub states: &'a States,
    pub calm: Calm<'a>,
    /// The commands that keep their value until another is sent.
    pub held: Vec<SignalId>,
    /// By variable, the cases of a numeric reading.
    pub cases: FxHashMap<VariableId, Cases<'a>>,
    /// By variable, the node that gives it its value.
    producers: Vec<usize>,
    /// By node, those that it reads.
    inputs: Vec<Vec<usize>>,
    /// The nodes that are connected to the question at all.
    pub connected: Cone,
    /// Those of them that may refuse their inputs, and so rule out what leads to them.
    refusing: Vec<usize>,
}

/// By node, whether it is in a set that holds all that its members read.
#[derive(Clone)]
pub struct Cone(Vec<bool>);

impl<'a> Plant<'a> {
    pub fn new(plan: &'a Plan, asked: &[&Expr]) -> Self {
        let (model, states, mechanisms) =
            (plan.model(), &plan.encoding().states, plan.mechanisms());
        let numeric = model.signals.iter().enumerate().filter(|it| !it.1.densities().is_empty());
        let mut plant = Self {
            plan,
            model,
            states,
            calm: Calm::new(model, states),
            held: Vec::new(),
            cases: numeric.map(|(id, signal)| (signal.variable, Cases::of(model, id))).collect(),
            producers: vec![0; model.variables.len()],
            inputs: Vec::new(),
            connected: Cone(Vec::new()),
            refusing: Vec::new(),
        };
        for (node, mechanism) in mechanisms.iter().enumerate() {
            mechanism.outputs.iter().for_each(|&output| plant.producers[output] = node);
        }
        for (id, signal) in model.signals.iter().enumerate() {
            if let SignalKind::Command { .. } = signal.kind {
                plant.producers[signal.variable] = plant.slot_node(states.variables.len() + id);
                plant
                    .held
                    .extend(signal.sampling.hold.filter(|hold| hold.steps != Some(0)).map(|_| id));
            }
        }
        let of_mechanisms = mechanisms.iter().map(|mechanism| plant.read_by_mechanism(mechanism));
        let of_states = (0..states.variables.len()).map(|slot| plant.read_by_state(slot));
        let of_signals = model.signals.iter().map(|_| Vec::new());
        plant.inputs = of_mechanisms.chain(of_states).chain(of_signals).collect();

        let mut linked = Partition::new(plant.inputs.len());
        for (node, inputs) in plant.inputs.iter().enumerate() {
            linked.join(inputs.iter().copied().chain([node]));
        }
        let seeds = plant.read_by(asked.iter().copied());
        linked.join(seeds.iter().copied());
        let root = seeds.first().map(|&seed| linked.find(seed));
        plant.connected =
            Cone((0..plant.inputs.len()).map(|node| Some(linked.find(node)) == root).collect());
        let refuses = |&node: &usize| match mechanisms.get(node) {
            Some(mechanism) => !plant.is_total(mechanism, node),
            None => plant.calm.can_stall(node - mechanisms.len()),
        };
        let nodes = 0..plant.slot_node(states.variables.len());
        plant.refusing = nodes.filter(|&node| plant.connected.0[node]).filter(refuses).collect();
        plant
    }

    /// All that bears on some conditions and on some state variables.
    pub fn cone<'e>(&self, asked: impl IntoIterator<Item = &'e Expr>, slots: &[usize]) -> Cone {
        let mut open = self.read_by(asked);
        open.extend(slots.iter().map(|&slot| self.slot_node(slot)));
        open.extend(&self.refusing);
        let mut cone = vec![false; self.inputs.len()];
        while let Some(node) = open.pop() {
            if !std::mem::replace(&mut cone[node], true) {
                open.extend(&self.inputs[node]);
            }
        }
        Cone(cone)
    }

    /// Whether a cone has all that a condition reads.
    pub fn covers(&self, cone: &Cone, condition: &Expr) -> bool {
        self.read_by([condition]).iter().all(|&node| cone.0[node])
    }

    /// Whether a condition is connected to the question at all.
    pub fn bears_on(&self, condition: &Expr) -> bool {
        self.read_by([condition]).iter().any(|&node| self.connected.0[node])
    }

    /// Whether every state and every command in a cone has a next state.
    pub fn never_refuses(&self) -> bool {
        self.refusing.is_empty()
    }

    /// Whether the mechanisms, taken in order, always have outputs.
    pub fn is_directed(&self) -> bool {
        self.refusing.iter().all(|&node| node >= self.slot_node(0))
    }

    pub fn mechanisms(&self, cone: &Cone) -> impl Iterator<Item = &'a Mechanism> {
        self.plan.mechanisms().iter().zip(&cone.0).filter(|(_, kept)| **kept).map(|(own, _)| own)
    }

    /// A cone's state variables.
    pub fn slots(&self, cone: &Cone) -> Vec<usize> {
        (0..self.states.variables.len()).filter(|&slot| cone.0[self.slot_node(slot)]).collect()
    }

    pub fn has(&self, cone: &Cone, variable: VariableId) -> bool {
        cone.0[self.producers[variable]]
    }

    /// The readings in a cone.
    pub fn readings(&self, cone: &Cone) -> Vec<SignalId> {
        let is_wanted = |&id: &SignalId| {
            let signal = &self.model.signals[id];
            matches!(signal.kind, SignalKind::Reading { .. }) && self.has(cone, signal.variable)
        };
        (0..self.model.signals.len()).filter(is_wanted).collect()
    }

    /// What some slots can affect, now or later. It is no cone, but has the same form.
    pub fn effects(&self, slots: &[usize]) -> Cone {
        let mut readers = vec![Vec::new(); self.inputs.len()];
        for (node, inputs) in self.inputs.iter().enumerate() {
            inputs.iter().for_each(|&input| readers[input].push(node));
        }
        let mut open: Vec<_> = slots
            .iter()
            .filter(|&&slot| slot < self.states.variables.len())
            .map(|&slot| self.slot_node(slot))
            .collect();
        let mut reached = vec![false; self.inputs.len()];
        while let Some(node) = open.pop() {
            if self.connected.0[node] && !std::mem::replace(&mut reached[node], true) {
                open.extend(&readers[node]);
                // A constraint with no outputs acts on its inputs.
                if self.plan.mechanisms().get(node).is_some_and(|own| own.outputs.is_empty()) {
                    open.extend(
                        self.inputs[node].iter().filter(|&&input| input < self.slot_node(0)),
                    );
                }
            }
        }
        Cone(reached)
    }

    /// A condition that mentions a signal, to bring it into a cone.
    pub fn mention(&self, signal: SignalId) -> Expr {
        Expr::Is(self.model.signals[signal].variable, 0)
    }

    /// The state with this marking, after a row that gives the held commands.
    pub fn state(&self, marking: &[LocationId], row: Option<&Row>) -> State {
        let last = |&id: &SignalId| row.and_then(|row| row.get(id)).unwrap_or(self.default_of(id));
        self.states.encode(marking).into_iter().chain(self.held.iter().map(last)).collect()
    }

    /// Whether a reading of a variable tells two of its values apart. Those of a number may overlap.
    pub fn tells_apart(&self, variable: VariableId, first: Value, second: Value) -> bool {
        self.cases.get(&variable).map_or(first != second, |cases| cases.are_apart(first, second))
    }

    /// Signals and their values, by name.
    pub fn named(&self, cells: &[(SignalId, Value)]) -> Values {
        let named = |&(id, value): &(SignalId, Value)| {
            (self.model.signals[id].name.clone(), self.model.value_text(id, value))
        };
        cells.iter().map(named).collect()
    }

    /// How many slots a state has.
    pub fn width(&self) -> usize {
        self.states.variables.len() + self.held.len()
    }

    /// A command's value when none has been sent.
    pub fn default_of(&self, signal: SignalId) -> Value {
        match self.model.signals[signal].kind {
            SignalKind::Command { default } => default,
            SignalKind::Reading { .. } => 0,
        }
    }

    fn slot_node(&self, slot: usize) -> usize {
        self.plan.mechanisms().len() + slot
    }

    fn read_by<'e>(&self, conditions: impl IntoIterator<Item = &'e Expr>) -> Vec<usize> {
        let mut nodes = Vec::new();
        for condition in conditions {
            nodes
                .extend(condition.variables().into_iter().map(|variable| self.producers[variable]));
            let slots = condition.locations().into_iter().flat_map(|id| self.states.marking(id));
            nodes.extend(slots.map(|slot| self.slot_node(slot)));
        }
        nodes.sort_unstable();
        nodes.dedup();
        nodes
    }

    fn read_by_mechanism(&self, Mechanism { constraints, .. }: &Mechanism) -> Vec<usize> {
        let homes: Vec<_> =
            constraints.iter().filter_map(|own| own.location.map(Expr::Marked)).collect();
        self.read_by(constraints.iter().map(|own| &own.condition).chain(&homes))
    }

    fn read_by_state(&self, slot: usize) -> Vec<usize> {
        let Some(part) = self.calm.spread_part(slot) else {
            return self.read_by(self.calm.guards(slot));
        };
        let body = self.model.parts[part].body;
        let rules = self.model.locations[self.model.subtree(body)].iter().flat_map(|at| &at.rules);
        self.read_by(rules.map(|rule| &rule.guard).chain([&Expr::Marked(body)]))
    }

    /// Whether it is shown that a mechanism has an output whatever it reads.
    fn is_total(&self, mechanism: &Mechanism, node: usize) -> bool {
        let Mechanism { outputs, inputs, constraints, .. } = mechanism;
        if outputs.is_empty() {
            return false;
        } else if constraints.iter().all(|constraint| constraint.probability < 1.0) {
            return true;
        } else if let ([only], &[output]) = (&constraints[..], &outputs[..])
            && self.defines(&only.condition, output)
        {
            return true;
        }
        let slots =
            self.inputs[node].iter().filter_map(|input| input.checked_sub(self.slot_node(0)));
        let slots: Vec<_> = slots.filter(|&slot| slot < self.states.variables.len()).collect();
        let markings = |slot: usize| &self.states.variables[slot].markings;
        let sizes = inputs.iter().map(|&input| self.model.values(input).len());
        let sizes: Vec<_> = sizes.chain(slots.iter().map(|&slot| markings(slot).len())).collect();
        let count = sizes.iter().try_fold(1usize, |count, &size| count.checked_mul(size));
        count.filter(|&count| count <= MOST_INPUTS).is_some_and(|count| {
            (0..count).all(|index| {
                let digit = |at: usize| index / sizes[..at].iter().product::<usize>() % sizes[at];
                let input = |variable| inputs.binary_search(&variable).map_or(0, digit) as Value;
                let marked = |location| {
                    let mut own = slots.iter().zip(inputs.len()..);
                    own.any(|(&slot, at)| {
                        self.model.is_marked(&markings(slot)[digit(at)], location)
                    })
                };
                mechanism
                    .assignments(self.model, &input, &marked)
                    .is_some_and(|all| !all.is_empty())
            })
        })
    }

    /// Whether a constraint has the form of a `bool` definition.
    fn defines(&self, condition: &Expr, output: VariableId) -> bool {
        let Expr::Iff(pair) = condition else { return false };
        matches!(pair[0], Expr::Is(own, _) if own == output)
            && self.model.values(output).len() > 1
            && !pair[1].variables().contains(&output)
    }
}
