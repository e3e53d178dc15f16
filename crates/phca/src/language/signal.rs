//! The syntax and lowering of what follows `observe name: Type` and `command name: Type`.

use super::lower::{Lowering, ScopeId};
use super::syntax::{Parsed, Parser, Term, Token};
use crate::model::{Sampling, Signal, SignalKind, Span, VariableId};

/// What a signal's declaration says after its type.
#[derive(Debug, Default)]
pub struct SignalClauses<'a> {
    /// A command's value when none is sent. A reading has none.
    default: Option<Term<'a>>,
    bands: Option<(Vec<Term<'a>>, Span)>,
    noise: Option<Term<'a>>,
}

impl SignalClauses<'_> {
    pub fn is_command(&self) -> bool {
        self.default.is_some()
    }
}

impl<'a> Parser<'a, '_> {
    /// Reads up to the closing `;`, which it leaves.
    pub fn signal_clauses(&mut self, command: bool) -> Parsed<SignalClauses<'a>> {
        let mut clauses = SignalClauses::default();
        if command {
            self.expect(Token::Assign, "`=` and the value when no command is sent")?;
            clauses.default = Some(self.quantity()?);
            return Ok(clauses);
        }
        loop {
            let start = self.span();
            if clauses.bands.is_none() && self.eat(Token::Bands) {
                self.expect(Token::OpenSquare, "`[`")?;
                let thresholds = self.list(Token::CloseSquare, "`,` or `]`", Self::quantity)?;
                clauses.bands = Some((thresholds, self.since(start)));
            } else if clauses.noise.is_none() && self.eat(Token::Noise) {
                clauses.noise = Some(self.quantity()?);
            } else {
                return Ok(clauses);
            }
        }
    }
}

impl<'a> Lowering<'a> {
    /// Lowers a signal, once every name in the model is declared.
    pub fn signal(
        &mut self,
        scope: ScopeId,
        variable: VariableId,
        clauses: &'a SignalClauses<'a>,
    ) -> Option<Signal> {
        let bands = match &clauses.bands {
            Some((thresholds, span)) => self.bands(scope, variable, thresholds, *span),
            None => Some(Vec::new()),
        };
        let kind = match (&clauses.default, &clauses.noise) {
            (Some(default), _) => {
                let type_id = self.model.variables[variable].type_id;
                SignalKind::Command { default: self.value(scope, default, type_id)? }
            }
            (None, Some(noise)) => SignalKind::Reading { noise: self.probability(scope, noise)? },
            (None, None) => SignalKind::Reading { noise: 0.0 },
        };
        let name = self.model.variables[variable].name.clone();
        Some(Signal {
            name,
            variable,
            kind,
            sampling: Sampling { bands: bands?, ..Sampling::default() },
        })
    }

    fn bands(
        &mut self,
        scope: ScopeId,
        variable: VariableId,
        thresholds: &'a [Term<'a>],
        span: Span,
    ) -> Option<Vec<f64>> {
        let (values, given) = (self.model.values(variable).len(), thresholds.len());
        if given + 1 != values {
            let message = format!("wrong number of bands: {given} thresholds for {values} values");
            let hint = format!("give {}, one between each value and the next", values - 1);
            return self.fail_with(span, message, hint);
        }
        let bands: Option<Vec<f64>> = thresholds.iter().map(|t| self.number(scope, t)).collect();
        if !bands.as_ref()?.is_sorted_by(|lower, upper| lower < upper) {
            let hint = "list the type's values and the thresholds from lowest to highest";
            return self.fail_with(span, "the thresholds of `bands` must rise", hint);
        }
        bands
    }
}
