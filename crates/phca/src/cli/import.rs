//! `phca import`.

use crate::{Error, Result};

/// Write a Livingstone 2 model as .phca
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_args: Args) -> Result<()> {
    Err(Error::new("not built yet"))
}
