//! Putting the contents of windows back into a feature map.

use super::Window;
use super::sweep::Sweep;
use crate::dim::Dim;
use crate::fault;
use crate::op::{Infer, Inferred, Op, Ran, Run, RunError};
use crate::ops::lanes::expect_same_dims;
use crate::ops::support::{
    Factor, agreed, expect_shape, shape_or_unknown, values, with_real, zero_if_empty, zeroed,
};
use crate::tensor::Tensor;

/// Undoes a max pool: puts each element at its flat index, among zeros. The operands are the
/// elements, their indices, and optionally the result's shape.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MaxUnpool {
    /// The window of the pool.
    pub window: Window,
}

/// Sums windows that are laid out as columns into an image. The operands are the columns, as
/// `[batch, channels · taps, windows]`, the image's spatial sizes and the kernel's.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Col2Im {
    /// How the windows lie in the image.
    pub window: Window,
}

impl Op for MaxUnpool {
    fn infer(&self, cx: &mut Infer) -> Inferred {
        let (window, rank) = (&self.window, self.window.kernel.len() + 2);
        let mut shape = shape_or_unknown(cx, 0, rank)?;
        window.check(rank - 2)?;
        expect_same_dims(cx, [0, 1], None)?;
        if cx.has(2) {
            expect_shape(cx, 2, "output shape", &[rank.into()])?;
            cx.set_rank(0, rank)?;
            return cx.set_shape(0, cx.dims(2)?);
        }
        for (axis, size) in shape[2..].iter_mut().enumerate() {
            let (before, after) = window.padding.explicit(axis).unwrap_or_default();
            *size = (&*size - 1) * Dim::from(window.stride(axis)) + Dim::from(window.kernel[axis])
                - Dim::from(before + after);
        }
        cx.set_shape(0, shape)
    }

    fn run(&self, cx: &mut Run) -> Ran {
        let input = cx.tensor(0)?;
        let zeros = Tensor::zeros(input.dtype(), cx.result_shape(0)?)?;
        let place = |index: i64| usize::try_from(index).unwrap_or(usize::MAX);
        let places: Vec<usize> = cx.tensor(1)?.to_ints()?.into_iter().map(place).collect();
        cx.set(0, zeros.overwritten(places, 1, input)?)
    }
}

impl Col2Im {
    fn sum<T: Factor>(&self, cx: &mut Run) -> Ran {
        let shape = cx.result_shape(0)?;
        let kernel: Vec<usize> =
            cx.tensor(2)?.to_ints()?.into_iter().map(|taps| taps as usize).collect();
        let count = |axis: usize| {
            let count =
                self.window.output_size(axis, &shape[axis + 2].into(), &kernel[axis].into());
            count.as_usize().ok_or(RunError::Incomplete)
        };
        let counts: Vec<usize> = (0..kernel.len()).map(count).collect::<Result<_, _>>()?;
        let sweep = Sweep::new(&self.window, &shape[2..], &kernel, &counts)?;
        let (columns, width) = (values::<T>(cx.tensor(0)?)?, sweep.output_len());
        let (mut image, runs) = (zeroed::<T>(&shape)?, sweep.runs(0..width)?);
        for (channel, plane) in image.chunks_mut(sweep.input_len()).enumerate() {
            for run in &runs {
                let row = &columns[(channel * sweep.taps() + run.tap) * width..];
                run.positions()
                    .for_each(|(from, to)| plane[to] = plane[to].wrapping_add(row[from]));
            }
        }
        cx.set_elements(0, image)
    }
}

impl Op for Col2Im {
    fn infer(&self, cx: &mut Infer) -> Inferred {
        let [batch, rows, windows] = cx.ranked(0)?;
        cx.ranked::<1>(1)?;
        cx.ranked::<1>(2)?;
        agreed(cx, "numbers of spatial axes", (1, 0), (2, 0))?;
        let (image, kernel) = (cx.dims(1)?, cx.dims(2)?);
        self.window.check(image.len())?;
        if kernel.is_empty() || kernel.iter().any(|taps| taps.prove_le(&Dim::ZERO).holds()) {
            return Err(fault!(OperandValue, "needs a kernel with positive sizes")
                .operand(2)
                .into());
        }
        let taps: Dim = kernel.iter().product();
        if rows.modulo(&taps).differs_unless_empty(&Dim::ZERO) {
            let fault = fault!(ElementCount, "cannot divide {rows} rows into windows of {taps}");
            return Err(fault.dim(0, 1).operand(2).into());
        }
        let count = |axis: usize| self.window.output_size(axis, &image[axis], &kernel[axis]);
        let expected: Dim = (0..image.len()).map(count).product();
        if windows.differs_unless_empty(&expected) {
            let fault = fault!(DimMismatch, "gets {windows} windows, but its image has {expected}");
            return Err(fault.dim(0, 2).operand(1).into());
        }
        cx.set_shape(0, [&[batch, rows.floor_div(&taps)], &image[..]].concat())
    }

    fn run(&self, cx: &mut Run) -> Ran {
        zero_if_empty(cx, |cx| match cx.result_dtype(0)? {
            dtype if dtype.is_float() => with_real!(dtype, T => self.sum::<T>(cx)),
            dtype if dtype.is_integer() => self.sum::<i64>(cx),
            dtype => Err(RunError::Unsupported(format!("sums of {dtype}"))),
        })
    }
}
