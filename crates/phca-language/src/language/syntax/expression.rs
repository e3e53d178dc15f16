//! Parses conditions, numbers and paths.

use super::{Delay, Indices, Parsed, Parser, Path, Range, Segment, Term, TermKind, Token, Unit};
use crate::Diagnostic;
use crate::language::limits;
use crate::model::Span;

/// How tightly each kind of operator binds.
const NEGATION: u8 = 5;
const COMPARISON: u8 = 6;
const SUM: u8 = 7;
const PRODUCT: u8 = 8;

fn strength(operator: Token) -> u8 {
    use Token::*;
    match operator {
        Iff => 1,
        Implies => 2,
        Or => 3,
        And => 4,
        Equal | Unequal | Less | AtMost | Greater | AtLeast | In => COMPARISON,
        Plus | Minus => SUM,
        Times | Over => PRODUCT,
        _ => 0,
    }
}

fn unit(word: &str) -> Option<Unit> {
    Some(Unit::Seconds(match word {
        "step" | "steps" => return Some(Unit::Step),
        "us" => 1e-6,
        "ms" => 1e-3,
        "s" | "second" | "seconds" => 1.0,
        "min" | "minute" | "minutes" => 60.0,
        "h" | "hour" | "hours" => 3600.0,
        "day" | "days" => 86_400.0,
        "year" | "years" => 365.25 * 86_400.0,
        _ => return None,
    }))
}

/// A number that `phca fit` is to learn.
#[derive(Debug, Clone, Copy)]
pub struct Guess {
    pub value: f64,
    /// How far from that it may well be.
    pub doubt: Option<f64>,
    /// The value's text.
    pub span: Span,
}

