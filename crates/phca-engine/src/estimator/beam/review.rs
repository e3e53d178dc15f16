//! Decides when to look back, where, and how widely.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use super::population::Upset;
use super::{Filter, MAX_REACH};
use crate::compiler::{SiteId, TaskId};

/// A change of faults is looked into if the new leader had been this far behind.
const SURPRISE: f64 = 4.5;
/// How much of a node's strain goes with each step. Noise at any usual rate adds less.
const RELIEF: f64 = 0.15;

/// A node at which the leader keeps paying, as when it puts a lasting symptom down to noise.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Strain {
    node: TaskId,
    level: f64,
    /// It is not looked into again before this step.
    due: u64,
    /// How long the next wait is.
    wait: u64,
}

/// What the leader pays at all strained nodes: in the last few rows, and in a row on average.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Burden {
    recent: f64,
    usual: f64,
}

/// A wider search over some steps. Every later run through them repeats it, or its finds would be lost.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Inquiry {
    pub steps: RangeInclusive<u64>,
    /// Where the beams are widened, sorted.
    pub sites: Vec<SiteId>,
    /// By how much.
    pub extra: f64,
    /// As in a focus.
    pub thorough: bool,
}

impl Filter {
    /// Looks back if the row that was just settled calls for it.
    pub(super) fn review(&mut self, upset: &Upset) {
        let mut strained = self.update_strains();
        if self.is_overwhelmed() {
            strained.extend(&self.population.slice.strained);
        }
        self.past.credit = (self.past.credit + 1).min(2 * MAX_REACH);
        let violated = &self.population.slice.violated;
        let surprised = upset.new_faults && (upset.cost >= SURPRISE || upset.spread);
        // The last row's search for the same thing has just failed.
        let hopeless = violated.iter().all(|node| self.past.unexplained.contains(node));
        if !surprised && hopeless && strained.is_empty() {
            return;
        }
        let inquiry = self.inquiry(upset, &[&upset.nodes[..], &strained, violated].concat());
        let mut from = *inquiry.steps.start();
        if self.may_grow {
            // Older rivals can be true beside a new fault only if they are run through its onset.
            let displaced = upset.displaced.filter(|&(_, theirs)| theirs < from);
            if let Some(step) = displaced.and_then(|(onset, _)| self.afford(onset)) {
                from = from.min(step);
            }
            from = self.doubt_faults_behind(&strained).map_or(from, |step| from.min(step));
        }
        self.look_back(inquiry, from);
        if !hopeless && !self.population.slice.violated.is_empty() {
            self.rescue();
        }
    }

    /// The search of the window for other causes of what happened at these nodes.
    fn inquiry(&self, upset: &Upset, nodes: &[TaskId]) -> Inquiry {
        let (now, joint) = (self.step(), self.population.beams.joint);
        let (first, sites) = (self.window_start(), self.causes_of(nodes));
        let slice = &self.population.slice;
        let paid = slice
            .strained
            .iter()
            .filter(|node| nodes.contains(node))
            .map(|&node| slice.costs[node]);
        // What the leader's explanation cost, and so what a better one may cost.
        let stake = upset.cost.max(upset.entries) + paid.sum::<f64>();
        let least = self.population.plan().scales().typical_fault + SURPRISE;
        let extra = if self.population.slice.violated.is_empty() {
            (stake.max(least) - joint / 2.0).clamp(0.0, upset.cost.max(joint))
        } else {
            upset.cost.max(least)
        };
        Inquiry { steps: first..=now, sites, extra, thorough: false }
    }

    /// A leader that keeps paying may have blamed the wrong fault long ago. This opens an inquiry
    /// around the onset of each that these nodes depend on, and returns the first step of them all.
    fn doubt_faults_behind(&mut self, strained: &[TaskId]) -> Option<u64> {
        let (sites, horizon) = (self.causes_of(strained), self.horizon as u64);
        let (network, logs) = (self.population.plan().network(), &self.population.frame.logs);
        let units = sites.iter().flat_map(|&site| &network.sites[site].units);
        let onsets = units.flat_map(|&unit| logs[unit].faults.onsets());
        let remembered = self.past.snapshots[0].step..self.window_start();
        let onsets: Vec<u64> = onsets.filter(|onset| remembered.contains(onset)).collect();
        let from = self.afford(onsets.iter().min()?.saturating_sub(horizon))?;
        let (extra, now) = (self.population.beams.joint, self.step());
        self.past.inquiries.extend(onsets.iter().map(|onset| Inquiry {
            steps: onset.saturating_sub(horizon)..=now.min(onset + horizon),
            sites: sites.clone(),
            extra,
            thorough: false,
        }));
        Some(from)
    }

    /// The step before this one, if there is credit to run again from there.
    pub(super) fn afford(&mut self, step: u64) -> Option<u64> {
        let beyond_window = self.window_start().saturating_sub(step);
        self.past.credit = self.past.credit.checked_sub(beyond_window.min(MAX_REACH))?;
        Some(step.saturating_sub(1))
    }

    /// Whether the last rows have cost the leader, at all nodes together, far more than rows usually do.
    fn is_overwhelmed(&mut self) -> bool {
        let (slice, Burden { recent, usual }) = (&self.population.slice, &mut self.past.burden);
        let paid: f64 = slice.strained.iter().map(|&node| slice.costs[node]).sum();
        *recent = *recent / 2.0 + paid;
        let overwhelmed = *recent >= self.population.beams.joint + 6.0 * *usual;
        *usual += (paid - *usual) / 64.0;
        *recent = if overwhelmed { 0.0 } else { *recent };
        overwhelmed
    }

    /// Returns the nodes whose strain now calls for a look back.
    fn update_strains(&mut self) -> Vec<TaskId> {
        let (slice, strains, now) =
            (&self.population.slice, &mut self.past.strains, self.population.frame.step);
        for &node in &slice.strained {
            let at = strains.partition_point(|strain| strain.node < node);
            if strains.get(at).is_none_or(|strain| strain.node != node) {
                strains.insert(at, Strain { node, level: 0.0, due: now, wait: 8 });
            }
            strains[at].level += slice.costs[node];
        }
        let (mut due, unbearable) = (Vec::new(), self.population.beams.joint + SURPRISE);
        strains.retain_mut(|strain| {
            if strain.level >= unbearable && now >= strain.due {
                (strain.due, strain.wait) = (now + strain.wait, strain.wait.saturating_mul(4));
                due.push(strain.node);
            }
            strain.level = (strain.level - RELIEF).clamp(0.0, unbearable - RELIEF);
            strain.level > 0.0 || now < strain.due
        });
        due
    }

    /// The sites that these nodes depend on, sorted.
    pub(super) fn causes_of(&self, nodes: &[TaskId]) -> Vec<SiteId> {
        let network = self.population.plan().network();
        let entangled = nodes.iter().flat_map(|&node| self.population.slice.entangled(node));
        let cone = network.cone(entangled, true);
        let mut sites: Vec<SiteId> = cone.iter().map(|&node| network.nodes[node].site).collect();
        sites.sort_unstable();
        sites.dedup();
        sites
    }
}
