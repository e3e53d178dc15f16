//! Stamps that look like something they are not. Each is read right, or refused with an option.

use phca_model::Row;
use phca_telemetry::{Log, LogSource, ReadOptions, TimeUnit};

/// Each step's time, or the error.
fn read(period: u32, source: LogSource, options: &ReadOptions) -> Result<Vec<String>, String> {
    let model = phca_language::language::parse(
        "lamp.phca",
        &format!("period {period} s; observe lit: bool;"),
    );
    let model = model.unwrap();
    let mut log = Log::open(&model, vec![source], options).map_err(|error| error.to_string())?;
    let (mut row, mut times) = (Row::new(&model), Vec::new());
    while log.read(&mut row).map_err(|error| error.to_string())? {
        times.push(log.stamp().time.clone());
    }
    Ok(times)
}

fn times(period: u32, log: &str, options: &ReadOptions) -> Result<Vec<String>, String> {
    read(period, LogSource::bytes("a.csv", log), options)
}

#[track_caller]
fn steps(period: u32, log: &str, options: &ReadOptions) -> usize {
    times(period, log, options).unwrap().len()
}

#[track_caller]
fn assert_refused(period: u32, log: &str, options: &ReadOptions, hint: &str) {
    let error = times(period, log, options).unwrap_err();
    assert!(error.contains("a.csv:") && error.contains(hint), "{error}");
}

fn log<T: std::fmt::Display>(heading: &str, stamps: impl IntoIterator<Item = T>) -> String {
    stamps.into_iter().fold(format!("{heading},lit\n"), |log, stamp| log + &format!("{stamp},1\n"))
}

fn plain() -> ReadOptions {
    ReadOptions::default()
}

fn unit(unit: TimeUnit) -> ReadOptions {
    ReadOptions { time_unit: Some(unit), ..plain() }
}

fn zone(name: &str) -> ReadOptions {
    ReadOptions { time_zone: Some(name.into()), ..plain() }
}

fn keep_going() -> ReadOptions {
    ReadOptions { keep_going: true, ..plain() }
}

#[test]
fn milliseconds_at_a_high_rate_are_not_taken_for_seconds() {
    for gap in [4, 10, 50] {
        let log = log("time", (0..=3000).step_by(gap).chain([3001]));
        assert_refused(1, &log, &plain(), "--time-unit ms");
        assert_eq!(steps(1, &log, &unit(TimeUnit::Ms)), 4);
        assert_eq!(steps(1, &log, &unit(TimeUnit::S)), 3002);
    }
    // Too short to be milliseconds, a time since 1970, and near the period.
    assert_eq!(steps(1, &log("time", (0..=200).step_by(10)), &plain()), 201);
    let since_1970 = (0..=3000).step_by(10).map(|it| 1_746_522_000 + it);
    assert_eq!(steps(1, &log("time", since_1970), &plain()), 3001);
    assert_eq!(steps(1, &log("time", (0..=3000).step_by(2)), &plain()), 3001);
}

#[test]
fn a_change_of_the_clocks_needs_the_zone() {
    for (name, period, day, clocks) in [
        ("Europe/Berlin", 1, "2025-03-30", "01:59:58 01:59:59 03:00:00 03:00:01"),
        ("Europe/Berlin", 1, "26.10.2025", "02:59:58 02:59:59 02:00:00 02:00:01"),
        ("Europe/Berlin", 3600, "2025-10-26", "01:00 02:00 02:00 03:00"),
        ("America/Chicago", 3600, "2025-03-09", "00:00 01:00 03:00 04:00"),
        ("America/Chicago", 900, "2025-11-02", "01:30 01:45 01:00 01:15"),
        ("Australia/Sydney", 60, "2025-10-05", "03:01 03:00 01:59 01:58"),
    ] {
        let log = log("time", clocks.split(' ').map(|clock| format!("{day} {clock}")));
        assert_refused(period, &log, &plain(), "--time-zone");
        assert_refused(period, &log, &keep_going(), "--time-zone");
        assert_eq!(steps(period, &log, &zone(name)), 4, "{log}");
    }
}

