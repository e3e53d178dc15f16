//! Times reading a log into rows against a bare pass of its format's library, on Linux.
//!
//! `cargo run --release -p phca-telemetry --all-features --example format_speed -- MODEL LOG...`
//!
//! A bare pass decodes every record and uses none. The library is chosen by the file's extension.

use std::error::Error;
use std::fs::File;
use std::hint::black_box;
use std::io::{BufRead, BufReader, Read};

use phca_model::{Model, Row};
use phca_telemetry::{Log, LogSource, ReadOptions};

type Outcome = Result<(), Box<dyn Error>>;

fn ours(model: &Model, path: &str) -> Outcome {
    let mut log = Log::open(model, vec![LogSource::open(path)?], &ReadOptions::default())?;
    let mut row = Row::new(model);
    while log.read(&mut row)? {
        black_box(&row);
    }
    Ok(())
}

fn bare_csv(text: impl Read) -> Outcome {
    let (mut reader, mut record) = (csv::Reader::from_reader(text), csv::StringRecord::new());
    while reader.read_record(&mut record)? {
        record.iter().for_each(|cell| _ = black_box(cell.parse::<f64>()));
    }
    Ok(())
}

fn bare(path: &str) -> Outcome {
    let file = File::open(path)?;
    match path.rsplit('.').next() {
        #[cfg(feature = "gzip")]
        Some("gz") => bare_csv(flate2::read::MultiGzDecoder::new(file))?,
        #[cfg(feature = "zstd")]
        Some("zst") => bare_csv(zstd::Decoder::new(file)?)?,
        Some("jsonl") => {
            for line in BufReader::new(file).lines() {
                black_box(serde_json::from_str::<serde_json::Value>(&line?)?);
            }
        }
        #[cfg(feature = "parquet")]
        Some("parquet") => {
            use parquet::file::reader::{FileReader, SerializedFileReader};
            for row in SerializedFileReader::new(file)?.get_row_iter(None)? {
                black_box(row?);
            }
        }
        #[cfg(feature = "xlsx")]
        Some("xlsx") => {
            use calamine::Reader;
            let mut book = calamine::Xlsx::new(BufReader::new(file))?;
            let name = book.sheet_names().remove(0);
            let mut cells = book.worksheet_cells_reader(&name)?;
            while black_box(cells.next_cell()?).is_some() {}
        }
        #[cfg(feature = "ulog")]
        Some("ulg") => _ = black_box(px4_ulog::full_parser::read_file(path)?),
        #[cfg(feature = "mcap")]
        Some("mcap") => {
            for message in mcap::MessageStream::new(&std::fs::read(path)?)? {
                black_box(message?);
            }
        }
        _ => bare_csv(file)?,
    }
    Ok(())
}

/// This thread's processor time in seconds, which Linux brings up to date when it yields.
fn clock() -> Result<f64, Box<dyn Error>> {
    std::thread::yield_now();
    let figures = std::fs::read_to_string("/proc/thread-self/schedstat")?;
    Ok(figures.split(' ').next().unwrap_or("").parse::<f64>()? / 1e9)
}

/// The least of several runs, in seconds.
fn time(work: impl Fn() -> Outcome) -> Result<f64, Box<dyn Error>> {
    (0..9).try_fold(f64::MAX, |least, _| {
        let start = clock()?;
        work()?;
        Ok(least.min(clock()? - start))
    })
}

fn main() -> Outcome {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let (model, logs) = arguments.split_first().ok_or("usage: format_speed MODEL LOG...")?;
    let model = phca_language::language::parse(model, &std::fs::read_to_string(model)?)?;
    for log in logs {
        let (ours, bare) = (time(|| ours(&model, log))?, time(|| bare(log))?);
        println!(
            "{log}: {:.1} ms, {:.2} times the bare {:.1} ms",
            ours * 1e3,
            ours / bare,
            bare * 1e3
        );
    }
    Ok(())
}
