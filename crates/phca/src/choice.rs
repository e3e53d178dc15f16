//! The words by which the command and the bindings name the values of options.

use crate::output::{Format, Reporting};
use crate::telemetry::TimeUnit;
use crate::{Distinct, Order, Scoring};

/// An option that takes one of a few words.
pub trait Choice: Copy + PartialEq + Send + Sync + 'static {
    /// Each value, with its word and its help.
    const ALL: &[(Self, &str, &str)];

    /// The value that a word names.
    fn from_word(word: &str) -> Option<Self> {
        Self::ALL.iter().find(|(_, known, _)| *known == word).map(|(value, ..)| *value)
    }

    /// The word for this value.
    fn word(self) -> &'static str {
        Self::ALL.iter().find(|(value, ..)| *value == self).expect("every value is listed").1
    }
}

impl Choice for Scoring {
    const ALL: &[(Self, &str, &str)] = &[
        (Self::Likelihood, "likelihood", "True probabilities"),
        (
            Self::Consistency,
            "consistency",
            "Any readings that are consistent with a state have probability 1",
        ),
        (Self::Rank, "rank", "Like consistency, but only faults have a cost, as in Livingstone 2"),
    ];
}

impl Choice for Order {
    const ALL: &[(Self, &str, &str)] = &[
        (
            Self::Probability,
            "probability",
            "The faults that the readings show, with their probabilities",
        ),
        (Self::History, "history", "The likeliest single sequences of states"),
    ];
}

impl Choice for Distinct {
    const ALL: &[(Self, &str, &str)] = &[
        (Self::Faults, "faults", "The faults that are present now"),
        (Self::States, "states", "The mode of any part now"),
        (Self::Trajectories, "trajectories", "The mode of any part at any step of the window"),
    ];
}

impl Choice for TimeUnit {
    const ALL: &[(Self, &str, &str)] = &[
        (Self::S, "s", "Seconds"),
        (Self::Ms, "ms", "Milliseconds"),
        (Self::Us, "us", "Microseconds"),
        (Self::Ns, "ns", "Nanoseconds"),
        (Self::Min, "min", "Minutes"),
        (Self::H, "h", "Hours"),
        (Self::D, "d", "Days"),
    ];
}

impl Choice for Format {
    const ALL: &[(Self, &str, &str)] =
        &[(Self::Text, "text", "For people"), (Self::Json, "json", "One JSON object a line")];
}

impl Choice for Reporting {
    const ALL: &[(Self, &str, &str)] = &[
        (Self::Changes, "changes", "The first row, the last, and each where the diagnosis changes"),
        (Self::Every, "every", "Every row"),
        (Self::Last, "last", "The last row"),
    ];
}
