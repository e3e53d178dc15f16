//! Keyword arguments to the library's options.

use phca::choice::Choice;
use phca::recovery::RecoverOptions;
use phca::run::Method;
use phca::telemetry::ReadOptions;
use phca::{BeliefOptions, TrackOptions};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::raise;

const WHOLE: &str = "a whole number that is not negative";

/// Keywords that have not been taken yet.
pub struct Keywords<'py>(Bound<'py, PyDict>);

impl<'py> Keywords<'py> {
    pub fn new(keywords: &Bound<'py, PyDict>) -> PyResult<Self> {
        keywords.copy().map(Self)
    }

    /// A keyword's value. `None` is the same as leaving it out.
    fn take<T: FromPyObjectOwned<'py>>(&self, name: &str, wanted: &str) -> PyResult<Option<T>> {
        let Some(value) = self.0.get_item(name)? else { return Ok(None) };
        self.0.del_item(name)?;
        value.extract().map_err(|_| invalid(name, wanted, format_args!("{value:?}")))
    }

    fn flag(&self, name: &str) -> PyResult<bool> {
        Ok(self.take(name, "True or False")?.unwrap_or(false))
    }

    pub fn choice<T: Choice>(&self, name: &str) -> PyResult<Option<T>> {
        choice(name, self.take(name, "a string")?)
    }

    pub fn method(&self, command: &str) -> PyResult<Method> {
        if command == "track" {
            return self.tracking().map(Method::Track);
        }
        let alerts = self.take::<Bound<PyDict>>("alert", "a dict of probabilities by name")?;
        Ok(Method::Belief(BeliefOptions {
            best: self.take("best", WHOLE)?,
            keep: self.take("keep", WHOLE)?,
            max_work: self.take("max_work", WHOLE)?,
            alerts: alerts.map(|alerts| alerts.items().extract()).transpose()?.unwrap_or_default(),
            alert_clear: self.take("alert_clear", "a number")?,
            alert_dwell: self.take("alert_dwell", WHOLE)?,
        }))
    }

    pub fn tracking(&self) -> PyResult<TrackOptions> {
        Ok(TrackOptions {
            order: self.choice("order")?,
            best: self.take("best", WHOLE)?,
            within: self.take("within", "a number")?,
            horizon: self.take("horizon", WHOLE)?,
            distinct: self.choice("distinct")?.unwrap_or_default(),
            keep: self.take("keep", WHOLE)?,
            max_work: self.take("max_work", WHOLE)?,
            prove: self.flag("prove")?,
        })
    }

    pub fn recovering(&self) -> PyResult<RecoverOptions> {
        Ok(RecoverOptions {
            goal: self.take("goal", "a string")?,
            avoid: self.take("avoid", "a string or a list of strings")?.unwrap_or_default(),
            max_work: self.take("max_work", WHOLE)?,
        })
    }

    pub fn reading(&self) -> PyResult<ReadOptions> {
        Ok(ReadOptions {
            keep_going: self.flag("keep_going")?,
            time_column: self.take("time_column", "a string")?,
            time_unit: self.choice("time_unit")?,
            max_gap: self.take("max_gap", WHOLE)?,
            sort: self.flag("sort")?,
            decimal_comma: self.flag("decimal_comma")?,
            no_time: self.flag("no_time")?,
            drop_late: self.flag("drop_late")?,
            clock_resets: self.flag("clock_resets")?,
            merge: self.flag("merge")?,
            time_format: self.take("time_format", "a string")?,
            time_zone: self.take("time_zone", "a string")?,
            name_column: self.take("name_column", "a string")?,
            value_column: self.take("value_column", "a string")?,
            quality_column: self.take("quality_column", "a string")?,
            encoding: self.take("encoding", "a string")?,
            sheet: self.take("sheet", "a string")?,
            cell_units: self.take("cell_units", "a list of strings")?.unwrap_or_default(),
            missing: self.take("missing", "a list of strings")?.unwrap_or_default(),
            header: self.take("header", "a list of strings")?.unwrap_or_default(),
        })
    }

    /// Refuses any keyword that is left.
    pub fn finish(self, command: &str) -> PyResult<()> {
        let Some((name, _)) = self.0.iter().next() else { return Ok(()) };
        Err(PyTypeError::new_err(format!("{command} got an unexpected keyword argument {name:?}")))
    }
}

/// One of the words that the command takes for an option.
pub fn choice<T: Choice>(name: &str, word: Option<String>) -> PyResult<Option<T>> {
    let Some(word) = word else { return Ok(None) };
    T::from_word(&word).map(Some).ok_or_else(|| {
        let words: Vec<_> = T::ALL.iter().map(|(_, word, _)| *word).collect();
        invalid(name, &format!("one of {}", words.join(", ")), format_args!("'{word}'"))
    })
}

fn invalid(name: &str, wanted: &str, value: std::fmt::Arguments) -> PyErr {
    raise(phca::ErrorKind::Usage.error(format!("`{name}` must be {wanted}, not {value}")))
}
