//! A recursive-descent parser. This file holds its view of the tokens.

mod attributes;
mod graphs;
mod tensors;
mod types;

use std::borrow::Cow;
use std::str::FromStr;

use logos::{Lexer, Logos};
use smol_str::SmolStr;

use super::FetchData;
use super::lexer::Token;
use super::literal::{Spelled, unquote};
use crate::diag::Position;
use crate::ir::{MAX_NESTING, Module, Scopes, ValueId};

/// Why a text is not a module.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {}, column {}: {message}", position.line, position.column)]
pub struct ParseError {
    /// Where the fault is.
    pub position: Position,
    /// What it is.
    pub message: String,
}

type Result<T> = std::result::Result<T, ParseError>;

pub(super) struct Parser<'t, 'd> {
    lexer: Lexer<'t, Token>,
    /// The next token, which the lexer's span covers.
    token: Token,
    /// The last offset whose position was asked for, so that no text is counted twice.
    counted: (usize, Position),
    fetch: FetchData<'d>,
    module: Module,
    scopes: Scopes,
    /// Values that share a name, with that name. Until the end they go by their spelling.
    namesakes: Vec<(ValueId, SmolStr)>,
    /// How many records enclose the next token.
    record_depth: usize,
    /// How many bytes have been made by repeating single elements.
    filled_bytes: u64,
}

const START: (usize, Position) = (0, Position { line: 1, column: 1 });

impl<'t, 'd> Parser<'t, 'd> {
    pub fn new(text: &'t str, fetch: FetchData<'d>) -> Self {
        let mut parser = Self {
            lexer: Token::lexer(text.strip_prefix('\u{feff}').unwrap_or(text)),
            token: Token::End,
            counted: START,
            fetch,
            module: Module::new([]),
            scopes: Scopes::default(),
            namesakes: Vec::new(),
            record_depth: 0,
            filled_bytes: 0,
        };
        parser.advance();
        parser
    }

    /// Moves on, and returns the text of the token that is passed.
    fn advance(&mut self) -> &'t str {
        let passed = self.text();
        let next = self.lexer.find(|token| *token != Ok(Token::Blank));
        self.token = next.map_or(Token::End, |token| token.unwrap_or(Token::Invalid));
        passed
    }

    fn text(&self) -> &'t str {
        self.lexer.source().get(self.lexer.span()).unwrap_or_default()
    }

    /// Where the next token starts.
    fn offset(&self) -> usize {
        self.lexer.span().start
    }

    fn position_from(&self, (start, mut position): (usize, Position), end: usize) -> Position {
        for &byte in &self.lexer.source().as_bytes()[start..end] {
            match byte {
                b'\n' => position = Position { line: position.line + 1, column: 1 },
                0x80..0xc0 => {}
                _ => position.column += 1,
            }
        }
        position
    }

    fn position(&mut self) -> Position {
        self.counted = (self.offset(), self.position_from(self.counted, self.offset()));
        self.counted.1
    }

    #[cold]
    fn error_at(&self, offset: usize, message: impl ToString) -> ParseError {
        ParseError { position: self.position_from(START, offset), message: message.to_string() }
    }

    #[cold]
    fn expected(&self, wanted: &str) -> ParseError {
        const MOST_SHOWN: usize = 40;
        let found = match self.token {
            Token::End => "the end of the file".to_owned(),
            Token::Invalid if self.text().ends_with('"') => {
                "a string that is not closed".to_owned()
            }
            _ => format!("`{:.MOST_SHOWN$}`", self.text().replace(char::is_control, "\u{fffd}")),
        };
        self.error_at(self.offset(), format!("expected {wanted}, found {found}"))
    }

    fn check_nesting(&self, what: &str, depth: usize) -> Result<()> {
        if depth > MAX_NESTING {
            return Err(
                self.error_at(self.offset(), format!("{what} nest more than {MAX_NESTING} deep"))
            );
        }
        Ok(())
    }

    /// Whether the next token is this word or mark.
    fn sees(&self, text: &str) -> bool {
        self.text() == text
    }

    fn accept(&mut self, text: &str) -> bool {
        let is_there = self.sees(text);
        if is_there {
            self.advance();
        }
        is_there
    }

    fn expect(&mut self, text: &str) -> Result<()> {
        if self.accept(text) { Ok(()) } else { Err(self.expected(&format!("`{text}`"))) }
    }

    /// Takes the next token if `convert` makes something of its text.
    fn take<T>(&mut self, wanted: &str, convert: impl FnOnce(&'t str) -> Option<T>) -> Result<T> {
        let converted = convert(self.text()).ok_or_else(|| self.expected(wanted))?;
        self.advance();
        Ok(converted)
    }

    /// Reads items up to the mark `close`. Commas part them, and one may follow the last.
    fn items_until<T>(
        &mut self,
        close: &str,
        mut item: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut items = Vec::new();
        while !self.accept(close) {
            items.push(item(self)?);
            if !self.accept(",") && !self.sees(close) {
                return Err(self.expected(&format!("`,` or `{close}`")));
            }
        }
        Ok(items)
    }

    fn list<T>(&mut self, item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        self.expect("[")?;
        self.items_until("]", item)
    }

    fn integer<T: FromStr>(&mut self) -> Result<T> {
        self.take("an integer in range", |text| text.parse().ok())
    }

    fn float<T: Spelled>(&mut self) -> Result<T> {
        self.take("a number", T::from_spelling)
    }

    fn string(&mut self) -> Result<Cow<'t, [u8]>> {
        if self.token != Token::String {
            return Err(self.expected("a string"));
        }
        self.take(r#"a string with no escapes but \n, \r, \t, \", \\ and \xNN"#, unquote)
    }

    /// A word, or any text in quotes.
    fn name(&mut self) -> Result<Cow<'t, str>> {
        match self.token {
            Token::Word | Token::String => self.take("a name in UTF-8", name_of),
            _ => Err(self.expected("a name")),
        }
    }
}

fn name_of(spelling: &str) -> Option<Cow<'_, str>> {
    if !spelling.starts_with('"') {
        return Some(spelling.into());
    }
    match unquote(spelling)? {
        Cow::Borrowed(bytes) => str::from_utf8(bytes).ok().map(Cow::Borrowed),
        Cow::Owned(bytes) => String::from_utf8(bytes).ok().map(Cow::Owned),
    }
}
