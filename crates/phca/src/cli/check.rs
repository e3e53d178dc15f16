//! `phca check`.

use crate::{Error, Result};

/// Check a model, and print its size and warnings
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_args: Args) -> Result<()> {
    Err(Error::new("not built yet"))
}
