//! The search against an exhaustive filter, on small random models.

use std::collections::BTreeMap;

use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

use super::FlatSearch;
use crate::model::{Expr, Follow, LocationId, Markings, SignalKind, Stepper, Value};
use crate::{
    Distinct, Estimate, Estimator, Model, Plan, Row, Status, TrackOptions, Tracker, language,
};

/// A tracker that reconsiders only so many rows.
fn with_window(plan: &Plan, options: &TrackOptions, window: u64) -> Tracker {
    let method =
        FlatSearch { window, ..FlatSearch::new(plan, options, super::Purpose::Histories).unwrap() };
    Tracker::with(plan, Box::new(method), options).unwrap()
}

fn line(tracker: &Tracker) -> &super::Timeline {
    let method: &dyn std::any::Any = &*tracker.0.method;
    &method.downcast_ref::<FlatSearch>().unwrap().state.line
}

/// The least rank of each marking.
type Ranks = BTreeMap<Vec<LocationId>, u32>;

fn random_model(random: &mut Pcg64) -> String {
    let mut text = String::from(
        "scoring rank; type T = a | b | c; command go: T = a; var h: bool; var k: T;
         observe x: bool; observe y: T; observe z: bool;
         hazard risk = h or (k == a and not p0.Off);\n",
    );
    let atoms = ["h", "x", "z", "k == a", "k == y", "y != b", "k in {b, c}", "x == z", "h != x"];
    let condition = |random: &mut Pcg64| {
        let [left, right] = [(); 2].map(|()| *atoms.choose(random).unwrap());
        match *["", "", "not", "or", "or", "and", "iff", "implies"].choose(random).unwrap() {
            "" => left.to_string(),
            "not" => format!("not {left}"),
            joint => format!("{left} {joint} {right}"),
        }
    };
    let parts = random.random_range(2..=3);
    for part in 0..parts {
        text += &format!("part p{part} = C{part}(go, h, k, x, y, z);\n");
        text += &format!("component C{part}(go: T, h: bool, k: T, x: bool, y: T, z: bool) {{\n");
        let ranks = [(); 2].map(|()| random.random_range(1..=4));
        text += &match random.random_range(0..6) {
            0 => "start On;".into(),
            1 => "start On | Off | Bad @ 1e-1;".into(),
            _ => format!("start On | Bad @ 1e-{} | Worse @ 1e-{};", ranks[0], ranks[1]),
        };
        for (fault, rank) in ["Bad", "Worse"].into_iter().zip(ranks) {
            text += &if random.random_bool(0.8) {
                format!("goto {fault} @ 1e-{rank};")
            } else {
                String::new()
            };
        }
        for mode in ["mode On", "mode Off", "fault Bad", "fault Worse"] {
            text += &format!("\n{mode} {{");
            if random.random_bool(if mode == "fault Worse" { 0.3 } else { 0.8 }) {
                text += &format!("holds {};", condition(random));
            }
            for _ in 0..*[0, 1, 1, 2].choose(random).unwrap() {
                let guard = match random.random_range(0..5) {
                    0 => condition(random),
                    1 => format!("go == b and ({})", condition(random)),
                    _ => format!("go == {}", ["b", "c"].choose(random).unwrap()),
                };
                let draws =
                    ["On", "Off", "On", "Off", "Bad", "Bad @ 0.1", "On @ 0.99 | Worse @ 0.01"];
                text += &format!("when {guard} goto {};", draws.choose(random).unwrap());
            }
            text += "}";
        }
        text += "}\n";
    }
    text + *["", "", "holds h == z;", "holds k == y;", "holds p0.Off implies h;"]
        .choose(random)
        .unwrap()
}

fn random_row(model: &Model, random: &mut Pcg64) -> Row {
    let mut row = Row::new(model);
    for (id, signal) in model.signals.iter().enumerate() {
        let value = random.random_range(0..model.values(signal.variable).len() as Value);
        row.set(id, random.random_bool(0.55).then_some(value));
    }
    row
}

