//! The context in which a type rule works.

use std::ops::Deref;

use super::{Facts, MAX_RANK, Op, Operands, Stop};
use crate::attribute::BodyIndex;
use crate::diag::Fault;
use crate::dim::Dim;
use crate::dtype::DataType;
use crate::fault;
use crate::types::{Fact, Shape, TensorType, Type};

/// How a type rule ends.
pub type Inferred = Result<(), Stop>;

/// Whether a body runs whenever its node does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    /// It does, so its faults are its node's.
    Always,
    /// It may not, so a shape fault in it is only a warning.
    Maybe,
}

/// What inference found in a body.
#[derive(Clone, Debug)]
pub struct BodyFacts {
    /// A fact for each of its outputs.
    pub outputs: Vec<Fact>,
    /// Whether it has a fault, and so cannot run to its end on any input.
    pub is_faulty: bool,
}

/// What a rule may ask about the model around its node.
pub trait Surroundings {
    /// Infers a body from facts about its inputs. Only the last call's faults are reported.
    fn infer_body(
        &mut self,
        body: BodyIndex,
        inputs: &[Fact],
        reach: Reach,
    ) -> Result<BodyFacts, Stop>;

    /// How many bodies enclose the node.
    fn nesting(&self) -> usize {
        0
    }

    /// The rank that a body declares for one of its inputs.
    fn declared_rank(&self, _body: BodyIndex, _input: usize) -> Option<usize> {
        None
    }

    /// Whether `size` may be 0 in a run that succeeds.
    fn can_be_zero(&mut self, _size: &Dim) -> bool {
        true
    }
}

/// For a node with no bodies, or whose bodies are not to be looked at.
pub struct NoBodies;

impl Surroundings for NoBodies {
    fn infer_body(&mut self, _: BodyIndex, _: &[Fact], _: Reach) -> Result<BodyFacts, Stop> {
        Err(Stop::Unknown)
    }
}

/// What a type rule reads and writes. It dereferences to the node's [`Operands`].
///
/// Setting a result that the node does not have does nothing.
pub struct Infer<'a> {
    operands: Operands<'a>,
    pub(super) results: Facts,
    warnings: &'a mut Vec<Fault>,
    surroundings: &'a mut dyn Surroundings,
}

impl<'a> Deref for Infer<'a> {
    type Target = Operands<'a>;

    fn deref(&self) -> &Operands<'a> {
        &self.operands
    }
}

impl Infer<'_> {
    /// The number of results, absent ones included.
    pub fn result_count(&self) -> usize {
        self.results.len()
    }

    /// What has been stated of a result so far.
    pub fn result(&self, index: usize) -> Result<&Fact, Stop> {
        self.results.get(index).ok_or(Stop::Unknown)
    }

    /// States all that is known of a result.
    pub fn set(&mut self, result: usize, fact: impl Into<Fact>) -> Inferred {
        if let Some(slot) = self.results.get_mut(result) {
            *slot = fact.into();
        }
        Ok(())
    }

    fn tensor_result(&mut self, result: usize) -> Option<&mut TensorType> {
        let ty = &mut self.results.get_mut(result)?.ty;
        if ty.as_tensor().is_none() {
            *ty = Type::unranked(None);
        }
        let Type::Tensor(tensor) = ty else { return None };
        Some(tensor)
    }

    /// States a result's dtype, or with `None` that it is not known.
    pub fn set_dtype(&mut self, result: usize, dtype: impl Into<Option<DataType>>) {
        if let Some(tensor) = self.tensor_result(result) {
            tensor.dtype = dtype.into();
        }
    }

    /// States a result's dims. One that is [`Dim::UNKNOWN`] becomes a fresh symbol.
    pub fn set_shape(&mut self, result: usize, shape: impl Into<Shape>) -> Inferred {
        if let Some(tensor) = self.tensor_result(result) {
            tensor.shape = Some(shape.into());
        }
        Ok(())
    }

    /// States a result's rank, and nothing of its dims.
    pub fn set_rank(&mut self, result: usize, rank: usize) -> Inferred {
        check_rank(rank)?;
        self.set_shape(result, vec![Dim::UNKNOWN; rank])
    }

    /// States that a result has the shape of an operand.
    pub fn copy_shape(&mut self, result: usize, operand: usize) -> Inferred {
        let shape = self.ty(operand)?.as_tensor().and_then(|tensor| tensor.shape.clone());
        self.set_shape(result, shape.ok_or(Stop::Unknown)?)
    }

    /// States that nothing is known of any result, not even that it is a tensor.
    pub fn forget_results(&mut self) {
        self.results.fill(Fact::default());
    }

    /// Reports something that does not keep the node from running.
    pub fn warn(&mut self, warning: Fault) {
        self.warnings.push(warning);
    }

    /// Infers one of the node's bodies. An [`Dim::UNKNOWN`] dim of an input becomes a fresh symbol.
    pub fn infer_body(
        &mut self,
        body: BodyIndex,
        inputs: &[Fact],
        reach: Reach,
    ) -> Result<BodyFacts, Stop> {
        self.surroundings.infer_body(body, inputs, reach)
    }

    /// Whether `size` may be 0 in a run that succeeds. Finding out can be costly, so ask only where
    /// the answer changes a result.
    pub fn can_be_zero(&mut self, size: &Dim) -> bool {
        self.surroundings.can_be_zero(size)
    }

    /// How many bodies enclose the node. A rule that infers a body repeatedly bounds its work by it.
    pub fn nesting(&self) -> usize {
        self.surroundings.nesting()
    }

    /// The rank that a body declares for one of its inputs.
    pub fn declared_rank(&self, body: BodyIndex, input: usize) -> Option<usize> {
        self.surroundings.declared_rank(body, input)
    }
}

const MAX_TYPE_NESTING: usize = 32;

/// Applies the type rule of `op`, and checks that the shapes it gives can exist.
pub fn apply_rule(
    op: &dyn Op,
    operands: Operands,
    result_count: usize,
    surroundings: &mut dyn Surroundings,
    warnings: &mut Vec<Fault>,
) -> Result<Facts, Fault> {
    let start = Fact::from(Type::unranked(operands.dtype(0).ok()));
    let mut cx =
        Infer { operands, results: Facts::from_elem(start, result_count), warnings, surroundings };
    if let Err(Stop::Fault(fault)) = op.infer(&mut cx) {
        return Err(fault);
    }
    for shape in cx.results.iter().filter_map(|fact| fact.ty.shape()) {
        check_rank(shape.len())?;
        if let Some(axis) = shape.iter().position(|dim| dim.as_int().is_some_and(|size| size < 0)) {
            return Err(fault!(NegativeSize, "would give axis {axis} the size {}", shape[axis]));
        }
    }
    let is_too_deep = |fact: &Fact| {
        std::iter::successors(Some(&fact.ty), |ty| ty.element()).nth(MAX_TYPE_NESTING).is_some()
    };
    if cx.results.iter().any(is_too_deep) {
        return Err(fault!(PastLimit, "would nest types more than {MAX_TYPE_NESTING} deep"));
    }
    Ok(cx.results)
}

fn check_rank(rank: usize) -> Result<(), Fault> {
    if rank > MAX_RANK {
        return Err(fault!(
            PastLimit,
            "would give a result of rank {rank}, and the limit is {MAX_RANK}"
        ));
    }
    Ok(())
}
