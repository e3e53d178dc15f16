//! The sizes that decide a plant's decomposition.

use serde::{Deserialize, Serialize};

/// A unit's states are counted up to this many.
pub const MEASURED_STATES: usize = 1 << 10;
/// The most valuations that a region's own leaf takes on. Further constraints get their own.
pub const LEAF_VALUATIONS: f64 = 256.0;
/// With no more regions than this there is little to cut, so four times as much is carried whole.
pub const FEW_REGIONS: usize = 4;
/// The most bits that a subtree may read from outside. Each of their values needs its own products.
pub const MOST_GUESSED: f64 = 12.0;
/// The most inputs of one gate.
pub const GATE_INPUTS: usize = 3;

/// Tests lower these, so as to try on small models what only large ones need.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Limits {
    /// A piece of the plant that shares no wire with the rest is one leaf, and so exact, if it has
    /// at most this many joint transitions.
    pub exact_piece: f64,
    /// So are all pieces, if they have at most this many in all: a few hundred microseconds a row.
    pub exact_model: f64,
    /// Any subtree with at most this many is one leaf, since an edge costs more.
    pub fused: f64,
    /// A unit with more transitions is split into its threads. Below this, their joint state is
    /// cheaper than the wires between them.
    pub unsplit: usize,
    /// A part that reads more hidden variables has its conditions cut into gates.
    pub ungated: usize,
    /// The widest edge, in bits, whose every valuation is carried.
    pub narrow: f64,
    /// In a wider plant, a join with a wider edge than this carries only the likely valuations.
    pub cluster: f64,
    /// The widest edge of a tree, in a plant that behaves at random. Any other is a chain, on which
    /// few values are ever in doubt.
    pub wide: f64,
    /// So is a plant with no more pieces than this, for which a chain has fewer edges that lose much.
    pub few_pieces: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            exact_piece: 512.0,
            exact_model: 5e4,
            fused: 200.0,
            unsplit: 256,
            ungated: 5,
            narrow: 5.0,
            cluster: 3.0,
            wide: 12.0,
            few_pieces: 32,
        }
    }
}

impl Limits {
    /// Limits under which every model is cut as finely as it can be, with only likely valuations if `wide`.
    pub fn forced(wide: bool) -> Self {
        let usual = Self::default();
        // Then some are wide trees, and some are chains.
        let [narrow, cluster, wide] =
            if wide { [0.0, -1.0, 3.0] } else { [usual.narrow, usual.cluster, usual.wide] };
        Self {
            exact_piece: 0.0,
            exact_model: 0.0,
            fused: 0.0,
            unsplit: 0,
            ungated: 1,
            narrow,
            cluster,
            wide,
            few_pieces: 0,
        }
    }
}
