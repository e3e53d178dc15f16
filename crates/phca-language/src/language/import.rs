//! Gathers a model's sources: the file itself, what it imports, and the standard library.

use std::io;

use super::syntax::{self, Import, Item};
use super::{limits, refusal, spelling::suggest};
use crate::model::{Source, Span};
use crate::{Diagnostic, ErrorKind, Place, Result};

/// The standard library's modules, each with its text.
const LIBRARY: &[(&str, &str)] = &[
    ("analog", include_str!("std/analog.phca")),
    ("battery", include_str!("std/battery.phca")),
    ("breaker", include_str!("std/breaker.phca")),
    ("relay", include_str!("std/relay.phca")),
    ("sensor", include_str!("std/sensor.phca")),
    ("valve", include_str!("std/valve.phca")),
    ("watchdog", include_str!("std/watchdog.phca")),
];

/// How the names of the standard library's sources begin.
pub const LIBRARY_PREFIX: &str = "<std>/";

type Resolver<'r> = dyn FnMut(&str, &str) -> io::Result<Source> + 'r;

/// The root source, then each one that it needs, once.
pub fn gather(name: &str, text: &str, resolver: &mut Resolver) -> Result<Vec<Source>> {
    let mut bytes = text.len();
    check_size(name, bytes, 1)?;
    let mut sources = vec![Source { name: name.into(), text: tidy(text) }];
    let mut errors = Vec::new();
    let mut next = 0;
    while next < sources.len() && errors.len() < limits::ERRORS {
        for (import, span) in imports(next, &sources[next].text) {
            match load(&import, span, &sources[next].name, resolver) {
                Ok(found) if sources.iter().any(|known| known.name == found.name) => {}
                Ok(found) => {
                    bytes += found.text.len();
                    check_size(name, bytes, sources.len() + 1)?;
                    sources.push(Source { text: tidy(&found.text), ..found });
                }
                Err(error) if errors.len() < limits::ERRORS => errors.push(error),
                Err(_) => break,
            }
        }
        next += 1;
    }
    if errors.is_empty() { Ok(sources) } else { Err(refusal(errors, &sources)) }
}

fn check_size(name: &str, bytes: usize, files: usize) -> Result<()> {
    if bytes <= limits::TEXT_BYTES && files <= limits::FILES {
        return Ok(());
    }
    Err(ErrorKind::Model
        .error(format!(
            "the model is too large: the limit is {} MB of text in {} files",
            limits::TEXT_BYTES >> 20,
            limits::FILES
        ))
        .at(Place::file(name)))
}

/// Drops a byte-order mark, and makes every line end in `\n`.
fn tidy(text: &str) -> String {
    let text = text.trim_start_matches('\u{feff}');
    if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n") } else { text.into() }
}

/// Syntax errors are left for the full parse to report.
fn imports(source: usize, text: &str) -> Vec<(Import, Span)> {
    if !text.contains("import") {
        return Vec::new();
    }
    let items = syntax::parse(source, text, &mut Vec::new()).into_iter();
    let import = |item| if let Item::Import(what, span) = item { Some((what, span)) } else { None };
    items.filter_map(import).collect()
}

fn load(
    import: &Import,
    span: Span,
    importer: &str,
    resolver: &mut Resolver,
) -> std::result::Result<Source, Diagnostic> {
    match import {
        Import::File(path) => resolver(importer, path)
            .map_err(|cause| Diagnostic::error(span, format!("cannot import `{path}`: {cause}"))),
        Import::Library(module) => match LIBRARY.iter().find(|(name, _)| name == module) {
            Some(&(name, text)) => {
                Ok(Source { name: format!("{LIBRARY_PREFIX}{name}.phca"), text: text.into() })
            }
            None => Err(Diagnostic {
                hint: suggest(module, LIBRARY.iter().map(|&(name, _)| name)),
                ..Diagnostic::error(span, format!("unknown library module `{module}`"))
            }),
        },
    }
}
