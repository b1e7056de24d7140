//! Making one node of a matrix product and its bias.

use crate::ir::{Value, View};
use crate::ops::{Binary, Gemm, MatMul};
use crate::passes::matching::{either_way, inner, pair};
use crate::rewrite::{Patch, Rewrite, Rules};

pub fn gemms() -> Rules {
    Rules::new("gemm", "Turns a MatMul of two matrices with an Add into a Gemm.").on(fuse_bias)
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
