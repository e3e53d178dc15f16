//! Checkpoints that a release wrote go on in every later one, and outlast edits to their model.

use std::fs;

use phca::Report;
use phca::store::checkpoint::{Checkpoint, Fingerprint};

use crate::common::{Run, case, phca, phca_reading};
use crate::{sample, scratch};

/// A run that is cut in two.
struct Broken {
    name: &'static str,
    model: String,
    /// The command and its options.
    options: &'static [&'static str],
    header: String,
    before: String,
    after: String,
}

/// One run for each form of saved state. A short one is cut halfway. A long one repeats its log's
/// last row until the first rows are forgotten, is cut, and then has the log again.
fn runs() -> Vec<Broken> {
    let files = |stem: String| ["phca", "csv"].map(|extension| format!("{stem}.{extension}"));
    let (camera, feeders) = (files(case("camera")), files(sample("feeders")));
    let (gates, lamp) =
        (files(sample("gates")), ["../livingstone/lamp.xmpl", "lamp.csv"].map(sample));
    let runs: [(_, _, &[&str], _); 16] = [
        ("exhaustive", &camera, &["track", "--order", "history"], 0),
        ("pruned", &camera, &["track", "--keep", "4", "--horizon", "1"], 0),
        ("listed", &camera, &["belief", "--keep", "4"], 0),
        ("rivals", &feeders, &["track", "--order", "history"], 0),
        ("sums", &feeders, &["belief"], 0),
        ("search", &gates, &["track", "--order", "history"], 0),
        ("ranked", &lamp, &["track", "--order", "history"], 0),
        ("long-exhaustive", &camera, &["track", "--order", "history"], 2100),
        ("long-exact-sums", &camera, &["belief", "--alert", "sensor.Broken:0.5"], 2100),
        ("long-rivals", &feeders, &["track", "--order", "history"], 2100),
        ("long-sums", &feeders, &["belief"], 2100),
        ("long-horizon", &feeders, &["track", "--horizon", "4"], 40),
        ("long-search", &gates, &["track", "--order", "history"], 500),
        ("long-origins", &gates, &["track", "--keep", "8", "--horizon", "1"], 5),
        ("long-ranked", &lamp, &["track", "--order", "history"], 2050),
        ("held", &files(sample("tank")), &["track", "--order", "history"], 0),
    ];
    let broken = |(name, [model, log], options, repeats): (_, &[String; 2], _, usize)| {
        let log = fs::read_to_string(log).unwrap();
        let (header, rows) = log.split_at(log.find('\n').unwrap() + 1);
        let lines: Vec<&str> = rows.split_inclusive('\n').collect();
        let (first, second) = lines.split_at(lines.len().div_ceil(2));
        let (before, after) = match repeats {
            0 => (first.concat(), second.concat()),
            _ => (rows.to_owned() + &lines[lines.len() - 1].repeat(repeats), rows.into()),
        };
        Broken { name, model: model.clone(), options, header: header.into(), before, after }
    };
    runs.into_iter().map(broken).collect()
}

fn named(name: &str) -> Broken {
    runs().into_iter().find(|run| run.name == name).unwrap()
}

impl Broken {
    fn run(&self, more: &[&str], rows: &[&str]) -> Run {
        let input = [&self.model[..], "-", "--format", "json", "--report", "every"];
        phca_reading(
            &[self.options, &input, more].concat(),
            &(self.header.clone() + &rows.concat()),
        )
    }

    fn save(&self, state: &str) {
        self.run(&["--checkpoint", state], &[&self.before]).success();
    }

    fn resume(&self, state: &str) -> Run {
        self.run(&["--resume", state, "--new-rows"], &[&self.after])
    }

    /// Each resumed report, with the unbroken run's.
    fn pairs(&self, state: &str) -> Vec<(Report, Report)> {
        let mut unbroken = self.run(&[], &[&self.before, &self.after]).reports();
        let resumed = self.resume(state).reports();
        assert!(resumed.len() >= self.after.lines().count(), "{}", self.name);
        let unbroken = unbroken.split_off(unbroken.len() - resumed.len());
        resumed.into_iter().zip(unbroken).collect()
    }

