//! The option tables of builtin ops.

use super::Kind::{self, Bytes, Choice, Float, Floats, Int, Ints, Text};
use super::{BOOL, I8, I32, I64, Table, U32, table};

/// The names of the tensor types, in the order of their codes.
#[rustfmt::skip]
pub(crate) const TYPE_NAMES: &[&str] = &[
    "FLOAT32", "FLOAT16", "INT32", "UINT8", "INT64", "STRING", "BOOL", "INT16", "COMPLEX64",
    "INT8", "FLOAT64", "COMPLEX128", "UINT64", "RESOURCE", "VARIANT", "UINT32", "UINT16", "INT4",
    "BFLOAT16", "INT2", "UINT4", "FLOAT8_E4M3FN", "FLOAT8_E5M2",
];

const DTYPE: Kind = Choice(TYPE_NAMES);
const PADDING: Kind = Choice(&["SAME", "VALID"]);
const ACTIVATION: Kind = Choice(&["NONE", "RELU", "RELU_N1_TO_1", "RELU6", "TANH", "SIGN_BIT"]);

/// An option table, with its code in its union and the ops that take it.
#[derive(Debug)]
pub(crate) struct Options {
    pub code: i64,
    pub ops: &'static [&'static str],
    pub fields: Table,
}

/// Which of an operator's two unions holds an option table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum OptionsUnion {
    First,
    Second,
}

impl OptionsUnion {
    pub const BOTH: [Self; 2] = [Self::First, Self::Second];

    pub fn members(self) -> impl Iterator<Item = &'static Options> {
        match self {
            Self::First => FIRST.iter().chain(CIRCLE),
            Self::Second => SECOND.iter().chain(&[]),
        }
    }

    pub fn table(self, code: i64) -> Option<Table> {
        self.members().find(|options| options.code == code).map(|options| options.fields)
    }

    /// The operator's fields for the code and for the table.
    pub fn field_names(self) -> (&'static str, &'static str) {
        match self {
            Self::First => ("builtin_options_type", "builtin_options"),
            Self::Second => ("builtin_options_2_type", "builtin_options_2"),
        }
    }
}

macro_rules! options {
    ($($code:literal $($op:ident)+ { $($fields:tt)* })*) => {
        &[$(Options { code: $code, ops: &[$(stringify!($op)),+], fields: table!($($fields)*) }),*]
    };
}

