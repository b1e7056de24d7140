//! The record of one tensor.

use crate::attribute::Attributes;
use crate::dialect::tflite::schema::{TYPE_NAMES, name_of_dtype};
use crate::dim::Dim;
use crate::format::error::{FormatError, Result};
use crate::format::tflite::record::Record;
use crate::format::tflite::schema::key;
use crate::ir::{DEFAULT_SHAPE, Definition, Value};
use crate::types::Type;

/// All fields of a value's tensor, with its contents still attached.
pub(super) fn write_tensor(value: Value) -> Result<Attributes> {
    let (mut record, ty) = (value.metadata().clone(), best_type(value));
    if record.get("name").is_none() {
        record.set("name", value.name());
    }
    if record.get("type").is_none() {
        record.set("type", type_code(&ty)?);
    }
    match ty.shape() {
        Some(shape) => write_shape(&mut record, shape),
        None => record.set("shape", record.ints("shape").to_vec()),
    }
    if let Some(quantization) = ty.quantization() {
        let fields = record.read::<&Attributes>("quantization").cloned().unwrap_or_default();
        let fields = fields
            .with("scale", quantization.scales.clone())
            .with("zero_point", quantization.zero_points.clone())
            .with("quantized_dimension", quantization.axis);
        record.set("quantization", fields);
    }
    if value.is_variable() && record.get("is_variable").is_none() {
        record.set("is_variable", true);
    }
    if let Definition::Constant(data) | Definition::Variable(Some(data)) = value.definition() {
        record.set(key::DATA, data.clone());
    }
    Ok(record)
}

/// The declared type, with the sizes that inference or the stored contents give.
fn best_type(value: Value) -> Type {
    let declared = value.declared().cloned().unwrap_or_default();
    let found = match value.definition() {
        Definition::Constant(data) => Type::of(data),
        _ if value.graph().module().is_inferred() => value.ty().clone(),
        _ => return declared,
    };
    let (Type::Tensor(mut ty), Type::Tensor(declared)) = (found.clone(), &declared) else {
        return if declared == Type::Unknown { found } else { declared };
    };
    ty.dtype = declared.dtype.or(ty.dtype);
    ty.quantization = declared.quantization.clone();
    ty.shape = match (ty.shape, &declared.shape) {
        (Some(found), Some(declared)) if found.len() == declared.len() => {
            let better = |(found, declared): (&Dim, &Dim)| match found.as_int() {
                Some(_) => found.clone(),
                None => declared.clone(),
            };
            Some(found.iter().zip(declared.iter()).map(better).collect())
        }
        (found, declared) => found.or(declared.clone()),
    };
    Type::Tensor(ty)
}

fn type_code(ty: &Type) -> Result<usize> {
    let name = match ty {
        Type::Opaque(opaque) => Some(opaque.name.as_str()),
        _ => ty.dtype().and_then(name_of_dtype),
    };
    let code = TYPE_NAMES.iter().position(|&known| Some(known) == name);
    code.ok_or_else(|| FormatError::unsupported(format!("the format has no type for {ty}")))
}

/// A file gives every dim a size, and marks in a second list those that may change.
fn write_shape(record: &mut Attributes, shape: &[Dim]) {
    let default = record.ints(DEFAULT_SHAPE);
    let size =
        |(axis, dim): (usize, &Dim)| dim.as_int().or(default.get(axis).copied()).unwrap_or(1);
    let sizes: Vec<i64> = shape.iter().enumerate().map(size).collect();
    let signature: Vec<i64> = shape.iter().map(|dim| dim.as_int().unwrap_or(-1)).collect();
    if signature != sizes || !record.ints("shape_signature").is_empty() {
        record.set("shape_signature", signature);
    }
    if record.get(key::INDEX).is_none() {
        record.set("has_rank", true);
    }
    record.set("shape", sizes);
}
