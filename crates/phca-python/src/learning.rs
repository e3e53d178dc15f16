//! Fitting, evaluating, and rows as a model reads them.

use std::path::PathBuf;

use phca::learning::{self, Example, Label, Validation};
use phca::output::{Cell, RowView};
use phca::telemetry::{Log, LogSource, ReadOptions};
use phca::{Error, Row};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::batch::Source;
use crate::options::Keywords;
use crate::plan::Plan;
use crate::{raise, worker};

/// A log, with each label's fault, start and end.
type Run = (Source, Vec<(String, String, String)>);

fn reading(options: &Bound<'_, PyDict>, command: &str) -> PyResult<ReadOptions> {
    let keywords = Keywords::new(options)?;
    let reading = keywords.reading()?;
    keywords.finish(command).map(|()| reading)
}

/// The runs, each with any labels that the file has for it. With no runs, the file's own.
fn examples<'a>(
    runs: &'a [Run],
    labels: Option<PathBuf>,
    options: &ReadOptions,
) -> phca::Result<Vec<Example<'a>>> {
    let example = |(source, labels): &'a Run| {
        let mut example = Example::new(source.name(), move || match source {
            Source::Memory(name, bytes) => Ok(LogSource::bytes(name, bytes)),
            Source::Table(name, columns) => Ok(LogSource::table(name, columns.clone())),
            Source::File(path) => LogSource::open(path),
        });
        let label = |(fault, from, until)| Label { fault, from, until, place: None };
        example.labels = labels.iter().cloned().map(label).collect();
        example
    };
    let mut examples: Vec<_> = runs.iter().map(example).collect();
    for (path, listed) in labels.map(learning::read_labels).transpose()?.unwrap_or_default() {
        let is_same = |run: &Run| matches!(&run.0, Source::File(own) if phca::store::file::is_same(own, &path));
        match runs.iter().position(is_same) {
            Some(at) => examples[at].labels.extend(listed.labels),
            None if runs.is_empty() => {
                let mut example = Example::file(path);
                (example.name, example.labels) = (listed.name, listed.labels);
                examples.push(example);
            }
            None => {}
        }
    }
    examples.iter_mut().for_each(|example| example.options = options.clone());
    Ok(examples)
}

/// The fitted model and its text, with the JSON and the text of `phca fit`.
#[pyfunction]
pub fn fit(
    plan: &Plan,
    runs: Vec<Run>,
    labels: Option<PathBuf>,
    options: &Bound<'_, PyDict>,
) -> PyResult<(Plan, String, String, String)> {
    let (plan, reading) = (plan.0.clone(), reading(options, "fit")?);
    let fitted = worker::run(options.py(), move |_| {
        let fitted = learning::fit(plan.model(), &examples(&runs, labels, &reading)?)?;
        let (json, summary) = (serde_json::json!(fitted).to_string(), fitted.to_string());
        Ok((Plan(phca::Plan::compile(fitted.model)?), fitted.text, json, summary))
    });
    fitted?.map_err(raise)
}

/// The JSON and the text of `phca evaluate`.
#[pyfunction]
pub fn evaluate(
    plan: &Plan,
    runs: Vec<Run>,
    labels: Option<PathBuf>,
    folds: Option<usize>,
    fit_first: Option<usize>,
    options: &Bound<'_, PyDict>,
) -> PyResult<(String, String)> {
    let (plan, reading) = (plan.0.clone(), reading(options, "evaluate")?);
    let validation = folds.map(Validation::Folds).or(fit_first.map(Validation::FirstRows));
    let evaluation = worker::run(options.py(), move |_| {
        let examples = examples(&runs, labels, &reading)?;
        let evaluation = learning::evaluate(&plan, &examples, validation.unwrap_or_default())?;
        Ok((serde_json::json!(evaluation).to_string(), evaluation.to_string()))
    });
    evaluation?.map_err(raise)
}

#[derive(IntoPyObject)]
pub enum Shown {
    Number(f64),
    Text(String),
}

type Columns = Vec<(String, Vec<Option<Shown>>)>;

/// The columns of `phca rows` from the time on, and the notes on the log.
#[pyfunction]
pub fn rows(
    plan: &Plan,
    sources: Vec<Source>,
    only: Vec<String>,
    options: &Bound<'_, PyDict>,
) -> PyResult<(Columns, Vec<String>)> {
    let (plan, reading) = (plan.0.clone(), reading(options, "rows")?);
    let rows = worker::run(options.py(), move |abandoned| {
        let view = RowView::new(plan.model(), &only)?;
        let mut log = Log::open(view.model(), Source::open_all(sources)?, &reading)?;
        let names = ["time"].into_iter().chain(view.names());
        let mut columns: Columns = names.map(|name| (name.into(), Vec::new())).collect();
        let mut row = Row::new(view.model());
        while log.read(&mut row)? {
            if abandoned.is_set() {
                return Err(Error::new("the run was interrupted"));
            }
            let time = match log.stamp().time.as_str() {
                "" => Cell::Empty,
                time => time.parse().map_or(Cell::Value(time), Cell::Number),
            };
            for ((_, cells), cell) in
                columns.iter_mut().zip([time].into_iter().chain(view.cells(&row)))
            {
                cells.push(match cell {
                    Cell::Empty => None,
                    Cell::Value(name) => Some(Shown::Text(name.into())),
                    Cell::Number(number) => Some(Shown::Number(number)),
                });
            }
        }
        Ok((columns, log.take_notes()))
    });
    rows?.map_err(raise)
}
