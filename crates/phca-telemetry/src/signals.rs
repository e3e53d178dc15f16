//! The samples of one step to its row: bands, derived signals and held values.

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::bands;
use super::channels::{Channels, Reader, Sample, Wiring};
use super::derived::{Formulas, History};
use crate::model::{Hold, Quantity, Sampling, Scale, Signal, SignalId, SignalKind, Value};
use crate::{Model, Row};

/// Where a signal's cell in the last row came from.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Freshness {
    /// No sample has given it a value yet.
    NeverSeen,
    /// A sample in that step.
    Fresh,
    /// An earlier sample that has not expired.
    Held,
    /// Its last sample has expired.
    Stale,
}

/// How a model's signals are filled.
#[derive(Debug, Clone)]
pub(super) struct Signals {
    pub list: Vec<Signal>,
    pub channels: Channels,
    pub formulas: Formulas,
    /// Each derived signal, with its node among the formulas.
    derived: Vec<(SignalId, usize)>,
    held: Vec<(SignalId, Hold)>,
    numeric: Vec<Numeric>,
    period: f64,
    /// By channel.
    routes: Vec<Route>,
}

/// What a channel's samples need, worked out once.
#[derive(Debug, Clone)]
enum Route {
    /// A number goes to this reading alone, as the count of these thresholds that it has reached.
    Bands(SignalId, SmallVec<[f64; 2]>),
    Commands,
    Other,
}

impl Route {
    fn of(wiring: &Wiring, signals: &[Signal]) -> Self {
        let is_command =
            |it: &Reader| matches!(signals[it.signal].kind, SignalKind::Command { .. });
        let is_plain = |it: &Sampling| {
            (1..8).contains(&it.bands.len()) && it.band_values.is_empty() && it.hysteresis == 0.0
        };
        match wiring.readers[..] {
            _ if wiring.readers.iter().any(is_command) => Self::Commands,
            [Reader { signal, takes_numbers: true, .. }]
                if !wiring.derives && is_plain(&signals[signal].sampling) =>
            {
                Self::Bands(signal, signals[signal].sampling.bands[..].into())
            }
            _ => Self::Other,
        }
    }
}

/// A numeric reading, with its nodes among the formulas.
#[derive(Debug, Clone)]
struct Numeric {
    scale: Scale,
    number: usize,
    /// By case, its center and spread.
    expected: Vec<[usize; 2]>,
}

/// The step being filled, and what earlier ones left.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Filling {
    pub step: u64,
    row: Row,
    tracks: Vec<Track>,
    /// The latest number on each channel that is derived from, and its step.
    numbers: Vec<(f64, u64)>,
    pub history: History,
    /// Held signals that have just expired for the first time.
    pub expired: Vec<SignalId>,
}

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
struct Track {
    /// One past the step of its latest value, or 0 if it has had none.
    seen: u64,
    band: Option<u32>,
    value: Value,
    has_expired: bool,
}

impl Signals {
    pub fn new(model: &Model) -> (Self, Filling) {
        let channels = Channels::new(model);
        let (mut formulas, mut derived, mut held) = (Formulas::default(), Vec::new(), Vec::new());
        let mut numbers = Vec::new();
        for (id, signal @ Signal { sampling, .. }) in model.signals.iter().enumerate() {
            if signal.is_numeric() {
                numbers.push(formulas.add_signal(id, signal, &channels));
                continue;
            }
            let mut hold = sampling.hold;
            if let Some(source) = &sampling.source
                && !matches!(source, Quantity::Column(_))
            {
                derived.push((id, formulas.add(source, hold, &channels)));
                // Its columns are held instead, so it goes stale as soon as one of them does.
                hold = hold.map(|hold| Hold { steps: Some(0), ..hold });
            }
            held.extend(hold.map(|hold| (id, hold)));
        }
        let numeric = |(scale, number): (Scale, usize)| {
            let signal = &model.signals[scale.signal];
            let mut add = |quantity| formulas.add(quantity, signal.sampling.hold, &channels);
            let expected = signal.densities().iter().map(|it| [add(&it.center), add(&it.spread)]);
            Numeric { expected: expected.collect(), scale, number }
        };
        let numeric = Scale::all(model).into_iter().zip(numbers).map(numeric).collect();
        formulas.watch(channels.wiring.len());
        let filling = Filling {
            step: 0,
            row: Row::new(model),
            tracks: vec![Track::default(); model.signals.len()],
            numbers: vec![(f64::NAN, 0); channels.wiring.len()],
            history: formulas.history(),
            expired: Vec::new(),
        };
        let (list, period) = (model.signals.clone(), model.period.unwrap_or(1.0));
        let routes = channels.wiring.iter().map(|wiring| Route::of(wiring, &list)).collect();
        (Self { list, channels, formulas, derived, held, numeric, period, routes }, filling)
    }

    #[inline(always)]
    fn value(&self, reader: &Reader, sample: Sample, band: &mut Option<u32>) -> Value {
        match reader.values.get(sample.word as usize) {
            Some(&value) => value,
            None if !reader.takes_numbers => Row::EMPTY,
            None => bands::value(&self.list[reader.signal].sampling, sample.number, band),
        }
    }

    /// Puts a sample in the open step, in place of any earlier one.
    #[inline(always)]
    pub fn take(&self, filling: &mut Filling, sample: Sample) {
        match &self.routes[sample.channel()] {
            Route::Bands(signal, bands) if sample.word == Sample::NUMBER => {
                let reached = |band, &threshold| band + Value::from(threshold <= sample.number);
                filling.set(*signal, bands.iter().fold(0, reached));
            }
            _ => self.take_any(filling, sample),
        }
    }

