//! Reads `.l2`, the numbered form of a model, with or without its names.

use super::network::{Clause, Network, Operand, Read, Role, Term, Transition, check_size};
use crate::Diagnostic;
use crate::model::{Span, Value};

const MAGIC: &str = "L211";

/// Reads the sections, each of which may refer to those before it.
pub fn read(text: &str) -> Read<Network> {
    let mut file = File { text, at: 0, network: Network::default() };
    let (mut terms, mut clauses) = (Vec::new(), Vec::new());
    let mut first = file.line()?;
    if first.word()? != MAGIC {
        return Err(Diagnostic::error(first.span, "this is not a Livingstone model")
            .hint(format!("XMPL starts with `<`, and an .l2 file with `{MAGIC}`")));
    }
    while let Ok(mut header) = file.line() {
        let title = header.word()?;
        let named = title.starts_with("dbg_");
        match title.trim_start_matches("dbg_") {
            "enums" | "e" => file.counted(|network, line| enumeration(network, line, named))?,
            "variables" | "v" => file.counted(|network, line| {
                let type_id = line.index(network.types.len(), "type")?;
                let number = network.attributes.len();
                let name = if named { line.word()?.into() } else { format!("v{number}") };
                network.add_attribute(name, type_id, line.span).map(drop)
            })?,
            "propositions" | "p" => terms = file.propositions()?,
            "clauses" | "cl" => file.counted(|_, line| {
                line.skip_name(named)?;
                let terms = line.rest(terms.len(), "proposition")?.into_iter().map(|i| terms[i]);
                clauses.push(Clause { terms: terms.collect(), span: line.span });
                Ok(())
            })?,
            "background" | "b" => file.counted(|network, line| {
                network.clauses.push(clauses[line.index(clauses.len(), "clause")?].clone());
                Ok(())
            })?,
            "transitions" | "t" => file.transitions(&clauses, named)?,
            "modes" | "m" => file.listed(|attribute| attribute.is_mode = true)?,
            "commands" | "cm" => file.listed(|attribute| attribute.role = Role::Command)?,
            "observed" | "o" => file.listed(|attribute| attribute.role = Role::Observed)?,
            "initial" | "i" => file.counted(|network, line| {
                let attribute = line.attribute(network)?;
                let value = line.value(network, attribute)?;
                network.attributes[attribute].initial = Some((value, line.span));
                Ok(())
            })?,
            _ => return Err(Diagnostic::error(header.span, format!("unknown section `{title}`"))),
        }
    }
    Ok(file.network)
}

fn enumeration(network: &mut Network, line: &mut Line, named: bool) -> Read<()> {
    let size = line.number()?;
    check_size(size, line.span)?;
    let name = if named { line.word()?.into() } else { format!("Type{}", network.types.len()) };
    let value = |index: usize| Ok(if named { line.word()?.into() } else { index.to_string() });
    let values = (0..size).map(value).collect::<Read<_>>()?;
    network.add_type(name, values, line.span).map(drop)
}

struct File<'a> {
    text: &'a str,
    at: usize,
    network: Network,
}

impl<'a> File<'a> {
    /// The next line that is not blank.
    fn line(&mut self) -> Read<Line<'a>> {
        let start = self.text.len() - self.text[self.at..].trim_start().len();
        let text = self.text[start..].split(['\n', '\r']).next().unwrap_or("");
        self.at = start + text.len();
        let span = Span { source: 0, start: start as u32, end: self.at as u32 };
        if text.is_empty() {
            return Err(Diagnostic::error(span, "the file ends early"));
        }
        Ok(Line { words: text.split_whitespace().peekable(), span })
    }

    /// A count, then that many lines.
    fn counted(&mut self, mut each: impl FnMut(&mut Network, &mut Line) -> Read<()>) -> Read<()> {
        for _ in 0..self.line()?.number()? {
            let mut line = self.line()?;
            each(&mut self.network, &mut line)?;
        }
        Ok(())
    }

    /// One line of variables.
    fn listed(&mut self, mark: impl Fn(&mut super::network::Attribute)) -> Read<()> {
        for attribute in self.line()?.rest(self.network.attributes.len(), "variable")? {
            mark(&mut self.network.attributes[attribute]);
        }
        Ok(())
    }

    /// Four counts, then the terms `x = value`, `x != value`, `x = y` and `x != y`.
    fn propositions(&mut self) -> Read<Vec<Term>> {
        let mut counts = self.line()?;
        let mut terms = Vec::new();
        for (of_value, positive) in [(true, true), (true, false), (false, true), (false, false)] {
            for _ in 0..counts.number()? {
                let mut line = self.line()?;
                let attribute = line.attribute(&self.network)?;
                let operand = if of_value {
                    Operand::Value(line.value(&self.network, attribute)?)
                } else {
                    self.network.operand(attribute, line.attribute(&self.network)?, line.span)?
                };
                terms.push(Term { attribute, operand, positive });
            }
        }
        Ok(terms)
    }

    /// Two counts, then the nominal transitions and the failures.
    fn transitions(&mut self, clauses: &[Clause], named: bool) -> Read<()> {
        let (nominal, failures) = (self.line()?.number()?, self.line()?.number()?);
        for index in 0..nominal.saturating_add(failures) {
            let mut line = self.line()?;
            line.skip_name(named)?;
            let mode = line.attribute(&self.network)?;
            let from = match line.words.next_if_eq(&"*") {
                Some(_) => None,
                None => Some(line.value(&self.network, mode)?),
            };
            let to = line.value(&self.network, mode)?;
            let rank = (index >= nominal).then(|| line.number()).transpose()?;
            let rank = rank.map(|rank| u32::try_from(rank).unwrap_or(u32::MAX));
            let guard = line.rest(clauses.len(), "clause")?.into_iter();
            let guard = guard.map(|clause| clauses[clause].clone()).collect();
            self.network.attributes[mode].is_mode = true;
            self.network.add_transition(Transition {
                mode,
                from,
                to,
                rank,
                guard,
                span: line.span,
            })?;
        }
        Ok(())
    }
}

struct Line<'a> {
    words: std::iter::Peekable<std::str::SplitWhitespace<'a>>,
    span: Span,
}

impl<'a> Line<'a> {
    fn word(&mut self) -> Read<&'a str> {
        self.words.next().ok_or_else(|| Diagnostic::error(self.span, "this line ends early"))
    }

    fn skip_name(&mut self, named: bool) -> Read<()> {
        if named { self.word().map(drop) } else { Ok(()) }
    }

    fn number(&mut self) -> Read<usize> {
        let word = self.word()?;
        word.parse().map_err(|_| Diagnostic::error(self.span, format!("`{word}` is not a number")))
    }

    /// The number of one of `count` things.
    fn index(&mut self, count: usize, thing: &str) -> Read<usize> {
        match self.number()? {
            index if index < count => Ok(index),
            index => Err(Diagnostic::error(self.span, format!("there is no {thing} {index}"))),
        }
    }

    fn rest(&mut self, count: usize, thing: &str) -> Read<Vec<usize>> {
        std::iter::from_fn(|| self.words.peek().is_some().then(|| self.index(count, thing)))
            .collect()
    }

    fn attribute(&mut self, network: &Network) -> Read<usize> {
        self.index(network.attributes.len(), "variable")
    }

    fn value(&mut self, network: &Network, attribute: usize) -> Read<Value> {
        Ok(self.index(network.values(attribute).len(), "value")? as Value)
    }
}
