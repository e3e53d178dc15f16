//! Parquet files. Only the columns that are read are decoded, a batch of rows at a time.

use base64::Engine;
use parquet::basic::{Compression, ConvertedType, LogicalType, TimeUnit};
use parquet::column::reader::{ColumnReader, ColumnReaderImpl};
use parquet::data_type::{DataType, Int96};
use parquet::errors::ParquetError;
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::schema::types::ColumnDescriptor;
use polars_arrow_format::ipc::{self, planus::ReadAsRoot};
use serde_json::Value;

use super::bytes::{Bytes, Seekable, check_expansion};
use super::guard::decode;
use super::{MAX_LINE_BYTES, Table};
use crate::entry::Next;
use crate::fault::{Fallible, Fault};
use crate::record::{Cell, Record};

const BATCH_ROWS: usize = 512;

pub(super) struct Parquet {
    file: Box<dyn FileReader>,
    columns: Vec<Column>,
    /// An index that pandas describes and does not store: its name, its start and its step.
    range: Option<(String, f64, f64)>,
    next_group: usize,
    left_in_group: usize,
    /// The next row of the batch, and how many it has.
    batch: std::ops::Range<usize>,
    rows_read: Option<u64>,
}

struct Column {
    /// Its place in a record, and among the file's columns.
    place: usize,
    leaf: usize,
    name: String,
    meaning: Meaning,
    is_in_utc: bool,
    /// The definition level at which a value is present.
    present: i16,
    reader: Option<ColumnReader>,
    cells: Record,
}

/// What a column's stored numbers stand for.
#[derive(Clone, Copy)]
enum Meaning {
    Plain,
    Unsigned,
    /// A number with this many decimal places.
    Decimal(i32),
    Half,
    /// Months, days and milliseconds.
    Interval,
    /// Each has how many of its ticks make a second.
    Date(f64),
    Clock(f64),
    Duration(f64),
    /// A date, in ticks of so many seconds.
    Periods(f64),
}

impl Parquet {
    pub fn open(bytes: Bytes) -> Fallible<Self> {
        let (size, file): (_, Box<dyn FileReader>) = match bytes.seekable()? {
            Seekable::File(file) => (
                file.metadata()?.len(),
                Box::new(decode("Parquet", || SerializedFileReader::new(file))?),
            ),
            Seekable::Memory(all) => {
                let all = ::bytes::Bytes::from(all);
                (all.len() as u64, Box::new(decode("Parquet", || SerializedFileReader::new(all))?))
            }
        };
        let (about, groups) = (file.metadata().file_metadata(), file.metadata().row_groups());
        // A run of equal values takes no room, so each row counts as a byte too.
        let sizes = groups.iter().flat_map(|group| {
            group.columns().iter().map(|it| it.uncompressed_size()).chain([group.num_rows()])
        });
        check_expansion(size, sizes.map(i64::unsigned_abs).fold(0, u64::saturating_add))?;
        let mut codecs = groups.iter().flat_map(|group| group.columns()).map(|it| it.compression());
        if codecs.any(|codec| matches!(codec, Compression::BROTLI(_))) {
            return Err(Fault::new(
                "this Parquet file is compressed with Brotli, which cannot be read",
            )
            .hint("write it with zstd or Snappy"));
        }
        let stored = |key: &str| {
            about.key_value_metadata()?.iter().find(|it| it.key == key)?.value.as_deref()
        };
        let pandas: Value =
            stored("pandas").and_then(|it| serde_json::from_str(it).ok()).unwrap_or_default();
        let durations = || Ok::<_, String>(stored("ARROW:schema").and_then(durations));
        let durations = decode("Parquet", durations)?.unwrap_or_default();
        // Spark and Hive store instants as INT96, which has no way to say so.
        let is_from_hadoop = about.created_by().is_some_and(|it| it.starts_with("parquet-mr"));
        let leaves = about.schema_descr().columns().iter().enumerate();
        let flat = leaves.filter(|(_, leaf)| leaf.max_rep_level() == 0).enumerate();
        let column =
            |(place, (leaf, about)): (usize, (usize, &std::sync::Arc<ColumnDescriptor>))| {
                let mut name = about.path().string();
                let mut described = pandas["columns"].as_array().into_iter().flatten();
                let described =
                    described.find(|it| it["field_name"] == name).unwrap_or(&Value::Null);
                let dtype = described["numpy_type"].as_str().unwrap_or_default();
                let duration = durations.iter().find(|it| it.0 == name).map(|it| it.1);
                // An index with no name is the time, unless it only counts the rows or is text.
                let is_time =
                    ["float", "timedelta", "period"].iter().any(|it| dtype.starts_with(it));
                if name == "__index_level_0__" && is_time {
                    name = "time".to_owned();
                }
                let is_in_utc = match (about.logical_type_ref(), about.converted_type()) {
                    (Some(LogicalType::Timestamp(about)), _) => about.is_adjusted_to_u_t_c,
                    (_, ConvertedType::TIMESTAMP_MILLIS | ConvertedType::TIMESTAMP_MICROS) => true,
                    _ => is_from_hadoop && about.physical_type() == parquet::basic::Type::INT96,
                };
                Column {
                    place,
                    leaf,
                    name,
                    meaning: Meaning::of(about, dtype, duration),
                    is_in_utc: is_in_utc || described["pandas_type"] == "datetimetz",
                    present: about.max_def_level(),
                    reader: None,
                    cells: Record::default(),
                }
            };
        let columns = flat.map(column).collect();
        let index = &pandas["index_columns"][0];
        let range = || {
            Some((
                index["name"].as_str()?.to_owned(),
                index["start"].as_f64()?,
                index["step"].as_f64()?,
            ))
        };
        Ok(Self {
            range: range(),
            file,
            columns,
            next_group: 0,
            left_in_group: 0,
            batch: 0..0,
            rows_read: None,
        })
    }

