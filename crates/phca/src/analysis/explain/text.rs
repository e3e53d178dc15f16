//! An explanation in words.

use std::fmt::{Display, Formatter, Result};

use indexmap::IndexMap;

use super::weighed::account;
use super::{
    Diagnosis, Evidence, Explanation, Healthy, Odds, Reading, Separator, SourceLine, Standing,
    WhyNot,
};
use crate::analysis::wording::{counted, listed, ratio};
use crate::error::printable;
use crate::output::percent;

/// The most lines of readings, and of source, in one list. JSON has them all.
pub const MOST_LINES: usize = 12;

impl Display for Explanation {
    fn fmt(&self, out: &mut Formatter<'_>) -> Result {
        let mut text = match self.diagnoses.first() {
            _ if self.summary.is_some() => self.summary.clone().unwrap_or_default(),
            Some(leader) if !leader.faults.is_empty() => {
                format!("At step {} the diagnosis is {}.\n", self.step, leader.name(&[]))
            }
            _ if self.unexplained.is_empty() && self.evidence.is_empty() => format!(
                "At step {} the diagnosis is healthy: no reading rules that out.\n",
                self.step
            ),
            _ => format!("At step {} the diagnosis is healthy.\n", self.step),
        };
        if let Some(why_not) = &self.why_not {
            text += &format!("\n{why_not}");
        }
        self.evidence.iter().for_each(|evidence| text += &format!("\n{evidence}"));
        if !self.unexplained.is_empty() {
            let count = counted(self.unexplained.len(), "reading");
            text += &format!(
                "\nNothing in the model explains {count}, set aside:\n{}",
                readings(&self.unexplained)
            );
        }
        if self.close > 1 {
            text += "\nClose rivals:\n";
            for (index, name) in self.rival_names().iter().enumerate().take(self.close) {
                text += &format!("  {}. {name}{}\n", index + 1, self.odds(index));
            }
            text += &self.advice();
        }
        out.write_str(&printable(&text))
    }
}

impl Explanation {
    /// Each diagnosis by name, without the faults that all of them have.
    pub(crate) fn rival_names(&self) -> Vec<String> {
        let all = self.diagnoses.iter().flat_map(|one| &one.faults).map(|fault| &fault.location);
        let shared = all.filter(|&name| {
            self.diagnoses.iter().all(|one| one.faults.iter().any(|f| f.location == *name))
        });
        let shared: Vec<_> = shared.collect();
        let is_long = self.diagnoses.first().is_some_and(|leader| leader.faults.len() > 2);
        self.diagnoses.iter().map(|one| one.name(if is_long { &shared } else { &[] })).collect()
    }

    /// How a diagnosis stands to the leader.
    pub(crate) fn odds(&self, index: usize) -> String {
        if let Some(probability) = self.diagnoses[index].probability {
            return format!(" ({})", percent(probability));
        }
        match self.diagnoses[0].log_weight - self.diagnoses[index].log_weight {
            _ if index == 0 => String::new(),
            lag if lag < 0.05 => " (about as likely)".into(),
            lag => format!(" ({} times less likely)", ratio(lag)),
        }
    }

    /// What would tell the close diagnoses apart.
    pub(crate) fn advice(&self) -> String {
        let mut text = String::new();
        if self.close > 1 && !self.separators.first().is_some_and(|first| first.observed) {
            text += "No test was found that is sure to tell them apart.\n";
        }
        self.separators.iter().for_each(|separator| text += &separator.to_string());
        text
    }
}

impl Diagnosis {
    fn name(&self, shared: &[&String]) -> String {
        let own =
            self.faults.iter().map(|fault| &fault.location).filter(|name| !shared.contains(name));
        let own: Vec<_> = own.cloned().collect();
        match (own.is_empty(), self.faults.len() - own.len()) {
            // A set of faults says nothing of those that are in no finding.
            (true, 0) if self.probability.is_some() => "none of these faults".into(),
            (true, 0) => "healthy".into(),
            (false, 0) => listed(&own, 8),
            (true, count) => format!("only the {} in common", counted(count, "fault")),
            (false, count) => {
                format!("{}, with the {} in common", listed(&own, 8), counted(count, "fault"))
            }
        }
    }
}

