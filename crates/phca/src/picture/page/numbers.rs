//! A reading's numbers for its plot, in no more points than a page can hold.

use std::ops::Range;

use serde::Serialize;

use super::timeline::Channel;

/// However many readings share a page, each gets this many points.
const LEAST_POINTS: usize = 200;

/// Each point is a real reading. NaN, which JSON writes as `null`, is a gap.
#[derive(Serialize)]
pub struct Plot {
    /// Each point's distance from the one before. There are none if every step has a point.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gaps: Option<Vec<usize>>,
    values: Vec<f64>,
    /// The ends of the expected range at each point, if there is one.
    low: Vec<f64>,
    high: Vec<f64>,
}

impl Plot {
    /// Past `most` points, it has the lowest and the highest number of each stretch of rows, so
    /// that no spike is lost, and every number in the rows `whole`.
    pub fn of(channel: &Channel, most: usize, whole: &[Range<usize>]) -> Self {
        let (numbers, rows) = (&channel.numbers, channel.numbers.len());
        let most = most.max(LEAST_POINTS);
        let mut kept: Vec<usize> = (0..if rows <= most { rows } else { 0 }).collect();
        if rows > most {
            let stretch = rows.div_ceil(most / 2);
            for start in (0..rows).step_by(stretch) {
                let read =
                    || (start..rows.min(start + stretch)).filter(|&at| !numbers[at].is_nan());
                let order = |a: &usize, b: &usize| numbers[*a].total_cmp(&numbers[*b]);
                kept.extend(
                    [read().min_by(order), read().max_by(order)].map(|it| it.unwrap_or(start)),
                );
            }
            kept.extend(
                whole.iter().cloned().flatten().chain([0, rows - 1]).filter(|&at| at < rows),
            );
            kept.sort_unstable();
            kept.dedup();
        }
        let [low, high] =
            [f64::min, f64::max].map(|end| numbers.iter().copied().fold(f64::NAN, end));
        // A number that varies little beside its size, such as a latitude, needs more digits.
        let extra = libm::log10(low.abs().max(high.abs()) / (high - low)).clamp(0.0, 8.0).ceil();
        let extra = if high > low { extra as i32 } else { 2 };
        let end = |end: usize| {
            let ranges = kept.iter().filter_map(|&at| channel.ranges.get(at));
            ranges.map(|range| rounded(range[end], 4 + extra)).collect()
        };
        let before = std::iter::once(&0).chain(&kept);
        Self {
            gaps: (kept.len() < rows)
                .then(|| kept.iter().zip(before).map(|(a, b)| a - b).collect()),
            values: kept.iter().map(|&at| rounded(numbers[at], 6 + extra)).collect(),
            low: end(0),
            high: end(1),
        }
    }
}

fn rounded(number: f64, digits: i32) -> f64 {
    let places = f64::from(digits) - libm::log10(number.abs()).ceil();
    // Only these powers of ten are exact.
    if !(0.0..=22.0).contains(&places) {
        return number;
    }
    let scale = libm::pow(10.0, places);
    (number * scale).round() / scale
}

#[cfg(test)]
#[test]
fn a_thinned_plot_keeps_its_spikes_its_gaps_and_the_rows_that_matter() {
    let number = |at: usize| match at {
        12_345 => 900.0,
        50_000..52_000 => f64::NAN,
        _ => (at % 7) as f64,
    };
    let channel = Channel { numbers: (0..100_000).map(number).collect(), ..Channel::default() };
    let plot = Plot::of(&channel, 1000, std::slice::from_ref(&(70_000..70_050)));
    let mut steps = plot.gaps.unwrap();
    (1..steps.len()).for_each(|at| steps[at] += steps[at - 1]);
    assert!(steps.len() < 1100 && steps.contains(&12_345) && steps.contains(&51_000));
    assert!((70_000..70_050).all(|step| steps.contains(&step)));
    assert!(steps.iter().zip(plot.values).all(|(&at, it)| it.total_cmp(&number(at)).is_eq()));
}
