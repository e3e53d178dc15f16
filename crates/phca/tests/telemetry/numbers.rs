//! Bands and derived signals.

use crate::rows;

/// The rows of a one-column log.
fn over(model: &str, numbers: &str) -> String {
    rows(model, &format!("x\n{}\n", numbers.replace(' ', "\n"))).join(", ")
}

#[test]
fn bands_may_repeat_a_value() {
    let model = "observe x: bool bands [20, 28] as [false, true, false];";
    assert_eq!(over(model, "19 20 27.9 28"), "false, true, true, false");
}

#[test]
fn hysteresis_keeps_a_number_near_a_threshold_in_its_band() {
    let model = "type L = a | b | c; observe x: L bands [10, 20] hysteresis 1;";
    assert_eq!(over(model, "9.9 10.9 11 9 NaN 8.9 20.5 25 19.5"), "a, a, b, b, -, a, b, c, c");
}

#[test]
fn one_column_feeds_several_signals() {
    let model =
        "type L = low | high; observe x: L bands [5]; observe over: bool from x bands [30];";
    assert_eq!(over(model, "9 31 low"), "high false, high true, low -");
}

#[test]
fn formulas_give_the_right_numbers() {
    for (formula, wanted) in [
        ("x - 2 * 3 + -1", 2.0),
        ("abs(1 - x) / 4", 2.0),
        ("min(x, 7, 8) + max(x, 1)", 16.0),
        ("middle(x, 2, 5)", 5.0),
        ("mean(x, 4)", 4.0),
        ("median(x, 4)", 3.0),
        ("median(x, 3)", 4.0),
        ("lowest(x, 3)", 2.0),
        ("highest(previous(x, 1), 3)", 4.0),
        ("spread(x, 4)", 8.0),
        ("jitter(x, 4)", 3.0),
        ("change(x, 3)", 8.0),
        ("slope(x, 2 s)", 4.4),
        ("x * gain", 18.0),
    ] {
        let model = format!(
            "period 0.5 s; const gain = 2; observe x: bool bands [0];
             observe y: bool from {formula} bands [{wanted} - 1e-9, {wanted} + 1e-9] as [false, true, false];"
        );
        assert!(over(&model, "1 4 2 9").ends_with("true true"), "{formula}");
    }
}

#[test]
fn a_window_gives_nothing_until_it_is_full_or_when_its_column_is_empty() {
    let model = "observe x: bool from mean(x, 2) bands [5];";
    assert_eq!(over(model, "9 0 NaN 9 true"), "-, false, -, true, true");
    assert_eq!(over("observe y: bool from 1 / \"x\" bands [0];", "0 1"), "-, true");
}

#[test]
fn a_derived_signal_holds_its_columns() {
    let model = r#"observe up: bool from "a" - "b" bands [0] hold 1;"#;
    assert_eq!(rows(model, "a,b\n1,\n,2\n3,\n,\n"), ["-", "false", "true", "-"]);
}

#[test]
fn a_bad_declaration_is_refused() {
    let nested = format!("from {}x{} bands [0]", "(".repeat(100_000), ")".repeat(100_000));
    let long = format!("from x{} bands [0]", " + x".repeat(100_000));
    for (clauses, cause) in [
        ("from meen(x, 3) bands [0]", "did you mean `mean`"),
        ("from y bands [0]", "write \"y\""),
        ("from later bands [0]", "declared above"),
        ("from x + 1", "add `bands"),
        ("from 3 bands [0]", "reads no column"),
        ("from abs(x, x) bands [0]", "wrong number of arguments"),
        ("from slope(x, 1) bands [0]", "from 2 to 10000 steps"),
        ("bands [1, 2] as [true, false]", "wrong number of bands"),
        ("bands [1] hysteresis -1", "negative"),
        ("hold 2 s", "period"),
        (&nested, "nests too deeply"),
        (&long, "too long"),
    ] {
        let text = format!("observe x: bool {clauses}; observe later: bool;");
        let error = phca::language::parse("test.phca", &text).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}
