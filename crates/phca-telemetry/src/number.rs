//! Numbers as people write them, with either decimal mark.

use super::{Fallible, names::quoted};

/// What a file has shown of its decimal mark.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum DecimalMark {
    #[default]
    Unknown,
    /// Semicolons between cells suggest a comma, but no number has shown one yet.
    LikelyComma,
    Comma,
}

impl DecimalMark {
    /// The common case: a number that needs no tidying and cannot be misread.
    #[inline]
    pub fn plain(self, cell: &[u8]) -> Option<f64> {
        if self == Self::Comma && cell.contains(&b'.') {
            return None;
        }
        fast_float2::parse(cell).ok()
    }

    /// Any number, or `None` if the text is not one. It fails if the text could be two numbers.
    pub fn parse(&mut self, written: &str) -> Fallible<Option<f64>> {
        let text = written.replace('\u{2212}', "-");
        let number = |text: &str| fast_float2::parse::<f64, _>(text).ok();
        let ambiguous = |fix| Err(format!("{} could be read in two ways; {fix}", quoted(written)));
        let Some(last) = text.rfind([',', '.']) else {
            return Ok(number(&text).or_else(|| number(&ungrouped(&text)?)));
        };
        let (whole, fraction, comma) =
            (&text[..last], &text[last + 1..], &text[last..=last] == ",");
        if whole.contains(&text[last..=last]) {
            return Ok(ungrouped(&text).and_then(|text| number(&text)));
        }
        let joined = ungrouped(whole);
        if joined.is_none() && ungrouped(&text).is_some() {
            match (comma, *self) {
                (true, Self::Unknown) => {
                    return ambiguous("pass --decimal-comma, or save it with no thousands mark");
                }
                (false, Self::Comma) => {
                    return ambiguous("the file has decimal commas, so save it with no points");
                }
                _ => {}
            }
        }
        let found = number(&format!("{}.{fraction}", joined.as_deref().unwrap_or(whole)));
        if comma && found.is_some() {
            *self = Self::Comma;
        }
        Ok(found)
    }
}

/// A whole number without its thousands marks, if it has some and they are all in place.
fn ungrouped(text: &str) -> Option<String> {
    let mark = text.chars().find(|c| ",.' \u{a0}\u{202f}".contains(*c))?;
    let mut groups = text.strip_prefix(['-', '+']).unwrap_or(text).split(mark);
    let digits = |group: &str| group.bytes().all(|byte| byte.is_ascii_digit());
    let first = groups.next()?;
    let leads = (1..=3).contains(&first.len()) && digits(first) && !first.starts_with('0');
    (leads && groups.all(|group| group.len() == 3 && digits(group))).then(|| text.replace(mark, ""))
}

#[cfg(test)]
mod tests {
    use super::DecimalMark;

    #[test]
    fn reads_either_mark_and_refuses_to_guess() {
        let fresh = |text| DecimalMark::Unknown.parse(text);
        for (text, number) in [
            ("1,5", 1.5),
            ("0,125", 0.125),
            ("\u{2212}2.5", -2.5),
            ("1,234.5", 1234.5),
            ("1.234,567", 1234.567),
            ("1 234", 1234.0),
            ("1,234,567", 1_234_567.0),
            ("3,88E-04", 3.88e-4),
            ("1.234", 1.234),
        ] {
            assert_eq!(fresh(text), Ok(Some(number)), "{text}");
        }
        for text in ["1,2,3", "5 V", "1 2", ",", "1.2.3"] {
            assert_eq!(fresh(text), Ok(None), "{text}");
        }
        assert!(fresh("1,234").is_err());
        assert_eq!(DecimalMark::LikelyComma.parse("1,234"), Ok(Some(1.234)));
        assert!(DecimalMark::Comma.parse("1.234").is_err());
    }
}
