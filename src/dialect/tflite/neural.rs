//! Convolutions, pools, products, softmax and resizing.

use std::sync::Arc;

use itertools::Itertools;

use super::define::{Decoded, computed, define, moved, settled, spell, summed};
use crate::diag::Fault;
use crate::dim::Dim;
use crate::dtype::DataType;
use crate::fault;
use crate::op::{Decode, Dialect, Draft, Emit, Op, Operands, Param, Stop};
use crate::ops::{
    Arithmetic, Binary, Conv, ConvTranspose, Declared, FilterLayout, Gemm, MatMul, Padding, Pool,
    PoolKind, Products, Recipe, Reshape, ResizeImage, Softmax, SoftmaxKind, Transpose, Unary,
    Window,
};
use crate::tensor::Tensor;
use crate::types::Layout::ChannelsLast;
use crate::types::{Permutation, Type};

const FILTERING: &str = "input: R, filter: W, bias?: B -> output: R";
const DILATIONS: [&str; 2] = ["dilation_h_factor", "dilation_w_factor"];
const MEAN: PoolKind = PoolKind::Average { count_padding: false };
const POOLS: [(&str, PoolKind, Arithmetic); 2] = [
    ("MAX_POOL_2D", PoolKind::Max, Arithmetic::Alike),
    ("AVERAGE_POOL_2D", MEAN, Arithmetic::Average),
];

pub(super) fn add(ops: &mut Dialect) {
    define(ops, "CONV_2D", FILTERING, |node| convolution(node, FilterLayout::Ohwi));
    define(ops, "DEPTHWISE_CONV_2D", FILTERING, |node| convolution(node, FilterLayout::Ihwo));
    spell(ops, emit_convolution);
    define(ops, "CONV_3D", FILTERING, convolution_3d);
    let ports = "output_shape: s32, filter: W, input: R, bias?: B -> output: R";
    define(ops, "TRANSPOSE_CONV", ports, transposed_convolution);

    for (name, kind, arithmetic) in POOLS {
        define(ops, name, "input: R -> output: R", move |node| {
            computed(node, Arc::new(pool(node, kind)?), arithmetic)
        });
    }
    define(ops, "L2_POOL_2D", "input: R -> output: R", |node| {
        let mean_square = Recipe::new(1).then(Unary::Square).then(pool(node, MEAN)?);
        computed(node, Arc::new(mean_square.then(Unary::Sqrt)), Arithmetic::Unknown)
    });
    spell(ops, emit_pool);

    define(ops, "FULLY_CONNECTED", FILTERING, fully_connected);
    spell(ops, emit_fully_connected);
    define(ops, "BATCH_MATMUL", "x: R, y: W -> output: M", batch_matmul);
    spell(ops, |_: &MatMul, cx| {
        let are_matrices = [0, 1].iter().all(|&at| matches!(cx.rank(at), Ok(2..=5)));
        are_matrices.then(|| cx.node("BATCH_MATMUL"))
    });

    define(ops, "SOFTMAX", "input: R -> output: R", softmax);
    define(ops, "LOG_SOFTMAX", "input: R -> output: R", |node| {
        computed(node, Arc::new(along_last_axis(SoftmaxKind::Log)), Arithmetic::Unknown)
    });
    spell(ops, |op: &Softmax, cx| {
        let is_last = cx.axis(0, op.axis).ok()? + 1 == cx.rank(0).ok()?;
        (is_last && op.kind == SoftmaxKind::Softmax).then(|| cx.node("SOFTMAX").with("beta", 1.0))
    });

    for (name, is_bilinear) in [("RESIZE_BILINEAR", true), ("RESIZE_NEAREST_NEIGHBOR", false)] {
        define(ops, name, "input: N, size: s32 -> output: N", move |node| {
            let (align_corners, half_pixel) =
                (node.get("align_corners")?, node.get("half_pixel_centers")?);
            moved(node, Arc::new(ResizeImage { is_bilinear, align_corners, half_pixel }))
        });
    }
}

fn pair(node: &Decode, names: [&str; 2]) -> Result<Vec<usize>, Fault> {
    names.into_iter().map(|name| node.positive(name)).collect()
}

fn window(node: &Decode) -> Result<Window, Fault> {
    let paddings = [("SAME", Padding::SameUpper), ("VALID", Padding::default())];
    let (strides, padding) =
        (pair(node, ["stride_h", "stride_w"])?, node.choice("padding", &paddings)?);
    Ok(Window { strides, padding, ..Window::default() })
}

fn pool(node: &Decode, kind: PoolKind) -> Result<Pool, Fault> {
    let kernel = pair(node, ["filter_height", "filter_width"])?;
    Ok(Pool::new(kind, ChannelsLast, Window { kernel, ..window(node)? }))
}

