//! Writes buffers with their offsets.

use std::io;

use itertools::Itertools;

use super::BufferTable;
use super::header::Column;
use crate::plan::pack::Gap;

impl BufferTable {
    /// Writes the table with an `offset` column, and with the optional columns that it needs.
    ///
    /// # Panics
    /// If there are fewer ids or offsets than buffers.
    pub fn write(&self, offsets: &[u64], output: &mut dyn io::Write) -> io::Result<()> {
        let all = Column::REQUIRED.into_iter().chain(Column::OPTIONAL);
        let columns: Vec<_> = all.filter(|&column| self.needs(column)).collect();
        let mut writer = csv::Writer::from_writer(output);
        writer.write_record(columns.iter().map(|column| column.name()))?;
        for (row, buffer) in self.buffers.iter().enumerate() {
            writer.write_record(columns.iter().map(|column| match column {
                Column::Id => self.ids[row].clone(),
                Column::Lower => buffer.lifetime.start.to_string(),
                Column::Upper => buffer.lifetime.end.to_string(),
                Column::Size => buffer.size.to_string(),
                Column::Alignment => buffer.alignment.to_string(),
                Column::Hint => self.hints.get(row).cloned().unwrap_or_default(),
                Column::Gaps => buffer.gaps.iter().map(gap_text).join(" "),
                Column::Offset => offsets[row].to_string(),
            }))?;
        }
        writer.flush()
    }

    fn needs(&self, column: Column) -> bool {
        match column {
            Column::Alignment => self.buffers.iter().any(|buffer| buffer.alignment != 1),
            Column::Hint => !self.hints.is_empty(),
            Column::Gaps => self.buffers.iter().any(|buffer| !buffer.gaps.is_empty()),
            _ => true,
        }
    }
}

fn gap_text(Gap { lifetime, window }: &Gap) -> String {
    let window = window.as_ref().map(|bytes| format!("@{}:{}", bytes.start, bytes.end));
    format!("{}-{}{}", lifetime.start, lifetime.end, window.unwrap_or_default())
}
