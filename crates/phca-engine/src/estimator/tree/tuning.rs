//! Every number that the filter was tuned by, and how they follow a plant's size and rates. Those
//! that shape the tree are in `compiler::tree`.

use serde::{Deserialize, Serialize};

use crate::Plan;
use crate::compiler::Scales;
use crate::compiler::tree::Decomposition;

/// What trades accuracy for work.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Tuning {
    /// The probability with which a typical fault begins at a step. The defaults suit this or more.
    pub rate: f64,
    /// The error that an edge may have. It must be far below the rate of a fault, or a merged
    /// history that never happened would explain a symptom as well as the fault does.
    pub tolerance: f64,
    /// A state's signature is scaled by its probability to minus this power. At 0, rare states that
    /// a later row needs are lost; at 1/2, they take the classes that likely ones need.
    pub rarity: f64,
    /// Below this probability the scale grows no more, which keeps rounding out of the error.
    pub rarest: f64,
    /// Only products likelier than this get signatures, and answer questions. A fainter one adds
    /// little to an error, even between two states that are as rare as itself.
    pub likely: f64,
    /// A value has a say in its edge's map from this probability, when its likely products have most of it.
    pub counted: f64,
    /// A map is checked when a probability beside it has changed by `DRIFT` and by this much.
    pub noticed: f64,
    /// Onsets are carried by the products that are likelier than this, which allows three faults at once.
    pub dated: f64,
    /// A rare fault counts as likelier than it is only up to this probability.
    pub boosted: f64,
    /// The most classes of an edge. With more, a join takes tens of milliseconds, which only a
    /// small plant can afford.
    pub classes: usize,
    /// An entry is listed from this share of its rarest class. It allows two faults at once.
    pub entry: f64,
    /// Up to this many products are cheap. Past that, the tolerance rises in proportion and the
    /// share above with the square, so that work goes where it saves the most error.
    pub cheap: f64,
    /// How many times lower than usual the tolerance is at nodes that are cheap.
    pub care: f64,
    /// A map is made again when its error has grown by this factor, and more often gains little.
    pub slack: f64,
    /// It is also made again after this many steps, which lets idle classes go.
    pub review: u64,
    /// After this many steps, all maps are checked and dead entries are swept out.
    pub sweep: u64,
    /// A wide join lists the products with this share of its weight. With less, a hidden fault
    /// does not gather behind another.
    pub wide_floor: f64,
    /// It lists entries from this probability.
    pub wide_entry: f64,
    /// Wide joins look further if they may have dropped more than this share of a row's weight.
    pub wide_loss: f64,
    /// A join that looks further lowers its floor by at most this, or by the next if nothing fitted.
    pub wide_strides: [f64; 2],
    /// With more products than this, a wide join raises its floor, which bounds time and memory.
    pub wide_products: usize,
    /// Under `consistency`, the most ways to favour the values of free wires that an edge tells
    /// apart. A join's work goes with the square.
    pub uneven_sets: usize,
}

impl Default for Tuning {
    fn default() -> Self {
        Self {
            rate: 1e-5,
            tolerance: 1e-8,
            rarity: 0.25,
            rarest: 1e-16,
            likely: 1e-14,
            counted: 1e-13,
            noticed: 1e-14,
            dated: 1e-14,
            boosted: 1e-3,
            classes: 48,
            entry: 1e-10,
            cheap: 1000.0,
            care: 1.0,
            slack: 2.0,
            review: 256,
            sweep: 32,
            wide_floor: 1e-9,
            wide_entry: 1e-13,
            wide_loss: 1e-4,
            wide_strides: [1e-4, 1e-6],
            wide_products: 1000000,
            uneven_sets: 256,
        }
    }
}

impl Tuning {
    pub fn of(plan: &Plan) -> Self {
        let tree = plan.tree();
        let tuning = Self::default().for_size(tree);
        let tuning = if tree.exact { Self { likely: 0.0, ..tuning } } else { tuning };
        tuning.for_rates(plan.scales())
    }

