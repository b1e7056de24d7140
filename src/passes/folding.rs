//! Computing at compile time what depends on no input, without letting the file grow.

use rustc_hash::FxHashSet;
use smallvec::{SmallVec, smallvec};

use crate::ir::{Module, Node, NodeId, Use, Value, ValueId, View};
use crate::op::{Effect, evaluate, holds_nan, overflows_narrow_float};
use crate::ops::{Constant, Identity, Transpose};
use crate::rewrite::{Pass, Patch, Rewrite, Rewriter, Rules};
use crate::tensor::Tensor;
use crate::types::Datum;

/// About what a node takes in a file, and so what folding it may add for free.
const NODE_BYTES: u64 = 128;
/// What all folds that grow a model may add together: this many bytes,
const ALLOWANCE_BYTES: u64 = 32 << 10;
/// and this many thousandths of its weights.
const ALLOWANCE_PER_MILLE: u64 = 20;
/// No fold takes more steps than this, such as multiplications, which lasts some seconds.
const MAX_STEPS: usize = 1 << 32;

pub(super) fn fold_constants() -> Rules {
    Rules::new(
        "fold-constants",
        "Stores each result that is the same in every run, if that takes no more room.",
    )
    .on_any(store_known_results)
    .on_any(fold_without_growth)
}

/// Inference has already worked out constants, and small results that follow from shapes.
fn store_known_results(node: Node, patch: &mut Patch) -> Rewrite {
    if !node.results().flatten().all(|result| result.constant().is_some())
        || !is_worth_folding(node)
    {
        return None;
    }
    store(node, node.results().map(|result| result?.constant().cloned()), patch)
}

fn fold_without_growth(node: Node, patch: &mut Patch) -> Rewrite {
    if !reads_only_constants(node) || !is_worth_folding(node) {
        return None;
    }
    patch.require(
        is_foldable(node),
        "the node means more than its result, varies by runtime, or costs too much",
    )?;
    let freed = node
        .operands()
        .flatten()
        .filter(|operand| operand.only_user().is_some())
        .filter_map(bytes_of)
        .sum::<u64>();
    // A size that depends on the data is known only once the kernel has run.
    let fits = |bytes: u64| bytes <= freed + NODE_BYTES;
    patch.require(
        result_bytes(node).is_none_or(fits),
        "the result takes more room than the operands",
    )?;
    let results = compute(node, patch)?;
    patch.require(
        fits(results.iter().flatten().map(|tensor| tensor.byte_len() as u64).sum()),
        "the result takes more room than the operands",
    )?;
    store(node, results, patch)
}

fn reads_only_constants(node: Node) -> bool {
    node.operands().flatten().all(|operand| operand.constant().is_some())
}

fn is_worth_folding(node: Node) -> bool {
    node.effect() == Effect::Pure
        && node.results().flatten().any(Value::is_used)
        && node.view::<Identity>().is_none()
}

fn is_foldable(node: Node) -> bool {
    let Some(op) = node.op().filter(|op| op.may_fold() && node.bodies().len() == 0) else {
        return false;
    };
    op.steps(&node.typed()).is_some_and(|steps| steps <= MAX_STEPS)
}

fn bytes_of(value: Value) -> Option<u64> {
    value.ty().byte_count().or_else(|| Some(value.constant()?.byte_len() as u64))
}

/// A string's size is not known beforehand, so it counts as a node's.
fn result_bytes(node: Node) -> Option<u64> {
    let estimate = |result: Value| {
        bytes_of(result)
            .or_else(|| Some((result.ty().element_count()? as u64).saturating_mul(NODE_BYTES)))
    };
    let is_enormous = |result: Value| result.ty().sizes().is_some().then_some(u64::MAX);
    node.results().flatten().try_fold(0u64, |sum, result| {
        Some(sum.saturating_add(estimate(result).or_else(|| is_enormous(result))?))
    })
}

