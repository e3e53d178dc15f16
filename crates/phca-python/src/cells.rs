//! Python's values as the cells of a log.

use std::io;

use pyo3::prelude::*;
use pyo3::types::{PyFloat, PyList, PyString};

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

/// Columns of one length as CSV. pandas's own writer would take about as long as tracking does.
#[pyfunction]
pub fn to_csv(header: Vec<String>, columns: Vec<Bound<'_, PyList>>) -> PyResult<Vec<u8>> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record(header).map_err(io::Error::from)?;
    if let Some(first) = columns.first() {
        for row in 0..first.len() {
            first.py().check_signals()?;
            for column in &columns {
                let written = with_text(&column.get_item(row)?, |text| writer.write_field(text))?;
                written.map_err(io::Error::from)?;
            }
            writer.write_record(None::<&str>).map_err(io::Error::from)?;
        }
    }
    Ok(writer.into_inner().map_err(|error| error.into_error())?)
}
