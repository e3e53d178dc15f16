//! Glue, parameters, arrays, stores and the standard library.

use super::{chances, read, trace};

const INPUTS: &str = "command a: bool = false; command b: bool = false;";

#[test]
fn arguments_may_be_computed_named_or_left_to_default() {
    let text = format!(
        "{INPUTS} type V = dead | weak | live;
         component Pass(v: V, out y: V, enable: bool = true) {{ holds y == if enable then v else dead; }}
         var x: V; var y: V;
         part p = Pass(if a then live else weak, x);
         part q = Pass(y = y, enable = a or b, v = x);
         let top: V = y + 1;
         hazard h = top > weak and y <= x;"
    );
    assert_eq!(trace(&text, ",a,b,a b"), ".###");
}

#[test]
fn a_condition_named_in_a_component_is_spelled_out() {
    let named = read(
        "component C(out y: bool) { let off = not y; holds off @ 0.9; } var y: bool; part c = C(y);",
    );
    let plain = read("component C(out y: bool) { holds not y @ 0.9; } var y: bool; part c = C(y);");
    assert_eq!(named.locations[0].holds[0].condition, plain.locations[0].holds[0].condition);
    assert_eq!(named.variables.len(), 1);
}

#[test]
fn parameters_set_rates_and_delays_for_each_part() {
    let text = |arguments| {
        format!(
            "const slow = 2 * quick; const quick = 1;
             component C(const delay, const p = 1 / delay) {{
               start A; mode A {{ after delay goto B @ p; }} fault B;
             }}
             part c = C({arguments}); hazard h = c.B;"
        )
    };
    assert_eq!(chances(&text("slow"), ",,,"), [0.0, 0.0, 0.5, 0.75]);
    assert_eq!(chances(&text("quick, p = 0"), ",,"), [0.0; 3]);
}

#[test]
fn arrays_make_chains() {
    let text = format!(
        "{INPUTS} component Delay(x: bool, out y: bool) {{ store held: bool = false next x; holds y == held; }}
         component Line(x: bool, const n) {{
           var v[1..n]: bool;
           part stage[i in 1..n] = Delay(if i == 1 then x else v[i - 1], v[i]);
           hazard late = any(i in 2..n: v[i]) and all(i in 1..0: false);
         }}
         part line = Line(a, 3);"
    );
    assert_eq!(trace(&text, "a,,,,"), "..##.");
    let model = read(&text);
    assert!(model.location("line.stage[2].held.true").is_some());
    assert!(model.parts.iter().all(|part| !part.generated));
}

#[test]
fn a_counter_stops_at_its_ends() {
    let text = format!(
        "{INPUTS} type Count = 1..3;
         store n: Count = 1 next if a then n + 1 else if b then n - 1 else n;
         hazard full = n >= 3;"
    );
    assert_eq!(trace(&text, "b,a,a,a,,b,a,"), "...###.#");
}

#[test]
fn the_library_powers_a_load() {
    let text = "import std.battery; import std.breaker; import std.relay; import std.sensor;
        command order: RelayOrder = none; command short: bool = false;
        var cell: bool; var fused: bool; var bus: bool; observe live: bool;
        part battery = Battery(cell, failure = 0);
        part breaker = Breaker(cell, fused, overload = short);
        part relay = Relay(fused, order, bus);
        part sensor = Sensor(bus, live, failure = 0);
        hazard on = live;";
    assert_eq!(trace(text, "order=close,order=open,order=close,short,"), ".#.#.");
}

#[test]
fn the_library_has_a_slow_valve_and_a_watchdog() {
    let valve = "import std.valve; command order: ValveOrder = none; var flow: bool;
        part valve = Valve(true, order, flow, travel = 2); hazard flowing = flow;";
    assert_eq!(trace(valve, "order=open,,,order=close,,,"), "...###.");
    let watchdog = "import std.watchdog; command kick: bool = false; var bark: bool;
        part dog = Watchdog(kick, bark, timeout = 3); hazard barking = bark;";
    assert_eq!(trace(watchdog, ",,kick,,,,,kick,"), "......##.");
}