impl<'a> Parser<'a, '_> {
    /// Any expression.
    pub fn expression(&mut self) -> Parsed<Term<'a>> {
        let term = self.nested(1)?;
        if !self.eat_word("for") {
            return Ok(term);
        }
        let (start, time) = (term.span, self.quantity()?);
        Ok(Term { kind: TermKind::For(Box::new([term, time])), span: self.since(start) })
    }

    /// An expression without comparisons or connectives: a number, a duration, a rate or a value.
    pub fn quantity(&mut self) -> Parsed<Term<'a>> {
        self.nested(SUM)
    }

    pub fn path(&mut self) -> Parsed<Path<'a>> {
        let start = self.span();
        let segments = self.separated(Token::Dot, |parser| {
            let (name, mut index) = (parser.name()?, None);
            if parser.eat(Token::OpenSquare) {
                index = Some(Box::new(parser.quantity()?));
                parser.expect(Token::CloseSquare, "`]`")?;
            }
            Ok(Segment { name, index })
        })?;
        Ok(Path { segments, span: self.since(start) })
    }

    pub fn range(&mut self) -> Parsed<Range<'a>> {
        let first = self.quantity()?;
        self.expect(Token::Range, "`..`, as in `1..4`")?;
        Ok(Box::new([first, self.quantity()?]))
    }

    pub fn indices(&mut self) -> Parsed<Indices<'a>> {
        let counter = (self.peek_second() == Token::In).then(|| self.name()).transpose()?;
        self.eat(Token::In);
        Ok(Indices { counter, range: self.range()? })
    }

    pub fn delay(&mut self) -> Parsed<Delay<'a>> {
        let least = self.quantity()?;
        Ok(Delay { least, most: self.eat(Token::Range).then(|| self.quantity()).transpose()? })
    }

    /// Reads something that may hold more of its kind, within the limit on depth.
    pub fn deeper<T>(&mut self, read: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.depth > limits::EXPRESSION_DEPTH {
            let message =
                format!("this nests too deeply: the limit is {}", limits::EXPRESSION_DEPTH);
            return self.fail(Diagnostic::error(self.span(), message));
        }
        self.depth += 1;
        let read = read(self);
        self.depth -= 1;
        read
    }

    fn nested(&mut self, loosest: u8) -> Parsed<Term<'a>> {
        self.deeper(|parser| parser.operators(loosest))
    }

    /// An operand, and the operators after it that bind at least as tightly as `loosest`.
    fn operators(&mut self, loosest: u8) -> Parsed<Term<'a>> {
        let start = self.span();
        let mut left = self.operand()?;
        let mut tightest = PRODUCT;
        while (loosest..=tightest).contains(&strength(self.peek())) {
            tightest = strength(self.peek()) - 1;
            left = Term { kind: self.operation(left)?, span: self.since(start) };
        }
        Ok(left)
    }

    fn operation(&mut self, left: Term<'a>) -> Parsed<TermKind<'a>> {
        let operator = self.peek();
        let level = strength(operator);
        if self.eat(Token::In) {
            self.expect(Token::OpenCurly, "`{` and a set of values")?;
            if self.peek() == Token::CloseCurly {
                return self.expected("a value");
            }
            let values = self.list(Token::CloseCurly, "`,` or `}`", Self::quantity)?;
            Ok(TermKind::In(Box::new(left), values))
        } else if level == COMPARISON {
            self.advance();
            Ok(TermKind::Compare(operator, Box::new([left, self.operators(SUM)?])))
        } else if level >= SUM {
            let mut rest = Vec::new();
            while strength(self.peek()) == level {
                rest.push((self.advance(), self.operators(level + 1)?));
            }
            Ok(TermKind::Arithmetic(Box::new(left), rest))
        } else {
            let mut operands = vec![left];
            while self.eat(operator) {
                operands.push(self.operators(level + 1)?);
            }
            Ok(TermKind::Chain(operator, operands))
        }
    }

    fn operand(&mut self) -> Parsed<Term<'a>> {
        let start = self.span();
        let kind = match self.peek() {
            Token::Name => self.worded()?,
            Token::True | Token::False => TermKind::Bool(self.advance() == Token::True),
            Token::Number => TermKind::Number(self.number()?),
            Token::Text => TermKind::Column(self.text()?),
            Token::OpenCurly if self.is_at_table() => self.table()?,
            Token::Not => {
                self.advance();
                TermKind::Not(Box::new(self.nested(NEGATION)?))
            }
            Token::Plus | Token::Minus => {
                let sign = if self.advance() == Token::Minus { -1.0 } else { 1.0 };
                let sign = Box::new(Term { kind: TermKind::Number(sign), span: start });
                TermKind::Arithmetic(sign, vec![(Token::Times, self.nested(PRODUCT + 1)?)])
            }
            Token::OpenRound => {
                self.advance();
                let inner = self.expression()?;
                self.expect(Token::CloseRound, "`)`")?;
                inner.kind
            }
            _ => return self.expected("an expression"),
        };
        self.with_unit(Term { kind, span: self.since(start) }, start)
    }

    /// A path, or a form that opens with a contextual keyword.
    fn worded(&mut self) -> Parsed<TermKind<'a>> {
        use Token::{False, Name, Not, Number, OpenRound, Text, True};
        match self.word() {
            "if" if matches!(
                self.peek_second(),
                Name | Not | Number | OpenRound | True | False | Text
            ) =>
            {
                self.advance();
                let test = self.expression()?;
                self.expect_word("then")?;
                let chosen = self.expression()?;
                self.expect_word("else")?;
                Ok(TermKind::If(Box::new([test, chosen, self.nested(1)?])))
            }
            word @ ("all" | "any") if self.peek_second() == OpenRound => {
                self.advance();
                self.advance();
                let indices = self.indices()?;
                self.expect(Token::Colon, "`:` and a condition")?;
                let inner = Box::new((indices, self.expression()?));
                self.expect(Token::CloseRound, "`)`")?;
                Ok(TermKind::Quantified(if word == "all" { Token::And } else { Token::Or }, inner))
            }
            "fit" if self.peek_second() == OpenRound => {
                self.guess().map(|it| TermKind::Number(it.value))
            }
            _ if self.peek_second() == OpenRound => {
                let name = self.name()?;
                self.advance();
                Ok(TermKind::Call(
                    name,
                    self.list(Token::CloseRound, "`,` or `)`", Self::argument)?,
                ))
            }
            _ => self.path().map(TermKind::Path),
        }
    }

    /// `fit(24)` or `fit(24, 0.5)`, which stands for its first number.
    pub fn guess(&mut self) -> Parsed<Guess> {
        self.advance();
        self.advance();
        let (start, sign) = (self.span(), if self.eat(Token::Minus) { -1.0 } else { 1.0 });
        let plain = |parser: &mut Self| match parser.peek() {
            Token::Number => parser.number(),
            _ => parser.expected("a plain number, as in `fit(24)`"),
        };
        let (value, span) = (sign * plain(self)?, self.since(start));
        let doubt = self.eat(Token::Comma).then(|| plain(self)).transpose()?;
        if doubt == Some(0.0) {
            return self.fail(Diagnostic::error(self.since(start), "the doubt must be above 0"));
        }
        self.expect(Token::CloseRound, "`)`; a unit goes after it")?;
        Ok(Guess { value, doubt, span })
    }

    fn table(&mut self) -> Parsed<TermKind<'a>> {
        self.advance();
        let entries = self.list(Token::CloseCurly, "`,` or `}`", |parser| {
            let value = parser.quantity()?;
            parser.expect(Token::Colon, "`:` and this value's probability")?;
            Ok([value, parser.quantity()?])
        });
        entries.map(TermKind::Table)
    }

    fn number(&mut self) -> Parsed<f64> {
        let Some(number) = self.word().parse().ok().filter(|n: &f64| n.is_finite()) else {
            return self.fail(Diagnostic::error(self.span(), "this number is too large"));
        };
        self.advance();
        Ok(number)
    }

    fn with_unit(&mut self, term: Term<'a>, start: Span) -> Parsed<Term<'a>> {
        if self.peek() != Token::Name {
            return Ok(term);
        }
        let per = self.eat_word("per");
        match unit(self.word()) {
            Some(unit) => {
                self.advance();
                let kind = TermKind::Measure(Box::new(term), unit, per);
                Ok(Term { kind, span: self.since(start) })
            }
            None if per => self.expected("a unit: step, us, ms, s, min, hour, day or year"),
            None => Ok(term),
        }
    }
}
