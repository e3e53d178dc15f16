//! Finds out what wrote a state of format 1, which has only a checksum of its model and options.

use serde::Serialize;

use crate::estimator::saved::Shape;
use crate::{Plan, Scoring};

/// Besides those of the resuming run, values of `horizon` and of `keep` up to these are tried.
const MOST: (usize, usize) = (128, 32);

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Writer {
    Filter,
    Search,
    Ranked,
    /// Whether it had the resuming run's alerts.
    Belief(bool),
}

/// None if it was another model, or options that cannot be guessed.
pub fn writer(plan: &Plan, shape: &Shape, identity: u32) -> Option<Writer> {
    let model = plan.model();
    let scoring = [Scoring::Likelihood, Scoring::Consistency, Scoring::Rank];
    let scoring = scoring.iter().position(|&scoring| scoring == model.scoring)?;
    let locations: Vec<_> = model.locations.iter().map(|at| (at.end, at.fault)).collect();
    let signals: Vec<_> = model.signals.iter().map(|s| model.values(s.variable).len()).collect();
    let known = extended(&Default::default(), &(scoring, locations, signals));

    let search = |nodes: usize, (horizons, keeps): (usize, usize)| {
        let known = extended(&known, &nodes);
        let values = |own, most| [None, own].into_iter().chain((0..most).map(Some));
        for keep in values(shape.keep, keeps) {
            for (alerts, own) in [(&shape.alerts[..], true), (&[], false)] {
                if extended(&known, &("belief", keep, alerts)).finalize() == identity {
                    return Some(Writer::Belief(own));
                }
            }
            let trackers = [
                ("filter", Writer::Filter),
                ("search", Writer::Search),
                ("ranked", Writer::Ranked),
            ];
            for horizon in values(shape.horizon, horizons) {
                for (distinct, (name, writer)) in (0..3u8).flat_map(|d| trackers.map(|t| (d, t))) {
                    if extended(&known, &(name, horizon, distinct, keep)).finalize() == identity {
                        return Some(writer);
                    }
                }
            }
        }
        None
    };
    // A later compiler may give a reading to its part, which leaves one constraint fewer to count.
    let nodes = plan.units().len() + plan.mechanisms().len();
    search(nodes, (MOST.0 + 1, MOST.1 + 1))
        .or_else(|| (1..=model.signals.len()).find_map(|more| search(nodes + more, (0, 0))))
}

fn extended(hasher: &crc32fast::Hasher, value: &impl Serialize) -> crc32fast::Hasher {
    let mut hasher = hasher.clone();
    hasher.update(&postcard::to_stdvec(value).expect("it is plain data"));
    hasher
}
