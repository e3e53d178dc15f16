//! Matching a name exactly, else ignoring case; and naming things in messages.

use rustc_hash::FxHashMap;

/// What a name matched.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Match {
    Exact(usize),
    OtherCase(usize),
    /// Several names differ from it only in case.
    Ambiguous,
    None,
}

impl Match {
    pub fn index(self) -> Option<usize> {
        match self {
            Self::Exact(index) | Self::OtherCase(index) => Some(index),
            Self::Ambiguous | Self::None => None,
        }
    }
}

/// Distinct names, numbered in order.
#[derive(Debug, Clone, Default)]
pub(super) struct Names {
    pub list: Vec<String>,
    exact: FxHashMap<Box<[u8]>, usize>,
    folded: FxHashMap<String, Match>,
}

impl Names {
    /// The name's number, which is new if the name is.
    pub fn add(&mut self, name: &str) -> usize {
        self.exact(name.as_bytes()).unwrap_or_else(|| {
            let index = self.list.len();
            self.list.push(name.to_owned());
            self.exact.insert(name.as_bytes().into(), index);
            let folded = self.folded.entry(name.to_lowercase());
            folded.and_modify(|found| *found = Match::Ambiguous).or_insert(Match::OtherCase(index));
            index
        })
    }

    #[inline]
    pub fn exact(&self, name: &[u8]) -> Option<usize> {
        self.exact.get(name).copied()
    }

    pub fn find(&self, name: &str) -> Match {
        match self.exact(name.as_bytes()) {
            Some(index) => Match::Exact(index),
            None => self.folded.get(&name.to_lowercase()).copied().unwrap_or(Match::None),
        }
    }

    /// The name that is most like `name`.
    pub fn nearest(&self, name: &str) -> Option<&str> {
        let name: String =
            name.chars().take(SHOWN_CHARACTERS).flat_map(char::to_lowercase).collect();
        let distance = |known: &&String| strsim::osa_distance(&name, &known.to_lowercase());
        self.list.iter().min_by_key(distance).map(String::as_str)
    }
}

/// The words of a name, in lower case: `TimeUS` and `time (us)` are both `time` and `us`.
pub(super) fn words(name: &str) -> Vec<String> {
    let (mut words, mut last) = (Vec::<String>::new(), ' ');
    for character in name.chars() {
        if character.is_alphanumeric() {
            // The unit in `Time (mS)` is one word.
            let is_hump = character.is_uppercase()
                && last.is_lowercase()
                && words.last().is_some_and(|it| it.chars().nth(1).is_some());
            if is_hump || !last.is_alphanumeric() {
                words.push(String::new());
            }
            words.last_mut().into_iter().for_each(|word| word.extend(character.to_lowercase()));
        }
        last = character;
    }
    words
}

const SHOWN_CHARACTERS: usize = 80;

/// A user's text in a message: on one line, and cut short if it is long.
pub(super) fn quoted(text: &str) -> String {
    let shown = |c: char| if c.is_control() { '\u{fffd}' } else { c };
    let mut characters = text.chars().map(shown);
    let start: String = characters.by_ref().take(SHOWN_CHARACTERS).collect();
    format!("`{start}{}`", if characters.next().is_some() { "..." } else { "" })
}

/// Up to `most` of `names`, quoted, and how many more there are.
pub(super) fn listed<S: AsRef<str>>(names: &[S], most: usize) -> String {
    let shown: Vec<_> = names.iter().take(most).map(|name| quoted(name.as_ref())).collect();
    match names.len().saturating_sub(most) {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}
