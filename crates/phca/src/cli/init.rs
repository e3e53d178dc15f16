//! `phca init`.

use crate::{Error, Result};

/// Write a starter model and log
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_args: Args) -> Result<()> {
    Err(Error::new("not built yet"))
}
