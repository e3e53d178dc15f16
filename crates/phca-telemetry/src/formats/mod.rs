//! The file formats. Each is known by its first bytes, whatever its name.
//!
//! A format is either a [`Table`], whose layout and time must be worked out, or a stream of
//! messages that names its own fields and times.

mod bytes;
mod delimited;
#[cfg(any(feature = "parquet", feature = "xlsx", feature = "ulog", feature = "mcap"))]
mod guard;
mod json;
mod lines;
#[cfg(feature = "mcap")]
mod mcap;
mod memory;
#[cfg(any(feature = "mcap", feature = "ulog"))]
mod messages;
#[cfg(feature = "parquet")]
mod parquet;
#[cfg(feature = "mcap")]
mod ros;
#[cfg(feature = "ulog")]
mod ulog;
#[cfg(feature = "xlsx")]
mod xlsx;

pub(crate) use bytes::Bytes;
pub use lines::MAX_LINE_BYTES;
pub use memory::Column;
pub(crate) use memory::Memory;

use crate::entry::{Context, Entries, Next};
use crate::fault::{Fallible, Fault};
use crate::layout::find_header;
use crate::record::Record;
use crate::table::TableEntries;
use delimited::Delimited;

/// Rows of cells, of which one may be a header.
pub(crate) trait Table: Send {
    fn read(&mut self, record: &mut Record) -> Fallible<Next>;

    /// The next row, split in each way that it could be. Empty at the end.
    fn read_every_way(&mut self) -> Fallible<Vec<Record>> {
        let mut record = Record::default();
        Ok(if self.read(&mut record)? == Next::Item { vec![record] } else { Vec::new() })
    }

    /// Whether its first row is known to be the header.
    fn starts_with_names(&self) -> bool {
        false
    }

    /// Says what the header has shown.
    fn settle(&mut self, _delimiter: u8) {}

    /// Says that no other columns than these, which are in order, will be looked at.
    fn select(&mut self, _columns: &[usize]) {}

    /// Whether a column's dates are known to be in UTC.
    fn is_in_utc(&self, _column: usize) -> bool {
        false
    }

    /// Whether a read is known not to wait.
    fn has_arrived(&self) -> bool {
        true
    }

    /// Whether it stopped at a line that is JSON.
    fn turns_to_json(&self) -> bool {
        false
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Format {
    Gzip,
    Zstd,
    Parquet,
    Xlsx,
    Ulog,
    Mcap,
}

/// A Parquet file's first page follows its mark, which tells it from a column called `PAR1`.
const FORMATS: [(&[u8], Format); 7] = [
    (b"\x1f\x8b", Format::Gzip),
    (b"\x28\xb5\x2f\xfd", Format::Zstd),
    (b"\x50\x2a\x4d\x18", Format::Zstd),
    (b"PAR1\x15", Format::Parquet),
    (b"PK\x03\x04", Format::Xlsx),
    (b"ULog\x01\x12\x35", Format::Ulog),
    (b"\x89MCAP", Format::Mcap),
];

const UNPACK: &str = "unpack it first, or through a pipe";
const EXPORT: &str = "export it as CSV or Parquet";
const TO_MCAP: &str = "convert it to MCAP with ROS 2 messages, or export it as CSV";

/// Formats that are not read: where their mark is, the mark, their name, and what to do.
const OTHERS: [(usize, &[u8], &str, &str); 26] = [
    (0, b"BZh", "a bzip2 file", UNPACK),
    (0, b"\xfd7zXZ", "an xz file", UNPACK),
    (0, b"\x04\x22\x4d\x18", "an LZ4 file", UNPACK),
    (0, b"7z\xbc\xaf", "a 7z archive", UNPACK),
    (0, b"Rar!", "a RAR archive", UNPACK),
    (257, b"ustar", "a tar archive", UNPACK),
    (0, b"\xd0\xcf\x11\xe0", "an old or encrypted Excel file", "save it as xlsx with no password"),
    (0, b"SQLite format 3", "an SQLite database or a ROS 2 bag in that form", TO_MCAP),
    (0, b"#ROSBAG", "a ROS 1 bag", TO_MCAP),
    (0, b"\x89HDF", "an HDF5 file", EXPORT),
    (0, b"CDF", "a NetCDF file", EXPORT),
    (0, b"MATLAB", "a MATLAB file", EXPORT),
    (0, b"MDF     ", "an ASAM MDF file", EXPORT),
    (0, b"TDSm", "a TDMS file", EXPORT),
    (0, b"ARROW1", "an Arrow or Feather file", EXPORT),
    (0, b"\xff\xff\xff\xff", "an Arrow stream", EXPORT),
    (0, b"ORC", "an ORC file", EXPORT),
    (0, b"Obj\x01", "an Avro file", EXPORT),
    (0, b"\x80\x04\x95", "a Python pickle", EXPORT),
    (0, b"\x80\x05\x95", "a Python pickle", EXPORT),
    (0, b"\x93NUMPY", "a NumPy array", EXPORT),
    (0, b"\xa3\x95", "an ArduPilot log", EXPORT),
    (0, b"PAR1", "a Parquet file with no rows", "check what wrote it"),
    (0, b"%PDF", "a PDF document", EXPORT),
    (0, b"\x89PNG", "a PNG picture", EXPORT),
    (0, b"\xff\xd8\xff", "a JPEG picture", EXPORT),
];

/// Whether so few bytes could still be the start of a format's mark.
fn may_be_marked(start: &[u8]) -> bool {
    FORMATS.iter().any(|(mark, _)| mark.len() > start.len() && mark.starts_with(start))
}

/// Opens bytes as whatever format they are in.
pub(crate) fn open<'a>(
    mut bytes: Bytes<'a>,
    file: &str,
    context: &mut Context,
) -> Fallible<Box<dyn Entries + 'a>> {
    let start = bytes.start(may_be_marked)?;
    let format = FORMATS.iter().find(|(mark, _)| start.starts_with(mark)).map(|(_, it)| *it);
    #[allow(unreachable_patterns)]
    match format {
        None => text(bytes, &start, file, context),
        #[cfg(feature = "gzip")]
        Some(Format::Gzip) => {
            open(bytes.expand(|it| Ok(flate2::read::MultiGzDecoder::new(it)))?, file, context)
        }
        #[cfg(feature = "zstd")]
        Some(Format::Zstd) => open(bytes.expand(zstd::Decoder::new)?, file, context),
        #[cfg(feature = "parquet")]
        Some(Format::Parquet) => table(parquet::Parquet::open(bytes)?, file, context),
        #[cfg(feature = "xlsx")]
        Some(Format::Xlsx) => xlsx::open(bytes, file, context),
        #[cfg(feature = "ulog")]
        Some(Format::Ulog) => ulog::open(bytes, file, context),
        #[cfg(feature = "mcap")]
        Some(Format::Mcap) => mcap::open(bytes, file, context),
        Some(format) => {
            let name = format!("{format:?}").to_lowercase();
            Err(Fault::new(format!("this build cannot read {name} files"))
                .hint(format!("build it with the feature `{name}`")))
        }
    }
}

