//! The groups of ops that share a colour.

use crate::ir::{Node, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Family {
    Product,
    Activation,
    Normalization,
    Reduction,
    Movement,
    Quantization,
    /// Arithmetic on shapes and indices, off the main path.
    Shape,
    Control,
    Other,
    /// An input or an output.
    Port,
}

/// Dialects spell ops in their own ways, and a faulty node has no more than its spelling. The first
/// family with a part of the name wins.
#[rustfmt::skip]
const NAME_PARTS: [(Family, &[&str]); 6] = [
    (Family::Product, &["conv", "matmul", "gemm", "fullyconnected", "einsum", "attention",
                        "lstm", "gru", "rnn", "svdf"]),
    (Family::Quantization, &["quantize", "cast"]),
    (Family::Normalization, &["norm", "lrn", "softmax"]),
    (Family::Activation, &["elu", "sigmoid", "logistic", "tanh", "swish", "mish", "clip", "softplus", "erf"]),
    (Family::Reduction, &["pool", "reduce", "mean", "sum", "argm", "topk", "resize"]),
    (Family::Movement, &["shape", "transpose", "concat", "split", "slice", "pad", "squeeze", "flatten",
                         "expand", "gather", "scatter", "tile", "pack", "space", "identity"]),
];

impl Family {
    pub fn of(node: Node) -> Self {
        let is_index = |value: Value| {
            value.dtype().is_some_and(|dtype| dtype.is_integer())
                && value.rank().is_some_and(|rank| rank <= 1)
                && value.ty().quantization().is_none()
        };
        if node.bodies().len() > 0 {
            return Self::Control;
        }
        if node.result(0).is_some_and(is_index) {
            return Self::Shape;
        }
        let mut name = node.op_name().name.to_ascii_lowercase();
        name.retain(|letter| letter != '_');
        let fits = |parts: &[&str]| parts.iter().any(|part| name.contains(part));
        NAME_PARTS.iter().find(|(_, parts)| fits(parts)).map_or(Self::Other, |(family, _)| *family)
    }

    /// A colour that carries white text, and stands out on light and dark pages.
    pub fn colour(self) -> &'static str {
        match self {
            Self::Product => "#2f66c4",
            Self::Activation => "#b5561c",
            Self::Normalization => "#7a4fc0",
            Self::Reduction => "#23804d",
            Self::Movement => "#17788a",
            Self::Quantization => "#8f6c12",
            Self::Shape => "#8490a0",
            Self::Control => "#a83e86",
            Self::Other => "#505c6e",
            Self::Port => "#6d7f3a",
        }
    }
}
