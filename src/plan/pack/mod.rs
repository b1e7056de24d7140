//! Packs buffers with known lifetimes into one arena. It needs no graph.
//!
//! ```
//! use railgraph::plan::pack::{Buffer, Options, check, pack};
//!
//! let buffers = [Buffer::new(0..2, 64), Buffer::new(1..3, 32), Buffer::new(2..4, 64)];
//! let packing = pack(&buffers, &Options::default())?;
//! assert_eq!((packing.arena_size, packing.optimal), (96, true));
//! check(&buffers, &packing.offsets, packing.arena_size)?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod buffer;
mod check;
mod greedy;
mod occupancy;
mod pools;
mod problem;
mod reorder;
mod search;
mod solve;
mod sweep;
#[cfg(test)]
mod tests;

use std::time::Duration;

use thiserror::Error;

pub(crate) use self::buffer::validate;
pub use self::buffer::{Buffer, BufferFault, Gap};
pub use self::check::{Violation, check};
pub use self::pools::{Placement, PoolPacking, pack_pools};
use self::problem::Problem;

/// When [`pack`] stops.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Options {
    /// Stop at the first arena of at most this many bytes, and fail if there is none.
    pub budget: Option<u64>,
    /// How long to go on when the heuristics are not good enough.
    pub effort: Effort,
}

/// How much work to spend after the heuristics. None is spent once the goal is met.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Effort {
    /// Counted in steps: a few milliseconds' worth, or some seconds' worth to meet a budget.
    #[default]
    Auto,
    /// This many steps of a few nanoseconds each. The result is the same on every machine.
    Steps(u64),
    /// This long, on all cores. The result can differ from run to run.
    Time(Duration),
}

impl Effort {
    fn divided_by(self, parts: usize) -> Self {
        match self {
            Self::Auto => Self::Steps(solve::AUTO_STEPS_FOR_BUDGET / parts as u64),
            Self::Steps(steps) => Self::Steps(steps / parts as u64),
            Self::Time(limit) => Self::Time(limit / u32::try_from(parts).unwrap_or(u32::MAX)),
        }
    }
}

/// Offsets at which no two live buffers share a byte.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Packing {
    /// The offset of each buffer, in the order given.
    pub offsets: Vec<u64>,
    /// Where the highest buffer ends. It is not rounded up to any alignment.
    pub arena_size: u64,
    /// What [`lower_bound`] gives.
    pub lower_bound: u64,
    /// Whether it is proved that no smaller arena exists, by the bound or by exhaustive search.
    pub optimal: bool,
    /// The first time at which the most bytes are alive.
    pub peak_time: i64,
}

/// Why there is no packing. Buffers are named by their index.
#[derive(Clone, Debug, PartialEq, Eq, Error)]
#[non_exhaustive]
pub enum PackError {
    /// A buffer makes no sense.
    #[error("buffer {buffer}: {fault}")]
    Invalid {
        /// Which one.
        buffer: usize,
        /// What is wrong with it.
        fault: BufferFault,
    },
    /// Two buffers are pinned to the same bytes at the same time.
    #[error("the pinned buffers {first} and {second} share bytes at time {time}")]
    PinsOverlap {
        /// The buffer that holds the bytes.
        first: usize,
        /// The buffer that needs them too.
        second: usize,
        /// When it starts to.
        time: i64,
    },
    /// The budget is not met.
    #[error(
        "{} in {budget} bytes: the best packing takes {}, and {} are needed at time {}",
        verdict(*.impossible), .best.arena_size, .best.lower_bound, .best.peak_time
    )]
    OverBudget {
        /// The budget.
        budget: u64,
        /// Whether it is proved that nothing fits. If not, more effort may find a fit.
        impossible: bool,
        /// The smallest packing found.
        best: Packing,
    },
    /// The pools do not hold all buffers.
    #[error("{} in the pools", verdict(*.impossible))]
    PoolsFull {
        /// Whether it is proved that nothing fits.
        impossible: bool,
    },
}

fn verdict(impossible: bool) -> &'static str {
    if impossible { "the buffers cannot fit" } else { "no fit was found" }
}

/// Finds offsets that make the arena as small as it can, or small enough for the budget.
pub fn pack(buffers: &[Buffer], options: &Options) -> Result<Packing, PackError> {
    let (best, proved) = solve::solve(&Problem::new(buffers)?, options);
    match options.budget {
        Some(budget) if best.arena_size > budget => {
            let impossible = proved > budget;
            Err(PackError::OverBudget { budget, impossible, best })
        }
        _ => Ok(best),
    }
}

/// A size below which no arena exists: the most bytes alive at once, with the padding that their
/// common alignment forces, or the end of the highest pinned buffer.
pub fn lower_bound(buffers: &[Buffer]) -> Result<u64, PackError> {
    Ok(Problem::new(buffers)?.lower_bound)
}
