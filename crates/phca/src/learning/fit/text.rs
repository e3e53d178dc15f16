//! A fit in words.

use std::fmt::{Display, Formatter, Result};

use super::{Fitted, Support};
use crate::analysis::wording::{counted, digits};
use crate::error::printable;

impl Display for Fitted {
    fn fmt(&self, out: &mut Formatter<'_>) -> Result {
        let (numbers, rows) = (counted(self.numbers.len(), "number"), counted(self.rows, "row"));
        let mut text = format!("Fitted {numbers} to {rows} of {}.\n", counted(self.logs, "log"));
        let place = |place: &str| place.rsplit(['/', '\\']).next().unwrap_or_default().to_string();
        let places = self.numbers.iter().map(|it| place(&it.place).len()).max().unwrap_or(0);
        let names = self.numbers.iter().map(|it| it.name.chars().count()).max().unwrap_or(0);
        for number in &self.numbers {
            let error =
                number.error.map_or(String::new(), |error| format!("± {}", digits(error, 2)));
            let support = match number.support {
                Support::Good => "",
                Support::Rough => "rough",
                Support::Undetermined => "not determined by these logs",
            };
            let (place, name, value) =
                (place(&number.place), &number.name, digits(number.value, 12));
            text += format!("  {place:places$}  {name:names$}  {value:>11} {error:10}  {support}")
                .trim_end();
            text += "\n";
        }
        out.write_str(&printable(&text))
    }
}
