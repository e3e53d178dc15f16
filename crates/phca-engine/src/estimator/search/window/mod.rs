//! Tracking by solving the constraint problem of the rows that are still open to doubt.

mod answer;
mod checker;
mod cones;
mod group;
mod memory;
mod method;
mod rank;
mod session;
mod simulator;
mod slide;
mod survey;

use std::sync::Arc;

use checker::{Checker, least_cost};
use memory::{Entry, Memory};
use session::Key;

use super::{Posterior, Purpose};
use crate::estimator::Weigher;
use crate::solver::{TIE, Work};
use crate::{Plan, Row, TrackOptions};

/// The solver's calls and conflicts in a step or a report, unless the caller sets a bound.
const DEFAULT_WORK: u64 = 30_000;
/// In place of that for a step, where all rows weigh one state: while the leader is proven, and
/// once it is not. So a log that is too hard pays the first only once.
const STATIC_WORK: [u64; 2] = [100_000, 2_000];
/// From this many rows on, a noisy log whose weights are sums is searched only so many times
/// while its length doubles. The states that are known are still weighed under every row.
const LONG: u64 = 32;
const SEARCHES: u64 = 4;

/// Finds the likeliest trajectories with the solver.
#[derive(Clone)]
pub(super) struct WindowSearch {
    plan: Plan,
    options: TrackOptions,
    purpose: Purpose,
    /// Whether each row has a stage of its own. Otherwise all rows weigh one state.
    has_stages: bool,
    is_hard: bool,
    /// Whether a state is known from its faults.
    faults_tell: bool,
    memory: Memory,
    /// Only where weights are sums.
    weigher: Option<Weigher>,
    /// How many steps the next row stands for.
    times: u64,
    /// From a step's first try until its row is taken, the work that is left and whether the
    /// latest try fitted.
    pending: Option<(Work, bool)>,
    /// The posterior of the last answer, until another row is taken.
    reported: Option<Arc<Posterior>>,
}

impl WindowSearch {
    /// Starts before the first row.
    pub fn new(plan: &Plan, options: &TrackOptions, purpose: Purpose) -> Self {
        Self {
            plan: plan.clone(),
            options: options.clone(),
            purpose,
            has_stages: !plan.encoding().is_static() || options.keep.is_some(),
            is_hard: plan.is_hard(),
            faults_tell: rank::tells_states_apart(plan, Key::Faults),
            memory: Memory::default(),
            weigher: None,
            times: 1,
            pending: None,
            reported: None,
        }
    }

    /// The work of a step, unless the caller sets a bound.
    fn default_work(&self) -> u64 {
        let is_unproven = self.memory.favoured.is_some() && !self.memory.proven;
        if self.has_stages { DEFAULT_WORK } else { STATIC_WORK[usize::from(is_unproven)] }
    }

    /// Whether so many rows surprise every state that searching after each would take too long.
    fn is_long_and_noisy(&self) -> bool {
        self.memory.steps >= LONG && !self.is_hard && self.keeps_rivals()
    }

    /// Adds a row to the window, and says whether a leader fits it.
    fn enter(&mut self, row: &Row, loan: u64, work: &mut Work) -> bool {
        work.lend(loan, |loan| self.slide(loan));
        let written = self.has_stages || self.memory.entries.is_empty();
        self.memory.entries.push(Entry { row: row.clone(), times: self.times, written });
        let kept = self.keeps_leader(row);
        if self.is_long_and_noisy() && !self.memory.found.is_empty() {
            self.memory.proven = false;
            let stride = 1 << (self.memory.steps / SEARCHES).ilog2();
            return !self.memory.steps.is_multiple_of(stride) || self.find_leader(work);
        }
        if kept && !self.memory.proven && !self.is_summed() {
            self.challenge_leader(work);
        }
        kept || self.find_leader(work)
    }

    /// Where the state never changes, a leader that fits a row as well as any state could stays
    /// the leader. Summed weights are brought up to date for all that is known, and may reorder it.
    fn keeps_leader(&mut self, row: &Row) -> bool {
        if self.has_stages || self.memory.found.is_empty() {
            return false;
        }
        if self.is_summed() && self.weigher.is_none() {
            self.weigher = Some(self.new_weigher());
        }
        let (plan, times) = (&self.plan, self.times as f64);
        let checker = self.memory.checker.get_or_insert_with(|| Checker::new(plan));
        let found = &mut self.memory.found;
        let fits = checker.fits(plan, &found[0].states[0], row);
        if fits && !plan.model().hazards.is_empty() {
            found[0].values = checker.values(plan);
        }
        let Some(weigher) = &mut self.weigher else {
            found[0].cost += if fits { least_cost(plan, row) * times } else { 0.0 };
            return fits;
        };
        for known in found.iter_mut() {
            let marking = plan.encoding().states.decode(&known.states[0]);
            known.cost -= weigher.weigh(&marking, row, None) * times;
        }
        let leader = found[0].cost;
        found.retain(|known| known.cost.is_finite());
        // A tied leader keeps the lead.
        let kept = found.iter().all(|known| leader <= known.cost + TIE);
        let settled = usize::from(kept).min(found.len());
        found[settled..].sort_by(|a, b| a.cost.total_cmp(&b.cost));
        fits && !found.is_empty() && (kept || plan.model().hazards.is_empty())
    }

    /// Goes on with a search that was cut short, and keeps the leader unless that finds a better one.
    fn challenge_leader(&mut self, work: &mut Work) {
        let held = self.memory.found.clone();
        if self.find_leader(work) && held[0].cost <= self.memory.found[0].cost + TIE {
            self.memory.found = held;
        }
    }

    /// Solves the window afresh. False if no trajectory fits.
    fn find_leader(&mut self, work: &mut Work) -> bool {
        let favoured = self.memory.favoured.clone();
        let limit = if self.is_summed() { self.options.limit().min(1000) } else { 1 };
        let learned = self.memory.learned.take();
        let kept = if self.keeps_rivals() { limit } else { 0 };
        let known: Vec<_> = self.memory.found.iter().take(kept).cloned().collect();
        let mut ranked = self.rank(known.clone(), limit, learned, favoured.as_deref(), work);
        if ranked.found.is_empty() {
            return false;
        }
        if self.keeps_rivals() && !ranked.proven {
            self.add_trimmed(&mut ranked.found, &known);
        }
        self.memory.entries.iter_mut().zip(ranked.written).for_each(|(e, w)| e.written = w);
        (self.memory.found, self.memory.proven) = (ranked.found, ranked.proven);
        let lasts = !self.has_stages && !self.is_summed() && self.is_hard;
        self.memory.learned = ranked.learned.filter(|_| lasts);
        true
    }

    /// Where the state never changes, a row that came before only counts once more.
    fn merge_last_row(&mut self) {
        let stages = self.has_stages;
        let entries = &mut self.memory.entries;
        let last = entries.len() - 1;
        if let Some(at) = entries[..last].iter().position(|e| !stages && e.row == entries[last].row)
        {
            let earlier = entries.remove(at);
            entries[last - 1].times += earlier.times;
            entries[last - 1].written |= earlier.written;
        }
    }
}
