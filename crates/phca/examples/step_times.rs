//! Feeds a log to a tracker a row at a time, and prints how long the steps took.
//!
//! `cargo run --release --example step_times MODEL LOG [HORIZON]`

use std::fs::File;
use std::time::Instant;

use phca::telemetry::{Log, LogSource, ReadOptions};
use phca::{Estimator, Row, TrackOptions, Tracker};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [model, log, horizon @ ..] = &arguments[..] else {
        return Err("usage: step_times MODEL LOG [HORIZON]".into());
    };
    let plan = phca::store::load(model, None)?;
    let horizon = horizon.first().map(|text| text.parse()).transpose()?;
    let mut tracker = Tracker::new(&plan, TrackOptions { horizon, ..Default::default() })?;
    let source = LogSource::new(log, File::open(log)?);
    let mut log = Log::open(plan.model(), vec![source], &ReadOptions::default())?;

    let mut row = Row::new(plan.model());
    let mut seconds = Vec::new();
    while log.read(&mut row)? {
        let start = Instant::now();
        if tracker.step(&row)?.changed {
            std::hint::black_box(tracker.report());
        }
        seconds.push(start.elapsed().as_secs_f64());
    }

    seconds.sort_by(f64::total_cmp);
    let at =
        |percent: usize| seconds.get((seconds.len() * percent).div_ceil(100).saturating_sub(1));
    println!("{}", serde_json::json!({ "median": at(50), "p99": at(99), "worst": at(100) }));
    Ok(())
}
