//! Measures a reading's memory: the integrated autocorrelation time of its errors.

use super::objective::{Objective, Point};
use super::posterior::Posterior;
use crate::model::{Shape, SignalId};

/// An error counts as at most this many spreads, so that one outlier does not hide the rest.
const CLIP: f64 = 3.0;
/// The longest lag that is looked at.
const LONGEST: usize = 4000;

/// In steps, with its standard error. None if the reading has no errors.
pub fn measure(
    objective: &Objective,
    point: &Point,
    posterior: &Posterior,
    signal: SignalId,
) -> Option<(f64, f64)> {
    let mut errors =
        posterior.errors.get(&signal).cloned().unwrap_or_else(|| vec![0.0; point.expected.rows]);
    for (case, density) in point.plan.model().signals[signal].densities().iter().enumerate() {
        let shares =
            posterior.shares.get(&(signal, case)).filter(|_| density.shape != Shape::Unknown);
        let [centers, spreads] = &point.expected.cases[signal][case];
        for &(row, share) in shares.into_iter().flatten() {
            errors[row] += share
                * ((point.expected.numbers[signal][row] - centers[row]) / spreads[row])
                    .clamp(-CLIP, CLIP);
        }
    }
    let mut rest = &errors[..];
    let logs: Vec<&[f64]> =
        objective.sheets.iter().filter_map(|it| rest.split_off(..it.course.rows)).collect();
    // No mean is taken out, since an error that lasts a whole run is the longest memory of all.
    let covariance = |lag: usize| -> f64 {
        let products =
            logs.iter().flat_map(|log| log.iter().zip(log.get(lag..).unwrap_or_default()));
        products.map(|(a, b)| a * b).sum()
    };
    let variance = Some(covariance(0)).filter(|&variance| variance > 0.0)?;
    // Geyer's initial monotone sequence: sums of two lags are taken while they are above 0.
    let (mut total, mut last, mut lags) = (0.0, f64::INFINITY, 0);
    while lags < LONGEST {
        last = last.min(covariance(lags) + covariance(lags + 1));
        if last <= 0.0 {
            break;
        }
        (total, lags) = (total + last, lags + 2);
    }
    let memory = (2.0 * total / variance - 1.0).max(1.0);
    let rows = errors.iter().filter(|&&error| error != 0.0).count();
    Some((memory, memory * ((4 * lags + 2) as f64 / rows as f64).sqrt()))
}
