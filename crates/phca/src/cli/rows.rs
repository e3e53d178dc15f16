//! `phca rows`.

use std::path::PathBuf;

use super::input;
use super::model::ModelArgs;
use super::table::Table;
use crate::analysis::wording::digits;
use crate::output::{Cell, RowView};
use crate::{Result, Row};

/// Print a log's rows as a model reads them, with the formulas' values and the residuals
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    model: ModelArgs,

    /// Print only these signals and named numbers
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    only: Vec<String>,

    /// Write the CSV to this file, not to standard output
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,

    #[command(flatten)]
    input: input::Logs,
}

pub fn run(args: Args) -> Result<()> {
    let model = args.model.read()?;
    let view = RowView::new(&model, &args.only)?;
    let (mut log, mut row) = (args.input.open(view.model())?, Row::new(view.model()));
    let mut table = Table::create(args.output.as_deref(), &model)?;
    table.write(["step", "time"].into_iter().chain(view.names()))?;
    for step in 0u64.. {
        if !input::read(&mut log, &mut row)? {
            break;
        }
        let text = |cell: Cell| match cell {
            Cell::Empty => String::new(),
            Cell::Value(name) => name.into(),
            Cell::Number(number) => digits(number, 10),
        };
        let cells: Vec<String> = [step.to_string(), log.stamp().time.clone()]
            .into_iter()
            .chain(view.cells(&row).map(text))
            .collect();
        table.write(cells.iter().map(String::as_str))?;
    }
    table.finish()
}
