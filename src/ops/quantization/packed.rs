//! Weights in the block formats of GGUF files.

use half::f16;

use crate::dim::Dim;
use crate::dtype::DataType;
use crate::fault;
use crate::op::{Infer, Inferred, Op, Ran, Run, RunError};
use crate::ops::support::{expect_shape, zeroed};

/// Reads the element with some index from a block.
type Reader = fn(Block, usize) -> f32;

/// A way to pack a fixed number of elements into a block of bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PackedFormat(usize);

/// Each format's name, elements and bytes. Those without a reader need large codebooks.
const FORMATS: [(&str, usize, usize, Option<Reader>); 27] = [
    ("q4_0", 32, 18, Some(|b, i| b.half(0) * (b.field(2, 4, 16, i) - 8) as f32)),
    ("q4_1", 32, 20, Some(|b, i| b.half(0) * b.field(4, 4, 16, i) as f32 + b.half(2))),
    ("q5_0", 32, 22, Some(|b, i| b.half(0) * (b.five_bits(2, i) - 16) as f32)),
    ("q5_1", 32, 24, Some(|b, i| b.half(0) * b.five_bits(4, i) as f32 + b.half(2))),
    ("q8_0", 32, 34, Some(|b, i| b.half(0) * b.signed(2 + i))),
    ("q8_1", 32, 36, Some(|b, i| b.half(0) * b.signed(4 + i))),
    ("q2_k", 256, 84, Some(q2_k)),
    ("q3_k", 256, 110, Some(q3_k)),
    ("q4_k", 256, 144, Some(|b, i| b.scaled_with_minimum(i, b.field(16, 4, 32, i)))),
    ("q5_k", 256, 176, Some(q5_k)),
    ("q6_k", 256, 210, Some(q6_k)),
    ("q8_k", 256, 292, Some(|b, i| f32::from_le_bytes(b.bytes(0)) * b.signed(4 + i))),
    ("iq4_nl", 32, 18, Some(|b, i| b.half(0) * b.non_linear(2, i))),
    ("iq4_xs", 256, 136, Some(iq4_xs)),
    ("tq1_0", 256, 54, Some(tq1_0)),
    ("tq2_0", 256, 66, Some(|b, i| b.half(64) * (b.field(0, 2, 32, i) - 1) as f32)),
    (
        "mxfp4",
        32,
        17,
        Some(|b, i| libm::ldexpf(1.0, i32::from(b.0[0]) - 128) * b.doubled_float(1, 16, i)),
    ),
    ("nvfp4", 64, 36, Some(nvfp4)),
    ("q1_0", 128, 18, Some(|b, i| b.half(0) * (2 * b.field(2, 1, 1, i) - 1) as f32)),
    ("q2_0", 64, 18, Some(|b, i| b.half(0) * (b.field(2, 2, 1, i) - 1) as f32)),
    ("iq1_s", 256, 50, None),
    ("iq1_m", 256, 56, None),
    ("iq2_xxs", 256, 66, None),
    ("iq2_xs", 256, 74, None),
    ("iq2_s", 256, 82, None),
    ("iq3_xxs", 256, 98, None),
    ("iq3_s", 256, 110, None),
];

impl PackedFormat {
    /// The format that GGUF calls `name`, in small letters.
    pub fn gguf(name: &str) -> Option<Self> {
        FORMATS.iter().position(|format| format.0 == name).map(Self)
    }
}

#[derive(Clone, Copy)]
struct Block<'a>(&'a [u8]);

impl Block<'_> {
    fn bytes<const N: usize>(self, at: usize) -> [u8; N] {
        std::array::from_fn(|offset| self.0[at + offset])
    }

    fn half(self, at: usize) -> f32 {
        f16::from_le_bytes(self.bytes(at)).to_f32()
    }

    fn signed(self, at: usize) -> f32 {
        self.0[at].cast_signed().into()
    }

    /// Field `index` of those from byte `at` on. Each run of `run` bytes holds as many fields in
    /// its lowest `bits`, then as many in the next, and so on.
    fn field(self, at: usize, bits: usize, run: usize, index: usize) -> i32 {
        let (plane, per_byte) = (index / run, 8 / bits);
        let byte = self.0[at + plane / per_byte * run + index % run];
        i32::from(byte >> (plane % per_byte * bits)) & ((1 << bits) - 1)
    }

    /// A field of 32 whose high bits come first, and then their low nibbles.
    fn five_bits(self, at: usize, index: usize) -> i32 {
        self.field(at, 1, 1, index) << 4 | self.field(at + 4, 4, 16, index)
    }

    fn non_linear(self, at: usize, index: usize) -> f32 {
        const LEVELS: [i8; 16] =
            [-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113];
        LEVELS[self.field(at, 4, 16, index) as usize].into()
    }

    /// Twice the value of a 4-bit float.
    fn doubled_float(self, at: usize, run: usize, index: usize) -> f32 {
        let code = self.field(at, 4, run, index) as usize;
        let magnitude: i8 = [0, 1, 2, 3, 4, 6, 8, 12][code % 8];
        if code < 8 { magnitude } else { -magnitude }.into()
    }

    /// Applies the 6-bit scale and minimum that each 32 elements share.
    fn scaled_with_minimum(self, index: usize, number: i32) -> f32 {
        let (packed, group) = (&self.0[4..], index / 32);
        let [scale, minimum] = [0, 4].map(|offset| match group {
            0..4 => packed[group + offset] & 63,
            _ => packed[group + 4] >> offset & 15 | packed[group + offset - 4] >> 6 << 4,
        });
        self.half(0) * f32::from(scale) * number as f32 - self.half(2) * f32::from(minimum)
    }
}

