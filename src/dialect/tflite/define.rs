//! What the entries of all builtin ops share: their attributes, their wrappers and their emitters.

use std::sync::Arc;

use super::UNKNOWN_OPTIONS;
use super::schema::{Builtin, Kind, dtype_named};
use crate::attribute::AttributeKind;
use crate::diag::Fault;
use crate::dtype::DataType::{self, *};
use crate::dtype::DataTypeSet;
use crate::fault;
use crate::op::{Decode, Dialect, Draft, Emit, Entry, Op, Operands, Param, Stop};
use crate::ops::{Activation, Arithmetic, Declared, Deferred, Fused, Hybrid, Products, Quantized};
use crate::tensor::Tensor;
use crate::types::{TensorType, Type};

pub(super) type Decoded = Result<Arc<dyn Op>, Fault>;

const FLOATS: DataTypeSet = DataTypeSet::of(&[FLOAT16, BFLOAT16, FLOAT32, FLOAT64]);
/// The dtypes whose quantization says what their elements mean. Files give it to indices too.
const NARROW: DataTypeSet = DataTypeSet::of(&[S2, S4, U4, S8, U8, S16, U16]);
const NUMBERS: DataTypeSet =
    FLOATS.union(NARROW).union(DataTypeSet::of(&[S32, U32, S64, U64, COMPLEX64, COMPLEX128]));

/// The type variables of ports: anything, numbers, and reals as floats or quantized.
const CLASSES: [(&str, DataTypeSet); 8] = [
    ("T", DataTypeSet::ALL),
    ("U", DataTypeSet::ALL),
    ("N", NUMBERS),
    ("M", NUMBERS),
    ("R", FLOATS.union(NARROW)),
    ("W", FLOATS.union(NARROW)),
    ("B", FLOATS.union(DataTypeSet::of(&[S16, S32, S64]))),
    ("I", DataTypeSet::of(&[S8, S16, S32, S64])),
];

const ACTIVATION: &str = "fused_activation_function";
const ACTIVATIONS: [(&str, Activation); 6] = [
    ("NONE", Activation::None),
    ("RELU", Activation::Relu),
    ("RELU_N1_TO_1", Activation::Relu1),
    ("RELU6", Activation::Relu6),
    ("TANH", Activation::Other),
    ("SIGN_BIT", Activation::Other),
];

/// Adds the builtin op `name`, whose attributes are its options.
pub(super) fn define(
    ops: &mut Dialect,
    name: &'static str,
    ports: &'static str,
    decode: impl Fn(&Decode) -> Decoded + Send + Sync + 'static,
) {
    entry(ops, name, ports).decode_any(move |node| match node.attributes.get(UNKNOWN_OPTIONS) {
        Some(_) => plain(Declared::of(node)),
        None => decode(node),
    });
}

fn entry<'d>(ops: &'d mut Dialect, name: &'static str, ports: &'static str) -> Entry<'d> {
    let is_named = |variable| ports.split([' ', ',']).any(|word| word == variable);
    let classes = CLASSES.into_iter().filter(|&(variable, _)| is_named(variable));
    let entry = classes
        .fold(ops.add(name, .., ports), |entry, (variable, dtypes)| entry.types(variable, dtypes));
    let fields = Builtin::named(name).expect("an entry names a builtin op").fields();
    fields.iter().fold(entry, |entry, field| match (field.scalar(field.default), field.kind) {
        (Some(default), _) => entry.default(field.name, default),
        (_, Kind::Text) => entry.optional(field.name, AttributeKind::String),
        (_, Kind::Bytes) => entry.optional(field.name, AttributeKind::Tensor),
        (_, Kind::Floats) => entry.optional(field.name, AttributeKind::Floats),
        _ => entry.optional(field.name, AttributeKind::Ints),
    })
}

/// An op that means the same whatever its operands' quantization.
pub(super) fn plain(op: impl Op) -> Decoded {
    Ok(Arc::new(op))
}

/// The op that `settle` makes of the operands: now, or when enough is known of them.
pub(super) fn settled(
    node: &Decode,
    settle: impl Fn(&Operands) -> Result<Arc<dyn Op>, Stop> + Send + Sync + 'static,
) -> Decoded {
    match settle(node) {
        Ok(op) => Ok(op),
        Err(Stop::Fault(fault)) => Err(fault),
        Err(Stop::Unknown) => {
            plain(Deferred { settle: Box::new(settle), declared: Declared::of(node) })
        }
    }
}

/// The dtype that an option names.
pub(super) fn dtype_option(node: &Decode, name: &str) -> Result<DataType, Fault> {
    let word = node.get(name)?;
    dtype_named(word)
        .ok_or_else(|| fault!(AttributeValue, "needs a dtype for `{name}`, but gets {word:?}"))
}

pub(super) fn activation(node: &Decode) -> Result<Activation, Fault> {
    match node.attributes.get(ACTIVATION) {
        Some(_) => node.choice(ACTIVATION, &ACTIVATIONS),
        None => Ok(Activation::None),
    }
}

pub(super) fn is_narrow(ty: &Type) -> bool {
    ty.dtype().is_some_and(|dtype| NARROW.contains(dtype))
}