/// Each entry is the code, the ops, then the fields.
const FIRST: &[Options] = options! {
    1 CONV_2D {
        padding: PADDING, stride_w: Int(I32), stride_h: Int(I32),
        fused_activation_function: ACTIVATION, dilation_w_factor: Int(I32) => 1,
        dilation_h_factor: Int(I32) => 1, quantized_bias_type: DTYPE,
    }
    2 DEPTHWISE_CONV_2D {
        padding: PADDING, stride_w: Int(I32), stride_h: Int(I32), depth_multiplier: Int(I32),
        fused_activation_function: ACTIVATION, dilation_w_factor: Int(I32) => 1,
        dilation_h_factor: Int(I32) => 1,
    }
    3 CONCAT_EMBEDDINGS {
        num_channels: Int(I32), num_columns_per_channel: Ints(I32),
        embedding_dim_per_channel: Ints(I32),
    }
    4 LSH_PROJECTION { type: Choice(&["UNKNOWN", "SPARSE", "DENSE"]) }
    5 AVERAGE_POOL_2D MAX_POOL_2D L2_POOL_2D {
        padding: PADDING, stride_w: Int(I32), stride_h: Int(I32), filter_width: Int(I32),
        filter_height: Int(I32), fused_activation_function: ACTIVATION,
    }
    6 SVDF {
        rank: Int(I32), fused_activation_function: ACTIVATION,
        asymmetric_quantize_inputs: Int(BOOL),
    }
    7 RNN { fused_activation_function: ACTIVATION, asymmetric_quantize_inputs: Int(BOOL) }
    8 FULLY_CONNECTED {
        fused_activation_function: ACTIVATION,
        weights_format: Choice(&["DEFAULT", "SHUFFLED4x16INT8"]), keep_num_dims: Int(BOOL),
        asymmetric_quantize_inputs: Int(BOOL), quantized_bias_type: DTYPE, quant_spec: Bytes,
    }
    9 SOFTMAX { beta: Float }
    10 CONCATENATION { axis: Int(I32), fused_activation_function: ACTIVATION }
    11 ADD { fused_activation_function: ACTIVATION, pot_scale_int16: Int(BOOL) => 1 }
    12 L2_NORMALIZATION { fused_activation_function: ACTIVATION }
    13 LOCAL_RESPONSE_NORMALIZATION { radius: Int(I32), bias: Float, alpha: Float, beta: Float }
    14 LSTM {
        fused_activation_function: ACTIVATION, cell_clip: Float, proj_clip: Float,
        kernel_type: Choice(&["FULL", "BASIC"]), asymmetric_quantize_inputs: Int(BOOL),
    }
    15 RESIZE_BILINEAR {
        new_height: Int(I32), new_width: Int(I32), align_corners: Int(BOOL),
        half_pixel_centers: Int(BOOL),
    }
    16 CALL { subgraph: Int(U32) }
    17 RESHAPE { new_shape: Ints(I32) }
    18 SKIP_GRAM { ngram_size: Int(I32), max_skip_size: Int(I32), include_all_ngrams: Int(BOOL) }
    19 SPACE_TO_DEPTH { block_size: Int(I32) }
    20 EMBEDDING_LOOKUP_SPARSE { combiner: Choice(&["SUM", "MEAN", "SQRTN"]) }
    21 MUL { fused_activation_function: ACTIVATION }
    23 GATHER { axis: Int(I32), batch_dims: Int(I32) }
    27 MEAN SUM REDUCE_PROD REDUCE_MAX REDUCE_MIN REDUCE_ANY REDUCE_ALL { keep_dims: Int(BOOL) }
    28 SUB { fused_activation_function: ACTIVATION, pot_scale_int16: Int(BOOL) => 1 }
    29 DIV { fused_activation_function: ACTIVATION }
    30 SQUEEZE { squeeze_dims: Ints(I32) }
    31 UNIDIRECTIONAL_SEQUENCE_RNN {
        time_major: Int(BOOL), fused_activation_function: ACTIVATION,
        asymmetric_quantize_inputs: Int(BOOL),
    }
    32 STRIDED_SLICE {
        begin_mask: Int(I32), end_mask: Int(I32), ellipsis_mask: Int(I32), new_axis_mask: Int(I32),
        shrink_axis_mask: Int(I32), offset: Int(BOOL),
    }
    35 SPLIT { num_splits: Int(I32) }
    37 CAST { in_data_type: DTYPE, out_data_type: DTYPE }
    40 ARG_MAX { output_type: DTYPE }
    49 TRANSPOSE_CONV {
        padding: PADDING, stride_w: Int(I32), stride_h: Int(I32),
        fused_activation_function: ACTIVATION, quantized_bias_type: DTYPE,
    }
    50 SPARSE_TO_DENSE { validate_indices: Int(BOOL) }
    55 SHAPE { out_type: DTYPE }
    57 ARG_MIN { output_type: DTYPE }
    58 FAKE_QUANT { min: Float, max: Float, num_bits: Int(I32), narrow_range: Int(BOOL) }
    59 PACK { values_count: Int(I32), axis: Int(I32) }
    61 ONE_HOT { axis: Int(I32) }
    64 UNPACK { num: Int(I32), axis: Int(I32) }
    69 BIDIRECTIONAL_SEQUENCE_LSTM {
        fused_activation_function: ACTIVATION, cell_clip: Float, proj_clip: Float,
        merge_outputs: Int(BOOL), time_major: Int(BOOL) => 1,
        asymmetric_quantize_inputs: Int(BOOL),
    }
    70 BIDIRECTIONAL_SEQUENCE_RNN {
        time_major: Int(BOOL), fused_activation_function: ACTIVATION, merge_outputs: Int(BOOL),
        asymmetric_quantize_inputs: Int(BOOL),
    }
    71 UNIDIRECTIONAL_SEQUENCE_LSTM {
        fused_activation_function: ACTIVATION, cell_clip: Float, proj_clip: Float,
        time_major: Int(BOOL), asymmetric_quantize_inputs: Int(BOOL),
        diagonal_recurrent_tensors: Int(BOOL),
    }
    74 RESIZE_NEAREST_NEIGHBOR { align_corners: Int(BOOL), half_pixel_centers: Int(BOOL) }
    75 LEAKY_RELU { alpha: Float }
    77 MIRROR_PAD { mode: Choice(&["REFLECT", "SYMMETRIC"]) }
    79 SPLIT_V { num_splits: Int(I32) }
    80 UNIQUE { idx_out_type: DTYPE => 2 }
    87 REVERSE_SEQUENCE { seq_dim: Int(I32), batch_dim: Int(I32) }
    92 IF { then_subgraph_index: Int(I32), else_subgraph_index: Int(I32) }
    93 WHILE { cond_subgraph_index: Int(I32), body_subgraph_index: Int(I32) }
    94 DEPTH_TO_SPACE { block_size: Int(I32) }
    101 BATCH_MATMUL { adj_x: Int(BOOL), adj_y: Int(BOOL), asymmetric_quantize_inputs: Int(BOOL) }
    102 CUMSUM { exclusive: Int(BOOL), reverse: Int(BOOL) }
    103 CALL_ONCE { init_subgraph_index: Int(I32) }
    106 CONV_3D CONV_3D_TRANSPOSE {
        padding: PADDING, stride_d: Int(I32), stride_w: Int(I32), stride_h: Int(I32),
        fused_activation_function: ACTIVATION, dilation_d_factor: Int(I32) => 1,
        dilation_w_factor: Int(I32) => 1, dilation_h_factor: Int(I32) => 1,
    }
    107 HASHTABLE { table_id: Int(I32), key_dtype: DTYPE, value_dtype: DTYPE }
    111 VAR_HANDLE { container: Text, shared_name: Text }
    114 RANDOM_STANDARD_NORMAL RANDOM_UNIFORM MULTINOMIAL { seed: Int(I64), seed2: Int(I64) }
    115 BUCKETIZE { boundaries: Floats }
    116 GELU { approximate: Int(BOOL) }
    22 PAD {} 24 BATCH_TO_SPACE_ND {} 25 SPACE_TO_BATCH_ND {} 26 TRANSPOSE {} 33 EXP {}
    34 TOPK_V2 {} 36 LOG_SOFTMAX {} 38 DEQUANTIZE {} 39 MAXIMUM MINIMUM {} 41 LESS {} 42 NEG {}
    43 PADV2 {} 44 GREATER {} 45 GREATER_EQUAL {} 46 LESS_EQUAL {} 47 SELECT {} 48 SLICE {}
    51 TILE {} 52 EXPAND_DIMS {} 53 EQUAL {} 54 NOT_EQUAL {} 56 POW {} 60 LOGICAL_OR {}
    62 LOGICAL_AND {} 63 LOGICAL_NOT {} 65 FLOOR_DIV {} 66 SQUARE {} 67 ZEROS_LIKE {} 68 FILL {}
    72 FLOOR_MOD {} 73 RANGE {} 76 SQUARED_DIFFERENCE {} 78 ABS {} 81 REVERSE_V2 {} 82 ADD_N {}
    83 GATHER_ND {} 84 COS {} 85 WHERE {} 86 RANK {} 88 MATRIX_DIAG {} 89 QUANTIZE {}
    90 MATRIX_SET_DIAG {} 91 HARD_SWISH {} 95 NON_MAX_SUPPRESSION_V4 {}
    96 NON_MAX_SUPPRESSION_V5 {} 97 SCATTER_ND {} 98 SELECT_V2 {} 99 DENSIFY {} 100 SEGMENT_SUM {}
    104 BROADCAST_TO {} 105 RFFT2D {} 108 HASHTABLE_FIND {} 109 HASHTABLE_IMPORT {}
    110 HASHTABLE_SIZE {} 112 READ_VARIABLE {} 113 ASSIGN_VARIABLE {} 117 DYNAMIC_UPDATE_SLICE {}
    118 UNSORTED_SEGMENT_PROD {} 119 UNSORTED_SEGMENT_MAX {} 120 UNSORTED_SEGMENT_MIN {}
    121 UNSORTED_SEGMENT_SUM {} 122 ATAN2 {} 123 SIGN {} 124 BITCAST {} 125 BITWISE_XOR {}
    126 RIGHT_SHIFT {}
};

