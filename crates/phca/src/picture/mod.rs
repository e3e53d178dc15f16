//! Pictures: a model as SVG, and a run as one HTML page.

mod arrange;
mod contacts;
mod decomposition;
mod diagram;
mod folding;
mod graph;
mod groups;
// Some of it is only for the live page.
#[cfg_attr(not(feature = "serve"), allow(dead_code))]
pub(crate) mod page;
mod ranks;
mod statechart;
mod svg;
mod wiring;

pub use page::report;

use std::path::Path;

use crate::error::suggestion;
use crate::{ErrorKind, Place, Plan, Result};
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
    let wiring = || diagram::draw(model);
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

/// Refuses to save a drawing or a page under a name that promises another format. `extension` is
/// that of its own.
#[doc(hidden)]
pub fn check_name(path: &Path, extension: &str) -> Result<()> {
    const FORMATS: [&str; 14] = [
        "avif", "bmp", "dot", "eps", "gif", "jpeg", "jpg", "json", "pdf", "png", "svg", "tif",
        "tiff", "webp",
    ];
    let given = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
    if given == extension || !FORMATS.contains(&&*given) {
        return Ok(());
    }
    let (own, other) = (extension.to_uppercase(), given.to_uppercase());
    let error = ErrorKind::Usage.error(format!("this would be {own}, not {other}"));
    let hint =
        format!("name the file .{extension}; a browser can then print it or take its picture");
    Err(error.with_hint(hint).at(Place::file(path.display())))
}
