//! Recovery against a plain search over sets of markings, and every answer against a replay.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap};
use std::rc::Rc;

use phca::model::{Expr, SignalKind, Value};
use phca::recovery::{Question, Recovery, RecoveryStatus, Values};
use phca::{Estimator, Model, Plan, Row, TrackOptions, Tracker, language};
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

use crate::generate::{self, Shape};
use crate::meaning::{self, Chances, Locations, Marking, Valuation, marked, set_of};
use crate::trial::seeds;

/// A value for each command.
type Commands = Vec<Value>;
/// Each valuation of a marking, with its probability and what follows.
type Outcomes = Rc<Vec<(Valuation, f64, Chances)>>;

struct Oracle<'a> {
    model: &'a Model,
    goal: &'a Expr,
    avoid: &'a Expr,
    /// Each command's variable and default.
    commands: Vec<(usize, Value)>,
    known: BTreeMap<(Marking, Commands), Outcomes>,
}

impl<'a> Oracle<'a> {
    fn new(model: &'a Model, goal: &'a Expr, avoid: &'a Expr) -> Self {
        let commands = model.signals.iter().filter_map(|signal| match signal.kind {
            SignalKind::Command { default } => Some((signal.variable, default)),
            SignalKind::Reading { .. } => None,
        });
        Self { model, goal, avoid, commands: commands.collect(), known: BTreeMap::new() }
    }

    fn faults(&self, marking: Marking) -> Locations {
        let faults = (0..self.model.locations.len()).filter(|&id| self.model.locations[id].fault);
        set_of(faults.filter(|&id| marked(self.model, marking, id)))
    }

    fn holds(&self, condition: &Expr, marking: Marking, valuation: &Valuation) -> bool {
        condition.eval(&|variable| valuation[variable], &|id| marked(self.model, marking, id))
    }

    fn sent(&self, step: &Values) -> Commands {
        let value = |&(variable, default): &(usize, Value)| match step
            .get(&self.model.variables[variable].name)
        {
            Some(name) => {
                self.model.values(variable).iter().position(|own| own == name).unwrap() as Value
            }
            None => default,
        };
        self.commands.iter().map(value).collect()
    }

    /// Every set of commands, with its cost.
    fn choices(&self) -> Vec<(Commands, u64)> {
        self.commands.iter().fold(vec![(Vec::new(), 0)], |all, &(variable, default)| {
            let values = 0..self.model.values(variable).len() as Value;
            let cost =
                |value| if value == default { 0 } else { self.model.cost(variable, value) as u64 };
            let with = |(own, sum): &(Commands, u64), value| {
                ([&own[..], &[value]].concat(), sum + cost(value))
            };
            all.iter().flat_map(|own| values.clone().map(move |value| with(own, value))).collect()
        })
    }

    /// The starts without unlikely faults, unless it is a close call which those are.
    fn starts(&mut self) -> Option<Chances> {
        let all = meaning::start(self.model);
        let total: f64 = all.values().sum();
        let mut unlikely = 0;
        for fault in 0..self.model.locations.len() {
            let with = all.iter().filter(|(marking, _)| self.faults(**marking) >> fault & 1 == 1);
            match with.map(|(_, chance)| chance / total).sum::<f64>() {
                ..0.05 => unlikely |= 1 << fault,
                0.2.. if total > 0.999 => {}
                _ => return None,
            }
        }
        let mut starts = all;
        starts.retain(|&marking, _| self.faults(marking) & unlikely == 0);
        starts.retain(|&marking, _| {
            self.choices().iter().any(|(sent, _)| !self.outcomes(marking, sent).is_empty())
        });
        let total: f64 = starts.values().sum();
        starts.values_mut().for_each(|chance| *chance /= total);
        (!starts.is_empty()).then_some(starts)
    }

