//! Estimators that are fed a row at a time.

use std::collections::HashSet;
use std::sync::{Mutex, PoisonError};

use phca::output::{Format, Printer};
use phca::recovery::{recover, to_json};
use phca::telemetry::{Channel, Channels, Sample, Sampler};
use phca::{Estimator, Row, Status};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyFloat, PyInt, PyString};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::cells::with_text;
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
    /// Each channel's last string, since most cells repeat the one above.
    above: Vec<Cell>,
    /// Channels by the address of a key, since rows nearly always share their keys' objects.
    by_address: FxHashMap<usize, Channel>,
    /// Each channel's key in `by_address`, held so that no other object can get its address.
    keys: Vec<Option<Py<PyAny>>>,
    skipped: HashSet<String>,
}

#[derive(Clone, Default)]
struct Cell {
    text: SmallVec<[u8; 16]>,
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
            samples.map(|saved| sampler.resume(&saved)).transpose()?;
            let channels = sampler.channels().names().len();
            Ok(Self {
                estimator: Mutex::new(method.start(&plan.0, estimator.as_deref())?),
                above: vec![Cell::default(); channels],
                by_address: FxHashMap::default(),
                keys: (0..channels).map(|_| None).collect(),
                sampler,
                row: Row::new(plan.0.model()),
                samples: Vec::new(),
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
        for (key, value) in row.iter() {
            let known = self.by_address.get(&key.as_ptr().addr()).copied();
            if let Some(channel) = if known.is_some() { known } else { self.look_up(key)? } {
                let channels = self.sampler.channels();
                if let Some(sample) = self.above[channel].read(channels, channel, &value)? {
                    self.samples.push(sample);
                }
            }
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

    fn recover(&mut self, plan: &Plan, options: &Bound<'_, PyDict>) -> PyResult<String> {
        let asked = Keywords::new(options)?.recovering()?;
        let answer = options.py().detach(|| recover(&plan.0, Some(self.estimator()), &asked));
        answer.map(|recovery| to_json(&recovery)).map_err(raise)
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
    fn look_up(&mut self, key: Bound<'_, PyAny>) -> PyResult<Option<Channel>> {
        let (py, name) = (key.py(), key.str()?);
        let name = name.to_str()?;
        if let Some(channel) = self.sampler.channels().find(name) {
            if self.keys[channel].is_none() {
                self.by_address.insert(key.as_ptr().addr(), channel);
                self.keys[channel] = Some(key.unbind());
            }
            return Ok(Some(channel));
        }
        if self.skipped.len() < MAX_SKIPPED && !self.skipped.contains(name) {
            let message = format!("skipped, matching no signal: {key:?}");
            let warning = (message, py.get_type::<LogWarning>(), 2);
            py.import("warnings")?.call_method1("warn", warning)?;
            self.skipped.insert(name.into());
        }
        Ok(None)
    }
}

impl Cell {
    #[inline]
    fn read(
        &mut self,
        channels: &Channels,
        channel: Channel,
        value: &Bound<'_, PyAny>,
    ) -> PyResult<Option<Sample>> {
        let sample = if let Ok(text) = value.cast_exact::<PyString>() {
            let text = text.to_str()?;
            if !text.bytes().eq(self.text.iter().copied()) {
                self.sample = channels.text(channel, text).map_err(raise)?;
                self.text = SmallVec::from_slice(text.as_bytes());
            }
            return Ok(self.sample);
        } else if let Ok(number) = value.cast_exact::<PyFloat>() {
            channels.number(channel, number.value())
        } else if value.is_exact_instance_of::<PyInt>() {
            channels.number(channel, value.extract()?)
        } else {
            with_text(value, |text| channels.text(channel, text))?
        };
        sample.map_err(raise)
    }
}
