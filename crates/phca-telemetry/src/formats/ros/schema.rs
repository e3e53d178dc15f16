//! ROS 2 message definitions, as a bag stores them: the topic's type, then each type that it uses.

use crate::fault::{Fallible, Fault};
use crate::names::quoted;

/// Some writers leave these out, since every ROS program has them.
const BUILT_IN: [&str; 2] = ["builtin_interfaces/Time", "builtin_interfaces/Duration"];
const BUILT_IN_FIELDS: [&str; 2] = ["int32 sec", "uint32 nanosec"];
const MAX_TYPES: usize = 1000;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Bool,
    /// Each has its size in bytes.
    Signed(usize),
    Unsigned(usize),
    Float(usize),
    Text,
    /// An index into the types.
    Message(usize),
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Count {
    One,
    Fixed(usize),
    /// The message gives it.
    Variable,
}

#[derive(Debug)]
pub(super) struct Field {
    pub name: String,
    pub kind: Kind,
    pub count: Count,
}

/// The fields of each type. The first is the topic's.
pub(super) fn parse(name: &str, text: &str) -> Fallible<Vec<Vec<Field>>> {
    let plain = |name: &str| name.trim().replace("/msg/", "/");
    let mut sections = vec![(plain(name), Vec::new())];
    for line in text.lines().map(|line| line.split('#').next().unwrap_or("").trim()) {
        if let Some(name) = line.strip_prefix("MSG:") {
            sections.push((plain(name), Vec::new()));
        } else if let Some((_, lines)) =
            sections.last_mut().filter(|_| !line.is_empty() && !line.starts_with('='))
        {
            lines.push(line);
        }
    }
    if sections.len() > MAX_TYPES {
        return Err(Fault::new(format!("{} is over the limit of {MAX_TYPES} types", quoted(name))));
    }
    sections.extend(BUILT_IN.map(|name| (name.to_owned(), BUILT_IN_FIELDS.to_vec())));
    let fields = |(owner, lines): &(String, Vec<&str>)| {
        let package = owner.split('/').next().unwrap_or("");
        let find = |name: &str| {
            let names = [plain(name), format!("{package}/{name}"), format!("std_msgs/{name}")];
            names.iter().find_map(|name| sections.iter().position(|(other, _)| other == name))
        };
        let read = |line: &&str| {
            let cause =
                || Fault::new(format!("{} in {} cannot be read", quoted(line), quoted(owner)));
            (!is_constant(line)).then(|| field(line, find).ok_or_else(cause))
        };
        lines.iter().filter_map(read).collect()
    };
    sections.iter().map(fields).collect()
}

/// `uint8 OK = 0` is a constant, and `string<=8 s "a=b"` is not.
fn is_constant(line: &str) -> bool {
    let after_type = line.split_once(char::is_whitespace).map_or("", |(_, rest)| rest.trim_start());
    after_type
        .trim_start_matches(|c: char| c.is_alphanumeric() || c == '_')
        .trim_start()
        .starts_with('=')
}

fn field(line: &str, find: impl Fn(&str) -> Option<usize>) -> Option<Field> {
    let mut words = line.split_whitespace();
    let (written, name) = (words.next()?, words.next()?);
    let (base, count) = match written.split_once('[') {
        None => (written, Count::One),
        Some((base, rest)) if rest == "]" || rest.starts_with("<=") => (base, Count::Variable),
        Some((base, rest)) => {
            (base, Count::Fixed(rest.strip_suffix(']')?.parse().ok().filter(|&n| n > 0)?))
        }
    };
    let kind = match base.split("<=").next()? {
        "bool" => Kind::Bool,
        "int8" => Kind::Signed(1),
        "int16" => Kind::Signed(2),
        "int32" => Kind::Signed(4),
        "int64" => Kind::Signed(8),
        "uint8" | "byte" | "char" => Kind::Unsigned(1),
        "uint16" => Kind::Unsigned(2),
        "uint32" => Kind::Unsigned(4),
        "uint64" => Kind::Unsigned(8),
        "float32" => Kind::Float(4),
        "float64" => Kind::Float(8),
        "string" => Kind::Text,
        "time" | "duration" => Kind::Message(find(BUILT_IN[0])?),
        other => Kind::Message(find(other)?),
    };
    Some(Field { name: name.to_owned(), kind, count })
}