    fn outcomes(&mut self, marking: Marking, sent: &Commands) -> Outcomes {
        if let Some(known) = self.known.get(&(marking, sent.clone())) {
            return known.clone();
        }
        let model = self.model;
        let mut base = vec![0; model.variables.len()];
        self.commands.iter().zip(sent).for_each(|(own, &value)| base[own.0] = value);
        let free: Vec<_> =
            (0..base.len()).filter(|v| self.commands.iter().all(|own| own.0 != *v)).collect();
        let mut found = Vec::new();
        for valuation in meaning::variations(model, &base, &free) {
            let weight = meaning::constraint_weight(model, marking, &valuation);
            let mut next =
                if weight > 0.0 { meaning::step(model, marking, &valuation) } else { continue };
            // A part has a new fault only if it has one however the draws fall.
            for part in model.parts.iter().map(|part| set_of(model.subtree(part.body))) {
                let is_calm = |to: &Marking| self.faults(*to) & !self.faults(marking) & part == 0;
                if next.keys().any(is_calm) {
                    next.retain(|to, _| is_calm(to));
                }
            }
            let total: f64 = next.values().sum();
            next.values_mut().for_each(|chance| *chance /= total);
            found.extend((!next.is_empty()).then_some((valuation, weight, next)));
        }
        let total: f64 = found.iter().map(|one| one.1).sum();
        found.iter_mut().for_each(|one| one.1 /= total);
        self.known.entry((marking, sent.clone())).or_insert(found.into()).clone()
    }

    /// For each start, where it may be next; and whether the goal holds now in all runs, and in
    /// any. Nothing if the step is unsafe, or ends all the runs from a start.
    fn step(
        &mut self,
        node: &[BTreeSet<Marking>],
        sent: &Commands,
    ) -> Option<(Vec<BTreeSet<Marking>>, [bool; 2])> {
        let (mut next, mut always, mut ever) = (vec![BTreeSet::new(); node.len()], true, false);
        for (markings, next) in node.iter().zip(&mut next) {
            for &marking in markings {
                for (valuation, _, to) in self.outcomes(marking, sent).iter() {
                    if self.holds(self.avoid, marking, valuation) {
                        return None;
                    }
                    always &= self.holds(self.goal, marking, valuation);
                    ever |= self.holds(self.goal, marking, valuation);
                    next.extend(to.keys());
                }
            }
        }
        next.iter().all(|own| !own.is_empty()).then_some((next, [always, ever]))
    }

    /// The least cost and then length of a certain sequence, and whether any safe one might work.
    /// Nothing if there are too many sets of markings.
    fn search(&mut self, starts: &Chances) -> Option<(Option<(u64, usize)>, bool)> {
        let first: Vec<_> = starts.keys().map(|&marking| BTreeSet::from([marking])).collect();
        let (mut queue, mut seen) = (BinaryHeap::from([Reverse((0, 0, first))]), BTreeSet::new());
        let (idle, choices, mut might) = (self.sent(&Values::new()), self.choices(), false);
        while let Some(Reverse((cost, length, node))) = queue.pop() {
            if !seen.insert(node.clone()) {
                continue;
            } else if seen.len() > 400 {
                return None;
            }
            match self.step(&node, &idle) {
                Some((_, [true, _])) => return Some((Some((cost, length)), true)),
                Some((_, [_, ever])) => might |= ever,
                None => {}
            }
            for (sent, price) in &choices {
                queue.extend(
                    self.step(&node, sent)
                        .map(|(next, _)| Reverse((cost + price, length + 1, next))),
                );
            }
        }
        Some((None, might))
    }

