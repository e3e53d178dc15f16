//! Whole markings as numbers, with the valuations and the moves that each allows.
//!
//! A [`State`] has a field of bits for each part that has locations. The field numbers one of the
//! part's markings or, in the middle of a step, one of its moves: a distribution over markings.

use std::rc::Rc;

use indexmap::IndexSet;
use phca_model::model::{
    Assignment, Expr, Follow, LocationId, Marking, Markings, Mechanism, SignalKind, Stepper, Value,
    VariableId,
};
use phca_model::{Model, Row};
use rustc_hash::FxHashMap;

use crate::{Result, mechanisms};

pub type State = u128;

/// What a result depends on, so that it is worked out once for each case.
struct Scope {
    fields: State,
    /// Each variable, and how many values it has.
    variables: Vec<(VariableId, u64)>,
}

type Case = (State, u64);
type Memo<T> = FxHashMap<Case, T>;
type Assignments = Rc<[Assignment]>;

impl Scope {
    fn case(&self, state: State, values: &[Value]) -> Case {
        let digit = |number, &(id, size): &(VariableId, u64)| number * size + u64::from(values[id]);
        (state & self.fields, self.variables.iter().fold(0, digit))
    }
}

/// A part that has locations.
struct Automaton {
    body: LocationId,
    markings: IndexSet<Marking>,
    /// Each move's markings by number, with the bits of their probabilities.
    moves: IndexSet<Vec<(usize, u64)>>,
}

pub struct Plant<'a> {
    model: &'a Model,
    automata: Vec<Automaton>,
    /// Each part's place among the automata. A part with no locations has none.
    places: Vec<Option<usize>>,
    /// The bits in a field.
    width: usize,
    mechanisms: Vec<(Mechanism, Scope, Memo<Assignments>)>,
    guards: Vec<(Scope, Memo<usize>)>,
    /// The factor that the row gives to each value of each variable.
    evidence: Vec<Vec<f64>>,
}

impl<'a> Plant<'a> {
    pub fn new(model: &'a Model) -> Result<Self> {
        let (mut automata, mut places) = (Vec::new(), Vec::new());
        for body in model.parts.iter().map(|part| part.body) {
            let has_locations = model.subtree(body).len() > 1;
            places.push(has_locations.then_some(automata.len()));
            if has_locations {
                let (markings, moves) = Default::default();
                automata.push(Automaton { body, markings, moves });
            }
        }
        if automata.len() > 32 {
            return Err("the plant has too many parts for a flat filter".into());
        }
        let width = State::BITS as usize / automata.len().max(4);
        let evidence = (0..model.variables.len()).map(|v| vec![1.0; model.values(v).len()]);
        let (evidence, mechanisms, guards) = (evidence.collect(), vec![], vec![]);
        let mut plant = Self { model, automata, places, width, mechanisms, guards, evidence };
        for mechanism in mechanisms::ordered(model)? {
            let read = mechanism.constraints.iter();
            let read = read.flat_map(|c| c.condition.locations().into_iter().chain(c.location));
            let scope = plant.scope(read.collect(), &mechanism.inputs)?;
            plant.mechanisms.push((mechanism, scope, FxHashMap::default()));
        }
        for place in 0..plant.automata.len() {
            let body = plant.automata[place].body;
            let rules = model.subtree(body).flat_map(|location| &model.locations[location].rules);
            let guards = Expr::And(rules.map(|rule| rule.guard.clone()).collect());
            let read = [guards.locations(), vec![body]].concat();
            plant.guards.push((plant.scope(read, &guards.variables())?, FxHashMap::default()));
        }
        Ok(plant)
    }

    fn scope(&self, locations: Vec<LocationId>, variables: &[VariableId]) -> Result<Scope> {
        let places = locations.iter().filter_map(|&l| self.places[self.model.locations[l].part]);
        let fields = places.fold(0, |fields, place| fields | self.mask(place));
        let sized = variables.iter().map(|&id| (id, self.model.values(id).len() as u64));
        let variables: Vec<_> = sized.collect();
        let cases = variables.iter().try_fold(1u64, |cases, (_, size)| cases.checked_mul(*size));
        cases.ok_or("a part reads too many variables for a flat filter")?;
        Ok(Scope { fields, variables })
    }

    /// How many fields a state has.
    pub fn fields(&self) -> usize {
        self.automata.len()
    }

    fn mask(&self, place: usize) -> State {
        ((1 << self.width) - 1) << (place * self.width)
    }

    fn field(&self, state: State, place: usize) -> usize {
        ((state & self.mask(place)) >> (place * self.width)) as usize
    }

