//! Expands components into parts.

use super::names::{Entity, FILE};
use super::number::Constant;
use super::{Lowering, Place, ScopeId};
use crate::language::import::LIBRARY_PREFIX;
use crate::language::limits;
use crate::language::syntax::{self, Component, Item, Port};
use crate::model::{Part, PartId, Span};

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

    /// Adds a part with an empty body.
    pub(super) fn add_part(
        &mut self,
        name: String,
        component: &str,
        parent: Option<PartId>,
        span: Span,
    ) -> Option<PartId> {
        let id = self.model.parts.len();
        if id >= limits::PARTS {
            self.too_many_parts::<()>(span);
            self.spent = usize::MAX;
        }
        self.spend(size_of::<Part>() + 128 + name.len() + component.len(), span)?;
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

    pub(super) fn declare_part(
        &mut self,
        place: Place,
        name: String,
        syntax: &'a syntax::Part<'a>,
    ) -> Option<ScopeId> {
        let Some(&component) = self.components.get(syntax.component.text) else {
            return self.unknown("component", syntax.component, |this| {
                this.components.keys().copied().collect()
            });
        };
        let part =
            self.add_part(name, component.name.text, self.scopes[place.scope].part, syntax.span)?;
        let scope = self.new_scope(part);
        self.model.parts[part].ports.reserve_exact(component.ports.len());
        self.scopes[scope].names.reserve(component.ports.len());
        let arguments = self.match_arguments(component, syntax);
        let bind = |this: &mut Self, parameters: bool| {
            for (index, port) in component.ports.iter().enumerate() {
                if port.type_name.is_none() == parameters {
                    let entity = arguments
                        .as_ref()
                        .and_then(|given| this.connect(place, scope, port, given[index]));
                    this.bind_port(scope, part, port, entity);
                }
            }
        };
        // Ports may need glue, so they wait until the part's own locations are all declared.
        bind(self, true);
        self.declare_inside(scope, part, component)?;
        bind(self, false);
        self.declare_members(
            Place { scope, location: Some(self.model.parts[part].body) },
            &component.items,
        );
        Some(scope)
    }

    fn bind_port(&mut self, scope: ScopeId, part: PartId, port: &Port<'a>, entity: Option<Entity>) {
        let entity = self.spend(96 + port.name.text.len(), port.name.span).and(entity);
        self.bind(scope, port.name, entity);
        if let Some(Entity::Variable(variable) | Entity::Number(variable)) = entity {
            self.model.parts[part].ports.push((port.name.text.into(), variable));
        }
    }

    /// Declares a part's constants, procedures and locations.
    fn declare_inside(
        &mut self,
        scope: ScopeId,
        part: PartId,
        component: &'a Component<'a>,
    ) -> Option<()> {
        self.spend(16 * component.items.len(), component.name.span)?;
        let body = self.model.parts[part].body;
        self.first_parts.entry(component.name.text).or_insert(part);
        self.declare_constants(scope, &component.items);
        self.declare_procedures(scope, &component.items);
        self.declare_locations(scope, body, &component.items)?;
        self.check_enterable(body, component.name.text, component.name.span);
        Some(())
    }

    /// Finds each component's warnings. One that no part uses is expanded alone, for its errors
    /// too, and then dropped.
    pub(super) fn check_components(&mut self, items: &'a [Item<'a>]) {
        let model = &self.model;
        let (variables, parts, locations) =
            (model.variables.len(), model.parts.len(), model.locations.len());
        let (hazards, timed_rules) = (model.hazards.len(), self.timed_rules.len());
        let (goals, types) = (model.goals.len(), model.types.len());
        let mut warned = Vec::new();
        for item in items {
            let Item::Component(component) = item else { continue };
            if self.sources[component.name.span.source as usize].name.starts_with(LIBRARY_PREFIX) {
                continue;
            }
            if !self.first_parts.contains_key(component.name.text) {
                self.expand_alone(component);
                self.define_pending();
            }
            // Without a value for each parameter, an unused component is only partly lowered.
            let whole = component
                .ports
                .iter()
                .all(|port| port.type_name.is_some() || port.default.is_some());
            if let Some(&part) = self.first_parts.get(component.name.text)
                && (whole || part < parts)
            {
                warned.push(part);
            }
        }
        if self.errors.is_empty() {
            self.warn_about(&warned);
        }
        self.model.variables.truncate(variables);
        self.model.parts.truncate(parts);
        self.model.locations.truncate(locations);
        self.model.hazards.truncate(hazards);
        self.model.goals.truncate(goals);
        self.model.types.truncate(types);
        self.timed_rules.truncate(timed_rules);
    }

    fn expand_alone(&mut self, component: &'a Component<'a>) -> Option<()> {
        let name = component.name;
        let part = self.add_part(self.full_name(FILE, name.text), name.text, None, name.span)?;
        let scope = self.new_scope(part);
        for port in &component.ports {
            let owner = port.out.then_some(part);
            let entity = match (port.type_name, &port.default) {
                _ if self.is_number(port.type_name) => {
                    self.add_number(port.name.text.into(), port.name.span).map(|variable| {
                        self.model.variables[variable].owner = owner;
                        Entity::Number(variable)
                    })
                }
                (Some(type_name), _) => self.type_named(type_name).and_then(|type_id| {
                    self.add_variable(port.name.text.into(), type_id, owner, port.name.span)
                        .map(Entity::Variable)
                }),
                (None, default) => {
                    default.as_ref().map(|term| self.add_constant(Constant::Written(scope, term)))
                }
            };
            self.bind_port(scope, part, port, entity);
        }
        self.declare_inside(scope, part, component)?;
        self.declare_members(
            Place { scope, location: Some(self.model.parts[part].body) },
            &component.items,
        );
        Some(())
    }
}
