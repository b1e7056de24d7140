//! The type of a value, any part of which may be unknown.

use std::fmt;
use std::sync::Arc;

use itertools::Itertools;
use smallvec::SmallVec;
use smol_str::SmolStr;

use super::Quantization;
use crate::dim::Dim;
use crate::dtype::DataType;
use crate::tensor::{Tensor, element_count};

/// The dims of a tensor, shared between the many values that have the same.
pub type Shape = Arc<[Dim]>;

/// A shape whose dims are all numbers.
pub type Sizes = SmallVec<[usize; 6]>;

/// The dims as numbers, unless one is symbolic or negative.
pub fn sizes_of(dims: &[Dim]) -> Option<Sizes> {
    dims.iter().map(Dim::as_usize).collect()
}

/// Whether two lists of dims are equal at every input size.
pub fn same_dims(a: &[Dim], b: &[Dim]) -> bool {
    a.len() == b.len() && a.iter().zip(b).all(|(a, b)| a.prove_eq(b).holds())
}

/// The type of a value.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Type {
    /// Nothing is known, not even whether the value is a tensor.
    #[default]
    Unknown,
    /// A dense tensor.
    Tensor(TensorType),
    /// A sparse tensor.
    Sparse(TensorType),
    /// Any number of values of one type.
    Sequence(Arc<Type>),
    /// One value of a type, or none.
    Optional(Arc<Type>),
    /// Values of one type, under keys of one dtype.
    Map(DataType, Arc<Type>),
    /// A type that only its dialect understands.
    Opaque(Arc<OpaqueType>),
}

/// The name of a type that a dialect owns, such as TFLite's resource.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct OpaqueType {
    /// The owning dialect's domain.
    pub domain: SmolStr,
    /// The name within that domain.
    pub name: SmolStr,
}

/// The type of a tensor.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct TensorType {
    /// The element type, if known.
    pub dtype: Option<DataType>,
    /// The dims, if the rank is known.
    pub shape: Option<Shape>,
    /// What the stored integers stand for, if the tensor is quantized.
    pub quantization: Option<Arc<Quantization>>,
}

impl Type {
    /// A tensor of known dtype and rank.
    pub fn tensor(dtype: DataType, dims: impl IntoIterator<Item = impl Into<Dim>>) -> Self {
        let shape = Some(dims.into_iter().map(Into::into).collect());
        Self::Tensor(TensorType { dtype: Some(dtype), shape, quantization: None })
    }

    /// A tensor of unknown rank.
    pub fn unranked(dtype: Option<DataType>) -> Self {
        Self::Tensor(TensorType { dtype, ..TensorType::default() })
    }

    /// The type of `tensor`.
    pub fn of(tensor: &Tensor) -> Self {
        Self::tensor(tensor.dtype(), tensor.shape().iter().copied())
    }

    /// The tensor type, if this is a dense tensor.
    pub fn as_tensor(&self) -> Option<&TensorType> {
        match self {
            Self::Tensor(tensor) => Some(tensor),
            _ => None,
        }
    }

    /// A dense tensor's element type.
    pub fn dtype(&self) -> Option<DataType> {
        self.as_tensor()?.dtype
    }

    /// A dense tensor's dims.
    pub fn shape(&self) -> Option<&[Dim]> {
        self.as_tensor()?.shape.as_deref()
    }

    /// A dense tensor's rank.
    pub fn rank(&self) -> Option<usize> {
        self.shape().map(<[Dim]>::len)
    }

    /// A dense tensor's dims, if all are numbers.
    pub fn sizes(&self) -> Option<Sizes> {
        sizes_of(self.shape()?)
    }

    /// A dense tensor's number of elements, if it is a number.
    pub fn element_count(&self) -> Option<usize> {
        element_count(&self.sizes()?).ok()
    }

    /// Whether both are dense tensors with as many elements, at every input size.
    pub fn has_count_of(&self, other: &Self) -> bool {
        let count = |shape: &[Dim]| shape.iter().product::<Dim>();
        self.shape()
            .zip(other.shape())
            .is_some_and(|(a, b)| same_dims(a, b) || count(a).prove_eq(&count(b)).holds())
    }

    /// Whether both are dense tensors of one shape, at every input size.
    pub fn has_shape_of(&self, other: &Self) -> bool {
        self.shape().zip(other.shape()).is_some_and(|(a, b)| same_dims(a, b))
    }

