//! Every number that the filter of histories was tuned by. A cost is a negative log weight, and is
//! measured from the leader's.

/// How many histories an edge keeps beside those that it must, for the estimates after the first.
pub const RUNNERS_UP: usize = 4;
/// It also keeps those that cost less than this, since ordinary randomness may soon favour them,
/// but no more of them than [`MOST_CLOSE`].
pub const CLOSE: f64 = 10.0;
pub const MOST_CLOSE: usize = 32;
/// How many typical faults an entry may cost. With three, a fault can still begin behind a hidden pair.
pub const DEPTH: f64 = 3.2;
/// A runner-up must leave this much of that depth unused, or no fault could follow it.
pub const HEADROOM: f64 = 12.0;
/// The most entries in a join's table, beside those that it must keep.
pub const MOST_ENTRIES: usize = 1000;

/// A join lists the products that cost up to the rarest fault and this much more.
pub const WIDE_MARGIN: f64 = 8.0;
/// The most values of a wide join. With 2,000, plants that share much randomness lost the truth.
pub const MOST_WIDE: usize = 10_000;
/// How many sums an edge carries whatever they cost. Most only wait for a fault.
pub const FEW_SUMS: usize = 64;
/// It carries more if they cost less than this, which one row's readings elsewhere may make up,
/// but no more than [`MOST_SUMS`].
pub const CLOSE_SUMS: f64 = 12.0;
pub const MOST_SUMS: usize = 20_000;
/// A row is tried with a wider gap at most this often.
pub const MOST_WIDENINGS: usize = 6;

/// A member that is this light beside the heaviest is left out of a sum, so that sums which the
/// readings have all but settled are one value.
pub const NEGLIGIBLE: f64 = 1e-30;
/// The most moves that are made of those which leave one wire unread.
pub const MOST_SPELLED: usize = 256;
/// The most estimates in a report, however many are asked for, and the most whole trajectories.
pub const MOST_ESTIMATES: usize = 100_000;
pub const MOST_TRAJECTORIES: usize = 2_000;
/// The most tied sets of faults that are listed for one piece of the plant.
pub const MOST_TIES: usize = 256;
/// What a leaf pays for other faults than the last leader's, so that a tied leader keeps the lead.
pub const DISLOYALTY: f64 = 1e-10;
/// What it pays for a change of faults, and the share of that which is left a step later. So of
/// two onsets that tie, the earlier is kept. Neither is part of any weight.
pub const LATENESS: [f64; 2] = [1e-11, 0.9];

/// The bound merges nothing unlike on an edge until it has this many classes. With 12 it came loose
/// after a few faults, and a step's work grows as the square.
pub const BOUND_CLASSES: usize = 48;
/// Of the histories that cost less than the first, the second many are merged only if nothing is lost.
/// Their small losses would otherwise show at the next fault.
pub const BOUND_CLOSE: (f64, usize) = (5.0, 4);
/// In place of [`FEW_SUMS`], since the bound merges the other sums and does not lose them.
pub const BOUND_SUMS: usize = 8;
