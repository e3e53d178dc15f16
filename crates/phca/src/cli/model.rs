//! The arguments that name a model, for every command that takes one.

use std::path::PathBuf;

use super::choice::choice;
use crate::{Model, Plan, Result, Scoring, language, store};

#[derive(clap::Args)]
pub struct ModelArgs {
    /// A .phca file, a compiled plan or a Livingstone 2 model
    #[arg(value_name = "MODEL", value_hint = clap::ValueHint::FilePath)]
    pub model: PathBuf,

    /// How the model's numbers are turned into weights [default: the model's own, else likelihood]
    #[arg(long, value_parser = choice::<Scoring>())]
    pub scoring: Option<Scoring>,

    /// Give one of the model's constants another value, as in failure=1e-4. May be repeated
    #[arg(long, value_name = "NAME=VALUE", value_parser = setting)]
    set: Vec<(String, String)>,
}

fn setting(text: &str) -> std::result::Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("write it as `failure=1e-4`")?;
    Ok((name.trim().into(), value.into()))
}

impl ModelArgs {
    /// The model, under the scoring asked for.
    pub fn read(&self) -> Result<Model> {
        let mut model = store::read_model(&self.model)?;
        if !self.set.is_empty() {
            model = language::with_constants(&model, &self.set)?;
        }
        Ok(Model { scoring: self.scoring.unwrap_or(model.scoring), ..model })
    }

    /// The model, compiled under the scoring asked for.
    pub fn compile(&self) -> Result<Plan> {
        let plan = match self.set[..] {
            [] => store::load(&self.model, self.scoring)?,
            _ => Plan::compile(self.read()?)?,
        };
        // The process ends with the command, and freeing a large plan first would only delay that.
        std::mem::forget(plan.clone());
        Ok(plan)
    }
}
