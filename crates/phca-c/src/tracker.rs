//! Estimators that are fed a value at a time.

use std::ffi::{CString, c_char};

use phca::run::Method;
use phca::store::checkpoint::Checkpoint;
use phca::telemetry::{Channels, Sample, Sampler};
use phca::{Error, Estimator, Plan, Result, Row};

use crate::boundary::{Status, c_string, free, guard, make, null, object, text};
use crate::model::{Model, Signal};
use crate::options::{BeliefOptions, TrackOptions};

/// One run of `track` or `belief`. One thread may use it at a time.
pub struct Tracker {
    /// Absent once a panic has left it half changed.
    estimator: Option<Box<dyn Estimator>>,
    /// The error of a step that failed, after which there is nothing worth saving.
    stuck: Option<Error>,
    pub(crate) plan: Plan,
    /// What the last resume had to say.
    pub(crate) notes: CString,
    method: Method,
    sampler: Sampler,
    /// What each signal has been set to since the last step.
    samples: Vec<Option<Sample>>,
    taken: Vec<Sample>,
    row: Row,
}

/// What a step did, without the cost of a report.
#[repr(C)]
pub struct Update {
    /// The step's number, from 0.
    pub step: u64,
    /// Whether the readings fit the model.
    pub explained: bool,
    /// True at step 0, and after a change in `explained`, in the best estimate's faults or hazards,
    /// or in an alert.
    pub changed: bool,
}

impl Tracker {
    fn new(model: &Model, method: Method) -> Result<Self> {
        let count = model.sampler.channels().names().len();
        Ok(Self {
            estimator: Some(method.start(&model.plan, None)?),
            stuck: None,
            plan: model.plan.clone(),
            notes: CString::default(),
            method,
            sampler: model.sampler.clone(),
            samples: vec![None; count],
            taken: Vec::with_capacity(count),
            row: Row::new(model.plan.model()),
        })
    }

    /// Its state after the last step. A sampler's state stands where a log's would.
    pub(crate) fn save(&mut self) -> Result<Checkpoint> {
        self.stuck.clone().map_or(Ok(()), Err)?;
        let estimator = self.estimate(|estimator, _| Ok(estimator.save()))?;
        Ok(Checkpoint { log: self.sampler.save(), estimator })
    }

    /// Goes on from what `save` gave. A refusal changes nothing.
    pub(crate) fn resume(&mut self, saved: &Checkpoint) -> Result<()> {
        let mut sampler = self.sampler.clone();
        sampler.resume(&saved.log)?;
        let mut estimator = self.method.start(&self.plan, Some(&saved.estimator))?;
        self.notes = c_string(&estimator.take_notes().join("\n"));
        self.estimator = Some(estimator);
        (self.sampler, self.stuck) = (sampler, None);
        self.samples.fill(None);
        Ok(())
    }

    #[inline]
    pub(crate) unsafe fn at<'a>(tracker: *mut Self) -> Result<&'a mut Self> {
        unsafe { tracker.as_mut() }.ok_or_else(|| null("tracker"))
    }

    #[inline]
    fn set(
        &mut self,
        signal: Signal,
        sample: impl FnOnce(&Channels) -> Result<Option<Sample>>,
    ) -> Result<()> {
        let sample = sample(self.sampler.channels());
        // A refused value must not leave an earlier one standing in for it.
        if let Some(slot) = self.samples.get_mut(signal) {
            *slot = sample.as_ref().ok().copied().flatten();
        }
        sample.map(|_| ())
    }

    pub(crate) fn estimate<T>(
        &mut self,
        work: impl FnOnce(&mut dyn Estimator, &Row) -> Result<T>,
    ) -> Result<T> {
        let lost = || Error::new("the tracker stopped at a bug in phca, and can only be freed");
        let mut estimator = self.estimator.take().ok_or_else(lost)?;
        let result = work(&mut *estimator, &self.row);
        self.estimator = Some(estimator);
        result
    }
}

/// Starts to find what is wrong, as `phca track` does. `options` may be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn phca_track(
    model: *const Model,
    options: *const TrackOptions,
    out: *mut *mut Tracker,
) -> Status {
    unsafe {
        make(out, || {
            let model = object(model, "model")?;
            let options = options.as_ref().map(TrackOptions::read).transpose()?;
            Tracker::new(model, Method::Track(options.unwrap_or_default()))
        })
    }
}

/// Starts to find how likely each fault is, as `phca belief` does. `options` may be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn phca_belief(
    model: *const Model,
    options: *const BeliefOptions,
    out: *mut *mut Tracker,
) -> Status {
    unsafe {
        make(out, || {
            let model = object(model, "model")?;
            let options = options.as_ref().map(|options| options.read()).transpose()?;
            Tracker::new(model, Method::Belief(options.unwrap_or_default()))
        })
    }
}

/// Gives a signal a number for the next step. The signal must be a `number`, have `bands`, or
/// be a bool, which takes 0 or 1. NaN, or a number that is refused, leaves it unset.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn phca_set_number(
    tracker: *mut Tracker,
    signal: Signal,
    number: f64,
) -> Status {
    guard(|| unsafe { Tracker::at(tracker) }?.set(signal, |all| all.number(signal, number)))
}

/// Gives a signal a value's name for the next step, or anything else that a log's cell may hold.
/// "", or a text that is refused, leaves it unset.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn phca_set_text(
    tracker: *mut Tracker,
    signal: Signal,
    value: *const c_char,
) -> Status {
    guard(|| unsafe {
        Tracker::at(tracker)?.set(signal, |all| all.text(signal, text(value, "value")?))
    })
}

/// Takes the values set since the last step as one row, and unsets them. `update` may be null.
/// It is refused only if the model is stuck, which means that it contradicts itself whatever
/// the readings are. Every later step is then refused too.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn phca_step(tracker: *mut Tracker, update: *mut Update) -> Status {
    guard(|| {
        let tracker = unsafe { Tracker::at(tracker) }?;
        tracker.taken.clear();
        tracker.taken.extend(tracker.samples.iter_mut().filter_map(Option::take));
        tracker.sampler.row(&tracker.taken, &mut tracker.row);
        let phca::Update { step, status, changed, .. } = tracker
            .estimate(|estimator, row| estimator.step(row))
            .inspect_err(|error| tracker.stuck = Some(error.clone()))?;
        if !update.is_null() {
            let explained = status == phca::Status::Explained;
            unsafe { update.write(Update { step, explained, changed }) };
        }
        Ok(())
    })
}

/// Frees a tracker. Its reports stay readable.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn phca_tracker_free(tracker: *mut Tracker) {
    unsafe { free(tracker) }
}
