//! `let`s that depend on one another, against plain iteration from false.

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

use super::read;
use crate::Model;
use crate::model::{Expr, Value};

const INPUTS: usize = 4;

/// A random condition in which the unknowns are never negated, as text and as data. The unknowns
/// are numbered after the inputs.
fn monotone(dice: &mut Pcg64, unknowns: usize, depth: usize) -> (String, Expr) {
    let input = dice.random_range(0..INPUTS);
    let (name, is) = (format!("a{input}"), Expr::Is(input, 1));
    let not = |inner: &Expr| Expr::Not(Box::new(inner.clone()));
    if depth == 0 {
        let own = dice.random_range(0..unknowns);
        return match dice.random_range(0..5) {
            0 => (name, is),
            1 => (format!("not {name}"), not(&is)),
            _ => (format!("x{own}"), Expr::Is(INPUTS + own, 1)),
        };
    }
    let [(a, left), (b, right)] = [0; 2].map(|_| {
        let depth = dice.random_range(0..depth);
        monotone(dice, unknowns, depth)
    });
    match dice.random_range(0..6) {
        0 | 1 => (format!("({a} or {b})"), Expr::Or(vec![left, right])),
        2 => (format!("({a} and {b})"), Expr::And(vec![left, right])),
        3 => (format!("(not {a} implies {b})"), Expr::Or(vec![left, right])),
        4 => (format!("not (not {a} or not {b})"), Expr::And(vec![left, right])),
        _ => {
            let sides = vec![Expr::And(vec![is.clone(), left]), Expr::And(vec![not(&is), right])];
            (format!("(if {name} then {a} else {b})"), Expr::Or(sides))
        }
    }
}

/// The truth of each hazard under some inputs. It follows from the constraints, one at a time.
fn hazards(model: &Model, inputs: &[Value]) -> Vec<bool> {
    let mut values: Vec<_> = (0..model.variables.len()).map(|at| inputs.get(at).copied()).collect();
    let mut open: Vec<_> = model.locations.iter().flat_map(|location| &location.holds).collect();
    while !open.is_empty() {
        let count = open.len();
        open.retain(|holds| {
            let mut unknown = holds.condition.variables();
            unknown.retain(|&variable| values[variable].is_none());
            let [only] = unknown[..] else { return true };
            let fits = holds.condition.eval(&|variable| values[variable].unwrap_or(1), &|_| false);
            values[only] = Some(fits.into());
            false
        });
        assert!(open.len() < count, "a cycle is left");
    }
    let truth = |condition: &Expr| condition.eval(&|at| values[at].unwrap(), &|_| false);
    model.hazards.iter().map(|hazard| truth(&hazard.condition)).collect()
}

#[test]
fn cycles_take_their_least_solution() {
    for seed in 0..400 {
        let mut dice = Pcg64::seed_from_u64(seed);
        let count = dice.random_range(1..=7);
        let equations: Vec<_> = (0..count).map(|_| monotone(&mut dice, count, 3)).collect();
        let each = equations.iter().enumerate();
        let mut text: String =
            each.map(|(at, own)| format!("let x{at} = {}; hazard h{at} = x{at};", own.0)).collect();
        if seed % 2 == 1 {
            let ports = "a0: bool, a1: bool, a2: bool, a3: bool";
            text = format!("component C({ports}) {{ {text} }} part c = C(a0, a1, a2, a3);");
        }
        let inputs: String =
            (0..INPUTS).map(|at| format!("command a{at}: bool = false;")).collect();
        let model = read(&(inputs + &text));
        assert_eq!(model.warnings, []);
        for bits in 0..1 << INPUTS {
            let mut values: Vec<Value> = (0..INPUTS + count).map(|at| bits >> at & 1).collect();
            for (at, (_, condition)) in equations.iter().enumerate().cycle().take(count * count) {
                values[INPUTS + at] = condition.eval(&|own| values[own], &|_| false).into();
            }
            let least: Vec<_> = values[INPUTS..].iter().map(|&value| value == 1).collect();
            assert_eq!(hazards(&model, &values[..INPUTS]), least, "{text} under {bits:b}");
        }
    }
}

#[test]
fn a_ring_grows_in_step_with_its_length() {
    let model = read(
        "const n = 2000; command source[1..n]: bool = false; command closed[1..n]: bool = false;
         let fed[i in 1..n] = source[i] or (closed[i] and (if i == n then fed[1] else fed[i + 1]))
           or (if i == 1 then closed[n] and fed[n] else closed[i - 1] and fed[i - 1]);",
    );
    assert!(model.variables.len() < 6 * 2000, "{}", model.variables.len());
}

#[test]
fn a_latch_stays_a_pair_of_equations_with_a_warning() {
    let model = read(
        "scoring consistency; observe r: bool; observe s: bool;
         let q = not (r or p); let p = not (s or q);",
    );
    assert_eq!(model.variables.len(), 4);
    assert!(model.warnings[0].message.contains("no least value"));
}
