//! The cursor over tokens, its errors, and how it recovers from them.

use logos::{Lexer, Logos};

use super::{Name, Token};
use crate::Diagnostic;
use crate::language::limits;
use crate::model::Span;

/// Says that an error has been reported.
#[derive(Debug)]
pub struct Reported;

pub type Parsed<T> = Result<T, Reported>;

pub struct Parser<'a, 'e> {
    lexer: Lexer<'a, Token>,
    source: u32,
    token: Token,
    previous: Span,
    /// How many `{` are open.
    braces: usize,
    /// How deep the expression being read is.
    pub(super) depth: usize,
    errors: &'e mut Vec<Diagnostic>,
}

impl<'a, 'e> Parser<'a, 'e> {
    pub fn new(source: usize, text: &'a str, errors: &'e mut Vec<Diagnostic>) -> Self {
        let (mut lexer, source) = (Token::lexer(text), source as u32);
        let token = next(&mut lexer);
        let previous = Span { source, start: 0, end: 0 };
        Self { lexer, source, token, previous, braces: 0, depth: 0, errors }
    }

    /// The next token.
    pub fn peek(&self) -> Token {
        self.token
    }

    /// The token after the next.
    pub fn peek_second(&self) -> Token {
        next(&mut self.lexer.clone())
    }

    /// Whether the next token, a `{`, opens a table and not a block.
    pub fn is_at_table(&self) -> bool {
        let mut ahead = self.lexer.clone();
        (0..3).any(|_| next(&mut ahead) == Token::Colon)
    }

