//! Compiled models.

use std::path::PathBuf;

use phca::model::SignalKind;
use phca::{Diagnostic, Model, language, store};
use pyo3::prelude::*;

use crate::options::{choice, word_for};
use crate::{raise, worker};

#[pyclass(frozen, module = "phca._native")]
pub struct Plan(pub phca::Plan);

impl Plan {
    fn compile(
        py: Python<'_>,
        scoring: Option<String>,
        read: impl FnOnce() -> phca::Result<Model> + Send + 'static,
    ) -> PyResult<Self> {
        let scoring = choice("scoring", scoring)?;
        let plan = worker::run(py, move |_| {
            let model = read()?;
            phca::Plan::compile(Model { scoring: scoring.unwrap_or(model.scoring), ..model })
        })?;
        plan.map(Self).map_err(raise)
    }
}

#[pymethods]
impl Plan {
    #[staticmethod]
    fn load(py: Python<'_>, path: PathBuf, scoring: Option<String>) -> PyResult<Self> {
        Self::compile(py, scoring, || store::read_model(path))
    }

    #[staticmethod]
    fn parse(py: Python<'_>, text: String, scoring: Option<String>) -> PyResult<Self> {
        Self::compile(py, scoring, move || language::parse("<text>", &text))
    }

    #[new]
    fn from_bytes(py: Python<'_>, bytes: Vec<u8>) -> PyResult<Self> {
        Self::compile(py, None, move || store::plan::from_bytes("<pickle>", &bytes))
    }

    fn __getnewargs__(&self, py: Python<'_>) -> (Vec<u8>,) {
        (py.detach(|| store::plan::to_bytes(self.0.model())),)
    }

    fn __eq__(&self, other: &Self) -> bool {
        self.0.model() == other.0.model()
    }

    fn rescored(&self, py: Python<'_>, scoring: String) -> PyResult<Self> {
        let plan = self.0.clone();
        Self::compile(py, Some(scoring), move || Ok(plan.model().clone()))
    }

    fn save(&self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        py.detach(|| store::plan::write(self.0.model(), &path)).map_err(raise)
    }

    fn name(&self) -> &str {
        self.0.model().sources.first().map_or("", |source| &source.name)
    }

    fn scoring(&self) -> String {
        word_for(&self.0.model().scoring)
    }

    /// The commands, or else the readings, each with its values.
    fn signals(&self, commands: bool) -> Vec<(&str, &[String])> {
        let model = self.0.model();
        let wanted = model
            .signals
            .iter()
            .filter(|signal| matches!(signal.kind, SignalKind::Command { .. }) == commands);
        wanted.map(|signal| (&*signal.name, model.values(signal.variable))).collect()
    }

    fn faults(&self) -> Vec<&str> {
        let locations = self.0.model().locations.iter();
        locations.filter(|at| at.fault && !at.generated).map(|fault| &*fault.name).collect()
    }

    fn warnings(&self) -> Vec<String> {
        let Model { warnings, sources, .. } = self.0.model();
        warnings.chunks(1).map(|warning| Diagnostic::render(warning, sources)).collect()
    }
}
