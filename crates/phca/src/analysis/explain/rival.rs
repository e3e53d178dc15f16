//! Why the leader does not have a location: the readings without which it would.
//!
//! The solver proposes the readings that the rival cannot give, in place of each fault of the
//! leader's that it might replace. The tracker then has the last word: see `trials`.

use std::collections::BTreeMap;

use super::passage::{Allowed, Cell, only};
use super::trials::{Trials, has};
use super::{Standing, WhyNot};

use crate::analysis::logic::{Excerpt, Kind, Links, Origin, Premise, Theory};
use crate::analysis::replay::{Episode, Replay};
use crate::model::{LocationId, Value};
use crate::solver::{HARD, Optimizer, Work};

/// A long log is fitted this many steps at a time. The last few are fitted again with the next.
const CHUNK: usize = 48;
const OVERLAP: usize = 8;
/// The most that a chunk's steps may weigh in an excerpt's size.
const MOST_SIZE: usize = 200_000;
const MOST_REPLACED: usize = 4;
const WORK: u64 = 50_000;

/// Readings, each with the value that a run has in its place.
type Misfits = BTreeMap<Cell, Value>;

pub fn why_not(replay: &Replay, links: &Links, rival: LocationId, trials: usize) -> WhyNot {
    let location = &replay.plan.model().locations[rival];
    let sources = location.holds.iter().map(|holds| replay.source(Some(rival), holds.span, None));
    let mut answer = WhyNot {
        location: location.name.clone(),
        standing: Standing::Leads,
        readings: Vec::new(),
        fewest: true,
        odds: None,
        weighed: Vec::new(),
        sources: sources.collect(),
    };
    answer.sources.dedup();
    if has(replay, &replay.report, rival) {
        return answer;
    }
    let proposals = propose(replay, links, rival);
    let cells: Vec<Vec<Cell>> = proposals.iter().map(|one| one.keys().copied().collect()).collect();
    let found = Trials::new(replay, rival, &cells, trials).search(&cells);
    let (cells, standing) = match (&found, cells.first()) {
        (Some((cells, _)), _) => (&cells[..], Standing::WouldLead),
        (None, None) => (&[][..], Standing::Unreached),
        (None, Some(cells)) if cells.is_empty() => (&[][..], Standing::LessLikely),
        (None, Some(cells)) => (&cells[..], Standing::Contradicted),
    };
    let reading = |cell: &Cell| {
        let expected = proposals.iter().find_map(|proposal| proposal.get(cell).copied());
        replay.reading(*cell, expected.as_slice())
    };
    let (readings, fewest) =
        (cells.iter().map(reading).collect(), found.as_ref().is_some_and(|f| f.1));
    WhyNot { standing, readings, fewest, ..answer }
}

/// For each way in which the rival might stand, the readings that it cannot give, fewest first.
/// Standing beside all of the leader's faults comes last, since a fault cannot lead that way.
fn propose(replay: &Replay, links: &Links, rival: LocationId) -> Vec<Misfits> {
    let effects = |location| links.effects(links.readers(location), true);
    let own = effects(rival);
    let overlaps = |one: &&Episode| one.until.is_none() && !effects(one.fault).is_disjoint(&own);
    let related: Vec<&Episode> = replay.episodes.iter().rev().filter(overlaps).collect();
    let mut ways: Vec<&[&Episode]> = related.chunks(1).take(MOST_REPLACED).collect();
    ways.extend((related.len() > 1).then_some(&related[..]));
    let mut proposals: Vec<_> =
        ways.iter().filter_map(|way| replace(replay, links, rival, way)).collect();
    proposals.sort_by_key(Misfits::len);
    proposals.extend(replace(replay, links, rival, &[]));
    proposals
}

fn replace(
    replay: &Replay,
    links: &Links,
    rival: LocationId,
    replaced: &[&Episode],
) -> Option<Misfits> {
    let model = replay.plan.model();
    let faults: Vec<_> = replaced.iter().map(|episode| episode.fault).chain([rival]).collect();
    let theory = Theory::new(Excerpt::new(links, &links.around(&faults)), false, &[]);
    let chunk = (MOST_SIZE / theory.excerpt.size()).clamp(OVERLAP + 4, CHUNK);
    let onset = |episode: &&Episode| {
        let cause = episode.since.saturating_sub(replay.margin());
        cause.max(episode.noticed.saturating_sub(chunk / 2))
    };
    let first =
        replaced.iter().map(onset).min().unwrap_or((replay.last() + 1).saturating_sub(chunk));
    let first = if replay.last() < chunk { 0 } else { first };
    let leader = |fault, step| replay.allows(fault, step);
    let with_rival = |fault, step| {
        let is_own = model.subtree(fault).contains(&rival) || model.subtree(rival).contains(&fault);
        is_own || (leader(fault, step) && !faults.contains(&fault))
    };
    let mut misfits = fit(replay, &theory, (first, chunk), &with_rival, Some(rival))?;
    // What the leader cannot give either says nothing against the rival.
    let shared = fit(replay, &theory, (first, chunk), &leader, None).unwrap_or_default();
    misfits.retain(|cell, _| !shared.contains_key(cell));
    Some(misfits)
}

/// The fewest readings from a step on that a run cannot give, if it ends in `goal`.
fn fit(
    replay: &Replay,
    theory: &Theory,
    (mut first, chunk): (usize, usize),
    allowed: Allowed,
    goal: Option<LocationId>,
) -> Option<Misfits> {
    let (model, goal) = (theory.model(), goal.and_then(|goal| theory.excerpt.location(goal)));
    let (mut misfits, mut carried) = (Misfits::new(), None::<Vec<LocationId>>);
    loop {
        let steps = first..(first + chunk).min(replay.last() + 1);
        let is_last = steps.end > replay.last();
        let unrolled = match &carried {
            Some(marking) => theory.unroll(&Origin::Marking { marking, open: &[] }, steps.len()),
            None => replay.unroll(theory, &steps, allowed),
        };
        let cells = replay.cells(theory, &unrolled, &steps);
        let barred = only(theory, &unrolled, first, allowed);
        let kept = if is_last { steps.len() } else { chunk - OVERLAP };
        let due = goal.filter(|&goal| is_last || model.locations[goal].fault);
        let due = due.map(|goal| Premise::given(unrolled.stages[steps.len() - 1].marked[goal]));
        let mut problem = unrolled.problem;
        for premise in cells.iter().chain(&barred).chain(&unrolled.premises).chain(&due) {
            problem.prefer([premise.lit], if premise.is_reading() { 1.0 } else { premise.weight });
        }
        let solution = Optimizer::new(&problem).best(HARD, &mut Work::new(WORK))?;
        for premise in cells.iter().filter(|one| one.stage < kept && !solution.holds(one.lit)) {
            if let Kind::Reading(signal, _) = premise.kind {
                let value =
                    unrolled.stages[premise.stage].value(model.signals[signal].variable, &solution);
                misfits.insert((first + premise.stage, theory.excerpt.signals[signal]), value);
            }
        }
        if is_last {
            return Some(misfits);
        }
        (first, carried) = (first + kept, Some(unrolled.stages[kept].marking(model, &solution)));
    }
}
