//! Attention and rotary embeddings.

use super::classes::{ALL_FLOATS, INTEGERS, NARROW_FLOATS, dtype_attribute};
use super::code_of;
use crate::attribute::AttributeKind::{Float, Int};
use crate::diag::Fault;
use crate::dtype::DataType::BOOL;
use crate::fault;
use crate::op::{Decode, Dialect};
use crate::ops::{Attention, LinearAttention, RotaryEmbedding, RotaryOperands, ScoreStage};

/// In the order of `qk_matmul_output_mode`.
const STAGES: [ScoreStage; 4] =
    [ScoreStage::Products, ScoreStage::Capped, ScoreStage::Masked, ScoreStage::Probabilities];

pub(super) fn add(ops: &mut Dialect) {
    add_attention(ops);
    add_linear_attention(ops);

    let ports = "X: T, cos_cache: T, sin_cache: T, position_ids?: s64 -> Y: T";
    ops.add("RotaryEmbedding", 23.., ports)
        .types("T", NARROW_FLOATS)
        .default("interleaved", 0)
        .optional("num_heads", Int)
        .default("rotary_embedding_dim", 0)
        .decode(decode_rotary);
    ops.emits(|op: &RotaryEmbedding, cx| {
        let node = cx
            .node("RotaryEmbedding")
            .with_unless("interleaved", op.interleaved, false)
            .with_some("num_heads", op.heads)
            .with_some("rotary_embedding_dim", op.rotated);
        (cx.version >= 23 && op.operands == RotaryOperands::TablesFirst).then_some(node)
    });
}

fn add_attention(ops: &mut Dialect) {
    let ports = "Q: T1, K: T1, V: T2, attn_mask?: U, past_key?: T1, past_value?: T2, \
                 nonpad_kv_seqlen?: s64@24 \
                 -> Y: T1, present_key?: T1, present_value?: T2, qk_matmul_output?: T1";
    ops.add("Attention", 23.., ports)
        .types("T1", ALL_FLOATS)
        .types("T2", ALL_FLOATS)
        .types("U", ALL_FLOATS | INTEGERS | BOOL.into())
        .default("is_causal", 0)
        .optional("kv_num_heads", Int)
        .optional("q_num_heads", Int)
        .default("qk_matmul_output_mode", 0)
        .optional("scale", Float)
        .default("softcap", 0.0)
        .optional("softmax_precision", Int)
        .default("left_window_size", -1)
        .during(25..)
        .default("right_window_size", -1)
        .during(25..)
        .decode(decode_attention);
    ops.emits(|op: &Attention, cx| {
        let has_merged_heads = cx.rank(0) != Ok(4);
        let node = cx
            .node("Attention")
            .with_unless("is_causal", op.is_causal, false)
            .with_some("q_num_heads", op.q_heads.filter(|_| has_merged_heads))
            .with_some("kv_num_heads", op.kv_heads.filter(|_| has_merged_heads))
            .with_unless("qk_matmul_output_mode", op.reported_scores as usize, 0)
            .with_some("scale", op.scale)
            .with_unless("softcap", op.softcap, 0.0)
            .with_some("softmax_precision", op.softmax_precision.map(code_of))
            .with_some("left_window_size", op.left_window)
            .with_some("right_window_size", op.right_window);
        (cx.version >= 23).then_some(node)
    });
}

fn add_linear_attention(ops: &mut Dialect) {
    let ports = "query: T, key: T, value: T, past_state?: S, decay?: T, beta?: T \
                 -> output: T, present_state: S, states?: S@29";
    ops.add("LinearAttention", 27.., ports)
        .types("T", NARROW_FLOATS)
        .types("S", NARROW_FLOATS)
        .default("chunk_size", 64)
        .required("kv_num_heads", Int)
        .required("q_num_heads", Int)
        .default("scale", 0.0)
        .default("update_rule", "gated_delta")
        .default("v_num_heads", 0)
        .during(29..)
        .decode(decode_linear_attention);
}

fn decode_linear_attention(node: &Decode) -> Result<LinearAttention, Fault> {
    let rules = [
        ("linear", [false, false]),
        ("gated", [true, false]),
        ("delta", [false, true]),
        ("gated_delta", [true, true]),
    ];
    let [decays, corrects] = node.choice("update_rule", &rules)?;
    for (position, name, is_needed) in [(4, "decay", decays), (5, "beta", corrects)] {
        if node.has(position) != is_needed {
            let verb = if is_needed { "needs" } else { "does not take" };
            return Err(fault!(
                OperandCount,
                "{verb} the operand `{name}` under its `update_rule`"
            ));
        }
    }
    let k_heads = node.positive("kv_num_heads")?;
    Ok(LinearAttention {
        q_heads: node.positive("q_num_heads")?,
        k_heads,
        v_heads: unless_zero(node, "v_num_heads")?.unwrap_or(k_heads),
        scale: Some(node.get("scale")?).filter(|&scale| scale != 0.0),
    })
}

fn decode_attention(node: &Decode) -> Result<Attention, Fault> {
    let mode: usize = node.get("qk_matmul_output_mode")?;
    let reported_scores = *STAGES.get(mode).ok_or_else(|| {
        fault!(AttributeValue, "needs 0 to 3 for `qk_matmul_output_mode`, but gets {mode}")
    })?;
    Ok(Attention {
        scale: node.optional("scale")?,
        is_causal: node.get("is_causal")?,
        q_heads: unless_zero(node, "q_num_heads")?,
        kv_heads: unless_zero(node, "kv_num_heads")?,
        softcap: node.get("softcap")?,
        softmax_precision: dtype_attribute(node, "softmax_precision")?,
        reported_scores,
        left_window: limit(node, "left_window_size")?,
        right_window: limit(node, "right_window_size")?,
    })
}

pub(in crate::dialect) fn decode_rotary(node: &Decode) -> Result<RotaryEmbedding, Fault> {
    Ok(RotaryEmbedding {
        interleaved: node.get("interleaved")?,
        heads: unless_zero(node, "num_heads")?,
        rotated: unless_zero(node, "rotary_embedding_dim")?,
        operands: RotaryOperands::TablesFirst,
    })
}

/// A count for which 0 means that it is not given.
fn unless_zero(node: &Decode, name: &str) -> Result<Option<usize>, Fault> {
    Ok(node.optional(name)?.filter(|&count| count > 0))
}

/// A count for which -1 means that there is no limit.
pub(in crate::dialect) fn limit(node: &Decode, name: &str) -> Result<Option<usize>, Fault> {
    match node.get::<i64>(name)? {
        -1 | 0x8000_0000.. => Ok(None),
        _ => node.optional(name),
    }
}
