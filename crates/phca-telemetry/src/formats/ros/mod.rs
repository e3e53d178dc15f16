//! ROS 2 messages in CDR. Fields that are not read are stepped over, and the last one read ends it.

mod schema;

use super::messages::Batch;
use crate::channels::Channel;
use crate::entry::Context;
use crate::fault::{Fallible, Fault};
use crate::names::quoted;
use crate::record::Cell;
use schema::{Count, Field, Kind};

const MAX_DEPTH: usize = 64;
/// How many of an array's items a model can read, and how many a list of columns shows.
const MAX_ITEMS: usize = 4096;
const LISTED_ITEMS: usize = 32;

pub(super) struct Topic {
    types: Vec<Vec<Field>>,
    root: Node,
}

/// A field that is read, or that has one inside it.
struct Node {
    path: String,
    /// What it feeds, once that has been looked up.
    channel: Option<Option<Channel>>,
    /// Its fields or items that are wanted, by index, among the first `known`.
    children: Vec<(usize, Node)>,
    known: usize,
}

impl Node {
    fn new(path: String) -> Self {
        Self { path, channel: None, children: Vec::new(), known: 0 }
    }
}

pub(super) fn no_header(topic: &str) -> Fault {
    Fault::new(format!("{} has no header to take a time from", quoted(topic)))
}

impl Topic {
    pub fn new(topic: &str, name: &str, definition: &str) -> Fallible<Self> {
        Ok(Self { types: schema::parse(name, definition)?, root: Node::new(topic.to_owned()) })
    }

    /// The stamp of a message's header, in nanoseconds.
    pub fn header_stamp(&self, message: &[u8]) -> Fallible<u64> {
        let first =
            |kind| if let Kind::Message(index) = kind { self.types[index].first() } else { None };
        let header = first(Kind::Message(0)).filter(|field| field.name == "header");
        let stamp = || {
            first(header?.kind).filter(|field| field.name == "stamp")?;
            let mut cursor = Cursor::new(message)?;
            Some(cursor.unsigned(4)? * 1_000_000_000 + cursor.unsigned(4)?)
        };
        stamp().ok_or_else(|| no_header(&self.root.path))
    }

    pub fn decode(
        &mut self,
        message: &[u8],
        batch: &mut Batch,
        context: &mut Context,
    ) -> Fallible<()> {
        let mut fault = None;
        let whole = Cursor::new(message).and_then(|cursor| {
            let mut walk = Walk { types: &self.types, cursor, batch, context, fault: &mut fault };
            walk.value(Kind::Message(0), Some(&mut self.root), 0)
        });
        let damaged = || {
            Fault::new(format!("a message on {} does not fit its type", quoted(&self.root.path)))
        };
        whole.ok_or_else(|| fault.unwrap_or_else(damaged))
    }
}

/// A place in a message. Each number is aligned to its own size, counted from after the head.
struct Cursor<'a> {
    bytes: &'a [u8],
    at: usize,
    is_big_endian: bool,
}

impl<'a> Cursor<'a> {
    fn new(message: &'a [u8]) -> Option<Self> {
        let [0, order @ (0 | 1), _, _, ref bytes @ ..] = *message else { return None };
        Some(Self { bytes, at: 0, is_big_endian: order == 0 })
    }

    #[inline]
    fn take(&mut self, size: usize, count: usize) -> Option<&'a [u8]> {
        let start = if count == 0 { self.at } else { (self.at + size - 1) & !(size - 1) };
        self.at = start.checked_add(size.checked_mul(count)?)?;
        self.bytes.get(start..self.at)
    }

    #[inline(always)]
    fn unsigned(&mut self, size: usize) -> Option<u64> {
        if let (8, false) = (size, self.is_big_endian) {
            return self.take(8, 1)?.first_chunk().copied().map(u64::from_le_bytes);
        }
        let (bytes, add) = (self.take(size, 1)?, |sum, &byte| sum << 8 | u64::from(byte));
        Some(if self.is_big_endian {
            bytes.iter().fold(0, add)
        } else {
            bytes.iter().rev().fold(0, add)
        })
    }

    #[inline(always)]
    fn cell(&mut self, kind: Kind) -> Option<Cell<'a>> {
        Some(match kind {
            Kind::Bool => Cell::Bool(self.unsigned(1)? != 0),
            Kind::Unsigned(size) => Cell::Number(self.unsigned(size)? as f64),
            Kind::Signed(size) => {
                let unused = 64 - 8 * size;
                Cell::Number(((self.unsigned(size)? << unused).cast_signed() >> unused) as f64)
            }
            Kind::Float(4) => Cell::narrow(f32::from_bits(self.unsigned(4)? as u32)),
            Kind::Float(_) => Cell::Number(f64::from_bits(self.unsigned(8)?)),
            Kind::Text | Kind::Message(_) => {
                let length = self.unsigned(4)? as usize;
                let text = self.take(1, length)?;
                Cell::Text(text.strip_suffix(b"\0").unwrap_or(text))
            }
        })
    }
}

