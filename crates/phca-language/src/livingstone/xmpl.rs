//! Reads XMPL, the XML form of a model, with its harness and its initial state.

use std::borrow::Cow;

use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion};
use rustc_hash::FxHashMap;

use super::network::{Clause, Network, Operand, Read, Role, Term, Transition};
use crate::Diagnostic;
use crate::model::{Source, Span, TypeId, Value};

/// Reads the files in order, as L2 does.
pub fn read(sources: &[Source]) -> Read<Network> {
    let mut builder = Builder::default();
    for (index, source) in sources.iter().enumerate() {
        builder.file(&source.text, index as u32)?;
    }
    // A harness may stand before the components that it names.
    for (name, role, span) in std::mem::take(&mut builder.harness) {
        let attribute = builder.attribute(&name, span)?;
        builder.network.attributes[attribute].role = role;
    }
    Ok(builder.network)
}

#[derive(Default)]
struct Builder {
    network: Network,
    types: FxHashMap<String, TypeId>,
    harness: Vec<(String, Role, Span)>,
    /// The component being read, with a dot after it.
    prefix: String,
    /// Where a full name is put together, so that a term allocates nothing.
    full_name: String,
    transition: Option<Transition>,
    clause: Option<Clause>,
}

impl Builder {
    fn file(&mut self, text: &str, source: u32) -> Read<()> {
        let mut reader = Reader::from_str(text);
        reader.config_mut().trim_text(true);
        let span = |start: u64, end: u64| Span { source, start: start as u32, end: end as u32 };
        let malformed = |at: u64, cause: &dyn std::fmt::Display| {
            Diagnostic::error(span(at, at), format!("this is not well-formed XML: {cause}"))
        };
        let mut depth = 0_usize;
        loop {
            let event = reader.read_event();
            let event = event.map_err(|cause| malformed(reader.error_position(), &cause))?;
            let end = reader.buffer_position();
            let tag =
                |element: &BytesStart| span(end.saturating_sub(element.len() as u64 + 2), end);
            match event {
                Event::Start(element) if element.local_name().as_ref() == "term" => {
                    let term = reader.read_text(element.name());
                    let term = term.map_err(|cause| malformed(end, &cause))?;
                    self.term(term.trim(), span(end, end + term.len() as u64))?;
                }
                Event::Start(element) => {
                    depth += 1;
                    self.open(&element, tag(&element))?;
                }
                Event::Empty(element) => {
                    self.open(&element, tag(&element))?;
                    self.close(element.local_name().as_ref(), end as u32)?;
                }
                Event::End(element) => {
                    depth = depth.saturating_sub(1);
                    self.close(element.local_name().as_ref(), end as u32)?;
                }
                Event::Eof if depth > 0 => return Err(malformed(end, &"the file ends early")),
                Event::Eof => return Ok(()),
                _ => {}
            }
        }
    }

    fn open(&mut self, element: &BytesStart, span: Span) -> Read<()> {
        let required = |key: &str| {
            optional(element, key, span)?
                .ok_or_else(|| Diagnostic::error(span, format!("this element needs `{key}`")))
        };
        match element.local_name().as_ref() {
            name @ ("type" | "struct" | "clause" | "transition") if is_older(name, element) => {
                let message = "this is the older dialect of XMPL, which L2 itself no longer reads";
                let hint = "compile the model again with L2's tools, which write `ci:` elements";
                return Err(Diagnostic::error(span, message).hint(hint));
            }
            "clause" => self.clause = Some(Clause { terms: Default::default(), span }),
            "component" => self.prefix = format!("{}.", required("name")?),
            "attributetype" => {
                let name = required("name")?.into_owned();
                let values = required("members")?.split_whitespace().map(String::from).collect();
                let id = self.network.add_type(name.clone(), values, span)?;
                if self.types.insert(name, id).is_some() {
                    return Err(Diagnostic::error(span, "this type is declared twice"));
                }
            }
            "attribute" => {
                let (name, type_name) = (required("name")?, required("type")?);
                let unknown = || Diagnostic::error(span, format!("unknown type `{type_name}`"));
                let type_id = *self.types.get(&*type_name).ok_or_else(unknown)?;
                let full_name = [&self.prefix, &*name].concat();
                let attribute = self.network.add_attribute(full_name, type_id, span)?;
                self.network.attributes[attribute].is_mode = name == "mode";
            }
            "statevector" if required("vars")? != "mode" => {
                return Err(Diagnostic::error(span, "a component's state must be called `mode`"));
            }
            "transition" => {
                let mode = self.attribute(&[&self.prefix, "mode"].concat(), span)?;
                let from = optional(element, "from", span)?.filter(|from| from != "*");
                let probability = optional(element, "probability", span)?.filter(|p| !p.is_empty());
                self.transition = Some(Transition {
                    mode,
                    from: from.map(|from| self.value(mode, &from, span)).transpose()?,
                    to: self.value(mode, &required("to")?, span)?,
                    rank: probability.map(|text| rank(&text, span)).transpose()?,
                    guard: Vec::new(),
                    span,
                });
            }
            "cmd" => self.harness.push((required("name")?.into_owned(), Role::Command, span)),
            "obs" => self.harness.push((required("name")?.into_owned(), Role::Observed, span)),
            "assign" => {
                let equation = required("eq")?;
                let (name, value) = sides(&equation, span)?;
                let attribute = self.attribute(name, span)?;
                let value = self.value(attribute, value, span)?;
                self.network.attributes[attribute].initial = Some((value, span));
            }
            _ => {}
        }
        Ok(())
    }

