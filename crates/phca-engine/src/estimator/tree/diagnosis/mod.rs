//! Turns the belief into a diagnosis: what the readings show, with its alternatives and its dates.

mod findings;
mod hindsight;

use std::collections::BTreeMap;

use findings::{Cause, Problem, Suspect};
pub use hindsight::Journal;
use serde::{Deserialize, Serialize};

use super::leaf::{Histogram, Watched, summarise};
use super::query::Event;
use super::tuning::{MINOR_SUSPECT, RECOVERY_WATCH, REPORT_FLOOR};
use super::{Node, Role, TreeFilter};
use crate::estimator::combinations::combinations;
use crate::estimator::method::{Answer, Candidate, Dated, Diagnosis, Found, SHOWN, SUSPECTED};
use crate::estimator::past::{Past, Stretch};
use crate::model::LocationId;

/// A finding lists its causes until they have this share of the probability, if they are few.
const CAUSES_LISTED: f64 = 0.99;
const MAX_CAUSES: usize = 32;

/// What the diagnosis remembers from row to row.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Casebook {
    /// The faults of the leading estimate, sorted.
    pub leader: Vec<LocationId>,
    /// For each fault of a finding, the step at which the finding was first suspected.
    pub noticed: BTreeMap<LocationId, u64>,
    /// The faults that led, and then ended.
    pub cleared: BTreeMap<LocationId, Stretch>,
    /// For each fault that leads or lately did: its onset, and the last step at which it led.
    blamed: BTreeMap<LocationId, (u64, u64)>,
    /// Each suspect's probability and shown share when the findings were last worked out.
    seen: Vec<(LocationId, [f64; 2])>,
    /// How far those may move in all before the findings or the leader could change.
    margin: f64,
}

impl TreeFilter {
    /// Brings the casebook up to date with the row that was just taken.
    pub fn review(&mut self) {
        let (suspects, book) = (self.suspects(), &self.casebook);
        let mut now: Vec<_> = suspects
            .iter()
            .map(|(_, fault)| (fault.location, [fault.probability, fault.shown]))
            .collect();
        now.sort_unstable_by_key(|(fault, _)| *fault);
        if drift(&book.seen, &now) > book.margin {
            let (step, mut margin) = (self.step(), 0.02f64);
            let (mut leader, mut noticed) = (Vec::new(), BTreeMap::new());
            for problem in self.problems(&suspects) {
                margin = margin
                    .min((problem.probability - SHOWN).abs())
                    .min(problem.probability - SUSPECTED);
                let members = || problem.members.iter().map(|(_, fault)| fault.location);
                let first = members().filter_map(|fault| book.noticed.get(&fault).copied()).min();
                noticed.extend(members().map(|fault| (fault, first.unwrap_or(step))));
                if problem.is_shown() {
                    let causes = self.causes(&problem.members, 2, &book.leader);
                    leader.extend(causes.iter().take(1).flat_map(|(cause, _)| cause));
                    if let [(_, best), (_, second)] = causes[..] {
                        margin = margin.min((best - second).max(if self.state.exact {
                            0.0
                        } else {
                            5e-4
                        }));
                    }
                }
            }
            leader.sort_unstable();
            let is_new = noticed.keys().any(|fault| !book.noticed.contains_key(fault))
                || leader.iter().any(|fault| !book.leader.contains(fault));
            if is_new {
                self.redate(noticed.keys().copied().collect());
            }
            let book = &mut self.casebook;
            (book.leader, book.noticed, book.seen) = (leader, noticed, now);
            book.margin = if self.state.exact { 0.0 } else { margin };
            self.date_leader();
        }
        self.watch_recoveries();
    }

    /// Notes when the leader's faults began, and starts to watch for their end.
    fn date_leader(&mut self) {
        let step = self.step();
        for fault in self.casebook.leader.clone() {
            self.catch_up(self.home_of(fault));
            self.casebook.cleared.remove(&fault);
            self.casebook.blamed.insert(fault, (self.dated(fault).since, step));
            let id = self.home_of(fault);
            if let Node { table, role: Role::Leaf(leaf), .. } = &mut self.state.nodes[id] {
                leaf.watch_ending(fault, table, step);
            }
        }
    }

