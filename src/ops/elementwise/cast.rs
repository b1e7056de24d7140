//! Changing the dtype.

use super::Compare;
use crate::dim::Dim;
use crate::dtype::DataType;
use crate::fault;
use crate::op::{Cut, Infer, Inferred, Memory, Op, Piece, Ran, Run, RunError, Stop, Typed};
use crate::tensor::{CastOptions, Tensor, TensorError};
use crate::types::{Contents, Fact, MAX_TRACKED_ELEMENTS};

/// Converts each element to another dtype.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cast {
    /// The result's dtype.
    pub to: DataType,
    /// How to convert to an 8-bit float.
    pub options: CastOptions,
}

impl Cast {
    /// Converts to `to` with the default options.
    pub fn new(to: DataType) -> Self {
        Self { to, options: CastOptions::default() }
    }

    /// Whether runtimes agree on the result. They print floats differently, and do as they like
    /// with a float that the integer type cannot hold.
    fn is_portable(&self, input: &Tensor) -> Result<bool, TensorError> {
        Ok(match self.to.integer_range() {
            _ if !input.dtype().is_float() => true,
            Some(range) => {
                input.to_floats()?.iter().all(|x| x.is_finite() && range.contains(&(*x as i128)))
            }
            None => self.to != DataType::STRING,
        })
    }
}

impl Op for Cast {
    fn infer(&self, cx: &mut Infer) -> Inferred {
        cx.set_dtype(0, self.to);
        cx.copy_shape(0, 0)?;
        let Contents::Symbolic(elements) = &cx.fact(0)?.contents else { return Ok(()) };
        let convert = |x: &Dim| match self.to {
            DataType::BOOL => Dim::ONE - Compare::Equal.on_dims(x, &Dim::ZERO),
            to => held_by(to, x.clone()),
        };
        cx.set_elements(0, elements.iter().map(convert).collect())
    }

    fn run(&self, cx: &mut Run) -> Ran {
        let (input, is_folding) = (cx.tensor(0)?, cx.machine().is_err());
        if is_folding && !self.is_portable(input)? {
            return Err(RunError::Unsupported(
                "a constant that runtimes convert differently".into(),
            ));
        }
        cx.set(0, input.cast_with(self.to, self.options)?)
    }

    fn may_fold(&self) -> bool {
        self.to != DataType::STRING
    }

    fn memory(&self, _: &Typed) -> Memory {
        Memory::OverwritesFirst
    }

    fn piece(&self, cut: &Cut) -> Option<Piece> {
        Some(cut.aligned())
    }
}

/// Converts each element to the dtype of its second operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CastLike {
    /// How to convert to an 8-bit float.
    pub options: CastOptions,
}

impl Op for CastLike {
    fn infer(&self, cx: &mut Infer) -> Inferred {
        let Ok(to) = cx.dtype(1) else {
            cx.set_dtype(0, None);
            return cx.copy_shape(0, 0);
        };
        let cast = Cast { to, options: self.options };
        // The second operand need not be a constant for the result to be one.
        if let Ok(input) = cx.constant(0)
            && input.len() <= MAX_TRACKED_ELEMENTS
            && cast.is_portable(input).unwrap_or(false)
            && let Ok(result) = input.cast_with(to, self.options)
        {
            return cx.set(0, Fact::constant(result));
        }
        cast.infer(cx)
    }

    fn run(&self, cx: &mut Run) -> Ran {
        Cast { to: cx.result_dtype(0)?, options: self.options }.run(cx)
    }

    fn memory(&self, _: &Typed) -> Memory {
        Memory::OverwritesFirst
    }

    fn piece(&self, cut: &Cut) -> Option<Piece> {
        Some(cut.aligned())
    }
}

/// Reads the bits of each element as another dtype of the same width.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BitCast {
    /// The result's dtype.
    pub to: DataType,
}

impl Op for BitCast {
    fn infer(&self, cx: &mut Infer) -> Inferred {
        cx.set_dtype(0, self.to);
        match cx.dtype(0) {
            Ok(from) if from.bits() != self.to.bits() => Err(Stop::Fault(
                fault!(DtypeMismatch, "cannot read {from} as {}, of another width", self.to)
                    .operand(0),
            )),
            _ => cx.copy_shape(0, 0),
        }
    }

    fn run(&self, cx: &mut Run) -> Ran {
        let input = cx.tensor(0)?;
        cx.set(0, Tensor::from_bytes(self.to, input.shape(), input.bytes()?.into_owned().into())?)
    }

    fn piece(&self, cut: &Cut) -> Option<Piece> {
        Some(cut.aligned())
    }
}

/// A whole number that follows from the input sizes, if `dtype` holds it exactly.
///
/// A narrow dtype must hold it for all sizes. Models keep sizes in `s32` and `f32` on the
/// understanding that they fit, so there it is enough that modest sizes do.
pub(crate) fn held_by(dtype: DataType, number: Dim) -> Dim {
    use DataType::*;
    const MODEST_SIZE: i64 = 256;
    let modest_bounds = || {
        let highest = |number: &Dim| number.upper_bound(&|_| Some(MODEST_SIZE));
        (highest(&-&number).and_then(i64::checked_neg), highest(&number))
    };
    let (range, (low, high)) = match (dtype, dtype.integer_range()) {
        (S64 | BOOL, _) => return number,
        (FLOAT32, _) => (-1 << 24..=1 << 24, modest_bounds()),
        (FLOAT64, _) => (-1 << 53..=1 << 53, modest_bounds()),
        (FLOAT16 | BFLOAT16, _) => (-256..=256, number.bounds()),
        (S32, Some(range)) => (range, modest_bounds()),
        (U32 | U64, Some(range)) => (range, (number.bounds().0, modest_bounds().1)),
        (_, Some(range)) => (range, number.bounds()),
        (_, None) => return Dim::UNKNOWN,
    };
    let fits = |bound: Option<i64>| bound.is_some_and(|bound| range.contains(&bound.into()));
    if fits(low) && fits(high) { number } else { Dim::UNKNOWN }
}
