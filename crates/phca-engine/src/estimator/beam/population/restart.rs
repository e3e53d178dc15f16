//! A frame as a snapshot's belief, and such a belief as a frame.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::differences::Changes;
use super::history::History;
use super::{Difference, Frame, Log, Population, Rival};
use crate::compiler::{SiteId, UnitId};
use crate::estimator::combinations::overlap;
use crate::estimator::cost::{TIE, Total};
use crate::estimator::reporter::differences;
use crate::estimator::slice::{Sites, UnitState, VOID};
use crate::estimator::snapshot::{self, Departure, Rivalry, Snapshot, Story, Weights};
use crate::model::Marking;

/// The most rivals that a run starts with, outside exhaustive sites.
const MAX_RIVALS: usize = 20_000;

/// The most nodes of a circuit that are visited to check pairs of rivals.
const PAIR_WORK: usize = 20_000_000;
/// How much lighter than its members make it a pair may be: of best histories, and of sums, which
/// are never quite independent.
const PAIR_SLACK: (f64, f64) = (1e-6, 2.0);

impl Population {
    /// A snapshot, with no rows, of a frame as it stands before its row.
    pub fn describe(&self, frame: &Frame) -> Snapshot {
        if frame.step == 0 {
            return Snapshot::default();
        }
        let states = &self.slice.tables.states;
        let own = |unit: UnitId, state: UnitState, log: &Log| {
            (state != VOID)
                .then(|| (Marking::from_slice(states.marking(unit, state)), log.faults.clone()))
        };
        let departure = |rival: &Rival| {
            let difference = self.differences.get(rival.difference);
            let logged = rival.history.logs().iter().map(|(unit, _)| *unit);
            let units = logged.filter(|&unit| difference.state_of(unit).is_none());
            let change = |unit: UnitId| {
                let state = difference.state_of(unit).unwrap_or(frame.states[unit]);
                let log = rival.history.get(unit).unwrap_or(&frame.logs[unit]);
                let mut share = own(unit, state, log);
                if let Some(((_, past), age)) = share.as_mut().zip(rival.unrecorded.checked_sub(1))
                {
                    past.extend(frame.step - u64::from(age), states.faults(unit, state));
                }
                (snapshot::UnitId(unit.index()), share)
            };
            Departure {
                log_odds: -rival.cost,
                territory: difference.sites.iter().map(|&site| site.index()).collect(),
                changes: difference.changes.iter().map(|c| c.0).chain(units).map(change).collect(),
            }
        };
        let leader = UnitId::enumerate(&frame.states).zip(frame.logs.iter());
        let rivalry = Rivalry {
            log_weight: -frame.total.get(),
            leader: leader.map(|((unit, &state), log)| own(unit, state, log)).collect(),
            rivals: frame.rivals.iter().map(departure).collect(),
        };
        Snapshot {
            step: frame.step,
            belief: rivalry.circuit(&self.plan),
            weights: Weights::BestHistories,
            exact: frame.complete && !self.slice.tables.truncated,
            ..Snapshot::default()
        }
    }

    /// Starts at a snapshot's step. With `keep`, the rivals are whole markings.
    ///
    /// A circuit has no territories, so a rival's starts as where it differs from the leader now.
    pub fn start_from(&mut self, snapshot: &Snapshot, keep: Option<usize>) {
        let (plan, step) = (self.plan.clone(), snapshot.step);
        let (model, network) = (plan.model(), plan.network());
        let (mut stories, is_whole) = match keep {
            Some(keep) => snapshot.likeliest(model, keep.max(MAX_RIVALS / 10)),
            None => (Vec::new(), network.is_exhaustive()),
        };
        let mut variants = snapshot.variants(model).take(MAX_RIVALS);
        let Some(leader) = stories.first().cloned().or_else(|| variants.next()) else { return };
        let states = self.slice.states_of(&leader.marking);
        self.slice.set_states(&states);
        let logs =
            UnitId::enumerate(&states).map(|(unit, &state)| self.log_of(&leader, unit, state));
        self.frame.logs = Arc::new(logs.collect());
        self.frame.total = Total::default();
        self.frame.total.add(-leader.log_weight);

        let mut rivals = Vec::new();
        if keep.is_some() {
            stories.drain(1..).for_each(|story| rivals.push(self.depart(&leader, &story, None)));
            // One territory for all makes them exclude each other.
            let sites = Difference::union(rivals.iter().map(|rival| &rival.0)).sites;
            let mut sites = sites.into_vec();
            sites.dedup();
            rivals.iter_mut().for_each(|rival| rival.0.sites = Sites::from_slice(&sites));
        } else {
            variants.for_each(|story| rivals.push(self.depart(&leader, &story, None)));
            rivals
                .retain(|rival| rival.0.sites.iter().any(|&site| !network.sites[site].exhaustive));
            rivals = without_products(rivals);
            self.part_clashing(snapshot, &leader, &mut rivals);
            for site in SiteId::all(self.branches.len()).filter(|&s| network.sites[s].exhaustive) {
                rivals.extend(self.joint_states(snapshot, &leader, site));
            }
        }
        rivals.retain(|rival| !rival.0.changes.is_empty());
        let number = |(difference, cost, history)| Rival {
            difference: self.differences.number(difference),
            unrecorded: 0,
            cost,
            history,
        };
        self.frame.rivals = rivals.into_iter().map(number).collect();
        self.frame.carried = self.frame.rivals.len();
        self.frame.step = step;
        self.frame.complete &= is_whole && snapshot.is_exact_for(Weights::BestHistories);
    }

