//! Tracking by the solver, which serves only large models, against the oracle on small ones.

use std::collections::BTreeMap;
use std::path::Path;

use phca::internal::by_search;
use phca::telemetry::{Log, LogSource, ReadOptions};
use phca::{Belief, Distinct, Estimator, Model, Plan, Report, Row, Scoring, TrackOptions, Tracker};
use rand::RngExt;
use rand::seq::IndexedRandom;
use rand_pcg::Pcg64;
use serde_json::Value as Json;

use crate::generate::Shape::{Plant, Still, Tangle};
use crate::track::{KINDS, Past, follow_with};
use crate::trial::{Trial, Trials, Verdict, feed, same_figures};
use crate::{common, ensure};

/// A model of `Shape::Still`. Most are plain logic; some have noise, soft constraints or more modes.
pub fn still(random: &mut Pcg64) -> String {
    let plain = random.random_bool(0.6);
    let noise = if plain { "" } else { " noise 0.02" };
    let mut text =
        format!("command order: bool = false; observe w0: bool; observe w1: bool{noise};\n");
    let mut wires = vec!["order".to_owned(), "w0".into(), "w1".into()];
    let parts = if plain { 6 } else { 4 };
    for part in 0..parts {
        let rules = ["a and b", "a or b", "not (a iff b)", "not a", "not (a and b)"];
        let rule = rules.choose(random).unwrap();
        let prior = [0.01, 0.01, 0.01, 0.01, 0.003].choose(random).unwrap();
        let odd =
            |random: &mut Pcg64, text| if !plain && random.random_bool(0.3) { text } else { "" };
        let (soft, stuck) = (odd(random, " @ 0.9"), odd(random, " | Stuck @ 0.004"));
        let [a, b] =
            [2, wires.len()].map(|reach| &wires[wires.len() - 1 - random.random_range(0..reach)]);
        let kind = if part + 1 == parts || random.random_bool(0.25) { "observe" } else { "var" };
        text += &format!(
            "component C{part}(a: bool, b: bool, out y: bool) {{
               start Good @ 0.98 | Broken @ {prior}{stuck};
               mode Good {{ holds y iff ({rule}){soft}; }} fault Broken; fault Stuck {{ holds y; }}
             }}
             {kind} y{part}: bool; part p{part} = C{part}({a}, {b}, y{part});\n"
        );
        wires.push(format!("y{part}"));
    }
    text
}

/// Follows the log. What is called exact must be, and nothing may outweigh the truth.
pub fn follow(trial: &mut Trial, options: &TrackOptions, must_be_exact: bool) -> Verdict {
    let summed = trial.plan.model().scoring == Scoring::Likelihood;
    follow_with(by_search, trial, options, |past, trellis, report| {
        let step = past.rows.len() - 1;
        ensure!(report.exact || summed || !must_be_exact, "not exact");
        if report.exact {
            past.check(trellis, options, report)?;
        }
        let best = past.weights(trellis, &TrackOptions::histories(), step)[0];
        ensure!(report.estimates[0].log_weight <= Some(best + 1e-6), "too heavy");
        if report.exact && options.limit() > 1 {
            let all = TrackOptions { within: Some(1.0), ..TrackOptions::histories() };
            check_group(report, past.weights(trellis, &all, step).len(), options)?;
        }
        Ok(())
    })
}

fn check_group(report: &Report, tied: usize, options: &TrackOptions) -> Verdict {
    let Some(group) = &report.ambiguity else {
        ensure!(tied == 1 || options.distinct != Distinct::Faults, "{tied} sets tie, in no group");
        return Ok(());
    };
    ensure!(!group.complete || group.count == tied.to_string(), "{tied} sets tie: {group:?}");
    if options.within == Some(1.0) && options.best.is_none() && options.distinct == Distinct::Faults
    {
        for (name, share) in &group.shares {
            let having =
                report.estimates.iter().filter(|e| e.faults.iter().any(|f| f.location == *name));
            ensure!(
                (having.count() as f64 - share * tied as f64).abs() < 1e-9,
                "{name} in {group:?}"
            );
        }
    }
    Ok(())
}

#[test]
fn a_window_that_covers_the_log_is_exact() {
    for shape in [Tangle, Plant] {
        Trials { shape, seeds: 0..18, rows: 5, corruption: 0.1 }.run("search", |trial| {
            let distinct = KINDS[trial.seed as usize % 3];
            follow(trial, &TrackOptions { distinct, ..TrackOptions::histories() }, true)
        });
    }
}

#[test]
fn a_sliding_window_is_exact_when_it_says_so() {
    Trials { shape: Plant, seeds: 0..6, rows: 26, corruption: 0.0 }.run("sliding", |trial| {
        let options = TrackOptions { best: Some(2), horizon: Some(1), ..TrackOptions::histories() };
        follow(trial, &options, false)
    });
}

