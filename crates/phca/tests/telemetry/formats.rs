//! Binary formats, in files that their own writers made: see `files/make.py`.

use phca::telemetry::{Log, LogSource, LogSummary, ReadOptions};
use rand::{RngExt, SeedableRng};

use crate::common::{project, shared};
use crate::fuzz::rounds;
use crate::{Reading, drain, model};

/// Each file, and what it calls the volts and the mode.
const FILES: [(&str, &str, &str); 18] = [
    ("run.csv.gz", "bus", "mode"),
    ("run.jsonl.zst", "bus", "mode"),
    ("run.parquet.gz", "bus", "mode"),
    ("pandas-index.parquet", "bus", "mode"),
    ("pandas-duration.parquet", "bus", "mode"),
    ("polars.parquet", "bus", "mode"),
    ("groups.parquet", "power.bus", "mode"),
    ("int96.parquet", "bus", "mode"),
    ("openpyxl.xlsx", "bus", "mode"),
    ("xlsxwriter.xlsx", "bus", "mode"),
    ("ros2.mcap", "/rig/power/cells[1]/volts", "/rig/power/mode"),
    ("rosbags.mcap", "/joint_states/effort[1]", "/joint_states/name[1]"),
    ("json.mcap", "/power/main/bus", "/power/mode"),
    ("run.ulg", "power/cells[1].volts", "none"),
    ("polars-duration.parquet", "bus", "mode"),
    ("pandas-period.parquet", "bus", "mode"),
    ("utc.parquet", "bus", "mode"),
    ("duckdb.parquet", "bus", "mode"),
];

fn file(name: &str) -> Vec<u8> {
    std::fs::read(project("crates/phca/tests/telemetry/files").join(name)).unwrap()
}

fn rig(volts: &str, state: &str) -> String {
    format!(
        "period 1 s; type Mode = run | stop; observe live: bool from \"{volts}\" bands [4.7];
         observe state: Mode from \"{state}\";"
    )
}

fn read_with(text: &str, source: LogSource, options: &ReadOptions) -> Reading {
    let model = model(text);
    drain(&model, Log::open(&model, vec![source], options))
}

fn read(text: &str, name: &str) -> Reading {
    read_with(text, LogSource::bytes(name, file(name)), &ReadOptions::default())
}

/// The steps that have a value, with their rows.
fn filled(reading: &Reading) -> Vec<String> {
    assert_eq!(reading.error, None);
    let rows = reading.rows.iter().enumerate().filter(|(_, row)| row.contains(char::is_alphabetic));
    rows.map(|(step, row)| format!("{step} {row}")).collect()
}

#[test]
fn every_format_gives_the_same_rows_from_a_file_or_a_stream() {
    for (name, volts, state) in FILES {
        let mut wanted = ["0 true run", "1 true -", "7 true run", "8 false stop", "12 false stop"]
            .map(String::from);
        if state == "none" {
            wanted = wanted.map(|row| row.replace("run", "-").replace("stop", "-"));
        }
        let (path, bytes) = (project("crates/phca/tests/telemetry/files").join(name), file(name));
        for source in [LogSource::open(path).unwrap(), LogSource::new("pipe", &bytes[..])] {
            let reading = read_with(&rig(volts, state), source, &ReadOptions::default());
            assert_eq!((filled(&reading), reading.rows.len()), (wanted.to_vec(), 13), "{name}");
        }
        let summary =
            LogSummary::of(LogSource::bytes(name, &bytes), &ReadOptions::default()).unwrap();
        let column = summary.columns.iter().find(|column| column.name == volts).expect(name);
        assert_eq!((column.count, column.lowest, column.highest), (5, Some(0.3), Some(24.1)));
    }
}

#[test]
fn a_zone_moves_only_the_dates_that_have_none() {
    let first = |name: &str, zone: &str| {
        let options = ReadOptions { time_zone: Some(zone.into()), ..ReadOptions::default() };
        let (model, source) = (model(&rig("bus", "mode")), LogSource::bytes(name, file(name)));
        let mut log = Log::open(&model, vec![source], &options).unwrap();
        log.read(&mut phca::Row::new(&model)).unwrap();
        log.stamp().seconds.unwrap()
    };
    assert_eq!(first("utc.parquet", "Asia/Tokyo"), first("polars.parquet", "UTC"));
    assert_eq!(
        first("polars.parquet", "UTC") - first("polars.parquet", "Asia/Tokyo"),
        9.0 * 3600.0
    );
}

