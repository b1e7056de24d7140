//! The context in which a kernel works.

use std::any::{Any, type_name};

use smallvec::SmallVec;

use super::{NoBodies, Op, Operands, Source, Stop, apply_rule};
use crate::attribute::BodyIndex;
use crate::diag::Fault;
use crate::dtype::{DataType, Scalar, UnexpectedDataType};
use crate::region::ExpectError;
use crate::tensor::{Tensor, TensorError, element_count};
use crate::types::{Datum, Fact, Sizes};

/// How a kernel ends.
pub type Ran = Result<(), RunError>;

/// A datum for each result that a kernel gave.
pub type Data = SmallVec<[Option<Datum>; 1]>;

/// Why a node cannot be run. Like a [`Fault`]'s, each message follows the op's name.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum RunError {
    /// The op has no kernel.
    #[error("has no kernel")]
    NoKernel,
    /// The kernel does not cover this case, and will not approximate it.
    #[error("has no kernel for {0}")]
    Unsupported(String),
    /// The operands are wrong.
    #[error(transparent)]
    Fault(#[from] Fault),
    /// An operand or a result's type that the kernel relies on is missing.
    #[error("lacks an operand or a result type that its kernel needs")]
    Incomplete,
    /// The interpreter was not given the [context](Run::context) that the kernel asks for.
    #[error("needs an interpreter whose context is a {0}")]
    NoContext(&'static str),
    /// A tensor cannot be read or made.
    #[error("failed: {0}")]
    Tensor(#[from] TensorError),
    /// The kernel does not cover this dtype.
    #[error("failed: {0}")]
    Dtype(#[from] UnexpectedDataType),
    /// A check in the kernel does not hold.
    #[error("failed: {0}")]
    Expectation(#[from] ExpectError),
    /// A node in one of the op's bodies failed.
    #[error(transparent)]
    InBody(Box<dyn std::error::Error + Send + Sync>),
}

impl From<Stop> for RunError {
    fn from(stop: Stop) -> Self {
        match stop {
            Stop::Unknown => Self::Incomplete,
            Stop::Fault(fault) => Self::Fault(fault),
        }
    }
}

/// What an interpreter offers to kernels.
pub trait Machine {
    /// Runs one of the current node's bodies.
    fn run_body(&mut self, body: BodyIndex, inputs: Vec<Datum>) -> Result<Vec<Datum>, RunError>;

    /// Runs the graph at this position among the module's roots.
    fn run_root(&mut self, root: usize, inputs: Vec<Datum>) -> Result<Vec<Datum>, RunError>;

    /// State that all graphs share by its name, and that lasts from run to run.
    fn resource(&mut self, name: &[u8]) -> &mut Option<Datum>;

    /// What inference found for an input of one of the current node's bodies.
    fn inferred_input(&self, body: BodyIndex, input: usize) -> Option<&Fact>;

    /// What inference found for one of the current node's results. A kernel needs it when its
    /// operands do not settle the type, as for a loop that never runs.
    fn inferred_result(&self, result: usize) -> Option<&Fact>;

    /// A seed that differs from call to call, and repeats from run to run.
    fn next_seed(&mut self) -> u64;

    /// Whatever the embedder gave the interpreter for its own kernels.
    fn context(&self) -> Option<&dyn Any>;

    /// Gives one of the current node's [changed operands](Op::changed_operands) new contents.
    fn change_operand(&mut self, operand: usize, datum: Datum) -> Ran;
}

/// What a kernel reads and writes.
///
/// Giving a result that the node does not have does nothing.
pub struct Run<'a> {
    operands: &'a [Option<&'a Datum>],
    types: &'a [Fact],
    results: Data,
    machine: Option<&'a mut dyn Machine>,
}

impl<'a> Run<'a> {
    /// The number of operands, absent ones included.
    pub fn operand_count(&self) -> usize {
        self.operands.len()
    }

    /// The number of results, absent ones included.
    pub fn result_count(&self) -> usize {
        self.types.len()
    }

    /// An operand of any kind.
    pub fn datum(&self, operand: usize) -> Result<&'a Datum, RunError> {
        self.operands.get(operand).copied().flatten().ok_or(RunError::Incomplete)
    }

    /// The tensor that `source` holds, unless it is absent.
    pub fn optional<'s>(&self, source: impl Into<Source<'s>>) -> Option<&'s Tensor>
    where
        'a: 's,
    {
        match source.into() {
            Source::Absent => None,
            Source::Operand(position) => self.datum(position).ok()?.as_tensor(),
            Source::Fixed(tensor) => Some(tensor),
        }
    }

    /// The tensor that `source` holds.
    pub fn tensor<'s>(&self, source: impl Into<Source<'s>>) -> Result<&'s Tensor, RunError>
    where
        'a: 's,
    {
        self.optional(source).ok_or(RunError::Incomplete)
    }

    /// Every operand, where all are tensors.
    pub fn tensors(&self) -> Result<Vec<&'a Tensor>, RunError> {
        (0..self.operand_count()).map(|position| self.tensor(position)).collect()
    }

    /// Calls `read` with the operands as a type rule sees them, so that rule and kernel can share
    /// the code that works out an op's geometry.
    pub fn with_operands<T>(
        &self,
        read: impl FnOnce(Operands) -> Result<T, Stop>,
    ) -> Result<T, RunError> {
        Ok(with_facts(self.operands, read)?)
    }

    /// The dtype that the type rule gave a result.
    pub fn result_dtype(&self, result: usize) -> Result<DataType, RunError> {
        self.types.get(result).and_then(|fact| fact.ty.dtype()).ok_or(RunError::Incomplete)
    }

    /// The shape that the type rule gave a result.
    pub fn result_shape(&self, result: usize) -> Result<Sizes, RunError> {
        self.types.get(result).and_then(|fact| fact.ty.sizes()).ok_or(RunError::Incomplete)
    }

    /// Gives a result.
    pub fn set(&mut self, result: usize, datum: impl Into<Datum>) -> Ran {
        if let Some(slot) = self.results.get_mut(result) {
            *slot = Some(datum.into());
        }
        Ok(())
    }

    /// Gives a result as its elements, in the shape that the type rule gave it, and cast to its
    /// dtype if they were computed in a wider one.
    pub fn set_elements<T: Scalar>(&mut self, result: usize, elements: Vec<T>) -> Ran {
        if result >= self.result_count() {
            return Ok(());
        }
        let tensor = Tensor::new(self.result_shape(result)?, elements)?;
        self.set(result, tensor.cast(self.result_dtype(result)?)?)
    }

    /// Gives one of the op's [changed operands](Op::changed_operands) new contents, which all later
    /// readers see. A variable keeps them for the next run.
    pub fn change(&mut self, operand: usize, datum: impl Into<Datum>) -> Ran {
        self.machine()?.change_operand(operand, datum.into())
    }

    /// What the embedder gave [the interpreter](crate::interp::Interpreter::with_context) for its
    /// own kernels, such as a device or a worker's rank and region.
    pub fn context<T: Any>(&self) -> Result<&T, RunError> {
        let context = self.machine.as_ref().and_then(|machine| machine.context()?.downcast_ref());
        context.ok_or(RunError::NoContext(type_name::<T>()))
    }

    /// The interpreter, for ops with bodies and random ops. Constant folding offers none.
    pub fn machine(&mut self) -> Result<&mut (dyn Machine + 'a), RunError> {
        self.machine.as_deref_mut().ok_or(RunError::NoKernel)
    }
}

