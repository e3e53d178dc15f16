//! Copies of a tracker along a run, so that going back to a step takes only the last few rows again.

use std::cell::RefCell;
use std::collections::BTreeMap;

use super::Recording;
use crate::{Estimator, Plan, Tracker};

/// A copy takes about as long as this many steps.
const COPY: usize = 20;
/// The copies along a run number this over the plan's nodes, within bounds, to limit their memory.
const ROOM: usize = 1 << 14;
const FEWEST_AND_MOST: (usize, usize) = (2, 12);

pub struct Copies<'a> {
    recording: &'a Recording,
    /// By step, the tracker as it stood before that row. Step 0 always has one.
    trackers: RefCell<BTreeMap<usize, Tracker>>,
    /// The steps between those that the first pass leaves.
    spacing: usize,
    /// How many there may be, with those that later passes add.
    most: usize,
}

impl<'a> Copies<'a> {
    pub fn new(plan: &Plan, recording: &'a Recording, start: &Tracker) -> Self {
        let nodes = plan.network().nodes.len().max(1);
        let count = (ROOM / nodes).clamp(FEWEST_AND_MOST.0, FEWEST_AND_MOST.1);
        let spacing = (recording.len() / count + 1).max(2 * COPY);
        let trackers = BTreeMap::from([(0, start.clone())]).into();
        Self { recording, trackers, spacing, most: 2 * count }
    }

    /// In the first pass, shows it the tracker before a step's row.
    pub fn pass(&mut self, step: usize, tracker: &Tracker) {
        if step.is_multiple_of(self.spacing) {
            self.keep(step, tracker.clone());
        }
    }

    pub fn keep(&mut self, step: usize, tracker: Tracker) {
        self.trackers.get_mut().insert(step, tracker);
    }

    /// Asks something of the tracker as it stood before a step's row, or after the last.
    pub fn with<T>(&self, step: usize, mut ask: impl FnMut(&mut Tracker) -> T) -> T {
        let mut answer = None;
        self.visit([step], |_, tracker| answer = Some(ask(tracker)));
        answer.expect("the step was visited")
    }

    /// Shows the tracker as it stood before each of some steps, which must rise. `visit` may ask
    /// it anything, but must give it no row.
    pub fn visit(
        &self,
        steps: impl IntoIterator<Item = usize>,
        mut visit: impl FnMut(usize, &mut Tracker),
    ) {
        let mut reached: Option<(usize, Tracker)> = None;
        for step in steps {
            let (from, mut tracker) = {
                let trackers = self.trackers.borrow();
                let (&at, copy) = trackers.range(..=step).next_back().expect("step 0 has one");
                reached.filter(|(own, _)| own + COPY >= at).unwrap_or_else(|| (at, copy.clone()))
            };
            for step in from..step {
                tracker.step(&self.recording.row(step)).expect("it took these rows before");
            }
            // The questions about a fault come back to the same few steps.
            if step - from > COPY && self.trackers.borrow().len() < self.most {
                self.trackers.borrow_mut().insert(step, tracker.clone());
            }
            visit(step, &mut tracker);
            reached = Some((step, tracker));
        }
    }
}
