//! PX4's ULog files. px4-ulog lays out each topic's fields, and only those that are read are decoded.
//!
//! That crate's parser borrows its callbacks and cannot move between threads. So it is given the
//! definitions alone, and the records after them, each a length and a type, are stepped over here.

use std::io::{self, BufRead, BufReader, Read};

use px4_ulog::stream_parser::LogParser;
use px4_ulog::stream_parser::model::{FlattenedFieldType as Type, FlattenedFormat};
use rustc_hash::FxHashMap;

use super::guard::decode;
use super::messages::{Batch, Decoder, Patient, Sorted, chosen_time};
use super::{Bytes, MAX_LINE_BYTES};
use crate::TimeUnit;
use crate::channels::Channel;
use crate::entry::{Context, Entries, Written};
use crate::fault::{Fallible, Fault};
use crate::record::Cell;
use crate::time::TimeColumn;

const SECOND: u64 = 1_000_000;
/// What PX4 writes now and then, so that a reader can find the records after a damaged stretch.
const SYNC: [u8; 8] = [0x2f, 0x73, 0x13, 0x20, 0x25, 0x0c, 0xbb, 0x12];

struct Ulog<'a> {
    reader: BufReader<Patient<'a>>,
    /// The last record: its length, its type and its body.
    record: Vec<u8>,
    /// Where the next record starts, and where a crash dump was appended to a log that was cut.
    offset: u64,
    appended: Option<u64>,
    /// When logging began.
    start: u64,
    /// The file's head and its definitions, until the first subscription makes `formats` of them.
    definitions: Vec<u8>,
    names: Vec<String>,
    formats: FxHashMap<String, FlattenedFormat>,
    topics: Vec<Option<Topic>>,
    /// The places in the batch of topics' first messages, whose stamps wait to be judged.
    firsts: Vec<usize>,
}

struct Topic {
    size: usize,
    time: usize,
    fields: Vec<(usize, Type, Channel)>,
    has_begun: bool,
}

pub(super) fn open<'a>(
    bytes: Bytes<'a>,
    file: &str,
    context: &mut Context,
) -> Fallible<Box<dyn Entries + 'a>> {
    let time = TimeColumn::own(chosen_time(&["timestamp"], context)?, Some(TimeUnit::Us));
    let (mut reader, mut head) = (BufReader::with_capacity(128 << 10, Patient(bytes)), [0; 16]);
    decode("ULog", || reader.read_exact(&mut head))?;
    let ulog = Ulog {
        reader,
        record: Vec::new(),
        offset: 16,
        appended: None,
        start: bytes_at(&head, 8).map_or(0, u64::from_le_bytes),
        definitions: head.to_vec(),
        names: Vec::new(),
        formats: FxHashMap::default(),
        topics: Vec::new(),
        firsts: Vec::new(),
    };
    Ok(Box::new(Sorted::new(ulog, time, file, context)))
}

fn bytes_at<const N: usize>(bytes: &[u8], at: usize) -> Option<[u8; N]> {
    bytes.get(at..)?.first_chunk().copied()
}

fn damaged(what: &str) -> Fault {
    Fault::new(format!("the ULog file is damaged: {what}"))
}

