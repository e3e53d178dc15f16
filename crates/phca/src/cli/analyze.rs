//! `phca analyze`.

use crate::{Error, Result};

/// Say which faults can be detected and told apart
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_args: Args) -> Result<()> {
    Err(Error::new("not built yet"))
}
