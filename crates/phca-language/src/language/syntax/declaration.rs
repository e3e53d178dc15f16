//! Parses a file's declarations, and the members that components share with it.

use super::{
    Argument, Component, Declared, Import, Item, Parsed, Parser, Part, Port, Purpose, Token,
    Values, Variable, VariableKind,
};

impl<'a> Parser<'a, '_> {
    pub fn file(&mut self) -> Vec<Item<'a>> {
        self.statements(|parser| parser.declaration())
    }

    fn declaration(&mut self) -> Parsed<Item<'a>> {
        let item = match self.peek() {
            Token::Component => return self.component(),
            Token::Type => self.type_declaration()?,
            Token::Command | Token::Observe => self.variable()?,
            Token::Scoring => {
                self.advance();
                Item::Scoring(self.name()?)
            }
            _ if self.eat_word("import") => self.import()?,
            _ if self.eat_word("period") => Item::Period(self.quantity()?),
            Token::Holds => Item::Holds(self.holds()?),
            _ => match self.member()? {
                Some(member) => member,
                None => return self.misplaced("a declaration"),
            },
        };
        self.semicolon().map(|()| item)
    }

    /// A statement that may stand in a file or a component, without its `;`.
    fn member(&mut self) -> Parsed<Option<Item<'a>>> {
        Ok(Some(match self.peek() {
            Token::Var => self.variable()?,
            Token::Part => self.part()?,
            Token::Name if matches!(self.word(), "let" | "store") => self.variable()?,
            _ if self.eat_word("hazard") => self.named(Purpose::Hazard)?,
            _ if self.eat_word("goal") => self.named(Purpose::Goal)?,
            _ if self.eat_word("const") => {
                let name = self.name()?;
                self.expect(Token::Assign, "`=`")?;
                Item::Constant(name, self.quantity()?)
            }
            _ => return Ok(None),
        }))
    }

    fn named(&mut self, purpose: Purpose) -> Parsed<Item<'a>> {
        let declared = self.declared()?;
        self.expect(Token::Assign, "`=` and a condition")?;
        Ok(Item::Named(purpose, declared, self.expression()?))
    }

    fn import(&mut self) -> Parsed<Item<'a>> {
        let start = self.span();
        let import = if self.eat_word("std") {
            self.expect(Token::Dot, "`.` and a module, as in `std.relay`")?;
            Import::Library(self.name()?.text.into())
        } else {
            Import::File(self.text()?)
        };
        Ok(Item::Import(import, self.since(start)))
    }

    fn type_declaration(&mut self) -> Parsed<Item<'a>> {
        self.advance();
        let name = self.name()?;
        self.expect(Token::Assign, "`=`")?;
        let numeric = matches!(self.peek(), Token::Number | Token::Minus | Token::OpenRound);
        if numeric || self.peek_second() == Token::Range {
            return Ok(Item::Type(name, Values::Integers(self.range()?)));
        }
        Ok(Item::Type(name, Values::Named(self.separated(Token::Bar, Self::name)?)))
    }

    fn component(&mut self) -> Parsed<Item<'a>> {
        self.advance();
        let name = self.name()?;
        self.expect(Token::OpenRound, "`(` and the ports")?;
        let ports = self.list(Token::CloseRound, "`,` or `)`", Self::port)?;
        let items = self.block(|parser| match parser.member()? {
            Some(member) => parser.semicolon().map(|()| member),
            None if parser.eat_word("procedure") => {
                Ok(Item::Procedure(parser.name()?, parser.sequence()?))
            }
            None => parser.body(),
        })?;
        Ok(Item::Component(Component { name, ports, items }))
    }

    fn port(&mut self) -> Parsed<Port<'a>> {
        let parameter =
            self.word() == "const" && self.peek_second() == Token::Name && self.eat(Token::Name);
        let out = !parameter && self.eat(Token::Out);
        let name = self.name()?;
        let mut port = Port { name, out, type_name: None, default: None };
        if !parameter {
            self.expect(Token::Colon, "`:` and the port's type")?;
            port.type_name = Some(self.name()?);
        }
        if !out && self.eat(Token::Assign) {
            port.default = Some(self.quantity()?);
        }
        Ok(port)
    }

    fn declared(&mut self) -> Parsed<Declared<'a>> {
        let (name, mut indices) = (self.name()?, None);
        if self.eat(Token::OpenSquare) {
            indices = Some(self.indices()?);
            self.expect(Token::CloseSquare, "`]`")?;
        }
        Ok(Declared { name, indices })
    }

    fn variable(&mut self) -> Parsed<Item<'a>> {
        let keyword = self.word();
        self.advance();
        let (declared, mut type_name) = (self.declared()?, None);
        if keyword != "let" || self.peek() == Token::Colon {
            self.expect(Token::Colon, "`:` and a type")?;
            type_name = Some(self.name()?);
        }
        let kind = match keyword {
            "var" => VariableKind::Var,
            "let" => {
                self.expect(Token::Assign, "`=`")?;
                VariableKind::Let(Box::new(self.expression()?))
            }
            "store" => {
                self.expect(Token::Assign, "`=` and the first value")?;
                let first = self.quantity()?;
                self.expect_word("next")?;
                VariableKind::Store(Box::new([first, self.expression()?]))
            }
            _ => VariableKind::Signal(Box::new(self.signal_clauses(keyword == "command")?)),
        };
        Ok(Item::Variable(Variable { declared, type_name, kind }))
    }

    fn part(&mut self) -> Parsed<Item<'a>> {
        let start = self.span();
        self.advance();
        let declared = self.declared()?;
        self.expect(Token::Assign, "`=` and a component")?;
        let component = self.name()?;
        self.expect(Token::OpenRound, "`(` and the arguments")?;
        let arguments = self.list(Token::CloseRound, "`,` or `)`", Self::argument)?;
        Ok(Item::Part(Part { declared, component, arguments, span: self.since(start) }))
    }

    pub(super) fn argument(&mut self) -> Parsed<Argument<'a>> {
        let term = self.expression()?;
        match term.as_name() {
            Some(port) if self.eat(Token::Assign) => {
                Ok(Argument { port: Some(port), term: self.expression()? })
            }
            _ => Ok(Argument { port: None, term }),
        }
    }
}
