//! Parsers for the numbers that options take.

/// A whole number from 1 up.
pub fn count(text: &str) -> Result<usize, &'static str> {
    text.parse().ok().filter(|&count| count > 0).ok_or("it must be a whole number, at least 1")
}

/// A finite ratio from 1 up.
pub fn ratio(text: &str) -> Result<f64, &'static str> {
    let ratio = text.parse().ok().filter(|ratio| (1.0..f64::INFINITY).contains(ratio));
    ratio.ok_or("it must be at least 1: with 100, the leader may be 100 times as likely")
}

/// A probability above 0, which may be written as a percentage.
pub fn probability(text: &str) -> Result<f64, &'static str> {
    let (number, whole) = text.strip_suffix('%').map_or((text, 1.0), |number| (number, 100.0));
    let probability = number.parse::<f64>().ok().map(|number| number / whole);
    probability.filter(|&p| p > 0.0 && p <= 1.0).ok_or("the probability must be in (0, 1]")
}