    /// The probability that advice reaches the goal, which must never meet what is to be avoided.
    /// Also whether it can miss it, and whether a run can end.
    fn replay(&mut self, belief: &Chances, recovery: &Recovery) -> (f64, bool, bool) {
        let (mut belief, mut ends, last) = (belief.clone(), false, Values::new());
        let is_test = !recovery.branches.is_empty();
        let last = recovery.steps.last().filter(|_| is_test).unwrap_or(&last);
        let steps = &recovery.steps[..recovery.steps.len() - usize::from(is_test)];
        let (mut reached, mut misses, mut after) =
            (0.0, false, vec![Chances::new(); recovery.branches.len()]);
        for (at, step) in steps.iter().chain([last]).enumerate() {
            let mut next = Chances::new();
            for (&marking, weight) in &belief {
                let outcomes = self.outcomes(marking, &self.sent(step));
                ends |= outcomes.is_empty();
                for (valuation, share, to) in outcomes.iter() {
                    assert!(!self.holds(self.avoid, marking, valuation), "step {at} is unsafe");
                    let shows = |readings: &Values| {
                        readings.iter().all(|(name, value)| {
                            let variable =
                                self.model.signals[self.model.signal(name).unwrap()].variable;
                            self.model.values(variable)[usize::from(valuation[variable])] == *value
                        })
                    };
                    let branch =
                        recovery.branches.iter().position(|branch| shows(&branch.readings));
                    let into = match branch.filter(|_| at == steps.len()) {
                        Some(branch) => &mut after[branch],
                        None => &mut next,
                    };
                    to.iter().for_each(|(to, chance)| {
                        *into.entry(*to).or_default() += weight * share * chance
                    });
                    if at == steps.len() && branch.is_none() {
                        let is_reached = !is_test && self.holds(self.goal, marking, valuation);
                        reached += weight * share * f64::from(is_reached);
                        misses |= !is_reached;
                    }
                }
            }
            belief = next;
        }
        for (branch, belief) in recovery.branches.iter().zip(&after) {
            let found = branch.recovery.status == RecoveryStatus::Found;
            // A test that can mislead is trusted, so what follows need not be safe everywhere.
            let is_trusted = !branch.recovery.certain && self.is_soft();
            let own = if found && !is_trusted {
                self.replay(belief, &branch.recovery)
            } else {
                (0.0, true, is_trusted)
            };
            (reached, misses, ends) = (reached + own.0, misses | own.1, ends | own.2);
        }
        (reached, misses, ends)
    }

    /// Runs the plant under random commands, and gives the rows and where it may then be.
    fn run(&mut self, mut belief: Chances, dice: &mut Pcg64) -> (Vec<Row>, Chances) {
        let pick = |all: &Chances, dice: &mut Pcg64| {
            **all.keys().collect::<Vec<_>>().choose(dice).unwrap()
        };
        let (mut truth, mut rows) = (pick(&belief, dice), Vec::new());
        for _ in 0..dice.random_range(1..=5) {
            let sent = self.choices().choose(dice).unwrap().0.clone();
            let (seen, _, to) = self.outcomes(truth, &sent).choose(dice).unwrap().clone();
            let (mut row, mut next) = (Row::new(self.model), Chances::new());
            let mut shown: Vec<_> = self.model.signals.iter().zip(0..).collect();
            shown.retain(|(own, _)| {
                matches!(own.kind, SignalKind::Command { .. }) || dice.random_bool(0.6)
            });
            shown.iter().for_each(|(own, id)| row.set(*id, Some(seen[own.variable])));
            for (&marking, weight) in &belief {
                for (valuation, share, to) in self.outcomes(marking, &sent).iter() {
                    if shown.iter().all(|(own, _)| valuation[own.variable] == seen[own.variable]) {
                        to.iter().for_each(|(to, chance)| {
                            *next.entry(*to).or_default() += weight * share * chance
                        });
                    }
                }
            }
            let total: f64 = next.values().sum();
            next.values_mut().for_each(|chance| *chance /= total);
            (truth, belief) = (pick(&to, dice), next);
            rows.push(row);
        }
        (rows, belief)
    }

    fn is_soft(&self) -> bool {
        let is_noisy = |kind| matches!(kind, SignalKind::Reading { noise } if noise > 0.0);
        self.model.constraints().iter().any(|own| own.probability < 1.0)
            || self.model.signals.iter().any(|signal| is_noisy(signal.kind))
    }
}

