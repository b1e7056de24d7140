//! Finds the header row, and with it the separator and the meaning of each column.

use csv::{ReaderBuilder, StringRecord};

use super::{Cause, CsvError};

const SEPARATORS: [u8; 4] = *b",;\t|";

/// How far down the header is looked for, not counting empty lines.
const MAX_TITLE_LINES: usize = 1000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Column {
    Id,
    Lower,
    Upper,
    Size,
    Alignment,
    Hint,
    Gaps,
    Offset,
}

impl Column {
    pub const REQUIRED: [Self; 4] = [Self::Id, Self::Lower, Self::Upper, Self::Size];
    pub const OPTIONAL: [Self; 4] = [Self::Alignment, Self::Hint, Self::Gaps, Self::Offset];

    /// The standard name, then its aliases.
    fn names(self) -> &'static [&'static str] {
        match self {
            Self::Id => &["id", "buffer", "buffer_id"],
            Self::Lower => &["lower", "begin", "start"],
            Self::Upper => &["upper", "end"],
            Self::Size => &["size"],
            Self::Alignment => &["alignment", "align"],
            Self::Hint => &["hint"],
            Self::Gaps => &["gaps", "gap"],
            Self::Offset => &["offset"],
        }
    }

    pub fn name(self) -> &'static str {
        self.names()[0]
    }

    fn titled(title: &str) -> Option<Self> {
        let title = title.trim().to_ascii_lowercase().replace([' ', '-'], "_");
        let mut all = Self::REQUIRED.into_iter().chain(Self::OPTIONAL);
        all.find(|column| column.names().contains(&title.as_str()))
    }
}

/// The row that names the columns.
pub(super) struct Header {
    pub separator: u8,
    /// The byte at which the row starts.
    pub start: usize,
    /// What each cell of a row means. Unknown columns are ignored.
    pub columns: Vec<Option<Column>>,
    /// Whether the upper ends are inclusive, as under the title `end`.
    pub inclusive: bool,
}

impl Header {
    /// Finds the first line that names all required columns.
    pub fn find(text: &str) -> Result<Self, CsvError> {
        let mut closest = Self { separator: b',', start: 0, columns: Vec::new(), inclusive: false };
        let mut start = 0;
        let lines = text.split_inclusive(['\n', '\r']).map(|line| {
            start += line.len();
            (start - line.len(), line)
        });
        for (start, line) in lines.filter(|(_, line)| !line.trim().is_empty()).take(MAX_TITLE_LINES)
        {
            for header in SEPARATORS.map(|separator| Self::parse(line, separator, start)) {
                if header.missing().count() < closest.missing().count() {
                    closest = header;
                }
            }
            if closest.missing().next().is_none() {
                break;
            }
        }
        match closest.fault() {
            Some(cause) => Err(CsvError { line: line_at(text.as_bytes(), closest.start), cause }),
            None => Ok(closest),
        }
    }

    fn parse(line: &str, separator: u8, start: usize) -> Self {
        let titles = rows(line, separator).next().unwrap_or_default();
        let columns = titles.iter().map(Column::titled).collect();
        let inclusive = titles.iter().any(|title| title.trim().eq_ignore_ascii_case("end"));
        Self { separator, start, columns, inclusive }
    }

    pub fn position(&self, column: Column) -> Option<usize> {
        self.columns.iter().position(|&found| found == Some(column))
    }

    fn missing(&self) -> impl Iterator<Item = Column> {
        Column::REQUIRED.into_iter().filter(|&column| self.position(column).is_none())
    }

    fn fault(&self) -> Option<Cause> {
        if let Some(column) = self.missing().next() {
            return Some(Cause::MissingColumn(column.name()));
        }
        let mut known =
            self.columns.iter().enumerate().filter_map(|(at, column)| Some((at, (*column)?)));
        let (_, repeated) = known.find(|&(at, column)| self.position(column) != Some(at))?;
        Some(Cause::RepeatedColumn(repeated.name()))
    }
}

/// The rows of a text, of any length.
pub(super) fn rows(text: &str, separator: u8) -> impl Iterator<Item = StringRecord> {
    let mut builder = ReaderBuilder::new();
    builder.delimiter(separator).has_headers(false).flexible(true);
    // A flexible reader fails only on input errors and invalid UTF-8, and a `str` has neither.
    builder.from_reader(text.as_bytes()).into_records().map_while(Result::ok)
}

/// The line of the first character from `byte` on that is no line break.
pub(super) fn line_at(text: &[u8], byte: usize) -> usize {
    let breaks = text[byte..].iter().take_while(|byte| b"\r\n".contains(byte)).count();
    let ends_line =
        |&at: &usize| text[at] == b'\n' || (text[at] == b'\r' && text.get(at + 1) != Some(&b'\n'));
    1 + (0..byte + breaks).filter(ends_line).count()
}
