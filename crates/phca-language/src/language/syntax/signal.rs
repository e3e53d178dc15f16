//! Parses what follows `observe name: Type` and `command name: Type`.

use super::{Parsed, Parser, Term, Token};
use crate::model::Span;

/// What a signal's declaration says after its type.
#[derive(Debug, Default)]
pub struct SignalClauses<'a> {
    /// A command's value when none is sent. A reading has none.
    pub default: Option<Term<'a>>,
    pub source: Option<Term<'a>>,
    pub bands: Option<Bands<'a>>,
    pub noise: Option<Term<'a>>,
    pub memory: Option<Term<'a>>,
    /// For how long, and the value after that.
    pub hold: Option<(Option<Term<'a>>, Option<Term<'a>>)>,
    /// The reading that a script starts with.
    pub initial: Option<Term<'a>>,
    /// What sending a command costs: each for one value, or for all.
    pub costs: Vec<(Option<Term<'a>>, Term<'a>)>,
}

#[derive(Debug)]
pub struct Bands<'a> {
    pub thresholds: Vec<Term<'a>>,
    pub values: Option<Vec<Term<'a>>>,
    pub hysteresis: Option<Term<'a>>,
    pub span: Span,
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
            } else if clauses.memory.is_none() && !command && self.eat_word("memory") {
                clauses.memory = Some(self.quantity()?);
            } else if clauses.source.is_none() && self.eat_word("from") {
                clauses.source = Some(self.quantity()?);
            } else if clauses.hold.is_none() && self.eat_word("hold") {
                let is_length =
                    matches!(self.peek(), Token::Number | Token::Name | Token::OpenRound);
                let is_length = is_length && self.word() != "from" && !self.is_at_clause();
                let length = is_length.then(|| self.quantity()).transpose()?;
                let stale = (length.is_some() && self.eat_word("else")).then(|| self.quantity());
                clauses.hold = Some((length, stale.transpose()?));
            } else if clauses.initial.is_none() && !command && self.eat_word("initially") {
                clauses.initial = Some(self.quantity()?);
            } else if clauses.costs.is_empty() && command && self.eat_word("cost") {
                clauses.costs = self.costs()?;
            } else {
                return Ok(clauses);
            }
        }
    }

    /// Whether `cost` or `memory` begins a clause here. A constant may have such a name too.
    fn is_at_clause(&self) -> bool {
        match (self.word(), self.peek_second()) {
            ("cost" | "memory", Token::Number | Token::OpenRound | Token::OpenCurly) => true,
            ("memory", Token::Name) => !["from", "else"].contains(&self.second_word()),
            _ => false,
        }
    }

    /// `5`, or `{open: 1, close: 5}`.
    fn costs(&mut self) -> Parsed<Vec<(Option<Term<'a>>, Term<'a>)>> {
        if !self.eat(Token::OpenCurly) {
            return Ok(vec![(None, self.quantity()?)]);
        }
        self.list(Token::CloseCurly, "`,` or `}`", |parser| {
            let value = parser.quantity()?;
            parser.expect(Token::Colon, "`:` and what sending this value costs")?;
            Ok((Some(value), parser.quantity()?))
        })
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
