//! Variables that an expression defines: `let`, computed arguments and `store`.
//!
//! Each is owned by a small part of its own, so it is an output that its inputs determine.

use super::locations::certainly;
use super::recursion::Let;
use super::{Lowering, Place, ScopeId};
use crate::language::syntax::{Term, Token};
use crate::model::{Expr, Holds, LocationId, Span, TypeId, Value, VariableId};

impl<'a> Lowering<'a> {
    /// Adds a generated part, and returns its body.
    pub(super) fn add_generated_part(
        &mut self,
        scope: ScopeId,
        name: String,
        span: Span,
    ) -> Option<LocationId> {
        let part = self.add_part(name, "", self.scopes[scope].part, span)?;
        let part = &mut self.model.parts[part];
        part.generated = true;
        self.model.locations[part.body].generated = true;
        Some(part.body)
    }

    /// Adds a variable and the part that will produce it.
    pub(super) fn add_produced(
        &mut self,
        scope: ScopeId,
        name: String,
        type_id: TypeId,
        span: Span,
    ) -> Option<VariableId> {
        let body = self.add_generated_part(scope, name.clone(), span)?;
        self.add_variable(name, type_id, Some(self.model.locations[body].part), span)
    }

    pub(super) fn define_glue(
        &mut self,
        place: Place,
        variable: VariableId,
        term: &'a Term<'a>,
    ) -> Option<()> {
        let operand = self.operand(place, term, self.model.variables[variable].type_id)?;
        let condition = self.relate(variable, Token::Equal, &operand, term.span)?;
        let body = self.model.parts[self.model.variables[variable].owner?].body;
        self.model.locations[body].holds.push(Holds {
            condition,
            probability: 1.0,
            span: term.span,
        });
        self.lets.push(Let { variable, operand, is_shorthand: false });
        Some(())
    }

    /// Gives a stored variable's part a location for each value. Results show it, since it is state.
    pub(super) fn define_store(
        &mut self,
        place: Place,
        variable: VariableId,
        [first, next]: &'a [Term<'a>; 2],
    ) -> Option<()> {
        let stored = self.model.variables[variable].clone();
        let (part, span) = (stored.owner?, stored.span);
        let first = self.value(place.scope, first, stored.type_id);
        let operand = self.operand(place, next, stored.type_id)?;
        let body = self.model.parts[part].body;
        for value in 0..self.model.values(variable).len() as Value {
            let name =
                format!("{}.{}", stored.name, self.model.values(variable)[usize::from(value)]);
            let location = self.add_location(name, part, Some(body), span)?;
            let holds = Holds { condition: Expr::Is(variable, value), probability: 1.0, span };
            self.model.locations[location].holds.push(holds);
            let guard = self.has_value(&operand, value, next.span)?;
            self.add_rule(body, guard, &[location]);
            if value == first? {
                self.model.locations[body].starts.push(certainly(&[location]));
            }
        }
        self.model.locations[body].generated = false;
        self.model.parts[part].generated = false;
        self.model.parts[part].component = "store".into();
        Some(())
    }
}
