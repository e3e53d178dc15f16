//! Which column is the time, and how its stamps are read.

use phca::telemetry::{ReadOptions, TimeUnit};

use crate::{assert_refused, read, read_with, rows};

const LAMP: &str = "period 1 s; observe lit: bool;";
const HOURLY: &str = "period 3600 s; observe lit: bool;";
/// The rows of stamps that are 0, 1, 3 and 4 periods in.
const STEPS: [&str; 5] = ["false", "true", "-", "false", "true"];

/// A log of four stamps, which are given with `|` between them.
fn log(heading: &str, stamps: &str) -> String {
    let rows = stamps.split('|').enumerate().map(|(row, stamp)| format!("{stamp};{}\n", row % 2));
    format!("{heading};lit\n{}", rows.collect::<String>())
}

#[test]
fn dates_are_read_in_any_usual_form() {
    let clocks = [
        ["23:59:58", "23:59:59", "00:00:01", "00:00:02"],
        ["11:59:58 PM", "11:59:59 pm", "12:00:01\u{202f}AM", "12:00:02 AM"],
    ];
    for (first, second) in [
        ("2025-05-06 ", "2025-05-07 "),
        ("2025/5/6 ", "2025/5/7 "),
        ("5/16/2025 ", "5/17/2025 "),
        ("16/05/2025, ", "17/05/2025, "),
        ("5/6/2025 ", "5/7/2025 "),
        ("06/05/25 ", "07/05/25 "),
        ("25/05/06 ", "25/05/07 "),
        ("31-12-24 ", "01-01-25 "),
        ("6.5.25 ", "7.5.25 "),
        ("06-MAY-25 ", "07-MAY-25 "),
        ("30 September 2025 ", "1 October 2025 "),
        ("Tue, 06 May 2025 ", "Wed, 07 May 2025 "),
        ("Sep 30, 2025 @ ", "Oct 1, 2025 @ "),
        ("06/May/2025:", "07/May/2025:"),
        ("2024-366T", "2025-001T"),
        ("2025:126:", "2025:127:"),
        ("2025/012 ", "2025/013 "),
        ("", ""),
    ] {
        for ([a, b, c, d], zone) in clocks.iter().zip(["", " +0200"]).chain([(&clocks[0], " CEST")])
        {
            let stamps =
                format!("{first}{a}{zone}|{first}{b}{zone}|{second}{c}{zone}|{second}{d}{zone}");
            assert_eq!(rows(LAMP, &log("logged", &stamps)), STEPS, "{stamps}");
        }
    }
}

