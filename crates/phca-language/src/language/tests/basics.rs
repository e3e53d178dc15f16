//! The core language's corners.

use super::read;
use crate::model::{Expr, Scoring, Source};

#[test]
fn a_path_is_tried_whole_from_the_inside_out() {
    let model = read(
        "component C() {
           start A.Here;
           mode A { mode Here { goto B @ 0.5 | B.Deep @ 0.5; } mode B; }
           mode B { mode Deep; }
         }
         part c = C();",
    );
    let draw = &model.locations[model.location("c.A.Here").unwrap()].rules[0].draw;
    let names: Vec<_> =
        draw.iter().map(|outcome| &model.locations[outcome.targets[0]].name).collect();
    assert_eq!(names, ["c.A.B", "c.B.Deep"]);
}

#[test]
fn expressions_read_parts_declared_before_or_after() {
    let model = read(
        "holds outer.inner.On;
         part outer = Outer();
         component Outer() { holds inner.On or other.On; part inner = Inner(); }
         component Inner() { start On; mode On; }
         part other = Inner();",
    );
    let marked = |name| Expr::Marked(model.location(name).unwrap());
    assert_eq!(model.holds[0].condition, marked("outer.inner.On"));
    let either = Expr::Or(vec![marked("outer.inner.On"), marked("other.On")]);
    assert_eq!(model.locations[0].holds[0].condition, either);
}

#[test]
fn the_innermost_out_port_owns() {
    let model = read(
        "component Leaf(out y: bool) { holds y; }
         component Pair(out a: bool, out b: bool, c: bool) {
           var own: bool; var lent: bool;
           part p = Leaf(a); part q = Leaf(c); part r = Leaf(lent);
         }
         var a: bool; var b: bool; var c: bool; observe free: bool;
         part pair = Pair(a, b, c);",
    );
    let owner = |variable: &crate::model::Variable| {
        variable.owner.map_or("", |part| &model.parts[part].name)
    };
    let owners: Vec<_> = model.variables.iter().map(owner).collect();
    assert_eq!(owners, ["pair.p", "pair", "pair.q", "", "pair", "pair.r"]);
}

#[test]
fn connectives_bind_in_order() {
    let flags = "observe a: bool; observe b: bool; observe c: bool; observe d: bool;";
    for (bare, bracketed) in [
        ("a iff b implies c or d", "a iff (b implies (c or d))"),
        ("a implies b implies c", "a implies (b implies c)"),
        ("a iff b iff c iff d", "((a iff b) iff c) iff d"),
        ("not a and b or c and not d", "((not a) and b) or (c and (not d))"),
        ("not a == b and c != true", "(not (a iff b)) and (not c)"),
        ("not not a in {false} or d", "(not a) or d"),
    ] {
        let model = read(&format!("{flags} holds {bare}; holds {bracketed};"));
        for case in 0..16 {
            let truth =
                |index: usize| model.holds[index].condition.eval(&|v| case >> v & 1, &|_| false);
            assert_eq!(truth(0), truth(1), "{bare}");
        }
    }
}

#[test]
fn later_keywords_are_ordinary_names() {
    let words = "after for if then else let const store next hazard import std period program procedure \
                 all any per s h min step wait call do always repeat choose parallel rank likelihood";
    for word in words.split_whitespace() {
        let text = "type W = W | other; type V = x | W;
             component W(W: bool, out v: V, u: W) {
               start A.W;
               mode A { mode W { when u == W and (u != W) goto W @ 0.5 | end @ 0.5; } }
               holds W implies v in {W, x} or not W @ 0.5;
               when W goto A.W;
             }
             observe W: bool; observe v: V noise 0.1; command u: W = W;
             part p = W(W, v, u);";
        assert_eq!(read(&text.replace('W', word)).signals[0].name, word);
    }
}

#[test]
fn text_reads_the_same_however_it_was_saved() {
    let text = "type T = a | b; // a comment\nobserve température: T bands [-1.5e0];\nscoring rank;// last";
    for saved in [format!("\u{feff}{text}"), text.replace('\n', "\r\n"), text.replace('\n', "\r")] {
        assert_eq!(read(&saved), read(text));
    }
    assert_eq!(read(text).scoring, Scoring::Rank);
    assert!(read("").parts.is_empty());
}

#[test]
fn backquotes_make_anything_a_name() {
    let model = read("type T = `in` | `0`; observe `a.b`: T; holds `a.b` == `0`;");
    assert_eq!(
        (model.signals[0].name.as_str(), &model.holds[0].condition),
        ("a.b", &Expr::Is(0, 1))
    );
}

#[test]
fn each_import_is_read_once() {
    let root = "import \"a\"; import \"b\"; part x = A();";
    let model = crate::language::parse_with("root", root, |_, path| {
        let text = match path {
            "a" => "import \"b\"; import \"root\"; component A() { part y = B(); }",
            "b" => "import \"a\"; import std.relay; component B() {}",
            _ => root,
        };
        Ok(Source { name: path.into(), text: text.into() })
    });
    assert_eq!(model.unwrap().sources.len(), 4);
}

#[test]
fn warns_of_dead_rules_and_unreachable_locations() {
    let warnings = |body: &str| -> Vec<String> {
        let text = format!(
            "component C(x: bool) {{ start A; {body} }} observe x: bool; part p = C(x); part q = C(x);"
        );
        let model = read(&text);
        model.warnings.iter().map(|warning| warning.span.text(&model.sources).into()).collect()
    };
    assert_eq!(warnings("mode A; procedure spare {}"), ["spare"]);
    assert_eq!(warnings("mode A; mode B { start D; mode D; }"), ["B"]);
    assert_eq!(warnings("mode A { goto A; when x goto B; } mode B;"), ["when x goto B", "B"]);
    assert_eq!(warnings("mode A { when x and not x goto A; }"), ["when x and not x goto A"]);
    assert_eq!(warnings("when x goto A; mode A { when not x goto A; goto end; }"), ["goto end"]);
    assert_eq!(
        warnings("mode A { goto A @ 0.5; after 2 goto A; when x goto B.D; } mode B { mode D; }"),
        [""; 0]
    );
}
