//! Samples at any rate to rows, one a step.

use serde::{Deserialize, Serialize};

use super::DEFAULT_MAX_GAP;
use super::channels::{Channels, Sample};
use super::clock::{Clock, Place, microseconds};
use super::derived::Label;
use super::fault::Fallible;
use super::saved;
use super::signals::{Filling, Freshness, Signals};
use crate::model::SignalId;
use crate::{ErrorKind, Model, Result, Row};

/// Turns numbers and names into a model's rows. It does no I/O and reads no clock.
///
/// Make samples with [`Sampler::channels`]. Then either give a whole step to [`Sampler::row`],
/// or give stamped samples to [`Sampler::push`] and take finished steps from [`Sampler::pop`].
///
/// ```
/// # mod phca { pub use {phca_language::*, phca_model::*, phca_telemetry as telemetry}; }
/// let text = "type Level = low | high; observe volts: Level bands [11.5];";
/// let model = phca::language::parse("battery.phca", text)?;
/// let (mut sampler, mut row) = (phca::telemetry::Sampler::new(&model), phca::Row::new(&model));
/// let volts = sampler.channels().find("volts").unwrap();
/// let sample = sampler.channels().number(volts, 12.6)?;
/// sampler.row(sample.as_slice(), &mut row);
/// assert_eq!(row.get(0), Some(1)); // high
/// # Ok::<(), phca::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct Sampler {
    pub(super) signals: Signals,
    pub(super) state: State,
    max_gap: u64,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct State {
    pub filling: Filling,
    clock: Clock,
    is_open: bool,
    finishing: bool,
    /// The time and place of the samples in `waiting`.
    arrival: Option<(i64, Place)>,
    waiting: Vec<Sample>,
    /// The commands in the open step, and when the first was sent.
    sent: Vec<SignalId>,
    sent_at: Option<i64>,
    /// The readings since that command. They may show the command's effect, so they
    /// belong to the next step.
    deferred: Vec<Option<Sample>>,
}

impl Sampler {
    /// Starts before the first sample.
    pub fn new(model: &Model) -> Self {
        let (signals, filling) = Signals::new(model);
        let state = State {
            filling,
            clock: Clock::new(model.period),
            is_open: false,
            finishing: false,
            arrival: None,
            waiting: Vec::new(),
            sent: Vec::new(),
            sent_at: None,
            deferred: Vec::new(),
        };
        Self { signals, state, max_gap: DEFAULT_MAX_GAP }
    }

    /// Sets the most steps that may pass with no sample.
    pub fn set_max_gap(&mut self, steps: u64) {
        self.max_gap = steps;
    }

    /// The model's channels, which make its samples.
    pub fn channels(&self) -> &Channels {
        &self.signals.channels
    }

    /// Makes the next row from all of one step's samples.
    pub fn row(&mut self, samples: &[Sample], row: &mut Row) {
        for &sample in samples {
            self.signals.take(&mut self.state.filling, sample);
        }
        self.signals.close(&mut self.state.filling, row);
    }

    /// Takes samples stamped with one time. Call [`Sampler::pop`] until it gives `None` before
    /// the next push. A refused time changes nothing.
    pub fn push(&mut self, seconds: f64, samples: &[Sample]) -> Result<()> {
        if self.state.arrival.is_some() {
            return Err(
                ErrorKind::Usage.error("finished rows must be taken before more samples are given")
            );
        }
        let (time, place) = self.place(seconds)?;
        self.arrive(time, place, samples);
        Ok(())
    }

    #[inline]
    pub(super) fn place(&self, seconds: f64) -> Fallible<(i64, Place)> {
        let time = microseconds(seconds)?;
        Ok((time, self.state.clock.place(time, self.max_gap)?))
    }

    pub(super) fn arrive(&mut self, time: i64, place: Place, samples: &[Sample]) {
        let state = &mut self.state;
        if !state.clock.has_started() {
            state.clock.restart(time);
        }
        (state.arrival, state.finishing) = (Some((time, place)), false);
        state.waiting.clear();
        state.waiting.extend_from_slice(samples);
    }

    /// Says that no more samples will come, so that [`Sampler::pop`] gives the open step too.
    pub fn finish(&mut self) {
        self.state.finishing = true;
    }

    /// Writes the next finished step's row, and returns that step's time in seconds.
    #[inline]
    pub fn pop(&mut self, row: &mut Row) -> Option<f64> {
        if self.state.arrival.is_some() || self.state.finishing { self.advance(row) } else { None }
    }

    /// The open step's time.
    pub(super) fn now(&self) -> f64 {
        self.state.clock.now()
    }

    /// Whether it has samples that are in no row yet.
    pub(super) fn is_open(&self) -> bool {
        self.state.is_open || self.state.arrival.is_some()
    }

