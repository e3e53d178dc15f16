//! Runs L2's scenario commands, a line at a time, on a tracker.

use indexmap::IndexMap;
use rustc_hash::FxHashMap;

use crate::livingstone::PROGRESS;
use crate::model::{Expr, SignalId, SignalKind, Value};
use crate::recovery::{Question, Recovery, for_goal};
use crate::{Estimator, Plan, Report, Result, Row, Status, TrackOptions, Tracker};

const HELP: &str = "\
assign NAME=VALUE ...   hold readings until they are changed
unassign NAME ...       drop readings
progress [NAME=VALUE]   take a step, with a command or with none
fc                      find the candidates
candidates              show them again
values [TEXT]           the leader's modes and the held readings whose names contain TEXT
times PART.mode         the leader's mode at each of the last few steps
checkpoint [NAME]       remember the present, for `restore NAME`
plan-steps N            from here on, `fc` finds commands that bring the held readings about
load-scenario FILE      run another script
restart, quit
";

/// L2's questions about its own clauses, conflicts and variables.
const INTERNAL: &[&str] = &[
    "assumptions",
    "cdb-stats",
    "clauses",
    "conflict",
    "conflicts",
    "constraints",
    "domains",
    "explain",
    "ltms-stats",
    "nc",
    "props",
    "support",
    "transitions",
    "true",
];
/// A title, and the commands that only steer L2's search or its printing.
const IDLE: &[&str] = &[
    "",
    "scenario",
    "truncate",
    "fc-style",
    "progress-style",
    "propagate",
    "partial_propagate",
    "reset-conflicts",
    "state-var-style",
    "time",
    "echo-commands",
];

/// The most checkpoints that are kept at once, since each is a whole tracker.
const MOST_CHECKPOINTS: usize = 1000;

/// What a line gives.
#[derive(Debug)]
pub enum Reply {
    Nothing,
    /// The candidates, for `fc`.
    Report(Box<Report>),
    /// The commands, for `fc` after `plan-steps`.
    Recovery(Box<Recovery>),
    /// The answer to a question, ending in a newline.
    Note(String),
    /// Why some or all of the line was passed over.
    Warning(String),
    /// Why the line cannot be run, though what follows depends on it.
    Refusal(String),
    /// A script to run before the next line.
    Load(String),
    Quit,
}

/// A scenario in progress.
pub struct Script {
    plan: Plan,
    signals: FxHashMap<String, SignalId>,
    first: Present,
    present: Present,
    checkpoints: IndexMap<String, Present>,
}

#[derive(Clone)]
struct Present {
    tracker: Tracker,
    /// The readings, which hold until they are changed. They become a row at `progress`.
    held: Row,
    step: u64,
    /// The candidate whose modes `values` shows.
    installed: usize,
    /// After `plan-steps`, the readings of that moment and the most steps. `held` is then the goal.
    planning: Option<(Row, usize)>,
}

/// Why L2 would reject a line.
type Rejected<T> = std::result::Result<T, String>;

impl Script {
    /// Starts at step 0 with the model's initial readings.
    pub fn new(plan: &Plan, options: TrackOptions) -> Result<Self> {
        let model = plan.model();
        let signals: FxHashMap<_, _> =
            model.signals.iter().map(|own| own.name.clone()).zip(0..).collect();
        let (tracker, mut held) = (Tracker::new(plan, options)?, Row::new(model));
        for &(variable, value) in &model.initial_readings {
            let signal = signals.get(&model.variables[variable].name);
            signal.into_iter().for_each(|&signal| held.set(signal, Some(value)));
        }
        let first = Present { tracker, held, step: 0, installed: 0, planning: None };
        let (plan, present) = (plan.clone(), first.clone());
        Ok(Self { plan, signals, first, present, checkpoints: IndexMap::new() })
    }