    /// The next token's text.
    pub fn word(&self) -> &'a str {
        self.lexer.slice()
    }

    /// The text of the token after the next.
    pub fn second_word(&self) -> &'a str {
        let mut ahead = self.lexer.clone();
        ahead.next();
        ahead.slice()
    }

    /// The next token's place.
    pub fn span(&self) -> Span {
        let range = self.lexer.span();
        Span { source: self.source, start: range.start as u32, end: range.end as u32 }
    }

    /// From `start` to the end of the last token taken.
    pub fn since(&self, start: Span) -> Span {
        Span { end: self.previous.end, ..start }
    }

    pub fn advance(&mut self) -> Token {
        match self.token {
            Token::OpenCurly => self.braces += 1,
            Token::CloseCurly => self.braces = self.braces.saturating_sub(1),
            _ => {}
        }
        self.previous = self.span();
        std::mem::replace(&mut self.token, next(&mut self.lexer))
    }

    /// Takes the next token if it is this one.
    pub fn eat(&mut self, token: Token) -> bool {
        let found = self.token == token;
        if found {
            self.advance();
        }
        found
    }

    /// Takes the next token if it is this contextual keyword.
    pub fn eat_word(&mut self, word: &str) -> bool {
        self.word() == word && self.eat(Token::Name)
    }

    pub fn expect(&mut self, token: Token, wanted: &str) -> Parsed<()> {
        if self.eat(token) { Ok(()) } else { self.expected(wanted) }
    }

    pub fn expect_word(&mut self, word: &str) -> Parsed<()> {
        if self.eat_word(word) { Ok(()) } else { self.expected(&format!("`{word}`")) }
    }

    /// Takes the `;` that ends a statement.
    pub fn semicolon(&mut self) -> Parsed<()> {
        if self.eat(Token::Semicolon) {
            return Ok(());
        }
        let gap = &self.lexer.source()[self.previous.end as usize..self.span().start as usize];
        if !gap.contains('\n') && !matches!(self.token, Token::CloseCurly | Token::EndOfFile) {
            return self.expected("`;`");
        }
        // The statement is whole, so the next one can be read as it stands.
        let message = format!("expected `;`, found {}", self.found());
        self.report(Diagnostic::error(self.previous, message).hint("add `;` after this"));
        Ok(())
    }

    pub fn name(&mut self) -> Parsed<Name<'a>> {
        let name = Name { text: self.word().trim_matches('`'), span: self.span() };
        if self.token.is_reserved() {
            let message = format!("expected a name, found the reserved word `{}`", name.text);
            return self.fail(Diagnostic::error(name.span, message).hint("choose another name"));
        }
        self.expect(Token::Name, "a name").map(|()| name)
    }

    /// A string literal, in which `\"` and `\\` stand for `"` and `\`.
    pub fn text(&mut self) -> Parsed<String> {
        let quoted = self.word();
        self.expect(Token::Text, "text in double quotes")?;
        let pieces = quoted[1..quoted.len() - 1].split(r"\\");
        Ok(pieces.map(|piece| piece.replace('\\', "")).collect::<Vec<_>>().join(r"\"))
    }

    /// Elements with commas between, through the closing bracket.
    pub fn list<T>(
        &mut self,
        close: Token,
        wanted: &str,
        mut element: impl FnMut(&mut Self) -> Parsed<T>,
    ) -> Parsed<Vec<T>> {
        let mut elements = Vec::new();
        while !self.eat(close) {
            elements.push(element(self)?);
            if self.token != close {
                self.expect(Token::Comma, wanted)?;
            }
        }
        Ok(elements)
    }

    /// One or more elements with a token between.
    pub fn separated<T>(
        &mut self,
        separator: Token,
        mut element: impl FnMut(&mut Self) -> Parsed<T>,
    ) -> Parsed<Vec<T>> {
        let mut elements = vec![element(self)?];
        while self.eat(separator) {
            elements.push(element(self)?);
        }
        Ok(elements)
    }

    /// `{`, statements and `}`.
    pub fn block<T>(&mut self, statement: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let open = self.span();
        if self.braces > limits::NESTING {
            let message = format!("blocks nest too deeply: the limit is {}", limits::NESTING);
            return self.fail(Diagnostic::error(open, message));
        }
        self.expect(Token::OpenCurly, "`{`")?;
        let statements = self.statements(statement);
        if self.eat(Token::CloseCurly) {
            return Ok(statements);
        }
        self.fail(Diagnostic::error(open, "this `{` is never closed").hint("add the missing `}`"))
    }

    /// Statements, up to the end of the block or file. A bad one is skipped.
    pub fn statements<T>(&mut self, mut statement: impl FnMut(&mut Self) -> Parsed<T>) -> Vec<T> {
        let (mut statements, braces) = (Vec::new(), self.braces);
        while self.token != Token::EndOfFile
            && (self.token != Token::CloseCurly || braces == 0)
            && self.errors.len() < limits::ERRORS
        {
            match statement(self) {
                Ok(statement) => statements.push(statement),
                Err(Reported) => self.skip_statement(braces),
            }
        }
        statements
    }

    fn skip_statement(&mut self, braces: usize) {
        while self.token != Token::EndOfFile {
            if self.token == Token::CloseCurly && self.braces == braces && braces > 0 {
                return;
            }
            let skipped = self.advance();
            // The `}` of a set of values is followed by more of its statement.
            let continues = matches!(
                self.token,
                Token::Semicolon | Token::At | Token::CloseRound | Token::And | Token::Or
            );
            let ends = skipped == Token::Semicolon || (skipped == Token::CloseCurly && !continues);
            if ends && self.braces <= braces {
                return;
            }
        }
    }

    pub fn expected<T>(&mut self, wanted: &str) -> Parsed<T> {
        let hint = match (self.token, self.word()) {
            (Token::Assign, _) => Some("a comparison is written `==`"),
            (Token::Invalid, "&") => Some("write `and`"),
            (Token::Invalid, "!") => Some("write `not`"),
            (Token::Bar, _) => Some("in a condition, write `or`"),
            (Token::Invalid, "#") | (Token::Over, _) => Some("a comment starts with `//`"),
            _ => None,
        };
        let span = if self.token == Token::EndOfFile { self.previous } else { self.span() };
        let error = Diagnostic::error(span, format!("expected {wanted}, found {}", self.found()));
        self.fail(Diagnostic { hint: hint.map(Into::into), ..error })
    }

    fn found(&self) -> String {
        let shown: String = self.word().chars().take(40).collect();
        match self.token {
            Token::EndOfFile => "the end of the file".into(),
            Token::Invalid if !shown.is_ascii() => format!("`{}`", shown.escape_default()),
            _ => format!("`{shown}`"),
        }
    }

    pub fn fail<T>(&mut self, error: Diagnostic) -> Parsed<T> {
        self.report(error);
        Err(Reported)
    }

    fn report(&mut self, error: Diagnostic) {
        if self.errors.len() < limits::ERRORS {
            self.errors.push(error);
        }
    }
}

fn next(lexer: &mut Lexer<Token>) -> Token {
    lexer.next().map_or(Token::EndOfFile, |token| token.unwrap_or(Token::Invalid))
}
