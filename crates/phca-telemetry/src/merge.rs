//! Several sources to one stream of entries, in order of time.

use crate::Result;
use crate::channels::Channel;
use crate::entry::{Context, Entry, Next};
use crate::fault::Fault;
use crate::names::quoted;
use crate::source::OpenSource;
use crate::time::shown;

/// Files of one run are apart by less than this many times their widest gap, or the period.
const MAX_BREAK: f64 = 50.0;
/// No zone but UTC's own is so few seconds from it.
const LEAST_OFFSET: f64 = 1800.0;

pub(crate) struct Merge<'a> {
    pub sources: Vec<OpenSource<'a>>,
    /// Each source's next entry. That of the source last taken from is read only when needed.
    heads: Vec<Head>,
    /// The source that last gave each channel a sample.
    givers: Vec<Option<usize>>,
    latest: Option<f64>,
    widest_gap: f64,
    has_begun: bool,
}

#[derive(Default)]
struct Head {
    entry: Entry,
    ready: bool,
    ended: bool,
    /// The time of its source's first entry.
    start: Option<f64>,
    /// The channels that its source's header names, in order.
    channels: Vec<Channel>,
}

fn seconds(entry: &Entry) -> f64 {
    entry.stamp.seconds.unwrap_or(0.0)
}

impl<'a> Merge<'a> {
    pub fn new(sources: Vec<OpenSource<'a>>, channels: usize) -> Self {
        let head = |source: &OpenSource| {
            let mut channels = source.ordered.entries.channels();
            channels.sort_unstable();
            Head { channels, ..Head::default() }
        };
        Self {
            heads: sources.iter().map(head).collect(),
            sources,
            givers: vec![None; channels],
            latest: None,
            widest_gap: 0.0,
            has_begun: false,
        }
    }

    #[inline]
    pub fn read(&mut self, entry: &mut Entry, context: &mut Context) -> Result<Next> {
        match &mut self.sources[..] {
            [only] if !context.options.sort => only.read(entry, context),
            _ => self.earliest(entry, context),
        }
    }

    fn earliest(&mut self, entry: &mut Entry, context: &mut Context) -> Result<Next> {
        loop {
            if self.fill(context)? == Next::Quiet {
                return Ok(Next::Quiet);
            }
            let ready = (0..self.heads.len()).filter(|&index| self.heads[index].ready);
            let time = |index: &usize| seconds(&self.heads[*index].entry);
            let Some(index) = ready.min_by(|a, b| time(a).total_cmp(&time(b))) else {
                return Ok(Next::End);
            };
            if !context.options.merge && self.heads.len() > 1 {
                if let Some(copy) = self.copy_of(index) {
                    self.heads[copy].ready = false;
                    continue;
                }
                self.check_one_run(index, context)?;
            }
            self.heads[index].ready = false;
            std::mem::swap(entry, &mut self.heads[index].entry);
            return Ok(Next::Item);
        }
    }

    fn fill(&mut self, context: &mut Context) -> Result<Next> {
        for (index, (source, head)) in self.sources.iter_mut().zip(&mut self.heads).enumerate() {
            if head.ready || head.ended {
                continue;
            }
            match source.read(&mut head.entry, context)? {
                Next::Quiet => return Ok(Next::Quiet),
                Next::End => head.ended = true,
                Next::Item if head.entry.stamp.seconds.is_none() => {
                    let fault = Fault::new("there is no time to put this row in order by");
                    let fault = fault.hint(
                        "name its column with --time-column, or pass --each for separate runs",
                    );
                    return Err(fault.on(head.entry.stamp.line).in_file(source.name()));
                }
                Next::Item => {
                    (head.ready, head.entry.stamp.source) = (true, index);
                    head.start.get_or_insert(seconds(&head.entry));
                }
            }
        }
        if !std::mem::replace(&mut self.has_begun, true) {
            self.check_zones()?;
        }
        Ok(Next::Item)
    }

    /// Refuses dates that may be in any zone beside times that are in a known one, unless they
    /// start together when both are read in UTC.
    fn check_zones(&self) -> Result<()> {
        let starts = self.sources.iter().zip(&self.heads).filter_map(|(a, b)| Some((a, b.start?)));
        let (adrift, fixed): (Vec<_>, Vec<_>) =
            starts.partition(|it| it.0.ordered.scale.is_adrift());
        let is_near = |start: f64| fixed.iter().any(|it| (it.1 - start).abs() < LEAST_OFFSET);
        match (adrift.first(), fixed.first()) {
            (Some((ours, _)), Some((theirs, _))) if !adrift.iter().any(|it| is_near(it.1)) => {
                let theirs = theirs.name();
                Err(Fault::new(format!("its dates have no zone to line them up with {theirs} by"))
                    .hint("name their zone, as in --time-zone Europe/Berlin or --time-zone UTC")
                    .in_file(ours.name()))
            }
            _ => Ok(()),
        }
    }

    /// Whether another source has much the same columns. Files with columns of their own
    /// are parts of one run, even if they share some too.
    fn is_alike(&self, index: usize, other: usize) -> bool {
        let (a, b) = (&self.heads[index].channels, &self.heads[other].channels);
        let overlap = || {
            let shared = a.iter().filter(|channel| b.binary_search(channel).is_ok()).count();
            shared == a.len().min(b.len()) && 2 * shared > a.len().max(b.len())
        };
        other != index && (a.is_empty() || b.is_empty() || overlap())
    }

    /// Of two sources with the same next entry, as overlapping exports have, the one that began later.
    fn copy_of(&self, index: usize) -> Option<usize> {
        let bits = |it: &crate::Sample| (it.channel, it.word, it.number.to_bits());
        let ours = &self.heads[index];
        let is_copy = |(other, theirs): &(usize, &Head)| {
            theirs.ready
                && theirs.start != ours.start
                && theirs.entry.stamp.seconds == ours.entry.stamp.seconds
                && theirs.entry.samples.iter().map(bits).eq(ours.entry.samples.iter().map(bits))
                && self.is_alike(index, *other)
        };
        let (other, theirs) = self.heads.iter().enumerate().find(is_copy)?;
        Some(if theirs.start > ours.start { other } else { index })
    }

    /// Refuses a source's next entry if a like source has been giving the same signal, unless that
    /// one ended just before, as a logger's files do.
    fn check_one_run(&mut self, index: usize, context: &Context) -> Result<()> {
        let ours = &self.heads[index];
        let gap = seconds(&ours.entry)
            - self.latest.replace(seconds(&ours.entry)).unwrap_or(seconds(&ours.entry));
        let usual = self.widest_gap.max(context.period.unwrap_or(0.0));
        self.widest_gap = self.widest_gap.max(gap);
        for sample in &ours.entry.samples {
            let giver = self.givers[sample.channel()].replace(index);
            let Some(other) = giver.filter(|&other| self.is_alike(index, other)) else { continue };
            let when = match &self.heads[other] {
                theirs if theirs.ready || theirs.start == ours.start => {
                    "over the same time".to_owned()
                }
                _ if usual > 0.0 && gap > MAX_BREAK * usual => {
                    format!("until {} s earlier", shown(gap))
                }
                _ => continue,
            };
            let (name, other) =
                (quoted(&context.channels.names()[sample.channel()]), self.sources[other].name());
            return Err(Fault::new(format!(
                "{other} gives {name} {when}, so these look like separate runs"
            ))
            .hint("pass --each to track each alone, or --merge if they are one run")
            .on(ours.entry.stamp.line)
            .in_file(self.sources[index].name()));
        }
        Ok(())
    }
}
