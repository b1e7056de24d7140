//! Dropping nodes that give what they are given.

use super::matching::{either_way, is_all, pair, uniform};
use super::sensitivity::is_divided_by;
use crate::dim::Dim;
use crate::ir::{Node, Value, View};
use crate::ops::{
    AxisSlice, Binary, Cast, Concat, ConstantOfShape, Dropout, Expand, Gather, Identity, Pad,
    Recurrent, Slice, Split, Tile, Transpose, Unary, Where,
};
use crate::rewrite::{Patch, Rewrite, Rules};

pub(super) fn identities() -> Rules {
    Rules::new("identities", "Drops nodes whose result is their operand.")
        .on(drop_identity)
        .on(drop_dropout)
        .on(drop_same_cast)
        .on(drop_neutral_operand)
        .on(drop_repeated_unary)
        .on(drop_decided_where)
        .on(drop_empty_parts)
        .on(drop_zero_state)
        .on_any(drop_unmoved)
}

/// Replaces the first result of `node` by `source`, if broadcasting does not tell them apart.
fn pass_through(node: Node, source: Value, patch: &mut Patch) -> Rewrite {
    let result = node.result(0)?;
    patch.require(result.ty().has_shape_of(source.ty()), "the node may broadcast its operand")?;
    patch.replace(result).with(source)
}

fn drop_identity(identity: View<Identity>, patch: &mut Patch) -> Rewrite {
    patch.replace(identity.result()).with(identity.input())
}

fn drop_dropout(dropout: View<Dropout>, patch: &mut Patch) -> Rewrite {
    patch.require(dropout.is_inference(), "the node may be training")?;
    patch.require(!dropout.node.result(1).is_some_and(Value::is_used), "the mask is read")?;
    patch.replace(dropout.result()).with(dropout.input())
}

/// A cast to a float8 saturates even what already has that dtype.
fn drop_same_cast(cast: View<Cast>, patch: &mut Patch) -> Rewrite {
    (cast.input().dtype()? == cast.to && !(cast.to.is_float() && cast.to.bits() <= Some(8)))
        .then_some(())?;
    patch.replace(cast.result()).with(cast.input())
}

/// `x + 0`, `x * 1` and their like.
fn drop_neutral_operand(binary: View<Binary>, patch: &mut Patch) -> Rewrite {
    let neutral = match *binary {
        Binary::Min | Binary::Max | Binary::Sum | Binary::Mean
            if binary.node.operands().len() == 1 =>
        {
            return patch.replace(binary.result()).with(binary.input());
        }
        Binary::Add | Binary::Sub | Binary::Or | Binary::Xor => 0.0,
        Binary::Mul | Binary::Div | Binary::Pow | Binary::And => 1.0,
        _ => return None,
    };
    let [left, right] = pair(binary.node, *binary)?;
    let with_neutral = |x, constant| is_all(constant, neutral).then_some((x, constant));
    let (x, constant) = if binary.is_commutative() {
        either_way([left, right], with_neutral)
    } else {
        with_neutral(left, right)
    }?;
    let adds_plus_zero = match *binary {
        Binary::Add => uniform(constant)?.is_sign_positive(),
        Binary::Sub => uniform(constant)?.is_sign_negative(),
        _ => false,
    };
    patch.require(
        !(adds_plus_zero && x.dtype()?.is_float() && is_divided_by(binary.result())),
        "adding 0 turns -0 into 0, and the sum is divided by",
    )?;
    pass_through(binary.node, x, patch)
}

fn drop_repeated_unary(outer: View<Unary>, patch: &mut Patch) -> Rewrite {
    let inner = outer.input().producer::<Unary>().filter(|inner| inner.op == outer.op)?;
    match *outer {
        Unary::Neg | Unary::Not | Unary::BitwiseNot => {
            patch.replace(outer.result()).with(inner.input())
        }
        Unary::Abs | Unary::Relu | Unary::Floor | Unary::Ceil | Unary::Round | Unary::Sign => {
            patch.replace(outer.result()).with(inner.result())
        }
        _ => None,
    }
}

