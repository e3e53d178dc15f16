//! `phca track`.

use crate::{Error, Result};

/// Find the likeliest histories: what went wrong, and when
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_args: Args) -> Result<()> {
    Err(Error::new("not built yet"))
}
