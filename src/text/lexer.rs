//! The tokens of the text form. No word is reserved.

use logos::{Lexer, Logos};

#[derive(Logos, Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Token {
    #[regex(r"[ \t\r\n\u{a0}]+")]
    #[regex(r"//[^\r\n]*", allow_greedy = true)]
    Blank,
    #[regex(r"[A-Za-z_][A-Za-z0-9_.]*")]
    Word,
    #[regex(r"-?[0-9]+(\.[0-9]*)?([eE][+-]?[0-9]+)?|-inf|nan:0x[0-9a-fA-F]+")]
    Number,
    #[token("\"", rest_of_string)]
    String,
    #[regex(r"%[A-Za-z0-9_./]+")]
    #[token("%\"", rest_of_string)]
    Value,
    #[regex(r"[-()\[\]{}<>,:=?*@!#.]|->")]
    Mark,
    /// Text that starts no token.
    Invalid,
    End,
}

/// A loop, where a pattern would take stack for each escape.
fn rest_of_string(lexer: &mut Lexer<Token>) -> bool {
    let mut bytes = lexer.remainder().bytes().enumerate();
    while let Some((index, byte)) = bytes.next() {
        match byte {
            b'"' => {
                lexer.bump(index + 1);
                return true;
            }
            b'\\' => drop(bytes.next()),
            b'\n' => break,
            _ => {}
        }
    }
    false
}

/// Whether `text` is one [`Token::Word`].
pub(super) fn is_word(text: &str) -> bool {
    text.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.'))
}

/// Whether `name` can follow `%` without quotes.
pub(super) fn is_bare_value_name(name: &str) -> bool {
    !name.is_empty()
        && name
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'/'))
}
