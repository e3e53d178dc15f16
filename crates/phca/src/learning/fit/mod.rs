//! Learns the numbers that a model marks with `fit(...)`, by expectation-maximisation.
//!
//! `posterior` sums the hidden modes out, on the `lattice` of states that the labels allow. It gives
//! the expected count of each discrete draw, and each case's share of each number. `objective`
//! scores any values of the marks against those, and `climb` takes steps of Fisher scoring.
//!
//! A mark may stand anywhere, and act through any constants. So nothing here traces its use: the
//! text is read again with the mark moved a little, and the two models are compared.

mod climb;
mod data;
mod draws;
mod lattice;
mod memory;
mod objective;
mod posterior;
mod text;
mod unknowns;

use serde::Serialize;

use super::Example;
use crate::{Model, Result};
pub(super) use data::{Data, Sheet};
pub(super) use unknowns::Unknowns;

/// A model with its numbers learned. This type is the JSON output, and its `Display` is the text.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Fitted {
    /// The model's text with the new numbers in its marks, and its imported files written out.
    #[serde(skip)]
    pub text: String,
    /// The model that the text gives.
    #[serde(skip)]
    pub model: Model,
    /// How many logs it was fitted to.
    pub logs: usize,
    /// How many rows they have.
    pub rows: usize,
    /// Whether the numbers had stopped moving.
    pub converged: bool,
    /// Each marked number, in the order of the text.
    pub numbers: Vec<FittedNumber>,
    /// What the user should know of the logs or the fit.
    pub notes: Vec<String>,
}

/// One learned number.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct FittedNumber {
    /// The name of its constant, or else a description, such as "spread of flow".
    pub name: String,
    /// Its file and line.
    pub place: String,
    /// What the model had.
    pub guess: f64,
    /// What it has now.
    pub value: f64,
    /// Its standard error, unless the logs say nothing of it.
    pub error: Option<f64>,
    /// How well the logs determine it.
    pub support: Support,
}

/// How well logs determine a number.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Support {
    /// Its error is at most a fifth of its size, or of the spread of the reading that it centers.
    Good,
    /// Its error is larger.
    Rough,
    /// The logs say less of it than its guess does, or cannot tell it from other numbers.
    Undetermined,
}

/// Learns the numbers that a model marks with `fit(...)`.
pub fn fit(model: &Model, examples: &[Example]) -> Result<Fitted> {
    let unknowns = Unknowns::of(model)?;
    let data = Data::new(&unknowns);
    let sheets: Vec<Sheet> =
        examples.iter().map(|it| data.read(it, usize::MAX)).collect::<Result<_>>()?;
    fit_sheets(&unknowns, &data, &sheets.iter().collect::<Vec<_>>())
}

pub(super) fn fit_sheets(unknowns: &Unknowns, data: &Data, sheets: &[&Sheet]) -> Result<Fitted> {
    let summit = climb::climb(unknowns, data, sheets)?;
    let (values, model) = unknowns.rounded(&summit.values, &summit.errors)?;
    let number = |at: usize| FittedNumber {
        name: unknowns.name(at),
        place: unknowns.marks.all[at].span.place(&unknowns.plan.model().sources),
        guess: unknowns.marks.all[at].value,
        value: values[at],
        error: Some(summit.errors[at]).filter(|error| error.is_finite()),
        support: summit.support[at],
    };
    let read = sheets.iter().flat_map(|sheet| sheet.course.notes.iter().cloned());
    Ok(Fitted {
        text: unknowns.marks.text(&values),
        model,
        logs: sheets.len(),
        rows: sheets.iter().map(|sheet| sheet.course.rows).sum(),
        converged: summit.converged,
        numbers: (0..values.len()).map(number).collect(),
        notes: read.chain(summit.notes).collect(),
    })
}
