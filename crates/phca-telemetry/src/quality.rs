//! A historian's verdict on each sample of the long form. A bad sample is no reading.

use crate::names::words;
use crate::record::Record;

/// In OPC DA, a code is good if it has both of these bits, and bad if it has neither.
const OPC_GOOD: u32 = 0xc0;
/// In OPC UA, a code is bad if it has this bit.
const OPC_UA_BAD: u32 = 1 << 31;

#[derive(Debug, Clone, Copy)]
pub(crate) struct Quality {
    pub column: usize,
    code: Code,
}

/// What a number in the column means. A word that starts with `bad` means the same in all.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Code {
    /// 0 or false is bad, as in WinCC's `Validity`.
    Flag,
    Opc,
    /// OPC DA's, once its 192 has been seen. Until then 0 may be good, as it is in OPC UA.
    Unknown,
}

impl Quality {
    pub fn find(names: &[String], rows: &[Record]) -> Option<Self> {
        let code = |name: &String| match &*words(name).concat() {
            "validity" | "valid" | "isvalid" | "good" | "isgood" => Some(Code::Flag),
            "opcquality" | "dataintegrity" => Some(Code::Opc),
            "quality" | "qualitycode" | "status" | "statuscode" => Some(Code::Unknown),
            _ => None,
        };
        let found = names.iter().enumerate().filter_map(|(at, name)| Some((code(name)?, at)));
        let mut quality = found.min().map(|(code, column)| Self { column, code })?;
        rows.iter().for_each(|row| _ = quality.is_bad(row));
        Some(quality)
    }

    pub fn is_bad(&mut self, row: &Record) -> bool {
        let text = row.cell(self.column).text();
        match (text.parse::<u32>(), self.code) {
            (Ok(flag), Code::Flag) => flag == 0,
            (Ok(code), Code::Opc) => code & OPC_GOOD == 0,
            (Ok(OPC_GOOD), Code::Unknown) => {
                self.code = Code::Opc;
                false
            }
            (Ok(code), Code::Unknown) => code & OPC_UA_BAD != 0,
            (Err(_), code) => {
                text.get(..3).is_some_and(|start| start.eq_ignore_ascii_case("bad"))
                    || code == Code::Flag && text.eq_ignore_ascii_case("false")
            }
        }
    }
}
