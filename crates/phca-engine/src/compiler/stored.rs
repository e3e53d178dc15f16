//! A plan's tables as bytes, which only the same compiler reads.

use super::{Plan, Tables};
use crate::{Model, Result};

impl Plan {
    /// Its tables, with those that `prepare` has a fresh copy work out. So the bytes do not depend
    /// on what this one has been used for.
    #[doc(hidden)]
    pub fn write_tables(&self, prepare: impl FnOnce(&Self)) -> Vec<u8> {
        let (units, mechanisms) = (self.units().into(), self.mechanisms().into());
        let tables = Tables { units, mechanisms, ..Tables::default() };
        let fresh = Self { tables: tables.into(), ..self.clone() };
        prepare(&fresh);
        postcard::to_stdvec(&(fresh.tables, fresh.filtering)).expect("tables are plain data")
    }

    /// A model with the tables that were written for it. It is compiled if they cannot be read, as
    /// when they come from a machine with wider words.
    #[doc(hidden)]
    pub fn with_tables(model: Model, tables: &[u8]) -> Result<Self> {
        match postcard::from_bytes(tables) {
            Ok((tables, filtering)) => Ok(Self { model: model.into(), tables, filtering }),
            Err(_) => Self::compile(model),
        }
    }
}