    /// False at the end of the file.
    fn read_batch(&mut self) -> Result<bool, ParquetError> {
        while self.left_in_group == 0 {
            if self.next_group == self.file.num_row_groups() {
                return Ok(false);
            }
            let group = self.file.get_row_group(self.next_group)?;
            for column in &mut self.columns {
                column.reader = Some(group.get_column_reader(column.leaf)?);
            }
            self.left_in_group = group.metadata().num_rows().try_into()?;
            self.next_group += 1;
        }
        let rows = self.left_in_group.min(BATCH_ROWS);
        self.columns.iter_mut().try_for_each(|column| column.read(rows))?;
        (self.batch, self.left_in_group) = (0..rows, self.left_in_group - rows);
        Ok(true)
    }
}

impl Table for Parquet {
    fn read(&mut self, record: &mut Record) -> Fallible<Next> {
        record.reuse();
        let first = usize::from(self.range.is_some());
        let Some(rows_read) = self.rows_read else {
            self.range.iter().for_each(|(name, ..)| record.push(Cell::Text(name.as_bytes())));
            self.columns.iter().for_each(|column| record.push(Cell::Text(column.name.as_bytes())));
            (record.line, self.rows_read) = (1, Some(0));
            return Ok(Next::Item);
        };
        (record.line, self.rows_read) = (rows_read + 1, Some(rows_read + 1));
        if self.batch.is_empty()
            && !decode("Parquet", || self.read_batch()).map_err(|it: Fault| it.on(record.line))?
        {
            return Ok(Next::End);
        }
        if let Some((_, start, step)) = self.range {
            record.set(0, Cell::Number(start + step * rows_read as f64));
        }
        for column in &self.columns {
            record.set(first + column.place, column.cells.cell(self.batch.start));
        }
        self.batch.start += 1;
        Ok(Next::Item)
    }

    fn starts_with_names(&self) -> bool {
        true
    }

    fn is_in_utc(&self, place: usize) -> bool {
        let first = usize::from(self.range.is_some());
        self.columns.iter().any(|column| first + column.place == place && column.is_in_utc)
    }

    fn select(&mut self, columns: &[usize]) {
        let first = usize::from(self.range.is_some());
        self.columns.retain(|column| columns.binary_search(&(first + column.place)).is_ok());
    }
}

