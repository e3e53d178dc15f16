//! Tracking by solving the window's constraint problem, for models that no filter can follow:
//! wide ones with many faults at once, and large ones whose constraints have no direction.

mod checker;
mod conflict;
mod describe;
mod group;
mod memory;
mod rank;
mod session;
mod slide;

use checker::{Checker, least_cost};
use memory::{Entry, Memory};

use super::{TrackOptions, Update, Weigher, describe::status};
use crate::model::{LocationId, SignalKind};
use crate::solver::{Decomposition, TIE, Work};
use crate::{Plan, Result, Row, Scoring};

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
}

impl Search {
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
        }
    }

    /// All that it carries.
    pub fn save(&self) -> &Memory {
        &self.memory
    }

    /// Goes on from what [`Search::save`] gave.
    pub fn load(&mut self, memory: Memory) {
        self.memory = memory;
    }

    /// The leader's whole markings over the horizon, oldest first.
    pub fn leader_window(&self) -> Vec<Vec<LocationId>> {
        self.memory.found.first().map(|leader| self.markings(leader)).unwrap_or_default()
    }

    /// Whether each row has a stage of its own. Otherwise all rows weigh one state.
    fn has_stages(&self) -> bool {
        !self.plan.encoding().is_static() || self.options.keep.is_some()
    }

    fn work(&self) -> Work {
        let sparing = self.has_stages() || (self.memory.steps > 0 && !self.memory.proven);
        Work::new(self.options.max_work.unwrap_or(DEFAULT_WORK[usize::from(sparing)]))
    }

    /// Takes the next row. After a failure, it must not be used again.
    pub fn step(&mut self, row: &Row) -> Result<Update> {
        let mut work = self.work();
        work.lend(self.options.max_work.unwrap_or(DEFAULT_WORK[1]) / 4, |loan| self.slide(loan));
        let written = self.has_stages() || self.memory.entries.is_empty();
        self.memory.entries.push(Entry { row: row.clone(), times: 1, written });
        let mut aside = Vec::new();
        let kept = self.keeps_leader(row);
        if kept && !self.memory.proven && !self.is_summed() {
            self.challenge_leader(&mut work);
        }
        if !kept && !self.find_leader(&mut work) {
            aside = self.set_aside()?;
            if !self.find_leader(&mut work) {
                return Err(self.stuck());
            }
        }
        self.merge_last_row();

        let leader = &self.memory.found[0];
        let status = status(&aside);
        let headline =
            (status, self.plan.encoding().states.faults(leader.now()), self.hazards(leader));
        let memory = &mut self.memory;
        let changed = memory.steps == 0 || headline != memory.headline;
        memory.headline = headline;
        memory.conflict = aside;
        memory.bounded = work.is_spent();
        memory.steps += 1;
        Ok(Update { step: memory.steps - 1, status, changed })
    }

    /// Where the state never changes, a leader that fits a row as well as any state could stays
    /// the leader. Summed weights are brought up to date for all that is known, and may reorder it.
    fn keeps_leader(&mut self, row: &Row) -> bool {
        if self.has_stages() || self.memory.found.is_empty() {
            return false;
        }
        let (plan, summed) = (&self.plan, self.is_summed());
        let checker = self.checker.get_or_insert_with(|| Checker::new(plan));
        let found = &mut self.memory.found;
        if !checker.fits(plan, &found[0].states[0], row) {
            return false;
        }
        if !plan.model().hazards.is_empty() {
            found[0].values = checker.values(plan);
        }
        if !summed {
            found[0].cost += least_cost(plan, row);
            return true;
        }
        let weigher = self.weigher.get_or_insert_with(|| Weigher::new(plan));
        for known in found.iter_mut() {
            known.cost -=
                weigher.weigh(&plan.encoding().states.decode(&known.states[0]), row, None);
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
        let favoured = (self.memory.steps > 0).then(|| self.memory.headline.1.clone());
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
