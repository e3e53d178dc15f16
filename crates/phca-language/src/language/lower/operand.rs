//! Expressions that have a value of some type, and their comparison with a variable.

use super::logic::{self, all, any, choice, not};
use super::names::Entity;
use super::types::BOOL;
use super::{Lowering, Place};
use crate::language::syntax::{Term, TermKind, Token};
use crate::model::{Expr, Span, TypeId, Value, VariableId};

/// A value that may depend on the step.
pub enum Operand {
    Value(Value),
    /// A variable's value, moved so many places along its type and stopping at the ends.
    Shifted(VariableId, i64),
    /// The first where the condition is true, else the second.
    Choice(Expr, Box<[Operand; 2]>),
}

impl<'a> Lowering<'a> {
    pub(super) fn operand(
        &mut self,
        place: Place,
        term: &'a Term<'a>,
        type_id: TypeId,
    ) -> Option<Operand> {
        self.deeper(term.span, |this| match &term.kind {
            TermKind::If(terms) => match this.condition(place, &terms[0])? {
                Expr::Constant(truth) => {
                    this.operand(place, &terms[if truth { 1 } else { 2 }], type_id)
                }
                test => {
                    let sides = [
                        this.operand(place, &terms[1], type_id)?,
                        this.operand(place, &terms[2], type_id)?,
                    ];
                    Some(Operand::Choice(test, Box::new(sides)))
                }
            },
            TermKind::Arithmetic(first, rest)
                if matches!(this.named(place, first), Some(Entity::Variable(_))) =>
            {
                let Operand::Shifted(variable, mut shift) =
                    this.simple_operand(place, first, type_id)?
                else {
                    return this.fail(first.span, "expected a variable");
                };
                for (operator, amount) in rest {
                    shift = match operator {
                        Token::Plus => shift.saturating_add(this.integer(place.scope, amount)?),
                        Token::Minus => shift.saturating_sub(this.integer(place.scope, amount)?),
                        _ => {
                            return this
                                .fail(term.span, "a variable takes only `+` or `-` a constant");
                        }
                    };
                }
                Some(Operand::Shifted(variable, shift))
            }
            _ => this.simple_operand(place, term, type_id),
        })
    }

    fn simple_operand(
        &mut self,
        place: Place,
        term: &'a Term<'a>,
        type_id: TypeId,
    ) -> Option<Operand> {
        let entity = self.named(place, term);
        let variable = match entity {
            Some(Entity::Variable(other)) => Some((other, self.model.variables[other].type_id)),
            _ => None,
        };
        match (self.literal(term, type_id), variable) {
            (Some(_), Some((_, other_type))) if other_type == type_id => {
                let message = format!(
                    "ambiguous name: `{}` could be a variable or a value",
                    self.quote(term.span)
                );
                self.fail_with(term.span, message, "rename the variable")
            }
            (Some(value), _) => Some(Operand::Value(value)),
            (None, Some((other, other_type))) if other_type == type_id => {
                Some(Operand::Shifted(other, 0))
            }
            (None, Some((_, other_type))) => {
                let (ours, theirs) = (self.type_name(type_id), self.type_name(other_type));
                let message = format!("mismatched types: cannot compare `{ours}` with `{theirs}`");
                self.fail_with(term.span, message, "both sides must have the same type")
            }
            _ if matches!(entity, Some(Entity::Broken)) => None,
            _ if type_id == BOOL && !self.is_foreign_value(place, term) => {
                self.condition(place, term).map(Operand::truth_of)
            }
            _ => self.value(place.scope, term, type_id).map(Operand::Value),
        }
    }

    /// Whether a term is some type's value, and could be nothing else.
    fn is_foreign_value(&mut self, place: Place, term: &'a Term<'a>) -> bool {
        let TermKind::Path(path) = &term.kind else { return false };
        self.entity(place.scope, path).is_none()
            && self.find_location(place, path).is_none()
            && (0..self.model.types.len()).any(|type_id| self.literal(term, type_id).is_some())
    }

    /// The condition that a variable compares so with an operand. Values rise in their type's order.
    pub(super) fn relate(
        &mut self,
        variable: VariableId,
        operator: Token,
        operand: &Operand,
        span: Span,
    ) -> Option<Expr> {
        let count = self.model.values(variable).len() as Value;
        Some(match (operator, operand) {
            (Token::Unequal, _) => not(self.relate(variable, Token::Equal, operand, span)?),
            (Token::Equal, Operand::Value(value)) => Expr::Is(variable, *value),
            (Token::Equal, Operand::Shifted(other, 0)) => Expr::Same(variable, *other),
            (_, Operand::Value(bound)) => {
                self.spend(4 * usize::from(count), span)?;
                one_of(
                    variable,
                    (0..count).filter(|value| operator.accepts(value.cmp(bound))).collect(),
                )
            }
            (_, Operand::Shifted(other, shift)) => {
                self.spend(160 * usize::from(count), span)?;
                let case = |value| {
                    let bound = Operand::Value(shifted(value, *shift, count));
                    Some(all([
                        Expr::Is(*other, value),
                        self.relate(variable, operator, &bound, span)?,
                    ]))
                };
                any((0..count).map(case).collect::<Option<Vec<_>>>()?)
            }
            (_, Operand::Choice(test, sides)) => {
                self.spend(2 * logic::bytes(test), span)?;
                match (operator, count, &**sides) {
                    (Token::Equal, 2, [Operand::Value(chosen), Operand::Value(other)])
                        if chosen != other =>
                    {
                        Expr::Iff(Box::new([Expr::Is(variable, *chosen), test.clone()]))
                    }
                    (_, _, [chosen, other]) => choice(
                        test,
                        self.relate(variable, operator, chosen, span)?,
                        self.relate(variable, operator, other, span)?,
                    ),
                }
            }
        })
    }

    /// The condition that an operand has this value.
    pub(super) fn has_value(
        &mut self,
        operand: &Operand,
        value: Value,
        span: Span,
    ) -> Option<Expr> {
        Some(match operand {
            Operand::Value(own) => Expr::Constant(*own == value),
            Operand::Shifted(variable, shift) => {
                let last = self.model.values(*variable).len() as i64 - 1;
                let (value, source) = (i64::from(value), i64::from(value).saturating_sub(*shift));
                let lowest = if value == 0 { 0 } else { source.max(0) };
                let highest = if value == last { last } else { source.min(last) };
                one_of(*variable, (lowest..=highest).map(|own| own as Value).collect())
            }
            Operand::Choice(test, sides) => {
                self.spend(2 * logic::bytes(test), span)?;
                choice(
                    test,
                    self.has_value(&sides[0], value, span)?,
                    self.has_value(&sides[1], value, span)?,
                )
            }
        })
    }
}

fn shifted(value: Value, shift: i64, count: Value) -> Value {
    i64::from(value).saturating_add(shift).clamp(0, i64::from(count) - 1) as Value
}

fn one_of(variable: VariableId, values: Vec<Value>) -> Expr {
    match values[..] {
        [] => logic::FALSE,
        [value] => Expr::Is(variable, value),
        _ => Expr::In(variable, values),
    }
}

impl Operand {
    pub fn truth_of(condition: Expr) -> Self {
        Self::Choice(condition, Box::new([Self::Value(1), Self::Value(0)]))
    }

    pub fn variables(&self) -> Vec<VariableId> {
        match self {
            Self::Value(_) => Vec::new(),
            Self::Shifted(own, _) => vec![*own],
            Self::Choice(test, sides) => {
                [test.variables(), sides[0].variables(), sides[1].variables()].concat()
            }
        }
    }
}