    /// A small plant can afford more at each node.
    fn for_size(self, tree: &Decomposition) -> Self {
        let share = 20.0 / tree.nodes.len() as f64;
        let wide = tree.nodes.iter().filter(|node| node.is_wide());
        let wires: usize = wide.map(|node| node.wires.len()).sum();
        let wide_products = (self.wide_products as f64 * share.clamp(0.1, 1.0)) as usize;
        let care = if tree.nodes.len() <= SMALL_TREE { SMALL_CARE } else { 1.0 };
        Self {
            tolerance: self.tolerance / care,
            care,
            classes: (self.classes as f64 * (3.0 * share).clamp(1.0, 2.0)) as usize,
            cheap: self.cheap * share.clamp(0.2, 1.0),
            wide_products: wide_products.min((WIDE_WIRES / wires.max(1)).max(FEW_PRODUCTS)),
            ..self.with_floors(1.0 / care)
        }
    }

    /// The tolerance follows the typical fault, and the floors allow it together with the rarest.
    fn for_rates(self, scales: &Scales) -> Self {
        let rate = libm::exp(-scales.typical_fault).clamp(LEAST_RATE, self.rate);
        let scale = rate / self.rate;
        let tuning = Self { rate, tolerance: self.tolerance * scale, ..self };
        let pair =
            scale * scale / (tuning.boost(scales.rarest) * tuning.boost(scales.typical_fault));
        let more = if self.care > 1.0 { 1.0 - CHEAP_A_DECADE * libm::log10(pair) } else { 1.0 };
        Self { cheap: self.cheap * more, ..tuning.with_floors(pair) }
    }

    /// With every least probability multiplied by a factor.
    fn with_floors(mut self, factor: f64) -> Self {
        let Self { rarest, likely, counted, noticed, dated, entry, wide_floor, wide_entry, .. } =
            &mut self;
        for floor in [rarest, likely, counted, noticed, dated, entry, wide_floor, wide_entry] {
            *floor *= factor;
        }
        self
    }

    /// How many times likelier a fault is taken to be in judging maps, given the cost of entering
    /// it. One that is far rarer than the plant's typical fault would otherwise be merged away.
    pub fn boost(&self, cost: f64) -> f64 {
        (0.1 * self.rate * libm::exp(cost)).clamp(1.0, MAX_BOOST)
    }

    /// The error that an edge may have, when the nodes at its ends have this many products.
    pub fn tolerance(&self, products: usize) -> f64 {
        let load = self.load(products);
        self.tolerance * load * (load * load).min(self.care)
    }

    /// The share of its rarest class below which an entry is not listed.
    pub fn entry(&self, products: usize) -> f64 {
        self.entry * (self.load(products) * self.load(products)).min(1e6)
    }

    fn load(&self, products: usize) -> f64 {
        (products as f64 / self.cheap).max(1.0)
    }
}

/// A tree of up to this many nodes can afford so much more care. That keeps two hidden faults in
/// mind together while weak readings slowly bear them out.
const SMALL_TREE: usize = 32;
const SMALL_CARE: f64 = 1e3;
/// A rarer pair takes longer to bear out, so each factor of ten lets it spend this much more again.
const CHEAP_A_DECADE: f64 = 3.0;
/// For rarer faults the tolerance would be lost in rounding, so they are boosted instead.
const LEAST_RATE: f64 = 1e-11;
/// The floors must stay within the range of a float.
const MAX_BOOST: f64 = 1e6;

// When things are looked at again.

/// In a list with no more products, it is quicker to visit them all than to note which fit.
pub const FEW_PRODUCTS: usize = 256;
/// A map is checked when a probability beside it has changed by this factor.
pub const DRIFT: f64 = 2.0;
/// A wide join lists its products again when a weight has grown by this factor.
pub const GROWTH: f64 = 4.0;
/// It looks further only if its share of a row's weight is below this much of what it guessed.
pub const MISJUDGED: f64 = 0.1;
/// The likeliest marking is looked for again when a fault that leads, or is a contender, has moved
/// by this much. A contender has the next probability. So have the rest, if they gain it together.
pub const REDECODE: f64 = 0.005;
pub const CONTENDER: f64 = 0.2;
/// The likeliest marking, and how suspects depend on each other, are found from the products above
/// this. A report's markings are from those above the next, a thousandth of the least reported.
pub const LEADER_FLOOR: f64 = 1e-7;
pub const REPORT_FLOOR: f64 = 1e-12;

