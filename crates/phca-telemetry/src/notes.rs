//! What a user should know about a log that can still be read. Each thing is said once.

use rustc_hash::FxHashSet;

use super::channels::{Channel, Channels};
use super::names::{listed, quoted};
use crate::error::printable;
use crate::model::{Operator, Quantity, Signal};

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

    /// By signal, whether the log has the columns that it needs.
    pub fn fed(&self, channels: &Channels, signals: &[Signal]) -> Vec<bool> {
        let mut fed = Vec::with_capacity(signals.len());
        for (signal, (own, sources)) in signals.iter().zip(&channels.inputs) {
            let source = signal.sampling.source.as_ref();
            let derived = source.is_some_and(|source| self.has_columns(channels, &fed, source));
            fed.push(derived || !sources.contains(own) && self.found[*own]);
        }
        let has_columns = |signal: &Signal| {
            let mut expected = signal.densities().iter().flat_map(|it| [&it.center, &it.spread]);
            expected.all(|quantity| self.has_columns(channels, &fed, quantity))
        };
        signals.iter().zip(&fed).map(|(signal, &own)| own && has_columns(signal)).collect()
    }

    fn has_columns(&self, channels: &Channels, fed: &[bool], quantity: &Quantity) -> bool {
        let has = |operand| self.has_columns(channels, fed, operand);
        match quantity {
            Quantity::Column(name) => channels.find(name).is_some_and(|it| self.found[it]),
            Quantity::Signal(signal) => fed[*signal],
            Quantity::Binary(Operator::Coalesce, pair) => pair.iter().any(has),
            _ => quantity.operands().iter().all(has),
        }
    }

    /// Names the signals that nothing in the log feeds.
    pub fn absent(&mut self, channels: &Channels, signals: &[Signal], file: &str) {
        let fed = self.fed(channels, signals);
        let absent =
            (0..signals.len()).filter(|&signal| !fed[signal] && !signals[signal].is_probe());
        let names: Vec<_> = absent.map(|signal| &signals[signal].name).collect();
        if !names.is_empty() {
            let names = listed(&names, usize::MAX);
            self.add(format!("{file}: never read or sent, having no column: {names}"));
        }
    }
}
