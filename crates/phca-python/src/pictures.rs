//! A model's drawing, and a run's page.

use std::path::PathBuf;

use phca::analysis::Recording;
use phca::picture::{self, View};
use phca::telemetry::Log;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::batch::Source;
use crate::options::Keywords;
use crate::plan::Plan;
use crate::{raise, worker};

/// The SVG of `phca draw`.
#[pyfunction]
pub fn draw(py: Python<'_>, plan: &Plan, component: Option<String>) -> PyResult<String> {
    let (plan, view) = (plan.0.clone(), component.map_or(View::Model, View::Component));
    worker::run(py, move |_| picture::draw(&plan, &view))?.map_err(raise)
}

/// The HTML of `phca report`, and the notes on the log.
#[pyfunction]
pub fn report(
    plan: &Plan,
    sources: Vec<Source>,
    options: &Bound<'_, PyDict>,
) -> PyResult<(String, Vec<String>)> {
    let keywords = Keywords::new(options)?;
    let (tracking, reading) = (keywords.tracking()?, keywords.reading()?);
    keywords.finish("report")?;
    let plan = plan.0.clone();
    let page = worker::run(options.py(), move |_| {
        let names: Vec<_> = sources.iter().map(Source::name).collect();
        let mut recording = Recording::new(plan.model(), names.join(", "));
        let mut log =
            Log::open(&Recording::probed(plan.model()), Source::open_all(sources)?, &reading)?;
        recording.read(&mut log, usize::MAX)?;
        Ok((picture::report(&plan, &recording, &tracking)?, recording.notes))
    });
    page?.map_err(raise)
}

/// Writes a drawing or a page. A failure is an `OSError`, and leaves any old file as it was.
#[pyfunction]
pub fn save_text(py: Python<'_>, path: PathBuf, text: &str) -> PyResult<()> {
    picture::check_name(&path, if text.starts_with("<svg") { "svg" } else { "html" })
        .map_err(raise)?;
    py.detach(|| phca::store::file::write(&path, text.as_bytes())).map_err(|error| {
        match error.kind() {
            phca::ErrorKind::Io(kind) => std::io::Error::new(kind, error).into(),
            _ => raise(error),
        }
    })
}
