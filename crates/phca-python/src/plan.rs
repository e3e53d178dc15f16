//! Compiled models.

use std::path::PathBuf;

use phca::choice::Choice;
use phca::model::{Signal, SignalKind};
use phca::{Diagnostic, Model, Scoring, language, store};
use pyo3::prelude::*;

use crate::options::choice;
use crate::{raise, worker};

#[pyclass(frozen, module = "phca._native")]
pub struct Plan(pub phca::Plan);

impl Plan {
    fn make(
        py: Python<'_>,
        scoring: Option<String>,
        make: impl FnOnce(Option<Scoring>) -> phca::Result<phca::Plan> + Send + 'static,
    ) -> PyResult<Self> {
        let scoring = choice("scoring", scoring)?;
        worker::run(py, move |_| make(scoring))?.map(Self).map_err(raise)
    }
}

#[pymethods]
impl Plan {
    #[staticmethod]
    fn load(py: Python<'_>, path: PathBuf, scoring: Option<String>) -> PyResult<Self> {
        Self::make(py, scoring, |scoring| store::load(path, scoring))
    }

    #[staticmethod]
    fn parse(py: Python<'_>, text: String, scoring: Option<String>) -> PyResult<Self> {
        Self::make(py, scoring, move |scoring| {
            let mut model = language::parse("<text>", &text)?;
            model.scoring = scoring.unwrap_or(model.scoring);
            phca::Plan::compile(model)
        })
    }

    #[new]
    fn from_bytes(py: Python<'_>, bytes: Vec<u8>) -> PyResult<Self> {
        Self::make(py, None, move |_| store::plan::from_bytes("<pickle>", &bytes))
    }

    fn __getnewargs__(&self, py: Python<'_>) -> (Vec<u8>,) {
        (py.detach(|| store::plan::to_bytes(&self.0)),)
    }

    fn __eq__(&self, other: &Self) -> bool {
        self.0.model() == other.0.model()
    }

    fn rescored(&self, py: Python<'_>, scoring: String) -> PyResult<Self> {
        let plan = self.0.clone();
        Self::make(py, Some(scoring), move |scoring| plan.with_scoring(scoring.unwrap_or_default()))
    }

    fn with_constants(&self, py: Python<'_>, values: Vec<(String, String)>) -> PyResult<Self> {
        let plan = self.0.clone();
        Self::make(py, None, move |_| {
            phca::Plan::compile(language::with_constants(plan.model(), &values)?)
        })
    }

    fn save(&self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        py.detach(|| store::plan::write(&self.0, &path)).map_err(raise)
    }

    fn name(&self) -> &str {
        self.0.model().sources.first().map_or("", |source| &source.name)
    }

    fn scoring(&self) -> String {
        self.0.model().scoring.word().into()
    }

    /// The commands, or else the readings, each with its values. A number has none.
    fn signals(&self, commands: bool) -> Vec<(&str, &[String])> {
        let model = self.0.model();
        let wanted = model
            .signals
            .iter()
            .filter(|signal| matches!(signal.kind, SignalKind::Command { .. }) == commands);
        let values =
            |signal: &Signal| if signal.is_numeric() { &[] } else { model.values(signal.variable) };
        wanted.map(|signal| (&*signal.name, values(signal))).collect()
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
