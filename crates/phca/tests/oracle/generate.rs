//! Seeded random models, as text.

use rand::seq::{IndexedRandom, SliceRandom};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

/// The kinds of model.
#[derive(Debug, Clone, Copy)]
pub enum Shape {
    /// A few parts that use the whole language: threads, nesting, soft constraints and `end`.
    Tangle,
    /// Several simple parts wired together, with rare faults that hide and mask each other.
    Plant,
    /// Parts that never change state, wired at random, with many faults at once.
    Still,
    /// One part with threads that end, escape, nest and are preempted.
    Threads,
    /// A plant with numeric readings, and a discrete one that has a memory.
    Gauged,
}

/// The model of this shape for this seed.
pub fn model(shape: Shape, seed: u64) -> String {
    let mut writer = Writer(Pcg64::seed_from_u64(seed));
    match shape {
        Shape::Tangle => writer.tangle(),
        Shape::Threads => writer.threads(),
        Shape::Plant => writer.plant(3..=5),
        Shape::Gauged => writer.gauged(),
        Shape::Still => crate::search::still(&mut writer.0),
    }
}

struct Writer(Pcg64);

/// What one component's text can refer to.
struct Scope {
    /// The paths of its locations, in preorder.
    paths: Vec<String>,
    /// The paths of the locations of the part inside it.
    inner: Vec<String>,
}

impl Writer {
    fn chance(&mut self, probability: f64) -> bool {
        self.0.random_bool(probability)
    }

    fn pick(&mut self, choices: &[impl ToString]) -> String {
        choices.choose(&mut self.0).unwrap().to_string()
    }

    fn probability(&mut self, range: std::ops::Range<f64>) -> String {
        format!("{:.4}", self.0.random_range(range))
    }

    fn noise(&mut self) -> String {
        if self.chance(0.3) {
            format!(" noise {}", self.probability(0.002..0.1))
        } else {
            "".into()
        }
    }

