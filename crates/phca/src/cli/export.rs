//! `phca export`.

use crate::{Error, Result};

/// Write a window's constraint problem for toulbar2
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_args: Args) -> Result<()> {
    Err(Error::new("not built yet"))
}
