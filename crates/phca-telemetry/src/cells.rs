//! Cells to samples, by what a file has shown of how it writes numbers.
//!
//! A unit after a number is dropped only while its column keeps to that unit, since dashboards
//! write `400 mV` under `24.1 V`, and `1.2 K` under `950`.

use rustc_hash::FxHashMap;

use crate::channels::{Channel, Sample, Wiring};
use crate::entry::Context;
use crate::fault::{Fallible, Fault};
use crate::names::quoted;
use crate::number::{self, DecimalMark};
use crate::record::{Cell, tidy};

const PREFIXES: [(&str, i32); 10] = [
    ("", 0),
    ("n", -9),
    ("u", -6),
    ("\u{b5}", -6),
    ("\u{3bc}", -6),
    ("m", -3),
    ("k", 3),
    ("K", 3),
    ("M", 6),
    ("G", 9),
];

/// The numbers that data loggers, instruments and netCDF write for no reading.
const FILL_VALUES: [f64; 14] = [
    -999.0,
    -999.25,
    -999.9,
    -999.99,
    -6999.0,
    -7999.0,
    -9999.0,
    -9999.9,
    -9999.99,
    -99_999.0,
    -999_999.0,
    -9_999_999.0,
    9.91e37,
    9.969_21e36,
];
/// No fill value is among these numbers.
const ORDINARY: std::ops::Range<f64> = -500.0..1e36;

#[derive(Debug, Default)]
pub(crate) struct Spelling {
    pub mark: DecimalMark,
    /// The unit in each channel's cells, for those that have one.
    units: FxHashMap<Channel, String>,
    /// The unit that a column of units gives each channel.
    stated: FxHashMap<Channel, String>,
    /// By channel, what it takes, and the number below which a fill value is far from its others.
    columns: Vec<(Column, f64)>,
    /// Whether any number may stand for no reading.
    has_sentinels: bool,
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Column {
    /// It takes any number.
    Numbers,
    /// The same, and it has had one other than 0 with no unit.
    BareNumbers,
    Other,
}

impl Spelling {
    pub fn new(delimiter: u8, context: &Context) -> Self {
        let mark = match delimiter {
            _ if context.options.decimal_comma => DecimalMark::Comma,
            b';' => DecimalMark::LikelyComma,
            _ => DecimalMark::Unknown,
        };
        let column = |it: &Wiring| {
            // A model with so low a threshold expects such numbers.
            let floor = if it.least_threshold < ORDINARY.start { f64::MIN } else { ORDINARY.start };
            (if it.any_number { Column::Numbers } else { Column::Other }, floor)
        };
        Self {
            mark,
            units: FxHashMap::default(),
            stated: FxHashMap::default(),
            columns: context.channels.wiring.iter().map(column).collect(),
            has_sentinels: !context.options.missing.is_empty(),
        }
    }

    /// The sample in a cell that is a plain number for a signal that takes any. Most cells are,
    /// and this spares them the cost of a result that could be a fault.
    #[inline(always)]
    pub fn plain_number(&mut self, channel: Channel, cell: Cell) -> Option<Sample> {
        match cell {
            Cell::Number(number) => self.typed_number(channel, number),
            Cell::Text(text @ [..=b'9', ..]) if self.units.is_empty() => {
                let (column @ (Column::Numbers | Column::BareNumbers), _) =
                    self.columns.get(channel)?
                else {
                    return None;
                };
                let (is_first, number) = (*column == Column::Numbers, self.mark.plain(text)?);
                let sample = self.typed_number(channel, number)?;
                if is_first && number != 0.0 {
                    self.note_bare(channel);
                }
                Some(sample)
            }
            _ => None,
        }
    }

    /// The same for a number that was never text.
    #[inline(always)]
    pub fn typed_number(&self, channel: Channel, number: f64) -> Option<Sample> {
        let &(column, floor) = self.columns.get(channel)?;
        let is_plain = column != Column::Other && !self.has_sentinels;
        let sample = Sample { channel: channel as u32, word: Sample::NUMBER, number };
        (is_plain && (floor..ORDINARY.end).contains(&number)).then_some(sample)
    }

    fn note_bare(&mut self, channel: Channel) {
        if self.columns[channel].0 == Column::Numbers {
            self.columns[channel].0 = Column::BareNumbers;
        }
    }

    /// The sample in a cell, or `None` if the cell means no reading.
    pub fn sample(
        &mut self,
        channel: Channel,
        cell: Cell,
        context: &mut Context,
    ) -> Fallible<Option<Sample>> {
        let sample = self.as_written(channel, cell, context)?;
        Ok(sample.filter(|sample| !self.is_fill_value(*sample, context)))
    }

    /// A fill value is no reading, unless its column has come at least half way to it.
    fn is_fill_value(&mut self, sample: Sample, context: &mut Context) -> bool {
        let number = sample.number;
        let Some((_, floor)) = self.columns.get_mut(sample.channel()) else { return false };
        if number.is_nan() || (*floor..ORDINARY.end).contains(&number) {
            return false;
        }
        let is_fill = FILL_VALUES.iter().any(|&fill| fill as f32 == number as f32)
            && !context.options.missing.iter().any(|word| word == "none");
        if is_fill {
            let name = &context.channels.names()[sample.channel()];
            context.notes.once_about(name, || {
                let number = format!("{:?}", number as f32);
                let (number, name) = (number.trim_end_matches(".0"), quoted(name));
                format!(
                    "{number} in {name} is taken as no reading; --missing none keeps it a number"
                )
            });
        } else {
            *floor = floor.min(2.0 * number);
        }
        is_fill
    }

