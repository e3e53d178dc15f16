//! `phca belief`.

use super::model::ModelArgs;
use super::{follow, number, work};
use crate::run::Method;
use crate::{BeliefOptions, Result};

/// Find how likely each fault and each state is now
///
/// Unlike `track`, it gives every fault's probability, even if no reading shows the fault. Use
/// it to watch a risk.
///
/// Example: phca belief camera.phca camera.csv --alert battery.Low:25%
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    model: ModelArgs,

    /// The most states in a report [default: 5]
    #[arg(long, value_name = "K", value_parser = number::count)]
    best: Option<usize>,

    /// Report when the probability of a fault, mode or hazard crosses P, as in battery.Low:25%. May
    /// be repeated
    #[arg(long, value_name = "LOCATION:P", value_parser = alert)]
    alert: Vec<(String, f64)>,

    /// End an alert only once the probability is below this share of its P [default: 0.5]
    #[arg(long, value_name = "SHARE", value_parser = number::probability, requires = "alert")]
    alert_clear: Option<f64>,

    /// Begin or end an alert only once this many consecutive rows call for it [default: 1]
    #[arg(long, value_name = "ROWS", value_parser = number::count, requires = "alert")]
    alert_dwell: Option<usize>,

    /// Keep only this many of the likeliest states after each row. This can lose the true one
    #[arg(long, value_name = "STATES", value_parser = number::count)]
    keep: Option<usize>,

    #[command(flatten)]
    work: work::Args,

    #[command(flatten)]
    follow: follow::Args,
}

fn alert(text: &str) -> std::result::Result<(String, f64), &'static str> {
    let (name, threshold) = text.rsplit_once(':').ok_or("write it as `battery.Low:0.25`")?;
    Ok((name.to_string(), number::probability(threshold)?))
}

pub fn run(args: Args) -> Result<()> {
    let Args {
        model,
        best,
        alert,
        alert_clear,
        alert_dwell,
        keep,
        work: work::Args { max_work },
        follow,
    } = args;
    let alert_dwell = alert_dwell.map(|rows| rows as u64);
    let options = BeliefOptions { best, keep, max_work, alerts: alert, alert_clear, alert_dwell };
    let plan = model.compile()?;
    follow.run(&plan, &Method::Belief(options), false)
}
