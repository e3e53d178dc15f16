//! The machine at one step, and the dice that move it.

use rand::RngExt;
use rand_pcg::Pcg64Mcg;

use crate::Model;
use crate::model::{Expr, LocationId, Value};

/// The generator behind every choice. Its sequence is the same on every platform.
pub type Dice = Pcg64Mcg;

/// What is marked, and each variable's value.
#[derive(Debug, Clone)]
pub struct World {
    /// For each location, how many marked primitives it holds.
    primitives: Vec<u32>,
    pub values: Vec<Value>,
}

impl World {
    pub fn new(model: &Model) -> Self {
        Self { primitives: vec![0; model.locations.len()], values: vec![0; model.variables.len()] }
    }

    pub fn is_marked(&self, location: LocationId) -> bool {
        self.primitives[location] > 0
    }

    pub fn is_true(&self, condition: &Expr) -> bool {
        condition.eval(&|variable| self.values[variable], &|location| self.is_marked(location))
    }

    /// The values of some variables and whether some locations are marked, as a memo's key.
    pub fn view<'a>(
        &'a self,
        variables: &'a [usize],
        locations: &'a [LocationId],
    ) -> impl Iterator<Item = usize> + Clone + 'a {
        let values = variables.iter().map(|&variable| usize::from(self.values[variable]));
        values.chain(locations.iter().copied().filter(|&location| self.is_marked(location)))
    }

    /// Unmarks the primitives in `old`, and marks those in `new`.
    pub fn replace(&mut self, model: &Model, old: &[LocationId], new: &[LocationId]) {
        let around = |&primitive| model.ancestry(primitive);
        old.iter().flat_map(around).for_each(|location| self.primitives[location] -= 1);
        new.iter().flat_map(around).for_each(|location| self.primitives[location] += 1);
    }
}

/// The place of an item picked in proportion to its weight. Nothing is rolled for an only item.
pub fn pick<T>(items: &[(T, f64)], dice: &mut Dice) -> Option<usize> {
    let last = items.len().checked_sub(1)?;
    if last == 0 {
        return Some(0);
    }
    let mut roll = dice.random::<f64>() * items.iter().map(|(_, weight)| weight).sum::<f64>();
    let passed = items[..last].iter().take_while(|(_, weight)| {
        roll -= weight;
        roll >= 0.0
    });
    Some(passed.count())
}
