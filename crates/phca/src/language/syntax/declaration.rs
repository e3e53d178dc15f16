//! Parses a file's declarations, and the members that components share with it.

use super::{Component, Import, Item, Parsed, Parser, Part, Port, Token, Variable};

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
            Token::Holds => self.holds()?,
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
            _ if self.eat_word("const") => {
                let name = self.name()?;
                self.expect(Token::Assign, "`=`")?;
                Item::Constant(name, self.quantity()?)
            }
            _ => return Ok(None),
        }))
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
        Ok(Item::Type(name, self.separated(Token::Bar, Self::name)?))
    }

    fn component(&mut self) -> Parsed<Item<'a>> {
        self.advance();
        let name = self.name()?;
        self.expect(Token::OpenRound, "`(` and the ports")?;
        let ports = self.list(Token::CloseRound, "`,` or `)`", Self::port)?;
        let items = self.block(|parser| match parser.member()? {
            Some(member) => parser.semicolon().map(|()| member),
            None => parser.body(),
        })?;
        Ok(Item::Component(Component { name, ports, items }))
    }

    fn port(&mut self) -> Parsed<Port<'a>> {
        let out = self.eat(Token::Out);
        let name = self.name()?;
        self.expect(Token::Colon, "`:` and the port's type")?;
        Ok(Port { name, out, type_name: self.name()? })
    }

    fn variable(&mut self) -> Parsed<Item<'a>> {
        let keyword = self.advance();
        let name = self.name()?;
        self.expect(Token::Colon, "`:` and a type")?;
        let type_name = self.name()?;
        let signal = match keyword {
            Token::Var => None,
            _ => Some(Box::new(self.signal_clauses(keyword == Token::Command)?)),
        };
        Ok(Item::Variable(Variable { name, type_name, signal }))
    }

    fn part(&mut self) -> Parsed<Item<'a>> {
        let start = self.span();
        self.advance();
        let name = self.name()?;
        self.expect(Token::Assign, "`=` and a component")?;
        let component = self.name()?;
        self.expect(Token::OpenRound, "`(` and the arguments")?;
        let arguments = self.list(Token::CloseRound, "`,` or `)`", Self::expression)?;
        Ok(Item::Part(Part { name, component, arguments, span: self.since(start) }))
    }
}
