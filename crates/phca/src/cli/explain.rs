//! `phca explain`.

use super::{answer, recorded};
use crate::{Result, analysis};

/// Show the readings and source lines behind a diagnosis
#[derive(clap::Args)]
pub struct Args {
    /// Find the fewest readings without which this fault or mode would lead
    #[arg(long, value_name = "LOCATION")]
    why_not: Option<String>,

    #[command(flatten)]
    answer: answer::Args,

    #[command(flatten)]
    run: recorded::Args,
}

pub fn run(args: Args) -> Result<()> {
    let (plan, recording, options) = args.run.read()?;
    args.answer.write(
        plan.model(),
        &analysis::explain(&plan, &recording, &options, args.why_not.as_deref())?,
    )
}