impl Display for Evidence {
    fn fmt(&self, out: &mut Formatter<'_>) -> Result {
        let until = self.fault.until.map_or(String::new(), |until| format!(" until step {until}"));
        write!(
            out,
            "{}, {}since step {}{until}. ",
            self.fault.location,
            if self.fault.onset.is_some_and(|[first, last]| first < last) {
                "probably "
            } else {
                ""
            },
            self.fault.since.unwrap_or(0)
        )?;
        let count = counted(self.readings.len(), "reading");
        match self.healthy {
            _ if self.odds.is_some() => writeln!(out, "How the readings moved its odds:"),
            Healthy::Outweighed => writeln!(
                out,
                "No small set of readings rules out healthy, but the fault makes the whole log likelier."
            ),
            Healthy::RuledOut if self.readings.is_empty() => {
                writeln!(out, "The commands alone lead to it.")
            }
            Healthy::Unlikely if self.readings.is_empty() => {
                writeln!(out, "The commands alone make it likely.")
            }
            Healthy::RuledOut => writeln!(out, "Healthy is ruled out by {count}:"),
            Healthy::Unlikely => writeln!(out, "Healthy is made unlikely by {count}:"),
        }?;
        let weighed = self.odds.map(|odds| account(&odds, &self.readings));
        write!(out, "{}", weighed.unwrap_or_else(|| readings(&self.readings)))?;
        match self.from_step {
            _ if self.sources.is_empty() => Ok(()),
            0 => writeln!(out, "  The model says so here:"),
            step => writeln!(out, "  From the state at step {step}, the model says so here:"),
        }?;
        write!(out, "{}", sources(&self.sources))
    }
}

impl Display for WhyNot {
    fn fmt(&self, out: &mut Formatter<'_>) -> Result {
        let (name, count) = (&self.location, counted(self.readings.len(), "reading"));
        write!(out, "Why not {name}? ")?;
        if let Some(odds) = self.odds.as_ref().filter(|_| self.standing != Standing::Leads) {
            writeln!(out, "Its probability is {}:", percent(odds.probability))?;
            write!(out, "{}", account(odds, &self.weighed))?;
        }
        match self.standing {
            Standing::Leads => {
                let chance =
                    |odds: Odds| format!(", with a probability of {}", percent(odds.probability));
                let chance = self.odds.map(chance).unwrap_or_default();
                return writeln!(out, "It already leads, or ties for the lead{chance}.");
            }
            Standing::WouldLead if self.fewest => writeln!(out, "It would lead without {count}:"),
            Standing::WouldLead => {
                writeln!(out, "It would lead without {count}, the fewest found:")
            }
            Standing::Contradicted => {
                writeln!(
                    out,
                    "It does not fit {count}, and leaving readings out was not found to make it lead:"
                )
            }
            Standing::LessLikely => writeln!(
                out,
                "It fits the readings but is less likely, and leaving readings out was not found to make it lead."
            ),
            Standing::Unreached => writeln!(
                out,
                "No run was found that reaches it under the log's commands, without a further fault."
            ),
        }?;
        write!(out, "{}", readings(&self.readings))?;
        if !self.readings.is_empty() && !self.sources.is_empty() {
            write!(out, "  Its constraints:\n{}", sources(&self.sources))?;
        }
        Ok(())
    }
}

impl Separator {
    /// Its commands in words, with the waits between them.
    pub(super) fn sending(&self) -> Option<String> {
        let runs = self.steps.chunk_by(|a, b| a.is_empty() && b.is_empty());
        let each = runs.map(|run| {
            let sent = run[0].iter().map(|(name, value)| format!("{name} = {value}"));
            match run.len() {
                _ if !run[0].is_empty() => sent.collect::<Vec<_>>().join(" with "),
                1 => "nothing for a step".into(),
                count => format!("nothing for {count} steps"),
            }
        });
        Some(each.collect::<Vec<_>>().join(", then ")).filter(|text| !text.is_empty())
    }
}

