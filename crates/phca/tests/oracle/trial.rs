//! Random logs of random models, and a harness that leaves a reproducer for each failure.

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};

use phca::model::{Density, Scale, Signal, SignalKind, Value};
use phca::{Estimator, Model, Plan, Report, Row, Scoring, Status};
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

use crate::generate::{self, Shape};
use crate::meaning;
use crate::trellis::{Layer, State, Trellis};

/// Models with more markings than this take the oracle too long.
const MOST_MARKINGS: usize = 150;

/// Nothing, or what an estimator got wrong.
pub type Verdict<T = ()> = Result<T, String>;

/// Fails the check around it with a message, unless the condition is true.
#[macro_export]
macro_rules! ensure {
    ($condition:expr, $($message:tt)+) => {
        let met: bool = $condition;
        if !met {
 return Err(format!($($message)+));
}
    };
}

/// Which random trials to run.
pub struct Trials {
    pub shape: Shape,
    pub seeds: Range<u64>,
    pub rows: usize,
    /// The chance that a reading is replaced by a random one, which may leave its row unexplained.
    pub corruption: f64,
}

/// A model under one scoring, and a log for it.
pub struct Trial<'a> {
    pub seed: u64,
    pub plan: Plan,
    pub trellis: Trellis<'a>,
    pub rows: Vec<Row>,
}

impl Trials {
    /// Runs `check` under both scorings on each seed's model and log.
    pub fn run(&self, name: &str, check: impl Fn(&mut Trial) -> Verdict) {
        let seeds = seeds(self.seeds.clone());
        let (mut tried, mut failures) = (0, Vec::new());
        for seed in seeds.clone() {
            let stem = format!("{}/{name}-{:?}-{seed}", env!("CARGO_TARGET_TMPDIR"), self.shape);
            let text = generate::model(self.shape, seed);
            let path = format!("{stem}.phca");
            std::fs::write(&path, text).unwrap();
            let model = phca::store::read_model(&path).unwrap_or_else(|error| panic!("{error}"));
            let known = failures.len();
            for scoring in [Scoring::Likelihood, Scoring::Consistency] {
                let mut model = model.clone();
                model.scoring = scoring;
                let mut owned = model.clone();
                meaning::adopt_readings(&mut owned);
                let mut trellis = Trellis::new(&owned);
                let Some(rows) = self.sample(&mut trellis, seed) else { break };
                let plan = Plan::compile(model.clone()).unwrap_or_else(|error| panic!("{error}"));
                let mut trial = Trial { seed, plan, trellis, rows };
                tried += 1;
                let verdict = catch_unwind(AssertUnwindSafe(|| check(&mut trial)));
                if let Err(why) = verdict.unwrap_or_else(|_| Err("panicked".into())) {
                    let log = format!("{stem}-{scoring:?}.csv");
                    std::fs::write(&log, csv(&model, &trial.rows)).unwrap();
                    failures.push(format!("{path} {log}\n  under {scoring:?}: {why}"));
                }
            }
            if failures.len() == known {
                std::fs::remove_file(path).unwrap();
            }
        }
        let count = failures.len();
        assert!(count == 0, "{count} of {tried} failed:\n{}", failures[..count.min(8)].join("\n"));
        assert!(tried >= seeds.count(), "most of the random models were unusable");
    }

    /// A log of a run in which rare steps are common. None if the model is large or cannot start.
    fn sample(&self, trellis: &mut Trellis, seed: u64) -> Option<Vec<Row>> {
        let mut state = 0;
        let start = trellis.start();
        while state < trellis.size() && trellis.size() <= MOST_MARKINGS {
            trellis.worlds(state);
            state += 1;
        }
        if trellis.size() > MOST_MARKINGS {
            return None;
        }
        let (model, mut random) = (trellis.model, Pcg64::seed_from_u64(!seed));
        let blanks = *[0.0, 0.1, 0.4].choose(&mut random)?;
        let boldness = (6.0 / self.rows as f64).min(1.0);
        let mut next: Vec<(State, f64)> = start.iter().map(|(&s, w)| (s, w.exp())).collect();
        let mut rows = Vec::new();
        while rows.len() < self.rows {
            let power = if random.random_bool(boldness) { 0.3 } else { 1.0 };
            let Ok(chosen) = next.choose_weighted(&mut random, |n| n.1.powf(power)) else { break };
            let mut row = Row::new(model);
            let order = model.signal("order").unwrap();
            row.set(order, random.random_bool(0.3).then_some(1));
            let worlds = trellis.worlds(chosen.0);
            let Ok(world) = worlds.choose_weighted(&mut random, |world| {
                world.weight * meaning::row_weight(model, &row, &world.valuation)
            }) else {
                break;
            };
            for (id, signal) in model.signals.iter().enumerate() {
                let SignalKind::Reading { noise } = signal.kind else { continue };
                if signal.is_numeric() {
                    let of = |it: &Density| [&it.center, &it.spread].map(|it| it.fixed().unwrap());
                    let expected: Vec<_> = signal.densities().iter().map(of).collect();
                    let case = expected.get(usize::from(world.valuation[signal.variable]));
                    let number =
                        case.map_or(0.0, |it| it[0] + it[1] * random.random_range(-2.0..2.0));
                    let number = if random.random_bool(blanks) { f64::NAN } else { number };
                    Scale::new(model, id, model.memories()[id])
                        .weigh(&mut row, number, |at| expected[at]);
                    continue;
                }
                let values = model.values(signal.variable).len() as Value;
                let wrong = random.random_bool(noise.max(self.corruption));
                let value = world.valuation[signal.variable];
                let value = if wrong { random.random_range(0..values) } else { value };
                row.set(id, (!random.random_bool(blanks)).then_some(value));
            }
            rows.push(row);
            next = world.successors.to_vec();
        }
        // A run that got stuck goes on with empty rows, which another trajectory may explain.
        let sampled = rows.len();
        rows.resize((sampled + 2).min(self.rows), Row::new(model));
        (sampled > 0).then_some(rows)
    }
}

