//! `phca check`.

use serde::Serialize;

use super::choice::choice;
use super::console;
use super::model::ModelArgs;
use crate::compiler::WindowSize;
use crate::error::printable;
use crate::model::SignalKind;
use crate::output::Format;
use crate::{Approach, Diagnostic, MethodKind, Plan, Result, Scoring};

/// Compile a model, and print its size and its warnings
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    model: ModelArgs,

    /// Give the size of the solver's constraint problem for this many transitions
    #[arg(long, value_name = "N")]
    #[arg(value_parser = clap::value_parser!(u16).range(..=1000))]
    horizon: Option<u16>,

    /// How the result is written
    #[arg(long, default_value = "text", value_parser = choice::<Format>())]
    format: Format,
}

#[derive(Serialize)]
struct Summary<'a> {
    scoring: Scoring,
    parts: usize,
    locations: usize,
    faults: usize,
    hazards: usize,
    variables: usize,
    commands: usize,
    readings: usize,
    #[serde(flatten)]
    approach: Approach,
    window: WindowSize,
    /// Text gives the window only if the method uses one, or its size was asked for.
    #[serde(skip)]
    shows_window: bool,
    warnings: Vec<Warning<'a>>,
}

#[derive(Serialize)]
struct Warning<'a> {
    place: String,
    message: &'a str,
    hint: Option<&'a str>,
}

pub fn run(args: Args) -> Result<()> {
    let plan = args.model.compile()?;
    let warnings = &[&plan.model().warnings[..], &crate::analysis::find_traps(&plan)].concat();
    console::complain(&Diagnostic::render(warnings, &plan.model().sources));
    let summary = Summary::new(&plan, plan.approach()?, args.horizon, warnings);
    console::print(&match args.format {
        Format::Text => printable(&format!("{}: {summary}", args.model.model.display())),
        Format::Json => serde_json::to_string(&summary).expect("it is plain data") + "\n",
    })
}

impl<'a> Summary<'a> {
    fn new(
        plan: &Plan,
        approach: Approach,
        horizon: Option<u16>,
        warnings: &'a [Diagnostic],
    ) -> Self {
        let model = plan.model();
        let written = model.locations.iter().filter(|l| l.parent.is_some() && !l.generated);
        let sent = model.signals.iter().filter(|s| matches!(s.kind, SignalKind::Command { .. }));
        let commands = sent.count();
        let warning = |warning: &'a Diagnostic| Warning {
            place: warning.span.place(&model.sources),
            message: &warning.message,
            hint: warning.hint.as_deref(),
        };
        Self {
            scoring: model.scoring,
            parts: model.parts.iter().filter(|part| !part.generated).count(),
            locations: written.clone().count(),
            faults: written.filter(|location| location.fault).count(),
            hazards: model.hazards.len(),
            variables: model.variables.len(),
            commands,
            readings: model.signals.len() - commands,
            approach,
            window: plan.window_size(horizon.unwrap_or(1).into()),
            shows_window: horizon.is_some() || approach.method == MethodKind::Search,
            warnings: warnings.iter().map(warning).collect(),
        }
    }
}

impl std::fmt::Display for Summary<'_> {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { parts, locations, faults, hazards, variables, commands, readings, .. } = *self;
        let WindowSize { horizon, constraints, .. } = self.window;
        let scoring = format!("{:?}", self.scoring).to_lowercase();
        writeln!(
            out,
            "compiles under {scoring} scoring, with {}",
            counted([(self.warnings.len(), "warning")])
        )?;
        let automata =
            [(parts, "part"), (locations, "location"), (faults, "fault"), (hazards, "hazard")];
        writeln!(out, "  model    {}", counted(automata))?;
        let values = [(variables, "variable"), (commands, "command"), (readings, "reading")];
        writeln!(out, "           {}", counted(values))?;
        let Approach { method, leaves, width, .. } = self.approach;
        let method = match method {
            MethodKind::Exact => "an exact filter",
            MethodKind::Tree => "a filter on a tree",
            MethodKind::WideTree => "a filter on a wide tree, which carries only likely values",
            _ => "a search for the heaviest diagnoses",
        };
        writeln!(out, "  method   {method}")?;
        if let Some((leaves, width)) = leaves.zip(width).filter(|&(_, width)| width > 0) {
            writeln!(
                out,
                "  width    the model is cut into {leaves} pieces, with at most {} across a cut",
                counted([(width, "variable")])
            )?;
        }
        if !self.shows_window {
            return Ok(());
        }
        let problem = [(self.window.variables, "variable"), (constraints, "constraint")];
        writeln!(out, "  window   {} at horizon {horizon}", counted(problem))
    }
}

/// A list such as "1 part, 2 faults".
fn counted<const N: usize>(counts: [(usize, &str); N]) -> String {
    let plural = |count| if count == 1 { "" } else { "s" };
    counts.map(|(count, noun)| format!("{count} {noun}{}", plural(count))).join(", ")
}
