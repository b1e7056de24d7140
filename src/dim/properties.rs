//! Random expressions, held to their direct evaluation at small values of the symbols.

use itertools::iproduct;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::{Atom, Dim, Proof, Symbol};

const NAMES: [&str; 2] = ["a", "b"];
const SIZES: [i64; 8] = [0, 1, 2, 3, 4, 7, 12, 25];

type Point = [i64; 2];

#[derive(Clone, Copy, Debug)]
enum Operator {
    Add,
    Sub,
    Mul,
    FloorDiv,
    CeilDiv,
    TruncDiv,
    Modulo,
    Min,
    Max,
    Broadcast,
}

use Operator::*;

impl Operator {
    fn on_dims(self, left: &Dim, right: &Dim) -> Dim {
        match self {
            Add => left + right,
            Sub => left - right,
            Mul => left * right,
            FloorDiv => left.floor_div(right),
            CeilDiv => left.ceil_div(right),
            TruncDiv => left.trunc_div(right),
            Modulo => left.modulo(right),
            Min => left.minimum(right),
            Max => left.maximum(right),
            Broadcast => left.broadcast(right).unwrap_or(Dim::UNKNOWN),
        }
    }

    /// `None` where the result is undefined, or does not fit in an `i64`.
    fn on_integers(self, left: i128, right: i128) -> Option<i128> {
        let floor = |dividend: i128| (dividend * right.signum()).checked_div_euclid(right.abs());
        let value = match self {
            Add => left + right,
            Sub => left - right,
            Mul => left * right,
            FloorDiv => floor(left)?,
            CeilDiv => -floor(-left)?,
            TruncDiv => left.checked_div(right)?,
            Modulo => left - right * floor(left)?,
            Min => left.min(right),
            Max => left.max(right),
            Broadcast if left == 1 => right,
            Broadcast => (right == 1 || right == left).then_some(left)?,
        };
        i64::try_from(value).is_ok().then_some(value)
    }
}

#[derive(Clone, Debug)]
enum Expression {
    Int(i64),
    Symbol(usize),
    Apply(Operator, Box<[Expression; 2]>),
}

impl Expression {
    fn to_dim(&self) -> Dim {
        match self {
            Expression::Int(value) => (*value).into(),
            Expression::Symbol(index) => Dim::named(NAMES[*index]),
            Expression::Apply(operator, pair) => {
                operator.on_dims(&pair[0].to_dim(), &pair[1].to_dim())
            }
        }
    }

    fn at(&self, point: Point) -> Option<i128> {
        match self {
            Expression::Int(value) => Some((*value).into()),
            Expression::Symbol(index) => Some(point[*index].into()),
            Expression::Apply(operator, pair) => {
                operator.on_integers(pair[0].at(point)?, pair[1].at(point)?)
            }
        }
    }
}

fn coordinate(symbol: &Symbol, point: Point) -> i64 {
    point[usize::from(*symbol != Symbol::Named(NAMES[0].into()))]
}

/// Evaluates the canonical form through its public view, with none of the code under test.
fn evaluate(dim: &Dim, point: Point) -> Option<i128> {
    dim.terms().iter().try_fold(dim.constant_term().into(), |sum: i128, term| {
        let product =
            term.factors().iter().try_fold(term.coefficient().into(), |product: i128, atom| {
                product.checked_mul(evaluate_atom(atom, point)?)
            });
        sum.checked_add(product?)
    })
}

fn evaluate_atom(atom: &Atom, point: Point) -> Option<i128> {
    let operator = match atom {
        Atom::Symbol(symbol) => return Some(coordinate(symbol, point).into()),
        Atom::FloorDiv(_) => FloorDiv,
        Atom::TruncDiv(_) => TruncDiv,
        Atom::Modulo(_) => Modulo,
        Atom::Min(_) => Min,
        Atom::Max(_) => Max,
        Atom::Broadcast(_) => Broadcast,
    };
    let values = atom.arguments().iter().map(|argument| evaluate(argument, point));
    values.reduce(|left, right| operator.on_integers(left?, right?))?
}

