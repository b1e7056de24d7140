//! Functions of one element, arithmetic, logic and comparisons.

use super::classes::*;
use crate::attribute::AttributeKind;
use crate::diag::Fault;
use crate::dtype::DataType::*;
use crate::dtype::DataTypeSet;
use crate::op::{Decode, Dialect, Entry, Param};
use crate::ops::{Binary, Clip, Compare, Gated, Trilu, Unary, Where};

const X_TO_Y: &str = "X: T -> Y: T";
const INPUT_TO_OUTPUT: &str = "input: T -> output: T";
const A_B_TO_C: &str = "A: T, B: T -> C: T";

pub(super) fn add(ops: &mut Dialect) {
    add_functions(ops);
    add_activations(ops);
    add_arithmetic(ops);
    add_logic(ops);
    add_choices(ops);
}

fn add_functions(ops: &mut Dialect) {
    // Each with the opsets that bring it, and bfloat16 to it.
    for (name, since, bfloat_since, ports, op) in [
        ("Acos", 7, 22, INPUT_TO_OUTPUT, Unary::Acos),
        ("Acosh", 9, 22, INPUT_TO_OUTPUT, Unary::Acosh),
        ("Asin", 7, 22, INPUT_TO_OUTPUT, Unary::Asin),
        ("Asinh", 9, 22, INPUT_TO_OUTPUT, Unary::Asinh),
        ("Atan", 7, 22, INPUT_TO_OUTPUT, Unary::Atan),
        ("Atanh", 9, 22, INPUT_TO_OUTPUT, Unary::Atanh),
        ("Ceil", 6, 13, X_TO_Y, Unary::Ceil),
        ("Cos", 7, 22, INPUT_TO_OUTPUT, Unary::Cos),
        ("Cosh", 9, 22, INPUT_TO_OUTPUT, Unary::Cosh),
        ("Erf", 13, 13, INPUT_TO_OUTPUT, Unary::Erf),
        ("Exp", 6, 13, INPUT_TO_OUTPUT, Unary::Exp),
        ("Expm1", 29, 29, INPUT_TO_OUTPUT, Unary::Expm1),
        ("Floor", 6, 13, X_TO_Y, Unary::Floor),
        ("HardSwish", 14, 22, X_TO_Y, Unary::HardSwish),
        ("Log", 6, 13, INPUT_TO_OUTPUT, Unary::Log),
        ("Log1p", 29, 29, INPUT_TO_OUTPUT, Unary::Log1p),
        ("Mish", 18, 22, X_TO_Y, Unary::Mish),
        ("Reciprocal", 6, 13, X_TO_Y, Unary::Reciprocal),
        ("Round", 11, 22, X_TO_Y, Unary::Round),
        ("Sigmoid", 6, 13, X_TO_Y, Unary::Sigmoid),
        ("Sin", 7, 22, INPUT_TO_OUTPUT, Unary::Sin),
        ("Sinh", 9, 22, INPUT_TO_OUTPUT, Unary::Sinh),
        ("Softplus", 1, 22, X_TO_Y, Unary::Softplus),
        ("Softsign", 1, 22, INPUT_TO_OUTPUT, Unary::Softsign),
        ("Sqrt", 6, 13, X_TO_Y, Unary::Sqrt),
        ("Tan", 7, 22, INPUT_TO_OUTPUT, Unary::Tan),
        ("Tanh", 6, 13, INPUT_TO_OUTPUT, Unary::Tanh),
    ] {
        ops.add(name, since.., ports).with(and_bfloat(FLOATS, bfloat_since)).op(op);
    }
    ops.add("Erf", 9..13, INPUT_TO_OUTPUT).types("T", NUMBERS).op(Unary::Erf);
    ops.add("Abs", 6.., X_TO_Y).with(and_bfloat(NUMBERS, 13)).op(Unary::Abs);
    ops.add("Neg", 6.., X_TO_Y).with(and_bfloat(FLOATS | SIGNED, 13)).op(Unary::Neg);
    ops.add("Sign", 9.., INPUT_TO_OUTPUT).with(and_bfloat(NUMBERS, 13)).op(Unary::Sign);

    ops.add("IsNaN", 9.., "X: T -> Y: bool")
        .with(and_bfloat(FLOATS, 13))
        .types_since(20, "T", FLOAT8S)
        .op(Unary::IsNaN);
    ops.add("IsInf", 10.., "X: T -> Y: bool")
        .types("T", DataTypeSet::of(&[FLOAT32, FLOAT64]))
        .types_since(20, "T", FLOATS | BFLOAT | FLOAT8S)
        .default("detect_negative", 1)
        .default("detect_positive", 1)
        .decode(|node| {
            let (negative, positive) = (node.get("detect_negative")?, node.get("detect_positive")?);
            Ok(Unary::IsInf { negative, positive })
        });
}

