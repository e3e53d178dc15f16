//! Tracking by solving the window's constraint problem, for models that no filter can follow:
//! wide ones with many faults at once, and large ones whose constraints have no direction.

mod answer;
mod checker;
mod group;
mod memory;
mod method;
mod rank;
mod session;
mod slide;

use checker::{Checker, least_cost};
use memory::{Entry, Memory};

use super::{TrackOptions, Weigher};
use crate::model::SignalKind;
use crate::solver::{Decomposition, TIE, Work};
use crate::{Plan, Row, Scoring};

/// The solver's calls and conflicts in one step, unless the caller sets a bound: where all rows
/// weigh one state and the leader is proven so far, and otherwise.
const DEFAULT_WORK: [u64; 2] = [300_000, 30_000];
/// A model whose one step decomposes no wider than this is narrow.
const NARROW: usize = 8;

/// Finds the likeliest trajectories with the solver.
#[derive(Clone)]
pub(super) struct Search {
    plan: Plan,
    options: TrackOptions,
    memory: Memory,
    checker: Option<Checker>,
    weigher: Option<Weigher>,
    /// How many steps the next row stands for.
    times: u64,
    /// From a step's first try until its row is taken, the work that is left and whether the
    /// latest try fitted.
    pending: Option<(Work, bool)>,
}

impl Search {
    pub const NAME: &str = "search";

    /// Whether it should serve a model that is too large to filter exhaustively.
    pub fn suits(plan: &Plan) -> bool {
        let model = plan.model();
        if model.locations.iter().all(|location| location.rules.is_empty()) {
            let step = &plan.encoding().row.problem;
            if is_hard(plan) || Decomposition::of(step, NARROW, f64::INFINITY).is_none() {
                return true;
            }
        }
        let mut produced: Vec<bool> = model.variables.iter().map(|v| v.owner.is_some()).collect();
        let directed =
            plan.mechanisms().iter().filter(|mechanism| !mechanism.constraints.is_empty());
        directed
            .flat_map(|mechanism| &mechanism.outputs)
            .for_each(|&output| produced[output] = true);
        model.signals.iter().for_each(|signal| produced[signal.variable] = true);
        model.scoring != Scoring::Likelihood && produced.contains(&false)
    }

    /// Starts before the first row.
    pub fn new(plan: &Plan, options: TrackOptions) -> Self {
        Self {
            plan: plan.clone(),
            options,
            memory: Memory::default(),
            checker: None,
            weigher: None,
            times: 1,
            pending: None,
        }
    }

    /// Whether each row has a stage of its own. Otherwise all rows weigh one state.
    fn has_stages(&self) -> bool {
        !self.plan.encoding().is_static() || self.options.keep.is_some()
    }

    /// The work of a step, unless the caller sets a bound.
    fn default_work(&self) -> u64 {
        let is_unproven = self.memory.favoured.is_some() && !self.memory.proven;
        DEFAULT_WORK[usize::from(self.has_stages() || is_unproven)]
    }

    /// Adds a row to the window, and says whether a leader fits it.
    fn enter(&mut self, row: &Row, loan: u64, work: &mut Work) -> bool {
        work.lend(loan, |loan| self.slide(loan));
        let written = self.has_stages() || self.memory.entries.is_empty();
        self.memory.entries.push(Entry { row: row.clone(), times: self.times, written });
        let kept = self.keeps_leader(row);
        if kept && !self.memory.proven && !self.is_summed() {
            self.challenge_leader(work);
        }
        kept || self.find_leader(work)
    }

    /// Where the state never changes, a leader that fits a row as well as any state could stays
    /// the leader. Summed weights are brought up to date for all that is known, and may reorder it.
    fn keeps_leader(&mut self, row: &Row) -> bool {
        if self.has_stages() || self.memory.found.is_empty() {
            return false;
        }
        let (plan, summed, times) = (&self.plan, self.is_summed(), self.times as f64);
        let checker = self.checker.get_or_insert_with(|| Checker::new(plan));
        let found = &mut self.memory.found;
        if !checker.fits(plan, &found[0].states[0], row) {
            return false;
        }
        if !plan.model().hazards.is_empty() {
            found[0].values = checker.values(plan);
        }
        if !summed {
            found[0].cost += least_cost(plan, row) * times;
            return true;
        }
        let weigher = self.weigher.get_or_insert_with(|| Weigher::new(plan));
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
        !found.is_empty() && (kept || plan.model().hazards.is_empty())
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
        let ranked = self.rank(Vec::new(), limit, learned, favoured.as_deref(), work);
        if ranked.found.is_empty() {
            return false;
        }
        self.memory.entries.iter_mut().zip(ranked.written).for_each(|(e, w)| e.written = w);
        (self.memory.found, self.memory.proven) = (ranked.found, ranked.proven);
        let lasts = !self.has_stages() && !self.is_summed() && is_hard(&self.plan);
        self.memory.learned = ranked.learned.filter(|_| lasts);
        true
    }

    /// Where the state never changes, a row that came before only counts once more.
    fn merge_last_row(&mut self) {
        let stages = self.has_stages();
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

/// Whether a row either fits a state or does not, with nothing between.
fn is_hard(plan: &Plan) -> bool {
    let noisy = |kind| matches!(kind, SignalKind::Reading { noise } if noise > 0.0);
    let mut constraints = plan.mechanisms().iter().flat_map(|mechanism| &mechanism.constraints);
    constraints.all(|constraint| constraint.probability >= 1.0)
        && !plan.model().signals.iter().any(|signal| noisy(signal.kind))
}
