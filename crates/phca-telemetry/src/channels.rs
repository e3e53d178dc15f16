//! The columns that a model reads, and what a cell of each may hold.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::fault::{Fallible, Fault};
use super::names::{Match, Names, listed, quoted};
use super::number::DecimalMark;
use super::record::tidy;
use crate::model::{Quantity, SignalId, TypeId, Value};
use crate::{ErrorKind, Model, Result, Row};

/// A named stream of samples that feeds one or more signals: an index into [`Channels::names`].
pub type Channel = usize;

/// What other programs write for no reading, in any case and perhaps in brackets. A value with such
/// a name comes first. The last line has the states of a PI historian.
const MISSING: &str = "nan|na|n/a|n.a.|n.a|n/d|n.d.|n.v.|nat|null|\\n|none|nil|undefined|missing|\
    unavailable|not available|unknown|no data|nodata|no_data|no value|blank|empty|.|?|*|***|\
    bad input|i/o timeout|comm fail|pt created|intf shut|scan off|calc failed|not connect";
/// What other programs write for 0 and 1, in any case.
const SWITCHED: [(&str, f64); 4] = [("off", 0.0), ("on", 1.0), ("no", 0.0), ("yes", 1.0)];

/// One number or name that a channel accepts. [`Channels`] makes them.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Sample {
    pub(super) channel: u32,
    /// An index into the channel's words, or `NUMBER`.
    pub(super) word: u32,
    pub(super) number: f64,
}

impl Sample {
    pub(super) const NUMBER: u32 = u32::MAX;

    /// The channel that it came in on.
    pub fn channel(self) -> Channel {
        self.channel as Channel
    }
}

/// A signal that takes a channel's samples as they are.
#[derive(Debug, Clone)]
pub(super) struct Reader {
    pub signal: SignalId,
    /// The signal's value for each of the channel's words, or `Row::EMPTY`.
    pub values: SmallVec<[Value; 8]>,
    pub takes_numbers: bool,
}

#[derive(Debug, Clone, Default)]
pub(super) struct Wiring {
    pub readers: SmallVec<[Reader; 1]>,
    /// Whether a derived signal reads it.
    pub derives: bool,
    /// The names of its readers' values.
    words: Arc<Names>,
    pub any_number: bool,
    zero_or_one: bool,
    /// The lowest of its readers' thresholds, or 0.
    pub least_threshold: f64,
}

/// A model's channels: one for each signal's name, and for each column that a `from` names.
#[derive(Debug, Clone)]
pub struct Channels {
    pub(super) names: Names,
    pub(super) wiring: Vec<Wiring>,
    /// For each signal, its own channel and those that its `from` reads.
    pub(super) inputs: Vec<(Channel, Vec<Channel>)>,
    /// By channel, whether some `from` names it as a column.
    pub(super) is_source: Vec<bool>,
}

impl Channels {
    /// Those of no model.
    pub(super) fn none() -> Self {
        Self {
            names: Names::default(),
            wiring: Vec::new(),
            inputs: Vec::new(),
            is_source: Vec::new(),
        }
    }

    pub(super) fn new(model: &Model) -> Self {
        let mut names = Names::default();
        let mut inputs: Vec<_> =
            model.signals.iter().map(|signal| (names.add(&signal.name), Vec::new())).collect();
        for (signal, (_, sources)) in model.signals.iter().zip(&mut inputs) {
            if let Some(source) = &signal.sampling.source {
                source.walk(&mut |inner| {
                    if let Quantity::Column(name) = inner {
                        sources.push(names.add(name));
                    }
                });
            }
        }
        let mut expected = Vec::new();
        for density in model.signals.iter().flat_map(|signal| signal.densities()) {
            for quantity in [&density.center, &density.spread] {
                quantity.walk(&mut |inner| {
                    if let Quantity::Column(name) = inner {
                        expected.push(names.add(name));
                    }
                });
            }
        }
        let mut wiring = vec![Wiring::default(); names.list.len()];
        expected.into_iter().for_each(|column| wiring[column].derives = true);
        let mut is_source = vec![false; wiring.len()];
        inputs.iter().flat_map(|(_, sources)| sources).for_each(|&used| is_source[used] = true);
        for (signal, (own, sources)) in inputs.iter().enumerate() {
            let reader = |takes_numbers| Reader { signal, values: SmallVec::new(), takes_numbers };
            match &model.signals[signal].sampling.source {
                _ if model.signals[signal].is_numeric() => {
                    sources.iter().chain([own]).for_each(|&used| wiring[used].derives = true);
                }
                None => wiring[*own].readers.push(reader(true)),
                Some(Quantity::Column(_)) => {
                    wiring[sources[0]].readers.push(reader(true));
                    if !is_source[*own] {
                        wiring[*own].readers.push(reader(true));
                    }
                }
                Some(_) => {
                    sources.iter().for_each(|&source| wiring[source].derives = true);
                    // Numbers under its name may be the raw ones that it is derived from.
                    wiring[*own].readers.push(reader(!is_source[*own]));
                }
            }
        }
        let mut shared = FxHashMap::default();
        wiring.iter_mut().for_each(|wiring| wiring.learn_words(model, &mut shared));
        Self { names, wiring, inputs, is_source }
    }

