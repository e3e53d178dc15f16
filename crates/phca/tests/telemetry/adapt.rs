//! The model of NASA's ADAPT testbed, on simulated and on recorded runs.

use std::collections::BTreeSet;

use crate::common::{phca_reading, project, shared};

/// The hardware that the leader names in each report.
fn blamed(log: &str) -> Vec<BTreeSet<String>> {
    let model = project("examples/adapt/adapt.phca");
    let arguments = ["track", model.to_str().unwrap(), "-", "--format", "json"];
    let part = |fault: &phca::Fault| fault.location.split(['.', '_']).next().unwrap().to_owned();
    let reports = phca_reading(&arguments, log).reports();
    assert!(reports.iter().all(|report| report.status == phca::Status::Explained));
    reports.iter().map(|report| report.estimates[0].faults.iter().map(part).collect()).collect()
}

fn text(path: std::path::PathBuf) -> String {
    std::fs::read_to_string(path).unwrap()
}

#[test]
fn power_tells_a_stuck_relay_from_its_stuck_sensor() {
    for (log, part) in [("relay-stuck", "EY172"), ("position-sensor-stuck", "ESH172")] {
        let last = blamed(&text(project(&format!("examples/adapt/{log}.csv")))).pop().unwrap();
        assert_eq!(Vec::from_iter(last), [part]);
    }
}

#[test]
#[ignore = "needs ../shared"]
fn the_recorded_faults_are_named_and_no_others() {
    let record = text(shared("adapt/faults.csv")).replace(",Hardware,", ",INV1,");
    let faults: Vec<Vec<_>> =
        record.lines().skip(1).map(|line| line.split(',').collect()).collect();
    let mut missed = Vec::new();
    for faults in faults.chunk_by(|a, b| a[0] == b[0]) {
        let run = faults[0][0];
        let mut found = blamed(&text(shared(&format!("adapt/run{run}.csv")))).pop().unwrap();
        missed.extend(faults.iter().filter(|fault| !found.remove(fault[2])).map(|f| (run, f[2])));
        // NASA's record leaves these out, but the runs show them.
        found.retain(|part| {
            !matches!((run, &**part), ("304" | "305" | "306", "LT500") | ("304", "EY273"))
        });
        assert!(found.is_empty(), "run {run} blames {found:?}");
    }
    // That sensor sticks at 0 as its fan stops.
    assert_eq!(missed, [("441", "ST515")]);
}

#[test]
#[ignore = "needs ../shared"]
fn a_long_healthy_run_blames_nothing() {
    let run = text(shared("adapt/run311.csv"));
    let (header, rows) = run.split_once('\n').unwrap();
    let rows: Vec<_> = rows.lines().take(107).collect();
    let extended = rows.iter().chain(rows[82..].iter().cycle()).take(10_000);
    let log = extended.fold(format!("{header}\n"), |log, row| log + row + "\n");
    assert!(blamed(&log).iter().all(BTreeSet::is_empty));
}

#[test]
#[ignore = "needs ../shared"]
fn a_lasting_offset_keeps_its_blame_and_a_dropout_gets_none() {
    let run = text(shared("adapt/run311.csv"));
    let rows: Vec<Vec<&str>> =
        run.lines().take(108).map(|line| line.split(',').collect()).collect();
    let column = |name| rows[0].iter().position(|own| *own == name).unwrap();
    let (first_sensor, ammeter) = (column("E135"), column("IT140"));
    let mut log = rows[0].join(",") + "\n";
    for (step, row) in rows[1..].iter().chain(rows[83..].iter().cycle()).take(2400).enumerate() {
        let cell = |(at, cell): (usize, &&str)| match step {
            200..220 if at >= first_sensor => "0".into(),
            400.. if at == ammeter => (0.85 * cell.parse::<f64>().unwrap()).to_string(),
            _ => cell.to_string(),
        };
        log += &(row.iter().enumerate().map(cell).collect::<Vec<_>>().join(",") + "\n");
    }
    let blamed: Vec<_> = blamed(&log).into_iter().map(Vec::from_iter).collect();
    assert_eq!(blamed, [vec![], vec!["IT140"], vec!["IT140"]]);
}

#[test]
#[ignore = "needs ../shared"]
fn thermometers_that_jump_together_are_not_blamed_and_a_dead_voltmeter_is_blamed_alone() {
    let run = text(shared("adapt/run450.csv"));
    let rows: Vec<Vec<&str>> = run.lines().take(86).map(|line| line.split(',').collect()).collect();
    let voltmeter = rows[0].iter().position(|name| *name == "E340").unwrap();
    let mut log = rows[0].join(",") + "\n";
    // Each turn of the loop takes three warming bulbs back to where they were.
    for (step, row) in rows[1..].iter().chain(rows[45..].iter().cycle()).take(400).enumerate() {
        let mut row = row.clone();
        row[voltmeter] = if step < 300 { row[voltmeter] } else { "0" };
        log += &(row.join(",") + "\n");
    }
    let ever: BTreeSet<_> = blamed(&log).into_iter().flatten().collect();
    assert_eq!(Vec::from_iter(ever), ["E340"]);
}
