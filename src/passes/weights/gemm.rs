//! Making one node of a matrix product and its bias.

use crate::dim::Dim;
use crate::ir::{Value, View};
use crate::ops::{Binary, Gemm, MatMul};
use crate::passes::matching::{either_way, inner, pair, transposed};
use crate::passes::targets::reshape_to;
use crate::rewrite::{Patch, Rewrite, Rules};

const LARGE_WEIGHT_BYTES: u64 = 1 << 20;

pub fn gemms() -> Rules {
    Rules::new(
        "gemm",
        "Turns a MatMul into a Gemm where that absorbs a bias or the transpose of a weight.",
    )
    .on(fuse_bias)
    .on(read_weight_transposed)
}

fn fuse_bias(sum: View<Binary>, patch: &mut Patch) -> Rewrite {
    let unbiased = |value: Value<'_>| {
        let gemm = inner::<Gemm>(value)
            .filter(|gemm| gemm.node.operand(2).is_none())
            .map(|gemm| Gemm { beta: 1.0, ..*gemm });
        gemm.or_else(|| inner::<MatMul>(value).map(|_| Gemm::default()))
    };
    let (gemm, product, bias) = either_way(pair(sum.node, Binary::Add)?, |product, bias| {
        Some((unbiased(product)?, product, bias))
    })?;
    let [a, b] = [product.node()?.operand(0)?, product.node()?.operand(1)?];
    patch.require(a.rank() == Some(2) && b.rank() == Some(2), "Gemm multiplies only matrices")?;
    patch.require(product.dtype()?.is_float(), "runtimes have no Gemm for integers")?;
    patch.require(
        sum.result().ty().has_shape_of(product.ty()),
        "the addend may enlarge the product",
    )?;
    let fused = patch.emit(gemm, [a, b, bias])?;
    patch.replace(sum.result()).with(fused)
}

/// A weight that is shared, as tied embeddings are, keeps its Transpose, and each run would copy
/// it whole. A Gemm on the flattened rows reads it where it lies.
fn read_weight_transposed(product: View<MatMul>, patch: &mut Patch) -> Rewrite {
    let (rows, (weight, swap)) = (product.input(), transposed(product.operand(1))?);
    let (depth, batch) = rows.shape()?.split_last()?;
    (swap.axes() == [1, 0] && weight.dtype()?.is_float()).then_some(())?;
    let is_large = weight.is_stored()
        && weight.ty().byte_count()? >= LARGE_WEIGHT_BYTES
        && product.operand(1).only_user().is_some();
    patch.require(
        is_large || batch.len() == 1,
        "the reshapes around a Gemm would cost more than the transpose",
    )?;
    let flat = reshape_to(patch, rows.id(), &[batch.iter().product(), depth.clone()], &Dim::ONE)?;
    let gemm = patch.emit(Gemm { transpose_b: true, ..Gemm::default() }, [flat, weight.id()])?;
    let restored = reshape_to(patch, gemm, product.result().shape()?, &Dim::ONE)?;
    patch.replace(product.result()).with(restored)
}