fn add_activations(ops: &mut Dialect) {
    ops.add("Relu", 6.., X_TO_Y)
        .with(and_bfloat(FLOATS, 13))
        .types_since(14, "T", SIGNED)
        .op(Unary::Relu);
    ops.add("LeakyRelu", 6.., X_TO_Y)
        .with(and_bfloat(FLOATS, 16))
        .default("alpha", 0.01)
        .decode(|node| Ok(Unary::LeakyRelu { alpha: node.get("alpha")? }));
    ops.add("ThresholdedRelu", 10.., X_TO_Y)
        .with(and_bfloat(FLOATS, 22))
        .default("alpha", 1.0)
        .decode(|node| Ok(Unary::ThresholdedRelu { alpha: node.get("alpha")? }));
    ops.add("Elu", 6.., X_TO_Y)
        .with(and_bfloat(FLOATS, 22))
        .default("alpha", 1.0)
        .decode(|node| Ok(Unary::Elu { alpha: node.get("alpha")? }));
    ops.add("Celu", 12.., X_TO_Y)
        .types("T", FLOAT32.into())
        .types_since(28, "T", FLOATS | BFLOAT)
        .default("alpha", 1.0)
        .decode(|node| Ok(Unary::Celu { alpha: node.get("alpha")? }));
    ops.add("Selu", 6.., X_TO_Y)
        .with(and_bfloat(FLOATS, 22))
        .default("alpha", 1.673_263_2)
        .default("gamma", 1.050_701)
        .decode(|node| Ok(Unary::Selu { alpha: node.get("alpha")?, gamma: node.get("gamma")? }));
    ops.add("HardSigmoid", 6.., X_TO_Y)
        .with(and_bfloat(FLOATS, 22))
        .default("alpha", 0.2)
        .default("beta", 0.5)
        .decode(|node| {
            Ok(Unary::HardSigmoid { alpha: node.get("alpha")?, beta: node.get("beta")? })
        });
    ops.add("Shrink", 9.., INPUT_TO_OUTPUT)
        .types("T", NUMBERS)
        .default("bias", 0.0)
        .default("lambd", 0.5)
        .decode(|node| Ok(Unary::Shrink { bias: node.get("bias")?, lambda: node.get("lambd")? }));

    fn gelu(node: &Decode) -> Result<Unary, Fault> {
        Ok(Unary::Gelu { tanh: node.choice("approximate", &[("none", false), ("tanh", true)])? })
    }
    fn swish(node: &Decode) -> Result<Unary, Fault> {
        Ok(Unary::Swish { alpha: node.get("alpha")? })
    }
    let floats = FLOATS | BFLOAT;
    ops.add("Gelu", 20.., X_TO_Y).types("T", floats).default("approximate", "none").decode(gelu);
    ops.add("Swish", 24.., X_TO_Y).types("T", floats).default("alpha", 1.0).decode(swish);
    ops.add("GeGLU", 29.., "A: T, B: T -> Y: T")
        .types("T", floats)
        .default("approximate", "none")
        .decode(|node| Ok(Gated { activation: gelu(node)? }));
    ops.add("SwiGLU", 28.., "A: T, B: T -> Y: T")
        .types("T", floats)
        .default("alpha", 1.0)
        .decode(|node| Ok(Gated { activation: swish(node)? }));

    let approximation = |tanh| if tanh { "tanh" } else { "none" };
    ops.emits(move |op: &Unary, cx| {
        Some(match *op {
            Unary::LeakyRelu { alpha } => cx.node("LeakyRelu").with("alpha", alpha),
            Unary::ThresholdedRelu { alpha } => cx.node("ThresholdedRelu").with("alpha", alpha),
            Unary::Elu { alpha } => cx.node("Elu").with("alpha", alpha),
            Unary::Celu { alpha } => cx.node("Celu").with("alpha", alpha),
            Unary::Swish { alpha } => cx.node("Swish").with("alpha", alpha),
            Unary::Selu { alpha, gamma } => {
                cx.node("Selu").with("alpha", alpha).with("gamma", gamma)
            }
            Unary::HardSigmoid { alpha, beta } => {
                cx.node("HardSigmoid").with("alpha", alpha).with("beta", beta)
            }
            Unary::Shrink { bias, lambda } => {
                cx.node("Shrink").with("bias", bias).with("lambd", lambda)
            }
            Unary::Gelu { tanh } => {
                cx.node("Gelu").with_unless("approximate", approximation(tanh), "none")
            }
            Unary::IsInf { negative, positive } => {
                cx.node("IsInf").with("detect_negative", negative).with("detect_positive", positive)
            }
            _ => return None,
        })
    });
    ops.emits(move |op: &Gated, cx| match op.activation {
        Unary::Gelu { tanh } => Some(cx.node("GeGLU").with("approximate", approximation(tanh))),
        Unary::Swish { alpha } => Some(cx.node("SwiGLU").with("alpha", alpha)),
        _ => None,
    });
}

