//! Statistics of a quantity's latest steps. NaN stands for no number.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use super::Statistic;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[doc(hidden)]
pub struct Window {
    /// Oldest first. Only the tail is in use, so that it is seldom moved.
    past: Vec<f64>,
    /// For the statistics of rank, the numbers in the window in rising order.
    sorted: Vec<f64>,
    /// For each of the latest steps, its samples before the last. The oldest has some.
    #[serde(default)]
    earlier: VecDeque<Vec<f64>>,
    /// Those of the step that is open.
    #[serde(default)]
    open: Vec<f64>,
}

impl Window {
    /// Takes a sample that is not the last of its step.
    pub fn sample(&mut self, number: f64) {
        self.open.extend((!number.is_nan()).then_some(number));
    }

    /// Takes this step's number, and gives the statistic over `steps` of `period` seconds.
    #[inline]
    pub fn step(&mut self, statistic: Statistic, now: f64, steps: usize, period: f64) -> f64 {
        use Statistic::*;
        let length = steps + usize::from(matches!(statistic, Change | Previous));
        if self.past.len() >= 2 * length + 32 {
            self.past.drain(..self.past.len() - length);
        }
        if is_of_rank(statistic) {
            let leaving = self.past.len().checked_sub(length).map_or(f64::NAN, |i| self.past[i]);
            self.replace(leaving, now);
        }
        self.past.push(now);
        if !self.open.is_empty() || !self.earlier.is_empty() {
            self.earlier.push_back(std::mem::take(&mut self.open));
            while self.earlier.len() > length || self.earlier.front().is_some_and(Vec::is_empty) {
                self.earlier.pop_front();
            }
        }
        let Some(start) = self.past.len().checked_sub(length) else { return f64::NAN };
        let (window, sorted) = (&self.past[start..], &self.sorted[..]);
        match statistic {
            Previous => window[0],
            // Old evidence must not be counted again at a step that brings none.
            _ if now.is_nan() => now,
            Change => now - window[0],
            _ if !self.earlier.is_empty() => of_points(statistic, self.points(window), period),
            Mean | Slope | Deviation => {
                let points = window.iter().enumerate().map(|(x, &y)| (x as f64, y));
                of_points(statistic, points, period)
            }
            Lowest => sorted[0],
            Highest => sorted[sorted.len() - 1],
            Spread if sorted.len() < 2 => f64::NAN,
            Spread => sorted[sorted.len() - 1] - sorted[0],
            Median | Jitter => sorted[(sorted.len() - 1) / 2].midpoint(sorted[sorted.len() / 2]),
        }
    }

    /// Every sample in the window, with its time in steps. Those of one step are evenly spaced.
    fn points<'a>(&'a self, window: &'a [f64]) -> impl Iterator<Item = (f64, f64)> + Clone {
        let plain = window.len() - self.earlier.len();
        window.iter().enumerate().flat_map(move |(step, last)| {
            let earlier = step.checked_sub(plain).map_or(&[][..], |at| &self.earlier[at]);
            let time = move |at: usize| step as f64 + (at + 1) as f64 / (earlier.len() + 1) as f64;
            earlier.iter().chain([last]).enumerate().map(move |(at, &y)| (time(at), y))
        })
    }

    /// The same past, in a window that may span another number of steps.
    pub fn resized(&self, statistic: Statistic, steps: usize) -> Self {
        let mut resized = Self { sorted: Vec::new(), ..self.clone() };
        if is_of_rank(statistic) {
            let window = &self.past[self.past.len().saturating_sub(steps)..];
            window.iter().for_each(|&number| resized.replace(f64::NAN, number));
        }
        resized
    }

    fn replace(&mut self, leaving: f64, entering: f64) {
        if leaving == entering {
            return;
        }
        if !leaving.is_nan() {
            self.sorted.remove(self.sorted.partition_point(|&number| number < leaving));
        }
        if !entering.is_nan() {
            self.sorted.insert(self.sorted.partition_point(|&number| number < entering), entering);
        }
    }
}

fn is_of_rank(statistic: Statistic) -> bool {
    use Statistic::*;
    matches!(statistic, Median | Jitter | Lowest | Highest | Spread)
}

/// The statistic of samples, each with its time. At least one is present.
#[inline]
fn of_points(
    statistic: Statistic,
    points: impl Iterator<Item = (f64, f64)> + Clone,
    period: f64,
) -> f64 {
    use Statistic::*;
    let points = points.filter(|(_, y)| !y.is_nan());
    let numbers = points.clone().map(|(_, y)| y);
    let lowest = || numbers.clone().fold(f64::INFINITY, f64::min);
    let highest = || numbers.clone().fold(f64::NEG_INFINITY, f64::max);
    let tally = || numbers.clone().fold((0.0, 0.0), |(sum, count), y| (sum + y, count + 1.0));
    match statistic {
        Lowest => lowest(),
        Highest => highest(),
        Spread => highest() - lowest(),
        Mean => {
            let (sum, count) = tally();
            sum / count
        }
        Deviation => {
            let (sum, count) = tally();
            let squares: f64 = numbers.map(|y| (y - sum / count) * (y - sum / count)).sum();
            (squares / (count - 1.0)).sqrt()
        }
        Slope => slope(points) / period,
        _ => {
            let mut all: Vec<f64> = numbers.collect();
            let middles = [(all.len() - 1) / 2, all.len() / 2];
            let [low, high] = middles.map(|at| *all.select_nth_unstable_by(at, f64::total_cmp).1);
            low.midpoint(high)
        }
    }
}

fn slope(points: impl Iterator<Item = (f64, f64)> + Clone) -> f64 {
    // Measuring from one of the numbers keeps a large offset from swamping the sums.
    let origin = points.clone().next().map_or(0.0, |(_, y)| y);
    let [mut count, mut xs, mut ys, mut xxs, mut xys] = [0.0; 5];
    for (x, y) in points.map(|(x, y)| (x, y - origin)) {
        [count, xs, ys, xxs, xys] = [count + 1.0, xs + x, ys + y, xxs + x * x, xys + x * y];
    }
    (count * xys - xs * ys) / (count * xxs - xs * xs)
}