/// A chain of devices with commands of their own, delays, resets and faults that are there already.
fn machine(dice: &mut Pcg64) -> String {
    let mut text = String::from("type Order = none | on | off;\n");
    let mut wires = vec!["true".to_string()];
    let commands = dice.random_range(1..=3);
    for command in 0..commands {
        let cost = ["", "", " cost 2", " cost {on: 3}", " cost {off: 0}"].choose(dice).unwrap();
        text += &format!("command c{command}: Order = none{cost};\n");
    }
    for at in 0..dice.random_range(2..=4) {
        let delay = *["1", "2", "3", "1..2", "2..3"].choose(dice).unwrap();
        let start = *["A", "A", "A", "B", "B", "F", "A @ 0.5 | F @ 0.5", "A @ 0.6 | B @ 0.4"]
            .choose(dice)
            .unwrap();
        let body = match dice.random_range(0..8) {
            0 | 1 => "holds y == (x and B); mode A { when o == on goto B @ 0.99 | F @ 0.01; } mode B { when o == off goto A; } fault F;".into(),
            2 => format!("holds y == B; mode A {{ when x goto W; }} mode W {{ when not x goto A; after {delay} goto B; }} \
                 mode B {{ when not x goto A; goto F @ 0.01; }} fault F {{ when not x goto A; }}"),
            3 => "holds y == (if B then z else x); mode A { when o == on goto B; } mode B { when o == on goto A; } fault F;".into(),
            4 => format!("holds y == B; mode A {{ when o == on and x goto B; }} mode B {{ after {delay} goto A; }} fault F {{ when o == off and z goto A; }}"),
            5 => "mode A { holds not y; when o == on goto B @ 0.7; } mode B { holds y == x; when o == off goto A; } fault F { when o == off goto A; }".into(),
            6 => "holds y == (B and (x or z)); mode A { when o == on goto B; } mode B { when x and z goto F; when o == off goto A; } fault F;".into(),
            _ => format!("holds y == (B or F); mode A {{ when x and o != off for {} goto B; }} mode B {{ when o == off goto A; }} fault F;", &delay[..1]),
        };
        let (x, z) = (
            wires[wires.len() - 1 - dice.random_range(0..wires.len().min(2))].clone(),
            wires.choose(dice).unwrap(),
        );
        text += &format!(
            "component D{at}(o: Order, x: bool, z: bool, out y: bool) {{ start {start}; {body} }}\n\
             {} y{at}: bool;\npart d{at} = D{at}(c{}, {x}, {z}, y{at});\n",
            if dice.random_bool(0.7) { "observe" } else { "var" },
            dice.random_range(0..commands),
        );
        wires.push(format!("y{at}"));
    }
    text
}

/// A conjunction of a few statements on the variables and the written locations.
fn conjunction(model: &Model, dice: &mut Pcg64, count: usize) -> Expr {
    let mut atoms: Vec<_> = (0..model.locations.len())
        .filter(|&id| {
            let location = &model.locations[id];
            location.parent.is_some() && !location.generated && !location.fault
        })
        .map(Expr::Marked)
        .collect();
    for (id, _) in model
        .variables
        .iter()
        .enumerate()
        .filter(|(_, own)| own.owner.is_some_and(|part| !model.parts[part].generated))
    {
        atoms.extend([1, 1, 0].map(|value| Expr::Is(id, value)));
    }
    Expr::And((0..count).map(|_| atoms.choose(dice).unwrap().clone()).collect())
}

#[derive(Debug, Default)]
struct Tally {
    certain: usize,
    proven: usize,
    tested: usize,
    lucky: usize,
    impossible: usize,
}

/// How a question is put.
#[derive(Clone, PartialEq)]
enum Way {
    FromStart,
    SolverOnly,
    /// Of a tracker with these options, after a random log.
    AfterLog(TrackOptions),
}

