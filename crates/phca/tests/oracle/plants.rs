//! Plants with noise, common causes, many threads, long timers and great age.

use std::collections::BTreeMap;
use std::path::Path;

use phca::telemetry::{Log, LogSource, ReadOptions};
use phca::{Belief, BeliefOptions, Estimator, Order, Plan, Row, Status, TrackOptions, Tracker};

fn compile(text: &str) -> Plan {
    Plan::compile(phca::language::parse("plant.phca", text).unwrap()).unwrap()
}

fn own(name: &str) -> std::path::PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/plants").join(name)
}

fn load(model: &Path) -> Plan {
    compile(&std::fs::read_to_string(model).unwrap())
}

/// Gives an estimator each row of the log beside a model.
fn follow<E: Estimator>(
    plan: &Plan,
    model: &Path,
    estimator: &mut E,
    mut each: impl FnMut(&mut E),
) {
    let source = LogSource::new("log", std::fs::File::open(model.with_extension("csv")).unwrap());
    let mut log = Log::open(plan.model(), vec![source], &ReadOptions::default()).unwrap();
    let mut row = Row::new(plan.model());
    while log.read(&mut row).unwrap() {
        assert_eq!(estimator.step(&row).unwrap().status, Status::Explained);
        each(estimator);
    }
}

fn believe(name: &str) -> Belief {
    let plan = load(&own(name));
    let mut belief = Belief::new(&plan, BeliefOptions::default()).unwrap();
    follow(&plan, &own(name), &mut belief, |_| {});
    belief
}

fn diagnosing(plan: &Plan) -> Tracker {
    Tracker::new(plan, TrackOptions { order: Some(Order::Probability), ..Default::default() })
        .unwrap()
}

fn products(estimator: &dyn Estimator) -> u64 {
    estimator.counters().into_iter().find(|(name, _)| *name == "products weighed").unwrap().1
}

#[test]
fn like_gyros_get_like_probabilities() {
    let marginals = believe("three-gyros.phca").report().marginals.unwrap();
    for gyro in ["gyro6", "gyro7", "gyro8"] {
        let chance: f64 =
            marginals.iter().filter(|(name, _)| name.starts_with(gyro)).map(|(_, p)| p).sum();
        assert!((chance - 0.33).abs() < 0.02, "{marginals:?}");
    }
}

#[test]
fn a_common_cause_is_found_though_three_meters_deny_it() {
    let report = believe("bus-loss.phca").report();
    let faults: Vec<_> = report.estimates[0].faults.iter().map(|fault| &fault.location).collect();
    assert_eq!((faults.len(), faults[0].as_str()), (4, "battery.Flat"), "{faults:?}");
    assert!(report.marginals.unwrap()["battery.Flat"] > 0.999);
}

#[test]
fn a_common_cause_is_found_however_many_parts_it_darkens() {
    let text = std::fs::read_to_string(own("bus-loss.phca")).unwrap().replace("22", "400");
    for plan in
        [compile(&text), Plan::with_forced_tree(compile(&text).model().clone(), true).unwrap()]
    {
        let (mut belief, mut row) =
            (Belief::new(&plan, BeliefOptions::default()).unwrap(), Row::new(plan.model()));
        for value in [1, 1, 0] {
            (0..plan.model().signals.len()).for_each(|signal| row.set(signal, Some(value)));
            belief.step(&row).unwrap();
        }
        assert!(belief.report().marginals.unwrap()["battery.Flat"] > 0.9);
    }
}

#[test]
fn threads_that_a_rule_can_preempt_are_not_multiplied_out() {
    for name in ["eight-threads.phca", "ten-threads.phca"] {
        let mut belief = believe(name);
        let each = products(&belief) / (belief.report().step + 1);
        assert!(each < 500, "{name} takes {each} products a row");
    }
}

/// A model as it compiles, and cut as finely as it can be.
fn whole_and_cut(text: &str) -> [Plan; 2] {
    let plan = compile(text);
    [Plan::with_forced_tree(plan.model().clone(), false).unwrap(), plan]
}