    fn close(&mut self, name: &str, end: u32) -> Read<()> {
        if name == "clause"
            && let Some(mut clause) = self.clause.take()
        {
            clause.span.end = end;
            match &mut self.transition {
                Some(transition) => transition.guard.push(clause),
                // L2 gives an empty clause no meaning outside a transition.
                None if clause.terms.is_empty() => {}
                None => self.network.clauses.push(clause),
            }
        } else if name == "transition"
            && let Some(transition) = self.transition.take()
        {
            self.network.add_transition(transition)?;
        }
        Ok(())
    }

    fn term(&mut self, text: &str, span: Span) -> Read<()> {
        let negated = text.strip_prefix('!');
        let (left, right) = sides(negated.unwrap_or(text), span)?;
        let unknown = |what: String| Diagnostic::error(span, format!("unknown {what}"));
        let attribute = self.relative(left).ok_or_else(|| unknown(format!("variable `{left}`")))?;
        let operand = match self.network.value(attribute, right) {
            Some(value) => Operand::Value(value),
            None => {
                let other = self.relative(right);
                let other = other.ok_or_else(|| unknown(format!("value or variable `{right}`")))?;
                self.network.operand(attribute, other, span)?
            }
        };
        let outside = || Diagnostic::error(span, "a term must stand in a clause");
        let clause = self.clause.as_mut().ok_or_else(outside)?;
        clause.terms.push(Term { attribute, operand, positive: negated.is_none() });
        Ok(())
    }

    /// The attribute with this name in the component being read.
    fn relative(&mut self, name: &str) -> Option<usize> {
        self.full_name.clone_from(&self.prefix);
        self.full_name.push_str(name);
        self.network.attributes.get_index_of(&self.full_name)
    }

    fn attribute(&self, name: &str, span: Span) -> Read<usize> {
        let unknown = || Diagnostic::error(span, format!("unknown variable `{name}`"));
        self.network.attributes.get_index_of(name).ok_or_else(unknown)
    }

    fn value(&self, attribute: usize, name: &str, span: Span) -> Read<Value> {
        self.network.value(attribute, name).ok_or_else(|| {
            let variable = self.network.name(attribute);
            Diagnostic::error(span, format!("`{variable}` has no value `{name}`"))
                .hint(format!("its values are {}", self.network.values(attribute).join(", ")))
        })
    }
}

/// The older dialect has `<type>` and `<struct>`, and puts clauses and ranks in other attributes.
fn is_older(name: &str, element: &BytesStart) -> bool {
    let has = |key: &str| matches!(element.try_get_attribute(key), Ok(Some(_)));
    matches!(name, "type" | "struct") || has(if name == "clause" { "disj" } else { "prob" })
}

fn optional<'a>(element: &'a BytesStart, key: &str, span: Span) -> Read<Option<Cow<'a, str>>> {
    let malformed = |cause: &dyn std::fmt::Display| Diagnostic::error(span, cause.to_string());
    let found = element.try_get_attribute(key).map_err(|cause| malformed(&cause))?;
    let value = found.map(|attribute| attribute.normalized_value(XmlVersion::Implicit1_0));
    value.transpose().map_err(|cause| malformed(&cause))
}

fn sides(equation: &str, span: Span) -> Read<(&str, &str)> {
    let sides = equation.split_once('=').map(|(left, right)| (left.trim(), right.trim()));
    sides.ok_or_else(|| Diagnostic::error(span, "expected `variable=value`"))
}

/// A failure's probability as L2 counts it: the nearest whole number of factors of ten.
fn rank(probability: &str, span: Span) -> Read<u32> {
    match (probability, probability.trim().parse::<f64>()) {
        ("likely", _) => Ok(1),
        ("lessLikely", _) => Ok(2),
        ("unlikely", _) => Ok(3),
        ("rare", _) => Ok(4),
        ("unknownFaultRank", _) => Ok(10),
        (_, Ok(p)) if p > 0.0 && p <= 1.0 => Ok((0.5 - libm::log10(p)) as u32),
        _ => Err(Diagnostic::error(span, format!("`{probability}` is not a probability")).hint(
            "give a number in (0, 1], likely, lessLikely, unlikely, rare or unknownFaultRank",
        )),
    }
}