#[test]
fn a_gap_that_is_no_change_of_the_clocks_is_kept() {
    let on = |heading, day: &str, offset: &str| {
        log(heading, ["01:58", "01:59", "03:01"].map(|clock| format!("{day}T{clock}:00{offset}")))
    };
    assert_eq!(steps(60, &on("time", "2025-06-17", ""), &plain()), 64);
    assert_eq!(steps(60, &on("time", "2025-03-30", ""), &zone("UTC")), 64);
    assert_eq!(steps(60, &on("time", "2025-03-30", "Z"), &zone("Europe/Berlin")), 64);
    assert_eq!(steps(60, &on("time_utc", "2025-03-30", ""), &plain()), 64);
    let local = on("time", "2025-03-30", "");
    assert_eq!(times(60, &local, &zone("Europe/Berlin")).unwrap()[2], "2025-03-30T03:00:00");
    assert_refused(60, &local, &zone("Europe/Atlantis"), "no time zone");
    assert_refused(60, &local, &zone("Europe/London"), "skipped");
}

#[test]
fn wincc_counts_millionths_of_a_day() {
    let export = "\"VarName\";\"TimeString\";\"VarValue\";\"Validity\";\"Time_ms\"
\"lit\";\"06.05.2025 09:00:00\";1;1;45783375000,00
\"lit\";\"06.05.2025 09:00:01\";0;1;45783375011,57
\"lit\";\"06.05.2025 09:00:03\";1;1;45783375034,72
\"$RT_COUNT$\";4;;;
";
    let wanted: Vec<_> = (0..4).map(|second| format!("2025-05-06T09:00:0{second}Z")).collect();
    assert_eq!(times(1, export, &plain()), Ok(wanted));
    let alone = log("Time_ms", [45_783_375_000_u64, 45_783_376_000]);
    assert_refused(1, &alone, &plain(), "WinCC");
    assert_eq!(steps(1, &alone, &unit(TimeUnit::Ms)), 2);
}

#[test]
fn a_time_of_day_may_have_lost_its_leading_zeros() {
    let on_a_day =
        |clocks: &[u32]| log("Date,Time", clocks.iter().map(|it| format!("20250506,{it}")));
    for clocks in [[80058, 80059, 80101], [95958, 95959, 100_001], [5958, 5959, 10001]] {
        assert_eq!(steps(1, &on_a_day(&clocks), &plain()), 4, "{clocks:?}");
    }
    let midnight = log("Date,Time", ["20250506,235958", "20250506,235959", "20250507,1"]);
    assert_eq!(times(1, &midnight, &plain()).unwrap()[2..], ["20250507 000000", "20250507 000001"]);
    let padded = log("Date,Time", ["20250506,080001", "20250506,080003"]);
    assert_eq!(steps(1, &padded, &plain()), 3);
    let with_stray = on_a_day(&[80058, 80059, 99999, 80101]);
    assert_refused(1, &with_stray, &plain(), "a.csv:4");
    assert_eq!(steps(1, &with_stray, &keep_going()), 4);
    let seconds: Vec<_> = (32400..32500).collect();
    assert_eq!(times(1, &on_a_day(&seconds), &plain()).unwrap()[99], "32499");

    let format = |format: &str| ReadOptions { time_format: Some(format.into()), ..plain() };
    let either = on_a_day(&[80000, 80100, 80200]);
    assert_refused(20, &either, &plain(), "--time-format");
    assert_eq!(steps(20, &either, &format("%Y%m%d %H%M%S")), 7);
    assert_eq!(steps(20, &either, &unit(TimeUnit::S)), 11);
    let minutes = on_a_day(&[958, 959, 1001]);
    assert_refused(60, &minutes, &plain(), "--time-format");
    assert_eq!(steps(60, &minutes, &format("%Y%m%d %H%M")), 4);
}