    /// Every channel's name.
    pub fn names(&self) -> &[String] {
        &self.names.list
    }

    /// The first few names, for a message. Those of probes are no user's.
    pub(super) fn listed(&self) -> String {
        let names: Vec<_> = self.names().iter().filter(|name| !name.starts_with('\0')).collect();
        if names.is_empty() { "nothing".to_owned() } else { listed(&names, 8) }
    }

    /// The channel with this name, else the only one that differs from it in case alone.
    pub fn find(&self, name: &str) -> Option<Channel> {
        self.names.find(name).index()
    }

    /// A sample from a cell's text, or `None` if the text means no reading.
    pub fn text(&self, channel: Channel, text: &str) -> Result<Option<Sample>> {
        self.check(channel)?;
        Ok(self.cell(channel, text.as_bytes(), &mut DecimalMark::Unknown)?)
    }

    /// A sample from a number, or `None` for NaN.
    pub fn number(&self, channel: Channel, number: f64) -> Result<Option<Sample>> {
        self.check(channel)?;
        Ok(self.numeric(channel, number)?)
    }

    #[inline]
    pub(super) fn numeric(&self, channel: Channel, number: f64) -> Fallible<Option<Sample>> {
        match self.accept(channel, number) {
            None if !number.is_nan() => {
                self.cell(channel, number.to_string().as_bytes(), &mut DecimalMark::Unknown)
            }
            sample => Ok(sample),
        }
    }

    /// The value of that name if there is one, else 0 or 1.
    pub(super) fn truth(&self, channel: Channel, truth: bool) -> Fallible<Option<Sample>> {
        let name: &[u8] = if truth { b"true" } else { b"false" };
        match self.plain(channel, name, DecimalMark::Unknown).or(self.accept(channel, truth.into()))
        {
            None => self.cell(channel, name, &mut DecimalMark::Unknown),
            sample => Ok(sample),
        }
    }

    /// Whether a channel takes numbers, and has no value with this name.
    pub(super) fn takes_any_number(&self, channel: Channel, text: &str) -> bool {
        let wiring = &self.wiring[channel];
        wiring.any_number && wiring.words.exact(text.as_bytes()).is_none()
    }

    fn check(&self, channel: Channel) -> Result<()> {
        let missing = || ErrorKind::Usage.error(format!("the model has no channel {channel}"));
        self.wiring.get(channel).map(|_| ()).ok_or_else(missing)
    }

    #[inline]
    pub(super) fn accept(&self, channel: Channel, number: f64) -> Option<Sample> {
        let wiring = &self.wiring[channel];
        let fits = wiring.any_number || (wiring.zero_or_one && (number == 0.0 || number == 1.0));
        let sample = Sample { channel: channel as u32, word: Sample::NUMBER, number };
        (fits && !number.is_nan()).then_some(sample)
    }

    /// The sample in a cell that is written just as the model would write it.
    #[inline]
    pub(super) fn plain(&self, channel: Channel, cell: &[u8], mark: DecimalMark) -> Option<Sample> {
        let wiring = &self.wiring[channel];
        if (wiring.any_number || wiring.zero_or_one) && *cell.first()? <= b'9' {
            return self.accept(channel, mark.plain(cell)?);
        }
        wiring.words.exact(cell).map(|word| wiring.word(channel, word))
    }

    /// The sample in any cell.
    #[inline]
    pub(super) fn cell(
        &self,
        channel: Channel,
        cell: &[u8],
        mark: &mut DecimalMark,
    ) -> Fallible<Option<Sample>> {
        match self.plain(channel, cell, *mark) {
            Some(sample) => Ok(Some(sample)),
            None => self.untidy(channel, cell, mark),
        }
    }

