//! The values of the wires that regions produce, which are numbered as they are met.

use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxBuildHasher;
use serde::{Deserialize, Serialize};

use crate::compiler::tree::{Decomposition, RegionId, Wire, WireId};
use crate::model::{Marking, Model, Value, VariableId};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Wires {
    /// By region, the answers that its markings give to others' tests, each with one such marking.
    views: Vec<IndexMap<Vec<bool>, Marking, FxBuildHasher>>,
    /// By region, the sets of notices that it has sent inward, and outward.
    notices: Vec<[IndexSet<Marking, FxBuildHasher>; 2]>,
    /// By variable, whether the states can leave it more than one value. Under `consistency`, such
    /// values must count once between them.
    pub free: Vec<bool>,
    /// The wires that have gained a value since their readers were last told.
    pub grown: Vec<WireId>,
    /// Whether a variable has become free since the leaves were last told.
    pub freed: bool,
}

impl Wires {
    /// Value 0 of every wire stands for no marking, or no notices.
    pub fn new(model: &Model, tree: &Decomposition) -> Self {
        let regions = tree.regions.all.len();
        let mut wires = Self {
            views: vec![IndexMap::default(); regions],
            notices: vec![Default::default(); regions],
            free: vec![false; tree.sources.len()],
            grown: Vec::new(),
            freed: false,
        };
        for (index, region) in tree.regions.all.iter().enumerate() {
            let id = RegionId::new(index);
            if !region.tests.is_empty() {
                wires.view_of(model, tree, id, &Marking::new());
            }
            if region.outer.is_some() || !region.shared.is_empty() {
                wires.notices[id].iter_mut().for_each(|sets| _ = sets.insert(Marking::new()));
            }
        }
        wires.grown.clear();
        wires
    }

    pub fn size(&self, model: &Model, tree: &Decomposition, wire: WireId) -> usize {
        match tree.meaning(wire) {
            Wire::Variable(_) => tree.size(model, wire) as usize,
            Wire::View(region) => self.views[region].len(),
            Wire::Inward(region) => self.notices[region][0].len(),
            Wire::Outward(region) => self.notices[region][1].len(),
        }
    }

    /// A marking that others cannot tell from any other with this view.
    pub fn marking(&self, region: RegionId, view: Value) -> &Marking {
        &self.views[region][usize::from(view)]
    }

    pub fn view_of(
        &mut self,
        model: &Model,
        tree: &Decomposition,
        region: RegionId,
        marking: &Marking,
    ) -> Value {
        let answer =
            |test: &crate::model::Expr| test.eval(&|_| 0, &|l| model.is_marked(marking, l));
        let answers = tree.regions.all[region].tests.iter().map(answer).collect();
        let entry = self.views[region].entry(answers);
        let view = entry.index();
        entry.or_insert_with(|| {
            self.grown.push(tree.wire(Wire::View(region)));
            marking.clone()
        });
        view as Value
    }

    /// The codes of the notices that a wire's value stands for.
    pub fn notices(&self, tree: &Decomposition, wire: WireId, value: Value) -> &[usize] {
        match tree.meaning(wire) {
            Wire::Inward(region) => &self.notices[region][0][usize::from(value)],
            Wire::Outward(region) => &self.notices[region][1][usize::from(value)],
            _ => &[],
        }
    }

    pub fn value_of(&mut self, tree: &Decomposition, wire: WireId, notices: Marking) -> Value {
        let (value, new) = match tree.meaning(wire) {
            Wire::Inward(region) => self.notices[region][0].insert_full(notices),
            Wire::Outward(region) => self.notices[region][1].insert_full(notices),
            _ => return 0,
        };
        self.grown.extend(new.then_some(wire));
        value as Value
    }

    /// Notes that a variable is free, and with it all that depend on it.
    pub fn set_free(&mut self, tree: &Decomposition, variable: VariableId) {
        if std::mem::replace(&mut self.free[variable], true) {
            return;
        }
        self.freed = true;
        for factor in &tree.factors {
            let follows = !factor.outputs().iter().all(|&output| self.free[output])
                && factor.variables().iter().any(|&read| self.free[read]);
            factor.outputs().iter().for_each(|&output| self.free[output] |= follows);
        }
    }
}
