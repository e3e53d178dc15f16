//! The expected log likelihood under a posterior, with its gradient and Fisher information.

use std::collections::BTreeMap;
use std::rc::Rc;

use nalgebra::{DMatrix, DVector};

use super::draws::Draws;
use super::posterior::Posterior;
use super::unknowns::{Domain, has_same_form};
use super::{Data, Sheet, Unknowns};
use crate::model::{Density, Shape, SignalId};
use crate::{Model, Plan};

/// How far a coordinate is moved to find a derivative.
const NUDGE: f64 = 1e-6;
/// With fewer logs than this, errors are judged between stretches of rows and not between logs.
const ENOUGH_LOGS: usize = 8;
const STRETCHES: usize = 20;

/// The center and the spread of one case, in each row.
type Case = [Rc<Vec<f64>>; 2];

/// The numbers in each row, and what one model expects of them.
#[derive(Clone)]
pub struct Expected {
    pub rows: usize,
    /// By signal.
    pub numbers: Rc<Vec<Vec<f64>>>,
    /// By signal.
    pub cases: Vec<Vec<Case>>,
}

/// The model at some values of the marks.
#[derive(Clone)]
pub struct Point {
    pub values: Vec<f64>,
    pub plan: Plan,
    pub expected: Expected,
}

pub struct Objective<'a> {
    pub unknowns: &'a Unknowns<'a>,
    data: &'a Data,
    pub sheets: &'a [&'a Sheet],
    /// By signal, the variance of the error with which its numbers were rounded.
    rounding: Vec<f64>,
}

/// How one mark moves one case: its center and log spread in each row, and its degrees of freedom.
struct Slope {
    mark: usize,
    center: Option<Vec<f64>>,
    spread: Option<Vec<f64>>,
    freedom: f64,
}

/// The derivatives of a model by each coordinate.
pub struct Slopes {
    cases: BTreeMap<(SignalId, usize), Vec<Slope>>,
    /// For each mark that moves any, those of each event's log probability.
    events: Vec<(usize, Vec<f64>)>,
}

/// The log likelihood near a point.
pub struct Local {
    pub gradient: DVector<f64>,
    pub information: DMatrix<f64>,
    /// The part of the gradient that the numbers in each block of rows give, a block to a column.
    pub blocks: DMatrix<f64>,
    /// By mark, how many independent numbers bear on it.
    pub samples: Vec<f64>,
}

