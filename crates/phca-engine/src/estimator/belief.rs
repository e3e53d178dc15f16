//! How likely each marking and each fault is now.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::cost::{Merge, weight_of};
use super::enumeration::{Enumeration, Kept};
use super::filter::{self, Filter};
use super::population::Odds;
use super::ranked::RankTracker;
use super::slice::States;
use super::{
    Alert, BeliefOptions, DEFAULT_BEST, Distinct, Estimate, Estimator, Report, Status, Update,
    describe, saved,
};
use crate::model::{Expr, LocationId, SignalId};
use crate::{Error, ErrorKind, Model, Plan, Result, Row};

/// Probabilities below this are left out of a report.
const NEGLIGIBLE: f64 = 1e-9;
/// Past this many joint transitions, the factored form is far quicker and about as right.
const EXACT_TRANSITIONS: f64 = 2e4;

/// Finds how likely each marking and each fault is now, summed over all the ways there.
///
/// ```
/// # mod phca { pub use {phca_engine::*, phca_language::*, phca_model::*}; }
/// use phca::{Belief, BeliefOptions, Estimator, Plan, Row};
///
/// let text = "component Lamp() { start Good @ 0.75 | Blown @ 0.25; mode Good; fault Blown; }
///             part lamp = Lamp();";
/// let plan = Plan::compile(phca::language::parse("lamp.phca", text)?)?;
/// let mut belief = Belief::new(&plan, BeliefOptions::default())?;
/// belief.step(&Row::new(plan.model()))?;
/// assert!((belief.report().marginals.unwrap()["lamp.Blown"] - 0.25).abs() < 1e-9);
/// # Ok::<(), phca::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct Belief {
    plan: Plan,
    options: BeliefOptions,
    carried: Carried,
    /// By alert, what it watches.
    watched: Vec<Expr>,
    news: News,
    failure: Option<Error>,
}

#[derive(Debug, Clone)]
enum Carried {
    Factored(Box<Filter>),
    /// A fixed number of whole markings.
    Listed(Box<Enumeration>),
    /// The best histories of a large model under rank scoring.
    Ranked(Box<RankTracker>),
}

#[derive(Serialize, Deserialize)]
enum Saved {
    Factored(Box<filter::Saved>),
    Listed(States, Kept),
    Ranked(Vec<u8>),
}

/// What a report must follow a change in.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
struct News {
    /// The status, and the leader's faults and hazards.
    headline: Option<(Status, Vec<LocationId>, Vec<usize>)>,
    /// By alert, whether it stands.
    raised: Vec<bool>,
    /// The alerts crossed at this step, each with its probability.
    crossed: Vec<(usize, f64)>,
}

impl Belief {
    /// Starts before the first row.
    pub fn new(plan: &Plan, options: BeliefOptions) -> Result<Self> {
        super::options::check_counts(options.best, options.keep)?;
        let watched = options
            .alerts
            .iter()
            .map(|(name, threshold)| watch(plan.model(), name, *threshold))
            .collect::<Result<Vec<_>>>()?;
        let carried = match (RankTracker::for_belief(plan, &options), options.keep) {
            (Some(ranked), _) => Carried::Ranked(ranked.into()),
            (None, None) => {
                let thinned = plan.thinned(EXACT_TRANSITIONS)?;
                Carried::Factored(Filter::new(&thinned, Merge::Sum, None, options.max_work).into())
            }
            (None, Some(keep)) => Carried::Listed(
                Enumeration::new(
                    plan,
                    keep,
                    options.max_work,
                    States::new(plan.units().len()),
                    Kept::default(),
                )
                .into(),
            ),
        };
        let news = News { raised: vec![false; watched.len()], ..News::default() };
        Ok(Self { plan: plan.clone(), options, carried, watched, news, failure: None })
    }

    /// Goes on from what [`Estimator::save`] gave for the same plan, `keep` and alerts.
    pub fn resume(plan: &Plan, options: BeliefOptions, saved: &[u8]) -> Result<Self> {
        let mut belief = Self::new(plan, options)?;
        let (carried, news) = saved::decode(plan, &belief.settings(), saved)?;
        belief.news = news;
        match (carried, &mut belief.carried) {
            (Saved::Factored(saved), Carried::Factored(filter)) => filter.load(*saved),
            (Saved::Listed(states, kept), Carried::Listed(listed)) => {
                **listed = Enumeration::new(
                    plan,
                    belief.options.keep.unwrap_or(1),
                    belief.options.max_work,
                    states,
                    kept,
                );
                listed.show_leader();
            }
            (Saved::Ranked(saved), Carried::Ranked(ranked)) => ranked.restore(&saved)?,
            _ => return Err(ErrorKind::Saved.error("the saved state is damaged")),
        }
        Ok(belief)
    }

