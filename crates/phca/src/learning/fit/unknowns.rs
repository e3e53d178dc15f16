//! The marked numbers: where each may go, and what each one moves.

use crate::language::Marks;
use crate::model::{Quantity, Shape, SignalId, SignalKind};
use crate::{Diagnostic, Error, ErrorKind, Model, Plan, Result, Scoring};

/// How far a spread, a rate or odds may well be from its guess, as a natural log.
const USUAL_DOUBT: f64 = 3.0;

/// The numbers that a mark may take. Each is mapped onto the whole line, as a *coordinate*.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Domain {
    Real,
    Positive,
    Probability,
}

impl Domain {
    pub fn coordinate(self, value: f64) -> f64 {
        match self {
            Self::Real => value,
            Self::Positive => libm::log(value),
            Self::Probability => libm::log(value / (1.0 - value)),
        }
    }

    pub fn value(self, coordinate: f64) -> f64 {
        match self {
            Self::Real => coordinate,
            Self::Positive => libm::exp(coordinate),
            Self::Probability => 1.0 / (1.0 + libm::exp(-coordinate)),
        }
    }

    /// How fast the value moves with the coordinate.
    pub fn slope(self, value: f64) -> f64 {
        match self {
            Self::Real => 1.0,
            Self::Positive => value,
            Self::Probability => value * (1.0 - value),
        }
    }
}

/// What one mark moves.
#[derive(Debug, Clone, Default)]
pub struct Reach {
    /// Numeric readings, each with a case.
    pub centers: Vec<(SignalId, usize)>,
    pub spreads: Vec<(SignalId, usize)>,
    pub tails: Vec<(SignalId, usize)>,
    pub memories: Vec<SignalId>,
    /// Whether it moves the probability of a rule, a `start`, a `holds` or `noise`.
    pub chances: bool,
}

impl Reach {
    pub fn cases(&self) -> Vec<(SignalId, usize)> {
        let mut all = [&self.centers[..], &self.spreads, &self.tails].concat();
        all.sort_unstable();
        all.dedup();
        all
    }

    /// Whether the likelihood says anything of it. A memory is measured instead.
    pub fn is_climbed(&self) -> bool {
        self.chances || !self.cases().is_empty()
    }
}

pub struct Unknowns<'a> {
    pub marks: Marks<'a>,
    /// The model as it was given.
    pub plan: Plan,
    pub domains: Vec<Domain>,
    pub reaches: Vec<Reach>,
    /// By signal and case, its center and its spread as each mark that moves them leaves them.
    pub variants: Vec<Vec<[Vec<Quantity>; 2]>>,
}

impl<'a> Unknowns<'a> {
    pub fn of(model: &'a Model) -> Result<Self> {
        let marks = Marks::of(model);
        if marks.all.is_empty() {
            let error = ErrorKind::Model.error("the model marks no number to be learned");
            return Err(error.with_hint("write one as `fit(24)`, with a first guess"));
        } else if model.scoring != Scoring::Likelihood {
            return Err(
                ErrorKind::Model.error("only a model with `likelihood` scoring can be fitted")
            );
        }
        let variants =
            model.signals.iter().map(|it| vec![Default::default(); it.densities().len()]);
        let (plan, variants) = (Plan::compile(model.clone())?, variants.collect());
        let mut unknowns = Self { marks, plan, domains: Vec::new(), reaches: Vec::new(), variants };
        (0..unknowns.marks.all.len()).try_for_each(|at| unknowns.study(at))?;
        Ok(unknowns)
    }

    pub fn guesses(&self) -> Vec<f64> {
        self.marks.all.iter().map(|mark| mark.value).collect()
    }

    /// Finds a mark's domain from what the language refuses, and its reach from what changes.
    fn study(&mut self, at: usize) -> Result<()> {
        let (mark, model) = (&self.marks.all[at], self.plan.model());
        let with = |value| {
            let mut values = self.guesses();
            values[at] = value;
            self.marks.model(&values)
        };
        let refuse = |message: &str, hint: &str| {
            Error::from_diagnostics(
                &[Diagnostic::error(mark.span, message).hint(hint)],
                &model.sources,
            )
        };
        let nearby = if mark.value == 0.0 { 1e-6 } else { mark.value * (1.0 - 1e-6) };
        let moved = with(nearby).ok().filter(|moved| has_same_form(model, moved));
        let Some(moved) = moved else {
            let hint = "a count, a threshold or a number in a `from` cannot be learned, nor one that is at its limit";
            return Err(refuse("`fit` cannot move this number", hint));
        };
        let mut reach = Reach { chances: chances(model) != chances(&moved), ..Reach::default() };
        let mut variants = Vec::new();
        for (id, (own, other)) in model.signals.iter().zip(&moved.signals).enumerate() {
            reach.memories.extend((own.sampling.memory != other.sampling.memory).then_some(id));
            // A guess of less than one step counts as one, wherever it is moved to.
            for (case, (own, other)) in own.densities().iter().zip(other.densities()).enumerate() {
                let sides = [(&own.center, &other.center), (&own.spread, &other.spread)];
                for (side, (before, after)) in
                    sides.into_iter().enumerate().filter(|(_, it)| it.0 != it.1)
                {
                    if own.shape == Shape::Uniform || !has_same_terms(before, after) {
                        return Err(refuse(
                            "`fit` cannot move this number",
                            "use `normal` or `student`, and keep it out of conditions",
                        ));
                    }
                    variants.push((id, case, side, after.clone()));
                    let list = if side == 0 { &mut reach.centers } else { &mut reach.spreads };
                    list.extend((own.shape != Shape::Unknown).then_some((id, case)));
                }
                reach.tails.extend((own.shape != other.shape).then_some((id, case)));
            }
        }
        if let Some(larger) = (!reach.is_climbed() && reach.memories.is_empty())
            .then(|| with(mark.value * 1e4).ok())
            .flatten()
        {
            let differs = |&id: &SignalId| {
                model.signals[id].sampling.memory != larger.signals[id].sampling.memory
            };
            reach
                .memories
                .extend((0..model.signals.len().min(larger.signals.len())).filter(differs));
        }
        if reach.chances && mark.value <= 0.0 {
            return Err(refuse("`fit` cannot move this number", "guess a probability above 0"));
        }
        let is_scale = !reach.spreads.is_empty() && reach.centers.is_empty();
        let domain = match mark.value {
            ..=0.0 => Domain::Real,
            value if !is_scale && with(-value).is_ok() => Domain::Real,
            ..1.0 if reach.chances && with(1.001).is_err() => Domain::Probability,
            _ if reach.chances && with(mark.value * 1.001).is_err() => {
                return Err(refuse("`fit` cannot move this number", "guess a probability below 1"));
            }
            _ => Domain::Positive,
        };
        for (id, case, side, quantity) in variants {
            self.variants[id][case][side].push(quantity);
        }
        self.domains.push(domain);
        self.reaches.push(reach);
        Ok(())
    }

