//! Python's values as the cells of a log.

use std::io;

use pyo3::prelude::*;
use pyo3::types::{PyFloat, PyList, PyString};

/// How many rows are taken from a column at once, so that wide frames do not miss the cache.
const BLOCK: usize = 32;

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
    // The writer is quickest on whole records that fit its buffer.
    let mut writer = csv::WriterBuilder::new().buffer_capacity(1 << 18).from_writer(Vec::new());
    writer.write_record(header).map_err(io::Error::from)?;
    let rows = columns.first().map_or(0, |first| first.len());
    let (mut records, mut cell) = (vec![csv::ByteRecord::new(); BLOCK], String::new());
    for start in (0..rows).step_by(BLOCK) {
        records.truncate(rows - start);
        for column in &columns {
            // Most cells are the very object that is above them.
            let mut above = None;
            for (row, record) in (start..).zip(&mut records) {
                let value = column.get_item(row)?;
                if !above.as_ref().is_some_and(|above| value.is(above)) {
                    with_text(&value, |text| text.clone_into(&mut cell))?;
                    above = Some(value);
                }
                record.push_field(cell.as_bytes());
            }
        }
        for record in &mut records {
            writer.write_byte_record(record).map_err(io::Error::from)?;
            record.clear();
        }
        columns[0].py().check_signals()?;
    }
    Ok(writer.into_inner().map_err(|error| error.into_error())?)
}
