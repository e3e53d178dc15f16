//! Types and their values.

use rustc_hash::FxHashMap;

use super::names::FILE;
use super::{Lowering, ScopeId};
use crate::Diagnostic;
use crate::language::limits;
use crate::language::spelling::suggest;
use crate::language::syntax::{Item, Name, Range, Term, TermKind, Values};
use crate::model::{Type, TypeId, Value};

/// The built-in type.
pub const BOOL: TypeId = 0;

impl<'a> Lowering<'a> {
    pub(super) fn declare_types(&mut self, items: &'a [Item<'a>]) {
        let values = vec!["false".into(), "true".into()];
        self.model.types.push(Type { name: "bool".into(), values });
        self.types.insert("bool", BOOL);
        let mut declared = FxHashMap::default();
        for item in items {
            let Item::Type(name, values) = item else { continue };
            if name.text == "bool" {
                self.report(Diagnostic::error(name.span, "duplicate type `bool`: it is built in"));
            } else if let Some(first) = declared.insert(name.text, name.span) {
                self.duplicate("type", *name, first);
            } else {
                match values {
                    Values::Named(values) => self.declare_type(*name, values),
                    Values::Integers(range) => self.declare_integers(*name, range),
                }
            }
        }
    }

    fn declare_type(&mut self, name: Name<'a>, values: &[Name<'a>]) {
        self.check_value_count(name, values.len());
        let (id, values) = (self.model.types.len(), &values[..values.len().min(limits::VALUES)]);
        for (index, value) in values.iter().enumerate() {
            if let Some(first) = self.values.insert((id, value.text), index as Value) {
                self.duplicate("value", *value, values[usize::from(first)].span);
            }
        }
        let values = values.iter().map(|value| value.text.into()).collect();
        self.model.types.push(Type { name: name.text.into(), values });
        self.types.insert(name.text, id);
    }

    fn declare_integers(&mut self, name: Name<'a>, range: &'a Range<'a>) {
        let (first, count) = self.range(FILE, range).unwrap_or((0, 1));
        let count = self
            .check_value_count(name, count)
            .and_then(|()| self.spend(64 * count, name.span))
            .map_or(1, |()| count);
        let (id, values) = (self.model.types.len(), (first..).take(count));
        self.model
            .types
            .push(Type { name: name.text.into(), values: values.map(|n| n.to_string()).collect() });
        self.types.insert(name.text, id);
        self.integers.insert(id, first);
    }

    fn check_value_count(&mut self, name: Name, count: usize) -> Option<()> {
        match count {
            0 => self.fail(name.span, "this type has no values"),
            1..=limits::VALUES => Some(()),
            _ => self.fail(
                name.span,
                format!("too many values: the limit is {} in a type", limits::VALUES),
            ),
        }
    }

    pub(super) fn type_named(&mut self, name: Name) -> Option<TypeId> {
        let known = self.types.get(name.text).copied();
        known.or_else(|| self.unknown("type", name, |this| this.types.keys().copied().collect()))
    }

    pub(super) fn type_name(&self, type_id: TypeId) -> &str {
        &self.model.types[type_id].name
    }

    /// The value of this type that a term spells out, if it does.
    pub(super) fn literal(&self, term: &Term<'a>, type_id: TypeId) -> Option<Value> {
        match term.kind {
            TermKind::Bool(truth) if type_id == BOOL => Some(truth.into()),
            _ => self.values.get(&(type_id, term.as_name()?.text)).copied(),
        }
    }

    /// A term that must be a value of this type.
    pub fn value(&mut self, scope: ScopeId, term: &'a Term<'a>, type_id: TypeId) -> Option<Value> {
        let Some(&first) = self.integers.get(&type_id) else {
            return self.literal(term, type_id).or_else(|| self.not_a_value(term, type_id));
        };
        let (number, count) = (self.integer(scope, term)?, self.model.types[type_id].values.len());
        let value =
            Value::try_from(number - first).ok().filter(|&value| usize::from(value) < count);
        value.or_else(|| {
            let message = format!("{number} is not a value of `{}`", self.type_name(type_id));
            self.fail_with(
                term.span,
                message,
                format!("it runs from {first} to {}", first + count as i64 - 1),
            )
        })
    }

    pub(super) fn not_a_value<T>(&mut self, term: &Term, type_id: TypeId) -> Option<T> {
        let (text, wanted) = (self.quote(term.span), &self.model.types[type_id]);
        let has_it = |other: &&Type| other.values.iter().any(|value| value == text);
        let message = match self.model.types.iter().find(has_it) {
            Some(other) => format!(
                "mismatched types: `{text}` is a value of `{}`, not of `{}`",
                other.name, wanted.name
            ),
            None => format!("unknown value `{text}` of type `{}`", wanted.name),
        };
        let hint = suggest(text, wanted.values.iter().map(String::as_str));
        self.report(Diagnostic { hint, ..Diagnostic::error(term.span, message) });
        None
    }
}
