//! `phca compile`.

use crate::{Error, Result};

/// Write a plan that loads without compiling again
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_args: Args) -> Result<()> {
    Err(Error::new("not built yet"))
}
