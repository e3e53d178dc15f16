//! What release 0.1.0 saved, as postcard lays it out. This file is frozen, and uses none of the
//! engine's types. A field that starts with an underscore is read only to get past it.

use serde::Deserialize;
use serde::de::DeserializeOwned;

pub type Row = Vec<u16>;
/// By fault: its number, its first step, and the first step without it.
pub type Past = Vec<(usize, u64, Option<u64>)>;
/// The status, the leader's faults, and its hazards by number or by name.
pub type Headline<Hazard> = (u32, Vec<usize>, Vec<Hazard>);
/// A set of modes, as bits. Modes are numbered through the parts in order.
pub type Facts = Vec<u64>;

/// None unless the bytes are just one of these.
pub fn read<T: DeserializeOwned>(bytes: &[u8]) -> Option<T> {
    let (value, rest) = postcard::take_from_bytes(bytes).ok()?;
    rest.is_empty().then_some(value)
}

/// `track` with the filter.
#[derive(Deserialize)]
pub struct Follower {
    pub filter: Filter,
    _survivors: Vec<Vec<u32>>,
    pub headline: Option<Headline<usize>>,
}

#[derive(Deserialize)]
pub struct Belief {
    pub carried: Carried,
    pub headline: Option<Headline<usize>>,
    /// By alert.
    pub raised: Vec<bool>,
    pub crossed: Vec<(usize, f64)>,
}

#[derive(Deserialize)]
pub enum Carried {
    Factored(Box<Filter>),
    Listed(Vec<States>, Kept),
    /// The bytes of a [`Ranked`].
    Ranked(Vec<u8>),
}

/// One unit's states. State 0 is void, and state n is at n - 1.
#[derive(Deserialize)]
pub struct States {
    pub markings: Vec<Vec<usize>>,
    _classes: Vec<(u32, u32)>,
    _sets: Vec<Vec<usize>>,
}

#[derive(Deserialize)]
pub struct Filter {
    /// By unit.
    pub states: Vec<States>,
    pub differences: Vec<Difference>,
    _frame: Frame,
    /// From the first snapshot's step on.
    pub rows: Vec<Row>,
    /// Oldest first, each before its row.
    pub snapshots: Vec<Frame>,
    _strains: Vec<(u32, f64, u64, u64)>,
    _burden: (f64, f64),
    _inquiries: Vec<Inquiry>,
    _credit: u64,
    _unexplained: Vec<u32>,
    pub conflict: Vec<usize>,
    pub bounded: bool,
    pub truncated: bool,
    _injected: Vec<(u64, Vec<usize>)>,
}

type Inquiry = (u64, u64, Vec<u32>, f64, bool, f64);

#[derive(Deserialize)]
pub struct Difference {
    /// Units, each with its state.
    pub changes: Vec<(usize, usize)>,
    pub sites: Vec<usize>,
}

#[derive(Deserialize)]
pub struct Frame {
    pub step: u64,
    /// The leader's cost, times 2⁶⁴.
    pub total: i128,
    /// The leader's, by unit.
    pub states: Vec<usize>,
    pub logs: Vec<Log>,
    pub rivals: Vec<Rival>,
    _sizes: (usize, usize),
    /// A cost.
    pub pruned: f64,
    pub complete: bool,
}

#[derive(Deserialize)]
pub struct Log {
    _changes: Vec<(u64, u32)>,
    pub faults: Past,
}

#[derive(Deserialize)]
pub struct Rival {
    pub difference: usize,
    /// For how many steps, this one included, it has had faults that its history does not show.
    pub unrecorded: u64,
    pub cost: f64,
    /// By unit, the logs that are not the leader's.
    pub history: Option<Vec<(usize, Log)>>,
}

/// `belief --keep`, after its row.
#[derive(Deserialize)]
pub struct Kept {
    /// Each unit's state, and a cost.
    pub markings: Vec<(Vec<usize>, f64)>,
    pub step: u64,
    pub row: Option<Row>,
    pub conflict: Vec<usize>,
    pub pruned: f64,
    pub lossy: bool,
    pub bounded: bool,
}

