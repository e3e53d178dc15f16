//! The window strategy as a method.

use super::memory::{Memory, Origin};
use super::{DEFAULT_WORK, Purpose, WindowSearch, session};
use crate::estimator::budget::Budget;
use crate::estimator::conflict::{Concessions, causes_in};
use crate::estimator::method::{Answer, Fit, Headline, Method};
use crate::estimator::saved::{from_cache, to_cache};
use crate::estimator::snapshot::{Circuit, Snapshot, Story, Weights};
use crate::model::{Expr, LocationId, SignalId, SignalKind, Value};
use crate::solver::Work;
use crate::{Diagnostic, Result, Row};

impl WindowSearch {
    /// The row that is being tried.
    fn last_row(&mut self) -> &mut Row {
        &mut self.memory.entries.last_mut().expect("a row was tried").row
    }
}

impl Method for WindowSearch {
    fn name(&self) -> &'static str {
        crate::estimator::search::WINDOW
    }

    fn try_row(&mut self, row: &Row, budget: &mut Budget) -> Result<Fit> {
        let (work, fits) = match self.pending.take() {
            None => {
                let mut work = Work::new(budget.left().unwrap_or(self.default_work()));
                let fits = self.enter(row, budget.left().unwrap_or(DEFAULT_WORK) / 4, &mut work);
                (work, fits)
            }
            Some((work, true)) if self.last_row() == row => (work, true),
            Some((mut work, _)) => {
                self.last_row().clone_from(row);
                self.memory.learned = None;
                if self.keeps_rivals() {
                    // They were weighed under the row as it was.
                    self.memory.found.clear();
                }
                let fits = self.find_leader(&mut work);
                (work, fits)
            }
        };
        self.pending = Some((work, fits));
        budget.leave(work.left());
        budget.cut_short_if(work.is_spent());
        Ok(if fits { Fit::Fits } else { Fit::Fails(1) })
    }

    fn take(&mut self, _: &Row, _: &Budget) {
        self.merge_last_row();
        let memory = &mut self.memory;
        memory.favoured = Some(self.plan.encoding().states.faults(memory.found[0].now()));
        memory.steps += std::mem::replace(&mut self.times, 1);
        (self.pending, self.reported) = (None, None);
    }

    fn concessions(&mut self, row: &Row) -> Option<Concessions> {
        let plan = self.plan.clone();
        let signals = &plan.model().signals;
        let is_hard = |&id: &SignalId| signals[id].kind == SignalKind::Reading { noise: 0.0 };
        let hard = (0..signals.len()).filter(is_hard).filter_map(|id| Some((id, row.get(id)?)));
        let readings: Vec<(SignalId, Value)> = hard.collect();
        readings.iter().for_each(|&(id, _)| self.last_row().set(id, None));
        let window = session::window(self, usize::MAX);
        let right = |&(id, read): &(SignalId, Value)| {
            (id, window.values[signals[id].variable].is(read.into()))
        };
        let readings: Vec<_> = readings.iter().map(right).collect();
        Some(Concessions::new(window.problem.hard_part(), &readings, &[]))
    }

    fn causes(&mut self, row: &Row) -> Vec<Diagnostic> {
        let last = self.memory.entries.len() - 1;
        let mut window = session::window(self, last);
        if self.has_stages && last > 0 {
            window.add_step();
        }
        causes_in(self.plan.model(), window, row)
    }

    fn headline(&mut self) -> Headline {
        let faults = self.memory.favoured.clone().unwrap_or_default();
        Headline { faults, hazards: self.hazards(&self.memory.found[0]) }
    }

    fn answer(&mut self, budget: &mut Budget) -> Answer {
        let answer = self.estimates(budget);
        self.reported.clone_from(&answer.posterior);
        self.purpose.shape(answer)
    }

    fn chances(&mut self, conditions: &[&Expr]) -> Vec<f64> {
        let posterior = self.reported.clone().or_else(|| {
            // Alerts ask after every row, so they get the quicker posterior.
            let purpose = std::mem::replace(&mut self.purpose, Purpose::Probabilities);
            let answer = self.estimates(&mut Budget::new(self.options.max_work));
            self.purpose = purpose;
            answer.posterior
        });
        conditions.iter().map(|it| posterior.as_ref().map_or(0.0, |p| p.chance(it))).collect()
    }

    fn leader_window(&mut self) -> Vec<Vec<LocationId>> {
        self.memory.found.first().map(|leader| self.markings(leader)).unwrap_or_default()
    }

    fn counters(&self) -> Vec<(&'static str, u64)> {
        vec![("rows in the window", self.memory.entries.len() as u64)]
    }

    fn snapshot(&self) -> Snapshot {
        let Memory { first, origins, entries, .. } = &self.memory;
        let story = |origin: &Origin| Story {
            log_weight: -origin.cost,
            marking: self.plan.encoding().states.decode(&origin.state),
            past: origin.past.clone(),
        };
        Snapshot {
            step: *first,
            belief: Circuit::listing(&self.plan, origins.iter().map(story)),
            weights: Weights::BestHistories,
            rows: entries.iter().map(|entry| (entry.row.clone(), entry.times)).collect(),
            ..Snapshot::default()
        }
    }

    fn start_from(&mut self, snapshot: &Snapshot) {
        let count = self.carried().max(self.options.keep.unwrap_or(0));
        let (stories, is_whole) = snapshot.likeliest(self.plan.model(), count);
        let origin = |Story { log_weight, marking, past }| Origin {
            state: self.plan.encoding().states.encode(&marking),
            cost: -log_weight,
            past,
        };
        let exact = is_whole && snapshot.is_exact_for(Weights::BestHistories);
        self.memory = Memory {
            steps: snapshot.step,
            first: snapshot.step,
            origins: stories.into_iter().map(origin).collect(),
            dropped: (!exact).then_some(f64::MIN),
            ..Memory::default()
        };
    }

    fn cache(&self) -> Vec<u8> {
        to_cache(&self.memory)
    }

    fn load_cache(&mut self, cache: &[u8]) -> bool {
        from_cache(cache).map(|memory| self.memory = memory).is_some()
    }

    fn repeat_next(&mut self, times: u64) -> bool {
        self.times = if self.has_stages { 1 } else { times };
        self.times == times
    }
}
