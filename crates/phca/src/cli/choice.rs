//! Options that take one of a few words.

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};

use crate::choice::Choice;

/// Reads one of the words for a `T`, and lists them in help and completions.
pub fn choice<T: Choice>() -> impl TypedValueParser<Value = T> {
    let words = T::ALL.iter().map(|(_, word, help)| PossibleValue::new(word).help(help));
    PossibleValuesParser::new(words).map(|word| T::from_word(&word).expect("it is listed"))
}