fn types<'a>(node: &Decode<'a>) -> impl Iterator<Item = &'a Type> {
    let operands = node.present().filter_map(|position| node.ty(position).ok());
    operands.chain((0..node.result_count()).filter_map(|result| node.declared_result(result)))
}

fn fused(node: &Decode, core: Arc<dyn Op>) -> Decoded {
    match activation(node)? {
        Activation::None => Ok(core),
        activation => plain(Fused { core, activation }),
    }
}

/// `core` with the quantization of the node's operands and result.
pub(super) fn scaled(node: &Decode, core: Arc<dyn Op>, arithmetic: Arithmetic) -> Quantized {
    let operand = |position| node.ty(position).ok()?.quantization().cloned();
    let result = node.declared_result(0);
    Quantized {
        core,
        arithmetic,
        activation: Activation::None,
        operands: (0..node.operand_count()).map(operand).collect(),
        result: result.and_then(Type::quantization).cloned(),
        dtype: result.and_then(Type::dtype),
    }
}

/// Like [`scaled`], with the node's activation.
pub(super) fn quantized(node: &Decode, core: Arc<dyn Op>, arithmetic: Arithmetic) -> Decoded {
    plain(Quantized { activation: activation(node)?, ..scaled(node, core, arithmetic) })
}

/// A sum of products. A float input that meets a quantized weight is quantized as it comes, with a
/// zero point if `is_asymmetric`.
pub(super) fn summed(
    node: &Decode,
    core: Arc<dyn Op>,
    products: Products,
    is_asymmetric: bool,
) -> Decoded {
    let arithmetic = Arithmetic::Products(products);
    if !node.dtype(products.input).is_ok_and(DataType::is_float) || !node.ty(1).is_ok_and(is_narrow)
    {
        return computed(node, core, arithmetic);
    }
    let inner = Quantized { activation: activation(node)?, ..scaled(node, core, arithmetic) };
    plain(Hybrid { inner, products, is_asymmetric })
}

/// An op that computes, with its activation, and by `arithmetic` if the node is quantized.
pub(super) fn computed(node: &Decode, core: Arc<dyn Op>, arithmetic: Arithmetic) -> Decoded {
    let needs_scales = matches!(arithmetic, Arithmetic::Products(_));
    match types(node).any(|ty| is_narrow(ty) && (needs_scales || ty.quantization().is_some())) {
        true => quantized(node, core, arithmetic),
        false => fused(node, core),
    }
}

/// Whether all quantized data of the node has one scale and zero point.
pub(super) fn is_quantized_alike(node: &Decode) -> bool {
    let is_data = |ty: &&Type| is_narrow(ty) || **ty == Type::Unknown;
    let mut quantizations = types(node).filter(is_data).map(Type::quantization);
    let first = quantizations.next().flatten();
    first.is_none_or(|first| !first.is_per_axis()) && quantizations.all(|other| other == first)
}

/// An op that only moves elements. It stays plain if they keep their meaning.
pub(super) fn moved(node: &Decode, core: Arc<dyn Op>) -> Decoded {
    match is_quantized_alike(node) && activation(node)? == Activation::None {
        true => Ok(core),
        false => computed(node, core, Arithmetic::Stored),
    }
}

/// Spells ops of type `T`, whether plain or wrapped.
pub(super) fn spell<T: Op>(ops: &mut Dialect, emit: fn(&T, &Emit) -> Option<Draft>) {
    ops.emits(emit);
    ops.emits(move |op: &Fused, cx| with_activation(emit(op.core.downcast()?, cx)?, op.activation));
    ops.emits(move |op: &Quantized, cx| {
        let result = TensorType { dtype: op.dtype, shape: None, quantization: op.result.clone() };
        let draft =
            Draft { declared: Some(Type::Tensor(result)), ..emit(op.core.downcast()?, cx)? };
        with_activation(draft, op.activation)
    });
}

fn with_activation(draft: Draft, activation: Activation) -> Option<Draft> {
    let (name, _) = ACTIVATIONS[..4].iter().find(|(_, own)| *own == activation)?;
    Some(draft.with_unless(ACTIVATION, *name, "NONE"))
}

/// A node that moves the elements of the first operand, which is its only one so far.
pub(super) fn moving(cx: &Emit, name: &'static str) -> Draft {
    let declared = cx.ty(0).ok().map(|ty| ty.with_shape(None));
    Draft { declared, ..cx.node_with_first(name, 1) }
}

/// A constant of 32-bit indices, if they fit.
pub(super) fn indices(shape: &[usize], numbers: impl IntoIterator<Item = i64>) -> Option<Param> {
    let numbers: Option<Vec<i32>> =
        numbers.into_iter().map(|number| number.try_into().ok()).collect();
    Some(Param::Fixed(Tensor::new(shape, numbers?).ok()?))
}

/// Like [`indices`], for a vector.
pub(super) fn index_list(numbers: &[i64]) -> Option<Param> {
    indices(&[numbers.len()], numbers.iter().copied())
}

/// The one constant integer of an operand.
pub(super) fn single(operands: &Operands, position: usize) -> Result<i64, Stop> {
    operands.scalar_dim(position)?.as_int().ok_or(Stop::Unknown)
}