    /// Notes the alerts crossed at this step, each of which is a change.
    fn with_alerts(&mut self, mut update: Update) -> Update {
        self.news.crossed.clear();
        if !self.watched.is_empty() {
            for (index, chance) in self.carried.chances(self.watched.iter()).into_iter().enumerate()
            {
                let raised = chance >= self.options.alerts[index].1;
                if std::mem::replace(&mut self.news.raised[index], raised) != raised {
                    self.news.crossed.push((index, chance));
                    update.changed = true;
                }
            }
        }
        update
    }

    fn alerts(&self) -> Vec<Alert> {
        let alert = |&(index, probability): &(usize, f64)| {
            let (location, threshold) = self.options.alerts[index].clone();
            Alert { location, threshold, probability, raised: self.news.raised[index] }
        };
        self.news.crossed.iter().map(alert).collect()
    }

    fn settings(&self) -> impl Serialize + use<> {
        ("belief", self.options.keep, self.options.alerts.clone())
    }
}

impl Estimator for Belief {
    fn step(&mut self, row: &Row) -> Result<Update> {
        self.failure.clone().map_or(Ok(()), Err)?;
        self.plan.check_row(row)?;
        let (taken, slice) = match &mut self.carried {
            Carried::Factored(filter) => (filter.take(row), &mut filter.population.slice),
            Carried::Listed(listed) => (listed.take(row), &mut listed.slice),
            Carried::Ranked(ranked) => {
                let update = ranked.step(row).inspect_err(|e| self.failure = Some(e.clone()))?;
                self.news.headline = Some((update.status, Vec::new(), Vec::new()));
                return Ok(self.with_alerts(update));
            }
        };
        taken.inspect_err(|error| self.failure = Some(error.clone()))?;
        let hazards = describe::hazards(self.plan.model(), slice, &[]);
        let faults = describe::faults(slice, slice.states()).collect();
        let (step, conflict, _) = self.carried.progress();
        let status = describe::status(conflict);
        let changed = self.news.headline.replace((status, faults, hazards)) != self.news.headline;
        Ok(self.with_alerts(Update { step, status, changed }))
    }

    fn report(&mut self) -> Report {
        if self.news.headline.is_none() || self.failure.is_some() {
            return Report::default();
        }
        let model = self.plan.model();
        let (step, conflict, bounded) = self.carried.progress();
        let mut report = describe::heading(model, step, conflict, bounded);
        let best = self.options.best.unwrap_or(DEFAULT_BEST);
        let (marginals, pruned) = match &mut self.carried {
            Carried::Factored(filter) => {
                let exact = filter.is_exact();
                let population = &mut filter.population;
                let odds = population.odds();
                let (hypotheses, finished) =
                    population.best(Distinct::States, 0, best, f64::INFINITY);
                for hypothesis in hypotheses {
                    let states = population.states_of(&hypothesis);
                    let probability = Some(weight_of(hypothesis.cost - odds.total).min(1.0));
                    report.estimates.push(Estimate {
                        probability,
                        ..describe::present(model, &mut population.slice, &states)
                    });
                }
                report.exact = exact && finished;
                (population.fault_chances(&odds).into_iter().collect(), population.frame.pruned)
            }
            Carried::Listed(listed) => {
                let (estimates, marginals) = summarise(model, listed, best);
                (report.estimates, report.exact) = (estimates, !listed.kept.lossy);
                (marginals, listed.kept.pruned)
            }
            Carried::Ranked(ranked) => {
                let report = ranked.belief(best);
                return Report { alerts: self.alerts(), ..report };
            }
        };
        let faults = marginals
            .into_iter()
            .map(|(fault, chance): (LocationId, f64)| (&model.locations[fault].name, chance));
        report.marginals = Some(by_name(faults));
        if !model.hazards.is_empty() {
            let chances =
                self.carried.chances(model.hazards.iter().map(|hazard| &hazard.condition));
            report.hazards = by_name(model.hazards.iter().map(|hazard| &hazard.name).zip(chances));
        }
        report.pruned = Some(0.0 - libm::expm1(-pruned));
        Report { alerts: self.alerts(), ..report }
    }