// The range of a float: a product of an entry and two values must stay above 1e-308.

pub const LEAST_ENTRY: f64 = 1e-60;
pub const LEAST_VALUE: f64 = 1e-120;

// Bounds on memory.

/// A class fits one byte, with a bit to spare.
pub const MAX_CLASSES: usize = 128;
/// The most values of wires that the products of all wide joins stand for.
pub const WIDE_WIRES: usize = 1 << 26;
/// Enough for a timer of an hour at ten steps a second. Past this, the lightest entries go.
pub const MAX_LEAF_ENTRIES: usize = 1 << 16;
/// A leaf with more terms is refused.
pub const MAX_TERMS: usize = 1 << 22;
/// A leaf whose inputs have more valuations lists only the inputs that it reads.
pub const LISTED_INPUTS: usize = 64;
/// A leaf with no more states than this never lets one underflow.
pub const FEW_STATES: usize = 64;
/// The most terms of a saved belief that one node takes on.
pub const ADOPTED_TERMS: usize = 1 << 13;
/// Sets of this many readings near a failure can be tried in about a second.
pub const MAX_NEAREST: usize = 24;

// The estimate of the error.

/// The worst error in a marginal is about this many times the most that one edge has lost.
pub const ERROR_SCALE: f64 = 2.0;
/// Later rows outweigh an old error, so it fades over this many steps.
pub const ERROR_MEMORY: f64 = 500.0;

// Ageing.

/// The factor by which rows may raise a fault's odds and still count as age: a quarter of a nat.
pub const AGE_ALLOWANCE: f64 = 1.284;
/// The same for each row, once age has made the fault likelier than not: three nats.
pub const LATENT_ALLOWANCE: f64 = 20.0;
/// Neither applies once rows have raised its odds by this factor, which is what it takes to be shown.
pub const EVIDENT: f64 = 10.0;
/// Odds that a glitch lowered may come back within one or two blocks of this many rows.
pub const AGE_BLOCK: u64 = 32;
/// Age does not explain a rare fault that has most likely begun within this many steps.
pub const RECENT: u64 = 16;
/// Age alone never puts the odds against a part's health above this. Further down, merging would
/// lose which other parts are healthy with it.
pub const MAX_AGE_ODDS: f64 = 1e5;
/// A filter that merges nothing need only keep health from underflowing.
pub const MAX_EXACT_ODDS: f64 = 1e20;

// Findings.

/// A fault with this much probability beyond its age can link two findings into one.
pub const MAJOR_SUSPECT: f64 = 0.02;
/// With this much it is listed, if it is among the first `MAX_SUSPECTS` such.
pub const MINOR_SUSPECT: f64 = 0.002;
pub const MAX_SUSPECTS: usize = 256;
/// For this many steps after a fault has left the lead, rows may yet show that it ended.
pub const RECOVERY_WATCH: u64 = 64;
/// The most bins of an onset's histogram. A third of them are joined when it is full.
pub const BINS: usize = 32;
/// Histograms are brought up to date when this many products wait for them.
pub const BACKLOG: usize = 256;
/// What the width of a bin costs, beside the probability that joining it moves.
pub const BIN_WIDTH_COST: f32 = 0.01;

// Dating behind timers.

/// Classes and bins follow each tick of a timer that is shorter than this.
pub const LONG_TIMER: usize = 12;
/// A fault whose interval has no more steps is not dated again.
pub const WELL_DATED: u64 = 2;
/// Noisy readings show that a timer has run out within this many steps.
pub const SYMPTOM_DELAY: u64 = 32;
/// The rows are taken again for at most this many ranges of steps at which a timer started.
pub const MAX_STARTS: usize = 6;
/// No more dating is begun once each row has been taken this many more times, on average.
pub const REPLAYS: u64 = 2;