    fn as_written(
        &mut self,
        channel: Channel,
        cell: Cell,
        context: &mut Context,
    ) -> Fallible<Option<Sample>> {
        if self.has_sentinels && is_among(cell, &context.options.missing) {
            return Ok(None);
        }
        if let Some(catalogue) = &mut context.catalogue {
            return Ok(catalogue.sample(channel, cell, &mut self.mark));
        }
        let channels = context.channels;
        match cell {
            Cell::Text(text) if self.units.is_empty() => {
                match channels.cell(channel, text, &mut self.mark) {
                    Ok(sample) => {
                        if sample.is_some_and(|it| it.number.abs() > 0.0) {
                            self.note_bare(channel);
                        }
                        Ok(sample)
                    }
                    Err(_) => self.with_unit(channel, text, context),
                }
            }
            Cell::Text(text) => self.with_unit(channel, text, context),
            Cell::Bool(truth) => channels.truth(channel, truth),
            Cell::Number(number) | Cell::Date(number) | Cell::Seconds(number) => {
                channels.numeric(channel, number)
            }
        }
    }

    /// A sample whose unit stands in a cell of its own.
    pub fn in_unit(
        &mut self,
        sample: Sample,
        unit: &str,
        context: &Context,
    ) -> Fallible<Option<Sample>> {
        let (channel, number) = (sample.channel(), sample.number);
        if unit.is_empty() || number.is_nan() || context.catalogue.is_some() {
            return Ok(Some(sample));
        }
        if let Some(number) = converted(number, unit, &context.options.cell_units) {
            return context.channels.numeric(channel, number);
        }
        match self.stated.entry(channel).or_insert_with(|| unit.to_owned()) {
            known if known == unit => Ok(Some(sample)),
            known => {
                let name = quoted(&context.channels.names()[channel]);
                Err(mixed(&format!("{number} {unit}"), &name, Some(known)))
            }
        }
    }

    fn with_unit(
        &mut self,
        channel: Channel,
        cell: &[u8],
        context: &mut Context,
    ) -> Fallible<Option<Sample>> {
        let (channels, text) = (context.channels, tidy(cell));
        if let Some((digits, unit)) = number::split_unit(&text)
            && channels.takes_any_number(channel, &text)
            && let Some(number) = self.mark.parse(digits)?
        {
            if let Some(number) = converted(number, unit, &context.options.cell_units) {
                return channels.numeric(channel, number);
            }
            let name = || quoted(&channels.names()[channel]);
            match self.units.get(&channel) {
                Some(known) if known == unit => {}
                Some(known) => return Err(mixed(&text, &name(), Some(known))),
                None if self.columns[channel].0 == Column::BareNumbers => {
                    return Err(mixed(&text, &name(), None));
                }
                None => {
                    context.notes.add(format!("{} is read in {}", name(), quoted(unit)));
                    self.units.insert(channel, unit.to_owned());
                }
            }
            return channels.numeric(channel, number);
        }
        let sample = channels.cell(channel, cell, &mut self.mark);
        let sample = sample.map_err(|it| it.or_hint("if it means no reading, pass --missing"))?;
        if sample.is_some_and(|it| it.number.abs() > 0.0) {
            if let Some(known) = self.units.get(&channel) {
                return Err(mixed(&text, &quoted(&channels.names()[channel]), Some(known)));
            }
            self.note_bare(channel);
        }
        Ok(sample)
    }
}

/// Whether a cell is one of these words in any case, or one of these numbers in any spelling.
fn is_among(cell: Cell, words: &[String]) -> bool {
    let text = cell.text();
    let number = |text: &str| fast_float2::parse::<f64, _>(text.replace(',', ".")).ok();
    let own = number(&text);
    words
        .iter()
        .any(|word| word.eq_ignore_ascii_case(&text) || own.is_some() && own == number(word))
}

fn mixed(text: &str, name: &str, earlier: Option<&str>) -> Fault {
    let earlier = earlier.map_or("no unit".to_owned(), |unit| format!("the unit {}", quoted(unit)));
    Fault::new(format!("{name} is {} here, but has {earlier} above", quoted(text)))
        .hint("name the unit that the model expects with --cell-unit")
}

/// A number in whichever of `wanted` differs from its unit by an SI prefix alone.
fn converted(number: f64, unit: &str, wanted: &[String]) -> Option<f64> {
    let shift = wanted.iter().find_map(|wanted| {
        PREFIXES.iter().find_map(|(from, have)| {
            let base = unit.strip_prefix(from).filter(|base| !base.is_empty())?;
            let (_, want) =
                PREFIXES.iter().find(|(to, _)| wanted.strip_prefix(to) == Some(base))?;
            Some(have - want)
        })
    })?;
    // Moving the decimal point is exact, where multiplying could step off a threshold.
    fast_float2::parse(format!("{number}e{shift}")).ok()
}