fn add_arithmetic(ops: &mut Dialect) {
    for (name, op) in
        [("Add", Binary::Add), ("Sub", Binary::Sub), ("Mul", Binary::Mul), ("Div", Binary::Div)]
    {
        ops.add(name, 7.., A_B_TO_C)
            .with(and_bfloat(FLOATS | WORDS, 13))
            .types_since(14, "T", INTEGERS)
            .op(op);
    }
    ops.add("Pow", 7..12, "X: T, Y: T -> Z: T").types("T", FLOATS).op(Binary::Pow);
    ops.add("Pow", 12.., "X: T, Y: T1 -> Z: T")
        .with(and_bfloat(FLOATS | DataTypeSet::of(&[S32, S64]), 13))
        .types("T1", NUMBERS)
        .types_since(15, "T1", BFLOAT)
        .op(Binary::Pow);
    ops.add("PRelu", 7.., "X: T, slope: T -> Y: T")
        .with(and_bfloat(FLOATS, 16))
        .types_since(9, "T", WORDS)
        .op(Binary::PRelu);
    ops.add("Mod", 10.., A_B_TO_C)
        .with(and_bfloat(NUMBERS, 13))
        .default("fmod", 0)
        .decode(|node| Ok(if node.get("fmod")? { Binary::Fmod } else { Binary::Mod }));

    for (name, ports, integers, op) in [
        ("Min", "data_0+: T -> min: T", INTEGERS, Binary::Min),
        ("Max", "data_0+: T -> max: T", INTEGERS, Binary::Max),
        ("Sum", "data_0+: T -> sum: T", DataTypeSet::EMPTY, Binary::Sum),
        ("Mean", "data_0+: T -> mean: T", DataTypeSet::EMPTY, Binary::Mean),
    ] {
        ops.add(name, 6.., ports)
            .with(and_bfloat(FLOATS, 13))
            .types_since(12, "T", integers)
            .op(op);
    }

    ops.add("BitShift", 11.., "X: T, Y: T -> Z: T")
        .types("T", UNSIGNED)
        .types_since(28, "T", SIGNED)
        .required("direction", AttributeKind::String)
        .decode(|node| {
            node.choice("direction", &[("LEFT", Binary::ShiftLeft), ("RIGHT", Binary::ShiftRight)])
        });
    ops.emits(|op: &Binary, cx| match op {
        Binary::Mod => Some(cx.node("Mod")),
        Binary::Fmod => Some(cx.node("Mod").with("fmod", 1)),
        Binary::ShiftLeft => Some(cx.node("BitShift").with("direction", "LEFT")),
        Binary::ShiftRight => Some(cx.node("BitShift").with("direction", "RIGHT")),
        _ => None,
    });
}

