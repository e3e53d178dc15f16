//! The filter as a method.

use super::markings::Decoded;
use super::query::Event;
use super::tuning::{CONTENDER, ERROR_SCALE, LEADER_FLOOR, REDECODE, REPORT_FLOOR};
use super::{Failure, Goal, TreeFilter, leaf};
use crate::compiler::tree::NodeId;
use crate::estimator::budget::Budget;
use crate::estimator::method::{Answer, Candidate, Fit, HazardId, Headline, Method};
use crate::estimator::saved::{from_cache, to_cache};
use crate::estimator::snapshot::Snapshot;
use crate::model::{Expr, LocationId, SignalId};
use crate::{Diagnostic, Result, Row};

impl Method for TreeFilter {
    fn name(&self) -> &'static str {
        match self.goal {
            Goal::Belief => "tree",
            Goal::Diagnosis => Self::DATED,
        }
    }

    fn try_row(&mut self, row: &Row, budget: &mut Budget) -> Result<Fit> {
        let places = self.weigh_row(row, budget)?;
        Ok(if places == 0 { Fit::Fits } else { Fit::Fails(places) })
    }

    fn take(&mut self, row: &Row, _: &Budget) {
        self.finish_row();
        match self.goal {
            Goal::Belief => self.follow_leader(),
            Goal::Diagnosis => {
                self.journal.record(row, &self.state);
                self.review();
            }
        }
    }

    fn nearest_readings(&mut self, row: &Row) -> Vec<SignalId> {
        self.failure().nearest_readings(row, self.state.taken.as_ref())
    }

    fn causes(&mut self, _: &Row) -> Vec<Diagnostic> {
        self.failure().causes(self.state.passes > 0)
    }

    fn headline(&mut self) -> Headline {
        let faults = self.casebook.leader.clone();
        let event = match self.goal {
            _ if self.plan.model().hazards.is_empty() => {
                return Headline { faults, hazards: Vec::new() };
            }
            Goal::Belief if !self.state.exact && self.hazards_are_clear() => Event::default(),
            Goal::Belief => self
                .leading(1, LEADER_FLOOR)
                .pop()
                .map(|best| self.event_of(&best))
                .unwrap_or_default(),
            Goal::Diagnosis => self.leader_event(),
        };
        Headline { faults, hazards: self.hazards_in(&event) }
    }

    fn answer(&mut self, _: &mut Budget) -> Answer {
        if self.goal == Goal::Diagnosis {
            return self.diagnose();
        }
        let candidate = |decoded: &Decoded| Candidate {
            marking: self.marking_of(decoded),
            probability: Some(decoded.probability),
            hazards: if self.plan.model().hazards.is_empty() {
                Vec::new()
            } else {
                self.hazards_in(&self.event_of(decoded))
            },
            ..Candidate::default()
        };
        Answer {
            candidates: self.leading(self.best, REPORT_FLOOR).iter().map(candidate).collect(),
            exact: self.state.exact,
            marginals: Some(self.marginals()),
            pruned: Some(self.error()),
            ..Answer::default()
        }
    }

    fn chances(&mut self, conditions: &[&Expr]) -> Vec<f64> {
        let (model, tree) = (self.plan.model(), self.plan.tree());
        let chance = |condition: &&Expr| match (
            model.hazards.iter().position(|hazard| hazard.condition == **condition),
            condition,
        ) {
            (Some(hazard), _) => self.chance(&self.with_hazard(Event::default(), hazard)),
            (None, Expr::Marked(location)) => {
                let mut unmarked = Event::default();
                for id in tree.regions.deciding(*location).map(|region| self.places.homes[region]) {
                    let leaf = self.leaf(id);
                    let lacks = |state: leaf::StateId| {
                        !leaf.moves.states[state.index()]
                            .iter()
                            .any(|own| model.is_marked(own, *location))
                    };
                    unmarked.require(id, leaf, lacks);
                }
                1.0 - self.chance(&unmarked)
            }
            _ => unreachable!("only hazards and locations are watched"),
        };
        conditions.iter().map(chance).collect()
    }

    fn counters(&self) -> Vec<(&'static str, u64)> {
        self.state.counters.named()
    }

    fn snapshot(&self) -> Snapshot {
        self.clone().into_snapshot()
    }

    fn start_from(&mut self, snapshot: &Snapshot) {
        self.adopt(snapshot);
    }

    fn cache(&self) -> Vec<u8> {
        to_cache(&(&self.state, &self.casebook, &self.journal, &self.decoded))
    }

    fn load_cache(&mut self, cache: &[u8]) -> bool {
        let loaded = from_cache::<(super::State, _, _, _)>(cache)
            .filter(|(state, ..)| state.nodes.len() == self.state.nodes.len());
        loaded
            .map(|saved| (self.state, self.casebook, self.journal, self.decoded) = saved)
            .is_some()
    }
}

impl TreeFilter {
    pub const DATED: &str = "dated tree";

