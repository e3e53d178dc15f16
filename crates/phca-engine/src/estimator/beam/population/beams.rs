//! How far down the odds hypotheses are followed. All figures are costs above the leader's.

use crate::Plan;
use crate::compiler::SiteId;

/// Alternatives that cost no more than this are ordinary behaviour, and any rival may take them.
pub const ORDINARY: f64 = 5.0;
/// How much evidence it takes to drop a narrow rival with no new fault. Evidence of x gathers
/// against the truth with a chance of about exp(-x), and the others are dropped on less.
const EVIDENCE: f64 = 13.0;
/// A rival is dearer to follow the wider it is, so past this many sites it takes less evidence.
const NARROW: f64 = 5.0;
/// How much less for each factor of e, and the least that it ever takes.
const NARROWING: (f64, f64) = (4.0, 6.0);
/// The share of the cost of its faults that a rival is forgiven.
const FORGIVEN: f64 = 0.65;
/// However many faults it has, a rival stays while there is less than this against it.
const LEAST_EVIDENCE: f64 = 2.0;

#[derive(Debug, Clone, Copy)]
pub struct Beams {
    /// Rivals that touch are tried together, and a rival takes on more faults, while within this.
    pub joint: f64,
    /// Any one fault is within this.
    pub single: f64,
    /// So is a fault together with another that hides it.
    pub masked: f64,
    /// No move of the leader's that is dearer than this starts a rival.
    pub furthest: f64,
}

impl Beams {
    pub fn new(plan: &Plan) -> Self {
        let scales = plan.scales();
        // A plant with few parts can afford to have every pair of faults spelled out.
        let faults = if plan.units().len() <= 16 { 2.8 } else { 1.55 };
        let joint = (faults * scales.typical_fault).clamp(12.0, 40.0);
        let single = joint.max(scales.rarest);
        let masked = single + scales.typical_fault.max(ORDINARY);
        Self { joint, single, masked, furthest: masked + 15.0 }
    }

    /// How far a rival is followed, given the cost of the faults that it adds and its width in sites.
    pub fn limit(&self, faults: f64, width: usize) -> f64 {
        let narrowing = NARROWING.0 * libm::log(width as f64 / NARROW).max(0.0);
        ((EVIDENCE - narrowing).max(NARROWING.1) + FORGIVEN * faults).max(faults + LEAST_EVIDENCE)
    }
}

/// A wider search around something that was not expected.
#[derive(Debug, Clone, Default)]
pub struct Focus {
    /// By site, whether it can bear on what happened. Empty when there is no focus.
    sites: Vec<bool>,
    /// How much the beams are widened there.
    pub extra: f64,
    /// Whether even the least likely worlds are kept, since nothing else has fitted.
    pub thorough: bool,
}

impl Focus {
    /// Takes in more sites, and widens the beams by at least `extra`.
    pub fn extend(&mut self, sites: &[SiteId], extra: f64) {
        let needed = sites.iter().max().map_or(0, |&last| last.index() + 1);
        self.sites.resize(self.sites.len().max(needed), false);
        sites.iter().for_each(|&site| self.sites[site] = true);
        self.extra = self.extra.max(extra);
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.sites.is_empty()
    }

    #[inline]
    pub fn covers(&self, sites: &[SiteId]) -> bool {
        !self.is_empty() && sites.iter().any(|&site| self.sites.get(site.index()) == Some(&true))
    }

    /// How much the beams are widened for a difference that reaches these sites.
    #[inline]
    pub fn widening(&self, sites: &[SiteId]) -> f64 {
        if self.covers(sites) { self.extra } else { 0.0 }
    }
}
