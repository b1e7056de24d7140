//! Reading what is known of a node's operands.

use std::borrow::Cow;

use crate::diag::Fault;
use crate::dim::Dim;
use crate::dtype::DataType;
use crate::fault;
use crate::tensor::{Tensor, TensorError};
use crate::types::{Contents, Fact, Type};

/// The most axes that a tensor may have.
pub const MAX_RANK: usize = 64;

/// Why a type rule ends early.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Stop {
    /// It needs something that is not known. What it has stated so far holds.
    Unknown,
    /// The node is wrong.
    Fault(Fault),
}

impl From<Fault> for Stop {
    fn from(fault: Fault) -> Self {
        Self::Fault(fault)
    }
}

/// A constant that cannot be read tells a rule nothing.
impl From<TensorError> for Stop {
    fn from(_: TensorError) -> Self {
        Self::Unknown
    }
}

/// A setting of an op that one dialect or opset spells as an attribute, and another as an operand.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Param {
    /// It is not given.
    #[default]
    Absent,
    /// It is the operand at this position.
    Operand(usize),
    /// It is this constant.
    Fixed(Tensor),
}

impl Param {
    /// A fixed list of integers.
    pub fn ints(numbers: impl IntoIterator<Item = i64>) -> Self {
        Self::Fixed(Tensor::vector(numbers.into_iter().collect::<Vec<_>>()))
    }

    /// A fixed list of axes or sizes.
    pub fn sizes(sizes: impl IntoIterator<Item = usize>) -> Self {
        Self::ints(sizes.into_iter().map(|size| size as i64))
    }

    /// Whether it is given.
    pub fn is_present(&self) -> bool {
        *self != Self::Absent
    }
}

/// Where a rule or kernel reads from: an operand's position, or a [`Param`].
#[derive(Clone, Copy, Debug)]
pub enum Source<'a> {
    /// Nowhere.
    Absent,
    /// The operand at this position.
    Operand(usize),
    /// This constant.
    Fixed(&'a Tensor),
}

impl From<usize> for Source<'_> {
    fn from(position: usize) -> Self {
        Self::Operand(position)
    }
}

impl<'a> From<&'a Param> for Source<'a> {
    fn from(param: &'a Param) -> Self {
        match param {
            Param::Absent => Self::Absent,
            Param::Operand(position) => Self::Operand(*position),
            Param::Fixed(tensor) => Self::Fixed(tensor),
        }
    }
}

