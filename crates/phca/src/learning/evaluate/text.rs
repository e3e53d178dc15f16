//! An evaluation in words.

use std::fmt::{Display, Formatter, Result};

use super::{Evaluation, LabelScore, LogScore, Validation};
use crate::analysis::wording::{counted, digits, listed};
use crate::error::printable;

fn percent(share: Option<f64>) -> String {
    share.map_or("none".into(), |share| format!("{:.1}%", 100.0 * share))
}

impl Display for Evaluation {
    fn fmt(&self, out: &mut Formatter<'_>) -> Result {
        let width = self.logs.iter().map(|it| it.log.chars().count()).max().unwrap_or(0);
        let verdict = |log: &LogScore| if log.right { "right" } else { "WRONG" };
        let line =
            |log: &LogScore| format!("{}  {:width$}  {}", verdict(log), log.log, log.story());
        let mut lines: Vec<String> = self.logs.iter().map(line).collect();
        lines.push(match self.validation {
            Validation::AsGiven => "\nWith the model as it stands:".into(),
            Validation::Folds(folds) => {
                format!("\nWith each of {folds} folds scored by a fit to the others:")
            }
            Validation::FirstRows(rows) => {
                format!("\nWith each log scored by a fit to its first {rows} rows:")
            }
        });
        let mut add = |name: &str, text: String| lines.push(format!("  {name:13} {text}"));
        let count = |is: fn(&&LogScore) -> bool| self.logs.iter().filter(is).count();
        let (right, at_end, all) =
            (count(|it| it.right), count(|it| it.right_at_end), self.logs.len());
        add(
            "logs right",
            format!(
                "{right} of {all} ({}), and {at_end} still at the last row ({})",
                percent(self.right),
                percent(self.right_at_end)
            ),
        );
        add("faults", format!("{} named, {} missed", self.named, self.missed));
        if let Some((median, worst)) = self.median_delay.zip(self.worst_delay) {
            add(
                "delay",
                format!(
                    "median {} {unit}, at worst {} {unit}",
                    digits(median, 3),
                    digits(worst, 3),
                    unit = self.unit
                ),
            );
        }
        let hourly = self
            .false_alarms_per_hour
            .map(|it| format!(", or {} an hour of healthy running", digits(it, 2)));
        add("false alarms", format!("{}{}", self.false_alarms, hourly.unwrap_or_default()));
        let f1 = self.f1.map(|f1| format!("; F1 {f1:.3}")).unwrap_or_default();
        add(
            "rows flagged",
            format!(
                "{} of faulty, {} of healthy{f1}",
                percent(self.faulty_rows_flagged),
                percent(self.healthy_rows_flagged)
            ),
        );
        for it in &self.confusions {
            add(
                "confusion",
                format!("{} blamed for {}, {}", it.blamed, it.fault, counted(it.count, "time")),
            );
        }
        for it in self.calibration.iter().filter(|range| range.claims > 0) {
            let claims = format!("{} from {:.0}%", counted(it.claims, "claim"), 100.0 * it.from);
            add(
                "calibration",
                format!(
                    "{claims}: {} on average, and {} came true",
                    percent(it.claimed),
                    percent(it.came_true)
                ),
            );
        }
        writeln!(out, "{}", printable(&lines.join("\n")))
    }
}

impl LogScore {
    fn story(&self) -> String {
        let label = |it: &LabelScore| match (it.delay_seconds, it.delay_steps) {
            (Some(seconds), _) => format!("{} named after {} s", it.fault, digits(seconds, 3)),
            (_, Some(steps)) => format!("{} named after {}", it.fault, counted(steps, "step")),
            _ => format!("{} missed", it.fault),
        };
        let mut parts: Vec<String> = self.faults.iter().map(label).collect();
        parts.extend(self.faults.is_empty().then(|| "healthy".into()));
        let alarms: Vec<_> = self
            .false_alarms
            .iter()
            .map(|(fault, step)| format!("{fault} at step {step}"))
            .collect();
        parts.extend((!alarms.is_empty()).then(|| format!("falsely named {}", listed(&alarms, 2))));
        if !self.right_at_end && (self.right || !self.last.is_empty()) {
            let last = if self.last.is_empty() { "nothing".into() } else { listed(&self.last, 4) };
            parts.push(format!("ends with {last} named"));
        }
        parts.join("; ")
    }
}
