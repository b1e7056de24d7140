//! Compiling for TFLite Micro.

use railgraph::attribute::Attributes;
use railgraph::compile::{Firmware, Options, Placement, compile, optimize};
use railgraph::format::tflite;
use railgraph::plan::{self, Target};
use railgraph::prelude::*;

use crate::support::{assert_same_results, model};

const CHAIN: &str = r#"import "tfl" 1
    graph (%x: f32[?,8] !{default_shape = [2, 8]}) -> (%y) {
      const %shape: s32[3] = [-1, 8, 1]
      %a = tfl.TANH(%x)
      %b = tfl.RESHAPE(%a, %shape)
      %y = tfl.SOFTMAX(%b) {beta = 1.0}
    }"#;

fn through_a_file(module: &Module) -> Module {
    tflite::from_bytes(tflite::to_bytes(module).unwrap().into()).unwrap()
}

fn compiled_for(target: Target, module: &mut Module) -> Option<Firmware> {
    let options =
        Options { plan: plan::Options { target, ..Default::default() }, ..Default::default() };
    compile(module, &options, None).unwrap().firmware
}

fn compiled(module: &mut Module) -> Firmware {
    compiled_for(Target::default_for(module), module).unwrap()
}

/// The words of the plan that the module's file holds.
fn stored_plan(module: &Module) -> Option<Vec<i32>> {
    let module = through_a_file(module);
    let entries: &[Attributes] = module.metadata().read("metadata")?;
    let entry =
        entries.iter().find(|entry| entry.read("name") == Some("OfflineMemoryAllocation"))?;
    Some(bytemuck::pod_collect_to_vec(&entry.read::<&Tensor>("data")?.bytes().ok()?))
}

#[test]
fn the_model_holds_an_offset_for_each_tensor() {
    let mut module = model(CHAIN);
    let firmware = compiled(&mut module);
    assert_eq!((firmware.placement, firmware.activation_bytes), (Placement::Planned, 128));
    assert_eq!(firmware.ops, ["tfl.RESHAPE", "tfl.SOFTMAX", "tfl.TANH"].map(Into::into));
    let [0, 1, 5, x, -1, a, b, y] = stored_plan(&module).unwrap()[..] else {
        panic!("{:?}", stored_plan(&module));
    };
    assert_eq!((a, b, x + y), (x, x, 64));
}

#[test]
fn a_plan_for_another_runtime_stays_out_of_the_model() {
    let mut module = model(CHAIN);
    assert!(compiled_for(Target::generic(), &mut module).is_none());
    assert_eq!(stored_plan(&module), None);
}

#[test]
fn a_plan_lasts_until_the_model_is_edited() {
    let mut module = model(CHAIN);
    compiled(&mut module);
    let mut module = through_a_file(&module);
    assert!(stored_plan(&module).is_some());
    let (main, inner) = (module.main().id(), module.find_value("a").unwrap().id());
    module.add_output(main, inner, Default::default());
    assert_eq!(stored_plan(&module), None);
}

#[test]
fn a_plan_beside_a_custom_op_pins_the_model() {
    let mut module = model(
        r#"import "tfl" 1
        graph (%x: s8[16]) -> (%y) { %unread = tfl.NEG(%x)  %y: s8[16] = custom.npu(%x) }"#,
    );
    tflite::store_plan(&mut module, &|_| Some(32)).unwrap();
    let mut module = through_a_file(&module);
    assert!(optimize(&mut module, &Options::default(), None).unwrap().pinned.is_some());
    let firmware = compiled(&mut module);
    assert_eq!((firmware.placement, firmware.activation_bytes), (Placement::Kept, 48));
    assert_eq!(stored_plan(&module).unwrap(), [0, 1, 3, 32, 32, 32]);

    module.erase_node(module.main().first_node().unwrap().id());
    assert!(tflite::to_bytes(&module).unwrap_err().to_string().contains("depends on them"));
}

#[test]
fn a_plan_that_places_nothing_does_not_pin_the_model() {
    let mut module = model(
        r#"import "tfl" 1
        graph (%x: s8[16]) -> (%y) { %unread = tfl.NEG(%x)  %y: s8[16] = custom.npu(%x) }"#,
    );
    tflite::store_plan(&mut module, &|_| None).unwrap();
    let optimized = optimize(&mut through_a_file(&module), &Options::default(), None).unwrap();
    assert_eq!((optimized.pinned, optimized.nodes_after), (None, 1));
}

#[test]
fn a_transposed_convolution_has_room_for_its_sums_and_no_more() {
    let mut module = model(
        r#"import "tfl" 1
        graph (%x: s16[1,2,2,2] quant(0.1, 0)) -> (%y) {
          const %shape: s32[4] = [1, 2, 2, 2]
          const %w: s8[2,1,1,2] quant(0.5, 0) = [1, 2, 3, 4]
          const %b: s64[2] = [1, 2]
          %y: s16[*] quant(0.1, 0) = tfl.TRANSPOSE_CONV(%shape, %w, %x, %b) {stride_w = 1, stride_h = 1}
        }"#,
    );
    assert_eq!(compiled(&mut module).activation_bytes, 16 + 16 + 8 * 8);
}

