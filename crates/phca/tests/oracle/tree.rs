//! The tree that large plants use, forced on small models and checked against the oracle.

use std::collections::BTreeMap;

use phca::{
    Belief, BeliefOptions, Estimator, Order, Plan, Report, Scoring, Standing, TrackOptions, Tracker,
};

use crate::ensure;
use crate::generate::Shape::{Plant, Tangle, Threads};
use crate::trellis::{Layer, State, Trellis, log_sum, normalised};
use crate::trial::{Trial, Trials, Verdict, feed};

pub fn forced(plan: &Plan, wide: bool) -> Plan {
    Plan::with_forced_tree(plan.model().clone(), wide).unwrap()
}

fn by_probability() -> TrackOptions {
    TrackOptions { order: Some(Order::Probability), ..Default::default() }
}

#[test]
fn a_forced_tree_gives_the_oracles_probabilities() {
    for (shape, rows) in [(Tangle, 12), (Threads, 12), (Plant, 120)] {
        Trials { shape, seeds: 940..964, rows, corruption: 0.01 }.run("tree", |trial| {
            let plan = forced(&trial.plan, trial.seed % 3 == 0);
            let tolerance = if plan.model().scoring == Scoring::Likelihood { 0.002 } else { 0.05 };
            let Trial { trellis, rows, .. } = trial;
            crate::belief::follow(&plan, trellis, rows, None, tolerance)
        });
    }
}

/// A supply that shows a failure late and faintly, through two lamps.
const SLOW_LAMPS: &str = "component Supply(out on: bool) {
    start Good;
    mode Good { holds on; goto Dead @ RATE; }
    fault Dead { holds not on; }
}
component Lamp(on: bool, out glows: bool) {
    start Hot;
    mode Hot { holds glows @ 0.8; goto Burnt @ OTHER; when not on goto Warm @ 0.5; }
    mode Warm { holds glows @ 0.6; when on goto Hot; goto Cold @ 0.5; }
    mode Cold { holds glows @ 0.3; when on goto Warm; }
    fault Burnt { holds glows @ 0.1; }
}
var on: bool; observe a: bool; observe b: bool;
part supply = Supply(on); part first = Lamp(on, a); part second = Lamp(on, b);";

#[test]
fn a_fault_is_found_however_rare_it_is() {
    for rates in [["1e-5", "1e-5"], ["1e-13", "1e-12"], ["1e-17", "1e-16"], ["1e-13", "1e-7"]] {
        let text = SLOW_LAMPS.replace("RATE", rates[0]).replace("OTHER", rates[1]);
        let plan = Plan::compile(phca::language::parse("lamps.phca", &text).unwrap()).unwrap();
        let plans = [forced(&plan, false), forced(&plan, true), plan];
        let mut runs = plans.each_ref().map(|plan| Belief::new(plan, Default::default()).unwrap());
        let (mut row, mut most) = (phca::Row::new(plans[2].model()), 0.0f64);
        for step in 0..120 {
            (0..2).for_each(|lamp| row.set(lamp, Some((step < 10 || step % 3 == lamp).into())));
            let [narrow, wide, whole] = runs.each_mut().map(|run| {
                run.step(&row).unwrap();
                let report = run.report();
                (report.marginals.unwrap().get("supply.Dead").map_or(0.0, |&p| p), report.exact)
            });
            assert!(whole.1, "the reference must be exact");
            let error = (narrow.0 - whole.0).abs().max((wide.0 - whole.0).abs());
            assert!(error < 0.01, "{rates:?}, step {step}: {narrow:?} {wide:?} {whole:?}");
            most = most.max(whole.0);
        }
        assert!(most > 0.9, "{rates:?}: {most}");
    }
}

/// For each fault, the part of a layer in which it is present, by the step at which it began.
type Onsets = BTreeMap<(String, u64), Layer>;

fn total(layer: &Layer) -> f64 {
    layer.values().copied().reduce(log_sum).unwrap_or(f64::NEG_INFINITY)
}

fn check(
    trellis: &Trellis,
    report: &Report,
    now: &Layer,
    onsets: &Onsets,
    tolerance: f64,
) -> Verdict {
    let (chances, all) = (normalised(now), total(now));
    let chance = |test: &dyn Fn(&[String]) -> bool| {
        chances
            .iter()
            .filter(|(state, _)| test(&trellis.faults(**state)))
            .map(|(_, p)| p)
            .sum::<f64>()
    };
    let findings = report.findings.as_ref().ok_or("there are no findings")?;
    let shown = findings.iter().filter(|finding| finding.status == Standing::Shown);
    let shown: Vec<_> =
        shown.flat_map(|finding| &finding.faults).map(|fault| &fault.location).collect();
    let mut sets = BTreeMap::<Vec<String>, f64>::new();
    for (&state, probability) in &chances {
        let set = trellis.faults(state).into_iter().filter(|fault| shown.contains(&fault));
        *sets.entry(set.collect()).or_default() += probability;
    }
    let best = sets.values().copied().fold(0.0, f64::max);
    ensure!(report.estimates[0].probability >= Some(best - 0.05), "{best} should lead: {report:?}");
    for estimate in &report.estimates {
        let set: Vec<_> = estimate.faults.iter().map(|fault| fault.location.clone()).collect();
        let (wanted, given) =
            (sets.get(&set).copied().unwrap_or(0.0), estimate.probability.unwrap());
        ensure!((wanted - given).abs() <= tolerance, "{set:?} has {wanted}, not {given}");
        let weight = estimate.log_weight.unwrap() - given.ln();
        ensure!((weight - all).abs() <= 20.0 * tolerance, "the rows weigh {all}, not {weight}");
    }
    for fault in findings.iter().flat_map(|finding| &finding.faults) {
        let wanted = chance(&|faults| faults.contains(&fault.location));
        ensure!((wanted - fault.probability.unwrap()).abs() <= tolerance, "{wanted}: {fault:?}");
        let [first, last] = fault.onset.unwrap();
        let within = |steps: std::ops::Range<u64>| {
            let layers = steps.filter_map(|step| onsets.get(&(fault.location.clone(), step)));
            layers.map(|layer| (total(layer) - all).exp() / wanted).sum::<f64>()
        };
        let (before, after) = (within(0..first), within(last + 1..report.step + 1));
        ensure!(
            wanted < 0.05 || before.max(after) < 0.1,
            "{before} and {after} are outside: {fault:?}"
        );
        let (up_to, from) = (within(0..first + 1), within(last..report.step + 1));
        let tight = up_to.min(from) > 0.02 || fault.onset.unwrap().contains(&fault.since.unwrap());
        ensure!(wanted < 0.05 || tight, "only {up_to} and {from} are at the ends: {fault:?}");
    }
    Ok(())
}