/// `track` with the solver.
#[derive(Deserialize)]
pub struct Search {
    _steps: u64,
    pub first: u64,
    /// Each state variable's value, a cost and a past.
    pub origins: Vec<(Vec<u16>, f64, Past)>,
    /// Rows, each with how often it came.
    pub entries: Vec<(Row, u64, bool)>,
    _dropped: Option<f64>,
    _learned: Option<Optimizer>,
    _found: Vec<Found>,
    _proven: bool,
    pub bounded: bool,
    pub conflict: Vec<usize>,
    pub headline: Headline<String>,
}

type Found = (f64, usize, Vec<Vec<u16>>, Vec<bool>, Vec<u16>);

#[derive(Deserialize)]
struct Optimizer {
    _sat: Sat,
    _wishes: Vec<Wish>,
    _places: Vec<u32>,
    _waiting: Vec<(Vec<u32>, f64)>,
    _refusals: Vec<u32>,
    _totalizers: Vec<(usize, usize, usize, Vec<u32>)>,
    _bounds: (f64, f64, usize, bool),
}

type Wish = (u32, f64, Option<(usize, usize)>, f64);

#[derive(Deserialize)]
struct Sat {
    _values: Vec<i8>,
    _causes: Vec<(u32, Reason)>,
    _flags: [Vec<bool>; 2],
    _queue: (Vec<f64>, [Vec<u32>; 2], f64, usize),
    _lists: Vec<[u32; 3]>,
    _watches: Vec<[u32; 2]>,
    _arena_and_trail: [Vec<u32>; 2],
    _levels: (Vec<usize>, usize),
    _assumed: (Vec<u32>, bool),
    _core: Vec<u32>,
    _solution: Vec<bool>,
    _scratch: Vec<u32>,
    _learned: (usize, usize),
}

#[derive(Deserialize)]
enum Reason {
    Decided,
    Binary { _literal: u32 },
    Clause { _place: u32 },
}

/// Flat models under rank scoring.
#[derive(Deserialize)]
pub struct Ranked {
    pub first: u64,
    /// One for each row from that step on, and one more.
    pub layers: Vec<Layer>,
    _open: Vec<([u64; 4], u32, Kind)>,
    _sat: Sat,
    /// By slot.
    pub rows: Vec<(Row, Findings)>,
    _steerings: Vec<(Vec<u16>, Steering)>,
    _conflicts: Vec<Conflict>,
    _counts: [u64; 3],
    pub last: Option<Taken>,
}

#[derive(Deserialize)]
pub struct Layer {
    pub slot: usize,
    _reachable: Facts,
    pub arrivals: Vec<Arrival>,
    _nodes: Vec<(Facts, u64, u32, bool)>,
    _obstacles: Vec<Obstacle>,
    _tried: usize,
    /// An arrival, modes that it can jump to, and their past, whose faults are numbered as modes.
    pub pasts: Vec<(usize, Facts, Past)>,
}

#[derive(Deserialize)]
pub struct Arrival {
    pub modes: Facts,
    /// In billionths of a factor of ten.
    pub cost: u64,
    _bound: (u64, bool),
    pub before: Before,
}

#[derive(Deserialize)]
pub enum Before {
    Step { _facts: Facts, _arrival: u32 },
    Summary(Past),
}

#[derive(Deserialize)]
enum Kind {
    Leader,
    Rival,
    Extra { _jump: u32 },
}

#[derive(Deserialize)]
pub struct Findings {
    _steering: Steering,
    _known: (Vec<Facts>, Vec<u32>, usize),
}

type Steering = (Facts, Vec<usize>);
type Obstacle = (Facts, Vec<u32>, bool);
type Conflict = (Facts, Vec<(usize, u16)>, Obstacle);

#[derive(Deserialize)]
pub struct Taken {
    _row: Row,
    pub conflict: Vec<usize>,
    pub leader: Facts,
    _node: (u64, u32),
    pub hurried: bool,
}
