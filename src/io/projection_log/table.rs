//! A log's text as rows of numbers. Errors are the rest of a sentence that starts with the file's name.

use csv::StringRecord;

use super::{LogUnit, ProjectionLog};

/// How far down the header may be, below titles and notes.
const MOST_TITLE_ROWS: usize = 100;

type Rows = Vec<(f64, [f64; 2])>;

/// Where a log's numbers are.
struct Table<'a> {
    text: &'a str,
    delimiter: u8,
    /// The byte at which the rows of numbers start.
    start: usize,
    header: StringRecord,
    unit: LogUnit,
    columns: [usize; 3],
}

/// Each record, and the byte at which it ends.
fn records(text: &str, delimiter: u8) -> impl Iterator<Item = (StringRecord, usize)> {
    let mut reader =
        csv::ReaderBuilder::new().delimiter(delimiter).has_headers(false).flexible(true).from_reader(text.as_bytes());
    std::iter::from_fn(move || {
        let mut record = StringRecord::new();
        reader.read_record(&mut record).ok()?.then_some(())?;
        if delimiter == b' ' {
            record = record.iter().filter(|cell| !cell.is_empty()).collect();
        }
        Some((record, reader.position().byte() as usize))
    })
}

/// A heading's name and unit in lower case: `time` and `ms` for `Time (ms)`, `time_ms` or `# time [ms]`.
fn heading(cell: &str) -> (String, String) {
    let cell = cell.to_lowercase().replace("v_", "v");
    let mut words = cell.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty());
    (words.next().unwrap_or_default().into(), words.collect::<Vec<_>>().join(" "))
}

/// The columns that could be `name`. One with the bare name wins over such as `x error`.
fn columns_named(header: &StringRecord, name: &str) -> Vec<usize> {
    let matching = header.iter().map(heading).enumerate().filter(|(_, heading)| heading.0 == name);
    let (bare, others): (Vec<_>, Vec<_>) = matching.partition(|(_, heading)| heading.1.is_empty());
    if bare.is_empty() { others } else { bare }.into_iter().map(|(column, _)| column).collect()
}

/// A finite number whose decimals follow `mark`. The other mark, or a space, may group its thousands.
fn number(cell: &str, mark: char) -> Option<f64> {
    let cell = cell.trim().replace('\u{2212}', "-");
    let (whole, decimals) = cell.split_once(mark).map_or((&*cell, None), |(whole, decimals)| (whole, Some(decimals)));
    let mut groups = whole.split([',', '.', ' ', '\u{a0}', '\u{202f}', '\'', '\u{2019}']);
    let mut plain = groups.next()?.to_owned();
    let leading = plain.trim_start_matches(['-', '+']);
    let may_group = (1..=3).contains(&leading.len()) && !leading.starts_with('0');
    for group in groups {
        (may_group && group.len() == 3 && group.bytes().all(|digit| digit.is_ascii_digit())).then(|| plain += group)?;
    }
    plain.extend(decimals.into_iter().flat_map(|decimals| [".", decimals]));
    plain.parse().ok().filter(|number: &f64| number.is_finite())
}

impl<'a> Table<'a> {
    fn find(text: &'a str, preferred: LogUnit) -> Result<Self, String> {
        for delimiter in *b",;\t| " {
            for (header, start) in records(text, delimiter).take(MOST_TITLE_ROWS) {
                // NumPy starts its header with "# ", which is no column.
                let header = header.iter().skip_while(|cell| delimiter == b' ' && *cell == "#").collect();
                for unit in [preferred, LogUnit::Pixels, LogUnit::Volts] {
                    let found = unit.columns().map(|name| columns_named(&header, name));
                    if found.iter().any(Vec::is_empty) {
                        continue;
                    } else if let Some(twice) = found.iter().find(|columns| columns.len() > 1) {
                        let (first, second) = (&header[twice[0]], &header[twice[1]]);
                        return Err(format!("has the columns {first:?} and {second:?}; rename the one to leave out"));
                    }
                    return Ok(Self { text, delimiter, start, header, unit, columns: found.map(|found| found[0]) });
                }
            }
        }
        Err("has no header that names its columns; add the row time,x,y for pixels, or time,vx,vy for volts".into())
    }

    /// The three headings. A row of units below them is joined to them, and leaves the body.
    fn take_headings(&mut self) -> [String; 3] {
        let is_units = |cells: &[String; 3]| !cells.concat().contains(char::is_numeric);
        let units = self.cells().next().filter(|(cells, _)| is_units(cells));
        let (units, end) = units.unwrap_or((Default::default(), self.start));
        self.start = end;
        [0, 1, 2].map(|at| format!("{} {}", &self.header[self.columns[at]], units[at]).trim().into())
    }