/// The tables that came after the first union was full.
const SECOND: &[Options] = options! {
    1 STABLEHLO_CONCATENATE { dimension: Int(I64) }
    2 STABLEHLO_BROADCAST_IN_DIM { broadcast_dimensions: Ints(I64) }
    3 STABLEHLO_SLICE { start_indices: Ints(I64), limit_indices: Ints(I64), strides: Ints(I64) }
    4 STABLEHLO_CONVOLUTION {
        window_strides: Ints(I64), padding: Ints(I64), lhs_dilation: Ints(I64),
        rhs_dilation: Ints(I64), window_reversal: Ints(BOOL), input_batch_dimension: Int(I64),
        input_feature_dimension: Int(I64), input_spatial_dimensions: Ints(I64),
        kernel_input_feature_dimension: Int(I64), kernel_output_feature_dimension: Int(I64),
        kernel_spatial_dimensions: Ints(I64), output_batch_dimension: Int(I64),
        output_feature_dimension: Int(I64), output_spatial_dimensions: Ints(I64),
        feature_group_count: Int(I64), batch_group_count: Int(I64), precision_config: Ints(U32),
    }
    5 STABLEHLO_CUSTOM_CALL {
        call_target_name: Text, has_side_effect: Int(BOOL), backend_config: Text,
        api_version: Int(I32), called_computations: Ints(I32), custom_attributes: Bytes,
    }
    6 STABLEHLO_REDUCE { dimensions: Ints(I64), body_subgraph_index: Int(I32) }
    7 STABLEHLO_SCATTER {
        indices_are_sorted: Int(BOOL), update_window_dims: Ints(I64),
        inserted_window_dims: Ints(I64), scatter_dims_to_operand_dims: Ints(I64),
        index_vector_dim: Int(I64), unique_indices: Int(BOOL),
        update_computation_subgraph_index: Int(I32),
    }
    8 STABLEHLO_COMPARE { comparison_direction: Int(U32), compare_type: Int(U32) }
    9 STABLEHLO_DYNAMIC_SLICE { slice_sizes: Ints(I64) }
    10 STABLEHLO_PAD {
        edge_padding_low: Ints(I64), edge_padding_high: Ints(I64), interior_padding: Ints(I64),
    }
    11 STABLEHLO_IOTA { iota_dimension: Int(I64) }
    12 STABLEHLO_DOT_GENERAL {
        lhs_batching_dimensions: Ints(I64), rhs_batching_dimensions: Ints(I64),
        lhs_contracting_dimensions: Ints(I64), rhs_contracting_dimensions: Ints(I64),
        precision_config: Ints(U32),
    }
    13 STABLEHLO_REDUCE_WINDOW {
        window_dimensions: Ints(I64), window_strides: Ints(I64), base_dilations: Ints(I64),
        window_dilations: Ints(I64), padding: Ints(I64), body_subgraph_index: Int(I32),
    }
    14 STABLEHLO_SORT {
        dimension: Int(I64), is_stable: Int(BOOL), comparator_subgraph_index: Int(I32),
    }
    15 STABLEHLO_WHILE { cond_subgraph_index: Int(I32), body_subgraph_index: Int(I32) }
    16 STABLEHLO_GATHER {
        offset_dims: Ints(I64), collapsed_slice_dims: Ints(I64), start_index_map: Ints(I64),
        index_vector_dim: Int(I64), slice_sizes: Ints(I64), indices_are_sorted: Int(BOOL),
    }
    17 STABLEHLO_TRANSPOSE { permutation: Ints(I64) }
    19 STABLEHLO_RNG_BIT_GENERATOR { algorithm: Int(I8) }
    20 REDUCE_WINDOW { reduce_function: Int(I32) }
    21 STABLEHLO_COMPOSITE {
        name: Text, decomposition_subgraph_index: Int(I32), composite_attributes: Bytes,
        composite_attributes_format: Int(I8), version: Int(I32),
    }
    23 STABLEHLO_CASE { branch_subgraph_indices: Ints(I32) }
    18 DILATE {} 22 STABLEHLO_SHIFT_LEFT {}
};

/// Circle numbers its own tables down from the end of the first union.
const CIRCLE: &[Options] = options! {
    248 RUN_MODEL { location: Text, signature: Text }
    249 ROPE { mode: Int(I32) }
    250 RMS_NORM { epsilon: Float }
    251 GRU {
        fused_activation_function: ACTIVATION, return_sequences: Int(BOOL), time_major: Int(BOOL),
    }
    252 BCQ_GATHER { input_hidden_size: Int(I32), axis: Int(I32) }
    253 BCQ_FULLY_CONNECTED { weights_hidden_size: Int(I32), fused_activation_function: ACTIVATION }
    254 INSTANCE_NORM { epsilon: Float, fused_activation_function: ACTIVATION }
    247 ATTENTION {}
};
