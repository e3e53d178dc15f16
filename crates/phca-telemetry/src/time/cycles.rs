//! Times that come round: each hour, each day or each year.

use super::DAY;

/// A count passes midnight if that leaves a gap of up to this many seconds, or twice the last one.
const NEAR_MIDNIGHT: f64 = 60.0;

/// Carries a time into the next cycle, if that puts it within a third of one after `last`, or into
/// the one before, if that puts it just before.
pub(super) fn after(last: f64, clock: f64, cycle: f64) -> f64 {
    let same = clock + (last / cycle).floor() * cycle;
    // A stray stamp may have just started a cycle that the log has not reached.
    let is_early = last % cycle == 0.0 && last > 0.0;
    match (same - last) / cycle * 24.0 {
        ..=-16.0 => same + cycle,
        23.0.. => same - cycle,
        16.0.. if is_early => same - cycle,
        _ => same,
    }
}

/// Stamps that are plain numbers, which show only at midnight that they count from one.
#[derive(Debug, Clone, Default)]
pub(super) struct Count {
    last: Option<f64>,
    /// The last gap that was not zero.
    gap: f64,
    /// The seconds of the days that have passed.
    carried: f64,
}

impl Count {
    /// A stamp's seconds. Stamps must come in the order of their file.
    #[inline]
    pub fn seconds(&mut self, count: f64) -> f64 {
        let last = self.last.replace(count).unwrap_or(count);
        let gap = count - last;
        if gap.abs() > DAY / 2.0 && [last, count].iter().all(|it| (0.0..DAY).contains(it)) {
            let is_near = DAY - gap.abs() <= NEAR_MIDNIGHT.max(2.0 * self.gap) && self.gap > 0.0;
            if is_near && (gap < 0.0 || self.carried > 0.0) {
                self.carried -= DAY.copysign(gap);
                return count + self.carried;
            }
        }
        self.gap = if gap == 0.0 { self.gap } else { gap };
        count + self.carried
    }

    /// What the count is at a time.
    #[inline]
    pub fn shown(&self, seconds: f64) -> f64 {
        if self.carried > 0.0 { seconds.rem_euclid(DAY) } else { seconds }
    }
}
