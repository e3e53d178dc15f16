//! Draws the numbers of numeric readings, once their cases are known.

use std::collections::BTreeSet;
use std::f64::consts::SQRT_2;

use rand::RngExt;
use rand_distr::{ChiSquared, StandardNormal};

use super::world::Dice;
use crate::Row;
use crate::model::{Model, Quantity, Scale, Shape, SignalId, UNKNOWN_WIDTH, Value};

#[derive(Debug, Clone)]
pub struct Numbers {
    /// Each after those that it depends on.
    readings: Vec<Reading>,
    /// By signal, its latest numbers.
    past: Vec<Vec<f64>>,
    /// How far back any density looks.
    reach: usize,
    /// The columns that densities read, and that no simulated log has numbers in.
    pub unmade: Vec<String>,
}

#[derive(Debug, Clone)]
struct Reading {
    scale: Scale,
    /// The correlation of one error with the next, which gives the reading its memory.
    correlation: f64,
    /// The latest error, as a standard normal number.
    error: Option<f64>,
}

impl Numbers {
    pub fn new(model: &Model) -> Self {
        let memories = model.memories();
        let reading = |signal: SignalId| Reading {
            scale: Scale::new(model, signal, memories[signal]),
            correlation: (memories[signal] - 1.0) / (memories[signal] + 1.0),
            error: None,
        };
        let (mut reach, mut unmade) = (0, BTreeSet::new());
        let densities = model.signals.iter().flat_map(|signal| signal.densities());
        for quantity in densities.flat_map(|density| [&density.center, &density.spread]) {
            let mut own = 0;
            quantity.walk(&mut |inner| match inner {
                Quantity::Window(_, _, steps) => own += steps,
                Quantity::Column(name) if column(model, name).is_none() => {
                    unmade.insert(name.clone());
                }
                _ => {}
            });
            reach = own.max(reach);
        }
        let readings = model.numbers_in_order().unwrap_or_default().into_iter().map(reading);
        let (past, unmade) = (vec![Vec::new(); memories.len()], unmade.into_iter().collect());
        Self { readings: readings.collect(), past, reach, unmade }
    }

    /// Puts the numbers in a row that has all else. `values` has each variable's.
    pub fn draw(&mut self, model: &Model, values: &[Value], row: &mut Row, dice: &mut Dice) {
        if self.readings.is_empty() {
            return;
        }
        for past in &mut self.past {
            if past.len() > 2 * self.reach + 64 {
                past.drain(..past.len() - self.reach);
            }
            past.push(f64::NAN);
        }
        let (now, period) = (self.past[0].len() - 1, model.period.unwrap_or(1.0));
        for reading in &mut self.readings {
            let (id, signal) = (reading.scale.signal, &model.signals[reading.scale.signal]);
            let known = |quantity: &Quantity| match quantity {
                Quantity::Signal(id) => Some(&self.past[*id][..]),
                Quantity::Column(name) => column(model, name).map(|id| &self.past[id][..]),
                _ => None,
            };
            let at = |quantity: &Quantity| quantity.series(now..now + 1, period, &known)[0];
            let expected: Vec<[f64; 2]> =
                signal.densities().iter().map(|it| [at(&it.center), at(&it.spread)]).collect();
            let case = usize::from(values[signal.variable]);
            let shape = signal.densities().get(case).map_or(Shape::Normal, |it| it.shape);
            let (shape, about, width) = match shape {
                Shape::Unknown => (Shape::Student(1.0), dice.random_range(0..case), UNKNOWN_WIDTH),
                _ => (shape, case, 1.0),
            };
            // A reading that follows its own past has to begin somewhere.
            let [center, spread] = expected.get(about).copied().unwrap_or([0.0, 1.0]);
            let center = if center.is_finite() { center } else { 0.0 };
            let spread = if spread > 0.0 && spread.is_finite() { spread } else { 1.0 };
            let number = rounded(center + width * spread * reading.error(shape, dice), spread);
            self.past[id][now] = number;
            reading.scale.weigh(row, number, |case| expected[case]);
        }
    }
}

impl Reading {
    /// The next error, in spreads.
    fn error(&mut self, shape: Shape, dice: &mut Dice) -> f64 {
        let (fresh, kept): (f64, _) = (dice.sample(StandardNormal), self.correlation);
        let error = self.error.map_or(fresh, |it| kept * it + (1.0 - kept * kept).sqrt() * fresh);
        self.error = Some(error);
        match shape {
            Shape::Student(freedom) => ChiSquared::new(freedom)
                .map_or(error, |squares| error * (freedom / dice.sample(squares)).sqrt()),
            Shape::Uniform => libm::erf(error / SQRT_2),
            Shape::Normal | Shape::Unknown => error,
        }
    }
}

/// The signal whose simulated column has this name, if that holds numbers.
fn column(model: &Model, name: &str) -> Option<SignalId> {
    model.signal(name).filter(|&id| model.signals[id].is_numeric())
}

/// To a ten-thousandth of the spread or finer, which keeps a log short.
fn rounded(number: f64, spread: f64) -> f64 {
    let decimals = (4.0 - libm::log10(spread).floor()).clamp(0.0, 300.0) as usize;
    format!("{number:.decimals$}").parse().unwrap_or(number)
}
