//! Users' text in messages.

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
