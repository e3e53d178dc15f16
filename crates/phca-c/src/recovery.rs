//! Recoveries as plain C structs.

use std::ffi::c_char;

use phca::Result;
use phca::recovery::{self, Values};

use crate::boundary::{Status, free, make, slice, text};
use crate::report::Memory;
use crate::tracker::Tracker;

/// The options of `phca recover`. A field that is zero has its default.
#[repr(C)]
pub struct RecoverOptions {
    /// The condition to make true, or null for the model's only goal. A library that loads only
    /// plans takes only the name of a goal or a hazard, here and in `avoid`.
    pub goal: *const c_char,
    /// Conditions that must be false at every step on the way.
    pub avoid: *const *const c_char,
    pub avoid_count: usize,
    /// The work that the search may do.
    pub max_work: u64,
}

/// Whether there is a way to a goal.
#[repr(C)]
pub enum RecoveryStatus {
    Found = 0,
    /// It is proven that there is none.
    Impossible = 1,
    /// The search reached its limits.
    Unknown = 2,
}

/// The commands that bring a goal about. Fields are as in the JSON output, and are read-only.
#[repr(C)]
pub struct Recovery {
    pub status: RecoveryStatus,
    /// Whether the steps are `certain`, and it is proven that no cheaper steps are.
    pub optimal: bool,
    /// Whether the goal is reached under every likely cause, barring new faults.
    pub certain: bool,
    /// The probability that it is reached.
    pub probability: f64,
    pub cost: f64,
    /// The number of the first step.
    pub first_step: u64,
    /// The goal holds at the step after the last, unless there are branches.
    pub steps: *const RecoveryStep,
    pub step_count: usize,
    /// If the steps are a test, how to go on after each outcome, likeliest first.
    pub branches: *const Branch,
    pub branch_count: usize,
    /// The faults that prevent the goal.
    pub prevented_by: *const *const c_char,
    pub prevented_by_count: usize,
    /// How to reach a part of an impossible goal, or null.
    pub partial: *const Recovery,
    /// The whole answer, as the command prints it in each format.
    pub text: *const c_char,
    pub json: *const c_char,
}

/// One step of a recovery.
#[repr(C)]
pub struct RecoveryStep {
    /// What to send.
    pub commands: *const Setting,
    pub command_count: usize,
    /// The readings that will have changed at the next step.
    pub expected: *const Setting,
    pub expected_count: usize,
}

/// A signal and one of its values, by name.
#[repr(C)]
pub struct Setting {
    pub signal: *const c_char,
    pub value: *const c_char,
}

/// One outcome of a test.
#[repr(C)]
pub struct Branch {
    /// The readings at the test's last step.
    pub readings: *const Setting,
    pub reading_count: usize,
    pub probability: f64,
    /// What to do from the next step on.
    pub recovery: *const Recovery,
}

/// A recovery with all that it points to. C sees only the first field.
#[repr(C)]
struct Owned {
    recovery: Recovery,
    memory: Memory,
}

impl RecoverOptions {
    unsafe fn read(&self) -> Result<recovery::RecoverOptions> {
        let owned = |pointer, name| unsafe { text(pointer, name) }.map(String::from);
        let avoid = unsafe { slice(self.avoid, self.avoid_count, "avoid") }?;
        Ok(recovery::RecoverOptions {
            goal: (!self.goal.is_null()).then(|| owned(self.goal, "goal")).transpose()?,
            avoid: avoid.iter().map(|&one| owned(one, "avoid")).collect::<Result<_>>()?,
            max_work: Some(self.max_work).filter(|&work| work > 0),
        })
    }
}

impl Memory {
    fn settings(&mut self, values: &Values) -> (*const Setting, usize) {
        self.list(values, |memory, (signal, value)| Setting {
            signal: memory.text(signal),
            value: memory.text(value),
        })
    }

    fn inner(&mut self, source: &recovery::Recovery) -> *const Recovery {
        let inner = self.recovery(source);
        self.keep(vec![inner])
    }

    fn recovery(&mut self, source: &recovery::Recovery) -> Recovery {
        let steps = source.steps.iter().zip(&source.expected);
        let (steps, step_count) = self.list(steps, |memory, (sent, expected)| {
            let (commands, command_count) = memory.settings(sent);
            let (expected, expected_count) = memory.settings(expected);
            RecoveryStep { commands, command_count, expected, expected_count }
        });
        let (branches, branch_count) = self.list(&source.branches, |memory, branch| {
            let (readings, reading_count) = memory.settings(&branch.readings);
            let (probability, recovery) = (branch.probability, memory.inner(&branch.recovery));
            Branch { readings, reading_count, probability, recovery }
        });
        let (prevented_by, prevented_by_count) = self.names(&source.prevented_by);
        Recovery {
            status: match source.status {
                recovery::RecoveryStatus::Found => RecoveryStatus::Found,
                recovery::RecoveryStatus::Impossible => RecoveryStatus::Impossible,
                recovery::RecoveryStatus::Unknown => RecoveryStatus::Unknown,
            },
            optimal: source.optimal,
            certain: source.certain,
            probability: source.probability,
            cost: source.cost,
            first_step: source.first_step,
            steps,
            step_count,
            branches,
            branch_count,
            prevented_by,
            prevented_by_count,
            partial: source
                .partial
                .as_ref()
                .map_or(std::ptr::null(), |own| self.inner(&own.recovery)),
            text: self.text(&source.to_string()),
            json: self.text(&(recovery::to_json(source) + "\n")),
        }
    }
}

/// Finds the cheapest commands that bring a goal about, from the next step on. It sends nothing,
/// and changes no later report. `options` may be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn phca_tracker_recover(
    tracker: *mut Tracker,
    options: *const RecoverOptions,
    out: *mut *mut Recovery,
) -> Status {
    unsafe {
        make(out.cast::<*mut Owned>(), || {
            let options = options.as_ref().map(|own| own.read()).transpose()?.unwrap_or_default();
            let (tracker, mut memory) = (Tracker::at(tracker)?, Memory::default());
            let plan = tracker.plan.clone();
            let source =
                tracker.estimate(|own, _| recovery::recover(&plan, Some(own), &options))?;
            Ok(Owned { recovery: memory.recovery(&source), memory })
        })
    }
}

/// Frees what `phca_tracker_recover` made, and all that it points to.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn phca_recovery_free(recovery: *mut Recovery) {
    unsafe { free(recovery.cast::<Owned>()) }
}
