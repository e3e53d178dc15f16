//! Lowers conditions.

use super::names::Entity;
use super::types::BOOL;
use super::{Lowering, Place};
use crate::language::syntax::{Path, Term, TermKind, Token};
use crate::model::{Expr, VariableId};

pub fn not(inner: Expr) -> Expr {
    Expr::Not(Box::new(inner))
}

impl<'a> Lowering<'a> {
    pub(super) fn condition(&mut self, place: Place, term: &'a Term<'a>) -> Option<Expr> {
        self.deeper(term.span, |this| match &term.kind {
            TermKind::Bool(truth) => Some(Expr::Constant(*truth)),
            TermKind::Path(path) => this.flag(place, path),
            TermKind::Not(inner) => this.condition(place, inner).map(not),
            TermKind::Chain(connective, operands) => {
                // Every operand is lowered, so that each one's errors are reported.
                let lowered: Vec<_> = operands.iter().map(|o| this.condition(place, o)).collect();
                join(*connective, lowered.into_iter().collect::<Option<_>>()?)
            }
            TermKind::Compare(Token::Equal, sides) => this.equality(place, sides),
            TermKind::Compare(Token::Unequal, sides) => this.equality(place, sides).map(not),
            TermKind::In(subject, values) => this.membership(place, subject, values),
            _ => this.fail(term.span, "expected a condition"),
        })
    }

    /// A `bool` variable or a location.
    fn flag(&mut self, place: Place, path: &'a Path<'a>) -> Option<Expr> {
        let text = self.quote(path.span);
        let variable = match self.entity(place.scope, path) {
            Some(Entity::Variable(variable)) => Some(variable),
            _ => None,
        };
        let flag = variable.filter(|&variable| self.model.variables[variable].type_id == BOOL);
        match (flag, self.find_location(place, path), variable) {
            (Some(variable), None, _) => Some(Expr::Is(variable, 1)),
            (None, Some(location), _) => Some(Expr::Marked(location)),
            (Some(_), Some(_), _) => {
                let message = format!("ambiguous name: `{text}` could be a variable or a location");
                self.fail_with(path.span, message, "rename one of them")
            }
            (None, None, Some(variable)) => {
                let kind = self.type_name(self.model.variables[variable].type_id);
                let message = format!("mismatched types: `{text}` is a `{kind}`, not a `bool`");
                let hint =
                    format!("compare it, as in `{text} == {}`", self.model.values(variable)[0]);
                self.fail_with(path.span, message, hint)
            }
            (None, None, None) => self.unknown_path("name", place, path),
        }
    }

    /// A term that must name a variable.
    pub(super) fn variable(&mut self, place: Place, term: &'a Term<'a>) -> Option<VariableId> {
        let TermKind::Path(path) = &term.kind else {
            return self.fail(term.span, "expected a variable");
        };
        match self.entity(place.scope, path) {
            Some(Entity::Variable(variable)) => Some(variable),
            Some(Entity::Broken) => None,
            None if self.find_location(place, path).is_none() => {
                self.unknown_path("variable", place, path)
            }
            _ => self.fail(term.span, format!("`{}` is not a variable", self.quote(term.span))),
        }
    }

    fn equality(&mut self, place: Place, [left, right]: &'a [Term<'a>; 2]) -> Option<Expr> {
        let variable = self.variable(place, left)?;
        let type_id = self.model.variables[variable].type_id;
        let entity = match &right.kind {
            TermKind::Path(path) => self.entity(place.scope, path),
            _ => None,
        };
        let other = match entity {
            Some(Entity::Variable(other)) => Some((other, self.model.variables[other].type_id)),
            _ => None,
        };
        match (self.literal(right, type_id), other) {
            (Some(_), Some((_, other_type))) if other_type == type_id => {
                let text = self.quote(right.span);
                let message = format!("ambiguous name: `{text}` could be a variable or a value");
                self.fail_with(right.span, message, "rename the variable")
            }
            (Some(value), _) => Some(Expr::Is(variable, value)),
            (None, Some((other, other_type))) if other_type == type_id => {
                Some(Expr::Same(variable, other))
            }
            (None, Some((_, other_type))) => {
                let (ours, theirs) = (self.type_name(type_id), self.type_name(other_type));
                let message = format!("mismatched types: cannot compare `{ours}` with `{theirs}`");
                self.fail_with(right.span, message, "both sides must have the same type")
            }
            _ if matches!(entity, Some(Entity::Broken)) => None,
            _ => self.not_a_value(right, type_id),
        }
    }

    fn membership(
        &mut self,
        place: Place,
        subject: &'a Term<'a>,
        values: &'a [Term<'a>],
    ) -> Option<Expr> {
        let variable = self.variable(place, subject)?;
        let type_id = self.model.variables[variable].type_id;
        self.spend(8 * values.len(), subject.span)?;
        let values: Vec<_> = values.iter().map(|v| self.value(place.scope, v, type_id)).collect();
        let mut values: Vec<_> = values.into_iter().collect::<Option<_>>()?;
        values.sort_unstable();
        values.dedup();
        Some(Expr::In(variable, values))
    }
}

/// Joins two or more operands, in a tree whose depth grows no faster than their logarithm.
fn join(connective: Token, mut operands: Vec<Expr>) -> Option<Expr> {
    Some(match connective {
        _ if operands.len() == 1 => operands.pop()?,
        Token::And => Expr::And(operands),
        Token::Or => Expr::Or(operands),
        Token::Implies => {
            let conclusion = operands.pop()?;
            Expr::Implies(Box::new([join(Token::And, operands)?, conclusion]))
        }
        _ => {
            let upper = operands.split_off(operands.len() / 2);
            Expr::Iff(Box::new([join(connective, operands)?, join(connective, upper)?]))
        }
    })
}