fn points() -> impl Iterator<Item = Point> {
    iproduct!(SIZES, SIZES).map(Point::from)
}

fn expressions(integers: BoxedStrategy<i64>) -> BoxedStrategy<Expression> {
    const OPERATORS: &[Operator] =
        &[Add, Add, Sub, Sub, Mul, FloorDiv, CeilDiv, TruncDiv, Modulo, Min, Max, Broadcast];
    let integers = integers.prop_map(Expression::Int);
    let symbols = (0..NAMES.len()).prop_map(Expression::Symbol);
    let leaves = prop_oneof![1 => integers.clone(), 4 => symbols];
    let tree = leaves.prop_recursive(5, 48, 2, move |inner| {
        let right = prop_oneof![inner.clone(), integers.clone()];
        (prop::sample::select(OPERATORS), inner, right).prop_map(|(operator, left, right)| {
            Expression::Apply(operator, Box::new([left, right]))
        })
    });
    tree.boxed()
}

fn small() -> BoxedStrategy<Expression> {
    expressions(prop_oneof![1..5_i64, -4..9_i64].boxed())
}

fn huge() -> BoxedStrategy<Expression> {
    const EDGES: &[i64] = &[i64::MIN, -i64::MAX, -1, 0, 1, 2, 1 << 31, 1 << 62, i64::MAX];
    expressions(prop::sample::select(EDGES).boxed())
}

fn assert_value_and_bounds(expression: &Expression) {
    let dim = expression.to_dim();
    let (low, high) = dim.bounds();
    let limits = [7, 12];
    let ceiling = dim.upper_bound(&|symbol| Some(coordinate(symbol, limits)));
    let is_positive = dim.is_positive_unless_empty();
    for point in points().filter(|_| !dim.is_unknown()) {
        let Some(value) = expression.at(point) else {
            continue;
        };
        // Near the ends of `i64`, a part of the canonical form may overflow where the whole does not.
        assert!(evaluate(&dim, point).is_none_or(|it| it == value), "{dim} at {point:?}");
        let is_within_limits = point[0] <= limits[0] && point[1] <= limits[1];
        let highs = [high, ceiling.filter(|_| is_within_limits)];
        assert!(low.is_none_or(|low| value >= low.into()), "{dim} at {point:?}");
        assert!(highs.iter().flatten().all(|&high| value <= high.into()), "{dim} at {point:?}");
        assert!(!is_positive || point.contains(&0) || value > 0, "{dim} at {point:?}");
    }
}

proptest! {
    #![proptest_config(Config {
        rng_seed: RngSeed::Fixed(0),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn simplifying_keeps_values_within_bounds(expression in small()) {
        assert_value_and_bounds(&expression);
    }

    #[test]
    fn huge_integers_never_wrap(expression in huge()) {
        assert_value_and_bounds(&expression);
        prop_assert!(!expression.to_dim().to_string().is_empty());
    }

    #[test]
    fn substituting_every_symbol_evaluates(expression in small()) {
        let dim = expression.to_dim();
        for point in points().filter(|_| !dim.is_unknown()) {
            let Some(value) = expression.at(point) else { continue };
            let substituted = dim.substitute(&|symbol| Some(coordinate(symbol, point).into()));
            prop_assert_eq!(substituted.as_int().map(i128::from), Some(value), "{} at {:?}", dim, point);
        }
    }

    #[test]
    fn proofs_are_never_wrong(left in small(), right in small()) {
        let (a, b) = (left.to_dim(), right.to_dim());
        let proofs = [a.prove_eq(&b), a.prove_le(&b), a.prove_lt(&b)];
        let differs = a.differs_unless_empty(&b);
        for point in points() {
            let (Some(x), Some(y)) = (left.at(point), right.at(point)) else { continue };
            for (proof, truth) in proofs.into_iter().zip([x == y, x <= y, x < y]) {
                prop_assert!(proof == Proof::Unknown || proof.holds() == truth, "{a}, {b} at {point:?}");
            }
            prop_assert!(!differs || point.contains(&0) || x != y, "{a}, {b} at {point:?}");
        }
    }
}
