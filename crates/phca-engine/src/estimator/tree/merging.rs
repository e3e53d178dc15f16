//! Measures what an edge's map loses, and makes the map again when that has become too much.
//!
//! Putting two values in one class loses nothing if they have the same inside, or the same outside.
//! Otherwise it loses a correlation between the two sides. That is measured with *signatures*: each
//! state has a few random numbers, and a side's signature is the expected sum of those of its next
//! states. The error of a map is the covariance of the two signatures within its classes.

use serde::{Deserialize, Serialize};

use super::classes;
use super::edge::{Class, ClassSums, Edge, UNMAPPED, Value, retain_marked};
use super::lanes::Lanes;
use super::selection::Selection;
use super::table::{Product, Table};
use super::tuning::{DRIFT, ERROR_MEMORY, MAX_CLASSES, Tuning};

/// The signatures of the two sides of an edge. Each has a weight of 1/2, so that their sum has 1.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub struct Sides {
    pub inside: Lanes,
    pub outside: Lanes,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Merging {
    /// By value, as last worked out. Only the differences between values matter.
    pub sides: Vec<Sides>,
    /// The values that are likely enough to have a say in the map. The others' sides are out of date.
    pub counted: Selection,
    /// By next class, the means of its values' signatures. Other edges go by these, and so allow
    /// for what this one has merged. Otherwise two harmless merges could lose a correlation.
    pub means: Vec<Sides>,
    /// The means as the nodes beyond last saw them: the parent their insides, the child their outsides.
    seen: Vec<Sides>,
    /// Whether the child has yet to see the outsides.
    pub outside_moved: bool,
    /// How many products the node below has.
    pub products: usize,
    /// The map's error when it was last measured.
    error: f64,
    /// Whether the map changed at this step, until both its nodes have taken note.
    pub remapped: bool,
    /// The errors of all steps up to `settled`, with old ones fading.
    lost: f64,
    settled: u64,
    /// How far the error may rise before the map is made again.
    limit: f64,
    /// The step at which it is made again anyway, which lets idle classes go.
    review: u64,
}

/// Sums over the values of one class, each weighted by its probability.
#[derive(Debug, Clone, Copy, Default)]
struct Moments {
    inside: Lanes,
    outside: Lanes,
    both: Lanes,
}

/// Working space.
#[derive(Debug, Clone)]
pub struct Settling {
    pub sums: Box<ClassSums>,
    moments: Box<[Moments; 256]>,
    classes: classes::Scratch,
    old: Vec<Class>,
}

impl Default for Settling {
    fn default() -> Self {
        let (sums, moments) = (Box::new([0.0; 256]), Box::new([Moments::default(); 256]));
        Self { sums, moments, classes: classes::Scratch::default(), old: Vec::new() }
    }
}

impl Merging {
    /// The errors of all steps, with old ones fading. The last error stands for steps not measured.
    pub fn lost(&self, step: u64) -> f64 {
        let steps = step.saturating_sub(self.settled) as f64;
        (self.lost + self.error * steps) / (1.0 + steps / ERROR_MEMORY)
    }

    pub fn retain(&mut self, kept: &[bool]) {
        retain_marked(&mut self.sides, kept);
    }

    /// The mean signatures of a value's next class.
    #[inline(always)]
    pub fn mean(&self, value: &Value) -> &Sides {
        &self.means[usize::from(value.next).min(self.means.len() - 1)]
    }

    /// Whether, on one side, some two classes differ otherwise than they did when last seen. Edges
    /// further off may have merged them for being alike.
    #[inline(always)]
    fn has_moved(&self, rarities: &[f64], tolerance: f64, side: impl Fn(&Sides) -> Lanes) -> bool {
        if self.seen.len() != self.means.len() {
            return true;
        }
        let counts = |class: usize| self.means[class].inside.weight() > 0.0;
        for a in (1..self.means.len()).filter(|&class| counts(class)) {
            let mut moved = false;
            for b in 0..a {
                let now = side(&self.means[a]) - side(&self.means[b]);
                let before = side(&self.seen[a]) - side(&self.seen[b]);
                let change = (now - before).size() - 0.5 * before.size();
                let rarity = if rarities[a] > rarities[b] { rarities[a] } else { rarities[b] };
                moved |= counts(b) & (change * change.abs() > tolerance * tolerance * rarity);
            }
            if moved {
                return true;
            }
        }
        false
    }

    /// How far a value's inside is from its class's.
    #[inline(always)]
    fn spread(&self, value: &Value, sides: &Sides) -> f64 {
        (sides.inside - self.mean(value).inside).size()
    }

    /// Whether some value's inside has moved away from its class's since the parent saw it. The
    /// map's error cannot tell: edges above may have merged such values for being alike, and then
    /// their outsides look alike from here.
    #[inline(always)]
    fn has_spread(&self, values: &[Value], tolerance: f64) -> bool {
        let mut any = false;
        for (value, sides) in self.counted.iter().map(|at| (&values[at], &self.sides[at])) {
            let growth = self.spread(value, sides) - DRIFT * f64::from(value.spread);
            any |= growth * growth.abs() * value.probability > tolerance * tolerance;
        }
        any
    }

    /// The map's error. It also works out each class's mean signatures.
    #[inline(always)]
    fn measure(&mut self, values: &[Value], classes: usize, moments: &mut [Moments; 256]) -> f64 {
        moments[..classes].fill(Moments::default());
        for (value, sides) in self.counted.iter().map(|at| (&values[at], &self.sides[at])) {
            let (sums, outside) =
                (&mut moments[usize::from(value.next)], sides.outside * value.probability);
            sums.inside += sides.inside * value.probability;
            sums.outside += outside;
            sums.both += sides.inside * outside;
        }
        moments[usize::from(UNMAPPED)] = Moments::default();
        self.means.resize(classes, Sides::default());
        let mut error = 0.0;
        for (sums, means) in moments.iter().zip(&mut self.means) {
            let share = 0.5 / (sums.inside.weight() + f64::MIN_POSITIVE);
            *means = Sides { inside: sums.inside * share, outside: sums.outside * share };
            error += (sums.both - sums.inside * means.outside).size();
        }
        error
    }
}

