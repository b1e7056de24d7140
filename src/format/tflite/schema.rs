//! The tables that make up a file, and the keys that railgraph adds to them.

use crate::dialect::tflite::schema::Kind::{
    self, Bytes, Floats, Int, Ints, Span, Tables, Text, Union,
};
use crate::dialect::tflite::schema::{
    BOOL, I8, I32, I64, OptionsUnion, Table, U8, U16, U32, table,
};
use crate::dialect::tflite::{CIRCLE_DOMAIN, DOMAIN};

/// What sets TFLite and Circle apart.
pub(super) struct Flavor {
    pub identifier: &'static str,
    pub domain: &'static str,
    pub model: Table,
    /// The schema version of a model that states none.
    pub version: i64,
}

pub(super) const TFLITE: Flavor =
    Flavor { identifier: "TFL3", domain: DOMAIN, model: TFLITE_MODEL, version: 3 };
pub(super) const CIRCLE: Flavor =
    Flavor { identifier: "CIR0", domain: CIRCLE_DOMAIN, model: CIRCLE_MODEL, version: 0 };

/// Metadata keys that are not the names of fields.
pub(super) mod key {
    /// The position that a tensor or a buffer had in its list.
    pub const INDEX: &str = "index";
    /// The contents of a buffer, on whatever refers to it.
    pub const DATA: &str = "data";
    /// Marks contents that lie after the flatbuffer.
    pub const IS_OUTSIDE: &str = "is_outside";
    /// Marks an operator code that no operator had.
    pub const IS_UNUSED: &str = "is_unused";
    /// The place of a signature's tensor among its graph's inputs or outputs.
    pub const POSITION: &str = "position";
    /// A hash of the tensors and operators that a metadata entry counts.
    pub const FINGERPRINT: &str = "fingerprint";
    /// The whole file, if it has option tables of a later schema.
    pub const SOURCE: &str = "source";
    /// A field of a later schema that cannot be carried along.
    pub const UNKNOWN_FIELD: &str = "unknown_field";
    /// The ZIP archive at the end of the file.
    pub const ARCHIVE: &str = "archive";
    /// Where that archive began, if its offsets count from the start of the file.
    pub const ARCHIVE_START: &str = "archive_start";
}

/// The metadata entry that holds a memory plan.
pub(super) const PLAN: &str = "OfflineMemoryAllocation";
/// The entry that lists compressed tensors.
pub(super) const COMPRESSION: &str = "COMPRESSION_METADATA";
/// The entries that name tensors or operators by position, and cannot be made anew.
pub(super) const POSITIONAL: [&str; 2] = [COMPRESSION, "model_control_dependencies"];

macro_rules! model {
    ($subgraph:expr; $($own:tt)*) => {
        table! {
            version: Int(U32), operator_codes: Tables(OPERATOR_CODE), subgraphs: Tables($subgraph),
            description: Text, buffers: Tables(BUFFER), metadata_buffer: Ints(I32),
            metadata: Tables(table! { name: Text, buffer: Int(U32) }),
            signature_defs: Tables(SIGNATURE), $($own)*
        }
    };
}

macro_rules! subgraph {
    ($tensor:expr; $($own:tt)*) => {
        table! {
            tensors: Tables($tensor), inputs: Ints(I32), outputs: Ints(I32),
            operators: Tables(OPERATOR), name: Text, $($own)* debug_metadata_index: Int(I32) => -1
        }
    };
}

macro_rules! tensor {
    ($details:expr; $($own:tt)*) => {
        table! {
            shape: Ints(I32), type: Int(I8), buffer: Int(U32), name: Text,
            quantization: Kind::Table(table! {
                min: Floats, max: Floats, scale: Floats, zero_point: Ints(I64),
                details_type: Int(U8), details: Union($details), quantized_dimension: Int(I32),
            }),
            is_variable: Int(BOOL), sparsity: Kind::Table(SPARSITY), shape_signature: Ints(I32),
            has_rank: Int(BOOL),
            variant_tensors: Tables(table! { shape: Ints(I32), type: Int(I8), has_rank: Int(BOOL) }),
            $($own)*
        }
    };
}

const TFLITE_MODEL: Table = model! {
    subgraph!(tensor!(tflite_details; external_buffer: Int(U32)););
    external_buffer_groups: Tables(table! { name: Text }),
    external_buffers: Tables(table! {
        id: Int(U32), group: Int(U32), offset: Int(I64), length: Int(I64), packing: Text,
    }),
};

const CIRCLE_MODEL: Table = model! {
    subgraph!(tensor!(circle_details; compression_type: Int(I8)); data_format: Int(I8),);
};

const OPERATOR_CODE: Table = table! {
    deprecated_builtin_code: Int(I8), custom_code: Text, version: Int(I32) => 1,
    builtin_code: Int(I32),
};

const OPERATOR: Table = table! {
    opcode_index: Int(U32), inputs: Ints(I32), outputs: Ints(I32),
    builtin_options_type: Int(U8), builtin_options: Union(|code| OptionsUnion::First.table(code)),
    custom_options: Bytes, custom_options_format: Int(I8), mutating_variable_inputs: Ints(BOOL),
    intermediates: Ints(I32), large_custom_options: Span, large_custom_options_size: Int(I64),
    builtin_options_2_type: Int(U8),
    builtin_options_2: Union(|code| OptionsUnion::Second.table(code)),
    debug_metadata_index: Int(I32) => -1,
};

const BUFFER: Table = table! { data: Bytes, outside: Span, size: Int(I64) };

const SIGNATURE: Table = table! {
    inputs: Tables(TENSOR_MAP), outputs: Tables(TENSOR_MAP), signature_key: Text, tag: Text,
    subgraph_index: Int(U32),
};

const TENSOR_MAP: Table = table! { name: Text, tensor_index: Int(U32) };

const SPARSITY: Table = table! {
    traversal_order: Ints(I32), block_map: Ints(I32),
    dim_metadata: Tables(table! {
        format: Int(I8), dense_size: Int(I32),
        array_segments_type: Int(U8), array_segments: Union(index_vector),
        array_indices_type: Int(U8), array_indices: Union(index_vector),
    }),
};

const CUSTOM_DETAILS: Table = table! { custom: Bytes };

const BLOCKWISE_DETAILS: Table = table! {
    scales: Int(I32), zero_points: Int(I32), block_size: Int(I32), block_shape: Ints(I32),
};

const MULTI_AXIS_DETAILS: Table = table! {
    scales: Int(I32), zero_points: Int(I32), block_size: Int(I32), quantized_dimensions: Ints(I32),
};

fn member(union: &[Table], code: i64) -> Option<Table> {
    union.get((code as usize).checked_sub(1)?).copied()
}

fn tflite_details(code: i64) -> Option<Table> {
    member(&[CUSTOM_DETAILS, BLOCKWISE_DETAILS, MULTI_AXIS_DETAILS], code)
}

fn circle_details(code: i64) -> Option<Table> {
    member(&[CUSTOM_DETAILS, table! { axis: Int(I32) }, BLOCKWISE_DETAILS], code)
}

fn index_vector(code: i64) -> Option<Table> {
    const MEMBERS: [Table; 3] =
        [table! { values: Ints(I32) }, table! { values: Ints(U16) }, table! { values: Ints(U8) }];
    member(&MEMBERS, code)
}