/// Every valuation that fits a marking and a row.
fn valuations(model: &Model, marking: &[LocationId], row: &Row) -> Vec<Vec<Value>> {
    let mut all = vec![Vec::new()];
    for variable in 0..model.variables.len() {
        let signal = model.signals.iter().position(|signal| signal.variable == variable);
        let given = signal.and_then(|id| match model.signals[id].kind {
            SignalKind::Command { default } => row.get(id).or(Some(default)),
            SignalKind::Reading { .. } => row.get(id),
        });
        let values =
            given.map_or(0..model.values(variable).len() as Value, |value| value..value + 1);
        all = values
            .flat_map(|value| all.iter().map(move |head| [&head[..], &[value]].concat()))
            .collect();
    }
    let holds =
        || marking.iter().flat_map(|&mode| &model.locations[mode].holds).chain(&model.holds);
    all.retain(|values| holds().all(|holds| truth(model, &holds.condition, marking, values)));
    all
}

fn truth(model: &Model, expr: &Expr, marking: &[LocationId], values: &[Value]) -> bool {
    expr.eval(&|variable| values[variable], &|location| model.is_marked(marking, location))
}

/// Adds every way of taking one choice for each part.
fn combine(ranks: &mut Ranks, rank: u32, choices: impl Iterator<Item = Markings>) {
    let mut all = vec![(Vec::new(), rank)];
    for choice in choices {
        let extended = choice.iter().flat_map(|(mode, weight)| {
            let more = -weight.log10().round() as u32;
            all.iter().map(move |(head, rank)| ([&head[..], mode].concat(), rank + more))
        });
        all = extended.collect();
    }
    for (marking, rank) in all {
        ranks.entry(marking).and_modify(|known| *known = rank.min(*known)).or_insert(rank);
    }
}

fn start(model: &Model) -> Ranks {
    let mut ranks = Ranks::new();
    let starts = model
        .parts
        .iter()
        .map(|part| Stepper::new(model, Follow::Likeliest(99)).start(&[part.body]));
    combine(&mut ranks, 0, starts);
    ranks
}

fn advance(model: &Model, ranks: &Ranks, row: &Row) -> Ranks {
    let (mut next, mut stepper) = (Ranks::new(), Stepper::new(model, Follow::Likeliest(99)));
    for (marking, &rank) in ranks {
        let mut seen = Vec::new();
        for values in valuations(model, marking, row) {
            let guard = |guard: &Expr| truth(model, guard, marking, &values);
            let steps: Vec<_> = marking.iter().map(|&mode| stepper.step(&[mode], &guard)).collect();
            if !seen.contains(&steps) {
                combine(&mut next, rank, steps.iter().cloned());
                seen.push(steps);
            }
        }
    }
    next
}

fn fitting(model: &Model, ranks: &Ranks, row: &Row) -> Ranks {
    let mut ranks = ranks.clone();
    ranks.retain(|marking, _| !valuations(model, marking, row).is_empty());
    ranks
}

/// The least rank of a history that ends in an estimate's marking and has its stretches.
fn rank_as_told(model: &Model, rows: &[Row], estimate: &Estimate) -> Option<u32> {
    let mut ranks = start(model);
    for (step, row) in (0..).zip(rows) {
        let is_as_told = |marking: &[LocationId], id: LocationId| {
            let mut told = estimate.faults.iter().chain(&estimate.cleared);
            let Some(fault) = told.find(|fault| fault.location == model.locations[id].name) else {
                return !model.locations[id].fault || !marking.contains(&id);
            };
            let (since, until) = (fault.since.unwrap(), fault.until.unwrap_or(u64::MAX));
            step + 1 < since || marking.contains(&id) == (since..until).contains(&step)
        };
        ranks.retain(|marking, _| (0..model.locations.len()).all(|id| is_as_told(marking, id)));
        let is_last = step + 1 == rows.len() as u64;
        ranks = if is_last { fitting(model, &ranks, row) } else { advance(model, &ranks, row) };
    }
    ranks.get(&marking_of(model, estimate)).copied()
}

