//! A condition that is asked of a finished model, which knows only full names.

use super::lower::join;
use super::lower::logic::{all, any, choice, not};
use super::spelling::suggest;
use super::syntax::{Parser, Path, Term, TermKind, Token};
use crate::model::{Expr, Source, Span, Value, VariableId};
use crate::{Diagnostic, Error, Model, Result};

/// The most terms in a condition, once `all` and `any` are spelled out.
const MOST_TERMS: usize = 1_000_000;

/// Reads a condition on a model's variables, locations, hazards and goals, each by its full name.
/// Messages call the text `name`.
#[doc(hidden)]
pub fn condition(model: &Model, name: &str, text: &str) -> Result<Expr> {
    let mut errors = Vec::new();
    let mut parser = Parser::new(0, text, &mut errors);
    let term = parser.expression().and_then(|term| {
        parser.expect(Token::EndOfFile, "the end of the condition").map(|()| term)
    });
    let mut question = Question { model, counters: Vec::new(), terms: 0 };
    match term.ok().map(|term| question.condition(&term)) {
        Some(Ok(condition)) => return Ok(condition),
        Some(Err(error)) => errors.push(error),
        None => {}
    }
    Err(Error::from_diagnostics(&errors, &[Source { name: name.into(), text: text.into() }]))
}

type Read<T> = std::result::Result<T, Diagnostic>;

struct Question<'a> {
    model: &'a Model,
    /// The counters of the `all` and `any` around the term being read.
    counters: Vec<(&'a str, i64)>,
    terms: usize,
}

impl<'a> Question<'a> {
    fn condition(&mut self, term: &Term<'a>) -> Read<Expr> {
        self.spend(1, term.span)?;
        Ok(match &term.kind {
            TermKind::Bool(truth) => Expr::Constant(*truth),
            TermKind::Path(path) => self.flag(path)?,
            TermKind::Not(inner) => not(self.condition(inner)?),
            TermKind::Chain(connective, operands) => {
                let operands = operands.iter().map(|one| self.condition(one));
                join(*connective, operands.collect::<Read<_>>()?).expect("a chain has operands")
            }
            TermKind::Compare(operator, sides) => self.comparison(*operator, sides)?,
            TermKind::In(subject, values) => {
                let variable = self.variable(subject)?;
                let values = values.iter().map(|value| self.value(variable, value));
                Expr::In(variable, values.collect::<Read<_>>()?)
            }
            TermKind::If(terms) => {
                let (before, test) = (self.terms, self.condition(&terms[0])?);
                // The test is written twice.
                self.spend(self.terms - before, term.span)?;
                choice(&test, self.condition(&terms[1])?, self.condition(&terms[2])?)
            }
            TermKind::Quantified(connective, inner) => {
                let (indices, body) = &**inner;
                let mut operands = Vec::new();
                for index in self.integer(&indices.range[0])?..=self.integer(&indices.range[1])? {
                    self.counters.push((indices.counter.map_or("", |name| name.text), index));
                    operands.push(self.condition(body)?);
                    self.counters.pop();
                }
                if *connective == Token::And { all(operands) } else { any(operands) }
            }
            TermKind::For(_) => {
                let error = Diagnostic::error(term.span, "`for` can stand only in the model");
                return Err(error.hint("name this condition there, with `goal` or `hazard`"));
            }
            _ => return Err(Diagnostic::error(term.span, "expected a condition")),
        })
    }

    fn spend(&mut self, terms: usize, span: Span) -> Read<()> {
        self.terms += terms;
        let error = || Diagnostic::error(span, "the condition has more than a million terms");
        if self.terms > MOST_TERMS { Err(error()) } else { Ok(()) }
    }

    /// A `bool` variable, a goal, a hazard or a location.
    fn flag(&mut self, path: &Path<'a>) -> Read<Expr> {
        let (model, name) = (self.model, self.name(path)?);
        if let Some(condition) = model.named_condition(&name) {
            let mut size = 0;
            condition.walk(&mut |_| size += 1);
            return self.spend(size, path.span).map(|()| condition.clone());
        }
        match (self.find(&name), model.location(&name)) {
            (Some(variable), _) if model.values(variable) == ["false", "true"] => {
                Ok(Expr::Is(variable, 1))
            }
            (Some(variable), _) => {
                let hint = format!("compare it, as in `{name} == {}`", model.values(variable)[0]);
                Err(Diagnostic::error(path.span, format!("`{name}` is not a `bool`")).hint(hint))
            }
            (None, Some(location)) => Ok(Expr::Marked(location)),
            (None, None) => Err(self.unknown(&name, path.span)),
        }
    }

