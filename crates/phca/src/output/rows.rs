//! Rows as a model reads them, with the numbers that its formulas give.

use crate::error::suggestion;
use crate::model::{Quantity, SignalId, Value};
use crate::{ErrorKind, Model, Result, Row};

/// The columns in which rows are shown. Read the log with [`RowView::model`].
///
/// | for | columns |
/// |---|---|
/// | A discrete signal | `NAME`, and if it has `bands`, `NAME.number` |
/// | A numeric reading | `NAME`, then the `NAME.expected` center and the `NAME.residual` in spreads, under the healthy case that fits best |
/// | A named number of the file | `NAME` |
#[derive(Debug, Clone)]
pub struct RowView {
    model: Model,
    columns: Vec<(String, Column)>,
}

#[derive(Debug, Clone)]
enum Column {
    Value(SignalId),
    Number(SignalId),
    /// Each with the cases to choose from.
    Expected(SignalId, Vec<Value>),
    Residual(SignalId, Vec<Value>),
}

/// What one column has in one row.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Cell<'a> {
    /// Nothing was read, sent or worked out.
    Empty,
    /// A value's name.
    Value(&'a str),
    /// A number.
    Number(f64),
}

impl RowView {
    /// The columns of the signals and named numbers in `only`, or of all if it is empty.
    pub fn new(model: &Model, only: &[String]) -> Result<Self> {
        let names =
            || model.signals.iter().map(|it| &it.name).chain(model.formulas.iter().map(|it| &it.0));
        if let Some(name) = only.iter().find(|name| names().all(|own| own != *name)) {
            let near = suggestion(name, names());
            return Err(
                ErrorKind::Usage.error(format!("`{name}` is no signal or named number{near}"))
            );
        }
        let is_shown = |name: &String| only.is_empty() || only.contains(name);
        let (mut probed, mut columns) = (model.clone(), Vec::new());
        for (id, signal) in model.signals.iter().enumerate().filter(|(_, it)| is_shown(&it.name)) {
            let (name, sampling) = (&signal.name, &signal.sampling);
            columns.push((
                name.clone(),
                if signal.is_numeric() { Column::Number(id) } else { Column::Value(id) },
            ));
            if !sampling.bands.is_empty() {
                let source =
                    sampling.source.clone().unwrap_or_else(|| Quantity::Column(name.clone()));
                columns.push((
                    format!("{name}.number"),
                    Column::Number(probed.add_probe(source, sampling.hold)),
                ));
            }
            let healthy: Vec<Value> =
                (0..).zip(model.healthy_cases(id)).filter(|it| it.1).map(|it| it.0).collect();
            if !healthy.is_empty() {
                columns.push((format!("{name}.expected"), Column::Expected(id, healthy.clone())));
                columns.push((format!("{name}.residual"), Column::Residual(id, healthy)));
            }
        }
        for (name, formula) in model.formulas.iter().filter(|(name, _)| is_shown(name)) {
            columns.push((name.clone(), Column::Number(probed.add_probe(formula.clone(), None))));
        }
        Ok(Self { model: probed, columns })
    }

    /// The model, with what it takes to keep those numbers in its rows.
    pub fn model(&self) -> &Model {
        &self.model
    }

    /// The columns' names.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.columns.iter().map(|(name, _)| name.as_str())
    }

    /// A row's cells, one for each column.
    pub fn cells<'a>(&'a self, row: &'a Row) -> impl Iterator<Item = Cell<'a>> {
        let expected = move |signal: SignalId, cases: &[Value]| {
            let weight =
                |case: &Value| row.weights(signal).get(usize::from(*case)).copied().unwrap_or(0.0);
            let off = |case: &Value| {
                row.expected(signal, *case)
                    .zip(row.number(signal))
                    .map_or(0.0, |((center, spread), x)| (x - center).abs() / spread)
            };
            let best = cases
                .iter()
                .min_by(|a, b| weight(b).total_cmp(&weight(a)).then(off(a).total_cmp(&off(b))));
            row.expected(signal, *best?)
        };
        let cell = move |column: &Column| {
            Some(match *column {
                Column::Value(id) => Cell::Value(
                    &self.model.values(self.model.signals[id].variable)[usize::from(row.get(id)?)],
                ),
                Column::Number(id) => Cell::Number(row.number(id)?),
                Column::Expected(id, ref cases) => Cell::Number(expected(id, cases)?.0),
                Column::Residual(id, ref cases) => {
                    let (center, spread) = expected(id, cases)?;
                    Cell::Number((row.number(id)? - center) / spread)
                }
            })
        };
        self.columns.iter().map(move |(_, column)| cell(column).unwrap_or(Cell::Empty))
    }
}
