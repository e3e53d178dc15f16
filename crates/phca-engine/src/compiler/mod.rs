//! The offline phase: all that needs no log is done once, here.

pub(crate) mod flat;
mod mechanisms;
mod network;
mod once;
mod partition;
mod randomness;
mod scales;
mod sites;
mod stored;
pub(crate) mod tree;
mod units;
mod window;

use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use flat::Plant;
pub use network::{Network, Node, SiteId, SlotId, Task, TaskId, UnitId};
pub use partition::Partition;
pub use scales::Scales;
use serde::{Deserialize, Serialize};
pub use units::Unit;
pub use window::WindowSize;
pub(crate) use window::{Calm, States};
pub use window::{Encoding, Switch, Window, Writer, any, cost_of};

use crate::model::{Mechanism, SignalKind};
use crate::{Error, ErrorKind, Model, Result, Row, Scoring};

/// A compiled model. It is cheap to clone, and estimators on any thread can share it.
///
/// `store::load` makes one from a file, and `store::plan` saves one.
///
/// ```
/// # mod phca { pub use {phca_engine::*, phca_language::*, phca_model::*}; }
/// use phca::{Plan, Scoring};
///
/// let plan = Plan::compile(phca::language::parse("door.phca", "observe open: bool;")?)?;
/// assert_eq!(plan.model().signals[0].name, "open");
/// assert_eq!(plan.with_scoring(Scoring::Rank)?.model().scoring, Scoring::Rank);
/// # Ok::<(), phca::Error>(())
/// ```
#[derive(Clone)]
pub struct Plan {
    model: Arc<Model>,
    tables: Arc<Tables>,
    filtering: Arc<Filtering>,
}

/// What every estimator shares. A stored plan holds all of it.
#[derive(Default, Serialize, Deserialize)]
struct Tables {
    units: Vec<Unit>,
    mechanisms: Vec<Mechanism>,
    // Few models need the rest, so each is worked out on first use.
    #[serde(with = "once")]
    encoding: OnceLock<Encoding>,
    #[serde(with = "once")]
    flat: OnceLock<Option<Arc<Plant>>>,
    #[serde(with = "once")]
    tree: OnceLock<tree::Decomposition>,
    thinned: Mutex<Vec<(f64, Arc<Filtering>)>>,
}

/// What depends on how many joint transitions the filter may carry in full.
#[derive(Serialize, Deserialize)]
struct Filtering {
    network: Network,
    scales: Scales,
}

impl Filtering {
    fn new(model: &Model, Tables { units, mechanisms, .. }: &Tables, transitions: f64) -> Self {
        let network = Network::new(model, units, mechanisms, transitions);
        Self { scales: Scales::new(model, units, &network), network }
    }
}

impl std::fmt::Debug for Plan {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Plan").field("model", &self.model).finish_non_exhaustive()
    }
}

impl Plan {
    /// Compiles a model under its own [`Model::scoring`].
    pub fn compile(model: Model) -> Result<Self> {
        Self::compile_within(model, sites::MODEL_TRANSITIONS)
    }

    /// As `compile`, but every joint state is carried only if there are at most this many joint
    /// transitions.
    #[doc(hidden)]
    pub fn compile_within(mut model: Model, transitions: f64) -> Result<Self> {
        model
            .check()
            .map_err(|flaw| ErrorKind::Model.error(format!("the model is malformed: {flaw}")))?;
        mechanisms::adopt_readings(&mut model);
        let mechanisms = mechanisms::find_mechanisms(&model)
            .map_err(|errors| Error::from_diagnostics(&errors, &model.sources))?;
        let tables = Tables { units: units::find_units(&model), mechanisms, ..Tables::default() };
        let filtering = Filtering::new(&model, &tables, transitions);
        Ok(Self { model: model.into(), tables: tables.into(), filtering: filtering.into() })
    }

    /// The same model under a scoring. It is compiled again only if that is not its own.
    pub fn with_scoring(&self, scoring: Scoring) -> Result<Self> {
        if scoring == self.model.scoring {
            return Ok(self.clone());
        }
        Self::compile(Model { scoring, ..self.model().clone() })
    }

