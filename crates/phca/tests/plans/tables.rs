//! The compiled part of a plan: when it is used, and when it is passed over.

use std::fs;
use std::path::PathBuf;

use phca::simulation::{SimulationOptions, Simulator};
use phca::store::{self, plan};
use phca::{Belief, BeliefOptions, Estimator, Plan, Report, Row, TrackOptions, Tracker};

use crate::common::{case, project};
use crate::{Sections, camera_plan, sample};

/// Models that between them need every table.
fn models() -> Vec<Plan> {
    let examples = fs::read_dir(project("examples")).unwrap().map(|entry| entry.unwrap());
    let examples = examples.map(|entry| entry.path().join(entry.file_name()));
    let cases = fs::read_dir(case("")).unwrap().map(|entry| entry.unwrap().path());
    let mut paths: Vec<PathBuf> =
        examples.chain(cases).map(|path| path.with_extension("phca")).collect();
    paths.retain(|path| path.exists());
    paths.sort();
    paths.dedup();
    paths.extend(["format-1.phca", "gates.phca", "valves.phca"].map(|name| sample(name).into()));
    paths.push(project("crates/phca/tests/livingstone/lamp.xmpl"));
    paths.iter().map(|path| store::load(path, None).unwrap()).collect()
}

/// What `track` and `belief` end on.
fn reports(plan: &Plan, rows: &[Row]) -> [phca::Result<Report>; 2] {
    let run = |estimator: &mut dyn Estimator| {
        rows.iter().try_for_each(|row| estimator.step(row).map(drop))?;
        Ok(estimator.report())
    };
    [
        run(&mut Tracker::new(plan, TrackOptions::default()).unwrap()),
        run(&mut Belief::new(plan, BeliefOptions::default()).unwrap()),
    ]
}

#[test]
fn the_tables_change_only_with_their_version() {
    let mut hasher = crc32fast::Hasher::new();
    models().iter().for_each(|plan| hasher.update(&Sections::of(&plan::to_bytes(plan)).tables));
    let version = format!("{:08x}\n", hasher.finalize());
    let path = project("crates/phca/src/store/tables.version");
    if std::env::var_os("BLESS").is_some() {
        fs::write(&path, &version).unwrap();
    }
    let advice = "the compiler's output changed: run `BLESS=1 cargo test --test plans`";
    assert_eq!(fs::read_to_string(path).unwrap(), version, "{advice}");
}

#[test]
fn every_kind_of_model_survives_a_plan() {
    for plan in models() {
        let bytes = plan::to_bytes(&plan);
        let loaded = plan::from_bytes("plan", &bytes).unwrap();
        let name = &plan.model().sources[0].name;
        assert!(loaded.model() == plan.model(), "{name}");
        let mut simulator = Simulator::new(&plan, SimulationOptions::default()).unwrap();
        // A random run of a large model can have dozens of faults at once, which is slow.
        let steps = if plan.model().parts.len() > 30 { 0 } else { 4 };
        let rows: Vec<Row> = (0..steps).map_while(|_| simulator.step(None).ok().cloned()).collect();
        assert_eq!(reports(&loaded, &rows), reports(&plan, &rows), "{name}");
        assert!(plan::to_bytes(&plan) == bytes && plan::to_bytes(&loaded) == bytes, "{name}");
    }
}

#[test]
fn tables_are_loaded_only_by_their_own_compiler_and_for_their_own_model() {
    let horizon = |bytes: &[u8]| plan::from_bytes("plan", bytes).unwrap().default_horizon();
    let other = plan::to_bytes(&store::load(case("two-switches.phca"), None).unwrap());
    let (own, others) = (horizon(&camera_plan()), horizon(&other));
    assert_ne!(own, others);

    let mut mixed =
        Sections { tables: Sections::of(&other).tables, ..Sections::of(&camera_plan()) };
    assert_eq!(horizon(&mixed.bytes()), own);
    mixed.seal = crc32fast::hash(&[&mixed.model[..], &mixed.tables].concat()).to_le_bytes().into();
    assert_eq!(horizon(&mixed.bytes()), others, "the plan was compiled again");
    mixed.compiler[0] += 1;
    assert_eq!(horizon(&mixed.bytes()), own);
}

#[test]
fn an_edited_model_with_a_mended_checksum_runs_or_is_refused() {
    let good = plan::to_bytes(&store::load(sample("format-1.phca"), None).unwrap());
    let good = Sections::of(&good);
    // Small numbers are ids and counts.
    for place in (0..good.model.len()).filter(|&place| good.model[place] < 32) {
        for value in [0, 1, 2, 7, 100] {
            let mut edited = good.clone();
            edited.model[place] = value;
            match plan::from_bytes("plan", &edited.bytes()) {
                Ok(plan) => _ = reports(&plan, &vec![Row::new(plan.model()); 2]),
                Err(error) => assert!(error.to_string().starts_with("error"), "{error}"),
            }
        }
    }
}
