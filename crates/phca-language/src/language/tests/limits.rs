//! Large input is read, and input past a limit is refused, on a test thread's small stack.

use super::{read, refusal};

fn lines(count: usize, line: impl Fn(usize, usize) -> String) -> String {
    (0..count).map(|index| line(index, index + 1)).collect()
}

#[test]
fn long_chains_and_deep_nesting_are_read() {
    for connective in ["and", "or", "implies", "iff"] {
        let model = read(&format!(
            "observe a: bool; holds a{};",
            format!(" {connective} a").repeat(20_000)
        ));
        assert!(model.holds[0].condition.eval(&|_| 1, &|_| false));
    }
    let brackets =
        format!("observe a: bool; holds {}a{};", "(a or a and ".repeat(250), ")".repeat(250));
    assert_eq!(read(&brackets).holds[0].condition.variables(), [0]);
    let modes = format!(
        "component C() {{ {} {} }} part c = C();",
        "start A; mode A {".repeat(128),
        "}".repeat(128)
    );
    assert_eq!(read(&modes).locations.len(), 129);
    let parts = lines(127, |n, next| format!("component C{n}() {{ part p = C{next}(); }}"));
    assert_eq!(read(&format!("{parts} component C127() {{}} part p = C0();")).parts.len(), 128);
}

#[test]
fn input_past_a_limit_is_refused() {
    let doubling = lines(60, |n, next| {
        format!("component C{n}() {{ part a = C{next}(); part b = C{next}(); }}\n")
    });
    let lets = lines(60, |n, next| format!("let a{n} = a{next} or a{next};\n"));
    let calls = lines(60, |n, next| format!("procedure p{n} {{ call p{next}; call p{next}; }}\n"));
    for text in [
        format!("holds {}true{};", "(".repeat(20_000), ")".repeat(20_000)),
        format!("holds {}true;", "not ".repeat(20_000)),
        format!("holds {}true;", "if true then true else ".repeat(20_000)),
        format!("const a = {}1;", "- ".repeat(20_000)),
        format!("holds {}1{};", "a[".repeat(20_000), "]".repeat(20_000)),
        format!("component C() {{ {} }}", "mode A {".repeat(20_000)),
        format!("component C() {{ program {{ {} wait; }} }}", "always ".repeat(20_000)),
        lines(5000, |n, next| format!("const a{n} = a{next};\n")) + "const a5000 = 1;",
        lines(5000, |n, next| format!("component C{n}() {{ part p = C{next}(); }}\n")),
        format!("{doubling} component C60() {{}} part p = C0();"),
        format!("component C() {{ {lets} let a60 = true; }}"),
        format!("component C() {{ {calls} procedure p60 {{}} program {{ call p0; }} }}"),
        format!("type T = {} last;", lines(70_000, |n, _| format!("v{n} |\n"))),
        "type T = 0..1000000;".into(),
        "var a[1..1e12]: bool;".into(),
        "component A() {} component B() { part a[1..999] = A(); } part b[1..999] = B();".into(),
        "holds true for 1e9;".into(),
    ] {
        let error = refusal(&text);
        assert!(error.contains("the limit is"), "{}", &error[..error.len().min(300)]);
    }
}
