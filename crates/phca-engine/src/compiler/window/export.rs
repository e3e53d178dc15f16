//! A window of a log as a problem for another solver.

use std::io::{self, Write};

use super::Window;
use crate::model::LocationId;
use crate::solver::{Problem, Variable};
use crate::{Plan, Row};

impl Plan {
    /// Writes the problem of some rows in toulbar2's format, the first of them at step `first`.
    /// It begins in a given marking at a given cost, or else as the model starts.
    #[doc(hidden)]
    pub fn export(
        &self,
        rows: &[Row],
        first: u64,
        origin: Option<(&[LocationId], f64)>,
        out: &mut dyn Write,
    ) -> io::Result<()> {
        let (model, states) = (self.model(), &self.encoding().states);
        let origin = origin.map(|(marking, cost)| (states.encode(marking), cost));
        let mut window = Window::new(
            self,
            origin.as_ref().map(|(state, cost)| (&state[..], *cost)).as_slice(),
            0,
        );
        let mut named: Vec<(Variable, String)> = Vec::new();
        for (row, step) in rows.iter().zip(first..) {
            if step > first {
                window.add_step();
            }
            window.add_row(row, 1.0);
            for (index, own) in states.variables.iter().enumerate() {
                let part = own.markings.iter().flatten().next().map(|&id| model.locations[id].part);
                let part = part.map_or("", |part| &model.parts[part].name);
                named
                    .push((window.states[window.last()][index], format!("s{index}_{part}@{step}")));
            }
            for (index, own) in model.variables.iter().enumerate() {
                named.push((window.values[index], format!("v{index}_{}@{step}", own.name)));
            }
        }
        let Some(simple) = window.problem.simplify() else {
            let mut impossible = Problem::default();
            let flag = impossible.flag();
            [flag, !flag].into_iter().for_each(|lit| impossible.require([lit]));
            return impossible.write_cfn(&[Some("impossible".into())], out);
        };
        let mut names = vec![None; simple.problem.variables().len()];
        for (variable, name) in named {
            let mut images =
                variable.values().map(|value| variable.is(value).under(&simple.images));
            if let Some(open) = images.find(|image| image.atom() > 0) {
                // toulbar2 splits its input at punctuation, even inside quotes.
                let plain = |c: char| c.is_ascii_alphanumeric() || "_.@".contains(c);
                names[simple.problem.owner(open)].get_or_insert(name.replace(|c| !plain(c), "_"));
            }
        }
        simple.problem.write_cfn(&names, out)
    }
}