    /// The bytes that a dense tensor takes, if its type settles that.
    pub fn byte_count(&self) -> Option<u64> {
        self.dtype()?.byte_count(self.element_count()? as u64)
    }

    /// A dense tensor's quantization.
    pub fn quantization(&self) -> Option<&Arc<Quantization>> {
        self.as_tensor()?.quantization.as_ref()
    }

    /// What a sequence or an optional holds.
    pub fn element(&self) -> Option<&Type> {
        match self {
            Self::Sequence(element) | Self::Optional(element) => Some(element),
            _ => None,
        }
    }

    /// This type with its shape replaced, if it is a dense tensor.
    pub fn with_shape(&self, shape: Option<Shape>) -> Self {
        match self {
            Self::Tensor(tensor) => Self::Tensor(TensorType { shape, ..tensor.clone() }),
            other => other.clone(),
        }
    }

    /// This type with every dim, at any depth, passed through `change` with its axis.
    pub fn map_dims(&self, change: &mut impl FnMut(usize, &Dim) -> Dim) -> Self {
        let mut mapped = |tensor: &TensorType| {
            let dims = |shape: &Shape| {
                shape.iter().enumerate().map(|(axis, dim)| change(axis, dim)).collect()
            };
            TensorType { shape: tensor.shape.as_ref().map(dims), ..tensor.clone() }
        };
        match self {
            Self::Tensor(tensor) => Self::Tensor(mapped(tensor)),
            Self::Sparse(tensor) => Self::Sparse(mapped(tensor)),
            Self::Sequence(element) => Self::Sequence(element.map_dims(change).into()),
            Self::Optional(element) => Self::Optional(element.map_dims(change).into()),
            Self::Map(key, value) => Self::Map(*key, value.map_dims(change).into()),
            Self::Unknown | Self::Opaque(_) => self.clone(),
        }
    }

    /// The most that is known of a value that has this type or `other`. `None` when their kinds
    /// or dtypes differ.
    pub fn join(&self, other: &Self) -> Option<Self> {
        Some(match (self, other) {
            (Self::Unknown, _) | (_, Self::Unknown) => Self::Unknown,
            (Self::Tensor(a), Self::Tensor(b)) => Self::Tensor(a.join(b)?),
            (Self::Sparse(a), Self::Sparse(b)) => Self::Sparse(a.join(b)?),
            (Self::Sequence(a), Self::Sequence(b)) => Self::Sequence(a.join(b)?.into()),
            (Self::Optional(a), Self::Optional(b)) => Self::Optional(a.join(b)?.into()),
            (Self::Map(key, a), Self::Map(other_key, b)) if key == other_key => {
                Self::Map(*key, a.join(b)?.into())
            }
            (Self::Opaque(a), Self::Opaque(b)) if a == b => self.clone(),
            _ => return None,
        })
    }
}

impl TensorType {
    fn join(&self, other: &Self) -> Option<Self> {
        let dtype = match (self.dtype, other.dtype) {
            (Some(a), Some(b)) if a != b => return None,
            (a, b) => a.or(b),
        };
        let common = |(a, b): (&Dim, &Dim)| if a == b { a.clone() } else { Dim::UNKNOWN };
        let shape = match (&self.shape, &other.shape) {
            (Some(a), Some(b)) if a.len() == b.len() => {
                Some(a.iter().zip(b.iter()).map(common).collect())
            }
            _ => None,
        };
        let quantization =
            self.quantization.clone().filter(|_| self.quantization == other.quantization);
        Some(Self { dtype, shape, quantization })
    }
}

/// Displays dims as `[batch,3,224]`.
pub struct ShapeText<'a>(pub &'a [Dim]);

impl fmt::Display for ShapeText<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "[{}]", self.0.iter().format(","))
    }
}

impl fmt::Display for TensorType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.dtype {
            Some(dtype) => write!(f, "{dtype}")?,
            None => f.write_str("?")?,
        }
        match &self.shape {
            Some(shape) => ShapeText(shape).fmt(f),
            None => f.write_str("[*]"),
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unknown => f.write_str("?"),
            Self::Tensor(tensor) => tensor.fmt(f),
            Self::Sparse(tensor) => write!(f, "sparse<{tensor}>"),
            Self::Sequence(element) => write!(f, "seq<{element}>"),
            Self::Optional(element) => write!(f, "optional<{element}>"),
            Self::Map(key, value) => write!(f, "map<{key}, {value}>"),
            Self::Opaque(opaque) => write!(f, "opaque<{:?}, {:?}>", opaque.domain, opaque.name),
        }
    }
}