impl<'a> Objective<'a> {
    pub fn new(
        unknowns: &'a Unknowns<'a>,
        data: &'a Data,
        sheets: &'a [&'a Sheet],
    ) -> (Self, Point) {
        let (plan, model) = (unknowns.plan.clone(), unknowns.plan.model());
        let column =
            |id: SignalId| sheets.iter().flat_map(|sheet| &sheet.numbers[id]).copied().collect();
        let numbers: Vec<Vec<f64>> = (0..model.signals.len()).map(column).collect();
        let series = |id: SignalId| {
            let both = |it: &Density| {
                [&it.center, &it.spread].map(|it| Rc::new(data.series(sheets, id, it)))
            };
            model.signals[id].densities().iter().map(both).collect()
        };
        let cases: Vec<Vec<Case>> = (0..numbers.len()).map(series).collect();
        // Rounded numbers repeat, and a spread could shrink onto them without end.
        let rounding = |(numbers, cases): (&Vec<f64>, &Vec<Case>)| {
            let mut sorted: Vec<f64> = numbers.iter().copied().filter(|it| !it.is_nan()).collect();
            sorted.sort_unstable_by(f64::total_cmp);
            let gaps = sorted.windows(2).map(|pair| pair[1] - pair[0]).filter(|&gap| gap > 0.0);
            let guessed =
                cases.iter().take(1).flat_map(|it| it[1].iter()).copied().fold(f64::NAN, f64::min);
            gaps.map(|gap| gap / 12f64.sqrt()).fold(guessed, f64::min).powi(2)
        };
        let rounding = numbers.iter().zip(&cases).map(rounding).collect();
        let rows = sheets.iter().map(|sheet| sheet.course.rows).sum();
        let expected = Expected { rows, numbers: numbers.into(), cases };
        (
            Self { unknowns, data, sheets, rounding },
            Point { values: unknowns.guesses(), plan, expected },
        )
    }

    fn model_at(&self, values: &[f64]) -> Option<Model> {
        self.unknowns
            .marks
            .model(values)
            .ok()
            .filter(|model| has_same_form(self.unknowns.plan.model(), model))
    }

    /// The point at other values, unless the language refuses them.
    pub fn moved(&self, from: &Point, values: Vec<f64>) -> Option<Point> {
        let (model, mut expected) = (self.model_at(&values)?, from.expected.clone());
        for (id, (before, after)) in
            from.plan.model().signals.iter().zip(&model.signals).enumerate()
        {
            for (case, (before, after)) in
                before.densities().iter().zip(after.densities()).enumerate()
            {
                let sides = [(&before.center, &after.center), (&before.spread, &after.spread)];
                for (side, (_, after)) in
                    sides.into_iter().enumerate().filter(|(_, it)| it.0 != it.1)
                {
                    expected.cases[id][case][side] =
                        self.data.series(self.sheets, id, after).into();
                }
            }
        }
        Some(Point { values, plan: Plan::compile(model).ok()?, expected })
    }

    /// The values with one coordinate moved.
    pub fn nudged(&self, values: &[f64], mark: usize, by: f64) -> Vec<f64> {
        let (mut values, domain) = (values.to_vec(), self.unknowns.domains[mark]);
        values[mark] = domain.value(domain.coordinate(values[mark]) + by);
        values
    }

    /// How far each coordinate is from its guess.
    pub fn departures(&self, values: &[f64]) -> DVector<f64> {
        DVector::from_fn(values.len(), |at, _| {
            let domain = self.unknowns.domains[at];
            domain.coordinate(values[at]) - domain.coordinate(self.unknowns.marks.all[at].value)
        })
    }

    /// The expected log likelihood, with the log prior.
    pub fn score(&self, point: &Point, posterior: &Posterior, draws: &Draws) -> f64 {
        let (model, memories) = (point.plan.model(), point.plan.model().memories());
        let departures = self.departures(&point.values);
        let mut score: f64 = departures
            .iter()
            .enumerate()
            .map(|(at, it)| -0.5 * self.unknowns.precision(at) * it * it)
            .sum();
        if self.unknowns.reaches.iter().any(|reach| reach.chances) {
            let events =
                posterior.counts.iter().zip(draws.under(&point.plan)).filter(|it| *it.0 > 0.0);
            score += events.map(|(count, probability)| count * libm::log(probability)).sum::<f64>();
        }
        for (&(signal, case), shares) in &posterior.shares {
            let (shape, [centers, spreads]) = (
                model.signals[signal].densities()[case].shape,
                &point.expected.cases[signal][case],
            );
            if matches!(shape, Shape::Unknown | Shape::Uniform) {
                continue;
            }
            let (peak, mut last) = (shape.log_peak(), (1.0, 0.0));
            let term = |&(row, share): &(usize, f64)| {
                let (off, spread) =
                    (point.expected.numbers[signal][row] - centers[row], spreads[row]);
                if spread != last.0 {
                    last = (spread, libm::log(spread));
                }
                share
                    * (peak
                        - last.1
                        - shape.fall((off * off + self.rounding[signal]) / (spread * spread)))
            };
            score += shares.iter().map(term).sum::<f64>() / memories[signal];
        }
        score
    }

    pub fn slopes(&self, point: &Point, draws: &Draws) -> Slopes {
        let mut slopes = Slopes { cases: BTreeMap::new(), events: Vec::new() };
        let probabilities = draws.under(&point.plan);
        for (mark, reach) in self.unknowns.reaches.iter().enumerate().filter(|it| it.1.is_climbed())
        {
            let size = if self.unknowns.domains[mark] == Domain::Real {
                point.values[mark].abs().max(1e-2)
            } else {
                1.0
            };
            let nudged =
                |by: f64| Some((by, self.model_at(&self.nudged(&point.values, mark, by))?));
            let Some((by, model)) = nudged(-NUDGE * size).or_else(|| nudged(NUDGE * size)) else {
                continue;
            };
            for (signal, case) in reach.cases() {
                let [before, after] =
                    [point.plan.model(), &model].map(|it| &it.signals[signal].densities()[case]);
                let slope = |side: usize, quantity, of: fn(f64, f64) -> f64| {
                    let (old, mut new) = (
                        &point.expected.cases[signal][case][side],
                        self.data.series(self.sheets, signal, quantity),
                    );
                    new.iter_mut()
                        .zip(old.iter())
                        .for_each(|(new, &old)| *new = of(old, *new) / by);
                    new.iter_mut().filter(|it| !it.is_finite()).for_each(|it| *it = 0.0);
                    new
                };
                slopes.cases.entry((signal, case)).or_default().push(Slope {
                    mark,
                    center: (before.center != after.center)
                        .then(|| slope(0, &after.center, |old, new| new - old)),
                    spread: (before.spread != after.spread)
                        .then(|| slope(1, &after.spread, |old, new| new / old - 1.0)),
                    freedom: match (before.shape, after.shape) {
                        (Shape::Student(old), Shape::Student(new)) => (new - old) / by,
                        _ => 0.0,
                    },
                });
            }
            if let Some(plan) = reach.chances.then(|| Plan::compile(model).ok()).flatten() {
                let slope =
                    |(&old, new): (&f64, f64)| if old > 0.0 { (new / old - 1.0) / by } else { 0.0 };
                slopes.events.push((
                    mark,
                    probabilities.iter().zip(draws.under(&plan)).map(slope).collect(),
                ));
            }
        }
        slopes
    }

    /// Where each block of rows ends.
    fn blocks(&self, rows: usize) -> Vec<usize> {
        if self.sheets.len() < ENOUGH_LOGS {
            return (1..=STRETCHES).map(|block| rows * block / STRETCHES).collect();
        }
        self.sheets
            .iter()
            .scan(0, |end, sheet| Some(*end + sheet.course.rows).inspect(|it| *end = *it))
            .collect()
    }

    /// It leaves the prior out.
    pub fn local(
        &self,
        point: &Point,
        slopes: &Slopes,
        posterior: &Posterior,
        draws: &Draws,
    ) -> Local {
        let (count, ends) = (point.values.len(), self.blocks(point.expected.rows));
        let (information, blocks) =
            (DMatrix::zeros(count, count), DMatrix::zeros(count, ends.len()));
        let mut local = Local {
            gradient: DVector::zeros(count),
            information,
            blocks,
            samples: vec![0.0; count],
        };
        let memories = point.plan.model().memories();
        for (&(signal, case), slopes) in &slopes.cases {
            let Some(shares) = posterior.shares.get(&(signal, case)) else { continue };
            let curve = Curve::of(point.plan.model().signals[signal].densities()[case].shape);
            let (has_tails, mut own) = (slopes.iter().any(|it| it.freedom != 0.0), Vec::new());
            for &(row, share) in shares {
                let [center, spread] =
                    point.expected.cases[signal][case].each_ref().map(|it| it[row]);
                let (off, weight) = (
                    (point.expected.numbers[signal][row] - center) / spread,
                    share / memories[signal],
                );
                let pulls = curve.pulls(
                    off,
                    off * off + self.rounding[signal] / (spread * spread),
                    has_tails,
                );
                let block = ends.partition_point(|&end| end <= row);
                let at = |series: &Option<Vec<f64>>| series.as_ref().map_or(0.0, |it| it[row]);
                own.clear();
                for slope in slopes {
                    let moves = [at(&slope.center) / spread, at(&slope.spread), slope.freedom];
                    local.blocks[(slope.mark, block)] += weight * dot(pulls, moves);
                    local.samples[slope.mark] += weight;
                    let bent = curve.information.map(|line| weight * dot(line, moves));
                    own.push((slope.mark, moves));
                    own.iter().for_each(|&(other, moves)| {
                        local.information[(slope.mark, other)] += dot(bent, moves)
                    });
                }
            }
        }
        local.gradient = local.blocks.column_sum();
        for (first, outcomes) in draws.known.values() {
            let counts = |event: usize| posterior.counts.get(event).copied().unwrap_or(0.0);
            let total: f64 = (*first..first + outcomes.len()).map(counts).sum();
            for event in (*first..first + outcomes.len()).filter(|_| total > 0.0) {
                // Far from the top, the count that was met keeps a step in bounds.
                let weight = counts(event).max(total * draws.probabilities[event]);
                let moved = || {
                    slopes
                        .events
                        .iter()
                        .filter_map(|(mark, all)| Some((*mark, *all.get(event)?)))
                        .filter(|it| it.1 != 0.0)
                };
                for (mark, slope) in moved() {
                    local.gradient[mark] += counts(event) * slope;
                    for (other, own) in moved().take_while(|it| it.0 <= mark) {
                        local.information[(mark, other)] += weight * slope * own;
                    }
                }
            }
        }
        local.information.fill_upper_triangle_with_lower_triangle();
        local
    }
}

