//! Times reading a log beside a bare pass of the `csv` crate that parses the same numbers.
//!
//! `cargo run --release --example reading_speed -- MODEL LOG [MODEL LOG ...]`

use std::error::Error;
use std::hint::black_box;
use std::time::{Duration, Instant};

use phca::telemetry::{Log, LogSource, ReadOptions};
use phca::{Model, Row};

/// Short logs are repeated up to this size, so that the header does not count.
const BYTES: usize = 4 << 20;
const ROUNDS: usize = 25;

fn read(model: &Model, text: &[u8]) -> phca::Result<u32> {
    let mut log = Log::open(model, vec![LogSource::new("log", text)], &ReadOptions::default())?;
    let (mut row, mut rows) = (Row::new(model), 0);
    while log.read(black_box(&mut row))? {
        rows += 1;
    }
    Ok(rows)
}

/// Parses only the columns that hold numbers, and just looks at the other cells.
fn bare(text: &[u8], numeric: &[bool]) -> csv::Result<()> {
    let (mut reader, mut record) = (csv::Reader::from_reader(text), csv::StringRecord::new());
    while reader.read_record(&mut record)? {
        for (cell, &numeric) in record.iter().zip(numeric) {
            black_box((cell, numeric.then(|| cell.parse::<f64>().ok())));
        }
    }
    Ok(())
}

fn timed<T>(best: &mut Duration, work: impl FnOnce() -> T) -> T {
    let start = Instant::now();
    let result = work();
    *best = start.elapsed().min(*best);
    result
}

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    for pair in arguments.chunks_exact(2) {
        let model = phca::store::read_model(&pair[0])?;
        let file = std::fs::read_to_string(&pair[1])?;
        let (header, body) = file.split_once('\n').ok_or("the log has no rows")?;
        let text = format!("{header}\n{}", body.repeat(BYTES.div_ceil(body.len())));
        let first = body.lines().next().unwrap_or_default();
        let numeric: Vec<_> = first.split(',').map(|cell| cell.parse::<f64>().is_ok()).collect();
        let (mut ours, mut theirs, mut rows) = (Duration::MAX, Duration::MAX, 0);
        for _ in 0..ROUNDS {
            rows = timed(&mut ours, || read(&model, text.as_bytes()))?;
            timed(&mut theirs, || bare(text.as_bytes(), &numeric))?;
        }
        let ratio = ours.div_duration_f64(theirs);
        println!("{}: {:?} a row, csv {:?}, ratio {ratio:.2}", pair[1], ours / rows, theirs / rows);
    }
    Ok(())
}
