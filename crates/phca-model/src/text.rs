//! Users' text, and numbers, in messages.

/// Replaces control characters, so that users' text cannot drive a terminal.
pub fn printable(text: &str) -> String {
    let shown = |c: char| if c.is_control() && c != '\n' { '\u{fffd}' } else { c };
    text.chars().filter(|&c| c != '\r').map(shown).collect()
}

/// The end of a message about an unknown name: the known one that is most like it, if any. One
/// that it is the start or the end of comes first, since people leave off a part or a mode.
pub fn suggestion<'a>(name: &str, known: impl Iterator<Item = &'a String>) -> String {
    let name = name.to_lowercase();
    let nearest = known.min_by_key(|known| {
        let known = known.to_lowercase();
        (!known.starts_with(&name) && !known.ends_with(&name), strsim::osa_distance(&name, &known))
    });
    nearest.map_or(String::new(), |nearest| format!("; the nearest is `{nearest}`"))
}

/// A number to this many digits, with an exponent only if it is very large or small.
pub fn digits(number: f64, digits: usize) -> String {
    let decimals = digits.saturating_sub(1);
    let rounded: f64 = format!("{number:.decimals$e}").parse().unwrap_or(number);
    if rounded == 0.0 || (1e-4..1e9).contains(&rounded.abs()) {
        rounded.to_string()
    } else {
        format!("{rounded:e}")
    }
}
