//! Ops that combine the elements along axes.

use std::sync::Arc;

use itertools::Itertools;

use super::define::{computed, define, dtype_option, index_list, moved, settled, single, spell};
use crate::dtype::DataType;
use crate::op::{Dialect, Param};
use crate::ops::{
    ArgExtreme, Arithmetic, Binary, Cast, Clip, Cumulative, CumulativeKind, Identity,
    LocalResponseNorm, Recipe, Reduce, ReduceKind, TopK, Unary,
};

const NUMBERS: &str = "input: N, axes: I -> output: N";
const TRUTHS: &str = "input: bool, axes: I -> output: bool";

const REDUCTIONS: [(&str, &str, ReduceKind, Arithmetic); 7] = [
    ("MEAN", NUMBERS, ReduceKind::Mean, Arithmetic::Total(true)),
    ("SUM", NUMBERS, ReduceKind::Sum, Arithmetic::Total(false)),
    ("REDUCE_PROD", NUMBERS, ReduceKind::Prod, Arithmetic::Unknown),
    ("REDUCE_MAX", NUMBERS, ReduceKind::Max, Arithmetic::Stored),
    ("REDUCE_MIN", NUMBERS, ReduceKind::Min, Arithmetic::Stored),
    ("REDUCE_ANY", TRUTHS, ReduceKind::Max, Arithmetic::Unknown),
    ("REDUCE_ALL", TRUTHS, ReduceKind::Min, Arithmetic::Unknown),
];

/// The least norm that a vector is divided by.
const LEAST_NORM: f32 = 1e-6;

pub(super) fn add(ops: &mut Dialect) {
    for (name, ports, kind, arithmetic) in REDUCTIONS {
        define(ops, name, ports, move |node| {
            let keep_dims = node.get("keep_dims")?;
            let core = settled(node, move |operands| {
                // An axis may be named twice.
                let axes = operands.ints(1)?.into_iter().map(|axis| operands.axis(0, axis));
                let axes = Param::sizes(axes.collect::<Result<Vec<_>, _>>()?.into_iter().unique());
                Ok(Arc::new(Reduce { kind, axes, keep_dims, noop_when_empty: true }))
            });
            computed(node, core?, arithmetic)
        });
    }
    spell(ops, |op: &Reduce, cx| {
        let (name, ..) = REDUCTIONS.into_iter().find(|entry| entry.2 == op.kind)?;
        let axes = op.resolve(cx).ok()?.into_iter().map(|axis| axis as i64).collect_vec();
        let draft = cx.node_with_first(name, 1).operand(&index_list(&axes)?);
        Some(draft.with_unless("keep_dims", op.keep_dims, false))
    });

    for (name, largest) in [("ARG_MAX", true), ("ARG_MIN", false)] {
        define(ops, name, "input: T, axis: I -> output: s32|s64", move |node| {
            let declared = node.declared_result(0).and_then(|ty| ty.dtype());
            let dtype = declared.map_or_else(|| dtype_option(node, "output_type"), Ok)?;
            settled(node, move |operands| {
                let axis = single(operands, 1)?;
                let extreme = ArgExtreme { largest, axis, keep_dims: false, last_wins: false };
                Ok(Arc::new(Recipe::new(1).then(extreme).then(Cast::new(dtype))))
            })
        });
    }
    define(ops, "TOPK_V2", "input: N, k: I -> values: N, indices: I", |node| {
        let dtype = node.declared_result(1).and_then(|ty| ty.dtype()).unwrap_or(DataType::S32);
        let top = TopK { k: Param::Operand(1), axis: -1, largest: true, sorted: true };
        let mut recipe = Recipe::new(2);
        let values = recipe.add_many(Arc::new(top), &[0, 1], 2);
        moved(
            node,
            Arc::new(recipe.with(Identity, &[values]).with(Cast::new(dtype), &[values + 1])),
        )
    });
    define(ops, "CUMSUM", "input: N, axis: s32 -> output: N", |node| {
        let (kind, axis) = (CumulativeKind::Sum, Param::Operand(1));
        let sum = Cumulative {
            kind,
            axis,
            exclusive: node.get("exclusive")?,
            reverse: node.get("reverse")?,
        };
        computed(node, Arc::new(sum), Arithmetic::Unknown)
    });
    add_norms(ops);
}

fn add_norms(ops: &mut Dialect) {
    define(ops, "LOCAL_RESPONSE_NORMALIZATION", "input: R -> output: R", |node| {
        let size = node.get::<usize>("radius")?.min(i32::MAX as usize) * 2 + 1;
        // Here `alpha` is the factor of the sum, not of the mean.
        let alpha = node.get::<f32>("alpha")? * size as f32;
        let (beta, bias) = (node.get("beta")?, node.get("bias")?);
        let norm = LocalResponseNorm { axis: -1, size, alpha, beta, bias };
        computed(node, Arc::new(norm), Arithmetic::Unknown)
    });
    define(ops, "L2_NORMALIZATION", "input: R -> output: R", |node| {
        let (kind, axes) = (ReduceKind::SumSquare, Param::ints([-1]));
        let squares = Reduce { kind, axes, keep_dims: true, noop_when_empty: false };
        let mut recipe = Recipe::new(1).then(squares).then(Unary::Sqrt);
        let norm = recipe.add(Clip::between(LEAST_NORM, f32::INFINITY), &[2]);
        computed(node, Arc::new(recipe.with(Binary::Div, &[0, norm])), Arithmetic::Normalized)
    });
}
