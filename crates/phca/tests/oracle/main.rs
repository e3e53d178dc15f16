//! The estimators against a plain exhaustive oracle, which shares no stepping or weighing with them.
//!
//! `PHCA_SEEDS=100..900` runs the random tests on other seeds.

mod belief;
mod cases;
#[path = "../common/mod.rs"]
mod common;
mod factored;
mod generate;
mod histories;
mod meaning;
mod numbers;
mod plants;
mod recover;
mod resume;
mod search;
mod simulate;
mod track;
mod tree;
mod trellis;
mod trial;
mod wide;
