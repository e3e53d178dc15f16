//! A numeric reading beside the range that was expected of it.

use super::Reading;
use super::passage::Cell;
use crate::analysis::Replay;
use crate::analysis::wording::digits;
use crate::model::{Value, range_text};

/// The most ranges that are given for one number.
const MOST_RANGES: usize = 3;

impl Replay<'_> {
    /// Where no argument says which cases were expected, the healthy one that fits best stands in.
    pub(super) fn numeric_reading(
        &self,
        (step, signal): Cell,
        cases: &[Value],
        reading: Reading,
    ) -> Reading {
        let (model, row) = (self.plan.model(), self.recording.row(step));
        let (healthy, weights) = (model.healthy_cases(signal), row.weights(signal));
        let is_healthy = |case: &Value| healthy[usize::from(*case)];
        let mut shown: Vec<Value> = cases.iter().copied().filter(is_healthy).collect();
        let most = if shown.is_empty() { 1 } else { MOST_RANGES };
        if shown.is_empty() {
            shown.extend((0..weights.len() as Value).filter(is_healthy));
        }
        let weight = |case: &Value| weights.get(usize::from(*case)).copied().unwrap_or(0.0);
        shown.sort_by(|a, b| weight(b).total_cmp(&weight(a)));
        let range = |&case: &Value| {
            let (center, spread) = row.expected(signal, case)?;
            let reach = spread * model.signals[signal].densities()[usize::from(case)].shape.reach();
            Some([center - reach, center + reach])
        };
        let mut ranges: Vec<[f64; 2]> = shown.iter().filter_map(range).take(most).collect();
        ranges.dedup();
        Reading {
            value: row.number(signal).map(|number| digits(number, 6)).unwrap_or_default(),
            number: row.number(signal),
            expected: ranges.iter().copied().map(range_text).collect(),
            ranges,
            cases: cases.to_vec(),
            ..reading
        }
    }
}
