//! Checkpoints that a release wrote go on in every later one.

use std::fs;

use crate::common::{case, phca, phca_reading};
use crate::sample;

/// One run for each form of saved state: its name, its model and log, and its command and options.
fn runs() -> [(&'static str, [String; 2], &'static [&'static str]); 7] {
    let files = |stem: String| ["phca", "csv"].map(|extension| format!("{stem}.{extension}"));
    [
        ("exhaustive", files(case("camera")), &["track"]),
        ("pruned", files(case("camera")), &["track", "--keep", "4", "--horizon", "1"]),
        ("listed", files(case("camera")), &["belief", "--keep", "4"]),
        ("rivals", files(sample("feeders")), &["track"]),
        ("sums", files(sample("feeders")), &["belief"]),
        ("search", files(sample("gates")), &["track"]),
        ("ranked", ["../livingstone/lamp.xmpl", "lamp.csv"].map(sample), &["track"]),
    ]
}

/// Never make a released format's samples again: users have checkpoints like them. `BLESS=1`
/// writes those that are missing, halfway through their logs.
#[test]
fn checkpoints_of_the_first_format_still_resume() {
    for (name, [model, log], options) in runs() {
        let state = sample(&format!("checkpoints/{name}-1.state"));
        let log = fs::read_to_string(log).unwrap();
        let lines: Vec<&str> = log.split_inclusive('\n').collect();
        let (first, second) = lines.split_at(1 + lines.len() / 2);
        let command = [options, &[&model, "-", "--format", "json", "--report", "last"]].concat();
        if std::env::var_os("BLESS").is_some() && !fs::exists(&state).unwrap() {
            phca_reading(&[&command[..], &["--checkpoint", &state]].concat(), &first.concat())
                .success();
        }
        let rest = [&first[..1], second].concat().concat();
        let resumed =
            phca_reading(&[&command[..], &["--resume", &state, "--new-rows"]].concat(), &rest);
        let [resumed, unbroken] =
            [resumed, phca_reading(&command, &log)].map(|run| run.reports().remove(0));
        assert_eq!(resumed.step, unbroken.step, "{name}");
        let [resumed, unbroken] = [resumed, unbroken].map(|mut report| report.estimates.remove(0));
        assert_eq!(resumed.faults, unbroken.faults, "{name}");
        let [ours, theirs] =
            [resumed, unbroken].map(|leader| leader.log_weight.or(leader.probability).unwrap());
        assert!((ours - theirs).abs() < 1e-6, "{name}: {ours} is not {theirs}");
    }
}

#[test]
fn a_checkpoint_of_a_later_format_is_refused() {
    let mut bytes = fs::read(sample("checkpoints/exhaustive-1.state")).unwrap();
    bytes.truncate(bytes.len() - 4);
    bytes[b"phca checkpoint\n".len()] = 100;
    bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
    let (_folder, state) = crate::scratch("later.state");
    fs::write(&state, bytes).unwrap();
    let error =
        phca(&["track", &case("camera.phca"), &case("camera.csv"), "--resume", &state]).refusal();
    assert!(error.contains("needs a newer phca"), "{error}");
}
