//! The syntax of reactive programs.

use super::{Delay, Holds, Name, Parsed, Parser, Path, Term, TermKind, Token};
use crate::model::Span;

#[derive(Debug)]
pub struct Program<'a> {
    pub body: Statement<'a>,
    /// Where control goes when it finishes.
    pub exit: Option<Path<'a>>,
}

#[derive(Debug)]
pub struct Statement<'a> {
    pub action: Action<'a>,
    /// The statements directly inside it.
    pub inner: Vec<Statement<'a>>,
    /// Its first word.
    pub span: Span,
}

#[derive(Debug)]
pub enum Action<'a> {
    Holds(Box<Holds<'a>>),
    Wait(Option<Box<Delay<'a>>>),
    Sequence,
    Parallel,
    /// Each alternative's probability. `else` has none.
    Choose(Vec<Option<Term<'a>>>),
    /// Also `unless`, with its condition negated.
    If(Box<Term<'a>>),
    When(Box<Term<'a>>),
    While(Box<Term<'a>>),
    Whenever(Box<Term<'a>>),
    Always,
    /// For ever, or so many times.
    Repeat(Option<Box<Term<'a>>>),
    Watching(Box<Term<'a>>),
    Call(Name<'a>),
    /// With `true`, a fault.
    Label(Name<'a>, bool),
}

impl<'a> Parser<'a, '_> {
    pub fn program(&mut self) -> Parsed<Program<'a>> {
        self.advance();
        let name = (self.peek() != Token::OpenCurly).then(|| self.name()).transpose()?;
        let mut body = self.sequence()?;
        if let Some(name) = name {
            body = Statement {
                action: Action::Label(name, false),
                inner: vec![body],
                span: name.span,
            };
        }
        let exit = self.eat_word("then").then(|| self.path()).transpose()?;
        if exit.is_some() {
            self.semicolon()?;
        }
        Ok(Program { body, exit })
    }

    /// Statements in braces. One is itself, and none is a wait.
    pub fn sequence(&mut self) -> Parsed<Statement<'a>> {
        let span = self.span();
        let mut inner = self.block(Self::statement)?;
        Ok(match inner.len() {
            0 => Statement { action: Action::Wait(None), inner, span },
            1 => inner.remove(0),
            _ => Statement { action: Action::Sequence, inner, span },
        })
    }

    fn statement(&mut self) -> Parsed<Statement<'a>> {
        self.deeper(|parser| {
            if parser.peek() == Token::OpenCurly {
                return parser.sequence();
            }
            let (span, mut inner) = (parser.span(), Vec::new());
            let action = parser.action(&mut inner)?;
            Ok(Statement { action, inner, span })
        })
    }

    fn action(&mut self, inner: &mut Vec<Statement<'a>>) -> Parsed<Action<'a>> {
        let action = match self.word() {
            "holds" => Action::Holds(Box::new(self.holds()?)),
            "wait" => {
                self.advance();
                let timed = self.peek() != Token::Semicolon;
                Action::Wait(timed.then(|| self.delay().map(Box::new)).transpose()?)
            }
            "call" => {
                self.advance();
                Action::Call(self.name()?)
            }
            "do" => {
                self.advance();
                inner.push(self.statement()?);
                self.expect_word("watching")?;
                Action::Watching(Box::new(self.expression()?))
            }
            "parallel" | "choose" => return self.branches(inner),
            _ => {
                let action = self.head()?;
                let span = self.span();
                let bare = matches!(action, Action::Label(..)) && self.eat(Token::Semicolon);
                let pause = Statement { action: Action::Wait(None), inner: Vec::new(), span };
                inner.push(if bare { pause } else { self.statement()? });
                if matches!(action, Action::If(_)) && self.eat_word("elsenext") {
                    inner.push(self.statement()?);
                }
                return Ok(action);
            }
        };
        self.semicolon().map(|()| action)
    }

    /// The opening of a statement that ends with another.
    fn head(&mut self) -> Parsed<Action<'a>> {
        Ok(match self.word() {
            "mode" | "fault" => {
                let fault = self.advance() == Token::Fault;
                Action::Label(self.name()?, fault)
            }
            "if" => Action::If(self.test("thennext")?),
            "unless" => {
                let test = self.test("thennext")?;
                Action::If(Box::new(Term { span: test.span, kind: TermKind::Not(test) }))
            }
            "when" => Action::When(self.test("donext")?),
            "while" => Action::While(self.test("donext")?),
            "whenever" => Action::Whenever(self.test("donext")?),
            _ if self.eat_word("always") => Action::Always,
            _ if self.eat_word("repeat") => {
                let counted = self.peek() != Token::OpenCurly;
                Action::Repeat(counted.then(|| self.quantity().map(Box::new)).transpose()?)
            }
            _ => return self.expected("a statement, such as `holds`, `wait`, `when` or `if`"),
        })
    }

    fn test(&mut self, closing: &str) -> Parsed<Box<Term<'a>>> {
        self.advance();
        let test = self.expression()?;
        self.expect_word(closing).map(|()| Box::new(test))
    }

    fn branches(&mut self, inner: &mut Vec<Statement<'a>>) -> Parsed<Action<'a>> {
        let choice = self.word() == "choose";
        self.advance();
        if self.peek_second() == Token::CloseCurly {
            return self.expected("at least one branch");
        }
        let branches = self.block(|parser| {
            let weighed = choice && !parser.eat_word("else");
            let probability = weighed.then(|| parser.quantity()).transpose()?;
            if choice {
                parser.expect(Token::Colon, "`:` after the probability")?;
            }
            Ok((probability, parser.statement()?))
        })?;
        let probabilities;
        (probabilities, *inner) = branches.into_iter().unzip();
        Ok(if choice { Action::Choose(probabilities) } else { Action::Parallel })
    }
}
