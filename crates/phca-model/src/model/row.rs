//! The readings taken and the commands sent at one step.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{LEAST_WEIGHT, Model, SignalId, Value};

/// One step of a log: a value or nothing for each of a model's signals.
///
/// A value is an index into its type. To fill rows from names or numbers, use a
/// `telemetry::Sampler`. A numeric reading needs one, since its cell is only the likeliest of the
/// cases that its number weighs.
///
/// ```
/// # mod phca { pub use {phca_language::*, phca_model::*}; }
/// let model = phca::language::parse("tank.phca", "type Level = low | high; observe level: Level;")?;
/// let (level, mut row) = (model.signal("level").unwrap(), phca::Row::new(&model));
/// assert_eq!(row.get(level), None);
/// row.set(level, Some(1)); // high
/// # Ok::<(), phca::Error>(())
/// ```
#[derive(Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Row {
    cells: Vec<Value>,
    /// None if the model has no numeric reading.
    #[serde(default)]
    numbers: Option<Numbers>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Numbers {
    /// By signal, where its numbers begin, and then where the last ones end.
    starts: Arc<[usize]>,
    /// For each numeric reading: its number, each case's weight, then each one's center and spread.
    all: Vec<f64>,
}

impl Clone for Row {
    fn clone(&self) -> Self {
        Self { cells: self.cells.clone(), numbers: self.numbers.clone() }
    }

    /// Estimators copy a row at every step, so this keeps its room.
    fn clone_from(&mut self, other: &Self) {
        self.cells.clone_from(&other.cells);
        match (&mut self.numbers, &other.numbers) {
            (Some(own), Some(other)) => {
                own.all.clone_from(&other.all);
                own.starts.clone_from(&other.starts);
            }
            (own, other) => own.clone_from(other),
        }
    }
}

impl PartialEq for Numbers {
    fn eq(&self, other: &Self) -> bool {
        self.all.iter().map(|it| it.to_bits()).eq(other.all.iter().map(|it| it.to_bits()))
    }
}

impl Eq for Numbers {}

impl Hash for Numbers {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.all.iter().for_each(|number| number.to_bits().hash(state));
    }
}

impl Row {
    /// What [`Row::cells`] holds for a signal with no value. No type has so many values.
    pub const EMPTY: Value = Value::MAX;

    /// A row in which nothing is read or sent.
    pub fn new(model: &Model) -> Self {
        let numbers = model.signals.iter().any(|signal| signal.is_numeric()).then(|| {
            let mut starts = vec![0];
            for (at, signal) in model.signals.iter().enumerate() {
                starts.push(starts[at] + Self::width(signal));
            }
            Numbers { all: vec![f64::NAN; starts[model.signals.len()]], starts: starts.into() }
        });
        Self { cells: vec![Self::EMPTY; model.signals.len()], numbers }
    }

    fn width(signal: &super::Signal) -> usize {
        signal.numeric.as_ref().map_or(0, |densities| 1 + 3 * densities.len())
    }

    /// A signal's value. It panics if there is no such signal.
    #[inline]
    pub fn get(&self, signal: SignalId) -> Option<Value> {
        Some(self.cells[signal]).filter(|&cell| cell != Self::EMPTY)
    }

    /// Sets or empties a signal's cell. It panics if there is no such signal.
    #[inline]
    pub fn set(&mut self, signal: SignalId, value: Option<Value>) {
        self.set_cell(signal, value);
        if let (Some(case), [number, rest @ ..]) = (value, self.numbers_mut(signal)) {
            *number = f64::NAN;
            let cases = 0..rest.len() / 3;
            cases.for_each(|at| rest[at] = if at == case.into() { 1.0 } else { LEAST_WEIGHT });
        }
    }

    #[inline]
    pub(super) fn set_cell(&mut self, signal: SignalId, value: Option<Value>) {
        self.cells[signal] = value.unwrap_or(Self::EMPTY);
    }

    /// A numeric reading's number.
    #[inline]
    pub fn number(&self, signal: SignalId) -> Option<f64> {
        self.numbers(signal).first().copied().filter(|number| !number.is_nan())
    }

