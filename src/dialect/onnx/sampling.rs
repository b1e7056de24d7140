//! Grids, regions of interest, boxes and image files.

use super::classes::{ALL_FLOATS, BFLOAT, CLASSIC, FLOATS, and_bfloat, word_for};
use crate::attribute::AttributeKind::Ints;
use crate::fault;
use crate::op::Dialect;
use crate::ops::{
    AffineGrid, GridSample, ImageDecoder, Interpolation, MaxRoiPool, NonMaxSuppression, Outside,
    RoiAlign, Rounding,
};

const OUTSIDE: [(&str, Outside); 3] =
    [("zeros", Outside::Zeros), ("border", Outside::Border), ("reflection", Outside::Reflection)];

const ROI_MODES: [(&str, bool); 2] = [("avg", false), ("max", true)];
const ROI_COORDINATES: [(&str, bool); 2] = [("half_pixel", true), ("output_half_pixel", false)];

pub(super) fn add(ops: &mut Dialect) {
    add_grids(ops);
    add_regions(ops);

    let ports = "boxes: f32, scores: f32, max_output_boxes_per_class?: s64, iou_threshold?: f32, \
                 score_threshold?: f32 -> selected_indices: s64";
    ops.add("NonMaxSuppression", 10.., ports)
        .default("center_point_box", 0)
        .decode(|node| Ok(NonMaxSuppression { centered_boxes: node.get("center_point_box")? }));

    ops.add("ImageDecoder", 20.., "encoded_stream: u8 -> image: u8")
        .default("pixel_format", "RGB")
        .decode(|node| {
            let formats = [("RGB", (3, false)), ("BGR", (3, true)), ("Grayscale", (1, false))];
            let (channels, blue_first) = node.choice("pixel_format", &formats)?;
            Ok(ImageDecoder { channels, blue_first })
        });
}

/// GridSample's modes, which opset 20 renames.
fn grid_modes(version: i64) -> [(&'static str, Interpolation); 3] {
    let [linear, cubic] = if version < 20 { ["bilinear", "bicubic"] } else { ["linear", "cubic"] };
    [
        (linear, Interpolation::Linear),
        ("nearest", Interpolation::Nearest(Rounding::default())),
        (cubic, Interpolation::Cubic(-0.75)),
    ]
}

fn add_grids(ops: &mut Dialect) {
    for versions in [16..=19, 20..=29] {
        let modes = grid_modes(*versions.start());
        ops.add("GridSample", versions, "X: T, grid: T2 -> Y: T")
            .with(and_bfloat(CLASSIC, 22))
            .types("T2", FLOATS)
            .types_since(22, "T2", BFLOAT)
            .default("align_corners", 0)
            .default("mode", modes[0].0)
            .default("padding_mode", "zeros")
            .decode(move |node| {
                Ok(GridSample {
                    interpolation: node.choice("mode", &modes)?,
                    outside: node.choice("padding_mode", &OUTSIDE)?,
                    align_corners: node.get("align_corners")?,
                })
            });
    }
    ops.emits(|op: &GridSample, cx| {
        let node = cx.node("GridSample").with_unless("align_corners", op.align_corners, false);
        let node = node.with("mode", word_for(&grid_modes(cx.version), op.interpolation)?);
        Some(node.with("padding_mode", word_for(&OUTSIDE, op.outside)?))
    });

    ops.add("AffineGrid", 20.., "theta: T, size: s64 -> grid: T")
        .types("T", ALL_FLOATS)
        .default("align_corners", 0)
        .decode(|node| Ok(AffineGrid { align_corners: node.get("align_corners")? }));
}

fn add_regions(ops: &mut Dialect) {
    // The attribute that opset 16 adds has another meaning by default than the op had before.
    for (versions, coordinates) in [(10..=15, "output_half_pixel"), (16..=29, "half_pixel")] {
        ops.add("RoiAlign", versions, "X: T, rois: T, batch_indices: s64 -> Y: T")
            .with(and_bfloat(FLOATS, 22))
            .default("mode", "avg")
            .default("output_height", 1)
            .default("output_width", 1)
            .default("sampling_ratio", 0)
            .default("spatial_scale", 1.0)
            .default("coordinate_transformation_mode", coordinates)
            .during(16..)
            .decode(|node| {
                Ok(RoiAlign {
                    bins: [node.positive("output_height")?, node.positive("output_width")?],
                    scale: node.get("spatial_scale")?,
                    samples: node.get("sampling_ratio")?,
                    takes_max: node.choice("mode", &ROI_MODES)?,
                    half_pixel: node.choice("coordinate_transformation_mode", &ROI_COORDINATES)?,
                })
            });
    }
    ops.emits(|op: &RoiAlign, cx| {
        let coordinates = word_for(&ROI_COORDINATES, op.half_pixel);
        let node = cx
            .node("RoiAlign")
            .with("mode", word_for(&ROI_MODES, op.takes_max)?)
            .with("output_height", op.bins[0])
            .with("output_width", op.bins[1])
            .with("sampling_ratio", op.samples)
            .with("spatial_scale", op.scale);
        let is_stated = cx.version >= 16 || op.half_pixel;
        Some(node.with_some("coordinate_transformation_mode", coordinates.filter(|_| is_stated)))
    });

    ops.add("MaxRoiPool", 1.., "X: T, rois: T -> Y: T")
        .with(and_bfloat(FLOATS, 22))
        .required("pooled_shape", Ints)
        .default("spatial_scale", 1.0)
        .decode(|node| {
            let bins = node.get::<Vec<usize>>("pooled_shape")?.try_into().map_err(|sizes| {
                fault!(AttributeValue, "needs two sizes for `pooled_shape`, but gets {sizes:?}")
            })?;
            Ok(MaxRoiPool { bins, scale: node.get("spatial_scale")? })
        });
}
