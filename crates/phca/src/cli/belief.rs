//! `phca belief`.

use crate::{Error, Result};

/// Find how likely each state and each fault is now
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_args: Args) -> Result<()> {
    Err(Error::new("not built yet"))
}
