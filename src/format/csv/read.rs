//! Turns rows into buffers.

use std::str::FromStr;

use csv::{Position, StringRecord};
use rustc_hash::FxHashMap;

use super::header::{Column, Header, line_at, rows};
use super::{BufferTable, Cause, CsvError};
use crate::plan::pack::{Buffer, Gap, validate};

const TIME: &str = "a whole number in plain digits, below 2^63";
const BYTES: &str = "a whole number of bytes in plain digits, from 0 to below 2^63";
const GAPS: &str = "a list such as `2-4 6-9@0:128`";

impl BufferTable {
    /// Reads the contents of a CSV file.
    ///
    /// Columns may come in any order and letter case, separated by commas, semicolons, tabs or
    /// bars. Blank rows, unknown columns and anything above the header are ignored.
    pub fn parse(contents: &[u8]) -> Result<Self, CsvError> {
        let text = str::from_utf8(contents).map_err(|error| CsvError {
            line: line_at(contents, error.valid_up_to()),
            cause: Cause::Encoding,
        })?;
        let header = Header::find(text)?;
        let mut table = Self::default();
        let mut starts = Vec::new();
        for cells in rows(&text[header.start..], header.separator).skip(1) {
            if cells.iter().all(|cell| cell.trim().is_empty()) {
                continue;
            }
            let start = header.start + cells.position().map_or(0, Position::byte) as usize;
            starts.push(start);
            let pushed = table.push(&Row { header: &header, cells: &cells });
            pushed.map_err(|cause| CsvError { line: line_at(contents, start), cause })?;
        }
        table.validate(|row| line_at(contents, starts[row]))?;
        Ok(table)
    }

    fn push(&mut self, row: &Row) -> Result<(), Cause> {
        row.check_length()?;
        self.ids.push(row.read(Column::Id, "a name", |id| (!id.is_empty()).then(|| id.into()))?);
        self.buffers.push(row.buffer()?);
        self.hints.extend(row.cell(Column::Hint).map(String::from));
        Ok(())
    }

    fn validate(&self, line_of: impl Fn(usize) -> usize) -> Result<(), CsvError> {
        let mut seen = FxHashMap::default();
        for (row, id) in self.ids.iter().enumerate() {
            if let Some(first) = seen.insert(id, row) {
                let cause = Cause::DuplicateId { id: id.clone(), first_line: line_of(first) };
                return Err(CsvError { line: line_of(row), cause });
            }
        }
        if self.ends_with_total() {
            return Err(CsvError { line: line_of(self.ids.len() - 1), cause: Cause::TotalRow });
        }
        validate(&self.buffers).map_err(|(row, fault)| CsvError {
            line: line_of(row),
            cause: Cause::Buffer { id: self.ids[row].clone(), fault },
        })
    }

    fn ends_with_total(&self) -> bool {
        let ([.., id], [others @ .., last]) = (&self.ids[..], &self.buffers[..]) else {
            return false;
        };
        let sum = others.iter().map(|buffer| buffer.size).fold(0, u64::saturating_add);
        id.to_ascii_lowercase().contains("total") && others.len() > 1 && last.size == sum
    }
}

struct Row<'a> {
    header: &'a Header,
    cells: &'a StringRecord,
}

impl Row<'_> {
    /// Optional cells may be left off the end, but a surplus value means that cells have shifted.
    fn check_length(&self) -> Result<(), Cause> {
        let (found, expected) = (self.cells.len(), self.header.columns.len());
        let mut absent = self.header.columns.iter().skip(found).flatten();
        let mut surplus = self.cells.iter().skip(expected);
        if absent.any(|column| Column::REQUIRED.contains(column))
            || surplus.any(|cell| !cell.trim().is_empty())
        {
            return Err(Cause::CellCount { found, expected });
        }
        Ok(())
    }

    fn cell(&self, column: Column) -> Option<&str> {
        Some(self.cells.get(self.header.position(column)?).unwrap_or("").trim())
    }

    fn read<T>(
        &self,
        column: Column,
        expected: &'static str,
        parse: impl Fn(&str) -> Option<T>,
    ) -> Result<T, Cause> {
        let text = self.cell(column).unwrap_or("");
        parse(text).ok_or_else(|| Cause::Cell {
            column: column.name(),
            text: text.into(),
            expected,
        })
    }

    fn optional_bytes(&self, column: Column) -> Result<Option<u64>, Cause> {
        self.read(
            column,
            BYTES,
            |text| {
                if text.is_empty() { Some(None) } else { number(text).map(Some) }
            },
        )
    }

    fn buffer(&self) -> Result<Buffer, Cause> {
        let lower = self.read(Column::Lower, TIME, number)?;
        let upper = self.read(Column::Upper, TIME, |text| self.upper_end(text))?;
        let mut gaps: Vec<_> = self.read(Column::Gaps, GAPS, |text| {
            text.split_whitespace().map(|gap| self.gap(gap)).collect()
        })?;
        gaps.sort_by_key(|gap| (gap.lifetime.start, gap.lifetime.end));
        Ok(Buffer {
            lifetime: lower..upper,
            size: self.read(Column::Size, BYTES, number)?,
            alignment: self.optional_bytes(Column::Alignment)?.unwrap_or(1),
            pinned: self.optional_bytes(Column::Offset)?,
            gaps,
        })
    }

    fn upper_end(&self, text: &str) -> Option<i64> {
        number::<i64>(text)?.checked_add(self.header.inclusive.into())
    }

    /// Reads `lower-upper` or `lower-upper@from:to`.
    fn gap(&self, text: &str) -> Option<Gap> {
        let (times, window) = match text.split_once('@') {
            Some((times, window)) => {
                let (from, to) = window.split_once(':')?;
                (times, Some(number(from)?..number(to)?))
            }
            None => (text, None),
        };
        // A dash in the first place is a sign.
        let dash = 1 + times.get(1..)?.find('-')?;
        let lifetime = number(&times[..dash])?..self.upper_end(&times[dash + 1..])?;
        Some(Gap { lifetime, window })
    }
}

/// Reads an integer. Data frames write `64.0`; `64.000` is refused, as it may mean 64,000.
fn number<T: FromStr>(text: &str) -> Option<T> {
    let whole = text.strip_suffix(".0").or_else(|| text.strip_suffix(".00"));
    whole.unwrap_or(text).parse().ok()
}
