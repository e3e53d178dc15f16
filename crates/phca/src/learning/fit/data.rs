//! The logs in memory. Each is read once, with the parts of formulas that no mark moves worked out.

use super::Unknowns;
use crate::learning::Example;
use crate::learning::example::Course;
use crate::model::{Quantity, SignalId, Value};
use crate::{Model, Result};

/// What is to be kept of each log.
pub struct Data {
    /// The model, with a probe for each of those parts.
    probed: Model,
    /// How many signals it had before.
    signals: usize,
    /// By signal, the parts of its densities, each with its probe.
    parts: Vec<Vec<(Quantity, SignalId)>>,
}

/// One log.
pub struct Sheet {
    pub name: String,
    pub course: Course,
    /// Each row's in turn.
    cells: Vec<Value>,
    /// By signal or probe, its number in each row.
    pub numbers: Vec<Vec<f64>>,
}

impl Data {
    pub fn new(unknowns: &Unknowns) -> Self {
        let model = unknowns.plan.model();
        let (mut probed, mut parts) = (model.clone(), Vec::new());
        for (signal, variants) in model.signals.iter().zip(&unknowns.variants) {
            let mut fixed = Vec::new();
            for (density, variants) in signal.densities().iter().zip(variants) {
                for (quantity, variants) in
                    [&density.center, &density.spread].into_iter().zip(variants)
                {
                    unmoved(quantity, &variants.iter().collect::<Vec<_>>(), &mut fixed);
                }
            }
            let probe = |quantity: &Quantity| match quantity {
                Quantity::Signal(signal) => (quantity.clone(), *signal),
                _ => (quantity.clone(), probed.add_probe(quantity.clone(), signal.sampling.hold)),
            };
            parts.push(fixed.into_iter().map(probe).collect());
        }
        Self { probed, signals: model.signals.len(), parts }
    }

    pub fn read(&self, example: &Example, most: usize) -> Result<Sheet> {
        let (mut cells, mut numbers) = (Vec::new(), vec![Vec::new(); self.probed.signals.len()]);
        let course = example.read(&self.probed, most, |row| {
            cells.extend_from_slice(&row.cells()[..self.signals]);
            for (id, numbers) in
                numbers.iter_mut().enumerate().filter(|it| self.probed.signals[it.0].is_numeric())
            {
                numbers.push(row.number(id).unwrap_or(f64::NAN));
            }
            Ok(())
        })?;
        Ok(Sheet { name: example.name.clone(), course, cells, numbers })
    }

    pub fn cells<'a>(&self, sheet: &'a Sheet, row: usize) -> &'a [Value] {
        &sheet.cells[row * self.signals..][..self.signals]
    }

    /// One of a signal's centers or spreads, in each row of these logs in turn.
    pub fn series(&self, sheets: &[&Sheet], signal: SignalId, quantity: &Quantity) -> Vec<f64> {
        if let Some(fixed) = quantity.fixed() {
            return vec![fixed; sheets.iter().map(|sheet| sheet.course.rows).sum()];
        }
        let series = |sheet: &&Sheet| {
            let known = |part: &Quantity| {
                let (_, probe) = self.parts[signal].iter().find(|(own, _)| own == part)?;
                Some(&sheet.numbers[*probe][..])
            };
            quantity.series(0..sheet.course.rows, self.probed.period.unwrap_or(1.0), &known)
        };
        sheets.iter().map(series).collect::<Vec<_>>().concat()
    }
}

/// Adds the largest parts of a formula that read the log, and are the same in all its variants.
fn unmoved<'a>(quantity: &'a Quantity, variants: &[&Quantity], found: &mut Vec<&'a Quantity>) {
    if variants.iter().any(|variant| *variant != quantity) {
        for (at, operand) in quantity.operands().iter().enumerate() {
            let inner: Vec<_> = variants.iter().map(|variant| &variant.operands()[at]).collect();
            unmoved(operand, &inner, found);
        }
    } else if quantity.fixed().is_none() && !found.contains(&quantity) {
        found.push(quantity);
    }
}
