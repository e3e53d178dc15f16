//! Whole logs: they go in, and the command's JSON lines come out.

use std::path::PathBuf;

use phca::output::{Format, Monitor, Printer};
use phca::run::{Event, Run};
use phca::telemetry::{Column, Log, LogSource};
use phca::{Error, Report};
use pyo3::prelude::*;
use pyo3::pybacked::{PyBackedBytes, PyBackedStr};
use pyo3::types::PyDict;
use serde_json::Value;

use crate::options::Keywords;
use crate::plan::Plan;
use crate::raise;
use crate::worker;

#[derive(FromPyObject)]
pub enum Source {
    Memory(String, PyBackedBytes),
    Table(String, #[pyo3(from_py_with = crate::cells::columns)] Vec<Column>),
    File(PathBuf),
}

/// What a run had to say, even if it then failed.
#[derive(Default, IntoPyObject)]
pub struct Outcome {
    lines: Vec<String>,
    notes: Vec<String>,
    error: Option<String>,
}

/// Runs `track` or `belief` over the sources, merged by time.
#[pyfunction]
pub fn follow(
    command: &str,
    plan: &Plan,
    sources: Vec<Source>,
    options: &Bound<'_, PyDict>,
) -> PyResult<Outcome> {
    let keywords = Keywords::new(options)?;
    let (method, reading) = (keywords.method(command)?, keywords.reading()?);
    let reporting = keywords.choice("report")?.unwrap_or_default();
    keywords.finish(command)?;
    let plan = plan.0.clone();
    worker::run(options.py(), move |abandoned| {
        let mut outcome = Outcome::default();
        let run = || {
            let log = Log::open(plan.model(), Source::open_all(sources)?, &reading)?;
            let monitor = Monitor::new(method.start(&plan, None)?, reporting).with_tests(&plan);
            let printer = Printer::new(Format::Json);
            Run { log, monitor, printer }.follow(plan.model(), |event, _| {
                match event {
                    Event::Note(note) => outcome.notes.push(note),
                    Event::Report(line) => outcome.lines.push(line),
                    _ if abandoned.is_set() => return Err(Error::new("the run was interrupted")),
                    _ => {}
                }
                Ok(())
            })
        };
        outcome.error = run().err().map(|error| error.to_string());
        outcome
    })
}

impl Source {
    pub fn name(&self) -> String {
        match self {
            Self::Memory(name, _) | Self::Table(name, _) => name.clone(),
            Self::File(path) => path.display().to_string(),
        }
    }

    pub fn open_all(sources: Vec<Self>) -> phca::Result<Vec<LogSource<'static>>> {
        let open = |source| match source {
            Self::Memory(name, bytes) => Ok(LogSource::bytes(name, bytes)),
            Self::Table(name, columns) => Ok(LogSource::table(name, columns)),
            Self::File(path) => LogSource::open(path),
        };
        sources.into_iter().map(open).collect()
    }
}

/// JSON lines as the command's text. Only the times of these reports are known.
#[pyfunction]
pub fn text(py: Python<'_>, lines: Vec<PyBackedStr>) -> PyResult<String> {
    let (mut printer, mut next_step) = (Printer::new(Format::Text), u64::MAX);
    let render = |line: &PyBackedStr| {
        let line: Value = serde_json::from_str(line)?;
        let time = match &line["time"] {
            Value::Number(number) => number.to_string(),
            other => other.as_str().unwrap_or_default().into(),
        };
        let report: Report = serde_json::from_value(line)?;
        if report.step < next_step {
            printer = Printer::new(Format::Text);
        }
        (next_step..report.step).for_each(|_| printer.stamp(""));
        printer.stamp(&time);
        next_step = report.step + 1;
        Ok(printer.render(&report))
    };
    let text = py.detach(|| lines.iter().map(render).collect::<serde_json::Result<_>>());
    text.map_err(|cause| raise(Error::new(cause.to_string())))
}