#[test]
fn still_models_give_their_leaders_and_whole_groups() {
    for (rows, seeds) in [(1, 30..50), (6, 60..66)] {
        Trials { shape: Still, seeds, rows, corruption: 0.3 }.run("still", |trial| {
            [(Some(1), None), (Some(2), None), (None, Some(1.0)), (None, Some(500.0))]
                .map(|(best, within)| TrackOptions { best, within, ..TrackOptions::histories() })
                .iter()
                .try_for_each(|options| follow(trial, options, true))
        });
    }
}

#[test]
fn belief_in_still_models_is_that_of_the_forward_filter() {
    for (rows, seeds) in [(2, 100..116), (12, 130..138)] {
        Trials { shape: Still, seeds, rows, corruption: 0.2 }.run("surveyed", |trial| {
            let belief = Belief::by_search(&trial.plan, Default::default()).unwrap();
            crate::belief::follow_with(belief, &mut trial.trellis, &trial.rows, None, |_| 1e-3)
        });
    }
}

#[test]
fn a_bound_on_work_gives_an_answer_that_fits() {
    for shape in [Still, Plant] {
        Trials { shape, seeds: 0..10, rows: 5, corruption: 0.0 }.run("hurried", |trial| {
            let max_work = Some(trial.seed * 3 + 1);
            follow(trial, &TrackOptions { max_work, ..TrackOptions::histories() }, false)
        });
    }
}

#[test]
fn keep_prunes_as_the_thesis_does() {
    Trials { shape: Plant, seeds: 0..10, rows: 7, corruption: 0.0 }.run("kept", |trial| {
        let Trial { plan, trellis, rows, .. } = trial;
        let options = TrackOptions { horizon: Some(2), keep: Some(3), ..TrackOptions::histories() };
        let mut tracker = by_search(plan, options.clone()).map_err(|e| e.to_string())?;
        let mut past = Past::new(trellis);
        for (step, row) in rows.iter().enumerate() {
            if plan.model().scoring == Scoring::Likelihood || !past.slide(trellis, 2, 3) {
                break;
            }
            let Some((report, row)) = feed(&mut tracker, trellis, &past.layers[step], row)? else {
                break;
            };
            past.push(trellis, row);
            let found: Vec<f64> = report.estimates.iter().filter_map(|e| e.log_weight).collect();
            same_figures(&found, &past.weights(trellis, &options, step), 1e-6)?;
        }
        Ok(())
    });
}

fn rows_of(model: &Model, path: &Path) -> Vec<Row> {
    let source = LogSource::new("log", std::fs::File::open(path).unwrap());
    let mut log = Log::open(model, vec![source], &ReadOptions::default()).unwrap();
    let mut row = Row::new(model);
    std::iter::from_fn(|| log.read(&mut row).unwrap().then(|| row.clone())).collect()
}

#[test]
fn a_resumed_search_gives_the_same_reports_and_counts_past_64_bits() {
    let chain = |n| {
        format!(
            "observe a{n}: bool; var b{n}: bool; observe c{n}: bool; part p{n} = Not(a{n}, b{n}); part q{n} = Not(b{n}, c{n});"
        )
    };
    let text = format!(
        "scoring consistency; {} component Not(a: bool, out y: bool) {{ start Good @ 0.99 | Bad @ 0.01; mode Good {{ holds y != a; }} fault Bad; }}",
        (0..70).map(chain).collect::<String>()
    );
    let plan = Plan::compile(phca::language::parse("chains.phca", &text).unwrap()).unwrap();
    let mut whole = Tracker::new(&plan, TrackOptions::histories()).unwrap();
    for wrong in [1, 0, 3, 70] {
        let mut row = Row::new(plan.model());
        (0..140).for_each(|signal| {
            row.set(signal, Some(u16::from(signal % 2 == 1 && signal / 2 < wrong)))
        });
        let mut resumed = Tracker::resume(&plan, TrackOptions::histories(), &whole.save()).unwrap();
        assert_eq!(whole.step(&row), resumed.step(&row));
        assert_eq!(whole.report(), resumed.report());
    }
    assert_eq!(whole.report().ambiguity.unwrap().count, (1u128 << 70).to_string());
}

