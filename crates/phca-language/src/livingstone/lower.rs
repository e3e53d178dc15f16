//! Turns L2's network into a model: a part for each mode variable, scored by rank.

use super::network::{Clause, Network, Operand, Read, Role, Term, Transition};
use crate::language::logic::{all, any};
use crate::model::{
    Draw, Expr, Holds, Location, LocationId, Outcome, Part, Rule, Signal, SignalKind, Span, Type,
    Value, Variable, VariableId,
};
use crate::{Diagnostic, Model, Scoring};

/// The command that stands for a bare `progress`, under which no nominal transition fires. A model
/// has it only if one could fire with no command sent. Its value 1 is the bare one.
#[doc(hidden)]
pub const PROGRESS: &str = "progress";

/// Lowers a network. The caller adds the sources.
pub fn lower(network: Network) -> Read<Model> {
    let count = network.attributes.len();
    let model = Model { scoring: Scoring::Rank, types: network.types.clone(), ..Model::default() };
    let mut lowering = Lowering {
        network: &network,
        model,
        bodies: vec![None; count],
        variables: vec![None; count],
    };
    for attribute in 0..count {
        lowering.declare(attribute)?;
    }
    if lowering.model.parts.is_empty() {
        return Err(Diagnostic::error(Span::default(), "the model has no component with a mode"));
    }
    network.clauses.iter().for_each(|clause| lowering.constrain(clause));
    lowering.connect_modes();
    lowering.name_ports();
    let mut model = lowering.model;
    if model.signals.is_empty() {
        let warning = Diagnostic::warning(model.parts[0].span, "the model has no harness");
        model.warnings.push(warning.hint("put its .hrn file beside it, under the same name"));
    }
    Ok(model)
}

struct Lowering<'a> {
    network: &'a Network,
    model: Model,
    /// For each mode attribute, its part's body. Its values are the locations that follow.
    bodies: Vec<Option<LocationId>>,
    /// Each attribute's variable. A mode has one only if something outside its part reads it.
    variables: Vec<Option<VariableId>>,
}

