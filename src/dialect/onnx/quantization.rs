//! Quantization, and products of quantized numbers.

use super::classes::{ALL_FLOATS, BYTES, FLOAT8S, NIBBLES, dtype_attribute};
use super::code_of;
use crate::attribute::AttributeKind;
use crate::diag::Fault;
use crate::dtype::DataType::{self, *};
use crate::dtype::DataTypeSet;
use crate::fault;
use crate::op::{Decode, Dialect, Draft, Entry};
use crate::ops::{
    Dequantize, DequantizePacked, DynamicQuantize, MatMulInteger, PackedFormat, QLinearMatMul,
    Quantize,
};

const HALVES: DataTypeSet = DataTypeSet::of(&[FLOAT16, BFLOAT16]);

pub(super) fn add(ops: &mut Dialect) {
    add_quantize(ops);
    add_dequantize(ops);

    ops.add("DequantizePacked", 29.., "x: u8 -> y: T")
        .types("T", ALL_FLOATS)
        .required("format", AttributeKind::String)
        .required("shape", AttributeKind::Ints)
        .default("output_dtype", 1)
        .decode(|node| {
            let name: &str = node.get("format")?;
            let format = name.strip_prefix("gguf:").and_then(PackedFormat::gguf);
            Ok(DequantizePacked {
                format: format.ok_or_else(|| fault!(AttributeValue, "knows no format {name:?}"))?,
                shape: node.get("shape")?,
                dtype: dtype_attribute(node, "output_dtype")?.unwrap_or(FLOAT32),
            })
        });

    ops.add("DynamicQuantizeLinear", 11.., "x: f32 -> y: u8, y_scale: f32, y_zero_point: u8")
        .op(DynamicQuantize);

    ops.add("MatMulInteger", 10.., "A: T1, B: T2, a_zero_point?: T1, b_zero_point?: T2 -> Y: s32")
        .types("T1", BYTES)
        .types("T2", BYTES)
        .op(MatMulInteger);

    let ports = "a: T1, a_scale: TS, a_zero_point: T1, b: T2, b_scale: TS, b_zero_point: T2, \
                 y_scale: TS, y_zero_point: T3 -> y: T3";
    let entry = ops.add("QLinearMatMul", 10.., ports).with(|entry| scale(entry, "TS", 21));
    ["T1", "T2", "T3"]
        .into_iter()
        .fold(entry, |entry, class| entry.types(class, BYTES).types_since(21, class, FLOAT8S))
        .op(QLinearMatMul);
}

fn add_quantize(ops: &mut Dialect) {
    let signatures = [
        (10..=18, "x: T, y_scale: f32, y_zero_point?: Q -> y: Q"),
        (19..=22, "x: T, y_scale: T, y_zero_point?: Q -> y: Q"),
        (23..=29, "x: T, y_scale: S, y_zero_point?: Q -> y: Q"),
    ];
    for (versions, ports) in signatures {
        ops.add("QuantizeLinear", versions, ports)
            .with(quantized)
            .with(|entry| scale(entry, "T", 19))
            .types("T", S32.into())
            .types("S", S32.into())
            .default("saturate", 1)
            .during(19..)
            .default("output_dtype", 0)
            .during(21..)
            .default("precision", 0)
            .during(23..)
            .decode(|node| {
                Ok(Quantize {
                    axis: node.get("axis")?,
                    block_size: node.get("block_size")?,
                    dtype: chosen_dtype(node, "output_dtype")?,
                    saturate: node.get("saturate")?,
                    precision: chosen_dtype(node, "precision")?,
                })
            });
    }
    ops.emits(|op: &Quantize, cx| {
        let node = with_granularity(cx.node("QuantizeLinear"), op.axis, op.block_size)
            .with_unless("saturate", op.saturate, true)
            .with_unless("output_dtype", op.dtype.map_or(0, code_of), 0);
        Some(node.with_unless("precision", op.precision.map_or(0, code_of), 0))
    });
}

fn add_dequantize(ops: &mut Dialect) {
    ops.add("DequantizeLinear", 10.., "x: Q, x_scale: S, x_zero_point?: Q -> y: T")
        .with(quantized)
        .types("Q", S32.into())
        .with(|entry| scale(entry, "T", 19))
        .default("output_dtype", 0)
        .during(23..)
        .decode(|node| {
            let (axis, block_size) = (node.get("axis")?, node.get("block_size")?);
            Ok(Dequantize { axis, block_size, dtype: chosen_dtype(node, "output_dtype")? })
        });
    ops.emits(|op: &Dequantize, cx| {
        let node = with_granularity(cx.node("DequantizeLinear"), op.axis, op.block_size);
        Some(node.with_unless("output_dtype", op.dtype.map_or(0, code_of), 0))
    });
}

fn scale<'d>(entry: Entry<'d>, class: &'static str, halves_since: i64) -> Entry<'d> {
    entry.types(class, FLOAT32.into()).types_since(halves_since, class, HALVES)
}

/// The quantized dtypes `Q`, the scales `S`, and how scales are shared.
fn quantized(entry: Entry<'_>) -> Entry<'_> {
    scale(entry, "S", 19)
        .types_since(24, "S", FLOAT8E8M0.into())
        .types("Q", BYTES)
        .types_since(19, "Q", FLOAT8S)
        .types_since(21, "Q", NIBBLES | DataTypeSet::of(&[S16, U16]))
        .types_since(23, "Q", FLOAT4E2M1.into())
        .types_since(25, "Q", DataTypeSet::of(&[S2, U2]))
        .types_since(28, "Q", DataTypeSet::of(&[FLOAT6E2M3, FLOAT6E3M2]))
        .default("axis", 1)
        .during(13..)
        .default("block_size", 0)
        .during(21..)
}

fn with_granularity(node: Draft, axis: i64, block_size: usize) -> Draft {
    node.with_unless("axis", axis, 1).with_unless("block_size", block_size, 0)
}

/// The dtype that an attribute names, where 0 names none.
fn chosen_dtype(node: &Decode, name: &str) -> Result<Option<DataType>, Fault> {
    if node.get::<i64>(name)? == 0 { Ok(None) } else { dtype_attribute(node, name) }
}
