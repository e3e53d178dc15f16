//! Which step a time belongs to. Times are whole microseconds, so rounding cannot move a sample.

use serde::{Deserialize, Serialize};

use super::fault::{Fallible, Fault};

/// How many steps behind a sample may be. One further back means that the clock was reset.
pub(super) const MAX_LATENESS: i64 = 10;

/// Where a time falls, seen from the open step.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Place {
    /// This many steps on: 0 is the open step itself.
    Ahead(u64),
    /// This many steps back.
    Behind(u64),
    /// In a new step, from which steps are counted afresh.
    Restart,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Clock {
    pub period: Option<f64>,
    /// The time of tick 0. Without a period, that of the open step.
    origin: Option<i64>,
    /// The open step's number of periods from the origin.
    tick: i64,
}

/// As `round`, which is a call on processors that cannot be assumed to have an instruction for it.
#[inline]
pub(super) fn rounded(number: f64) -> i64 {
    (number + 0.5f64.next_down().copysign(number)) as i64
}

#[inline]
pub(super) fn microseconds(seconds: f64) -> Fallible<i64> {
    if seconds.abs() < 1e12 {
        Ok(rounded(seconds * 1e6))
    } else {
        Err(Fault::new(format!("the time {seconds:e} s is out of range"))
            .hint("is --time-unit needed?"))
    }
}

impl Clock {
    pub fn new(period: Option<f64>) -> Self {
        Self { period, origin: None, tick: 0 }
    }

    pub fn has_started(&self) -> bool {
        self.origin.is_some()
    }

    pub fn restart(&mut self, time: i64) {
        (self.origin, self.tick) = (Some(time), 0);
    }

    /// Opens the next step, on the way to `time`.
    pub fn advance(&mut self, time: i64) {
        match self.period {
            Some(_) => self.tick += 1,
            None => self.restart(time),
        }
    }

    /// The open step's time, in seconds.
    pub fn now(&self) -> f64 {
        let elapsed = self.tick as f64 * self.period.unwrap_or(0.0) * 1e6;
        (self.origin.unwrap_or(0) as f64 + rounded(elapsed) as f64) / 1e6
    }

    #[inline]
    pub fn place(&self, time: i64, max_gap: u64) -> Fallible<Place> {
        let elapsed = time - self.origin.unwrap_or(time);
        let steps = match self.period {
            // The nearest tick, so that jitter on a sample at the model's own rate is harmless.
            Some(period) => {
                let ticks = (elapsed as f64 + 0.25) / (period * 1e6) + 0.5;
                let tick = if ticks < 0.0 { ticks.floor() as i64 } else { ticks as i64 };
                tick.saturating_sub(self.tick)
            }
            None if elapsed < 0 => i64::MIN,
            None => elapsed.signum(),
        };
        let jump = || ((time as f64 - self.now() * 1e6).round() / 1e6).abs();
        if steps < -MAX_LATENESS {
            Err(Fault::new(format!("the time goes back by {} s", jump())).hint(
                "pass --sort to put the log in order, --drop-late to drop old rows, --clock-resets \
                 if the clock was reset, or --keep-going to judge by the rows that follow",
            ))
        } else if steps < 0 {
            Ok(Place::Behind(steps.unsigned_abs()))
        } else if steps.unsigned_abs() > max_gap.saturating_add(1) {
            Err(Fault::new(format!(
                "the time jumps by {} s, which is over the limit of {max_gap} empty steps",
                jump()
            ))
            .hint("check --time-unit, or raise --max-gap; pass --clock-resets if the clock was set, or \
                 --each for separate runs"))
        } else {
            Ok(Place::Ahead(steps.unsigned_abs()))
        }
    }
}
