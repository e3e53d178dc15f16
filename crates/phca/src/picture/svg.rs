//! Pieces of SVG with their sizes. All text passes through here, and is escaped.

use std::fmt::Write;

use layout::core::geometry::Point;

use crate::error::printable;

/// The height of a line of text.
pub const LINE: f64 = 15.0;
/// The space inside a box, around its text.
pub const PAD: f64 = 8.0;
/// The width of a character. The font is monospaced, so that text can be measured without it.
const CHARACTER: f64 = 7.25;
const GAP: f64 = 28.0;

const STYLE: &str = include_str!("drawing.css");

/// Elements that lie between the origin and `size`.
#[derive(Debug, Clone)]
pub struct Drawing {
    pub size: Point,
    body: String,
}

impl Drawing {
    pub fn new(size: Point) -> Self {
        Self { size, body: String::new() }
    }

    /// Lines of text, each with its class.
    pub fn lines(lines: &[(&str, String)]) -> Self {
        let widest = lines.iter().map(|(_, text)| width(text)).fold(0.0, f64::max);
        let mut drawing = Self::new(Point::new(widest, LINE * lines.len() as f64));
        for (index, (class, text)) in lines.iter().enumerate() {
            drawing.text(Point::new(0.0, LINE * index as f64), class, text);
        }
        drawing
    }

    /// A line of text, by its top left corner.
    pub fn text(&mut self, at: Point, class: &str, text: &str) {
        let (x, y, text) = (at.x, at.y + LINE - 4.0, escaped(text));
        _ = write!(self.body, r#"<text x="{x:.0}" y="{y:.0}" class="{class}">{text}</text>"#);
    }

    /// A rectangle, by its top left corner.
    pub fn rectangle(&mut self, Point { x, y }: Point, size: Point, class: &str) {
        let (width, height) = (size.x, size.y);
        _ = write!(
            self.body,
            r#"<rect x="{x:.0}" y="{y:.0}" width="{width:.0}" height="{height:.0}" rx="6" class="{class}"/>"#
        );
    }

    /// A smooth line through points, which runs level (or upright) at each of them.
    pub fn curve(&mut self, points: &[Point], level: bool, class: &str) {
        let Some(first) = points.first() else { return };
        _ = write!(self.body, r#"<path class="{class}" d="M{:.0} {:.0}"#, first.x, first.y);
        for pair in points.windows(2) {
            let (from, Point { x, y }) = (pair[0], pair[1]);
            let half = Point::new((from.x + x) / 2.0, (from.y + y) / 2.0);
            _ = match level {
                _ if from.x == x || from.y == y => write!(self.body, "L"),
                true => write!(self.body, "C{0:.0} {1:.0} {0:.0} {y:.0} ", half.x, from.y),
                false => write!(self.body, "C{1:.0} {0:.0} {x:.0} {0:.0} ", half.y, from.x),
            };
            _ = write!(self.body, "{x:.0} {y:.0}");
        }
        self.body += "\"/>\n";
    }

    /// Adds another drawing, by its top left corner.
    pub fn place(&mut self, Point { x, y }: Point, other: &Self) {
        if (x, y) == (0.0, 0.0) {
            return self.add(other);
        }
        _ = writeln!(self.body, r#"<g transform="translate({x:.0} {y:.0})">{}</g>"#, other.body);
    }

    /// Adds another drawing where it stands.
    pub fn add(&mut self, other: &Self) {
        self.body += &other.body;
    }

    /// Adds another drawing, by its centre.
    pub fn centre(&mut self, at: Point, other: &Self) {
        self.place(at.sub(other.size.scale(0.5)), other);
    }

    /// Itself in a group that a script can find as `data-KEY`.
    pub fn tagged(self, key: &str, id: impl std::fmt::Display) -> Self {
        Self { body: format!(r#"<g data-{key}="{id}">{}</g>"#, self.body), ..self }
    }

    /// Itself with text that shows when it is pointed at.
    pub fn with_tip(self, tip: &str) -> Self {
        Self { body: format!("<g><title>{}</title>{}</g>", escaped(tip), self.body), ..self }
    }

    /// Itself inside a rectangle.
    pub fn boxed(&self, class: &str, padding: Point) -> Self {
        let mut boxed = Self::new(self.size.add(padding.scale(2.0)));
        boxed.rectangle(Point::zero(), boxed.size, class);
        boxed.place(padding, self);
        boxed
    }

    /// Itself with another drawing below it.
    pub fn above(mut self, other: &Self, gap: f64) -> Self {
        self.place(Point::new(0.0, self.size.y + gap), other);
        self.size = Point::new(self.size.x.max(other.size.x), self.size.y + gap + other.size.y);
        self
    }

    /// Itself under a heading.
    pub fn titled(&self, title: &str) -> Self {
        Self::lines(&[("heading", title.into())]).above(self, 10.0)
    }

    /// Drawings in rows that are at most `width` wide, unless one alone is wider.
    pub fn shelved(drawings: Vec<Self>, width: f64) -> Self {
        let sizes: Vec<Point> = drawings.iter().map(|drawing| drawing.size).collect();
        let (corners, size) = shelve(&sizes, width);
        let mut all = Self::new(size);
        corners.into_iter().zip(&drawings).for_each(|(at, drawing)| all.place(at, drawing));
        all
    }

    /// A whole document, with a margin.
    pub fn document(&self) -> String {
        self.wrapped(&format!("<style>{STYLE}</style>"))
    }

    /// An element for a page that has the style.
    pub fn element(&self) -> String {
        self.wrapped("")
    }

    fn wrapped(&self, style: &str) -> String {
        let Self { size: Point { x, y }, body } = self.boxed("sheet", Point::splat(16.0));
        format!(
            r##"<svg xmlns="http://www.w3.org/2000/svg" class="phca" width="{x:.0}" height="{y:.0}" viewBox="0 0 {x:.0} {y:.0}">
{style}
<defs><marker id="phca-head" viewBox="0 0 8 8" refX="8" refY="4" markerWidth="8" markerHeight="8" markerUnits="userSpaceOnUse" orient="auto"><path d="M0 .5L8 4L0 7.5z" fill="#7d8794"/></marker></defs>
{body}</svg>
"##
        )
    }
}

/// The top left corners of boxes set in rows at most `width` wide, and the size of the whole.
pub fn shelve(sizes: &[Point], width: f64) -> (Vec<Point>, Point) {
    let (mut at, mut whole) = (Point::zero(), Point::zero());
    let place = |size: &Point| {
        if at.x > 0.0 && at.x + size.x > width {
            at = Point::new(0.0, whole.y + GAP);
        }
        let corner = at;
        whole = Point::new(whole.x.max(at.x + size.x), whole.y.max(at.y + size.y));
        at.x += size.x + GAP;
        corner
    };
    (sizes.iter().map(place).collect(), whole)
}

pub fn width(text: &str) -> f64 {
    // East Asian characters take two cells.
    text.chars().map(|c| if c >= '\u{2e80}' { 2.0 * CHARACTER } else { CHARACTER }).sum()
}

/// Text broken at spaces into at most `most` lines of about `columns` characters.
pub fn wrapped(text: &str, columns: usize, most: usize) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for word in text.split_whitespace() {
        match lines.last_mut() {
            Some(line) if line.len() + word.len() < columns => line.extend([" ", word]),
            _ => lines.push(word.into()),
        }
    }
    if lines.len() > most {
        lines.truncate(most);
        lines[most - 1] += " …";
    }
    lines
}

fn escaped(text: &str) -> String {
    // XML has no way to write these two.
    html_escape::encode_text(&printable(text).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")).into()
}
