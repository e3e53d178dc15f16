//! `phca report`.

use std::path::PathBuf;

use super::{console, recorded};
use crate::analysis::Recording;
use crate::{Result, picture};

/// Write one HTML page on a run: what is wrong, the measurements that show it, and the wiring
#[derive(clap::Args)]
pub struct Args {
    /// Write to this file, not to standard output
    #[arg(short, long, value_name = "FILE", value_hint = clap::ValueHint::FilePath)]
    output: Option<PathBuf>,

    #[command(flatten)]
    run: recorded::Args,
}

pub fn run(args: Args) -> Result<()> {
    args.output.iter().try_for_each(|path| picture::check_name(path, "html"))?;
    let (plan, recording, options) = args.run.read_with(Recording::probed)?;
    let page = picture::report(&plan, &recording, &options)?;
    console::write_to(args.output.as_deref(), plan.model(), |out| out.write_all(page.as_bytes()))
}
