//! The few Python literals that headers and descriptors are written in.

use std::fmt::{self, Write};

use itertools::Itertools;

use super::{NumpyError, Result};

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Literal {
    Text(String),
    Size(usize),
    Bool(bool),
    Tuple(Vec<Literal>),
    List(Vec<Literal>),
    Dict(Vec<(Literal, Literal)>),
}

/// Bounds the recursion over literals, and so over the records made from them.
const MAX_DEPTH: usize = 64;

impl Literal {
    pub fn parse(text: &str) -> Result<Self> {
        let mut parser = Parser { rest: text };
        let literal = parser.literal(0).filter(|_| parser.rest.trim().is_empty());
        literal.ok_or_else(|| {
            NumpyError::Header(format!(
                "unexpected text at byte {}",
                text.len() - parser.rest.len()
            ))
        })
    }

    pub fn from_shape(shape: &[usize]) -> Self {
        Self::Tuple(shape.iter().copied().map(Self::Size).collect())
    }

    pub fn to_shape(&self) -> Result<Vec<usize>> {
        let size = |item: &Self| match item {
            Self::Size(size) => Ok(*size),
            _ => Err(item.is_not("a size")),
        };
        match self {
            Self::Tuple(items) => items.iter().map(size).collect(),
            _ => Err(self.is_not("a shape")),
        }
    }

    pub fn is_not(&self, expected: &str) -> NumpyError {
        NumpyError::Header(format!("{self} is not {expected}"))
    }
}

struct Parser<'a> {
    rest: &'a str,
}

impl Parser<'_> {
    fn eat(&mut self, token: &str) -> bool {
        self.rest = self.rest.trim_start();
        self.rest.strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    fn take(&mut self, len: usize) -> Option<&str> {
        let (taken, rest) = self.rest.split_at_checked(len)?;
        self.rest = rest;
        Some(taken)
    }

    fn next_char(&mut self) -> Option<char> {
        let next = self.rest.chars().next()?;
        self.take(next.len_utf8()).map(|_| next)
    }

    fn literal(&mut self, depth: usize) -> Option<Literal> {
        let item = |parser: &mut Self| parser.literal(depth + 1);
        let entry =
            |parser: &mut Self| Some((item(parser).filter(|_| parser.eat(":"))?, item(parser)?));
        if depth > MAX_DEPTH {
            None
        } else if self.eat("(") {
            self.items(")", item).map(Literal::Tuple)
        } else if self.eat("[") {
            self.items("]", item).map(Literal::List)
        } else if self.eat("{") {
            self.items("}", entry).map(Literal::Dict)
        } else if self.eat("True") {
            Some(Literal::Bool(true))
        } else if self.eat("False") {
            Some(Literal::Bool(false))
        } else if self.rest.starts_with(['\'', '"']) {
            self.text().map(Literal::Text)
        } else {
            self.size().map(Literal::Size)
        }
    }

    fn items<T>(&mut self, close: &str, item: impl Fn(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat(close) {
            items.push(item(self)?);
            if !self.eat(",") {
                return self.eat(close).then_some(items);
            }
        }
        Some(items)
    }

    fn size(&mut self) -> Option<usize> {
        let digits = self.rest.bytes().take_while(u8::is_ascii_digit).count();
        let size = self.take(digits)?.parse().ok()?;
        self.eat("L"); // Python 2's long integers.
        Some(size)
    }

    fn text(&mut self) -> Option<String> {
        let quote = self.next_char()?;
        let mut text = String::new();
        loop {
            match self.next_char()? {
                '\\' => text.push(self.escape()?),
                end if end == quote => return Some(text),
                other => text.push(other),
            }
        }
    }

    fn escape(&mut self) -> Option<char> {
        let digits = match self.next_char()? {
            'x' => 2,
            'u' => 4,
            'U' => 8,
            'n' => return Some('\n'),
            'r' => return Some('\r'),
            't' => return Some('\t'),
            other => return Some(other),
        };
        char::from_u32(u32::from_str_radix(self.take(digits)?, 16).ok()?)
    }
}

/// Prints as Python's `repr` does.
impl fmt::Display for Literal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Text(text) => write_quoted(f, text),
            Self::Size(size) => write!(f, "{size}"),
            Self::Bool(value) => f.write_str(if *value { "True" } else { "False" }),
            Self::Tuple(items) if items.len() == 1 => write!(f, "({},)", items[0]),
            Self::Tuple(items) => write!(f, "({})", items.iter().format(", ")),
            Self::List(items) => write!(f, "[{}]", items.iter().format(", ")),
            Self::Dict(entries) => {
                write!(
                    f,
                    "{{{}}}",
                    entries.iter().map(|(key, value)| format!("{key}: {value}")).format(", ")
                )
            }
        }
    }
}

fn write_quoted(f: &mut fmt::Formatter<'_>, text: &str) -> fmt::Result {
    let quote = if text.contains('\'') && !text.contains('"') { '"' } else { '\'' };
    f.write_char(quote)?;
    for character in text.chars() {
        match character {
            '\\' | '\n' | '\r' | '\t' => write!(f, "{}", character.escape_default())?,
            _ if character == quote => write!(f, "\\{quote}")?,
            _ if character.is_control() => write!(f, "\\x{:02x}", u32::from(character))?,
            _ => f.write_char(character)?,
        }
    }
    f.write_char(quote)
}
