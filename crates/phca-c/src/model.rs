//! Compiled models, and their signals.

use std::ffi::c_char;

use phca::telemetry::Sampler;
use phca::{ErrorKind, Plan, store};

use crate::boundary::{Status, free, guard, make, object, put, slice, text};

/// A compiled model. Any number of threads may share one.
pub struct Model {
    pub(crate) plan: Plan,
    /// Each tracker starts with a copy.
    pub(crate) sampler: Sampler,
}

/// A handle for a command, a reading, or a column that the model names with `from`. It works
/// with every tracker of its model.
pub type Signal = usize;

impl Model {
    fn new(plan: Plan) -> Self {
        Self { sampler: Sampler::new(plan.model()), plan }
    }
}

/// Loads a .phca file, a Livingstone 2 model or a compiled plan.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn phca_model_load(path: *const c_char, out: *mut *mut Model) -> Status {
    unsafe { make(out, || store::load(text(path, "path")?, None).map(Model::new)) }
}

/// Loads a compiled plan from memory, and touches no file.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn phca_model_from_plan(
    bytes: *const u8,
    size: usize,
    out: *mut *mut Model,
) -> Status {
    unsafe {
        make(out, || {
            store::plan::from_bytes("<memory>", slice(bytes, size, "bytes")?).map(Model::new)
        })
    }
}

/// Looks a signal up as a log's header would: exactly, else ignoring case.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn phca_model_signal(
    model: *const Model,
    name: *const c_char,
    out: *mut Signal,
) -> Status {
    guard(|| unsafe {
        let name = text(name, "name")?;
        let signal = object(model, "model")?.sampler.channels().find(name);
        put(
            out,
            signal.ok_or_else(|| {
                ErrorKind::Usage.error(format!("the model has no signal `{name}`"))
            })?,
        )
    })
}

/// Frees a model. Its trackers go on working.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn phca_model_free(model: *mut Model) {
    unsafe { free(model) }
}
