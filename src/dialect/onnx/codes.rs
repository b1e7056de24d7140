//! The numbers by which ONNX names dtypes, in files and in attributes.

use crate::dtype::DataType::{self, *};

/// Code 1 comes first.
#[rustfmt::skip]
const BY_CODE: [DataType; 28] = [
    FLOAT32, U8, S8, U16, S16, S32, S64, STRING, BOOL, FLOAT16, FLOAT64, U32, U64, COMPLEX64,
    COMPLEX128, BFLOAT16, FLOAT8E4M3FN, FLOAT8E4M3FNUZ, FLOAT8E5M2, FLOAT8E5M2FNUZ, U4, S4,
    FLOAT4E2M1, FLOAT8E8M0, U2, S2, FLOAT6E2M3, FLOAT6E3M2,
];

/// The dtype that ONNX numbers `code`.
pub fn dtype_of(code: i64) -> Option<DataType> {
    BY_CODE.get(usize::try_from(code).ok()?.checked_sub(1)?).copied()
}

/// ONNX's number for `dtype`.
pub fn code_of(dtype: DataType) -> i64 {
    BY_CODE.iter().take_while(|&&listed| listed != dtype).count() as i64 + 1
}
