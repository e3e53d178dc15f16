//! The syntax and lowering of what follows `observe name: Type` and `command name: Type`.

pub mod formula;

use formula::Formula;

use super::lower::{Lowering, ScopeId};
use super::syntax::{Parsed, Parser, Term, Token};
use crate::model::{Hold, Quantity, Sampling, Signal, SignalKind, Span, TypeId, VariableId};

/// What a signal's declaration says after its type.
#[derive(Debug, Default)]
pub struct SignalClauses<'a> {
    /// A command's value when none is sent. A reading has none.
    default: Option<Term<'a>>,
    source: Option<(Formula<'a>, Span)>,
    bands: Option<Bands<'a>>,
    noise: Option<Term<'a>>,
    /// For how long, and the value after that.
    hold: Option<(Option<Term<'a>>, Option<Term<'a>>)>,
}

#[derive(Debug)]
struct Bands<'a> {
    thresholds: Vec<Term<'a>>,
    values: Option<Vec<Term<'a>>>,
    hysteresis: Option<Term<'a>>,
    span: Span,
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
        }
        loop {
            let start = self.span();
            if clauses.bands.is_none() && self.eat(Token::Bands) {
                clauses.bands = Some(self.bands(start)?);
            } else if clauses.noise.is_none() && !command && self.eat(Token::Noise) {
                clauses.noise = Some(self.quantity()?);
            } else if clauses.source.is_none() && self.eat_word("from") {
                clauses.source = Some((self.formula(&mut 0)?, self.since(start)));
            } else if clauses.hold.is_none() && self.eat_word("hold") {
                let is_length =
                    matches!(self.peek(), Token::Number | Token::Name | Token::OpenRound);
                let length =
                    (is_length && self.word() != "from").then(|| self.quantity()).transpose()?;
                let stale = (length.is_some() && self.eat_word("else")).then(|| self.quantity());
                clauses.hold = Some((length, stale.transpose()?));
            } else {
                return Ok(clauses);
            }
        }
    }

    fn bands(&mut self, start: Span) -> Parsed<Bands<'a>> {
        let list = |parser: &mut Self| {
            parser.expect(Token::OpenSquare, "`[`")?;
            parser.list(Token::CloseSquare, "`,` or `]`", Self::quantity)
        };
        let thresholds = list(self)?;
        let values = self.eat_word("as").then(|| list(self)).transpose()?;
        let span = self.since(start);
        let hysteresis = self.eat_word("hysteresis").then(|| self.quantity()).transpose()?;
        Ok(Bands { thresholds, values, hysteresis, span })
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
        let type_id = self.model.variables[variable].type_id;
        let sampling = self.sampling(scope, variable, clauses);
        let kind = match (&clauses.default, &clauses.noise) {
            (Some(default), _) => {
                SignalKind::Command { default: self.value(scope, default, type_id)? }
            }
            (None, Some(noise)) => SignalKind::Reading { noise: self.probability(scope, noise)? },
            (None, None) => SignalKind::Reading { noise: 0.0 },
        };
        let name = self.model.variables[variable].name.clone();
        Some(Signal { name, variable, kind, sampling: sampling? })
    }

    fn sampling(
        &mut self,
        scope: ScopeId,
        variable: VariableId,
        clauses: &'a SignalClauses<'a>,
    ) -> Option<Sampling> {
        let type_id = self.model.variables[variable].type_id;
        let mut sampling = match &clauses.bands {
            Some(bands) => self.bands(scope, type_id, bands)?,
            None => Sampling::default(),
        };
        if let Some((formula, span)) = &clauses.source {
            let source = self.source(scope, variable, formula, *span)?;
            if sampling.bands.is_empty() && !matches!(source, Quantity::Column(_)) {
                let hint = "add `bands [...]` to turn it into a value";
                return self.fail_with(*span, "this formula gives a number", hint);
            }
            sampling.source = Some(source);
        }
        if let Some((length, stale)) = &clauses.hold {
            let mut hold = Hold { steps: None, stale: None };
            if let Some(length) = length {
                hold.steps = Some(self.steps(scope, length)? as u64);
            }
            if let Some(stale) = stale {
                hold.stale = Some(self.value(scope, stale, type_id)?);
            }
            sampling.hold = Some(hold);
        }
        Some(sampling)
    }

    fn bands(&mut self, scope: ScopeId, type_id: TypeId, bands: &'a Bands<'a>) -> Option<Sampling> {
        let values = bands.values.as_ref().map_or(self.model.types[type_id].values.len(), Vec::len);
        let given = bands.thresholds.len();
        if given + 1 != values {
            let message = format!("wrong number of bands: {given} thresholds for {values} values");
            let hint = format!(
                "give {}, one between each value and the next, or name each band with `as [...]`",
                values.saturating_sub(1)
            );
            return self.fail_with(bands.span, message, hint);
        }
        let thresholds = bands.thresholds.iter().map(|threshold| self.number(scope, threshold));
        let mut sampling =
            Sampling { bands: thresholds.collect::<Option<_>>()?, ..Default::default() };
        if !sampling.bands.is_sorted_by(|lower, upper| lower < upper) {
            let hint = "list the type's values and the thresholds from lowest to highest";
            return self.fail_with(bands.span, "the thresholds of `bands` must rise", hint);
        }
        for value in bands.values.iter().flatten() {
            sampling.band_values.push(self.value(scope, value, type_id)?);
        }
        if let Some(hysteresis) = &bands.hysteresis {
            sampling.hysteresis = self.number(scope, hysteresis)?;
            if sampling.hysteresis < 0.0 {
                return self.fail(hysteresis.span, "`hysteresis` cannot be negative");
            }
        }
        Some(sampling)
    }
}