#[test]
fn the_time_is_found_by_its_name_or_its_contents() {
    for (heading, stamps) in [
        ("TimeUS", "5000000|6000000|8000000|9000000"),
        ("time_boot_ms", "500|1500|3500|4500"),
        ("Time (mS)", "500|1500|3500|4500"),
        ("Elapsed Time [min]", "0|0,016667|0,05|0,066667"),
        ("Zeit/s", "0|1|3|4"),
        ("millis", "0|1000|3000|4000"),
        (
            "%time",
            "1746522000000000000|1746522001000000000|1746522003000000000|1746522004000000000",
        ),
        ("x", "1746522000|1746522001|1746522003|1746522004"),
        ("timestamp", "1200000000|1201000000|1203000000|1204000000"),
        ("time", "20250506235958|20250506235959|20250507000001|20250507000002"),
        ("time", "23:59:58|23:59:59|1 day, 0:00:01|1 day, 0:00:02"),
        ("time", "99:59:58|99:59:59|100:00:01|100:00:02"),
        ("", "PT0S|PT1S|PT3S|PT4S"),
        ("time", "500 ms|1.5 s|3.5 s|4.5 s"),
        (
            "time",
            "Tue May  6 09:00:00 2025|Tue May  6 09:00:01 2025|Tue May  6 09:00:03 2025|Tue May  6 09:00:04 2025",
        ),
        ("time", "5/16/2025 23:59:59|5/17/2025|5/17/2025 0:00:02|5/17/2025 0:00:03"),
        (
            "T;Uhr;Tag",
            "21;23:59:58;6.5.2025|20;23:59:59;6.5.2025|22;00:00:01;7.5.2025|21;00:00:02;7.5.2025",
        ),
        ("header.stamp.sec;header.stamp.nanosec", "7;400000000|8;0|9;990000000|11;400000000"),
        (
            "Year;Month;Day;Hour;Minute;Second",
            "2025;5;6;9;0;58|2025;5;6;9;0;59|2025;5;6;9;1;1|2025;5;6;9;1;2",
        ),
        ("", "0.0|1.0|3.0|4.0"),
        ("MET", "001/23:59:58|001/23:59:59|002/00:00:01|002/00:00:02"),
        ("time", "Feb 28 23:59:58|Feb 28 23:59:59|Mar  1 00:00:01|Mar  1 00:00:02"),
        ("Date;Time", "20250506;090058|20250506;090059|20250506;090101|20250506;090102"),
        ("time", "2025-05-06_09-00-00|2025-05-06_09-00-01|2025-05-06_09-00-03|2025-05-06_09-00-04"),
        ("time (\u{fffd}s)", "0|1000000|3000000|4000000"),
        ("response_time;uptime", "9;0|2;1|7;3|1;4"),
    ] {
        assert_eq!(rows(LAMP, &log(heading, stamps)), STEPS, "{heading}: {stamps}");
    }
    for (heading, stamps) in
        [("Time (h)", "0|1|3|4"), ("time", "45783|45783.041667|45783.125|45783.166667")]
    {
        assert_eq!(rows(HOURLY, &log(heading, stamps)), STEPS, "{heading}");
    }
}

#[test]
fn a_row_under_the_header_gives_the_unit() {
    for units in ["ms,,", "Hours of testing,Lamp,Gain\n[ms],-,-", "ms,-,1", ",last,mean\nms,,"] {
        let log = format!("time,lit,gain\n{units}\n0,0\n1000,1\n3000,0\n4000,1\nEnd of data\n");
        assert_eq!(rows(LAMP, &log), STEPS, "{units}");
    }
}

#[test]
fn a_column_that_is_not_the_time_is_left_alone() {
    for (heading, stamps) in [
        ("n", "1|2|3|4"),
        ("cycle_time", "5|9|4|7"),
        ("T", "21|20|22|21"),
        ("version", "1.2.25|1.2.25|1.2.25|1.2.25"),
    ] {
        let reading = read(LAMP, &log(heading, stamps));
        assert_eq!(reading.rows.len(), 4, "{heading}");
        assert!(reading.notes.contains("each row is one period"), "{reading:?}");
    }
}

#[test]
fn what_could_be_read_in_two_ways_is_refused_until_an_option_says() {
    let plain = ReadOptions::default;
    let format = |format: &str| ReadOptions { time_format: Some(format.into()), ..plain() };
    let unit = |unit| ReadOptions { time_unit: Some(unit), ..plain() };
    let column = |name: &str| ReadOptions { time_column: Some(name.into()), ..plain() };
    for (model, heading, stamps, hint, options) in [
        (
            HOURLY,
            "time",
            "5/6/2025 9:00|5/6/2025 10:00|5/6/2025 12:00|5/6/2025 13:00",
            "--time-format",
            format("%d/%m/%Y"),
        ),
        (LAMP, "time", "00:59|01:00|01:02|01:03", "--time-format", format("%M:%S")),
        (
            LAMP,
            "logged_time",
            "0506 090000|0506 090001|0506 090003|0506 090004",
            "--time-format",
            format("%m%d %H%M%S"),
        ),
        (LAMP, "time", "0|1000|3000|4000", "--time-unit", unit(TimeUnit::Ms)),
        (LAMP, "timestamp", "0|1000|3000|4000", "--time-unit", unit(TimeUnit::Ms)),
        (LAMP, "timestamp", "5000000|5001000|5003000|5004000", "--time-unit", unit(TimeUnit::Ms)),
        (HOURLY, "time", "0|1|3|4", "--time-unit", unit(TimeUnit::H)),
        (LAMP, "x", "0|1|3|4", "--time-column", column("x")),
    ] {
        let log = log(heading, stamps);
        assert_refused(model, &log, &["a.csv:", hint]);
        assert_eq!(read_with(model, &[&log], &options).rows, STEPS, "{log}");
    }
    assert_refused(
        LAMP,
        &log("week;tow", "9;0.2|9;1.2|9;3.2|9;4.2|9;7.2"),
        &["`tow`", "--time-column"],
    );
    assert_refused(LAMP, &log("time", "638821188000000000|638821188010000000"), &["ticks"]);
    let countdown = log("time_left", "9|8|6|5");
    assert_refused(LAMP, &countdown, &["--no-time"]);
    assert_eq!(
        read_with(LAMP, &[&countdown], &ReadOptions { no_time: true, ..plain() }).rows.len(),
        4
    );
}

