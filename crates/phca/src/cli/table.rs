//! The logs that commands write.

use std::borrow::Cow;
use std::path::Path;

use super::console;
use crate::model::SignalId;
use crate::{Error, Model, Result, Row};

/// CSV, written to a file or to standard output.
pub struct Table<'a> {
    writer: csv::Writer<console::Writer>,
    path: Option<&'a Path>,
}

impl<'a> Table<'a> {
    pub fn create(path: Option<&'a Path>, model: &Model) -> Result<Self> {
        Ok(Self { writer: csv::Writer::from_writer(console::Writer::create(path, model)?), path })
    }

    pub fn write<'b>(&mut self, cells: impl IntoIterator<Item = &'b str>) -> Result<()> {
        // A spreadsheet would run a name such as `=1+1`. Our reader drops the apostrophe again.
        let as_text = |cell: &'b str| match cell.starts_with(['=', '+', '-', '@', '\t', '\r']) {
            true if cell.parse::<f64>().is_err() => Cow::Owned(format!("'{cell}").into_bytes()),
            _ => Cow::Borrowed(cell.as_bytes()),
        };
        self.writer.write_record(cells.into_iter().map(as_text)).map_err(|error| {
            match error.kind() {
                csv::ErrorKind::Io(cause) => console::failed(self.path, cause),
                _ => Error::new(error.to_string()),
            }
        })
    }

    /// The first line of a log of these signals. One of the model's may itself be called `time`.
    pub fn write_header(&mut self, model: &Model, signals: &[SignalId]) -> Result<()> {
        let names = signals.iter().map(|&id| model.signals[id].name.as_str());
        self.write(model.signal("time").is_none().then_some("time").into_iter().chain(names))
    }

    pub fn write_row(
        &mut self,
        model: &Model,
        signals: &[SignalId],
        step: u64,
        row: &Row,
    ) -> Result<()> {
        let cells = signals.iter().map(|&id| {
            let values = model.values(model.signals[id].variable);
            match (model.signals[id].is_numeric(), row.get(id)) {
                (true, _) => row.number(id).map_or(Cow::Borrowed(""), |it| it.to_string().into()),
                (_, value) => value.map_or("", |value| &values[usize::from(value)]).into(),
            }
        });
        let cells: Vec<Cow<str>> = cells.collect();
        let time = model.signal("time").is_none().then(|| time(model, step));
        self.write(time.as_deref().into_iter().chain(cells.iter().map(|cell| &**cell)))
    }

    pub fn finish(self) -> Result<()> {
        let out = self.writer.into_inner().map_err(|error| error.into_error());
        out.and_then(console::Writer::finish).map_err(|cause| console::failed(self.path, &cause))
    }
}

/// A step's time: in seconds if the model has a period, without the noise of binary fractions.
fn time(model: &Model, step: u64) -> String {
    model.period.map_or_else(
        || step.to_string(),
        |period| {
            let seconds = step as f64 * period;
            format!("{seconds:.14e}").parse().unwrap_or(seconds).to_string()
        },
    )
}
