//! Sets of dtypes, and ways of reading attributes, that many signatures share.

use super::dtype_of;
use crate::diag::Fault;
use crate::dtype::DataType::{self, *};
use crate::dtype::DataTypeSet;
use crate::fault;
use crate::op::{Decode, Draft, Emit, Entry, Param};

pub const FLOATS: DataTypeSet = DataTypeSet::of(&[FLOAT16, FLOAT32, FLOAT64]);
pub const BFLOAT: DataTypeSet = DataTypeSet::of(&[BFLOAT16]);
pub const ALL_FLOATS: DataTypeSet = FLOATS.union(BFLOAT);
/// The floats of 16 and 32 bits.
pub const NARROW_FLOATS: DataTypeSet = DataTypeSet::of(&[FLOAT16, BFLOAT16, FLOAT32]);
pub const BYTES: DataTypeSet = DataTypeSet::of(&[S8, U8]);
pub const SIGNED: DataTypeSet = DataTypeSet::of(&[S8, S16, S32, S64]);
pub const UNSIGNED: DataTypeSet = DataTypeSet::of(&[U8, U16, U32, U64]);
pub const INTEGERS: DataTypeSet = SIGNED.union(UNSIGNED);
/// The integers of 32 and 64 bits.
pub const WORDS: DataTypeSet = DataTypeSet::of(&[S32, S64, U32, U64]);
pub const INDICES: DataTypeSet = DataTypeSet::of(&[S32, S64]);
pub const NUMBERS: DataTypeSet = INTEGERS.union(FLOATS);
/// Every dtype that ONNX had before bfloat16.
pub const CLASSIC: DataTypeSet =
    NUMBERS.union(DataTypeSet::of(&[BOOL, STRING, COMPLEX64, COMPLEX128]));
pub const FLOAT8S: DataTypeSet =
    DataTypeSet::of(&[FLOAT8E4M3FN, FLOAT8E4M3FNUZ, FLOAT8E5M2, FLOAT8E5M2FNUZ]);
pub const NIBBLES: DataTypeSet = DataTypeSet::of(&[S4, U4]);

/// `T` of an op that only moves elements: each new dtype joins it in the opset that adds the dtype.
pub fn movable(entry: Entry<'_>) -> Entry<'_> {
    entry.with(and_bfloat(CLASSIC, 13)).with(small_types("T"))
}

/// `T` is one of `dtypes`, or from opset `since` on bfloat16.
pub fn and_bfloat(dtypes: DataTypeSet, since: i64) -> impl Fn(Entry) -> Entry {
    move |entry| entry.types("T", dtypes).types_since(since, "T", BFLOAT)
}

/// The dtypes of a byte or less that opsets 21 to 25 add to a type variable.
pub fn small_types(variable: &'static str) -> impl Fn(Entry) -> Entry {
    move |entry| {
        entry
            .types_since(21, variable, FLOAT8S | NIBBLES)
            .types_since(23, variable, DataTypeSet::of(&[FLOAT4E2M1]))
            .types_since(24, variable, DataTypeSet::of(&[FLOAT8E8M0]))
            .types_since(25, variable, DataTypeSet::of(&[S2, U2]))
    }
}

/// The dtype that an attribute names by its code, if the node has the attribute.
pub fn dtype_attribute(node: &Decode, name: &str) -> Result<Option<DataType>, Fault> {
    let known = |code| {
        dtype_of(code).ok_or_else(|| {
            fault!(AttributeValue, "needs a dtype for `{name}`, but {code} names none")
        })
    };
    node.optional(name)?.map(known).transpose()
}

/// The word that stands for `meaning` among `choices`.
pub fn word_for<T: PartialEq>(choices: &[(&'static str, T)], meaning: T) -> Option<&'static str> {
    choices.iter().find(|(_, listed)| *listed == meaning).map(|(word, _)| *word)
}

/// An axis of the first operand, counted from the start in the opsets that need that.
pub fn spelled_axis(cx: &Emit, axis: i64) -> i64 {
    cx.axis(0, axis).ok().filter(|_| cx.version < 11).map_or(axis, |axis| axis as i64)
}

/// A setting that is to be an operand of the first operand's dtype.
pub fn like_data(cx: &Emit, param: &Param) -> Option<Param> {
    let Param::Fixed(tensor) = param else { return Some(param.clone()) };
    Some(Param::Fixed(tensor.cast(cx.dtype(0).ok()?).ok()?))
}

/// A setting as a float attribute, if it is one constant number which that holds exactly.
pub fn exact_float(cx: &Emit, param: &Param) -> Option<f32> {
    let [number] = *cx.floats(param).ok()? else { return None };
    Some(number as f32).filter(|&narrow| f64::from(narrow) == number)
}

/// Sets an integer attribute that has no default, if there is a value for it.
pub fn with_some(node: Draft, name: &str, value: Option<i64>) -> Draft {
    value.into_iter().fold(node, |node, value| node.with(name, value))
}