#[test]
fn a_time_with_a_thousands_mark_is_not_taken_for_a_fraction() {
    assert_refused(LAMP, "time_ms,lit\n0,1\n\"1,000\",1\n", &["a.csv:3", "two ways"]);
    assert_refused(LAMP, "time_ms;lit\n0;1,0\n1.000;1,0\n", &["a.csv:3", "two ways"]);
    assert_eq!(rows(LAMP, "\tlit\n09:00:00\t1\n09:00:02\t1\n").len(), 3);
}

#[test]
fn stamps_that_a_spreadsheet_has_cut_short_are_refused() {
    let stamps = [["5/16/2025 9:00"; 5], ["5/16/2025 9:01"; 5]].concat().join("|");
    assert_refused(LAMP, &log("time", &stamps), &["too coarse", "--no-time"]);
    assert_refused(LAMP, &log("time", &["1.74652E+09"; 9].join("|")), &["too coarse"]);
}

#[test]
fn a_file_is_searched_for_the_midnight_that_tells_day_from_month() {
    let stamp = |minute: usize| {
        format!("0{}/05/2025 {}:{:02}", 6 + minute / 1440, minute / 60 % 24, minute % 60)
    };
    let log = log("time", &(0..1500).map(stamp).collect::<Vec<_>>().join("|"));
    assert_eq!(rows("period 60 s; observe lit: bool;", &log).len(), 1500);
}

#[test]
fn a_runs_times_keep_one_unit_and_form() {
    for (heading, stamps, between) in [
        ("time_ms", "0|1000|3000|4000", "2000"),
        ("time", "1709294400000|1709294401000|1709294403000|1709294404000", "1709294402000"),
        ("time", "09:00:00|09:00:01|09:00:03|09:00:04", "09:00:02"),
        (
            "time",
            "0 days 00:00:00|0 days 00:00:01|0 days 00:00:03|0 days 00:00:04",
            "0 days 00:00:02",
        ),
        (
            "time",
            "16.05.2025 09:00:00|16.05.2025 09:00:01|16.05.2025 09:00:03|16.05.2025 09:00:04",
            "16.05.2025 09:00:02",
        ),
    ] {
        let mut times: Vec<_> = stamps.split('|').collect();
        times.insert(2, between);
        assert_eq!(read(LAMP, &log(heading, stamps)).times, times);
    }
    assert_eq!(read(LAMP, &log("time", "0,5|2,5")).times, ["0.5", "1.5", "2.5"]);
    let digits = read(LAMP, &log("time", "20250506090000|20250506090001"));
    assert_eq!(digits.times, ["2025-05-06T09:00:00Z", "2025-05-06T09:00:01Z"]);
    let files = ["time_ms,a\n0,1\n2000,1\n", "time,b\n1,1\n"];
    let merged = read_with("observe a: bool; observe b: bool;", &files, &ReadOptions::default());
    assert_eq!(merged.times, ["0", "1000", "2000"]);
}
