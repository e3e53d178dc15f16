//! One run, saved in every mix of the ordinary ways, is read alike. Given a line at a time, as a
//! slow pipe does, it may be refused instead, but is never read otherwise.

use std::io::{self, Read};

use phca::telemetry::{Log, LogSource, ReadOptions};

use crate::{SWITCH, drain, model};

const RUN: [(u32, [&str; 3]); 6] = [
    (0, ["close", "0.25", "0"]),
    (1, ["", "24.5", "1"]),
    (2, ["", "24.25", "1"]),
    (7, ["open", "", "1"]),
    (8, ["", "0.5", "0"]),
    (12, ["", "0.5", "0"]),
];
const SIGNALS: [&str; 3] = ["order", "volts", "lit"];

/// A heading, and the stamp so many seconds into the run, which passes midnight.
type Clock = (&'static str, fn(u32) -> String);

fn of_day(second: u32) -> (u32, String) {
    let (day, second) = ((86_395 + second) / 86_400, (86_395 + second) % 86_400);
    (day, format!("{:02}:{:02}:{:02}", second / 3600, second / 60 % 60, second % 60))
}

const CLOCKS: [Clock; 10] = [
    ("time", |it| it.to_string()),
    ("elapsed_ms", |it| (it * 1000).to_string()),
    ("timestamp", |it| (412_000 + it * 1_000_000).to_string()),
    ("ts", |it| (1_746_522_000_000 + u64::from(it) * 1000).to_string()),
    ("Time", |it| format!("{:.8}", 45_783.0 + f64::from(86_395 + it) / 86_400.0)),
    ("Time", |it| of_day(it).1),
    ("when", |it| format!("2025-05-0{}T{}+02:00", 6 + of_day(it).0, of_day(it).1)),
    ("Date", |it| format!("5/{}/25 {}", 6 + of_day(it).0, of_day(it).1)),
    ("Datum", |it| format!("0{}.05.2025 {}", 6 + of_day(it).0, of_day(it).1)),
    ("time", |it| format!("0 days 00:00:{it:02}")),
];

fn table((heading, stamp): Clock, shape: &str) -> Vec<Vec<String>> {
    let row = |first: String, rest: &[&str]| {
        [first].into_iter().chain(rest.iter().map(|&it| it.into())).collect()
    };
    let mut samples: Vec<_> =
        RUN.iter().flat_map(|(time, cells)| (0..3).map(move |at| (*time, at, cells[at]))).collect();
    if shape == "blocks" {
        samples.sort_by_key(|&(_, signal, _)| signal);
    }
    let (header, rows): (_, Vec<Vec<_>>) = match shape {
        "wide" => {
            (&SIGNALS[..], RUN.iter().map(|(time, cells)| row(stamp(*time), cells)).collect())
        }
        _ => (
            &["point", "reading"][..],
            samples
                .iter()
                .map(|&(time, at, cell)| row(stamp(time), &[SIGNALS[at], cell]))
                .collect(),
        ),
    };
    [row(heading.into(), header)].into_iter().chain(rows).collect()
}

fn texts(table: &[Vec<String>]) -> Vec<String> {
    let join = |between: &str, cell: fn(&String) -> String| -> String {
        table
            .iter()
            .map(|row| row.iter().map(cell).collect::<Vec<_>>().join(between) + "\n")
            .collect()
    };
    let quoted = |cell: &String| format!("\"{cell}\"");
    let with_comma = |cell: &String| {
        if cell.parse::<f64>().is_ok() { cell.replace('.', ",") } else { cell.clone() }
    };
    let object = |row: &Vec<String>| {
        let fields = table[0].iter().zip(row).map(|(name, cell)| format!("\"{name}\": \"{cell}\""));
        format!("{{{}}}\n", fields.collect::<Vec<_>>().join(", "))
    };
    let tables = [
        join(",", String::clone),
        join("\t", String::clone),
        join(";", with_comma),
        join(", ", quoted),
        join(" ", quoted),
    ];
    let title = "Bench test of volts and lit\nDate,2025-05-06\nOperator,Ann\n\n";
    let titled = tables.clone().map(|text| format!("{title}{text}").replace('\n', "\r\n"));
    tables.into_iter().chain(titled).chain([table[1..].iter().map(object).collect()]).collect()
}

/// Gives one line for each read.
struct Slow<'a>(std::str::SplitInclusive<'a, char>, &'a [u8]);

impl Read for Slow<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.1.is_empty() {
            self.1 = self.0.next().unwrap_or("").as_bytes();
        }
        self.1.read(buffer)
    }
}

#[test]
fn every_mix_of_ordinary_ways_gives_the_clean_rows() {
    let model = model(&format!("period 1 s; {SWITCH}"));
    let read = |source| drain(&model, Log::open(&model, vec![source], &ReadOptions::default()));
    let clean = read(LogSource::bytes("clean", texts(&table(CLOCKS[0], "wide")).remove(0))).rows;
    assert_eq!(clean.len(), 13);
    let mut logs = Vec::new();
    for (clock, shape) in
        CLOCKS.iter().flat_map(|clock| ["wide", "long", "blocks"].map(|it| (clock, it)))
    {
        let mut table = table(*clock, shape);
        logs.extend(texts(&table));
        table[1..].reverse();
        logs.extend(texts(&table));
    }
    let (mut wrong, mut streamed) = (Vec::new(), 0);
    for log in &logs {
        let stored = read(LogSource::bytes("log", log.clone()));
        let slow = LogSource::new("log", Slow(log.split_inclusive('\n'), &[]));
        let slow = drain(&model, Log::open(&model, vec![slow], &ReadOptions::default()));
        streamed += usize::from(slow.error.is_none());
        if stored.rows != clean
            || stored.error.is_some()
            || slow.error.is_none() && slow.rows != clean
        {
            wrong.push(format!("{log}{stored:?}\n{slow:?}\n"));
        }
    }
    assert!(
        wrong.is_empty(),
        "{} of {}:\n{}",
        wrong.len(),
        logs.len(),
        wrong.iter().step_by(wrong.len() / 5 + 1).cloned().collect::<String>()
    );
    assert!(streamed > logs.len() / 5, "{streamed}");
}