/// Gives a line at a time, as a live source may.
struct Lines<'a>(std::str::SplitInclusive<'a, char>);

impl std::io::Read for Lines<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        self.0.next().unwrap_or("").as_bytes().read(buffer)
    }
}

#[test]
fn a_long_run_of_stored_rows_is_no_reset() {
    let stream = |log: &str| {
        read(1, LogSource::new("a.csv", Lines(log.split_inclusive('\n'))), &keep_going())
    };
    let stored = log("time", (9000..9005).chain(0..3000).chain(9005..9020));
    assert_eq!(times(1, &stored, &keep_going()), times(1, &log("time", 9000..9020), &plain()));
    assert!(stream(&stored).unwrap_err().contains("--drop-late"));
    for end in [500, 1500] {
        let reset = log("time", (1000..1005).chain(0..end));
        assert_eq!(steps(1, &reset, &keep_going()), 5 + end);
        assert_eq!(stream(&reset).unwrap().len(), 5 + end);
    }
}

#[test]
fn old_rows_that_end_a_log_are_not_taken_for_a_reset() {
    let resetting = ReadOptions { clock_resets: true, ..plain() };
    let dropping = ReadOptions { drop_late: true, ..plain() };
    for old in [8000..8003, 8000..8400, 8700..9020] {
        let log = log("time", (9000..9005).chain(old.clone()));
        assert_refused(1, &log, &keep_going(), "--clock-resets");
        assert_eq!(steps(1, &log, &resetting), 5 + old.len());
        assert_eq!(steps(1, &log, &dropping), old.end.max(9005) - 9000);
    }
    let dates = ["2025-05-06T09:00:00Z", "2025-05-06T09:00:01Z", "2025-05-06T09:00:02Z"];
    let factory = ["2000-01-01T00:00:09Z", "2000-01-01T00:00:10Z"];
    assert_eq!(steps(1, &log("time", dates.iter().chain(&factory)), &keep_going()), 5);
}

#[test]
fn milliseconds_in_bursts_or_with_fractions_are_not_taken_for_seconds() {
    let bursts =
        |beat: u32| (0..3000 / beat + 1).flat_map(move |it| [0, 1, 2].map(|k| it * beat + k));
    let fractions =
        |gap: f64| (0..=(3000.0 / gap) as u32).map(move |it| f64::from(it) * gap + 0.125);
    for log in [
        log("time", bursts(20)),
        log("time", bursts(100)),
        log("time", bursts(1000)),
        log("time", fractions(5.0)),
        log("time", fractions(33.25)),
        log("time", fractions(500.0)),
    ] {
        assert_refused(1, &log, &plain(), "--time-unit");
        assert_eq!(steps(1, &log, &unit(TimeUnit::Ms)), 4);
    }
    // A log of changes keeps no beat, and a dense one may have outages.
    let changes = [0, 1, 14, 15, 90, 93, 400, 402, 431, 700, 1500, 1501, 1550];
    assert_eq!(steps(1, &log("time", changes), &plain()), 1551);
    assert_eq!(steps(1, &log("time", (0..50).chain(2000..2050).chain(9000..9050)), &plain()), 9050);
}

#[test]
fn a_break_during_which_clocks_change_needs_the_zone() {
    let clocks = ["00:09", "00:10", "00:11", "07:00", "07:01"];
    let on = |day: &str| log("time", clocks.map(|clock| format!("{day} {clock}")));
    for (day, minutes) in [("2025-03-30", 353), ("2025-10-26", 473)] {
        assert_refused(60, &on(day), &plain(), "--time-zone");
        assert_eq!(steps(60, &on(day), &zone("Europe/Berlin")), minutes);
        assert_eq!(steps(60, &on(day), &zone("UTC")), 413);
    }
    assert_eq!(steps(60, &on("2025-06-17"), &plain()), 413);
}

