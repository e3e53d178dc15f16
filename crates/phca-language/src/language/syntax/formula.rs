//! Parses the arithmetic after `from`.

use super::{Name, Parsed, Parser, Term, TermKind, Token};
use crate::Diagnostic;
use crate::model::Operator;

/// The most operands in a formula, those of the signals that it names included. It also bounds
/// the depth.
pub const MAX_TERMS: usize = 250;

#[derive(Debug)]
pub enum Formula<'a> {
    Column(String),
    Number(f64),
    /// A constant or a signal.
    Name(Term<'a>),
    Binary(Operator, Box<[Formula<'a>; 2]>),
    Call(Name<'a>, Vec<Formula<'a>>),
    /// A function of a formula and of a length of time.
    Window(Name<'a>, Box<Formula<'a>>, Term<'a>),
}

/// The functions that take no length of time.
pub const FUNCTIONS: [&str; 4] = ["abs", "min", "max", "middle"];

impl<'a> Parser<'a, '_> {
    /// A sum. `terms` counts the operands so far.
    pub(super) fn formula(&mut self, terms: &mut usize) -> Parsed<Formula<'a>> {
        let sums = [(Token::Plus, Operator::Add), (Token::Minus, Operator::Subtract)];
        let products = [(Token::Times, Operator::Multiply), (Token::Over, Operator::Divide)];
        self.formula_chain(sums, |parser| {
            parser.formula_chain(products, |parser| parser.formula_operand(terms))
        })
    }

    fn formula_chain(
        &mut self,
        operators: [(Token, Operator); 2],
        mut operand: impl FnMut(&mut Self) -> Parsed<Formula<'a>>,
    ) -> Parsed<Formula<'a>> {
        let mut left = operand(self)?;
        while let Some((_, operator)) = operators.into_iter().find(|&(token, _)| self.eat(token)) {
            left = Formula::Binary(operator, Box::new([left, operand(self)?]));
        }
        Ok(left)
    }

    fn formula_operand(&mut self, terms: &mut usize) -> Parsed<Formula<'a>> {
        *terms += 1;
        if *terms > MAX_TERMS {
            return self.fail(Diagnostic::error(self.span(), too_long()));
        }
        match self.peek() {
            Token::Text => self.text().map(Formula::Column),
            Token::Number => {
                let number = self.word().parse().ok().filter(|number: &f64| number.is_finite());
                let Some(number) = number else { return self.expected("a smaller number") };
                self.advance();
                Ok(Formula::Number(number))
            }
            Token::Minus => {
                self.advance();
                let pair = [Formula::Number(0.0), self.formula_operand(terms)?];
                Ok(Formula::Binary(Operator::Subtract, Box::new(pair)))
            }
            Token::OpenRound => {
                self.advance();
                let inner = self.formula(terms)?;
                self.expect(Token::CloseRound, "`)`").map(|()| inner)
            }
            Token::Name if self.peek_second() == Token::OpenRound => self.formula_call(terms),
            Token::Name => {
                let path = self.path()?;
                let span = path.span;
                Ok(Formula::Name(Term { kind: TermKind::Path(path), span }))
            }
            _ => self.expected("a column's name in double quotes, a signal or a number"),
        }
    }

    fn formula_call(&mut self, terms: &mut usize) -> Parsed<Formula<'a>> {
        let name = self.name()?;
        self.advance();
        if FUNCTIONS.contains(&name.text) {
            let operands = self.list(Token::CloseRound, "`,` or `)`", |p| p.formula(terms))?;
            return Ok(Formula::Call(name, operands));
        }
        let operand = self.formula(terms)?;
        self.expect(Token::Comma, "`,` and a number of steps or a duration")?;
        let length = self.quantity()?;
        self.expect(Token::CloseRound, "`)`")?;
        Ok(Formula::Window(name, Box::new(operand), length))
    }
}

pub fn too_long() -> String {
    format!("this formula is too long: the limit is {MAX_TERMS} terms")
}
