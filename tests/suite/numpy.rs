//! NumPy descriptors, arrays, archives and records.

use std::io::{Cursor, Write};

use railgraph::dtype::{ByteString, Complex, DataType};
use railgraph::format::numpy::*;
use railgraph::tensor::Tensor;

fn npy(descr: &str, fortran_order: &str, shape: &str, data: &[u8]) -> Vec<u8> {
    let header =
        format!("{{'descr': {descr}, 'fortran_order': {fortran_order}, 'shape': {shape}, }}\n");
    [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), data]
        .concat()
}

fn read(descr: &str, shape: &str, data: &[u8]) -> Result<Tensor, String> {
    read_npy(&npy(descr, "False", shape, data)[..]).map_err(|error| error.to_string())
}

fn strings(texts: &[&[u8]]) -> Tensor {
    Tensor::vector(texts.iter().map(|&text| ByteString::from(text)).collect())
}

#[test]
fn descriptors_parse_and_print() {
    for text in ["<u1", "|u1", ">u1", "u1"] {
        assert_eq!(text.parse::<Descriptor>().unwrap(), u8::DESCRIPTOR);
    }
    for text in ["|b1", ">c16", "<U3", r#"[('a', [("it's", '|S16', (2, 3))], (4,)), ('', '|V4')]"#]
    {
        assert_eq!(text.parse::<Descriptor>().unwrap().to_string(), text);
    }
}

#[test]
fn reads_big_endian_fortran_and_string_arrays() {
    let file = npy("'>i2'", "True", "(2, 3)", &[0, 1, 0, 4, 0, 2, 0, 5, 0, 3, 0, 6]);
    assert_eq!(
        read_npy(&file[..]).unwrap(),
        Tensor::new([2, 3], vec![1_i16, 2, 3, 4, 5, 6]).unwrap()
    );
    let complex = [1_f32.to_be_bytes(), 2_f32.to_be_bytes()].concat();
    assert_eq!(read("'>c8'", "()", &complex), Ok(Tensor::scalar(Complex::new(1_f32, 2.0))));
    assert_eq!(read("'>U2'", "(1,)", &[0, 0, 0, 0xe9, 0, 0, 0, 0]), Ok(strings(&["é".as_bytes()])));
    assert_eq!(read("'|S3'", "(2,)", b"a\0bc\0\0"), Ok(strings(&[b"a\0b", b"c"])));
}

#[test]
fn bad_files_are_refused_with_the_reason() {
    let nested = "[".repeat(10_000);
    for (descr, shape, reason) in [
        ("'|O'", "(1,)", "pickled"),
        ("[('a', '|O')]", "(1,)", "pickled"),
        ("'<M8[s]'", "(1,)", "the dtype <M8[s]"),
        ("'<f4'", "(1000000000000,)", "expected 4000000000000 bytes, found 4"),
        ("'<f4'", "(4294967296, 4294967296)", "too large"),
        ("'|S0'", "(1000000000000,)", "the dtype |S0"),
        ("'<f4'", "(-1,)", "invalid header"),
        ("'<U1'", "()", "not a character"),
        (&nested, "()", "invalid header"),
    ] {
        let error = read(descr, shape, &[0xff; 4]).unwrap_err();
        assert!(error.contains(reason), "{error}");
    }
    let whole = npy("'<f4'", "False", "()", &[0; 4]);
    assert!((0..whole.len()).all(|len| read_npy(&whole[..len]).is_err()));
}

#[test]
fn every_type_is_written_without_loss() {
    for dtype in DataType::ALL {
        for (shape, values) in [(&[][..], &[1][..]), (&[0, 3], &[]), (&[3, 1], &[1, 0, -1])] {
            let tensor = Tensor::from_ints(dtype, shape, values).unwrap();
            let mut file = Vec::new();
            write_npy(&mut file, &tensor).unwrap();
            assert_eq!(read_npy(&file[..]).unwrap().cast(dtype).unwrap(), tensor);
        }
    }
}

#[test]
fn archives_keep_names_and_order_and_notice_damage() {
    let arrays = vec![
        ("z/out:0".to_owned(), strings(&[b"\xffmarker"])),
        ("a".to_owned(), Tensor::scalar(2.5)),
    ];
    let mut file = Cursor::new(Vec::new());
    write_npz(&mut file, arrays.iter().map(|(name, tensor)| (name, tensor))).unwrap();
    assert_eq!(read_npz(&mut file).unwrap(), arrays);

    let marker = file.get_ref().windows(6).position(|bytes| bytes == b"marker").unwrap();
    file.get_mut()[marker] ^= 1;
    assert_eq!(read_npz(file).unwrap_err().to_string(), "array \"z/out:0\": Invalid checksum");
}

#[test]
fn reads_compressed_archives() {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    let options = zip::write::SimpleFileOptions::default()
        .compression_method(zip::CompressionMethod::Deflated);
    archive.start_file("x.npy", options).unwrap();
    archive.write_all(&npy("'|u1'", "False", "(500,)", &[7; 500])).unwrap();
    assert_eq!(
        read_npz(archive.finish().unwrap()).unwrap(),
        [("x".to_owned(), Tensor::vector(vec![7_u8; 500]))]
    );
}

#[test]
fn records_interleave_their_fields() {
    let point =
        Record::new().field("x", u8::DESCRIPTOR).field("y", ">u2".parse::<Descriptor>().unwrap());
    let record = Record::new()
        .field("op", Descriptor::Bytes(2))
        .field("", Descriptor::Void(1))
        .array("at", point, [2]);
    let mut tensors = [
        strings(&[b"a", b"bc"]),
        Tensor::new([2, 2], vec![1_u8, 2, 3, 4]).unwrap(),
        Tensor::new([2, 2], vec![5_u16, 6, 7, 8]).unwrap(),
    ];
    let mut file = Vec::new();
    write_records(&mut file, &record, &tensors).unwrap();
    assert!(file.ends_with(b"\na\0\0\x01\0\x05\x02\0\x06bc\0\x03\0\x07\x04\0\x08"));
    let (names, read): (Vec<_>, Vec<_>) = read_records(&file[..]).unwrap().into_iter().unzip();
    assert_eq!(names, ["op", "at.x", "at.y"]);
    assert_eq!(read, tensors);

    tensors[0] = strings(&[b"a", b"long"]);
    let error = write_records(Vec::new(), &record, &tensors).unwrap_err();
    assert_eq!(error.to_string(), "field \"op\": |S2 cannot hold \"long\"");
}
