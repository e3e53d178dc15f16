//! `phca explain`.

use crate::{Error, Result};

/// Show the readings and source lines behind a diagnosis
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_args: Args) -> Result<()> {
    Err(Error::new("not built yet"))
}
