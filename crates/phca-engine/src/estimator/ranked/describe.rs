//! The search's answers in the model's names.

use super::search::Answers;
use super::timeline::Node;
use super::{RankTracker, Taken};
use crate::compiler::flat::{DECADE, Fact, Facts, TIE};
use crate::estimator::Ambiguity;
use crate::estimator::describe::heading;
use crate::model::LocationId;
use crate::{Estimate, Fault, Report};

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
        let heading = self.heading(step, taken, answers);
        Report {
            exact: !heading.bounded && last <= floor,
            estimates,
            ambiguity: Ambiguity::of_sets(&tied, answers.has_all_ties && least < floor),
            ..heading
        }
    }

    fn estimate(&mut self, step: u64, modes: &Facts, node: Node) -> Estimate {
        let past = self.state.line.past(&self.plant, step, node.origin, modes);
        let cost = node.cost as f64 / DECADE * std::f64::consts::LN_10;
        self.present(modes).with_past(self.plan.model(), cost, past.named(|fault| self.name(fault)))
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
        let mut window: Vec<_> = steps.map(|modes| plant.marking(&modes)).collect();
        window.reverse();
        window
    }

    pub(super) fn name(&self, mode: Fact) -> &str {
        &self.plan.model().locations[self.plant.modes[mode].location].name
    }

    /// A report with no estimates yet.
    pub(super) fn heading(&self, step: u64, taken: &Taken, answers: &Answers) -> Report {
        heading(self.plan.model(), step, &taken.conflict, taken.hurried || answers.hurried)
    }
}
