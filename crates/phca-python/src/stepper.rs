//! Estimators that are fed a row at a time.

use std::collections::HashSet;
use std::sync::{Mutex, PoisonError};

use phca::output::{Format, Printer};
use phca::telemetry::{Channel, Channels, Sample, Sampler};
use phca::{Estimator, Row, Status};
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyFloat, PyInt, PyString};

use crate::options::Keywords;
use crate::plan::Plan;
use crate::{LogWarning, raise};

/// The most unknown names that are remembered, so that an endless stream takes bounded memory.
const MAX_SKIPPED: usize = 10_000;

#[pyclass(module = "phca._native")]
pub struct Stepper {
    /// Never locked: PyO3 needs `Sync`, and its own borrow check keeps a second thread out.
    estimator: Mutex<Box<dyn Estimator>>,
    sampler: Sampler,
    row: Row,
    samples: Vec<Sample>,
    /// The last row's cells. Most rows have the same keys in the same order, and few new values.
    above: Vec<Cell>,
    skipped: HashSet<String>,
}

struct Cell {
    key: Py<PyAny>,
    channel: Option<Channel>,
    /// The latest value, if it was a string, and its sample.
    text: String,
    sample: Option<Sample>,
}

#[pymethods]
impl Stepper {
    #[new]
    fn new(
        command: &str,
        plan: &Plan,
        options: &Bound<'_, PyDict>,
        saved: Option<(Vec<u8>, Vec<u8>)>,
    ) -> PyResult<Self> {
        let keywords = Keywords::new(options)?;
        let method = keywords.method(command)?;
        keywords.finish(command)?;
        let start = || {
            let mut sampler = Sampler::new(plan.0.model());
            let (estimator, samples) = saved.unzip();
            samples.map(|saved| sampler.restore(&saved)).transpose()?;
            Ok(Self {
                estimator: Mutex::new(method.start(&plan.0, estimator.as_deref())?),
                sampler,
                row: Row::new(plan.0.model()),
                samples: Vec::new(),
                above: Vec::new(),
                skipped: HashSet::from(["time".to_owned()]),
            })
        };
        options.py().detach(start).map_err(raise)
    }

    /// Takes a row, and gives its step, its status and whether the diagnosis changed.
    fn step<'py>(
        &mut self,
        row: &Bound<'py, PyDict>,
    ) -> PyResult<(u64, Bound<'py, PyString>, bool)> {
        let py = row.py();
        self.samples.clear();
        for (place, (key, value)) in row.iter().enumerate() {
            if !self.above.get(place).is_some_and(|cell| key.is(&cell.key)) {
                let channel = self.channel(&key)?;
                let cell = Cell { key: key.unbind(), channel, text: String::new(), sample: None };
                match self.above.get_mut(place) {
                    Some(old) => *old = cell,
                    None => self.above.push(cell),
                }
            }
            self.samples.extend(self.above[place].read(self.sampler.channels(), &value)?);
        }
        let update = py.detach(|| {
            self.sampler.row(&self.samples, &mut self.row);
            self.estimator.get_mut().unwrap_or_else(PoisonError::into_inner).step(&self.row)
        });
        let update = update.map_err(raise)?;
        let status = match update.status {
            Status::Explained => pyo3::intern!(py, "explained"),
            Status::Unexplained => pyo3::intern!(py, "unexplained"),
        };
        Ok((update.step, status.clone(), update.changed))
    }

    fn report(&mut self, py: Python<'_>) -> String {
        py.detach(|| Printer::new(Format::Json).render(&self.estimator().report()))
    }

    fn save(&mut self, py: Python<'_>) -> (Vec<u8>, Vec<u8>) {
        py.detach(|| (self.estimator().save(), self.sampler.save()))
    }
}

impl Stepper {
    fn estimator(&mut self) -> &mut dyn Estimator {
        &mut **self.estimator.get_mut().unwrap_or_else(PoisonError::into_inner)
    }

    /// A key's channel. One that has none gets a warning, the first time.
    fn channel(&mut self, key: &Bound<'_, PyAny>) -> PyResult<Option<Channel>> {
        let (py, name) = (key.py(), key.str()?);
        let name = name.to_str()?;
        let channel = self.sampler.channels().find(name);
        if channel.is_none() && self.skipped.len() < MAX_SKIPPED && !self.skipped.contains(name) {
            let message = format!("skipped, matching no signal: {key:?}");
            let warning = (message, py.get_type::<LogWarning>(), 2);
            py.import("warnings")?.call_method1("warn", warning)?;
            self.skipped.insert(name.into());
        }
        Ok(channel)
    }
}

impl Cell {
    #[inline]
    fn read(&mut self, channels: &Channels, value: &Bound<'_, PyAny>) -> PyResult<Option<Sample>> {
        let Some(channel) = self.channel.filter(|_| !value.is_none()) else { return Ok(None) };
        let sample = if let Ok(text) = value.cast_exact::<PyString>() {
            let text = text.to_str()?;
            if text != self.text {
                self.sample = channels.text(channel, text).map_err(raise)?;
                text.clone_into(&mut self.text);
            }
            Ok(self.sample)
        } else if let Ok(number) = value.cast_exact::<PyFloat>() {
            channels.number(channel, number.value())
        } else if value.is_exact_instance_of::<PyInt>() {
            channels.number(channel, value.extract()?)
        } else if let Ok(truth) = value.cast_exact::<PyBool>() {
            channels.text(channel, if truth.is_true() { "true" } else { "false" })
        } else if let Ok(text) = value.cast::<PyString>() {
            channels.text(channel, text.to_str()?)
        } else {
            // As a CSV writer would put it, which covers NumPy's scalars and pandas's NA.
            let text = value.str()?;
            channels.text(channel, Some(text.to_str()?).filter(|&t| t != "<NA>").unwrap_or(""))
        };
        sample.map_err(raise)
    }
}