pub fn is_reading(signal: &Signal) -> bool {
    matches!(signal.kind, SignalKind::Reading { .. })
}

fn csv(model: &Model, rows: &[Row]) -> String {
    let names: Vec<_> = model.signals.iter().map(|signal| signal.name.as_str()).collect();
    let mut text = names.join(",") + "\n";
    for row in rows {
        let cell = |(id, signal): (usize, &Signal)| {
            let name =
                row.get(id).map(|value| model.values(signal.variable)[value as usize].clone());
            row.number(id).map(|number| number.to_string()).or(name).unwrap_or_default()
        };
        text += &(model.signals.iter().enumerate().map(cell).collect::<Vec<_>>().join(",") + "\n");
    }
    text
}

/// Feeds one row, and checks its status and conflict against the markings `before` it.
/// Gives the report and the row without its conflict, or nothing if the model is rightly stuck.
pub fn feed(
    estimator: &mut dyn Estimator,
    trellis: &mut Trellis,
    before: &Layer,
    row: &Row,
) -> Verdict<Option<(Report, Row)>> {
    let (update, smallest) = match (estimator.step(row), trellis.smallest_conflict(before, row)) {
        (Ok(update), Some(smallest)) => (update, smallest),
        (Err(_), None) => return Ok(None),
        (Ok(_), None) => return Err("the model is stuck, but the step succeeded".into()),
        (Err(error), Some(_)) => return Err(format!("the model is not stuck, but got {error}")),
    };
    let report = estimator.report();
    let status = if smallest == 0 { Status::Explained } else { Status::Unexplained };
    ensure!(report.status == status && update.status == status, "the status should be {status:?}");
    let conflict = &report.conflict;
    ensure!(conflict.len() == smallest, "conflict {conflict:?} should have {smallest} readings");
    ensure!(conflict.is_sorted(), "conflict {conflict:?} is not sorted");
    let mut row = row.clone();
    for signal in conflict.iter().map(|name| trellis.model.signal(name)) {
        let reading = signal.filter(|&signal| is_reading(&trellis.model.signals[signal]));
        row.set(reading.ok_or(format!("conflict {conflict:?} is not of readings"))?, None);
    }
    ensure!(!trellis.weigh(before, &row).is_empty(), "nothing fits without {conflict:?}");
    Ok(Some((report, row)))
}

/// The oracle's number for a reported marking.
pub fn state_of(trellis: &Trellis, marking: &[String]) -> Verdict<State> {
    ensure!(marking.is_sorted(), "marking {marking:?} is not sorted");
    trellis.named(marking).ok_or(format!("marking {marking:?} cannot be reached"))
}

/// Checks that two rankings have the same figures, whatever order they give to ties.
pub fn same_figures(found: &[f64], wanted: &[f64], tolerance: f64) -> Verdict {
    let close = found.iter().zip(wanted).all(|(a, b)| (a - b).abs() <= tolerance);
    ensure!(close && found.len() == wanted.len(), "found {found:.7?}, wanted {wanted:.7?}");
    Ok(())
}

/// These seeds, unless `PHCA_SEEDS` names others.
pub fn seeds(usual: std::ops::Range<u64>) -> std::ops::Range<u64> {
    std::env::var("PHCA_SEEDS").map_or(usual, |range| {
        let (first, end) = range.split_once("..").expect("PHCA_SEEDS is FIRST..END");
        first.parse().unwrap()..end.parse().unwrap()
    })
}
