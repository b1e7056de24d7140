//! Vectors, arrays and tuples pass each operation on to their parts.

use super::{Elementwise, MathError, Operand, Operation, Value};

/// The right side for each of the `len` items of a sequence.
fn counterparts<'a, T: 'a, Sequence: AsRef<[T]>>(
    len: usize,
    right: Operand<'a, Sequence>,
) -> Result<impl Iterator<Item = Operand<'a, T>>, MathError> {
    if let Operand::Each(sequence) = right
        && sequence.as_ref().len() != len
    {
        return Err(MathError::UnequalLengths(len, sequence.as_ref().len()));
    }
    Ok((0..len).map(move |index| right.part(|sequence| &sequence.as_ref()[index])))
}

macro_rules! sequence {
    ([$($generics:tt)*] $sequence:ty => $real:ty, $collect:expr) => {
        impl<T: Elementwise, $($generics)*> Elementwise for $sequence {
            type Real = $real;

            fn update(&mut self, operation: Operation, right: Operand<'_, Self>) -> Result<(), MathError> {
                counterparts(self.len(), right)?.zip(self).try_for_each(|(right, left)| left.update(operation, right))
            }

            fn measure(&self, right: Operand<'_, Self>, measure: fn(Value, Value) -> f64) -> Result<$real, MathError> {
                let results = counterparts(self.len(), right)?.zip(self).map(|(right, left)| left.measure(right, measure));
                results.collect::<Result<Vec<_>, _>>().map($collect)
            }

            fn every(&self, test: fn(Value) -> bool) -> bool {
                self.iter().all(|item| item.every(test))
            }
        }
    };
}

sequence!([] Vec<T> => Vec<T::Real>, std::convert::identity);
sequence!([const N: usize] [T; N] => [T::Real; N], |items| items.try_into().ok().expect("one result per item"));

macro_rules! tuples {
    ($(($($part:ident $index:tt),*))*) => {$(
        #[allow(unused_variables, reason = "the empty tuple has no parts")]
        impl<$($part: Elementwise),*> Elementwise for ($($part,)*) {
            type Real = ($($part::Real,)*);

            fn update(&mut self, operation: Operation, right: Operand<'_, Self>) -> Result<(), MathError> {
                $(self.$index.update(operation, right.part(|tuple| &tuple.$index))?;)*
                Ok(())
            }

            fn measure(&self, right: Operand<'_, Self>, measure: fn(Value, Value) -> f64) -> Result<Self::Real, MathError> {
                Ok(($(self.$index.measure(right.part(|tuple| &tuple.$index), measure)?,)*))
            }

            fn every(&self, test: fn(Value) -> bool) -> bool {
                true $(&& self.$index.every(test))*
            }
        }
    )*};
}

tuples! {
    ()
    (A 0)
    (A 0, B 1)
    (A 0, B 1, C 2)
    (A 0, B 1, C 2, D 3)
    (A 0, B 1, C 2, D 3, E 4)
    (A 0, B 1, C 2, D 3, E 4, F 5)
    (A 0, B 1, C 2, D 3, E 4, F 5, G 6)
    (A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7)
}
