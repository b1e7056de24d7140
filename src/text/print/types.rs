//! Printing types.

use super::Printer;
use crate::dim::{Dim, Symbol};
use crate::text::literal::Spelled;
use crate::types::{Quantization, TensorType, Type};

/// The inferred style leaves out longer lists of scales.
const MOST_SCALES_SHOWN: usize = 4;

impl Printer<'_> {
    pub(super) fn value_type(&mut self, ty: &Type) {
        match ty {
            Type::Unknown => return self.put("?"),
            Type::Tensor(tensor) => return self.tensor_type(tensor),
            Type::Sparse(tensor) => {
                self.put("sparse<");
                self.tensor_type(tensor);
            }
            Type::Sequence(element) => {
                self.put("seq<");
                self.value_type(element);
            }
            Type::Optional(element) => {
                self.put("optional<");
                self.value_type(element);
            }
            Type::Map(key, value) => {
                put!(self, "map<{key}, ");
                self.value_type(value);
            }
            Type::Opaque(opaque) => {
                self.put("opaque<");
                self.joined(", ", [&opaque.domain, &opaque.name], |p, name| {
                    p.string(name.as_str())
                });
            }
        }
        self.put(">");
    }

    fn tensor_type(&mut self, ty: &TensorType) {
        self.put(ty.dtype.map_or("?", |dtype| dtype.name()));
        self.put("[");
        match &ty.shape {
            Some(dims) => self.joined(",", dims.iter(), Self::dim),
            None => self.put("*"),
        }
        self.put("]");
        if let Some(quantization) = &ty.quantization {
            self.quantization(quantization);
        }
    }

    /// A declared dim is a number, a name or unknown, so an expression is stored as a name.
    fn dim(&mut self, dim: &Dim) {
        match dim.as_symbol() {
            Some(Symbol::Named(name)) => self.name(name),
            _ if dim.terms().is_empty() || !self.is_lossless() => put!(self, "{dim}"),
            _ if dim.has_fresh() => self.put("?"),
            _ => self.string(dim.to_string()),
        }
    }

    fn quantization(&mut self, Quantization { scales, zero_points, axis }: &Quantization) {
        self.put(" quant(");
        if let ([scale], [zero_point]) = (&scales[..], &zero_points[..]) {
            scale.spell(&mut self.text);
            put!(self, ", {zero_point}");
        } else if scales.len() > MOST_SCALES_SHOWN && !self.is_lossless() {
            self.put("[...], [...]");
        } else {
            self.list(scales, |printer, scale| scale.spell(&mut printer.text));
            put!(self, ", {zero_points:?}");
        }
        if *axis != 0 || scales.len() > 1 {
            put!(self, ", axis = {axis}");
        }
        self.put(")");
    }
}
