//! Learning from a model's own nodes that two input sizes must be equal.
//!
//! A decoder names the length of its mask apart from `past + sequence`, yet a product of the two
//! fails unless they agree. A rewrite need only be right for runs that succeed, so it may assume so.

use crate::dim::{Dim, Symbol};
use crate::ir::{Graph, Node};
use crate::ops::MatMul;
use crate::types::Fact;

/// An input's named dim, and what it equals in every run that succeeds.
pub(super) type Equality = (Symbol, Dim);

pub(super) fn find(graph: Graph) -> Option<Equality> {
    let mut needed = None;
    let mut candidates = graph.nodes().filter_map(|node| Some((node, required_by(node)?)));
    // A runtime may skip a node that no output needs.
    candidates
        .find(|(node, _)| needed.get_or_insert_with(|| graph.needed_nodes()).contains(&node.id()))
        .map(|(_, equality)| equality)
}

/// `fact` with each solved symbol replaced.
pub(super) fn apply(equalities: &[Equality], fact: Fact) -> Fact {
    equalities.iter().fold(fact, |fact, (solved, size)| {
        fact.ty
            .map_dims(&mut |_, dim| {
                dim.substitute(&|symbol| (symbol == solved).then(|| size.clone()))
            })
            .into()
    })
}

fn required_by(node: Node) -> Option<Equality> {
    let product = node.view::<MatMul>()?;
    let (left, right) =
        (product.operand(0).shape()?.last()?, product.operand(1).shape()?.iter().nth_back(1)?);
    let solve = |lone: &Dim, other: &Dim| {
        let symbol = lone.as_symbol().filter(|symbol| matches!(symbol, Symbol::Named(_)))?;
        let is_expression = other.as_int().is_none() && !other.is_unknown() && !other.has_fresh();
        (is_expression && !other.symbols().contains(&symbol))
            .then(|| (symbol.clone(), other.clone()))
    };
    solve(left, right).or_else(|| solve(right, left))
}