#[test]
fn times_with_no_year_leap_when_clocks_change() {
    for day in ["", "Mar 30 "] {
        let clocks =
            ["01:59:58", "01:59:59", "03:00:00", "03:00:01"].map(|it| format!("{day}{it}"));
        let log = log("time", &clocks);
        assert_refused(1, &log, &plain(), "--time-zone");
        assert_eq!(times(1, &log, &zone("Europe/Berlin")).unwrap(), clocks);
        assert_eq!(steps(1, &log, &zone("UTC")), 3604);
    }
}

#[test]
fn a_log_may_start_in_either_pass_of_the_hour_that_comes_twice() {
    for clocks in ["02:57 02:58 02:59 02:00 02:01", "02:57 02:58 02:59 03:00 03:01"] {
        let log = log("time", clocks.split(' ').map(|clock| format!("2025-10-26 {clock}")));
        assert_eq!(steps(60, &log, &zone("Europe/Berlin")), 5, "{clocks}");
    }
}

#[test]
fn local_dates_are_not_merged_with_utc_by_guess() {
    let model = "period 1 s; observe lit: bool; observe hot: bool;";
    let model = phca_language::language::parse("lamp.phca", model).unwrap();
    let count = |options: &ReadOptions| {
        let local = LogSource::bytes("a.csv", "time,lit\n2025-05-06 11:00:00,1\n");
        let fixed = LogSource::bytes("b.csv", "time,hot\n2025-05-06T09:00:02Z,1\n");
        let (mut log, mut row) =
            (Log::open(&model, vec![local, fixed], options)?, Row::new(&model));
        std::iter::from_fn(|| log.read(&mut row).map(|it| it.then_some(())).transpose())
            .try_fold(0, |count, step| step.map(|()| count + 1))
    };
    assert!(count(&plain()).unwrap_err().to_string().contains("--time-zone"));
    assert_eq!(count(&zone("Europe/Berlin")), Ok(3));
}

#[test]
fn a_heading_may_say_how_its_stamps_are_written() {
    for (heading, stamps) in [
        ("Time (1/100 s)", "0|100|300"),
        ("Time [10 ms]", "0|100|300"),
        ("Time (x10 ms)", "0|100|300"),
        ("Time (ds)", "0|10|30"),
        ("Seconds since 00:00 h", "0|1|3"),
        ("ms_per_day", "0|1000|3000"),
        ("Time in ms", "0|1000|3000"),
        ("Time (mm:ss)", "59:58|59:59|00:01"),
        ("Time", "59:58.5|59:59.5|00:01.5"),
        ("Time (hhmmss)", "95958|95959|100001"),
        ("UTC", "125958.00|125959.00|130001.00"),
        ("Date (dd/mm/yy)", "06/05/25 09:00:00|06/05/25 09:00:01|06/05/25 09:00:03"),
        ("Time,AM/PM", "12:59:58,PM|12:59:59,PM|1:00:01,PM"),
        ("Time,Millitm", "09:00:00,900|09:00:02,5|09:00:03,600"),
        ("Hour,Min,Sec", "9,59,58|9,59,59|10,0,1"),
        ("time", "2025-05-06 23:59:59|2025-05-06 24:00:00|2025-05-07 00:00:02"),
        ("time", "20250506090058250|20250506090059250|20250506090101250"),
    ] {
        assert_eq!(steps(1, &log(heading, stamps.split('|')), &plain()), 4, "{heading}");
    }
    assert_refused(1, &log("time", [95958, 95959, 100_001]), &plain(), "--time-format %H%M%S");
}

#[test]
fn a_count_of_seconds_may_pass_midnight() {
    let wanted = ["86397", "86398", "86399", "0", "1", "2"];
    assert_eq!(times(1, &log("time", [86397, 86398, 0, 2]), &plain()).unwrap(), wanted);
    assert_eq!(steps(3600, &log("Hour of day", [21, 22, 23, 0, 1]), &plain()), 5);
    // A stray 0 late in the day starts no new one, and an uptime of about a day was reset.
    let with_stray = log("time", [86370, 86371, 0, 86372, 86373]);
    assert_eq!(times(1, &with_stray, &plain()).unwrap(), ["86370", "86371", "86372", "86373"]);
    assert_refused(1, &log("time", [86000, 86001, 86002, 0, 1]), &plain(), "goes back");
    assert_eq!(steps(3600, &log("time", [0, 3600, 86399]), &plain()), 25);
}