fn dot(a: [f64; 3], b: [f64; 3]) -> f64 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

/// A density as a function of its center in spreads, its log spread and its degrees of freedom.
struct Curve {
    /// None for the normal.
    freedom: Option<f64>,
    /// The derivative of the log of its peak by the degrees of freedom.
    rise: f64,
    information: [[f64; 3]; 3],
}

impl Curve {
    fn of(shape: Shape) -> Self {
        let Shape::Student(n) = shape else {
            return Self {
                freedom: None,
                rise: 0.0,
                information: [[1.0, 0.0, 0.0], [0.0, 2.0, 0.0], [0.0; 3]],
            };
        };
        let peak = |n| Shape::Student(n).log_peak();
        let (cross, own) = (-2.0 / ((n + 1.0) * (n + 3.0)), tail_information(n));
        let information = [
            [(n + 1.0) / (n + 3.0), 0.0, 0.0],
            [0.0, 2.0 * n / (n + 3.0), cross],
            [0.0, cross, own],
        ];
        Self {
            freedom: Some(n),
            rise: (peak(1.001 * n) - peak(0.999 * n)) / (0.002 * n),
            information,
        }
    }

    /// The derivatives of the log density, at a number that is `off` spreads from the center.
    #[inline]
    fn pulls(&self, off: f64, squared: f64, has_tails: bool) -> [f64; 3] {
        let Some(n) = self.freedom else { return [off, squared - 1.0, 0.0] };
        let trust = (n + 1.0) / (n + squared);
        let tails = || self.rise + 0.5 * (trust * squared / n - libm::log1p(squared / n));
        [trust * off, trust * squared - 1.0, if has_tails { tails() } else { 0.0 }]
    }
}

/// The Fisher information of Student's t about its degrees of freedom.
fn tail_information(n: f64) -> f64 {
    // The trigamma function, by its recurrence and then its asymptotic series.
    let trigamma = |x: f64| {
        let far = x + 16.0;
        let series =
            1.0 / far + 0.5 / far.powi(2) + 1.0 / (6.0 * far.powi(3)) - 1.0 / (30.0 * far.powi(5));
        series + (0..16).map(|step| 1.0 / (x + f64::from(step)).powi(2)).sum::<f64>()
    };
    let exact = 0.25 * (trigamma(0.5 * n) - trigamma(0.5 * n + 0.5))
        - (n + 5.0) / (2.0 * n * (n + 1.0) * (n + 3.0));
    if n < 100.0 { exact } else { 3.5 / n.powi(4) }
}
