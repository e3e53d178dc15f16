//! A recovery as a procedure that a person can follow.

use std::fmt::{self, Write};

use super::{Recovery, RecoveryStatus, Values};
use crate::error::printable;

/// A probability as a percentage, which is never 0 or 100 unless the probability is.
pub fn percent(probability: f64) -> String {
    match 100.0 * probability {
        share if share > 99.9 && share < 100.0 - 1e-7 => "over 99.9%".into(),
        share if share > 0.0 && share < 0.1 => "under 0.1%".into(),
        share if share < 10.0 || (share > 99.0 && share <= 99.9) => format!("{share:.1}%"),
        share => format!("{share:.0}%"),
    }
}

fn listed(values: &Values) -> String {
    values.iter().map(|(name, value)| format!("{name} = {value}")).collect::<Vec<_>>().join(", ")
}

pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

impl fmt::Display for Recovery {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&printable(&self.text()?))
    }
}

impl Recovery {
    fn text(&self) -> Result<String, fmt::Error> {
        let (mut out, reason) = (String::new(), self.reason.as_deref().unwrap_or_default());
        match self.status {
            RecoveryStatus::Found => self.procedure(&mut out)?,
            RecoveryStatus::Impossible => writeln!(out, "Impossible: {reason}.")?,
            RecoveryStatus::Unknown => writeln!(out, "Nothing was found: {reason}.")?,
        }
        if !self.prevented_by.is_empty() {
            writeln!(out, "It is prevented by {}.", self.prevented_by.join(", "))?;
        }
        if let Some(partial) = &self.partial {
            writeln!(out, "\nPart of the goal can be reached.")?;
            writeln!(out, "  Reached:  {}", partial.reached.join("; "))?;
            writeln!(out, "  Given up: {}\n", partial.given_up.join("; "))?;
            out += &partial.recovery.text()?;
        }
        Ok(out)
    }

    fn procedure(&self, out: &mut String) -> fmt::Result {
        let commands = self.steps.iter().map(Values::len).sum();
        let size =
            format!("{} in {}", counted(commands, "command"), counted(self.steps.len(), "step"));
        let cost = (self.cost * 1e6).round() / 1e6;
        match (self.branches.is_empty(), self.steps.is_empty()) {
            (false, _) => {
                writeln!(out, "No one procedure serves every likely cause, so begin with a test.")?
            }
            (true, true) if self.certain => writeln!(out, "Nothing need be sent.")?,
            _ if commands == 0 && !self.certain => {
                writeln!(out, "Nothing was found that does better than sending nothing.")?
            }
            _ if self.optimal => {
                writeln!(out, "{size}, at a cost of {cost}. No cheaper way is sure to work.")?
            }
            _ if !self.certain => writeln!(out, "{size}, at a cost of {cost}.")?,
            _ => {
                writeln!(out, "{size}, at a cost of {cost}. It is not proven to be the cheapest.")?
            }
        }
        self.list_steps(out)?;
        for branch in &self.branches {
            let faults = if branch.faults.is_empty() {
                String::new()
            } else {
                format!(", which points to {}", branch.faults.join(", "))
            };
            writeln!(
                out,
                "\nIf {} ({}){faults}:",
                listed(&branch.readings),
                percent(branch.probability)
            )?;
            for line in branch.recovery.text()?.lines() {
                writeln!(out, "{}{line}", if line.is_empty() { "" } else { "  " })?;
            }
        }
        let when = match self.branches.is_empty() {
            true => format!("The goal holds at step {}", self.first_step + self.steps.len() as u64),
            false => "\nIn all, the goal is reached".into(),
        };
        match self.certain {
            true => writeln!(out, "{when} for certain, barring new faults.")?,
            false => writeln!(
                out,
                "{when} with a probability of {}, barring new faults.",
                percent(self.probability)
            )?,
        }
        if !self.rests_on.is_empty() {
            writeln!(out, "That assumes:")?;
        }
        self.rests_on.iter().try_for_each(|premise| writeln!(out, "  - {premise}"))
    }

    /// A line for each step. Steps of waiting in which nothing shows share one.
    fn list_steps(&self, out: &mut String) -> fmt::Result {
        let (nothing, read) = (Values::new(), self.branches.first().map(|branch| &branch.readings));
        let expected = |at: usize| self.expected.get(at).unwrap_or(&nothing);
        let end = self.steps.len().saturating_sub(usize::from(read.is_some()));
        let mut first = 0;
        while first < end {
            let goes_on = |&at: &usize| {
                at + 1 < end
                    && self.steps[at].is_empty()
                    && self.steps[at + 1].is_empty()
                    && expected(at).is_empty()
            };
            let last = (first..end).find(|at| !goes_on(at)).unwrap_or(first);
            let (from, to) = (self.first_step + first as u64, self.first_step + last as u64);
            match &self.steps[first] {
                _ if last > first => writeln!(out, "  Steps {from} to {to}: wait.")?,
                sent if sent.is_empty() => writeln!(out, "  Step {from}: wait.")?,
                sent => writeln!(out, "  Step {from}: send {}.", listed(sent))?,
            }
            if !expected(last).is_empty() {
                writeln!(out, "    Then expect {}.", listed(expected(last)))?;
            }
            first = last + 1;
        }
        let (Some(read), Some(sent)) = (read, self.steps.last()) else { return Ok(()) };
        let names = read.keys().map(String::as_str).collect::<Vec<_>>().join(", ");
        let send =
            if sent.is_empty() { String::new() } else { format!("send {}, and ", listed(sent)) };
        writeln!(out, "  Step {}: {send}read {names}.", self.first_step + end as u64)
    }
}
