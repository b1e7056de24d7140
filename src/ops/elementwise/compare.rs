//! Comparing elements.

use crate::dim::{Dim, Proof};
use crate::dtype::{ByteString, DataType, Number};
use crate::op::{Cut, Infer, Inferred, Memory, Op, Piece, Ran, Run, Typed};
use crate::ops::broadcast::{infer_broadcast, zip_with};
use crate::ops::wide::{dispatch_wide, widened};
use crate::tensor::{Tensor, TensorError};

/// Compares the matching elements of two operands, after broadcasting. NaN compares as false.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "each variant has the name of its relation")]
pub enum Compare {
    Equal,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
}

impl Compare {
    pub(crate) fn apply(self, left: &Tensor, right: &Tensor) -> Result<Tensor, TensorError> {
        if self == Self::Equal && left.dtype() == DataType::STRING {
            return zip_with(left, right, |a: ByteString, b: ByteString| a == b);
        }
        let (left, right) = (widened(left)?, widened(right)?);
        dispatch_wide!(left.dtype(), T => self.on_numbers::<T>(&left, &right))?
    }

    fn on_numbers<T: Number>(self, left: &Tensor, right: &Tensor) -> Result<Tensor, TensorError> {
        match self {
            Self::Equal => zip_with(left, right, |a: T, b: T| a == b),
            Self::Less => zip_with(left, right, |a: T, b: T| a < b),
            Self::LessOrEqual => zip_with(left, right, |a: T, b: T| a <= b),
            Self::Greater => Self::Less.on_numbers::<T>(right, left),
            Self::GreaterOrEqual => Self::LessOrEqual.on_numbers::<T>(right, left),
        }
    }

    /// 1 or 0 where the relation is the same for all input sizes.
    pub(super) fn on_dims(self, a: &Dim, b: &Dim) -> Dim {
        let proof = match self {
            Self::Equal => a.prove_eq(b),
            Self::Less => a.prove_lt(b),
            Self::LessOrEqual => a.prove_le(b),
            Self::Greater => b.prove_lt(a),
            Self::GreaterOrEqual => b.prove_le(a),
        };
        match proof {
            Proof::Yes => Dim::ONE,
            Proof::No => Dim::ZERO,
            Proof::Unknown => Dim::UNKNOWN,
        }
    }
}

impl Op for Compare {
    fn infer(&self, cx: &mut Infer) -> Inferred {
        cx.set_dtype(0, DataType::BOOL);
        infer_broadcast(cx)?;
        cx.combine_elements(&|row| self.on_dims(&row[0], &row[1]))
    }

    fn run(&self, cx: &mut Run) -> Ran {
        cx.set(0, self.apply(cx.tensor(0)?, cx.tensor(1)?)?)
    }

    fn memory(&self, _: &Typed) -> Memory {
        Memory::OverwritesAny
    }

    fn piece(&self, cut: &Cut) -> Option<Piece> {
        cut.elementwise()
    }
}
