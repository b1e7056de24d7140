//! Ops that work on each element by itself.

use std::sync::Arc;

use super::define::{
    Decoded, computed, define, is_quantized_alike, moved, plain, quantized, settled, spell,
};
use crate::diag::Fault;
use crate::dtype::DataType;
use crate::fault;
use crate::op::{Decode, Dialect, Op, Param};
use crate::ops::Arithmetic::{self, Stored, Unknown};
use crate::ops::{Binary, Cast, Clip, Compare, Expand, Recipe, Reshape, ShapeOf, Unary, Where};
use crate::tensor::Tensor;

const ONE_NUMBER: &str = "x: N -> y: N";
const ONE_REAL: &str = "x: R -> y: R";
const TWO_NUMBERS: &str = "a: N, b: N -> c: N";
const TWO_TRUTHS: &str = "a: bool, b: bool -> c: bool";
const COMPARISON: &str = "a: T, b: T -> c: bool";

const UNARY: [(&str, &str, Unary, Arithmetic); 19] = [
    ("RELU", ONE_NUMBER, Unary::Relu, Arithmetic::Clamp(0.0, f32::INFINITY)),
    ("LOGISTIC", ONE_REAL, Unary::Sigmoid, Arithmetic::Logistic),
    ("TANH", ONE_REAL, Unary::Tanh, Arithmetic::Tanh),
    ("HARD_SWISH", ONE_REAL, Unary::HardSwish, Arithmetic::HardSwish),
    ("ELU", ONE_REAL, Unary::Elu { alpha: 1.0 }, Arithmetic::Rounded),
    ("ABS", ONE_NUMBER, Unary::Abs, Arithmetic::Abs),
    ("NEG", ONE_NUMBER, Unary::Neg, Unknown),
    ("SIGN", ONE_NUMBER, Unary::Sign, Unknown),
    ("SQUARE", ONE_NUMBER, Unary::Square, Unknown),
    ("SQRT", ONE_REAL, Unary::Sqrt, Unknown),
    ("RSQRT", ONE_REAL, Unary::Rsqrt, Arithmetic::Rsqrt),
    ("EXP", ONE_REAL, Unary::Exp, Arithmetic::Rounded),
    ("LOG", ONE_REAL, Unary::Log, Arithmetic::Rounded),
    ("SIN", ONE_REAL, Unary::Sin, Unknown),
    ("COS", ONE_REAL, Unary::Cos, Unknown),
    ("FLOOR", ONE_REAL, Unary::Floor, Unknown),
    ("CEIL", ONE_REAL, Unary::Ceil, Unknown),
    ("ROUND", ONE_REAL, Unary::Round, Unknown),
    ("LOGICAL_NOT", "x: bool -> y: bool", Unary::Not, Unknown),
];

const BINARY: [(&str, &str, Binary, Arithmetic); 12] = [
    ("ADD", TWO_NUMBERS, Binary::Add, Arithmetic::Add),
    ("SUB", TWO_NUMBERS, Binary::Sub, Arithmetic::Sub),
    ("MUL", TWO_NUMBERS, Binary::Mul, Arithmetic::Mul),
    ("DIV", TWO_NUMBERS, Binary::Div, Unknown),
    ("POW", TWO_NUMBERS, Binary::Pow, Unknown),
    ("FLOOR_MOD", TWO_NUMBERS, Binary::Mod, Unknown),
    ("MAXIMUM", TWO_NUMBERS, Binary::Max, Stored),
    ("MINIMUM", TWO_NUMBERS, Binary::Min, Stored),
    ("PRELU", "x: R, alpha: W -> y: R", Binary::PRelu, Arithmetic::PRelu),
    ("LOGICAL_AND", TWO_TRUTHS, Binary::And, Unknown),
    ("LOGICAL_OR", TWO_TRUTHS, Binary::Or, Unknown),
    ("BITWISE_XOR", TWO_NUMBERS, Binary::BitwiseXor, Unknown),
];

const CLIPS: [(&str, f32, f32); 3] =
    [("RELU6", 0.0, 6.0), ("RELU_N1_TO_1", -1.0, 1.0), ("RELU_0_TO_1", 0.0, 1.0)];

const COMPARISONS: [(&str, Compare); 5] = [
    ("EQUAL", Compare::Equal),
    ("LESS", Compare::Less),
    ("LESS_EQUAL", Compare::LessOrEqual),
    ("GREATER", Compare::Greater),
    ("GREATER_EQUAL", Compare::GreaterOrEqual),
];

pub(super) fn add(ops: &mut Dialect) {
    add_unary(ops);
    add_binary(ops);
    add_conditions(ops);
    add_conversions(ops);
}

