//! `phca import`.

use std::path::PathBuf;

use super::console;
use crate::{Diagnostic, Result, livingstone, store};

/// Convert a model of NASA's Livingstone 2 engine to a .phca file
#[derive(clap::Args)]
pub struct Args {
    /// An .xmpl file, with any .hrn and .ini beside it, or an .l2 file
    #[arg(value_hint = clap::ValueHint::FilePath)]
    model: PathBuf,

    /// The file to write [default: standard output]
    #[arg(long, short, value_name = "FILE", value_hint = clap::ValueHint::FilePath)]
    output: Option<PathBuf>,
}

pub fn run(args: Args) -> Result<()> {
    let model = store::read_livingstone(&args.model)?;
    console::complain(&Diagnostic::render(&model.warnings, &model.sources));
    let text = livingstone::write(&model);
    console::write_to(args.output.as_deref(), &model, |out| out.write_all(text.as_bytes()))
}
