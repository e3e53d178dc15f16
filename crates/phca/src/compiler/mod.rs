//! The offline phase: all that needs no log is done once, here.

use std::sync::Arc;

use crate::{Model, Result};

/// A compiled model. It is cheap to clone, and estimators on any thread can share it.
#[derive(Debug, Clone)]
pub struct Plan(Arc<Compiled>);

#[derive(Debug)]
struct Compiled {
    model: Model,
}

impl Plan {
    /// Compiles a model under its own [`Model::scoring`].
    pub fn compile(model: Model) -> Result<Self> {
        Ok(Self(Arc::new(Compiled { model })))
    }

    /// The model that it was compiled from.
    pub fn model(&self) -> &Model {
        &self.0.model
    }
}