#[test]
fn a_plan_is_kept_although_a_merge_cost_some_bytes() {
    let mut module = model(
        "graph (%x: f32[4]) -> (%y) {
          const %stored: f16[4] = [1, 2, 3, 4]
          const %times: s32[1] = [16]  const %four: s32[1] = [4]
          %early: f32[4] = tfl.DEQUANTIZE(%stored)
          %sum = tfl.ADD(%x, %early)
          %wide = tfl.TILE(%sum, %times)
          %part = tfl.SLICE(%wide, %four, %four)
          %late: f32[4] = tfl.DEQUANTIZE(%stored)
          %y = tfl.ADD(%part, %late)
        }",
    );
    let firmware = compiled(&mut module);
    assert_eq!((firmware.stock_activation_bytes, firmware.activation_bytes), (272, 288));
    assert_eq!(firmware.placement, Placement::Planned);
}

#[test]
fn no_rewrite_adds_an_op() {
    let mut module = model(
        r#"import "tfl" 1
        graph (%x: f32[1,4,1]) -> (%y) {
          %a = tfl.SQUEEZE(%x) {squeeze_dims = [0]}  %y = tfl.SQUEEZE(%a) {squeeze_dims = [1]}
        }"#,
    );
    assert_eq!(compiled(&mut module).ops, ["tfl.SQUEEZE".into()]);
}

fn pad_before_a_stride() -> Module {
    let weights =
        |count: i32| format!("{:?}", (0..count).map(|n| n * 29 % 200 - 100).collect::<Vec<_>>());
    model(&format!(
        r#"import "tfl" 1
        graph (%x: s8[1,8,8,4] quant(0.1, 9)) -> (%y) {{
          const %pads: s32[4,2] = [0, 0, 1, 1, 1, 1, 0, 0]
          const %taps: s8[1,3,3,4] quant(0.01, 0) = {}
          const %mix: s8[16,4,4,4] quant(0.01, 0) = {}
          %p: s8[*] quant(0.1, 9) = tfl.PAD(%x, %pads)
          %d: s8[*] quant(0.2, 0) = tfl.DEPTHWISE_CONV_2D(%p, %taps)
            {{padding = "VALID", stride_w = 2, stride_h = 2, depth_multiplier = 1}}
          %y: s8[*] quant(1.0, 0) = tfl.CONV_2D(%d, %mix) {{stride_w = 1, stride_h = 1}}
        }}"#,
        weights(36),
        weights(1024),
    ))
}

#[test]
fn a_wider_kernel_counts_as_extra_work() {
    let mut module = pad_before_a_stride();
    let options = Options {
        tiling: Some(railgraph::tile::Options { extra_work: 0.0 }),
        plan: plan::Options { target: Target::default_for(&module), ..Default::default() },
        ..Default::default()
    };
    let tiled = compile(&mut module, &options, None).unwrap().tiled.unwrap();
    assert_eq!(tiled.after.multiplications, 4 * 4 * 36 + 4 * 4 * 1024);
}

#[test]
fn a_wider_kernel_takes_the_place_of_a_pad_at_the_peak() {
    let source = pad_before_a_stride();
    let mut module = source.clone();
    let firmware = compiled(&mut module);
    assert_eq!((firmware.stock_activation_bytes, firmware.activation_bytes), (656, 320));
    assert_same_results(&source, &module);
    let versions = through_a_file(&module);
    let versions = versions.main().nodes().map(|node| node.metadata().read("version"));
    assert_eq!(versions.collect::<Vec<Option<i64>>>(), [Some(3), Some(3)]);
}

/// The module with its last node in two pieces along `axis`, together with all that feed it.
fn divided(source: &Module, axis: usize) -> Option<Module> {
    let (mut module, main) = (source.clone(), source.main());
    let ends = [main.first_node(), main.last_node()].map(|node| node.unwrap().id());
    railgraph::tile::divide(&mut module, ends, axis, 2).unwrap().then_some(module)
}

#[test]
fn a_convolution_that_quantizes_its_input_stays_whole() {
    let convolution = |weight: &str| {
        model(&format!(
            "graph (%x: f32[1,4,4,1]) -> (%y) {{ const %w: {weight} = [3]
            %y: f32[*] = tfl.CONV_2D(%x, %w) {{stride_w = 1, stride_h = 1}} }}"
        ))
    };
    assert!(divided(&convolution("f32[1,1,1,1]"), 1).is_some());
    assert!(divided(&convolution("s8[1,1,1,1] quant(0.5, 0)"), 1).is_none());
}

#[test]
fn the_pieces_of_a_conversion_keep_its_dtype() {
    let source =
        model("graph (%x: s8[4,4] quant(0.5, 1)) -> (%y) { %y: f32[*] = tfl.DEQUANTIZE(%x) }");
    let mut module = divided(&source, 0).unwrap();
    verify(&mut module).into_result().unwrap();
    assert_same_results(&source, &module);
}

#[test]
fn the_c_array_is_aligned_and_whole() {
    let mut source = Vec::new();
    railgraph::render::c_array::write(&[0, 27, 255], &mut source).unwrap();
    let source = String::from_utf8(source).unwrap();
    assert!(
        source
            .contains("alignas(16) const unsigned char model_data[] = {\n  0x00, 0x1b, 0xff,\n};")
    );
}