    /// One over the variance of a coordinate's prior, which is centered on its guess.
    pub fn precision(&self, at: usize) -> f64 {
        let (mark, domain) = (&self.marks.all[at], self.domains[at]);
        let doubt = match (mark.doubt, domain) {
            (Some(doubt), _) => doubt / domain.slope(mark.value),
            (None, Domain::Real) => f64::INFINITY,
            (None, _) => USUAL_DOUBT,
        };
        1.0 / (doubt * doubt)
    }

    pub fn name(&self, at: usize) -> String {
        let (reach, signals) = (&self.reaches[at], &self.plan.model().signals);
        let roles =
            [("center", &reach.centers), ("spread", &reach.spreads), ("tails", &reach.tails)];
        let cases = roles.into_iter().filter_map(|(role, cases)| Some((role, cases.first()?.0)));
        let role = cases.chain(reach.memories.first().map(|&signal| ("memory", signal))).next();
        let mark = &self.marks.all[at];
        let name = match (&mark.name, role) {
            (Some(name), _) => name.clone(),
            (None, Some((role, signal))) => format!("{role} of {}", signals[signal].name),
            (None, None) => if reach.chances { "probability" } else { "unused" }.into(),
        };
        mark.branch.iter().fold(name, |name, branch| format!("{name} {branch}"))
    }

    /// Scales the shares of each table that was guessed whole, so that they sum to 1 again.
    pub fn normalise_tables(&self, values: &mut [f64]) {
        let places: Vec<usize> = (0..values.len()).collect();
        let marks = &self.marks.all;
        for table in
            places.chunk_by(|&a, &b| marks[a].table.is_some() && marks[a].table == marks[b].table)
        {
            let guessed: f64 = table.iter().map(|&at| marks[at].value).sum();
            if table.len() > 1 && (guessed - 1.0).abs() <= 0.02 {
                let total: f64 = table.iter().map(|&at| values[at]).sum();
                table.iter().for_each(|&at| values[at] /= total);
            }
        }
    }

    /// The values to as many digits as their errors call for, with the model that they give.
    pub fn rounded(&self, values: &[f64], errors: &[f64]) -> Result<(Vec<f64>, Model)> {
        let round = |at: usize| {
            let (value, error) = (values[at], errors[at]);
            if value == self.marks.all[at].value {
                return value;
            }
            let margin = if self.domains[at] == Domain::Probability {
                error.min(1.0 - value)
            } else {
                error
            };
            let decimals =
                (libm::log10(value.abs() / margin).ceil() + 1.0).clamp(2.0, 15.0) as usize;
            format!("{value:.decimals$e}").parse().unwrap_or(value)
        };
        let rounded: Vec<f64> = (0..values.len()).map(round).collect();
        match self.marks.model(&rounded) {
            Ok(model) => Ok((rounded, model)),
            Err(_) => Ok((values.to_vec(), self.marks.model(values)?)),
        }
    }
}

/// Whether two models read a log alike, and have the same states and cases.
pub fn has_same_form(own: &Model, other: &Model) -> bool {
    let form = |model: &Model| {
        (model.period, model.locations.len(), model.signals.len(), chances(model).len())
    };
    form(own) == form(other)
        && own.signals.iter().zip(&other.signals).all(|(own, other)| {
            let mut sampling = other.sampling.clone();
            sampling.memory = own.sampling.memory;
            own.sampling == sampling && own.densities().len() == other.densities().len()
        })
}

fn has_same_terms(own: &Quantity, other: &Quantity) -> bool {
    std::mem::discriminant(own) == std::mem::discriminant(other)
        && own
            .operands()
            .iter()
            .zip(other.operands())
            .all(|(own, other)| has_same_terms(own, other))
}

/// Every probability in a model.
fn chances(model: &Model) -> Vec<f64> {
    let mut all: Vec<f64> = model.holds.iter().map(|holds| holds.probability).collect();
    for location in &model.locations {
        let draws = location.starts.iter().chain(location.rules.iter().map(|rule| &rule.draw));
        all.extend(draws.flatten().map(|outcome| outcome.probability));
        all.extend(location.holds.iter().map(|holds| holds.probability));
    }
    all.extend(model.signals.iter().filter_map(|signal| match signal.kind {
        SignalKind::Reading { noise } => Some(noise),
        SignalKind::Command { .. } => None,
    }));
    all
}