fn with_facts<T>(operands: &[Option<&Datum>], read: impl FnOnce(Operands) -> T) -> T {
    let facts: SmallVec<[Option<Fact>; 4]> =
        operands.iter().map(|operand| operand.map(Datum::fact)).collect();
    let facts: SmallVec<[Option<&Fact>; 4]> = facts.iter().map(Option::as_ref).collect();
    read(Operands::new(&facts))
}

/// The elements of a result of this shape, unless they are more than a kernel may make.
pub(crate) fn computed_count(shape: &[usize]) -> Result<usize, RunError> {
    const MOST_ELEMENTS: usize = 1 << 30;
    let too_many = || format!("a result of shape {shape:?}, past {MOST_ELEMENTS} elements");
    let count = element_count(shape).ok().filter(|&count| count <= MOST_ELEMENTS);
    count.ok_or_else(|| RunError::Unsupported(too_many()))
}

/// An empty tensor costs nothing to make, whatever its other sizes, yet a kernel may step along them.
fn refuse_vast_emptiness(tensor: &Tensor) -> Ran {
    const LONGEST_AXIS: usize = 1 << 24;
    let shape = tensor.shape();
    if tensor.is_empty() && shape.iter().any(|&size| size > LONGEST_AXIS) {
        let what = format!("an empty operand of shape {shape:?}, with an axis past {LONGEST_AXIS}");
        return Err(RunError::Unsupported(what));
    }
    Ok(())
}

/// Runs the kernel of `op`, whose type rule gave `types` for these very operands.
pub fn run_kernel<'a>(
    op: &dyn Op,
    operands: &'a [Option<&'a Datum>],
    types: &'a [Fact],
    machine: Option<&'a mut dyn Machine>,
) -> Result<Data, RunError> {
    let mut cx = Run { operands, types, results: Data::from_elem(None, types.len()), machine };
    op.run(&mut cx)?;
    Ok(cx.results)
}

/// Checks the operands by the type rule of `op`, then runs its kernel.
pub fn evaluate(
    op: &dyn Op,
    operands: &[Option<&Datum>],
    result_count: usize,
    machine: Option<&mut dyn Machine>,
) -> Result<Data, RunError> {
    let types = with_facts(operands, |facts| {
        apply_rule(op, facts, result_count, &mut NoBodies, &mut Vec::new())
    })?;
    operands
        .iter()
        .filter_map(|&operand| operand?.as_tensor())
        .try_for_each(refuse_vast_emptiness)?;
    for shape in types.iter().filter_map(|fact| fact.ty.sizes()) {
        computed_count(&shape)?;
    }
    run_kernel(op, operands, &types, machine.map(|machine| machine as &mut dyn Machine))
}
