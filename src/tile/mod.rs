//! Lowering the peak by computing large values in pieces, with the ops that a dialect already has.
//!
//! A *stretch* is a run of nodes whose last result is divided along one axis. Each op says what a
//! region of its result needs ([`Op::piece`](crate::op::Op::piece)), so each piece is followed
//! backwards through the stretch. The search estimates many stretches, covers every step above a
//! goal with the cheapest ones, builds the best few covers, and keeps what the planner confirms.
//!
//! ```
//! use railgraph::{plan, tile};
//!
//! let mut module = railgraph::text::parse(
//!     r#"rail 1
//!     import "" 18
//!     graph main(%x: f32[256,8], %up: f32[8,64], %down: f32[64,8]) -> (%y) {
//!       %wide = MatMul(%x, %up)
//!       %y = MatMul(%wide, %down)
//!     }"#,
//! )?;
//! let planning = plan::Options::default();
//! let untiled = tile::tile(&mut module, &tile::Options::default(), &planning)?;
//! assert!(plan::schedule_and_plan(&mut module, &planning)?.arena_bytes() < untiled.arena_bytes / 4);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod build;
mod cover;
mod estimate;
mod gates;
mod runtime;
mod search;
mod strand;
mod stretch;
mod timeline;

pub(crate) use self::gates::plan_with_halved_gates;
use self::runtime::Runtime;
use self::search::Search;
use self::stretch::{Division, Outline};
use self::timeline::{Timeline, multiplications_of};
use crate::ir::{Module, NodeId};
use crate::ops::Constant;
use crate::plan::{self, Plan, PlanError};

/// What tiling may spend.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Options {
    /// The multiplications that halos may add, as a share of the model's own.
    pub extra_work: f64,
}

impl Default for Options {
    fn default() -> Self {
        Self { extra_work: 0.1 }
    }
}

/// The two sides of the trade that tiling makes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Footprint {
    /// The bytes of the plan.
    pub arena_bytes: u64,
    /// An estimate of what the runtime keeps in the same arena, which grows with the operators.
    pub persistent_bytes: u64,
    /// The nodes of the main graph that compute.
    pub operators: usize,
    /// The multiplications of those whose count is known.
    pub multiplications: u64,
}

impl Footprint {
    /// The footprint of an inferred module with its plan.
    pub fn of(module: &Module, plan: &Plan) -> Self {
        let nodes = module.main().nodes().filter(|node| node.view::<Constant>().is_none());
        Self {
            arena_bytes: plan.arena_bytes(),
            persistent_bytes: Runtime::of(&plan.target).module_price(module),
            operators: nodes.clone().count(),
            multiplications: nodes.map(multiplications_of).fold(0, u64::saturating_add),
        }
    }

    /// The plan's bytes and the runtime's.
    pub fn whole_bytes(&self) -> u64 {
        self.arena_bytes + self.persistent_bytes
    }
}

/// Tiles the main graph of a valid module for the least memory under `planning`, or until its budget
/// is met, and gives the footprint from before. Where tiling gains nothing, the module is left as it
/// is. The pieces may use ops that the module did not.
pub fn tile(
    module: &mut Module,
    options: &Options,
    planning: &plan::Options,
) -> Result<Footprint, PlanError> {
    let (untiled, tiled) = Search::run(module, planning, options.extra_work)?;
    if let Some(tiled) = tiled {
        *module = tiled;
    }
    Ok(untiled)
}

/// Computes the result of the node `last` in `count` pieces along `axis`, together with the nodes
/// from `first` on that feed it and can follow, whatever that gains. Both must be in the main graph
/// of an inferred module. Says whether there is such a tiling.
pub fn divide(
    module: &mut Module,
    [first, last]: [NodeId; 2],
    axis: usize,
    count: usize,
) -> Result<bool, PlanError> {
    let plan = plan::plan(module, &plan::Options::default())?;
    let step_of = |id| module.main().nodes().position(|node| node.id() == id);
    let tiled =
        step_of(first).zip(step_of(last)).filter(|_| count > 1).and_then(|(first, last)| {
            let outline = Outline {
                first,
                division: Division { last, axis, count, taper: 0 },
                slices_ahead: false,
            };
            build::build(module, &Timeline::new(module, &plan), &[outline]).ok()
        });
    Ok(tiled.map(|tiled| *module = tiled).is_some())
}