    /// Runs one line. It fails only if the model is stuck.
    pub fn run(&mut self, line: &str) -> Result<Reply> {
        let line = without_comment(line);
        let (command, rest) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
        let rest = rest.trim_start();
        let done = |outcome: Rejected<()>| outcome.map_or_else(Reply::Warning, |()| Reply::Nothing);
        Ok(match command {
            "assign" => {
                let mut held = self.present.held.clone();
                let outcome = self.assign(rest, &mut held);
                self.present.held = held;
                done(outcome)
            }
            "unassign" => done(self.unassign(rest)),
            "progress" | "full-progress" | "min-progress" => self.progress(rest)?,
            "fc" | "find-candidates" | "ps" | "prune-search" | "ff" | "find-fresh" | "find" => {
                self.present.installed = 0;
                match self.present.planning.clone() {
                    Some((readings, steps)) => {
                        Reply::Recovery(self.recover(&readings, steps)?.into())
                    }
                    None => Reply::Report(Box::new(self.candidates()?)),
                }
            }
            "plan-steps" => done(self.plan_steps(rest)),
            "install" => self.install(rest)?,
            "candidates" | "classes" => Reply::Note(listed(&self.candidates()?)),
            "values" if rest == "now" => Reply::Note(self.values("")?),
            "values" | "variables" | "assignables" => Reply::Note(self.values(rest)?),
            "transitioned" => Reply::Note(self.values(".mode")?),
            "observables" | "cmds" => Reply::Note(self.signals(command == "cmds")),
            "discrepancy" => Reply::Note(listed(&self.candidates()?)),
            "times" => self.times(rest)?,
            "oldest-time" => Reply::Note(
                "there is no fixed horizon: old steps are reconsidered as needed\n".into(),
            ),
            "stats" | "tracker-stats" => Reply::Note(format!("step {}\n", self.present.step)),
            "checkpoint" | "ckpt" => done(self.checkpoint(rest)),
            "restore" => {
                done(self.saved(rest).map(|at| self.present = self.checkpoints[at].clone()))
            }
            "delete-checkpoint" | "delete-ckpt" => {
                done(self.saved(rest).map(|at| drop(self.checkpoints.shift_remove_index(at))))
            }
            "list-checkpoints" | "list-ckpt" | "ckpts" => {
                Reply::Note(self.checkpoints.keys().map(|name| format!("{name}\n")).collect())
            }
            "help" | "?" => Reply::Note(HELP.into()),
            "echo" => Reply::Note(format!("{rest}\n")),
            "load-scenario" => Reply::Load(rest.into()),
            "restart" => {
                (self.present, self.checkpoints) = (self.first.clone(), IndexMap::new());
                Reply::Nothing
            }
            "quit" | "exit" | "bye" => Reply::Quit,
            "assign-mode" | "add-assumption" => Reply::Refusal(format!(
                "`{command}` is not supported, since modes here follow from the readings alone; \
                 give the mode in the .ini file"
            )),
            "add" | "remove" => Reply::Refusal(format!(
                "`{command}` is not supported, since a script cannot change the model's clauses"
            )),
            "export-ini-file" => {
                Reply::Warning("`export-ini-file` is not supported, so no file is written".into())
            }
            _ if INTERNAL.contains(&command) => Reply::Note(format!(
                "`{command}` shows L2's own workings, which phca does not share\n"
            )),
            _ if IDLE.contains(&command) => Reply::Nothing,
            _ => {
                Reply::Warning(format!("there is no command `{command}`; the line is passed over"))
            }
        })
    }

    fn candidates(&mut self) -> Result<Report> {
        let Present { tracker, held, planning, .. } = &mut self.present;
        tracker.preview(planning.as_ref().map_or(held, |(readings, _)| readings))
    }

    fn plan_steps(&mut self, count: &str) -> Rejected<()> {
        let count = count.parse().ok().filter(|&count: &usize| count > 0);
        let count = count.ok_or("expected a number of steps; the line is passed over")?;
        let Present { planning, held, .. } = &mut self.present;
        let (_, steps) = planning.get_or_insert_with(|| (held.clone(), 0));
        *steps = steps.saturating_add(count);
        Ok(())
    }

