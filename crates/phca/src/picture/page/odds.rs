//! The probability of each fault over a run.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::analysis::Replay;
use crate::{Belief, BeliefOptions, Estimator, Result};

/// A report costs many steps, so a long run has one only at each change and at so many moments.
const LEAST_MOMENTS: usize = 64;
const MOST_MOMENTS: usize = 500;
const STEPS_PER_MOMENT: usize = 8;
/// A fault that never reaches this probability is left out.
const SLIGHT: f64 = 0.05;
const MOST_CURVES: usize = 200;

#[derive(Serialize, Default)]
pub struct Odds {
    steps: Vec<usize>,
    /// Each fault, with its probability in thousandths at each of those steps. The likeliest at
    /// the end come first.
    curves: Vec<(String, Vec<u16>)>,
}

impl Odds {
    pub fn of(replay: &Replay) -> Result<Self> {
        let options = BeliefOptions {
            best: Some(1),
            max_work: replay.options.max_work,
            ..Default::default()
        };
        let (mut belief, rows) = (Belief::new(replay.plan, options)?, replay.recording.len());
        let stride = rows.div_ceil((rows / STEPS_PER_MOMENT).clamp(LEAST_MOMENTS, MOST_MOMENTS));
        let (mut steps, mut curves) = (Vec::new(), BTreeMap::<String, Vec<u16>>::new());
        let mut changes = 0..MOST_MOMENTS;
        replay.recording.replay(0..rows, |step, row| {
            let changed = belief.step(row)?.changed && changes.next().is_some();
            if changed || step % stride == 0 || step + 1 == rows {
                let marginals = belief.report().marginals.into_iter().flatten();
                for (fault, chance) in marginals.filter(|(_, chance)| *chance >= 0.0005) {
                    let curve = curves.entry(fault).or_default();
                    curve.resize(steps.len(), 0);
                    curve.push((chance * 1000.0).round() as u16);
                }
                steps.push(step);
            }
            Ok(())
        })?;
        let peak = |curve: &[u16]| curve.iter().copied().max().unwrap_or(0);
        let mut curves: Vec<_> =
            curves.into_iter().filter(|one| f64::from(peak(&one.1)) >= SLIGHT * 1000.0).collect();
        curves.iter_mut().for_each(|(_, curve)| curve.resize(steps.len(), 0));
        curves.sort_by_key(|(_, curve)| std::cmp::Reverse((curve.last().copied(), peak(curve))));
        curves.truncate(MOST_CURVES);
        Ok(Self { steps, curves })
    }
}
