//! Pictures: a model as SVG, and a run as one HTML page.

mod arrange;
mod decomposition;
mod graph;
mod page;
mod ranks;
mod statechart;
mod svg;
mod wiring;

pub use page::report;

use crate::error::suggestion;
use crate::{ErrorKind, Plan, Result};
use graph::Graph;
use svg::Drawing;

/// What [`draw`] shows.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum View {
    /// The wiring, and below it every component.
    #[default]
    Model,
    /// The parts and their wiring.
    Wiring,
    /// The statechart of the component with this name, or of this part's.
    Component(String),
    /// A tree decomposition of the model's variables over this many transitions.
    Decomposition(usize),
}

/// Draws a model as a self-contained SVG document.
///
/// ```
/// let text = "component Lamp() { start Good; mode Good { goto Blown @ 0.001; } fault Blown; }
///             part lamp = Lamp();";
/// let plan = phca::Plan::compile(phca::language::parse("lamp.phca", text)?)?;
/// assert!(phca::picture::draw(&plan, &Default::default())?.contains("Blown"));
/// # Ok::<(), phca::Error>(())
/// ```
pub fn draw(plan: &Plan, view: &View) -> Result<String> {
    let model = plan.model();
    let wiring = || wiring::draw(model, &Graph::of(model), false);
    let drawing = match view {
        View::Wiring => wiring(),
        View::Model => {
            let wiring = wiring().titled("Parts and wiring");
            let charts = statechart::components(model).map(|part| statechart::draw(model, part));
            let charts = Drawing::shelved(charts.collect(), wiring.size.x.max(1100.0));
            Drawing::shelved(vec![wiring, charts.titled("Components")], 0.0)
        }
        View::Component(name) => {
            let written = || model.parts.iter().enumerate().filter(|(_, part)| !part.generated);
            let found = written().find(|(_, part)| part.component == *name || part.name == *name);
            let Some((part, _)) = found else {
                let hint = suggestion(name, written().map(|(_, part)| &part.component));
                return Err(ErrorKind::Usage
                    .error(format!("no component or part is called `{name}`{hint}")));
            };
            statechart::draw(model, part)
        }
        View::Decomposition(horizon) => decomposition::draw(plan, *horizon)?,
    };
    Ok(drawing.document())
}
