//! Refuses a table whose rows come from several devices or runs, which would pass for one plant.

use rustc_hash::FxHashMap;

use crate::ReadOptions;
use crate::channels::Channel;
use crate::entry::{Context, Entry};
use crate::fault::{Fallible, Fault};
use crate::names::{quoted, words};
use crate::trend::Trend;

/// What a column of labels is called, before any `id`, `name` or `number`.
const HEADINGS: &str = "device host hostname machine vehicle robot station site node asset serial \
                        instance measurement run trial episode flight session experiment";

const HINT: &str =
    "put each in a file of its own and pass --each, or pass --merge if they are one run";

pub(crate) fn is_label(heading: &str) -> bool {
    let mut words = words(heading);
    words.pop_if(|last| ["id", "name", "number", "no"].contains(&&**last));
    matches!(&words[..], [word] if HEADINGS.split_whitespace().any(|known| known == word))
}

/// A label, with the first and last times that it came at.
type Stretch = (u64, f64, f64);

/// For each signal, the last two labels that it came under.
#[derive(Default)]
pub(crate) struct Runs(FxHashMap<Channel, [Option<Stretch>; 2]>);

impl Runs {
    /// `trend` is that of the entries before this one.
    pub fn check(&mut self, entry: &Entry, trend: &Trend, context: &Context) -> Fallible<()> {
        let ReadOptions { merge, sort, drop_late, keep_going, clock_resets, .. } = *context.options;
        let is_told = merge || sort || drop_late || keep_going || clock_resets;
        let goes_back = entry.stamp.seconds.zip(trend.last).is_some_and(|(time, last)| time < last);
        if entry.follows_header
            && goes_back
            && trend.rises > trend.falls
            && context.timed
            && !is_told
        {
            return Err(Fault::new(
                "the header comes again and the time goes back, as in a new run",
            )
            .hint(HINT));
        }
        let (Some(label), Some(time), Some(sample)) =
            (entry.label, entry.stamp.seconds, entry.samples.first())
        else {
            return Ok(());
        };
        let [latest, other] = self.0.entry(sample.channel()).or_default();
        if latest.is_some_and(|it| it.0 != label) {
            std::mem::swap(latest, other);
            latest.take_if(|it| it.0 != label);
        }
        let (_, first, last) = latest.get_or_insert((label, time, time));
        (*first, *last) = (first.min(time), last.max(time));
        if other.is_some_and(|(_, start, end)| start.max(*first) < end.min(*last)) {
            let name = quoted(&context.channels.names()[sample.channel()]);
            let cause = format!("rows of two devices or runs give {name} over the same time");
            return Err(Fault::new(cause).hint(HINT).fatal());
        }
        Ok(())
    }
}
