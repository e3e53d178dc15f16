//! Lowers conditions, and the named ones that `let`, `hazard` and `goal` define.

use super::logic::{all, any, choice, not};
use super::names::Entity;
use super::operand::Operand;
use super::recursion::Let;
use super::types::BOOL;
use super::{Lowering, Pending, Place, logic};
use crate::language::syntax::{Path, Purpose, Term, TermKind, Token};
use crate::model::{Expr, Goal, Hazard, Span, VariableId};

/// A named condition, which is lowered afresh wherever it is used.
pub struct Definition<'a> {
    place: Place,
    term: &'a Term<'a>,
    name: String,
    span: Span,
    /// A `let` has none.
    purpose: Option<Purpose>,
    /// What stands for a `let` once it has been met inside itself.
    variable: Option<VariableId>,
    in_progress: bool,
    failed: bool,
}

impl<'a> Lowering<'a> {
    pub(super) fn add_definition(
        &mut self,
        place: Place,
        term: &'a Term<'a>,
        purpose: Option<Purpose>,
        (name, span): (String, Span),
    ) -> Option<Entity> {
        self.spend(256 + name.len(), span)?;
        self.pending.push_back(Pending::Definition(self.definitions.len()));
        let (variable, in_progress, failed) = (None, false, false);
        let own = Definition { place, term, name, span, purpose, variable, in_progress, failed };
        self.definitions.push(own);
        Some(Entity::Definition(self.definitions.len() - 1))
    }

    pub(super) fn check_definition(&mut self, index: usize) -> Option<()> {
        let Definition { span, purpose, .. } = self.definitions[index];
        let condition = self.definition(index, span)?;
        let name = self.definitions[index].name.clone();
        match purpose? {
            Purpose::Hazard => self.model.hazards.push(Hazard { name, condition, span }),
            Purpose::Goal => self.model.goals.push(Goal { name, condition, span }),
        }
        Some(())
    }

