//! Decoding image files.

use crate::dim::Dim;
use crate::op::{Infer, Inferred, Op};

/// Turns the bytes of an image file into `[height, width, channels]`. It has no kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ImageDecoder {
    /// The number of channels.
    pub channels: usize,
    /// Whether blue comes first.
    pub blue_first: bool,
}

impl Op for ImageDecoder {
    fn infer(&self, cx: &mut Infer) -> Inferred {
        cx.ranked::<1>(0)?;
        cx.set_shape(0, [Dim::UNKNOWN, Dim::UNKNOWN, self.channels.into()])
    }
}
