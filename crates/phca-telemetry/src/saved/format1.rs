//! What release 0.1.0 saved, as postcard lays it out. This file is frozen, and uses none of the
//! reader's types.

use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub(crate) struct Log {
    position: Position,
    sampler: Vec<u8>,
}

#[derive(Serialize, Deserialize)]
struct Position {
    progress: Progress,
    open: Option<Stamp>,
    latest: Stamp,
    calendar: bool,
}

#[derive(Serialize, Deserialize)]
struct Progress {
    count: u64,
    first: u64,
    last: u64,
    all: u64,
    seconds: Option<f64>,
}

#[derive(Serialize, Deserialize)]
struct Stamp {
    time: String,
    seconds: Option<f64>,
    line: u64,
    source: usize,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Sampler {
    state: State,
}

#[derive(Serialize, Deserialize)]
struct State {
    filling: Filling,
    clock: Clock,
    is_open: bool,
    finishing: bool,
    arrival: Option<(i64, Place)>,
    waiting: Vec<Sample>,
    sent: Vec<usize>,
    sent_at: Option<i64>,
    deferred: Vec<Option<Sample>>,
}

#[derive(Serialize, Deserialize)]
struct Filling {
    step: u64,
    row: Row,
    tracks: Vec<Track>,
    numbers: Vec<(f64, u64)>,
    history: History,
    expired: Vec<usize>,
}

#[derive(Serialize, Deserialize)]
struct Row {
    cells: Vec<u16>,
}

#[derive(Serialize, Deserialize)]
struct Track {
    seen: u64,
    band: Option<u32>,
    value: u16,
    has_expired: bool,
}

#[derive(Serialize, Deserialize)]
struct History {
    numbers: Vec<f64>,
    windows: Vec<Window>,
}

#[derive(Serialize, Deserialize)]
struct Window {
    past: Vec<f64>,
    sorted: Vec<f64>,
}

#[derive(Serialize, Deserialize)]
struct Clock {
    period: Option<f64>,
    origin: Option<i64>,
    tick: i64,
}

#[derive(Serialize, Deserialize)]
enum Place {
    Ahead(u64),
    Behind(u64),
    Restart,
}

#[derive(Serialize, Deserialize)]
struct Sample {
    channel: u32,
    word: u32,
    number: f64,
}