    /// Every later report has the unbroken run's leader with its dates, and its rivals' weights.
    fn assert_goes_on(&self, state: &str) {
        for (ours, theirs) in self.pairs(state) {
            let context = format!("{state}\n{ours:?}\n{theirs:?}");
            let heading = |report: &Report| (report.step, report.status, report.alerts.len());
            assert_eq!(heading(&ours), heading(&theirs), "{context}");
            assert!(theirs.exact || !ours.exact, "{context}");
            let [leader, wanted] = [&ours, &theirs].map(|report| &report.estimates[0]);
            assert!(leader.faults == wanted.faults || theirs.ambiguity.is_some(), "{context}");
            assert_eq!(ours.estimates.len(), theirs.estimates.len(), "{context}");
            for (ours, wanted) in ours.estimates.iter().zip(&theirs.estimates) {
                let error = match ours.log_weight.zip(wanted.log_weight) {
                    Some((ours, theirs)) => ours - theirs,
                    None => ours.probability.unwrap() - wanted.probability.unwrap(),
                };
                let is_exact = theirs.exact || wanted.log_weight.is_some();
                assert!(error.abs() < if is_exact { 1e-6 } else { 0.01 }, "{context}");
            }
        }
    }
}

/// Never make a released format's samples again: users have checkpoints like them. `BLESS=1`
/// writes those of the present format that are missing.
#[test]
fn stored_checkpoints_still_resume() {
    for run in runs() {
        let [first, second] =
            [1, 2].map(|n| sample(&format!("checkpoints/{}-{n}.state", run.name)));
        if std::env::var_os("BLESS").is_some() && !fs::exists(&second).unwrap() {
            run.save(&second);
            strip_cache(&run, &second);
        }
        run.assert_goes_on(&first);
        run.assert_goes_on(&second);
    }
}

/// Leaves of a checkpoint what a later release will read.
fn strip_cache(run: &Broken, state: &str) {
    let model = phca::store::read_model(&run.model).unwrap();
    let mut checkpoint = Checkpoint::read_for(state.as_ref(), &model).unwrap();
    checkpoint.estimator = phca::internal::without_cache(&checkpoint.estimator).unwrap();
    checkpoint.write(state.as_ref(), Fingerprint::of(&model)).unwrap();
}

#[test]
fn a_checkpoint_gives_the_same_digits_with_its_cache_and_the_same_diagnosis_without() {
    for run in runs() {
        let (_folder, state) = scratch(run.name);
        run.save(&state);
        run.pairs(&state)
            .iter()
            .for_each(|(ours, theirs)| assert_eq!(ours, theirs, "{}", run.name));
        strip_cache(&run, &state);
        run.assert_goes_on(&state);
    }
}

#[test]
fn any_method_resumes_what_another_wrote() {
    let methods: [&[&str]; 5] = [
        &["track"],
        &["track", "--distinct", "trajectories"],
        &["track", "--keep", "8", "--horizon", "1"],
        &["belief"],
        &["belief", "--keep", "50"],
    ];
    for name in ["listed", "long-exhaustive", "long-horizon", "long-origins"] {
        for (options, format) in methods.into_iter().flat_map(|one| [(one, 1), (one, 2)]) {
            let run = Broken { options, ..named(name) };
            let state = sample(&format!("checkpoints/{name}-{format}.state"));
            let (ours, theirs) = run.pairs(&state).pop().unwrap();
            let faults = |report: &Report| -> Vec<String> {
                report.estimates[0].faults.iter().map(|fault| fault.location.clone()).collect()
            };
            assert_eq!(
                (ours.step, ours.status),
                (theirs.step, theirs.status),
                "{state} {options:?}"
            );
            // One of the gates is bad, and all are equally likely.
            match name {
                "long-origins" => assert_eq!(faults(&ours).len(), 1, "{state} {options:?}"),
                _ => assert_eq!(faults(&ours), faults(&theirs), "{state} {options:?}"),
            }
        }
    }
}

