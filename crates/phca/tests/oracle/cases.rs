//! The oracle, and then the command, against answers that were enumerated by another program.

use phca::model::Value;
use phca::{Distinct, Estimate, Model, Report, Row, Scoring};
use serde::Deserialize;

use crate::common::{case, phca};
use crate::ensure;
use crate::trellis::{Trellis, heaviest, log_sum, normalised};
use crate::trial::{Verdict, same_figures};

/// A line of `expected.jsonl`.
#[derive(Deserialize)]
struct Case {
    case: String,
    command: String,
    options: Vec<String>,
    last: Vec<Answer>,
}

#[derive(Deserialize)]
struct Answer {
    #[serde(alias = "log_weight", alias = "probability")]
    figure: f64,
    marking: Vec<String>,
}

impl From<&Estimate> for Answer {
    fn from(estimate: &Estimate) -> Self {
        let figure = estimate.log_weight.or(estimate.probability).unwrap();
        Self { figure, marking: estimate.marking.clone() }
    }
}

impl Case {
    fn file(&self, extension: &str) -> String {
        case(&format!("{}.{extension}", self.case))
    }

    fn option<T: phca::choice::Choice>(&self, name: &str) -> T {
        let pair = self.options.chunks(2).find(|pair| pair[0] == name).unwrap();
        T::from_word(&pair[1]).unwrap()
    }

    fn by_oracle(&self) -> Verdict<Vec<Answer>> {
        let mut model = phca::store::read_model(self.file("phca")).unwrap();
        model.scoring = self.option::<Scoring>("--scoring");
        let rows = read_rows(&model, &self.file("csv"));
        let mut trellis = Trellis::new(&model);
        let mut layer = trellis.start();
        let ranking = if self.command == "track" {
            let ranking = trellis.ranking(&layer, &rows, self.option::<Distinct>("--distinct"), 5);
            ranking.into_iter().map(|(path, weight)| (path[path.len() - 1], weight)).collect()
        } else {
            let (last, earlier) = rows.split_last().unwrap();
            for row in earlier {
                layer = trellis.advance(&layer, row, log_sum);
            }
            heaviest(normalised(&trellis.weigh(&layer, last)).into_iter().collect(), 5)
        };
        let answer = |(state, figure)| Answer { figure, marking: trellis.names(state) };
        Ok(ranking.into_iter().map(answer).collect())
    }

    fn by_command(&self) -> Verdict<Vec<Answer>> {
        let mut arguments = vec![self.command.clone(), self.file("phca"), self.file("csv")];
        arguments.extend(self.options.iter().cloned().chain(["--format=json".into()]));
        arguments.extend((self.command == "track").then(|| "--order=history".into()));
        let run = phca(&arguments);
        ensure!(run.status == Some(0), "{}", run.stderr);
        Ok(run.reports().pop().unwrap().estimates.iter().map(Answer::from).collect())
    }

    fn check(&self, found: &[Answer]) -> Verdict {
        let figures = |answers: &[Answer]| answers.iter().map(|a| a.figure).collect::<Vec<_>>();
        same_figures(&figures(found), &figures(&self.last), 1e-6)?;
        // The last of a full list may tie with one that was left off, and the best history of a
        // set of faults with another marking.
        let listed = if found.len() == 5 { 4 } else { found.len() };
        for (found, wanted) in found.iter().zip(&self.last).take(listed) {
            let ties = self.last.iter().filter(|other| (other.figure - wanted.figure).abs() < 1e-8);
            let free = ties.count() > 1 || self.options.contains(&"faults".into());
            ensure!(free || found.marking == wanted.marking, "found {:?}", found.marking);
        }
        Ok(())
    }
}

/// Reads one of the cases' tidy logs.
fn read_rows(model: &Model, path: &str) -> Vec<Row> {
    let mut reader = csv::Reader::from_path(path).unwrap();
    let signals: Vec<_> = reader.headers().unwrap().iter().map(|name| model.signal(name)).collect();
    let rows = reader.records().map(|record| {
        let mut row = Row::new(model);
        for (id, cell) in signals.iter().zip(&record.unwrap()) {
            let Some(id) = *id else { continue };
            let signal = &model.signals[id];
            let named = model.values(signal.variable).iter().position(|value| value == cell);
            let band = |number| signal.sampling.bands.partition_point(|&edge| edge <= number);
            row.set(id, named.or(cell.parse::<f64>().ok().map(band)).map(|value| value as Value));
        }
        row
    });
    rows.collect()
}

fn check_all(answer: impl Fn(&Case) -> Verdict<Vec<Answer>>) {
    let lines = std::fs::read_to_string(case("expected.jsonl")).unwrap();
    let failures = lines.lines().filter_map(|line| {
        let case: Case = serde_json::from_str(line).unwrap();
        let why = answer(&case).and_then(|found| case.check(&found)).err()?;
        Some(format!("{} {} {}: {why}", case.command, case.case, case.options.join(" ")))
    });
    let failures: Vec<_> = failures.collect();
    assert!(failures.is_empty(), "{} failed:\n{}", failures.len(), failures.join("\n"));
}

#[test]
fn the_oracle_gives_every_expected_answer() {
    check_all(Case::by_oracle);
}

#[test]
fn the_command_gives_every_expected_answer() {
    check_all(Case::by_command);
}

/// Figure 2-6 of Mikaelian's thesis.
#[test]
fn a_short_horizon_misses_the_broken_sensor_and_a_long_one_finds_it() {
    let leader = |horizon| {
        let (model, log) = (case("camera.phca"), case("camera.csv"));
        let options = ["--keep=2", "--best=2", "--format=json", "--horizon", horizon];
        let last: Report =
            phca(&[&["track", &model, &log], &options[..]].concat()).reports().pop().unwrap();
        let faults = last.estimates[0].faults.iter();
        faults.map(|fault| (fault.location.clone(), fault.since)).collect::<Vec<_>>()
    };
    let truth = ("sensor.Broken".to_string(), Some(0));
    assert!(!leader("1").contains(&truth));
    assert_eq!(leader("6"), [truth]);
}
