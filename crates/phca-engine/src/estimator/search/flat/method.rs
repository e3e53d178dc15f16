//! The flat strategy as a method.

use super::{FlatSearch, Purpose, Taken, Want};
use crate::estimator::budget::Budget;
use crate::estimator::conflict::Concessions;
use crate::estimator::method::{Answer, Fit, Headline, Method};
use crate::estimator::saved::{from_cache, to_cache};
use crate::estimator::snapshot::Snapshot;
use crate::model::{Expr, LocationId};
use crate::{Diagnostic, Result, Row};

impl Method for FlatSearch {
    fn name(&self) -> &'static str {
        "flat search"
    }

    fn try_row(&mut self, row: &Row, budget: &mut Budget) -> Result<Fit> {
        let row = self.completed(row);
        if self.tries.is_empty() {
            self.make_room();
        }
        let tried = match self.tries.iter().position(|(known, _)| *known == row) {
            Some(at) => self.tries.remove(at),
            None => {
                let answers = self.fitting(&row, budget);
                (row, answers)
            }
        };
        budget.cut_short_if(tried.1.hurried);
        let fit = match tried.1.found.first() {
            Some((_, node)) => Fit::FitsAt(node.cost as f64 - self.leader().1 as f64),
            None => Fit::Fails(1),
        };
        self.tries.push(tried);
        Ok(fit)
    }

    fn take(&mut self, _: &Row, budget: &Budget) {
        let (row, answers) = self.tries.pop().expect("it was tried");
        let is_unexplained = self.tries.drain(..).count() > 0;
        let taken = Taken { row, leader: answers.found[0].clone(), hurried: budget.is_cut_short() };
        if self.want == Want::Report {
            self.previewed = Some((taken, answers));
            return;
        }
        let (line, (modes, leader)) = (&mut self.state.line, &taken.leader);
        let slot = line.checker.slot(&self.plant, &taken.row);
        line.push(&self.plant, slot, modes.clone(), *leader);
        if taken.hurried && is_unexplained {
            // Readings may have been set aside wrongly, so nothing later is proven either.
            line.floor = 0;
        }
        self.state.last = Some(taken);
    }

    fn concessions(&mut self, row: &Row) -> Option<Concessions> {
        Some(self.relaxations(&self.completed(row)))
    }

    fn causes(&mut self, row: &Row) -> Vec<Diagnostic> {
        self.broken(row)
    }

    fn headline(&mut self) -> Headline {
        let (modes, line) = (self.leader().0, &mut self.state.line);
        let last = self.state.last.as_ref();
        let slot = last.map(|taken| line.checker.slot(&self.plant, &taken.row));
        let hazards = slot.map(|slot| self.hazards(slot, &modes)).unwrap_or_default();
        Headline { faults: self.faults(&modes), hazards }
    }

    fn answer(&mut self, budget: &mut Budget) -> Answer {
        let answer = self.histories(budget);
        let posterior = (self.purpose == Purpose::Belief).then(|| self.posterior(budget)).flatten();
        self.purpose.shape(Answer { posterior: posterior.map(Into::into), ..answer })
    }

    fn chances(&mut self, conditions: &[&Expr]) -> Vec<f64> {
        let posterior = self.posterior(&mut Budget::new(self.options.max_work));
        conditions.iter().map(|it| posterior.as_ref().map_or(0.0, |p| p.chance(it))).collect()
    }

    fn leader_window(&mut self) -> Vec<Vec<LocationId>> {
        self.leader_markings()
    }

    fn counters(&self) -> Vec<(&'static str, u64)> {
        vec![("nodes carried", self.state.line.size as u64)]
    }

    fn snapshot(&self) -> Snapshot {
        self.describe()
    }

    fn start_from(&mut self, snapshot: &Snapshot) {
        self.restart(snapshot);
    }

    fn cache(&self) -> Vec<u8> {
        to_cache(&self.state)
    }

    fn load_cache(&mut self, cache: &[u8]) -> bool {
        from_cache(cache).map(|state| self.state = state).is_some()
    }

    /// What the search learns in a preview stays true, so it need not be copied.
    fn set_preview(&mut self, on: bool) -> bool {
        self.want = if on { Want::Report } else { Want::Leader };
        self.previewed = None;
        self.tries.clear();
        true
    }
}
