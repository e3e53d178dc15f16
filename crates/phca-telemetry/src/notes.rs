//! What a user should know about a log that can still be read. Each thing is said once.

use rustc_hash::FxHashSet;

use super::channels::{Channel, Channels};
use super::names::{listed, quoted};
use crate::error::printable;
use crate::model::{Signal, SignalId};

/// The most names that are remembered, so that an endless stream takes bounded memory.
const MAX_NAMES: usize = 10_000;

#[derive(Debug)]
pub(super) struct Notes {
    pub pending: Vec<String>,
    said: FxHashSet<String>,
    /// The channels that some column or record has named.
    pub found: Vec<bool>,
    /// Whether a bad cell or line has been passed over.
    pub has_skipped: bool,
}

impl Notes {
    pub fn new(channels: &Channels) -> Self {
        let found = vec![false; channels.names().len()];
        Self { pending: Vec::new(), said: FxHashSet::default(), found, has_skipped: false }
    }

    pub fn add(&mut self, note: impl AsRef<str>) {
        self.pending.push(printable(note.as_ref()));
    }

    /// True only the first time that it is asked about a topic.
    pub fn is_new(&mut self, topic: &str) -> bool {
        self.said.len() < MAX_NAMES && !self.said.contains(topic) && self.said.insert(topic.into())
    }

    pub fn once(&mut self, note: String) {
        if self.is_new(&note) {
            self.add(note);
        }
    }

    pub fn once_about(&mut self, topic: &str, note: impl FnOnce() -> String) {
        if self.is_new(topic) {
            self.add(note());
        }
    }

    /// The channel for a name in a record, where no header lists them.
    pub fn channel(&mut self, channels: &Channels, file: &str, name: &str) -> Option<Channel> {
        let channel = channels.find(name);
        match channel {
            Some(channel) => self.found[channel] = true,
            None if self.is_new(&quoted(name)) => self.skipped(file, &[name]),
            None => {}
        }
        channel
    }

    pub fn skipped(&mut self, file: &str, names: &[&str]) {
        if !names.is_empty() {
            self.add(format!("{file}: skipped, matching no signal: {}", listed(names, MAX_NAMES)));
        }
    }

    /// Whether some column feeds a signal.
    pub fn is_fed(&self, channels: &Channels, signal: SignalId) -> bool {
        let (own, sources) = &channels.inputs[signal];
        let derived = !sources.is_empty() && sources.iter().all(|&source| self.found[source]);
        derived || !sources.contains(own) && self.found[*own]
    }

    /// Names the signals that nothing in the log feeds.
    pub fn absent(&mut self, channels: &Channels, signals: &[Signal], file: &str) {
        let absent = (0..signals.len()).filter(|&signal| !self.is_fed(channels, signal));
        let names: Vec<_> = absent.map(|signal| &signals[signal].name).collect();
        if !names.is_empty() {
            let names = listed(&names, usize::MAX);
            self.add(format!("{file}: never read or sent, having no column: {names}"));
        }
    }
}
