//! Sets of dtypes, and ways of reading attributes, that many signatures share.

use super::dtype_of;
use crate::diag::Fault;
use crate::dtype::DataType::{self, *};
use crate::dtype::DataTypeSet;
use crate::fault;
use crate::op::{Decode, Entry};

pub const FLOATS: DataTypeSet = DataTypeSet::of(&[FLOAT16, FLOAT32, FLOAT64]);
pub const BFLOAT: DataTypeSet = DataTypeSet::of(&[BFLOAT16]);
pub const SIGNED: DataTypeSet = DataTypeSet::of(&[S8, S16, S32, S64]);
pub const UNSIGNED: DataTypeSet = DataTypeSet::of(&[U8, U16, U32, U64]);
pub const INTEGERS: DataTypeSet = SIGNED.union(UNSIGNED);
pub const NUMBERS: DataTypeSet = INTEGERS.union(FLOATS);
/// Every dtype that ONNX had before bfloat16.
pub const CLASSIC: DataTypeSet =
    NUMBERS.union(DataTypeSet::of(&[BOOL, STRING, COMPLEX64, COMPLEX128]));
pub const FLOAT8S: DataTypeSet =
    DataTypeSet::of(&[FLOAT8E4M3FN, FLOAT8E4M3FNUZ, FLOAT8E5M2, FLOAT8E5M2FNUZ]);
pub const NIBBLES: DataTypeSet = DataTypeSet::of(&[S4, U4]);

/// `T` of an op that only moves elements: each new dtype joins it in the opset that adds the dtype.
pub fn movable(entry: Entry<'_>) -> Entry<'_> {
    entry
        .types("T", CLASSIC)
        .types_since(13, "T", BFLOAT)
        .types_since(21, "T", FLOAT8S | NIBBLES)
        .types_since(23, "T", DataTypeSet::of(&[FLOAT4E2M1]))
        .types_since(24, "T", DataTypeSet::of(&[FLOAT8E8M0]))
        .types_since(25, "T", DataTypeSet::of(&[S2, U2]))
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
