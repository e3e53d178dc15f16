//! Excel workbooks, through calamine. One sheet is read, a row at a time.

use std::io::{self, BufReader, Cursor, Read, Seek};

use calamine::{DataRef, ExcelDateTime, Reader, SheetType, SheetVisible, Xlsx, XlsxCellReader};
use self_cell::{MutBorrow, self_cell};

use super::bytes::{Bytes, Seekable, check_expansion};
use super::guard::decode;
use super::{Table, empty};
use crate::entry::{Context, Entries, Next};
use crate::fault::{Fallible, Fault};
use crate::layout::find_header;
use crate::names::{listed, quoted};
use crate::record::{Cell, MAX_CELLS, Record};
use crate::table::TableEntries;

trait Archive: Read + Seek + Send {}
impl<T: Read + Seek + Send> Archive for T {}

type Workbook = Xlsx<Box<dyn Archive>>;
type Cells<'a> = XlsxCellReader<'a, Box<dyn Archive>>;

self_cell!(
    struct OpenSheet {
        owner: MutBorrow<Workbook>,
        #[not_covariant]
        dependent: Cells,
    }
);

struct Sheet {
    cells: OpenSheet,
    /// The next row, whose first cell was read to find the end of this one.
    next: Record,
    has_ended: bool,
}

/// Opens the sheet that was asked for, else the first that the model has a use for.
pub(super) fn open(bytes: Bytes, file: &str, context: &mut Context) -> Fallible<Box<dyn Entries>> {
    let mut archive: Box<dyn Archive> = match bytes.seekable()? {
        Seekable::File(file) => Box::new(BufReader::new(file)),
        Seekable::Memory(bytes) => Box::new(Cursor::new(bytes)),
    };
    check_archive(&mut archive)?;
    let mut workbook = decode("xlsx", || Workbook::new(archive))?;
    let sheets = workbook.sheets_metadata().iter().filter(|it| it.typ == SheetType::WorkSheet);
    let all: Vec<_> = sheets.clone().map(|sheet| sheet.name.clone()).collect();
    let names: Vec<_> = match &context.options.sheet {
        Some(wanted) => {
            all.iter().filter(|name| name.eq_ignore_ascii_case(wanted)).cloned().collect()
        }
        None => sheets
            .filter(|it| it.visible == SheetVisible::Visible)
            .map(|it| it.name.clone())
            .collect(),
    };
    if let (Some(wanted), []) = (&context.options.sheet, &names[..]) {
        let cause = Fault::new(format!("there is no sheet called {}", quoted(wanted)));
        return Err(cause.hint(format!("the workbook has {}", listed(&all, 12))));
    }
    let mut first_fault = None;
    // A sheet of notes may name a signal too, so one with timed rows comes first.
    for (name, must_have_time) in
        [true, false].into_iter().flat_map(|must| names.iter().map(move |it| (it, must)))
    {
        let open = || {
            OpenSheet::try_new(MutBorrow::new(workbook), |it| {
                it.borrow_mut().worksheet_cells_reader(name)
            })
        };
        let mut sheet =
            Sheet { cells: decode("xlsx", open)?, next: Record::default(), has_ended: false };
        match find_header(&mut sheet, file, context) {
            Ok(Some(header)) if must_have_time && !header.has_timed_rows() => {}
            Ok(Some(header)) => match TableEntries::new(sheet, header, file, context) {
                Ok(entries) => {
                    if names.len() > 1 {
                        let (name, all) = (quoted(name), listed(&all, 12));
                        context.notes.add(format!(
                            "{file}: {name} is read, of the sheets {all}; see --sheet"
                        ));
                    }
                    return Ok(Box::new(entries));
                }
                Err((fault, refused)) => {
                    (first_fault, sheet) = (first_fault.or(Some(fault)), refused)
                }
            },
            other => first_fault = first_fault.or(other.err()),
        }
        workbook = sheet.cells.into_owner().into_inner();
    }
    Err(first_fault.unwrap_or_else(empty))
}