#[test]
fn a_messages_field_has_several_spellings() {
    let wanted = filled(&read(&rig("power/bus", "-"), "run.ulg"));
    for volts in ["power.bus", "/power/bus", "power_0:bus", "power.00/bus"] {
        assert_eq!(filled(&read(&rig(volts, "-"), "run.ulg")), wanted, "{volts}");
    }
    assert_eq!(filled(&read(&rig("power.1/bus", "-"), "run.ulg"))[4], "12 true -");
    assert_eq!(filled(&read(&rig("/rig/power/bus", "-"), "ros2.mcap")), wanted);
    let fields = r#"observe a: bool from "/rig/power/flags.2"; observe b: bool from "/rig/power/offset" bands [-3];"#;
    assert_eq!(read(fields, "ros2.mcap").rows, ["true true"; 5]);
    assert!(read(&rig("power/buss", "-"), "run.ulg").error.unwrap().contains("phca columns"));
}

#[test]
fn a_bag_is_timed_by_its_headers_if_asked() {
    let by = |name: &str| {
        let options = ReadOptions { time_column: Some(name.into()), ..ReadOptions::default() };
        read_with(&rig("/rig/power/bus", "-"), LogSource::bytes("bag", file("ros2.mcap")), &options)
    };
    assert_eq!(by("header.stamp").rows.len(), 25);
    assert!(by("nosuch").error.unwrap().contains("`log_time`"));
}

#[test]
fn a_topic_that_dies_goes_stale_while_others_go_on() {
    let text =
        r#"period 1 s; observe live: bool from "/power/main/bus" bands [0] hold 6 else false;"#;
    assert_eq!(read(text, "json.mcap").rows[18..], ["true", "false", "false"]);
    assert!(read(&rig("/camera/x", "-"), "json.mcap").error.unwrap().contains("`protobuf`"));
}

#[test]
fn a_sheet_can_be_named() {
    let sheet = |name: &str| {
        let options = ReadOptions { sheet: Some(name.into()), ..ReadOptions::default() };
        read_with(&rig("bus", "mode"), LogSource::bytes("book", file("openpyxl.xlsx")), &options)
    };
    assert_eq!(sheet("data").rows.len(), 13);
    assert!(sheet("Sheet").error.unwrap().contains("no column matches"));
    assert!(sheet("Other").error.unwrap().contains("`Sheet`, `Data`"));
}

#[test]
fn a_recording_that_is_cut_short_keeps_its_messages() {
    let whole = file("run.ulg");
    let cut = LogSource::bytes("cut", &whole[..whole.len() - 50]);
    let reading = read_with(&rig("power/bus", "-"), cut, &ReadOptions::default());
    assert_eq!(filled(&reading).len(), 4);
    assert!(reading.notes.contains("cut short"));
    let whole = file("run.csv.gz");
    let cut = LogSource::bytes("cut", &whole[..whole.len() - 4]);
    let reading = read_with(&rig("bus", "-"), cut, &ReadOptions::default());
    assert!(reading.rows.len() >= 12 && reading.error.is_some(), "{reading:?}");
}

#[test]
fn a_damaged_stretch_of_a_flight_log_hides_no_messages() {
    let (whole, text) = (file("run.ulg"), rig("power/bus", "-"));
    let with = |inserted: &[u8], at: usize, keep_going| {
        let bytes = [&whole[..at], inserted, &whole[at..]].concat();
        let options = ReadOptions { keep_going, ..ReadOptions::default() };
        read_with(&text, LogSource::bytes("flight", bytes), &options)
    };
    // Each message takes 34 bytes.
    let (damage, at) =
        (b"\x50\x10\x99junk\x08\0S\x2f\x73\x13\x20\x25\x0c\xbb\x12", whole.len() - 4 * 34);
    assert!(with(damage, at, false).error.unwrap().contains("--keep-going"));
    assert_eq!(filled(&with(damage, at, true)).len(), 5);
    for padding in [0, 0xff] {
        assert_eq!(filled(&with(&[padding; 500], whole.len(), false)).len(), 5);
    }
}

