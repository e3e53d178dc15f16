//! Numbers as people write them, with either decimal mark.

use super::fault::{Fallible, Fault};
use super::names::quoted;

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

    /// Whether a text has the mark that could be between thousands.
    #[inline]
    pub fn may_misread(self, text: &str) -> bool {
        text.as_bytes().contains(if self == Self::Comma { &b'.' } else { &b',' })
    }

    /// Any number, or `None` if the text is not one. It fails if the text could be two numbers.
    pub fn parse(&mut self, written: &str) -> Fallible<Option<f64>> {
        let text = written.replace('\u{2212}', "-");
        let number = |text: &str| fast_float2::parse::<f64, _>(text).ok();
        let ambiguous = |fix| {
            Err(Fault::new(format!("{} could be read in two ways", quoted(written))).hint(fix))
        };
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

/// The shortest decimal that a 32-bit float stands for, unless that has over seven digits.
#[inline(always)]
pub(super) fn widen(narrow: f32) -> f64 {
    const POWERS: [f64; 19] = [
        1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16,
        1e17, 1e18,
    ];
    /// Adding this and taking it away rounds to a whole number, with no call.
    const ROUNDER: f64 = 1.5 * (1u64 << 52) as f64;
    let wide = f64::from(narrow);
    // Printing and parsing is right for all, but costs more than the rest of reading a sample.
    if !(1e-9..1e5).contains(&narrow.abs()) {
        return if narrow == 0.0 { wide } else { printed(narrow) };
    }
    // The power of ten of its first digit, or one less. 77/256 is the logarithm of 2.
    let power = ((i32::from((narrow.to_bits() >> 23) as u8) - 127) * 77) >> 8;
    let at = (5 - power) as usize;
    let at = at - usize::from(wide.abs() * POWERS[at] >= 1e6);
    // Any decimal of up to six digits is the nearest of six. With no branch, both are quick.
    let decimal = |scale: f64| (wide * scale + ROUNDER - ROUNDER) / scale;
    let (six, seven) = (decimal(POWERS[at]), decimal(POWERS[at + 1]));
    let longer = if seven as f32 == narrow { seven } else { wide };
    if six as f32 == narrow { six } else { longer }
}

#[cold]
fn printed(narrow: f32) -> f64 {
    narrow.to_string().parse().unwrap_or(narrow.into())
}

/// A number and the unit after it, as in `24.1 V`, `85%` or `3 m/s2`.
pub(super) fn split_unit(text: &str) -> Option<(&str, &str)> {
    let is_exponent = |at: usize| {
        let after =
            text[at..].strip_prefix(['e', 'E']).map(|rest| rest.trim_start_matches(['+', '-']));
        after.is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))
    };
    let starts_unit = |c: char| c.is_alphabetic() || "%\u{b0}\u{2030}\u{2103}\u{2109}".contains(c);
    let (at, _) = text.char_indices().find(|&(at, c)| starts_unit(c) && !is_exponent(at))?;
    let (digits, unit) = match (text[..at].strip_suffix(['(', '[']), text.strip_suffix([')', ']']))
    {
        (Some(digits), Some(inside)) => (digits.trim_end(), &inside[at..]),
        _ => (text[..at].trim_end(), &text[at..]),
    };
    // `0x1F` and `1h30` are not numbers with units.
    let is_joined =
        digits.len() == at && unit.contains(|c: char| c.is_ascii_digit()) && !unit.contains('/');
    let symbol = unit.trim_start_matches("deg ").trim_end_matches(" DC").trim_end_matches(" AC");
    let is_word = unit.chars().count() <= 12 && !symbol.contains(char::is_whitespace);
    (digits.ends_with(|c: char| c.is_ascii_digit()) && is_word && !is_joined)
        .then_some((digits, unit))
}

/// Whether a cell can only be a unit: it is in brackets, or is a common symbol.
pub(super) fn is_unit(text: &str) -> bool {
    const SYMBOLS: &str = "- % s ms us V mV kV A mA W kW Wh kWh Ah mAh Hz kHz K C degC deg rad m mm \
                           km g kg N Nm Pa hPa kPa bar mbar psi rpm RPM dB ppm Ohm Volts volts Amps";
    text.starts_with(['[', '(', '\u{b0}', '\u{b5}', '\u{fffd}'])
        || text.split('/').all(|it| SYMBOLS.split(' ').any(|symbol| symbol == it))
}

#[cfg(test)]
mod tests {
    use super::{DecimalMark, widen};

    #[test]
    fn a_narrow_float_is_the_decimal_that_it_prints_as() {
        for (digits, power) in
            (1..10_000_000).step_by(4999).flat_map(|it| (-20..8).map(move |power| (it, power)))
        {
            let narrow: f32 = format!("-{digits}e{power}").parse().unwrap();
            assert_eq!(Ok(widen(narrow)), narrow.to_string().parse(), "{narrow}");
        }
    }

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
