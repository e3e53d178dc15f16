//! The commands that restore a plant, as the command's JSON.

use phca::Error;
use phca::recovery::{self, Recovery};
use phca::telemetry::Log;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::batch::Source;
use crate::options::Keywords;
use crate::plan::Plan;
use crate::{raise, worker};

/// Runs `recover` after the sources, if there are any. Gives the answer, and the notes on the log.
#[pyfunction]
pub fn recover(
    plan: &Plan,
    sources: Option<Vec<Source>>,
    options: &Bound<'_, PyDict>,
) -> PyResult<(String, Vec<String>)> {
    let keywords = Keywords::new(options)?;
    let (asked, reading) = (keywords.recovering()?, keywords.reading()?);
    keywords.finish("recover")?;
    let plan = plan.0.clone();
    let answer = worker::run(options.py(), move |_| {
        let mut notes = Vec::new();
        let recovery = match sources {
            None => recovery::recover(&plan, None, &asked)?,
            Some(sources) => {
                let log = Log::open(plan.model(), Source::open_all(sources)?, &reading)?;
                recovery::recover_after(&plan, log, &asked, |_| {}, |note| notes.push(note))?
            }
        };
        Ok((recovery::to_json(&recovery), notes))
    });
    answer?.map_err(raise)
}

/// A recovery's JSON as the command's text.
#[pyfunction]
pub fn procedure(line: &str) -> PyResult<String> {
    let recovery = serde_json::from_str::<Recovery>(line);
    recovery.map(|own| own.to_string()).map_err(|cause| raise(Error::new(cause.to_string())))
}
