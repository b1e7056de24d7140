//! A value's type, together with its contents where those are known.

use std::borrow::Cow;
use std::sync::Arc;

use super::{Shape, TensorType, Type};
use crate::dim::Dim;
use crate::dtype::DataType;
use crate::tensor::Tensor;

/// Inference follows the contents of tensors up to this many elements.
pub const MAX_TRACKED_ELEMENTS: usize = 128;

/// All that inference knows about a value.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Fact {
    /// The value's type.
    pub ty: Type,
    /// The value's elements.
    pub contents: Contents,
}

/// What is known of a tensor's elements.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Contents {
    /// Nothing.
    #[default]
    Unknown,
    /// They are the same in every run.
    Constant(Tensor),
    /// They are whole numbers that follow from the input sizes, in row-major order. Some may be
    /// [`Dim::UNKNOWN`].
    Symbolic(Arc<[Dim]>),
}

impl From<Type> for Fact {
    fn from(ty: Type) -> Self {
        Self { ty, contents: Contents::Unknown }
    }
}

impl Fact {
    /// The fact that a value is `tensor`.
    pub fn constant(tensor: Tensor) -> Self {
        Self { ty: Type::of(&tensor), contents: Contents::Constant(tensor) }
    }

    /// A tensor of type `ty` with these elements. It is a constant if all of them are numbers.
    pub fn symbolic(ty: Type, elements: Vec<Dim>) -> Self {
        let constant = || {
            let numbers: Vec<i64> = elements.iter().map(Dim::as_int).collect::<Option<_>>()?;
            Tensor::from_ints(ty.dtype()?, ty.sizes()?, &numbers).ok()
        };
        let contents = match constant() {
            Some(tensor) => Contents::Constant(tensor),
            None if elements.iter().all(Dim::is_unknown) => Contents::Unknown,
            None => Contents::Symbolic(elements.into()),
        };
        Self { ty, contents }
    }

    /// The elements, if they are the same in every run.
    pub fn as_constant(&self) -> Option<&Tensor> {
        match &self.contents {
            Contents::Constant(tensor) => Some(tensor),
            _ => None,
        }
    }

    /// The elements of an integer or boolean constant.
    pub fn ints(&self) -> Option<Vec<i64>> {
        self.as_constant()?.to_ints().ok()
    }

    /// The elements of a small tensor of whole numbers, as far as they are known.
    pub fn elements(&self) -> Option<Cow<'_, [Dim]>> {
        match &self.contents {
            Contents::Symbolic(elements) => Some(Cow::Borrowed(elements)),
            Contents::Constant(tensor) if tensor.len() <= MAX_TRACKED_ELEMENTS => {
                whole_numbers(tensor).map(Cow::Owned)
            }
            Contents::Constant(_) => None,
            Contents::Unknown => {
                let count =
                    self.ty.element_count().filter(|&count| count <= MAX_TRACKED_ELEMENTS)?;
                Some(Cow::Owned(vec![Dim::UNKNOWN; count]))
            }
        }
    }

    /// Adds what `other`, a second fact about the same value, knows better. Says whether it did.
    pub fn refine(&mut self, other: &Fact) -> bool {
        let type_improved = match (&mut self.ty, &other.ty) {
            (Type::Tensor(own), Type::Tensor(other)) => refine_tensor(own, other),
            (_, Type::Unknown) => false,
            (own @ Type::Unknown, other) => {
                *own = other.clone();
                true
            }
            _ => false,
        };
        let contents = match (&self.contents, &other.contents) {
            (Contents::Constant(_), _) | (_, Contents::Unknown) => None,
            (Contents::Symbolic(own), Contents::Symbolic(other)) => {
                refine_dims(own, other).map(Contents::Symbolic)
            }
            (_, better) => Some(better.clone()),
        };
        let Some(contents) = contents else { return type_improved };
        self.contents = contents;
        true
    }
}

fn whole_numbers(tensor: &Tensor) -> Option<Vec<Dim>> {
    if !tensor.dtype().is_float() {
        let wrapped = |number: i64| number < 0 && tensor.dtype() == DataType::U64;
        let element = |number| if wrapped(number) { Dim::UNKNOWN } else { Dim::from(number) };
        return Some(tensor.to_ints().ok()?.into_iter().map(element).collect());
    }
    // Comparing bits keeps -0.0 and NaN from passing as 0.
    let whole = |number: f64| (number as i32 as f64).to_bits() == number.to_bits();
    let element = |number| if whole(number) { Dim::from(number as i32) } else { Dim::UNKNOWN };
    Some(tensor.to_floats().ok()?.into_iter().map(element).collect())
}

fn refine_tensor(own: &mut TensorType, other: &TensorType) -> bool {
    let learns_dtype = own.dtype.is_none() && other.dtype.is_some();
    own.dtype = own.dtype.or(other.dtype);
    let shape = match (&own.shape, &other.shape) {
        (Some(own), Some(other)) => refine_dims(own, other),
        (None, other) => other.clone(),
        (Some(_), None) => None,
    };
    let Some(shape) = shape else { return learns_dtype };
    own.shape = Some(shape);
    true
}

/// The better dim of each pair, if `other` has any.
fn refine_dims(own: &Shape, other: &Shape) -> Option<Shape> {
    let precision = |dim: &Dim| match dim {
        _ if dim.as_int().is_some() => 3,
        _ if dim.is_unknown() => 0,
        _ if dim.has_fresh() => 1,
        _ => 2,
    };
    let improves = |(own, other): (&Dim, &Dim)| own != other && precision(other) > precision(own);
    let pairs = || own.iter().zip(other.iter());
    let better =
        |pair @ (own, other): (&Dim, &Dim)| Dim::clone(if improves(pair) { other } else { own });
    (own.len() == other.len() && pairs().any(improves)).then(|| pairs().map(better).collect())
}