#[test]
fn a_fault_behind_a_long_timer_is_dated() {
    let watchdog =
        std::fs::read_to_string(own("long-watchdog.phca")).unwrap().replace("10 min", "30 s");
    let task = |body: &str| {
        format!(
            "component Task(out kick: bool) {{ {body} fault Hung {{ holds not kick; }} }}
             component Dog(kick: bool, out expired: bool) {{
               start Counting; holds expired == Expired;
               mode Counting {{ when not kick for 300 goto Expired; }} mode Expired; }}
             var kick: bool; observe expired: bool; part task = Task(kick); part dog = Dog(kick, expired);"
        )
    };
    let steady = task("start Running; mode Running { holds kick; goto Hung @ 1e-4; }");
    let noisy = steady.replace("observe expired: bool", "observe expired: bool noise 0.01");
    let beating = task(
        "start Running.Kick; mode Running { goto Hung @ 1e-4;
           mode Kick { holds kick; goto Work; } mode Work { holds not kick; after 9 goto Kick; } }",
    );
    // The last of these kicks at every tenth step, so it may have hung at any up to the next.
    for (text, expires, wanted) in [
        (&watchdog, 500, [200, 200]),
        (&steady, 500, [200, 200]),
        (&noisy, 500, [200, 200]),
        (&beating, 501, [201, 210]),
    ] {
        for plan in whole_and_cut(text) {
            let (mut tracker, mut row) = (diagnosing(&plan), Row::new(plan.model()));
            for step in 0..600 {
                row.set(0, Some(u16::from(step >= expires)));
                tracker.step(&row).unwrap();
            }
            let fault = &tracker.report().estimates[0].faults[0];
            assert_eq!((&*fault.location, fault.onset), ("task.Hung", Some(wanted)), "{text}");
        }
    }
}

#[test]
fn parts_that_favour_different_values_of_a_free_wire_count_only_the_best() {
    let [cut, whole] = whole_and_cut(
        "scoring consistency; type Level = low | mid | high;
         component Source(out v: Level) {
           start Good; mode Good { holds v == high; goto Loose @ 0.05; } fault Loose { goto Good @ 0.05; } }
         component Meter(v: Level, out read: Level) {
           start Good; mode Good { holds read == v @ 0.8; goto Stuck @ 0.01; }
           fault Stuck { holds read == low; goto Good @ 0.1; } }
         var v: Level; observe read[1..3]: Level noise 0.1;
         part source = Source(v); part meter[i in 1..3] = Meter(v, read[i]);",
    );
    let mut row = Row::new(whole.model());
    let mut runs = [&cut, &whole].map(|plan| Belief::new(plan, BeliefOptions::default()).unwrap());
    for step in 0..40 {
        (0..3).for_each(|meter| row.set(meter, Some((2 + step / 3 * meter as u16) % 3)));
        let [found, exact] =
            runs.each_mut().map(|run| run.step(&row).map(|_| run.report()).unwrap());
        assert!(exact.exact && !found.exact);
        for (fault, wanted) in exact.marginals.unwrap() {
            let given = found.marginals.as_ref().unwrap().get(&fault).unwrap_or(&0.0);
            assert!(
                (given - wanted).abs() < 1e-3,
                "step {step}: {fault} has {wanted}, not {given}"
            );
        }
    }
}

#[test]
fn a_late_verdict_settles_an_old_ambiguity() {
    // The lamp goes dark, for want of either supply. Only the camera tells them apart, by a picture
    // that comes three steps after it is asked for. Until then, no edge near it has a class to spare.
    let text = "component Supply(feed: bool, out v: bool) {
          start Good; mode Good { holds v == feed; goto Failed @ 1e-4; } fault Failed { holds not v; } }
        component Camera(shoot: bool, v: bool, out picture: bool) {
          start Idle; holds picture == Sending;
          mode Idle { when shoot and v goto Exposing; when shoot goto Waiting; }
          mode Exposing { after 2 goto Sending; } mode Waiting { after 3 goto Idle; } mode Sending { goto Idle; } }
        component Idler(v: bool) { start Off; mode Off { when v goto On @ 1e-30; } mode On; }
        command shoot: bool = false; observe picture: bool; observe lit: bool; var bus: bool; var lens: bool;
        part main = Supply(true, bus); part branch = Supply(bus, lit); part feed = Supply(bus, lens);
        part camera = Camera(shoot, lens, picture); part idler[i in 1..4] = Idler(bus);";
    for asked in 40..48 {
        let [plan, _] = whole_and_cut(text);
        let (mut belief, mut row) =
            (Belief::new(&plan, BeliefOptions::default()).unwrap(), Row::new(plan.model()));
        for step in 0..60 {
            let cells = [step == asked, step == asked + 3, step < 20];
            (0..3).for_each(|signal| row.set(signal, Some(cells[signal].into())));
            assert_eq!(belief.step(&row).unwrap().status, Status::Explained);
        }
        let marginals = belief.report().marginals.unwrap();
        assert!(
            marginals["branch.Failed"] > 0.999 && marginals["main.Failed"] < 0.01,
            "{marginals:?}"
        );
    }
}