fn marking_of(model: &Model, estimate: &Estimate) -> Vec<LocationId> {
    let mut marking: Vec<_> =
        estimate.marking.iter().map(|name| model.location(name).unwrap()).collect();
    marking.sort_unstable();
    marking
}

/// Runs one random log, checks every report, and gives how many were exact.
fn trial(seed: u64, window: u64, max_work: Option<u64>) -> usize {
    let random = &mut Pcg64::seed_from_u64(seed);
    let text = random_model(random);
    let plan = Plan::compile(language::parse("random", &text).unwrap()).unwrap();
    let (model, best) = (plan.model(), random.random_range(1..8));
    let distinct = *[Distinct::Faults, Distinct::States].choose(random).unwrap();
    let options = TrackOptions { best: Some(best), distinct, max_work, ..TrackOptions::default() };
    let mut tracker = with_window(&plan, &options, window);
    let (mut ranks, mut rows, mut exact) = (start(model), Vec::new(), 0);
    for step in 0..10 {
        let context = format!("seed {seed}, step {step}\n{text}");
        // A row that is only looked at must leave no trace in the answers.
        drop(tracker.preview(&random_row(model, random)));
        let mut row = random_row(model, random);
        let readings = model.signals.len() - 1;
        let without = |set: usize| {
            let mut rest = row.clone();
            (0..readings).filter(|at| set >> at & 1 == 1).for_each(|at| rest.set(at + 1, None));
            rest
        };
        let enough =
            (0..1 << readings).filter(|&set| !fitting(model, &ranks, &without(set)).is_empty());
        let fewest = enough.map(|set| set.count_ones() as usize).min();
        let is_whole = line(&tracker).floor == super::NEVER;
        let Ok(update) = tracker.step(&row) else {
            assert!(fewest.is_none() || !is_whole || line(&tracker).first > 0, "{context}");
            break;
        };
        let report = tracker.report();
        if line(&tracker).floor == super::NEVER {
            assert_eq!(Some(report.conflict.len()), fewest, "{context}");
        }
        assert_eq!(update.status == Status::Explained, report.conflict.is_empty());
        report.conflict.iter().for_each(|name| row.set(model.signal(name).unwrap(), None));
        let mut classes = Ranks::new();
        for (mut marking, rank) in fitting(model, &ranks, &row) {
            marking.retain(|&mode| distinct == Distinct::States || model.locations[mode].fault);
            classes.entry(marking).and_modify(|known| *known = rank.min(*known)).or_insert(rank);
        }
        let least = classes.values().min();
        let tied = classes.values().filter(|&rank| Some(rank) == least).count();
        if report.exact
            && distinct == Distinct::Faults
            && line(&tracker).floor == super::NEVER
            && max_work.is_none()
        {
            let count =
                report.ambiguity.as_ref().map_or("1".into(), |group| group.count.to_string());
            assert_eq!(count, tied.to_string(), "{context}");
        }
        let mut expected: Vec<_> = classes.into_values().collect();
        expected.sort_unstable();
        expected.truncate(best);
        let found: Vec<_> =
            report.estimates.iter().map(|estimate| estimate.rank.unwrap()).collect();
        assert!(
            !found.is_empty() && (!report.exact || found == expected),
            "{found:?} {expected:?} {context}"
        );
        exact += usize::from(report.exact);
        ranks = advance(model, &ranks, &row);
        rows.push(row);
        let estimate = report.estimates.choose(random).unwrap();
        let marking = marking_of(model, estimate);
        let is_risky =
            |values: &Vec<Value>| truth(model, &model.hazards[0].condition, &marking, values);
        let is_certain = valuations(model, &marking, &rows[step]).iter().all(is_risky);
        assert_eq!(estimate.hazards.len(), usize::from(is_certain), "{context}");
        let told = rank_as_told(model, &rows, estimate);
        assert!(told.is_some() && told <= estimate.rank, "{told:?} {estimate:?} {context}");
    }
    exact
}

