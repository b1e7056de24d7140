//! The ops of ONNX Runtime's own domain that published language models use.

use std::sync::Arc;

use super::onnx::attention::{decode_rotary, limit};
use super::onnx::classes::{ALL_FLOATS, BYTES, NARROW_FLOATS};
use super::onnx::normalization::{decode_rms_norm, simplified_layer_norm};
use crate::attribute::AttributeKind::{Float, Int};
use crate::diag::Fault;
use crate::dtype::DataType::{FLOAT8E4M3FN, U8};
use crate::fault;
use crate::op::{Decode, Dialect, Op};
use crate::ops::caveats::Uncovered;
use crate::ops::{
    BiasGelu, GroupQueryAttention, MatMulNBits, MultiHeadAttention, RotaryEmbedding,
    RotaryOperands, SkipNorm,
};

/// The name of the domain.
pub const DOMAIN: &str = "com.microsoft";

type Decoded = Result<Arc<dyn Op>, Fault>;

pub(super) fn dialect() -> Dialect {
    let mut ops = Dialect::new(DOMAIN, 1..=1);
    add_attention(&mut ops);
    add_normalizations(&mut ops);

    ops.add("FastGelu", 1.., "X: T, bias?: T -> Y: T")
        .types("T", ALL_FLOATS)
        .op(BiasGelu { tanh: true });
    ops.add("BiasGelu", 1.., "A: T, B: T -> C: T")
        .types("T", ALL_FLOATS)
        .op(BiasGelu { tanh: false });

    let ports = "A: T, B: u8, scales: T, zero_points?: Z, g_idx?: s32, bias?: T -> Y: T";
    ops.add("MatMulNBits", 1.., ports)
        .types("T", NARROW_FLOATS)
        .types("Z", NARROW_FLOATS | U8.into())
        .required("K", Int)
        .required("N", Int)
        .required("block_size", Int)
        .default("bits", 4)
        .default("accuracy_level", 0)
        .default("weight_prepacked", 0)
        .decode_any(decode_low_bit_product);

    ops.add(
        "RotaryEmbedding",
        1..,
        "input: T, position_ids: s64, cos_cache: T, sin_cache: T -> output: T",
    )
    .types("T", NARROW_FLOATS)
    .default("interleaved", 0)
    .default("is_packed_batching", 0)
    .default("num_heads", 0)
    .default("rotary_embedding_dim", 0)
    .default("scale", 1.0)
    .decode_any(decode_rotary_embedding);
    ops
}