#[test]
fn age_draws_no_blame_and_hides_no_symptom() {
    let plant = "component Battery(out v: bool) {
          start Good; mode Good { holds v; goto Flat @ 0.01; } fault Flat { holds not v; } }
        component Meter(v: bool, out y: bool) {
          start Good; mode Good { holds y == v; goto High @ 0.01 | Low @ 1e-4; }
          fault High { holds y; } fault Low { holds not y; } }
        var v: bool; observe y: bool; part battery = Battery(v); part meter = Meter(v, y);";
    for plan in
        [compile(plant), Plan::with_forced_tree(compile(plant).model().clone(), false).unwrap()]
    {
        let (mut tracker, mut row) = (diagnosing(&plan), Row::new(plan.model()));
        row.set(0, Some(1));
        // By now the model gives health odds of about e^-1000.
        for step in 0..50_000 {
            assert_eq!(tracker.step(&row).unwrap().changed, step == 0, "{:?}", tracker.report());
        }
        assert_eq!(tracker.report().latent.unwrap().len(), 2);
        row.set(0, Some(0));
        assert_eq!(tracker.step(&row).unwrap().status, Status::Explained);
        assert!(!tracker.report().estimates[0].faults.is_empty(), "{:?}", tracker.report());
    }
}

#[test]
fn ten_two_way_ambiguities_are_ten_findings() {
    let plan = compile(
        "component Lamp(out lit: bool) {
           start Good; mode Good { holds lit; goto Blown @ 3e-4; } fault Blown { holds not lit; } }
         component Eye(lit: bool, out seen: bool) {
           start Good; mode Good { holds seen == lit; goto Blind @ 1e-4; } fault Blind { holds not seen; } }
         var lit[1..10]: bool; observe seen[1..10]: bool;
         part lamp[i in 1..10] = Lamp(lit[i]); part eye[i in 1..10] = Eye(lit[i], seen[i]);",
    );
    let (mut tracker, mut row) = (diagnosing(&plan), Row::new(plan.model()));
    for step in 0..20 {
        (0..10).for_each(|signal| row.set(signal, Some(u16::from(step < 5 + signal))));
        tracker.step(&row).unwrap();
    }
    let report = tracker.report();
    let findings = report.findings.unwrap();
    let mut noticed: Vec<_> = findings.iter().map(|finding| finding.noticed).collect();
    noticed.sort_unstable();
    assert_eq!(noticed, (5..15).collect::<Vec<_>>());
    assert!(findings.iter().all(|finding| (finding.causes[0].probability - 0.75).abs() < 0.01));
    assert!((report.estimates[0].probability.unwrap() - 0.75f64.powi(10)).abs() < 0.002);
}

#[test]
fn a_fault_that_ends_is_cleared() {
    let plan = compile(
        "component Cpu(out beat: bool) {
           start Good; mode Good { holds beat; goto Upset @ 1e-3; }
           fault Upset { holds not beat; goto Good @ 0.1; } }
         observe beat: bool; part cpu = Cpu(beat);",
    );
    let (mut tracker, mut row) = (diagnosing(&plan), Row::new(plan.model()));
    for step in 0..200 {
        row.set(0, Some(u16::from(!(4..9).contains(&step))));
        tracker.step(&row).unwrap();
    }
    let leader = &tracker.report().estimates[0];
    let cleared: Vec<_> = leader.cleared.iter().map(|fault| (fault.since, fault.until)).collect();
    assert_eq!((leader.faults.len(), cleared), (0, vec![(Some(4), Some(9))]));
}

#[test]
#[ignore = "needs ../shared"]
fn small_noisy_plants_have_their_exact_marginals() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/noisy/small");
    let files = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let mut errors = Vec::new();
    for model in files.filter(|path| path.extension().is_some_and(|own| own == "phca")) {
        let exact = std::fs::read_to_string(model.with_extension("marginals.csv")).unwrap();
        let mut lines = exact.lines().map(|line| line.split(',').skip(1));
        let names: Vec<&str> = lines.next().unwrap().collect();
        let (plan, mut worst) = (load(&model), 0.0f64);
        follow(
            &plan,
            &model,
            &mut Belief::new(&plan, BeliefOptions::default()).unwrap(),
            |belief| {
                let found: BTreeMap<String, f64> = belief.report().marginals.unwrap();
                for (name, wanted) in names.iter().zip(lines.next().unwrap()) {
                    worst = worst.max(
                        (found.get(*name).unwrap_or(&0.0) - wanted.parse::<f64>().unwrap()).abs(),
                    );
                }
            },
        );
        assert!(worst < 0.05, "{} is off by {worst}", model.display());
        errors.push(worst);
    }
    errors.sort_by(f64::total_cmp);
    assert!(errors[errors.len() / 2] < 0.001, "{errors:?}");
}

#[test]
#[ignore = "needs ../shared"]
fn a_network_too_wide_for_the_filter_is_still_followed() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/restoration");
    for name in ["large-p30.phca", "middle-p50.phca"] {
        let plan = compile(&std::fs::read_to_string(folder.join(name)).unwrap());
        let (mut tracker, row) = (diagnosing(&plan), Row::new(plan.model()));
        for _ in 0..4 {
            assert_eq!(tracker.step(&row).unwrap().status, Status::Explained);
        }
        assert!(!tracker.report().estimates[0].faults.is_empty(), "{name} starts with shorts");
    }
}