    fn definition(&mut self, index: usize, used_at: Span) -> Option<Expr> {
        let Definition { place, term, span, purpose, variable, in_progress, failed, .. } =
            self.definitions[index];
        if failed {
            return None;
        } else if let Some(variable) = variable {
            return Some(Expr::Is(variable, 1));
        } else if in_progress && purpose.is_some() {
            let message = format!("`{}` is defined by itself", self.quote(used_at));
            return self.fail_with(used_at, message, "to read an earlier value, use `store`");
        } else if in_progress {
            let name = self.definitions[index].name.clone();
            let variable = self.add_produced(place.scope, name, BOOL, span)?;
            self.definitions[index].variable = Some(variable);
            return Some(Expr::Is(variable, 1));
        }
        self.definitions[index].in_progress = true;
        let condition = self.condition(place, term);
        let own = &mut self.definitions[index];
        (own.in_progress, own.failed) = (false, condition.is_none());
        let Some(variable) = own.variable else { return condition };
        self.redefine(variable, condition.clone()?, span)?;
        self.lets.push(Let {
            variable,
            operand: Operand::truth_of(condition?),
            is_shorthand: true,
        });
        Some(Expr::Is(variable, 1))
    }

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
            TermKind::Compare(operator, sides) => match this.fixed_truth(place.scope, term) {
                Some(truth) => Some(Expr::Constant(truth)),
                None => this.comparison(place, *operator, sides),
            },
            TermKind::In(subject, values) => this.membership(place, subject, values),
            TermKind::If(terms) => this.conditional(place, terms),
            TermKind::For(terms) => {
                let (held, steps) =
                    (this.condition(place, &terms[0]), this.counted_steps(place.scope, &terms[1]));
                this.held_for(place.scope, held?, steps?, term.span)
            }
            TermKind::Quantified(connective, inner) => {
                let (_, operands) = this.for_each(place.scope, &inner.0, |this, scope, _| {
                    this.condition(Place { scope, ..place }, &inner.1)
                })?;
                Some(if *connective == Token::And { all(operands) } else { any(operands) })
            }
            _ => this.fail(term.span, "expected a condition"),
        })
    }

    fn conditional(
        &mut self,
        place: Place,
        [test, chosen, other]: &'a [Term<'a>; 3],
    ) -> Option<Expr> {
        match self.condition(place, test)? {
            Expr::Constant(truth) => self.condition(place, if truth { chosen } else { other }),
            lowered => {
                self.spend(logic::bytes(&lowered), test.span)?;
                Some(choice(
                    &lowered,
                    self.condition(place, chosen)?,
                    self.condition(place, other)?,
                ))
            }
        }
    }

    /// A `bool` variable, a named condition or a location.
    fn flag(&mut self, place: Place, path: &'a Path<'a>) -> Option<Expr> {
        let (text, entity) = (self.quote(path.span), self.entity(place.scope, path));
        let flag = match entity {
            Some(Entity::Variable(id)) if self.model.variables[id].type_id == BOOL => {
                Some(Expr::Is(id, 1))
            }
            Some(Entity::Definition(index)) => Some(self.definition(index, path.span)?),
            Some(Entity::Broken) => return None,
            _ => None,
        };
        match (flag, self.find_location(place, path), entity) {
            (Some(flag), None, _) => Some(flag),
            (None, Some(location), _) => Some(Expr::Marked(location)),
            (Some(_), Some(_), _) => {
                let message = format!("ambiguous name: `{text}` could be a variable or a location");
                self.fail_with(path.span, message, "rename one of them")
            }
            (None, None, Some(Entity::Variable(variable))) => {
                let kind = self.type_name(self.model.variables[variable].type_id);
                let message = format!("mismatched types: `{text}` is a `{kind}`, not a `bool`");
                let hint =
                    format!("compare it, as in `{text} == {}`", self.model.values(variable)[0]);
                self.fail_with(path.span, message, hint)
            }
            (None, None, Some(Entity::Constant(_))) => self.fail_with(
                path.span,
                format!("`{text}` is a number"),
                format!("compare it, as in `{text} > 0`"),
            ),
            (None, None, Some(Entity::Number(_) | Entity::Formula(_))) => {
                self.not_discrete(path.span)
            }
            (None, None, _) => self.unknown_path("name", place, path),
        }
    }

    fn not_discrete<T>(&mut self, span: Span) -> Option<T> {
        let text = self.quote(span);
        let hint = format!("band it, as in `observe high: bool from {text} bands [10];`");
        self.fail_with(span, format!("`{text}` is a number, and only a formula can read it"), hint)
    }

    /// What a term names, if it is a path of one segment.
    pub(super) fn named(&mut self, place: Place, term: &'a Term<'a>) -> Option<Entity> {
        let TermKind::Path(path) = &term.kind else { return None };
        self.entity(place.scope, path)
    }

    /// A term that must name a variable.
    pub(super) fn variable(&mut self, place: Place, term: &'a Term<'a>) -> Option<VariableId> {
        match (self.named(place, term), &term.kind) {
            (Some(Entity::Variable(variable)), _) => Some(variable),
            (Some(Entity::Broken), _) => None,
            (Some(Entity::Number(_) | Entity::Formula(_)), _) => self.not_discrete(term.span),
            (None, TermKind::Path(path)) => self.unknown_path("variable", place, path),
            _ => self
                .fail(term.span, format!("expected a variable, found `{}`", self.quote(term.span))),
        }
    }

    fn comparison(
        &mut self,
        place: Place,
        operator: Token,
        [left, right]: &'a [Term<'a>; 2],
    ) -> Option<Expr> {
        if let (Some(Entity::Definition(_)), Token::Equal | Token::Unequal) =
            (self.named(place, left), operator)
        {
            let same =
                Expr::Iff(Box::new([self.condition(place, left)?, self.condition(place, right)?]));
            return Some(if operator == Token::Equal { same } else { not(same) });
        }
        let variable = self.variable(place, left)?;
        let operand = self.operand(place, right, self.model.variables[variable].type_id)?;
        self.relate(variable, operator, &operand, right.span)
    }

    fn membership(
        &mut self,
        place: Place,
        subject: &'a Term<'a>,
        values: &'a [Term<'a>],
    ) -> Option<Expr> {
        let variable = self.variable(place, subject)?;
        let type_id = self.model.variables[variable].type_id;
        self.spend(32 * values.len(), subject.span)?;
        let values: Vec<_> = values.iter().map(|v| self.value(place.scope, v, type_id)).collect();
        let mut values: Vec<_> = values.into_iter().collect::<Option<_>>()?;
        values.sort_unstable();
        values.dedup();
        Some(Expr::In(variable, values))
    }
}

/// Joins two or more operands, in a tree whose depth grows no faster than their logarithm.
pub fn join(connective: Token, mut operands: Vec<Expr>) -> Option<Expr> {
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