pub fn diagnose(plan: &Plan, trellis: &mut Trellis, rows: &[phca::Row], tolerance: f64) -> Verdict {
    let mut tracker = Tracker::new(plan, by_probability()).map_err(|error| error.to_string())?;
    let (mut layer, mut onsets) = (trellis.start(), Onsets::new());
    // The part of the layer in which each fault was absent at the step before.
    let mut fresh = BTreeMap::<String, Layer>::new();
    let faults = plan.model().locations.iter().filter(|location| location.fault);
    let faults: Vec<_> = faults.map(|location| location.name.clone()).collect();
    for (step, row) in (0..).zip(rows) {
        let place = |why| format!("step {step}: {why}");
        let Some((report, row)) = feed(&mut tracker, trellis, &layer, row).map_err(place)? else {
            break;
        };
        let having = |trellis: &Trellis, layer: &Layer, fault: &String, wanted: bool| -> Layer {
            let has = |state: State| trellis.faults(state).contains(fault);
            layer
                .iter()
                .filter(|(state, _)| has(**state) == wanted)
                .map(|(&state, &weight)| (state, weight))
                .collect()
        };
        for fault in &faults {
            onsets.insert((fault.clone(), step), fresh.get(fault).unwrap_or(&layer).clone());
        }
        onsets.iter_mut().for_each(|((fault, _), part)| *part = having(trellis, part, fault, true));
        onsets.retain(|_, part| !part.is_empty());
        let weighed =
            onsets.iter().map(|(key, part)| (key.clone(), trellis.weigh(part, &row))).collect();
        let now = trellis.weigh(&layer, &row);
        let tolerance = if report.exact { 1e-6 } else { tolerance };
        check(trellis, &report, &now, &weighed, tolerance).map_err(place)?;
        for fault in &faults {
            let absent = having(trellis, &layer, fault, false);
            fresh.insert(fault.clone(), trellis.advance(&absent, &row, log_sum));
        }
        onsets.values_mut().for_each(|part| *part = trellis.advance(part, &row, log_sum));
        layer = trellis.advance(&layer, &row, log_sum);
    }
    Ok(())
}

#[test]
fn diagnoses_and_their_onsets_are_the_oracles() {
    for (shape, rows) in [(Tangle, 10), (Threads, 8), (Plant, 40)] {
        Trials { shape, seeds: 1000..1012, rows, corruption: 0.02 }.run("diagnosis", |trial| {
            let Trial { plan, trellis, rows, seed, .. } = trial;
            match plan.model().scoring {
                Scoring::Rank => Ok(()),
                Scoring::Likelihood if *seed % 2 == 0 => {
                    diagnose(&forced(plan, false), trellis, rows, 0.004)
                }
                _ => diagnose(plan, trellis, rows, 0.01),
            }
        });
    }
}

#[test]
fn a_forced_tree_resumes_from_its_cache_and_from_its_circuit() {
    for (shape, rows) in [(Threads, 12), (Plant, 40)] {
        Trials { shape, seeds: 1020..1028, rows, corruption: 0.0 }.run("tree-saved", |trial| {
            let plan = forced(&trial.plan, trial.seed % 2 == 0);
            let mut unbroken = Belief::new(&plan, BeliefOptions::default()).unwrap();
            let (mut cached, mut portable) = (unbroken.clone(), unbroken.clone());
            for (step, row) in trial.rows.iter().enumerate() {
                if [&mut unbroken, &mut cached, &mut portable].map(|run| run.step(row).is_err())[0]
                {
                    break;
                }
                let resume =
                    |saved: &[u8]| Belief::resume(&plan, BeliefOptions::default(), saved).unwrap();
                cached = resume(&cached.save());
                if step % 4 == 1 {
                    portable = resume(&phca::internal::without_cache(&portable.save()).unwrap());
                }
                let wanted = unbroken.report();
                ensure!(
                    wanted == cached.report(),
                    "step {step}: {wanted:?} became {:?}",
                    cached.report()
                );
                let (wanted, found) =
                    (wanted.marginals.unwrap(), portable.report().marginals.unwrap());
                let close = wanted.iter().all(|(fault, chance)| {
                    (found.get(fault).unwrap_or(&0.0) - chance).abs() < 0.01
                });
                ensure!(close, "step {step}: {wanted:?} became {found:?}");
            }
            Ok(())
        });
    }
}
