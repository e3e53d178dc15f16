//! From a syntax tree to a flat model.
//!
//! Order does not matter in a file, so there are two passes. The first expands parts and declares
//! every name. The second defines what refers to names: rules, constraints and signals.
//! A function that returns `None` has reported why.

mod condition;
mod containment;
mod formula;
mod locations;
mod names;
mod number;
mod parts;
mod report;
mod types;

use std::collections::VecDeque;

use rustc_hash::{FxHashMap, FxHashSet};

pub use names::ScopeId;
use names::{FILE, Scope};
pub use report::{nearest, suggest};

use super::signal::SignalClauses;
use super::syntax::{Component, Item, Name};
use crate::model::{LocationId, Scoring, Source, TypeId, Value, VariableId};
use crate::{Diagnostic, Model};

/// A model being built, and all that is known of its names.
#[derive(Default)]
pub struct Lowering<'a> {
    pub model: Model,
    sources: &'a [Source],
    errors: Vec<Diagnostic>,
    /// The bytes that expansion has taken, roughly.
    spent: usize,
    /// How many expressions are being lowered, one inside another.
    depth: usize,
    types: FxHashMap<&'a str, TypeId>,
    values: FxHashMap<(TypeId, &'a str), Value>,
    components: FxHashMap<&'a str, &'a Component<'a>>,
    used_components: FxHashSet<&'a str>,
    scopes: Vec<Scope<'a>>,
    constants: Vec<number::Constant<'a>>,
    /// Each written location, by its parent and its name.
    children: FxHashMap<(LocationId, &'a str), LocationId>,
    /// The composites that have no `start`.
    startless: FxHashSet<LocationId>,
    commands: FxHashSet<VariableId>,
    pending: VecDeque<Pending<'a>>,
}

/// Where an expression stands.
#[derive(Debug, Clone, Copy)]
struct Place {
    scope: ScopeId,
    /// The innermost location around it. The file has none.
    location: Option<LocationId>,
}

/// What the first pass leaves for the second.
enum Pending<'a> {
    Items(Place, &'a [Item<'a>]),
    Signal(ScopeId, VariableId, &'a SignalClauses<'a>),
}

/// Lowers the items of all of a model's files.
pub fn lower<'a>(items: &'a [Item<'a>], sources: &'a [Source]) -> Result<Model, Vec<Diagnostic>> {
    let mut lowering = Lowering { sources, scopes: vec![Scope::default()], ..Default::default() };
    lowering.declare_types(items);
    lowering.declare_components(items);
    if lowering.check_containment(items) {
        lowering.declare_constants(FILE, items);
        lowering.settings(items);
        lowering.declare_members(Place { scope: FILE, location: None }, items);
        lowering.define_pending();
        lowering.check_unused_components(items);
    }
    if lowering.errors.is_empty() { Ok(lowering.model) } else { Err(lowering.errors) }
}

impl<'a> Lowering<'a> {
    fn settings(&mut self, items: &'a [Item<'a>]) {
        let mut scoring_given = false;
        for item in items {
            match item {
                Item::Scoring(name) if scoring_given => self.repeated("scoring", name.span),
                Item::Scoring(name) => {
                    scoring_given = true;
                    self.model.scoring = self.scoring(*name).unwrap_or_default();
                }
                Item::Period(term) if self.model.period.is_some() => {
                    self.repeated("period", term.span);
                }
                Item::Period(term) => self.model.period = self.period(term).or(Some(1.0)),
                _ => {}
            }
        }
    }

    fn scoring(&mut self, name: Name) -> Option<Scoring> {
        match name.text {
            "likelihood" => Some(Scoring::Likelihood),
            "consistency" => Some(Scoring::Consistency),
            "rank" => Some(Scoring::Rank),
            _ => self.unknown("scoring", name, |_| vec!["likelihood", "consistency", "rank"]),
        }
    }

    fn define_pending(&mut self) {
        while let Some(pending) = self.pending.pop_front() {
            match pending {
                _ if self.has_given_up() => {}
                Pending::Items(place, items) => self.define(place, items),
                Pending::Signal(scope, variable, clauses) => {
                    let signal = self.signal(scope, variable, clauses);
                    self.model.signals.extend(signal);
                }
            }
        }
    }
}