    /// A heading may state a unit that is not the log's.
    fn check_units(&self, headings: &[String; 3]) -> Result<(), String> {
        const TIMES: [&str; 9] = ["s", "sec", "secs", "seconds", "ms", "milliseconds", "us", "µs", "ns"];
        const PLACES: [&str; 6] = ["mm", "cm", "m", "deg", "rad", "mv"];
        let [time, x, y] = headings.each_ref().map(|name| (name, heading(name).1));
        if TIMES.contains(&&*time.1) {
            return Err(format!(
                "has the column {:?}, and times are in frames; convert them with the frame rate",
                time.0
            ));
        }
        let is_foreign =
            |unit: &str| PLACES.contains(&unit) || self.unit == LogUnit::Pixels && ["v", "volts"].contains(&unit);
        [x, y].iter().find(|(_, unit)| is_foreign(unit)).map_or(Ok(()), |(name, _)| {
            Err(format!("has the column {name:?}; give pixels under x and y, or volts under vx and vy"))
        })
    }

    /// The records below the header, without comments and repeats of it.
    fn body(&self) -> impl Iterator<Item = (StringRecord, usize)> {
        let is_comment = |record: &StringRecord| record.get(0).and_then(|first| first.split(' ').next()) == Some("#");
        let below = records(self.text, self.delimiter).skip_while(|(_, end)| *end <= self.start);
        below.filter(move |(record, _)| *record != self.header && !is_comment(record))
    }

    /// Each row's three cells and its end, without blank rows.
    fn cells(&self) -> impl Iterator<Item = ([String; 3], usize)> {
        self.body()
            .map(|(record, end)| {
                (self.columns.map(|column| record.get(column).unwrap_or_default().trim().to_owned()), end)
            })
            .filter(|(cells, _)| cells.iter().any(|cell| !cell.is_empty()))
    }

    /// The line of the record that ends at this byte.
    fn line(&self, end: usize) -> usize {
        let before = String::from_utf8_lossy(&self.text.as_bytes()[..end.min(self.text.len())]).replace("\r\n", "\n");
        1 + before.trim_end_matches(['\r', '\n']).matches(['\r', '\n']).count()
    }

    /// The rows with this decimal mark, or the line at which that fails and why.
    fn rows(&self, mark: char) -> Result<Rows, (usize, String)> {
        let row = |(cells, end): ([String; 3], usize)| {
            let [time, x, y] = [0, 1, 2].map(|at| {
                number(&cells[at], mark).ok_or_else(|| {
                    let (line, name, cell) = (self.line(end), self.unit.columns()[at], &cells[at]);
                    (line, format!("has {cell:.40?} for {name} on line {line}; put a number there, or remove the row"))
                })
            });
            Ok((time?, [x?, y?]))
        };
        self.cells().map(row).collect()
    }

    /// Commas in a comma-separated file's numbers, if unquoted, spill them over more cells than the header has.
    fn check_widths(&self) -> Result<(), String> {
        let spills =
            |record: &StringRecord| record.iter().skip(self.header.len()).any(|cell| number(cell, '.').is_some());
        self.body().find(|(record, _)| spills(record)).map_or(Ok(()), |(_, end)| {
            Err(format!(
                "has more numbers on line {} than headings; name every column, and use decimal points",
                self.line(end)
            ))
        })
    }
}

pub fn parse(text: &str, preferred: LogUnit) -> Result<ProjectionLog, String> {
    let mut table = Table::find(text, preferred)?;
    let headings = table.take_headings();
    table.check_units(&headings)?;
    table.check_widths()?;
    let with_comma =
        table.cells().find_map(|(cells, end)| Some((cells.into_iter().find(|cell| cell.contains(','))?, end)));
    let rows = match with_comma {
        None => table.rows('.'),
        Some((cell, end)) => match (table.rows('.'), table.rows(',')) {
            // Semicolons are used because commas are decimal.
            (Ok(_), Ok(rows)) if table.delimiter == b';' => Ok(rows),
            (Ok(_), Ok(_)) => {
                let line = table.line(end);
                return Err(format!(
                    "has {cell:?} on line {line}, whose comma could mark decimals or thousands; save it with decimal points and no grouping"
                ));
            }
            (Ok(rows), Err(_)) | (Err(_), Ok(rows)) => Ok(rows),
            // The mark that gets further is the file's.
            (Err(point), Err(comma)) => Err(point.max(comma)),
        },
    };
    let rows = rows.map_err(|(_, cause)| cause)?;
    if rows.is_empty() {
        return Err("has a header but no rows; check that it was saved whole".into());
    }
    Ok(ProjectionLog::new(table.unit, rows))
}
