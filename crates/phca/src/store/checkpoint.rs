//! A run's state in a file that is versioned, tied to its model and replaced atomically.

use std::path::Path;

use phca_engine::estimator::saved::{Outline, check_model};
use serde::{Deserialize, Serialize};

use crate::telemetry::Log;
use crate::{Error, ErrorKind, Estimator, Model, Place, Result};

const MAGIC: &[u8] = b"phca checkpoint\n";

/// Format 1 has the same layout, but its fingerprint is of the model's text, comments and all. The
/// log's state and the estimator's have versions of their own. `tests/plans/checkpoints` has samples.
const FORMAT: u32 = 2;

/// All that is needed to go on with a run later, with the same results.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Checkpoint {
    /// What [`Log::save`] gave, for [`Log::resume`].
    pub log: Vec<u8>,
    /// What [`Estimator::save`] gave, for the estimator's `resume`.
    pub estimator: Vec<u8>,
}

/// A digest of a model's structure, which ties a checkpoint to that model. The model's numbers,
/// comments and layout are no part of it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fingerprint(u32);

impl Fingerprint {
    /// The fingerprint of a model.
    pub fn of(model: &Model) -> Self {
        Self(Outline::of(model).structure_digest())
    }
}

impl Checkpoint {
    /// The state of a run in which the estimator has taken every row that [`Log::save`] counts.
    pub fn new(log: &Log, estimator: &dyn Estimator) -> Self {
        Self { log: log.save(), estimator: estimator.save() }
    }

    /// Whether a file that starts with these bytes is a checkpoint.
    pub(crate) fn is_start(bytes: &[u8]) -> bool {
        bytes.starts_with(MAGIC)
    }

    /// The contents of its file.
    pub fn to_bytes(&self, model: Fingerprint) -> Vec<u8> {
        let mut bytes =
            postcard::to_extend(&(FORMAT, model, self), MAGIC.to_vec()).expect("it is plain data");
        bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
        bytes
    }

    /// Reads the contents of a file that messages call `name`.
    pub fn from_bytes(name: &str, bytes: &[u8], model: Fingerprint) -> Result<Self> {
        let (checkpoint, saved) = Self::parse(name, bytes)?;
        if saved.is_some_and(|saved| saved != model) {
            let cause = "the checkpoint was made with another model, or another scoring";
            return Err(ErrorKind::Saved.error(cause).at(Place::file(name)));
        }
        Ok(checkpoint)
    }

    /// A file's checkpoint, and its fingerprint unless it has format 1.
    fn parse(name: &str, bytes: &[u8]) -> Result<(Self, Option<Fingerprint>)> {
        let refuse = |cause: &str| ErrorKind::Saved.error(cause).at(Place::file(name));
        let damaged = || refuse("the checkpoint is damaged");
        if !Self::is_start(bytes) {
            return Err(refuse("this is not a checkpoint"));
        }
        let (body, sum) = bytes.split_last_chunk().ok_or_else(damaged)?;
        let body = body.strip_prefix(MAGIC).filter(|_| crc32fast::hash(body).to_le_bytes() == *sum);
        let (format, rest): (u32, _) =
            postcard::take_from_bytes(body.ok_or_else(damaged)?).map_err(|_| damaged())?;
        if format > FORMAT {
            return Err(refuse(&format!(
                "the checkpoint has format {format}, which needs a newer phca"
            )));
        }
        let (saved, checkpoint): (Fingerprint, Self) =
            postcard::from_bytes(rest).map_err(|_| damaged())?;
        Ok((checkpoint, (format > 1).then_some(saved)))
    }

    /// Replaces the file at `path`. A kill at any moment leaves the old contents or the new.
    pub fn write(&self, path: &Path, model: Fingerprint) -> Result<()> {
        super::file::write(path, &self.to_bytes(model))
    }

    /// Reads the file at `path`.
    pub fn read(path: &Path, model: Fingerprint) -> Result<Self> {
        Self::from_bytes(&path.display().to_string(), &contents(path)?, model)
    }

    /// As [`Checkpoint::read`], but if the model's structure has changed, the refusal says how.
    pub fn read_for(path: &Path, model: &Model) -> Result<Self> {
        Self::from_bytes_for(&path.display().to_string(), &contents(path)?, model)
    }

    /// As [`Checkpoint::read_for`], from the contents of a file that messages call `name`.
    pub fn from_bytes_for(name: &str, bytes: &[u8], model: &Model) -> Result<Self> {
        let (checkpoint, _) = Self::parse(name, bytes)?;
        check_model(model, &checkpoint.estimator).map_err(|error| error.at(Place::file(name)))?;
        Ok(checkpoint)
    }
}

fn contents(path: &Path) -> Result<Vec<u8>> {
    std::fs::read(path).map_err(|error| Error::io(path.display(), &error))
}
