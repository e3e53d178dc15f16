//! The search's answers in the model's names.

use super::search::{Answers, Search};
use super::timeline::Node;
use super::{RankTracker, Taken, WORK};
use crate::compiler::flat::{DECADE, Fact, Facts, TIE};
use crate::estimator::Ambiguity;
use crate::model::LocationId;
use crate::{Error, Estimate, Fault, Report, Row};

impl RankTracker {
    pub(super) fn describe(&mut self, step: u64, taken: &Taken, answers: &Answers) -> Report {
        let listed = &answers.found[..answers.found.len().min(self.options.limit())];
        let estimates =
            listed.iter().map(|(modes, node)| self.estimate(step, modes, *node)).collect();
        let (floor, least) = (self.state.line.floor, answers.least() + TIE);
        let last = listed.get(self.options.limit().saturating_sub(1));
        let last = last.map_or(answers.ceiling, |(_, node)| node.cost);
        let faults =
            |modes: &Facts| modes.among(&self.plant.faults).iter().map(|f| self.name(f)).collect();
        let tied = answers.found.iter().take_while(|(_, node)| node.cost <= least);
        let tied: Vec<_> = tied.map(|(modes, _)| faults(modes)).collect();
        let heading = taken.heading(step, answers);
        Report {
            exact: !heading.bounded && last <= floor,
            estimates,
            ambiguity: Ambiguity::of_sets(&tied, answers.has_all_ties && least < floor),
            ..heading
        }
    }

    fn estimate(&mut self, step: u64, modes: &Facts, node: Node) -> Estimate {
        let past = self.state.line.past(&self.plant, step, node.origin, modes);
        let stretches = past.0.iter().map(|stretch| Fault {
            location: self.name(stretch.fault).into(),
            since: Some(stretch.since),
            until: stretch.until,
        });
        let mut stretches: Vec<_> = stretches.collect();
        stretches.sort_unstable();
        let (faults, cleared) = stretches.into_iter().partition(|fault| fault.until.is_none());
        let rank = node.cost as f64 / DECADE;
        Estimate {
            // A plain negation would write a healthy plant's weight as -0.
            log_weight: Some(0.0 - rank * std::f64::consts::LN_10),
            rank: Some(rank.round() as u32),
            faults,
            cleared,
            ..self.present(modes)
        }
    }

    /// An estimate with only its marking and its faults.
    pub(super) fn present(&self, modes: &Facts) -> Estimate {
        let marked = || self.plant.by_name.iter().copied().filter(|&mode| modes.has(mode));
        let fault = |mode| Fault { location: self.name(mode).into(), since: None, until: None };
        Estimate {
            marking: marked().map(|mode| self.name(mode).into()).collect(),
            faults: marked().filter(|&mode| self.plant.faults.has(mode)).map(fault).collect(),
            ..Estimate::default()
        }
    }

    /// The leader's markings over the horizon, oldest first.
    pub fn leader_window(&mut self) -> Vec<Vec<LocationId>> {
        let Some(Taken { leader: (modes, node), .. }) = &self.state.last else { return Vec::new() };
        let (plant, last) = (&*self.plant, self.state.line.next() - 1);
        let horizon = self.options.horizon.unwrap_or_else(|| self.plan.default_horizon());
        let steps = self
            .state
            .line
            .retrace(plant, last, node.origin, modes)
            .take(horizon.saturating_add(1));
        let marking = |modes: Facts| {
            let mut marking: Vec<_> = modes.iter().map(|mode| plant.modes[mode].location).collect();
            marking.sort_unstable();
            marking
        };
        let mut window: Vec<_> = steps.map(marking).collect();
        window.reverse();
        window
    }

    pub(super) fn name(&self, mode: Fact) -> &str {
        &self.plan.model().locations[self.plant.modes[mode].location].name
    }

    /// The error when nothing fits a row that has only its commands.
    pub(super) fn stuck(&mut self, commands: &Row) -> Error {
        let (model, line) = (self.plan.model(), &mut self.state.line);
        let (step, slot) = (line.next(), line.checker.slot(&self.plant, commands));
        Search::new(&self.plant, line, step).carry(1, WORK);
        let arrival = line.layer(step).arrivals.iter().min_by_key(|arrival| arrival.cost);
        let modes = arrival.map_or(&self.plant.start.0, |arrival| &arrival.modes).clone();
        let conflict =
            line.checker.check(&self.plant, slot, &modes).map(|found| found.machines.clone());
        let blamed = conflict.into_iter().flatten().map(|machine| {
            let mode = self.plant.modes[self.plant.mode(&modes, machine as usize)].location;
            let location = &model.locations[mode];
            let span = location.holds.first().map_or(location.span, |holds| holds.span);
            format!("those of {} ({}), ", location.name, span.place(&model.sources))
        });
        Error::new(format!(
            "the model is stuck at step {step}: whatever is read, these constraints cannot all \
             hold: {}those that apply in every mode",
            blamed.collect::<String>()
        ))
    }
}
