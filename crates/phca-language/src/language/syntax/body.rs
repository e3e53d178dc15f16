//! Parses what stands in a location: locations, starts, rules and constraints.

use super::{Draw, Holds, Item, Location, Outcome, Parsed, Parser, Rule, Term, TermKind, Token};
use crate::Diagnostic;
use crate::language::spelling::nearest;

const OF_A_FILE: &[&str] =
    &["type", "component", "command", "observe", "scoring", "import", "period"];
const MEMBERS: &[&str] = &["var", "part", "const", "let", "store", "hazard", "goal"];
const OF_A_BODY: &[&str] = &["mode", "fault", "start", "when", "goto", "holds", "after", "program"];

impl<'a> Parser<'a, '_> {
    pub fn body(&mut self) -> Parsed<Item<'a>> {
        let item = match self.peek() {
            Token::Mode | Token::Fault => return self.location(),
            Token::Start => {
                self.advance();
                Item::Start(self.draw()?)
            }
            Token::When | Token::Goto => self.rule()?,
            Token::Holds => Item::Holds(self.holds()?),
            Token::Name if self.word() == "after" => self.rule()?,
            Token::Name if self.word() == "program" => return self.program().map(Item::Program),
            _ => return self.misplaced("a location, `start`, a rule or `holds`"),
        };
        self.semicolon().map(|()| item)
    }

    /// Reports a word that cannot begin a statement here.
    pub fn misplaced<T>(&mut self, wanted: &str) -> Parsed<T> {
        let word = self.word();
        let hint = if OF_A_FILE.contains(&word) {
            format!("`{word}` belongs at the top of a file, outside every `{{ }}`")
        } else if MEMBERS.contains(&word) {
            format!("`{word}` belongs in a file or a component, outside every location")
        } else if OF_A_BODY.contains(&word) {
            format!("`{word}` belongs in a component")
        } else if let Some(near) = nearest(word, [OF_A_FILE, MEMBERS, OF_A_BODY].concat()) {
            format!("did you mean `{near}`?")
        } else {
            return self.expected(wanted);
        };
        let message = format!("expected {wanted}, found `{word}`");
        self.fail(Diagnostic::error(self.span(), message).hint(hint))
    }

    fn location(&mut self) -> Parsed<Item<'a>> {
        let fault = self.advance() == Token::Fault;
        let name = self.name()?;
        let items = match self.peek() {
            Token::OpenCurly => self.block(Self::body)?,
            _ => self.semicolon().map(|()| Vec::new())?,
        };
        Ok(Item::Location(Location { name, fault, items }))
    }

    fn rule(&mut self) -> Parsed<Item<'a>> {
        let start = self.span();
        let after = self.eat_word("after").then(|| self.delay().map(Box::new)).transpose()?;
        let guard = self.eat(Token::When).then(|| self.expression()).transpose()?;
        self.expect(Token::Goto, "`goto`")?;
        Ok(Item::Rule(Rule { after, guard, draw: self.draw()?, span: self.since(start) }))
    }

    pub fn holds(&mut self) -> Parsed<Holds<'a>> {
        let start = self.span();
        self.advance();
        let mut condition = self.expression()?;
        if self.eat(Token::Tilde) {
            let (subject, sides) = (condition.span, Box::new([condition, self.expression()?]));
            condition = Term { kind: TermKind::Follows(sides), span: self.since(subject) };
            return Ok(Holds { condition, probability: None, span: self.since(start) });
        }
        let probability = self.probability()?;
        Ok(Holds { condition, probability, span: self.since(start) })
    }

    fn draw(&mut self) -> Parsed<Draw<'a>> {
        let start = self.span();
        let outcomes = self.separated(Token::Bar, |parser| {
            let end = parser.eat(Token::End);
            let targets = if end { vec![] } else { parser.separated(Token::Comma, Self::path)? };
            Ok(Outcome { targets, probability: parser.probability()? })
        })?;
        Ok(Draw { outcomes, span: self.since(start) })
    }

    fn probability(&mut self) -> Parsed<Option<Term<'a>>> {
        self.eat(Token::At).then(|| self.quantity()).transpose()
    }
}
