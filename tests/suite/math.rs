//! Element-wise arithmetic on nested containers.

use railgraph::math::{self, Accumulator, MathError};

#[test]
fn containers_and_numbers_stand_on_the_right() -> Result<(), MathError> {
    let mut values = ((), [1, -7], vec![(0.5_f32, 9_u8)]);
    math::multiply(&mut values, &((), [3, 2], vec![(4.0, 2)]))?;
    math::minus(&mut values, 1)?;
    assert_eq!(values, ((), [2, -15], vec![(1.0, 17)]));
    math::max(&mut values, 1.5)?;
    math::min(&mut values, 10)?;
    assert_eq!(values, ((), [2, 1], vec![(1.5, 10)]));
    math::assign(&mut values, 4)?;
    assert_eq!(values, ((), [4, 4], vec![(4.0, 4)]));
    Ok(())
}

#[test]
fn functions_of_one_argument() -> Result<(), MathError> {
    let mut values = (-10, -6.25);
    math::abs(&mut values)?;
    math::sqrt(&mut values)?;
    assert_eq!(values, (3, 2.5));
    math::sqr(&mut values)?;
    math::pow(&mut values, 1.5)?;
    assert_eq!(values, (27, 15.625));
    Ok(())
}

#[test]
fn large_integers_stay_exact() -> Result<(), MathError> {
    let mut value = 3_u64;
    math::pow(&mut value, 40.0)?;
    math::plus(&mut value, 1.0)?;
    assert_eq!(value, 3_u64.pow(40) + 1);
    assert!(math::percent_diff(&value, value - 1)? > 0.0);
    Ok(())
}

#[test]
fn a_failed_call_changes_nothing() {
    let mut values = (8.0, vec![4_u8, 200]);
    assert_eq!(math::plus(&mut values, &(1.0, vec![1])), Err(MathError::UnequalLengths(2, 1)));
    assert_eq!(math::divide(&mut values, &(2.0, vec![2, 0])), Err(MathError::DivisionByZero));
    assert_eq!(math::multiply(&mut values, 2), Err(MathError::OutOfRange));
    assert_eq!(values, (8.0, vec![4, 200]));
}

#[test]
fn percent_diff_at_the_edges() {
    let (a, b) = (vec![0.0, 1.0, f64::INFINITY, -3.0], vec![-0.0, 0.0, f64::INFINITY, -2.0]);
    assert_eq!(math::percent_diff(&a, &b), Ok(vec![0.0, f64::INFINITY, 0.0, 50.0]));
    assert!(math::percent_diff(&f64::NAN, 1).unwrap().is_nan());
    assert!(!math::is_finite(&a) && math::is_finite(&((), [1.0])));
}

#[test]
fn operators() {
    let mut total = Accumulator::new((1, [2.0]));
    total += &(4, [1.0]);
    total *= 4;
    total -= 2;
    total /= 4;
    assert_eq!(total.finish(), Ok((4, [2.5])));
}
