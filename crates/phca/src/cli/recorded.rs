//! What `explain` and `report` share: a model, and a whole log to read into memory.

use std::path::PathBuf;

use super::model::ModelArgs;
use super::{console, input, number, order, work};
use crate::analysis::Recording;
use crate::{ErrorKind, Model, Place, Plan, Result, TrackOptions};

#[derive(clap::Args)]
#[group(id = "recorded")]
pub struct Args {
    #[command(flatten)]
    model: ModelArgs,

    /// The log's file, or - for standard input. Several are merged by time
    #[arg(value_name = "LOG", required = true, value_hint = clap::ValueHint::FilePath)]
    logs: Vec<PathBuf>,

    /// Stop after this step, counted from 0 [default: the log's last]
    #[arg(long, value_name = "STEP")]
    step: Option<usize>,

    #[command(flatten)]
    order: order::Args,

    /// The most diagnoses that are compared [default: 5]
    #[arg(long, value_name = "K", value_parser = number::count)]
    best: Option<usize>,

    /// Reconsider the last N transitions [default: from the model, growing when needed]
    #[arg(long, value_name = "N")]
    horizon: Option<usize>,

    #[command(flatten)]
    work: work::Args,

    #[command(flatten)]
    input: input::Args,
}

impl Args {
    pub fn read(&self) -> Result<(Plan, Recording, TrackOptions)> {
        self.read_with(Model::clone)
    }

    /// `reader` gives the model that the log is opened with.
    pub fn read_with(
        &self,
        reader: fn(&Model) -> Model,
    ) -> Result<(Plan, Recording, TrackOptions)> {
        let plan = self.model.compile()?;
        let names: Vec<_> = self.logs.iter().map(|log| log.display().to_string()).collect();
        let mut recording = Recording::new(plan.model(), names.join(", "));
        let most = self.step.map_or(usize::MAX, |step| step.saturating_add(1));
        let read = recording.read(&mut self.input.open(&reader(plan.model()), &self.logs)?, most);
        recording.notes.iter().for_each(|note| console::note(note));
        read?;
        if let Some(step) = self.step.filter(|&step| step >= recording.len()) {
            let (name, rows) = (&recording.name, recording.len());
            return Err(ErrorKind::Usage
                .error(format!("there is no step {step} in {rows} rows"))
                .at(Place::file(name)));
        }
        let Self {
            order: order::Args { order }, best, horizon, work: work::Args { max_work }, ..
        } = *self;
        Ok((
            plan,
            recording,
            TrackOptions { order, best, horizon, max_work, ..TrackOptions::default() },
        ))
    }
}