    /// A fault that has left the lead has either ended, or is no longer thought to have happened.
    fn watch_recoveries(&mut self) {
        let (step, mut blamed) = (self.step(), std::mem::take(&mut self.casebook.blamed));
        blamed.retain(|&fault, (since, led)| {
            if self.casebook.leader.contains(&fault) {
                *led = step;
                return true;
            }
            let (id, nth) = self.place_of(fault);
            let Node { table, role: Role::Leaf(leaf), .. } = &mut self.state.nodes[id] else {
                return false;
            };
            leaf.catch_up(table, &mut self.space.mixing);
            let Some(ends) = leaf.ended(fault, table, step) else { return false };
            match summarise(&ends).filter(|_| ends.iter().map(|range| range.2).sum::<f64>() >= 0.5)
            {
                Some((until, _)) => self.casebook.cleared.insert(
                    fault,
                    Stretch { fault, since: (*since).min(until - 1), until: Some(until) },
                ),
                None => self.casebook.cleared.remove(&fault),
            };
            let watched = step < *led + RECOVERY_WATCH || leaf.faults[nth].shown >= SUSPECTED;
            if !watched {
                leaf.dates.endings.retain(|(own, _)| *own != fault);
            }
            watched
        });
        self.casebook.blamed = blamed;
    }

    /// The fault's leaf must have caught up.
    fn onsets_of(&self, fault: LocationId) -> Histogram {
        let (id, nth) = self.place_of(fault);
        let leaf = self.leaf(id);
        leaf.dates.began(nth, &self.state.nodes[id].table, self.step(), &leaf.labels)
    }

    fn dated(&self, fault: LocationId) -> Dated {
        let ((id, nth), step) = (self.place_of(fault), self.step());
        let (since, onset) = summarise(&self.onsets_of(fault)).unwrap_or((step, [0, step]));
        Dated { fault, probability: self.leaf(id).faults[nth].probability.min(1.0), since, onset }
    }

    /// The likeliest sets of the shown faults, with the findings and the latent faults.
    pub fn diagnose(&mut self) -> Answer {
        self.state.suspicious.clone().into_iter().for_each(|id| self.catch_up(id));
        let (suspects, book) = (self.suspects(), &self.casebook);
        let problems = self.problems(&suspects);
        let listed = |problem: &Problem| {
            self.causes(
                &problem.members,
                self.best.clamp(MAX_CAUSES.min(problem.members.len() + 1), 1_000),
                &book.leader,
            )
        };
        let causes: Vec<Vec<Cause>> = problems.iter().map(listed).collect();
        let shown = problems.partition_point(Problem::is_shown);
        let universe: Vec<Suspect> =
            problems[..shown].iter().flat_map(|problem| problem.members.clone()).collect();
        let cleared: Past = book.cleared.values().copied().collect();
        let candidate = |(set, probability): Cause| {
            let event = self.exactly(&universe, &set);
            Candidate {
                marking: self.marking_with(&event, &set),
                log_weight: Some(self.state.log_weight + libm::log(probability)),
                probability: Some(probability),
                hazards: self.hazards_in(&event),
                past: Some(cleared.of_those(|fault| !set.contains(&fault))),
                dated: Some(set.iter().map(|&fault| self.dated(fault)).collect()),
                trajectory: None,
            }
        };
        let finding = |(problem, causes): (&Problem, &Vec<Cause>)| {
            let mut left = CAUSES_LISTED;
            let wanted = causes.iter().take(MAX_CAUSES).take_while(|(_, chance)| {
                let more = left > 0.0;
                left -= chance;
                more
            });
            let members = || problem.members.iter().map(|(_, fault)| fault.location);
            Found {
                probability: problem.probability.min(1.0),
                noticed: members()
                    .filter_map(|fault| book.noticed.get(&fault).copied())
                    .min()
                    .unwrap_or(self.step()),
                causes: wanted.filter(|(cause, _)| !cause.is_empty()).cloned().collect(),
                faults: members().map(|fault| self.dated(fault)).collect(),
            }
        };
        let in_finding = |fault| {
            problems
                .iter()
                .flat_map(|problem| &problem.members)
                .any(|(_, own)| own.location == fault)
        };
        let faults = self.leaves().flat_map(|(_, leaf)| &leaf.faults);
        let latent = faults.filter(|own| own.probability >= 0.5 && !in_finding(own.location));
        // One that seems shown is so only through a finding's faults, given which its age explains it.
        let latent = latent.map(|&Watched { location, probability, shown, .. }| {
            (location, [probability.min(1.0), if shown < SUSPECTED { shown } else { 0.0 }])
        });
        let diagnosis = Diagnosis {
            findings: problems.iter().zip(&causes).map(finding).collect(),
            latent: latent.collect(),
        };
        Answer {
            candidates: self
                .estimates(&universe, &causes[..shown])
                .into_iter()
                .map(candidate)
                .collect(),
            exact: self.state.exact,
            pruned: Some(self.error()),
            diagnosis: Some(diagnosis),
            ..Answer::default()
        }
    }

