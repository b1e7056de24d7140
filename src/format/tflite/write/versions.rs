//! The oldest version of an op that has what a node needs. A runtime refuses a later one than it
//! knows, and may misread options that an earlier one lacks.

use crate::dtype::DataType::{self, BOOL, FLOAT32, S4, S8, S16, S32, S64, STRING, U8, U32};
use crate::format::tflite::record::Record;
use crate::ir::{Node, Value};

type Versions = &'static [(DataType, i64)];

/// Ops, with the version that brought them each dtype of their data. Other dtypes need version 1.
#[rustfmt::skip]
const BY_DTYPE: &[(&[&str], Versions)] = &[
    (&["CONV_2D"], &[(S8, 3), (S16, 4)]),
    (&["DEPTHWISE_CONV_2D"], &[(S8, 3), (S16, 5)]),
    (&["FULLY_CONNECTED"], &[(S8, 4), (S16, 7)]),
    (&["ADD"], &[(S8, 2), (S16, 3), (S64, 4)]),
    (&["SUB"], &[(S8, 2), (S16, 5), (S64, 4)]),
    (&["MUL"], &[(S8, 2), (S16, 4), (S64, 5), (U32, 7)]),
    (&["CONCATENATION"], &[(S8, 2), (S16, 3), (U32, 4)]),
    (&["SLICE"], &[(S8, 2), (STRING, 3), (S16, 4), (U32, 6)]),
    (&["STRIDED_SLICE"], &[(S8, 2), (BOOL, 3), (STRING, 5), (U32, 7)]),
    (&["TRANSPOSE"], &[(S8, 2), (BOOL, 3), (S16, 5)]),
    (&["SPLIT"], &[(S8, 2), (S32, 3), (S16, 4)]),
    (&["GATHER"], &[(S8, 2), (BOOL, 3), (S16, 4)]),
    (&["MAXIMUM", "MINIMUM"], &[(S8, 2), (S16, 4)]),
    (&["RELU", "RELU6"], &[(S8, 2), (U8, 2), (S16, 3)]),
    (&["RESIZE_BILINEAR"], &[(S8, 2), (S16, 4)]),
    (&["RESIZE_NEAREST_NEIGHBOR"], &[(S8, 2), (S16, 4)]),
    (&["SUM", "SPLIT_V", "LOG_SOFTMAX", "SPACE_TO_DEPTH", "DEPTH_TO_SPACE", "SELECT", "EQUAL",
       "LESS", "LESS_EQUAL", "GREATER", "GREATER_EQUAL", "ARG_MAX", "ARG_MIN", "ABS", "RSQRT",
       "EXP", "LOG", "GELU"], &[(S8, 2)]),
    (&["LEAKY_RELU"], &[(S16, 2)]),
    (&["AVERAGE_POOL_2D", "MAX_POOL_2D", "PAD", "PADV2", "MIRROR_PAD", "MEAN", "REDUCE_MAX",
       "REDUCE_MIN", "SOFTMAX", "LOGISTIC", "TANH", "BATCH_MATMUL"], &[(S8, 2), (S16, 3)]),
];

pub(super) fn needed_version(node: Node) -> i64 {
    let name = node.op_name().name.as_str();
    let dtype = node.operand(usize::from(name == "SPLIT")).and_then(Value::dtype);
    let versions =
        BY_DTYPE.iter().find(|(ops, _)| ops.contains(&name)).map_or(&[][..], |row| row.1);
    let by_dtype = versions.iter().find(|(own, _)| Some(*own) == dtype).map_or(1, |row| row.1);
    by_dtype.max(by_features(node, name))
}

fn by_features(node: Node, name: &str) -> i64 {
    let options = node.attributes();
    let (input, weight) = (node.operand(0), node.operand(1));
    let (dtype, weight_dtype) = (input.and_then(Value::dtype), weight.and_then(Value::dtype));
    let rank = node.result(0).and_then(Value::rank).unwrap_or(0);
    let is_hybrid = dtype == Some(FLOAT32) && matches!(weight_dtype, Some(S8 | U8));
    let is_per_axis =
        weight.and_then(|weight| weight.ty().quantization()).is_some_and(|q| q.is_per_axis());
    let is_dilated = ["dilation_w_factor", "dilation_h_factor"]
        .iter()
        .any(|name| options.read::<i64>(name).is_some_and(|factor| factor != 1));
    let channels = |value: Option<Value>| value?.shape()?.last()?.as_int();
    match name {
        "CONV_2D" | "DEPTHWISE_CONV_2D" if weight_dtype == Some(S4) => 7,
        "CONV_2D" if channels(input) != channels(weight) => 6,
        "CONV_2D" if is_hybrid => 2 + 3 * i64::from(is_per_axis),
        "DEPTHWISE_CONV_2D" if is_hybrid => 4 + 2 * i64::from(is_per_axis),
        "DEPTHWISE_CONV_2D" if is_dilated => 2,
        "FULLY_CONNECTED" if is_hybrid && is_per_axis => 12,
        "FULLY_CONNECTED" if weight_dtype == Some(S4) => 10,
        "FULLY_CONNECTED" if options.int("asymmetric_quantize_inputs") != 0 => 9,
        "FULLY_CONNECTED" if node.operand(2).is_none() => 6,
        "FULLY_CONNECTED" if options.int("keep_num_dims") != 0 => 5,
        "FULLY_CONNECTED" if is_hybrid => 3,
        "RESIZE_BILINEAR" | "RESIZE_NEAREST_NEIGHBOR" if options.int("half_pixel_centers") != 0 => {
            3
        }
        "RESIZE_NEAREST_NEIGHBOR" if options.int("align_corners") != 0 => 3,
        "TRANSPOSE" if rank > 5 => 6,
        "SLICE" if rank > 4 => 5,
        "TRANSPOSE" | "PAD" | "PADV2" | "STRIDED_SLICE" if rank > 4 => 4,
        "SUB" | "MAXIMUM" | "MINIMUM" if rank > 4 => 3,
        "DIV" if rank > 4 => 2,
        _ => 1,
    }
}