    /// After [`Sampler::finish`], gives one more step, which has no samples.
    pub(super) fn pass(&mut self, row: &mut Row) -> Option<f64> {
        self.state.is_open = true;
        self.pop(row)
    }

    fn advance(&mut self, row: &mut Row) -> Option<f64> {
        // Most calls only take in samples, and that needs no time.
        if let Some((time, place @ (Place::Ahead(0) | Place::Behind(_)))) = self.state.arrival
            && !self.repeats_a_command()
        {
            self.absorb(time, place);
            return self.pop(row);
        }
        let now = self.state.clock.now();
        if let Some((time, place)) = self.state.arrival {
            let next = match place {
                Place::Restart => {
                    self.state.clock.restart(time);
                    Place::Ahead(0)
                }
                Place::Ahead(steps @ 1..) => {
                    self.state.clock.advance(time);
                    Place::Ahead(steps - 1)
                }
                // A step has one cell for a command, so a second one needs an extra step.
                _ => place,
            };
            self.state.arrival = Some((time, next));
        } else if self.state.finishing && self.state.is_open {
            self.state.clock.advance(microseconds(now).unwrap_or(0));
        } else {
            return None;
        }
        self.close(row);
        Some(now)
    }

    fn repeats_a_command(&self) -> bool {
        let State { filling, sent, waiting, .. } = &self.state;
        let repeats = |&sample| self.signals.commands(filling, sample).any(|id| sent.contains(&id));
        !sent.is_empty() && waiting.iter().any(repeats)
    }

    fn absorb(&mut self, time: i64, place: Place) {
        let Self { signals, state, .. } = self;
        let after_command = state.sent_at.is_some_and(|sent_at| sent_at < time);
        for &sample in &state.waiting {
            if signals.carries_commands(sample.channel()) {
                let before = state.sent.len();
                state.sent.extend(signals.commands(&state.filling, sample));
                if state.sent.len() > before {
                    state.sent_at.get_or_insert(time);
                }
                // A default that follows a command in its step must not wipe it out.
                let readers = &signals.channels.wiring[sample.channel()].readers;
                if state.sent.len() > before
                    || readers.iter().all(|r| !state.sent.contains(&r.signal))
                {
                    signals.take(&mut state.filling, sample);
                }
            } else if let Place::Behind(steps) = place {
                let steps = steps.min(state.filling.step);
                signals.take_late(&mut state.filling, sample, steps);
            } else if after_command {
                state.deferred.push(Some(sample));
            } else {
                signals.take(&mut state.filling, sample);
            }
        }
        (state.arrival, state.is_open) = (None, true);
    }

    fn close(&mut self, row: &mut Row) {
        let Self { signals, state, .. } = self;
        signals.close(&mut state.filling, row);
        state.sent.clear();
        (state.sent_at, state.is_open) = (None, !state.deferred.is_empty());
        for sample in state.deferred.drain(..).flatten() {
            signals.take(&mut state.filling, sample);
        }
    }

    /// Where a signal's cell in the last row came from, or `None` if there is no such signal.
    pub fn freshness(&self, signal: SignalId) -> Option<Freshness> {
        (signal < self.signals.list.len())
            .then(|| self.signals.freshness(&self.state.filling, signal))
    }

    /// All that is needed to go on later with the same rows.
    pub fn save(&self) -> Vec<u8> {
        saved::write(&Saved {
            state: self.state.clone(),
            channels: Some(self.channels().names().to_vec()),
            formulas: Some(self.signals.formulas.labels()),
        })
    }

    /// Goes on from what [`Sampler::save`] gave for the same model, whose numbers may have changed.
    pub fn resume(&mut self, saved: &[u8]) -> Result<()> {
        let other = || ErrorKind::Saved.error("the saved sampler is not this model's");
        let Saved { mut state, channels, formulas } =
            saved::read::<_, saved::format1::Sampler>(saved).ok_or_else(other)?;
        // A log is recognised by digests of its samples, which go by their channels' places.
        if channels.is_some_and(|names| names != self.channels().names()) {
            let cause = "the state was saved with other signals, or with these in another order";
            return Err(ErrorKind::Saved.error(cause));
        }
        let history = self.signals.formulas.adopt(&state.filling.history, formulas.as_deref());
        state.filling.history = history.ok_or_else(other)?;
        if !state.filling.is_like(&self.state.filling)
            || state.clock.period != self.state.clock.period
        {
            return Err(other());
        }
        self.state = state;
        Ok(())
    }
}

/// A state, with what its places stand for. Format 1 did not record that.
#[derive(Serialize, Deserialize)]
struct Saved {
    state: State,
    channels: Option<Vec<String>>,
    formulas: Option<Vec<Label>>,
}
