//! Normalizations and softmax.

use super::classes::{ALL_FLOATS, FLOATS, and_bfloat, dtype_attribute, spelled_axis};
use super::code_of;
use crate::attribute::AttributeKind::Int;
use crate::diag::Fault;
use crate::dtype::DataType::{self, FLOAT32};
use crate::op::{Decode, Dialect, Draft, Emit, Entry, Param};
use crate::ops::caveats::Unofficial;
use crate::ops::{
    BatchNorm, GroupNorm, InstanceNorm, LayerNorm, LocalResponseNorm, LogLikelihoodLoss,
    LossReduction, LpNorm, MeanVarianceNorm, RmsNorm, Softmax, SoftmaxKind,
};

const EPSILON: f32 = 1e-5;

pub(super) fn add(ops: &mut Dialect) {
    add_batch_norm(ops);
    add_layer_norms(ops);
    add_group_norms(ops);
    add_softmax(ops);
    add_unweighted(ops);
    add_losses(ops);
}

fn add_unweighted(ops: &mut Dialect) {
    ops.add("LRN", 1.., "X: T -> Y: T")
        .with(and_bfloat(FLOATS, 13))
        .default("alpha", 1e-4)
        .default("beta", 0.75)
        .default("bias", 1.0)
        .required("size", Int)
        .decode(|node| {
            let (alpha, beta, bias) = (node.get("alpha")?, node.get("beta")?, node.get("bias")?);
            Ok(LocalResponseNorm { axis: 1, size: node.positive("size")?, alpha, beta, bias })
        });
    ops.add("LpNormalization", 1.., "input: T -> output: T")
        .with(and_bfloat(FLOATS, 22))
        .default("axis", -1)
        .default("p", 2)
        .decode(|node| Ok(LpNorm { axis: node.get("axis")?, order: node.positive("p")? }));
    ops.add("MeanVarianceNormalization", 9.., "X: T -> Y: T")
        .with(and_bfloat(FLOATS, 13))
        .default("axes", vec![0_i64, 2, 3])
        .default("epsilon", 1e-9)
        .during(29..)
        .decode(|node| {
            Ok(MeanVarianceNorm { axes: node.get("axes")?, epsilon: node.get("epsilon")? })
        });
}

fn add_losses(ops: &mut Dialect) {
    let likelihood = "input: T, target: s32|s64, weight?: T -> loss: T";
    let entropy = "scores: T, labels: s32|s64, weights?: T -> output: T, log_prob?: T";
    for (name, ports, bfloat_since, from_scores) in [
        ("NegativeLogLikelihoodLoss", likelihood, 22, false),
        ("SoftmaxCrossEntropyLoss", entropy, 13, true),
    ] {
        ops.add(name, 12.., ports)
            .with(and_bfloat(FLOATS, bfloat_since))
            .optional("ignore_index", Int)
            .default("reduction", "mean")
            .decode(move |node| {
                let reductions = [
                    ("none", LossReduction::None),
                    ("sum", LossReduction::Sum),
                    ("mean", LossReduction::Mean),
                ];
                let reduction = node.choice("reduction", &reductions)?;
                Ok(LogLikelihoodLoss {
                    from_scores,
                    reduction,
                    ignored_class: node.optional("ignore_index")?,
                })
            });
    }
}

fn add_batch_norm(ops: &mut Dialect) {
    let old = "X: T, scale: T, B: T, mean: T, var: T \
               -> Y: T, mean?: T, var?: T, saved_mean?: T, saved_var?: T";
    ops.add("BatchNormalization", 7..14, old)
        .types("T", FLOATS)
        .default("epsilon", EPSILON)
        .default("momentum", 0.9)
        .default("spatial", 1)
        .during(..9)
        .decode(|node| {
            let training = (1..node.result_count()).any(|result| node.has_result(result));
            let per_position = !node.get::<bool>("spatial")?;
            Ok(BatchNorm { per_position, ..decode_batch_norm(node, training)? })
        });

    let same = "X: T, scale: T, B: T, input_mean: T2, input_var: T2 \
                -> Y: T, running_mean?: T2, running_var?: T2";
    let mixed = "X: T, scale: T1, B: T1, input_mean: T2, input_var: T2 \
                 -> Y: T, running_mean?: T2, running_var?: T2";
    for (versions, ports) in [(14..=14, same), (15..=29, mixed)] {
        ops.add("BatchNormalization", versions, ports)
            .types("T", ALL_FLOATS)
            .types("T1", ALL_FLOATS)
            .types("T2", ALL_FLOATS)
            .default("epsilon", EPSILON)
            .default("momentum", 0.9)
            .default("training_mode", 0)
            .decode(|node| decode_batch_norm(node, node.get("training_mode")?));
    }
    ops.emits(|op: &BatchNorm, cx| {
        let node = cx
            .node("BatchNormalization")
            .with_unless("epsilon", op.epsilon, EPSILON)
            .with_unless("momentum", op.momentum, 0.9)
            .with_unless("spatial", !op.per_position, true);
        match cx.version {
            14.. => Some(node.with_unless("training_mode", op.training, false)),
            _ => (!op.training || cx.result_count > 1).then_some(node),
        }
    });
}

fn decode_batch_norm(node: &Decode, training: bool) -> Result<BatchNorm, Fault> {
    let (epsilon, momentum) = (node.get("epsilon")?, node.get("momentum")?);
    Ok(BatchNorm { epsilon, momentum, training, per_position: false })
}

