//! Keeping memory bounded: the oldest rows give way to the states that they best lead to.

use super::WindowSearch;
use super::memory::{Found, Origin};
use super::session::{Key, Session};
use crate::estimator::past::Past;
use crate::solver::{HARD, Work};

/// How many transitions are reconsidered when the caller leaves it open.
const DEFAULT_HORIZON: usize = 10;
/// How many rows past the horizon gather before the window slides.
const BATCH: usize = 10;
/// How many states are carried, beyond a few for each estimate asked for.
const ORIGINS: usize = 24;
/// The most rows that differ, and the most of them written, where the state never changes.
const STATIC_ROWS: (usize, usize) = (1 << 14, 128);

impl WindowSearch {
    pub(super) fn horizon(&self) -> usize {
        self.options.horizon.unwrap_or(DEFAULT_HORIZON)
    }

    /// How many states the window can begin in.
    pub(super) fn carried(&self) -> usize {
        let each = ORIGINS + 2 * self.options.best.unwrap_or(0).min(64);
        if self.has_stages { each } else { 10 * each }
    }

    /// Makes room for another row, if the window is full.
    pub(super) fn slide(&mut self, work: &mut Work) {
        let (rows, horizon) = (self.memory.entries.len(), self.horizon().max(1));
        let carried = if self.is_long_and_noisy() { ORIGINS } else { self.carried() };
        let written = self.memory.entries.iter().filter(|entry| entry.written).count();
        match self.options.keep {
            Some(keep) if rows > horizon => self.carry(Key::Markings(rows), 1, keep, work),
            None if self.has_stages && rows > horizon.saturating_add(BATCH) => {
                self.carry(Key::State(rows - horizon), rows - horizon, carried, work);
            }
            None if !self.has_stages && (rows >= STATIC_ROWS.0 || written >= STATIC_ROWS.1) => {
                self.carry(Key::State(0), rows, carried, work);
            }
            _ => {}
        }
    }

    /// Drops the first `rows` rows, and keeps the states that the best `count` trajectories then have.
    fn carry(&mut self, key: Key, rows: usize, count: usize, work: &mut Work) {
        let (stages, summed) = (self.has_stages, self.is_summed());
        let stage = if stages { rows } else { 0 };
        let (mut checker, mut weigher) = (self.memory.checker.take(), None);
        let mut session = Session::new(self, &mut checker, key, None);
        let origin =
            |it: &Found| Origin { state: it.now().to_vec(), cost: it.cost, past: self.past(it, 0) };
        let rivals = self.memory.found.iter().filter(|_| self.keeps_rivals());
        let mut origins: Vec<Origin> = rivals.map(origin).collect();
        let mut dropped = HARD;
        for rank in 0..=count {
            let Some((found, solution)) = session.best(HARD, None, work) else { break };
            let trusted = session.is_proven() && !summed;
            if rank == count || (rank > 0 && work.is_spent()) {
                dropped = if trusted { found.cost } else { f64::MIN };
                break;
            }
            session.exclude(&found.key);
            let cost = match (trusted, stages) {
                (true, true) => session.window.cost_until(stage, &solution),
                (true, false) => found.cost,
                (false, _) => self.weigh(&mut weigher, &found, Some(rows)),
            };
            let state = found.states[stage].clone();
            if cost < HARD && origins.iter().all(|known| known.state != state) {
                origins.push(Origin { state, cost, past: self.past(&found, stage) });
            }
        }
        if summed || !session.is_proven() {
            dropped = f64::MIN;
        }
        self.memory.checker = checker;
        let memory = &mut self.memory;
        if !origins.is_empty() {
            memory.first += memory.entries.drain(..rows).map(|entry| entry.times).sum::<u64>();
            memory.origins = origins;
            memory.dropped = Some(memory.dropped.map_or(dropped, |old| old.min(dropped)));
            memory.found.clear();
            memory.learned = None;
        }
    }

    /// A trajectory's faults, up to a stage.
    pub(super) fn past(&self, found: &Found, stage: usize) -> Past {
        let origin = self.memory.origin_of(found);
        let mut past = origin.map(|origin| origin.past.clone()).unwrap_or_default();
        for (state, step) in found.states[..=stage].iter().zip(self.memory.first..) {
            past.extend(step, &self.plan.encoding().states.faults(state));
        }
        past
    }
}
