//! `phca livingstone`.

use crate::{Error, Result};

/// Run a Livingstone 2 script
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_args: Args) -> Result<()> {
    Err(Error::new("not built yet"))
}
