//! Constant data: immutable tensors in memory or in a range of a file.
//!
//! ```
//! use railgraph::{dtype::DataType, tensor::Tensor};
//!
//! let matrix = Tensor::new([2, 2], vec![1_i32, 2, 3, 4])?;
//! let flipped = matrix.transposed([1, 0])?.cast(DataType::FLOAT32)?;
//! assert_eq!(*flipped.view::<f32>()?, [1.0, 3.0, 2.0, 4.0]);
//! assert!(flipped.view::<i32>().is_err());
//! # Ok::<(), railgraph::tensor::TensorError>(())
//! ```

mod cast;
mod deferred;
mod equality;
mod error;
mod file;
mod movement;
mod storage;
mod strided;

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use smallvec::SmallVec;

pub use cast::{CastOptions, RoundMode};
pub use error::TensorError;
pub use file::DataFile;
pub(crate) use file::FileId;
use storage::{Packed, Storage, sub_byte_bits};
pub(crate) use storage::{reserved, zeroed};

use crate::dtype::scalar::Erased;
use crate::dtype::{ByteString, DataType, Scalar, UnexpectedDataType};

type Result<T> = std::result::Result<T, TensorError>;

/// An immutable array in row-major order. Clones share the data.
///
/// Equality is bitwise, so a NaN equals itself and the two zeros differ.
#[derive(Clone)]
pub struct Tensor(Arc<Contents>);

struct Contents {
    dtype: DataType,
    shape: SmallVec<[usize; 4]>,
    len: usize,
    storage: Storage,
}

/// The number of elements in `shape`.
///
/// As in NumPy, the sizes other than zero must have a product that fits an `isize`, so that no
/// stride of a tensor overflows, even of an empty one.
pub fn element_count(shape: &[usize]) -> Result<usize> {
    let product = shape.iter().try_fold(1_usize, |product, &size| product.checked_mul(size.max(1)));
    match product.filter(|&product| isize::try_from(product).is_ok()) {
        Some(_) if shape.contains(&0) => Ok(0),
        Some(product) => Ok(product),
        None => Err(TensorError::TooLarge(shape.to_vec())),
    }
}

fn byte_count(dtype: DataType, shape: &[usize]) -> Result<usize> {
    dtype.bits().ok_or(NOT_FIXED_SIZE)?;
    let bytes = dtype.byte_count(element_count(shape)? as u64);
    bytes
        .and_then(|bytes| bytes.try_into().ok())
        .ok_or_else(|| TensorError::TooLarge(shape.to_vec()))
}

const NOT_FIXED_SIZE: UnexpectedDataType =
    UnexpectedDataType { expected: "fixed-size", found: DataType::STRING };

/// Checks that `found` elements fill `shape`.
fn check_len(dtype: DataType, shape: &[usize], found: usize) -> Result<()> {
    match element_count(shape)? {
        expected if expected == found => Ok(()),
        expected => Err(TensorError::Length {
            dtype,
            shape: shape.to_vec(),
            unit: "elements",
            expected,
            found,
        }),
    }
}

impl Tensor {
    /// A tensor that takes over `values`.
    pub fn new<T: Scalar>(shape: impl AsRef<[usize]>, values: Vec<T>) -> Result<Self> {
        Self::from_words(T::DATA_TYPE, shape.as_ref(), values)
    }

    /// A tensor of rank 0.
    pub fn scalar<T: Scalar>(value: T) -> Self {
        Self::from_erased(T::DATA_TYPE, &[], T::erase(vec![value]))
    }

    /// A tensor of rank 1.
    pub fn vector<T: Scalar>(values: Vec<T>) -> Self {
        Self::from_erased(T::DATA_TYPE, &[values.len()], T::erase(values))
    }

    /// A tensor over little-endian bytes, which need not be aligned. Sub-byte types are packed
    /// from the lowest bit up, as in ONNX.
    pub fn from_bytes(dtype: DataType, shape: impl AsRef<[usize]>, bytes: Bytes) -> Result<Self> {
        let shape = shape.as_ref();
        let (expected, found) = (byte_count(dtype, shape)?, bytes.len());
        if expected != found {
            return Err(TensorError::Length {
                dtype,
                shape: shape.to_vec(),
                unit: "bytes",
                expected,
                found,
            });
        }
        Ok(Self::assemble(dtype, shape, Storage::Packed(Packed::Memory(bytes))))
    }