    #[inline]
    fn take_any(&self, filling: &mut Filling, sample: Sample) {
        let wiring = &self.channels.wiring[sample.channel()];
        if wiring.derives {
            let Filling { numbers, history, step, .. } = filling;
            if matches!(numbers[sample.channel()], (last, at) if at == *step && !last.is_nan()) {
                self.formulas.before_renewal(history, sample.channel(), numbers, *step);
            }
            filling.numbers[sample.channel()] = (sample.number, filling.step);
        }
        for reader in &wiring.readers {
            let value = self.value(reader, sample, &mut filling.tracks[reader.signal].band);
            filling.set(reader.signal, value);
        }
    }

    /// Takes a reading that belongs `behind` steps ago, if it is still the newest and is held.
    pub fn take_late(&self, filling: &mut Filling, sample: Sample, behind: u64) {
        let (wiring, step) = (&self.channels.wiring[sample.channel()], filling.step - behind);
        if wiring.derives && filling.numbers[sample.channel()].1 <= step {
            filling.numbers[sample.channel()] = (sample.number, step);
        }
        for reader in &wiring.readers {
            let track = &mut filling.tracks[reader.signal];
            if track.seen <= step + 1 && self.list[reader.signal].sampling.hold.is_some() {
                let value = self.value(reader, sample, &mut track.band);
                if value != Row::EMPTY {
                    (track.value, track.seen) = (value, step + 1);
                }
            }
        }
    }

    /// Whether a channel feeds a command.
    #[inline]
    pub fn carries_commands(&self, channel: usize) -> bool {
        matches!(self.routes[channel], Route::Commands)
    }

    /// The commands that a sample sends. A default is none, nor is a held value sent again.
    pub fn commands<'a>(
        &'a self,
        filling: &'a Filling,
        sample: Sample,
    ) -> impl Iterator<Item = SignalId> + 'a {
        let sends = move |reader: &&Reader| {
            let (signal, track) = (&self.list[reader.signal], filling.tracks[reader.signal]);
            let SignalKind::Command { default } = signal.kind else { return false };
            let stands = signal.sampling.hold.is_some_and(|hold| track.lasts(hold, filling.step));
            let value = self.value(reader, sample, &mut { track.band });
            value != Row::EMPTY && value != if stands { track.value } else { default }
        };
        let readers = &self.channels.wiring[sample.channel()].readers;
        readers.iter().filter(sends).map(|reader| reader.signal)
    }

    /// Ends the open step, writes its row and opens the next.
    pub fn close(&mut self, filling: &mut Filling, row: &mut Row) {
        self.formulas.step(&mut filling.history, &filling.numbers, filling.step, self.period);
        for &(signal, node) in &self.derived {
            let number = filling.history.numbers[node];
            if !number.is_nan() {
                let band = &mut filling.tracks[signal].band;
                let value = bands::value(&self.list[signal].sampling, number, band);
                filling.set(signal, value);
            }
        }
        for Numeric { scale, number, expected } in &mut self.numeric {
            let numbers = &filling.history.numbers;
            scale
                .weigh(&mut filling.row, numbers[*number], |at| expected[at].map(|it| numbers[it]));
            if !numbers[*number].is_nan() {
                filling.tracks[scale.signal].seen = filling.step + 1;
            }
        }
        for &(signal, hold) in &self.held {
            let track = &mut filling.tracks[signal];
            if track.lasts(hold, filling.step) {
                filling.row.set(signal, Some(track.value));
            } else if track.seen > 0 {
                filling.row.set(signal, hold.stale);
                if !std::mem::replace(&mut track.has_expired, true) {
                    filling.expired.push(signal);
                }
            }
        }
        if !row.has_room_of(&filling.row) {
            row.clone_from(&filling.row);
        }
        std::mem::swap(row, &mut filling.row);
        filling.row.clear();
        filling.step += 1;
    }

    pub fn freshness(&self, filling: &Filling, signal: SignalId) -> Freshness {
        let (track, last_step) = (filling.tracks[signal], filling.step.saturating_sub(1));
        let hold = self.held.binary_search_by_key(&signal, |&(held, _)| held);
        match hold.map(|index| self.held[index].1) {
            _ if track.seen == 0 => Freshness::NeverSeen,
            _ if track.seen > last_step => Freshness::Fresh,
            Ok(hold) if track.lasts(hold, last_step) => Freshness::Held,
            _ => Freshness::Stale,
        }
    }
}

impl Filling {
    #[inline(always)]
    fn set(&mut self, signal: SignalId, value: Value) {
        if value != Row::EMPTY {
            self.row.set(signal, Some(value));
            let track = &mut self.tracks[signal];
            (track.value, track.seen) = (value, self.step + 1);
        }
    }

    /// Whether it has the shape of `other`, as one saved for the same model does.
    pub fn is_like(&self, other: &Self) -> bool {
        let shape = |f: &Self| (f.tracks.len(), f.numbers.len(), f.history.numbers.len());
        shape(self) == shape(other) && self.row.has_room_of(&other.row)
    }
}

impl Track {
    fn lasts(self, hold: Hold, step: u64) -> bool {
        self.seen > 0
            && hold.steps.is_none_or(|steps| (step + 1).saturating_sub(self.seen) <= steps)
    }
}
