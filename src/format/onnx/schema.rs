//! The field numbers of ONNX's messages, and the fields that are kept as metadata.

use crate::attribute::AttributeKind;

/// A field that the IR has no place for: its number, its name in the metadata, and its form there.
pub(super) type Extra = (u32, &'static str, Form);

#[derive(Clone, Copy)]
pub(super) enum Form {
    Int,
    Text,
    /// Keys and values in turn, as strings.
    Properties,
    /// A string for each message, still encoded.
    Messages,
}

/// Names of metadata that mirror no single field.
pub(super) mod key {
    /// Anywhere: the fields that no table lists, still encoded.
    pub const UNKNOWN_FIELDS: &str = "unknown_fields";
    /// On a module: the IR version.
    pub const IR_VERSION: &str = "ir_version";
    /// On a module: it came with external data.
    pub const EXTERNAL_DATA: &str = "external_data";
    /// On a graph: its name is empty, and is to stay so.
    pub const UNNAMED: &str = "unnamed";
    /// On a graph below IR 4: the names of its inputs and listed initializers, in order.
    pub const INPUT_ORDER: &str = "input_order";
    /// On a graph: encoded `value_info` entries that name none of its values.
    pub const STRAY_INFO: &str = "stray_value_info";
    /// On a graph: encoded `value_info` entries that say more of a value already described.
    pub const FURTHER_INFO: &str = "further_value_info";
    /// On a value that would not be there otherwise: it is described in `value_info`.
    pub const IN_VALUE_INFO: &str = "in_value_info";
    /// On a constant below IR 4: it is not listed among the inputs, though it should be.
    pub const UNLISTED: &str = "unlisted";
    /// On an output: it has a type that says nothing, as opposed to none.
    pub const EMPTY_TYPE: &str = "empty_type";
    /// Beside a type: the denotation of each type and dim within it, outermost first.
    pub const DENOTATIONS: &str = "denotations";
    /// On an initializer: the extras of its tensor.
    pub const TENSOR: &str = "tensor";
    /// On a sparse initializer: its record.
    pub const SPARSE: &str = "sparse";
    /// On a node or function: the extras of each attribute that has any.
    pub const ATTRIBUTES: &str = "attributes";
    /// Among an attribute's extras: those of each tensor or type that it holds.
    pub const ITEMS: &str = "items";
    /// Among a tensor's extras: its name.
    pub const NAME: &str = "name";
    /// In a sparse tensor's record: the dense shape.
    pub const DIMS: &str = "dims";
}

const fn doc_string(number: u32) -> Extra {
    (number, "doc_string", Form::Text)
}

const fn metadata_props(number: u32) -> Extra {
    (number, "metadata_props", Form::Properties)
}

macro_rules! messages {
    ($($message:ident { $($field:ident = $number:literal),* } $([$($extra:expr),*])?)*) => {$(
        pub(super) mod $message {
            $(pub const $field: u32 = $number;)*
            $(pub const EXTRAS: &[super::Extra] = {
                use super::*;
                &[$($extra),*]
            };)?
        }
    )*};
}

messages! {
    model { IR_VERSION = 1, GRAPH = 7, OPSET_IMPORT = 8, FUNCTION = 25 } [
        (2, "producer_name", Form::Text),
        (3, "producer_version", Form::Text),
        (4, "domain", Form::Text),
        (5, "model_version", Form::Int),
        doc_string(6),
        metadata_props(14),
        (20, "training_info", Form::Messages),
        (26, "configuration", Form::Messages)
    ]
    opset { DOMAIN = 1, VERSION = 2 }
    entry { KEY = 1, VALUE = 2 }
    function {
        NAME = 1, INPUT = 4, OUTPUT = 5, PARAMETER = 6, NODE = 7, OPSET_IMPORT = 9, DOMAIN = 10,
        DEFAULT = 11, VALUE_INFO = 12
    } [doc_string(8), (13, crate::ir::OVERLOAD, Form::Text), metadata_props(14)]
    graph {
        NODE = 1, NAME = 2, INITIALIZER = 5, INPUT = 11, OUTPUT = 12, VALUE_INFO = 13,
        SPARSE_INITIALIZER = 15
    } [doc_string(10), (14, "quantization_annotation", Form::Messages), metadata_props(16)]
    node { INPUT = 1, OUTPUT = 2, NAME = 3, OP_TYPE = 4, ATTRIBUTE = 5, DOMAIN = 7 } [
        doc_string(6),
        (8, crate::ir::OVERLOAD, Form::Text),
        metadata_props(9),
        (10, "device_configurations", Form::Messages)
    ]
    attribute {
        NAME = 1, FLOAT = 2, INT = 3, STRING = 4, TENSOR = 5, GRAPH = 6, FLOATS = 7, INTS = 8,
        STRINGS = 9, TENSORS = 10, GRAPHS = 11, TYPE = 14, TYPES = 15, KIND = 20, REFERENCE = 21,
        SPARSE_TENSOR = 22, SPARSE_TENSORS = 23
    } [doc_string(13)]
    value_info { NAME = 1, TYPE = 2 } [doc_string(3), metadata_props(4)]
    tensor {
        DIMS = 1, DATA_TYPE = 2, FLOAT_DATA = 4, INT32_DATA = 5, STRING_DATA = 6, INT64_DATA = 7,
        NAME = 8, RAW_DATA = 9, DOUBLE_DATA = 10, UINT64_DATA = 11, EXTERNAL_DATA = 13,
        DATA_LOCATION = 14
    } [(3, "segment", Form::Messages), doc_string(12), metadata_props(16)]
    sparse_tensor { VALUES = 1, INDICES = 2, DIMS = 3 }
    value_type {
        TENSOR = 1, SEQUENCE = 4, MAP = 5, DENOTATION = 6, OPAQUE = 7, SPARSE = 8, OPTIONAL = 9
    }
    tensor_type { DATA_TYPE = 1, SHAPE = 2 }
    container_type { ELEMENT = 1 }
    map_type { KEY = 1, VALUE = 2 }
    opaque_type { DOMAIN = 1, NAME = 2 }
    shape { DIM = 1 }
    dim { VALUE = 1, PARAM = 2, DENOTATION = 3 }
}

/// The value of a tensor's `data_location` that means another file.
pub(super) const EXTERNAL: i64 = 1;

/// The tensors of a sparse one: the field, its name in the record, and the name of its extras.
pub(super) const SPARSE_PARTS: [(u32, &str, &str); 2] = [
    (sparse_tensor::VALUES, "values", "values_extras"),
    (sparse_tensor::INDICES, "indices", "indices_extras"),
];

/// Each kind of attribute, with the field that holds its value. ONNX numbers them from 1.
pub(super) const ATTRIBUTE_KINDS: [(AttributeKind, u32); 14] = [
    (AttributeKind::Float, attribute::FLOAT),
    (AttributeKind::Int, attribute::INT),
    (AttributeKind::String, attribute::STRING),
    (AttributeKind::Tensor, attribute::TENSOR),
    (AttributeKind::Body, attribute::GRAPH),
    (AttributeKind::Floats, attribute::FLOATS),
    (AttributeKind::Ints, attribute::INTS),
    (AttributeKind::Strings, attribute::STRINGS),
    (AttributeKind::Tensors, attribute::TENSORS),
    (AttributeKind::Bodies, attribute::GRAPHS),
    (AttributeKind::Record, attribute::SPARSE_TENSOR),
    (AttributeKind::Records, attribute::SPARSE_TENSORS),
    (AttributeKind::Type, attribute::TYPE),
    (AttributeKind::Types, attribute::TYPES),
];

/// Whether a model of this IR version lists every initializer among its inputs.
pub(super) fn lists_initializers(ir_version: i64) -> bool {
    (1..4).contains(&ir_version)
}