impl Display for Separator {
    fn fmt(&self, out: &mut Formatter<'_>) -> Result {
        let Self { read, step, .. } = self;
        match self.sending() {
            Some(commands) => {
                let next = if self.steps.len() == 1 { " next" } else { "" };
                write!(
                    out,
                    "To tell them apart, send {commands}{next}, and read {read} at step {step}:"
                )
            }
            None if self.observed => write!(out, "To tell them apart, read {read} at step {step}:"),
            None => write!(out, "With a new sensor, measure {read} at step {step}:"),
        }?;
        let mut expecting = IndexMap::<_, Vec<String>>::new();
        for (values, number) in self.expected.iter().zip(1..) {
            expecting.entry(values).or_default().push(format!("{number}"));
        }
        let each = expecting.iter().map(|(values, rivals)| {
            format!("{} if it is {}", values.join(" or "), rivals.join(" or "))
        });
        writeln!(out, "\n  {}", each.collect::<Vec<_>>().join("; "))
    }
}

/// One line for each reading, or for all that differ only in their steps.
fn readings(readings: &[Reading]) -> String {
    let mut groups = IndexMap::<_, Vec<&Reading>>::new();
    readings.iter().for_each(|one| {
        groups
            .entry((&one.signal, one.number.is_none().then_some((&one.value, &one.expected))))
            .or_default()
            .push(one)
    });
    lines(groups.values().map(|all| format!("  {}", alike(all))).collect(), "  ")
}

/// Readings of one value of one signal, or of any numbers, in order of time.
pub fn alike(all: &[&Reading]) -> String {
    // Of several numbers, the most telling one is given.
    let telling = |one: &Reading| one.log_odds.unwrap_or_default().abs();
    let shown =
        all.iter().rev().max_by(|a, b| telling(a).total_cmp(&telling(b))).unwrap_or(&all[0]);
    let Reading { signal, value, number, .. } = shown;
    let at = (number.is_some() && all.len() > 1).then(|| format!(" at step {}", shown.step));
    let value = format!("{value}{}", at.unwrap_or_default());
    let run = |run: &[&Reading]| match run {
        [first, .., last] => format!("{}-{}", first.step, last.step),
        _ => run[0].step.to_string(),
    };
    let runs: Vec<_> = all.chunk_by(|a, b| a.step + 1 == b.step).map(run).collect();
    let time = all[0].time.as_ref().filter(|time| **time != all[0].step.to_string());
    let (plural, word) = if all.len() > 1 { ("s", "from time") } else { ("", "time") };
    let time = time.map_or(String::new(), |time| format!(" ({word} {})", time.replace('\n', " ")));
    let expected = number
        .iter()
        .map(|_| shown)
        .chain(all)
        .map(|one| &one.expected)
        .find(|values| !values.is_empty());
    let expected = expected
        .map_or(String::new(), |values| format!(", where {} was expected", values.join(" or ")));
    format!("step{plural} {}{time}: {signal} = {value}{expected}", listed(&runs, 6))
}

fn sources(sources: &[SourceLine]) -> String {
    // The standard library is no file of the user's, so it is named as it is imported.
    let place = |source: &SourceLine| match source.place.strip_prefix("<std>/") {
        Some(module) => format!("std.{}", module.replace(".phca:", ":")),
        None => source.place.rsplit(['/', '\\']).next().unwrap_or_default().to_string(),
    };
    let widest = |text: &dyn Fn(&SourceLine) -> usize| {
        sources.iter().take(MOST_LINES).map(text).max().unwrap_or(0)
    };
    let (first, second) =
        (widest(&|one| place(one).len()), widest(&|one| one.location.len()).min(40));
    let line = |source: &SourceLine| {
        let taken = source.step.map_or(String::new(), |step| format!("  (at step {step})"));
        let text: String = source.text.chars().take(200).collect();
        format!("    {:first$}  {:second$}  {text}{taken}", place(source), source.location)
    };
    lines(sources.iter().map(line).collect(), "    ")
}

fn lines(mut lines: Vec<String>, indent: &str) -> String {
    if let Some(more @ 2..) = lines.len().checked_sub(MOST_LINES) {
        lines.truncate(MOST_LINES);
        lines.push(format!("{indent}and {more} more"));
    }
    lines.into_iter().map(|line| line + "\n").collect()
}
