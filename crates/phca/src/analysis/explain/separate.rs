//! What would tell close diagnoses apart, or show a latent fault. The engine's recovery finds the tests.

use phca_engine::recovery::{Rival, Test, Tester};

use super::Separator;
use crate::analysis::Replay;
use crate::analysis::wording::is_measurable;
use crate::model::LocationId;
use crate::{Estimate, Model, Plan, Report, Row};

/// A diagnosis is close when the leader outweighs it by at most this.
const CLOSE: f64 = 100.0;
const MOST_RIVALS: usize = 8;

pub fn close(estimates: &[Estimate]) -> &[Estimate] {
    let least =
        estimates.first().and_then(|leader| leader.log_weight).map(|w| w - libm::log(CLOSE));
    &estimates
        [..estimates.iter().take(MOST_RIVALS).take_while(|one| one.log_weight >= least).count()]
}

pub fn best(replay: &Replay, close: &[Estimate]) -> Vec<Separator> {
    let (model, step) = (replay.plan.model(), replay.last());

    let rival = |one: &Estimate| {
        let lag = one.log_weight.zip(close[0].log_weight).map_or(0.0, |(own, best)| own - best);
        let marking = one.marking.iter().filter_map(|name| replay.location(name)).collect();
        Rival { weight: libm::exp(lag), differences: vec![marking] }
    };
    let rivals: Vec<_> = close.iter().map(rival).collect();
    let markings = || rivals.iter().map(|rival| &rival.differences[0]);
    let is_disputed = |id: &LocationId| markings().any(|marking| !marking.contains(id));
    let disputed: Vec<_> = markings().flatten().copied().filter(is_disputed).collect();
    if disputed.is_empty() {
        return Vec::new();
    }
    let mut row = Row::new(model);
    (0..model.signals.len()).for_each(|signal| row.set(signal, replay.cell(step, signal)));
    let tester = Tester::new(replay.plan, &row, &replay.leader(step), &disputed);
    separators(model, &tester, &rivals, step)
}

/// Says what would test each of a report's likeliest latent faults that is `wanted`. The report is
/// on this row, and its leader has this marking.
pub fn test_latent(
    plan: &Plan,
    report: &mut Report,
    (row, marking): (&Row, &[LocationId]),
    mut wanted: impl FnMut(&str) -> bool,
) {
    let (model, step) = (plan.model(), report.step as usize);
    let mut all: Vec<_> = report.latent.iter_mut().flatten().collect();
    all.sort_by(|a, b| b.probability.total_cmp(&a.probability));
    all.truncate(MOST_RIVALS);
    let faults: Vec<_> = all.iter().filter_map(|one| model.location(&one.location)).collect();
    let mut tester = Tester::new(plan, row, marking, &faults);
    tester.prefers_sure = false;
    for (latent, &fault) in all.into_iter().zip(&faults).filter(|(one, _)| wanted(&one.location)) {
        // One latent fault may be all that hides another.
        let pairs = faults.iter().filter(|&&other| other != fault).map(|&other| vec![fault, other]);
        let differences = [vec![fault]].into_iter().chain(pairs).collect();
        let rivals =
            [vec![Vec::new()], differences].map(|own| Rival { weight: 1.0, differences: own });
        latent.test = Some(match separators(model, &tester, &rivals, step).first() {
            Some(test @ Separator { read, observed: true, .. }) => match test.sending() {
                Some(commands) => format!("to test it, send {commands} and read {read}"),
                None => format!("to test it, read {read}"),
            },
            Some(Separator { read, .. }) => format!("to test it, measure {read}"),
            None => {
                let part = &model.parts[model.locations[fault].part].name;
                format!("no test was found for it, so inspect {part}")
            }
        });
    }
}

fn separators(model: &Model, tester: &Tester, rivals: &[Rival], last: usize) -> Vec<Separator> {
    let describe = |(test, observed): (Option<Test>, bool)| {
        let Test { mut steps, variable, delay, expected, .. } = test?;
        while steps.pop_if(|sent| sent.is_empty()).is_some() {}
        let sole = steps.first().filter(|first| (steps.len(), first.len()) == (1, 1));
        let signal = model.signals.iter().position(|signal| signal.variable == variable);
        let name = |&value: &u16| match signal {
            Some(signal) => model.value_text(signal, value),
            None => model.values(variable)[usize::from(value)].clone(),
        };
        Some(Separator {
            command: sole.and_then(|sent| sent.clone().pop_first()),
            steps,
            read: model.variables[variable].name.clone(),
            observed,
            step: last + delay,
            expected: expected.iter().map(|all| all.iter().map(name).collect()).collect(),
        })
    };
    let tests = tester.tests(rivals, |variable| is_measurable(model, variable));
    tests.into_iter().zip([true, false]).filter_map(describe).collect()
}