/// A node with the strides and the padding of `window`, if that is `VALID` or `SAME` for this input.
fn windowed(cx: &Emit, name: &'static str, window: &Window, kernel: &[usize]) -> Option<Draft> {
    let input = cx.shape(0).ok().filter(|shape| shape.len() == 4 && !window.ceil_mode)?;
    let places_alike = |padding: &Padding| {
        let other = Window { padding: padding.clone(), ..window.clone() };
        let placement = |window: &Window, axis: usize| {
            let (size, taps) = (&input[axis + 1], kernel[axis]);
            Some((
                window.pads(axis, size.as_usize()?, taps).0,
                window.output_size(axis, size, &taps.into()),
            ))
        };
        (0..2).all(|axis| {
            placement(window, axis).is_some_and(|own| Some(own) == placement(&other, axis))
        })
    };
    let padding = match &window.padding {
        Padding::SameUpper => "SAME",
        padding if padding.is_none() || places_alike(&Padding::default()) => "VALID",
        _ if places_alike(&Padding::SameUpper) => "SAME",
        _ => return None,
    };
    let draft = cx.node(name).with("padding", padding);
    Some(draft.with("stride_w", window.stride(1)).with("stride_h", window.stride(0)))
}

fn products(channel_axis: i64, is_convolution: bool) -> Products {
    Products { input: 0, bias: 2, channel_axis, is_convolution }
}

fn convolution(node: &Decode, filter: FilterLayout) -> Decoded {
    let (input, weight) = (node.ranked::<4>(0)?, node.ranked::<4>(1)?);
    let (channels, weight_channels) = (input[3].as_usize(), weight[3].as_usize());
    let groups =
        match filter {
            FilterLayout::Ihwo => channels
                .or(weight_channels
                    .and_then(|all| all.checked_div(node.get("depth_multiplier").ok()?))),
            _ => channels.zip(weight_channels).and_then(|(all, each)| all.checked_div(each)),
        };
    let window = Window { dilations: pair(node, DILATIONS)?, ..window(node)? };
    let conv = Conv { layout: ChannelsLast, filter, window, groups: groups.unwrap_or(1).max(1) };
    let scales = node.ty(1).ok().and_then(Type::quantization).map_or(&[][..], |own| &own.scales);
    let is_asymmetric =
        filter == FilterLayout::Ihwo || conv.groups > 1 || !scales.iter().all_equal();
    summed(node, Arc::new(conv), products(filter.output_axis(4) as i64, true), is_asymmetric)
}

/// The weight has its input and output channels last.
fn convolution_3d(node: &Decode) -> Decoded {
    let mut window = Window { dilations: pair(node, DILATIONS)?, ..window(node)? };
    window.strides.insert(0, node.positive("stride_d")?);
    window.dilations.insert(0, node.positive("dilation_d_factor")?);
    let conv = Conv { layout: ChannelsLast, filter: FilterLayout::Ohwi, window, groups: 1 };
    let mut recipe = Recipe::new(3);
    let weight = recipe.add(Transpose::new(Permutation::moving(5, 4, 0)), &[1]);
    computed(node, Arc::new(recipe.with(conv, &[0, weight, 2])), Arithmetic::Unknown)
}

fn emit_convolution(conv: &Conv, cx: &Emit) -> Option<Draft> {
    let weight =
        cx.ty(1).ok()?.sizes().filter(|sizes| sizes.len() == 4 && conv.layout == ChannelsLast)?;
    let draft = |name| windowed(cx, name, &conv.window, &weight[1..3]);
    let draft = match conv.filter {
        FilterLayout::Ohwi => draft("CONV_2D")?,
        FilterLayout::Ihwo if weight[0] == 1 => draft("DEPTHWISE_CONV_2D")?
            .with("depth_multiplier", weight[3].checked_div(conv.groups)?),
        _ => return None,
    };
    let draft = draft.with_unless("dilation_w_factor", conv.window.dilation(1), 1);
    Some(draft.with_unless("dilation_h_factor", conv.window.dilation(0), 1))
}

fn emit_pool(pool: &Pool, cx: &Emit) -> Option<Draft> {
    let kind = match pool.kind {
        PoolKind::Average { .. } if pool.window.padding.is_none() => MEAN,
        kind => kind,
    };
    let (name, ..) = POOLS.into_iter().find(|&(_, own, _)| own == kind)?;
    let is_dense = pool.window.dilations.iter().all(|&dilation| dilation == 1);
    let (&[height, width], ChannelsLast, true) = (&pool.window.kernel[..], pool.layout, is_dense)
    else {
        return None;
    };
    let draft = windowed(cx, name, &pool.window, &[height, width])?;
    Some(draft.with("filter_width", width).with("filter_height", height))
}

