//! The readings taken and the commands sent at one step.

use serde::{Deserialize, Serialize};

use super::{Model, SignalId, Value};

/// One step of a log: a value or nothing for each of a model's signals.
///
/// A value is an index into its type. To fill rows from names or numbers, use a
/// `telemetry::Sampler`.
///
/// ```
/// # mod phca { pub use {phca_language::*, phca_model::*}; }
/// let model = phca::language::parse("tank.phca", "type Level = low | high; observe level: Level;")?;
/// let (level, mut row) = (model.signal("level").unwrap(), phca::Row::new(&model));
/// assert_eq!(row.get(level), None);
/// row.set(level, Some(1)); // high
/// # Ok::<(), phca::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Row {
    cells: Vec<Value>,
}

impl Row {
    /// What [`Row::cells`] holds for a signal with no value. No type has so many values.
    pub const EMPTY: Value = Value::MAX;

    /// A row in which nothing is read or sent.
    pub fn new(model: &Model) -> Self {
        Self { cells: vec![Self::EMPTY; model.signals.len()] }
    }

    /// A signal's value. It panics if there is no such signal.
    #[inline]
    pub fn get(&self, signal: SignalId) -> Option<Value> {
        Some(self.cells[signal]).filter(|&cell| cell != Self::EMPTY)
    }

    /// Sets or empties a signal's cell. It panics if there is no such signal.
    #[inline]
    pub fn set(&mut self, signal: SignalId, value: Option<Value>) {
        self.cells[signal] = value.unwrap_or(Self::EMPTY);
    }

    /// Empties every cell.
    pub fn clear(&mut self) {
        self.cells.fill(Self::EMPTY);
    }

    /// Every cell, in the order of the model's signals.
    pub fn cells(&self) -> &[Value] {
        &self.cells
    }
}