    pub fn marginals(&self) -> Vec<(LocationId, f64)> {
        let faults = self.leaves().flat_map(|(_, leaf)| &leaf.faults);
        faults.map(|fault| (fault.location, fault.probability.min(1.0))).collect()
    }

    /// An estimate of the worst error in a marginal.
    pub fn error(&self) -> f64 {
        let merged = self
            .state
            .edges
            .iter()
            .map(|edge| edge.merging.lost(self.state.passes))
            .fold(0.0, f64::max);
        0.0 - libm::expm1(-ERROR_SCALE * merged - self.state.dropped)
    }

    /// Finds the faults of the likeliest marking, unless no fault's probability has moved.
    fn follow_leader(&mut self) {
        let faults = || self.leaves().flat_map(|(_, leaf)| &leaf.faults);
        let (mut moved, mut gained) = (self.decoded.is_empty(), 0.0);
        for (fault, &[before, shown]) in faults().zip(&self.decoded) {
            // Age adds to every fault of a large plant, and puts none in the lead before it contends.
            gained += if fault.shown > shown { fault.shown - shown } else { 0.0 };
            moved |= (fault.probability - before).abs() > REDECODE
                && (fault.probability.max(before) > CONTENDER
                    || self.casebook.leader.contains(&fault.location));
        }
        let moved = moved || gained > CONTENDER;
        if moved || self.state.exact {
            let decoded = faults().map(|fault| [fault.probability, fault.shown]).collect();
            self.casebook.leader = self
                .leading(2, LEADER_FLOOR)
                .first()
                .map(|best| self.faults_of(best))
                .unwrap_or_default();
            self.decoded = decoded;
        }
    }

    /// The likeliest markings. Of those that tie, one with the last leader's faults comes first.
    fn leading(&self, count: usize, floor: f64) -> Vec<Decoded> {
        let mut found = self.likeliest(&Event::default(), count.max(2), floor);
        let tied = found
            .iter()
            .take_while(|other| other.probability >= found[0].probability * (1.0 - 1e-9))
            .count();
        if let Some(at) =
            found[..tied].iter().position(|other| self.faults_of(other) == self.casebook.leader)
        {
            found[..=at].rotate_right(1);
        }
        // Merging can leave a trace of a marking that is impossible.
        let least =
            found.first().filter(|_| !self.state.exact).map_or(0.0, |best| 1e-9 * best.probability);
        found.retain(|other| other.probability >= least);
        found.truncate(count);
        found
    }

    fn faults_of(&self, decoded: &Decoded) -> Vec<LocationId> {
        let mut faults: Vec<_> = decoded
            .states
            .iter()
            .flat_map(|&(id, state)| self.leaf(id).labels.faults(state))
            .copied()
            .collect();
        faults.sort_unstable();
        faults
    }

    pub fn marking_of(&self, decoded: &Decoded) -> Vec<LocationId> {
        let own = |&(id, state): &(NodeId, leaf::StateId)| {
            leaf::marking(self.plan.model(), &self.leaf(id).moves.states[state.index()])
        };
        let mut marking: Vec<_> = decoded.states.iter().flat_map(own).collect();
        marking.sort_unstable();
        marking
    }

    fn event_of(&self, decoded: &Decoded) -> Event {
        let mut event = Event::default();
        for &(id, own) in &decoded.states {
            let leaf = self.leaf(id);
            let alike = |state| leaf.labels.look(state) == leaf.labels.look(own);
            event.require(id, leaf, alike);
        }
        event
    }

    /// The hazards that are more likely than not, given an event.
    pub fn hazards_in(&self, event: &Event) -> Vec<HazardId> {
        let hazards = 0..self.plan.model().hazards.len();
        let half = if hazards.is_empty() { 0.0 } else { 0.5 * self.chance(event) };
        let is_likely = |&hazard: &usize| {
            let alone = self.chance(&self.with_hazard(Event::default(), hazard));
            // In a vast plant, one marking's probability can underflow.
            if half == 0.0 {
                return alone > 0.5;
            }
            alone > half
                && (1.0 - alone < half
                    || self.chance(&self.with_hazard(event.clone(), hazard)) > half)
        };
        hazards.filter(is_likely).map(HazardId).collect()
    }

    /// Whether each hazard is all but certain to be present, or absent.
    fn hazards_are_clear(&self) -> bool {
        let chance = |hazard| self.chance(&self.with_hazard(Event::default(), hazard));
        (0..self.places.hazards.len()).map(chance).all(|chance| chance.min(1.0 - chance) < REDECODE)
    }

    fn with_hazard(&self, mut event: Event, hazard: usize) -> Event {
        let ((id, nth), model) = (self.places.hazards[hazard], self.plan.model());
        if let Some(row) = &self.state.row {
            let shares = self.leaf(id).moves.hazard_shares(model, row, nth);
            event.weigh(id, self.leaf(id), |step| shares[step]);
        }
        event
    }

    fn failure(&self) -> Failure<'_> {
        Failure { plan: &self.plan, places: &self.places, node: self.state.failed }
    }
}