    /// The commands that lead from these readings to those now held.
    fn recover(&self, readings: &Row, steps: usize) -> Result<Recovery> {
        let (model, mut tracker) = (self.plan.model(), self.present.tracker.clone());
        tracker.step(readings)?;
        let wanted = model.signals.iter().zip(0..).filter_map(|(signal, id)| {
            let is_read = matches!(signal.kind, SignalKind::Reading { .. });
            self.present.held.get(id).filter(|_| is_read).map(|own| Expr::Is(signal.variable, own))
        });
        let question = for_goal(model, Expr::And(wanted.collect()));
        Question { max_steps: Some(steps), replaces_commands: true, ..question }
            .answer(&self.plan, Some(&mut tracker))
    }

    fn install(&mut self, number: &str) -> Result<Reply> {
        let count = self.candidates()?.estimates.len();
        let Some(number) = number.parse().ok().filter(|&number| number < count) else {
            let cause = format!("there is no candidate `{number}`; the line is passed over");
            return Ok(Reply::Warning(cause));
        };
        self.present.installed = number;
        Ok(Reply::Nothing)
    }

    /// The names of the commands, or else of the readings.
    fn signals(&self, commands: bool) -> String {
        let signals = self.plan.model().signals.iter();
        let wanted =
            signals.filter(|own| matches!(own.kind, SignalKind::Command { .. }) == commands);
        wanted.map(|signal| format!("{}\n", signal.name)).collect()
    }

    fn progress(&mut self, commands: &str) -> Result<Reply> {
        if self.present.planning.is_some() {
            let cause = "`progress` cannot follow `plan-steps`; `restore` a checkpoint first";
            return Ok(Reply::Refusal(cause.into()));
        }
        let mut row = self.present.held.clone();
        if commands.is_empty() {
            self.signals.get(PROGRESS).into_iter().for_each(|&bare| row.set(bare, Some(1)));
        } else if let Err(cause) = self.assign(commands, &mut row) {
            return Ok(Reply::Warning(format!("{cause}, and no step is taken")));
        }
        let update = self.present.tracker.step(&row)?;
        (self.present.step, self.present.installed) = (self.present.step + 1, 0);
        Ok(match update.status {
            Status::Explained => Reply::Nothing,
            Status::Unexplained => Reply::Warning(format!(
                "nothing explains step {}; set aside: {}",
                update.step,
                self.present.tracker.report().conflict.join(", ")
            )),
        })
    }

    /// As in L2, the assignments before a bad one stand, and those after it are lost.
    fn assign(&self, text: &str, row: &mut Row) -> Rejected<()> {
        let mut rest = text;
        let mut alternatives = None;
        while !rest.is_empty() {
            let lost = |cause: String| match rest.len() == text.len() {
                true => format!("{cause}; the line is passed over"),
                false => format!("{cause}; the rest of the line is passed over"),
            };
            let (name, after) =
                rest.split_once('=').ok_or_else(|| lost("expected `name=value`".into()))?;
            let after = after.trim_start();
            let (value, after) = after.split_once(char::is_whitespace).unwrap_or((after, ""));
            let signal = self.signal(name.trim_end()).map_err(lost)?;
            if value.contains('|') {
                alternatives = Some(format!("`{value}` is not one value, and is passed over"));
            } else {
                row.set(signal, Some(self.value(signal, value).map_err(lost)?));
            }
            rest = after.trim_start();
        }
        alternatives.map_or(Ok(()), Err)
    }

    fn unassign(&mut self, names: &str) -> Rejected<()> {
        for name in names.split_whitespace() {
            let signal =
                self.signal(name).map_err(|cause| format!("{cause}; it is passed over"))?;
            self.present.held.set(signal, None);
        }
        Ok(())
    }

    fn signal(&self, name: &str) -> Rejected<SignalId> {
        // A model without names has its variables called v0, v1 and so on.
        let found = self.signals.get(name).or_else(|| self.signals.get(&format!("v{name}")));
        found.copied().ok_or_else(|| {
            match self.plan.model().variables.iter().any(|variable| variable.name == name) {
                true => format!("`{name}` is neither observed nor commanded"),
                false => format!("there is no reading or command `{name}`"),
            }
        })
    }

