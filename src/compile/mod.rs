//! The main job as one call: verify, optimize, schedule, plan.
//!
//! ```
//! use railgraph::compile::{Options, compile};
//! use railgraph::infer::Bindings;
//!
//! let mut module = railgraph::text::parse(
//!     r#"rail 1
//!     import "" 18
//!     graph main(%x: f32[batch,64]) -> (%y) {
//!       %same = Identity(%x)
//!       %y = Relu(%same)
//!     }"#,
//! )?;
//! let options = Options { sizes: Bindings::default().dim("batch", 2), ..Options::default() };
//! let compiled = compile(&mut module, &options, None)?;
//! assert_eq!((compiled.optimized.nodes_after, compiled.plan.arena_bytes()), (1, 512));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod bisect;
mod error;
mod firmware;
mod optimize;
mod output;
mod tiling;
mod widening;

pub use bisect::{Culprit, bisect};
pub use error::CompileError;
pub use firmware::{Firmware, Placement};
pub use optimize::{Optimized, PassChoice, optimize};
pub use tiling::Tiled;

use self::optimize::announce;
use crate::compare;
use crate::infer::Bindings;
use crate::ir::Module;
use crate::passes::tidying;
use crate::plan::{self, Plan};
#[cfg(feature = "pictures")]
use crate::render::picture::Before;
use crate::rewrite::{Listener, Settings};
use crate::tile;

/// What to compile for.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Sizes to fix in the inputs.
    pub sizes: Bindings,
    /// The ONNX opset to upgrade to first.
    pub opset: Option<i64>,
    /// The passes to run.
    pub passes: PassChoice,
    /// How they run.
    pub rewriting: Settings,
    /// Run the source and the result on the same inputs, and fail unless they agree.
    pub comparison: Option<compare::Options>,
    /// Compute large values in pieces, within these limits.
    pub tiling: Option<tile::Options>,
    /// Without `tiling`, do not even halve the element-wise gates at the peak.
    pub keep_values_whole: bool,
    /// What to plan for.
    pub plan: plan::Options,
}

/// What [`compile`] did.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Compiled {
    /// What became of the graph.
    pub optimized: Optimized,
    /// How many element-wise gates are computed in halves, which adds nodes and no work.
    pub halved_gates: usize,
    /// What tiling traded, if it was asked for.
    pub tiled: Option<Tiled>,
    /// Where its values lie.
    pub plan: Plan,
    /// What TFLite Micro needs to run it, if that is the target.
    pub firmware: Option<Firmware>,
    #[cfg(feature = "pictures")]
    before: Before,
}

/// Verifies, optimizes and perhaps tiles `module`, puts its nodes in the order that needs the least memory, and
/// plans it. After an error the module is not to be used.
pub fn compile(
    module: &mut Module,
    options: &Options,
    mut listener: Option<&mut dyn Listener>,
) -> Result<Compiled, CompileError> {
    let (mut options, is_for_firmware) =
        (options.clone(), firmware::is_wanted(module, &options.plan));
    if is_for_firmware || options.plan.max_dims.is_empty() {
        options.sizes = options.sizes.or_defaults();
    }

    let stock =
        is_for_firmware.then(|| firmware::stock_layout(module, &options.sizes)).transpose()?;
    let verified = optimize::fix_and_verify(module, &options, &mut listener)?;
    #[cfg(feature = "pictures")]
    let before = Before::of(module);
    let (mut optimized, source) = optimize::rewrite(module, verified, &options, &mut listener)?;
    tidying::copy_constant_outputs(module);
    let may_rewrite = optimized.pinned.is_none() && options.rewriting.rewrite_limit.is_none();
    if is_for_firmware && may_rewrite && options.passes == PassChoice::default() {
        widening::try_wider_kernels(module, &mut options)?;
        optimized.recount(module);
    }
    announce(
        &mut listener,
        if options.tiling.is_some() { "tiling and planning" } else { "planning" },
    );
    let untiled = options
        .tiling
        .map(|limits| tiling::tile(module, &limits, &options.plan, &mut optimized))
        .transpose()?;
    let (plan, halved_gates) = match optimized.pinned {
        Some(_) => (plan::plan(module, &options.plan)?, 0),
        None if untiled.is_some() || options.keep_values_whole => {
            (plan::schedule_and_plan(module, &options.plan)?, 0)
        }
        None => tile::plan_with_halved_gates(module, &options.plan)?,
    };
    let tiled = untiled.map(|untiled| untiled.against(module, &plan));
    optimized.comparison = optimize::expect_agreement(source, module, &options, &mut listener)?;
    let firmware =
        stock.map(|stock| firmware::store(module, &plan, &stock, &options.plan)).transpose()?;
    Ok(Compiled {
        optimized,
        halved_gates,
        tiled,
        plan,
        firmware,
        #[cfg(feature = "pictures")]
        before,
    })
}
