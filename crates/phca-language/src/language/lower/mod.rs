//! From a syntax tree to a flat model.
//!
//! Order does not matter in a file, so there are two passes. The first expands parts and declares
//! every name. The second defines what refers to names: rules, constraints and signals.
//! A function that returns `None` has reported why.

mod arguments;
mod arrange;
mod condition;
mod containment;
mod density;
mod formula;
mod glue;
mod locations;
pub mod logic;
mod members;
mod names;
mod number;
mod operand;
mod parts;
mod paths;
mod program;
mod recursion;
mod report;
mod signal;
mod table;
mod timers;
mod types;
mod warnings;

use std::collections::{BTreeMap, VecDeque};

use rustc_hash::{FxHashMap, FxHashSet};

pub use condition::join;
pub use names::ScopeId;
use names::{Entity, FILE, Scope};

use super::syntax::{Component, Item, Name, SignalClauses, Term};
use crate::model::{
    Expr, LocationId, PartId, Scoring, SignalId, Source, TypeId, Value, VariableId,
};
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
    /// The first value of each type of integers.
    integers: FxHashMap<TypeId, i64>,
    components: FxHashMap<&'a str, &'a Component<'a>>,
    /// The first part made from each component.
    first_parts: FxHashMap<&'a str, PartId>,
    scopes: Vec<Scope<'a>>,
    /// The elements of all arrays.
    elements: Vec<Entity>,
    constants: Vec<number::Constant<'a>>,
    definitions: Vec<condition::Definition<'a>>,
    /// The variables that expressions define, until their cycles are solved.
    lets: Vec<recursion::Let>,
    /// The named numbers, and the arguments of `number` ports.
    formulas: Vec<(Place, &'a Term<'a>)>,
    /// By variable, each signal's id and declaration.
    signals: FxHashMap<VariableId, (SignalId, ScopeId, &'a SignalClauses<'a>)>,
    cases: BTreeMap<VariableId, density::Cases>,
    /// Each written location, by its parent and its name.
    children: FxHashMap<(LocationId, &'a str), LocationId>,
    /// The composites that have no `start`.
    startless: FxHashSet<LocationId>,
    commands: FxHashSet<VariableId>,
    pending: VecDeque<Pending<'a>>,
    timed_rules: Vec<timers::TimedRule>,
    /// The ticks of the counter of each condition that must hold for a time.
    counters: FxHashMap<(Expr, usize), std::ops::Range<LocationId>>,
    programs: program::Programs,
}

/// Where an expression stands.
#[derive(Debug, Clone, Copy)]
pub struct Place {
    scope: ScopeId,
    /// The innermost location around it. The file has none.
    location: Option<LocationId>,
}

/// What the first pass leaves for the second.
enum Pending<'a> {
    Items(Place, &'a [Item<'a>]),
    Signal(ScopeId, VariableId, &'a SignalClauses<'a>),
    Glue(Place, VariableId, &'a Term<'a>),
    Store(Place, VariableId, &'a [Term<'a>; 2]),
    Definition(usize),
    /// A named number to check, and its name unless it is an argument.
    Formula(usize, Option<String>),
    Program(program::Declared<'a>),
}

/// Lowers the items of all of a model's files.
pub fn lower<'a>(items: &'a [Item<'a>], sources: &'a [Source]) -> Result<Model, Vec<Diagnostic>> {
    let mut lowering = Lowering { sources, scopes: vec![Scope::default()], ..Default::default() };
    lowering.declare_constants(FILE, items);
    lowering.settings(items);
    lowering.declare_types(items);
    lowering.declare_components(items);
    if lowering.check_containment(items) {
        lowering.declare_members(Place { scope: FILE, location: None }, items);
        lowering.define_pending();
        if lowering.errors.is_empty() {
            lowering.finish_numbers();
        }
        lowering.check_components(items);
    }
    if lowering.errors.is_empty() {
        lowering.add_clocks();
        arrange::drop_impossible_outcomes(&mut lowering.model);
        arrange::put_in_preorder(&mut lowering.model);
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
                Pending::Glue(place, variable, term) => _ = self.define_glue(place, variable, term),
                Pending::Store(place, variable, terms) => {
                    _ = self.define_store(place, variable, terms)
                }
                Pending::Definition(index) => _ = self.check_definition(index),
                Pending::Formula(index, name) => _ = self.check_formula(index, name),
                Pending::Program(program) => _ = self.define_program(&program),
                Pending::Signal(scope, variable, clauses) => {
                    let signal = self.signal(scope, variable, clauses);
                    self.model.signals.extend(signal);
                }
            }
        }
        self.solve_recursion();
    }
}
