//! Packing small codes into words, and back.

use crate::dim::Dim;
use crate::dtype::DataType;
use crate::fault;
use crate::op::{Infer, Inferred, Op, Ran, Run, RunError};
use crate::ops::lanes::{input_and_axis, resized};
use crate::tensor::{Tensor, element_count, reserved};
use crate::types::Permutation;

/// How codes lie in words: groups of them are the digits of numbers, whose bits follow one another
/// without gaps. Digits and bits start with the least significant, and each row starts a new word.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Packing {
    radix: u64,
    group_size: u32,
}

impl Packing {
    /// `None` unless the radix is from 2 to 256, and a group has codes and fits an `i64`.
    pub fn new(radix: u64, group_size: u32) -> Option<Self> {
        let is_valid = (2..=256).contains(&radix)
            && group_size > 0
            && (radix as i64).checked_pow(group_size).is_some();
        is_valid.then_some(Self { radix, group_size })
    }

    /// The number of different codes.
    pub fn radix(self) -> u64 {
        self.radix
    }

    /// The number of codes in a group.
    pub fn group_size(self) -> u32 {
        self.group_size
    }

    fn group_bits(self) -> u32 {
        (self.radix.pow(self.group_size) - 1).ilog2() + 1
    }

    fn word_count(self, codes: &Dim, word: DataType) -> Dim {
        let groups = codes.ceil_div(&i64::from(self.group_size).into());
        (groups * i64::from(self.group_bits())).ceil_div(&i64::from(word_bits(word)).into())
    }

    fn pack(self, codes: &[u64], word_bits: u32, words: &mut Vec<u64>) -> Ran {
        if let Some(code) = codes.iter().find(|&&code| code >= self.radix) {
            return Err(fault!(OperandValue, "needs codes below {}, not {code}", self.radix).into());
        }
        let (mut pending, mut filled) = (0_u128, 0);
        for group in codes.chunks(self.group_size as usize) {
            let number = group.iter().rfold(0, |number, code| number * self.radix + code);
            pending |= u128::from(number) << filled;
            filled += self.group_bits();
            while filled >= word_bits {
                words.push(take_bits(&mut pending, word_bits));
                filled -= word_bits;
            }
        }
        words.extend((filled > 0).then_some(pending as u64));
        Ok(())
    }

    fn unpack(self, words: &[u64], word_bits: u32, count: usize, codes: &mut Vec<u64>) -> Ran {
        let (mut words, mut pending, mut filled) = (words.iter(), 0_u128, 0);
        for done in (0..count).step_by(self.group_size as usize) {
            while filled < self.group_bits() {
                pending |= u128::from(*words.next().ok_or(RunError::Incomplete)?) << filled;
                filled += word_bits;
            }
            let number = take_bits(&mut pending, self.group_bits());
            filled -= self.group_bits();
            if number >= self.radix.pow(self.group_size) {
                return Err(fault!(OperandValue, "reads {number}, which no group packs to").into());
            }
            let digits =
                (0..self.group_size).map(|place| number / self.radix.pow(place) % self.radix);
            codes.extend(digits.take(count - done));
        }
        Ok(())
    }
}

fn word_bits(word: DataType) -> u32 {
    word.bits().unwrap_or(8)
}

fn take_bits(pending: &mut u128, count: u32) -> u64 {
    let lowest = *pending & ((1 << count) - 1);
    *pending >>= count;
    lowest as u64
}

/// Gives the result by passing each row along `axis` through `convert`, which appends a new row.
fn convert_rows(cx: &mut Run, axis: i64, convert: &dyn Fn(&[u64], &mut Vec<u64>) -> Ran) -> Ran {
    let ((input, axis), shape) = (input_and_axis(cx, axis)?, cx.result_shape(0)?);
    let last = input.rank() - 1;
    let to_last = Permutation::moving(input.rank(), axis, last);
    let rows = input.transposed(to_last.axes())?.cast(DataType::U64)?;
    let mut converted = reserved(element_count(&shape)?)?;
    for row in rows.view::<u64>()?.chunks(input.shape()[axis].max(1)) {
        convert(row, &mut converted)?;
    }
    let converted = Tensor::new(resized(rows.shape(), last, shape[axis]), converted)?;
    cx.set(0, converted.cast(cx.result_dtype(0)?)?.transposed(to_last.inverse().axes())?)
}

/// Packs the `u8` codes along an axis into words.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pack {
    /// The axis.
    pub axis: i64,
    /// How the codes are to lie.
    pub packing: Packing,
    /// The dtype of the words.
    pub word: DataType,
}

impl Op for Pack {
    fn infer(&self, cx: &mut Infer) -> Inferred {
        cx.set_dtype(0, self.word);
        let (axis, mut shape) = (cx.axis(0, self.axis)?, cx.shape(0)?.to_vec());
        shape[axis] = self.packing.word_count(&shape[axis], self.word);
        cx.set_shape(0, shape)
    }

    fn run(&self, cx: &mut Run) -> Ran {
        convert_rows(cx, self.axis, &|row, words| {
            self.packing.pack(row, word_bits(self.word), words)
        })
    }
}

/// Unpacks the words along an axis into as many `u8` codes as its second operand says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Unpack {
    /// The axis.
    pub axis: i64,
    /// How the codes lie.
    pub packing: Packing,
}

impl Op for Unpack {
    fn infer(&self, cx: &mut Infer) -> Inferred {
        cx.set_dtype(0, DataType::U8);
        let count = cx.scalar_dim(1)?;
        let (axis, mut shape) = (cx.axis(0, self.axis)?, cx.shape(0)?.to_vec());
        let needed = cx.dtype(0).map_or(Dim::UNKNOWN, |word| self.packing.word_count(&count, word));
        if needed.differs_unless_empty(&shape[axis]) {
            let given = &shape[axis];
            let fault = fault!(DimMismatch, "needs {needed} words for {count} codes, not {given}");
            return Err(fault.dim(0, axis).operand(1).into());
        }
        shape[axis] = count;
        cx.set_shape(0, shape)
    }

    fn run(&self, cx: &mut Run) -> Ran {
        let (bits, count) =
            (word_bits(cx.tensor(0)?.dtype()), cx.tensor(1)?.to_ints()?[0] as usize);
        convert_rows(cx, self.axis, &|row, codes| self.packing.unpack(row, bits, count, codes))
    }
}
