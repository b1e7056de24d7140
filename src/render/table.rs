//! Tables of facts, for a terminal or a page.

use std::borrow::Cow;
use std::fmt;

use itertools::Itertools;

/// The first column names each row.
pub(crate) struct Table {
    pub head: Vec<&'static str>,
    pub rows: Vec<Vec<String>>,
}

impl Table {
    pub fn new<const N: usize>(
        head: [&'static str; N],
        rows: impl IntoIterator<Item = [String; N]>,
    ) -> Self {
        Self { head: head.into(), rows: rows.into_iter().map(Vec::from).collect() }
    }

    /// Such a column is aligned to the right.
    pub fn holds_numbers(&self, column: usize) -> bool {
        let is_number = |cell: &str| cell.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b','));
        column > 0 && self.rows.iter().any(|row| !row[column].is_empty() && is_number(&row[column]))
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        /// A longer cell pushes the rest of its own row aside.
        const WIDEST: usize = 60;
        let head = self.head.iter().map(|title| title.to_string()).collect_vec();
        let lines = || [&head].into_iter().chain(&self.rows);
        let describe = |column: usize| {
            let widths = lines().map(|line| visible(&line[column]).chars().count());
            (widths.max().unwrap_or(0).min(WIDEST), self.holds_numbers(column))
        };
        let columns = (0..head.len()).map(describe).collect_vec();
        for line in lines() {
            let mut cells = line.iter().zip(&columns).map(|(cell, &(width, holds_numbers))| {
                let cell = visible(cell);
                if holds_numbers { format!("{cell:>width$}") } else { format!("{cell:width$}") }
            });
            writeln!(f, "{}", cells.join("  ").trim_end())?;
        }
        Ok(())
    }
}

/// `1,234,567`.
pub(crate) fn grouped(number: u64) -> String {
    let digits = number.to_string();
    digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).join(",")
}

/// `text` on one line, with an escape for each character that cannot be shown.
pub(crate) fn visible(text: &str) -> Cow<'_, str> {
    let is_hidden = |letter: char| letter.is_control() || matches!(letter, '\u{fffe}' | '\u{ffff}');
    if !text.contains(is_hidden) {
        return text.into();
    }
    let show = |letter: char| match letter {
        _ if is_hidden(letter) => letter.escape_default().to_string(),
        _ => letter.to_string(),
    };
    text.chars().map(show).collect()
}
