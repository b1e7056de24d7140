//! A pass of one's own, with snapshot tests: `cargo test --example custom_pass`.

use railgraph::ops::{Pool, PoolKind, Unary};
use railgraph::prelude::*;
use railgraph::testing::{TestError, after_pass};

/// `MaxPool(Relu(x))` becomes `Relu(MaxPool(x))`, where the Relu has fewer elements to visit.
fn pool_before_relu(pool: View<Pool>, patch: &mut Patch) -> Rewrite {
    let relu = pool.input().node().filter(|node| node.is(&Unary::Relu))?;
    patch.require(pool.kind == PoolKind::Max, "only a maximum commutes with Relu")?;
    patch.require(pool.node.result(1).is_none(), "the indices of equal maxima would change")?;
    patch.require_single_use(pool.input())?;

    let pooled = patch.emit(pool.op.clone(), [relu.operand(0)?])?;
    let activated = patch.emit(Unary::Relu, [pooled])?;
    patch.replace(pool.result()).with(activated)
}

fn pool_first() -> Rules {
    Rules::new("pool-first", "Pools before a Relu, not after it.").on(pool_before_relu)
}

const MODEL: &str = r#"rail 1
import "" 18

graph main(%x: f32[batch,8,32,32]) -> (%y) {
  %positive = Relu(%x)
  %y = MaxPool(%positive) {kernel_shape = [2, 2], strides = [2, 2]}
}"#;

fn main() -> Result<(), TestError> {
    println!("{MODEL}\n\nbecomes\n\n{}", after_pass(MODEL, pool_first())?);
    Ok(())
}

#[cfg(test)]
mod tests {
    use railgraph::compare::{Options, compare};

    use super::*;

    #[test]
    fn the_relu_moves_past_the_pool() {
        let after = after_pass(MODEL, pool_first()).unwrap();
        insta::assert_snapshot!(after, @r"
        graph main(%x: f32[batch,8,32,32]) -> (%y: f32[batch,8,16,16]) {
          %MaxPool_1: f32[batch,8,16,16] = MaxPool(%x) {kernel_shape = [2, 2], strides = [2, 2]}
          %y: f32[batch,8,16,16] = Relu(%MaxPool_1)
        }
        ");
        assert!(compare(&after.source, &after.result, &Options::default()).unwrap().agrees());
    }

    #[test]
    fn an_average_is_left_alone() {
        let after = after_pass(&MODEL.replace("MaxPool", "AveragePool"), pool_first()).unwrap();
        insta::assert_snapshot!(after, @r"
        // pool_before_relu refused, since only a maximum commutes with Relu
        // unchanged
        ");
    }
}
