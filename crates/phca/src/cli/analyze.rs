//! `phca analyze`.

use super::model::ModelArgs;
use super::{answer, number};
use crate::Result;
use crate::analysis::{self, AnalysisOptions};

/// Find which faults the sensors can detect and tell apart, and which sensor to add
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    model: ModelArgs,

    /// How many random runs to try for each fault [default: 8 to 48, by the size of the model]
    #[arg(long, value_name = "N", value_parser = number::count)]
    samples: Option<usize>,

    /// How many steps each run has [default: from the model's delays]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1000))]
    steps: Option<u16>,

    /// The same seed gives the same samples
    #[arg(long, default_value_t = 0)]
    seed: u64,

    #[command(flatten)]
    answer: answer::Args,
}

pub fn run(args: Args) -> Result<()> {
    let Args { model, samples, steps, seed, answer } = args;
    let options = AnalysisOptions { samples, steps: steps.map(usize::from), seed };
    let plan = model.compile()?;
    answer.write(plan.model(), &analysis::analyze(&plan, &options))
}