/// The op, with a kernel that refuses to run if any of `features` is in use.
fn unless_uncovered(op: impl Op, features: &[(bool, &'static str)]) -> Decoded {
    Ok(match features.iter().find(|(is_used, _)| *is_used) {
        Some(&(_, feature)) => Arc::new(Uncovered { op, feature }),
        None => Arc::new(op),
    })
}

fn add_normalizations(ops: &mut Dialect) {
    let centered = "input: T, skip: T, gamma: T, beta?: T, bias?: T \
                    -> output: T, mean?: f32, inv_std_var?: f32, input_skip_bias_sum?: T";
    let simplified = "input: T, skip: T, gamma: T, bias?: T \
                      -> output: T, mean?: f32, inv_std_var?: f32, input_skip_bias_sum?: T";
    for (name, ports, centers) in [
        ("SkipLayerNormalization", centered, true),
        ("SkipSimplifiedLayerNormalization", simplified, false),
    ] {
        ops.add(name, 1.., ports)
            .types("T", NARROW_FLOATS)
            .default("epsilon", 1e-12)
            .decode(move |node| Ok(SkipNorm { epsilon: node.get("epsilon")?, centers }));
    }
    simplified_layer_norm(ops).decode(decode_rms_norm);
}

fn add_attention(ops: &mut Dialect) {
    let ports = "query: T, key?: T, value?: T, bias?: T, key_padding_mask?: s32, \
                 attention_bias?: T, past_key?: T, past_value?: T, past_sequence_length?: s32, \
                 cache_indirection?: s32 -> output: T, present_key?: T, present_value?: T, qk?: QK";
    ops.add("MultiHeadAttention", 1.., ports)
        .types("T", NARROW_FLOATS)
        .types("QK", NARROW_FLOATS)
        .required("num_heads", Int)
        .default("mask_filter_value", -10000.0)
        .default("scale", 0.0)
        .default("unidirectional", 0)
        .decode_any(decode_multi_head);

    let ports = "query: T, key?: T, value?: T, past_key?: C, past_value?: C, seqlens_k: s32, \
                 total_sequence_length: s32, cos_cache?: T, sin_cache?: T, position_ids?: s64, \
                 attention_bias?: T, head_sink?: T, k_scale?: f32, v_scale?: f32, \
                 q_norm_weight?: T, k_norm_weight?: T, query_seqlens?: s32 \
                 -> output: T, present_key?: C, present_value?: C, output_qk?: T";
    ops.add("GroupQueryAttention", 1.., ports)
        .types("T", NARROW_FLOATS)
        .types("C", NARROW_FLOATS | BYTES | FLOAT8E4M3FN.into())
        .required("num_heads", Int)
        .required("kv_num_heads", Int)
        .default("causal", 1)
        .default("do_rotary", 0)
        .default("rotary_interleaved", 0)
        .default("local_window_size", -1)
        .default("scale", 0.0)
        .default("softcap", 0.0)
        .default("smooth_softmax", -1)
        .default("qk_output", 0)
        .default("sliding_window_cache", 0)
        .default("k_quant_type", "NONE")
        .default("v_quant_type", "NONE")
        .optional("kv_cache_bit_width", Int)
        .default("qk_norm_epsilon", 1e-6)
        .optional("q_norm_epsilon", Float)
        .optional("k_norm_epsilon", Float)
        .decode_any(decode_group_query);
}

/// A scale of 0 stands for the default.
fn scale(node: &Decode) -> Result<Option<f32>, Fault> {
    Ok(Some(node.get("scale")?).filter(|&scale| scale != 0.0))
}

fn decode_multi_head(node: &Decode) -> Decoded {
    let op = MultiHeadAttention {
        heads: node.positive("num_heads")?,
        scale: scale(node)?,
        is_causal: node.get("unidirectional")?,
        padding_score: node.get("mask_filter_value")?,
    };
    let shares_buffers = node.has(8) || node.has(9);
    unless_uncovered(
        op,
        &[(shares_buffers, "a shared cache"), (node.has_result(3), "reporting scores")],
    )
}

fn decode_group_query(node: &Decode) -> Decoded {
    let is_quantized =
        node.get::<&str>("k_quant_type")? != "NONE" || node.get::<&str>("v_quant_type")? != "NONE";
    let has_opaque_cache = is_quantized || node.get("sliding_window_cache")? || node.has(16);
    let op = GroupQueryAttention {
        q_heads: node.positive("num_heads")?,
        kv_heads: node.positive("kv_num_heads")?,
        scale: scale(node)?,
        softcap: node.get("softcap")?,
        is_causal: node.get("causal")?,
        window: limit(node, "local_window_size")?,
        rotates: node.get("do_rotary")?,
        interleaved: node.get("rotary_interleaved")?,
        has_opaque_cache,
    };
    let features = [
        (has_opaque_cache, "a quantized, sliding or padded cache"),
        (node.has(11) || node.get::<i64>("smooth_softmax")? == 1, "a smoothed softmax"),
        (node.has(14) || node.has(15), "normalized queries and keys"),
        (node.has_result(3), "reporting scores"),
    ];
    unless_uncovered(op, &features)
}

fn decode_low_bit_product(node: &Decode) -> Decoded {
    let bits = node.positive("bits")?;
    if bits > 8 {
        return Err(fault!(AttributeValue, "needs at most 8 for `bits`, but gets {bits}"));
    }
    let (depth, columns, block_size) =
        (node.get("K")?, node.get("N")?, node.positive("block_size")?);
    let features = [
        (!bits.is_power_of_two(), "weights that straddle bytes"),
        (node.has(4), "reordered groups"),
        (node.get("weight_prepacked")?, "prepacked weights"),
    ];
    unless_uncovered(MatMulNBits { depth, columns, bits, block_size }, &features)
}

fn decode_rotary_embedding(node: &Decode) -> Decoded {
    let op = RotaryEmbedding { operands: RotaryOperands::PositionsFirst, ..decode_rotary(node)? };
    let features = [
        (node.get("is_packed_batching")?, "packed batches"),
        (node.get::<f32>("scale")? != 1.0, "a scale"),
    ];
    unless_uncovered(op, &features)
}
