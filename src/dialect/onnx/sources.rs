//! Constants, shapes and ranges.

use std::sync::Arc;

use super::classes::*;
use super::code_of;
use crate::attribute::{Attribute, AttributeKind as Kind};
use crate::diag::Fault;
use crate::dtype::DataType::*;
use crate::dtype::{ByteString, DataTypeSet};
use crate::fault;
use crate::op::{Decode, Dialect, Op};
use crate::ops::{Constant, ConstantOfShape, EyeLike, OpaqueConstant, Range, ShapeOf, Size};
use crate::tensor::Tensor;

pub(super) fn add(ops: &mut Dialect) {
    // Before opset 9 only floats are specified, but exporters wrote any dtype and runtimes take it.
    let mut constant = ops
        .add("Constant", 1.., "-> output: T")
        .with(movable)
        .types_since(19, "T", FLOAT8S)
        .optional("value", Kind::Tensor)
        .optional("sparse_value", Kind::Record)
        .during(11..);
    for (name, kind) in [
        ("value_float", Kind::Float),
        ("value_floats", Kind::Floats),
        ("value_int", Kind::Int),
        ("value_ints", Kind::Ints),
        ("value_string", Kind::String),
        ("value_strings", Kind::Strings),
    ] {
        constant = constant.optional(name, kind).during(12..);
    }
    constant.decode_any(decode_constant);
    ops.emits(|op: &Constant, cx| Some(cx.node("Constant").with("value", op.value.clone())));

    ops.add("ConstantOfShape", 9.., "input: s64 -> output: T")
        .with(and_bfloat(NUMBERS | BOOL.into(), 20))
        .types_since(20, "T", FLOAT8S)
        .with(small_types("T"))
        .optional("value", Kind::Tensor)
        .decode(|node| match node.optional::<&Tensor>("value")? {
            None => Ok(ConstantOfShape { value: Tensor::scalar(0.0_f32) }),
            Some(value) if value.len() == 1 => Ok(ConstantOfShape { value: value.clone() }),
            Some(value) => Err(fault!(
                AttributeValue,
                "needs one element in `value`, but gets {}",
                value.len()
            )),
        });
    ops.emits(|op: &ConstantOfShape, cx| {
        Some(cx.node("ConstantOfShape").with("value", op.value.reshaped([1]).ok()?))
    });

    ops.add("EyeLike", 9.., "input: T -> output: T2")
        .with(and_bfloat(NUMBERS | BOOL.into(), 22))
        .types("T2", NUMBERS | BOOL.into())
        .types_since(22, "T2", BFLOAT)
        .optional("dtype", Kind::Int)
        .default("k", 0)
        .decode(|node| {
            Ok(EyeLike { dtype: dtype_attribute(node, "dtype")?, diagonal: node.get("k")? })
        });
    ops.emits(|op: &EyeLike, cx| {
        let dtype = op.dtype.or(cx.dtype(0).ok())?;
        Some(cx.node("EyeLike").with("dtype", code_of(dtype)).with_unless("k", op.diagonal, 0))
    });

    ops.add("Shape", 1.., "data: T -> shape: s64")
        .with(movable)
        .types_since(19, "T", FLOAT8S)
        .default("start", 0)
        .during(15..)
        .optional("end", Kind::Int)
        .during(15..)
        .decode(|node| Ok(ShapeOf { start: node.get("start")?, end: node.optional("end")? }));
    ops.emits(|op: &ShapeOf, cx| {
        let node = cx.node("Shape").with_unless("start", op.start, 0);
        Some(with_some(node, "end", op.end))
    });
    ops.add("Size", 1.., "data: T -> size: s64")
        .with(movable)
        .types_since(19, "T", FLOAT8S)
        .op(Size);

    ops.add("Range", 11.., "start: T, limit: T, delta: T -> output: T")
        .types("T", DataTypeSet::of(&[S16, S32, S64, FLOAT32, FLOAT64]))
        .types_since(27, "T", FLOATS | BFLOAT)
        .default("stash_type", 1)
        .during(27..)
        .op(Range);
}

fn decode_constant(node: &Decode) -> Result<Arc<dyn Op>, Fault> {
    let mut values = node.attributes.iter().filter(|(name, _)| name.contains("value"));
    let text = |bytes: &bytes::Bytes| ByteString::from(bytes.clone());
    let value = match (values.next(), values.next()) {
        (None, _) => return Err(fault!(MissingAttribute, "needs the attribute `value`")),
        (Some((first, _)), Some((second, _))) => {
            return Err(fault!(AttributeValue, "has both `{first}` and `{second}`"));
        }
        (Some((_, value)), None) => match value {
            Attribute::Tensor(tensor) => tensor.clone(),
            Attribute::Float(number) => Tensor::scalar(*number),
            Attribute::Floats(numbers) => Tensor::vector(numbers.clone()),
            Attribute::Int(number) => Tensor::scalar(*number),
            Attribute::Ints(numbers) => Tensor::vector(numbers.clone()),
            Attribute::String(bytes) => Tensor::scalar(text(bytes)),
            Attribute::Strings(texts) => Tensor::vector(texts.iter().map(text).collect()),
            _ => return Ok(Arc::new(OpaqueConstant)),
        },
    };
    Ok(Arc::new(Constant { value }))
}