fn add_unary(ops: &mut Dialect) {
    for (name, ports, op, arithmetic) in UNARY {
        define(ops, name, ports, move |node| computed(node, Arc::new(op), arithmetic));
    }
    define(ops, "LEAKY_RELU", ONE_REAL, |node| {
        let alpha = node.get("alpha")?;
        computed(node, Arc::new(Unary::LeakyRelu { alpha }), Arithmetic::LeakyRelu(alpha))
    });
    define(ops, "GELU", ONE_REAL, |node| {
        computed(
            node,
            Arc::new(Unary::Gelu { tanh: node.get("approximate")? }),
            Arithmetic::Rounded,
        )
    });
    spell(ops, |op: &Unary, cx| match *op {
        Unary::LeakyRelu { alpha } => Some(cx.node("LEAKY_RELU").with("alpha", alpha)),
        Unary::Gelu { tanh } => Some(cx.node("GELU").with_unless("approximate", tanh, false)),
        _ => UNARY.iter().find(|entry| entry.2 == *op).map(|entry| cx.node(entry.0)),
    });

    for (name, min, max) in CLIPS {
        define(ops, name, ONE_NUMBER, move |node| {
            computed(node, Arc::new(Clip::between(min, max)), Arithmetic::Clamp(min, max))
        });
    }
    spell(ops, |op: &Clip, cx| {
        let bounds = op.fixed_bounds()?;
        let (name, ..) = CLIPS.into_iter().find(|&(_, min, max)| (min, max) == bounds)?;
        Some(cx.node_with_first(name, 1))
    });
}

fn add_binary(ops: &mut Dialect) {
    for (name, ports, op, arithmetic) in BINARY {
        define(ops, name, ports, move |node| computed(node, Arc::new(op), arithmetic));
    }
    spell(ops, |op: &Binary, cx| {
        BINARY.iter().find(|entry| entry.2 == *op).map(|entry| cx.node(entry.0))
    });

    define(ops, "ADD_N", "inputs+: N -> sum: N", |node| {
        computed(node, Arc::new(Binary::Sum), Unknown)
    });
    define(ops, "SQUARED_DIFFERENCE", TWO_NUMBERS, |node| {
        let recipe = Recipe::new(2).with(Binary::Sub, &[0, 1]).then(Unary::Square);
        computed(node, Arc::new(recipe), Arithmetic::SquaredDifference)
    });
    define(ops, "FLOOR_DIV", TWO_NUMBERS, |node| {
        let mut recipe = Recipe::new(2);
        if node.dtype(0).is_ok_and(DataType::is_float) {
            return plain(recipe.with(Binary::Div, &[0, 1]).then(Unary::Floor));
        }
        let remainder = recipe.add(Binary::Mod, &[0, 1]);
        let multiple = recipe.add(Binary::Sub, &[0, remainder]);
        computed(node, Arc::new(recipe.with(Binary::Div, &[multiple, 1])), Unknown)
    });
}

/// Stored integers compare as their real numbers do if they have one quantization.
fn compared(node: &Decode, core: Arc<dyn Op>) -> Decoded {
    if is_quantized_alike(node) { Ok(core) } else { computed(node, core, Arithmetic::Compared) }
}

fn add_conditions(ops: &mut Dialect) {
    for (name, op) in COMPARISONS {
        define(ops, name, COMPARISON, move |node| compared(node, Arc::new(op)));
    }
    define(ops, "NOT_EQUAL", COMPARISON, |node| {
        compared(node, Arc::new(Recipe::new(2).with(Compare::Equal, &[0, 1]).then(Unary::Not)))
    });

    let ports = "condition: bool, x: T, y: T -> output: T";
    define(ops, "SELECT_V2", ports, |node| moved(node, Arc::new(Where)));
    // Here a vector chooses along the first axis.
    define(ops, "SELECT", ports, |node| {
        let core = settled(node, |operands| {
            let (1, rank @ 2..) = (operands.rank(0)?, operands.rank(1)?) else {
                return Ok(Arc::new(Where));
            };
            let target = Param::ints((0..rank).map(|axis| if axis == 0 { -1 } else { 1 }));
            let mut recipe = Recipe::new(3);
            let column = recipe.add(Reshape { target, zero_copies: false }, &[0]);
            Ok(Arc::new(recipe.with(Where, &[column, 1, 2])))
        });
        moved(node, core?)
    });
}

/// These ops take their result's dtype from its tensor.
fn cast(node: &Decode) -> Result<Cast, Fault> {
    let dtype = node.declared_result(0).and_then(|ty| ty.dtype());
    dtype
        .map(Cast::new)
        .ok_or_else(|| fault!(DtypeNotAllowed, "needs a declared dtype for its result"))
}

fn add_conversions(ops: &mut Dialect) {
    define(ops, "CAST", "input: T -> output: U", |node| plain(cast(node)?));
    // The interpreter spreads out a sparse constant when it reads it.
    define(ops, "DENSIFY", "input: T -> output: T", |node| {
        quantized(node, Arc::new(cast(node)?), Stored)
    });
    for name in ["QUANTIZE", "DEQUANTIZE"] {
        define(ops, name, "input: T -> output: N", |node| {
            quantized(node, Arc::new(cast(node)?), Arithmetic::Convert)
        });
    }
    define(ops, "ZEROS_LIKE", "input: N -> output: N", |node| {
        let core = settled(node, |operands| {
            let mut recipe = Recipe::new(1);
            let shape = recipe.add(ShapeOf { start: 0, end: None }, &[0]);
            let zero = recipe.constant(Tensor::zeros(operands.dtype(0)?, [])?);
            Ok(Arc::new(recipe.with(Expand { shape: Param::Operand(1) }, &[zero, shape])))
        });
        computed(node, core?, Unknown)
    });
}
