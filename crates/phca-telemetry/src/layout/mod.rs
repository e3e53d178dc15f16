//! A table's layout: which line is its header, and what each column means.
//!
//! Every format with named columns comes through here, and so does each shape of JSON object.

mod header;

pub(crate) use header::{Header, find as find_header};

use rustc_hash::FxHashMap;

use crate::channels::{Channel, Channels};
use crate::entry::Context;
use crate::fault::{Fallible, Fault};
use crate::names::{Match, listed, quoted, words};
use crate::quality::{self, Quality};
use crate::record::Record;
use crate::time::{Evidence, NEAR, TimeColumn};

/// What the long form may call the column of signals' names, best first, and that of their values.
const NAME_COLUMNS: &str = "signal name parameter channel variable item key metric topic field \
    entityid tag tagname tagpath varname measurename sensor sensorid point mnemonic series \
    measurement id";
const VALUE_COLUMNS: &str = "value engvalue eng engineering engineeringvalue physicalvalue \
    convertedvalue calibratedvalue val reading payload state measurevalue varvalue wert valeur valor \
    data v";
/// A database may keep a column of values for each of these types, and fill one in each row.
const TYPES: &str =
    "bool boolean int integer long bigint float dbl double numeric str string varchar";
const UNIT_COLUMNS: &str = "unit units uom unitofmeasurement engunits einheit";

pub(crate) struct Layout {
    pub names: Vec<String>,
    pub time: Option<TimeColumn>,
    /// The columns that feed a channel.
    pub columns: Vec<(usize, Channel)>,
    pub long: Option<Long>,
    pub qualities: Vec<Quality>,
    /// The column that says which device or run a row is from.
    pub label: Option<usize>,
}

/// The columns of the long form, in which a row is one sample.
pub(crate) struct Long {
    pub name: usize,
    /// Each column of values, with what it adds to the signal's name if the value is nested.
    pub values: Vec<(usize, String)>,
    pub unit: Option<usize>,
}

impl Layout {
    /// Works out what columns mean from their names and their first rows.
    pub fn new(
        names: Vec<String>,
        rows: &[Record],
        wanted_time: Option<&str>,
        file: &str,
        context: &mut Context,
    ) -> Fallible<Self> {
        let mut columns = bind(&names, file, context.channels);
        let is_asked =
            context.options.name_column.is_some() || context.options.value_column.is_some();
        let long =
            if columns.is_empty() || is_asked { Long::find(&names, rows, context) } else { None };
        let mut taken: Vec<_> = columns.iter().map(|&(column, _)| column).collect();
        taken.extend(long.iter().flat_map(Long::columns));
        let timed = context.timed || long.is_some() || context.catalogue.is_some();
        let evidence = Evidence { names: &names, rows, taken: &taken, wanted: wanted_time, timed };
        let time = match evidence.time(context) {
            Err(_) if context.catalogue.is_some() && wanted_time.is_none() => None,
            // A table that is of no use gets a better error than one about its time.
            Err(_) if taken.is_empty() && context.catalogue.is_none() && wanted_time.is_none() => {
                None
            }
            time => time?,
        };
        let is_time = |column: &usize| time.as_ref().is_some_and(|it| it.columns.contains(column));
        let long = long.filter(|_| time.is_some());
        if let Some(catalogue) = context.catalogue.as_mut().filter(|_| long.is_none()) {
            let named =
                names.iter().enumerate().filter(|(at, name)| !is_time(at) && !name.is_empty());
            columns = named.filter_map(|(at, name)| Some((at, catalogue.add(name)?))).collect();
        } else if long.is_some() {
            columns.clear();
        } else {
            let known = context.channels.names();
            columns
                .retain(|(column, channel)| !is_time(column) || known[*channel] == names[*column]);
        }
        let is_label = |at: &usize| !taken.contains(at) && crate::runs::is_label(&names[*at]);
        let varies = |&at: &usize| rows.iter().any(|row| row.cell(at) != rows[0].cell(at));
        let is_one_run = context.options.merge || context.catalogue.is_some() || !timed;
        let labels = (0..names.len()).rev().filter(|at| !is_one_run && is_label(at));
        let label = labels.max_by_key(varies);
        let mut layout = Self { names, time, columns, long, qualities: Vec::new(), label };
        let (taken, asked) = (layout.used(), context.options.quality_column.as_deref());
        let search = quality::Search { names: &layout.names, rows, taken: &taken, asked };
        let times = layout.time.iter().flat_map(TimeColumn::used).count();
        layout.qualities = match layout.long {
            Some(_) => search.in_long_form(),
            None => search.in_wide_form(&layout.columns, layout.names.len() == times + 2),
        };
        Ok(layout)
    }

    /// The columns that are read, in order.
    pub fn used(&self) -> Vec<usize> {
        let time = self.time.iter().flat_map(TimeColumn::used);
        let long = self.long.iter().flat_map(Long::columns).chain(self.label);
        let columns = self.columns.iter().map(|&(column, _)| column);
        let qualities = self.qualities.iter().map(|quality| quality.column);
        let mut used: Vec<_> = columns.chain(time).chain(long).chain(qualities).collect();
        used.sort_unstable();
        used
    }

