//! The arguments that name a model, for every command that takes one.

use std::path::PathBuf;

use super::choice::choice;
use crate::{Model, Plan, Result, Scoring, store};

#[derive(clap::Args)]
pub struct ModelArgs {
    /// A .phca file, a compiled plan or a Livingstone 2 model
    #[arg(value_name = "MODEL", value_hint = clap::ValueHint::FilePath)]
    pub model: PathBuf,

    /// How histories are weighed [default: the model's own, else likelihood]
    #[arg(long, value_parser = choice::<Scoring>())]
    pub scoring: Option<Scoring>,
}

impl ModelArgs {
    /// The model, under the scoring asked for.
    pub fn read(&self) -> Result<Model> {
        let model = store::read_model(&self.model)?;
        Ok(Model { scoring: self.scoring.unwrap_or(model.scoring), ..model })
    }

    /// The model, compiled under the scoring asked for.
    pub fn compile(&self) -> Result<Plan> {
        let plan = store::load(&self.model, self.scoring)?;
        // The process ends with the command, and freeing a large plan first would only delay that.
        std::mem::forget(plan.clone());
        Ok(plan)
    }
}
