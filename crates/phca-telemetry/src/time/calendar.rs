//! A time whose fields have a column each, such as `Year,DOY,Time` or `Date,Hour,Minute`.

use crate::record::Cell;

/// What the column of each field may be called.
const FIELDS: [&str; 7] = [
    "year yr yyyy yy",
    "month mon mo mm",
    "day dd dy",
    "doy dayofyear day_of_year julianday julian_day jday",
    "hour hours hr hh",
    "minute minutes min mi mn mm",
    "second seconds sec ss",
];

/// Whether a column is named as one of the fields.
pub(super) fn is_field(name: &str) -> bool {
    FIELDS.iter().any(|known| is_among(name, known))
}

fn is_among(name: &str, known: &str) -> bool {
    known.split(' ').any(|it| it.eq_ignore_ascii_case(name.trim_start_matches('#')))
}

/// The columns that are named as the fields of a date, and those named as a time of day's.
pub(super) fn fields(names: &[String]) -> (Vec<usize>, Vec<usize>) {
    let mut taken = Vec::new();
    let [year, month, day, day_of_year, clock @ ..] = FIELDS.map(|known| {
        let is_named = |at: &usize| is_among(&names[*at], known) && !taken.contains(at);
        let column = (0..names.len()).find(is_named);
        taken.extend(column);
        column
    });
    let whole = |fields: &[Option<usize>]| fields.iter().copied().collect::<Option<Vec<_>>>();
    let date = whole(&[year, month, day]).or_else(|| whole(&[year, day_of_year]));
    (date.unwrap_or_default(), clock.into_iter().map_while(|column| column).collect())
}

/// Writes the cells of a date and of its time of day as one stamp.
pub(super) fn write(date: &[Cell], clock: &[Cell], text: &mut String) {
    if date.iter().chain(clock).all(|cell| cell.is_blank()) {
        return;
    }
    match &date.iter().map(|cell| cell.text()).collect::<Vec<_>>()[..] {
        [] => {}
        [whole] => text.extend([whole, " "]),
        [year, rest @ ..] => {
            let (century, width) = (if year.len() == 2 { "20" } else { "" }, 4 - rest.len());
            text.extend([century, year]);
            rest.iter().for_each(|field| text.push_str(&format!("-{field:0>width$}")));
            text.push(' ');
        }
    }
    for (index, field) in clock.iter().map(|cell| cell.text()).enumerate() {
        match index {
            0 => {}
            _ if field.starts_with(char::is_alphabetic) => text.push(' '),
            _ => text.push(':'),
        }
        text.push_str(&field);
    }
    if !text.contains(':') {
        text.push_str(":00");
    }
}
