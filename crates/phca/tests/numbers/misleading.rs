//! Models that once misled.

use crate::{Folder, column};

#[test]
fn a_reading_that_one_part_speaks_of_is_that_parts_own() {
    let model = "observe hot: bool;
        component Fan(hot: bool) { start Ok; mode Ok { holds not hot @ 0.99; goto Broken @ 1e-6; } fault Broken; }
        part fan = Fan(hot);";
    let log = column("hot", 200, |row| if row % 50 == 0 { "0" } else { "" }.into());
    assert_eq!(Folder::with(&[("m.phca", model), ("log.csv", &log)]).named("@m.phca").concat(), "");
}

#[test]
fn overlapping_windows_are_not_fresh_evidence() {
    let model = |memory: &str| {
        format!(
            "observe high: bool from mean(\"x\", 20) bands [1]{memory};
             component Part(out high: bool) {{ start Ok;
               mode Ok {{ holds not high @ 0.95; goto Failed @ 1e-6; }} fault Failed {{ holds high @ 0.95; }} }}
             part p = Part(high);"
        )
    };
    let log = column("x", 400, |row| if row == 50 || row >= 200 { "100" } else { "0" }.into());
    let folder =
        Folder::with(&[("m.phca", &model("")), ("n.phca", &model(" memory 1")), ("log.csv", &log)]);
    let named = folder.named("@m.phca");
    assert_eq!((&*named[..200].concat(), &*named[399]), ("", "p.Failed"));
    assert_eq!(folder.named("@n.phca")[69], "p.Failed");
}

#[test]
fn a_table_gives_its_shares_and_check_points_to_it() {
    let model = |holds: &str| {
        format!(
            "type Level = low | mid | high; observe x: Level; component S(out x: Level) {{ {holds} }} part s = S(x);"
        )
    };
    let soft = model("holds x == low @ 0.7; holds x == mid @ 0.2; holds x == high @ 0.1;");
    let table = "holds x ~ {low: 0.7, mid: 0.2, high: 0.1};";
    let folder = Folder::with(&[("soft.phca", &soft), ("table.phca", &model(table))]);
    assert!(folder.run("check @soft.phca").stderr.contains(table));
    assert_eq!(folder.run("check @table.phca").stderr, "");
    let log = folder.run("simulate @table.phca --steps 10000").success();
    for (value, share) in [("low", 0.7), ("mid", 0.2), ("high", 0.1)] {
        assert!((log.matches(value).count() as f64 / 1e4 - share).abs() < 0.015, "{value}");
    }
}

#[test]
fn a_vague_mode_is_named_and_so_are_the_readings_that_count_against_it() {
    let model = "type Drive = shut | part_way | wide; command cmd: Drive = part_way; observe warm: bool;
        component Valve(cmd: Drive, out warm: bool) { start Ok;
          mode Ok { holds cmd == shut implies not warm; holds cmd == wide implies warm; goto StuckShut @ 1e-7; }
          fault StuckShut { holds not warm; } }
        part valve = Valve(cmd, warm);";
    let folder =
        Folder::with(&[("m.phca", model), ("log.csv", &column("warm", 40, |_| "0".into()))]);
    let warning = folder.run("check @m.phca").stderr;
    assert!(
        warning.contains("`valve.Ok` is vague: it leaves `warm` open when cmd is part_way"),
        "{warning}"
    );
    assert!(folder.run("explain @m.phca @log.csv").success().contains("warm = false"));
}

#[test]
fn analyze_finds_what_shows_only_by_degrees() {
    let model = "observe low: bool; observe heat: number;
        component Engine(out low: bool, out heat: number) { start Ok;
          holds low ~ if Failed then {true: 0.75} else {true: 0.25};
          holds heat ~ normal(if Hot then 1 else 0, 1);
          mode Ok { goto Failed @ 1e-5 | Hot @ 1e-5 | Dented @ 1e-5; } fault Failed; fault Hot; fault Dented; }
        part engine = Engine(low, heat);";
    let analysis = Folder::with(&[("m.phca", model)]).json("analyze @m.phca");
    let faults = analysis["faults"].as_array().unwrap();
    let detections: Vec<_> =
        faults.iter().map(|fault| fault["detection"].as_str().unwrap()).collect();
    assert_eq!(detections, ["detectable", "detectable", "undetectable"]);
    assert!(faults[1]["delay"][0].as_u64() > Some(3), "{analysis}");
}

#[test]
fn analyze_groups_faults_whose_densities_are_nearly_the_same() {
    let model = "observe load: number; observe heat: number;
        component Engine(load: number, out heat: number) { start Ok;
          mode Ok { holds heat ~ normal(load, 1); goto A @ 1e-5 | B @ 1e-5 | C @ 1e-5 | Slight @ 1e-5; }
          fault A { holds heat ~ normal(load + 5, 1); } fault B { holds heat ~ normal(5.01 + load, 1.01); }
          fault C { holds heat ~ normal(load + 6, 1); } fault Slight { holds heat ~ normal(load + 0.01, 1); } }
        part engine = Engine(load, heat);";
    let analysis = Folder::with(&[("m.phca", model)]).json("analyze @m.phca");
    let group = serde_json::json!([{"faults": ["engine.A", "engine.B"], "basis": "sampled"}]);
    assert_eq!(analysis["indistinguishable"], group);
    assert_eq!(analysis["faults"][3]["detection"], "undetectable");
}
