//! How likely each marking and each fault is now.

use super::alerts::Alerts;
use super::method::Method;
use super::run::{Run, estimator_by_run};
use super::saved::Shape;
use super::{BeliefOptions, choose};
use crate::{Plan, Result};

/// Finds how likely each marking and each fault is now, summed over all the ways there.
///
/// ```
/// # mod phca { pub use {phca_engine::*, phca_language::*, phca_model::*}; }
/// use phca::{Belief, BeliefOptions, Estimator, Plan, Row};
///
/// let text = "component Lamp() { start Good @ 0.75 | Blown @ 0.25; mode Good; fault Blown; }
///             part lamp = Lamp();";
/// let plan = Plan::compile(phca::language::parse("lamp.phca", text)?)?;
/// let mut belief = Belief::new(&plan, BeliefOptions::default())?;
/// belief.step(&Row::new(plan.model()))?;
/// assert!((belief.report().marginals.unwrap()["lamp.Blown"] - 0.25).abs() < 1e-9);
/// # Ok::<(), phca::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct Belief(pub(super) Run);

impl Belief {
    /// Starts before the first row.
    pub fn new(plan: &Plan, options: BeliefOptions) -> Result<Self> {
        super::options::check_counts(options.best, options.keep)?;
        Self::with(plan, choose::for_belief(plan, &options)?, options)
    }

    /// One that uses the search whatever the model's shape.
    #[doc(hidden)]
    pub fn by_search(plan: &Plan, options: BeliefOptions) -> Result<Self> {
        Self::with(plan, super::search::of_belief(plan, &options), options)
    }

    fn with(plan: &Plan, method: Box<dyn Method>, options: BeliefOptions) -> Result<Self> {
        let shape =
            Shape { keep: options.keep, alerts: options.alerts.clone(), ..Shape::default() };
        let alerts = Alerts::new(plan.model(), &options)?;
        Ok(Self(Run::new(plan, method, shape, options.max_work).with_alerts(alerts)))
    }

    /// Goes on from what [`save`](super::Estimator::save) gave, as [`Tracker::resume`](super::Tracker::resume) does.
    pub fn resume(plan: &Plan, options: BeliefOptions, saved: &[u8]) -> Result<Self> {
        Self::new(plan, options)?.0.resume(saved).map(Self)
    }
}

estimator_by_run!(Belief);