    /// Gives a site in common to each two rivals whose costs the belief does not let add, cheapest
    /// first for as long as the work lasts.
    fn part_clashing(&self, snapshot: &Snapshot, leader: &Story, rivals: &mut [Unnumbered]) {
        let slack = if snapshot.weights == Weights::Sums { PAIR_SLACK.1 } else { PAIR_SLACK.0 };
        let count = rivals.len();
        let pairs = (0..count).flat_map(|later| (0..later).map(move |earlier| [earlier, later]));
        for pair in pairs.take(PAIR_WORK / snapshot.belief.nodes.len()) {
            let [first, second] = pair.map(|at| &rivals[at]);
            if overlap(&first.0.sites, &second.0.sites) {
                continue;
            }
            let mut states = self.slice.states().to_vec();
            for &(unit, state) in first.0.changes.iter().chain(&second.0.changes) {
                states[unit] = state;
            }
            let weight = snapshot.best_weight(self.plan.model(), &self.slice.marking(&states));
            if weight < leader.log_weight - first.1 - second.1 - slack {
                let (site, sites) = (first.0.sites[0], &mut rivals[pair[1]].0.sites);
                sites.insert(sites.partition_point(|&own| own < site), site);
            }
        }
    }

    /// A rival for each joint state of an exhaustive site, which depends on no other.
    fn joint_states(
        &mut self,
        snapshot: &Snapshot,
        leader: &Story,
        site: SiteId,
    ) -> Vec<Unnumbered> {
        let plan = self.plan.clone();
        let site_of = |at: usize| plan.network().site_of_unit(plan.network().unit_of(at));
        let stories = snapshot.projected(plan.model(), &|primitive| site_of(primitive) == site);
        let mut rivals: Vec<_> =
            stories.iter().map(|story| self.depart(leader, story, Some(site))).collect();
        let same = rivals.iter().find(|rival| rival.0.changes.is_empty()).map(|rival| rival.1);
        rivals.iter_mut().for_each(|rival| rival.1 -= same.unwrap_or(0.0));
        rivals
    }

    /// How a story differs from the leader: everywhere, or at one site.
    fn depart(&mut self, leader: &Story, story: &Story, site: Option<SiteId>) -> Unnumbered {
        let plan = self.plan.clone();
        let network = plan.network();
        let [ours, theirs] = [story, leader].map(|story| story.past.stretches());
        let redated = ours.iter().filter(|stretch| !theirs.contains(stretch));
        let redated = redated.chain(theirs.iter().filter(|stretch| !ours.contains(stretch)));
        let places = differences(&story.marking, &leader.marking).into_iter();
        let units =
            places.chain(redated.map(|stretch| stretch.fault)).map(|at| network.unit_of(at));
        let mut units: Vec<UnitId> =
            units.filter(|&unit| site.is_none_or(|s| network.site_of_unit(unit) == s)).collect();
        units.sort_unstable();
        units.dedup();
        let (mut difference, mut history) = (Difference::default(), History::default());
        for unit in units {
            let own = story.marking.iter().copied().filter(|&at| network.unit_of(at) == unit);
            let state = self.slice.tables.states.number(plan.model(), unit, own.collect());
            if state != self.slice.states()[unit] {
                difference.changes.push((unit, state));
            }
            difference.sites.push(network.site_of_unit(unit));
            history.retain(unit, &self.log_of(story, unit, state));
        }
        difference.sites.sort_unstable();
        difference.sites.dedup();
        (difference, leader.log_weight - story.log_weight, history)
    }

    fn log_of(&self, story: &Story, unit: UnitId, state: UnitState) -> Arc<Log> {
        let faults = story.past.of_those(|fault| self.plan.network().unit_of(fault) == unit);
        let changed = faults.stretches().iter().map(|s| s.until.unwrap_or(s.since)).max();
        Arc::new(Log { changes: [(changed.unwrap_or(0), state)].into(), faults })
    }
}

/// A rival's difference, cost and history.
type Unnumbered = (Difference, f64, History);

/// Drops each rival that two others make up at the same cost, since they will be combined anyway.
fn without_products(mut rivals: Vec<Unnumbered>) -> Vec<Unnumbered> {
    let costs: FxHashMap<Changes, f64> =
        rivals.iter().map(|r| (r.0.changes.clone(), r.1)).collect();
    let mut by_first = FxHashMap::<(UnitId, UnitState), Vec<(&Changes, f64)>>::default();
    for (changes, &cost) in costs.iter().filter(|(changes, _)| !changes.is_empty()) {
        by_first.entry(changes[0]).or_default().push((changes, cost));
    }
    rivals.retain(|(Difference { changes, .. }, cost, _)| {
        let makes_it_up = |&(part, part_cost): &(&Changes, f64)| {
            part.len() < changes.len() && part.iter().all(|change| changes.contains(change)) && {
                let rest: Changes = changes.iter().copied().filter(|c| !part.contains(c)).collect();
                costs.get(&rest).is_some_and(|rest| (rest + part_cost - cost).abs() <= TIE)
            }
        };
        changes.first().is_some_and(|first| !by_first[first].iter().any(makes_it_up))
    });
    rivals
}