    fn save(&self) -> Vec<u8> {
        let carried = match &self.carried {
            Carried::Ranked(ranked) => Saved::Ranked(ranked.save()),
            Carried::Factored(filter) => Saved::Factored(filter.save().into()),
            Carried::Listed(listed) => {
                Saved::Listed(listed.slice.tables.states.clone(), listed.kept.clone())
            }
        };
        saved::encode(&self.plan, &self.settings(), &(carried, &self.news))
    }
}

impl Carried {
    /// The last row's step, the readings set aside in it, and whether its work was cut short.
    fn progress(&self) -> (u64, &[SignalId], bool) {
        match self {
            Self::Factored(filter) => (filter.step(), filter.conflict(), filter.is_bounded()),
            Self::Listed(listed) => (listed.kept.step, &listed.kept.conflict, listed.kept.bounded),
            // It writes its own headings.
            Self::Ranked(_) => (0, &[], false),
        }
    }

    fn chances<'a>(&mut self, conditions: impl Iterator<Item = &'a Expr>) -> Vec<f64> {
        match self {
            Self::Ranked(ranked) => ranked.chances(conditions),
            Self::Factored(filter) => {
                let odds: Odds = filter.population.odds();
                conditions.map(|condition| filter.population.chance_of(condition, &odds)).collect()
            }
            Self::Listed(listed) => {
                conditions.map(|condition| listed.chance_of(condition)).collect()
            }
        }
    }
}

/// The likeliest of the markings kept, with those that read alike added up, and each fault's share.
fn summarise(
    model: &Model,
    listed: &mut Enumeration,
    best: usize,
) -> (Vec<Estimate>, Vec<(LocationId, f64)>) {
    let mut marginals = BTreeMap::new();
    let mut alike = IndexMap::<Vec<u32>, (&[u32], f64)>::new();
    for (states, cost) in &listed.kept.markings {
        describe::faults(&listed.slice, states)
            .for_each(|fault| *marginals.entry(fault).or_default() += weight_of(*cost));
        let shown = (0..)
            .zip(states)
            .map(|(unit, &state)| listed.slice.tables.states.shown_class(unit, state));
        alike.entry(shown.collect()).or_insert((states, 0.0)).1 += weight_of(*cost);
    }
    alike.sort_by(|_, a, _, b| b.1.total_cmp(&a.1));
    let estimate = |&(states, chance): &(&[u32], f64)| Estimate {
        probability: Some(chance.min(1.0)),
        ..describe::present(model, &mut listed.slice, states)
    };
    (alike.values().take(best).map(estimate).collect(), marginals.into_iter().collect())
}

fn by_name<'a>(chances: impl Iterator<Item = (&'a String, f64)>) -> BTreeMap<String, f64> {
    let mut named = BTreeMap::<String, f64>::new();
    for (name, chance) in chances.filter(|(_, chance)| *chance >= NEGLIGIBLE) {
        let sum = named.entry(name.clone()).or_default();
        *sum = (*sum + chance).min(1.0);
    }
    named
}

/// The condition that an alert watches.
fn watch(model: &Model, name: &str, threshold: f64) -> Result<Expr> {
    if !(threshold > 0.0 && threshold <= 1.0) {
        return Err(ErrorKind::Usage.error(format!(
            "the alert on `{name}` needs a probability in (0, 1], not {threshold}"
        )));
    }
    let hazard = model
        .hazards
        .iter()
        .find(|hazard| hazard.name == name)
        .map(|hazard| hazard.condition.clone());
    hazard.or(model.location(name).map(Expr::Marked)).ok_or_else(|| {
        let written = model
            .locations
            .iter()
            .filter(|location| !location.generated)
            .map(|location| &location.name);
        let hazards = model.hazards.iter().map(|hazard| &hazard.name);
        let hint = crate::error::suggestion(name, written.chain(hazards));
        ErrorKind::Usage
            .error(format!("cannot alert on `{name}`: no location or hazard has that name{hint}"))
    })
}
