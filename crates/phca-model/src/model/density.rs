//! What a numeric reading should be, and how a number weighs each of its cases.
//!
//! A numeric reading has a discrete variable like any other. Its values are the *cases*: one for
//! each density that the model may give the number. Hard constraints say which case applies, and a
//! row has a weight for each. That is all that an estimator knows of numbers.

use std::f64::consts::{LN_2, PI};

use serde::{Deserialize, Serialize};

use super::{
    Expr, Hold, Model, Quantity, Row, Sampling, Signal, SignalId, SignalKind, Span, Statistic,
    Type, Value, Variable,
};

/// The least weight that a number gives a case, where its likeliest case has 1.
#[doc(hidden)]
pub const LEAST_WEIGHT: f64 = 1e-30;
const LEAST_LOG_WEIGHT: f64 = -69.077_552_789_821_37;

/// How many times wider than a stated density an unknown number is.
#[doc(hidden)]
pub const UNKNOWN_WIDTH: f64 = 10.0;

/// How a number is distributed in one case.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Density {
    /// Its form.
    pub shape: Shape,
    /// Its middle.
    pub center: Quantity,
    /// Its scale, which is above 0.
    pub spread: Quantity,
    /// Its text.
    pub span: Span,
}

/// The form of a density.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Shape {
    /// Gaussian. The spread is its standard deviation.
    Normal,
    /// Student's t, with these degrees of freedom. The fewer, the heavier its tails.
    Student(f64),
    /// Even, up to one spread from the center.
    Uniform,
    /// The mean of Cauchy densities, one about each other case and ten times as wide.
    Unknown,
}

impl Shape {
    /// The log of its height at the center, for a spread of 1.
    #[doc(hidden)]
    pub fn log_peak(self) -> f64 {
        match self {
            Self::Normal => -0.5 * libm::log(2.0 * PI),
            Self::Student(freedom) => {
                libm::lgamma(0.5 * (freedom + 1.0))
                    - libm::lgamma(0.5 * freedom)
                    - 0.5 * libm::log(freedom * PI)
            }
            Self::Uniform => -LN_2,
            Self::Unknown => -libm::log(PI),
        }
    }

    /// How many spreads from the center take in 95% of it, to about 1%.
    #[doc(hidden)]
    pub fn reach(self) -> f64 {
        const NORMAL: f64 = 1.959_964;
        match self {
            Self::Normal => NORMAL,
            Self::Uniform => 1.0,
            Self::Unknown => Self::Student(1.0).reach(),
            // A curve through the quantiles at 1, 2 and 4 degrees of freedom, and the normal one.
            Self::Student(freedom) => {
                let x = 1.0 / freedom;
                NORMAL * libm::exp(x * (1.200 + x * (0.820 - 0.151 * x.min(1.0))))
            }
        }
    }

    /// How far its log has fallen from there, given the squared distance in spreads.
    #[inline]
    #[doc(hidden)]
    pub fn fall(self, squared: f64) -> f64 {
        match self {
            Self::Normal => 0.5 * squared,
            Self::Student(freedom) => 0.5 * (freedom + 1.0) * libm::log(1.0 + squared / freedom),
            Self::Uniform if squared <= 1.0 + 1e-12 => 0.0,
            Self::Uniform => f64::INFINITY,
            Self::Unknown => libm::log(1.0 + squared),
        }
    }
}

/// Weighs one numeric reading's cases.
#[derive(Debug, Clone)]
#[doc(hidden)]
pub struct Scale {
    pub signal: SignalId,
    cases: Vec<Case>,
    /// The power to which densities are raised.
    discount: f64,
}

#[derive(Debug, Clone)]
struct Case {
    shape: Shape,
    log_peak: f64,
    /// The last spread and its log, since most never change.
    spread: (f64, f64),
}