    /// A tensor over the bytes of `file` from `offset` on, which are not read until needed.
    pub fn from_file(
        dtype: DataType,
        shape: impl AsRef<[usize]>,
        file: &DataFile,
        offset: u64,
    ) -> Result<Self> {
        let len = byte_count(dtype, shape.as_ref())?;
        file.check(&(offset..offset.saturating_add(len as u64)))
            .map_err(|cause| TensorError::Io { path: file.path().to_owned(), cause })?;
        let packed = Packed::File { file: file.clone(), offset, len };
        Ok(Self::assemble(dtype, shape.as_ref(), Storage::Packed(packed)))
    }

    /// A tensor of integers, converted to `dtype` as by [`cast`](Self::cast).
    pub fn from_ints(dtype: DataType, shape: impl AsRef<[usize]>, values: &[i64]) -> Result<Self> {
        check_len(dtype, shape.as_ref(), values.len())?;
        Self::new(shape, values.to_vec())?.cast(dtype)
    }

    /// A tensor of floats, converted to `dtype` with one rounding. Infinities are kept where the
    /// type has them.
    pub fn from_floats(
        dtype: DataType,
        shape: impl AsRef<[usize]>,
        values: &[f64],
    ) -> Result<Self> {
        check_len(dtype, shape.as_ref(), values.len())?;
        let options = CastOptions { saturate: false, round_mode: RoundMode::Nearest };
        Self::new(shape, values.to_vec())?.cast_with(dtype, options)
    }

    /// A tensor whose bits are all zero, or of empty strings.
    pub fn zeros(dtype: DataType, shape: impl AsRef<[usize]>) -> Result<Self> {
        let shape = shape.as_ref();
        if dtype == DataType::STRING {
            let len = element_count(shape)?;
            let mut strings = reserved(len)?;
            strings.resize(len, ByteString::default());
            return Self::new(shape, strings);
        }
        let len = byte_count(dtype, shape)?;
        // Whole words are aligned for every scalar.
        let words = Self::vector(zeroed::<u64>(len.div_ceil(8))?);
        Ok(Self::assemble(dtype, shape, Storage::Packed(words.packed()?.slice(0..len))))
    }

    /// A tensor of `dtype` from any scalars of the same width.
    fn from_words<T: Scalar>(dtype: DataType, shape: &[usize], words: Vec<T>) -> Result<Self> {
        check_len(dtype, shape, words.len())?;
        Ok(Self::from_erased(dtype, shape, T::erase(words)))
    }

    fn from_erased(dtype: DataType, shape: &[usize], elements: Erased) -> Self {
        let storage = match elements {
            Erased::Strings(strings) => Storage::Strings(Arc::new(strings)),
            Erased::Bytes(bytes) => Storage::Packed(Packed::Memory(match sub_byte_bits(dtype) {
                Some(bits) => storage::pack(&bytes, bits).into(),
                None => bytes,
            })),
        };
        Self::assemble(dtype, shape, storage)
    }

    /// The caller has checked that `storage` fills `shape`.
    fn assemble(dtype: DataType, shape: &[usize], storage: Storage) -> Self {
        let len = shape.iter().product();
        Self(Arc::new(Contents { dtype, shape: SmallVec::from_slice(shape), len, storage }))
    }

    /// The type of the elements.
    pub fn dtype(&self) -> DataType {
        self.0.dtype
    }

    /// The size of each axis.
    pub fn shape(&self) -> &[usize] {
        &self.0.shape
    }

    /// The number of axes.
    pub fn rank(&self) -> usize {
        self.shape().len()
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.0.len
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The size of the packed data, or the total length of the strings.
    pub fn byte_len(&self) -> usize {
        match &self.0.storage {
            Storage::Packed(packed) => packed.len(),
            Storage::Deferred(deferred) => deferred.len(),
            Storage::Strings(strings) => strings.iter().map(|string| string.len()).sum(),
        }
    }

    /// The elements, if `T` is their scalar. They are borrowed unless they are unaligned, packed
    /// within bytes, or in a file that is not mapped.
    pub fn view<T: Scalar>(&self) -> Result<Cow<'_, [T]>> {
        self.expect_dtype(T::DATA_TYPE)?;
        self.words()
    }

