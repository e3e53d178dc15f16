//! `phca compile`.

use std::path::PathBuf;

use super::console;
use super::model::ModelArgs;
use crate::error::printable;
use crate::store::plan;
use crate::{Diagnostic, Result};

/// Save a compiled model as one file, called a plan, which every command takes as a MODEL
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    model: ModelArgs,

    /// The file to write, or - for standard output [default: MODEL, ending in .plan]
    #[arg(long, short, value_name = "FILE", value_hint = clap::ValueHint::FilePath)]
    output: Option<PathBuf>,
}

pub fn run(args: Args) -> Result<()> {
    let compiled = args.model.compile()?;
    let model = compiled.model();
    console::complain(&Diagnostic::render(&model.warnings, &model.sources));
    let path = args.output.unwrap_or_else(|| args.model.model.with_extension(plan::EXTENSION));
    if path.as_os_str() == "-" {
        return console::write_to(None, model, |out| out.write_all(&plan::to_bytes(&compiled)));
    }
    plan::write(&compiled, &path)?;
    console::print(&printable(&format!("Wrote {}\n", path.display())))
}
