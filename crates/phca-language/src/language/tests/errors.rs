//! Each error names its cause.

use super::refusal;

const PRELUDE: &str = "type Power = zero | nominal; type Order = none | go;
component Lamp(feed: Power, out lit: bool) { start On; mode On { mode Dim; start Dim; } }
observe volts: Power; observe lit: bool; command order: Order = none; command push: bool = false;
";

/// A faulty line, then after `=>` some of what its error says.
const CASES: &str = "
holds volt == zero; => did you mean `volts`?
holds volts == nominl; => did you mean `nominal`?
var x: Powr; => unknown type `Powr`
part p = Lmp(volts, lit); => did you mean `Lamp`?
part p = Lamp(volts, lit); holds p.On.Dum; => did you mean `Dim`?
part p = Lamp(vots, lit); => unknown variable `vots`
component C() { holds lit; } => only through a port
component C() { start A.B; mode A { mode B; } goto B; } => did you mean `A.B`?
scoring best; => unknown scoring
scoring rank; scoring rank; => duplicate `scoring`
type Power = a; => duplicate type
type bool = a; => built in
type T = a | a; => duplicate value
var lit: bool; => duplicate name
part lit = Lamp(volts, lit); => duplicate name
component Lamp() {} => duplicate component
component C(a: bool, a: bool) {} => duplicate name
component C(a: bool) { var a: bool; } => duplicate name
component C() { start A; mode A; fault A; } => duplicate location
component D() {} component C() { start A; mode A; part A = D(); } => duplicate name
part p = Lamp(volts); => wrong number of arguments
part p = Lamp(volts, lit, lit); => wrong number of arguments
part p = Lamp(order, lit); => wrong type of argument
part p = Lamp(volts, not lit); => expected a variable
part p = Lamp(fed = volts, lit = lit); => did you mean `feed`?
part p = Lamp(volts, feed = volts); => duplicate argument
part p = Lamp(lit = lit, volts); => follows a named one
observe v: Power bands [1, 2]; => wrong number of bands
type T = a | b | c; observe v: T bands [2, 2]; => must rise
part p = Lamp(volts, push); => the command `push` is bound to the `out` port
component C(x: bool, v: Power) { part p = Lamp(v, x); } part c = C(push, volts); => the command `push`
command c: Order = zero; => a value of `Power`, not of `Order`
holds volts == order; => cannot compare `Power` with `Order`
holds volts in {go}; => mismatched types
holds lit == zero; => mismatched types
holds volts == true; => mismatched types
holds volts; => not a `bool`
observe zero: Power; holds volts == zero; => could be a variable or a value
component C(A: bool) { start A; mode A; holds A; } => could be a variable or a location
part p = Lamp(volts, lit); part q = Lamp(volts, lit); => two owners: `p` and `q`
let x = lit; part p = Lamp(volts, x); => two owners
holds lit @ 0; => outside (0, 1]
holds lit @ -0.5; => outside (0, 1]
observe x: bool noise 1.5; => outside (0, 1]
component C() { start A @ 0; mode A; } => outside (0, 1]
component C() { start A @ 0.6 | A @ 0.41; mode A; } => sum to 1.01
component C() { start A; mode A { start B; mode D; } mode B; } => outside its composite
component C() { start A; mode A { start A; } } => outside its composite
component C(v: Power) { var x: bool; part p = Lamp(v, x); start A; mode A { goto p.On; } } => in another part
component C() { start A; mode A { mode B; } } => no `start`
component C() { mode A; } => add `start A;`
component C() { part d = D(); } component D() { part c = C(); } => contains itself
var mode: bool; => reserved word
holds lit = true; => a comparison is written `==`
holds lit && lit; => write `and`
obsrve x: bool; => did you mean `observe`?
mode A; => belongs in a component
component C() { => never closed
holds lit => expected `;`
holds lit @ 1e999; => too large
import std.rely; => did you mean `relay`?
import \"other.phca\"; => cannot import
const a = b; const b = a; => defined by itself
let a = not a; => defined by itself
component C() { let a = not b; let b = a; } => defined by itself
hazard a = b; goal b = a; => defined by itself
command c: bool = false cost -1; => between 0 and a million
command c: bool = false cost {true: 1, true: 2}; => has a cost already
const a = 1 s + 2; => mismatched units
const a = 1 / 0; => division by zero
holds lit for 2 s; => needs a step period
period 2; => expected a duration
holds lit for 1.5; => must be whole
period 1 s; component C() { start A; mode A { after 2..5 s goto A; } } => give both ends a unit
component C() { start A; mode A { after 3..2 goto A; } } => runs backward
observe a[1..3]: bool; holds a[4]; => no element 4
observe a[1..3]: bool; holds a; => is an array
holds lit[1]; => not an array
type N = 0..3; store n: N = 4 next n; => 4 is not a value of `N`
component C() { program { call p; } procedure p { call p; } } => calls itself
component C() { program { call q; } } => unknown procedure
component C() { program { choose { 0.5: wait; 0.4: wait; } } } => must sum to 1
component C() { program { always { parallel { wait; wait; } wait; } } } => copies overlap
";

#[test]
fn each_error_gives_its_line_and_cause_once() {
    for case in CASES.trim().lines() {
        let (line, cause) = case.split_once(" => ").unwrap();
        let error = refusal(&format!("{PRELUDE}{line}"));
        assert!(error.contains(cause) && error.contains("test.phca:4:"), "{case}\n{error}");
        assert!(error.contains(line), "{case}\n{error}");
        assert_eq!(error.matches("error: ").count(), 1, "{case}\n{error}");
    }
}

#[test]
fn several_errors_come_in_one_run_and_once_for_all_parts() {
    let meaning = "component C() { holds a and b; }\npart p = C();\npart q = C();\nvar v: T;";
    assert_eq!(refusal(meaning).matches("error: ").count(), 3);
    let syntax = "type T = ;\ncomponent C() {\n holds x in {a b};\n goto ;\n}\nvar v: T\nvar w T;";
    assert_eq!(refusal(syntax).matches("error: ").count(), 5);
}