    /// The plan to filter with, if carrying every joint state is worth only so many transitions.
    pub(crate) fn thinned(&self, transitions: f64) -> Result<Self> {
        let costly = self.network().is_exhaustive() && self.network().transitions > transitions;
        if !costly || self.units().len() <= sites::FEW_UNITS {
            return Ok(self.clone());
        }
        let mut known = self.tables.thinned.lock().unwrap_or_else(PoisonError::into_inner);
        let at = known.iter().position(|(limit, _)| *limit == transitions).unwrap_or_else(|| {
            known
                .push((transitions, Filtering::new(&self.model, &self.tables, transitions).into()));
            known.len() - 1
        });
        Ok(Self { filtering: known[at].1.clone(), ..self.clone() })
    }

    /// The model that it was compiled from.
    pub fn model(&self) -> &Model {
        &self.model
    }

    /// The horizon used when none is given: the longest delay from a cause to its symptom.
    pub fn default_horizon(&self) -> usize {
        self.filtering.scales.horizon
    }

    #[inline]
    #[doc(hidden)]
    pub fn network(&self) -> &Network {
        &self.filtering.network
    }

    #[doc(hidden)]
    pub fn scales(&self) -> &Scales {
        &self.filtering.scales
    }

    /// Refuses a row that is not this model's.
    #[doc(hidden)]
    pub fn check_row(&self, row: &Row) -> Result<()> {
        let cells = &self.network().cells;
        // An empty cell wraps round to 0.
        let fit = cells
            .iter()
            .zip(row.cells())
            .map(|(cell, value)| u32::from(value.wrapping_add(1)) <= cell.size);
        if row.cells().len() == cells.len()
            && row.has_numbers_of(&self.model)
            && fit.fold(true, |all, one| all & one)
        {
            return Ok(());
        }
        Err(ErrorKind::Log
            .error("the row does not belong to this model: it has other signals or values"))
    }

    /// The state variables, in the order of their locations.
    #[doc(hidden)]
    pub fn units(&self) -> &[Unit] {
        &self.tables.units
    }

    /// The constraints, ordered so that each variable is produced before it is read.
    #[doc(hidden)]
    pub fn mechanisms(&self) -> &[Mechanism] {
        &self.tables.mechanisms
    }

    /// One step as a tree.
    pub(crate) fn tree(&self) -> &tree::Decomposition {
        self.tables.tree.get_or_init(|| self.decompose(&tree::Limits::default()))
    }

    fn decompose(&self, limits: &tree::Limits) -> tree::Decomposition {
        tree::Decomposition::new(&self.model, self.units(), self.mechanisms(), limits)
    }

    /// A plan whose tree is cut as finely as it can be, and is one chain if `wide`.
    #[doc(hidden)]
    pub fn with_forced_tree(model: Model, wide: bool) -> Result<Self> {
        let plan = Self::compile(model)?;
        plan.tables.tree.get_or_init(|| plan.decompose(&tree::Limits::forced(wide)));
        Ok(plan)
    }

    /// Whether several leaves of the tree each take one reading from the row. Where it is missing,
    /// they would weigh its values independently.
    #[doc(hidden)]
    pub fn splits_a_reading(&self) -> bool {
        !self.tree().shared_readings(self.model()).is_empty()
    }

    /// The model as a valued constraint problem.
    #[doc(hidden)]
    pub fn encoding(&self) -> &Encoding {
        self.tables.encoding.get_or_init(|| Encoding::of(self))
    }

    /// Whether no part ever changes state.
    pub(crate) fn is_static(&self) -> bool {
        self.model.locations.iter().all(|location| location.rules.is_empty())
    }

    /// Whether a row either fits a state or does not, with nothing between.
    pub(crate) fn is_hard(&self) -> bool {
        !self.has_soft_constraints() && !self.has_noise()
    }

    pub(crate) fn has_soft_constraints(&self) -> bool {
        let mut constraints = self.mechanisms().iter().flat_map(|mechanism| &mechanism.constraints);
        constraints.any(|constraint| constraint.probability < 1.0)
    }

    fn has_noise(&self) -> bool {
        let is_noisy = |kind| matches!(kind, SignalKind::Reading { noise } if noise > 0.0);
        self.model.signals.iter().any(|signal| is_noisy(signal.kind))
    }

    /// The model as the flat search takes it, unless it is of another kind.
    pub(crate) fn flat(&self) -> Option<&Arc<Plant>> {
        self.tables.flat.get_or_init(|| Plant::of(self).map(Arc::new)).as_ref()
    }
}
