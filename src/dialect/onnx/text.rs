//! Ops on strings and tokens.

use bytes::Bytes;

use crate::attribute::AttributeKind::{Floats, Int, Ints, String, Strings};
use crate::diag::Fault;
use crate::dtype::ByteString;
use crate::op::{Decode, Dialect};
use crate::ops::{
    LetterCase, NgramWeighting, RegexFullMatch, StringConcat, StringNormalizer, StringSplit,
    TfIdfVectorizer,
};
use crate::tensor::Tensor;

pub(super) fn add(ops: &mut Dialect) {
    ops.add("StringConcat", 20.., "X: string, Y: string -> Z: string").op(StringConcat);

    ops.add("StringSplit", 20.., "X: string -> Y: string, Z: s64")
        .optional("delimiter", String)
        .optional("maxsplit", Int)
        .decode(|node| {
            let most_splits =
                node.optional::<i64>("maxsplit")?.and_then(|most| most.try_into().ok());
            Ok(StringSplit {
                delimiter: node.optional("delimiter")?.unwrap_or("").into(),
                most_splits,
            })
        });

    ops.add("RegexFullMatch", 20.., "X: string -> Y: bool").optional("pattern", String).decode(
        |node| Ok(RegexFullMatch { pattern: node.optional("pattern")?.unwrap_or("").into() }),
    );

    ops.add("StringNormalizer", 10.., "X: string -> Y: string")
        .default("case_change_action", "NONE")
        .default("is_case_sensitive", 0)
        .optional("locale", String)
        .optional("stopwords", Strings)
        .decode(|node| {
            let cases = [
                ("NONE", None),
                ("LOWER", Some(LetterCase::Lower)),
                ("UPPER", Some(LetterCase::Upper)),
            ];
            let stop_words: Vec<&str> = node.optional("stopwords")?.unwrap_or_default();
            Ok(StringNormalizer {
                stop_words: stop_words.into_iter().map(str::to_owned).collect(),
                is_case_sensitive: node.get("is_case_sensitive")?,
                case: node.choice("case_change_action", &cases)?,
            })
        });

    ops.add("TfIdfVectorizer", 9.., "X: s32|s64|string -> Y: f32")
        .required("max_gram_length", Int)
        .required("max_skip_count", Int)
        .required("min_gram_length", Int)
        .required("mode", String)
        .required("ngram_counts", Ints)
        .required("ngram_indexes", Ints)
        .optional("pool_int64s", Ints)
        .optional("pool_strings", Strings)
        .optional("weights", Floats)
        .decode(decode_vectorizer);
}

fn decode_vectorizer(node: &Decode) -> Result<TfIdfVectorizer, Fault> {
    let pool = match node.optional::<&[Bytes]>("pool_strings")? {
        Some(words @ [_, ..]) => {
            Tensor::vector(words.iter().cloned().map(ByteString::from).collect())
        }
        _ => Tensor::vector(node.get::<Vec<i64>>("pool_int64s")?),
    };
    let modes = [
        ("TF", NgramWeighting::Count),
        ("IDF", NgramWeighting::Weight),
        ("TFIDF", NgramWeighting::Product),
    ];
    Ok(TfIdfVectorizer {
        pool,
        starts: node.get("ngram_counts")?,
        columns: node.get("ngram_indexes")?,
        weights: node.optional::<&[f32]>("weights")?.unwrap_or_default().to_vec(),
        lengths: node.positive("min_gram_length")?..=node.get("max_gram_length")?,
        most_skipped: node.get("max_skip_count")?,
        weighting: node.choice("mode", &modes)?,
    })
}