#[test]
fn threads_too_many_to_multiply_out_weigh_as_in_the_filter() {
    let thread = |n| {
        format!(
            "mode T{n} {{ start A @ 0.99 | B @ 0.01; mode A {{ when go goto B @ 0.0{n}1; }} mode B {{ goto A @ 0.9 | end @ 0.1; }} }}"
        )
    };
    let text = format!(
        "scoring consistency; command go: bool = false; observe busy: bool; part job = Job(go, busy);
         component Job(go: bool, out busy: bool) {{
           start Idle;
           mode Idle {{ holds not busy; when go goto Run @ 0.9 | Run.T1.B @ 0.1; }}
           mode Run {{ start T1, T2, T3, T4, T5, T6, T7, T8; holds busy iff (T1.B or T2.B); goto Hung @ 0.001; {} }}
           fault Hung {{ holds busy; }}
         }}",
        (1..=8).map(thread).collect::<String>()
    );
    let plan = Plan::compile(phca::language::parse("job.phca", &text).unwrap()).unwrap();
    assert!(plan.window_size(1).log2_largest_table.is_some() && plan.window_size(1).variables > 30);
    let options = TrackOptions { best: Some(2), ..TrackOptions::histories() };
    let mut trackers = [Tracker::new, by_search].map(|new| new(&plan, options.clone()).unwrap());
    for cells in [[1, 0], [1, 0], [0, 1], [0, 1]] {
        let mut row = Row::new(plan.model());
        ["go", "busy"]
            .iter()
            .zip(cells)
            .for_each(|(name, v)| row.set(plan.model().signal(name).unwrap(), Some(v)));
        let [filtered, searched] = trackers.each_mut().map(|tracker| {
            tracker.step(&row).unwrap();
            tracker.report().estimates[0].log_weight.unwrap()
        });
        assert!((filtered - searched).abs() < 1e-6, "{filtered} is not {searched}");
    }
}

/// The optimum of a cost function network, by trying each value of each variable in turn.
fn optimum(network: &Json, values: &mut BTreeMap<String, usize>, mut bound: f64) -> f64 {
    let sizes = network["variables"].as_object().unwrap();
    let size = |name: &str| sizes[name].as_u64().unwrap() as usize;
    let cost = |function: &Json| {
        let mut scope =
            function["scope"].as_array().unwrap().iter().map(|name| name.as_str().unwrap());
        let at = scope.try_fold(0, |at, name| Some(at * size(name) + values.get(name)?))?;
        function["costs"][at].as_f64()
    };
    let so_far: f64 = network["functions"].as_object().unwrap().values().filter_map(cost).sum();
    let open = sizes.keys().filter(|name| !values.contains_key(*name));
    let Some(name) = open.min_by_key(|name| name.rsplit('@').next()).filter(|_| so_far < bound)
    else {
        return so_far.min(bound);
    };
    for value in 0..size(name) {
        values.insert(name.clone(), value);
        bound = optimum(network, values, bound);
    }
    values.remove(name);
    bound
}

#[test]
fn an_exported_window_has_the_leader_as_its_optimum() {
    for (name, horizon) in
        [("camera", "9"), ("camera", "2"), ("random-07", "1"), ("two-switches", "0")]
    {
        let [model, log] = ["phca", "csv"].map(|kind| common::case(&format!("{name}.{kind}")));
        let run = |command: &str, more: &[&str]| {
            common::phca(
                &[&[command, &model, &log, "--scoring", "consistency", "--horizon", horizon], more]
                    .concat(),
            )
        };
        let network = serde_json::from_str(&run("export", &[]).success()).unwrap();
        let report =
            run("track", &["--order=history", "--format", "json"]).reports().pop().unwrap();
        let (found, leader) = (optimum(&network, &mut BTreeMap::new(), 60.0), &report.estimates[0]);
        assert!(
            (found + leader.log_weight.unwrap()).abs() < 1e-5,
            "{name}: {found} for {leader:?}"
        );
        assert!(run("export", &["--step", "999"]).refusal().contains("there is no step 999"));
    }
}

#[test]
#[ignore = "needs ../shared"]
fn the_competitions_circuits_have_their_known_sizes_and_counts() {
    let answers = std::fs::read_to_string(common::shared("circuits/answers.csv")).unwrap();
    let mut plans = BTreeMap::new();
    for line in answers.lines().skip(1) {
        let [circuit, scenario, fewest, count] = line.split(',').collect::<Vec<_>>()[..] else {
            panic!("{line}")
        };
        let plan = plans.entry(circuit).or_insert_with(|| {
            phca::store::load(common::shared(&format!("circuits/{circuit}.phca")).as_path(), None)
                .unwrap()
        });
        let within = (!count.is_empty()).then_some(1.0);
        let mut tracker =
            Tracker::new(plan, TrackOptions { best: Some(1), within, ..TrackOptions::histories() })
                .unwrap();
        let log = common::shared(&format!("circuits/{circuit}/{scenario}.csv"));
        tracker.step(&rows_of(plan.model(), &log)[0]).unwrap();
        let report = tracker.report();
        assert!(report.exact && report.estimates[0].faults.len().to_string() == fewest, "{line}");
        let found = report.ambiguity.map_or("1".into(), |group| group.count);
        assert!(count.is_empty() || found == count, "{line}: {found}");
    }
}
