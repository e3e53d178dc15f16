//! The offline phase: all that needs no log is done once, here.

mod mechanisms;
mod partition;
mod units;
mod window;

use std::sync::{Arc, OnceLock};

pub(crate) use partition::Partition;
pub(crate) use units::Unit;
pub use window::WindowSize;
pub(crate) use window::{Encoding, Window, cost_of};

use crate::model::Mechanism;
use crate::{Error, Model, Result};

/// A compiled model. It is cheap to clone, and estimators on any thread can share it.
#[derive(Debug, Clone)]
pub struct Plan(Arc<Compiled>);

#[derive(Debug)]
struct Compiled {
    model: Model,
    units: Vec<Unit>,
    mechanisms: Vec<Mechanism>,
    encoding: OnceLock<Encoding>,
}

impl Plan {
    /// Compiles a model under its own [`Model::scoring`].
    pub fn compile(model: Model) -> Result<Self> {
        let mechanisms = mechanisms::find_mechanisms(&model)
            .map_err(|errors| Error::from_diagnostics(&errors, &model.sources))?;
        let units = units::find_units(&model);
        Ok(Self(Arc::new(Compiled { model, units, mechanisms, encoding: OnceLock::new() })))
    }

    /// The model that it was compiled from.
    pub fn model(&self) -> &Model {
        &self.0.model
    }

    /// The state variables, in the order of their locations.
    pub(crate) fn units(&self) -> &[Unit] {
        &self.0.units
    }

    /// The constraints, ordered so that each variable is produced before it is read.
    pub(crate) fn mechanisms(&self) -> &[Mechanism] {
        &self.0.mechanisms
    }

    /// The model as a valued constraint problem, which is worked out on first use.
    pub(crate) fn encoding(&self) -> &Encoding {
        self.0.encoding.get_or_init(|| Encoding::of(self))
    }
}