/// Resumes a stored checkpoint under an edited copy of its model.
fn resume_edited(name: &str, format: u32, edit: impl Fn(&str) -> String) -> Run {
    let (run, (_folder, model)) = (named(name), scratch("edited.phca"));
    let text = fs::read_to_string(&run.model).unwrap();
    assert_ne!(edit(&text), text);
    fs::write(&model, edit(&text)).unwrap();
    Broken { model, ..run }.resume(&sample(&format!("checkpoints/{name}-{format}.state")))
}

#[test]
fn a_comment_or_a_reformatting_changes_nothing() {
    let edit =
        |text: &str| format!("// Reviewed.\n\n{}", text.replace("  ", "\t").replace("; ", ";\n"));
    for format in [1, 2] {
        let state = sample(&format!("checkpoints/long-exhaustive-{format}.state"));
        let plain = named("long-exhaustive").resume(&state);
        let edited = resume_edited("long-exhaustive", format, edit);
        assert_eq!(edited.stderr, plain.stderr);
        assert_eq!(edited.stderr.is_empty(), format == 2, "{}", edited.stderr);
        assert_eq!(edited.success(), plain.success());
    }
}

#[test]
fn parts_may_be_declared_in_another_order() {
    let battery = "part battery = Battery(supply);\n";
    let edited = resume_edited("long-horizon", 2, |text| text.replace(battery, "") + battery);
    assert_eq!(edited.stderr, "");
    let plain = named("long-horizon").resume(&sample("checkpoints/long-horizon-2.state"));
    let [edited, plain] =
        [edited, plain].map(|run| run.reports().pop().unwrap().estimates.remove(0));
    assert_eq!((edited.marking, edited.faults), (plain.marking, plain.faults));
}

#[test]
fn changed_numbers_resume_with_a_note() {
    for (old, new) in [
        ("@ 0.001", "@ 0.002"),
        ("bands [1]", "bands [1.1]"),
        ("depth\", 3 s)", "depth\", 2 s)"),
        ("depth\", 3 s)", "depth\", 5 s)"),
        ("from 2 *", "from 2.5 *"),
    ] {
        let run = resume_edited("held", 2, |text| text.replace(old, new));
        assert!(run.stderr.contains("numbers have changed"), "{new}: {}", run.stderr);
        let last = run.reports().pop().unwrap();
        let fault = &last.estimates[0].faults[0];
        assert_eq!((last.step, &*fault.location), (11, "tank.Leaking"), "{new}");
        assert!(fault.since < Some(6), "{new}: {fault:?}");
    }
}

#[test]
fn a_changed_structure_is_refused_with_what_changed() {
    for (old, new, cause) in [
        ("fault Leaking", "fault Burst; fault Leaking", "added: location `tank.Burst`"),
        ("Leaking", "Holed", "removed: location `tank.Leaking`"),
        ("holds level == low", "holds level != high", "changed: location `tank.Leaking`"),
        ("median(", "mean(", "changed: signal `level`"),
        ("period 1 s", "period 0.5 s", "the period"),
    ] {
        let error = resume_edited("held", 2, |text| text.replace(old, new)).refusal();
        assert!(error.contains(cause) && error.contains("held-2.state"), "{error}");
    }
    let error =
        resume_edited("held", 1, |text| text.replace("fault L", "fault B; fault L")).refusal();
    assert!(error.contains("another model"), "{error}");
}

#[test]
fn a_checkpoint_of_a_later_format_is_refused() {
    let mut bytes = fs::read(sample("checkpoints/exhaustive-1.state")).unwrap();
    bytes.truncate(bytes.len() - 4);
    bytes[b"phca checkpoint\n".len()] = 100;
    bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
    let (_folder, state) = scratch("later.state");
    fs::write(&state, bytes).unwrap();
    let error =
        phca(&["track", &case("camera.phca"), &case("camera.csv"), "--resume", &state]).refusal();
    assert!(error.contains("needs a newer phca"), "{error}");
}