    /// The columns whose cells are needed to work out the layout, if the names rule out the rest.
    pub fn needed(names: &[String], file: &str, context: &Context) -> Option<Vec<usize>> {
        let bound = bind(names, file, context.channels);
        let wanted = context.options.time_column.as_deref();
        let is_time = |name: &String| TimeColumn::is_named(name, wanted);
        let is_bound = |at: &usize| bound.binary_search_by_key(at, |it| it.0).is_ok();
        let times: Vec<_> = (0..names.len()).filter(|&at| is_time(&names[at])).collect();
        let quality = context.options.quality_column.as_deref();
        let is_telling = |name: &str| {
            TimeColumn::may_use(name)
                || crate::runs::is_label(name)
                || quality::is_named(name, quality)
        };
        let is_near_time = |at: usize| {
            times
                .get(times.partition_point(|time| time + NEAR < at))
                .is_some_and(|&it| it <= at + NEAR)
        };
        let is_needed = |at: &usize| is_bound(at) || is_telling(&names[*at]) || is_near_time(*at);
        let needed = (0..names.len()).filter(is_needed);
        let is_settled = !bound.is_empty() && context.options.name_column.is_none();
        (is_settled && !times.is_empty()).then(|| needed.collect())
    }

    /// Refuses a header that the model has no use for, or that is not as the options say.
    pub fn check(&self, context: &Context) -> Fallible<()> {
        let (known, options) = (context.channels.names(), context.options);
        let is_unbound = |(channel, name): (usize, &String)| {
            !name.is_ascii() && self.columns.iter().all(|&(_, bound)| bound != channel)
        };
        if let Some(garbled) = self.names.iter().find(|name| name.contains('\u{fffd}'))
            && known.iter().enumerate().any(is_unbound)
        {
            return Err(Fault::new(format!("the heading {} is not UTF-8", quoted(garbled)))
                .hint("name the file's encoding, as in --encoding windows-1252"));
        }
        let quality = options.quality_column.iter().filter(|asked| !quality::is_none(asked));
        for asked in options.name_column.iter().chain(&options.value_column).chain(quality) {
            if !self.names.iter().any(|name| name.eq_ignore_ascii_case(asked)) {
                return Err(Fault::new(format!("there is no column called {}", quoted(asked))));
            }
        }
        if self.columns.is_empty() && self.long.is_none() && context.catalogue.is_none() {
            let fault = Fault::new(format!(
                "no column matches a signal: the log has {}, and the model reads {}",
                listed(&self.names, 8),
                context.channels.listed()
            ));
            return Err(match long_by_names(&self.names, context) {
                true => fault.hint("the long form needs a time, which --time-column names"),
                false => fault.hint(
                    "give a signal its column with `from \"HEADING\"`, or if each row is one \
                         sample, pass --name-column and --value-column",
                ),
            });
        }
        let mut first = FxHashMap::default();
        for &(column, channel) in self.columns.iter().filter(|_| context.catalogue.is_none()) {
            if let Some(other) = first.insert(channel, column) {
                let (name, other, column) = (quoted(&known[channel]), other + 1, column + 1);
                return Err(Fault::new(format!(
                    "{name} heads both column {other} and column {column}"
                )));
            }
        }
        Ok(())
    }

    /// Notes what is taken as the time and what is skipped, once for each name.
    pub fn announce(&self, file: &str, context: &mut Context) {
        if context.catalogue.is_some() {
            return;
        }
        let notes = &mut *context.notes;
        let mut is_used = vec![false; self.names.len()];
        self.used().into_iter().for_each(|column| is_used[column] = true);
        let unclear = self.qualities.iter().filter(|it| it.scope == quality::Scope::Unclear);
        unclear.map(|it| it.column).chain(self.label).for_each(|column| is_used[column] = false);
        self.columns.iter().for_each(|&(_, channel)| notes.found[channel] = true);
        if let Some(time) = self.time.as_ref().filter(|it| !it.is_certain || it.columns.len() > 1) {
            let name = match time.name.as_str() {
                "" => format!("column {}", time.columns[0] + 1),
                name => quoted(name),
            };
            notes.once(format!("{file}: {name} is taken as the time"));
        }
        let unused =
            self.names.iter().zip(is_used).filter(|(name, used)| !used && !name.is_empty());
        let new = unused.map(|(name, _)| name.as_str()).filter(|name| notes.is_new(&quoted(name)));
        let new: Vec<_> = new.collect();
        notes.skipped(file, &new);
    }
}

impl Long {
    fn columns(&self) -> impl Iterator<Item = usize> {
        self.values.iter().map(|(column, _)| *column).chain([self.name]).chain(self.unit)
    }

    fn new(name: usize, values: Vec<(usize, String)>, names: &[String]) -> Self {
        let is_free = |at: &usize| *at != name && values.iter().all(|(value, _)| value != at);
        let unit = position(names, UNIT_COLUMNS).filter(is_free);
        Self { name, values, unit }
    }

