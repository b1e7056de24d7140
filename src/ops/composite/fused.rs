//! An op that ends in an activation.

use std::sync::Arc;

use crate::dim::Dim;
use crate::op::{Infer, Inferred, Memory, Op, Param, Ran, Run, RunError, Typed, evaluate};
use crate::ops::{Clip, Unary};
use crate::tensor::Tensor;
use crate::types::Datum;

/// What an op does to its result before it gives it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Activation {
    /// Nothing.
    #[default]
    None,
    /// Raises it to 0.
    Relu,
    /// Keeps it between -1 and 1.
    Relu1,
    /// Keeps it between 0 and 6.
    Relu6,
    /// One that some kernels apply, and others pass over.
    Other,
}

impl Activation {
    /// The lowest and the highest result, unless it does more than limit them.
    pub fn bounds(self) -> Option<(f32, f32)> {
        match self {
            Self::None => Some((f32::NEG_INFINITY, f32::INFINITY)),
            Self::Relu => Some((0.0, f32::INFINITY)),
            Self::Relu1 => Some((-1.0, 1.0)),
            Self::Relu6 => Some((0.0, 6.0)),
            Self::Other => None,
        }
    }

    pub(crate) fn bounds_to_run(self) -> Result<(f32, f32), RunError> {
        self.bounds().ok_or_else(|| RunError::Unsupported("its fused activation".into()))
    }

    /// The activation that does what `op` does, if there is one.
    pub fn of(op: &dyn Op) -> Option<Self> {
        if op.downcast() == Some(&Unary::Relu) {
            return Some(Self::Relu);
        }
        let bounds = op.downcast::<Clip>()?.fixed_bounds()?;
        [Self::Relu, Self::Relu1, Self::Relu6].into_iter().find(|own| own.bounds() == Some(bounds))
    }
}

impl Clip {
    /// Keeps elements between two numbers, of which an infinite one sets no limit.
    pub fn between(min: f32, max: f32) -> Self {
        let bound = |bound: f32| match bound.is_finite() {
            true => Param::Fixed(Tensor::scalar(bound)),
            false => Param::Absent,
        };
        Self { min: bound(min), max: bound(max) }
    }

    /// The two bounds, unless one is an operand.
    pub fn fixed_bounds(&self) -> Option<(f32, f32)> {
        let bound = |param: &Param, open: f32| match param {
            Param::Absent => Some(open),
            Param::Fixed(tensor) => Some(*tensor.to_floats().ok()?.first()? as f32),
            Param::Operand(_) => None,
        };
        bound(&self.min, f32::NEG_INFINITY).zip(bound(&self.max, f32::INFINITY))
    }
}

/// Applies an activation to the result of another op. Rules that look for that op do not see it.
#[derive(Clone, Debug)]
pub struct Fused {
    /// The op.
    pub core: Arc<dyn Op>,
    /// What follows it.
    pub activation: Activation,
}

/// Applies the rule of an op whose elements are then changed, and so are not known.
pub(crate) fn infer_types_only(core: &dyn Op, cx: &mut Infer) -> Inferred {
    let outcome = core.infer(cx);
    for result in 0..cx.result_count() {
        cx.set(result, cx.result(result)?.ty.clone())?;
    }
    outcome
}

/// The first result of `op` for these operands.
pub(crate) fn run_on(
    op: &dyn Op,
    operands: impl IntoIterator<Item = Option<Tensor>>,
) -> Result<Tensor, RunError> {
    let data: Vec<Option<Datum>> =
        operands.into_iter().map(|tensor| Some(tensor?.into())).collect();
    let results = evaluate(op, &data.iter().map(Option::as_ref).collect::<Vec<_>>(), 1, None)?;
    results[0].as_ref().and_then(Datum::as_tensor).cloned().ok_or(RunError::Incomplete)
}

impl Op for Fused {
    fn infer(&self, cx: &mut Infer) -> Inferred {
        infer_types_only(&*self.core, cx)
    }

    fn run(&self, cx: &mut Run) -> Ran {
        let (min, max) = self.activation.bounds_to_run()?;
        let operands = (0..cx.operand_count()).map(|position| cx.optional(position).cloned());
        let result = run_on(&*self.core, operands)?;
        cx.set(0, run_on(&Clip::between(min, max), [Some(result)])?)
    }

    fn may_fold(&self) -> bool {
        self.core.may_fold()
    }

    fn memory(&self, node: &Typed) -> Memory {
        self.core.memory(node).with_changed_elements()
    }

    fn multiplications(&self, node: &Typed) -> Option<Dim> {
        self.core.multiplications(node)
    }

    fn core(&self) -> Option<&dyn Op> {
        Some(&*self.core)
    }

    fn around(&self, core: Arc<dyn Op>) -> Option<Arc<dyn Op>> {
        Some(Arc::new(Self { core, ..*self }))
    }
}
