//! Keeping names as text in XML and HTML, and fitting them into boxes.

use std::borrow::Cow;
use std::fmt;

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use crate::render::table::visible;

/// Displays as the text of an element or of a quoted attribute.
pub(super) struct Escaped<'a>(pub &'a str);

impl fmt::Display for Escaped<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = visible(self.0);
        let mut written = 0;
        for (position, byte) in text.bytes().enumerate() {
            let entity = match byte {
                b'&' => "&amp;",
                b'<' => "&lt;",
                b'>' => "&gt;",
                b'"' => "&quot;",
                _ => continue,
            };
            write!(f, "{}{entity}", &text[written..position])?;
            written = position + 1;
        }
        f.write_str(&text[written..])
    }
}

/// The pixels that `text` takes in the small font, whose letters all have one width.
pub(super) fn small_width(text: &str) -> i64 {
    text.width() as i64 * 61 / 10
}

/// The most pixels that `text` is likely to take in the font of titles.
pub(super) fn title_width(text: &str) -> i64 {
    let letter_width = |letter: char| if letter.is_ascii_uppercase() { 9 } else { 7 };
    text.chars().map(|letter| letter_width(letter) * letter.width().unwrap_or(0) as i64).sum()
}

/// `text` in at most `most` columns. It loses its middle, since names differ most at their ends.
pub(super) fn shortened(text: &str, most: usize) -> Cow<'_, str> {
    fn fitting(letters: impl Iterator<Item = char>, room: usize) -> usize {
        let mut used = 0;
        let fits = |letter: &char| {
            used += letter.width().unwrap_or(0).max(1);
            used <= room
        };
        letters.take_while(fits).map(char::len_utf8).sum()
    }
    let text = visible(text);
    if text.width() <= most {
        return text;
    }
    let head = fitting(text.chars(), most / 3);
    let tail = fitting(text[head..].chars().rev(), most.saturating_sub(most / 3 + 1));
    format!("{}…{}", &text[..head], &text[text.len() - tail..]).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn long_text_keeps_both_ends() {
        assert_eq!(shortened("encoder.layer.11.output", 12), "enco….output");
        assert_eq!(shortened("日本語の長い名前", 9), "日…名前");
        assert_eq!(shortened("a\nb", 9), "a\\nb");
    }
}