fn add_logic(ops: &mut Dialect) {
    ops.add("Not", 1.., "X: bool -> Y: bool").op(Unary::Not);
    ops.add("BitwiseNot", 18.., X_TO_Y).types("T", INTEGERS).op(Unary::BitwiseNot);
    for (name, op) in [("And", Binary::And), ("Or", Binary::Or), ("Xor", Binary::Xor)] {
        ops.add(name, 7.., "A: bool, B: bool -> C: bool").op(op);
    }
    for (name, op) in [
        ("BitwiseAnd", Binary::BitwiseAnd),
        ("BitwiseOr", Binary::BitwiseOr),
        ("BitwiseXor", Binary::BitwiseXor),
    ] {
        ops.add(name, 18.., A_B_TO_C).types("T", INTEGERS).op(op);
    }

    fn comparison<'d>(ops: &'d mut Dialect, name: &'static str, since: i64) -> Entry<'d> {
        ops.add(name, since.., "A: T, B: T -> C: bool")
    }
    comparison(ops, "Equal", 7)
        .with(and_bfloat(DataTypeSet::of(&[BOOL, S32, S64]), 13))
        .types_since(11, "T", NUMBERS)
        .types_since(19, "T", STRING.into())
        .op(Compare::Equal);
    for (name, op) in [("Less", Compare::Less), ("Greater", Compare::Greater)] {
        comparison(ops, name, 7).with(and_bfloat(FLOATS, 13)).types_since(9, "T", INTEGERS).op(op);
    }
    for (name, op) in
        [("LessOrEqual", Compare::LessOrEqual), ("GreaterOrEqual", Compare::GreaterOrEqual)]
    {
        comparison(ops, name, 12).with(and_bfloat(NUMBERS, 16)).op(op);
    }
}

fn add_choices(ops: &mut Dialect) {
    ops.add("Where", 9.., "condition: bool, X: T, Y: T -> output: T")
        .with(and_bfloat(CLASSIC, 16))
        .op(Where);

    ops.add("Trilu", 14.., "input: T, k?: s64 -> output: T")
        .types("T", CLASSIC | BFLOAT)
        .default("upper", 1)
        .decode(|node| Ok(Trilu { upper: node.get("upper")? }));
    ops.emits(|op: &Trilu, cx| Some(cx.node("Trilu").with("upper", op.upper)));

    ops.add("Clip", 6..11, INPUT_TO_OUTPUT)
        .types("T", FLOATS)
        .default("min", f32::MIN)
        .default("max", f32::MAX)
        .decode(|node| Ok(Clip { min: node.param("min", 1), max: node.param("max", 2) }));
    ops.add("Clip", 11.., "input: T, min?: T, max?: T -> output: T")
        .with(and_bfloat(FLOATS, 13))
        .types_since(12, "T", INTEGERS)
        .decode(|node| Ok(Clip { min: node.operand_param(1), max: node.operand_param(2) }));
    ops.emits(|op: &Clip, cx| {
        let node = cx.node_with_first("Clip", 1);
        if cx.version >= 11 {
            return Some(node.operand(&like_data(cx, &op.min)?).operand(&like_data(cx, &op.max)?));
        }
        let bound = |param: &Param, open| {
            if param.is_present() { exact_float(cx, param) } else { Some(open) }
        };
        let (min, max) = (bound(&op.min, f32::NEG_INFINITY)?, bound(&op.max, f32::INFINITY)?);
        Some(node.with_unless("min", min, f32::MIN).with_unless("max", max, f32::MAX))
    });
}
