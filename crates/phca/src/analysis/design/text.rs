//! An analysis in words.

use std::fmt::{Display, Formatter, Result};

use super::{Analysis, Basis, Detectability, Detection, Sensor};
use crate::analysis::wording::{counted, listed};
use crate::error::printable;

impl Display for Basis {
    fn fmt(&self, out: &mut Formatter<'_>) -> Result {
        out.pad(if *self == Self::Proven { "proven" } else { "sampled" })
    }
}

impl Display for Analysis {
    fn fmt(&self, out: &mut Formatter<'_>) -> Result {
        let having =
            |detection| self.faults.iter().filter(move |fault| fault.detection == detection);
        let (detectable, all) =
            (having(Detection::Detectable).count(), counted(self.faults.len(), "fault"));
        let steps = counted(self.steps, "step");
        let mut lines = vec![
            format!("{detectable} of {all} can be detected, each as the only fault."),
            format!(
                "Proven results follow from the model. Sampled ones held in runs of {steps} under random commands."
            ),
        ];
        let mut section = |title: &str, rows: Vec<String>| {
            lines.extend((!rows.is_empty()).then(|| format!("\n{title}")));
            lines.extend(rows.into_iter().map(|row| format!("  {row}")));
        };
        let named = |fault: &Detectability| format!("{:7}  {}", fault.basis, fault.location);
        section("Cannot be detected:", having(Detection::Undetectable).map(named).collect());
        let groups = self
            .indistinguishable
            .iter()
            .map(|one| format!("{:7}  {}", one.basis, one.faults.join(", ")));
        let none =
            (self.indistinguishable.is_empty() && detectable > 1).then(|| "none".to_string());
        section("Cannot be told apart:", groups.chain(none).collect());
        let none = self.sensors.is_empty().then(|| "none was found to help".to_string());
        section(
            "Best sensors to add (sampled):",
            self.sensors.iter().map(Sensor::line).chain(none).collect(),
        );
        let width =
            having(Detection::Detectable).map(|fault| fault.location.len()).max().unwrap_or(0);
        let late = |fault: &Detectability| {
            let delay = match fault.delay.unwrap_or_default() {
                [0, 0] => "at once".into(),
                [least, most] if least == most => format!("{} late", counted(most, "step")),
                [least, most] => format!("{least} to {} late", counted(most, "step")),
            };
            let hidden = match fault.runs - fault.detected {
                0 => String::new(),
                missed => format!("; stayed hidden in {missed} of {}", counted(fault.runs, "run")),
            };
            format!("{:7}  {:width$}  {delay}{hidden}", fault.basis, fault.location)
        };
        section(
            "Can be detected (delays are sampled):",
            having(Detection::Detectable).map(late).collect(),
        );
        let names = |detection| {
            let names: Vec<_> = having(detection).map(|fault| fault.location.clone()).collect();
            (!names.is_empty()).then(|| listed(&names, 20)).into_iter().collect()
        };
        section("Not reached as the only fault (try more --steps):", names(Detection::Unreached));
        section(
            "Not examined, for the model's size (--samples N takes them all):",
            names(Detection::Unexamined),
        );
        writeln!(out, "{}", printable(&lines.join("\n")))
    }
}

impl Sensor {
    fn line(&self) -> String {
        let shows =
            (!self.detects.is_empty()).then(|| format!("detects {}", listed(&self.detects, 3)));
        let pairs = counted(self.separates.len(), "pair");
        let parts = self
            .separates
            .first()
            .map(|[a, b]| format!("tells apart {pairs}, such as {a} and {b}"));
        format!(
            "{}: {}",
            self.variable,
            shows.into_iter().chain(parts).collect::<Vec<_>>().join("; ")
        )
    }
}
