//! The arithmetic operators. Integers take an inlined path that does not allocate.

use std::iter::{Product, Sum};
use std::ops::{Add, Mul, Neg, Sub};

use super::{Dim, Repr};

macro_rules! operator {
    ($trait:ident, $method:ident, $on_integers:path, $on_expressions:expr) => {
        impl $trait<&Dim> for &Dim {
            type Output = Dim;

            #[inline]
            fn $method(self, other: &Dim) -> Dim {
                match (&self.0, &other.0) {
                    (Repr::Int(left), Repr::Int(right)) => {
                        Dim::int_or_unknown($on_integers(*left, *right))
                    }
                    _ => $on_expressions(self, other),
                }
            }
        }

        operator!(@forward $trait, $method, Dim, &Dim, |other| other);
        operator!(@forward $trait, $method, Dim, Dim, |other| &other);
        operator!(@forward $trait, $method, &Dim, Dim, |other| &other);
        operator!(@forward $trait, $method, Dim, i64, |other| &Dim::from(other));
        operator!(@forward $trait, $method, &Dim, i64, |other| &Dim::from(other));
    };
    (@forward $trait:ident, $method:ident, $left:ty, $right:ty, |$other:ident| $borrowed:expr) => {
        impl $trait<$right> for $left {
            type Output = Dim;

            #[inline]
            fn $method(self, $other: $right) -> Dim {
                <&Dim as $trait<&Dim>>::$method(&self, $borrowed)
            }
        }
    };
}

operator!(Add, add, i64::checked_add, |left, right| { Dim::add_and_shorten(left, right, 1) });
operator!(Sub, sub, i64::checked_sub, |left, right| { Dim::add_and_shorten(left, right, -1) });
operator!(Mul, mul, i64::checked_mul, Dim::multiply);

impl Neg for &Dim {
    type Output = Dim;

    #[inline]
    fn neg(self) -> Dim {
        self * -1
    }
}

impl Neg for Dim {
    type Output = Dim;

    #[inline]
    fn neg(self) -> Dim {
        -&self
    }
}

impl Sum for Dim {
    fn sum<I: Iterator<Item = Dim>>(dims: I) -> Dim {
        dims.fold(Dim::ZERO, Add::add)
    }
}

impl<'a> Sum<&'a Dim> for Dim {
    fn sum<I: Iterator<Item = &'a Dim>>(dims: I) -> Dim {
        dims.fold(Dim::ZERO, Add::add)
    }
}

impl Product for Dim {
    fn product<I: Iterator<Item = Dim>>(dims: I) -> Dim {
        dims.fold(Dim::ONE, Mul::mul)
    }
}

impl<'a> Product<&'a Dim> for Dim {
    fn product<I: Iterator<Item = &'a Dim>>(dims: I) -> Dim {
        dims.fold(Dim::ONE, Mul::mul)
    }
}
