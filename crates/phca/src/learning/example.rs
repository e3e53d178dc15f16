//! A log with its labels, and which of its rows each label covers.

use std::ops::Range;
use std::path::Path;

use crate::error::suggestion;
use crate::model::LocationId;
use crate::telemetry::{Log, LogSource, ReadOptions};
use crate::{Error, ErrorKind, Model, Place, Result, Row};

/// Times from here on count from some epoch, and not from the start of a run.
const FAR_FROM_ZERO: f64 = 1e7;

/// What was wrong in a stretch of a log.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Label {
    /// A part, a mode or fault by its full name, or `*` for any fault.
    pub fault: String,
    /// When it began, written as the log writes its times. Empty for the log's start.
    pub from: String,
    /// When it was over. Empty for the log's end.
    pub until: String,
    /// Where the label is written, for messages.
    pub place: Option<Place>,
}

/// One run of a plant. It is healthy wherever it has no label.
pub struct Example<'a> {
    /// What results call it.
    pub name: String,
    /// What was wrong, and when.
    pub labels: Vec<Label>,
    /// How its log is read.
    pub options: ReadOptions,
    open: Box<dyn Fn() -> Result<LogSource<'a>> + 'a>,
}

/// The rows that a label covers, and the locations that it stands for.
#[derive(Debug, Clone)]
pub(super) struct Stretch {
    pub rows: Range<usize>,
    /// Sorted. A row has one of them marked.
    pub locations: Vec<LocationId>,
}

/// What reading an example gave, besides its rows.
pub(super) struct Course {
    /// By label.
    pub stretches: Vec<Stretch>,
    /// By row, its time in seconds. Empty unless every row has one.
    pub seconds: Vec<f64>,
    pub rows: usize,
    pub notes: Vec<String>,
}

impl<'a> Example<'a> {
    /// A healthy run. `open` may be called several times, and gives its log from the start.
    pub fn new(name: impl Into<String>, open: impl Fn() -> Result<LogSource<'a>> + 'a) -> Self {
        Self {
            name: name.into(),
            labels: Vec::new(),
            options: ReadOptions::default(),
            open: Box::new(open),
        }
    }

    /// A healthy run in a file.
    pub fn file(path: impl AsRef<Path>) -> Self {
        let path = path.as_ref().to_path_buf();
        Self::new(path.display().to_string(), move || LogSource::open(&path))
    }

    /// Shows `visit` each of the first `most` rows.
    pub(super) fn read(
        &self,
        model: &Model,
        most: usize,
        mut visit: impl FnMut(&Row) -> Result<()>,
    ) -> Result<Course> {
        let locations: Vec<_> =
            self.labels.iter().map(|it| it.locations(model)).collect::<Result<_>>()?;
        let mut log = Log::open(model, vec![(self.open)()?], &self.options)?;
        let (mut row, mut notes) = (Row::new(model), Vec::new());
        // Each row's time in seconds, and as the plain number that the log writes.
        let (mut seconds, mut written) = (Vec::new(), Vec::new());
        while seconds.len() < most && log.read(&mut row)? {
            notes.extend(log.take_notes());
            visit(&row).map_err(|error| log.locate(error))?;
            let time = &log.stamp().time;
            written.push(if time.is_empty() { Some(seconds.len() as f64) } else { plain(time) });
            seconds.push(log.stamp().seconds);
        }
        notes.extend(log.take_notes());
        let rows = seconds.len();
        let [seconds, written] =
            [seconds, written].map(|all| all.into_iter().collect::<Option<Vec<f64>>>());
        let row_at = |label: &Label, time: &str| -> Result<usize> {
            let found = match plain(time).zip(written.as_ref()) {
                Some(found) => Some(found),
                None => self.seconds_of(time).zip(seconds.as_ref()),
            };
            // Seconds into a run, or a time of day, would fall long before a log of dates begins.
            let is_alike = |&(time, times): &(f64, &Vec<f64>)| {
                let first = times.first().copied().unwrap_or(0.0);
                first < FAR_FROM_ZERO || time == 0.0 || time > first / 100.0
            };
            let (time, times) = found.filter(is_alike).ok_or_else(|| {
                label.error(format!("`{time}` is not a time as {} writes them", self.name))
            })?;
            // Under a period, a sample belongs to the step nearest its stamp.
            let slack = match (model.period, &times[..]) {
                (Some(_), [first, .., last]) => 0.5 * (last - first) / (rows - 1) as f64,
                _ => 0.0,
            };
            let is_reached = |&own: &f64| own >= time || own + slack > time;
            Ok(times.iter().position(is_reached).unwrap_or(rows))
        };
        let stretch = |(label, locations): (&Label, _)| {
            let start = if label.from.is_empty() { 0 } else { row_at(label, &label.from)? };
            let end = if label.until.is_empty() { rows } else { row_at(label, &label.until)? };
            if start >= end && rows < most {
                return Err(label.error(format!("this label covers no row of {}", self.name)));
            }
            Ok(Stretch { rows: start..end, locations })
        };
        let stretches = self.labels.iter().zip(locations).map(stretch).collect::<Result<_>>()?;
        Ok(Course { stretches, seconds: seconds.unwrap_or_default(), rows, notes })
    }

    /// Reads a date as the log's own would be read.
    fn seconds_of(&self, time: &str) -> Option<f64> {
        let model = crate::language::parse("", "observe x: bool;").ok()?;
        let ReadOptions { time_unit, time_format, time_zone, .. } = self.options.clone();
        let options = ReadOptions { time_unit, time_format, time_zone, ..ReadOptions::default() };
        let source = LogSource::bytes("", format!("time,x\n\"{}\",0\n", time.replace('"', "")));
        let mut log = Log::open(&model, vec![source], &options).ok()?;
        log.read(&mut Row::new(&model)).ok()?;
        log.stamp().seconds
    }
}

fn plain(time: &str) -> Option<f64> {
    time.trim().replace(',', ".").parse().ok().filter(|number: &f64| number.is_finite())
}

impl Label {
    fn error(&self, message: String) -> Error {
        let error = ErrorKind::Log.error(message);
        match &self.place {
            Some(place) => error.at(place.clone()),
            None => error,
        }
    }

    fn locations(&self, model: &Model) -> Result<Vec<LocationId>> {
        let name = self.fault.as_str();
        if let Ok(location) = model.mode_or_fault(name) {
            return Ok(vec![location]);
        }
        let is_inside = |id: &LocationId| {
            let mut parts = std::iter::successors(Some(model.locations[*id].part), |&it| {
                model.parts[it].parent
            });
            name == "*" || parts.any(|part| model.parts[part].name == name)
        };
        let faults = (0..model.locations.len()).filter(|&id| model.locations[id].fault);
        let inside: Vec<LocationId> = faults.filter(is_inside).collect();
        if inside.is_empty() {
            let written = model.locations.iter().filter(|it| !it.generated && it.name != name);
            let near = suggestion(name, written.map(|location| &location.name));
            return Err(self.error(format!("`{name}` is no fault, and no part that has one{near}")));
        }
        Ok(inside)
    }
}

impl Stretch {
    /// Whether a fault is one of its locations, or is inside or around one.
    pub fn admits(&self, model: &Model, fault: LocationId) -> bool {
        let next = self.locations.partition_point(|&own| own < fault);
        self.locations.get(next).is_some_and(|own| model.subtree(fault).contains(own))
            || model.ancestry(fault).any(|outer| self.locations.binary_search(&outer).is_ok())
    }
}