impl Column {
    fn read(&mut self, rows: usize) -> Result<(), ParquetError> {
        let (meaning, mut batch) =
            (self.meaning, Batch { cells: &mut self.cells, rows, present: self.present });
        match &mut self.reader {
            Some(ColumnReader::BoolColumnReader(it)) => {
                batch.fill(it, |cells, &truth| cells.push(Cell::Bool(truth)))
            }
            Some(ColumnReader::Int32ColumnReader(it)) => batch.fill(it, |cells, &number| {
                let is_unsigned = matches!(meaning, Meaning::Unsigned);
                meaning.push(
                    cells,
                    if is_unsigned { number.cast_unsigned().into() } else { number.into() },
                );
            }),
            Some(ColumnReader::Int64ColumnReader(it)) => {
                batch.fill(it, |cells, &number| meaning.push(cells, number))
            }
            Some(ColumnReader::Int96ColumnReader(it)) => batch
                .fill(it, |cells, date: &Int96| Meaning::Date(1e6).push(cells, date.to_micros())),
            Some(ColumnReader::FloatColumnReader(it)) => {
                batch.fill(it, |cells, &number| cells.push(Cell::narrow(number)))
            }
            Some(ColumnReader::DoubleColumnReader(it)) => {
                batch.fill(it, |cells, &number| cells.push(Cell::Number(number)))
            }
            Some(ColumnReader::ByteArrayColumnReader(it)) => {
                batch.fill(it, |cells, it| meaning.push_bytes(cells, it.data()))
            }
            Some(ColumnReader::FixedLenByteArrayColumnReader(it)) => {
                batch.fill(it, |cells, it| meaning.push_bytes(cells, it.data()))
            }
            None => Ok(()),
        }
    }
}

struct Batch<'a> {
    cells: &'a mut Record,
    rows: usize,
    present: i16,
}

impl Batch<'_> {
    fn fill<T: DataType>(
        &mut self,
        reader: &mut ColumnReaderImpl<T>,
        push: impl Fn(&mut Record, &T::T),
    ) -> Result<(), ParquetError> {
        let (mut levels, mut values) =
            (Vec::with_capacity(self.rows), Vec::with_capacity(self.rows));
        if reader.read_records(self.rows, Some(&mut levels), None, &mut values)?.0 < self.rows {
            return Err(ParquetError::EOF("a column has too few rows".to_owned()));
        }
        self.cells.clear();
        let mut values = values.iter();
        for row in 0..self.rows {
            let is_present = levels.get(row).is_none_or(|&level| level == self.present);
            match if is_present { values.next() } else { None } {
                Some(value) => push(self.cells, value),
                None => self.cells.push(Cell::EMPTY),
            }
        }
        Ok(())
    }
}

impl Meaning {
    /// `dtype` is what pandas calls its type, and `duration` the ticks a second that Arrow gives it.
    fn of(column: &ColumnDescriptor, dtype: &str, duration: Option<f64>) -> Self {
        let ticks = |unit: &TimeUnit| match unit {
            TimeUnit::MILLIS => 1e3,
            TimeUnit::MICROS => 1e6,
            TimeUnit::NANOS => 1e9,
        };
        let period = dtype.strip_prefix("period[").and_then(|it| it.strip_suffix(']'));
        let period = period.and_then(|unit| crate::TimeUnit::named(&unit.to_lowercase()));
        // fastparquet stores a duration as a time of day, which may pass 24 hours.
        let clock = if dtype.starts_with("timedelta") { Self::Duration } else { Self::Clock };
        match (column.logical_type_ref(), column.converted_type()) {
            (Some(LogicalType::Timestamp(about)), _) => Self::Date(ticks(&about.unit)),
            (Some(LogicalType::Time(about)), _) => clock(ticks(&about.unit)),
            (Some(LogicalType::Float16), _) => Self::Half,
            (_, ConvertedType::TIMESTAMP_MILLIS) => Self::Date(1e3),
            (_, ConvertedType::TIMESTAMP_MICROS) => Self::Date(1e6),
            (_, ConvertedType::TIME_MILLIS) => clock(1e3),
            (_, ConvertedType::TIME_MICROS) => clock(1e6),
            (_, ConvertedType::DATE) => Self::Periods(86_400.0),
            (_, ConvertedType::INTERVAL) => Self::Interval,
            (_, ConvertedType::DECIMAL) => Self::Decimal(column.type_scale()),
            (_, ConvertedType::UINT_32 | ConvertedType::UINT_64) => Self::Unsigned,
            _ => {
                let period = period.map(|unit| Self::Periods(unit.seconds(1.0)));
                duration.map(Self::Duration).or(period).unwrap_or(Self::Plain)
            }
        }
    }