impl Scale {
    /// One for each numeric reading.
    pub fn all(model: &Model) -> Vec<Self> {
        let memories = model.memories().into_iter().enumerate();
        let numeric = memories.filter(|(signal, _)| model.signals[*signal].is_numeric());
        numeric.map(|(signal, memory)| Self::new(model, signal, memory)).collect()
    }

    pub fn new(model: &Model, signal: SignalId, memory: f64) -> Self {
        let case = |density: &Density| Case {
            shape: density.shape,
            log_peak: density.shape.log_peak(),
            spread: (1.0, 0.0),
        };
        let cases = model.signals[signal].densities().iter().map(case).collect();
        Self { signal, cases, discount: 1.0 / memory }
    }

    /// Puts a number in a row. `expected` gives a case's center and spread. The cell, which is the
    /// likeliest case, is empty if any of those is missing.
    #[inline]
    pub fn weigh(&mut self, row: &mut Row, number: f64, expected: impl Fn(usize) -> [f64; 2]) {
        let (head, rest) = row.numbers_mut(self.signal).split_at_mut(1);
        head[0] = if number.is_finite() { number } else { f64::NAN };
        let (weights, expectations) = rest.split_at_mut(self.cases.len());
        let best = number.is_finite().then(|| self.fill(number, expected, weights, expectations));
        let best = best.flatten();
        if best.is_none() {
            rest.fill(0.0);
        }
        row.set_cell(self.signal, best);
    }

    #[inline]
    fn fill(
        &mut self,
        number: f64,
        expected: impl Fn(usize) -> [f64; 2],
        weights: &mut [f64],
        expectations: &mut [f64],
    ) -> Option<Value> {
        let (mut vague, mut best) = (0.0, (0, f64::NEG_INFINITY));
        for (at, case) in self.cases.iter_mut().enumerate() {
            let [center, spread] = expected(at);
            (center.is_finite() && spread > 0.0 && spread.is_finite()).then_some(())?;
            expectations[2 * at..][..2].copy_from_slice(&[center, spread]);
            weights[at] = if case.shape == Shape::Unknown {
                // It comes last.
                case.log_peak + libm::log(vague / at as f64)
            } else {
                let (off, wide) = (number - center, UNKNOWN_WIDTH * spread);
                vague += wide / (wide * wide + off * off);
                if case.spread.0 != spread {
                    case.spread = (spread, libm::log(spread));
                }
                case.log_peak - case.spread.1 - case.shape.fall((off / spread) * (off / spread))
            };
            if weights[at] > best.1 {
                best = (at, weights[at]);
            }
        }
        for weight in weights {
            *weight = match (*weight - best.1) * self.discount {
                _ if *weight == best.1 => 1.0,
                behind if behind > LEAST_LOG_WEIGHT => libm::exp(behind),
                _ => LEAST_WEIGHT,
            };
        }
        Some(best.0 as Value)
    }
}

impl Model {
    /// By signal, how many of its rows are worth one independent row. Unless the model says, it is
    /// the span of the windows that the signal is worked out from.
    pub fn memories(&self) -> Vec<f64> {
        fn overlap(quantity: &Quantity, above: &[usize]) -> usize {
            let inner = quantity.operands().iter().map(|operand| overlap(operand, above)).max();
            match quantity {
                Quantity::Signal(signal) => above[*signal],
                Quantity::Window(Statistic::Previous, ..) => inner.unwrap_or(0),
                Quantity::Window(_, _, steps) => inner.unwrap_or(0) + steps - 1,
                _ => inner.unwrap_or(0),
            }
        }
        let mut overlaps = Vec::with_capacity(self.signals.len());
        let memory = |signal: &Signal| {
            let source = signal.sampling.source.as_ref();
            let own = source.map_or(0, |source| overlap(source, &overlaps));
            overlaps.push(own);
            signal.sampling.memory.unwrap_or(1.0 + own as f64)
        };
        self.signals.iter().map(memory).collect()
    }

