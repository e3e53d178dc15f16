//! Text in labelled lines, coloured or not.

use std::fmt::Write;

use anstyle::{AnsiColor, Style};

use crate::error::printable;

pub const STRONG: Style = Style::new().bold();
pub const FAINT: Style = Style::new().dimmed();
pub const GOOD: Style = AnsiColor::Green.on_default().bold();
pub const BAD: Style = AnsiColor::Red.on_default().bold();
pub const DOUBT: Style = AnsiColor::Yellow.on_default().bold();

/// The column at which a labelled line's text begins.
const INDENT: usize = 11;
/// The column at which lists wrap.
const WIDTH: usize = 100;

/// Text being written. Users' names pass through it, and cannot drive a terminal.
pub struct Page {
    text: String,
    colour: bool,
    column: usize,
    margin: usize,
}

impl Page {
    pub fn new(colour: bool) -> Self {
        Self { text: String::new(), colour, column: 0, margin: 0 }
    }

    pub fn put(&mut self, style: Style, text: &str) -> &mut Self {
        let text = printable(text).replace('\n', " ");
        let style = if self.colour { style } else { Style::new() };
        self.column += text.chars().count();
        let _ = write!(self.text, "{style}{text}{style:#}");
        self
    }

    pub fn plain(&mut self, text: &str) -> &mut Self {
        self.put(Style::new(), text)
    }

    /// Begins a line with what kind of line it is.
    pub fn label(&mut self, style: Style, label: &str) -> &mut Self {
        self.plain("  ").put(style, label).plain(" ").pad_to(INDENT).hang()
    }

    /// Writes `text` and then spaces, to fill `width` columns.
    pub fn cell(&mut self, style: Style, text: &str, width: usize) -> &mut Self {
        let end = self.column + width;
        self.put(style, text).pad_to(end)
    }

    /// Writes items between commas, over as many lines as they need.
    pub fn list(&mut self, items: impl IntoIterator<Item = impl AsRef<str>>) -> &mut Self {
        for (index, item) in items.into_iter().enumerate() {
            if index > 0 {
                self.plain(",").then(item.as_ref());
            } else {
                self.plain(item.as_ref());
            }
        }
        self
    }

    /// Writes `text` after a space, or on the next line if it does not fit.
    pub fn then(&mut self, text: &str) -> &mut Self {
        if self.column + text.chars().count() + 2 > WIDTH {
            self.wrap().plain(text)
        } else {
            self.plain(" ").plain(text)
        }
    }

    /// Goes on with this line on the next.
    pub fn wrap(&mut self) -> &mut Self {
        let margin = self.margin;
        self.end_line().pad_to(margin)
    }

    /// Makes this the column at which the line goes on if it wraps.
    pub fn hang(&mut self) -> &mut Self {
        self.margin = self.column;
        self
    }

    pub fn end_line(&mut self) -> &mut Self {
        self.text.push('\n');
        self.column = 0;
        self
    }

    fn pad_to(&mut self, column: usize) -> &mut Self {
        self.plain(&" ".repeat(column.saturating_sub(self.column)))
    }
}

impl From<Page> for String {
    fn from(page: Page) -> Self {
        page.text
    }
}

/// The width of a column that holds these names.
pub fn widest<'a>(names: impl IntoIterator<Item = &'a String>) -> usize {
    names.into_iter().map(|name| name.chars().count()).max().unwrap_or(0)
}
