//! MCAP files, through the mcap crate, with ROS 2 or JSON messages. Other topics are stepped over.

use std::io::{BufReader, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use mcap::McapError;
use mcap::records::{self, MessageHeader, Record};
use mcap::sans_io::linear_reader::{LinearReadEvent, LinearReader, LinearReaderOptions};
use rustc_hash::FxHashMap;

use super::bytes::{Bytes, check_expansion};
use super::guard::decode;
use super::messages::{Batch, Decoder, Patient, Sorted, chosen_time};
use super::{json, ros};
use crate::channels::Channel;
use crate::entry::{Context, Entries, Written};
use crate::fault::{Fallible, Fault};
use crate::names::quoted;
use crate::time::TimeColumn;

/// The largest message. A point cloud can be far larger than any line of text.
const MAX_RECORD_BYTES: usize = 256 << 20;
const MAX_SCHEMA_BYTES: usize = 64 << 20;
const MAX_JSON_NAMES: usize = 10_000;
const TIMES: [&str; 3] = ["log_time", "publish_time", "header/stamp"];

struct Mcap<'a> {
    input: BufReader<Patient<'a>>,
    reader: LinearReader,
    packed: Arc<AtomicU64>,
    expanded: u64,
    topics: Topics,
}

#[derive(Default)]
struct Topics {
    time: &'static str,
    schemas: FxHashMap<u16, (records::SchemaHeader, Vec<u8>)>,
    schema_bytes: usize,
    /// Each channel's topic, or `None` if it is not read.
    by_channel: FxHashMap<u16, Option<Topic>>,
}

enum Topic {
    Ros(ros::Topic),
    /// Its name, and what each path in its messages feeds.
    Json(String, FxHashMap<String, Option<Channel>>),
}

pub(super) fn open<'a>(
    bytes: Bytes<'a>,
    file: &str,
    context: &mut Context,
) -> Fallible<Box<dyn Entries + 'a>> {
    let time = chosen_time(&TIMES, context)?;
    let options = LinearReaderOptions::default().with_validate_chunk_crcs(true);
    let mcap = Mcap {
        packed: Arc::clone(&bytes.count),
        input: BufReader::with_capacity(64 << 10, Patient(bytes)),
        reader: LinearReader::new_with_options(options.with_record_length_limit(MAX_RECORD_BYTES)),
        expanded: 0,
        topics: Topics { time, ..Topics::default() },
    };
    Ok(Box::new(Sorted::new(mcap, TimeColumn::own(time, None), file, context)))
}

