//! Expands components into parts, binds their ports, and settles who owns each variable.

use super::names::{Entity, FILE};
use super::{Lowering, Pending, Place, ScopeId};
use crate::language::import::LIBRARY_PREFIX;
use crate::language::syntax::{self, Component, Item, Port, Term};
use crate::model::{Part, PartId, Span, TypeId, Variable, VariableId};

impl<'a> Lowering<'a> {
    pub(super) fn declare_components(&mut self, items: &'a [Item<'a>]) {
        for item in items {
            if let Item::Component(component) = item
                && let Some(other) = self.components.insert(component.name.text, component)
            {
                self.duplicate("component", component.name, other.name.span);
            }
        }
    }

    /// Declares the variables and the parts of the file or of one part.
    pub(super) fn declare_members(&mut self, place: Place, items: &'a [Item<'a>]) {
        for item in items {
            if let Item::Variable(variable) = item {
                let declared = self.declare_variable(place.scope, variable);
                self.bind(place.scope, variable.name, declared.map(Entity::Variable));
            }
        }
        for item in items {
            if let Item::Part(part) = item {
                let declared = self.declare_part(place, part);
                self.bind(place.scope, part.name, declared.map(Entity::Part));
                // Results would give the part and the location one name.
                let rival = place.location.and_then(|l| self.children.get(&(l, part.name.text)));
                if let Some(&rival) = rival {
                    self.duplicate("name", part.name, self.model.locations[rival].span);
                }
            }
        }
        self.pending.push_back(Pending::Items(place, items));
    }

    fn declare_variable(
        &mut self,
        scope: ScopeId,
        syntax: &'a syntax::Variable<'a>,
    ) -> Option<VariableId> {
        let type_id = self.type_named(syntax.type_name)?;
        let name = self.full_name(scope, syntax.name.text);
        let variable =
            self.add_variable(name, type_id, self.scopes[scope].part, syntax.name.span)?;
        if let Some(clauses) = &syntax.signal {
            self.commands.extend(clauses.is_command().then_some(variable));
            self.pending.push_back(Pending::Signal(scope, variable, clauses));
        }
        Some(variable)
    }

    pub(super) fn add_variable(
        &mut self,
        name: String,
        type_id: TypeId,
        owner: Option<PartId>,
        span: Span,
    ) -> Option<VariableId> {
        self.spend(size_of::<Variable>() + 64 + name.len(), span)?;
        self.model.variables.push(Variable { name, type_id, owner, span });
        Some(self.model.variables.len() - 1)
    }

    /// Adds a part with an empty body.
    pub(super) fn add_part(
        &mut self,
        name: String,
        component: &str,
        parent: Option<PartId>,
        span: Span,
    ) -> Option<PartId> {
        self.spend(size_of::<Part>() + 256 + name.len() + component.len(), span)?;
        let id = self.model.parts.len();
        let body = self.add_location(name.clone(), id, None, span)?;
        let (component, ports) = (component.into(), Vec::new());
        self.model.parts.push(Part {
            name,
            component,
            parent,
            body,
            ports,
            generated: false,
            span,
        });
        Some(id)
    }

    fn declare_part(&mut self, place: Place, syntax: &'a syntax::Part<'a>) -> Option<ScopeId> {
        let Some(&component) = self.components.get(syntax.component.text) else {
            let known = |this: &Self| this.components.keys().copied().collect();
            return self.unknown("component", syntax.component, |this| known(this));
        };
        let name = self.full_name(place.scope, syntax.name.text);
        let parent = self.scopes[place.scope].part;
        let part = self.add_part(name, component.name.text, parent, syntax.span)?;
        let scope = self.new_scope(Some(part));
        let fits = self.check_argument_count(component, syntax).is_some();
        for (index, port) in component.ports.iter().enumerate() {
            let variable = fits.then(|| self.connect(place, part, port, &syntax.arguments[index]));
            self.bind_port(scope, part, port, variable.flatten());
        }
        self.expand(scope, part, component);
        Some(scope)
    }

    fn check_argument_count(&mut self, component: &Component, part: &syntax::Part) -> Option<()> {
        let (name, wanted, given) =
            (component.name.text, component.ports.len(), part.arguments.len());
        if wanted == given {
            return Some(());
        }
        let message = format!("wrong number of arguments: `{name}` takes {wanted}, not {given}");
        let ports: Vec<_> = component.ports.iter().map(|port| port.name.text).collect();
        self.fail_with(part.span, message, format!("its ports are ({})", ports.join(", ")))
    }

    fn connect(
        &mut self,
        place: Place,
        part: PartId,
        port: &Port,
        argument: &'a Term<'a>,
    ) -> Option<VariableId> {
        let (wanted, variable) = (self.type_named(port.type_name), self.variable(place, argument));
        let (wanted, variable) = (wanted?, variable?);
        let given = self.model.variables[variable].type_id;
        if given != wanted {
            let message = format!(
                "wrong type of argument: port `{}` takes a `{}`, but `{}` is a `{}`",
                port.name.text,
                port.type_name.text,
                self.quote(argument.span),
                self.type_name(given)
            );
            return self.fail_with(argument.span, message, "check the order of the arguments");
        }
        if port.out {
            self.claim(variable, part, port, argument.span);
        }
        Some(variable)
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
            let (first, second) = (&self.model.parts[owner].name, &self.model.parts[part].name);
            let message = format!("`{name}` has two owners: `{first}` and `{second}`");
            return self.fail_with(span, message, "give each `out` port a variable of its own");
        }
        self.model.variables[variable].owner = Some(part);
        Some(())
    }

    fn bind_port(
        &mut self,
        scope: ScopeId,
        part: PartId,
        port: &Port<'a>,
        variable: Option<VariableId>,
    ) {
        let variable = self.spend(96 + port.name.text.len(), port.name.span).and(variable);
        self.bind(scope, port.name, variable.map(Entity::Variable));
        self.model.parts[part].ports.extend(variable.map(|bound| (port.name.text.into(), bound)));
    }

    fn expand(&mut self, scope: ScopeId, part: PartId, component: &'a Component<'a>) {
        if self.spend(16 * component.items.len(), component.name.span).is_none() {
            return;
        }
        let body = self.model.parts[part].body;
        self.used_components.insert(component.name.text);
        self.declare_constants(scope, &component.items);
        self.declare_locations(scope, body, &component.items);
        self.check_enterable(body, component.name.text, component.name.span);
        self.declare_members(Place { scope, location: Some(body) }, &component.items);
    }

    /// Finds the errors in components that no part uses, by expanding each once and dropping it.
    pub(super) fn check_unused_components(&mut self, items: &'a [Item<'a>]) {
        let model = &self.model;
        let kept =
            (model.variables.len(), model.parts.len(), model.locations.len(), model.hazards.len());
        for item in items {
            if let Item::Component(component) = item
                && !self.used_components.contains(component.name.text)
                && !self.sources[component.name.span.source as usize]
                    .name
                    .starts_with(LIBRARY_PREFIX)
            {
                self.expand_alone(component);
            }
        }
        self.define_pending();
        self.model.variables.truncate(kept.0);
        self.model.parts.truncate(kept.1);
        self.model.locations.truncate(kept.2);
        self.model.hazards.truncate(kept.3);
    }

    fn expand_alone(&mut self, component: &'a Component<'a>) -> Option<()> {
        let name = component.name;
        let part = self.add_part(self.full_name(FILE, name.text), name.text, None, name.span)?;
        let scope = self.new_scope(Some(part));
        for port in &component.ports {
            let variable = self.type_named(port.type_name).and_then(|type_id| {
                self.add_variable(port.name.text.into(), type_id, None, port.name.span)
            });
            self.bind_port(scope, part, port, variable);
        }
        self.expand(scope, part, component);
        Some(())
    }
}
