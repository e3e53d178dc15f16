//! Python's values as the cells of a log.

use phca::telemetry::Column;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDelta, PyFloat, PyInt, PyList, PyString};

/// Gives `take` a value's text, which is empty if the value stands for none.
pub fn with_text<T>(value: &Bound<'_, PyAny>, take: impl FnOnce(&str) -> T) -> PyResult<T> {
    if let Ok(text) = value.cast::<PyString>() {
        return Ok(take(text.to_str()?));
    }
    if value.is_none() || value.cast::<PyFloat>().is_ok_and(|number| number.value().is_nan()) {
        return Ok(take(""));
    }
    match value.str()?.to_str()? {
        // pandas's own missing values.
        "<NA>" | "NaT" => Ok(take("")),
        text => Ok(take(text)),
    }
}

/// A table's column: its name, what its numbers are, and its cells.
#[derive(FromPyObject)]
struct Listed<'py>(String, String, Bound<'py, PyList>);

/// The columns that `_logs.py` makes of a table.
pub fn columns(listed: &Bound<'_, PyAny>) -> PyResult<Vec<Column>> {
    let convert = |Listed(name, numbers, cells)| {
        let mut column = Column::new(name);
        let push = match numbers.as_str() {
            "seconds" => Column::push_seconds,
            "narrow" => |column: &mut Column, number: f64| column.push_f32(number as f32),
            _ => Column::push_number,
        };
        for value in &cells {
            if let Ok(number) = value.cast_exact::<PyFloat>() {
                push(&mut column, number.value());
            } else if let Ok(truth) = value.cast_exact::<PyBool>() {
                column.push_bool(truth.is_true());
            } else if let Ok(delta) = value.cast::<PyDelta>() {
                column.push_seconds(delta.call_method0("total_seconds")?.extract()?);
            } else if value.is_exact_instance_of::<PyInt>() {
                column.push_number(value.extract()?);
            } else {
                with_text(&value, |text| column.push_text(text))?;
            }
        }
        cells.py().check_signals().map(|()| column)
    };
    listed.extract::<Vec<Listed>>()?.into_iter().map(convert).collect()
}