    /// The likeliest ways to take one cause of each problem. Problems are all but independent, so
    /// they are listed as if they were, and then weighed as they are.
    fn estimates(&self, universe: &[Suspect], causes: &[Vec<Cause>]) -> Vec<Cause> {
        let others = causes.iter().enumerate().flat_map(|(problem, list)| {
            (1..list.len())
                .map(move |nth| (libm::log(list[0].1 / list[nth].1).max(0.0), problem, nth))
        });
        let mut others: Vec<_> = others.collect();
        others.sort_by(|a, b| a.0.total_cmp(&b.0));
        let costs: Vec<f64> = others.iter().map(|other| other.0).collect();
        let ways = combinations(&costs, f64::INFINITY, |a, b| {
            others[a as usize].1 != others[b as usize].1
        });
        let estimate = |(_, picks): (f64, crate::estimator::combinations::Picks)| {
            let mut chosen = vec![0; causes.len()];
            picks
                .iter()
                .map(|&pick| others[pick as usize])
                .for_each(|(_, problem, nth)| chosen[problem] = nth);
            let mut set: Vec<_> = causes
                .iter()
                .zip(chosen)
                .filter_map(|(list, nth)| list.get(nth))
                .flat_map(|cause| cause.0.clone())
                .collect();
            set.sort_unstable();
            let probability = self.chance(&self.exactly(universe, &set));
            (set, probability)
        };
        let tried =
            if causes.len() > 1 { self.best.saturating_mul(2).min(2_000) + 4 } else { self.best };
        let mut sets: Vec<Cause> =
            ways.take(tried).map(estimate).filter(|(_, chance)| *chance > 0.0).collect();
        self.keep_lead(&mut sets, &self.casebook.leader);
        sets.truncate(self.best);
        sets
    }

    /// A likeliest marking that has these faults and no other, or else a likeliest in the event.
    fn marking_with(&self, event: &Event, faults: &[LocationId]) -> Vec<LocationId> {
        let mut strict = event.clone();
        for (id, leaf) in self.leaves().filter(|(_, leaf)| !leaf.faults.is_empty()) {
            strict.require(id, leaf, |state| {
                leaf.labels.faults(state).iter().all(|fault| faults.contains(fault))
            });
        }
        let likeliest = |event| self.likeliest(event, 1, REPORT_FLOOR).pop();
        let found = likeliest(&strict).or_else(|| likeliest(event));
        found.map(|decoded| self.marking_of(&decoded)).unwrap_or_default()
    }

    /// The event that the leader's faults are present.
    pub fn leader_event(&self) -> Event {
        let suspect = |&fault: &LocationId| {
            let (id, nth) = self.place_of(fault);
            (id, &self.leaf(id).faults[nth])
        };
        let leader = &self.casebook.leader;
        self.exactly(&leader.iter().map(suspect).collect::<Vec<_>>(), leader)
    }
}

/// How far the numbers of two sorted lists of suspects differ in all.
fn drift(before: &[(LocationId, [f64; 2])], now: &[(LocationId, [f64; 2])]) -> f64 {
    let from = |ours: &[(LocationId, [f64; 2])], theirs: &[(LocationId, [f64; 2])]| {
        let moved = |(fault, [chance, shown]): &(LocationId, [f64; 2])| match theirs
            .binary_search_by_key(fault, |other| other.0)
        {
            Ok(at) => 0.5 * (chance - theirs[at].1[0]).abs().max((shown - theirs[at].1[1]).abs()),
            Err(_) => (shown - 0.999 * MINOR_SUSPECT).max(0.0),
        };
        ours.iter().map(moved).sum::<f64>()
    };
    from(before, now) + from(now, before)
}
