//! The options of a command that gives one answer, in text or JSON.

use std::path::PathBuf;

use super::choice::choice;
use super::console;
use crate::output::Format;
use crate::{Model, Result};

#[derive(clap::Args)]
#[group(id = "answer")]
pub struct Args {
    /// How the answer is written
    #[arg(long, default_value = "text", value_parser = choice::<Format>())]
    format: Format,

    /// Write to this file, not to standard output
    #[arg(short, long, value_name = "FILE", value_hint = clap::ValueHint::FilePath)]
    output: Option<PathBuf>,
}

impl Args {
    pub fn write(
        &self,
        model: &Model,
        answer: &(impl std::fmt::Display + serde::Serialize),
    ) -> Result<()> {
        console::write_to(self.output.as_deref(), model, |out| match self.format {
            Format::Text => write!(out, "{answer}"),
            Format::Json => writeln!(out, "{}", serde_json::to_string(answer)?),
        })
    }
}
