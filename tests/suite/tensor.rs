//! Constant tensors: storage, equality, casts and data movement.

use std::borrow::Cow;
use std::fs;

use bytes::Bytes;
use itertools::Itertools;
use railgraph::dtype::DataType::{self, *};
use railgraph::dtype::{ByteString, bf16, f16};
use railgraph::tensor::{CastOptions, DataFile, RoundMode, Tensor, TensorError};

fn counting(shape: &[usize]) -> Tensor {
    Tensor::new(shape, (0..shape.iter().product::<usize>() as i32).collect()).unwrap()
}

fn strings(texts: &[&str]) -> Tensor {
    Tensor::vector(texts.iter().map(|&text| ByteString::from(text)).collect())
}

#[test]
fn a_view_borrows_the_vector_and_refuses_other_scalars() {
    let values = vec![1.0_f32, 2.0];
    let address = values.as_ptr();
    let tensor = Tensor::vector(values).reshaped([2, 1]).unwrap();
    assert_eq!(tensor.view::<f32>().unwrap().as_ptr(), address);
    assert_eq!(tensor.view::<i32>().unwrap_err().to_string(), "expected s32 data, found f32");
    assert_eq!(size_of::<Tensor>(), size_of::<usize>());
}

#[test]
fn unaligned_bytes_and_odd_booleans_are_read() {
    let bytes = Bytes::from(vec![0, 1, 0, 2, 0]);
    for (start, expected) in [(0, [256, 512]), (1, [1, 2])] {
        let tensor = Tensor::from_bytes(U16, [2], bytes.slice(start..start + 4)).unwrap();
        assert_eq!(*tensor.view::<u16>().unwrap(), expected);
    }
    assert_eq!(Tensor::from_bytes(BOOL, [5], bytes).unwrap().to_ints().unwrap(), [0, 1, 0, 1, 0]);
}

#[test]
fn sizes_are_checked() {
    let error = Tensor::from_bytes(FLOAT32, [2], vec![0; 7].into()).unwrap_err();
    assert_eq!(error.to_string(), "f32[2] takes 8 bytes, but the data has 7");
    assert!(matches!(Tensor::zeros(U8, [0, usize::MAX, 2]), Err(TensorError::TooLarge(_))));
    assert!(matches!(Tensor::zeros(U8, [1 << 62]), Err(TensorError::OutOfMemory(_))));
}

#[test]
fn sub_byte_types_pack_from_the_lowest_bit() {
    let nibbles = Tensor::from_ints(S4, [3], &[1, -2, 7]).unwrap();
    assert_eq!(*nibbles.bytes().unwrap(), [0xe1, 0x07]);
    assert_eq!(nibbles.elements(1..3, [2]).unwrap().to_ints().unwrap(), [-2, 7]);
    let sixes = Tensor::from_floats(FLOAT6E2M3, [2], &[7.5, -0.125]).unwrap();
    assert_eq!(*sixes.bytes().unwrap(), [0b01_011111, 0b1000]);
}

#[test]
fn data_in_a_file_is_the_same_as_in_memory() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("data");
    let memory = counting(&[20_000]);
    fs::write(&path, [&[9; 4], &*memory.bytes().unwrap()].concat()).unwrap();
    // SAFETY: nothing writes to the file from here on.
    let mapped = unsafe { DataFile::map(&path) }.unwrap();
    for file in [DataFile::open(&path).unwrap(), mapped] {
        let tensor = Tensor::from_file(S32, [20_000], &file, 4).unwrap();
        assert_eq!((&tensor, tensor.sample_hash()), (&memory, memory.sample_hash()));
        assert_eq!(
            matches!(tensor.view::<i32>().unwrap(), Cow::Borrowed(_)),
            file.mapped().is_some()
        );
        assert!(Tensor::from_file(S32, [20_000], &file, 5).is_err());

        let part = tensor.elements(2..4, [2]).unwrap();
        assert_eq!(*file.read(part.file_range().unwrap().1).unwrap(), [2, 0, 0, 0, 3, 0, 0, 0]);
    }
}

#[test]
fn equality_is_bitwise_and_looks_past_the_sample() {
    let tensor = counting(&[20_000]);
    let changed = tensor.overwritten([17_000], 1, &Tensor::scalar(0)).unwrap();
    assert_eq!(tensor.sample_hash(), changed.sample_hash());
    assert_ne!(tensor, changed);
    assert_eq!(Tensor::scalar(f32::NAN), Tensor::scalar(f32::NAN));
    assert_ne!(Tensor::scalar(0.0), Tensor::scalar(-0.0));
    assert_eq!(format!("{tensor:?} {:?}", counting(&[2])), "s32[20000] s32[2] {0, 1}");
}

#[test]
fn zero_and_one_survive_a_cast_between_any_types() {
    let types = DataType::ALL.into_iter().filter(|&dtype| dtype != FLOAT8E8M0);
    for (from, to) in types.clone().cartesian_product(types) {
        let [source, expected] =
            [from, to].map(|dtype| Tensor::from_ints(dtype, [2], &[0, 1]).unwrap());
        let through = source.cast(to).unwrap();
        if !(from.is_complex() && to == STRING) {
            assert_eq!(through, expected, "{from} to {to}");
        }
    }
}

