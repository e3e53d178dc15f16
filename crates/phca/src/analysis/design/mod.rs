//! What a model's sensors can detect and tell apart, before there is any log.
//!
//! Faults are taken one at a time, and readings at face value. Runs are sampled with the solver,
//! which then says what else could give the same readings. What no sample shows is put to a proof.
//! Numbers and soft symptoms show a fault only by degrees, so for those, runs are also tracked.

mod lab;
mod statistics;
mod survey;
mod text;
mod twins;

use serde::Serialize;

use crate::Plan;

/// The options of [`analyze`].
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct AnalysisOptions {
    /// How many runs are sampled for each fault. If it is left out, a limit on work decides, and on
    /// a very large model some faults get none.
    pub samples: Option<usize>,
    /// How many steps a run has. Left out, it comes from the model's delays.
    pub steps: Option<usize>,
    /// The same seed gives the same samples.
    pub seed: u64,
}

/// What the sensors can tell. This type is the JSON output, and its `Display` is the text.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Analysis {
    /// How many steps each sampled run has.
    pub steps: usize,
    /// Every fault, in the model's order.
    pub faults: Vec<Detectability>,
    /// The groups of detectable faults that the readings do not tell apart.
    pub indistinguishable: Vec<Group>,
    /// The variables that would help most if they were read, best first.
    pub sensors: Vec<Sensor>,
}

/// How far a result can be trusted.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Basis {
    /// It follows from the model.
    Proven,
    /// It held in every run that was sampled.
    Sampled,
}

/// Whether the readings can show a fault.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Detection {
    /// Under some commands it gives readings that no healthy run does, or that show it
    /// statistically.
    Detectable,
    /// A healthy run can give the same readings.
    Undetectable,
    /// No run of the sampled length has it as its only faulty part.
    Unreached,
    /// The limit on work was reached before its turn.
    Unexamined,
}

/// Whether one fault shows, and how late.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Detectability {
    /// The fault.
    pub location: String,
    /// Whether it shows.
    pub detection: Detection,
    /// How far that can be trusted. The figures below are always sampled.
    pub basis: Basis,
    /// How many runs with it were sampled.
    pub runs: usize,
    /// In how many of them it showed.
    pub detected: usize,
    /// The fewest and the most steps from its onset until it showed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub delay: Option<[usize; 2]>,
    /// The other faults that could give its readings in every run in which it showed.
    pub mimicked_by: Vec<String>,
}

/// Faults that give the same readings.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Group {
    /// The faults.
    pub faults: Vec<String>,
    /// Proven means that, once they have begun, no commands make their readings differ.
    pub basis: Basis,
}

/// What reading a hidden variable would add, in the sampled runs.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Sensor {
    /// The variable.
    pub variable: String,
    /// The undetectable faults that it shows.
    pub detects: Vec<String>,
    /// The pairs of indistinguishable faults that it tells apart.
    pub separates: Vec<[String; 2]>,
}

/// Finds which faults can be detected and how late, which cannot be told apart, and which added
/// sensor would help most.
pub fn analyze(plan: &Plan, options: &AnalysisOptions) -> Analysis {
    survey::run(plan, options)
}
