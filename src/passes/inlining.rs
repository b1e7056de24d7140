//! Replacing a call by the nodes of its function.

use crate::ir::{Graph, Import, Value, View};
use crate::ops::Call;
use crate::rewrite::{Patch, Rewrite, Rules};

pub(super) fn inline_functions() -> Rules {
    Rules::new("inline-functions", "Replaces each call by the nodes of its function.")
        .on(inline_call)
}

fn inline_call(call: View<Call>, patch: &mut Patch) -> Rewrite {
    let body = call.node.expansion()?;
    patch.require(
        means_the_same_in(body, call.node.graph()),
        "the function imports another opset than its caller",
    )?;
    patch.inline(body, call.node.operands().flatten().map(Value::id).collect())
}

/// Whether each node of `body` would be spelled the same under the imports of `caller`.
fn means_the_same_in(body: Graph, caller: Graph) -> bool {
    let registry = crate::dialect::registry_of(body.module());
    let version = |imports: &[Import], domain: &str| {
        imports.iter().rfind(|import| import.domain == domain).map(|import| import.version)
    };
    let mut nodes = body.with_stored_nested().into_iter().flat_map(Graph::nodes);
    nodes.all(|node| {
        let name = node.op_name();
        let (inner, outer) =
            (version(body.imports(), &name.domain), version(caller.imports(), &name.domain));
        let signature = |version| {
            Some(std::ptr::from_ref(
                registry.dialect(&name.domain)?.signature(&name.name, version?)?,
            ))
        };
        // A later version of one signature only ever allows more.
        inner == outer
            || node.expansion().is_some() && outer.is_some()
            || inner < outer && signature(inner).is_some() && signature(inner) == signature(outer)
    })
}