impl Lowering<'_> {
    fn declare(&mut self, index: usize) -> Read<()> {
        let attribute = &self.network.attributes[index];
        if attribute.is_mode {
            self.add_part(index);
        } else if let Some((value, span)) = attribute.initial {
            if attribute.role == Role::Observed {
                let variable = self.variable(index);
                self.model.initial_readings.push((variable, value));
            } else if attribute.role == Role::Hidden || value != self.network.no_command(index) {
                let message = "only a mode or a reading keeps an initial value";
                self.model.warnings.push(Diagnostic::warning(span, message));
            }
        }
        if attribute.is_mode && attribute.role == Role::Hidden {
            return Ok(());
        }
        if self.network.name(index) == PROGRESS {
            return Err(Diagnostic::error(
                attribute.span,
                "a variable cannot be called `progress`",
            ));
        }
        let variable = self.variable(index);
        let default = self.network.no_command(index);
        match attribute.role {
            Role::Hidden => {}
            Role::Command => self.add_signal(variable, SignalKind::Command { default }),
            Role::Observed => self.add_signal(variable, SignalKind::Reading { noise: 0.0 }),
        }
        Ok(())
    }

    fn add_signal(&mut self, variable: VariableId, kind: SignalKind) {
        let name = self.model.variables[variable].name.clone();
        self.model.signals.push(Signal {
            name,
            variable,
            kind,
            sampling: Default::default(),
            numeric: None,
        });
    }

    fn add_part(&mut self, mode: usize) {
        let attribute = &self.network.attributes[mode];
        let (part, body, span) =
            (self.model.parts.len(), self.model.locations.len(), attribute.span);
        let name = self.network.name(mode);
        let name = name.strip_suffix(".mode").map_or_else(|| format!("{name}_mode"), String::from);
        let Type { name: type_name, values } = &self.network.types[attribute.type_id];
        let location = |name, parent, end| Location::new(name, part, parent, end, span);
        self.model.locations.push(location(name.clone(), None, body + 1 + values.len()));
        for (index, value) in values.iter().enumerate() {
            self.model.locations.push(location(
                format!("{name}.{value}"),
                Some(body),
                body + index + 2,
            ));
        }
        let component = type_name.trim_end_matches(".ModeType").into();
        let ports = Vec::new();
        self.model.parts.push(Part {
            name,
            component,
            parent: None,
            body,
            ports,
            generated: false,
            span,
        });
        self.bodies[mode] = Some(body);
    }

    fn location(&self, mode: usize, value: Value) -> LocationId {
        self.body(mode) + 1 + usize::from(value)
    }

    fn body(&self, mode: usize) -> LocationId {
        self.bodies[mode].expect("every mode has a part")
    }

    fn variable(&mut self, index: usize) -> VariableId {
        if let Some(variable) = self.variables[index] {
            return variable;
        }
        let (variable, attribute) = (self.model.variables.len(), &self.network.attributes[index]);
        let (name, span) = (self.network.name(index).into(), attribute.span);
        self.model.variables.push(Variable { name, type_id: attribute.type_id, owner: None, span });
        self.variables[index] = Some(variable);
        for value in
            0..if attribute.is_mode { self.network.values(index).len() as Value } else { 0 }
        {
            let holds = Holds { condition: Expr::Is(variable, value), probability: 1.0, span };
            let location = self.location(index, value);
            self.model.locations[location].holds.push(holds);
        }
        variable
    }

    /// A term's truth, or its falsehood, as read inside the part of the mode `home`.
    fn term(&mut self, term: Term, truth: bool, home: Option<usize>) -> Expr {
        let atom = match term.operand {
            Operand::Value(value) if home == Some(term.attribute) => {
                Expr::Marked(self.location(term.attribute, value))
            }
            Operand::Value(value) => Expr::Is(self.variable(term.attribute), value),
            Operand::Attribute(other) => {
                Expr::Same(self.variable(term.attribute), self.variable(other))
            }
        };
        if term.positive == truth { atom } else { Expr::Not(Box::new(atom)) }
    }

    /// Puts a clause where a person would: in the mode that it depends on, if there is one.
    fn constrain(&mut self, clause: &Clause) {
        let on_mode = clause.terms.iter().enumerate().filter_map(|(at, term)| match term.operand {
            Operand::Value(value) if self.bodies[term.attribute].is_some() => {
                Some((at, *term, value))
            }
            _ => None,
        });
        let (home, location, implied) = match on_mode.min_by_key(|(_, term, _)| term.positive) {
            None => (None, None, None),
            Some((_, Term { attribute, positive: true, .. }, _)) => {
                (Some(attribute), Some(self.body(attribute)), None)
            }
            Some((at, Term { attribute, .. }, value)) => {
                (Some(attribute), Some(self.location(attribute, value)), Some(at))
            }
        };
        let rest = clause.terms.iter().enumerate().filter(|&(at, _)| Some(at) != implied);
        let condition = any(rest.map(|(_, &term)| self.term(term, true, home)));
        let holds = Holds { condition, probability: 1.0, span: clause.span };
        match location {
            Some(location) => self.model.locations[location].holds.push(holds),
            None => self.model.holds.push(holds),
        }
    }

    /// Gives each part its start and its rules. Failures come first, since a rule that is certain
    /// leaves nothing for the rules after it.
    fn connect_modes(&mut self) {
        let network = self.network;
        let resting = network.resting_values();
        let (failures, nominal): (Vec<_>, Vec<_>) =
            network.transitions.iter().partition(|transition| transition.rank.is_some());
        for failure in failures {
            let target = self.location(failure.mode, failure.to);
            self.model.locations[target].fault = true;
            // L2 lets an unguarded failure happen in any mode, whatever its `from` says.
            let guard = self.guard(failure);
            let place = match failure.from.filter(|_| guard != Expr::Constant(true)) {
                Some(from) => self.location(failure.mode, from),
                None => self.body(failure.mode),
            };
            self.add_rule(place, guard, failure);
        }
        // Staying needs no rule.
        for transition in nominal.into_iter().filter(|step| step.from != Some(step.to)) {
            let mut guard = self.guard(transition);
            if !transition.needs_command(&resting) {
                guard = all([Expr::Is(self.progress(transition.span), 0), guard]);
            }
            let modes = 0..network.values(transition.mode).len() as Value;
            for from in modes.filter(|&from| transition.from.is_none_or(|only| only == from)) {
                self.add_rule(self.location(transition.mode, from), guard.clone(), transition);
            }
        }
        for mode in 0..self.bodies.len() {
            if let Some(body) = self.bodies[mode] {
                self.model.locations[body].starts = vec![self.start(mode)];
            }
        }
    }

    fn add_rule(&mut self, place: LocationId, guard: Expr, transition: &Transition) {
        let targets = vec![self.location(transition.mode, transition.to)];
        let probability = match transition.rank {
            None => 1.0,
            // As good as free, but not certain.
            Some(0) => 1.0 - 1e-9,
            Some(rank) => format!("1e-{rank}").parse().expect("a power of ten is a number"),
        };
        let draw = vec![Outcome { targets, probability }];
        self.model.locations[place].rules.push(Rule { guard, draw, span: transition.span });
    }

    fn guard(&mut self, transition: &Transition) -> Expr {
        if transition.guard.is_empty() || transition.guard.iter().any(|c| c.terms.is_empty()) {
            return Expr::Constant(true);
        }
        let home = Some(transition.mode);
        let falsified =
            |clause: &Clause| all(clause.terms.iter().map(|&t| self.term(t, false, home)));
        any(transition.guard.iter().map(falsified))
    }

    /// The variable of the [`PROGRESS`] command, made when first needed.
    fn progress(&mut self, span: Span) -> VariableId {
        if let Some(signal) = self.model.signals.last().filter(|signal| signal.name == PROGRESS) {
            return signal.variable;
        }
        let (type_id, variable) = (self.model.types.len(), self.model.variables.len());
        let values = vec!["guarded".into(), "bare".into()];
        self.model.types.push(Type { name: "Progress".into(), values });
        self.model.variables.push(Variable { name: PROGRESS.into(), type_id, owner: None, span });
        self.add_signal(variable, SignalKind::Command { default: 0 });
        variable
    }

    /// The initial mode, or any unguarded failure: L2 lets those happen before its first step.
    fn start(&mut self, mode: usize) -> Draw {
        let (body, attribute) = (self.body(mode), &self.network.attributes[mode]);
        let rules = self.model.locations[body].rules.iter();
        let unguarded = rules.filter(|rule| rule.guard == Expr::Constant(true));
        let failures: Draw = unguarded.flat_map(|rule| rule.draw.clone()).collect();
        let initial: Vec<LocationId> = match attribute.initial {
            Some((value, _)) => vec![self.location(mode, value)],
            None => self.model.children(body).filter(|&l| !self.model.locations[l].fault).collect(),
        };
        if initial.len() != 1 {
            let message = format!("`{}` has no initial value", self.network.name(mode));
            let hint = "it may start in any mode; to say which, put an .ini file beside the model";
            self.model.warnings.push(Diagnostic::warning(attribute.span, message).hint(hint));
        }
        // Rank ignores the share of a healthy start, but simulation and other scorings use it.
        let failing: f64 = failures.iter().map(|outcome| outcome.probability).sum();
        let share = ((1.0 - failing) / initial.len() as f64 * 1e12).round() / 1e12;
        let healthy = initial.into_iter().map(|target| {
            let free = share <= 0.0 || self.model.locations[target].fault;
            Outcome { targets: vec![target], probability: if free { 1.0 } else { share } }
        });
        healthy.chain(failures).collect()
    }

    /// Gives each part a port for each variable that it reads, named by its path from the part.
    fn name_ports(&mut self) {
        for part in 0..self.model.parts.len() {
            let Part { name: part_name, body, .. } = &self.model.parts[part];
            let mut read = Vec::new();
            let mut note = |expr: &Expr| match *expr {
                Expr::Is(variable, _) => read.push(variable),
                Expr::Same(left, right) => read.extend([left, right]),
                _ => {}
            };
            for location in &self.model.locations[self.model.subtree(*body)] {
                location.holds.iter().for_each(|holds| holds.condition.walk(&mut note));
                location.rules.iter().for_each(|rule| rule.guard.walk(&mut note));
            }
            read.sort_unstable();
            read.dedup();
            let port = |variable: VariableId| {
                let name = &self.model.variables[variable].name;
                let shared = name.split_inclusive('.').zip(part_name.split('.'));
                let shared =
                    shared.take_while(|(ours, theirs)| ours.strip_suffix('.') == Some(theirs));
                (name[shared.map(|(segment, _)| segment.len()).sum()..].into(), variable)
            };
            self.model.parts[part].ports = read.into_iter().map(port).collect();
        }
    }
}