fn compute(node: Node, patch: &mut Patch) -> Option<SmallVec<[Option<Tensor>; 1]>> {
    let swaps_axes = |transpose: &View<Transpose>| {
        transpose.permutation.as_ref().is_none_or(|order| order.axes() == [1, 0])
    };
    let matrix = node.view().filter(swaps_axes).and_then(|transpose| transpose.input().constant());
    if let Some(transposed) = matrix.and_then(Tensor::deferred_transpose) {
        return Some(smallvec![Some(transposed)]);
    }
    let operands: SmallVec<[Option<Datum>; 4]> =
        node.operands().map(|operand| Some(operand?.constant()?.clone().into())).collect();
    let operands: SmallVec<[_; 4]> = operands.iter().map(Option::as_ref).collect();
    let only_moves = node.reshaped_operand().is_some() || node.view::<Transpose>().is_some();
    patch
        .require(only_moves || !holds_nan(&operands), "runtimes differ in what they make of NaN")?;
    match evaluate(node.op()?, &operands, node.results().len(), None) {
        Ok(results) if overflows_narrow_float(&operands, &results) => {
            patch.refuse("a 16-bit float overflows, which a runtime may not let it")
        }
        Ok(results) => {
            Some(results.iter().map(|result| result.as_ref()?.as_tensor().cloned()).collect())
        }
        Err(error) => patch.refuse(format!("the op {error}")),
    }
}

fn store(
    node: Node,
    tensors: impl IntoIterator<Item = Option<Tensor>>,
    patch: &mut Patch,
) -> Rewrite {
    for (result, tensor) in node.results().zip(tensors) {
        let Some(result) = result.filter(|result| result.is_used()) else { continue };
        // In a body, a Constant node is the simplest way to give a constant as an output.
        if result.is_output() && node.graph().owner().is_some() && node.view::<Constant>().is_some()
        {
            return None;
        }
        let constant = patch.constant_like(tensor?, result.ty());
        patch.replace(result).with(constant)?;
    }
    Some(())
}

/// Folds what grows the model, such as masks and position tables.
///
/// It folds all such nodes or none. Spending the allowance on only some would let a second run
/// spend it again on the rest.
#[derive(Default)]
pub(super) struct FoldGrowing {
    has_run: bool,
}

impl Pass for FoldGrowing {
    fn name(&self) -> &'static str {
        "fold-growing-constants"
    }

    fn summary(&self) -> &'static str {
        "Folds results that are larger than their operands, if together they add at most 2% to the weights."
    }

    fn run(&mut self, rewriter: &mut Rewriter) {
        if std::mem::replace(&mut self.has_run, true) {
            return;
        }
        let allowance =
            ALLOWANCE_BYTES + rewriter.module().stored_bytes() / 1000 * ALLOWANCE_PER_MILLE;
        let nodes = constant_nodes(rewriter.module(), allowance / 2);
        let fits = growth(rewriter.module(), &nodes) <= allowance;
        for node in nodes {
            rewriter.attempt("fold_growing", node, |node, patch| {
                patch.require(fits, "together, such folds would grow the model too much")?;
                reads_only_constants(node).then_some(())?;
                store(node, compute(node, patch)?, patch)
            });
        }
    }

    fn reset(&mut self) {
        self.has_run = false;
    }
}

/// The nodes that depend on no input and give at most `limit` bytes, each after those it reads.
fn constant_nodes(module: &Module, limit: u64) -> Vec<NodeId> {
    let (mut nodes, mut computable) = (Vec::new(), FxHashSet::<ValueId>::default());
    for node in
        module.roots().flat_map(|root| root.with_stored_nested()).flat_map(|graph| graph.nodes())
    {
        let is_computable =
            |operand: Value| operand.constant().is_some() || computable.contains(&operand.id());
        if node.operands().flatten().all(is_computable)
            && is_worth_folding(node)
            && is_foldable(node)
            && result_bytes(node).is_some_and(|bytes| bytes <= limit)
        {
            computable.extend(node.results().flatten().map(Value::id));
            nodes.push(node.id());
        }
    }
    nodes
}

/// The bytes that folding all of `nodes` would add.
fn growth(module: &Module, nodes: &[NodeId]) -> u64 {
    let folded: FxHashSet<NodeId> = nodes.iter().copied().collect();
    let stays = |value: &Value| {
        value
            .uses()
            .any(|found| !matches!(found, Use::Operand(user, _) if folded.contains(&user.id())))
    };
    let nodes = || nodes.iter().map(|&node| module.node(node));
    let added: u64 =
        nodes().flat_map(|node| node.results().flatten()).filter(stays).filter_map(bytes_of).sum();
    let read: FxHashSet<ValueId> = nodes()
        .flat_map(|node| node.operands().flatten())
        .filter(|operand| operand.is_stored())
        .map(Value::id)
        .collect();
    let freed: u64 = read
        .into_iter()
        .map(|id| module.value(id))
        .filter(|value| !stays(value))
        .filter_map(bytes_of)
        .sum();
    added.saturating_sub(freed + NODE_BYTES * folded.len() as u64)
}