    fn expect_dtype(&self, dtype: DataType) -> Result<()> {
        match self.dtype() {
            found if found == dtype => Ok(()),
            found => Err(UnexpectedDataType { expected: dtype.name(), found }.into()),
        }
    }

    /// The elements as any scalars of the same width.
    fn words<T: Scalar>(&self) -> Result<Cow<'_, [T]>> {
        if let Storage::Strings(strings) = &self.0.storage {
            return Ok(Cow::Borrowed(T::borrow_strings(strings).ok_or(NOT_FIXED_SIZE)?));
        }
        let packed = self.packed()?;
        let raw = if let Some(bits) = sub_byte_bits(self.dtype()) {
            let mut codes = zeroed(self.len())?;
            storage::unpack(
                &packed.read(0..packed.len())?,
                bits,
                bytemuck::cast_slice_mut(&mut codes),
            );
            codes
        } else if let Some(values) = packed.in_place().and_then(T::borrow_bytes) {
            return Ok(Cow::Borrowed(values));
        } else {
            packed.to_vec()?
        };
        Ok(Cow::Owned(T::from_raw(raw)))
    }

    fn packed(&self) -> Result<&Packed> {
        match &self.0.storage {
            Storage::Packed(packed) => Ok(packed),
            Storage::Deferred(deferred) => deferred.packed(),
            Storage::Strings(_) => Err(NOT_FIXED_SIZE.into()),
        }
    }

    /// The packed little-endian bytes. Strings have none.
    pub fn bytes(&self) -> Result<Cow<'_, [u8]>> {
        let packed = self.packed()?;
        match packed.in_place() {
            Some(bytes) => Ok(Cow::Borrowed(bytes)),
            None => packed.to_vec().map(Cow::Owned),
        }
    }

    /// Where the data lies, if it is in a file.
    pub fn file_range(&self) -> Option<(&DataFile, Range<u64>)> {
        match &self.0.storage {
            Storage::Packed(Packed::File { file, offset, len }) => {
                Some((file, *offset..offset + *len as u64))
            }
            _ => None,
        }
    }

    /// The same data in another shape.
    pub fn reshaped(&self, shape: impl AsRef<[usize]>) -> Result<Self> {
        check_len(self.dtype(), shape.as_ref(), self.len())?;
        Ok(Self::assemble(self.dtype(), shape.as_ref(), self.0.storage.clone()))
    }

    /// A run of consecutive elements, in the given shape. It shares the data if it starts and
    /// ends on whole bytes.
    pub fn elements(&self, range: Range<usize>, shape: impl AsRef<[usize]>) -> Result<Self> {
        if range.start > range.end || range.end > self.len() {
            return Err(self.out_of_bounds());
        }
        check_len(self.dtype(), shape.as_ref(), range.len())?;
        let byte_offset = |index: usize| {
            let bits = index as u128 * u128::from(self.dtype().bits()?);
            bits.is_multiple_of(8).then_some((bits / 8) as usize)
        };
        match (byte_offset(range.start), byte_offset(range.end)) {
            (Some(start), Some(end)) => {
                let part = match self.pending() {
                    Some(deferred) if range.len() == 1 => {
                        Packed::Memory(deferred.pick(start..end)?.into())
                    }
                    _ => self.packed()?.slice(start..end),
                };
                Ok(Self::assemble(self.dtype(), shape.as_ref(), Storage::Packed(part)))
            }
            _ => self.take([range.start], range.len(), shape),
        }
    }

    fn out_of_bounds(&self) -> TensorError {
        TensorError::OutOfBounds(self.shape().to_vec())
    }
}

impl fmt::Debug for Tensor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const MOST_ELEMENTS_SHOWN: usize = 32;
        write!(f, "{}{:?}", self.dtype(), self.shape())?;
        if self.len() <= MOST_ELEMENTS_SHOWN
            && let Ok(texts) = self.cast(DataType::STRING)
            && let Ok(texts) = texts.view::<ByteString>()
        {
            write!(f, " {{{}}}", itertools::join(texts.iter(), ", "))?;
        }
        Ok(())
    }
}