/// The facts of a node's operands. Asking for what is not known gives [`Stop::Unknown`].
#[derive(Clone, Copy, Debug)]
pub struct Operands<'a>(&'a [Option<&'a Fact>]);

impl<'a> Operands<'a> {
    /// `None` stands for an absent operand.
    pub fn new(facts: &'a [Option<&'a Fact>]) -> Self {
        Self(facts)
    }

    /// The number of operands, absent ones included.
    pub fn operand_count(&self) -> usize {
        self.0.len()
    }

    /// Whether the operand is present.
    pub fn has(&self, operand: usize) -> bool {
        self.fact(operand).is_ok()
    }

    /// The positions of the operands that are present.
    pub fn present(&self) -> impl Iterator<Item = usize> + use<'a> {
        self.0.iter().enumerate().filter_map(|(position, fact)| fact.map(|_| position))
    }

    /// All that is known of an operand.
    pub fn fact(&self, operand: usize) -> Result<&'a Fact, Stop> {
        self.0.get(operand).copied().flatten().ok_or(Stop::Unknown)
    }

    /// An operand's type.
    pub fn ty(&self, operand: usize) -> Result<&'a Type, Stop> {
        Ok(&self.fact(operand)?.ty)
    }

    /// An operand's dtype.
    pub fn dtype(&self, operand: usize) -> Result<DataType, Stop> {
        self.ty(operand)?.dtype().ok_or(Stop::Unknown)
    }

    /// An operand's dims.
    pub fn shape(&self, operand: usize) -> Result<&'a [Dim], Stop> {
        self.ty(operand)?.shape().ok_or(Stop::Unknown)
    }

    /// An operand's rank.
    pub fn rank(&self, operand: usize) -> Result<usize, Stop> {
        Ok(self.shape(operand)?.len())
    }

    /// The dims of an operand that must have `N`. They are unknown if its rank is.
    pub fn ranked<const N: usize>(&self, operand: usize) -> Result<[Dim; N], Fault> {
        let Ok(shape) = self.shape(operand) else { return Ok([Dim::UNKNOWN; N]) };
        let wrong = |_| {
            fault!(Rank, "needs an operand of rank {N}, but gets rank {}", shape.len())
                .operand(operand)
        };
        <&[Dim; N]>::try_from(shape).cloned().map_err(wrong)
    }

    /// The dims of an operand that must have at least `rank`.
    pub fn shape_of_at_least(&self, operand: usize, rank: usize) -> Result<&'a [Dim], Stop> {
        let shape = self.shape(operand)?;
        if shape.len() < rank {
            let fault = fault!(
                Rank,
                "needs an operand of rank {rank} or more, but gets rank {}",
                shape.len()
            );
            return Err(fault.operand(operand).into());
        }
        Ok(shape)
    }

    /// `axis` of an operand, counted from the end if it is negative.
    pub fn axis(&self, operand: usize, axis: i64) -> Result<usize, Stop> {
        Ok(axis_within(axis, self.rank(operand)?).map_err(|fault| fault.operand(operand))?)
    }

    /// The distinct axes, of a tensor of `rank`, that `source` lists.
    pub fn axes<'s>(&self, source: impl Into<Source<'s>>, rank: usize) -> Result<Vec<usize>, Stop> {
        let mut axes = Vec::new();
        for axis in self.ints(source)? {
            let axis = axis_within(axis, rank)?;
            if axes.contains(&axis) {
                return Err(fault!(Axis, "names axis {axis} twice").into());
            }
            axes.push(axis);
        }
        Ok(axes)
    }

    /// The constant that `source` holds.
    pub fn constant<'s>(&self, source: impl Into<Source<'s>>) -> Result<&'s Tensor, Stop>
    where
        'a: 's,
    {
        match source.into() {
            Source::Absent => Err(Stop::Unknown),
            Source::Operand(position) => self.fact(position)?.as_constant().ok_or(Stop::Unknown),
            Source::Fixed(tensor) => Ok(tensor),
        }
    }

    /// The constant integers that `source` holds.
    pub fn ints<'s>(&self, source: impl Into<Source<'s>>) -> Result<Vec<i64>, Stop> {
        let source: Source<'_> = source.into();
        Ok(self.constant(source)?.to_ints()?)
    }

    /// The constant numbers that `source` holds.
    pub fn floats<'s>(&self, source: impl Into<Source<'s>>) -> Result<Vec<f64>, Stop> {
        let source: Source<'_> = source.into();
        Ok(self.constant(source)?.to_floats()?)
    }

    /// The integers that `source` holds, as expressions. If only their count is known, each is
    /// [`Dim::UNKNOWN`].
    pub fn dims<'s>(&self, source: impl Into<Source<'s>>) -> Result<Cow<'a, [Dim]>, Stop> {
        let source = source.into();
        if let Source::Operand(position) = source
            && let fact = self.fact(position)?
            && !matches!(fact.contents, Contents::Constant(_))
        {
            return fact.elements().ok_or(Stop::Unknown);
        }
        Ok(self.ints(source)?.into_iter().map(Dim::from).collect())
    }

    /// The one integer that `source` holds, which may be [`Dim::UNKNOWN`].
    pub fn scalar_dim<'s>(&self, source: impl Into<Source<'s>>) -> Result<Dim, Fault> {
        let source = source.into();
        match self.dims(source).as_deref() {
            Ok([dim]) => Ok(dim.clone()),
            Err(_) => Ok(Dim::UNKNOWN),
            Ok(dims) => {
                let fault = fault!(Rank, "needs a single number, but gets {}", dims.len());
                Err(if let Source::Operand(position) = source {
                    fault.operand(position)
                } else {
                    fault
                })
            }
        }
    }
}

/// `axis` of a tensor of `rank`, counted from the end if it is negative.
pub fn axis_within(axis: i64, rank: usize) -> Result<usize, Fault> {
    let from_start = if axis < 0 { axis + rank as i64 } else { axis };
    let within = usize::try_from(from_start).ok().filter(|&axis| axis < rank);
    within.ok_or_else(|| {
        fault!(Axis, "names axis {axis}, which a tensor of rank {rank} does not have")
    })
}
