//! Reads a labels file.

use std::path::{Path, PathBuf};

use indexmap::IndexMap;

use super::{Example, Label};
use crate::store::read_text;
use crate::{Error, ErrorKind, Place, Result};

const COLUMNS: [&str; 4] = ["log", "fault", "from", "until"];

/// The logs that a labels file names, each with its path and its labels.
///
/// The file is CSV with the columns `log`, `fault`, `from` and `until`. A log is named relative to
/// the file, and has a line for each fault, or one with no fault if it is healthy.
pub fn read_labels(path: impl AsRef<Path>) -> Result<Vec<(PathBuf, Example<'static>)>> {
    let (path, name) = (path.as_ref(), path.as_ref().display());
    let text = read_text(path).map_err(|cause| Error::io(&name, &cause))?;
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
    let refuse =
        |line: u64, message: String| ErrorKind::Log.error(message).at(Place::line(&name, line));
    let is_header = |line: &&str| COLUMNS[..2].iter().all(|it| line.to_lowercase().contains(it));
    let header =
        text.lines().filter(is_header).find(|it| it.contains([',', ';', '\t'])).unwrap_or_default();
    let separator = [b',', b';', b'\t'].into_iter().find(|it| header.as_bytes().contains(it));
    let mut reader = csv::ReaderBuilder::new();
    reader
        .delimiter(separator.unwrap_or(b','))
        .has_headers(false)
        .flexible(true)
        .trim(csv::Trim::All);
    let (mut columns, mut examples) = (None, IndexMap::<PathBuf, Example>::new());
    for record in reader.from_reader(text.as_bytes()).records() {
        let record = record.map_err(|cause| refuse(1, cause.to_string()))?;
        let line = record.position().map_or(1, csv::Position::line);
        // The reader takes a quote after padding as text.
        let cells: Vec<&str> = record.iter().map(|cell| cell.trim_matches('"').trim()).collect();
        if cells.iter().all(|cell| cell.is_empty())
            || cells[0].starts_with("# ")
            || cells[0].starts_with("sep=")
        {
            continue;
        }
        let Some((width, columns)) = columns else {
            let found =
                COLUMNS.map(|it| cells.iter().position(|cell| cell.eq_ignore_ascii_case(it)));
            // What stands above the header is a title.
            columns = found[..2].iter().all(Option::is_some).then_some((cells.len(), found));
            continue;
        };
        let [log, fault, from, until] =
            columns.map(|at| at.and_then(|at| cells.get(at)).copied().unwrap_or(""));
        if cells.iter().skip(width).any(|cell| !cell.is_empty()) {
            return Err(refuse(
                line,
                "this line has more cells than the header has columns".into(),
            ));
        } else if log.is_empty() {
            return Err(refuse(line, "this line names no log".into()));
        } else if fault.is_empty() && !(from.is_empty() && until.is_empty()) {
            let error = refuse(line, "this line has a time and no fault".into());
            return Err(error.with_hint("write `*` for any fault"));
        }
        // Under a heading such as `start`, a time would be skipped, and the label would cover all.
        let is_stray = |&at: &usize| !columns.contains(&Some(at)) && may_be_time(cells[at]);
        let is_open = !fault.is_empty() && columns.contains(&None);
        let mut after_log = columns[0].unwrap_or(0)..cells.len();
        if let Some(at) = after_log.find(is_stray).filter(|_| is_open) {
            let error =
                refuse(line, format!("`{}` is under neither `from` nor `until`", cells[at]));
            return Err(error.with_hint("give the file both columns, even if one stays empty"));
        }
        let unclear = [from, until].into_iter().find(|time| may_have_thousands(time));
        if let Some(time) = unclear.filter(|_| separator != Some(b';')) {
            let error = refuse(line, format!("`{time}` could be read in two ways"));
            return Err(error.with_hint("write it with a decimal point, and no thousands mark"));
        }
        let file = path.with_file_name(log);
        let whole = file
            .canonicalize()
            .map_err(|cause| refuse(line, format!("cannot read `{log}`: {cause}")))?;
        let example = examples.entry(whole).or_insert_with(|| Example::file(file));
        example.name = log.into();
        let place = Some(Place::line(&name, line));
        let label = Label { fault: fault.into(), from: from.into(), until: until.into(), place };
        example.labels.extend((!fault.is_empty()).then_some(label));
    }
    if columns.is_none() {
        let error = refuse(1, "there are no columns `log` and `fault`".into());
        return Err(error.with_hint("the first line is `log,fault,from,until`"));
    } else if examples.is_empty() {
        return Err(ErrorKind::Log.error("it names no log").at(Place::file(&name)));
    }
    Ok(examples.into_iter().collect())
}

/// Whether a cell is a number, a date or a time of day, and not a remark.
fn may_be_time(cell: &str) -> bool {
    cell.starts_with(|first: char| first.is_ascii_digit())
        && cell.chars().all(|it| it.is_ascii_digit() || " +-:.,/TZs".contains(it))
}

/// Whether a number's comma could mark thousands as well as decimals, as in `1,200`.
fn may_have_thousands(number: &str) -> bool {
    let is_group = |whole: &str| (1..=3).contains(&whole.len()) && !whole.starts_with('0');
    number.split_once(',').is_some_and(|(whole, rest)| is_group(whole) && rest.len() == 3)
}
