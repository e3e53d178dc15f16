//! `phca fit`.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::choice::choice;
use super::model::ModelArgs;
use super::{console, input};
use crate::learning::{Example, fit, read_labels};
use crate::output::Format;
use crate::store::file;
use crate::telemetry::LogSource;
use crate::{Error, ErrorKind, Place, Result};

/// Learn the numbers that a model marks with fit(...), and write the model with them
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    model: ModelArgs,

    /// The logs, each a run of its own [default: those that --labels names]
    #[arg(value_name = "LOG", required_unless_present = "labels", value_hint = clap::ValueHint::FilePath)]
    logs: Vec<PathBuf>,

    /// CSV with the columns log,fault,from,until. A log with no label is healthy
    #[arg(long, value_name = "FILE", value_hint = clap::ValueHint::FilePath)]
    labels: Option<PathBuf>,

    /// Write the fitted model to this file
    #[arg(long, short, value_name = "FILE")]
    output: PathBuf,

    /// How the list of numbers is written
    #[arg(long, default_value = "text", value_parser = choice::<Format>())]
    format: Format,

    #[command(flatten)]
    input: input::Args,
}

pub fn run(args: Args) -> Result<()> {
    let model = args.model.read()?;
    let mut labelled = args.labels.as_ref().map(read_labels).transpose()?.unwrap_or_default();
    if labelled.iter().any(|(path, _)| file::is_same(path, &args.output)) {
        let error =
            ErrorKind::Usage.error("the labels name it as a log, and it would be overwritten");
        return Err(error.at(Place::file(args.output.display())));
    }
    let mut examples = Vec::new();
    for path in &args.logs {
        let mut example = example(path)?;
        match labelled.iter().find(|(own, _)| file::is_same(own, path)) {
            Some((_, known)) => example.labels.clone_from(&known.labels),
            None if args.labels.is_some() => {
                console::note(&format!(
                    "{}: the labels do not name it, so it counts as healthy",
                    example.name
                ));
            }
            None => {}
        }
        examples.push(example);
    }
    if args.logs.is_empty() {
        examples.extend(labelled.drain(..).map(|(_, example)| example));
    }
    examples.iter_mut().for_each(|example| example.options = args.input.options());
    let fitted = fit(&model, &examples)?;
    console::notes_on_logs(&fitted.notes);
    console::write_to(Some(&args.output), &model, |out| out.write_all(fitted.text.as_bytes()))?;
    let summary = match args.format {
        Format::Text => fitted.to_string(),
        Format::Json => serde_json::to_string(&fitted).expect("it is plain data") + "\n",
    };
    if args.output.as_os_str() == "-" {
        console::complain(&summary);
        return Ok(());
    }
    console::print(&summary)
}

fn example(path: &Path) -> Result<Example<'static>> {
    if path.as_os_str() != "-" {
        return Ok(Example::file(path));
    }
    let mut bytes = Vec::new();
    std::io::stdin().read_to_end(&mut bytes).map_err(|cause| Error::io("<stdin>", &cause))?;
    let bytes: Arc<[u8]> = bytes.into();
    Ok(Example::new("<stdin>", move || Ok(LogSource::bytes("<stdin>", bytes.clone()))))
}
