//! Statistics of a quantity's latest steps. NaN stands for no number.

use serde::{Deserialize, Serialize};

use crate::model::Statistic;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Window {
    /// Oldest first. Only the tail is in use, so that it is seldom moved.
    past: Vec<f64>,
    /// For the statistics of rank, the numbers in the window in rising order.
    sorted: Vec<f64>,
}

impl Window {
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
        let Some(start) = self.past.len().checked_sub(length) else { return f64::NAN };
        let (window, sorted) = (&self.past[start..], &self.sorted[..]);
        match statistic {
            Previous => window[0],
            // Old evidence must not be counted again at a step that brings none.
            _ if now.is_nan() => now,
            Change => now - window[0],
            Mean => mean(window),
            Slope => slope(window) / period,
            Lowest => sorted[0],
            Highest => sorted[sorted.len() - 1],
            Spread if sorted.len() < 2 => f64::NAN,
            Spread => sorted[sorted.len() - 1] - sorted[0],
            Median | Jitter => sorted[(sorted.len() - 1) / 2].midpoint(sorted[sorted.len() / 2]),
        }
    }

    /// The same past, in a window that may span another number of steps.
    pub fn resized(&self, statistic: Statistic, steps: usize) -> Self {
        let mut resized = Self { past: self.past.clone(), sorted: Vec::new() };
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

fn mean(window: &[f64]) -> f64 {
    let present = window.iter().filter(|number| !number.is_nan());
    let (sum, count) = present.fold((0.0, 0.0), |(sum, count), number| (sum + number, count + 1.0));
    sum / count
}

fn slope(window: &[f64]) -> f64 {
    // Measuring from the newest number keeps a large offset from swamping the sums.
    let now = window[window.len() - 1];
    let [mut count, mut xs, mut ys, mut xxs, mut xys] = [0.0; 5];
    for (x, y) in window.iter().enumerate().filter(|(_, y)| !y.is_nan()) {
        let (x, y) = (x as f64, y - now);
        [count, xs, ys, xxs, xys] = [count + 1.0, xs + x, ys + y, xxs + x * x, xys + x * y];
    }
    (count * xys - xs * ys) / (count * xxs - xs * xs)
}