fn transposed_convolution(node: &Decode) -> Decoded {
    let window = window(node)?;
    let core = settled(node, move |operands| {
        let sizes: Vec<_> = operands.dims(0)?.iter().map(Dim::as_usize).collect();
        let [_, height, width, _] = sizes[..] else {
            return Err(fault!(Rank, "needs four sizes for its result").operand(0).into());
        };
        let conv = ConvTranspose {
            layout: ChannelsLast,
            filter: FilterLayout::Ohwi,
            window: Window { padding: Padding::SameUpper, ..window.clone() },
            groups: 1,
            output_padding: Vec::new(),
            output_shape: vec![height.ok_or(Stop::Unknown)?, width.ok_or(Stop::Unknown)?],
        };
        Ok(Arc::new(Recipe::new(4).with(conv, &[2, 1, 3])))
    })?;
    let products = Products { input: 2, bias: 3, channel_axis: 0, is_convolution: true };
    summed(node, core, products, true)
}

/// Unless it keeps its dims, the input is read as rows as long as the weight's.
fn fully_connected(node: &Decode) -> Decoded {
    if node.get::<&str>("weights_format")? != "DEFAULT"
        || node.attributes.get("quant_spec").is_some()
    {
        return Ok(Arc::new(Declared::of(node)));
    }
    let keeps_dims: bool = node.get("keep_num_dims")?;
    let core = settled(node, move |operands| {
        let gemm = Gemm { transpose_b: true, any_rank: keeps_dims, ..Gemm::default() };
        let [_, depth] = operands.ranked(1)?;
        if keeps_dims || matches!(operands.shape(0), Ok([_, row]) if *row == depth) {
            return Ok(Arc::new(gemm));
        }
        let target = Param::ints([-1, depth.as_int().ok_or(Stop::Unknown)?]);
        let mut recipe = Recipe::new(3);
        let rows = recipe.add(Reshape { target, zero_copies: false }, &[0]);
        Ok(Arc::new(recipe.with(gemm, &[rows, 1, 2])))
    })?;
    summed(node, core, products(0, false), node.get("asymmetric_quantize_inputs")?)
}

fn emit_fully_connected(gemm: &Gemm, cx: &Emit) -> Option<Draft> {
    let [units, _] = cx.ranked(1).ok()?;
    let has_plain_bias = !cx.has(2) || gemm.beta == 1.0 && cx.shape(2).ok()? == [units];
    let is_plain = gemm.alpha == 1.0 && !gemm.transpose_a && gemm.transpose_b && has_plain_bias;
    let keeps_dims = cx.rank(0).ok()? != 2;
    is_plain.then(|| cx.node("FULLY_CONNECTED").with_unless("keep_num_dims", keeps_dims, false))
}

fn batch_matmul(node: &Decode) -> Decoded {
    let adjoint: [bool; 2] = [node.get("adj_x")?, node.get("adj_y")?];
    let core = settled(node, move |operands: &Operands| {
        if adjoint == [false; 2] {
            return Ok(Arc::new(MatMul) as Arc<dyn Op>);
        }
        let (mut recipe, mut factors) = (Recipe::new(2), [0, 1]);
        for position in (0..2).filter(|&position| adjoint[position]) {
            let rank = operands.shape_of_at_least(position, 2)?.len();
            let exchange = Transpose::new(Permutation::moving(rank, rank - 1, rank - 2));
            factors[position] = recipe.add(exchange, &[position]);
        }
        Ok(Arc::new(recipe.with(MatMul, &factors)))
    })?;
    let gives_sums = node.declared_result(0).and_then(|ty| ty.dtype()) == Some(DataType::S32);
    let arithmetic = Arithmetic::Products(products(-1 - i64::from(adjoint[1]), false));
    computed(node, core, if gives_sums { Arithmetic::Unknown } else { arithmetic })
}

fn along_last_axis(kind: SoftmaxKind) -> Softmax {
    Softmax { axis: -1, kind, flattens: false }
}

fn softmax(node: &Decode) -> Decoded {
    let (beta, softmax): (f32, _) = (node.get("beta")?, along_last_axis(SoftmaxKind::Softmax));
    let core: Arc<dyn Op> = if beta == 1.0 {
        Arc::new(softmax)
    } else {
        let mut recipe = Recipe::new(1);
        let factor = recipe.constant(Tensor::scalar(beta));
        Arc::new(recipe.with(Binary::Mul, &[0, factor]).then(softmax))
    };
    computed(node, core, Arithmetic::Softmax(beta))
}
