//! Ops whose result types come from the file.

use std::fmt;
use std::sync::Arc;

use crate::dim::Dim;
use crate::op::{Decode, Effect, Infer, Inferred, Op, Operands, Ran, Run, Stop, Typed};
use crate::types::Type;

/// An op with no rule and no kernel, whose results are as its node declares them.
#[derive(Clone, Debug)]
pub struct Declared {
    results: Vec<Type>,
}

impl Declared {
    /// The op of `node`.
    pub fn of(node: &Decode) -> Self {
        let number = |dim: &Dim| dim.as_usize().map_or(Dim::UNKNOWN, Dim::from);
        let declared = |result| node.declared_result(result).unwrap_or(&Type::Unknown);
        let results = (0..node.result_count()).map(declared);
        Self { results: results.map(|ty| ty.map_dims(&mut |_, dim| number(dim))).collect() }
    }
}

impl Op for Declared {
    fn infer(&self, cx: &mut Infer) -> Inferred {
        self.results.iter().enumerate().try_for_each(|(result, ty)| cx.set(result, ty.clone()))
    }

    fn effect(&self) -> Effect {
        Effect::Effectful
    }

    fn multiplications(&self, _: &Typed) -> Option<Dim> {
        None
    }
}

type Settle = dyn Fn(&Operands) -> Result<Arc<dyn Op>, Stop> + Send + Sync;

/// A pure op whose settings are in operands that may be known only when it runs. Until they are,
/// its results are as declared.
pub struct Deferred {
    /// Gives the op that the operands make of it.
    pub settle: Box<Settle>,
    /// What the node says of its results.
    pub declared: Declared,
}

impl fmt::Debug for Deferred {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Deferred").field(&self.declared).finish()
    }
}

impl Op for Deferred {
    fn infer(&self, cx: &mut Infer) -> Inferred {
        match (self.settle)(cx) {
            Err(Stop::Unknown) => self.declared.infer(cx),
            settled => settled?.infer(cx),
        }
    }

    fn run(&self, cx: &mut Run) -> Ran {
        cx.with_operands(|operands| (self.settle)(&operands))?.run(cx)
    }
}