    /// Adds a numeric reading that nothing depends on, so that rows have a formula's numbers.
    #[doc(hidden)]
    pub fn add_probe(&mut self, formula: Quantity, hold: Option<Hold>) -> SignalId {
        let (name, variable) = (format!("\0{}", self.signals.len()), self.variables.len());
        let (type_id, span) = (self.types.len(), Span::default());
        self.types.push(Type { name: "number".into(), values: vec!["any".into()] });
        self.variables.push(Variable { name: name.clone(), type_id, owner: None, span });
        let sampling = Sampling { source: Some(formula), hold, ..Sampling::default() };
        let kind = SignalKind::Reading { noise: LEAST_WEIGHT };
        self.signals.push(Signal { name, variable, kind, sampling, numeric: Some(Vec::new()) });
        self.signals.len() - 1
    }

    /// By case of a numeric reading, whether it can apply while no fault is marked.
    #[doc(hidden)]
    pub fn healthy_cases(&self, signal: SignalId) -> Vec<bool> {
        let signal = &self.signals[signal];
        let mut healthy = vec![false; signal.densities().len()];
        let owner = self.variables[signal.variable].owner.map(|part| self.parts[part].body);
        let inside = owner.into_iter().flat_map(|body| self.subtree(body));
        let sound = inside.filter(|&id| self.faults_in(&[id]).is_empty());
        let mut open: Vec<&Expr> =
            sound.flat_map(|id| &self.locations[id].holds).map(|it| &it.condition).collect();
        while let Some(condition) = open.pop() {
            match *condition {
                Expr::Is(variable, case) if variable == signal.variable => {
                    let case = usize::from(case);
                    healthy[case] = signal.densities()[case].shape != Shape::Unknown;
                }
                _ if self.truth_in_health(condition) == Some(false) => {}
                _ => open.extend(condition.operands()),
            }
        }
        healthy
    }

    /// A condition's truth, if that follows from no fault being marked.
    fn truth_in_health(&self, condition: &Expr) -> Option<bool> {
        match condition {
            Expr::Marked(location) => (!self.faults_in(&[*location]).is_empty()).then_some(false),
            Expr::Not(inner) => self.truth_in_health(inner).map(|truth| !truth),
            Expr::And(operands) | Expr::Or(operands) => {
                let neutral = matches!(condition, Expr::And(_));
                let truths: Vec<_> = operands.iter().map(|it| self.truth_in_health(it)).collect();
                let is_settled = truths.contains(&Some(!neutral));
                (is_settled || !truths.contains(&None)).then_some(neutral != is_settled)
            }
            _ => None,
        }
    }

    /// The numeric readings, each after those that its densities read. Or one in a cycle of them.
    #[doc(hidden)]
    pub fn numbers_in_order(&self) -> Result<Vec<SignalId>, SignalId> {
        let mut readers = vec![Vec::new(); self.signals.len()];
        let mut reads = vec![Vec::new(); self.signals.len()];
        for (id, signal) in self.signals.iter().enumerate() {
            for quantity in signal.densities().iter().flat_map(|one| [&one.center, &one.spread]) {
                quantity.each_present_signal(&mut |read| {
                    readers[read].push(id);
                    reads[id].push(read);
                });
            }
        }
        let mut missing: Vec<usize> = reads.iter().map(Vec::len).collect();
        let is_ready = |&id: &SignalId| self.signals[id].is_numeric() && missing[id] == 0;
        let (mut order, mut done) = ((0..missing.len()).filter(is_ready).collect::<Vec<_>>(), 0);
        while let Some(&next) = order.get(done) {
            for &reader in &readers[next] {
                missing[reader] -= 1;
                order.extend((missing[reader] == 0).then_some(reader));
            }
            done += 1;
        }
        let waits = |id: &SignalId| missing[*id] > 0;
        let back = |id: &SignalId| reads[*id].iter().copied().find(waits);
        let walk = std::iter::successors((0..missing.len()).find(waits), back);
        walk.take(missing.len() + 1).last().map_or(Ok(order), Err)
    }
}