fn seeds() -> u64 {
    std::env::var("PHCA_SEEDS").map_or(60, |count| count.parse().unwrap())
}

#[test]
fn answers_are_the_whole_log_optimum() {
    let exact: usize = (0..seeds()).map(|seed| trial(seed, 100, None)).sum();
    assert!(exact as u64 > 8 * seeds(), "only {exact} reports were exact");
}

#[test]
fn a_short_window_or_little_work_never_passes_for_exact() {
    for seed in 0..seeds() / 2 {
        trial(1_000_000 + seed, 1, None);
        trial(2_000_000 + seed, 100, Some(seed % 40));
    }
}

#[test]
fn belief_weighs_each_marking_as_its_best_history() {
    let mut errors = Vec::new();
    for seed in 0..seeds() {
        let random = &mut Pcg64::seed_from_u64(3_000_000 + seed);
        let plan =
            Plan::compile(language::parse("random", &random_model(random)).unwrap()).unwrap();
        let method = crate::estimator::search::of_belief(&plan, &Default::default());
        let mut belief = Tracker::with(&plan, method, &TrackOptions::default()).unwrap();
        let (model, mut ranks) = (plan.model(), start(plan.model()));
        for _ in 0..5 {
            let row = random_row(model, random);
            let fits = fitting(model, &ranks, &row);
            if fits.is_empty() {
                break;
            }
            belief.step(&row).unwrap();
            let report = belief.report();
            let (marginals, pruned) = (report.marginals.unwrap(), report.pruned.unwrap());
            let weight = |test: &dyn Fn(&[LocationId]) -> bool| {
                fits.iter()
                    .filter(|(it, _)| test(it))
                    .map(|(_, &rank)| 0.1f64.powi(rank as i32))
                    .sum::<f64>()
            };
            for (id, fault) in model.locations.iter().enumerate().filter(|(_, it)| it.fault) {
                let right = weight(&|marking| marking.contains(&id)) / weight(&|_| true);
                let error = (marginals.get(&fault.name).unwrap_or(&0.0) - right).abs();
                assert!(
                    error < 2.0 * pruned + 1e-3,
                    "seed {seed}: {error}, and `pruned` is {pruned}"
                );
                errors.push(error);
            }
            ranks = advance(model, &ranks, &row);
        }
    }
    // Faults here are as likely as 1 in 10, so what two needless ones do together shows.
    errors.sort_by(f64::total_cmp);
    let [most, worst] = [errors.len() * 95 / 100, errors.len() - 1].map(|at| errors[at]);
    assert!(most < 1e-4 && worst < 0.02, "marginals are off by {most}, and at worst {worst}");
}

const VALVE: &str = "scoring rank;
    command open: bool = false; observe flow: bool; part v = Valve(open, flow);
    component Valve(open: bool, flow: bool) {
      start Shut | Stuck @ 1e-2 | Broken @ 1e-5; goto Stuck @ 1e-2; goto Broken @ 1e-5;
      mode Shut { holds not flow; when open goto Open; } mode Open { holds flow; }
      fault Stuck { holds not flow; } fault Broken;
    }";

#[test]
fn old_causes_outlive_the_window_in_bounded_memory() {
    let plan = Plan::compile(language::parse("valve", VALVE).unwrap()).unwrap();
    let options = TrackOptions { best: Some(1), ..TrackOptions::default() };
    let mut tracker = with_window(&plan, &options, 8);
    let mut run = |rows: usize, open: Value, flow: Value| {
        let mut row = Row::new(plan.model());
        row.set(0, Some(open));
        row.set(1, Some(flow));
        (0..rows).for_each(|_| _ = tracker.step(&row).unwrap());
        assert!(line(&tracker).size < 200);
        let saved = tracker.save();
        let report = tracker.report();
        let resume = |saved: &[u8]| with_window(&plan, &options, 8).resumed(saved).unwrap();
        assert_eq!(resume(&saved).report(), report);
        // The next rows show that hidden faults keep their dates without the cache too.
        tracker = resume(&crate::estimator::saved::without_cache(&saved).unwrap());
        assert_eq!(tracker.report().estimates, report.estimates);
        let faults = report.estimates[0].faults.iter();
        faults
            .map(|fault| format!("{} {}", fault.location, fault.since.unwrap()))
            .collect::<String>()
    };
    assert_eq!(run(500, 0, 0), "");
    assert_eq!(run(500, 1, 0), "v.Stuck 0");
    // One rarer failure from the start now beats a second one.
    assert_eq!(run(1, 0, 1), "v.Broken 0");
}

