//! The passes that railgraph comes with. `docs/passes.md` says what each does and when it refuses.

mod arithmetic;
mod branches;
mod casts;
mod dead_code;
mod extract;
mod folding;
mod fusion;
mod identities;
mod inlining;
mod layout;
mod matching;
mod sensitivity;
mod shapes;
mod sharing;
mod subexpressions;
mod targets;
pub(crate) mod tidying;
mod upgrade;
mod weights;

pub use extract::{ExtractError, extract};
pub use upgrade::{UpgradeError, upgrade};

use crate::rewrite::Phase;

/// Every pass, in the order that they take their turns.
///
/// Those that only remove nodes come first. Fusions come before the passes that would fold a part
/// of their patterns away.
pub fn standard() -> Phase {
    Phase::new()
        .with(dead_code::DeadCode::default())
        .with(inlining::inline_functions())
        .with(branches::fold_branches())
        .with(folding::fold_constants())
        .with(identities::identities())
        .with(shapes::constant_shapes())
        .with(casts::casts())
        .with(sharing::ShareConstants::default())
        .with(shapes::RebuildShapes::default())
        .with(subexpressions::CommonSubexpressions::default())
        .with(layout::reshapes())
        .with(layout::transposes())
        .with(fusion::normalization())
        .with(fusion::activations())
        .with(fusion::rotary())
        .with(fusion::attention())
        .with(layout::slices())
        .with(layout::concats())
        .with(layout::splits())
        .with(arithmetic::arithmetic())
        .with(weights::weights())
        .with(weights::pads())
        .with(weights::gemms())
        .with(fusion::epilogues())
        .with(folding::FoldGrowing::default())
}

/// Only the pass that adds multiplications to be rid of a Pad, which pays if that is at the peak.
pub(crate) fn widening() -> Phase {
    Phase::new().with(weights::wider_kernels())
}

/// Only the pass that inlines functions, which an [`upgrade`] needs to have run.
pub(crate) fn inlining() -> Phase {
    Phase::new().with(inlining::inline_functions())
}

/// Only the pass that stores equal constants once.
pub(crate) fn constant_sharing() -> Phase {
    Phase::new().with(sharing::ShareConstants::default())
}
