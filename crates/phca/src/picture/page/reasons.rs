//! What `explain` adds to the page. It reads the log again, so only a finished run has it.

use serde::Serialize;

use crate::analysis::{Evidence, Recording, Replay};
use crate::model::LocationId;
use crate::{Plan, Result, TrackOptions};

/// Sizes of a run, in steps of one node: the most that is explained, and the most for which a
/// rival gets an answer to "why not?".
const MOST_EXPLAINED: usize = 3_000_000;
const MOST_WORK: usize = 5_000;
/// How many rivals get that answer, and how often each runs the tracker.
const MOST_ANSWERED: usize = 4;
const TRIALS: usize = 2;

#[derive(Serialize)]
pub struct Reasons {
    #[serde(skip)]
    pub evidence: Vec<Evidence>,
    rivals: Vec<Rival>,
    /// What would tell the close ones apart.
    advice: String,
}

#[derive(Serialize)]
struct Rival {
    name: String,
    odds: String,
    text: String,
}

impl Reasons {
    /// There are none for a run that is too large to track several times.
    pub fn of(plan: &Plan, recording: &Recording, options: &TrackOptions) -> Result<Option<Self>> {
        if recording.len().saturating_mul(plan.network().nodes.len()) > MOST_EXPLAINED {
            return Ok(None);
        }
        let replay = Replay::new(plan, recording, options)?;
        let explanation = replay.explain()?;
        let rivals = explanation.rival_names().into_iter().enumerate().map(|(index, name)| {
            Ok(Rival { name, odds: explanation.odds(index), text: why_not(&replay, index)? })
        });
        let (rivals, advice) = (rivals.collect::<Result<_>>()?, explanation.advice());
        Ok(Some(Self { evidence: explanation.evidence, rivals, advice }))
    }
}

/// Why the estimate at this place is behind the leader.
fn why_not(replay: &Replay, index: usize) -> Result<String> {
    let faults = |index: usize| -> Vec<LocationId> {
        let faults = replay.report.estimates[index].faults.iter();
        faults.filter_map(|fault| replay.location(&fault.location)).collect()
    };
    let (own, leader) = (faults(index), faults(0));
    let name = |fault: &LocationId| replay.plan.model().locations[*fault].name.clone();
    let extra: Vec<_> = own.iter().filter(|fault| !leader.contains(fault)).collect();
    let lacking: Vec<_> = leader.iter().filter(|fault| !own.contains(fault)).map(name).collect();
    let added = extra.iter().map(|fault| name(fault)).collect::<Vec<_>>().join(", ");
    let is_small = replay.recording.len() * replay.plan.network().nodes.len() <= MOST_WORK;
    Ok(match (extra.first(), lacking.join(", ")) {
        _ if index == 0 => String::new(),
        (Some(_), lacking) if lacking.is_empty() => {
            format!("It adds {added}, which no reading calls for.")
        }
        (None, lacking) if replay.report.estimates[index].probability.is_some() => {
            format!("Without {lacking}, a less likely fault or chance must explain the readings.")
        }
        (None, lacking) => {
            format!("It does without {lacking}, and so must put that evidence down to chance.")
        }
        (Some(&&fault), _) if is_small && extra.len() == 1 && index <= MOST_ANSWERED => {
            replay.why_not(fault, TRIALS)?.to_string()
        }
        (Some(_), lacking) => format!("It has {added} in place of {lacking}."),
    })
}
