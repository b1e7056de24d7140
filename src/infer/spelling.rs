//! Finding a valid node that stands for an op.

use std::sync::Arc;

use smallvec::SmallVec;

use super::{Outcome, Site};
use crate::diag::Fault;
use crate::fault;
use crate::ir::{Import, OpName};
use crate::op::{Argument, Draft, Emit, Facts, NoBodies, Op, Operands, Registry};
use crate::types::{Fact, Type};

/// Every node that an imported dialect proposes for `op`, valid or not.
pub(crate) fn drafts(
    registry: &Registry,
    imports: &[Import],
    op: &dyn Op,
    operands: Operands,
    result_count: usize,
) -> SmallVec<[(OpName, Draft); 1]> {
    let mut found = SmallVec::new();
    for import in imports {
        let Some(dialect) = registry.dialect(&import.domain) else { continue };
        for mut draft in
            dialect.drafts(op, &Emit { version: import.version, result_count, operands })
        {
            let present = draft.operands.iter().rposition(|operand| *operand != Argument::Absent);
            draft.operands.truncate(present.map_or(0, |last| last + 1));
            found.push((OpName::new(dialect.domain(), draft.name), draft));
        }
    }
    found
}

impl Site<'_> {
    /// The op and the results' facts of a node without bodies, unless there is anything to report.
    pub fn infer_strictly(
        &self,
        registry: &Registry,
        imports: &[Import],
    ) -> Result<(Arc<dyn Op>, Facts), Fault> {
        let mut faults = Vec::new();
        match (self.infer(registry, imports, &mut NoBodies, &mut faults), faults.pop()) {
            (_, Some(fault)) => Err(fault),
            (Outcome::Known(op, facts), None) => Ok((op, facts)),
            (_, None) => Err(fault!(UnknownOp, "has no rule in this opset")),
        }
    }
}

/// The type of a constant with the quantization of `like`, if that has any.
pub(crate) fn quantized_like(fact: &Fact, like: &Type) -> Option<Type> {
    like.quantization()?;
    Some(super::with_declared_quantization(fact.ty.clone().into(), Some(like)).ty)
}
