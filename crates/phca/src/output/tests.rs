//! Text for reports that no small model gives.

use serde_json::json;

use super::{Format, Printer};
use crate::Report;

fn report(mut fields: serde_json::Value) -> Report {
    fields["status"] = "explained".into();
    fields["exact"] = true.into();
    serde_json::from_value(fields).unwrap()
}

fn estimate(log_weight: f64, faults: &[&str]) -> serde_json::Value {
    let faults: Vec<_> = faults.iter().map(|name| json!({"location": name, "since": 1})).collect();
    json!({"log_weight": log_weight, "marking": [], "faults": faults})
}

#[test]
fn tied_rivals_are_grouped() {
    let one_of = |a, b| json!({"one_of": [{"fault": a}, {"fault": b}]});
    let sets = json!({"all_of": [one_of("a", "b"), one_of("c", "d")]});
    let text = Printer::new(Format::Text).render(&report(json!({
        "step": 1,
        "estimates": [estimate(-1.0, &["a", "c"]), estimate(-1.0, &["b", "c"]), estimate(-2000.0, &[])],
        "ambiguity": {"count": "4", "complete": true, "sets": sets, "shares": {}},
    })));
    let wanted = "\
step 1: 2 faults
  fault    a  since step 1
  fault    c  since step 1
  tied     4 diagnoses are equally likely
           one of these 2: a, b
           and one of these 2: c, d
  rival    1:1.4e868  no fault
";
    assert_eq!(text, wanted);
}

#[test]
fn an_onset_keeps_its_time_however_old_it_grows() {
    let mut printer = Printer::new(Format::Text);
    for step in 0..100_000 {
        printer.stamp(&format!("{step}.5"));
        if step == 3 || step == 99_999 {
            let estimates = [estimate(0.0, &["a"])];
            let text = printer.render(&report(json!({"step": step, "estimates": estimates})));
            assert!(text.contains("since step 1 (t=1.5)"), "{text}");
        }
    }
}

#[test]
fn names_cannot_drive_a_terminal_or_forge_a_line() {
    let mut printer = Printer::new(Format::Text).log("a\nb");
    printer.stamp("\x1b[2J");
    let estimates = [estimate(0.0, &["\u{9b}31m\r"])];
    let text = printer.render(&report(json!({"step": 0, "estimates": estimates})));
    assert_eq!(text.chars().filter(|c| c.is_control()).collect::<String>(), "\n\n");
}
