//! The nodes that follow from one: jumps out of a conflict, and exits to the next step.

use super::astar::AStar;
use super::obstacle::Obstacle;
use super::timeline::{Arrival, Before, Kind, Node, Task};
use crate::compiler::flat::{Fact, Facts, Jump};

impl AStar<'_> {
    /// Tries each jump of each machine in a conflict.
    pub(super) fn resolve(&mut self, task: &Task, facts: &Facts, node: Node, conflict: &Obstacle) {
        let jumps = self.plant.jumps(self.step(task));
        for &machine in &conflict.machines {
            for &jump in &jumps.by_machine[machine as usize] {
                self.jump(task, facts, node, jump, None);
            }
        }
    }

    /// Tries a jump, with this exit or none yet, unless its machine has been paid for already.
    pub(super) fn jump(
        &mut self,
        task: &Task,
        facts: &Facts,
        node: Node,
        jump: Jump,
        exit: Option<Fact>,
    ) {
        let plant = self.plant;
        let machine = plant.modes[jump.to].machine;
        let arrival = &self.line.layer(self.step(task))[node.origin];
        let mode = plant.mode(facts, machine);
        let taken = facts.chosen(&plant.machines[machine].exits);
        if mode != jump.to
            && arrival.modes.has(mode)
            && !taken.is_some_and(|e| plant.dear_exits.has(e))
        {
            let cost = node.cost + jump.cost + exit.map_or(0, |exit| plant.exit(exit).cost);
            let jumped = plant.with(facts, jump.to, exit);
            self.reach(task.step, jumped, Node { cost, ..node }, task.bound, Kind::Rival);
        }
    }

    /// Settles the exits of a node that fits its row, and says whether it arrives at the next step.
    ///
    /// Where there is a choice, each exit becomes a node, whose conflicts show the hidden failures
    /// that would open it.
    pub(super) fn leave(&mut self, task: &Task, mut facts: Facts, node: Node) -> bool {
        let (plant, steering) = (self.plant, self.line.steering(task.step).clone());
        let open = |mode: Fact| {
            plant.modes[mode].exits.iter().copied().filter(|&exit| steering.exits.has(exit))
        };
        // No start may be able to wait, so at step 0 every machine has a choice.
        let all: Vec<usize> = (0..plant.machines.len()).filter(|_| task.step == 0).collect();
        let mut next = facts.among(&plant.all_modes);
        for &machine in if task.step == 0 { &all } else { &steering.moving } {
            let (mode, exits) = (plant.mode(&facts, machine), &plant.machines[machine].exits);
            if facts.chosen(exits).is_none() {
                for &jump in &plant.jumps(task.step).by_machine[machine] {
                    for exit in
                        open(jump.to).filter(|&e| !jump.can_wait || plant.exit(e).to.is_some())
                    {
                        self.jump(task, &facts, node, jump, Some(exit));
                    }
                }
                if open(mode).count() != 1 {
                    for exit in open(mode) {
                        let cost = node.cost + plant.exit(exit).cost;
                        let kind = if cost == node.cost { task.kind } else { Kind::Rival };
                        let left = plant.with(&facts, mode, Some(exit));
                        self.reach(task.step, left, Node { cost, ..node }, task.bound, kind);
                    }
                    return false;
                }
                facts.choose(exits, open(mode).next());
            }
            if let Some(to) = facts.chosen(exits).and_then(|exit| plant.exit(exit).to) {
                next.choose(&plant.machines[machine].modes, Some(to));
            }
        }
        self.arrive(task, next, Before::Step(facts, node.origin))
    }

    fn arrive(&mut self, task: &Task, modes: Facts, before: Before) -> bool {
        let Task { cost, bound, kind, .. } = *task;
        let step = task.step + 1;
        let origin = self.line.layer(step).next_id();
        let is_new = (kind == Kind::Leader || !self.is_needless(step, &modes, task))
            && self.reach(step, modes.clone(), Node { cost, origin }, bound, kind);
        if is_new {
            let leads = kind == Kind::Leader;
            self.line.layer_mut(step).arrivals.push(Arrival { modes, cost, bound, leads, before });
        }
        is_new
    }

    /// Whether a fresh failure would lead to these modes as cheaply from others that are there.
    fn is_needless(&self, step: u64, modes: &Facts, task: &Task) -> bool {
        let (plant, known) = (self.plant, &self.line.layer(step).nodes);
        modes.among(&plant.faults).iter().any(|fault| {
            let machine = plant.modes[fault].machine;
            let failure = plant.failures.by_machine[machine].iter().find(|jump| jump.to == fault);
            let Some(spare) = failure.and_then(|jump| task.cost.checked_sub(jump.cost)) else {
                return false;
            };
            let mut healthy =
                plant.machines[machine].modes.clone().filter(|&mode| !plant.faults.has(mode));
            healthy.any(|mode| known.cost(&plant.with(modes, mode, None)) <= spare)
        })
    }
}
