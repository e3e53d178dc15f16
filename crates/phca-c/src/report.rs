//! Reports as plain C structs.

use std::any::Any;
use std::collections::BTreeMap;
use std::ffi::c_char;

use phca::output::{Format, Printer};

use crate::boundary::{Status, c_string, free, guard, make, object, put};
use crate::tracker::Tracker;

/// The best explanations after a step. Fields are as in the JSON output, and are read-only.
#[repr(C)]
pub struct Report {
    /// The step's number, from 0.
    pub step: u64,
    /// Whether the readings fit the model.
    pub explained: bool,
    /// True only when the estimates are proven to be the whole-log answer.
    pub exact: bool,
    /// True when `max_work` cut this step short.
    pub bounded: bool,
    /// The explanations, best first. Before the first step there are none.
    pub estimates: *const Estimate,
    pub estimate_count: usize,
    /// Unless `explained`, the readings that had to be ignored for the model to fit.
    pub conflict: *const *const c_char,
    pub conflict_count: usize,
    /// Belief only: each fault's probability. An absent one is below 1e-9.
    pub marginals: *const Probability,
    pub marginal_count: usize,
    /// Belief only: each hazard's probability.
    pub hazards: *const Probability,
    pub hazard_count: usize,
    /// Belief only: the thresholds crossed at this step.
    pub alerts: *const Alert,
    pub alert_count: usize,
    /// When ordered by probability: the separate problems, surest first.
    pub findings: *const Finding,
    pub finding_count: usize,
    /// When ordered by probability: the faults that no reading shows, but that are probable because
    /// they have had time to happen unseen.
    pub latent: *const Probability,
    pub latent_count: usize,
    /// If this step had no reading, the step since which there has been none. Else -1.
    pub unread_since: i64,
    /// With the option `prove`: true when no history is heavier than the first estimate.
    pub proven: bool,
    /// With that option: no history has a greater log weight. It is infinite if nothing is known.
    pub upper_bound: f64,
}

/// One problem that the readings point to, with its alternative causes.
#[repr(C)]
pub struct Finding {
    /// True from a probability of 0.9, when the estimates name its faults. From 0.5 to 0.9 it is
    /// only suspected.
    pub shown: bool,
    /// The probability that one of its faults is present, beyond the chance that a part has failed
    /// unseen through age alone.
    pub probability: f64,
    /// The step at which it was first suspected.
    pub noticed: u64,
    /// Its likeliest causes, likeliest first.
    pub causes: *const Cause,
    pub cause_count: usize,
    /// Every fault that may be among its causes, sorted.
    pub faults: *const Fault,
    pub fault_count: usize,
}

/// Faults that together would explain a finding.
#[repr(C)]
pub struct Cause {
    /// The probability that, of the finding's faults, exactly these are present.
    pub probability: f64,
    pub faults: *const *const c_char,
    pub fault_count: usize,
}

/// One candidate answer: a set of faults, a history, or under belief, a state. Its lists are
/// sorted.
#[repr(C)]
pub struct Estimate {
    /// The natural log of its weight. NaN under belief.
    pub log_weight: f64,
    /// Its probability. NaN for a history.
    pub probability: f64,
    /// The faults that are present.
    pub faults: *const Fault,
    pub fault_count: usize,
    /// The state: the innermost modes and faults that the parts are in.
    pub marking: *const *const c_char,
    pub marking_count: usize,
    /// The hazards present.
    pub hazards: *const *const c_char,
    pub hazard_count: usize,
}

/// A fault in an explanation.
#[repr(C)]
pub struct Fault {
    /// Its full name.
    pub location: *const c_char,
    /// The step at which it most likely began, or began in this history. -1 under belief.
    pub since: i64,
    /// When ordered by probability, the probability that it is present. Else NaN.
    pub probability: f64,
    /// When ordered by probability, the first and last step of a 90% interval for `since`. Else -1.
    pub onset: [i64; 2],
}

/// How likely a fault or a hazard is.
#[repr(C)]
pub struct Probability {
    pub location: *const c_char,
    pub probability: f64,
}

/// A probability that crossed its threshold.
#[repr(C)]
pub struct Alert {
    pub location: *const c_char,
    pub threshold: f64,
    pub probability: f64,
    /// True if it rose to the threshold, false if it fell back below.
    pub raised: bool,
}

/// A report with all that it points to. C sees only the first field.
#[repr(C)]
struct Owned {
    report: Report,
    source: phca::Report,
    memory: Memory,
}

/// Keeps arrays alive. A vector's items stay where they are when the vector moves.
#[derive(Default)]
pub(crate) struct Memory(Vec<Box<dyn Any>>);