fn add_layer_norms(ops: &mut Dialect) {
    let ports = "X: T, Scale: T, B?: T -> Y: T, Mean?: f32|bf16, InvStdDev?: f32|bf16";
    ops.add("LayerNormalization", 17.., ports).with(layer_norm).decode(|node| {
        Ok(LayerNorm {
            axis: node.get("axis")?,
            epsilon: node.get("epsilon")?,
            stash: stash(node)?,
        })
    });
    ops.emits(|op: &LayerNorm, cx| {
        let node = with_statistics(cx.node("LayerNormalization"), op.epsilon, op.stash);
        (cx.version >= 17).then(|| node.with("axis", op.axis))
    });

    simplified_layer_norm(ops).decode(|node| decode_rms_norm(node).map(Unofficial));
    ops.add("RMSNormalization", 23.., "X: T, scale: V -> Y: V")
        .with(layer_norm)
        .types("V", ALL_FLOATS)
        .decode(decode_rms_norm);
    ops.emits(|op: &RmsNorm, cx| {
        let node = with_statistics(cx.node("RMSNormalization"), op.epsilon, op.stash);
        (cx.version >= 23).then(|| node.with("axis", op.axis))
    });
}

/// ONNX Runtime's forerunner of RMSNormalization.
pub(in crate::dialect) fn simplified_layer_norm(ops: &mut Dialect) -> Entry<'_> {
    ops.add("SimplifiedLayerNormalization", 1.., "X: T, scale: V -> Y: V, inv_std_var?: f32|f64")
        .with(layer_norm)
        .types("V", ALL_FLOATS)
}

fn layer_norm(entry: Entry<'_>) -> Entry<'_> {
    entry
        .types("T", ALL_FLOATS)
        .default("axis", -1)
        .default("epsilon", EPSILON)
        .default("stash_type", 1)
}

pub(in crate::dialect) fn decode_rms_norm(node: &Decode) -> Result<RmsNorm, Fault> {
    Ok(RmsNorm { axis: node.get("axis")?, epsilon: node.get("epsilon")?, stash: stash(node)? })
}

fn stash(node: &Decode) -> Result<DataType, Fault> {
    Ok(dtype_attribute(node, "stash_type")?.unwrap_or(FLOAT32))
}

fn with_statistics(node: Draft, epsilon: f32, stash: DataType) -> Draft {
    node.with("epsilon", epsilon).with_unless("stash_type", code_of(stash), code_of(FLOAT32))
}

fn add_group_norms(ops: &mut Dialect) {
    ops.add("InstanceNormalization", 6.., "input: T, scale: T, B: T -> output: T")
        .with(and_bfloat(FLOATS, 22))
        .default("epsilon", EPSILON)
        .decode(|node| Ok(InstanceNorm { epsilon: node.get("epsilon")? }));
    ops.emits(|op: &InstanceNorm, cx| {
        Some(cx.node("InstanceNormalization").with("epsilon", op.epsilon))
    });

    // Opset 21 changes the meaning of scale and bias, so it has a signature of its own.
    for versions in [18..=20, 21..=29] {
        ops.add("GroupNormalization", versions, "X: T, scale: T, bias: T -> Y: T")
            .types("T", ALL_FLOATS)
            .default("epsilon", EPSILON)
            .required("num_groups", Int)
            .default("stash_type", 1)
            .during(21..)
            .decode(|node| {
                Ok(GroupNorm {
                    groups: node.positive("num_groups")?,
                    epsilon: node.get("epsilon")?,
                    stash: stash(node)?,
                    scales_groups: node.version < 21,
                })
            });
    }
    ops.emits(|op: &GroupNorm, cx| {
        let node = match (op.scales_groups, cx.version) {
            (true, 18..21) | (false, 21..) => cx.node("GroupNormalization"),
            (true, 21..) => cx
                .node_with_first("GroupNormalization", 1)
                .operand(&per_channel(cx, 1, op.groups)?)
                .operand(&per_channel(cx, 2, op.groups)?),
            _ => return None,
        };
        Some(with_statistics(node, op.epsilon, op.stash).with("num_groups", op.groups))
    });
}

/// A constant operand with an element for each group, repeated for each channel.
fn per_channel(cx: &Emit, position: usize, groups: usize) -> Option<Param> {
    let repeats = cx.shape(0).ok()?.get(1)?.as_usize()? / groups;
    let column = cx.constant(position).ok()?.reshaped([groups, 1]).ok()?;
    let repeated = column.broadcast_to([groups, repeats]).ok()?;
    Some(Param::Fixed(repeated.reshaped([groups * repeats]).ok()?))
}

fn add_softmax(ops: &mut Dialect) {
    let kinds = [
        ("Softmax", SoftmaxKind::Softmax),
        ("LogSoftmax", SoftmaxKind::Log),
        ("Hardmax", SoftmaxKind::Hard),
    ];
    for (name, kind) in kinds {
        for (versions, axis, flattens) in [(1..=12, 1, true), (13..=29, -1, false)] {
            ops.add(name, versions, "input: T -> output: T")
                .with(and_bfloat(FLOATS, 13))
                .default("axis", axis)
                .decode(move |node| Ok(Softmax { axis: node.get("axis")?, kind, flattens }));
        }
        ops.emits(move |op: &Softmax, cx| {
            let axis = op.axis_if(cx.version < 13, cx).filter(|_| op.kind == kind)?;
            Some(cx.node(name).with("axis", spelled_axis(cx, axis)))
        });
    }
}