fn q2_k(block: Block, index: usize) -> f32 {
    let shared = block.0[index / 16];
    block.half(80) * f32::from(shared & 15) * block.field(16, 2, 32, index) as f32
        - block.half(82) * f32::from(shared >> 4)
}

fn q3_k(block: Block, index: usize) -> f32 {
    let scale = block.field(104, 2, 4, index / 16) << 4 | block.field(96, 4, 8, index / 16);
    let number = block.field(0, 1, 32, index) << 2 | block.field(32, 2, 32, index);
    block.half(108) * (scale - 32) as f32 * (number - 4) as f32
}

fn q5_k(block: Block, index: usize) -> f32 {
    let number = block.field(16, 1, 32, index) << 4 | block.field(48, 4, 32, index);
    block.scaled_with_minimum(index, number)
}

fn q6_k(block: Block, index: usize) -> f32 {
    let number = block.field(128, 2, 32, index) << 4 | block.field(0, 4, 64, index);
    block.half(208) * block.signed(192 + index / 16) * (number - 32) as f32
}

fn iq4_xs(block: Block, index: usize) -> f32 {
    let scale = block.field(2, 2, 1, index / 32) << 4 | block.field(4, 4, 1, index / 32);
    block.half(0) * (scale - 32) as f32 * block.non_linear(8, index)
}

/// Each byte is a fraction in base 3, whose digits are the elements.
fn tq1_0(block: Block, index: usize) -> f32 {
    let (at, run, index) = match index {
        0..160 => (0, 32, index),
        160..240 => (32, 16, index - 160),
        _ => (48, 4, index - 240),
    };
    let shifted = block.0[at + index % run].wrapping_mul(3_u8.pow((index / run) as u32));
    block.half(52) * (i32::from(shifted) * 3 / 256 - 1) as f32
}

/// Each 16 elements share an unsigned 8-bit float, which is halved here.
fn nvfp4(block: Block, index: usize) -> f32 {
    let code = block.0[index / 16];
    let (exponent, fraction) = (i32::from(code >> 3 & 15), f32::from(code & 7));
    let scale = match exponent {
        _ if code == 127 => 0.0,
        0 => libm::ldexpf(fraction, -10),
        _ => libm::ldexpf(8.0 + fraction, exponent - 11),
    };
    scale * block.doubled_float(4, 8, index)
}

/// Unpacks a vector of bytes into real numbers.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DequantizePacked {
    /// How they are packed.
    pub format: PackedFormat,
    /// The result's shape. Each row is made of whole blocks.
    pub shape: Vec<usize>,
    /// The result's dtype.
    pub dtype: DataType,
}

impl Op for DequantizePacked {
    fn infer(&self, cx: &mut Infer) -> Inferred {
        cx.set_dtype(0, self.dtype);
        let (_, elements, bytes, _) = FORMATS[self.format.0];
        if self.shape.last().is_none_or(|row| row % elements != 0) {
            let fault = fault!(
                ElementCount,
                "cannot make rows of {:?} from blocks of {elements}",
                self.shape
            );
            return Err(fault.into());
        }
        let shape: Vec<Dim> = self.shape.iter().copied().map(Dim::from).collect();
        let blocks = shape.iter().product::<Dim>().floor_div(&elements.into());
        expect_shape(cx, 0, "bytes", &[blocks * Dim::from(bytes)])?;
        cx.set_shape(0, shape)
    }

    fn run(&self, cx: &mut Run) -> Ran {
        let (name, elements, bytes, reader) = FORMATS[self.format.0];
        let read = reader.ok_or_else(|| RunError::Unsupported(format!("the format {name}")))?;
        let mut output = zeroed::<f32>(&self.shape)?;
        for (block, slots) in cx.tensor(0)?.view()?.chunks(bytes).zip(output.chunks_mut(elements)) {
            slots
                .iter_mut()
                .enumerate()
                .for_each(|(index, slot)| *slot = read(Block(block), index));
        }
        cx.set_elements(0, output)
    }

    /// The node is how a model says that a weight is quantized.
    fn may_fold(&self) -> bool {
        false
    }
}
