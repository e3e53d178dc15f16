//! Guesses at what a misspelt name was meant to be.

/// The candidate that `word` is most likely a slip for.
pub fn nearest<'c>(word: &str, candidates: impl IntoIterator<Item = &'c str>) -> Option<&'c str> {
    let (lowered, tolerance) = (word.to_lowercase(), word.len().div_ceil(3).min(8));
    let comparable = |name: &&str| name.len().abs_diff(word.len()) <= tolerance && name.len() < 99;
    let distance = |name: &str| strsim::osa_distance(&lowered, &name.to_lowercase());
    let ranked = candidates.into_iter().filter(comparable).map(|name| (distance(name), name));
    ranked
        .filter(|&(distance, _)| distance <= tolerance && distance < word.len())
        .min()
        .map(|r| r.1)
}

/// A hint that names the nearest candidate, or else all of them if they are few.
pub fn suggest<'c>(word: &str, candidates: impl IntoIterator<Item = &'c str>) -> Option<String> {
    let mut candidates: Vec<&str> = candidates.into_iter().filter(|&name| name != word).collect();
    if let Some(near) = nearest(word, candidates.iter().copied()) {
        return Some(format!("did you mean `{near}`?"));
    }
    candidates.truncate(100);
    candidates.sort_unstable();
    candidates.dedup();
    (1..=10).contains(&candidates.len()).then(|| format!("known: `{}`", candidates.join("`, `")))
}