    fn untidy(
        &self,
        channel: Channel,
        cell: &[u8],
        mark: &mut DecimalMark,
    ) -> Fallible<Option<Sample>> {
        let (wiring, text) = (&self.wiring[channel], tidy(cell));
        // A leading apostrophe keeps a spreadsheet from taking a name for a formula.
        let found = wiring.words.find(text.strip_prefix('\'').unwrap_or(&text));
        if let Some(word) = found.index() {
            return Ok(Some(wiring.word(channel, word)));
        }
        if found == Match::None {
            if is_missing(&text) {
                return Ok(None);
            }
            let switched = SWITCHED.iter().find(|(word, _)| text.eq_ignore_ascii_case(word));
            if let Some(&(_, number)) = switched.filter(|_| wiring.zero_or_one) {
                return Ok(self.accept(channel, number));
            }
            if let Some(number) = mark.parse(&text)? {
                let sample = self.accept(channel, number);
                if sample.is_some() || number.is_nan() {
                    return Ok(sample);
                }
            }
        }
        Err(Fault::new(self.refusal(channel, &text, found)))
    }

    fn refusal(&self, channel: Channel, text: &str, found: Match) -> String {
        let wiring = &self.wiring[channel];
        let (shown, name) = (quoted(text), quoted(&self.names.list[channel]));
        let values = listed(&wiring.words.list, 12);
        let number = if wiring.any_number { "a number or " } else { "" };
        match wiring.words.nearest(text) {
            None => format!("{shown} is not a number, which {name} needs"),
            Some(_) if found == Match::Ambiguous => {
                format!("{shown} is ambiguous: but for case, it is several of {name}'s {values}")
            }
            Some(_) if !wiring.any_number && text.parse::<f64>().is_ok() => format!(
                "{shown} is not a value of {name}, which has no `bands` and is one of {values}"
            ),
            Some(nearest) => format!(
                "{shown} is not {number}a value of {name}; did you mean {}? The values are {values}",
                quoted(nearest)
            ),
        }
    }
}

pub(super) fn is_missing(text: &str) -> bool {
    let inside = text.strip_prefix(['(', '[', '<']).and_then(|it| it.strip_suffix([')', ']', '>']));
    let (word, unsigned) = (inside.unwrap_or(text), text.trim_start_matches('-'));
    // A spreadsheet's errors, such as `#DIV/0!`, are in capitals in every language.
    let is_error = text.strip_prefix('#').is_some_and(|name| {
        name.starts_with(char::is_uppercase) && !name.contains(char::is_lowercase)
    });
    word.chars().all(|mark| matches!(mark, '-' | '\u{2013}' | '\u{2014}'))
        || MISSING.split('|').any(|known| word.eq_ignore_ascii_case(known))
        || is_error
        || text == "Bad"
        || ["1.#IND", "1.#QNAN", "nan(", "NaN ", "Err:"].iter().any(|it| unsigned.starts_with(it))
}

impl Wiring {
    /// Channels of the same types share their words, which keeps those in the cache.
    fn learn_words(&mut self, model: &Model, shared: &mut FxHashMap<Vec<TypeId>, Arc<Names>>) {
        let type_of =
            |reader: &Reader| model.variables[model.signals[reader.signal].variable].type_id;
        let types: Vec<_> = self.readers.iter().map(type_of).collect();
        let words = shared.entry(types).or_insert_with_key(|types| {
            let mut words = Names::default();
            for value in types.iter().flat_map(|&type_id| &model.types[type_id].values) {
                words.add(value);
            }
            Arc::new(words)
        });
        self.words = Arc::clone(words);
        self.any_number = self.derives;
        for reader in &mut self.readers {
            let signal = &model.signals[reader.signal];
            let values = model.values(signal.variable);
            reader.values = SmallVec::from_elem(Row::EMPTY, words.list.len());
            for (value, name) in values.iter().enumerate() {
                if let Some(word) = words.exact(name.as_bytes()) {
                    reader.values[word] = value as Value;
                }
            }
            let (banded, boolean) =
                (!signal.sampling.bands.is_empty(), values == ["false", "true"]);
            let thresholds = signal.sampling.bands.iter().copied();
            self.least_threshold = thresholds.fold(self.least_threshold, f64::min);
            reader.takes_numbers &= banded || boolean;
            self.any_number |= reader.takes_numbers && banded;
            self.zero_or_one |= reader.takes_numbers && boolean;
        }
    }

    #[inline]
    fn word(&self, channel: Channel, word: usize) -> Sample {
        Sample { channel: channel as u32, word: word as u32, number: f64::NAN }
    }
}
