//! Reading and writing ONNX.

use std::fs;
use std::path::Path;

use prost::encoding::encode_varint;
use railgraph::dtype::{DataType, f16};
use railgraph::format::onnx::{from_bytes, read_tensor, tensor_to_bytes, to_bytes};
use railgraph::format::{self, Format};
use railgraph::ir::{Definition, MAX_NESTING, Module};
use railgraph::tensor::Tensor;
use railgraph::text::{parse, print};
use tempfile::tempdir;

/// A model that uses each kind of message, as the reader reports it.
const EVERYTHING: &str = r#"rail 1
import "" 21
import "local" 1
!{ir_version = 10, producer_name = "p", model_version = 3, metadata_props = ["k", "v"], training_info = ["\n\x00"], unknown_fields = "\xf8\x07\x01"}

graph g(%x: f32[n,"",?,-1] !{denotations = ["IMAGE", "BATCH", "", "", ""], doc_string = "in", in_value_info = 1}, %d: s64[1] = [4]) -> (%y: f32[*] !{doc_string = "out"}, %x) !{doc_string = "graph", stray_value_info = ["\n\x04none"]} {
  const %w: f16[2] !{tensor = {doc_string = "weight"}} = [1.0, -2.0]
  const %words: string[2] = string[2] ["a", "\xff"]
  encoded %s: f32[2,2] !{sparse = {values = f32[1] [1.0], indices = s64[1] [3], dims = [2, 2]}}
  %a: map<s64, seq<optional<sparse<f32[2]>>>>, _, %b: opaque<"d", "n"> = local.F(%x, _, %w) {i = -1, f = -0.0, s = "", t = u4[3] [1, 2, 15], y = type ?[1], is = [], fs = [inf], ss = ["a"], ts = tensors [], ys = [type bool[]]} as "call" !{overload = "o", attributes = {t = {items = [{name = "named"}]}}}
  %y = If(%d) {then_branch = graph (%i) -> (%t !{empty_type = 1}) !{unnamed = 1} {
    %t = Add(%x, %undefined)
  }, others = [graph h() -> (%b) {
  }]}
}

function local.F<alpha, beta = 2.0>(%p: f32[1]) -> (%q) !{doc_string = "f", overload = "o"} {
  import "" 18
  %q: f32[1] = Elu(%p) {alpha = @alpha: float}
}
"#;

fn int(field: u64, number: i64) -> Vec<u8> {
    let mut bytes = Vec::new();
    encode_varint(field << 3, &mut bytes);
    encode_varint(number as u64, &mut bytes);
    bytes
}

fn nested(field: u64, payload: impl AsRef<[u8]>) -> Vec<u8> {
    let mut bytes = Vec::new();
    encode_varint(field << 3 | 2, &mut bytes);
    encode_varint(payload.as_ref().len() as u64, &mut bytes);
    [&bytes, payload.as_ref()].concat()
}

/// A tensor `w` of one axis, with these further fields.
fn tensor(size: i64, dtype_code: i64, data: &[u8]) -> Vec<u8> {
    [&int(1, size), &int(2, dtype_code), &nested(8, "w"), data].concat()
}

fn model_with_initializer(tensor: &[u8]) -> Vec<u8> {
    [int(1, 8), nested(7, nested(5, tensor))].concat()
}

/// A model whose one weight is four bytes of external data.
fn model_with_external(entries: &[(&str, &str)]) -> Vec<u8> {
    let entry =
        |(key, value): &(&str, &str)| nested(13, [nested(1, key), nested(2, value)].concat());
    let fields: Vec<u8> = entries.iter().flat_map(entry).chain(int(14, 1)).collect();
    model_with_initializer(&tensor(4, 2, &fields))
}

fn through_onnx(module: &Module) -> Module {
    from_bytes(to_bytes(module).unwrap().into()).unwrap()
}

fn weight(module: &Module) -> &Tensor {
    match module.find_value("w").unwrap().definition() {
        Definition::Constant(tensor) => tensor,
        other => panic!("the weight is {other:?}"),
    }
}

fn load_error(path: &Path, contents: &[u8]) -> String {
    fs::write(path, contents).unwrap();
    let error = format::load(path).unwrap_err();
    assert_eq!(error.path(), Some(path));
    error.to_string()
}

#[test]
fn nothing_is_lost() {
    assert_eq!(print(&through_onnx(&parse(EVERYTHING).unwrap())), EVERYTHING);
}

#[test]
fn a_written_model_has_the_fields_of_the_specification() {
    let module = parse("rail 1 import \"\" 18 graph (%x: f32[n,2]) -> (%y) { %y = Identity(%x) }");
    let dims = [nested(1, nested(2, "n")), nested(1, int(1, 2))].concat();
    let ty = nested(2, nested(1, [int(1, 1), nested(2, dims)].concat()));
    let graph = [
        nested(1, [nested(1, "x"), nested(2, "y"), nested(4, "Identity")].concat()),
        nested(2, "main"),
        nested(11, [nested(1, "x"), ty.clone()].concat()),
        nested(12, [nested(1, "y"), ty].concat()),
    ];
    let expected =
        [int(1, 8), nested(8, [nested(1, ""), int(2, 18)].concat()), nested(7, graph.concat())];
    assert_eq!(to_bytes(&module.unwrap()).unwrap(), expected.concat());
}