    /// The column of names is the one whose cells name signals, else the one with a usual name.
    fn find(names: &[String], rows: &[Record], context: &Context) -> Option<Self> {
        let options = context.options;
        let values = value_columns(names, options.value_column.as_deref());
        let matches = |&column: &usize| {
            let is_signal =
                |row: &&Record| context.channels.find(&row.cell(column).text()).is_some();
            rows.iter().filter(is_signal).count()
        };
        let others =
            (0..names.len()).rev().filter(|at| values.iter().all(|(value, _)| value != at));
        let by_contents = others.max_by_key(matches).filter(|column| matches(column) > 0);
        let by_name = name_column(names, context);
        let name = match &options.name_column {
            Some(_) => by_name,
            None => by_contents.or(by_name.filter(|_| !values.is_empty())),
        }?;
        if !values.is_empty() {
            return Some(Self::new(name, values, names));
        }
        // Of three columns, the one that is neither the name nor the time is the value.
        let is_time = |at: &usize| {
            let is_stamp = |row: &Record| {
                matches!(crate::time::Kind::of(row.cell(*at)), crate::time::Kind::Date)
            };
            TimeColumn::is_hinted(&names[*at]) || rows.iter().any(is_stamp)
        };
        let rest: Vec<_> = (0..names.len()).filter(|at| *at != name && !is_time(at)).collect();
        let &[value] = &rest[..] else { return None };
        Some(Self::new(name, vec![(value, String::new())], names))
    }
}

/// Whether the names alone suggest the long form.
fn long_by_names(names: &[String], context: &Context) -> bool {
    name_column(names, context).is_some()
        && !value_columns(names, context.options.value_column.as_deref()).is_empty()
}

/// The column of signals' names that was asked for, or else that has a usual heading.
fn name_column(names: &[String], context: &Context) -> Option<usize> {
    match &context.options.name_column {
        Some(asked) => position(names, &words(asked).concat()),
        None => position(names, NAME_COLUMNS),
    }
}

/// The column that has the first of the words in `wanted` as its name, but for case and punctuation.
fn position(names: &[String], wanted: &str) -> Option<usize> {
    let plain: Vec<_> = names.iter().map(|name| words(name).concat()).collect();
    wanted.split(' ').find_map(|wanted| plain.iter().position(|name| name == wanted))
}

fn value_columns(names: &[String], asked: Option<&str>) -> Vec<(usize, String)> {
    let stem = |name: &String| name.find(['.', '[']).unwrap_or(name.len());
    let stems: Vec<_> = names.iter().map(|name| name[..stem(name)].to_owned()).collect();
    if let Some(column) = asked.and_then(|asked| position(names, &words(asked).concat())) {
        return vec![(column, String::new())];
    }
    let is_typed = |at: &usize| {
        let name = words(&names[*at]).concat();
        let untyped = |kind| name.strip_prefix(kind).or(name.strip_suffix(kind));
        TYPES
            .split(' ')
            .filter_map(untyped)
            .any(|stem| ["v", "val", "value", "measurevalue"].contains(&stem))
    };
    let typed: Vec<_> = (0..names.len()).filter(is_typed).map(|at| (at, String::new())).collect();
    if asked.is_none() && !typed.is_empty() && position(&stems, "value").is_none() {
        return typed;
    }
    let first = asked.map_or_else(
        || position(&stems, VALUE_COLUMNS),
        |it| position(&stems, &words(it).concat()),
    );
    let nested =
        (0..names.len()).filter(|&at| first.is_some_and(|first| stems[at] == stems[first]));
    nested.map(|at| (at, names[at][stems[at].len()..].to_owned())).collect()
}

/// Each column's channel, in order: by its exact name, else by the only match that ignores case.
fn bind(names: &[String], file: &str, channels: &Channels) -> Vec<(usize, Channel)> {
    let found: Vec<_> = names.iter().map(|name| channels.names.find(name)).collect();
    let mut claims = FxHashMap::<Channel, Vec<&str>>::default();
    for (name, channel) in names.iter().zip(&found).filter_map(|(n, f)| Some((n, f.index()?))) {
        claims.entry(channel).or_default().push(name);
    }
    claims.values_mut().for_each(Vec::dedup);
    let bound = found.iter().enumerate().filter_map(|(column, found)| match *found {
        Match::Exact(channel) => Some((column, channel)),
        Match::OtherCase(channel) if claims[&channel].len() == 1 => Some((column, channel)),
        _ => None,
    });
    // `from "battery_1:volts"` means the column `volts` of a file with `battery_1` in its name.
    let stem = file.rsplit(['/', '\\']).next().unwrap_or(file);
    let qualified = channels.names().iter().enumerate().filter_map(|(channel, name)| {
        let (_, column) = name.split_once(':').filter(|(part, _)| stem.contains(part))?;
        Some((names.iter().position(|name| name == column)?, channel))
    });
    let mut columns: Vec<_> = bound.chain(qualified).collect();
    columns.sort_unstable();
    columns
}
