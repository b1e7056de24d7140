//! Rearranging elements without looking at them, so compiled per width and not per data type.

use std::borrow::Cow;

use itertools::Itertools;

use super::strided::Walk;
use super::{Result, Tensor, TensorError, check_len, element_count, reserved};
use crate::dtype::{ByteString, Complex, Scalar};

/// Calls a generic method with a scalar that is as wide as the tensor's elements.
macro_rules! by_width {
    ($tensor:ident.$method:ident($($argument:expr),*)) => {
        match $tensor.dtype().bits() {
            Some(..=8) => $tensor.$method::<u8>($($argument),*),
            Some(16) => $tensor.$method::<u16>($($argument),*),
            Some(32) => $tensor.$method::<u32>($($argument),*),
            Some(64) => $tensor.$method::<u64>($($argument),*),
            Some(_) => $tensor.$method::<Complex<f64>>($($argument),*),
            None => $tensor.$method::<ByteString>($($argument),*),
        }
    };
}

impl Tensor {
    /// How many elements apart the neighbours along each axis lie.
    pub fn strides(&self) -> Vec<isize> {
        let mut strides = vec![1; self.rank()];
        for axis in (1..self.rank()).rev() {
            strides[axis - 1] = strides[axis] * self.shape()[axis] as isize;
        }
        strides
    }

    /// The tensor whose element at `index` is this one's at the flat position
    /// `offset + index · strides`. A stride may be zero or negative.
    pub fn strided(
        &self,
        shape: impl AsRef<[usize]>,
        offset: usize,
        strides: &[isize],
    ) -> Result<Self> {
        self.strided_view(shape.as_ref(), offset, strides)
    }

    /// Repeats the elements to fill `shape`, by NumPy's rules.
    pub fn broadcast_to(&self, shape: impl AsRef<[usize]>) -> Result<Self> {
        let shape = shape.as_ref();
        let mismatch =
            || TensorError::Shape(format!("cannot broadcast {:?} to {shape:?}", self.shape()));
        let added = shape.len().checked_sub(self.rank()).ok_or_else(mismatch)?;
        let mut strides = vec![0; shape.len()];
        for (axis, stride) in self.strides().into_iter().enumerate() {
            match self.shape()[axis] {
                1 => {}
                size if size == shape[added + axis] => strides[added + axis] = stride,
                _ => return Err(mismatch()),
            }
        }
        self.strided_view(shape, 0, &strides)
    }

    /// The tensor whose axis `n` is this one's axis `permutation[n]`.
    pub fn transposed(&self, permutation: impl AsRef<[usize]>) -> Result<Self> {
        let (permutation, rank) = (permutation.as_ref(), self.rank());
        if !permutation.iter().copied().sorted().eq(0..rank) {
            return Err(TensorError::Shape(format!(
                "{permutation:?} is not a permutation of {rank} axes"
            )));
        }
        let strides = self.strides();
        let (shape, strides): (Vec<_>, Vec<_>) =
            permutation.iter().map(|&axis| (self.shape()[axis], strides[axis])).unzip();
        self.strided_view(&shape, 0, &strides)
    }

    /// Joins the runs of `run_len` elements that start at the flat positions `starts`.
    /// Positions count elements, not runs.
    pub fn take(
        &self,
        starts: impl AsRef<[usize]>,
        run_len: usize,
        shape: impl AsRef<[usize]>,
    ) -> Result<Self> {
        self.take_runs(starts.as_ref(), run_len, shape.as_ref())
    }

    /// A copy in which the runs of `run_len` elements at the flat positions `starts` are replaced
    /// by consecutive runs of `updates`. Where runs overlap, the later one wins.
    pub fn overwritten(
        &self,
        starts: impl AsRef<[usize]>,
        run_len: usize,
        updates: &Tensor,
    ) -> Result<Self> {
        self.overwrite_runs(starts.as_ref(), run_len, updates)
    }

    /// Joins tensors that differ only in their size along `axis`.
    pub fn concat(parts: &[&Tensor], axis: usize) -> Result<Self> {
        let first =
            parts.first().ok_or_else(|| TensorError::Shape("nothing to concatenate".into()))?;
        let mut joined = 0_usize;
        for part in parts {
            part.expect_dtype(first.dtype())?;
            let (a, b) = (first.shape(), part.shape());
            if axis >= a.len()
                || a.len() != b.len()
                || a[..axis] != b[..axis]
                || a[axis + 1..] != b[axis + 1..]
            {
                return Err(TensorError::Shape(format!(
                    "cannot concatenate {a:?} and {b:?} along axis {axis}"
                )));
            }
            joined = joined.saturating_add(b[axis]);
        }
        let mut shape = first.shape().to_vec();
        shape[axis] = joined;
        if element_count(&shape)? == 0 {
            return Self::zeros(first.dtype(), shape);
        }
        by_width!(first.interleave(parts, shape[..axis].iter().product(), &shape))
    }

