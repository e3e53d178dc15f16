//! A snapshot in Prometheus's text format.

use std::fmt::Write;

use super::site::Snapshot;
use crate::{Model, Standing};

pub const KIND: &str = "text/plain; version=0.0.4; charset=utf-8";

pub fn text(model: &Model, snapshot: &Snapshot) -> String {
    let Snapshot { report, belief, timeline, .. } = snapshot;
    let mut out = String::new();
    let mut metric = |name: &str, help: &str, samples: Vec<(String, f64)>| {
        let kind = if name.ends_with("_total") { "counter" } else { "gauge" };
        _ = writeln!(out, "# HELP phca_{name} {help}\n# TYPE phca_{name} {kind}");
        samples
            .iter()
            .for_each(|(labels, value)| _ = writeln!(out, "phca_{name}{labels} {value:?}"));
    };
    let plain = |value: f64| vec![(String::new(), value)];

    // Before the first row nothing is known, which is not the same as 0.
    let is_known = belief.marginals.is_some();
    let mut marginals = belief.marginals.clone().unwrap_or_default();
    // The report's own figures come first, since it may be a provisional one of a later step.
    let found = report.findings.iter().flatten().flat_map(|finding| &finding.faults);
    marginals.extend(found.filter_map(|fault| Some((fault.location.clone(), fault.probability?))));
    let faults =
        model.locations.iter().filter(|it| it.fault && !it.generated && is_known).map(|fault| {
            let (name, part) = (quoted(&fault.name), quoted(&model.parts[fault.part].name));
            (
                format!("{{fault={name},part={part}}}"),
                marginals.get(&fault.name).map_or(0.0, |it| *it),
            )
        });
    metric("fault_probability", "The probability that a fault is present.", faults.collect());
    let hazards =
        belief.hazards.iter().map(|(name, it)| (format!("{{hazard={}}}", quoted(name)), *it));
    metric("hazard_probability", "The probability that a hazard is present.", hazards.collect());
    let findings = report.findings.iter().flat_map(|all| {
        [(Standing::Shown, "shown"), (Standing::Suspected, "suspected")].map(|(status, word)| {
            (
                format!("{{status=\"{word}\"}}"),
                all.iter().filter(|it| it.status == status).count() as f64,
            )
        })
    });
    metric("findings", "The problems that the readings show, or suggest.", findings.collect());
    metric("rows_total", "The rows that have been tracked.", plain(timeline.steps().end as f64));
    let unexplained = plain(snapshot.unexplained as f64);
    metric("unexplained_rows_total", "The rows that the model could not explain.", unexplained);
    let age = snapshot.age().map(plain).unwrap_or_default();
    metric("last_row_age_seconds", "The time since the last row came.", age);
    let unread = plain(snapshot.unread_bytes as f64);
    metric("unread_bytes", "How much of the log's file is still to be read.", unread);
    let provisional = plain(f64::from(snapshot.is_provisional));
    metric(
        "provisional",
        "1 while the input is quiet and the report may be taken back.",
        provisional,
    );
    metric("input_ended", "1 once no more rows can come.", plain(f64::from(snapshot.has_ended)));
    out
}

fn quoted(label: &str) -> String {
    format!("\"{}\"", label.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n"))
}