    fn with_field(&self, state: State, place: usize, number: usize) -> State {
        state & !self.mask(place) | (number as State) << (place * self.width)
    }

    pub fn is_marked(&self, state: State, location: LocationId) -> bool {
        self.places[self.model.locations[location].part].is_some_and(|place| {
            self.model.is_marked(&self.automata[place].markings[self.field(state, place)], location)
        })
    }

    pub fn holds(&self, condition: &Expr, state: State, values: &[Value]) -> bool {
        condition.eval(&|variable| values[variable], &|location| self.is_marked(state, location))
    }

    /// Makes this the row under which valuations are weighed.
    pub fn read(&mut self, row: &Row) {
        for (id, signal) in self.model.signals.iter().enumerate() {
            let cell = match signal.kind {
                SignalKind::Command { default } => row.get(id).or(Some(default)),
                SignalKind::Reading { .. } => row.get(id),
            };
            for (value, factor) in (0..).zip(&mut self.evidence[signal.variable]) {
                *factor = cell.map_or(1.0, |read| self.model.reading_weight(id, read, value));
            }
        }
    }

    /// Calls `visit` with each valuation that has weight, and that weight.
    pub fn valuations(
        &mut self,
        state: State,
        visit: &mut impl FnMut(&mut Self, &[Value], f64) -> Result<()>,
    ) -> Result<()> {
        self.extend(state, 0, &mut vec![0; self.evidence.len()], 1.0, visit)
    }

    fn extend(
        &mut self,
        state: State,
        depth: usize,
        values: &mut [Value],
        weight: f64,
        visit: &mut impl FnMut(&mut Self, &[Value], f64) -> Result<()>,
    ) -> Result<()> {
        let Some((mechanism, scope, known)) = self.mechanisms.get(depth) else {
            return visit(self, values, weight);
        };
        let case = scope.case(state, values);
        let assignments = if let Some(assignments) = known.get(&case) {
            Rc::clone(assignments)
        } else {
            let marked = |location| self.is_marked(state, location);
            let found = mechanism.assignments(self.model, &|variable| values[variable], &marked);
            let found: Rc<[_]> = found.ok_or("a part has too many outputs to try")?.into();
            self.mechanisms[depth].2.insert(case, Rc::clone(&found));
            found
        };
        for (outputs, factor) in assignments.iter() {
            let mut weight = weight * factor;
            for (&variable, &value) in self.mechanisms[depth].0.outputs.iter().zip(outputs) {
                values[variable] = value;
                weight *= self.evidence[variable][usize::from(value)];
            }
            if weight > 0.0 {
                self.extend(state, depth + 1, values, weight, visit)?;
            }
        }
        Ok(())
    }

    /// The moves that lead to step 0.
    pub fn start(&mut self) -> Result<State> {
        (0..self.fields()).try_fold(0, |moves, place| {
            let body = [self.automata[place].body];
            let started = Stepper::new(self.model, Follow::Likeliest(usize::MAX)).start(&body);
            let number = self.number(place, started)?;
            Ok(self.with_field(moves, place, number))
        })
    }

    /// Each part's move from a marking under a valuation.
    pub fn moves(&mut self, state: State, values: &[Value]) -> Result<State> {
        (0..self.fields()).try_fold(0, |moves, place| {
            let (scope, known) = &self.guards[place];
            let case = scope.case(state, values);
            if let Some(&number) = known.get(&case) {
                return Ok(self.with_field(moves, place, number));
            }
            let marking = &self.automata[place].markings[self.field(state, place)];
            let next = Stepper::new(self.model, Follow::Likeliest(usize::MAX))
                .step(marking, &|guard| self.holds(guard, state, values));
            let number = self.number(place, next)?;
            self.guards[place].1.insert(case, number);
            Ok(self.with_field(moves, place, number))
        })
    }

    fn number(&mut self, place: usize, next: Markings) -> Result<usize> {
        let Automaton { markings, moves, .. } = &mut self.automata[place];
        let next = next.into_iter().map(|(to, p)| (markings.insert_full(to).0, p.to_bits()));
        let number = moves.insert_full(next.collect()).0;
        let fits = markings.len().max(moves.len()) <= 1 << self.width;
        if fits { Ok(number) } else { Err("a part has too many markings for a flat filter".into()) }
    }

    /// The states in which one part has made its move, each with its probability.
    pub fn outcomes(&self, state: State, place: usize) -> impl Iterator<Item = (State, f64)> {
        let next = self.automata[place].moves[self.field(state, place)].iter();
        next.map(move |&(to, p)| (self.with_field(state, place, to), f64::from_bits(p)))
    }
}