#[test]
fn casts_round_once() {
    let above_a_tie = Tensor::scalar(1.0 + 2_f64.powi(-11) + 2_f64.powi(-40));
    assert_eq!(above_a_tie.cast(FLOAT16).unwrap(), Tensor::scalar(f16::from_bits(0x3c01)));
    let above_a_tie = Tensor::scalar((1_i64 << 62) + (1 << 54) + 1);
    assert_eq!(above_a_tie.cast(BFLOAT16).unwrap(), Tensor::scalar(bf16::from_bits(0x5e81)));
}

#[test]
fn small_floats_saturate_on_request() {
    let cast = |dtype, saturate, round_mode| {
        let values = Tensor::vector(vec![1e6, f32::INFINITY, 1.25, 3.0]);
        format!(
            "{:?}",
            values
                .cast_with(dtype, CastOptions { saturate, round_mode })
                .unwrap()
                .to_floats()
                .unwrap()
        )
    };
    assert_eq!(cast(FLOAT8E4M3FN, true, RoundMode::Up), "[448.0, 448.0, 1.25, 3.0]");
    assert_eq!(cast(FLOAT8E4M3FN, false, RoundMode::Up), "[NaN, NaN, 1.25, 3.0]");
    assert_eq!(cast(FLOAT8E5M2, false, RoundMode::Up), "[inf, inf, 1.25, 3.0]");
    assert_eq!(cast(FLOAT4E2M1, false, RoundMode::Up), "[6.0, 6.0, 1.0, 3.0]");
    assert_eq!(
        cast(FLOAT8E8M0, true, RoundMode::Up),
        "[1048576.0, 1.7014118346046923e38, 2.0, 4.0]"
    );
    assert_eq!(cast(FLOAT8E8M0, false, RoundMode::Nearest), "[1048576.0, NaN, 1.0, 4.0]");
    assert_eq!(cast(FLOAT8E8M0, false, RoundMode::Down), "[524288.0, NaN, 1.0, 2.0]");
}

#[test]
fn integers_wrap_and_strings_parse() {
    assert_eq!(Tensor::scalar(200_i16).cast(S8).unwrap(), Tensor::scalar(-56_i8));
    assert!(Tensor::scalar(u64::MAX).to_ints().is_err());
    let floats = strings(&["0.1", "-inf", "1E3"]).cast(FLOAT32).unwrap();
    assert_eq!(floats.cast(STRING).unwrap(), strings(&["0.1", "-INF", "1000"]));
    assert_eq!(
        strings(&["9007199254740993"]).cast(S64).unwrap().to_ints().unwrap(),
        [(1 << 53) + 1]
    );
    assert_eq!(
        strings(&["two"]).cast(S32).unwrap_err().to_string(),
        "cannot convert \"two\" to s32"
    );
}

#[test]
fn every_transposition_matches_plain_indexing() {
    let tensor = counting(&[2, 35, 3, 34]);
    let strides = tensor.strides();
    for permutation in (0..4).permutations(4) {
        let steps = |&axis: &usize| {
            (0..tensor.shape()[axis] as isize).map(|step| step * strides[axis]).collect_vec()
        };
        let expected = permutation.iter().map(steps).fold(vec![0], |starts, steps| {
            starts
                .iter()
                .cartesian_product(&steps)
                .map(|(start, &step)| start + step as i32)
                .collect()
        });
        assert_eq!(*tensor.transposed(&permutation).unwrap().view::<i32>().unwrap(), expected);
    }
}

#[test]
fn movement_works_at_every_width() {
    for dtype in [U4, FLOAT6E2M3, S8, FLOAT16, FLOAT32, S64, COMPLEX128, STRING] {
        let make =
            |shape: &[usize], values: &[i64]| Tensor::from_ints(dtype, shape, values).unwrap();
        let (matrix, column) = (make(&[2, 3], &[0, 1, 2, 3, 4, 5]), make(&[2, 1], &[6, 7]));
        assert_eq!(matrix.strided([2, 2], 5, &[-3, -2]).unwrap(), make(&[2, 2], &[5, 3, 2, 0]));
        assert_eq!(column.broadcast_to([1, 2, 2]).unwrap(), make(&[1, 2, 2], &[6, 6, 7, 7]));
        assert_eq!(matrix.take([3, 1], 2, [4]).unwrap(), make(&[4], &[3, 4, 1, 2]));
        assert_eq!(
            matrix.overwritten([3], 2, &column).unwrap(),
            make(&[2, 3], &[0, 1, 2, 6, 7, 5])
        );
        assert_eq!(
            Tensor::concat(&[&column, &matrix], 1).unwrap(),
            make(&[2, 4], &[6, 0, 1, 2, 7, 3, 4, 5])
        );
        assert_eq!(column.broadcast_to([2, 0]).unwrap(), make(&[2, 0], &[]));
    }
}

#[test]
fn movement_refuses_what_does_not_fit() {
    let matrix = counting(&[2, 3]);
    let results = [
        matrix.strided([2], 0, &[-1]),
        matrix.strided([3], 0, &[isize::MAX]),
        matrix.strided([2], 5, &[1]),
        matrix.broadcast_to([2, 4]),
        matrix.transposed([0, 0]),
        matrix.take([usize::MAX], 2, [2]),
        matrix.overwritten([0], 1, &Tensor::scalar(1.0_f32)),
        Tensor::concat(&[&matrix, &counting(&[3, 3])], 1),
        Tensor::concat(&[&matrix], 2),
    ];
    assert!(results.iter().all(Result::is_err), "{results:?}");
}
