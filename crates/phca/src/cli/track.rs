//! `phca track`.

use super::choice::choice;
use super::model::ModelArgs;
use super::{follow, number, order, work};
use crate::run::Method;
use crate::{Distinct, Result, TrackOptions};

/// Find what is wrong, how sure that is, and since when
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    model: ModelArgs,

    #[command(flatten)]
    order: order::Args,

    /// The most estimates in a report [default: 5, or no limit with --within]
    #[arg(long, value_name = "K", value_parser = number::count)]
    best: Option<usize>,

    /// List every history that the leader outweighs by at most this ratio
    #[arg(long, value_name = "RATIO", value_parser = number::ratio)]
    within: Option<f64>,

    /// What two histories must differ in
    #[arg(long, value_name = "WHAT", default_value = "faults", value_parser = choice::<Distinct>())]
    distinct: Distinct,

    /// Reconsider the last N transitions [default: from the model, growing when needed]
    #[arg(long, value_name = "N")]
    horizon: Option<usize>,

    /// Prune as the papers do: keep only the states of this many best trajectories
    #[arg(long, value_name = "STATES", value_parser = number::count)]
    keep: Option<usize>,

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
        work: work::Args { max_work },
        follow,
    } = args;
    let options = TrackOptions { order, best, within, horizon, distinct, keep, max_work };
    let plan = model.compile()?;
    follow.run(&plan, &Method::Track(options), distinct != Distinct::Faults)
}