    #[inline]
    fn push(self, cells: &mut Record, stored: i64) {
        let number = stored as f64;
        match self {
            Self::Plain | Self::Half | Self::Interval => cells.push(Cell::Number(number)),
            Self::Unsigned => cells.push(Cell::Number(stored.cast_unsigned() as f64)),
            Self::Decimal(places) => cells.push(decimal(stored.into(), places)),
            Self::Date(ticks) => cells.push(Cell::Date(number / ticks)),
            Self::Periods(seconds) => cells.push(Cell::Date(number * seconds)),
            Self::Duration(ticks) => cells.push(Cell::Seconds(number / ticks)),
            Self::Clock(ticks) => {
                let since =
                    jiff::SignedDuration::from_micros((number / ticks * 1e6).round() as i64);
                cells.push(Cell::Text(
                    jiff::civil::Time::midnight().wrapping_add(since).to_string().as_bytes(),
                ));
            }
        }
    }

    fn push_bytes(self, cells: &mut Record, stored: &[u8]) {
        cells.push(match (self, stored) {
            (Self::Decimal(places), [first, rest @ ..]) => {
                let add = |sum: i128, &byte: &u8| sum << 8 | i128::from(byte);
                decimal(rest.iter().fold(first.cast_signed().into(), add), places)
            }
            (Self::Half, &[low, high]) => {
                Cell::Number(half::f16::from_le_bytes([low, high]).into())
            }
            // A month has no length in seconds.
            (Self::Interval, &[0, 0, 0, 0, a, b, c, d, e, f, g, h]) => {
                let count = |bytes| f64::from(u32::from_le_bytes(bytes));
                Cell::Seconds(count([a, b, c, d]) * 86_400.0 + count([e, f, g, h]) / 1e3)
            }
            // No name is so long, and a batch of such cells would fill the memory.
            _ => Cell::Text(&stored[..stored.len().min(MAX_LINE_BYTES / BATCH_ROWS)]),
        });
    }
}

/// Parquet has no type for durations, so Arrow's writers add a schema of their own. This gives each
/// duration's name, and how many of its ticks make a second.
fn durations(schema: &str) -> Option<Vec<(String, f64)>> {
    let bytes = base64::prelude::BASE64_STANDARD.decode(schema).ok()?;
    let message = bytes.strip_prefix(&[0xff; 4]).unwrap_or(&bytes).get(4..)?;
    let header = ipc::MessageRef::read_as_root(message).ok()?.header().ok()??;
    let ipc::MessageHeaderRef::Schema(schema) = header else { return None };
    let duration = |field: ipc::FieldRef| {
        let ipc::TypeRef::Duration(about) = field.type_().ok()?? else { return None };
        let ticks = match about.unit().ok()? {
            ipc::TimeUnit::Second => 1.0,
            ipc::TimeUnit::Millisecond => 1e3,
            ipc::TimeUnit::Microsecond => 1e6,
            ipc::TimeUnit::Nanosecond => 1e9,
        };
        Some((field.name().ok()??.to_owned(), ticks))
    };
    Some(schema.fields().ok()??.iter().flatten().filter_map(duration).collect())
}

/// Parsed from its digits, so that it is on a threshold that is written the same.
fn decimal(digits: i128, places: i32) -> Cell<'static> {
    Cell::Number(fast_float2::parse(format!("{digits}e{}", -i64::from(places))).unwrap_or(f64::NAN))
}