/// calamine unpacks some parts whole, and a zip's own sizes may be wrong, so they are measured.
fn check_archive(archive: &mut Box<dyn Archive>) -> Fallible<()> {
    let packed = archive.seek(io::SeekFrom::End(0))?;
    let mut zip = decode("zip", || zip::ZipArchive::new(&mut *archive))?;
    if zip.index_for_name("xl/workbook.xml").is_none() {
        let (name, hint) =
            match (zip.index_for_name("content.xml"), zip.index_for_name("xl/workbook.bin")) {
                (None, None) => ("a zip archive", super::UNPACK),
                (Some(_), _) => ("an OpenDocument file", "save it as xlsx or CSV"),
                _ => ("a binary Excel file", "save it as xlsx or CSV"),
            };
        return Err(Fault::new(format!("this is {name}, which cannot be read")).hint(hint));
    }
    let (mut expanded, mut buffer) = (0, vec![0; 64 << 10]);
    for index in 0..zip.len() {
        let mut part = decode("xlsx", || zip.by_index(index))?;
        while let length @ 1.. = decode("xlsx", || part.read(&mut buffer))? {
            expanded += length as u64;
            check_expansion(packed, expanded)?;
            if claims_too_many_strings(&buffer[..length]) {
                return Err(Fault::new("the xlsx file is damaged: its count of strings is absurd"));
            }
        }
    }
    drop(zip);
    Ok(archive.rewind()?)
}

/// calamine reserves room for as many strings as a workbook claims, which could end the process.
fn claims_too_many_strings(part: &[u8]) -> bool {
    let count = memchr::memmem::find(part, b" uniqueCount=").and_then(|at| part.get(at + 14..));
    count.is_some_and(|count| count.iter().take_while(|byte| byte.is_ascii_digit()).count() > 8)
}

impl Table for Sheet {
    fn read(&mut self, record: &mut Record) -> Fallible<Next> {
        let Self { cells, next, has_ended } = self;
        if *has_ended {
            return Ok(Next::End);
        }
        std::mem::swap(record, next);
        next.clear();
        cells.with_dependent_mut(|_, cells| {
            while let Some(cell) =
                decode("xlsx", || cells.next_cell()).map_err(|it| it.on(record.line))?
            {
                let (line, column) = (u64::from(cell.get_position().0) + 1, cell.get_position().1);
                let is_next = record.len() > 0 && line != record.line;
                let row = if is_next { &mut *next } else { &mut *record };
                row.line = line;
                put(row, (column as usize).min(MAX_CELLS), cell.get_value());
                if row.size() > 4 * super::MAX_LINE_BYTES {
                    return Err(Fault::new("the row is over the limit of 64 MiB").on(line));
                }
                if is_next {
                    return Ok(Next::Item);
                }
            }
            *has_ended = true;
            Ok(if record.len() > 0 { Next::Item } else { Next::End })
        })
    }
}

fn put(row: &mut Record, column: usize, value: &DataRef) {
    let written;
    let cell = match value {
        DataRef::Int(number) => Cell::Number(*number as f64),
        DataRef::Float(number) => Cell::Number(*number),
        DataRef::Bool(truth) => Cell::Bool(*truth),
        DataRef::SharedString(text) => Cell::Text(text.as_bytes()),
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => {
            Cell::Text(text.as_bytes())
        }
        DataRef::DateTime(days) if days.is_duration() => {
            Cell::Seconds((days.as_f64() * 864e5).round() / 1e3)
        }
        DataRef::DateTime(days) => {
            written = date(days);
            Cell::Text(written.as_bytes())
        }
        DataRef::Error(_) | DataRef::Empty => Cell::EMPTY,
    };
    row.set(column, cell);
}

/// A date, a time of day or both, as a CSV file would have them.
fn date(days: &ExcelDateTime) -> String {
    let milliseconds = (days.as_f64() * 864e5).round();
    let clock = jiff::SignedDuration::from_millis((milliseconds % 864e5) as i64);
    let clock = jiff::civil::Time::midnight().wrapping_add(clock);
    let (year, month, day, ..) = days.to_ymd_hms_milli();
    match days.as_f64() {
        ..1.0 => clock.to_string(),
        // A time of day that was added up has run past midnight, and is no date in 1900.
        ..366.0 => format!("{} days {clock}", (milliseconds / 864e5).floor()),
        _ if milliseconds % 864e5 == 0.0 => format!("{year:04}-{month:02}-{day:02}"),
        _ => format!("{year:04}-{month:02}-{day:02} {clock}"),
    }
}
