//! The trait that every op implements.

use std::any::Any;
use std::fmt::Debug;
use std::sync::Arc;

use smallvec::{SmallVec, smallvec};

use super::{Cut, Infer, Inferred, Operands, Piece, Ran, Run, RunError};
use crate::dim::Dim;
use crate::types::Fact;

/// A fact for each result of a node.
pub type Facts = SmallVec<[Fact; 1]>;

/// What an op means, in whichever dialect it is spelled.
pub trait Op: Any + Debug + Send + Sync {
    /// The type rule: checks the operands, and states what it can about the results.
    ///
    /// Each result starts as a tensor of the first operand's dtype and unknown shape. A rule sets
    /// any other dtype first, because `?` ends it as soon as something it needs is unknown.
    fn infer(&self, cx: &mut Infer) -> Inferred;

    /// The kernel. The type rule has accepted these very operands, so it need not check them again.
    fn run(&self, _cx: &mut Run) -> Ran {
        Err(RunError::NoKernel)
    }

    /// What running the op does besides giving results.
    fn effect(&self) -> Effect {
        Effect::Pure
    }

    /// The operands that the op changes where they lie, with [`Run::change`]. Each should be a
    /// variable, since only the readers of a variable keep their order among its writers.
    fn changed_operands(&self) -> &[usize] {
        &[]
    }

    /// Whether constant operands let the kernel's result stand for the node. An op says no when
    /// its node means more than its result, or when runtimes disagree about that result.
    fn may_fold(&self) -> bool {
        true
    }

    /// Which bytes the results could share with the operands. A target decides whether they do.
    fn memory(&self, _node: &Typed) -> Memory {
        Memory::Fresh
    }

    /// Whether the first result has as many elements as the first operand, even where their types
    /// do not show it.
    fn keeps_count(&self) -> bool {
        false
    }

    /// The multiplications in the op's matrix products and convolutions, if they are known.
    fn multiplications(&self, _node: &Typed) -> Option<Dim> {
        Some(Dim::ZERO)
    }

    /// About how many steps the kernel takes, where that can be many for each element that it reads
    /// or writes. Folding leaves alone a node that takes too many, or an unknown number.
    fn steps(&self, node: &Typed) -> Option<usize> {
        match self.core() {
            Some(core) => core.steps(node),
            None => self.multiplications(node)?.as_usize(),
        }
    }

    /// The op that this one wraps with an activation or with quantized arithmetic. The two have the
    /// same operands and shapes, and each element of a result depends on the same elements.
    fn core(&self) -> Option<&dyn Op> {
        None
    }

    /// The same wrapper around another [`core`](Self::core).
    fn around(&self, _core: Arc<dyn Op>) -> Option<Arc<dyn Op>> {
        None
    }

    /// How to compute a region of a result from regions of the operands, whose sizes are all
    /// numbers. `None` if the op can only run whole.
    fn piece(&self, _cut: &Cut) -> Option<Piece> {
        None
    }
}

impl dyn Op {
    /// The op as a `T`, if it is one.
    pub fn downcast<T: Op>(&self) -> Option<&T> {
        (self as &dyn Any).downcast_ref()
    }

    /// The op without its wrapper, if it has one.
    pub fn unwrapped(&self) -> &dyn Op {
        self.core().unwrap_or(self)
    }

    /// `core`, in this op's wrapper if it has one.
    pub fn rewrapped(&self, core: Arc<dyn Op>) -> Arc<dyn Op> {
        self.around(core.clone()).unwrap_or(core)
    }

    pub(crate) fn kind(&self) -> std::any::TypeId {
        (self as &dyn Any).type_id()
    }
}

/// What running a node does besides giving results, from the least to the most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Effect {
    /// Nothing. The node may be merged, folded, duplicated or dropped.
    Pure,
    /// It draws random numbers. The node may only be dropped.
    Random,
    /// Anything. The node stays, in its order among others like it.
    Effectful,
}

/// How a node's results can share bytes with its operands.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Memory {
    /// They cannot.
    Fresh,
    /// Result `i` is the run of the first operand that starts at the `i`th of these elements.
    Views(SmallVec<[usize; 2]>),
    /// Operand `i` lies whole in the first result, from the `i`th of these elements.
    Embeds(SmallVec<[usize; 2]>),
    /// The first result can overwrite any operand with as many elements, no narrower than its own.
    OverwritesAny,
    /// The first result can overwrite the first operand, on the same terms.
    OverwritesFirst,
}

impl Memory {
    /// The first result is the first operand, from element `start` on.
    pub fn view_from(start: usize) -> Self {
        Self::Views(smallvec![start])
    }

    /// What is left of this for an op that also changes each element on the way.
    pub(crate) fn with_changed_elements(self) -> Self {
        match self {
            Self::Views(_) | Self::Embeds(_) => Self::Fresh,
            overwrites => overwrites,
        }
    }
}

/// A node after inference: the facts of its operands and results.
pub struct Typed<'a> {
    operands: SmallVec<[Option<&'a Fact>; 4]>,
    results: SmallVec<[Option<&'a Fact>; 2]>,
}

impl<'a> Typed<'a> {
    /// `None` stands for an absent operand or result.
    pub fn new(
        operands: impl IntoIterator<Item = Option<&'a Fact>>,
        results: impl IntoIterator<Item = Option<&'a Fact>>,
    ) -> Self {
        Self { operands: operands.into_iter().collect(), results: results.into_iter().collect() }
    }

    /// The operands, with the accessors that a type rule has.
    pub fn operands(&self) -> Operands<'_> {
        Operands::new(&self.operands)
    }

    /// The number of results, absent ones included.
    pub fn result_count(&self) -> usize {
        self.results.len()
    }

    /// The fact of a result that is present.
    pub fn result(&self, index: usize) -> Option<&'a Fact> {
        *self.results.get(index)?
    }

    /// The elements of the first result, times `factor`.
    pub(crate) fn steps_per_element(&self, factor: usize) -> Option<usize> {
        self.result(0)?.ty.element_count()?.checked_mul(factor)
    }

    /// A result's dims, if its rank is known.
    pub fn result_shape(&self, index: usize) -> Option<&'a [Dim]> {
        self.result(index)?.ty.shape()
    }
}
