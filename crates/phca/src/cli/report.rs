//! `phca report`.

use std::path::PathBuf;

use super::{console, recorded};
use crate::{Result, picture};

/// Write one HTML page on a run: its timeline, its diagnoses and the reasons for them
#[derive(clap::Args)]
pub struct Args {
    /// Write to this file, not to standard output
    #[arg(short, long, value_name = "FILE", value_hint = clap::ValueHint::FilePath)]
    output: Option<PathBuf>,

    #[command(flatten)]
    run: recorded::Args,
}

pub fn run(args: Args) -> Result<()> {
    let (plan, recording, options) = args.run.read()?;
    let page = picture::report(&plan, &recording, &options)?;
    console::write_to(args.output.as_deref(), plan.model(), |out| out.write_all(page.as_bytes()))
}
