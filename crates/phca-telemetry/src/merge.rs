//! Several sources to one stream of entries, in order of time.

use super::entry::{Context, Entry};
use super::source::OpenSource;
use crate::{ErrorKind, Place, Result};

pub(super) struct Merge<'a> {
    pub sources: Vec<OpenSource<'a>>,
    /// Each source's next entry. That of the source last taken from is read only when needed.
    heads: Vec<Head>,
    /// With `sort`, every entry left, last first.
    sorted: Option<Vec<Entry>>,
}

#[derive(Default)]
struct Head {
    entry: Entry,
    ready: bool,
    ended: bool,
}

fn seconds(entry: &Entry) -> f64 {
    entry.stamp.seconds.unwrap_or(0.0)
}

impl<'a> Merge<'a> {
    pub fn new(sources: Vec<OpenSource<'a>>) -> Self {
        Self { heads: sources.iter().map(|_| Head::default()).collect(), sources, sorted: None }
    }

    /// Reads the next entry. False at the end.
    #[inline]
    pub fn read(&mut self, entry: &mut Entry, context: &mut Context) -> Result<bool> {
        match &mut self.sources[..] {
            _ if context.options.sort => self.next_sorted(entry, context),
            [only] => only.read(entry, context),
            _ => self.earliest(entry, context),
        }
    }

    fn next_sorted(&mut self, entry: &mut Entry, context: &mut Context) -> Result<bool> {
        if self.sorted.is_none() {
            let mut all = Vec::new();
            while self.earliest(entry, context)? {
                entry.samples.shrink_to_fit();
                all.push(std::mem::take(entry));
            }
            all.sort_by(|a, b| seconds(a).total_cmp(&seconds(b)));
            all.reverse();
            self.sorted = Some(all);
        }
        Ok(self.sorted.as_mut().and_then(Vec::pop).map(|next| *entry = next).is_some())
    }

    fn earliest(&mut self, entry: &mut Entry, context: &mut Context) -> Result<bool> {
        for (index, (source, head)) in self.sources.iter_mut().zip(&mut self.heads).enumerate() {
            if !head.ready && !head.ended {
                head.ready = source.read(&mut head.entry, context)?;
                (head.ended, head.entry.stamp.source) = (!head.ready, index);
                if head.ready && head.entry.stamp.seconds.is_none() {
                    return Err(ErrorKind::Log
                        .error("there is no time to put this row in order by")
                        .at(Place::line(&source.name, head.entry.stamp.line))
                        .with_hint("name its column with --time-column"));
                }
            }
        }
        let ready = self.heads.iter_mut().filter(|head| head.ready);
        let Some(head) = ready.min_by(|a, b| seconds(&a.entry).total_cmp(&seconds(&b.entry)))
        else {
            return Ok(false);
        };
        std::mem::swap(entry, &mut head.entry);
        head.ready = false;
        Ok(true)
    }
}