#[test]
fn a_date_in_several_columns_is_not_passed_over() {
    for (heading, stamps) in [
        ("Year,DOY,Time", "2025,5,23:00:00|2025,6,00:00:00|2025,7,01:00:00"),
        ("YY,MM,DD,Time", "25,1,5,23:00|25,1,6,00:00|25,1,7,01:00"),
        ("Year,DOY,Hour,Minute,Second", "2025,5,23,0,0|2025,6,0,0,0|2025,7,1,0,0"),
        ("Year,Month,Day,Hour", "2025,1,5,23|2025,1,6,0|2025,1,7,1"),
        ("Date,Hour,Minute", "2025-01-05,23,0|2025-01-06,0,0|2025-01-06,9,0|2025-01-07,1,0"),
        ("Date,Hour", "2025-01-05,23|2025-01-05,24|2025-01-07,1"),
    ] {
        assert_eq!(steps(3600, &log(heading, stamps.split('|')), &plain()), 27, "{heading}");
    }
    assert_refused(1, &log("Date", ["2025-01-05"; 9]), &plain(), "too coarse");
}

#[test]
fn durations_may_be_negative_and_days_may_be_ordinal() {
    for stamps in [
        "-1 days +23:59:58|-1 days +23:59:59|0 days 00:00:01",
        "\"-1 day, 23:59:55\"|\"-1 day, 23:59:56\"|\"-1 day, 23:59:58\"",
        "\"May 1st 2025, 23:59:58.000\"|\"May 2nd 2025, 00:00:01.000\"",
    ] {
        let times = times(1, &log("time", stamps.split('|')), &plain()).unwrap();
        assert!(
            times.len() == 4 && stamps.trim_start_matches('"').starts_with(&times[0]),
            "{times:?}"
        );
    }
}

#[test]
fn minutes_that_all_fall_in_one_step_are_refused() {
    let log = log("time", (0..20).map(|second| f64::from(second) / 60.0));
    assert_refused(1, &log, &plain(), "--time-unit");
    assert_eq!(steps(1, &log, &unit(TimeUnit::Min)), 20);
}

#[test]
fn a_title_or_another_column_of_times_shows_the_unit() {
    let beside = |heading, row: fn(u32) -> String| log(heading, (0..=120).map(row));
    let minutes =
        beside("time,logged", |it| format!("{it},2025-05-06 {:02}:{:02}:00", it / 60, it % 60));
    assert_eq!(steps(60, &minutes, &plain()), 121);
    let milliseconds =
        beside("time,elapsed_s", |it| format!("{},{}", 2 * it, f64::from(it) / 500.0));
    assert_eq!(steps(1, &milliseconds, &plain()), 1);
    let latencies = log("time,response_time_ms", ["0,12", "1,40", "2,9", "3,30", "4,16"]);
    assert_eq!(steps(1, &latencies, &plain()), 5);
    for title in ["Time unit:,ms", "# times in milliseconds"] {
        assert_eq!(
            steps(1, &format!("{title}\n{}", log("time", 0..=3000)), &plain()),
            4,
            "{title}"
        );
    }
    assert_eq!(steps(1, &format!("Time of day\n{}", log("time", 0..9)), &plain()), 9);
}

#[test]
fn a_change_of_the_clocks_shows_in_a_sparse_log_that_keeps_a_beat() {
    for clocks in ["00:10 01:30 02:50 03:10 04:30", "00:00 02:00 03:00 05:00 07:00"] {
        let log = log("time", clocks.split(' ').map(|clock| format!("2025-10-26 {clock}")));
        assert_refused(600, &log, &plain(), "--time-zone");
    }
}
