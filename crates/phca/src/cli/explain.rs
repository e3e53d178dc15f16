//! `phca explain`.

use super::{answer, recorded};
use crate::{Result, analysis};

/// Show the readings and the lines of the model behind a diagnosis
///
/// Example: phca explain camera.phca camera.csv --why-not battery.Low
#[derive(clap::Args)]
pub struct Args {
    /// Also say which readings keep this fault or mode from being the answer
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
