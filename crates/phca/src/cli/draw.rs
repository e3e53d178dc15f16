//! `phca draw`.

use crate::{Error, Result};

/// Draw a model as SVG
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_args: Args) -> Result<()> {
    Err(Error::new("not built yet"))
}
