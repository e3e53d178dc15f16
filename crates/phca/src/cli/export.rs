//! `phca export`: a window of a log as a problem for toulbar2.

use std::collections::VecDeque;
use std::path::PathBuf;

use super::model::ModelArgs;
use super::{console, input};
use crate::estimator::Weigher;
use crate::{
    ErrorKind, Estimator, Model, Place, Plan, Result, Row, Scoring, Status, TrackOptions, Tracker,
};

/// Write a window's constraint problem for toulbar2
///
/// The format is toulbar2's CFN, and a cost is minus a log weight. A window that begins after
/// step 0 begins in the leading history's marking, so the optimum is minus the leader's log_weight.
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    model: ModelArgs,

    /// How many transitions the window has
    #[arg(long, value_name = "N", default_value_t = 10)]
    horizon: usize,

    /// The window's last step [default: the log's last]
    #[arg(long, value_name = "STEP")]
    step: Option<u64>,

    /// Write to this file, whose name toulbar2 wants to end in .cfn [default: standard output]
    #[arg(long, short, value_name = "FILE", value_hint = clap::ValueHint::FilePath)]
    output: Option<PathBuf>,

    #[command(flatten)]
    input: input::Logs,
}

pub fn run(args: Args) -> Result<()> {
    let plan = compile(&args.model)?;
    let model = plan.model();
    let options = TrackOptions { best: Some(1), horizon: Some(args.horizon), ..Default::default() };
    let mut tracker = Tracker::new(&plan, options)?;
    let mut log = args.input.open(model)?;
    let (mut rows, mut row, mut steps) = (VecDeque::new(), Row::new(model), 0);
    while args.step.is_none_or(|last| steps <= last) {
        if !input::read(&mut log, &mut row)? {
            break;
        }
        let mut kept = row.clone();
        if tracker.step(&row)?.status == Status::Unexplained {
            let conflict = tracker.report().conflict;
            conflict.iter().filter_map(|name| model.signal(name)).for_each(|id| kept.set(id, None));
        }
        rows.push_back(kept);
        if rows.len() - 1 > args.horizon {
            rows.pop_front();
        }
        steps += 1;
    }
    if steps <= args.step.unwrap_or(0) {
        let (name, step) = (args.input.logs[0].display(), args.step.unwrap_or(0));
        return Err(ErrorKind::Usage
            .error(format!("there is no step {step}, as it has {steps} rows"))
            .at(Place::file(name)));
    }
    let (first, rows) = (steps - rows.len() as u64, Vec::from(rows));
    let origin = (first > 0).then(|| origin(&plan, &mut tracker, &rows));
    let origin = origin.as_ref().map(|(marking, cost)| (&marking[..], *cost));
    console::write_to(args.output.as_deref(), model, |out| plan.export(&rows, first, origin, out))
}

/// Compiles under a scoring that takes the best hidden values, as toulbar2 does.
fn compile(args: &ModelArgs) -> Result<Plan> {
    let mut model: Model = args.read()?;
    if args.scoring == Some(Scoring::Likelihood) {
        return Err(ErrorKind::Usage
            .error("`likelihood` is a sum, and no cost network: use --scoring consistency"));
    } else if model.scoring == Scoring::Likelihood {
        console::note("the problem is written under `consistency` scoring");
        model.scoring = Scoring::Consistency;
    }
    let plan = Plan::compile(model)?;
    let summed =
        plan.encoding().states.spread.iter().filter(|_| plan.model().scoring != Scoring::Rank);
    for &part in summed {
        let name = &plan.model().parts[part].name;
        console::warn(&format!(
            "`{name}` has too many markings for one variable: of its draws with one result, only the likeliest counts"
        ));
    }
    Ok(plan)
}

/// The leader's marking at the first of the last rows, and what its history cost until then.
fn origin(plan: &Plan, tracker: &mut Tracker, rows: &[Row]) -> (Vec<usize>, f64) {
    let mut markings = tracker.leader_window();
    markings.drain(..markings.len() - rows.len());
    let mut weigher = Weigher::new(plan);
    let weigh = |(at, row): (usize, &Row)| {
        weigher.weigh(&markings[at], row, markings.get(at + 1).map(Vec::as_slice))
    };
    let window: f64 = rows.iter().enumerate().map(weigh).sum();
    let whole = tracker.report().estimates[0].log_weight.unwrap_or_default();
    (markings.swap_remove(0), window - whole)
}
