//! Lowered programs behave as the interpreter says, in the probability of every trace.

use std::collections::{BTreeMap, BTreeSet};

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

use super::interpreter::Code::{self, *};
use super::{read, successors, trace};
use crate::Model;
use crate::model::Expr;

struct Generator {
    random: Pcg64,
    names: usize,
}

impl Generator {
    /// Where copies overlap, those at one statement merge and then draw once, which the
    /// interpreter does not model. So there, only a copy's first statement may draw.
    fn code(&mut self, depth: u32, overlaps: bool, may_draw: bool) -> Code {
        self.names += 1;
        let (name, test) = (self.names, (self.random.random_range(0..2), self.random.random()));
        let (count, kind) = (
            self.random.random_range(1..4),
            self.random.random_range(0..if depth == 0 { 3 } else { 18 }),
        );
        let mut inner = || self.code(depth - 1, overlaps, !overlaps);
        match kind {
            2 => Wait(count.min(2), if may_draw { 3 } else { count.min(2) }),
            3..=5 => Sequence(vec![inner(), inner()]),
            6 | 7 if !overlaps => Parallel(vec![inner(), inner()]),
            8 if may_draw => Choose(vec![inner(), inner()]),
            9 => If(test, (0..count.min(2)).map(|_| inner()).collect()),
            10 => When(test, inner().into()),
            11 => While(test, inner().into()),
            12 => Whenever(test, self.code(depth - 1, true, !overlaps).into()),
            13 => Always(self.code(depth - 1, true, !overlaps).into()),
            14 => Repeat(Some(count).filter(|_| !overlaps && test.1), inner().into()),
            15 | 16 => Watching(test, inner().into()),
            17 => Named(name, test.1, inner().into()),
            _ => Assert(name),
        }
    }
}

/// The probability of each sequence of what is shown, or `None` if there are too many to compare.
fn traces<S: Ord>(
    first: Vec<(S, f64)>,
    inputs: &[u8],
    show: impl Fn(&S) -> BTreeSet<usize>,
    step: impl Fn(&S, u8) -> Vec<(S, f64)>,
) -> Option<BTreeMap<Vec<BTreeSet<usize>>, f64>> {
    let mut runs: Vec<_> = first.into_iter().map(|(state, p)| ((Vec::new(), state), p)).collect();
    for &input in inputs {
        let mut next = BTreeMap::new();
        for ((mut seen, state), p) in runs {
            seen.push(show(&state));
            for (after, q) in step(&state, input) {
                *next.entry((seen.clone(), after)).or_insert(0.0) += p * q;
            }
        }
        runs = Some(next).filter(|next| next.len() < 200)?.into_iter().collect();
    }
    let mut totals = BTreeMap::new();
    runs.into_iter().for_each(|((seen, _), p)| *totals.entry(seen).or_insert(0.0) += p);
    Some(totals)
}

/// The assertions and labels in force, and 0 while the program is running.
fn shown(model: &Model, state: &[usize]) -> BTreeSet<usize> {
    let mut shown: BTreeSet<_> = state.first().map(|_| 0).into_iter().collect();
    for location in state.iter().flat_map(|&primitive| model.ancestry(primitive)) {
        let location = &model.locations[location];
        shown.extend(location.name.rsplit_once(".N").and_then(|(_, id)| id.parse::<usize>().ok()));
        for holds in &location.holds {
            let Expr::Is(_, id) = holds.condition else { panic!("{holds:?}") };
            shown.insert(id.into());
        }
    }
    shown
}

#[test]
fn lowering_agrees_with_the_interpreter() {
    let mut compared = 0;
    for seed in 0..1500 {
        let mut generator = Generator { random: Pcg64::seed_from_u64(seed), names: 0 };
        let code = Sequence(vec![generator.code(4, false, true), generator.code(1, false, true)]);
        let inputs: Vec<u8> = (0..9).map(|_| generator.random.random_range(0..4)).collect();
        let mut procedures = String::new();
        let program = code.text(&mut procedures);
        let text = format!(
            "type Id = 0..99; observe x0: bool; observe x1: bool; part c = C(x0, x1);
             component C(x0: bool, x1: bool) {{ var said: Id; program {{ {program} }} {procedures} }}"
        );
        let begin = |code: Option<Code>| match code {
            Some(code) => code.begin().into_iter().map(|(begun, p)| (Some(begun), p)).collect(),
            None => vec![(None, 1.0)],
        };
        let show = |code: &Option<Code>| {
            let mut shown = code.iter().map(|_| 0).collect();
            code.iter().for_each(|code| code.show(&mut shown));
            shown
        };
        let advance =
            |code: &Option<Code>, input| begin(code.as_ref().and_then(|code| code.advance(input)));
        let Some(expected) = traces(begin(Some(code)), &inputs, show, advance) else { continue };

        let model = read(&text);
        let step = |state: &Vec<usize>, input: u8| {
            successors(&model, Some((state, &[(input & 1).into(), (input >> 1).into(), 0])))
        };
        let Some(found) =
            traces(successors(&model, None), &inputs, |state| shown(&model, state), step)
        else {
            continue;
        };
        let agree = found.keys().eq(expected.keys())
            && found.iter().all(|(seen, p)| (p - expected[seen]).abs() < 1e-9);
        assert!(agree, "seed {seed}, inputs {inputs:?}\n{text}\n{found:?}\n{expected:?}");
        compared += 1;
    }
    assert!(compared > 1300, "only {compared} programs were small enough to compare");
}

#[test]
fn locations_are_named_after_labels_and_lines() {
    let model = read(
        "component C(x: bool) {
           procedure rest { wait 2; fault Late; }
           program Main { when x donext holds x; call rest; call rest; }
         }
         observe x: bool; part c = C(x);",
    );
    let written = model.locations.iter().filter(|location| !location.generated);
    let names: Vec<_> =
        written.map(|location| location.name.trim_start_matches("c.Main")).collect();
    let calls = [".rest", ".rest.line2", ".rest.Late", ".rest_2", ".rest_2.line2", ".rest_2.Late"];
    assert_eq!(names, [&["c", "", ".line3", ".line3_2"][..], &calls].concat());
    assert!(model.warnings.is_empty());
}

#[test]
fn a_program_in_a_mode_starts_with_it_and_may_lead_to_another() {
    let text = "component C(go: bool) {
           start Idle;
           mode Idle { when go goto Busy; }
           mode Busy { program { wait; mode Last wait 2; } then Idle; }
           hazard last = Busy.Last;
         }
         command go: bool = false; part c = C(go);";
    assert_eq!(trace(text, "go,,,,go,,,,"), "..##..##.");
}