/// One message being decoded. Each step gives `None` if the message does not fit, or on a fault.
struct Walk<'a, 'c> {
    types: &'a [Vec<Field>],
    cursor: Cursor<'a>,
    batch: &'a mut Batch,
    context: &'a mut Context<'c>,
    fault: &'a mut Option<Fault>,
}

impl Walk<'_, '_> {
    /// Finds out which of a node's first `count` children are wanted.
    #[inline]
    fn grow(&self, node: &mut Node, count: usize, path: impl Fn(&str, usize) -> String) {
        while node.known < count {
            let path = path(&node.path, node.known);
            if self.batch.paths.leads_on(&path, self.context) {
                node.children.push((node.known, Node::new(path)));
            }
            node.known += 1;
        }
    }

    #[inline(always)]
    fn value(&mut self, kind: Kind, node: Option<&mut Node>, depth: usize) -> Option<()> {
        let node = match (kind, node) {
            (Kind::Message(index), node) => return self.message(index, node, depth),
            (_, None) => return self.skip(kind, 1, depth),
            (_, Some(node)) => node,
        };
        let look_up = || self.batch.paths.channel(&node.path, self.context);
        let Some(channel) = *node.channel.get_or_insert_with(look_up) else {
            return self.skip(kind, 1, depth);
        };
        let cell = self.cursor.cell(kind)?;
        self.batch.add(channel, cell, self.context).map_err(|it| *self.fault = Some(it)).ok()
    }

    fn message(&mut self, index: usize, node: Option<&mut Node>, depth: usize) -> Option<()> {
        let fields = self.types.get(index).filter(|_| depth < MAX_DEPTH)?;
        if fields.is_empty() {
            // A type with no fields takes one byte.
            return self.cursor.take(1, 1).map(|_| ());
        }
        let mut wanted = match node {
            Some(node) => {
                self.grow(node, fields.len(), |path, index| {
                    format!("{path}/{}", fields[index].name)
                });
                &mut node.children[..]
            }
            None => &mut [],
        }
        .iter_mut()
        .peekable();
        for (index, field) in fields.iter().enumerate() {
            if depth == 0 && wanted.peek().is_none() {
                break;
            }
            let child = wanted.next_if(|(at, _)| *at == index).map(|(_, child)| child);
            match field.count {
                Count::One => self.value(field.kind, child, depth + 1)?,
                Count::Fixed(count) => self.items(field.kind, count, child, depth + 1)?,
                Count::Variable => {
                    let count = self.cursor.unsigned(4)? as usize;
                    self.items(field.kind, count, child, depth + 1)?;
                }
            }
        }
        Some(())
    }

    fn items(
        &mut self,
        kind: Kind,
        count: usize,
        node: Option<&mut Node>,
        depth: usize,
    ) -> Option<()> {
        let mut done = 0;
        if let Some(node) = node {
            let most = if self.context.catalogue.is_some() { LISTED_ITEMS } else { MAX_ITEMS };
            self.grow(node, count.min(most), |path, index| format!("{path}[{index}]"));
            for (index, child) in node.children.iter_mut().filter(|(index, _)| *index < count) {
                self.skip(kind, *index - done, depth)?;
                self.value(kind, Some(child), depth)?;
                done = *index + 1;
            }
        }
        self.skip(kind, count - done, depth)
    }

    /// Every value takes a byte or more, so a false count soon runs off the message's end.
    fn skip(&mut self, kind: Kind, count: usize, depth: usize) -> Option<()> {
        match kind {
            Kind::Bool => self.cursor.take(1, count).map(|_| ()),
            Kind::Signed(size) | Kind::Unsigned(size) | Kind::Float(size) => {
                self.cursor.take(size, count).map(|_| ())
            }
            Kind::Text => (0..count).try_for_each(|_| self.cursor.cell(kind).map(|_| ())),
            Kind::Message(index) => (0..count).try_for_each(|_| self.message(index, None, depth)),
        }
    }
}
