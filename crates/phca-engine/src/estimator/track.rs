//! The likeliest diagnoses.

use super::histories::Histories;
use super::method::Method;
use super::run::{Run, estimator_by_run};
use super::saved::Shape;
use super::{Report, TrackOptions, choose, search};
use crate::model::LocationId;
use crate::{Plan, Result, Row};

/// Finds what is wrong, and since when.
///
/// ```
/// # mod phca { pub use {phca_engine::*, phca_language::*, phca_model::*}; }
/// use phca::{Estimator, Plan, Row, TrackOptions, Tracker};
///
/// let text = "component Lamp(out lit: bool) {
///               start Good;
///               mode Good { holds lit; goto Blown @ 0.001; }
///               fault Blown { holds not lit; }
///             }
///             observe lit: bool;
///             part lamp = Lamp(lit);";
/// let plan = Plan::compile(phca::language::parse("lamp.phca", text)?)?;
/// let mut tracker = Tracker::new(&plan, TrackOptions::default())?;
/// let (lit, mut row) = (plan.model().signal("lit").unwrap(), Row::new(plan.model()));
/// for value in [1, 1, 0] {
///     row.set(lit, Some(value));
///     tracker.step(&row)?;
/// }
/// let fault = &tracker.report().estimates[0].faults[0];
/// assert_eq!((fault.location.as_str(), fault.since), ("lamp.Blown", Some(2)));
/// # Ok::<(), phca::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct Tracker(pub(super) Run);

impl Tracker {
    /// Starts before the first row.
    pub fn new(plan: &Plan, options: TrackOptions) -> Result<Self> {
        options.check(plan.model().scoring)?;
        Self::with(plan, choose::for_track(plan, &options)?, &options)
    }

    pub(super) fn with(
        plan: &Plan,
        method: Box<dyn Method>,
        options: &TrackOptions,
    ) -> Result<Self> {
        let &TrackOptions { horizon, distinct, keep, max_work, prove, .. } = options;
        let shape = Shape { horizon, distinct, keep, prove, ..Shape::default() };
        Ok(Self(Run::new(plan, method, shape, max_work)))
    }

    /// Has a plan work out all that tracking with the default options will ask of it.
    #[doc(hidden)]
    pub fn prepare(plan: &Plan) {
        let method = choose::for_track(plan, &TrackOptions::default());
        if method.is_ok_and(|method| method.name() == search::WINDOW) {
            plan.encoding().dominance(plan);
        }
        _ = plan.approach();
    }

    /// One that uses the solver whatever the model's shape.
    #[doc(hidden)]
    pub fn by_search(plan: &Plan, options: TrackOptions) -> Result<Self> {
        options.check(plan.model().scoring)?;
        Self::with(plan, search::by_window(plan, &options), &options)
    }

    /// One that finds the best histories on the tree whatever the model's shape.
    #[doc(hidden)]
    pub fn on_tree(plan: &Plan, options: TrackOptions, saved: Option<&[u8]>) -> Result<Self> {
        options.check(plan.model().scoring)?;
        let tracker = Self::with(plan, Box::new(Histories::new(plan, &options)), &options)?;
        saved.into_iter().try_fold(tracker, Self::resumed)
    }

    /// Goes on from what [`save`](super::Estimator::save) gave, in this release or an earlier one. The options
    /// and the model's numbers may have changed, but not its structure.
    pub fn resume(plan: &Plan, options: TrackOptions, saved: &[u8]) -> Result<Self> {
        Self::new(plan, options)?.resumed(saved)
    }

    pub(super) fn resumed(self, saved: &[u8]) -> Result<Self> {
        self.0.resume(saved).map(Self)
    }

    /// The report that this row would give, without taking it.
    pub fn preview(&mut self, row: &Row) -> Result<Report> {
        self.0.preview(row)
    }

    /// The leader's whole markings over the window, oldest first.
    #[doc(hidden)]
    pub fn leader_window(&mut self) -> Vec<Vec<LocationId>> {
        self.0.method.leader_window()
    }

    /// The leader's faults at the last row taken, sorted, without the cost of a report.
    #[doc(hidden)]
    pub fn leader_faults(&self) -> &[LocationId] {
        self.0.leader_faults()
    }

    /// The probability that a location is marked at the last row taken.
    #[doc(hidden)]
    pub fn chance(&mut self, location: LocationId) -> f64 {
        self.0.chances(&[location])[0]
    }
}

estimator_by_run!(Tracker);