impl Decoder for Ulog<'_> {
    #[inline]
    fn next(&mut self, batch: &mut Batch, context: &mut Context) -> Fallible<bool> {
        match self.read_record() {
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => batch.note_cut(context),
            Err(error) => return Err(error.into()),
            Ok(false) => {}
            Ok(true) => {
                match self.record[2] {
                    b'D' => self
                        .data(batch, context)
                        .or_else(|it| context.tolerate(&batch.file, it.on(batch.count)))?,
                    b'A' => self.subscribe(batch, context)?,
                    b'B' | b'F' => self.define()?,
                    kind if kind.is_ascii_uppercase() => {}
                    _ => return self.pass_damage(batch, context),
                }
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn written(time: u64) -> Written {
        Written::Number(time as f64)
    }
}

impl Ulog<'_> {
    /// False at the end.
    #[inline]
    fn read_record(&mut self) -> io::Result<bool> {
        if self.reader.fill_buf()?.is_empty() {
            return Ok(false);
        }
        let mut head = [0; 3];
        self.reader.read_exact(&mut head)?;
        // What has no letter for its type is no record, and its length means nothing.
        let length = u16::from_le_bytes([head[0], head[1]]);
        let length = if head[2].is_ascii_uppercase() { length.into() } else { 0 };
        self.offset += 3 + length as u64;
        self.record.resize(3 + length, 0);
        self.record[..3].copy_from_slice(&head);
        self.reader.read_exact(&mut self.record[3..])?;
        Ok(self.appended.is_none_or(|appended| self.offset <= appended))
    }

    /// Reads on to the next sync mark. False at the end, before which there may be only padding.
    #[cold]
    fn pass_damage(&mut self, batch: &Batch, context: &mut Context) -> Fallible<bool> {
        let (mut last, mut is_padding) = (0, true);
        let mut bytes = self.record.iter().copied().map(Ok).chain((&mut self.reader).bytes());
        self.offset -= self.record.len() as u64;
        while last != u64::from_be_bytes(SYNC)
            && let Some(byte) = bytes.next().transpose()?
        {
            (last, self.offset) = (last << 8 | u64::from(byte), self.offset + 1);
            is_padding &= byte == 0 || byte == 0xff;
        }
        if is_padding {
            batch.note_cut(context);
        } else {
            let fault = damaged("the bytes after this message are no record");
            let fault = fault.hint("pass --keep-going to read on from the next sync mark");
            context.tolerate(&batch.file, fault.on(batch.count))?;
        }
        Ok(last == u64::from_be_bytes(SYNC))
    }

    fn define(&mut self) -> Fallible<()> {
        let body = &self.record[3..];
        if self.record[2] == b'B' {
            self.appended = bytes_at(body, 16).map(u64::from_le_bytes).filter(|&at| at > 0);
        } else {
            let name = body.split(|&byte| byte == b':').next().unwrap_or_default();
            self.names.push(String::from_utf8_lossy(name).into_owned());
        }
        self.definitions.extend_from_slice(&self.record);
        if self.definitions.len() > MAX_LINE_BYTES || self.names.len() > usize::from(u16::MAX) {
            return Err(damaged("its definitions never end"));
        }
        Ok(())
    }

    /// The parser gives up a format only once it is subscribed to, so each one is.
    fn lay_out(&mut self) -> Fallible<()> {
        let mut definitions = std::mem::take(&mut self.definitions);
        if definitions.get(18) != Some(&b'B') {
            // Files from before 2017 have no flags, and the parser expects some.
            definitions.splice(16..16, [40, 0, b'B'].into_iter().chain([0; 40]));
        }
        for (id, name) in (0u16..).zip(&self.names) {
            let length = u16::try_from(name.len() + 3).map_err(|_| damaged("a name never ends"))?;
            definitions
                .extend(length.to_le_bytes().into_iter().chain([b'A', 0]).chain(id.to_le_bytes()));
            definitions.extend(name.bytes());
        }
        let mut parser = LogParser::default();
        decode("ULog", || parser.consume_bytes(&definitions))?;
        let mut formats = parser.get_final_data_format();
        let format = |(id, name)| Some((name, formats.get_message_description(id)?.0.clone()));
        self.formats = (0u16..).zip(self.names.drain(..)).filter_map(format).collect();
        Ok(())
    }

    fn subscribe(&mut self, batch: &mut Batch, context: &mut Context) -> Fallible<()> {
        if self.formats.is_empty() && self.definitions.len() >= 16 {
            self.lay_out()?;
        }
        let [instance, low, high, ref name @ ..] = self.record[3..] else {
            return Err(damaged("a subscription is too short"));
        };
        let name = String::from_utf8_lossy(name);
        let format = self.formats.get(&*name).ok_or_else(|| damaged("a topic has no format"))?;
        let time =
            format.timestamp_field.as_ref().ok_or_else(|| damaged("a topic has no timestamp"))?;
        // The last is how `ulog2csv` names its files, so that one model reads both.
        let mut topics =
            vec![name.to_string(), format!("{name}.{instance}"), format!("{name}_{instance}")];
        topics.drain(..usize::from(instance > 0));
        topics.retain(|topic| batch.paths.leads_on(topic, context));
        topics.truncate(if context.catalogue.is_some() { 1 } else { 3 });
        let mut fields = Vec::new();
        for topic in &topics {
            for field in format.field_iter().filter(|it| it.flattened_field_name != "timestamp") {
                let channel = batch
                    .paths
                    .channel(&format!("{topic}/{}", field.flattened_field_name), context);
                fields
                    .extend(channel.map(|it| (field.offset.into(), field.field_type.clone(), it)));
            }
        }
        let id = usize::from(u16::from_le_bytes([low, high]));
        self.topics.resize_with(self.topics.len().max(id + 1), || None);
        let (size, time) = (format.size().into(), time.offset.into());
        self.topics[id] = Some(Topic { size, time, fields, has_begun: false });
        Ok(())
    }

    #[inline]
    fn data(&mut self, batch: &mut Batch, context: &mut Context) -> Fallible<()> {
        batch.count += 1;
        let body = &self.record[3..];
        let id = bytes_at(body, 0).map(|id| usize::from(u16::from_le_bytes(id)));
        let topic = id.and_then(|id| self.topics.get_mut(id)?.as_mut());
        let topic = topic.filter(|topic| body.len() >= topic.size);
        let topic = topic.ok_or_else(|| damaged("a message fits no topic"))?;
        let mut time = bytes_at(body, topic.time).map_or(0, u64::from_le_bytes);
        let is_first = !std::mem::replace(&mut topic.has_begun, true);
        // On subscribing, PX4 logs a topic's last value, with a stamp that may be from long before
        // or from an earlier boot. The value is true when it is logged, as the next message shows.
        let is_old = |time: u64, now: u64| {
            time + SECOND < self.start && self.start <= now || time == 0 && now > SECOND
        };
        if !is_first && is_old(time.min(u64::MAX / 2), batch.last_time) {
            time = batch.last_time;
        } else if !is_first {
            batch.last_time = time;
            for first in self.firsts.drain(..) {
                let Some(message) = batch.messages.get_mut(first) else { continue };
                if message.time.saturating_sub(time) > 5 * SECOND
                    || is_old(message.time.min(u64::MAX / 2), time)
                {
                    message.time = time;
                }
            }
        }
        if topic.fields.is_empty() {
            return Ok(());
        }
        for (at, kind, channel) in &topic.fields {
            match (kind, number(body, *at, kind).unwrap_or(f64::NAN)) {
                (Type::Bool, number) => batch.add(*channel, Cell::Bool(number > 0.0), context)?,
                (_, number) => batch.add_number(*channel, number, context)?,
            }
        }
        self.firsts.extend(is_first.then_some(batch.messages.len()));
        batch.finish(time);
        Ok(())
    }
}

#[inline(always)]
fn number(body: &[u8], at: usize, kind: &Type) -> Option<f64> {
    Some(match kind {
        Type::Float => crate::number::widen(f32::from_le_bytes(bytes_at(body, at)?)),
        Type::Double => f64::from_le_bytes(bytes_at(body, at)?),
        Type::Int8 => i8::from_le_bytes(bytes_at(body, at)?).into(),
        Type::UInt8 | Type::Char | Type::Bool => u8::from_le_bytes(bytes_at(body, at)?).into(),
        Type::Int16 => i16::from_le_bytes(bytes_at(body, at)?).into(),
        Type::UInt16 => u16::from_le_bytes(bytes_at(body, at)?).into(),
        Type::Int32 => i32::from_le_bytes(bytes_at(body, at)?).into(),
        Type::UInt32 => u32::from_le_bytes(bytes_at(body, at)?).into(),
        Type::Int64 => i64::from_le_bytes(bytes_at(body, at)?) as f64,
        Type::UInt64 => u64::from_le_bytes(bytes_at(body, at)?) as f64,
    })
}
