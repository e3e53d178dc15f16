//! Changes the numbers in a model's text, and reads it again.

use super::from_sources;
use super::import::LIBRARY_PREFIX;
use super::spelling::suggest;
use super::syntax::{self, Import, Item, Parser, Token};
use crate::model::{Source, Span};
use crate::{ErrorKind, Model, Result};

/// A model with other values for some of its file's constants, each written as in the language.
///
/// ```
/// # mod phca { pub use {phca_language::*, phca_model::*}; }
/// let model = phca::language::parse("tank.phca", "const full = 9; observe high: bool bands [full];")?;
/// let model = phca::language::with_constants(&model, &[("full", "7.5")])?;
/// assert_eq!(model.signals[0].sampling.bands, [7.5]);
/// # Ok::<(), phca::Error>(())
/// ```
pub fn with_constants(
    model: &Model,
    values: &[(impl AsRef<str>, impl AsRef<str>)],
) -> Result<Model> {
    let constant = |item| {
        if let Item::Constant(name, term) = item { Some((name.text, term.span)) } else { None }
    };
    let constants: Vec<(&str, Span)> = items(&model.sources).filter_map(constant).collect();
    let mut edits: Vec<(Span, String)> = Vec::new();
    for (name, value) in values.iter().map(|(name, value)| (name.as_ref(), value.as_ref())) {
        let Some(&(_, span)) = constants.iter().find(|constant| constant.0 == name) else {
            let hint = suggest(name, constants.iter().map(|constant| constant.0));
            let hint = hint.unwrap_or("only a `const` outside every component can be set".into());
            return Err(ErrorKind::Usage
                .error(format!("the model has no constant `{name}`"))
                .with_hint(hint));
        };
        let mut errors = Vec::new();
        let mut parser = Parser::new(0, value, &mut errors);
        let term = parser.quantity().ok().filter(|_| parser.peek() == Token::EndOfFile);
        let Some(term) = term else {
            let message = format!("`{value}` is no value for `{name}`");
            return Err(ErrorKind::Usage
                .error(message)
                .with_hint("write `0.5`, `2 s` or `1e-4 per hour`"));
        };
        edits.retain(|earlier| earlier.0 != span);
        edits.push((span, value[..term.span.end as usize].into()));
    }
    reread(model, edits)
}

fn items(sources: &[Source]) -> impl Iterator<Item = Item<'_>> {
    sources.iter().enumerate().flat_map(|(at, it)| syntax::parse(at, &it.text, &mut Vec::new()))
}

fn edited(sources: &[Source], mut edits: Vec<(Span, String)>) -> Vec<Source> {
    let mut sources = sources.to_vec();
    edits.sort_by_key(|(span, _)| std::cmp::Reverse(span.start));
    for (span, text) in edits {
        sources[span.source as usize]
            .text
            .replace_range(span.start as usize..span.end as usize, &text);
    }
    sources
}

fn reread(model: &Model, edits: Vec<(Span, String)>) -> Result<Model> {
    Ok(Model { scoring: model.scoring, ..from_sources(edited(&model.sources, edits))? })
}

/// A number that is written as `fit(...)`.
#[derive(Debug, Clone)]
pub struct Mark {
    /// The constant, parameter or value that it is given to, or the name that it multiplies.
    pub name: Option<String>,
    /// If it is a whole branch of an `if` on one name, when it applies: `if Worn` or `unless Worn`.
    pub branch: Option<String>,
    pub value: f64,
    /// How far from that it may well be, if the model says.
    pub doubt: Option<f64>,
    pub span: Span,
    /// If it is a share in a table, where that table opens.
    pub table: Option<Span>,
}

/// A model's marked numbers, in the order of its text.
pub struct Marks<'a> {
    model: &'a Model,
    pub all: Vec<Mark>,
}

impl<'a> Marks<'a> {
    pub fn of(model: &'a Model) -> Self {
        let (mut all, mut errors) = (Vec::new(), Vec::new());
        for (at, source) in model.sources.iter().enumerate() {
            let mut parser = Parser::new(at, &source.text, &mut errors);
            let (mut before, mut brace) = ([""; 5], Span::default());
            while parser.peek() != Token::EndOfFile {
                let (word, [.., subject, last]) = (parser.word(), before);
                if word == "fit" && parser.peek_second() == Token::OpenRound && last != "component"
                {
                    let Ok(guess) = parser.guess() else { continue };
                    let is_whole = !matches!(
                        parser.peek(),
                        Token::Plus | Token::Minus | Token::Times | Token::Over
                    );
                    let is_given = is_whole && ["=", ":"].contains(&last) && subject != "number";
                    let name = match (parser.peek(), parser.peek_second()) {
                        (Token::Times, Token::Name) => {
                            Some(format!("factor of {}", parser.second_word()))
                        }
                        _ => is_given.then(|| subject.to_string()),
                    };
                    let branch = match before {
                        [.., "if", test, "then"] if is_whole => Some(format!("if {test}")),
                        ["if", test, "then", _, "else"] if is_whole => {
                            Some(format!("unless {test}"))
                        }
                        _ => None,
                    };
                    let table = (last == ":").then_some(brace);
                    all.push(Mark {
                        name,
                        branch,
                        value: guess.value,
                        doubt: guess.doubt,
                        span: guess.span,
                        table,
                    });
                } else {
                    brace = if word == "{" { parser.span() } else { brace };
                    parser.advance();
                }
                before.rotate_left(1);
                before[4] = word;
            }
        }
        Self { model, all }
    }

    fn edits(&self, values: &[f64]) -> Vec<(Span, String)> {
        let text = |value: f64| match value.abs() {
            0.0 | 1e-4..1e9 => format!("{value}"),
            _ => format!("{value:e}"),
        };
        self.all.iter().zip(values).map(|(mark, &value)| (mark.span, text(value))).collect()
    }

    /// The model with these values in its marks.
    pub fn model(&self, values: &[f64]) -> Result<Model> {
        reread(self.model, self.edits(values))
    }

    /// Its text, with the files that it imports written out, so that it can be kept anywhere.
    pub fn text(&self, values: &[f64]) -> String {
        let sources = &self.model.sources;
        let import = |item| match item {
            Item::Import(Import::File(_), span) => {
                let text = &sources[span.source as usize].text;
                let start = text.get(..span.start as usize)?.rfind("import")? as u32;
                let rest = text.get(span.end as usize..)?;
                let mut errors = Vec::new();
                let semicolon = Parser::new(0, rest, &mut errors).span();
                Some((Span { start, end: span.end + semicolon.end, ..span }, String::new()))
            }
            _ => None,
        };
        let edits = items(sources).filter_map(import).chain(self.edits(values)).collect();
        let mut files =
            edited(sources, edits).into_iter().filter(|it| !it.name.starts_with(LIBRARY_PREFIX));
        let first = files.next().map(|source| source.text).unwrap_or_default();
        files.fold(first, |all, Source { name, text }| {
            let file = name.rsplit(['/', '\\']).next().unwrap_or_default();
            format!(
                "{all}\n// Imported from {}\n{text}",
                phca_model::error::printable(file).replace('\n', " ")
            )
        })
    }
}
