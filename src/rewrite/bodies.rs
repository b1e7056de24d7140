//! Patches to nodes that have bodies, which are moved rather than copied.

use super::{Patch, Rewrite, is_available};
use crate::attribute::Attributes;
use crate::ir::{Graph, Node, Value, ValueId};

impl Patch<'_> {
    /// Replaces the node that owns `body` by the body's nodes, with `inputs` for its inputs.
    pub fn inline(&mut self, body: Graph, inputs: Vec<ValueId>) -> Rewrite {
        let owner = body.owner()?;
        self.require(body.locals().all(Value::is_stored), "the body holds state")?;
        let outside = |output: Value| {
            body.inputs().position(|input| input == output).map_or(output.id(), |at| inputs[at])
        };
        let outputs: Vec<ValueId> = body.outputs().map(outside).collect();
        self.staged.inlined = Some((body.id(), inputs));
        owner
            .results()
            .zip(outputs)
            .try_for_each(|(old, new)| old.map_or(Some(()), |old| self.replace(old).with(new)))
    }

    /// Moves the nodes of `body`, which has no inputs, to the start of `target`. Within `target`,
    /// the body's outputs then stand for the results of the node that owned it.
    pub fn prepend(&mut self, body: Graph, target: Graph) -> Rewrite {
        self.require(
            body.inputs().len() == 0 && body.locals().all(Value::is_stored),
            "the body has inputs or state",
        )?;
        self.staged.prepended.push((body.id(), target.id()));
        self.remove(body.owner()?)
    }

    /// Gives `node` other operands and attributes, with which it must compute the same.
    pub fn rewire(&mut self, node: Node, operands: &[Value], attributes: Attributes) -> Rewrite {
        self.require(
            operands.iter().all(|&operand| is_available(operand, node)),
            "an operand is computed later",
        )?;
        self.staged.rewired = Some((
            node.id(),
            operands.iter().map(|operand| Some(operand.id())).collect(),
            attributes,
        ));
        Some(())
    }
}