#[test]
fn typed_fields_are_decoded() {
    let read = |size, code, data: Vec<u8>| read_tensor(tensor(size, code, &data).into()).unwrap();
    let unpacked_float = [&[4 << 3 | 5][..], &2_f32.to_le_bytes()].concat();
    let floats = [nested(4, 1_f32.to_le_bytes()), unpacked_float].concat();
    assert_eq!(read(2, 1, floats), Tensor::vector(vec![1_f32, 2.0]));
    assert_eq!(read(2, 3, [int(5, -1), nested(5, [7])].concat()), Tensor::vector(vec![-1_i8, 7]));
    assert_eq!(read(1, 7, int(7, i64::MIN)), Tensor::vector(vec![i64::MIN]));
    assert_eq!(read(1, 10, int(5, 0x3c00)), Tensor::vector(vec![f16::ONE]));
    assert_eq!(read(1, 12, int(11, 7)), Tensor::vector(vec![7_u32]));
    assert_eq!(read(2, 22, int(5, 0xf1)), Tensor::from_ints(DataType::S4, [2], &[1, -1]).unwrap());
    let six_bits = Tensor::from_floats(DataType::FLOAT6E2M3, [2], &[1.0, -1.0]).unwrap();
    assert_eq!(read(2, 27, nested(5, [0b001000, 0b101000])), six_bits);
}

#[test]
fn tensors_of_every_dtype_and_size_come_back() {
    for dtype in DataType::ALL {
        for shape in [&[][..], &[0, 3], &[5], &[200, 200]] {
            let tensor = Tensor::zeros(dtype, shape).unwrap();
            assert_eq!(read_tensor(tensor_to_bytes("t", &tensor).unwrap().into()).unwrap(), tensor);
        }
    }
}

#[test]
fn below_ir_4_initializers_are_constants_that_are_listed_as_inputs() {
    let inputs = [nested(11, nested(1, "w")), nested(11, nested(1, "x"))].concat();
    let graph = nested(7, [nested(5, tensor(1, 2, &nested(9, [7]))), inputs].concat());
    let mut module = from_bytes([int(1, 3), graph].concat().into()).unwrap();
    assert_eq!(*weight(&module), Tensor::vector(vec![7_u8]));
    assert_eq!(module.main().inputs().len(), 1);

    module.add_constant(module.main().id(), "added", Tensor::scalar(1_f32));
    let as_ir_4 = [to_bytes(&module).unwrap(), int(1, 4)].concat();
    let listed = print(&from_bytes(as_ir_4.into()).unwrap());
    assert!(listed.contains("(%w: u8[1] = [7], %x, %added: f32[] = [1.0])"), "{listed}");
}

#[test]
fn weights_stay_in_the_file_whether_or_not_it_is_mapped() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("MODEL.ONNX");
    let data: Vec<u8> = (0..100_000).map(|index| (index % 251) as u8).collect();
    let halves = [nested(4, &data[..50_000]), nested(4, &data[50_000..])].concat();
    for (stored, stays) in [(nested(9, &data), true), (nested(4, &data), true), (halves, false)] {
        fs::write(&path, model_with_initializer(&tensor(25_000, 1, &stored))).unwrap();
        // SAFETY: the module is dropped before the file is written again.
        for module in [format::load(&path), unsafe { format::load_mapped(&path) }] {
            let module = module.unwrap();
            assert_eq!(weight(&module).file_range().is_some(), stays);
            assert_eq!(weight(&through_onnx(&module)).bytes().unwrap(), data);
        }
    }
}

#[test]
fn external_data_may_be_a_link_but_not_a_path_out_of_the_folder() {
    let root = tempdir().unwrap();
    let (blob, path) = (root.path().join("blob"), root.path().join("snapshot/model.onnx"));
    fs::create_dir(path.parent().unwrap()).unwrap();
    fs::write(&blob, [0, 1, 2, 3, 4]).unwrap();
    std::os::unix::fs::symlink("../blob", path.with_file_name("data")).unwrap();
    fs::write(&path, model_with_external(&[("location", "./data"), ("offset", "1")])).unwrap();
    assert_eq!(*weight(&format::load(&path).unwrap()), Tensor::vector(vec![1_u8, 2, 3, 4]));

    for (entries, message) in [
        (&[("location", "../blob")][..], "not a path inside the model's folder"),
        (&[("location", blob.to_str().unwrap())], "not a path inside the model's folder"),
        (&[("location", "gone")], "gone is missing"),
        (&[("location", "data"), ("offset", "2")], "too short, with 5 bytes where 6 are needed"),
        (&[("location", "data"), ("offset", "-1")], "offset is \"-1\""),
        (&[("location", "data"), ("length", "3")], "takes 4 bytes, but its external data has 3"),
    ] {
        let error = load_error(&path, &model_with_external(entries));
        assert!(error.contains("tensor \"w\"") && error.contains(message), "{error}");
    }
}