    /// `chosen` where `mask` is true and `other` elsewhere. Both broadcast to the mask's shape.
    pub fn select(mask: &Tensor, chosen: &Tensor, other: &Tensor) -> Result<Self> {
        other.expect_dtype(chosen.dtype())?;
        let spread = |side: &Tensor| match side.len() {
            1 => Ok(side.clone()),
            _ => side.broadcast_to(mask.shape()),
        };
        let (chosen, other) = (spread(chosen)?, spread(other)?);
        by_width!(chosen.blend(mask, &other))
    }

    /// Each side has one element, or as many as the mask.
    fn blend<T: Scalar>(&self, mask: &Tensor, other: &Tensor) -> Result<Self> {
        let (flags, mut output) = (mask.view::<bool>()?, reserved(mask.len())?);
        let pick = |flag: &bool, a: &T, b: &T| {
            std::hint::select_unpredictable(*flag, a.clone(), b.clone())
        };
        match (&*self.words::<T>()?, &*other.words::<T>()?) {
            ([a], [b]) => output.extend(flags.iter().map(|flag| pick(flag, a, b))),
            ([a], bs) => output.extend(flags.iter().zip(bs).map(|(flag, b)| pick(flag, a, b))),
            (all, [b]) => output.extend(flags.iter().zip(all).map(|(flag, a)| pick(flag, a, b))),
            (all, bs) => {
                let pairs = flags.iter().zip(all.iter().zip(bs));
                output.extend(pairs.map(|(flag, (a, b))| pick(flag, a, b)));
            }
        }
        Self::from_words(self.dtype(), mask.shape(), output)
    }

    fn strided_view(&self, shape: &[usize], offset: usize, strides: &[isize]) -> Result<Self> {
        if shape.len() != strides.len() {
            return Err(TensorError::Shape(format!(
                "the strides {strides:?} do not fit the shape {shape:?}"
            )));
        }
        if element_count(shape)? == 0 {
            return Self::zeros(self.dtype(), shape);
        }
        let walk =
            Walk::new(shape, offset, strides, self.len()).ok_or_else(|| self.out_of_bounds())?;
        match walk.contiguous() {
            Some(range) => self.elements(range, shape),
            None => by_width!(self.copy_walk(&walk, shape)),
        }
    }

    fn take_runs(&self, starts: &[usize], run_len: usize, shape: &[usize]) -> Result<Self> {
        self.check_runs(starts, run_len, shape)?;
        by_width!(self.copy_runs(starts, run_len, shape))
    }

    fn overwrite_runs(&self, starts: &[usize], run_len: usize, updates: &Tensor) -> Result<Self> {
        updates.expect_dtype(self.dtype())?;
        self.check_runs(starts, run_len, updates.shape())?;
        by_width!(self.replace_runs(starts, run_len, updates))
    }

    /// Checks that the runs lie within this tensor, and together fill `shape`.
    fn check_runs(&self, starts: &[usize], run_len: usize, shape: &[usize]) -> Result<()> {
        if run_len > 0 && starts.iter().any(|start| start.saturating_add(run_len) > self.len()) {
            return Err(self.out_of_bounds());
        }
        check_len(self.dtype(), shape, starts.len().saturating_mul(run_len))
    }

    fn copy_walk<T: Scalar>(&self, walk: &Walk, shape: &[usize]) -> Result<Self> {
        let mut output = reserved(element_count(shape)?)?;
        walk.copy(&self.words::<T>()?, &mut output);
        Self::from_words(self.dtype(), shape, output)
    }

    fn copy_runs<T: Scalar>(
        &self,
        starts: &[usize],
        run_len: usize,
        shape: &[usize],
    ) -> Result<Self> {
        let mut output = reserved(starts.len() * run_len)?;
        let source = self.words::<T>()?;
        match run_len {
            0 => {}
            1 => output.extend(starts.iter().map(|&start| source[start].clone())),
            _ => starts
                .iter()
                .for_each(|&start| output.extend_from_slice(&source[start..][..run_len])),
        }
        Self::from_words(self.dtype(), shape, output)
    }

    fn replace_runs<T: Scalar>(
        &self,
        starts: &[usize],
        run_len: usize,
        updates: &Tensor,
    ) -> Result<Self> {
        let mut output = self.words::<T>()?.into_owned();
        for (&start, run) in starts.iter().zip(updates.words::<T>()?.chunks(run_len.max(1))) {
            output[start..][..run_len].clone_from_slice(run);
        }
        Self::from_words(self.dtype(), self.shape(), output)
    }

    /// Cuts each part into `rounds` runs, and takes one from each part in turn.
    fn interleave<T: Scalar>(
        &self,
        parts: &[&Tensor],
        rounds: usize,
        shape: &[usize],
    ) -> Result<Self> {
        let mut output = reserved(element_count(shape)?)?;
        let sources: Vec<(Cow<[T]>, usize)> = parts
            .iter()
            .map(|part| Ok((part.words()?, part.len() / rounds)))
            .collect::<Result<_>>()?;
        for round in 0..rounds {
            for (source, run_len) in &sources {
                output.extend_from_slice(&source[round * run_len..][..*run_len]);
            }
        }
        Self::from_words(self.dtype(), shape, output)
    }
}