impl Memory {
    pub(crate) fn keep<T: 'static>(&mut self, items: Vec<T>) -> *const T {
        let start = items.as_ptr();
        self.0.push(Box::new(items));
        start
    }

    pub(crate) fn text(&mut self, text: &str) -> *const c_char {
        self.keep(c_string(text).into_bytes_with_nul()).cast()
    }

    pub(crate) fn list<S, T: 'static>(
        &mut self,
        items: impl IntoIterator<Item = S>,
        mut convert: impl FnMut(&mut Self, S) -> T,
    ) -> (*const T, usize) {
        let items: Vec<T> = items.into_iter().map(|item| convert(self, item)).collect();
        let count = items.len();
        (if count == 0 { std::ptr::null() } else { self.keep(items) }, count)
    }

    /// A marking can have thousands of names, so they share one block.
    pub(crate) fn names(&mut self, names: &[String]) -> (*const *const c_char, usize) {
        let mut next = self.keep((names.join("\0") + "\0").into_bytes()).cast::<c_char>();
        self.list(names, |_, name| {
            let after = next.wrapping_add(name.len() + 1);
            std::mem::replace(&mut next, after)
        })
    }

    fn probabilities(
        &mut self,
        all: Option<&BTreeMap<String, f64>>,
    ) -> (*const Probability, usize) {
        self.list(all.into_iter().flatten(), |memory, (name, &probability)| Probability {
            location: memory.text(name),
            probability,
        })
    }

    fn fault(&mut self, fault: &phca::Fault) -> Fault {
        Fault {
            location: self.text(&fault.location),
            since: step(fault.since),
            probability: fault.probability.unwrap_or(f64::NAN),
            onset: [0, 1].map(|end| step(fault.onset.map(|onset| onset[end]))),
        }
    }

    fn finding(&mut self, finding: &phca::Finding) -> Finding {
        let (causes, cause_count) = self.list(&finding.causes, |memory, cause| {
            let (faults, fault_count) = memory.names(&cause.faults);
            Cause { probability: cause.probability, faults, fault_count }
        });
        let (faults, fault_count) = self.list(&finding.faults, Self::fault);
        Finding {
            shown: finding.status == phca::Standing::Shown,
            probability: finding.probability,
            noticed: finding.noticed,
            causes,
            cause_count,
            faults,
            fault_count,
        }
    }

    fn estimate(&mut self, estimate: &phca::Estimate) -> Estimate {
        let (faults, fault_count) = self.list(&estimate.faults, Self::fault);
        let (marking, marking_count) = self.names(&estimate.marking);
        let (hazards, hazard_count) = self.names(&estimate.hazards);
        Estimate {
            log_weight: estimate.log_weight.unwrap_or(f64::NAN),
            probability: estimate.probability.unwrap_or(f64::NAN),
            faults,
            fault_count,
            marking,
            marking_count,
            hazards,
            hazard_count,
        }
    }
}

fn step(step: Option<u64>) -> i64 {
    step.map_or(-1, |step| step as i64)
}

impl Owned {
    fn new(source: phca::Report) -> Self {
        let mut memory = Memory::default();
        let (estimates, estimate_count) = memory.list(&source.estimates, Memory::estimate);
        let (conflict, conflict_count) = memory.names(&source.conflict);
        let (marginals, marginal_count) = memory.probabilities(source.marginals.as_ref());
        let (hazards, hazard_count) = memory.probabilities(Some(&source.hazards));
        let (alerts, alert_count) = memory.list(&source.alerts, |memory, alert| Alert {
            location: memory.text(&alert.location),
            threshold: alert.threshold,
            probability: alert.probability,
            raised: alert.raised,
        });
        let (findings, finding_count) =
            memory.list(source.findings.iter().flatten(), Memory::finding);
        let (latent, latent_count) =
            memory.list(source.latent.iter().flatten(), |memory, latent| Probability {
                location: memory.text(&latent.location),
                probability: latent.probability,
            });
        let report = Report {
            step: source.step,
            explained: source.status == phca::Status::Explained,
            exact: source.exact,
            bounded: source.bounded,
            proven: source.proven == Some(true),
            upper_bound: source.upper_bound.unwrap_or(f64::INFINITY),
            estimates,
            estimate_count,
            conflict,
            conflict_count,
            marginals,
            marginal_count,
            hazards,
            hazard_count,
            alerts,
            alert_count,
            findings,
            finding_count,
            latent,
            latent_count,
            unread_since: step(source.unread_since),
        };
        Self { report, source, memory }
    }
}

/// Builds the report for the last step.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn phca_tracker_report(
    tracker: *mut Tracker,
    out: *mut *mut Report,
) -> Status {
    unsafe {
        make(out.cast::<*mut Owned>(), || {
            Tracker::at(tracker)?.estimate(|estimator, _| Ok(Owned::new(estimator.report())))
        })
    }
}

/// The whole report as a line of the command's JSON output. It lasts as long as the report.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn phca_report_json(report: *mut Report, out: *mut *const c_char) -> Status {
    guard(|| unsafe {
        object(report, "report")?;
        let Owned { source, memory, .. } = &mut *report.cast::<Owned>();
        put(out, memory.text(&Printer::new(Format::Json).render(source)))
    })
}

/// Frees a report, and all that it points to.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn phca_report_free(report: *mut Report) {
    unsafe { free(report.cast::<Owned>()) }
}