    /// The weight that a numeric reading gives each of its cases, of which the likeliest has 1.
    /// There are none if its cell is empty.
    #[inline]
    pub fn weights(&self, signal: SignalId) -> &[f64] {
        match self.numbers(signal) {
            [_, rest @ ..] if self.cells[signal] != Self::EMPTY => &rest[..rest.len() / 3],
            _ => &[],
        }
    }

    /// The center and the spread that one of a numeric reading's cases expected of its number.
    pub fn expected(&self, signal: SignalId, case: Value) -> Option<(f64, f64)> {
        let (cases, case) = (self.weights(signal).len(), usize::from(case));
        let pair = self.numbers(signal).get(1 + cases + 2 * case..)?;
        (case < cases && self.number(signal).is_some()).then(|| (pair[0], pair[1]))
    }

    /// How far its numbers together can put a hypothesis behind: minus the log of the least weight.
    #[doc(hidden)]
    pub fn evidence(&self) -> f64 {
        let least = |signal| self.weights(signal).iter().copied().fold(1.0, f64::min);
        (0..self.cells.len()).map(|signal| -libm::log(least(signal))).sum()
    }

    /// The same row, with each number's weights raised to a power.
    #[doc(hidden)]
    pub fn tempered(&self, power: f64) -> Self {
        let mut row = self.clone();
        for signal in 0..self.cells.len() {
            let cases = self.weights(signal).len();
            let weights = row.numbers_mut(signal).iter_mut().skip(1).take(cases);
            weights.for_each(|weight| *weight = libm::pow(*weight, power));
        }
        row
    }

    /// Whether a signal counts for the same here as in another row.
    #[inline]
    #[doc(hidden)]
    pub fn agrees(&self, other: &Self, signal: SignalId) -> bool {
        self.cells[signal] == other.cells[signal]
            && (self.numbers.is_none() || self.weights(signal) == other.weights(signal))
    }

    /// Whether it has room for the same cells and numbers as another row.
    #[inline]
    #[doc(hidden)]
    pub fn has_room_of(&self, other: &Self) -> bool {
        self.cells.len() == other.cells.len()
            && match (&self.numbers, &other.numbers) {
                (Some(own), Some(other)) => {
                    own.starts == other.starts && own.all.len() == other.all.len()
                }
                (own, other) => own.is_none() && other.is_none(),
            }
    }

    /// Whether it has room for just this model's numbers.
    #[doc(hidden)]
    pub fn has_numbers_of(&self, model: &Model) -> bool {
        let mut signals = model.signals.iter().enumerate();
        self.numbers.is_none()
            || signals.all(|(id, signal)| self.numbers(id).len() == Self::width(signal))
    }

    /// All that it has of a numeric reading, to be stored and put back.
    #[inline]
    #[doc(hidden)]
    pub fn numbers(&self, signal: SignalId) -> &[f64] {
        let Some(Numbers { starts, all }) = &self.numbers else { return &[] };
        &all[starts[signal]..starts[signal + 1]]
    }

    #[inline]
    #[doc(hidden)]
    pub fn numbers_mut(&mut self, signal: SignalId) -> &mut [f64] {
        let Some(Numbers { starts, all }) = &mut self.numbers else { return &mut [] };
        &mut all[starts[signal]..starts[signal + 1]]
    }

    /// Those of every signal.
    #[doc(hidden)]
    pub fn all_numbers(&self) -> &[f64] {
        self.numbers.as_ref().map_or(&[], |numbers| &numbers.all)
    }

    #[doc(hidden)]
    pub fn all_numbers_mut(&mut self) -> &mut [f64] {
        self.numbers.as_mut().map_or(&mut [], |numbers| &mut numbers.all)
    }

    /// Empties every cell.
    pub fn clear(&mut self) {
        self.cells.fill(Self::EMPTY);
        self.all_numbers_mut().fill(f64::NAN);
    }

    /// Every cell, in the order of the model's signals.
    pub fn cells(&self) -> &[Value] {
        &self.cells
    }
}
