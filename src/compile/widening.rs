//! Trading a few multiplications for the Pads of a TFLite model.

use super::{CompileError, Options};
use crate::ir::Module;
use crate::passes;
use crate::plan;
use crate::tile::Footprint;

/// The share of multiplications that a smaller arena may add without being asked for.
const MOST_EXTRA_WORK: f64 = 0.05;

/// Widens kernels so that Pads go, if that costs few multiplications and gives a smaller plan.
/// What it adds is taken from the allowance for tiling.
pub(super) fn try_wider_kernels(
    module: &mut Module,
    options: &mut Options,
) -> Result<(), CompileError> {
    let mut wider = module.clone();
    if passes::widening().run(&mut wider)?.iter().all(|pass| pass.rewrites == 0) {
        return Ok(());
    }
    let quick = plan::Options { target: options.plan.target.clone(), ..plan::Options::default() };
    let footprint = |module| plan::plan(module, &quick).map(|plan| Footprint::of(module, &plan));
    let (before, after) = (footprint(&*module)?, footprint(&wider)?);
    let growth = after.multiplications as f64 / before.multiplications as f64;
    let allowed =
        options.tiling.map_or(MOST_EXTRA_WORK, |tiling| tiling.extra_work.min(MOST_EXTRA_WORK));
    if growth <= 1.0 + allowed && after.arena_bytes < before.arena_bytes {
        *module = wider;
        if let Some(tiling) = &mut options.tiling {
            tiling.extra_work = (1.0 + tiling.extra_work) / growth - 1.0;
        }
    }
    Ok(())
}
