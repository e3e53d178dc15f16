//! `phca completions`.

use crate::{Error, Result};

/// Print a shell's completion script
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_args: Args) -> Result<()> {
    Err(Error::new("not built yet"))
}