#[test]
fn ordinary_mistakes_are_named() {
    let folder = tempdir().unwrap();
    let whole = to_bytes(&parse(EVERYTHING).unwrap()).unwrap();
    for (contents, message) in [
        (&b""[..], "the file is empty"),
        (&whole[..whole.len() - 9], "truncated"),
        (&int(1, 8), "holds no graph"),
        (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
        (b"\n<!DOCTYPE html>\n<html>", "web page"),
        (b"PK\x03\x04......archive/data.pkl", "PyTorch checkpoint"),
        (b"\x1c\0\0\0TFL3", "give it the ending .tflite"),
        (&model_with_initializer(&tensor(-1, 1, &[])), "negative size"),
        (&model_with_initializer(&tensor(1 << 40, 1, &[])), "but the data has 0"),
        (&model_with_initializer(&tensor(1, 99, &[])), "no data type has the code 99"),
        (&model_with_initializer(&tensor(1, 1, &int(1, 1).repeat(64))), "more than 64 axes"),
    ] {
        let error = load_error(&folder.path().join("model.onnx"), contents);
        assert!(error.contains(message), "{error}");
    }
    assert!(format::load(folder.path()).unwrap_err().to_string().contains("this is a folder"));
    assert!(load_error(&folder.path().join("model.bin"), &whole).contains("must end in .onnx"));
}

#[test]
fn nesting_is_limited() {
    let model = |depth| {
        let wrap = |body, _| nested(1, nested(5, [nested(6, body), int(20, 5)].concat()));
        from_bytes(nested(7, (0..depth).fold(Vec::new(), wrap)).into())
    };
    assert_eq!(model(MAX_NESTING).unwrap().node_count(), MAX_NESTING);
    assert!(model(2000).unwrap_err().to_string().contains("graphs nest more than"));
}

#[test]
fn a_cut_model_is_refused_and_an_altered_one_refused_or_written_back() {
    let whole = to_bytes(&parse(EVERYTHING).unwrap()).unwrap();
    for index in 0..whole.len() {
        assert!(from_bytes(whole[..index].to_vec().into()).is_err(), "cut at {index}");
        for flip in [1, 8, 0x80] {
            let mut altered = whole.clone();
            altered[index] ^= flip;
            if let Ok(module) = from_bytes(altered.into()) {
                assert_eq!(through_onnx(&module).node_count(), module.node_count());
            }
        }
    }
}

#[test]
fn what_onnx_cannot_hold_is_refused() {
    for (text, message) in [
        ("import tfl 3 graph () -> () {}", "cannot convert from TFLite to ONNX"),
        ("graph () -> () {} graph () -> () {}", "only one root graph"),
        ("graph () -> () { var %v }", "no variables"),
        ("graph (%x: s8[1] quant(1, 0)) -> () {}", "cannot hold quantization"),
        ("graph () -> () { () = Op() {r = {a = 1}} }", "sparse tensor"),
    ] {
        let error = to_bytes(&parse(&format!("rail 1 {text}")).unwrap()).unwrap_err();
        assert!(error.to_string().contains(message), "{error}");
    }
    assert_eq!(Format::native_to(&parse(EVERYTHING).unwrap()), Format::Onnx);
}

#[test]
fn a_folded_transpose_of_a_weight_in_a_file_has_the_right_elements() {
    let folder = tempfile::tempdir().unwrap();
    let matrix = Tensor::new([300, 700], (0..210_000).collect()).unwrap();
    let turned = matrix.transposed([1, 0]).unwrap();
    for metadata in ["", "!{external_data = true}"] {
        let mut source = railgraph::text::parse(&format!(
            r#"rail 1 {metadata} import "" 18
            graph (%x: s32[700,300]) -> (%y) {{
              const %v: s32[300,700] = [1]  const %w: s32[300,700] = [0]  const %same: s32[700,300] = [0]
              %a = Transpose(%v)  %b = Transpose(%w) {{perm = [1, 0]}}  %y = Max(%x, %a, %b, %same)
            }}"#
        ))
        .unwrap();
        for (name, tensor) in [("w", &matrix), ("same", &turned)] {
            source.set_stored(source.find_value(name).unwrap().id(), tensor.clone());
        }
        let [before, after] = ["before.onnx", "after.onnx"].map(|name| folder.path().join(name));
        format::save(&source, &before).unwrap();
        let mut module = format::load(&before).unwrap();
        railgraph::compile::optimize(&mut module, &Default::default(), None).unwrap();
        format::save(&module, &after).unwrap();

        for mut module in [format::load(&after).unwrap(), module] {
            railgraph::infer::infer(&mut module);
            let max = module.find_value("y").unwrap().node().unwrap();
            let weight = |position| max.operand(position).unwrap().constant().unwrap();
            assert_eq!(max.operand(2), max.operand(3));
            assert_eq!(weight(2).elements(301..302, []).unwrap(), Tensor::scalar(701));
            assert_eq!(*weight(2).view::<i32>().unwrap(), *turned.view::<i32>().unwrap());
            assert_eq!(*weight(1), Tensor::scalar(1).broadcast_to([700, 300]).unwrap());
        }
    }
}
