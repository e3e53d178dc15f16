//! An excerpt unrolled over some steps. All ids here are the excerpt's own.

use rustc_hash::FxHashSet;

use super::{Excerpt, Kind, Premise};
use crate::compiler::Window;
use crate::model::{Expr, Holds, LocationId, SignalId, SignalKind, Span, Type, Value, VariableId};
use crate::solver::{HARD, Lit, Problem, Solution, Variable};
use crate::{Model, Plan, Row, Scoring};

/// What costs less than this, a chance of about one in five, is not held against a run at first.
const SLIGHT: f64 = 1.5;

/// A `holds` that applies only while its variable is true.
#[derive(Debug, Clone, Copy)]
pub struct Switch {
    variable: VariableId,
    weight: f64,
    pub location: Option<LocationId>,
    pub span: Span,
}

/// An excerpt in which nothing is known or soft: the premises say all that.
pub struct Theory {
    pub excerpt: Excerpt,
    pub switches: Vec<Switch>,
    /// The least weight of a premise.
    pub slight: f64,
    plan: Plan,
    watched: Vec<VariableId>,
}

/// Where an unrolling begins.
pub enum Origin<'a> {
    /// As the model starts.
    Start,
    /// In a marking, sorted, but for the state variables that can mark one of the `open` locations.
    Marking {
        marking: &'a [LocationId],
        open: &'a [LocationId],
    },
    Anywhere,
}

/// One step of an unrolling.
pub struct Stage {
    pub states: Vec<Variable>,
    pub values: Vec<Variable>,
    /// By location.
    pub marked: Vec<Lit>,
    /// By watched condition.
    pub watched: Vec<Lit>,
}

pub struct Unrolled {
    /// It has no soft clause.
    pub problem: Problem,
    pub stages: Vec<Stage>,
    /// That each switched constraint holds, and that no unlikely move is made, faults apart.
    pub premises: Vec<Premise>,
}

impl Theory {
    /// Soft constraints are switched, and so are hard ones if `switch_hard`. Each `watched`
    /// condition gets a literal at each stage.
    pub fn new(excerpt: Excerpt, switch_hard: bool, watched: &[Expr]) -> Self {
        let mut model = Model { signals: Vec::new(), ..excerpt.model.clone() };
        if model.scoring == Scoring::Likelihood {
            model.scoring = Scoring::Consistency;
        }
        model.variables.iter_mut().for_each(|variable| variable.owner = None);
        let mut next = model.variables.len()..;
        let mut switches = Vec::new();
        let of_parts = model.locations.iter_mut().zip(0..).map(|(l, id)| (&mut l.holds, Some(id)));
        for (all, location) in of_parts.chain([(&mut model.holds, None)]) {
            for holds in all.iter_mut().filter(|holds| switch_hard || holds.probability < 1.0) {
                let (variable, p) = (next.next().unwrap_or_default(), holds.probability);
                let mut likelier = std::mem::replace(&mut holds.condition, Expr::Constant(true));
                if p < 0.5 {
                    likelier = Expr::Not(likelier.into());
                }
                holds.condition = Expr::Or(vec![Expr::Is(variable, 0), likelier]);
                holds.probability = 1.0;
                let weight = libm::log(p / (1.0 - p)).abs();
                switches.push(Switch { variable, weight, location, span: holds.span });
            }
        }
        let mut watch = |condition: &Expr| {
            let variable = next.next().unwrap_or_default();
            let condition = Expr::Iff([Expr::Is(variable, 1), condition.clone()].into());
            model.holds.push(Holds { condition, probability: 1.0, span: Span::default() });
            variable
        };
        let watched = watched.iter().map(&mut watch).collect();
        let (name, type_id, span) = (String::new(), model.types.len(), Span::default());
        model
            .variables
            .resize(next.start, crate::model::Variable { name, type_id, owner: None, span });
        model.types.push(Type { name: String::new(), values: vec![String::new(); 2] });
        let plan = Plan::compile(model).expect("only likelihood scoring refuses a model");
        Self { excerpt, switches, slight: SLIGHT, plan, watched }
    }

    pub fn model(&self) -> &Model {
        &self.excerpt.model
    }