fn check(text: &str, seed: u64, way: &Way, tally: &mut Tally) {
    let solver_only = *way == Way::SolverOnly;
    let Ok(plan) = language::parse("random.phca", text).and_then(Plan::compile) else { return };
    let (model, mut dice) = (plan.model(), Pcg64::seed_from_u64(seed));
    let goal = conjunction(model, &mut dice, 1 + seed as usize % 2);
    let avoid = if dice.random_bool(0.5) {
        conjunction(model, &mut dice, 2)
    } else {
        Expr::Constant(false)
    };
    let mut oracle = Oracle::new(model, &goal, &avoid);
    let Some(mut starts) = oracle.starts() else { return };
    let (mut tracker, mut rows) = (None, Vec::new());
    if let Way::AfterLog(options) = way {
        (rows, starts) = oracle.run(starts, &mut dice);
        // Which of the rarer states count as likely is a close call.
        if starts.values().any(|&chance| chance < 0.11) {
            return;
        }
        let tracker = tracker.insert(Tracker::new(&plan, options.clone()).unwrap());
        rows.iter().for_each(|row| _ = tracker.step(row).unwrap());
    }
    let Some((best, might)) = oracle.search(&starts) else { return };
    let question = Question {
        avoid: vec![avoid.clone()],
        max_work: solver_only.then_some(60_000),
        solver_only,
        ..Question::new(goal.clone())
    };
    let recovery = question.answer(&plan, tracker.as_mut().map(|own| own as _)).unwrap();
    let spelled = [&goal, &avoid].map(|condition| model.spelled(None, condition));
    let about =
        format!("seed {seed}: {spelled:?} of\n{text}\n{rows:?}\n{best:?} against\n{recovery}");

    let is_plain = recovery.certain && recovery.branches.is_empty();
    let own = is_plain.then_some((recovery.cost as u64, recovery.steps.len()));
    if solver_only {
        assert!(own.is_none() || (best.is_some() && own >= best), "{about}");
        assert!(!recovery.optimal || own == best, "{about}");
    } else {
        assert!(own == best && recovery.optimal == best.is_some(), "{about}");
    }
    match recovery.status {
        RecoveryStatus::Found => {
            let (reached, misses, ends) = oracle.replay(&starts, &recovery);
            assert!(!(recovery.certain && misses), "{about}");
            let is_weighed = !ends
                && !oracle.is_soft()
                && model.constraints().iter().all(|own| own.part.is_some());
            assert!(
                !is_weighed
                    || !model.parts[0].name.starts_with('d')
                    || (reached - recovery.probability).abs() < 1e-6,
                "{reached} for {about}"
            );
            tally.tested += usize::from(!recovery.branches.is_empty());
            tally.lucky += usize::from(!recovery.certain);
        }
        RecoveryStatus::Impossible => {
            assert!(!might, "{about}");
            tally.impossible += 1;
        }
        RecoveryStatus::Unknown => assert!(solver_only || !might, "{about}"),
    }
    tally.certain += usize::from(best.is_some());
    tally.proven += usize::from(recovery.optimal);
}

fn machines(way: &Way, count: u64, edit: impl Fn(String) -> String) -> Tally {
    let mut tally = Tally::default();
    for seed in seeds(0..count) {
        check(&edit(machine(&mut Pcg64::seed_from_u64(seed))), seed, way, &mut tally);
    }
    println!("{tally:?}");
    tally
}

#[test]
fn machines_get_the_cheapest_and_then_the_shortest_recovery() {
    let tally = machines(&Way::FromStart, 250, |text| text);
    assert!(tally.certain > 0 && tally.lucky > 0 && tally.impossible > 0, "{tally:?}");
}

#[test]
fn unknown_positions_of_toggles_are_tested_for() {
    // No one sequence can set a toggle that may be either way.
    let toggles = |text: String| {
        let text = text.replace("when o == off goto A; }", "when o == on goto A; }");
        text.replace("start A;", "start A @ 0.6 | B @ 0.4;")
    };
    let tally = machines(&Way::FromStart, 40, toggles);
    assert!(tally.tested > 0, "{tally:?}");
}

#[test]
fn the_solver_alone_claims_nothing_false_and_proves_most_optima() {
    let tally = machines(&Way::SolverOnly, 150, |text| text);
    assert!(tally.proven * 10 >= tally.certain * 8, "{tally:?}");
}

#[test]
fn a_recovery_starts_from_all_that_a_log_leaves_open() {
    // With no faults by chance, the oracle's filter is exact.
    let calm = |text: String| text.replace(" @ 0.99 | F @ 0.01", "").replace("goto F @ 0.01;", "");
    for options in [TrackOptions::default(), TrackOptions::histories()] {
        let tally = machines(&Way::AfterLog(options), 150, calm);
        assert!(tally.certain > 0 && tally.impossible > 0, "{tally:?}");
    }
}

#[test]
fn threads_soft_constraints_and_dead_ends_are_recovered_through() {
    for shape in [Shape::Tangle, Shape::Plant] {
        for way in [Way::FromStart, Way::SolverOnly] {
            let mut tally = Tally::default();
            seeds(0..40)
                .for_each(|seed| check(&generate::model(shape, seed), seed, &way, &mut tally));
            assert!(tally.certain > 0, "{tally:?}");
        }
    }
}