    fn value(&self, signal: SignalId, name: &str) -> Rejected<Value> {
        let signal = &self.plan.model().signals[signal];
        let values = self.plan.model().values(signal.variable);
        let found = values.iter().position(|value| value == name).map(|index| index as Value);
        found.ok_or_else(|| {
            format!("`{}` has no value `{name}` (only {})", signal.name, values.join(", "))
        })
    }

    /// The installed candidate's modes and the held readings, as L2 writes them.
    fn values(&mut self, wanted: &str) -> Result<String> {
        let report = self.candidates()?;
        let model = self.plan.model();
        let marking = report
            .estimates
            .iter()
            .skip(self.present.installed)
            .take(1)
            .flat_map(|own| &own.marking);
        let modes = marking.filter_map(|name| name.rsplit_once('.'));
        let modes = modes.map(|(part, mode)| (format!("{part}.mode"), mode));
        let readings = model.signals.iter().enumerate().filter_map(|(id, signal)| {
            let value = usize::from(self.present.held.get(id)?);
            Some((signal.name.clone(), model.values(signal.variable)[value].as_str()))
        });
        let shown = modes.chain(readings).filter(|(name, _)| name.contains(wanted));
        Ok(shown.map(|(name, value)| format!("{name}={value}\n")).collect())
    }

    /// A part's mode in the leader, at each step of the horizon.
    fn times(&self, name: &str) -> Result<Reply> {
        let model = self.plan.model();
        let Some(part) =
            model.parts.iter().find(|part| name.strip_suffix(".mode") == Some(&part.name))
        else {
            return Ok(Reply::Warning(format!("`{name}` is not a mode; the line is passed over")));
        };
        let mut ahead = self.present.tracker.clone();
        ahead.step(&self.present.held)?;
        let window = ahead.leader_window();
        let mut text = String::new();
        for (step, marking) in (self.present.step + 1 - window.len() as u64..).zip(window) {
            for mode in marking.into_iter().filter(|mode| model.subtree(part.body).contains(mode)) {
                text += &format!("step {step}: {}\n", model.locations[mode].name);
            }
        }
        Ok(Reply::Note(text))
    }

    fn checkpoint(&mut self, name: &str) -> Rejected<()> {
        if self.checkpoints.len() == MOST_CHECKPOINTS {
            return Err(format!(
                "at most {MOST_CHECKPOINTS} checkpoints are kept; delete one first"
            ));
        }
        let unused = (0_usize..).map(|n| n.to_string()).find(|n| !self.checkpoints.contains_key(n));
        let name = unused.filter(|_| name.is_empty()).unwrap_or_else(|| name.into());
        self.checkpoints.shift_remove(&name);
        self.checkpoints.insert(name, self.present.clone());
        Ok(())
    }

    /// The checkpoint with this name, or with none the latest.
    fn saved(&self, name: &str) -> Rejected<usize> {
        let latest = self.checkpoints.len().checked_sub(1).filter(|_| name.is_empty());
        let found = latest.or_else(|| self.checkpoints.get_index_of(name));
        found.ok_or_else(|| format!("there is no checkpoint `{name}`; the line is passed over"))
    }
}

/// A line for each candidate: its rank and its faults.
fn listed(report: &Report) -> String {
    let line = |estimate: &crate::Estimate| {
        let faults: Vec<_> = estimate.faults.iter().map(|fault| fault.location.as_str()).collect();
        let faults = if faults.is_empty() { "no fault".into() } else { faults.join(", ") };
        estimate
            .rank
            .map_or_else(|| format!("{faults}\n"), |rank| format!("rank {rank}: {faults}\n"))
    };
    report.estimates.iter().map(line).collect()
}

/// A line up to its comment, trimmed.
pub fn without_comment(line: &str) -> &str {
    let mut starts = memchr::memchr2_iter(b'/', b'#', line.as_bytes());
    let comment = starts.find(|&at| line[at..].starts_with('#') || line[at..].starts_with("//"));
    line[..comment.unwrap_or(line.len())].trim()
}
