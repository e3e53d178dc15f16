//! Circuits that only the search can take, against trying every set of faults.

use std::collections::{BTreeMap, BTreeSet};

use phca::internal::by_search;
use phca::{Belief, BeliefOptions, Estimator, Fault, Plan, Report, Row, TrackOptions, Tracker};
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

use crate::common;

const INPUTS: usize = 4;
const GATES: usize = 12;
/// Parts that nothing reads, which make the model too large to filter.
const SPARES: usize = 24;
const PRIOR: f64 = 0.001;

type Rule = (&'static str, fn(bool, bool) -> bool);
const RULES: [Rule; 5] = [
    ("a and b", |a, b| a && b),
    ("a or b", |a, b| a || b),
    ("not (a and b)", |a, b| !(a && b)),
    ("not (a iff b)", |a, b| a != b),
    ("not a", |a, _| !a),
];

/// A random circuit with a few faulty gates. A set of gates is a number, with a bit for each.
struct Circuit {
    gates: Vec<(Rule, [usize; 2])>,
    outputs: Vec<usize>,
    plan: Plan,
    faulty: usize,
    kind: Kind,
    /// For each set of faulty gates, the weight of all the rows so far.
    weights: Vec<f64>,
    random: Pcg64,
}

#[derive(Debug, Clone, Copy)]
struct Kind {
    scoring: &'static str,
    /// The gates' priors differ by factors of this.
    spread: f64,
    /// Of an output's reading.
    noise: f64,
    /// The chance that a good gate gives the wrong value.
    slip: f64,
}

const PLAIN: Kind = Kind { scoring: "consistency", spread: 1.0, noise: 0.0, slip: 0.0 };

fn prior(gate: usize, kind: Kind) -> f64 {
    PRIOR / kind.spread.powi(gate as i32 % 3)
}

/// A circuit's wires and parts, whose names begin with a tag.
fn text(tag: &str, gates: &[(Rule, [usize; 2])], outputs: &[usize], kind: Kind) -> String {
    let mut text = String::new();
    for wire in 0..INPUTS + gates.len() {
        let is_read = outputs.contains(&wire);
        let word = if wire < INPUTS || is_read { "observe" } else { "var" };
        let noise =
            if is_read && kind.noise > 0.0 { format!("noise {}", kind.noise) } else { "".into() };
        text += &format!("{word} {tag}w{wire}: bool {noise};\n");
    }
    for (at, ((rule, _), [a, b])) in gates.iter().enumerate() {
        text += &format!(
            "part {tag}g{at} = {tag}G{at}({tag}w{a}, {tag}w{b}, {tag}w{});
             component {tag}G{at}(a: bool, b: bool, out y: bool) {{
               start Good @ {} | Bad @ {}; mode Good {{ holds y iff ({rule}) @ {}; }} fault Bad;
             }}\n",
            INPUTS + at,
            1.0 - prior(at, kind),
            prior(at, kind),
            1.0 - kind.slip
        );
    }
    text
}

fn compiled(text: &str, kind: Kind) -> Plan {
    let text = format!("scoring {}; {text}", kind.scoring);
    Plan::compile(phca::language::parse("circuit.phca", &text).unwrap()).unwrap()
}

impl Circuit {
    fn new(seed: u64, kind: Kind) -> Self {
        let mut random = Pcg64::seed_from_u64(seed);
        let gate = |wire: usize| {
            let rule = *RULES.choose(&mut random).unwrap();
            (rule, [3, wire].map(|reach| wire - 1 - random.random_range(0..reach)))
        };
        let gates: Vec<_> = (INPUTS..INPUTS + GATES).map(gate).collect();
        let is_unread = |wire: &usize| gates.iter().all(|(_, inputs)| !inputs.contains(wire));
        let outputs: Vec<usize> = (INPUTS..INPUTS + GATES).filter(is_unread).collect();
        let spared = [&gates[..], &[(RULES[4], [0, 1]); SPARES]].concat();
        let plan = compiled(
            &(text("", &spared, &outputs, PLAIN) + "hazard both = g0.Bad or g1.Bad;"),
            PLAIN,
        );
        let faulty = (0..4).fold(0, |set, _| set | 1 << random.random_range(0..GATES));
        Self { gates, outputs, plan, faulty, kind, weights: vec![1.0; 1 << GATES], random }
    }

    fn wires(&self, inputs: [bool; INPUTS], flipped: usize) -> Vec<bool> {
        let mut wires = inputs.to_vec();
        for (at, &((_, rule), [a, b])) in self.gates.iter().enumerate() {
            wires.push(rule(wires[a], wires[b]) != (flipped >> at & 1 == 1));
        }
        wires
    }

    /// A row with random inputs, in which some outputs are not read.
    fn next_row(&mut self) -> Row {
        let (inputs, flips) = (self.random.random(), self.random.random_range(0..1 << GATES));
        let mut wires = self.wires(inputs, self.faulty & flips);
        for &wire in self.outputs.iter().filter(|_| self.kind.noise > 0.0) {
            wires[wire] ^= self.random.random_bool(self.kind.noise);
        }
        let mut read: Vec<usize> = (0..INPUTS).collect();
        read.extend(self.outputs.iter().filter(|_| self.random.random_bool(0.9)));
        let Kind { scoring, noise, slip, .. } = self.kind;
        let weight = |flipped: usize| -> f64 {
            let theirs = self.wires(inputs, flipped);
            let each = read[INPUTS..].iter().map(|&wire| theirs[wire] == wires[wire]);
            each.map(|is_right| if is_right { 1.0 - noise } else { noise }).product()
        };
        // Gate by gate, a bit changes its meaning from "gives the wrong value" to "is faulty".
        let mut weights: Vec<f64> = (0..1 << GATES).map(weight).collect();
        for bit in (0..GATES).map(|gate| 1 << gate) {
            for set in (0..1 << GATES).filter(|set| set & bit == 0) {
                let (right, wrong) = (weights[set], weights[set | bit]);
                (weights[set], weights[set | bit]) = match scoring {
                    "likelihood" => (right * (1.0 - slip) + wrong * slip, (right + wrong) / 2.0),
                    _ => (f64::max(right * (1.0 - slip), wrong * slip), right.max(wrong)),
                };
            }
        }
        self.weights.iter_mut().zip(weights).for_each(|(all, own)| *all *= own);
        let mut row = Row::new(self.plan.model());
        for wire in read {
            row.set(
                self.plan.model().signal(&format!("w{wire}")).unwrap(),
                Some(wires[wire].into()),
            );
        }
        row
    }

    fn diagnoses(&self) -> impl Iterator<Item = usize> {
        (0..self.weights.len()).filter(|&set| self.explains(set))
    }

    fn explains(&self, set: usize) -> bool {
        self.weights[set] > 0.0
    }

    fn probability(&self, event: impl Fn(usize) -> bool) -> f64 {
        let odds: [f64; GATES] = std::array::from_fn(|at| 1.0 / (1.0 / prior(at, self.kind) - 1.0));
        let weight = |set: usize| -> f64 {
            (0..GATES).filter(|at| set >> at & 1 == 1).map(|at| odds[at]).product::<f64>()
                * self.weights[set]
        };
        let total: f64 = self.diagnoses().map(weight).sum();
        self.diagnoses().filter(|&set| event(set)).map(weight).sum::<f64>() / total
    }
}

fn sets(report: &Report) -> Vec<usize> {
    let gate = |name: &str| name[1..name.len() - ".Bad".len()].parse::<usize>().unwrap();
    let set = |faults: &[phca::Fault]| faults.iter().map(|f| 1 << gate(&f.location)).sum();
    report.estimates.iter().map(|estimate| set(&estimate.faults)).collect()
}

#[test]
fn ties_and_rivals_are_right_after_every_row() {
    for seed in 0..40 {
        let mut circuit = Circuit::new(seed, PLAIN);
        let mut trackers = [Some(1.0), None].map(|within| {
            Tracker::new(&circuit.plan, TrackOptions { within, ..TrackOptions::histories() })
                .unwrap()
        });
        // Some logs have more rows than one word simulates.
        for step in 0..if seed < 3 { 150 } else { 6 } {
            let row = circuit.next_row();
            let [all, best] = trackers.each_mut().map(|tracker| {
                tracker.step(&row).unwrap();
                tracker.report()
            });
            let fewest = circuit.diagnoses().map(usize::count_ones).min().unwrap();
            let ties: Vec<usize> =
                circuit.diagnoses().filter(|s| s.count_ones() == fewest).collect();
            let mut listed = sets(&all);
            listed.sort_unstable();
            assert!(all.exact && best.exact && listed == ties, "seed {seed}, step {step}");
            let count = best.ambiguity.as_ref().map_or("1", |group| &group.count);
            assert_eq!(count, ties.len().to_string(), "seed {seed}, step {step}");
            assert_eq!(BTreeSet::from_iter(sets(&best)).len(), 5);
            for (rank, set) in sets(&best).into_iter().enumerate() {
                assert_eq!(set.count_ones(), fewest + u32::from(rank >= ties.len()));
                assert!(circuit.explains(set % (1 << GATES)), "seed {seed}, step {step}");
            }
        }
    }
}

/// Many circuits in one model have more diagnoses than can be listed, but each can be tried alone.
/// Gives how many reports had ties that were not counted.
fn check_side_by_side(kind: Kind, count: u64, seed: u64) -> usize {
    let tagged = |at| (format!("c{at}"), Circuit::new(300 + 20 * seed + at, kind));
    let mut circuits: Vec<_> = (0..count).map(tagged).collect();
    let texts = circuits.iter().map(|(tag, it)| text(tag, &it.gates, &it.outputs, kind));
    let spares = text("s", &[(RULES[4], [0, 1]); SPARES], &[], kind);
    let plan = compiled(&texts.chain([spares]).collect::<String>(), kind);
    let mut tracker = by_search(&plan, TrackOptions::default()).unwrap();
    let mut belief = Belief::by_search(&plan, BeliefOptions::default()).unwrap();
    let mut uncounted = 0;
    for step in 0..3 {
        let (mut row, mut right) = (Row::new(plan.model()), BTreeMap::new());
        for (tag, circuit) in &mut circuits {
            let own = circuit.next_row();
            for (id, signal) in circuit.plan.model().signals.iter().enumerate() {
                let name = format!("{tag}{}", signal.name);
                row.set(plan.model().signal(&name).unwrap(), own.get(id));
            }
            for gate in 0..GATES {
                let chance = circuit.probability(|set| set >> gate & 1 == 1);
                right.insert(format!("{tag}g{gate}.Bad"), chance);
            }
        }
        let place = format!("{kind:?}, seed {seed}, step {step}");
        let check = |report: &Report, found: Vec<(&String, f64)>, most: f64| {
            let errors = found.iter().map(|(fault, found)| (found - right[*fault]).abs());
            let (error, pruned) = (errors.fold(0.0, f64::max), report.pruned.unwrap());
            assert!(
                !report.exact && error < most.min(3.0 * pruned + 0.001),
                "{place}: {error}, {pruned}"
            );
        };
        tracker.step(&row).unwrap();
        let report = tracker.report();
        let findings = report.findings.as_ref().unwrap();
        let named: BTreeSet<_> = findings
            .iter()
            .flat_map(|it| &it.faults)
            .chain(report.estimates.iter().flat_map(|it| &it.faults))
            .collect();
        let mut found: Vec<_> =
            named.iter().map(|it| (&it.location, it.probability.unwrap())).collect();
        found.retain(|(fault, _)| right.contains_key(*fault));
        if let Some(group) = report.ambiguity.as_ref().filter(|group| !group.complete) {
            uncounted += 1;
            let shares = right.keys().map(|at| (at, group.shares.get(at).copied().unwrap_or(0.0)));
            found.extend(shares.filter(|_| {
                kind.spread == 1.0 && kind.noise + kind.slip == 0.0 && kind.scoring == PLAIN.scoring
            }));
        }
        check(&report, found, 0.04);
        let leader = &report.estimates[0];
        let own = |(tag, circuit): &(String, Circuit)| {
            let set = |faults: &[&Fault]| -> usize {
                let has = |gate: &usize| {
                    faults.iter().any(|it| it.location == format!("{tag}g{gate}.Bad"))
                };
                (0..GATES).filter(has).map(|gate| 1 << gate).sum()
            };
            let [asked, present] =
                [Vec::from_iter(named.iter().copied()), leader.faults.iter().collect()]
                    .map(|it| set(&it));
            circuit.probability(|set| set & asked == present)
        };
        let ratio = leader.probability.unwrap() / circuits.iter().map(own).product::<f64>();
        assert!((0.8..1.25).contains(&ratio), "{place}: the leader is {ratio} times too likely");

        belief.step(&row).unwrap();
        if step == 2 {
            let report = belief.report();
            let marginals = report.marginals.as_ref().unwrap();
            check(
                &report,
                right.keys().map(|at| (at, marginals.get(at).copied().unwrap_or(0.0))).collect(),
                0.02,
            );
        }
    }
    uncounted
}

#[test]
fn probabilities_are_right_where_ties_are_too_many_to_count() {
    let kinds = [1.0, 1.0, 1.0, 1.5, 3.0].map(|spread| Kind { spread, ..PLAIN });
    let uncounted: usize =
        kinds.into_iter().zip(0..).map(|(kind, seed)| check_side_by_side(kind, 14, seed)).sum();
    assert!(uncounted >= 3, "{uncounted}");
}

#[test]
fn probabilities_are_right_under_noise_soft_constraints_and_likelihood() {
    for seed in crate::trial::seeds(1..2) {
        for scoring in ["consistency", "likelihood"] {
            for (noise, slip) in [(0.0, 0.0), (0.01, 0.0), (0.0, 0.002)] {
                check_side_by_side(Kind { scoring, spread: 1.3, noise, slip }, 4, seed);
            }
        }
    }
}

/// To the solver's costs, a faulty gate is a cheap excuse for all the noise on its output.
#[test]
fn a_long_noisy_log_blames_no_gate_for_the_noise() {
    let kind = Kind { scoring: "likelihood", noise: 0.02, ..PLAIN };
    for seed in 0..3 {
        let mut circuit = Circuit::new(seed, kind);
        let plan = compiled(&text("", &circuit.gates, &circuit.outputs, kind), kind);
        let mut tracker = by_search(&plan, TrackOptions::default()).unwrap();
        circuit.faulty = 1 << 5;
        for _ in 0..150 {
            let (own, mut row) = (circuit.next_row(), Row::new(plan.model()));
            (0..own.cells().len()).for_each(|signal| row.set(signal, own.get(signal)));
            tracker.step(&row).unwrap();
        }
        let report = tracker.report();
        let heaviest = circuit.probability(|set| set == sets(&report)[0]);
        assert!(heaviest > 0.1, "seed {seed}: the leader's probability is {heaviest}");
        for fault in &report.estimates[0].faults {
            let gate = (0..GATES).position(|at| fault.location == format!("g{at}.Bad")).unwrap();
            let error =
                fault.probability.unwrap() - circuit.probability(|set| set >> gate & 1 == 1);
            assert!(error.abs() < 0.04, "seed {seed}: {fault:?} is off by {error}");
        }
    }
}

#[test]
fn belief_is_that_of_exact_counting() {
    for seed in 100..130 {
        let mut circuit = Circuit::new(seed, PLAIN);
        let mut belief = Belief::new(&circuit.plan, BeliefOptions::default()).unwrap();
        for step in 0..3 {
            belief.step(&circuit.next_row()).unwrap();
            let report = belief.report();
            let check = |found: f64, right: f64| {
                assert!(
                    (found - right).abs() < 1e-4,
                    "seed {seed}, step {step}: {found} for {right}"
                );
            };
            for gate in 0..GATES + SPARES {
                let right = if gate < GATES {
                    circuit.probability(|set| set >> gate & 1 == 1)
                } else {
                    PRIOR
                };
                check(report.marginals.as_ref().unwrap()[&format!("g{gate}.Bad")], right);
            }
            check(report.hazards["both"], circuit.probability(|set| set & 3 != 0));
            let leader = circuit.probability(|set| set == sets(&report)[0]);
            check(
                report.estimates[0].probability.unwrap(),
                leader * (1.0 - PRIOR).powi(SPARES as i32),
            );
        }
    }
}

#[test]
fn without_work_a_diagnosis_fits_and_has_no_needless_fault() {
    for seed in 200..220 {
        let mut circuit = Circuit::new(seed, PLAIN);
        let options = TrackOptions { best: Some(1), max_work: Some(1), ..Default::default() };
        let mut tracker = Tracker::new(&circuit.plan, options).unwrap();
        for _ in 0..6 {
            tracker.step(&circuit.next_row()).unwrap();
            let set = sets(&tracker.report())[0];
            let is_needless = |at: usize| set >> at & 1 == 1 && circuit.explains(set ^ (1 << at));
            assert!(circuit.explains(set) && !(0..GATES).any(is_needless), "seed {seed}");
        }
    }
}

/// The reports on a model and a log in `../shared`.
fn reports(command: &str, model: &str, log: &str, options: &[&str]) -> Vec<Report> {
    let [model, log] = [model, log].map(|path| common::shared(path).display().to_string());
    common::phca(&[&[command, &model, &log, "--format", "json"], options].concat()).reports()
}

#[test]
#[ignore = "needs ../shared"]
fn belief_on_a_circuit_agrees_with_the_shares_of_its_ties() {
    let run = |command, options| {
        reports(command, "circuits/c432.phca", "circuits/c432/036.csv", options).remove(0)
    };
    let shares: BTreeMap<String, f64> = run("track", &["--within", "1"]).ambiguity.unwrap().shares;
    let marginals = run("belief", &[]).marginals.unwrap();
    assert!(!shares.contains_key("gate432.Faulty") && marginals.len() == 160);
    for (fault, chance) in marginals {
        assert!((chance - shares.get(&fault).unwrap_or(&0.0)).abs() < 0.03, "{fault}: {chance}");
    }
}

#[test]
#[ignore = "needs ../shared"]
fn one_row_has_its_ties_counted_by_default() {
    for (circuit, scenario) in [("c1908", "151"), ("c7552", "310")] {
        let [model, log] = [".phca".into(), format!("/{scenario}.csv")]
            .map(|end: String| format!("circuits/{circuit}{end}"));
        let report = reports("track", &model, &log, &[]).remove(0);
        let group = report.ambiguity.unwrap();
        assert!(group.complete);
        for fault in &report.estimates[0].faults {
            assert!((fault.probability.unwrap() - group.shares[&fault.location]).abs() < 0.01);
        }
    }
}

#[test]
#[ignore = "needs ../shared"]
fn six_faults_in_twenty_rows_are_proven_at_every_row() {
    for scoring in ["consistency", "rank"] {
        let options = ["--order", "history", "--report", "every", "--scoring", scoring];
        let all = reports("track", "circuits/c1908.phca", "faults/c1908-six-faults.csv", &options);
        assert_eq!(all.len(), 20);
        assert!(all.iter().all(|report| report.exact && !report.bounded));
        assert!(all[19].estimates[0].faults.len() <= 6);
    }
}

#[test]
#[ignore = "needs ../shared"]
fn logs_of_a_hundred_rows_have_their_known_diagnoses() {
    let answers = std::fs::read_to_string(common::shared("observations/answers.csv")).unwrap();
    for line in answers.lines().skip(1) {
        let [name, fewest, count, _] = line.split(',').collect::<Vec<_>>()[..] else {
            panic!("{line}")
        };
        let [model, log] = ["phca", "csv"].map(|kind| format!("observations/{name}.{kind}"));
        let last = reports("track", &model, &log, &["--within", "1"]).pop().unwrap();
        assert!(last.exact && last.estimates.len().to_string() == count, "{line}");
        assert!(last.estimates.iter().all(|it| it.faults.len().to_string() == fewest), "{line}");
    }
}
