//! A checkpoint of best histories, resumed by probability: with the log's old rows, and without.

use std::fs;

use phca::{Fault, Report};

use crate::common::{Run, phca_reading};
use crate::{sample, scratch};

/// Where `checkpoints/heaters-1.state` was saved, by `track` of release 0.1.0.
const CUT: usize = 2_200;
const END: usize = 2_220;

/// Both heaters are off until they are ordered on, and then neither warms. The first is ordered on
/// before the rows that a checkpoint holds, and the second after the cut.
fn log(steps: std::ops::Range<usize>) -> String {
    let order = |step, at| if step == at { "close" } else { "" };
    let row = |step| format!("{step},{},{},0,0\n", order(step, 700), order(step, CUT + 10));
    "time,order[1],order[2],shown[1],shown[2]\n".to_owned() + &steps.map(row).collect::<String>()
}

fn track(options: &[&str], steps: std::ops::Range<usize>) -> Run {
    let command = ["track", &sample("heaters.phca"), "-", "--format", "json"];
    phca_reading(&[&command, options].concat(), &log(steps))
}

fn last(run: Run) -> Report {
    run.reports().pop().unwrap()
}

/// Each fault of a finding, by name, with the step at which that was noticed.
fn suspects(report: &Report) -> Vec<(Fault, u64)> {
    let findings = report.findings.iter().flatten();
    let faults =
        findings.flat_map(|one| one.faults.iter().map(|fault| (fault.clone(), one.noticed)));
    let mut faults: Vec<_> = faults.collect();
    faults.sort_by(|a, b| a.0.location.cmp(&b.0.location));
    faults
}

/// A checkpoint of each format, and the folder that holds the second.
fn states() -> (tempfile::TempDir, [String; 2]) {
    let (folder, second) = scratch("heaters.state");
    track(&["--order", "history", "--checkpoint", &second], 0..CUT).success();
    (folder, [sample("checkpoints/heaters-1.state"), second])
}

#[test]
fn the_whole_log_gives_the_unbroken_report() {
    let ((_folder, states), unbroken) = (states(), last(track(&[], 0..END)));
    for state in states {
        let run = track(&["--resume", &state], 0..END);
        assert!(run.stderr.contains("tracked again"), "{}", run.stderr);
        let reports = run.reports();
        // The relay led until now, so the first row has news. No old row is reported again.
        assert_eq!((reports[0].step, reports.last()), (CUT as u64, Some(&unbroken)));
    }
    let histories = ["--order", "history"];
    let state = sample("checkpoints/heaters-1.state");
    let resumed = track(&[&histories[..], &["--resume", &state]].concat(), 0..END);
    assert_eq!(last(resumed), last(track(&histories, 0..END)));
}

#[test]
fn new_rows_alone_count_each_step_at_which_a_hidden_fault_could_have_begun() {
    let ((_folder, states), wanted) = (states(), suspects(&last(track(&[], 0..END))));
    assert_eq!(wanted.len(), 6);
    for state in states {
        let run = track(&["--resume", &state], CUT..END);
        assert!(run.stderr.contains("before step 1024 is estimated"), "{}", run.stderr);
        let report = last(run);
        assert!(!report.exact);
        let found = suspects(&report);
        assert_eq!(found.len(), wanted.len(), "{found:?}");
        for (ours, theirs) in found.iter().zip(&wanted) {
            let error = ours.0.probability.unwrap() - theirs.0.probability.unwrap();
            assert!(error.abs() < 0.01, "{ours:?} is not {theirs:?}");
            assert!(ours.0.since.unwrap().abs_diff(theirs.0.since.unwrap()) <= 1, "{ours:?}");
            assert_eq!((&ours.0.location, ours.1), (&theirs.0.location, theirs.1));
        }
    }
}

#[test]
fn a_log_that_began_after_step_0_is_not_taken_for_the_whole_run() {
    let (_folder, state) = scratch("rotated.state");
    let saving = ["--order", "history", "--checkpoint", &state, "--resume", &state];
    track(&saving, 0..1_000).success();
    track(&saving, 1_000..CUT).success();
    let run = track(&["--resume", &state], 1_000..END);
    assert!(!run.stderr.contains("tracked again"), "{}", run.stderr);
    let report = last(run);
    assert_eq!(report.step, END as u64 - 1);
    assert_eq!(report.estimates[0].faults[0].location, "heater[1].Burnt");
}

#[test]
fn a_log_that_ends_early_leaves_the_checkpoint_alone() {
    let ((_folder, state), old) = (scratch("old.state"), sample("checkpoints/heaters-1.state"));
    fs::copy(&old, &state).unwrap();
    let saving = ["--checkpoint", &state, "--resume", &state, "--checkpoint-every", "1"];
    assert!(track(&saving, 0..1_000).refusal().contains("ends before"));
    assert_eq!(fs::read(state).unwrap(), fs::read(old).unwrap());
}