    fn threads(&mut self) -> String {
        let count = self.0.random_range(2..4);
        let names: Vec<String> = (0..count).map(|n| format!("T{n}")).collect();
        let mut run = match self.0.random_range(0..3) {
            0 => format!("start {};", names.join(", ")),
            1 => names.iter().map(|name| format!("start {name};")).collect(),
            _ => {
                names.iter().map(|name| format!("start {name}.A @ 0.7 | {name}.B @ 0.3;")).collect()
            }
        };
        run += &self.pick(&[
            "",
            "when order == go goto Run @ 0.6;",
            "when T0.B and T1.B goto Idle;",
            "goto Dead @ 0.01;",
        ]);
        for (n, name) in names.iter().enumerate() {
            let away =
                self.pick(&["A", "A", "A", "end", "Idle", "Run", "Run.Shared", "Run.T0.B", "Dead"]);
            let guard = self.pick(&["true", "order == go", "Run.T0.B", "not Run.T1", "y0"]);
            let (stay, flip) = (self.probability(0.1..0.6), self.probability(0.2..0.9));
            let inside = match n == 0 && self.chance(0.4) {
                true => "start P, Q; mode P { goto end @ 0.3; } mode Q { goto R @ 0.5; } fault R;",
                false => "",
            };
            run += &format!(
                "mode {name} {{ start A; mode A {{ holds y{n} @ 0.9; goto B @ {stay}; }}
                 {} B {{ holds not y{n} @ 0.8; when {guard} goto {away} @ {flip}; {inside} }} }}\n",
                self.pick(&["mode", "fault"]),
            );
        }
        let ports: Vec<String> = (0..count).map(|n| format!("y{n}")).collect();
        format!(
            "type Order = none | go; command order: Order = none;
             component Cpu(order: Order, {}) {{ start {};
               mode Run {{ {run} mode Shared {{ goto end @ 0.5; }} }}
               mode Idle {{ when order == go goto {}; }} fault Dead {{ goto end @ 0.1; }} }}
             {} part cpu = Cpu(order, {});",
            ports.iter().map(|port| format!("out {port}: bool")).collect::<Vec<_>>().join(", "),
            self.pick(&["Run", "Run @ 0.6 | Idle @ 0.4"]),
            self.pick(&["Run", "Run", "Run.T1"]),
            ports.iter().map(|port| format!("observe {port}: bool;")).collect::<String>(),
            ports.join(", "),
        )
    }

    fn tangle(&mut self) -> String {
        let mut text = String::from("type Order = none | go;\ntype Level = a | b | c;\n");
        let nested = self.chance(0.35);
        let inner = if nested { self.component(&mut text, "Inner", 2, &[]) } else { vec![] };
        let size = self.0.random_range(2..if nested { 4 } else { 6 });
        let first = self.component(&mut text, "First", size, &inner);
        let size = self.0.random_range(2..if nested { 4 } else { 7 });
        let second = self.component(&mut text, "Second", size, &[]);
        let between = if self.chance(0.3) { "observe" } else { "var" };
        text += &format!(
            "command order: Order = none;\nobserve given: Level{};\n{between} between: Level;\n\
             observe seen: Level{};\npart first = First(order, given, {}, between);\n\
             part second = Second(order, between, given, seen);\n",
            self.noise(),
            self.noise(),
            self.pick(&["seen", "given"]),
        );
        if self.chance(0.25) {
            let (one, other) = (self.pick(&first), self.pick(&second));
            let softness = self.pick(&["", " @ 0.8"]);
            text += &format!("holds first.{one} and second.{other} implies seen != a{softness};\n");
        }
        text
    }

    /// Writes a component that reads `x`, guards on `w` too, and owns `y`. Gives its paths.
    fn component(
        &mut self,
        text: &mut String,
        name: &str,
        size: usize,
        inner: &[String],
    ) -> Vec<String> {
        let mut paths: Vec<String> = Vec::new();
        for index in 0..size {
            let parent = paths.choose(&mut self.0).filter(|path| path.matches('.').count() < 2);
            let parent = parent.cloned().filter(|_| index > 1 && self.0.random_bool(0.65));
            paths.push(parent.map_or(format!("L{index}"), |parent| format!("{parent}.L{index}")));
        }
        paths.sort();
        let scope =
            Scope { paths, inner: inner.iter().map(|path| format!("inner.{path}")).collect() };
        *text += &format!("component {name}(o: Order, x: Level, w: Level, out y: Level) {{\n");
        if !inner.is_empty() {
            *text += "  var z: Level;\n  part inner = Inner(o, x, w, z);\n";
        }
        self.body(text, &scope, "", 1);
        *text += "}\n";
        scope.paths
    }

    /// Writes the inside of the location whose path, with its last dot, is `prefix`.
    fn body(&mut self, text: &mut String, scope: &Scope, prefix: &str, depth: usize) {
        let inside: Vec<_> =
            scope.paths.iter().filter(|p| p.starts_with(prefix)).cloned().collect();
        let mut lines = Vec::new();
        if !inside.is_empty() {
            let threads = if self.chance(0.3) { 2 } else { 1 };
            lines.extend((0..threads).map(|_| format!("start {}", self.draw(&inside, false))));
        }
        let busy = if prefix.is_empty() { 0.1 } else { 0.65 };
        for chance in [busy, 0.08] {
            if self.chance(chance) {
                lines.push(format!("holds {}", self.holds(scope)));
            }
        }
        for chance in [busy + 0.1, busy / 1.5] {
            if self.chance(chance) {
                let guard = format!("when {} ", self.guard(scope, 2));
                let guard = if self.chance(0.7) { guard } else { String::new() };
                lines.push(format!("{guard}goto {}", self.draw(&scope.paths, true)));
            }
        }
        let indent = "  ".repeat(depth);
        text.extend(lines.iter().map(|line| format!("{indent}{line};\n")));
        for path in inside.iter().filter(|path| !path[prefix.len()..].contains('.')) {
            let kind = if self.chance(0.35) { "fault" } else { "mode" };
            *text += &format!("{indent}{kind} {} {{\n", &path[prefix.len()..]);
            self.body(text, scope, &format!("{path}."), depth + 1);
            *text += &format!("{indent}}}\n");
        }
    }

    fn draw(&mut self, targets: &[String], may_end: bool) -> String {
        let mut outcome = || match self.0.random_range(0..12) {
            0 if may_end => "end".to_string(),
            1 | 2 => targets.sample(&mut self.0, 2).cloned().collect::<Vec<_>>().join(", "),
            _ => self.pick(targets),
        };
        let (one, other) = (outcome(), outcome());
        let share = self.0.random_range(500..990);
        match self.0.random_range(0..6) {
            0 | 1 => one,
            2 => format!("{one} @ {}", self.probability(0.001..0.9)),
            3 => format!("{one} @ 0.{share} | {other} @ 0.{:03}", 1000 - share),
            _ => {
                let (likely, rare) = (self.probability(0.1..0.7), self.probability(0.001..0.3));
                format!("{one} @ {likely} | {other} @ {rare}")
            }
        }
    }

    fn holds(&mut self, scope: &Scope) -> String {
        let input = if scope.inner.is_empty() { "x" } else { "z" };
        let value = self.pick(&["a", "b", "c"]);
        let condition = match self.0.random_range(0..9) {
            0 => format!("y == {value}"),
            1 => format!("y != {value}"),
            2 => format!("y == {input}"),
            3 => format!("y in {{b, c}} and ({input} != {value} or o == none)"),
            4 => format!("{input} == {value} implies y == b"),
            5 => format!("y == {value} iff {input} == a"),
            6 => format!("{} implies y != {input}", self.location(scope)),
            7 => format!("o == go or y != {value}"),
            _ => return format!("{input} != {value} @ {}", self.probability(0.5..0.99)),
        };
        if self.chance(0.4) {
            return format!("{condition} @ {}", self.probability(0.3..0.999));
        }
        condition
    }

    fn location(&mut self, scope: &Scope) -> String {
        let inner = !scope.inner.is_empty() && self.chance(0.6);
        self.pick(if inner { &scope.inner } else { &scope.paths })
    }

    fn guard(&mut self, scope: &Scope, depth: usize) -> String {
        let (variable, value) = (self.pick(&["x", "y", "w"]), self.pick(&["a", "b", "c"]));
        match self.0.random_range(0..if depth == 0 { 7 } else { 10 }) {
            0 | 1 => self.pick(&["o == go", "o != go"]),
            2 => format!("{variable} == {value}"),
            3 => format!("{variable} != {value}"),
            4 => self.pick(&["x == y", "w != x", "x in {a, b}"]),
            5 | 6 => self.location(scope),
            7 => format!("not ({})", self.guard(scope, depth - 1)),
            _ => {
                let joint = self.pick(&["and", "or", "implies", "iff"]);
                format!("({} {joint} {})", self.guard(scope, depth - 1), self.guard(scope, 0))
            }
        }
    }

    fn plant(&mut self, size: std::ops::RangeInclusive<usize>) -> String {
        let mut text = String::from("type Order = none | flip;\ncommand order: Order = none;\n");
        let mut kinds =
            vec!["breaker", "breaker", "relay", "tie", "lag", "meter", "flaky", "meter"];
        kinds.shuffle(&mut self.0);
        kinds.truncate(self.0.random_range(size));
        kinds.insert(0, "source");
        let mut wires: Vec<String> = Vec::new();
        for (index, &kind) in kinds.iter().enumerate() {
            let (name, out) = (format!("{kind}{index}"), format!("v{index}"));
            let mut input = || wires.choose(&mut self.0).map_or("mains", |wire| wire).to_string();
            let (feed, other) = (input(), input());
            let read = kind == "meter" || index + 1 == kinds.len() || self.chance(0.25);
            text += &format!(
                "component C{index}(o: Order, feed: bool, other: bool, out v: bool) {{\n  {}\n}}\n\
                 part {name} = C{index}(order, {feed}, {other}, {out});\n",
                self.device(kind),
            );
            text += &match read {
                true => format!("observe {out}: bool{};\n", self.noise()),
                false => format!("var {out}: bool;\n"),
            };
            wires.extend((kind != "meter").then_some(out));
        }
        text + "command mains: bool = true;\n"
    }

    fn gauged(&mut self) -> String {
        let plant = self.plant(1..=2);
        let (wire, other) = (self.pick(&["v0", "v1"]), self.pick(&["v0", "v1", "mains"]));
        let healthy = self.pick(&[
            "normal(if on then 3 else 0, 1)",
            "if on then student(3, 0.7, 3) else uniform(-2, 2)",
            "if on then normal(3, 1) else unknown",
        ]);
        let (memory, noise) = (self.pick(&["", " memory 2.5"]), self.noise());
        let doubt = self.pick(&["", " @ 0.9"]);
        let file =
            self.pick(&["", "holds load ~ normal(if gauge.Good and v1 then 1 else 2, 0.5);"]);
        format!(
            "{plant}component Gauge(on: bool, out x: number) {{
               start Good; holds x ~ {healthy};
               mode Good {{ goto Offset @ 0.01 | Lost @ 0.003; }}
               fault Offset {{ holds x ~ student(5, 1, 4); goto Good @ 0.1; }}
               fault Lost {{ holds x ~ unknown; }} }}
             component Lamp(on: bool, out lit: bool) {{
               start Good; mode Good {{ holds lit == on{doubt}; goto Dim @ 0.02; }}
               fault Dim {{ holds lit ~ {{true: 0.3}}; }} }}
             observe volts: number{memory}; observe load: number; {file}
             observe lit: bool memory 3{noise};
             part gauge = Gauge({wire}, volts); part lamp = Lamp({other}, lit);"
        )
    }

    fn device(&mut self, kind: &str) -> String {
        // Some rates are shared, so that diagnoses tie.
        let mut rate = || match self.chance(0.3) {
            true => "1e-3".to_string(),
            false => format!("{:.2e}", 10f64.powf(self.0.random_range(-5.0..-2.0))),
        };
        let (p, q) = (rate(), rate());
        match kind {
            "source" | "breaker" => format!(
                "start Good @ 0.99 | Dead @ 0.01; mode Good {{ holds v == feed; goto Dead @ {p}; }} \
                 fault Dead {{ holds not v; }}"
            ),
            "relay" => format!(
                "start Shut; mode Shut {{ holds v == feed; goto Stuck @ {p}; when o == flip goto Open; }} \
                 mode Open {{ holds not v; when o == flip goto Shut @ 0.99 | Stuck @ 0.01; }} \
                 fault Stuck {{ holds not v; }}"
            ),
            "tie" => "holds v iff (feed or other);".into(),
            "lag" => "start Hot; mode Hot { holds v; when not feed goto Warm; } \
                 mode Warm { holds v; when feed goto Hot; goto Cold @ 0.8; } \
                 mode Cold { holds not v; when feed goto Hot; }"
                .into(),
            "flaky" => format!(
                "start Good; mode Good {{ holds v == feed; goto Loose @ {p}; }} \
                 fault Loose {{ holds v == feed @ 0.6; goto Good @ 0.02; }}"
            ),
            _ => format!(
                "start Good; mode Good {{ holds v == feed; goto High @ {p} | Unknown @ {q}; }} \
                 fault High {{ holds v; }} fault Unknown;"
            ),
        }
    }
}