#[test]
fn a_small_file_that_expands_without_end_is_refused() {
    for name in ["bomb.csv.gz", "bomb.csv.zst", "bomb.parquet", "bomb.xlsx", "bomb.mcap"] {
        let Reading { rows, error, .. } = read(&rig("bus", "/power/mode"), name);
        let error = error.unwrap();
        assert!(rows.is_empty(), "{name}");
        assert!(error.contains(name) && error.contains("expands past the limit"), "{error}");
    }
}

#[test]
fn other_binary_files_are_refused_by_name() {
    for (start, name) in [
        (&b"\x89HDF\r\n\x1a\n\0\0"[..], "HDF5"),
        (b"SQLite format 3\0\x10\0", "ROS 2 bag"),
        (b"#ROSBAG V2.0\nE\0\0\0", "ROS 1 bag"),
        (b"\xfd7zXZ\0\0", "xz"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1", "Excel"),
        (b"Obj\x01\x04\x14avro", "Avro"),
        (&[1; 100], "binary"),
    ] {
        let reading =
            read_with(&rig("bus", "-"), LogSource::new("log", start), &ReadOptions::default());
        assert!(reading.error.unwrap().contains(name), "{name}");
    }
    assert!(read(&rig("bus", "-"), "brotli.parquet").error.unwrap().contains("Brotli"));
    assert_eq!(
        crate::rows("observe PAR1: bool; observe CDF: bool;", "PAR1,CDF\n0,1\n"),
        ["false true"]
    );
}

#[test]
fn damaged_files_are_read_or_refused() {
    let models = FILES.map(|(_, volts, state)| model(&rig(volts, state)));
    let files = FILES.map(|(name, ..)| file(name));
    let options = ReadOptions { max_gap: Some(100), ..ReadOptions::default() };
    let mut refused = 0;
    for seed in 0..rounds() {
        let random = &mut rand_pcg::Pcg64::seed_from_u64(seed);
        // Half go to the two formats whose messages are decoded here, in files with no checksums.
        let which = if seed % 2 == 0 {
            random.random_range(0..FILES.len())
        } else {
            [11, 13][random.random_range(0..2)]
        };
        let mut bytes = files[which].clone();
        for _ in 0..random.random_range(1..4) {
            let at = random.random_range(0..bytes.len());
            bytes[at] = [0, 1, 0xff, b'9', b'[', random.random()][random.random_range(0..6)];
        }
        let source = || LogSource::bytes("log", &bytes);
        let reading = drain(&models[which], Log::open(&models[which], vec![source()], &options));
        let errors =
            [reading.error, LogSummary::of(source(), &options).err().map(|it| it.to_string())];
        refused += u64::from(errors[0].is_some());
        assert!(errors.iter().flatten().all(|error| error.starts_with("error: log")), "{seed}");
    }
    assert!(refused > rounds() / 10 && refused < rounds() * 9 / 10, "{refused}");
}

/// The figures are those that pyulog gives.
#[test]
#[ignore = "needs ../shared"]
fn a_real_flight_log_is_read() {
    let source = || LogSource::open(shared("ulog/sample_log_small.ulg")).unwrap();
    let summary = LogSummary::of(source(), &ReadOptions::default()).unwrap();
    let column = summary.columns.iter().find(|it| it.name == "battery_status.1/voltage_v").unwrap();
    assert_eq!((summary.records, column.count, column.highest), (14_604, 21, Some(49.912_18)));
    // The mission's one message is stamped 20 minutes on, by the clock of an earlier boot.
    let text = r#"period 1 s; observe armed: bool from "actuator_armed/armed";
                  observe planned: bool from "mission/count" bands [1] hold;"#;
    let reading = read_with(text, source(), &ReadOptions::default());
    assert_eq!((reading.error, reading.rows.len()), (None, 7));
    assert_eq!(reading.rows[6], "false false");
}
