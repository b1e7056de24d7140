//! Reading and writing TFLite and Circle files.

use std::io::{Cursor, Read, Write};

use railgraph::compile::{Options, optimize};
use railgraph::format::{self, Format, tflite};
use railgraph::prelude::*;
use railgraph::text;

use crate::support::model;

/// A model with something of everything that a file can hold.
const RICH: &str = r#"import "tfl" 1
    !{description = "rich", metadata = [{name = "note", data = u8[2] [104, 105]}],
      signature_defs = [{signature_key = "serve", inputs = [{name = "in", position = 0}],
                         outputs = [{name = "out", position = 0}]}]}
    graph main(%x: s8[?,2] quant(0.5, 1) !{default_shape = [3, 2]}) -> (%y) {
      const %unread: f32[1] = [7]
      const %w: s8[2,2] quant([0.1, 0.2], [0, 0], axis = 0) !{is_outside = 1} = [1, 2, 3, 4]
      var %state: f32[2]
      encoded %sparse: f32[4] !{data = u8[4] [0, 0, 128, 63], sparsity = {traversal_order = [0],
        dim_metadata = [{format = 1, array_indices_type = 3, array_indices = {values = [2]}}]}}
      %h: s8[?,2] quant(0.25, 0) = tfl.FULLY_CONNECTED(%x, %w) {fused_activation_function = "RELU6"}
      %y: f32[2] = custom.Mix(%h, _, %state, %sparse) !{custom_options = u8[2] [1, 2]}
      () = tfl.CALL_ONCE() {init_subgraph_index = 1}
    }
    graph init() -> () {
      %handle: opaque<"tfl", "RESOURCE"> = tfl.VAR_HANDLE() {shared_name = "v"}
    }"#;

fn bytes_of(module: &Module) -> Vec<u8> {
    tflite::to_bytes(module).unwrap()
}

fn read(bytes: &[u8]) -> Module {
    tflite::from_bytes(bytes.to_vec().into()).unwrap()
}

#[test]
fn a_file_holds_all_that_the_text_does() {
    let bytes = bytes_of(&model(RICH));
    let printed = text::print(&read(&bytes));
    crate::support::assert_snapshot("tflite", "round-trip", &printed);
    assert_eq!(bytes_of(&read(&bytes)), bytes);
    assert_eq!(bytes_of(&text::parse(&printed).unwrap()), bytes);
}

#[test]
fn the_identifier_tells_circle_from_tflite() {
    let text = "rail 1 import \"circle\" 1 graph (%x: f32[2]) -> (%y) {
        %y: f32[2] = circle.RMS_NORM(%x) {epsilon = 0.5} }";
    let bytes = bytes_of(&text::parse(text).unwrap());
    assert_eq!(&bytes[4..8], b"CIR0");
    let module = read(&bytes);
    assert_eq!(Format::native_to(&module), Format::Circle);
    assert!(text::print(&module).contains("circle.RMS_NORM(%x) {epsilon = 0.5}"));
}

#[test]
fn weights_stay_in_the_file_and_are_aligned() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("model.tflite");
    format::save(&model(RICH), &path).unwrap();
    let mut module = format::load(&path).unwrap();
    railgraph::infer::infer(&mut module);
    for name in ["unread", "w"] {
        let (_, range) = module.find_value(name).unwrap().constant().unwrap().file_range().unwrap();
        assert_eq!(range.start % 16, 0);
    }
    let refusal = format::save(&module, folder.path().join("model.onnx")).unwrap_err();
    assert!(refusal.to_string().contains("cannot convert from TFLite to ONNX"), "{refusal}");
}

