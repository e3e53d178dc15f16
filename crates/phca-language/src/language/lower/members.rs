//! Declares the variables, named conditions and parts of the file or of one part.

use super::names::Entity;
use super::types::BOOL;
use super::{Lowering, Pending, Place};
use crate::language::syntax::{self, Item, VariableKind};
use crate::model::{PartId, Span, TypeId, Variable, VariableId};

impl<'a> Lowering<'a> {
    pub(super) fn declare_members(&mut self, place: Place, items: &'a [Item<'a>]) {
        for item in items {
            match item {
                Item::Variable(variable) => {
                    self.declare(place.scope, &variable.declared, |this, scope, name| {
                        this.declare_variable(Place { scope, ..place }, name, variable)
                    })
                }
                Item::Named(purpose, declared, term) => {
                    self.declare(place.scope, declared, |this, scope, name| {
                        let named = (name, declared.name.span);
                        this.add_definition(Place { scope, ..place }, term, Some(*purpose), named)
                    })
                }
                _ => {}
            }
        }
        for item in items {
            let name = match item {
                Item::Part(part) => {
                    self.declare(place.scope, &part.declared, |this, scope, name| {
                        this.declare_part(Place { scope, ..place }, name, part).map(Entity::Part)
                    });
                    part.declared.name
                }
                Item::Variable(syntax::Variable {
                    declared, kind: VariableKind::Store(_), ..
                }) => declared.name,
                _ => continue,
            };
            // Results would give the part and the location one name.
            if let Some(&rival) =
                place.location.and_then(|body| self.children.get(&(body, name.text)))
            {
                self.duplicate("name", name, self.model.locations[rival].span);
            }
        }
        self.pending.push_back(Pending::Items(place, items));
    }

    fn declare_variable(
        &mut self,
        place: Place,
        name: String,
        syntax: &'a syntax::Variable<'a>,
    ) -> Option<Entity> {
        let (scope, span) = (place.scope, syntax.declared.name.span);
        let part = self.scopes[scope].part;
        if self.is_number(syntax.type_name) {
            return self.declare_number(place, name, syntax);
        }
        let type_id = syntax.type_name.map_or(Some(BOOL), |name| self.type_named(name))?;
        let variable = match &syntax.kind {
            // In a component it may speak of the part's own outputs, so it is spelled out at each use.
            VariableKind::Let(term) if part.is_some() && type_id == BOOL => {
                return self.add_definition(place, term, None, (name, span));
            }
            VariableKind::Let(_) | VariableKind::Store(_) => {
                self.add_produced(scope, name, type_id, span)?
            }
            VariableKind::Var | VariableKind::Signal(_) => {
                self.add_variable(name, type_id, part, span)?
            }
        };
        self.pending.extend(match &syntax.kind {
            VariableKind::Var => None,
            VariableKind::Let(term) => Some(Pending::Glue(place, variable, term)),
            VariableKind::Store(terms) => Some(Pending::Store(place, variable, terms)),
            VariableKind::Signal(clauses) => {
                self.signals.insert(variable, (self.signals.len(), scope, clauses));
                self.commands.extend(clauses.is_command().then_some(variable));
                Some(Pending::Signal(scope, variable, clauses))
            }
        });
        Some(Entity::Variable(variable))
    }

    fn declare_number(
        &mut self,
        place: Place,
        name: String,
        syntax: &'a syntax::Variable<'a>,
    ) -> Option<Entity> {
        let span = syntax.declared.name.span;
        match &syntax.kind {
            VariableKind::Let(term) => {
                let index = self.add_formula(place, term)?;
                self.pending.push_back(Pending::Formula(index, Some(name)));
                Some(Entity::Formula(index))
            }
            VariableKind::Signal(clauses) if !clauses.is_command() => {
                let variable = self.add_number(name, span)?;
                self.signals.insert(variable, (self.signals.len(), place.scope, clauses));
                self.pending.push_back(Pending::Signal(place.scope, variable, clauses));
                Some(Entity::Number(variable))
            }
            _ => self.fail_with(
                span,
                "only `observe`, `let` and a port can be a `number`",
                "a setpoint in the log is an `observe`; a hidden number is a `let` with `if`s",
            ),
        }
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
}
