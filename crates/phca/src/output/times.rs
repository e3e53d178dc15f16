//! The times of a log's steps, remembered in bounded memory.

use std::collections::{BTreeMap, VecDeque};

use serde_json::Value;

use crate::Report;

/// Puts a step into words.
pub(super) type Moment<'a> = &'a dyn Fn(u64) -> String;

/// The times of the latest steps, and of the older ones that the latest report names.
#[derive(Debug, Clone)]
pub(super) struct Times {
    latest: VecDeque<String>,
    capacity: usize,
    named: BTreeMap<u64, String>,
}

impl Times {
    pub fn new(capacity: usize) -> Self {
        Self { latest: VecDeque::new(), capacity, named: BTreeMap::new() }
    }

    pub fn push(&mut self, time: &str) {
        let full = self.latest.len() == self.capacity;
        let mut text = if full { self.latest.pop_front() } else { None }.unwrap_or_default();
        time.clone_into(&mut text);
        self.latest.push_back(text);
    }

    /// The time of `step` as it was written, when the latest step is `now`.
    pub fn get(&self, now: u64, step: u64) -> Option<&str> {
        let age = usize::try_from(now.checked_sub(step)?).ok()?;
        let time = self.latest.iter().nth_back(age).or_else(|| self.named.get(&step))?;
        Some(time.as_str()).filter(|time| !time.is_empty())
    }

    /// Holds on to the times that a report of the latest step names, however old they grow.
    pub fn keep_for(&mut self, report: &Report) {
        let faults = report.estimates.iter().flat_map(|e| e.faults.iter().chain(&e.cleared));
        let findings = || report.findings.iter().flatten();
        let faults = faults.chain(findings().flat_map(|finding| &finding.faults));
        let steps = faults.flat_map(|fault| [fault.since, fault.until]).flatten();
        let steps = steps.chain(findings().map(|found| found.noticed)).chain(report.unread_since);
        self.named =
            steps.filter_map(|step| Some((step, self.get(report.step, step)?.into()))).collect();
    }
}

/// A time in JSON: a number if it was written as one, else a string.
pub(super) fn to_json(time: &str) -> Value {
    time.parse().map_or_else(|_| time.into(), Value::Number)
}
