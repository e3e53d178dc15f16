//! `after` and `for`.

use super::{chances, read, trace};

fn machine(body: &str) -> String {
    format!(
        "component C(go: bool) {{ {body} hazard done = Done; }} command go: bool = false; part c = C(go);"
    )
}

/// The same waiting location as a primitive, as a composite, and beside another thread.
fn shapes(rules: &str) -> [String; 3] {
    [
        format!("start A; mode A {{ {rules} }} mode Done;"),
        format!("start A; mode A {{ start X; mode X {{ goto Y; }} mode Y; {rules} }} mode Done;"),
        format!("start A, Other; mode A {{ {rules} }} mode Other; mode Done;"),
    ]
    .map(|body| machine(&body))
}

#[test]
fn a_location_is_marked_for_exactly_n_steps() {
    for text in shapes("after 3 goto Done;") {
        assert_eq!(trace(&text, ",,,,"), "...##");
    }
    assert_eq!(trace(&shapes("after 1 goto Done;")[0], ",,"), ".##");
}

#[test]
fn each_delay_in_a_range_is_equally_likely() {
    for text in shapes("after 2..5 goto Done;") {
        assert_eq!(chances(&text, ",,,,,"), [0.0, 0.0, 0.25, 0.5, 0.75, 1.0]);
    }
}

#[test]
fn a_rule_stays_due_once_its_time_has_come() {
    for text in shapes("after 2 when go goto Done; after 5 goto Done @ 0.5;") {
        assert_eq!(trace(&text, "go,,,go,"), "....#");
        assert_eq!(chances(&text, ",,,,,,"), [0.0, 0.0, 0.0, 0.0, 0.0, 0.5, 0.75]);
    }
}

#[test]
fn entering_again_restarts_the_count() {
    for text in shapes("when go goto A; after 3 goto Done;") {
        assert_eq!(trace(&text, ",go,,go,,,,"), ".......#");
    }
    for text in shapes("when go goto A; after 1..2 goto Done;") {
        assert_eq!(chances(&text, "go,go,,,"), [0.0, 0.0, 0.0, 0.5, 1.0]);
    }
}

#[test]
fn a_composite_counts_however_it_is_entered_and_left() {
    let text = machine(
        "start Idle; mode Idle { when go goto Busy.X; } mode Done;
         mode Busy { after 3 goto Done; mode X { when go goto Idle; } }",
    );
    assert_eq!(trace(&text, "go,go,,,,go,,,,"), ".........#");
}

#[test]
fn a_delay_in_a_one_thread_part_adds_no_part() {
    let model = read(&shapes("after 4 goto Done;")[0]);
    assert_eq!(model.parts.len(), 1);
    assert_eq!(model.locations.iter().filter(|location| location.generated).count(), 4);
}

#[test]
fn a_condition_must_hold_without_a_break() {
    let text = "command go: bool = false; hazard long = go for 3;";
    assert_eq!(trace(text, "go,go,,go,go,go,go,,go"), ".....##..");
}

#[test]
fn durations_round_up_and_rates_compound() {
    let timed = |rules| format!("period 300 ms; {}", shapes(rules)[0]);
    assert_eq!(trace(&timed("after 2.1 s goto Done;"), ",,,,,,,"), ".......#");
    assert_eq!(trace(&timed("after 0.7s goto Done;"), ",,,"), "...#");
    let chance = chances(&timed("goto Done @ 100 per min;"), ",,")[2];
    assert!((chance - (1.0 - (-1.0f64).exp())).abs() < 1e-8);
}
