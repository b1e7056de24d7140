//! Joining, splitting, matching and filtering strings.

use regex_lite::Regex;

use crate::diag::Fault;
use crate::dim::Dim;
use crate::dtype::{ByteString, DataType};
use crate::fault;
use crate::op::{Infer, Inferred, Op, Ran, Run, RunError};
use crate::ops::broadcast::{infer_broadcast, zip_with};
use crate::ops::support::expect_shape;
use crate::tensor::{Tensor, element_count, reserved};

/// Joins the matching strings of two operands, which broadcast.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct StringConcat;

/// Splits each string along a new last axis, which empty strings fill up. Result 1 counts the parts.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StringSplit {
    /// What stands between parts. If it is empty, any run of white space does.
    pub delimiter: String,
    /// The most splits in one string.
    pub most_splits: Option<usize>,
}

/// Whether each whole string matches a regular expression in RE2's syntax.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RegexFullMatch {
    /// The expression.
    pub pattern: String,
}

/// A case of letters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum LetterCase {
    /// Small letters.
    Lower,
    /// Capitals.
    Upper,
}

/// Drops stop words from a row of words, and changes the case of the rest. If none is left, the
/// result is one empty string.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StringNormalizer {
    /// The words to drop.
    pub stop_words: Vec<String>,
    /// Whether a word must have a stop word's case to be dropped.
    pub is_case_sensitive: bool,
    /// The case of the result, if it changes.
    pub case: Option<LetterCase>,
}

fn texts(strings: &[ByteString]) -> Result<Vec<&str>, Fault> {
    let text = |string| {
        let string: &ByteString = string;
        str::from_utf8(string).map_err(|_| fault!(OperandValue, "needs UTF-8, but gets {string:?}"))
    };
    strings.iter().map(text).collect()
}

impl Op for StringConcat {
    fn infer(&self, cx: &mut Infer) -> Inferred {
        infer_broadcast(cx)
    }

    fn run(&self, cx: &mut Run) -> Ran {
        const MOST_BYTES: usize = 1 << 28;
        let longest = |operand| -> Result<usize, RunError> {
            Ok(cx
                .tensor(operand)?
                .view::<ByteString>()?
                .iter()
                .map(|text| text.len())
                .fold(0, usize::max))
        };
        let count = element_count(&cx.result_shape(0)?)?;
        if count.saturating_mul(longest(0)? + longest(1)?) > MOST_BYTES {
            return Err(RunError::Unsupported(format!("more than {MOST_BYTES} bytes of text")));
        }
        let join = |a: ByteString, b: ByteString| ByteString::from([&a[..], &b[..]].concat());
        cx.set(0, zip_with(cx.tensor(0)?, cx.tensor(1)?, join)?)
    }

    /// Types do not tell how long strings are, so a chain of folds could double them unnoticed.
    fn may_fold(&self) -> bool {
        false
    }
}

impl StringSplit {
    fn split<'a>(&self, text: &'a str) -> Vec<&'a str> {
        let most_parts = self.most_splits.map_or(usize::MAX, |splits| splits + 1);
        if !self.delimiter.is_empty() {
            return text.splitn(most_parts, &self.delimiter).collect();
        }
        let (mut parts, mut rest) = (Vec::new(), text.trim_start());
        while !rest.is_empty() {
            let split =
                rest.split_once(char::is_whitespace).filter(|_| parts.len() + 1 < most_parts);
            let (part, after) = split.unwrap_or((rest, ""));
            parts.push(part);
            rest = after.trim_start();
        }
        parts
    }
}

impl Op for StringSplit {
    fn infer(&self, cx: &mut Infer) -> Inferred {
        cx.set_dtype(1, DataType::S64);
        cx.copy_shape(1, 0)?;
        cx.set_shape(0, [cx.shape(0)?, &[Dim::UNKNOWN]].concat())
    }

    fn run(&self, cx: &mut Run) -> Ran {
        let (input, strings) = (cx.tensor(0)?, cx.tensor(0)?.view::<ByteString>()?);
        let rows: Vec<Vec<&str>> =
            texts(&strings)?.into_iter().map(|text| self.split(text)).collect();
        let width = rows.iter().map(Vec::len).max().unwrap_or(0);
        let shape = [input.shape(), &[width]].concat();
        let mut parts = reserved(element_count(&shape)?)?;
        for row in &rows {
            parts.extend((0..width).map(|at| ByteString::from(row.get(at).copied().unwrap_or(""))));
        }
        cx.set(0, Tensor::new(shape, parts)?)?;
        cx.set_elements(1, rows.iter().map(|row| row.len() as i64).collect())
    }
}

impl Op for RegexFullMatch {
    fn infer(&self, cx: &mut Infer) -> Inferred {
        cx.set_dtype(0, DataType::BOOL);
        cx.copy_shape(0, 0)
    }

    fn run(&self, cx: &mut Run) -> Ran {
        let pattern = &self.pattern;
        let refused =
            |reason: String| RunError::Unsupported(format!("the pattern {pattern:?}: {reason}"));
        let compile =
            |pattern: &str| Regex::new(pattern).map_err(|error| refused(error.to_string()));
        // A stray parenthesis in the pattern must not pair with those around it.
        compile(pattern)?;
        let whole = compile(&format!(r"\A(?:{pattern})\z"))?;
        let strings = cx.tensor(0)?.view::<ByteString>()?;
        let ignores_case = compile(r"\(\?[a-zA-Z]*i")?.is_match(pattern);
        if ignores_case && !(pattern.is_ascii() && strings.iter().all(|string| string.is_ascii())) {
            return Err(refused("case is ignored only in ASCII".into()));
        }
        cx.set_elements(0, texts(&strings)?.into_iter().map(|text| whole.is_match(text)).collect())
    }
}

impl Op for StringNormalizer {
    fn infer(&self, cx: &mut Infer) -> Inferred {
        let mut shape = cx.shape_of_at_least(0, 1)?.to_vec();
        if shape.len() > 1 {
            expect_shape(cx, 0, "words", &[Dim::ONE, Dim::UNKNOWN])?;
        }
        let last = shape.len() - 1;
        shape[last] =
            if self.stop_words.is_empty() { shape[last].maximum(&Dim::ONE) } else { Dim::UNKNOWN };
        cx.set_shape(0, shape)
    }

    fn run(&self, cx: &mut Run) -> Ran {
        let key =
            |word: &str| if self.is_case_sensitive { word.to_owned() } else { word.to_lowercase() };
        let stop_words: Vec<String> = self.stop_words.iter().map(|word| key(word)).collect();
        let recased = |word: &str| match self.case {
            None => ByteString::from(word),
            Some(LetterCase::Lower) => word.to_lowercase().into(),
            Some(LetterCase::Upper) => word.to_uppercase().into(),
        };
        let (input, strings) = (cx.tensor(0)?, cx.tensor(0)?.view::<ByteString>()?);
        let kept = texts(&strings)?.into_iter().filter(|word| !stop_words.contains(&key(word)));
        let mut words: Vec<ByteString> = kept.map(recased).collect();
        words.resize(words.len().max(1), ByteString::default());
        cx.set(0, Tensor::new(&[1, words.len()][2 - input.rank()..], words)?)
    }

    /// A runtime changes case by its locale.
    fn may_fold(&self) -> bool {
        false
    }
}
