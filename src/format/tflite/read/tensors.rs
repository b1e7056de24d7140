//! The type and the contents of one tensor.

use std::sync::Arc;

use crate::attribute::{Attribute, Attributes};
use crate::dialect::tflite::DOMAIN;
use crate::dialect::tflite::schema::{TYPE_NAMES, dtype_named};
use crate::dim::Dim;
use crate::dtype::DataType;
use crate::format::error::{FormatError, Result};
use crate::format::tflite::record::Record;
use crate::format::tflite::schema::key;
use crate::ir::{DEFAULT_SHAPE, Definition};
use crate::op::MAX_RANK;
use crate::tensor::Tensor;
use crate::types::{OpaqueType, Quantization, Shape, TensorType, Type};

/// Takes out of a tensor's record all that its type says.
pub(super) fn take_type(tensor: &mut Attributes, is_result: bool) -> Result<Type> {
    let name = TYPE_NAMES.get(tensor.int("type") as usize).copied().unwrap_or_default();
    if matches!(name, "RESOURCE" | "VARIANT") {
        tensor.remove("type");
        return Ok(Type::Opaque(Arc::new(OpaqueType { domain: DOMAIN.into(), name: name.into() })));
    }
    let dtype = dtype_named(name);
    if dtype.is_some() {
        tensor.remove("type");
    }
    let quantization = take_quantization(tensor, dtype);
    Ok(Type::Tensor(TensorType { dtype, shape: take_shape(tensor, is_result)?, quantization }))
}

fn take_shape(tensor: &mut Attributes, is_result: bool) -> Result<Option<Shape>> {
    let (sizes, signature) = (tensor.ints("shape").to_vec(), tensor.ints("shape_signature"));
    if sizes.len() > MAX_RANK {
        let message = format!("it has {} axes, and the limit is {MAX_RANK}", sizes.len());
        return Err(FormatError::unsupported(message));
    }
    let dim = |(axis, &size): (usize, &i64)| match signature.get(axis) {
        Some(..0) => Dim::UNKNOWN,
        _ if size < 0 => Dim::UNKNOWN,
        _ => size.into(),
    };
    let shape: Shape = sizes.iter().enumerate().map(dim).collect();
    tensor.remove("shape");
    if shape.iter().any(Dim::is_unknown) {
        tensor.set(DEFAULT_SHAPE, sizes);
    }
    // Older files spell a result of unknown rank as they do a scalar.
    let is_unranked = is_result && shape.is_empty() && tensor.int("has_rank") == 0;
    Ok((!is_unranked).then_some(shape))
}

fn take_quantization(
    tensor: &mut Attributes,
    dtype: Option<DataType>,
) -> Option<Arc<Quantization>> {
    let Attribute::Record(mut fields) = tensor.remove("quantization")? else { return None };
    let scales: &[f32] = fields.read("scale").unwrap_or_default();
    let quantization = (dtype.is_some_and(DataType::is_integer) && !scales.is_empty()).then(|| {
        Arc::new(Quantization {
            scales: scales.to_vec(),
            zero_points: fields.ints("zero_point").to_vec(),
            axis: fields.int("quantized_dimension") as i32,
        })
    });
    if quantization.is_some() {
        fields = fields.without(&["scale", "zero_point", "quantized_dimension"]);
    }
    if !fields.is_empty() {
        tensor.set("quantization", fields);
    }
    quantization
}

/// Takes out of its record the definition of a tensor that no caller or operator provides.
pub(super) fn take_definition(tensor: &mut Attributes, ty: &Type) -> Result<Definition> {
    let contents = take_contents(tensor, ty)?;
    Ok(match contents {
        _ if tensor.remove("is_variable").is_some() => Definition::Variable(contents),
        Some(contents) => Definition::Constant(contents),
        None if tensor.get(key::DATA).or(tensor.get("external_buffer")).is_some() => {
            Definition::Encoded
        }
        None => Definition::Undefined,
    })
}

/// The stored elements, if they are plain and dense.
fn take_contents(tensor: &mut Attributes, ty: &Type) -> Result<Option<Tensor>> {
    let (Some(dtype), Some(sizes), Some(len)) = (ty.dtype(), ty.sizes(), ty.byte_count()) else {
        return Ok(None);
    };
    let has_details = tensor
        .read("quantization")
        .is_some_and(|fields: &Attributes| fields.get("details").is_some());
    let is_encoded =
        has_details || tensor.get("sparsity").or(tensor.get("compression_type")).is_some();
    let contents = match tensor.read::<&Tensor>(key::DATA) {
        None if len == 0 => Tensor::zeros(dtype, sizes)?,
        Some(data) if data.len() as u64 == len && !is_encoded => match data.file_range() {
            Some((file, range)) => Tensor::from_file(dtype, sizes, file, range.start)?,
            None => Tensor::from_bytes(dtype, sizes, data.bytes()?.into_owned().into())?,
        },
        _ => return Ok(None),
    };
    tensor.remove(key::DATA);
    Ok(Some(contents))
}

/// The tensors, by index, that hold the scales and zero points of a tensor quantized in blocks.
pub(super) fn parameter_tensors(tensor: &Attributes) -> impl Iterator<Item = i64> {
    let details = || tensor.read::<&Attributes>("quantization")?.read::<&Attributes>("details");
    let blockwise = details().filter(|details| details.get("block_size").is_some());
    blockwise
        .into_iter()
        .flat_map(|details| ["scales", "zero_points"].map(|name| details.int(name)))
}
