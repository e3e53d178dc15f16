//! One self-contained HTML page on a run. Its script draws from JSON, and writes only text nodes.

mod lanes;
mod odds;
mod reach;

use indexmap::IndexSet;
use serde::Serialize;

use super::graph::Graph;
use super::wiring;
use crate::analysis::wording::listed;
use crate::analysis::{Episode, Recording, Replay, Role};
use crate::model::LocationId;
use crate::output::{percent, verdict};
use crate::{Plan, Result, TrackOptions};
use lanes::{PartLane, SignalLane};
use odds::Odds;
use reach::Reach;

/// A model with more nodes than this also gets a diagram of just those near its faults.
const MOST_NEAR: usize = 40;
/// How many rivals get an answer to "why not?", and how often each runs the tracker. Past so many
/// steps of one node, none does.
const MOST_ANSWERED: usize = 4;
const TRIALS: usize = 2;
const MOST_WORK: usize = 20_000;

#[derive(Serialize)]
struct Page<'a> {
    model: &'a str,
    log: &'a str,
    notes: &'a [String],
    /// Empty if the log has none.
    times: &'a [String],
    rows: usize,
    exact: bool,
    parts: Vec<PartLane<'a>>,
    signals: Vec<SignalLane<'a>>,
    /// Whether some lanes of a long run were thinned.
    thinned: bool,
    odds: Odds,
    /// When ordered by probability: the diagnosis as `track` writes it, and the evidence for each
    /// finding that is only suspected.
    texts: Vec<String>,
    findings: Vec<Finding>,
    rivals: Vec<Rival>,
    advice: String,
    unexplained: Vec<usize>,
}

/// One of the leader's faults.
#[derive(Serialize)]
struct Finding {
    fault: String,
    probability: Option<String>,
    onset: Option<[u64; 2]>,
    since: usize,
    until: Option<usize>,
    noticed: usize,
    /// The parts that it feeds.
    downstream: Vec<usize>,
    /// The steps and signals of its evidence.
    cells: Vec<(usize, String)>,
    text: String,
}

#[derive(Serialize)]
struct Rival {
    name: String,
    odds: String,
    text: String,
}

/// Tracks a run, and gives an HTML page with its timeline, probabilities, diagnoses and reasons.
pub fn report(plan: &Plan, recording: &Recording, options: &TrackOptions) -> Result<String> {
    let (model, replay) = (plan.model(), Replay::new(plan, recording, options)?);
    let (graph, explanation) = (Graph::of(model), replay.explain()?);
    let readers = graph.readers();
    let (mut near, mut findings) = (IndexSet::new(), Vec::new());
    for (episode, evidence) in replay.episodes.iter().zip(&explanation.evidence) {
        let reach = Reach::of(&replay, &graph, &readers, episode);
        findings.push(Finding {
            fault: evidence.fault.location.clone(),
            probability: evidence.fault.probability.map(percent),
            onset: evidence.fault.onset,
            since: episode.since,
            until: episode.until,
            noticed: episode.noticed,
            downstream: reach.nodes().skip(1).filter_map(|node| graph.nodes[node].part).collect(),
            cells: evidence
                .readings
                .iter()
                .filter(|one| matches!(one.role, None | Some(Role::Symptom)))
                .map(|one| (one.step, one.signal.clone()))
                .collect(),
            text: evidence.to_string(),
        });
        near.extend(reach.nearest(&graph, 1 + MOST_NEAR / replay.episodes.len()));
    }
    let mut order: IndexSet<usize> =
        replay.episodes.iter().map(|one| model.locations[one.fault].part).collect();
    order.extend(findings.iter().flat_map(|finding| &finding.downstream));
    let mut parts = lanes::parts(&replay, &order);
    let cited: Vec<&str> =
        findings.iter().flat_map(|one| &one.cells).map(|cell| &*cell.1).collect();
    let mut signals = lanes::signals(&replay, &graph, &order, &cited);
    let thinned = lanes::thin(&mut parts, &mut signals, recording.len());
    let rivals = explanation.rival_names().into_iter().enumerate().map(|(index, name)| {
        Ok(Rival { name, odds: explanation.odds(index), text: why_not(&replay, index)? })
    });
    let mut unexplained: Vec<usize> = explanation.unexplained.iter().map(|one| one.step).collect();
    unexplained.dedup();
    let suspected = explanation.evidence.iter().skip(replay.episodes.len());
    let page = Page {
        model: model.sources.first().map_or("model", |source| &source.name),
        log: &recording.name,
        notes: &recording.notes,
        times: if recording.times.iter().all(String::is_empty) { &[] } else { &recording.times },
        rows: recording.len(),
        exact: replay.report.exact,
        parts,
        signals,
        thinned,
        odds: Odds::of(&replay)?,
        texts: explanation
            .summary
            .iter()
            .cloned()
            .chain(suspected.map(ToString::to_string))
            .collect(),
        findings,
        rivals: rivals.collect::<Result<_>>()?,
        advice: explanation.advice(),
        unexplained,
    };
    let present = replay.episodes.iter().filter(|episode| episode.until.is_none());
    let present: Vec<_> = present.map(|one| named(&replay, one)).collect();
    let headline = match verdict(&replay.report, &|step| format!("step {step}")).1 {
        _ if !present.is_empty() => listed(&present, 3),
        words if words == "no fault" || replay.report.findings.is_none() => "Healthy".into(),
        words => words[..1].to_uppercase() + &words[1..],
    };
    near.sort_unstable();
    let near = (graph.nodes.len() > MOST_NEAR && !near.is_empty()).then(|| graph.only(&near));
    let diagram = |graph: &Graph| wiring::draw(model, graph, true).document();
    Ok(format!(
        include_str!("page.html"),
        headline = html_escape::encode_text(&headline),
        style = include_str!("page.css"),
        near = near.as_ref().map(diagram).unwrap_or_default(),
        whole = diagram(&graph),
        // With no `<` in it, the data cannot end its element.
        data = serde_json::to_string(&page).expect("it is plain data").replace('<', "\\u003c"),
        script = concat!(include_str!("timeline.js"), include_str!("page.js")),
    ))
}

/// A fault's name, with its probability unless that is all but certain.
fn named(replay: &Replay, episode: &Episode) -> String {
    let name = &replay.plan.model().locations[episode.fault].name;
    match replay.dated(episode).and_then(|fault| fault.probability) {
        Some(probability @ ..0.99) => format!("{name} ({})", percent(probability)),
        _ => name.clone(),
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
        (None, lacking) => {
            format!("It does without {lacking}, and so must put that evidence down to chance.")
        }
        (Some(&&fault), _) if is_small && extra.len() == 1 && index <= MOST_ANSWERED => {
            replay.why_not(fault, TRIALS)?.to_string()
        }
        (Some(_), lacking) => format!("It has {added} in place of {lacking}."),
    })
}