impl Edge {
    /// Works out one side's signatures afresh, from the table on that side. `of` gives a product's
    /// value on this edge, and its signature.
    #[inline(always)]
    pub fn sum_side(
        &mut self,
        side: impl Fn(&mut Sides) -> &mut Lanes,
        (table, tuning): (&Table, &Tuning),
        of: impl Fn(&Product) -> (u32, Lanes),
    ) {
        let Merging { sides, counted, .. } = &mut *self.merging;
        sides.resize(self.values.len(), Sides::default());
        let values = &self.values[..];
        counted.select(values.len(), |at| (at, values[at].probability > tuning.counted));
        let sides = &mut sides[..];
        for at in counted.iter() {
            *side(&mut sides[at]) = Lanes::ZERO;
        }
        for product in table.likely() {
            let (value, signature) = of(product);
            *side(&mut sides[value as usize]) += signature * product.weight;
        }
        for at in counted.iter() {
            let sum = side(&mut sides[at]);
            *sum = (*sum * (1.0 / (sum.weight() + f64::MIN_POSITIVE))).weighing(0.5);
        }
    }

    /// With new inside signatures, notes whether the map may have become poor.
    #[inline(always)]
    pub fn suspect(&mut self, tuning: &Tuning, space: &mut Settling) {
        let classes = self.next_rarity.len();
        self.unsettled = self.unsettled
            || self.merging.measure(&self.values, classes, &mut space.moments) > self.merging.limit
            || self.merging.has_spread(&self.values, tuning.tolerance)
            || self.merging.has_moved(&self.next_rarity, tuning.tolerance, |sides| sides.inside);
    }

    /// With new outside signatures, checks the map. Says whether it had to be made again.
    #[inline(always)]
    pub fn settle(
        &mut self,
        step: u64,
        tolerance: f64,
        tuning: &Tuning,
        space: &mut Settling,
    ) -> bool {
        let mut unmapped = false;
        for value in &mut self.values {
            value.checked = value.probability as f32;
            unmapped |= (value.next == UNMAPPED) & (value.probability > 0.0);
        }
        let merging = &mut *self.merging;
        (merging.lost, merging.settled) = (merging.lost(step), step);
        merging.error = merging.measure(&self.values, self.next_rarity.len(), &mut space.moments);
        // A faint class would underflow, and take its states with it.
        if self.next_rarity.iter().any(|&rarity| rarity > 1e40) {
            merging.review = step;
        }
        let due = unmapped || merging.error > merging.limit || step >= merging.review;
        if due {
            self.remap(unmapped, step, tolerance, tuning, space);
        }
        let merging = &mut *self.merging;
        merging.outside_moved = merging.remapped
            || merging.has_moved(&self.next_rarity, tolerance, |sides| sides.outside);
        // Classes that have just changed may mean something else again at the next step.
        self.unsettled = merging.outside_moved
            || merging.has_moved(&self.next_rarity, tolerance, |sides| sides.inside);
        for at in merging.counted.iter() {
            self.values[at].spread = merging.spread(&self.values[at], &merging.sides[at]) as f32;
        }
        merging.seen.resize(merging.means.len(), Sides::default());
        for (seen, means) in merging.seen.iter_mut().zip(&merging.means) {
            *seen = Sides {
                inside: means.inside,
                outside: if merging.outside_moved { means.outside } else { seen.outside },
            };
        }
        let level = tuning.slack * merging.error + 3.0 * tolerance;
        // After a burst, the limit comes down again with the error.
        merging.limit = if due { level } else { merging.limit.min(level.max(0.9 * merging.limit)) };
        due
    }

    #[inline(always)]
    fn remap(
        &mut self,
        unmapped: bool,
        step: u64,
        tolerance: f64,
        tuning: &Tuning,
        space: &mut Settling,
    ) {
        let Self { values, merging, rarity, next_rarity, .. } = self;
        if unmapped && step < merging.review && classes::extend(values, merging, next_rarity) {
            merging.error = merging.measure(values, next_rarity.len(), &mut space.moments);
            merging.remapped = true;
        }
        if !merging.remapped || merging.error > merging.limit {
            let complete = !unmapped || merging.remapped;
            space.old.clear();
            space.old.extend(values.iter().map(|value| value.next));
            let classes = classes::assign(
                values,
                merging,
                (tolerance, next_rarity.iter().filter(|&&rarity| rarity > 0.0).count()),
                tuning,
                &mut space.classes,
            )
            .max(rarity.len());
            debug_assert!(classes <= MAX_CLASSES);
            rarity.resize(classes, 0.0);
            next_rarity.resize(classes, 0.0);
            let fresh = merging.measure(values, classes, &mut space.moments);
            if complete && fresh > merging.error.max(tolerance) {
                values.iter_mut().zip(&space.old).for_each(|(value, &old)| value.next = old);
                merging.measure(values, classes, &mut space.moments);
            } else {
                merging.error = fresh;
                merging.remapped |=
                    values.iter().zip(&space.old).any(|(value, &old)| value.next != old);
            }
            merging.review = step + tuning.review.min(step / 2 + 1);
        }
        values.iter().for_each(|value| space.sums[usize::from(value.next)] += value.probability);
        self.take_class_sums(&mut space.sums);
    }
}
