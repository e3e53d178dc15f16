//! Conflict-directed search, for the models that no filter can follow: wide ones with many faults
//! at once, and large ones whose constraints have no direction.
//!
//! It has two strategies, and the model's shape alone picks one. `flat` walks the whole log, best
//! first, and `window` hands the recent rows to the solver as one problem. Each finds the heaviest
//! diagnoses, from which `posterior` works out probabilities.

mod findings;
mod flat;
mod posterior;
mod window;

pub(super) use findings::diagnose;
pub(super) use posterior::Posterior;

use super::method::{Answer, Method};
use crate::solver::Decomposition;
use crate::{BeliefOptions, Distinct, Order, Plan, Scoring, TrackOptions};
use flat::FlatSearch;
use window::WindowSearch;

/// The window strategy's [`Method::name`].
pub(super) const WINDOW: &str = "window search";
/// A model whose one step decomposes no wider than this is narrow.
const NARROW: usize = 8;

/// What a search's answer is for.
#[derive(Debug, Clone, Copy, PartialEq)]
enum Purpose {
    Histories,
    /// Those, with a posterior that takes about as long again.
    Probabilities,
    /// Markings with their probabilities, and a posterior that is worth some time.
    Belief,
}

impl Purpose {
    fn of(plan: &Plan, options: &TrackOptions) -> Self {
        let order = options.order_under(plan.model().scoring);
        let is_weighed = order == Order::Probability && options.limit() > 1;
        if is_weighed { Self::Probabilities } else { Self::Histories }
    }

    /// Puts an answer about histories into belief's terms, if that is what it is for.
    fn shape(self, mut answer: Answer) -> Answer {
        let Some(posterior) = answer.posterior.take_if(|_| self == Self::Belief) else {
            return answer;
        };
        for candidate in &mut answer.candidates {
            candidate.probability = candidate.log_weight.take().map(|w| posterior.probability(w));
            (candidate.past, candidate.hazards) = (None, Vec::new());
        }
        let (marginals, pruned) = (Some(posterior.marginals.clone()), Some(posterior.error));
        Answer { exact: false, ties: None, marginals, pruned, ..answer }
    }
}

/// Whether a model is of the flat strategy's kind. That tries one fault at a time, so a large model
/// that never changes state, whose first row may need thirty, is left to the solver.
pub(super) fn is_flat(plan: &Plan) -> bool {
    (!plan.is_static() || plan.network().is_exhaustive()) && plan.flat().is_some()
}

/// Whether the flat strategy serves a model under these options. It has no window to prune or show.
pub(super) fn walks_whole_log(plan: &Plan, options: &TrackOptions) -> bool {
    options.keep.is_none() && options.distinct != Distinct::Trajectories && is_flat(plan)
}

/// Whether a model that is too large to filter exhaustively has no narrow order to filter it in.
pub(super) fn is_wide(plan: &Plan) -> bool {
    let model = plan.model();
    if plan.is_static() {
        let step = &plan.encoding().row.problem;
        if plan.is_hard() || Decomposition::of(step, NARROW, f64::INFINITY).is_none() {
            return true;
        }
    }
    let mut produced: Vec<bool> = model.variables.iter().map(|v| v.owner.is_some()).collect();
    let directed = plan.mechanisms().iter().filter(|mechanism| !mechanism.constraints.is_empty());
    directed.flat_map(|mechanism| &mechanism.outputs).for_each(|&output| produced[output] = true);
    model.signals.iter().for_each(|signal| produced[signal.variable] = true);
    model.scoring != Scoring::Likelihood && produced.contains(&false)
}

pub(super) fn of_histories(plan: &Plan, options: &TrackOptions) -> Box<dyn Method> {
    start(plan, options, Purpose::of(plan, options))
}

pub(super) fn of_belief(plan: &Plan, options: &BeliefOptions) -> Box<dyn Method> {
    let (best, max_work) = (Some(options.limit()), options.max_work);
    let options = TrackOptions { best, max_work, distinct: Distinct::States, ..Default::default() };
    start(plan, &options, Purpose::Belief)
}

/// The window strategy, whatever the model's shape.
pub(super) fn by_window(plan: &Plan, options: &TrackOptions) -> Box<dyn Method> {
    Box::new(WindowSearch::new(plan, options, Purpose::of(plan, options)))
}

fn start(plan: &Plan, options: &TrackOptions, purpose: Purpose) -> Box<dyn Method> {
    match walks_whole_log(plan, options).then(|| FlatSearch::new(plan, options, purpose)).flatten()
    {
        Some(flat) => Box::new(flat),
        None => Box::new(WindowSearch::new(plan, options, purpose)),
    }
}
