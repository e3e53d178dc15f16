//! The offline phase: all that needs no log is done once, here.

mod mechanisms;
mod network;
mod partition;
mod scales;
mod sites;
mod units;
mod window;

use std::sync::{Arc, OnceLock};

pub(crate) use network::{NONE, Network, Node, Task};
pub(crate) use partition::Partition;
pub(crate) use scales::Scales;
pub(crate) use units::Unit;
pub use window::WindowSize;
pub(crate) use window::{Encoding, Window, Writer, any, cost_of};

use crate::model::Mechanism;
use crate::{Error, Model, Result, Row};

/// A compiled model. It is cheap to clone, and estimators on any thread can share it.
#[derive(Debug, Clone)]
pub struct Plan(Arc<Compiled>);

#[derive(Debug)]
struct Compiled {
    model: Model,
    units: Vec<Unit>,
    mechanisms: Vec<Mechanism>,
    network: Network,
    scales: Scales,
    encoding: OnceLock<Encoding>,
}

impl Plan {
    /// Compiles a model under its own [`Model::scoring`].
    pub fn compile(model: Model) -> Result<Self> {
        Self::compile_within(model, sites::MODEL_TRANSITIONS)
    }

    /// As `compile`, but every joint state is carried only if there are at most this many joint
    /// transitions. Tests use it to try the methods for large plants on small ones.
    #[doc(hidden)]
    pub fn compile_within(model: Model, transitions: f64) -> Result<Self> {
        let mechanisms = mechanisms::find_mechanisms(&model)
            .map_err(|errors| Error::from_diagnostics(&errors, &model.sources))?;
        let units = units::find_units(&model);
        let network = Network::new(&model, &units, &mechanisms, transitions);
        let scales = Scales::new(&model, &units, &network);
        let encoding = OnceLock::new();
        Ok(Self(Arc::new(Compiled { model, units, mechanisms, network, scales, encoding })))
    }

    /// The plan to filter with, if carrying every joint state is worth only so many transitions.
    pub(crate) fn thinned(&self, transitions: f64) -> Result<Self> {
        let costly = self.network().is_exhaustive() && self.network().transitions > transitions;
        if costly && self.units().len() > sites::FEW_UNITS {
            Self::compile_within(self.model().clone(), transitions)
        } else {
            Ok(self.clone())
        }
    }

    /// The model that it was compiled from.
    pub fn model(&self) -> &Model {
        &self.0.model
    }

    /// The horizon used when none is given: the longest delay from a cause to its symptom.
    pub fn default_horizon(&self) -> usize {
        self.0.scales.horizon
    }

    #[inline]
    pub(crate) fn network(&self) -> &Network {
        &self.0.network
    }

    pub(crate) fn scales(&self) -> &Scales {
        &self.0.scales
    }

    /// Refuses a row that is not this model's.
    pub(crate) fn check_row(&self, row: &Row) -> Result<()> {
        let cells = &self.network().cells;
        // An empty cell wraps round to 0.
        let fit = cells
            .iter()
            .zip(row.cells())
            .map(|(cell, value)| u32::from(value.wrapping_add(1)) <= cell.size);
        if row.cells().len() == cells.len() && fit.fold(true, |all, one| all & one) {
            return Ok(());
        }
        Err(Error::new("the row does not belong to this model: it has other signals or values"))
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
