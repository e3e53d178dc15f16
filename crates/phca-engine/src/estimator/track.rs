//! The likeliest trajectories, found in whichever way the model's shape calls for.

use super::follower::Follower;
use super::ranked::RankTracker;
use super::search::Search;
use super::{Estimator, Report, TrackOptions, Update, saved};
use crate::model::LocationId;
use crate::{Error, Plan, Result, Row};

/// Past this many joint transitions, an exact step takes milliseconds. Only a caller who sets the
/// horizon, and so may be covering the whole log, is made to pay that.
const EXACT_TRANSITIONS: f64 = 5e5;

/// Finds the likeliest trajectories: what happened, and when.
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
#[derive(Clone)]
pub struct Tracker {
    plan: Plan,
    options: TrackOptions,
    method: Method,
    failure: Option<Error>,
}

#[derive(Clone)]
enum Method {
    Filter(Box<Follower>),
    Ranked(Box<RankTracker>),
    Search(Box<Search>),
}

impl Tracker {
    /// Starts before the first row.
    pub fn new(plan: &Plan, options: TrackOptions) -> Result<Self> {
        options.check()?;
        let method = match RankTracker::new(plan, &options) {
            Some(ranked) => Method::Ranked(ranked.into()),
            None if !plan.network().is_exhaustive() && Search::suits(plan) => {
                Method::Search(Search::new(plan, options.clone()).into())
            }
            None => {
                let plan = if options.horizon.is_some() {
                    plan.clone()
                } else {
                    plan.thinned(EXACT_TRANSITIONS)?
                };
                Method::Filter(Follower::new(&plan, options.clone()).into())
            }
        };
        Ok(Self { plan: plan.clone(), options, method, failure: None })
    }

    /// Has a plan work out all that tracking with the default options will ask of it.
    #[doc(hidden)]
    pub fn prepare(plan: &Plan) {
        if let Ok(Self { method: Method::Search(_), .. }) = Self::new(plan, TrackOptions::default())
        {
            plan.encoding().dominance(plan);
        }
    }

    /// One that uses the solver whatever the model's shape.
    #[doc(hidden)]
    pub fn by_search(plan: &Plan, options: TrackOptions) -> Result<Self> {
        let method = Method::Search(Search::new(plan, options.clone()).into());
        Ok(Self { method, ..Self::new(plan, options)? })
    }

    /// Goes on from what [`Estimator::save`] gave for the same plan, `horizon`, `distinct` and `keep`.
    pub fn resume(plan: &Plan, options: TrackOptions, saved: &[u8]) -> Result<Self> {
        let mut tracker = Self::new(plan, options)?;
        let settings = tracker.settings();
        match &mut tracker.method {
            Method::Filter(follower) => follower.load(saved::decode(plan, &settings, saved)?),
            Method::Search(search) => search.load(saved::decode(plan, &settings, saved)?),
            Method::Ranked(ranked) => {
                ranked.restore(&saved::decode::<Vec<u8>>(plan, &settings, saved)?)?
            }
        }
        Ok(tracker)
    }

    /// The report that this row would give, without taking it.
    pub fn preview(&mut self, row: &Row) -> Result<Report> {
        self.accept(row)?;
        match &mut self.method {
            Method::Filter(follower) => {
                let mut copy = follower.clone();
                copy.step(row).map(|_| copy.report())
            }
            Method::Ranked(ranked) => ranked.preview(row),
            Method::Search(search) => {
                let mut copy = search.clone();
                copy.step(row).map(|_| copy.report())
            }
        }
    }

    /// The leader's whole markings over the window, oldest first.
    #[doc(hidden)]
    pub fn leader_window(&mut self) -> Vec<Vec<LocationId>> {
        match &mut self.method {
            Method::Filter(follower) => follower.leader_window(),
            Method::Ranked(ranked) => ranked.leader_window(),
            Method::Search(search) => search.leader_window(),
        }
    }

    fn accept(&self, row: &Row) -> Result<()> {
        self.failure.clone().map_or_else(|| self.plan.check_row(row), Err)
    }

    fn settings(&self) -> impl serde::Serialize + use<> {
        let method = match self.method {
            Method::Filter(_) => "filter",
            Method::Ranked(_) => "ranked",
            Method::Search(_) => "search",
        };
        (method, self.options.horizon, self.options.distinct, self.options.keep)
    }
}

impl Estimator for Tracker {
    fn step(&mut self, row: &Row) -> Result<Update> {
        self.accept(row)?;
        let update = match &mut self.method {
            Method::Filter(follower) => follower.step(row),
            Method::Ranked(ranked) => ranked.step(row),
            Method::Search(search) => search.step(row),
        };
        update.inspect_err(|error| self.failure = Some(error.clone()))
    }

    fn report(&mut self) -> Report {
        match &mut self.method {
            _ if self.failure.is_some() => Report::default(),
            Method::Filter(follower) => follower.report(),
            Method::Ranked(ranked) => ranked.report(),
            Method::Search(search) => search.report(),
        }
    }

    fn save(&self) -> Vec<u8> {
        match &self.method {
            Method::Filter(follower) => {
                saved::encode(&self.plan, &self.settings(), &follower.save())
            }
            Method::Ranked(ranked) => saved::encode(&self.plan, &self.settings(), &ranked.save()),
            Method::Search(search) => saved::encode(&self.plan, &self.settings(), search.save()),
        }
    }
}