#[test]
fn signatures_follow_their_tensors_through_an_edit() {
    let mut module = read(&bytes_of(&model(RICH)));
    optimize(&mut module, &Options::default(), None).unwrap();
    let module = read(&bytes_of(&module));
    assert!(module.find_value("unread").is_none());
    assert!(text::print(&module).contains(r#"outputs = [{name = "out", position = 0}]"#));
}

/// A model whose tensors are `unread`, `w`, `x` and `y`, and whose list says that `tensor` is
/// compressed, with its values in buffer 5.
fn compressed(tensor: u8) -> Module {
    #[rustfmt::skip]
    let list = [
        12, 0, 0, 0,  8, 0, 8, 0, 0, 0, 4, 0,  8, 0, 0, 0, 4, 0, 0, 0,      // the root
        1, 0, 0, 0, 12, 0, 0, 0,  6, 0, 8, 0, 4, 0, 0, 0,  8, 0, 0, 0, 4, 0, 0, 0, // its subgraph
        1, 0, 0, 0, 16, 0, 0, 0,  10, 0, 16, 0, 4, 0, 8, 0, 12, 0, 0, 0,    // whose one tensor is
        12, 0, 0, 0,  tensor, 0, 0, 0,  5, 0, 0, 0,  2, 0, 0, 0,
    ];
    read(&bytes_of(&model(&format!(
        r#"import "tfl" 1
        !{{metadata = [{{name = "COMPRESSION_METADATA", data = u8[{}] {list:?}}}],
          buffers = [{{index = 5, data = u8[4] [1, 2, 3, 4]}}]}}
        graph (%x: s8[1,2] quant(0.5, 0) !{{index = 2}}) -> (%y) {{
          const %unread: f32[1] !{{index = 0}} = [7]
          encoded %w: s8[2,2] quant(0.1, 0) !{{index = 1, data = u8[1] [27]}}
          %y: s8[1,2] quant(0.25, 0) !{{index = 3}} = tfl.FULLY_CONNECTED(%x, %w)
        }}"#,
        list.len()
    ))))
}

#[test]
fn the_list_of_compressed_tensors_follows_them_through_an_edit() {
    let is_pinned = |module: &Module| tflite::why_pinned(module).is_some();
    assert!(is_pinned(&compressed(0)), "a tensor that looks plain could be computed on");

    let mut module = compressed(1);
    assert!(!is_pinned(&module));
    optimize(&mut module, &Options::default(), None).unwrap();
    let module = read(&bytes_of(&module));
    assert_eq!(module.find_value("w").unwrap().metadata().read::<i64>("index"), Some(0));
    assert!(!is_pinned(&module), "the list names the one encoded tensor, and its values");
}

#[test]
fn an_appended_archive_moves_with_the_end_of_the_model() {
    let mut file = Cursor::new(bytes_of(&model(RICH)));
    file.set_position(file.get_ref().len() as u64);
    let mut archive = zip::ZipWriter::new(file);
    archive.start_file("labels.txt", zip::write::SimpleFileOptions::default()).unwrap();
    archive.write_all(b"cat\ndog\n").unwrap();
    let original = archive.finish().unwrap().into_inner();

    let mut module = read(&original);
    optimize(&mut module, &Options::default(), None).unwrap();
    let rewritten = bytes_of(&module);
    assert!(rewritten.len() < original.len());
    let mut archive = zip::ZipArchive::new(Cursor::new(rewritten)).unwrap();
    assert_eq!(archive.offset(), 0, "its offsets count from the start of the file");
    let mut labels = String::new();
    archive.by_name("labels.txt").unwrap().read_to_string(&mut labels).unwrap();
    assert_eq!(labels, "cat\ndog\n");
}

#[test]
fn options_of_a_later_schema_survive() {
    let text = "rail 1 import \"tfl\" 1 graph (%x: f32[2]) -> (%y) {
        %y: f32[2] = tfl.BUILTIN_999(%x) !{builtin_options_type = 75, builtin_options = {alpha = 0.25}} }";
    let with_code = |mut bytes: Vec<u8>, old: u8, new: u8| {
        let chooses_table = |at: &usize| {
            let mut changed = bytes.clone();
            changed[*at] = new;
            let module = tflite::from_bytes(changed.into());
            module
                .is_ok_and(|module| text::print(&module).contains(&format!("options_type = {new}")))
        };
        let at = (0..bytes.len()).filter(|&at| bytes[at] == old).find(chooses_table).unwrap();
        bytes[at] = new;
        bytes
    };
    let later = read(&with_code(bytes_of(&text::parse(text).unwrap()), 75, 200));
    assert!(!text::print(&later).contains("alpha"));
    let restored = read(&with_code(bytes_of(&later), 200, 75));
    assert!(text::print(&restored).contains("builtin_options = {alpha = 0.25}"));
}

#[test]
fn a_cut_file_is_refused_and_a_changed_one_never_panics() {
    let bytes = bytes_of(&model(RICH));
    for len in 0..bytes.len() {
        assert!(tflite::from_bytes(bytes[..len].to_vec().into()).is_err(), "cut at {len}");
    }
    let mut random = fastrand::Rng::with_seed(7);
    for _ in 0..600 {
        let mut changed = bytes.clone();
        changed[random.usize(..bytes.len())] = random.u8(..);
        if let Ok(mut module) = tflite::from_bytes(changed.into())
            && optimize(&mut module, &Options::default(), None).is_ok()
        {
            tflite::to_bytes(&module).ok();
        }
    }
}