    pub fn unroll(&self, origin: &Origin, stages: usize) -> Unrolled {
        let (model, states) = (self.plan.model(), &self.plan.encoding().states);
        let (marking, open) = match *origin {
            Origin::Start => (None, &[][..]),
            Origin::Marking { marking, open } => (Some(states.encode(marking)), open),
            Origin::Anywhere => (Some(states.encode(&[])), &[][..]),
        };
        let mut window =
            Window::new(&self.plan, marking.as_deref().map(|m| (m, 0.0)).as_slice(), 0);
        for (index, state) in states.variables.iter().enumerate() {
            let can_mark = |&l: &LocationId| state.markings.iter().any(|m| model.is_marked(m, l));
            if matches!(origin, Origin::Anywhere) || open.iter().any(can_mark) {
                window.states[0][index] = window.problem.variable(state.markings.len());
            }
        }
        let (empty, mut ends) = (Row::new(model), Vec::new());
        let stage = |stage| {
            if stage > 0 {
                window.add_step();
            }
            window.add_row(&empty, 1.0);
            let marked = (0..model.locations.len()).map(|l| window.marked(stage, l)).collect();
            let watched = self.watched.iter().map(|&v| window.values[v].is(1)).collect();
            ends.push(window.problem.size());
            Stage {
                states: window.states[stage].clone(),
                values: window.values.clone(),
                marked,
                watched,
            }
        };
        let stages: Vec<Stage> = (0..stages).map(stage).collect();
        let mut unrolled =
            Unrolled { problem: window.problem.hard_part(), stages, premises: Vec::new() };
        self.add_premises(&mut unrolled, &window.problem, &ends);
        unrolled
    }

    /// `ends` has, for each stage, how many of the problem's clauses lead up to it.
    fn add_premises(&self, unrolled: &mut Unrolled, weighted: &Problem, ends: &[usize]) {
        let (model, states) = (self.plan.model(), &self.plan.encoding().states);
        let mut not_faulty = FxHashSet::default();
        for (index, state) in states.variables.iter().enumerate() {
            let faulty = |&value: &usize| !model.faults_in(&state.markings[value]).is_empty();
            for value in (0..state.markings.len()).filter(faulty) {
                not_faulty
                    .extend(unrolled.stages.iter().map(|stage| !stage.states[index].is(value)));
            }
        }
        for (index, (clause, weight)) in weighted.clauses().enumerate() {
            if (self.slight..HARD).contains(&weight)
                && !clause.iter().any(|lit| not_faulty.contains(lit))
            {
                let (lit, stage) =
                    (unrolled.problem.flag(), ends.partition_point(|&end| end <= index));
                unrolled.problem.require(clause.iter().copied().chain([!lit]));
                unrolled.premises.push(Premise { lit, weight, stage, kind: Kind::Move });
            }
        }
        for (stage, Stage { values, .. }) in unrolled.stages.iter().enumerate() {
            let switches =
                self.switches.iter().enumerate().filter(|(_, one)| one.weight >= self.slight);
            unrolled.premises.extend(switches.map(|(index, switch)| {
                let (lit, kind) = (values[switch.variable].is(1), Kind::Holds(index));
                Premise { lit, weight: switch.weight, stage, kind }
            }));
        }
    }

    /// That a signal has a value at a stage. A command with none has its default.
    pub fn cell(
        &self,
        unrolled: &Unrolled,
        stage: usize,
        id: SignalId,
        value: Option<Value>,
    ) -> Option<Premise> {
        let (model, signal) = (self.model(), &self.model().signals[id]);
        let (value, weight, kind) = match signal.kind {
            SignalKind::Command { default } => (value.unwrap_or(default), HARD, Kind::Given),
            SignalKind::Reading { .. } => {
                let odds = model.reading_weight(id, 0, 0) / model.reading_weight(id, 0, 1);
                (value?, libm::log(odds), Kind::Reading(id, value?))
            }
        };
        let lit = unrolled.stages[stage].values[signal.variable].is(value.into());
        (weight > 0.0).then_some(Premise { lit, weight, stage, kind })
    }
}

impl Theory {
    /// That a numeric reading is in none of the cases to which its number gives little weight.
    pub fn cases(
        &self,
        unrolled: &Unrolled,
        stage: usize,
        id: SignalId,
        weights: &[f64],
    ) -> Vec<Premise> {
        let variable = unrolled.stages[stage].values[self.model().signals[id].variable];
        let kind =
            Kind::Reading(id, weights.iter().position(|&it| it == 1.0).unwrap_or(0) as Value);
        let against = |(case, &weight): (usize, &f64)| Premise {
            lit: !variable.is(case),
            weight: -libm::log(weight),
            stage,
            kind,
        };
        weights.iter().enumerate().map(against).filter(|it| it.weight >= self.slight).collect()
    }
}

impl Stage {
    /// The primitives that a solution marks, sorted.
    pub fn marking(&self, model: &Model, solution: &Solution) -> Vec<LocationId> {
        let primitive = |&l: &LocationId| model.subtree(l).len() == 1;
        (0..self.marked.len())
            .filter(primitive)
            .filter(|&l| solution.holds(self.marked[l]))
            .collect()
    }

    pub fn value(&self, variable: VariableId, solution: &Solution) -> Value {
        solution.value(self.values[variable]) as Value
    }

    pub fn truth(&self, condition: &Expr, solution: &Solution) -> bool {
        condition.eval(&|v| self.value(v, solution), &|l| solution.holds(self.marked[l]))
    }
}
