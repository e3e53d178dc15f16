//! A whole log in memory, kept as its changes.

use crate::model::{Quantity, SignalId, SignalKind, Value};
use crate::telemetry::Log;
use crate::{ErrorKind, Model, Place, Plan, Result, Row};

/// Something that varies with the step: each value, with the step from which it holds.
#[derive(Debug, Clone, Default)]
pub(crate) struct Trace<T>(pub Vec<(usize, T)>);

impl<T: PartialEq> Trace<T> {
    /// Gives it this value from a step on.
    pub fn set(&mut self, step: usize, value: T) {
        while self.0.pop_if(|last| last.0 >= step).is_some() {}
        if self.0.last().is_none_or(|last| last.1 != value) {
            self.0.push((step, value));
        }
    }

    pub fn at(&self, step: usize) -> Option<&T> {
        self.0[..self.0.partition_point(|change| change.0 <= step)].last().map(|change| &change.1)
    }
}

/// The readings that are given by bands, in the order of their probes.
pub(crate) fn banded(model: &Model) -> impl Iterator<Item = SignalId> + '_ {
    (0..model.signals.len()).filter(|&id| {
        let signal = &model.signals[id];
        !signal.sampling.bands.is_empty() && matches!(signal.kind, SignalKind::Reading { .. })
    })
}

/// Copies a row that may have probes into one that has none, and gives the probes' numbers.
pub(crate) fn narrow<'a>(probed: &'a Row, row: &mut Row) -> &'a [f64] {
    (0..row.cells().len()).for_each(|signal| row.set(signal, probed.get(signal)));
    let (own, probes) = probed.all_numbers().split_at(row.all_numbers().len());
    row.all_numbers_mut().copy_from_slice(own);
    probes
}

/// A whole log in memory, with its rows' times. Explaining a run reads the log several times.
#[derive(Debug, Clone)]
pub struct Recording {
    /// What the run is called in a report.
    pub name: String,
    /// The notes from reading the log, such as that a column was skipped.
    pub notes: Vec<String>,
    pub(crate) signals: Vec<Trace<Value>>,
    pub(crate) times: Vec<String>,
    pub(crate) last: Row,
    /// Each row's numbers in turn.
    numbers: Vec<f64>,
    /// Likewise, those of its banded readings, if the rows have them.
    probes: Vec<f64>,
}

impl Recording {
    /// A run of a model, with no rows yet.
    pub fn new(model: &Model, name: impl Into<String>) -> Self {
        let (signals, last) = (vec![Trace::default(); model.signals.len()], Row::new(model));
        Self {
            name: name.into(),
            notes: Vec::new(),
            signals,
            times: Vec::new(),
            last,
            numbers: Vec::new(),
            probes: Vec::new(),
        }
    }

    /// A copy of a model whose rows also have the number behind each banded reading. Open a log
    /// with it, and a recording of the model itself keeps those numbers for the page to plot.
    pub fn probed(model: &Model) -> Model {
        let mut probed = model.clone();
        for signal in banded(model).map(|id| &model.signals[id]) {
            let column = || Quantity::Column(signal.name.clone());
            probed.add_probe(
                signal.sampling.source.clone().unwrap_or_else(column),
                signal.sampling.hold,
            );
        }
        probed
    }

    /// Adds a row, with its time as the log writes it, which may be empty.
    ///
    /// # Panics
    /// If the row is another model's.
    pub fn push(&mut self, row: &Row, time: &str) {
        let extra = |size: fn(&Row) -> usize| size(row).checked_sub(size(&self.last));
        let probes = extra(|row| row.cells().len());
        let is_probed = probes > Some(0) && probes == extra(|row| row.all_numbers().len());
        assert!(is_probed || row.has_room_of(&self.last), "the row is another model's");
        for (signal, trace) in self.signals.iter_mut().enumerate() {
            if row.cells()[signal] != self.last.cells()[signal] {
                trace.set(self.times.len(), row.cells()[signal]);
            }
        }
        self.probes.extend_from_slice(narrow(row, &mut self.last));
        self.numbers.extend_from_slice(self.last.all_numbers());
        self.times.push(time.into());
    }

    /// Adds a log's rows, until it ends or there are `most`.
    pub fn read(&mut self, log: &mut Log, most: usize) -> Result<()> {
        let mut row = self.last.clone();
        while self.len() < most {
            let more = log.read(&mut row);
            self.notes.extend(log.take_notes());
            if !more? {
                break;
            }
            self.push(&row, &log.stamp().time);
        }
        Ok(())
    }

    /// How many rows there are.
    pub fn len(&self) -> usize {
        self.times.len()
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.times.is_empty()
    }

    /// Refuses a run that has no rows, or is not this plan's.
    pub(crate) fn check(&self, plan: &Plan) -> Result<()> {
        if self.is_empty() {
            return Err(ErrorKind::Log.error("the log has no rows").at(Place::file(&self.name)));
        }
        plan.check_row(&self.last)
    }

    pub(crate) fn get(&self, step: usize, signal: SignalId) -> Option<Value> {
        self.signals[signal].at(step).copied().filter(|&value| value != Row::EMPTY)
    }

    /// One step's row.
    pub(crate) fn row(&self, step: usize) -> Row {
        let mut row = self.last.clone();
        (0..self.signals.len()).for_each(|signal| row.set(signal, self.get(step, signal)));
        self.put_numbers(step, &mut row);
        row
    }

    /// The numbers of a step's banded readings. There are none unless every row had them.
    pub(crate) fn probes(&self, step: usize, count: usize) -> &[f64] {
        let is_whole = self.probes.len() == count * self.len();
        if is_whole { &self.probes[step * count..][..count] } else { &[] }
    }

    fn put_numbers(&self, step: usize, row: &mut Row) {
        let width = row.all_numbers().len();
        row.all_numbers_mut().copy_from_slice(&self.numbers[step * width..][..width]);
    }

    pub(crate) fn time(&self, step: usize) -> Option<String> {
        Some(self.times[step].clone()).filter(|time| !time.is_empty())
    }

    /// Shows each of these steps' rows to `visit`.
    pub(crate) fn replay(
        &self,
        steps: std::ops::Range<usize>,
        mut visit: impl FnMut(usize, &Row) -> Result<()>,
    ) -> Result<()> {
        let mut row = self.last.clone();
        row.clear();
        let mut rests: Vec<_> = self.signals.iter().map(|trace| &trace.0[..]).collect();
        let mut due = vec![0; rests.len()];
        for step in steps {
            for (signal, due) in due.iter_mut().enumerate().filter(|(_, due)| **due <= step) {
                let rest = &mut rests[signal];
                while let Some((_, value)) = rest.first().filter(|change| change.0 <= step) {
                    row.set(signal, Some(*value));
                    *rest = &rest[1..];
                }
                *due = rest.first().map_or(usize::MAX, |change| change.0);
            }
            self.put_numbers(step, &mut row);
            visit(step, &row)?;
        }
        Ok(())
    }
}