fn drop_decided_where(select: View<Where>, patch: &mut Patch) -> Rewrite {
    let position = if select.operand(1) == select.operand(2) || uniform(select.input())? != 0.0 {
        1
    } else {
        2
    };
    pass_through(select.node, select.operand(position), patch)
}

fn drop_empty_parts(concat: View<Concat>, patch: &mut Patch) -> Rewrite {
    let axis = concat.node.typed().operands().axis(0, concat.axis).ok()?;
    let is_empty = |part: &Value| part.shape().is_some_and(|shape| shape[axis] == 0);
    let parts: Vec<Value> =
        concat.node.operands().flatten().filter(|part| !is_empty(part)).collect();
    match parts[..] {
        [] => None,
        [only] => patch.replace(concat.result()).with(only),
        _ if parts.len() == concat.node.operands().len() => None,
        _ => {
            let shorter = patch.emit(*concat.op, parts)?;
            patch.replace(concat.result()).with(shorter)
        }
    }
}

/// A node that moves no element, and gives the shape that it is given.
fn drop_unmoved(node: Node, patch: &mut Patch) -> Rewrite {
    let (operand, result) = (node.operand(0)?, node.result(0)?);
    let stays_in_place = node
        .view::<Transpose>()
        .and_then(|transpose| Some(transpose.permutation.as_ref()?.is_identity()));
    if stays_in_place != Some(true) && (operand.shape()? != result.shape()? || !moves_nothing(node))
    {
        return None;
    }
    patch.replace(result).with(operand)
}

/// For a node whose result has its operand's shape.
fn moves_nothing(node: Node) -> bool {
    if let Some(slice) = node.view::<Slice>() {
        let is_forward =
            |axis: &AxisSlice| Dim::ZERO.prove_lt(&axis.step).holds() || axis.length == 1;
        return slice
            .resolve(&node.typed().operands())
            .is_ok_and(|axes| axes.iter().all(is_forward));
    }
    if let Some(pad) = node.view::<Pad>() {
        return pad
            .resolve(&node.typed().operands())
            .is_ok_and(|axes| axes.iter().all(|(before, after)| *before == 0 && *after == 0));
    }
    let is_whole_split = node.view::<Split>().is_some() && node.results().len() == 1;
    is_whole_split
        || node.view::<Expand>().is_some()
        || node.view::<Tile>().is_some()
        || node.view::<Identity>().is_none() && node.reshaped_operand().is_some()
}

/// A recurrent layer starts from zeros unless it is told otherwise.
fn drop_zero_state(layer: View<Recurrent>, patch: &mut Patch) -> Rewrite {
    const INITIAL_STATES: [usize; 2] = [5, 6];
    let is_needless = |position: usize| {
        INITIAL_STATES.contains(&position) && layer.node.operand(position).is_some_and(is_zeros)
    };
    INITIAL_STATES.into_iter().any(is_needless).then_some(())?;
    let operands = layer
        .node
        .operands()
        .enumerate()
        .map(|(position, operand)| operand.filter(|_| !is_needless(position)).map(Value::id));
    let mut operands: Vec<_> = operands.collect();
    while operands.pop_if(|last| last.is_none()).is_some() {}
    let simpler = patch.copy(layer.node, operands)?;
    patch.replace_results(layer.node, simpler)
}

/// Whether `value` is zeros of some shape, which may be computed.
fn is_zeros(value: Value) -> bool {
    const MAX_MOVES: usize = 6;
    let moves = |node: &Node| {
        let is_part = node.view::<Slice>().is_some()
            || node.view::<Split>().is_some()
            || node.view::<Gather>().is_some();
        is_part
            || node.view::<Expand>().is_some()
            || node.view::<Tile>().is_some()
            || node.reshaped_operand().is_some()
    };
    let source = std::iter::successors(Some(value), |value| value.node().filter(moves)?.operand(0))
        .take(MAX_MOVES)
        .last()
        .unwrap_or(value);
    is_all(source, 0.0)
        || source
            .producer::<ConstantOfShape>()
            .is_some_and(|filled| filled.value.to_floats().is_ok_and(|fill| fill == [0.0]))
}