    fn comparison(&mut self, operator: Token, [left, right]: &[Term<'a>; 2]) -> Read<Expr> {
        let variable = self.variable(left)?;
        let count = self.model.values(variable).len() as Value;
        let against = |bound: Value| {
            let values: Vec<_> =
                (0..count).filter(|value| operator.accepts(value.cmp(&bound))).collect();
            if let [only] = values[..] {
                Expr::Is(variable, only)
            } else {
                Expr::In(variable, values)
            }
        };
        self.spend(usize::from(count), left.span)?;
        let type_of = |variable: VariableId| self.model.variables[variable].type_id;
        match (self.value(variable, right), self.variable(right)) {
            (Ok(value), _) => Ok(against(value)),
            (Err(_), Ok(other)) if type_of(other) == type_of(variable) => {
                self.spend(usize::from(count).pow(2), left.span)?;
                Ok(any((0..count).map(|value| all([Expr::Is(other, value), against(value)]))))
            }
            (Err(error), _) => Err(error),
        }
    }

    fn variable(&self, term: &Term<'a>) -> Read<VariableId> {
        let TermKind::Path(path) = &term.kind else {
            return Err(Diagnostic::error(term.span, "expected a variable"));
        };
        let name = self.name(path)?;
        self.find(&name).ok_or_else(|| {
            if self.model.named_condition(&name).is_none() && self.model.location(&name).is_none() {
                return self.unknown(&name, path.span);
            }
            let error = Diagnostic::error(path.span, format!("`{name}` is not a variable"));
            error.hint(format!("write `{name}` or `not {name}`"))
        })
    }

    fn value(&self, variable: VariableId, term: &Term<'a>) -> Read<Value> {
        let name = match (&term.kind, self.integer(term)) {
            (_, Ok(number)) => number.to_string(),
            (TermKind::Bool(truth), _) => truth.to_string(),
            (TermKind::Path(path), _) => self.name(path)?,
            _ => return Err(Diagnostic::error(term.span, "expected a value")),
        };
        let values = self.model.values(variable);
        values.iter().position(|value| *value == name).map(|at| at as Value).ok_or_else(|| {
            let message =
                format!("`{}` has no value `{name}`", self.model.variables[variable].name);
            let hint = suggest(&name, values.iter().map(String::as_str));
            Diagnostic { hint, ..Diagnostic::error(term.span, message) }
        })
    }

    fn integer(&self, term: &Term<'a>) -> Read<i64> {
        let error = || Diagnostic::error(term.span, "expected a whole number");
        match &term.kind {
            TermKind::Number(number) if number.fract() == 0.0 && *number < 1e15 => {
                Ok(*number as i64)
            }
            TermKind::Arithmetic(first, rest) => {
                rest.iter().try_fold(self.integer(first)?, |left, (operator, right)| {
                    let right = self.integer(right)?;
                    let result = match operator {
                        Token::Plus => left.checked_add(right),
                        Token::Minus => left.checked_sub(right),
                        Token::Times => left.checked_mul(right),
                        _ => None,
                    };
                    result.ok_or_else(error)
                })
            }
            _ => {
                let name = term.as_name().ok_or_else(error)?;
                let counter = self.counters.iter().rfind(|(own, _)| *own == name.text);
                counter.map(|&(_, index)| index).ok_or_else(error)
            }
        }
    }

    /// A path as results write it.
    fn name(&self, path: &Path<'a>) -> Read<String> {
        let segments = path.segments.iter().map(|segment| match &segment.index {
            Some(index) => Ok(format!("{}[{}]", segment.name.text, self.integer(index)?)),
            None => Ok(segment.name.text.into()),
        });
        Ok(segments.collect::<Read<Vec<_>>>()?.join("."))
    }

    fn find(&self, name: &str) -> Option<VariableId> {
        self.model.variables.iter().position(|variable| variable.name == name)
    }

    fn unknown(&self, name: &str, span: Span) -> Diagnostic {
        let Model { goals, hazards, variables, locations, .. } = self.model;
        let known = (goals.iter().map(|goal| &goal.name))
            .chain(hazards.iter().map(|hazard| &hazard.name))
            .chain(variables.iter().map(|variable| &variable.name))
            .chain(locations.iter().filter(|at| !at.generated).map(|at| &at.name));
        let hint = phca_model::error::suggestion(name, known);
        let hint = hint.strip_prefix("; ").map(String::from);
        Diagnostic { hint, ..Diagnostic::error(span, format!("unknown name `{name}`")) }
    }
}
