//! The filter of histories as a method.

use super::filter::{Role, State};
use super::ranking::{History, Ranking};
use super::tuning::{MOST_ESTIMATES, MOST_TRAJECTORIES};
use super::{Histories, Memory};
use crate::estimator::Weigher;
use crate::estimator::budget::Budget;
use crate::estimator::cost::TIE;
use crate::estimator::method::{Answer, Candidate, Fit, HazardId, Headline, Method};
use crate::estimator::saved::{from_cache, to_cache};
use crate::estimator::snapshot::{Snapshot, Weights};
use crate::estimator::tree::{Failure, StateId};
use crate::model::{LocationId, SignalId};
use crate::{Diagnostic, Result, Row};

impl Method for Histories {
    fn name(&self) -> &'static str {
        "histories"
    }

    fn try_row(&mut self, row: &Row, budget: &mut Budget) -> Result<Fit> {
        let places = self.filter.try_row(row, budget)?;
        Ok(if places == 0 { Fit::Fits } else { Fit::Fails(places) })
    }

    fn take(&mut self, row: &Row, _: &Budget) {
        self.filter.take();
        self.remember(row);
    }

    fn nearest_readings(&mut self, row: &Row) -> Vec<SignalId> {
        self.failure().nearest_readings(row, self.memory.rows.back())
    }

    fn causes(&mut self, _: &Row) -> Vec<Diagnostic> {
        self.failure().causes(self.filter.state.tables.step.is_some())
    }

    fn headline(&mut self) -> Headline {
        let (mut states, mut faults) = (Vec::new(), Vec::new());
        self.filter.each_best(|id, list, value| {
            let state = StateId(list.products[list.values[value].best].below[0]);
            states.extend(self.filter.state.nodes[id].leaf().map(|_| (id, state)));
        });
        for &(id, state) in &states {
            if let Role::Leaf(leaf) = &mut self.filter.state.nodes[id].role {
                leaf.leading = leaf.labels[state].of_faults;
                faults.extend_from_slice(&leaf.labels[state].faults);
            }
        }
        faults.sort_unstable();
        let has_hazards = !self.filter.plan.model().hazards.is_empty();
        let marking = has_hazards.then(|| self.filter.marking(states.into_iter()));
        Headline { faults, hazards: marking.map_or(Vec::new(), |marking| self.hazards(&marking)) }
    }

    fn answer(&mut self, _: &mut Budget) -> Answer {
        let mut copy = self.shows_paths().then(|| self.with_paths()).flatten();
        let (candidates, is_finished) = copy.as_mut().unwrap_or(self).candidates();
        let exact = self.is_exact();
        let ties = Some(self.filter.ties(exact));
        // The downward pass has put other costs in the products.
        self.filter.collect_again();
        Answer { candidates, exact: exact && is_finished, ties, ..Answer::default() }
    }

    fn leader_window(&mut self) -> Vec<Vec<LocationId>> {
        let ranking = (!self.memory.rows.is_empty())
            .then(|| Ranking::new(&self.filter, self.options.distinct));
        let leader = ranking.and_then(|mut ranking| ranking.next());
        leader
            .map_or(Vec::new(), |leader| self.filter.path(&leader, self.horizon.saturating_add(1)))
    }

    fn counters(&self) -> Vec<(&'static str, u64)> {
        ["products weighed", "products listed"].into_iter().zip(self.filter.state.counts).collect()
    }

    fn snapshot(&self) -> Snapshot {
        let (state, memory) = (&self.filter.state, &self.memory);
        let tables = memory.tables.front().unwrap_or(&state.tables);
        // After a row that nothing fitted, the tables have moved on from the last that was taken.
        let rows = memory.rows.iter().filter(|_| state.is_taken || !memory.tables.is_empty());
        let (step, rows) = (tables.step.unwrap_or(0), rows.map(|row| (row.clone(), 1)).collect());
        let belief = if step > 0 { self.filter.circuit(tables) } else { Default::default() };
        let (weights, exact) = (Weights::BestHistories, self.is_exact());
        Snapshot { step, rows, belief, weights, exact, ..Snapshot::default() }
    }

    fn start_from(&mut self, snapshot: &Snapshot) {
        let is_whole = self.filter.adopt(snapshot);
        self.memory.is_lossy = !(is_whole && snapshot.is_exact_for(Weights::BestHistories));
    }

    fn cache(&self) -> Vec<u8> {
        to_cache(&(&self.filter.state, &self.memory))
    }

    fn load_cache(&mut self, cache: &[u8]) -> bool {
        let loaded = from_cache::<(State, Memory)>(cache)
            .filter(|(state, _)| state.nodes.len() == self.filter.state.nodes.len());
        loaded.map(|own| (self.filter.state, self.memory) = own).is_some()
    }
}

impl Histories {
    fn is_exact(&self) -> bool {
        self.filter.plan.tree().exact && !self.memory.is_lossy && self.filter.has_every_move()
    }

    fn failure(&self) -> Failure<'_> {
        Failure {
            plan: &self.filter.plan,
            places: &self.filter.places,
            node: self.filter.state.failed,
        }
    }

    /// The estimates, and whether they are all that were asked for.
    fn candidates(&mut self) -> (Vec<Candidate>, bool) {
        let most = if self.shows_paths() { MOST_TRAJECTORIES } else { MOST_ESTIMATES };
        let gap = self.options.within.map_or(f64::INFINITY, |ratio| libm::log(ratio) + TIE);
        let (mut least, ranking) = (None, Ranking::new(&self.filter, self.options.distinct));
        let near = ranking.take_while(|own| own.cost <= *least.get_or_insert(own.cost) + gap);
        let candidate = |history: History| {
            let steps = if self.shows_paths() { self.horizon.saturating_add(1) } else { 1 };
            let path = self.filter.path(&history, steps);
            Candidate {
                marking: path.last().cloned().unwrap_or_default(),
                log_weight: Some(-history.cost),
                past: Some(self.filter.past(&history)),
                trajectory: self.shows_paths().then_some(path),
                ..Candidate::default()
            }
        };
        let mut candidates: Vec<_> =
            near.take(self.options.limit().min(most)).map(candidate).collect();
        candidates.iter_mut().for_each(|own| own.hazards = self.hazards(&own.marking));
        let is_finished = candidates.len() < most || self.options.limit() <= most;
        (candidates, is_finished)
    }

    /// The hazards that are more likely than not in a marking, under the last row.
    fn hazards(&mut self, marking: &[LocationId]) -> Vec<HazardId> {
        let (plan, row) = (&self.filter.plan, self.filter.state.row.as_ref());
        let row = row.filter(|_| !plan.model().hazards.is_empty());
        let judge =
            |row| self.weigher.get_or_insert_with(|| Weigher::new(plan)).hazards(marking, row);
        row.map(judge).unwrap_or_default()
    }
}
