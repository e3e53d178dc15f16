//! What a diagnosis is, for every command that makes one.

use super::choice::choice;
use crate::Order;

#[derive(clap::Args, Clone, Copy)]
#[group(id = "ordering")]
pub struct Args {
    /// Whether to give faults with probabilities, or single histories [default: probability, unless
    /// an option or the scoring needs history]
    #[arg(long, value_parser = choice::<Order>())]
    pub order: Option<Order>,
}
