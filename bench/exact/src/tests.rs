//! The filter against sums that can be done on paper.

use phca_model::{Model, Scoring};
use phca_telemetry::LogSource;

use crate::filter::Filter;

const LAMP: &str = "component Lamp(out lit: bool) {
      start Good;
      mode Good { holds lit; goto Flicker @ 0.1; }
      fault Flicker { holds lit @ 0.6; goto Good @ 0.2; }
    }
    observe lit: bool;
    part lamp = Lamp(lit);
    hazard dark = not lit;";

/// The last row's marginals, the one fault's onsets, and the total weight.
fn filtered(scoring: Scoring, log: &'static str) -> (Vec<f64>, Vec<f64>, f64) {
    let model = Model { scoring, ..phca_language::language::parse("lamp", LAMP).unwrap() };
    let rows = crate::read(&model, LogSource::new("log", log.as_bytes())).unwrap();
    let mut filter = Filter::new(&model, 0.0, true).unwrap();
    let mut marginals: Vec<_> = rows.iter().map(|row| filter.step(row).unwrap()).collect();
    let total = filter.log_weight.exp();
    (marginals.pop().unwrap(), filter.onsets().unwrap().concat(), total)
}

fn assert_close(found: &[f64], wanted: &[f64]) {
    assert_eq!(found.len(), wanted.len());
    assert!(found.iter().zip(wanted).all(|(a, b)| (a - b).abs() < 1e-12), "{found:?} {wanted:?}");
}

#[test]
fn an_onset_is_the_start_of_the_last_unbroken_stretch() {
    let (marginals, onsets, total) =
        filtered(Scoring::Likelihood, "time,lit\n0,1\n1,1\n2,1\n3,0\n");
    let first = 0.1 * 0.6 * 0.8 * 0.6 * 0.8 * 0.4;
    let second = 0.9 * 0.1 * 0.6 * 0.8 * 0.4;
    let third = (0.9 * 0.9 + 0.1 * 0.6 * 0.2) * 0.1 * 0.4;
    assert_close(&[total], &[first + second + third]);
    assert_close(&onsets, &[0.0, first / total, second / total, third / total]);
    assert_close(&marginals, &[1.0, 1.0]);
}

#[test]
fn an_empty_cell_is_summed_over_or_given_its_best_value() {
    let log = "time,lit\n0,1\n1,\n";
    assert_close(&filtered(Scoring::Likelihood, log).0, &[0.1, 0.04]);
    let (marginals, onsets, total) = filtered(Scoring::Consistency, log);
    assert_close(&[total, marginals[0]], &[0.96, 0.06 / 0.96]);
    assert_close(&onsets, &[0.0, 0.06 / 0.96]);
}
