//! `phca._native`: what the Python package in `python/phca` calls. That package is the interface.

mod batch;
mod cells;
mod learning;
mod options;
mod pictures;
mod plan;
mod recovery;
mod stepper;
mod worker;

use std::ffi::OsString;

use pyo3::create_exception;
use pyo3::exceptions::{PyUserWarning, PyValueError};
use pyo3::prelude::*;

create_exception!(phca, Error, PyValueError, "Input was refused. The message is the command's.");
create_exception!(phca, LogWarning, PyUserWarning, "A note about a log that can still be read.");

fn raise(error: phca::Error) -> PyErr {
    Error::new_err(error.to_string())
}

/// Runs the `phca` command, and gives its exit status.
#[pyfunction]
fn run_command(py: Python<'_>, arguments: Vec<OsString>) -> u8 {
    py.detach(|| phca::cli::run(arguments))
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::{
        Error, LogWarning,
        batch::{follow, text},
        learning::{evaluate, fit, rows},
        pictures::{draw, report, save_text},
        plan::Plan,
        recovery::{procedure, recover},
        run_command,
        stepper::Stepper,
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