#[test]
fn within_lists_just_the_near_rivals() {
    let plan = Plan::compile(language::parse("valve", VALVE).unwrap()).unwrap();
    for (ratio, ranks) in [(99.0, &[0][..]), (100.0, &[0, 2]), (1e9, &[0, 2, 5])] {
        let options = TrackOptions { within: Some(ratio), ..TrackOptions::default() };
        let report =
            Tracker::new(&plan, options).unwrap().preview(&Row::new(plan.model())).unwrap();
        assert_eq!(report.estimates.iter().flat_map(|e| e.rank).collect::<Vec<_>>(), ranks);
        assert!(report.exact);
    }
}

#[test]
fn models_of_other_kinds_are_left_to_other_estimators() {
    for (plain, other) in [
        ("flow: bool; part", "flow: bool noise 0.1; part"),
        ("holds flow;", "holds flow @ 0.9;"),
        ("holds flow;", "holds flow; goto Stuck @ 0.1;"),
        ("holds flow;", "start Wide; mode Wide;"),
        ("goto Open;", "goto Stuck @ 0.5 | Broken @ 0.5;"),
    ] {
        let model = language::parse("valve", &VALVE.replace(plain, other)).unwrap();
        assert!(Plan::compile(model).unwrap().flat().is_none(), "{other}");
    }
}

#[test]
fn a_stuck_model_names_the_step_and_the_mode() {
    let text = "scoring rank; observe x: bool; holds x; part p = P(x);
        component P(x: bool) { start A; mode A { goto B; } mode B { holds not x; } }";
    let plan = Plan::compile(language::parse("stuck", text).unwrap()).unwrap();
    let mut tracker = Tracker::new(&plan, TrackOptions::default()).unwrap();
    tracker.step(&Row::new(plan.model())).unwrap();
    let error = tracker.step(&Row::new(plan.model())).unwrap_err().to_string();
    assert!(
        ["step 1", "`p.B`", "stuck:1", "stuck:2"].iter().all(|part| error.contains(part)),
        "{error}"
    );
}

#[test]
fn belief_in_a_large_model_is_shared_among_the_best_histories() {
    use crate::{Belief, BeliefOptions};
    let spare =
        |n| format!("var f{n}: bool; part w{n} = Valve(open, f{n}); holds f{n} implies any;");
    let spares = (0..12).map(spare).collect::<String>() + "var any: bool;";
    let plan =
        Plan::compile(language::parse("valves", &(VALVE.to_string() + &spares)).unwrap()).unwrap();
    let options =
        BeliefOptions { alerts: vec![("v.Stuck".into(), 0.5)], ..BeliefOptions::default() };
    let mut belief = Belief::new(&plan, options.clone()).unwrap();
    let mut row = Row::new(plan.model());
    (0..2).for_each(|signal| row.set(signal, Some(1 - signal as Value)));
    (0..2).for_each(|_| _ = belief.step(&row).unwrap());
    let report = belief.report();
    assert_eq!(
        Belief::resume(&plan, options, &belief.save()).unwrap().report().alerts,
        report.alerts
    );
    assert!(!report.exact && report.alerts[0].raised);
    let marginals = report.marginals.unwrap();
    for (fault, odds) in [("v.Stuck", 1e3), ("v.Broken", 1e-3), ("w3.Stuck", 1e-2)] {
        assert!((marginals[fault] - odds / (1.0 + odds)).abs() < 1e-4, "{marginals:?}");
    }
}
