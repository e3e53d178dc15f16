//! `phca evaluate`.

use std::path::PathBuf;

use super::choice::choice;
use super::model::ModelArgs;
use super::{console, input, number};
use crate::Result;
use crate::analysis::wording::digits;
use crate::learning::{Evaluation, Validation, evaluate, read_labels};
use crate::output::Format;

/// Score a model's diagnoses against labelled logs
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    model: ModelArgs,

    /// CSV with the columns log,fault,from,until. Its logs are named relative to it
    #[arg(long, value_name = "FILE", value_hint = clap::ValueHint::FilePath)]
    labels: PathBuf,

    /// Cross-validate: deal the logs into K folds, and score each by a fit to the others
    #[arg(long, value_name = "K", value_parser = number::count)]
    folds: Option<usize>,

    /// Fit to each log's first N rows as healthy ones, and score the rest of that log
    #[arg(long, value_name = "N", value_parser = number::count, conflicts_with = "folds")]
    fit_first: Option<usize>,

    /// Exit with status 1 unless a figure is within a bound, as in 'right>=0.9'. May be repeated
    #[arg(long, value_name = "FIGURE>=X", value_parser = Requirement::parse)]
    require: Vec<Requirement>,

    /// How the result is written
    #[arg(long, default_value = "text", value_parser = choice::<Format>())]
    format: Format,

    #[command(flatten)]
    input: input::Args,
}

#[derive(Clone)]
struct Requirement {
    /// Its place among the figures.
    figure: usize,
    is_least: bool,
    bound: f64,
}

impl Requirement {
    fn parse(text: &str) -> std::result::Result<Self, String> {
        let form = || "write it as 'right>=0.9' or 'false_alarms<=0', in quotes".to_string();
        let (name, bound) =
            text.split_once(">=").or_else(|| text.split_once("<=")).ok_or_else(form)?;
        let names: Vec<_> = Evaluation::default().figures().into_iter().map(|it| it.0).collect();
        let figure = names.iter().position(|known| *known == name.trim());
        let figure = figure.ok_or_else(|| format!("the figures are {}", names.join(", ")))?;
        let (bound, scale) =
            bound.trim().strip_suffix('%').map_or((bound.trim(), 1.0), |it| (it, 100.0));
        let bound = bound.parse().ok().filter(|bound: &f64| bound.is_finite()).ok_or_else(form)?;
        Ok(Self { figure, is_least: text.contains(">="), bound: bound / scale })
    }

    /// Why it is not met, if it is not.
    fn failure(&self, evaluation: &Evaluation) -> Option<String> {
        let (name, value) = evaluation.figures()[self.figure];
        let is_met =
            |value: f64| if self.is_least { value >= self.bound } else { value <= self.bound };
        let (value, side) = match value {
            Some(value) if is_met(value) => return None,
            Some(value) => (digits(value, 4), if self.is_least { "least" } else { "most" }),
            None => return Some(format!("these logs give no {name}")),
        };
        Some(format!("{name} is {value}, and must be at {side} {}", self.bound))
    }
}

/// Says whether every requirement is met.
pub fn run(args: Args) -> Result<bool> {
    let plan = args.model.compile()?;
    let mut examples: Vec<_> =
        read_labels(&args.labels)?.into_iter().map(|(_, example)| example).collect();
    examples.iter_mut().for_each(|example| example.options = args.input.options());
    let validation =
        args.folds.map(Validation::Folds).or(args.fit_first.map(Validation::FirstRows));
    let evaluation = evaluate(&plan, &examples, validation.unwrap_or_default())?;
    console::notes_on_logs(&evaluation.notes);
    let printed = console::print(&match args.format {
        Format::Text => evaluation.to_string(),
        Format::Json => serde_json::to_string(&evaluation).expect("it is plain data") + "\n",
    });
    let failures: Vec<_> = args.require.iter().filter_map(|it| it.failure(&evaluation)).collect();
    failures.iter().for_each(|failure| console::complain(&format!("error: {failure}")));
    // A reader that has gone must not turn a failure into a success.
    if failures.is_empty() { printed.map(|()| true) } else { Ok(false) }
}
