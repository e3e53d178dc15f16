//! `phca simulate`.

use crate::{Error, Result};

/// Print a random log of a model
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_args: Args) -> Result<()> {
    Err(Error::new("not built yet"))
}
