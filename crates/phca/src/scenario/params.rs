//! Reads `.params`, L2's search settings. Most only limit its search, and so have no use here.

use crate::model::Source;
use crate::{ErrorKind, Place, Result};

/// The settings that still mean something.
#[derive(Debug, Default)]
pub struct Params {
    /// How many candidates a report has.
    pub best: Option<usize>,
    /// What is done otherwise than the file asks.
    pub warnings: Vec<String>,
}

impl Params {
    /// Reads lines of `name = value`.
    pub fn read(source: &Source) -> Result<Self> {
        let mut params = Self::default();
        for (index, line) in source.text.lines().flat_map(|line| line.split('\r')).enumerate() {
            let place = || Place::line(&source.name, index as u64 + 1);
            let line = super::script::without_comment(line);
            match line.split_once('=').map(|(name, value)| (name.trim(), value.trim())) {
                Some(("L2MaxCBFSCandidates", value)) => {
                    params.best =
                        Some(value.parse().ok().filter(|&best| best > 0).ok_or_else(|| {
                            ErrorKind::Model
                                .error(format!("`{value}` is not a number of candidates"))
                                .at(place())
                        })?);
                }
                Some(("L2ProgressCmdType", "min")) => {
                    params.warnings.push(format!("{}: every progress is a full one", place()));
                }
                None if !line.is_empty() => {
                    params.warnings.push(format!("{}: expected `name = value`", place()));
                }
                _ => {}
            }
        }
        Ok(params)
    }
}