impl Decoder for Mcap<'_> {
    fn next(&mut self, batch: &mut Batch, context: &mut Context) -> Fallible<bool> {
        let reader = &mut self.reader;
        let event = decode("MCAP", move || match { reader }.next_event() {
            Some(Err(McapError::UnexpectedEof)) => Ok(None),
            event => event.transpose().map(Some),
        });
        match event? {
            None => batch.note_cut(context),
            Some(None | Some(LinearReadEvent::Record { opcode: records::op::DATA_END, .. })) => {}
            Some(Some(LinearReadEvent::ReadRequest(wanted))) => {
                let read = self.input.read(self.reader.insert(wanted.min(1 << 20)))?;
                self.reader.notify_read(read);
                return Ok(true);
            }
            Some(Some(LinearReadEvent::Record { opcode, data })) => {
                self.expanded += data.len() as u64;
                check_expansion(self.packed.load(Relaxed), self.expanded)?;
                match opcode {
                    records::op::MESSAGE => {
                        batch.count += 1;
                        if let Err(fault) = self.topics.message(data, batch, context) {
                            batch.abandon();
                            context.tolerate(&batch.file, fault.on(batch.count))?;
                        }
                    }
                    records::op::SCHEMA | records::op::CHANNEL => {
                        let record = decode("MCAP", || mcap::parse_record(opcode, data))?;
                        self.topics.define(record, batch, context)?;
                    }
                    _ => {}
                }
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn written(time: u64) -> Written {
        Written::Seconds((time / 1000) as f64 / 1e6)
    }
}

impl Topics {
    fn define(&mut self, record: Record, batch: &mut Batch, context: &mut Context) -> Fallible<()> {
        match record {
            Record::Schema { header, data } if !self.schemas.contains_key(&header.id) => {
                self.schema_bytes += data.len() + header.name.len() + header.encoding.len();
                if self.schema_bytes > MAX_SCHEMA_BYTES {
                    return Err(Fault::new(format!(
                        "the schemas are over the limit of {} MiB",
                        MAX_SCHEMA_BYTES >> 20
                    )));
                }
                self.schemas.insert(header.id, (header, data.into_owned()));
            }
            Record::Channel(channel) if !self.by_channel.contains_key(&channel.id) => {
                let is_wanted = batch.paths.leads_on(&channel.topic, context);
                let topic = match is_wanted.then(|| self.topic(&channel)).transpose() {
                    Err(fault) if context.catalogue.is_some() => {
                        context.notes.add(fault.note(&batch.file, "skipped"));
                        None
                    }
                    topic => topic?,
                };
                self.by_channel.insert(channel.id, topic);
            }
            _ => {}
        }
        Ok(())
    }

    fn topic(&self, channel: &records::Channel) -> Fallible<Topic> {
        let schema = self.schemas.get(&channel.schema_id);
        match (channel.message_encoding.as_str(), schema) {
            ("json", _) => Ok(Topic::Json(channel.topic.clone(), FxHashMap::default())),
            ("cdr", Some((about, text))) if about.encoding == "ros2msg" => {
                ros::Topic::new(&channel.topic, &about.name, &String::from_utf8_lossy(text))
                    .map(Topic::Ros)
            }
            (encoding, _) => {
                let schema = schema
                    .map_or("no".to_owned(), |(about, _)| format!("a {}", quoted(&about.encoding)));
                let (topic, encoding) = (quoted(&channel.topic), quoted(encoding));
                Err(Fault::new(format!("{topic} has {encoding} messages with {schema} schema"))
                    .hint("only JSON, and ROS 2's CDR with a `ros2msg` schema, can be read"))
            }
        }
    }

    fn message(&mut self, record: &[u8], batch: &mut Batch, context: &mut Context) -> Fallible<()> {
        let (header, data) = split_message(record)
            .ok_or_else(|| Fault::new("the MCAP file is damaged: a message is too short"))?;
        let topic = self.by_channel.get_mut(&header.channel_id);
        let topic = topic
            .ok_or_else(|| Fault::new("the MCAP file is damaged: a message has no channel"))?;
        let time = match (self.time, &topic) {
            ("log_time", _) => header.log_time,
            ("publish_time", _) => header.publish_time,
            (_, None) => return Ok(()),
            (_, Some(Topic::Ros(topic))) => topic.header_stamp(data)?,
            (_, Some(Topic::Json(name, _))) => return Err(ros::no_header(name)),
        };
        batch.last_time = batch.last_time.max(time);
        match topic {
            None => return Ok(()),
            Some(Topic::Ros(topic)) => topic.decode(data, batch, context)?,
            Some(Topic::Json(name, channels)) => {
                let value = json::parse_any(data);
                let value = value.map_err(|cause| {
                    Fault::new(format!("{} has bad JSON: {cause}", quoted(name)))
                })?;
                json::walk(&value, &mut String::new(), &mut |path, cell| {
                    let channel = channels.get(path).copied().unwrap_or_else(|| {
                        let channel = batch
                            .paths
                            .channel(&format!("{name}{}", path.replace('.', "/")), context);
                        if channels.len() < MAX_JSON_NAMES {
                            channels.insert(path.to_owned(), channel);
                        }
                        channel
                    });
                    channel.map_or(Ok(()), |channel| batch.add(channel, cell, context))
                })?;
            }
        }
        batch.finish(time);
        Ok(())
    }
}

/// A message's header and its data. `parse_record` takes as long over this as decoding the data does.
fn split_message(record: &[u8]) -> Option<(MessageHeader, &[u8])> {
    let (channel, rest) = record.split_first_chunk()?;
    let (sequence, rest) = rest.split_first_chunk()?;
    let (logged, rest) = rest.split_first_chunk()?;
    let (published, data) = rest.split_first_chunk()?;
    let header = MessageHeader {
        channel_id: u16::from_le_bytes(*channel),
        sequence: u32::from_le_bytes(*sequence),
        log_time: u64::from_le_bytes(*logged),
        publish_time: u64::from_le_bytes(*published),
    };
    Some((header, data))
}
