//! Reading a model from a file, whichever form it has.

use std::path::Path;

use super::plan;
#[cfg(feature = "language")]
use super::text::read_source;
use crate::{Model, Plan, Result, Scoring};

/// Reads and compiles a `.phca` file or a Livingstone 2 model, or reads a plan that is compiled
/// already. A `scoring` replaces the model's own.
pub fn load(path: impl AsRef<Path>, scoring: Option<Scoring>) -> Result<Plan> {
    let path = path.as_ref();
    if plan::is_plan(path) {
        return plan::read(path, |stored| stored.plan(scoring));
    }
    let model = read_source(path)?;
    Plan::compile(Model { scoring: scoring.unwrap_or(model.scoring), ..model })
}

/// Reads a model in any form that [`load`] takes, and does not compile it.
pub fn read_model(path: impl AsRef<Path>) -> Result<Model> {
    let path = path.as_ref();
    if plan::is_plan(path) {
        plan::read(path, |stored| Ok(stored.model))
    } else {
        read_source(path)
    }
}

#[cfg(not(feature = "language"))]
fn read_source(path: &Path) -> Result<Model> {
    path.metadata().map_err(|cause| crate::Error::io(path.display(), &cause))?;
    let error = crate::ErrorKind::Model.error("this build of phca loads only plans");
    Err(error.at(crate::Place::file(path.display())).with_hint("`phca compile` makes one"))
}