pub(crate) fn table<'a>(
    mut table: impl Table + 'a,
    file: &str,
    context: &mut Context,
) -> Fallible<Box<dyn Entries + 'a>> {
    let header = find_header(&mut table, file, context)?.ok_or_else(empty)?;
    Ok(Box::new(TableEntries::new(table, header, file, context).map_err(|(fault, _)| fault)?))
}

fn empty() -> Fault {
    Fault::new("the log is empty: it has no header").on(1)
}

fn text<'a>(
    bytes: Bytes<'a>,
    start: &[u8],
    file: &str,
    context: &mut Context,
) -> Fallible<Box<dyn Entries + 'a>> {
    let start = &start[..start.len().min(1024)];
    let is_control = |byte: &&u8| **byte < b' ' && !b"\t\n\r\x1b".contains(byte);
    let controls = start.iter().filter(is_control).count();
    // A logger that loses power can leave zeros after its last line.
    let zeros = start.rsplit(|&byte| byte == b'\n').next().filter(|end| end.len() < start.len());
    let padding = zeros.filter(|end| end.iter().all(|&byte| byte == 0)).map_or(0, <[u8]>::len);
    let is_marked = |(at, mark, ..): &&(usize, &[u8], _, _)| {
        let is_binary = controls > 0 || !mark.is_ascii() || mark.starts_with(b"%");
        is_binary && start.get(*at..).is_some_and(|rest| rest.starts_with(mark))
    };
    if let Some((.., name, hint)) = OTHERS.iter().find(is_marked) {
        return Err(Fault::new(format!("this is {name}, which cannot be read")).hint(hint));
    }
    let is_encoded =
        context.options.encoding.is_some() || encoding_rs::Encoding::for_bom(start).is_some();
    if controls - padding > 8 && controls * 20 > start.len() && !is_encoded {
        return Err(Fault::new("this is a binary file, of no format that can be read")
            .hint("if it is text, name its encoding, as in --encoding utf-16le"));
    }
    let mut table = Delimited::new(lines::Lines::new(bytes, context.options.encoding.as_deref())?);
    match find_header(&mut table, file, context)? {
        Some(header) => {
            Ok(Box::new(TableEntries::new(table, header, file, context).map_err(|(it, _)| it)?))
        }
        None if table.turns_to_json() => {
            Ok(Box::new(json::JsonLines::open(table.lines, file, context)?))
        }
        None => Err(empty()),
    }
}
