//! `phca track`.

use super::choice::choice;
use super::model::ModelArgs;
use super::{follow, number, order, work};
use crate::run::Method;
use crate::{Distinct, Result, TrackOptions};

/// Find what is wrong, how sure that is, and since when
///
/// Each report lists findings: the problems that the readings show, each with its possible
/// causes and their probabilities. With --order history, it lists the likeliest single
/// histories instead. The options --within, --distinct, --horizon, --keep and --prove are for histories.
///
/// Example: phca track camera.phca camera.csv
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    model: ModelArgs,

    #[command(flatten)]
    order: order::Args,

    /// The most candidate answers (estimates) in a report [default: 5, or no limit with --within]
    #[arg(long, value_name = "K", value_parser = number::count)]
    best: Option<usize>,

    /// List every history that is at most this many times less likely than the best
    #[arg(long, value_name = "RATIO", value_parser = number::ratio)]
    within: Option<f64>,

    /// What two histories must differ in for both to be listed
    #[arg(long, value_name = "WHAT", default_value = "faults", value_parser = choice::<Distinct>())]
    distinct: Distinct,

    /// Revise the states of a history's last N+1 rows, which are called the window [default: from
    /// the model, growing when needed]
    #[arg(long, value_name = "N")]
    horizon: Option<usize>,

    /// When the window moves on, keep only the states of this many best histories. This can lose
    /// the true one
    #[arg(long, value_name = "STATES", value_parser = number::count)]
    keep: Option<usize>,

    /// Also work out how likely any history could be, which can prove that the first is the best.
    /// This is much slower
    #[arg(long)]
    prove: bool,

    #[command(flatten)]
    work: work::Args,

    #[command(flatten)]
    follow: follow::Args,
}

pub fn run(args: Args) -> Result<()> {
    let Args {
        model,
        order: order::Args { order },
        best,
        within,
        distinct,
        horizon,
        keep,
        prove,
        work: work::Args { max_work },
        follow,
    } = args;
    let options = TrackOptions { order, best, within, horizon, distinct, keep, max_work, prove };
    let plan = model.compile()?;
    follow.run(&plan, &Method::Track(options), distinct != Distinct::Faults)
}
