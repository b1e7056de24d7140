//! How strings and floats are spelled, in both directions.

use std::borrow::Cow;
use std::fmt::{self, Display, Write};

/// Any bytes in quotes. What is not printable UTF-8 is escaped.
pub(super) struct Quoted<'a>(pub &'a [u8]);

impl Display for Quoted<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_char('"')?;
        for chunk in self.0.utf8_chunks() {
            let needs_escape = |letter: char| matches!(letter, '"' | '\\') || letter.is_control();
            let mut rest = chunk.valid();
            while let Some((start, letter)) = rest.match_indices(needs_escape).next() {
                write!(f, "{}{}", &rest[..start], letter.as_bytes().escape_ascii())?;
                rest = &rest[start + letter.len()..];
            }
            write!(f, "{rest}{}", chunk.invalid().escape_ascii())?;
        }
        f.write_char('"')
    }
}

/// The bytes that a string token stands for, unless it has an unknown escape.
pub(super) fn unquote(token: &str) -> Option<Cow<'_, [u8]>> {
    let inner = &token.as_bytes()[1..token.len() - 1];
    if !inner.contains(&b'\\') {
        return Some(Cow::Borrowed(inner));
    }
    let (mut bytes, mut rest) = (Vec::with_capacity(inner.len()), inner.iter().copied());
    while let Some(byte) = rest.next() {
        bytes.push(if byte == b'\\' { escaped(&mut rest)? } else { byte });
    }
    Some(Cow::Owned(bytes))
}

fn escaped(rest: &mut impl Iterator<Item = u8>) -> Option<u8> {
    Some(match rest.next()? {
        b'n' => b'\n',
        b'r' => b'\r',
        b't' => b'\t',
        b'x' => {
            let mut digit = || char::from(rest.next()?).to_digit(16);
            (digit()? * 16 + digit()?) as u8
        }
        byte @ (b'"' | b'\\') => byte,
        _ => return None,
    })
}

/// A float type whose every bit pattern has a spelling.
pub(super) trait Spelled: Sized {
    fn spell(self, text: &mut String);
    fn from_spelling(text: &str) -> Option<Self>;
}

macro_rules! spelled {
    ($($float:ty: $bits:ty, $plain_nan:literal;)*) => {$(
        impl Spelled for $float {
            fn spell(self, text: &mut String) {
                let _ = match self.to_bits() {
                    $plain_nan => text.write_str("nan"),
                    bits if self.is_nan() => write!(text, "nan:{bits:#x}"),
                    _ => write!(text, "{self:?}"),
                };
            }

            fn from_spelling(text: &str) -> Option<Self> {
                match text.strip_prefix("nan:0x") {
                    Some(digits) => {
                        <$bits>::from_str_radix(digits, 16).ok().map(Self::from_bits).filter(|x| x.is_nan())
                    }
                    None if text == "nan" => Some(Self::from_bits($plain_nan)),
                    None => text.parse().ok(),
                }
            }
        }
    )*};
}

spelled! {
    f32: u32, 0x7fc0_0000;
    f64: u64, 0x7ff8_0000_0000_0000;
}
