//! Matches arguments to ports and parameters, and settles who owns each variable.

use super::names::{Entity, FILE};
use super::number::Constant;
use super::types::BOOL;
use super::{Lowering, Pending, Place, ScopeId};
use crate::language::syntax::{Component, Part, Port, Term, TermKind};
use crate::model::{PartId, Span, TypeId, Variable, VariableId};

impl<'a> Lowering<'a> {
    /// The argument given for each port.
    pub(super) fn match_arguments(
        &mut self,
        component: &'a Component<'a>,
        part: &'a Part<'a>,
    ) -> Option<Vec<Option<&'a Term<'a>>>> {
        let ports = &component.ports;
        let (mut given, mut named) = (vec![None; ports.len()], false);
        for (position, argument) in part.arguments.iter().enumerate() {
            let index = match argument.port {
                Some(name) => {
                    self.spend(ports.len(), name.span)?;
                    named = true;
                    let index = ports.iter().position(|port| port.name.text == name.text);
                    index.or_else(|| {
                        self.unknown("port", name, |_| {
                            ports.iter().map(|port| port.name.text).collect()
                        })
                    })?
                }
                None if named => {
                    return self.fail_with(
                        argument.term.span,
                        "this argument follows a named one",
                        "name it too",
                    );
                }
                None if position >= ports.len() => {
                    return self.wrong_count(component, part, "too many");
                }
                None => position,
            };
            if given[index].replace(&argument.term).is_some() {
                return self.fail(
                    argument.term.span,
                    format!("duplicate argument for `{}`", ports[index].name.text),
                );
            }
        }
        match ports.iter().zip(&given).find(|(port, term)| term.is_none() && port.default.is_none())
        {
            Some((port, _)) => {
                self.wrong_count(component, part, &format!("`{}` is missing", port.name.text))
            }
            None => Some(given),
        }
    }

    fn wrong_count<T>(&mut self, component: &Component, part: &Part, detail: &str) -> Option<T> {
        let (name, wanted, given) =
            (component.name.text, component.ports.len(), part.arguments.len());
        let message =
            format!("wrong number of arguments: `{name}` takes {wanted}, not {given}: {detail}");
        let ports: Vec<_> = component.ports.iter().map(|port| port.name.text).collect();
        self.fail_with(part.span, message, format!("write `{name}({})`", ports.join(", ")))
    }

    /// What a port or a parameter stands for in the part whose scope is `inner`.
    pub(super) fn connect(
        &mut self,
        caller: Place,
        inner: ScopeId,
        port: &'a Port<'a>,
        argument: Option<&'a Term<'a>>,
    ) -> Option<Entity> {
        let (place, term) = match argument {
            Some(term) => (caller, term),
            None => (Place { scope: inner, location: None }, port.default.as_ref()?),
        };
        let Some(type_name) = port.type_name else {
            return Some(self.add_constant(Constant::Written(place.scope, term)));
        };
        if self.is_number(port.type_name) {
            return self.connect_number(place, inner, port, term);
        }
        let (wanted, term) = (self.type_named(type_name)?, self.chosen(place.scope, term));
        if !port.out && self.is_computed(place, term, wanted) {
            let variable = self.add_produced(
                caller.scope,
                self.full_name(inner, port.name.text),
                wanted,
                term.span,
            )?;
            // A default is a value, whatever the component's own names are.
            let place =
                if argument.is_some() { place } else { Place { scope: FILE, location: None } };
            self.pending.push_back(Pending::Glue(place, variable, term));
            return Some(Entity::Variable(variable));
        }
        let variable = self.variable(place, term)?;
        let given = self.model.variables[variable].type_id;
        if given != wanted {
            let (port, argument) = (port.name.text, self.quote(term.span));
            let (wanted, given) = (type_name.text, self.type_name(given));
            let message = format!(
                "wrong type of argument: port `{port}` takes a `{wanted}`, but `{argument}` is a `{given}`"
            );
            return self.fail_with(term.span, message, "check the order of the arguments");
        }
        if port.out {
            self.claim(variable, self.scopes[inner].part?, port, term.span);
        }
        Some(Entity::Variable(variable))
    }

    fn connect_number(
        &mut self,
        place: Place,
        inner: ScopeId,
        port: &'a Port<'a>,
        term: &'a Term<'a>,
    ) -> Option<Entity> {
        match self.named(place, term) {
            Some(Entity::Broken) => None,
            Some(Entity::Number(variable)) => {
                if port.out {
                    self.claim(variable, self.scopes[inner].part?, port, term.span);
                }
                Some(Entity::Number(variable))
            }
            _ if port.out => {
                let (port, argument) = (port.name.text, self.quote(term.span));
                let message =
                    format!("wrong type of argument: port `{port}` takes a numeric reading");
                let hint = format!("declare one, as in `observe {argument}: number;`");
                self.fail_with(term.span, message, hint)
            }
            _ => {
                let index = self.add_formula(place, term)?;
                self.pending.push_back(Pending::Formula(index, None));
                Some(Entity::Formula(index))
            }
        }
    }

    /// Sees through each `if` that constants decide, so that a chain's ends need no glue.
    fn chosen(&mut self, scope: ScopeId, mut term: &'a Term<'a>) -> &'a Term<'a> {
        while let TermKind::If(terms) = &term.kind
            && let Some(truth) = self.fixed_truth(scope, &terms[0])
        {
            term = &terms[if truth { 1 } else { 2 }];
        }
        term
    }

    /// Whether an argument is anything but a variable, or a slip for one.
    fn is_computed(&mut self, place: Place, term: &'a Term<'a>, wanted: TypeId) -> bool {
        match self.named(place, term) {
            Some(Entity::Variable(_) | Entity::Number(_) | Entity::Part(_) | Entity::Broken) => {
                false
            }
            None if term.as_name().is_some() => {
                wanted == BOOL || self.literal(term, wanted).is_some()
            }
            _ => true,
        }
    }

    /// Makes a part the owner. Parts are expanded from the outside in, so the innermost wins.
    fn claim(&mut self, variable: VariableId, part: PartId, port: &Port, span: Span) -> Option<()> {
        let Variable { name, owner, .. } = &self.model.variables[variable];
        if self.commands.contains(&variable) {
            let message =
                format!("the command `{name}` is bound to the `out` port `{}`", port.name.text);
            return self.fail_with(
                span,
                message,
                "a command comes from the log: drop `out`, or use `observe`",
            );
        }
        let mut around = std::iter::successors(Some(part), |&inner| self.model.parts[inner].parent);
        if let Some(owner) = owner.filter(|&owner| !around.any(|outer| outer == owner)) {
            let first = &self.model.parts[owner];
            let first =
                if first.generated { "its definition".into() } else { format!("`{}`", first.name) };
            let message =
                format!("`{name}` has two owners: {first} and `{}`", self.model.parts[part].name);
            return self.fail_with(span, message, "give each `out` port a variable of its own");
        }
        self.model.variables[variable].owner = Some(part);
        Some(())
    }
}
