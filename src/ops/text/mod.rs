//! Ops on strings and tokens.

mod ngrams;
mod strings;

pub use ngrams::{NgramWeighting, TfIdfVectorizer};
pub use strings::{LetterCase, RegexFullMatch, StringConcat, StringNormalizer, StringSplit};
