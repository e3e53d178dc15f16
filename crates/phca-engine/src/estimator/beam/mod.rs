//! Follows a log forward, and looks back when a row is a surprise.

mod answer;
mod lookback;
mod method;
mod population;
mod rescue;
mod restart;
mod review;
mod window;

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

pub(super) use method::Beam;

use super::slice::States;
use crate::compiler::TaskId;
use crate::{Plan, Row};
use population::{Difference, Differences, Focus, Frame, Population};
use review::{Burden, Inquiry, Strain};

/// The furthest that a horizon grows by itself, in rows.
const MAX_REACH: u64 = 1024;
/// The fewest steps from one snapshot to the next.
const MIN_INTERVAL: usize = 4;
/// The table of differences may always grow to this many bytes, and this many more for each site.
const GARBAGE: (usize, usize) = (1 << 20, 20 << 10);

#[derive(Debug, Clone)]
struct Filter {
    pub population: Population,
    /// How many transitions a look back reconsiders at first.
    pub horizon: usize,
    /// Whether it may go further when the evidence calls for it.
    may_grow: bool,
    /// How many hypotheses the step that is entered next may try.
    allowance: u64,
    past: Past,
    /// The bytes in the table of differences at which unused ones are next forgotten.
    garbage_limit: Option<usize>,
}

/// What is kept of earlier steps. Its size is bounded.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
struct Past {
    /// The latest rows, without the readings that were set aside. Empty before the first.
    rows: VecDeque<Row>,
    /// Frames as they stood before their rows, oldest first, and sparser the older they are.
    snapshots: Vec<Frame>,
    strains: Vec<Strain>,
    burden: Burden,
    inquiries: Vec<Inquiry>,
    /// How many rows may yet be run again for lesser reasons than a surprise. Each row earns one.
    credit: u64,
    /// The nodes that made the last row unexplained.
    unexplained: Vec<TaskId>,
}

impl Past {
    /// The row taken at a step that is still remembered.
    fn row_at(&self, now: u64, step: u64) -> &Row {
        &self.rows[self.rows.len() - 1 - (now - step) as usize]
    }

    /// Settles a step's row again, as widely as it ever was, and says whether it still fits.
    fn retake(&self, population: &mut Population, step: u64, now: u64) -> bool {
        let open = self.inquiries.iter().filter(|inquiry| inquiry.steps.contains(&step));
        population.focus = Focus::default();
        for inquiry in open {
            population.focus.extend(&inquiry.sites, inquiry.extra);
            population.focus.thorough |= inquiry.thorough;
        }
        population.retake(self.row_at(now, step))
    }
}

/// A filter, as a checkpoint holds it.
#[derive(Serialize, Deserialize)]
pub(super) struct Saved {
    states: States,
    differences: Vec<Difference>,
    frame: Frame,
    past: Past,
    truncated: bool,
    injected: Vec<(u64, Vec<crate::model::LocationId>)>,
}

impl Filter {
    pub fn new(plan: &Plan, horizon: Option<usize>) -> Self {
        Self {
            population: Population::start(plan),
            horizon: horizon.unwrap_or(plan.scales().horizon),
            may_grow: horizon.is_none(),
            allowance: u64::MAX,
            past: Past::default(),
            garbage_limit: None,
        }
    }

    pub fn has_started(&self) -> bool {
        !self.past.rows.is_empty()
    }

    pub fn step(&self) -> u64 {
        self.population.frame.step
    }

    /// Whether every hypothesis is still carried.
    pub fn is_exact(&self) -> bool {
        self.population.frame.complete && !self.population.slice.tables.truncated
    }

    /// Moves on to the next step, and settles its row.
    pub fn enter(&mut self, row: &Row) {
        if self.has_started() {
            self.population.advance(row);
            self.collect_garbage();
        }
        if !self.has_started() || self.step().is_multiple_of(self.interval()) {
            self.past.snapshots.push(self.population.snapshot());
            self.forget();
        }
        self.begin(row);
        let upset = self.population.settle();
        if !self.population.plan().network().is_exhaustive() {
            self.review(&upset);
        }
    }

    fn begin(&mut self, row: &Row) {
        self.past.rows.push_back(row.clone());
        (self.population.work, self.population.bounded) = (self.allowance, false);
        self.population.slice.set_row(row);
    }

    fn interval(&self) -> u64 {
        self.horizon.clamp(MIN_INTERVAL, 16) as u64
    }

    /// Thins the snapshots as they age, and drops the rows before the oldest.
    fn forget(&mut self) {
        let (now, interval, horizon) = (self.step(), self.interval(), self.horizon as u64);
        let reach = if self.may_grow { MAX_REACH.max(horizon) } else { horizon };
        let snapshots = &mut self.past.snapshots;
        let oldest = snapshots.iter().rposition(|frame| now - frame.step >= reach).unwrap_or(0);
        let needed = snapshots.iter().rposition(|frame| now - frame.step >= horizon).unwrap_or(0);
        let mut index = 0..;
        snapshots.retain(|frame| {
            let index = index.next().unwrap_or_default();
            let rank = (frame.step / interval).trailing_zeros().min(32);
            index >= needed
                || index == oldest
                || (index > oldest && now - frame.step <= (2 * interval) << rank)
        });
        self.population.injected.retain(|(step, _)| *step > snapshots[0].step);
        self.past.inquiries.retain(|inquiry| *inquiry.steps.end() >= snapshots[0].step);
        let kept = (now - snapshots[0].step) as usize;
        self.past.rows.drain(..self.past.rows.len() - kept);
    }

    fn collect_garbage(&mut self) {
        let least = GARBAGE.0 + GARBAGE.1 * self.population.plan().network().sites.len();
        let bytes = self.population.differences.bytes;
        // The step after a collection shows how much is really needed.
        if bytes > *self.garbage_limit.get_or_insert(least.max(4 * bytes)) {
            self.population.collect_garbage(&mut self.past.snapshots);
            self.garbage_limit = None;
        }
    }

    /// Goes back to a frame of the latest step whose row was settled.
    fn return_to(&mut self, frame: &Frame) {
        self.population.restore(frame);
        self.past.rows.back().into_iter().for_each(|row| self.population.slice.set_row(row));
        self.population.refresh();
    }

    pub fn save(&self) -> Saved {
        let (mut frame, mut past) = (self.population.snapshot(), self.past.clone());
        let differences =
            self.population.differences.used_by(past.snapshots.iter_mut().chain([&mut frame]));
        let tables = &self.population.slice.tables;
        Saved {
            states: tables.states.clone(),
            differences: differences.all.into_iter().collect(),
            frame,
            past,
            truncated: tables.truncated,
            injected: self.population.injected.clone(),
        }
    }

    pub fn load(&mut self, saved: Saved) {
        let mut differences = Differences::default();
        saved.differences.into_iter().for_each(|difference| _ = differences.number(difference));
        let plan = self.population.plan().clone();
        self.population = Population::new(&plan, saved.states, differences, saved.frame.clone());
        self.population.slice.tables.truncated = saved.truncated;
        (self.past, self.population.injected) = (saved.past, saved.injected);
        self.return_to(&saved.frame);
    }
}
