//! `phca report`.

use crate::{Error, Result};

/// Write a run as one self-contained HTML page
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_args: Args) -> Result<()> {
    Err(Error::new("not built yet"))
}
