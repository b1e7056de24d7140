//! Ops that run bodies.

use crate::attribute::AttributeKind::Body;
use crate::op::Dialect;
use crate::ops::If;

pub(super) fn add(ops: &mut Dialect) {
    ops.add("If", 1.., "cond: bool -> outputs+: any")
        .required("then_branch", Body)
        .required("else_branch", Body)
        .decode(|node| {
            Ok(If { then_branch: node.get("then_branch")?, else_branch: node.get("else_branch")? })
        });
    ops.emits(|op: &If, cx| {
        Some(cx.node("If").with("then_branch", op.then_branch).with("else_branch", op.else_branch))
    });
}
