//! `phca draw`.

use std::path::PathBuf;

use super::console;
use super::model::ModelArgs;
use crate::Result;
use crate::picture::{self, View};

/// Draw a model as SVG: its wiring, and each component as a statechart
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    model: ModelArgs,

    /// Draw only the parts and their wiring
    #[arg(long, group = "view")]
    wiring: bool,

    /// Draw only this component, or this part's
    #[arg(long, value_name = "NAME", group = "view")]
    component: Option<String>,

    /// Draw a tree decomposition of the model's variables instead
    #[arg(long, group = "view")]
    decomposition: bool,

    /// The transitions that the decomposition spans [default: 1]
    #[arg(long, value_name = "N", requires = "decomposition")]
    horizon: Option<usize>,

    /// Write the SVG to this file, not to standard output
    #[arg(short, long, value_name = "FILE", value_hint = clap::ValueHint::FilePath)]
    output: Option<PathBuf>,
}

pub fn run(args: Args) -> Result<()> {
    let view = match args.component {
        Some(name) => View::Component(name),
        None if args.wiring => View::Wiring,
        None if args.decomposition => View::Decomposition(args.horizon.unwrap_or(1)),
        None => View::Model,
    };
    args.output.iter().try_for_each(|path| picture::check_name(path, "svg"))?;
    let plan = args.model.compile()?;
    let svg = picture::draw(&plan, &view)?;
    console::write_to(args.output.as_deref(), plan.model(), |out| out.write_all(svg.as_bytes()))
}
