//! What TensorFlow Lite for Microcontrollers does with a model's memory.
//!
//! Its arena has a head, for activations and for kernels' scratch buffers, and a tail for what
//! lasts as long as the interpreter. A plan decides the head. The tail grows with every operator
//! and tensor.

mod head;
mod tail;

pub use head::Stock;
pub(crate) use tail::{MOVER_BYTES, piece_bytes};
pub use tail::{operator_bytes, persistent_bytes, tensor_bytes};

use super::{Ops, Target};

const ALIGNMENT: u64 = 16;

/// The ops whose kernels read each element before they write the one in its place.
#[rustfmt::skip]
const ELEMENTWISE: &[&str] = &[
    "ADD", "SUB", "MUL", "DIV", "MAXIMUM", "MINIMUM", "PRELU", "RELU", "RELU6", "LEAKY_RELU",
    "LOGISTIC", "TANH", "HARD_SWISH", "ELU", "ABS", "NEG", "SQUARE", "SQRT", "RSQRT", "EXP", "LOG",
    "SIN", "COS", "FLOOR", "CEIL", "ROUND", "QUANTIZE",
];

/// The ops whose reference kernels write their result from its first element to its last.
const IN_ORDER: &[&str] =
    &["CONV_2D", "DEPTHWISE_CONV_2D", "AVERAGE_POOL_2D", "MAX_POOL_2D", "PAD", "PADV2"];

impl Target {
    /// An unmodified TFLite Micro, with its reference kernels or with optimized ones.
    ///
    /// Of the ops that move elements only `RESHAPE` may be given one address twice. The others copy
    /// with `memcpy`.
    pub fn tflm() -> Self {
        Self {
            name: "tflm".into(),
            alignment: ALIGNMENT,
            views: Ops::only(&["RESHAPE"]),
            in_place: Ops::only(ELEMENTWISE),
            scratch_rule: Some(|node| head::scratch_buffers(node).into_iter().sum()),
            stored_in_model: true,
            ..Self::default()
        }
    }

    /// TFLite Micro with its reference kernels, which write convolutions, pools and pads element by
    /// element in order. Optimized kernels such as CMSIS-NN's do not, and would give wrong results.
    pub fn tflm_reference() -> Self {
        Self { name: "tflm-reference".into(), overlaps: Ops::only(IN_ORDER), ..Self::tflm() }
    }
}

fn aligned(bytes: u64) -> u64 {
    bytes.min(1 << 40).next_multiple_of(ALIGNMENT)
}
