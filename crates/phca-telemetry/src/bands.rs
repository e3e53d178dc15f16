//! A number to a signal's value.

use crate::Row;
use crate::model::{Sampling, Value};

/// The value for `number`, or `Row::EMPTY`. `last` is the band that the last number was put in.
#[inline(always)]
pub(super) fn value(sampling: &Sampling, number: f64, last: &mut Option<u32>) -> Value {
    if sampling.bands.is_empty() {
        return if number == 0.0 || number == 1.0 { number as Value } else { Row::EMPTY };
    }
    let mut band = sampling.band(number);
    if sampling.hysteresis > 0.0 {
        if let Some(last) = *last {
            let (low, high) = (number - sampling.hysteresis, number + sampling.hysteresis);
            band = (last as usize).clamp(sampling.band(low), sampling.band(high));
        }
        *last = Some(band as u32);
    }
    sampling.band_value(band)
}
