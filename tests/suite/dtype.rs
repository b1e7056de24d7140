//! The data type table, sets and dispatch.

use railgraph::dtype::DataType::{self, *};
use railgraph::dtype::{DataTypeSet, Number, Scalar, dispatch_any, dispatch_integer, size};
use railgraph::tensor::{CastOptions, Tensor};

#[test]
fn every_type_maps_to_a_scalar_and_a_name_and_back() {
    for dtype in DataType::ALL {
        assert_eq!(dispatch_any!(dtype, T => T::DATA_TYPE), Ok(dtype));
        assert_eq!(dtype.to_string().parse(), Ok(dtype));
    }
    assert!("float".parse::<DataType>().is_err());
}

#[test]
fn sizes_are_packed_and_checked() {
    assert_eq!([COMPLEX128, BOOL, S4, STRING].map(size), [Some(16), Some(1), None, None]);
    assert_eq!([U2, FLOAT6E2M3, STRING].map(|dtype| dtype.byte_count(5)), [Some(2), Some(4), None]);
    assert_eq!([U8, U16].map(|dtype| dtype.byte_count(u64::MAX)), [Some(u64::MAX), None]);
}

#[test]
fn ranges() {
    assert_eq!(
        [S4, U64, BOOL, COMPLEX128].map(DataType::integer_range),
        [Some(-8..=7), Some(0..=u64::MAX.into()), None, None]
    );
}

#[test]
fn a_cast_is_called_lossless_exactly_when_every_value_survives() {
    let options = CastOptions { saturate: false, ..CastOptions::default() };
    let values = |tensor: &Tensor| {
        let bits = |value: f64| (!value.is_nan()).then_some(value.to_bits());
        Vec::from_iter(tensor.to_floats().unwrap().into_iter().map(bits))
    };
    for from in DataType::ALL {
        let Some(bits @ ..=8) = from.bits() else {
            continue;
        };
        // Each byte repeats three times, so that 6-bit codes of every value occur too.
        let bytes = Vec::from_iter((0..=u8::MAX).flat_map(|byte| [byte; 3]));
        let all =
            Tensor::from_bytes(from, [bytes.len() * 8 / bits as usize], bytes.into()).unwrap();
        for to in DataType::ALL.into_iter().filter(|to| to.is_float() || to.is_integer()) {
            let survives = values(&all.cast_with(to, options).unwrap()) == values(&all);
            assert_eq!(to.holds_every_value_of(from), survives, "{from} to {to}");
        }
    }
    assert!(FLOAT64.holds_every_value_of(S32) && COMPLEX64.holds_every_value_of(BFLOAT16));
    assert!(!FLOAT32.holds_every_value_of(S32) && !BFLOAT16.holds_every_value_of(FLOAT16));
}

#[test]
fn sets_print_as_lists() {
    let set = DataTypeSet::of(&[FLOAT32, S32]) | S64.into();
    assert_eq!((set.len(), set.to_string().as_str()), (3, "s32, s64 or f32"));
    assert!(set.contains(S64) && !set.contains(S8));
}

#[test]
fn generic_integers_never_panic() {
    assert_eq!(
        dispatch_integer!(S8, T => T::LOWEST.try_div(T::from_i64(-1)).map(T::as_i64)),
        Ok(Some(-128))
    );
    assert_eq!(1_u8.try_rem(0), None);
    assert_eq!(Number::wrapping_abs(200_u8), 200);
}
