//! Columns in which a historian says whether each sample is good. A bad sample is no reading.

use crate::channels::Channel;
use crate::fault::Fault;
use crate::names::{quoted, words};
use crate::record::Record;

/// In OPC DA, a code is good if it has both of these bits, and bad if it has neither.
const OPC_GOOD: u32 = 0xc0;
/// In OPC UA, a code is bad if it has this bit.
const OPC_UA_BAD: u32 = 1 << 31;

#[derive(Debug, Clone, Copy)]
pub(crate) struct Quality {
    pub column: usize,
    pub scope: Scope,
    code: Code,
}

/// Which samples a column of quality speaks of.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Scope {
    Row,
    Channel(Channel),
    /// It may speak of the row, of some columns, or of what the plant makes.
    Unclear,
}

/// What a number in the column means. A word that starts with `bad` means the same in all.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Code {
    /// 0 or false is bad, as in WinCC's `Validity`.
    Flag,
    Opc,
    /// OPC DA's, once its 192 has been seen. Until then 0 may be good, as it is in OPC UA.
    Unknown,
    /// It has had a number that OPC DA does not use, so only OPC UA's codes count.
    Other,
}

impl Code {
    fn named(words: &[String]) -> Option<Self> {
        match &*words.concat() {
            "validity" | "valid" | "isvalid" | "good" | "isgood" => Some(Self::Flag),
            "opcquality" | "dataintegrity" => Some(Self::Opc),
            "quality" | "qualitycode" | "status" | "statuscode" => Some(Self::Unknown),
            _ => None,
        }
    }
}

/// A heading's words, without a unit in brackets or a last `value`.
fn stem(name: &str) -> Vec<String> {
    let mut words =
        words(name.rsplit_once(" (").or(name.rsplit_once(" [")).map_or(name, |it| it.0));
    words.pop_if(|last| last == "value");
    words
}

/// The code of a heading such as `volts_quality`, and the words that say whose quality it is.
fn heading(name: &str) -> Option<(Code, Vec<String>)> {
    let mut words = words(name);
    // pandas numbers a heading that comes again.
    words.pop_if(|last| last.parse::<u32>().is_ok() && name.contains('.'));
    let split = |at: usize| {
        let (before, after) = words.split_at(at);
        let last = Code::named(after).map(|code| (code, before.to_vec()));
        last.or_else(|| Code::named(before).map(|code| (code, after.to_vec())))
    };
    (0..words.len()).find_map(split)
}

/// Whether a column may be one of quality.
pub(crate) fn is_named(name: &str, asked: Option<&str>) -> bool {
    heading(name).is_some() || asked.is_some_and(|asked| asked.eq_ignore_ascii_case(name))
}

/// Whether `--quality-column` says that there is none.
pub(crate) fn is_none(asked: &str) -> bool {
    asked == "none"
}

/// What is known of a table when its columns of quality are looked for.
pub(crate) struct Search<'a> {
    pub names: &'a [String],
    pub rows: &'a [Record],
    /// The columns that are read for something else, in order.
    pub taken: &'a [usize],
    /// The column that was asked for.
    pub asked: Option<&'a str>,
}

impl Search<'_> {
    /// In the long form, the one column that speaks of each row's sample.
    pub fn in_long_form(&self) -> Vec<Quality> {
        let named = self.free().filter_map(|at| Some((Code::named(&words(&self.names[at]))?, at)));
        let found = || named.min().map(|(code, at)| self.quality(at, code, Scope::Row));
        self.asked_for().unwrap_or_else(|| found().into_iter().collect())
    }

    /// In the wide form, a column speaks of the one that its heading names. Several that name
    /// none each speak of the column before. `is_narrow` says that a row has just one value.
    pub fn in_wide_form(&self, columns: &[(usize, Channel)], is_narrow: bool) -> Vec<Quality> {
        if let Some(asked) = self.asked_for() {
            return asked;
        }
        let named = self.free().filter_map(|at| Some((at, heading(&self.names[at])?)));
        let named: Vec<_> = named.collect();
        let bare = named.iter().filter(|(_, (_, whose))| whose.is_empty()).count();
        let stems = columns.iter().filter(|_| bare < named.len());
        let stems: rustc_hash::FxHashMap<_, _> =
            stems.map(|&(at, channel)| (stem(&self.names[at]), channel)).collect();
        let quality = |(at, (code, whose)): (usize, (Code, Vec<String>))| {
            let name = self.names[at].to_lowercase();
            let before = columns.binary_search_by_key(&at, |it| it.0 + 1).ok();
            let scope = match whose.is_empty() {
                false => Scope::Channel(*stems.get(&whose)?),
                true if bare > 1 => Scope::Channel(columns[before?].1),
                // A count of good parts, and the plant's own status, have such names too.
                true if name == "good" => return None,
                true if is_narrow && name != "status" => Scope::Row,
                true => Scope::Unclear,
            };
            Some(self.quality(at, code, scope))
        };
        named.into_iter().filter_map(quality).collect()
    }

    fn free(&self) -> impl Iterator<Item = usize> {
        (0..self.names.len()).filter(|at| self.taken.binary_search(at).is_err())
    }

    fn asked_for(&self) -> Option<Vec<Quality>> {
        let asked = self.asked?;
        let found = self.free().find(|&at| self.names[at].eq_ignore_ascii_case(asked));
        let code = heading(asked).map_or(Code::Flag, |it| it.0);
        let found = found.filter(|_| !is_none(asked));
        Some(found.map(|at| self.quality(at, code, Scope::Row)).into_iter().collect())
    }

    fn quality(&self, column: usize, code: Code, scope: Scope) -> Quality {
        let mut quality = Quality { column, scope, code };
        self.rows.iter().for_each(|row| _ = quality.is_bad(row));
        quality
    }
}

impl Quality {
    pub fn is_bad(&mut self, row: &Record) -> bool {
        let text = row.cell(self.column).text();
        match (text.parse::<u32>(), self.code) {
            (Ok(flag), Code::Flag) => flag == 0,
            (Ok(code), Code::Opc) => code & OPC_GOOD == 0,
            (Ok(code), Code::Unknown | Code::Other) => {
                self.code = match (code, self.code) {
                    (OPC_GOOD, Code::Unknown) => Code::Opc,
                    (0..=35 | 64..=91 | 193..=195 | 216..=219, code) => code,
                    _ => Code::Other,
                };
                code & OPC_UA_BAD != 0
            }
            (Err(_), code) => {
                text.get(..3).is_some_and(|start| start.eq_ignore_ascii_case("bad"))
                    || code == Code::Flag && text.eq_ignore_ascii_case("false")
            }
        }
    }

    /// The error for a bad row, when it is not known what that says of the readings.
    pub fn refusal(&self, names: &[String], row: &Record) -> Fault {
        let (name, cell) = (&names[self.column], quoted(&row.cell(self.column).text()));
        Fault::new(format!(
            "{} is {cell}, which may mean that this row's readings are bad",
            quoted(name)
        ))
        .hint(format!(
            "pass --quality-column with {} to drop such readings, or with `none` to keep them",
            quoted(name)
        ))
    }
}
